package build

import (
	"testing"
)

func TestMajorIn(t *testing.T) {
	for text, want := range map[string]int64{
		"ghcr.io/cloudnative-pg/postgresql:16.4-bookworm":  16,
		"registry:5000/postgres:15":                        15,
		"ghcr.io/cloudnative-pg/postgis:16-3.4@sha256:17a": 16,
		"timescale/timescaledb-ha:2.17.1-pg15":             15,
		"example.com/crunchy-postgres:ubi8-15.3-2":         15,
		"ghcr.io/zalando/spilo-17:4.0-p2":                  17,
		"ours:${TAG:=16.4}":                                16,
		"ours:${TAG}":                                      0,
		"registry.example.com:15000/ours@sha256:16":        0,
		"ours:latest":                                      0,
	} {
		if got := MajorIn(text); got != want {
			t.Errorf("%s: want %d, got %d", text, want, got)
		}
	}
}
