package pgimport

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/test/framework/pgtest"
)

// cronScript stands in for pg_cron, which the tests' installations lack. Like PostGIS, it also has a table with rows of
// both the script's and the user's.
const cronScript = `CREATE SCHEMA cron; CREATE SEQUENCE cron.jobid_seq;
	CREATE TABLE cron.job (jobid int8 PRIMARY KEY DEFAULT nextval('cron.jobid_seq'), command text, active bool DEFAULT true);
	ALTER TABLE cron.job ENABLE ROW LEVEL SECURITY;
	CREATE TABLE cron.units (n int PRIMARY KEY); INSERT INTO cron.units VALUES (1);
	SELECT pg_extension_config_dump('cron.job', ''); SELECT pg_extension_config_dump('cron.jobid_seq', '');
	SELECT pg_extension_config_dump('cron.units', 'WHERE n > 100');`

// withCron is PostgreSQL 18, with that script in its extension_control_path.
func withCron(t *testing.T) release {
	t.Helper()
	dir, r := t.TempDir(), releases["18"]
	programs, err := pgtest.Dependency("postgresql-18/bin")
	must(t, err)
	must(t, os.Symlink(programs, filepath.Join(dir, "programs")))
	extensions := filepath.Join(dir, "share", "extension")
	must(t, os.MkdirAll(extensions, 0o700))
	for name, text := range map[string]string{"pg_cron.control": "default_version = '1'\nschema = pg_catalog\n", "pg_cron--1.sql": cronScript} {
		must(t, os.WriteFile(filepath.Join(extensions, name), []byte(text), 0o600))
	}
	r.Installation, err = postgres.FindWithExtensions(t.Context(), dir)
	must(t, err)
	return r
}

func TestImportBringsTheTablesOfExtensionsAndDisablesJobs(t *testing.T) {
	r := withCron(t)
	m, ctx := newMoveBetween(t, r, r, true), t.Context()
	m.source.sql(`CREATE EXTENSION pg_cron; INSERT INTO cron.job (command) VALUES ('a'), ('b'); INSERT INTO cron.units VALUES (101), (102);
		GRANT pg_read_all_data TO mover; GRANT CREATE ON DATABASE postgres TO mover`)
	_, err := m.Check(ctx, m.options)
	wantError(t, err, "hides rows of these tables from the role: cron.job in postgres")
	m.source.sql(`ALTER ROLE mover BYPASSRLS`)
	m.copy()
	m.same("postgres", `SELECT jobid, command FROM cron.job ORDER BY 1`, `TABLE cron.units ORDER BY 1`, `SELECT last_value FROM cron.jobid_seq`)

	for _, step := range []struct{ sql, want string }{
		{`UPDATE cron.job SET active = false WHERE jobid = 1`, ""},
		{`INSERT INTO cron.job (command) VALUES ('c'); UPDATE cron.job SET command = 'd' WHERE jobid = 1`,
			"altered pg_cron job 1 in postgres; new pg_cron job 3 in postgres"},
		{`DELETE FROM cron.job WHERE jobid <> 2; UPDATE cron.units SET n = 103 WHERE n = 102`, ""},
	} {
		m.source.sql(step.sql)
		if changes, err := m.SchemaChanges(ctx, m.state); err != nil || strings.Join(changes, "; ") != step.want {
			t.Errorf("after %s, the changes are %q: %v", step.sql, changes, err)
		}
	}
	must(t, m.CopyUnpublished(ctx, m.state))
	m.same("postgres", `TABLE cron.units ORDER BY 1`)
	m.target.want(`SELECT string_agg(command || ' ' || active, ', ' ORDER BY jobid) FROM cron.job`, "a false, b false")
	if !slices.Equal(m.state.Names(), []string{"app", "postgres"}) {
		t.Errorf("it has imported %q", m.state.Names())
	}
}
