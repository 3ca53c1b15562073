package pgimport

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	moverPassword = `mo:ver\'s password`
	testPrefix    = naming.ImportPrefix + "test_"
)

// move is an import from one real server into another. The role at the source is no superuser.
type move struct {
	Import
	t              *testing.T
	source, target *node
	options        Options
	state          State
}

func newMove(t *testing.T, from, to string, follow bool) *move {
	return newMoveBetween(t, releases[from], releases[to], follow)
}

func newMoveBetween(t *testing.T, from, to release, follow bool) *move {
	t.Parallel()
	source := newNode(t, from)
	source.sql(`CREATE ROLE mover LOGIN REPLICATION IN ROLE app PASSWORD '` + strings.ReplaceAll(moverPassword, "'", "''") + `'`)
	m := &move{t: t, source: source, target: emptyNode(t, to)}
	// A table of a few thousand rows is copied in parts.
	m.Import = Import{DB: m.target.Instance, Jobs: 3, partPages: 8, Source: postgres.Remote{
		Host: source.host, Port: testPort, Name: "test", User: "mover", Password: moverPassword,
	}}
	m.options = Options{
		Follow: follow, Settings: postgres.Settings{"shared_buffers": "16MB"}, Initdb: postgres.InitdbOptions{Catalog: postgres.Catalog{ReplicationPassword: replicationPassword}},
	}
	return m
}

// on runs statements as the superuser, and returns all rows of the last.
func (m *move) on(n *node, database, sql string) string {
	m.t.Helper()
	s := n.connect(database)
	defer s.Close()
	results, err := s.Conn.PgConn().Exec(m.t.Context(), "SET search_path = public; SET session_replication_role = origin; SET row_security = on; "+sql).ReadAll()
	must(m.t, err)
	var rows []string
	for _, row := range results[len(results)-1].Rows {
		rows = append(rows, fmt.Sprintf("%s", row))
	}
	return strings.Join(rows, "\n")
}

// asApp runs statements at the source as the owner of its database.
func (m *move) asApp(sql string) {
	m.t.Helper()
	m.on(m.source, "app", "SET ROLE app; "+sql)
}

func (m *move) copy() {
	m.t.Helper()
	ctx := m.t.Context()
	plan, err := m.Check(ctx, m.options)
	must(m.t, err)
	var slots []string
	for i := range plan.Names() {
		slots = append(slots, fmt.Sprint(testPrefix, i))
	}
	_, err = m.Copy(ctx, plan, slots, func(Progress) {})
	must(m.t, err)
	m.target.start()
	m.state, err = m.LoadState(ctx)
	must(m.t, err)
}

// catchUp returns each database's last change.
func (m *move) catchUp() (applied []int64) {
	m.t.Helper()
	watch, err := m.Watch(m.t.Context(), m.state)
	must(m.t, err)
	defer watch.Close()
	_, position, err := watch.Mark(m.t.Context())
	must(m.t, err)
	eventually(m.t, "the subscriptions", func() bool {
		_, streams, err := watch.Poll(m.t.Context())
		must(m.t, err)
		applied = nil
		for _, stream := range streams {
			applied = append(applied, stream.Applied)
		}
		return !slices.ContainsFunc(streams, func(s Stream) bool { return s.Confirmed < position })
	})
	return applied
}

func (m *move) same(database string, queries ...string) {
	m.t.Helper()
	for _, query := range queries {
		if there, here := m.on(m.source, database, query), m.on(m.target, database, query); there != here || there == "" {
			m.t.Errorf("%s gives\n%.2000s\nat the source, and here\n%.2000s", query, there, here)
		}
	}
}

func (m *move) differences(contents bool) []string {
	m.t.Helper()
	comparison, err := m.Compare(m.t.Context(), m.state, contents, func(int32) {})
	must(m.t, err)
	return comparison.Differences
}

func wantMentions(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in: %s", phrase, text)
		}
	}
}

const awkwardSchema = `
	CREATE SCHEMA "Odd ""one""";
	CREATE TYPE mood AS ENUM ('sad', 'glad');
	CREATE TABLE customers (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text UNIQUE, mood mood, "system_user" text,
		shout text GENERATED ALWAYS AS (upper(name)) STORED, gone int);
	ALTER TABLE customers DROP gone;
	CREATE TABLE orders (id bigserial PRIMARY KEY, customer int REFERENCES customers, at timestamptz, took interval, price money, weight float8,
		raw bytea, details jsonb, tags text[], note xml, touched int DEFAULT 0);
	CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.touched = NEW.touched + 1; RETURN NEW; END';
	CREATE TRIGGER touch BEFORE INSERT OR UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION touch();
	CREATE TABLE "Odd ""one"""."a.b *" (n int, "x y" text); ALTER TABLE "Odd ""one"""."a.b *" REPLICA IDENTITY FULL;
	CREATE TABLE nothing (); ALTER TABLE nothing REPLICA IDENTITY FULL; INSERT INTO nothing DEFAULT VALUES;
	CREATE TABLE events (day int, n int, PRIMARY KEY (day, n)) PARTITION BY RANGE (day);
	CREATE TABLE events_a PARTITION OF events FOR VALUES FROM (0) TO (5); CREATE TABLE events_b PARTITION OF events DEFAULT;
	CREATE TABLE parent (n int PRIMARY KEY); CREATE TABLE child (m int, PRIMARY KEY (n)) INHERITS (parent);
	CREATE SEQUENCE unused START 7;
	INSERT INTO customers (name, mood) SELECT 'Zoë ' || g, 'glad' FROM generate_series(1, 50) g;
	INSERT INTO orders (customer, at, took, price, weight, raw, details, tags, note)
		SELECT 1 + g % 50, now() - g * interval '25 hours', interval '-1 day +2 hours', g * 1.01, 1.0 / g, '\x00ff', jsonb_build_object('g', g),
			ARRAY['a	b', NULL, E'\\.\n'], 'text <b/>' FROM generate_series(1, 5000) g;
	INSERT INTO "Odd ""one"""."a.b *" VALUES (1, NULL), (1, NULL), (2, '');
	INSERT INTO events SELECT g % 10, g FROM generate_series(1, 100) g;
	INSERT INTO parent VALUES (1); INSERT INTO child VALUES (2, 2);
	CREATE MATERIALIZED VIEW z_totals AS SELECT customer, count(*) FROM orders GROUP BY 1;
	CREATE VIEW totals AS TABLE z_totals;
	CREATE MATERIALIZED VIEW a_total AS SELECT sum(count) FROM totals;
	CREATE MATERIALIZED VIEW never AS SELECT 1 AS n WITH NO DATA;
	ALTER TABLE customers ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
	CREATE POLICY few ON customers USING (id < 10) WITH CHECK (true);
	CREATE MATERIALIZED VIEW visible AS SELECT count(*) FROM customers;
	RESET ROLE; ALTER ROLE mover BYPASSRLS; SET ROLE app;
	CREATE PUBLICATION theirs FOR TABLE orders`

var awkwardContents = []string{
	`TABLE customers ORDER BY 1`, `TABLE orders ORDER BY 1`, `TABLE "Odd ""one"""."a.b *" ORDER BY 1`, `SELECT count(*) FROM nothing`,
	`SELECT tableoid::regclass, * FROM events ORDER BY n`, `SELECT tableoid::regclass, * FROM parent ORDER BY n`, `TABLE a_total`, `TABLE visible`,
	`SELECT relname, relispopulated FROM pg_class WHERE relkind = 'm' ORDER BY 1`,
	`SELECT sequencename, last_value FROM pg_sequences ORDER BY 1`,
	`SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1`,
	`SELECT conname, contype FROM pg_constraint WHERE connamespace = 'public'::regnamespace AND contype <> 'n' ORDER BY 1`,
	`SELECT relname, relowner::regrole FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY 1`,
}

func TestImportFollowsAndEnds(t *testing.T) {
	for _, versions := range [][2]string{{"15", "18"}, {"15", "15"}, {"16", "17"}, {"18", "18"}} {
		t.Run(versions[0]+" to "+versions[1], func(t *testing.T) {
			m, ctx := newMove(t, versions[0], versions[1], true), t.Context()
			m.asApp(awkwardSchema)
			// None of these may change how a value is written, or stop the import.
			m.source.sql(`ALTER DATABASE app SET DateStyle = 'SQL, DMY'; ALTER DATABASE app SET IntervalStyle = sql_standard;
				ALTER DATABASE app SET extra_float_digits = -5; ALTER DATABASE app SET TimeZone = 'Asia/Tokyo';
				ALTER DATABASE app SET default_transaction_read_only = on; ALTER ROLE mover SET default_transaction_isolation = serializable`)
			m.copy()
			m.same("app", awkwardContents...)
			if got := m.on(m.target, "app", `SELECT pubname FROM pg_publication`); got != "[theirs]" {
				t.Errorf("the publications are %s", got)
			}
			if conninfo := m.target.sql(`SELECT subconninfo FROM pg_subscription`); strings.Contains(conninfo, "s password") {
				t.Errorf("the catalog holds the password: %s", conninfo)
			}

			before := m.catchUp()
			m.source.sql(`CREATE ROLE later; GRANT app TO later; CHECKPOINT`)
			if idle := m.catchUp(); !slices.Equal(idle, before) {
				t.Errorf("with no change of a row, the last change moved from %d to %d", before, idle)
			}
			m.asApp(`SET synchronous_commit = off; INSERT INTO customers (name) VALUES ('new'); UPDATE orders SET weight = weight / 3 WHERE id % 7 = 0;
				DELETE FROM orders WHERE id % 11 = 0; UPDATE "Odd ""one"""."a.b *" SET n = 3 WHERE n = 2; UPDATE events SET day = 9 WHERE n < 20;
				TRUNCATE child; SELECT nextval('unused'); REFRESH MATERIALIZED VIEW z_totals; REFRESH MATERIALIZED VIEW a_total`)
			if after := m.catchUp(); slices.Equal(after, before) {
				t.Errorf("the last change is still %d", after)
			}
			must(t, errors.Join(m.CopyRoles(ctx, "app", nil), m.CopyUnpublished(ctx, m.state), m.CopySequences(ctx, m.state)))
			m.same("app", awkwardContents...)
			m.target.want(`SELECT pg_has_role('later', 'app', 'USAGE')`, "t")
			if differences := m.differences(true); differences != nil {
				t.Errorf("these differ: %q", differences)
			}

			m.on(m.target, "app", `UPDATE customers SET mood = 'sad' WHERE id = 3; DELETE FROM events WHERE n = 50`)
			counted := "public.events_a in app (40 rows here, 41 there)"
			if got := m.differences(true); !slices.Equal(got, []string{"public.customers in app (other values)", counted}) {
				t.Errorf("the differences are %q", got)
			}
			if got := m.differences(false); !slices.Equal(got, []string{counted}) {
				t.Errorf("the differences in counts are %q", got)
			}

			m.source.sql(`SELECT pg_create_physical_replication_slot('` + naming.ImportPrefix + `other_1')`)
			must(t, m.DropSlots(ctx, testPrefix, nil)) // while the subscription streams
			must(t, errors.Join(m.Unsubscribe(ctx, m.state), m.Unsubscribe(ctx, m.state)))
			m.source.want(`SELECT string_agg(slot_name, ' ') FROM pg_replication_slots`, naming.ImportPrefix+"other_1")
			m.same("app", `SELECT pubname FROM pg_publication`, `SELECT count(*) FROM pg_subscription`)
		})
	}
}

func TestImportNamesWhatWouldNotArrive(t *testing.T) {
	m := newMove(t, "15", "18", true)
	m.asApp(`CREATE TABLE fine (n int PRIMARY KEY); CREATE TABLE keyless (n int); CREATE TABLE deferred (n int PRIMARY KEY DEFERRABLE);
		CREATE TABLE denied (n int PRIMARY KEY); ALTER TABLE denied REPLICA IDENTITY NOTHING;
		CREATE TABLE documents (body json); ALTER TABLE documents REPLICA IDENTITY FULL;
		CREATE TABLE computed (n int, m int GENERATED ALWAYS AS (n + 1) STORED PRIMARY KEY);
		CREATE UNLOGGED TABLE cache (n int PRIMARY KEY); SELECT lo_create(4242);
		CREATE TABLE hidden (n int PRIMARY KEY); ALTER TABLE hidden ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
		CREATE TRIGGER twice BEFORE UPDATE ON cache FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
		ALTER TABLE cache ENABLE ALWAYS TRIGGER twice;
		RESET ROLE; CREATE TABLE others (n int PRIMARY KEY); CREATE SEQUENCE counter; CREATE EXTENSION adminpack;
		SELECT lo_create(4243), lo_create(4244); GRANT SELECT ON LARGE OBJECT 4244 TO PUBLIC`)
	m.source.sql(`CREATE DATABASE closed`)
	m.source.sql(`REVOKE CONNECT ON DATABASE closed FROM PUBLIC; ALTER ROLE mover NOREPLICATION`)
	m.options.Settings["max_logical_replication_workers"] = "0"
	blockers := func() map[string]string {
		_, err := m.Check(t.Context(), m.options)
		refusal, ok := errors.AsType[*Refusal](err)
		if !ok {
			t.Fatalf("got %v, want a refusal", err)
		}
		found := map[string]string{}
		for _, o := range refusal.Blockers {
			found[o.Cause] = strings.ReplaceAll(strings.Join(o.Objects, ", "), " in app", "")
		}
		return found
	}
	expect := func(want map[string]string) {
		t.Helper()
		found := blockers()
		for phrase, objects := range want {
			for cause, got := range found {
				if strings.Contains(cause, phrase) && got == objects {
					delete(found, cause)
					delete(want, phrase)
				}
			}
		}
		if len(found)+len(want) > 0 {
			t.Errorf("unexpected: %q\nmissing: %q", found, want)
		}
	}
	expect(map[string]string{
		"no replica identity": "public.deferred, public.denied, public.keyless", "no equality operator": "public.documents",
		"generated column": "public.computed", "unlogged": "public.cache", "fire again": "public.cache",
		"changes of large objects": "large object 4242, large object 4243, large object 4244", "read these large": "large object 4243",
		"row-level security": "public.hidden", "read these tables": "public.counter, public.others", "cannot publish": "public.others",
		"lacks these extensions": "adminpack", "cannot connect": "closed", "may not replicate": "", "max_logical_replication_workers": "",
	})
	m.options.Follow, m.options.Databases = false, []string{"app", "absent"}
	expect(map[string]string{
		"row-level security": "public.hidden", "read these tables": "public.counter, public.others", "lacks these extensions": "adminpack",
		"lacks these databases": "absent", "read these large": "large object 4243",
	})
	if got := m.on(m.source, "app", `SELECT (SELECT count(*) FROM pg_publication) + count(*) FROM pg_replication_slots`); got != "[0]" {
		t.Errorf("the checks left %s publications and slots", got)
	}

	m.Source.Password = "wrong"
	_, err := m.Check(t.Context(), m.options)
	wantError(t, err, `connecting to database "app": password authentication failed`)
}

func TestImportRefusesALaterVersion(t *testing.T) {
	m := newMove(t, "17", "15", false)
	_, err := m.Check(t.Context(), m.options)
	wantError(t, err, "raise spec.version")
}

func TestImportNoticesDDLButNotMaintenance(t *testing.T) {
	m := newMove(t, "15", "18", true)
	m.asApp(awkwardSchema)
	m.copy()
	changes := func() string {
		t.Helper()
		changes, err := m.SchemaChanges(t.Context(), m.state)
		must(t, err)
		return strings.ReplaceAll(strings.Join(changes, "; "), " in app", "")
	}
	busy, err := m.connectSource(t.Context(), "app")
	must(t, err)
	defer busy.Close()
	for _, statement := range []string{
		`CREATE TEMP TABLE scratch (n serial PRIMARY KEY, body text)`, `VACUUM FULL public.orders`, `REINDEX TABLE CONCURRENTLY public.customers`,
		`ANALYZE public.orders`, `TRUNCATE public.events`, `REFRESH MATERIALIZED VIEW public.never`, `SELECT setval('public.unused', 100)`,
		`CREATE PUBLICATION another FOR TABLE public.parent`,
	} {
		must(t, busy.Exec(t.Context(), statement))
	}
	if got := changes(); got != "" {
		t.Fatalf("maintenance counts as DDL: %s", got)
	}
	for _, tc := range []struct{ do, undo, want string }{
		{`CREATE TABLE fresh (n int)`, `DROP TABLE fresh`, "new table public.fresh"},
		{`ALTER TABLE orders ADD extra int`, `ALTER TABLE orders DROP extra`, "altered table public.orders"},
		{`CREATE INDEX extra ON orders (at)`, `DROP INDEX extra`, "altered table public.orders"},
		{`ALTER TABLE parent ADD CONSTRAINT big CHECK (n > 0) NO INHERIT`, `ALTER TABLE parent DROP CONSTRAINT big`, "altered table public.parent"},
		{`ALTER TABLE orders DISABLE TRIGGER touch`, `ALTER TABLE orders ENABLE TRIGGER touch`, "altered table public.orders"},
		{`ALTER TABLE nothing RENAME TO naught`, `ALTER TABLE naught RENAME TO nothing`, "new table public.naught; dropped table public.nothing"},
		{`ALTER FUNCTION touch STABLE`, `ALTER FUNCTION touch VOLATILE`, "altered function public.touch()"},
		{`ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'`, `ALTER TYPE mood RENAME VALUE 'blue' TO 'sad'`, "altered type public.mood"},
		{`ALTER SEQUENCE unused INCREMENT 2`, `ALTER SEQUENCE unused INCREMENT 1`, "altered sequence public.unused"},
		{`ALTER PUBLICATION ` + testPrefix + `0 DROP TABLE child`, `ALTER PUBLICATION ` + testPrefix + `0 ADD TABLE child`, "altered table public.child"},
		{`SELECT lo_create(7)`, `SELECT lo_unlink(7)`, "new large objects"},
	} {
		m.on(m.source, "app", tc.do)
		if got := changes(); got != tc.want {
			t.Errorf("after %s: got %q, want %q", tc.do, got, tc.want)
		}
		m.on(m.source, "app", tc.undo)
		if got := changes(); got != "" {
			t.Errorf("after %s: %s", tc.undo, got)
		}
	}
	m.source.sql(`CREATE DATABASE fresh`)
	m.source.sql(`CREATE TABLE public.misplaced (n int)`)
	if got, want := changes(), "new database fresh; new tables in postgres"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestImportCopiesRolesAndDatabasesOnce(t *testing.T) {
	m := newMove(t, "15", "18", false)
	m.source.sql(`GRANT pg_read_all_data TO mover; CREATE ROLE "Re ""ader%s" LOGIN NOINHERIT CONNECTION LIMIT 3 PASSWORD 'reads' VALID UNTIL '2099-01-01';
		COMMENT ON ROLE "Re ""ader%s" IS 'it''s ours'; CREATE ROLE staff CREATEDB; GRANT staff TO "Re ""ader%s" WITH ADMIN OPTION;
		CREATE ROLE rdsadmin LOGIN SUPERUSER PASSWORD 'the provider''s'; SET password_encryption = md5; CREATE ROLE dated LOGIN PASSWORD 'old';
		ALTER ROLE app SET search_path = "$user", "a b", public; ALTER ROLE "Re ""ader%s" IN DATABASE app SET work_mem = '7MB';
		ALTER DATABASE app SET statement_timeout = '1min'; ALTER DATABASE app SET force_parallel_mode = off;
		REVOKE TEMP ON DATABASE app FROM PUBLIC; GRANT CREATE ON DATABASE app TO staff; COMMENT ON DATABASE app IS 'the shop';
		CREATE TABLE public.misplaced AS SELECT 1 AS n`)
	m.source.sql(`CREATE DATABASE "la=tin '1" TEMPLATE template0 ENCODING LATIN1 LOCALE 'C' OWNER staff`)
	m.source.sql(`CREATE DATABASE bytes TEMPLATE template0 ENCODING SQL_ASCII LOCALE 'C'`)
	m.on(m.source, "la=tin '1", `CREATE TABLE "größe" AS SELECT 'süß'::text AS "wört"`)
	m.on(m.source, "bytes", `CREATE TABLE mixed AS SELECT convert_from('\xff41', 'SQL_ASCII') AS t`)
	m.asApp(`CREATE UNLOGGED TABLE keyless AS SELECT 1 AS n; GRANT SELECT ON keyless TO staff; SELECT lo_from_bytea(4242, 'large');
		CREATE FUNCTION noted() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END';
		RESET ROLE; CREATE EXTENSION hstore; CREATE EVENT TRIGGER noted ON ddl_command_end EXECUTE FUNCTION noted();
		UPDATE pg_event_trigger SET evtowner = 'app'::regrole`)
	m.options.Initdb.Catalog.Databases = []agentapi.Database{{Name: "fresh", Owner: "app", Listed: true}}
	m.copy()

	if !m.state.Complete || !slices.Equal(m.state.Names(), []string{"app", "bytes", "la=tin '1", "postgres"}) {
		t.Errorf("the state is %+v", m.state)
	}
	wantMentions(t, strings.Join(m.state.RoleWarnings, "\n"), "MD5 hashes: dated.")
	wantMentions(t, strings.Join(m.state.Warnings, "\n"), `not copied: force_parallel_mode for ROLE ALL IN DATABASE "app"`)
	m.same("postgres", `TABLE misplaced`,
		`SELECT rolname, rolsuper, rolinherit, rolcreatedb, rolcanlogin, rolreplication, rolconnlimit, coalesce(rolvaliduntil, 'infinity'), rolpassword,
			shobj_description(oid, 'pg_authid') FROM pg_authid WHERE rolname !~ '^(pg_|howdah_|rdsadmin)' ORDER BY 1`,
		`SELECT roleid::regrole::text, member::regrole::text, admin_option FROM pg_auth_members WHERE member::regrole::text !~ '^(pg_|howdah_)' ORDER BY 1, 2`,
		`SELECT datname, datdba::regrole, encoding, datcollate, datctype, ARRAY(SELECT unnest(datacl)::text ORDER BY 1), shobj_description(oid, 'pg_database')
			FROM pg_database WHERE datname !~ '^(template|fresh|postgres)' ORDER BY 1`,
		`SELECT setrole::regrole::text, setdatabase <> 0, setting FROM pg_db_role_setting, unnest(setconfig) AS setting
			WHERE setrole::regrole::text !~ '^howdah_' AND setting !~ '^force' ORDER BY 1, 2, 3`)
	m.same("la=tin '1", `TABLE "größe"`)
	m.same("bytes", `SELECT convert_to(t, 'SQL_ASCII') FROM mixed`)
	m.same("app", `TABLE keyless`, `SELECT lo_get(4242)`, `SELECT has_table_privilege('staff', 'keyless', 'SELECT')`, `SELECT 'a=>b'::hstore`,
		`SELECT evtname, evtowner::regrole FROM pg_event_trigger`)
	m.target.want(`SELECT rolcanlogin OR rolsuper OR rolpassword IS NOT NULL FROM pg_authid WHERE rolname = 'rdsadmin'`, "f")
	m.target.want(`SELECT pg_has_role('Re "ader%s', 'staff', 'USAGE')`, "f")
	m.target.want(`SELECT count(*) FROM pg_database WHERE datname = 'fresh'`, "1")
	m.source.want(`SELECT count(*) FROM pg_replication_slots`, "0")
	if err := m.target.logIn("app", "secret"); err != nil {
		t.Errorf("the old password does not work: %v", err)
	}
	if differences := m.differences(true); differences != nil {
		t.Errorf("these differ: %q", differences)
	}
}

func TestImportWarnsOfPasswordsThatItCannotReadAndNamesAMissingLocale(t *testing.T) {
	m := newMove(t, "15", "18", false)
	m.source.sql(`CREATE ROLE listed LOGIN PASSWORD 'old'`)
	m.options.Initdb.Catalog.Roles = []postgres.Role{{Name: "listed", Password: "new"}}
	plan, err := m.Check(t.Context(), m.options)
	must(t, err)
	plan.databases[0].Collate = "xx_XX.UTF-8"
	_, err = m.Copy(t.Context(), plan, nil, func(Progress) {})
	wantError(t, err, "lacks this locale: xx_XX.UTF-8")

	m.options.Initdb.Locale = "C"
	m.copy()
	m.target.want(`SELECT datctype FROM pg_database WHERE datname = 'app'`, "C")
	wantMentions(t, strings.Join(m.state.RoleWarnings, "\n"), "MD5 hashes: app, mover.")
}

func TestImportDoesNotCopyATableThatWasRewrittenSinceItsSnapshot(t *testing.T) {
	m := newMove(t, "15", "18", false)
	m.asApp(`CREATE TABLE small AS SELECT 1 AS n`)
	plan, err := m.Check(t.Context(), m.options)
	must(t, err)
	_, err = m.Copy(t.Context(), plan, nil, func(p Progress) {
		if p.Step == CopyingSchema {
			m.asApp(`TRUNCATE small; INSERT INTO small VALUES (2)`)
		}
	})
	wantError(t, err, "table public.small: "+errRewritten.Error())
}

func TestImportSeesOpenWritesAndAdvancesSequencesWithoutTheSource(t *testing.T) {
	m, ctx := newMove(t, "15", "18", true), t.Context()
	m.asApp(`CREATE TABLE up (n serial PRIMARY KEY); CREATE TABLE down (n int GENERATED BY DEFAULT AS IDENTITY (INCREMENT -1) PRIMARY KEY);
		CREATE TABLE empty (n serial PRIMARY KEY)`)
	m.copy()
	watch, err := m.Watch(ctx, m.state)
	must(t, err)
	defer watch.Close()
	writer := m.source.connect("app")
	defer writer.Close()
	for _, step := range []struct {
		sql     string
		writers int
	}{
		{`BEGIN; TABLE public.up`, 0},
		{`INSERT INTO public.up SELECT FROM generate_series(1, 5); INSERT INTO public.down DEFAULT VALUES`, 1},
		{`PREPARE TRANSACTION 'later'`, 1},
		{`COMMIT PREPARED 'later'`, 0},
	} {
		must(t, writer.Exec(ctx, step.sql))
		if writers, _, err := watch.Mark(ctx); err != nil || writers != step.writers {
			t.Errorf("after %s there are %d writers: %v", step.sql, writers, err)
		}
	}
	m.catchUp()
	must(t, m.source.server.ShutDown(ctx, time.Minute))
	must(t, errors.Join(m.Unsubscribe(ctx, m.state), m.AdvanceSequences(ctx, m.state)))
	if got := m.on(m.target, "app", `SELECT nextval('up_n_seq'), nextval('down_n_seq'), nextval('empty_n_seq')`); got != "[6 -2 1]" {
		t.Errorf("the next values are %s", got)
	}
}

func TestImportConfirmsNothingAfterARestartUntilItHasTheCredentialsAgain(t *testing.T) {
	m, ctx := newMove(t, "15", "18", true), t.Context()
	m.asApp(`CREATE TABLE numbers (n int PRIMARY KEY)`)
	m.copy()
	m.catchUp()
	must(t, m.target.server.ShutDown(ctx, time.Minute))
	must(t, m.target.ForgetRemote())
	m.asApp(`INSERT INTO numbers VALUES (1)`)
	m.target.start()
	eventually(t, "the worker to be refused", func() bool { return strings.Contains(m.target.logged(), "no password supplied") })
	if got := m.on(m.target, "app", `TABLE numbers`); got != "" {
		t.Errorf("the worker has applied %s", got)
	}
	must(t, m.UpdateSubscriptions(ctx, m.state))
	m.catchUp()
	m.same("app", `TABLE numbers`)
}

func TestImportSkipsOnlyThePrivilegesOnWhatTheLaterVersionLacks(t *testing.T) {
	m := newMove(t, "15", "18", false)
	m.asApp(`CREATE TABLE t (n int, m int); SELECT lo_create(7), lo_create(8); CREATE FUNCTION f() RETURNS int RETURN 1;
		RESET ROLE; CREATE ROLE staff; CREATE EXTENSION pg_stat_statements;
		GRANT EXECUTE ON FUNCTION pg_stat_statements_reset, pg_stat_get_buf_written_backend, pg_ls_waldir TO staff;
		GRANT SELECT (buffers_backend) ON pg_stat_bgwriter TO staff; REVOKE EXECUTE ON FUNCTION pg_sleep, f FROM PUBLIC;
		GRANT SELECT, UPDATE (m) ON t TO staff; GRANT SELECT ON LARGE OBJECT 7, 8 TO staff; GRANT CREATE ON SCHEMA public TO staff;
		ALTER DEFAULT PRIVILEGES FOR ROLE app GRANT INSERT ON TABLES TO staff`)
	m.copy()
	wantMentions(t, strings.Join(m.state.Warnings, "\n"), "Privileges in app were not copied", "function public.pg_stat_statements_reset(oid, oid, bigint)",
		"function pg_catalog.pg_stat_get_buf_written_backend()", `column "buffers_backend" of relation "pg_stat_bgwriter"`)
	m.same("app", `SELECT proname, proacl FROM pg_proc WHERE proname IN ('pg_ls_waldir', 'pg_sleep', 'f') ORDER BY 1`,
		`SELECT has_table_privilege('staff', 't', 'SELECT'), has_table_privilege('staff', 't', 'INSERT'), has_schema_privilege('staff', 'public', 'CREATE')`,
		`SELECT attname, attacl FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0 ORDER BY 1`,
		`SELECT oid, lomacl FROM pg_largeobject_metadata ORDER BY 1`, `SELECT defaclacl[2] FROM pg_default_acl`)
}

func TestImportRefusesDataThatCannotFitButCountsNoBloat(t *testing.T) {
	m := newMove(t, "15", "18", false)
	// The table takes 4 MiB, and the index as much.
	m.asApp(`CREATE TABLE wide (n int, body text) WITH (autovacuum_enabled = off);
		INSERT INTO wide SELECT g, repeat(md5(g::text), 3) FROM generate_series(1, 32000) g; CREATE INDEX ON wide (body)`)
	m.options.RoomBytes = 6 << 20
	for _, statement := range []string{`SELECT`, `ANALYZE wide`} {
		m.asApp(statement)
		_, err := m.Check(t.Context(), m.options)
		wantError(t, err, "has room for 6 MiB (raise spec.storage.size")
	}
	m.asApp(`DELETE FROM wide WHERE n % 2 = 0`)
	m.asApp(`ANALYZE wide`)
	_, err := m.Check(t.Context(), m.options)
	must(t, err)
}

func TestImportStopsForARoleInUseThatWouldHaveNoPassword(t *testing.T) {
	m, ctx := newMove(t, "15", "18", false), t.Context()
	m.source.sql(`CREATE ROLE readers; CREATE ROLE writers; CREATE ROLE web LOGIN CREATEDB PASSWORD 'old' IN ROLE readers, writers;
		CREATE ROLE rdsproxyadmin LOGIN PASSWORD 'old'`)
	for _, role := range []string{"web", "rdsproxyadmin"} {
		client := m.Import
		client.DB.RunDir, client.Source.User, client.Source.Password = t.TempDir(), role, "old"
		s, err := client.connectSource(ctx, "app")
		must(t, err)
		defer s.Close()
	}
	_, err := m.Check(ctx, m.options)
	wantError(t, err, "their passwords cannot be read: web (list them in spec.roles")

	attributes := &agentapi.RoleAttributes{Login: true, Inherit: true, ConnectionLimit: -1, MemberOf: []string{"readers"}}
	listed := []postgres.Role{{Name: "web", Password: "old", Attributes: attributes}}
	m.options.Initdb.Catalog.Roles = listed
	m.copy()
	must(t, m.target.logIn("web", "old"))
	wantMentions(t, strings.Join(m.state.RoleWarnings, "\n"), "gives them: web (CREATEDB, member of writers).", "hashes: app, mover, rdsproxyadmin.")

	attributes.CreateDatabase, attributes.MemberOf = true, []string{"readers", "writers"}
	m.target.sql(`ALTER ROLE app PASSWORD 'a'; ALTER ROLE mover PASSWORD 'b'; ALTER ROLE rdsproxyadmin PASSWORD 'c'`)
	if warnings, err := m.RoleWarnings(ctx, "app", listed); err != nil || warnings != nil {
		t.Errorf("after the remedies, it warns of %q: %v", warnings, err)
	}

	m.source.sql(`GRANT pg_read_all_data TO mover`)
	m.options.Initdb.Catalog.Roles = nil
	_, err = m.Check(ctx, m.options)
	must(t, err)
}

func TestImportDoesNotLookForItsSlotsInItsOwnServer(t *testing.T) {
	m := newMove(t, "15", "18", true)
	m.source.sql(`GRANT pg_read_all_data TO mover`) // so the role can log in here too
	m.copy()
	m.Source.Host = m.target.host
	wantError(t, m.DropSlots(t.Context(), testPrefix, nil), errSourceIsSelf.Error())
}
