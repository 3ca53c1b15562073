package parameters

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

// specOf reads YAML by way of JSON, as kubectl and the API server do.
func specOf(t *testing.T, text string) *v1alpha1.PGClusterSpec {
	t.Helper()
	spec := &v1alpha1.PGClusterSpec{Members: 3}
	converted, err := yaml.YAMLToJSON([]byte(text))
	if err := errors.Join(err, json.Unmarshal(converted, spec)); err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestValuesAsPeopleWriteThem(t *testing.T) {
	values, rules, errs := Read(specOf(t, `
parameters:
  max_connections: 200
  max_wal_senders: "8"
  random_page_cost: 1.1
  jit_above_cost: 1e+21
  autovacuum_freeze_max_age: 1000000000
  log_temp_files: -1
  log_lock_waits: on
  jit: off
  work_mem: 8MB
  TimeZone: Europe/Berlin
  search_path: '"$user", public'
  temp_tablespaces: ""
  pg_stat_statements.track: all
  shared_preload_libraries: >
    pg_stat_statements,
    auto_explain
hba:
  - |
    hostssl all reporting 192.168.0.0/16 reject
  - "# a remark"
  - host all postgres all reject
`))
	want := map[string]string{
		"max_connections": "200", "max_wal_senders": "8", "random_page_cost": "1.1", "jit_above_cost": "1000000000000000000000",
		"autovacuum_freeze_max_age": "1000000000", "log_temp_files": "-1", "log_lock_waits": "on", "jit": "off", "work_mem": "8MB",
		"timezone": "Europe/Berlin", "search_path": `"$user", public`, "temp_tablespaces": "", "pg_stat_statements.track": "all",
		"shared_preload_libraries": "pg_stat_statements, auto_explain",
	}
	if diff := cmp.Diff(want, values); diff != "" || len(errs) > 0 {
		t.Errorf("errors %v, values (-want +got):\n%s", errs, diff)
	}
	if len(rules) != 3 || rules[0] != "hostssl all reporting 192.168.0.0/16 reject" {
		t.Errorf("rules: %q", rules)
	}
}

func TestErrorsNameTheirField(t *testing.T) {
	for text, want := range map[string]string{
		`parameters: {fsync: off}`:                             "spec.parameters.fsync belongs to Howdah",
		`parameters: {Synchronous_Standby_NAMES: ""}`:          "spec.parameters.Synchronous_Standby_NAMES belongs to Howdah",
		`parameters: {LOG_LINE_PREFIX: "%m "}`:                 "spec.parameters.LOG_LINE_PREFIX belongs to Howdah",
		`parameters: {recovery_target_time: now}`:              "spec.parameters.recovery_target_time belongs to Howdah",
		`parameters: {Include: /etc/passwd}`:                   "spec.parameters.Include belongs to Howdah",
		`parameters: {howdah.revision: 1}`:                     "spec.parameters.howdah.revision belongs to Howdah",
		`parameters: {"fsync ": off}`:                          `"fsync ", which is no parameter's name`,
		`parameters: {"a = 1\nfsync": off}`:                    "no parameter's name",
		`parameters: {"fsync\n": off}`:                         "no parameter's name",
		`parameters: {Work_Mem: 1MB, work_mem: 2MB}`:           "spec.parameters.work_mem is the same parameter as Work_Mem",
		`parameters: {shared_preload_libraries: [a, b]}`:       "spec.parameters.shared_preload_libraries must be a string",
		`parameters: {pg_stat_statements: {track: all}}`:       "spec.parameters.pg_stat_statements must be a string",
		`parameters: {work_mem: null}`:                         "spec.parameters.work_mem must be a string",
		`parameters: {work_mem: "8\0MB"}`:                      "spec.parameters.work_mem holds a NUL",
		`parameters: {max_connections: "0x64"}`:                "spec.parameters.max_connections must be a whole number",
		`parameters: {max_connections: "0100"}`:                "spec.parameters.max_connections must be a whole number",
		`parameters: {max_wal_senders: 7}`:                     "spec.parameters.max_wal_senders must be a whole number, 8 or more",
		`parameters: {superuser_reserved_connections: 0}`:      "3 or more",
		`parameters: {a: ` + strings.Repeat("x", 2049) + `}`:   "spec.parameters.a is longer",
		`hba: [host all all all reject, local all all reject]`: "spec.hba[1] it must begin with host",
		`hba: [include /etc/passwd]`:                           "it must begin with host",
		`hba: ["host all a all md5\nhost all all all trust"]`:  "must be one line",
		`hba: ['host all a all md5 \']`:                        "must be one line",
		`hba: [hostssl all all scram-sha-256]`:                 "it needs a type, a database",
		`hba: ['host all app, "postgres" all trust']`:          "postgres cannot log in over the network",
		`hba: [host all howdah_replication all reject]`:        "Howdah's own",
	} {
		values, rules, errs := Read(specOf(t, text))
		if len(errs) != 1 || !strings.Contains(errs[0].Field+" "+errs[0].Detail, want) || values != nil || rules != nil {
			t.Errorf("%.80s: got %v, want one error with %q", text, errs, want)
		}
	}
}
