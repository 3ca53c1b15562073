package postgres

import (
	"slices"
	"strconv"
	"testing"
)

func TestFailedUpgradeSaysWhere(t *testing.T) {
	t.Parallel()
	old := newNode(t, releases["17"])
	old.start(false)
	old.sql("CREATE VIEW public.writes AS SELECT wal_write, 'hush' AS secret FROM pg_stat_wal") // 18 has no such column
	old.shutDown()
	u := upgradeOf(old, releases["18"], "32")
	must(t, u.Prepare(t.Context()))
	_, err := u.Run(t.Context())
	wantError(t, err, `while restoring VIEW "public.writes" in database "postgres": CREATE VIEW "public"."writes" AS SELECT "wal_write", '...'`)
}

func TestFailingStatement(t *testing.T) {
	const table = "\n-- the heap's\nCREATE TABLE \"it's\" (a int);\n\nALTER TABLE t ALTER a SET (pg_attver='1');\n\nUPDATE x;\n"
	for _, tc := range []struct{ command, cause, want string }{
		{table, `unrecognized parameter "pg_attver"`, "ALTER TABLE t ALTER a SET (pg_attver='...')"},
		{table, "out of memory", ""},
		{"CREATE SUBSCRIPTION s CONNECTION 'a;\npassword=''hush''';\n", "", "CREATE SUBSCRIPTION s CONNECTION '...'"},
		{"CREATE FUNCTION f() AS $_$ a;\nhush $_$;\n", "", "CREATE FUNCTION f() AS '...'"},
	} {
		if got := failingStatement(tc.command, tc.cause); got != tc.want {
			t.Errorf("got %q, want %q", got, tc.want)
		}
	}
}

func TestFindUpgradeSlots(t *testing.T) {
	t.Parallel()
	for major, failover := range map[int]string{16: "", 17: ", failover => true"} {
		n := newNode(t, releases[strconv.Itoa(major)])
		n.fixed["max_replication_slots"], n.fixed["wal_level"] = "32", "logical"
		n.start(false)
		n.sql("SELECT pg_create_logical_replication_slot('cdc', 'pgoutput'" + failover + ")")
		slots, err := FindUpgradeSlots(t.Context(), n.Version, n.runProgram)
		must(t, err)
		if !slices.Equal(slots, []UpgradeSlot{{Name: "cdc", Failover: failover != ""}}) {
			t.Errorf("%d: got %+v", major, slots)
		}
	}
}
