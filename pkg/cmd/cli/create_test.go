package cli

import "testing"

func TestCreateChoosesAVersion(t *testing.T) {
	for flags, version := range map[string]string{
		"":                                  "18",
		"--version 16":                      "16",
		"--version 18 --image mine:latest":  "18",
		"--image postgres:17":               "17",
		"--image postgres:18.6-trixie":      "18",
		"--image a.io/postgresql:16@sha256": "16",
		"--image a.io/timescaledb:2.9-pg18": "18",
		"--image pgvector/pgvector:pg18":    "18",
		"--image a.io/mine:latest":          "17",
		"--image a.io/mine:18":              "17", // it may be the number of a build
		"--image a.io/postgres:1800":        "17",
		"--image a.io:5000/my-pg18/db:v1":   "17",
	} {
		healthyWorld().expect(t, "create a --dry-run "+flags, "^  version: "+version+"$")
	}
}
