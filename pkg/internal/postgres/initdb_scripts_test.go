package postgres

import (
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

func TestScriptsRunInTheirDatabases(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		const mark = `CREATE TABLE marks AS SELECT current_database()::text AS name`
		options := testInitdb
		options.Parameters = Settings{
			"shared_preload_libraries": "pg_stat_statements", "pg_stat_statements.max": "123", "default_transaction_read_only": "on",
			"dynamic_library_path": "$libdir:/more",
		}
		options.Scripts = []agentapi.Script{
			{Database: "postgres", SQL: []string{mark, `CREATE DATABASE "it's other" OWNER app`}},
			{Database: "template1", SQL: []string{mark}},
			{Database: "it's other", SQL: []string{mark, `CREATE EXTENSION pg_stat_statements`, `SELECT FROM pg_stat_statements`,
				`INSERT INTO marks VALUES (current_setting('pg_stat_statements.max')), (current_setting('dynamic_library_path'))`}},
			{Database: "app", SQL: []string{`INSERT INTO marks VALUES ('script')`}},
			{Database: "template1", SQL: []string{`INSERT INTO marks VALUES ('late')`}},
		}
		options.SQL = []string{`INSERT INTO marks VALUES ('sql')`}
		n := emptyNode(t, r)
		_, err := n.Initialize(t.Context(), options)
		must(t, err)
		n.start(false)
		for database, want := range map[string]string{
			"postgres": "postgres", "template1": "template1,late", "it's other": "it's other,123,$libdir:/more",
			"app": "template1,script,sql",
		} {
			session, err := n.connectCatalog(t.Context(), database)
			must(t, err)
			var got string
			must(t, session.conn.QueryRow(t.Context(), `SELECT string_agg(name, ',') FROM public.marks`).Scan(&got))
			if session.Close(); got != want {
				t.Errorf("database %s has %q, want %q", database, got, want)
			}
		}

		for want, script := range map[string]agentapi.Script{
			`scripts[3]: database "missing" does not exist`: {Database: "missing"},
			`scripts[3]: sql[1] fails at character 8`:       {Database: "app", SQL: []string{"SELECT 1", "SELECT 'hunter2'::int"}},
		} {
			err := n.runScripts(t.Context(), []agentapi.Script{script}, 3)
			if wantError(t, err, want); strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the error quotes the script: %v", err)
			}
		}
	})
}

func TestNoDatabaseMissesWhatScriptsPutIntoTheTemplate(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		options := testInitdb
		options.Catalog.Databases = []agentapi.Database{{Name: "orphan", Owner: "nobody", Listed: true}}
		options.Scripts = []agentapi.Script{{Database: "template1", SQL: []string{`CREATE TABLE inherited ()`}}}
		_, err := emptyNode(t, r).Initialize(t.Context(), options)
		wantError(t, err, `database "orphan" cannot be created from template1: owner: role "nobody" does not exist`)
	})
}
