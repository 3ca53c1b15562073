package agent

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// ordersSchema has some of everything that hangs on a table.
const ordersSchema = `CREATE EXTENSION citext VERSION '1.4'; CREATE EXTENSION pg_buffercache; SET ROLE app;
	CREATE TABLE customers (id serial PRIMARY KEY, email citext); INSERT INTO customers (email) VALUES ('a'), ('b');
	CREATE TABLE invoices (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, customer int REFERENCES customers ON DELETE CASCADE, total int);
	CREATE INDEX by_total ON invoices (total); CREATE STATISTICS invoices_stats ON customer, total FROM invoices;
	INSERT INTO invoices (customer, total) VALUES (1, 10), (2, 20); GRANT SELECT ON invoices TO reporting, leaver;
	CREATE TABLE lines (invoice int REFERENCES invoices); INSERT INTO lines VALUES (1);
	CREATE VIEW totals WITH (security_barrier) AS SELECT sum(total) FROM invoices;
	CREATE SCHEMA "Log $1"; CREATE TABLE "Log $1"."Events.x" (n serial, day int) PARTITION BY LIST (day); CREATE INDEX ON "Log $1"."Events.x" (n);
	CREATE TABLE events_1 PARTITION OF "Log $1"."Events.x" FOR VALUES IN (1); INSERT INTO events_1 (day) VALUES (1);
	CREATE UNLOGGED TABLE cache (n int); RESET ROLE;
	CREATE TABLE audit (n int)`

// tenantSchema has a constraint and a partition key that fail if a superuser evaluates them.
const tenantSchema = `CREATE FUNCTION unprivileged() RETURNS bool LANGUAGE sql IMMUTABLE
		AS 'SELECT NOT bool_or(rolsuper) FROM pg_catalog.pg_roles WHERE rolname IN (session_user, current_user)';
	CREATE TABLE items (id serial PRIMARY KEY, n int CHECK (unprivileged()), hash bytea DEFAULT digest('', 'sha256'));
	INSERT INTO items (n) VALUES (1), (2); CREATE TABLE hidden (n int); REVOKE ALL ON hidden FROM team_cart_reader;
	CREATE FUNCTION zero() RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT 1 / public.unprivileged()::int - 1';
	CREATE TABLE parted (n int) PARTITION BY LIST ((n + zero())); CREATE TABLE part PARTITION OF parted FOR VALUES IN (1);
	INSERT INTO parted VALUES (1);
	CREATE MATERIALIZED VIEW checked AS SELECT unprivileged()`

func TestRestoringADatabase(t *testing.T) {
	a := newArchived(t, 2, 18)
	a.in("postgres", "CREATE ROLE reporting", "CREATE ROLE leaver", "CREATE DATABASE orders OWNER app TEMPLATE template0 ENCODING LATIN1 LOCALE 'C' LOCALE_PROVIDER libc",
		"CREATE DATABASE large", "ALTER DATABASE orders SET search_path = public, other", "REVOKE TEMP ON DATABASE orders FROM PUBLIC")
	a.in("orders", ordersSchema)
	a.in("large", "CREATE TABLE ballast AS SELECT repeat('x', 1000) FROM generate_series(1, 200000)")
	a.primary.backUp("first", agentapi.BackupFull)
	a.in("large", "UPDATE ballast SET repeat = 'y' WHERE ctid < '(10,0)'")
	a.in("orders", "INSERT INTO invoices (customer, total) VALUES (1, 30)")
	before := a.now()
	a.in("orders", "UPDATE invoices SET total = 0", "DROP OWNED BY leaver", "DROP ROLE leaver")
	orders := agentapi.PartialRestore{Database: "orders", Target: before}
	const sum = "SELECT * FROM totals"

	t.Run("beside the original", func(t *testing.T) {
		a, request := a.on(t), orders
		request.CopyName = "orders_before"
		result := a.restored(request)
		if warnings := strings.Join(result.Warnings, "\n"); !strings.Contains(warnings, "cache") || !strings.Contains(warnings, "leaver") {
			t.Errorf("the warnings are %q", warnings)
		}
		if result.ScratchBytes == 0 || result.ScratchBytes > 150<<20 || result.LastCommit.After(before.Time) {
			t.Errorf("beside a database of 200 MB, the result is %+v", result)
		}
		a.want("orders", sum, "0")
		for query, want := range map[string]string{
			sum: "60", "SHOW server_encoding": "LATIN1", "SHOW search_path": "public, other",
			"SELECT extname || extversion FROM pg_extension WHERE extname = 'citext'":                                "citext1.4",
			"SELECT tableowner FROM pg_tables WHERE tablename IN ('audit', 'invoices') ORDER BY tablename":           "postgres app",
			"SELECT has_table_privilege('reporting', 'invoices', 'SELECT') AND to_regclass('by_total') IS NOT NULL":  "t",
			"SELECT has_database_privilege('public', current_database(), p) FROM unnest('{CONNECT,TEMP}'::text[]) p": "t f",
			"INSERT INTO invoices (customer) VALUES (1) RETURNING id > 3":                                            "t",
		} {
			a.want("orders_before", query, want)
		}
		a.refused(request, "database orders_before exists")
	})

	t.Run("in its place, and back", func(t *testing.T) {
		a, request := a.on(t), orders
		request.CopyName, request.Replace, request.Mark = "orders_old", true, "replacement"
		standby := a.others(a.cluster.settled())[0]
		login := " sslmode=require user=app dbname=orders password=" + appPassword
		client, err := a.primary.connect("host=" + a.primary.ip + login)
		must(t, err)
		reader, err := standby.connect("host=" + standby.ip + login)
		must(t, err)
		if result := a.restored(request); result.CopyName != "orders_old" {
			t.Errorf("the result is %+v", result)
		}
		must(t, standby.client().EndSessions(t.Context(), agentapi.EndSessionsRequest{Database: "orders_old"}))
		eventually(t, func() error {
			_, errClient := a.try(client, sum)
			if _, errReader := a.try(reader, sum); errClient == nil || errReader == nil {
				return fmt.Errorf("a session still reads the replaced database: %v and %v", errClient, errReader)
			}
			return nil
		})
		if got := a.as("host="+a.primary.ip+login, sum); got != "60" {
			t.Errorf("the application reads %s", got)
		}
		a.want("orders_old", sum, "0")

		a.restored(agentapi.PartialRestore{Database: "orders", FromCopy: "orders_old", CopyName: "orders_undone", Replace: true})
		a.want("orders", sum, "0")
		a.want("orders_undone", sum, "60")
		if plan, err := a.primary.client().PlanPartial(t.Context(), request); err != nil || plan.Done == nil {
			t.Errorf("the replacement would be done again: %+v, %v", plan, err)
		}
	})

	t.Run("one that the backup has under another name, or not at all", func(t *testing.T) {
		a := a.on(t)
		a.in("postgres", "ALTER DATABASE orders RENAME TO sales", "CREATE DATABASE young")
		a.in("young", "CREATE TABLE t AS SELECT 7")
		a.in("postgres", "CREATE DATABASE twin TEMPLATE sales STRATEGY FILE_COPY")
		target := a.now()
		a.in("postgres", "DROP DATABASE young WITH (FORCE)")
		a.restored(agentapi.PartialRestore{Database: "sales", Target: target, CopyName: "sales_before"})
		a.want("sales_before", sum, "0")
		a.restored(agentapi.PartialRestore{Database: "twin", Target: target, CopyName: "twin_before"})
		a.want("twin_before", sum, "0")
		if result := a.restored(agentapi.PartialRestore{Database: "young", Target: target, CopyName: "unused", Replace: true}); result.CopyName != "" {
			t.Errorf("nothing was replaced, and the result is %+v", result)
		}
		a.want("young", "TABLE t", "7")
		a.refused(agentapi.PartialRestore{Database: "young", Target: before, CopyName: "x"}, "did not exist at the target")
	})

	t.Run("what is refused beforehand", func(t *testing.T) {
		a := a.on(t)
		a.in("app", "SELECT pg_create_logical_replication_slot('feed', 'pgoutput')")
		for cause, request := range map[string]agentapi.PartialRestore{
			"outside the recoverable window": {Database: "app", CopyName: "x", Target: agentapi.RestoreTarget{Time: time.Unix(1, 0)}},
			"cannot be replaced":             {Database: "postgres", CopyName: "x", Replace: true},
			"is reserved":                    {Database: "app", CopyName: "howdah_x"},
			"replication slot feed":          {Database: "app", CopyName: "x", Replace: true},
			"no copy absent":                 {Database: "large", CopyName: "x", Replace: true, FromCopy: "absent"},
			"nowhere to put the table":       {Database: "absent", Schema: "public", Table: "t", CopyName: "x"},
		} {
			a.refused(request, cause)
		}
	})
}

func TestRestoringATable(t *testing.T) {
	a := newArchived(t, 1, 15)
	a.in("postgres", "CREATE ROLE reporting", "CREATE ROLE leaver")
	a.in("app", ordersSchema)
	a.primary.backUp("first", agentapi.BackupFull)
	before := a.now()
	a.in("app", "UPDATE invoices SET total = 0", "INSERT INTO invoices (customer, total) SELECT 1, 0 FROM generate_series(1, 50)",
		"ALTER DEFAULT PRIVILEGES GRANT DELETE ON TABLES TO reporting")
	invoices := agentapi.PartialRestore{Database: "app", Schema: "public", Table: "invoices", Target: before}
	const (
		sum   = "SELECT * FROM totals"
		keys  = "SELECT conrelid::regclass || '>' || confrelid::regclass FROM pg_constraint WHERE contype = 'f' ORDER BY 1"
		whole = "invoices>customers lines>invoices"
		parts = "SELECT indexname FROM pg_indexes WHERE tablename = 'invoices' UNION SELECT pg_get_serial_sequence('invoices', 'id') ORDER BY 1"
		named = "by_total invoices_pkey public.invoices_id_seq"
	)

	t.Run("beside the original", func(t *testing.T) {
		a, request := a.on(t), invoices
		request.CopyName = "invoices_before"
		a.restored(request)
		a.want("app", "SELECT sum(total) FROM invoices_before", "30")
		a.want("app", sum, "0")
		a.want("app", keys, whole)
		a.want("app", "SELECT indexname FROM pg_indexes WHERE tablename = 'invoices_before' ORDER BY 1", "by_total__invoices_before invoices_before_pkey")
		a.want("app", "SELECT pg_get_userbyid(relowner) FROM pg_class WHERE relname = 'invoices_before'", "app")
		a.want("app", "SELECT has_table_privilege('reporting', 'invoices_before', p) FROM unnest('{SELECT,DELETE}'::text[]) p", "t f")
	})

	t.Run("not if something would break", func(t *testing.T) {
		a := a.on(t)
		request := agentapi.PartialRestore{Database: "app", Schema: "public", Table: "invoices", FromCopy: "invoices_before", CopyName: "x", Replace: true}
		for cause, sql := range map[string][2]string{
			"lines_invoice_fkey": {"INSERT INTO lines VALUES (40)", "DELETE FROM lines WHERE invoice = 40"},
			"view public.kept":   {"CREATE MATERIALIZED VIEW kept AS TABLE invoices", "DROP MATERIALIZED VIEW kept"},
			"publication feed":   {"CREATE PUBLICATION feed FOR TABLE invoices", "DROP PUBLICATION feed"},
			"subscription fed": {
				`CREATE SUBSCRIPTION fed CONNECTION '' PUBLICATION p WITH (connect = false, slot_name = NONE);
				INSERT INTO pg_subscription_rel SELECT oid, 'invoices'::regclass, 'r', NULL FROM pg_subscription`,
				"DROP SUBSCRIPTION fed",
			},
		} {
			a.in("app", sql[0])
			a.refused(request, cause)
			a.in("app", sql[1])
			a.want("app", sum, "0")
			a.want("app", keys, whole)
		}
	})

	t.Run("in its place, and back", func(t *testing.T) {
		a, request := a.on(t), invoices
		request.CopyName, request.Replace = "invoices_old", true
		// This transaction ends only after the renaming has given up its first wait for the lock.
		reader, err := a.primary.connect("user=postgres dbname=app host=" + a.primary.path("run"))
		must(t, err)
		defer reader.Close(t.Context())
		reading := reader.Exec(t.Context(), `DO $$BEGIN
			LOCK invoices IN ACCESS SHARE MODE;
			WHILE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted) LOOP PERFORM pg_sleep(0.1); END LOOP;
			WHILE EXISTS (SELECT FROM pg_locks WHERE NOT granted) LOOP PERFORM pg_sleep(0.1); END LOOP; END$$`)
		a.restored(request)
		must(t, reading.Close())
		a.want("app", sum, "30")
		a.want("app", keys, whole)
		a.want("app", parts, named)
		a.want("app", "SELECT reloptions FROM pg_class WHERE relname = 'totals'", "{security_barrier=true}")
		a.want("app", "INSERT INTO invoices (customer) VALUES (1) RETURNING id", "53")
		a.want("app", "SELECT count(*) FROM invoices_old", "52")

		a.restored(agentapi.PartialRestore{Database: "app", Schema: "public", Table: "invoices", FromCopy: "invoices_old", CopyName: "undone", Replace: true})
		a.want("app", sum, "0")
		a.want("app", keys, whole)
		a.want("app", parts, named)
	})

	t.Run("after it was dropped", func(t *testing.T) {
		a, request := a.on(t), invoices
		a.in("app", "DROP TABLE invoices CASCADE", `DROP SCHEMA "Log $1" CASCADE`)
		request.CopyName, request.Replace = "unused", true
		if result := a.restored(request); result.CopyName != "" || !strings.Contains(fmt.Sprint(result.Warnings), "public.totals") {
			t.Errorf("the result is %+v", result)
		}
		a.want("app", "SELECT sum(total) FROM invoices", "30")
		a.want("app", keys, whole)
		a.want("app", parts, named)

		a.in("app", "DROP TABLE invoices, customers CASCADE")
		if result := a.restored(request); !strings.Contains(fmt.Sprint(result.Warnings), "invoices_customer_fkey") {
			t.Errorf("without the table that it refers to, the result is %+v", result)
		}
		request.Table = "customers"
		a.restored(request)
		a.want("app", keys, whole)

		request.Schema, request.Table = "Log $1", "Events.x"
		a.restored(request)
		a.want("app", `INSERT INTO "Log $1"."Events.x" (day) VALUES (1) RETURNING tableoid::regclass || ' ' || (n > 1)`, "events_1 true")
		request.Schema, request.Table, request.Replace = "public", "totals", false
		a.refused(request, "is not a table")
	})
}

func TestRestoringATenant(t *testing.T) {
	a := newArchived(t, 1, 17)
	extensions := []string{"pgcrypto", "pg_buffercache"}
	login, other := a.ensureTenant("cart", 1, extensions...), a.ensureTenant("mail", 1)
	a.as(login, tenantSchema, "SET ROLE NONE", "SELECT lo_from_bytea(4711, 'large')")
	a.as(other, "CREATE TABLE letters (n int)")
	a.primary.backUp("first", agentapi.BackupFull)
	before := a.now()
	a.as(login, "DELETE FROM items", "DROP TABLE hidden", "SET ROLE NONE", "SELECT lo_unlink(4711)")
	login = a.ensureTenant("cart", 2, extensions...)
	cart := agentapi.PartialRestore{Database: "team_cart", Tenant: "team/cart", Target: before}
	expect := func(a archived, login, query, want string) {
		a.t.Helper()
		if got := a.as(login, query); got != want {
			a.t.Errorf("%s gave %q, want %q", query, got, want)
		}
	}

	t.Run("a table", func(t *testing.T) {
		a, request := a.on(t), cart
		request.Schema, request.Table, request.CopyName = "public", "items", "items_before"
		a.restored(request)
		expect(a, login, "SELECT sum(n) FROM items_before", "3")
		request.Table, request.CopyName = "part", "part_before"
		if result := a.restored(request); !strings.Contains(fmt.Sprint(result.Warnings), "public.parted") {
			t.Errorf("the result is %+v", result)
		}
		expect(a, login, "TABLE part_before", "1")
		request.Table, request.CopyName, request.Replace = "hidden", "unused", true
		a.restored(request)
		expect(a, login, "SELECT has_table_privilege('team_cart_reader', t, 'SELECT') FROM unnest('{items_before,hidden}'::text[]) t", "t f")
		request.Schema, request.Table, request.Replace = "pg_catalog", "pg_authid", false
		a.refused(request, "belongs to PostgreSQL")
	})

	t.Run("in its place", func(t *testing.T) {
		a, request := a.on(t), cart
		request.CopyName, request.Replace = "team_cart_old", true
		a.restored(request)
		expect(a, login, "SELECT sum(n) FROM items", "3")
		expect(a, login, "TABLE checked", "t")
		expect(a, login, "SELECT encode(lo_get(4711), 'escape')", "large")
		expect(a, login, "SELECT extname || ' ' || extowner::regrole FROM pg_extension WHERE oid >= 16384 ORDER BY 1",
			"pg_buffercache postgres pgcrypto team_cart_owner")
		expect(a, login, "SELECT has_schema_privilege('howdah_extensions', 'CREATE') OR to_regclass('pg_buffercache') IS NULL", "f")

		// The copy is the tenant's alone, also after a rotation.
		login = a.ensureTenant("cart", 3, extensions...)
		expect(a, login+" dbname=team_cart_old", "SELECT count(*) FROM items", "0")
		a.want("postgres", "SELECT rolname FROM pg_roles WHERE rolname ~ '^team_cart_[0-9]'", "team_cart_3")
		for _, stranger := range []string{other, "host=" + a.primary.ip + " sslmode=require user=app password=" + appPassword} {
			if _, err := a.primary.connect(stranger + " dbname=team_cart_old"); err == nil {
				t.Error("another role has got into the tenant's copy")
			}
		}
	})

	t.Run("nothing of another's", func(t *testing.T) {
		a := a.on(t)
		for cause, request := range map[string]agentapi.PartialRestore{
			"not this tenant's": {Database: "team_mail", Tenant: "team/cart", CopyName: "team_cart_x"},
			"no copy team_mail": {Database: "team_cart", Tenant: "team/cart", CopyName: "team_cart_x", FromCopy: "team_mail", Replace: true},
			"name of a role":    {Database: "team_cart", Tenant: "team/cart", CopyName: "team_cart_9"},
		} {
			a.refused(request, cause)
		}
		a.in("team_mail", "CREATE TABLE of_the_superuser (n int)")
		a.refused(agentapi.PartialRestore{Database: "team_mail", Tenant: "team/mail", CopyName: "team_mail_x"}, "loaded without privileges")
	})

	t.Run("a pod that dies leaves nothing", func(t *testing.T) {
		a := a.on(t)
		a.as(login, `CREATE FUNCTION slow() RETURNS bool LANGUAGE sql
			AS $$SELECT pg_sleep(CASE WHEN session_user ~ '^howdah' THEN 600 ELSE 0 END) IS NOT NULL$$;
			CREATE TABLE endless (n int CHECK (slow())); INSERT INTO endless VALUES (1)`)
		a.primary.flush()
		request := agentapi.PartialRestore{Mark: "lost", Database: "team_cart", Tenant: "team/cart", CopyName: "team_cart_x", Replace: true}
		p := a.startRestore(request)
		eventually(t, func() error {
			progress := a.admit(agentapi.PartialAdmission{Tickets: []string{p.uid}, CleanUp: true}).Progress[p.uid]
			if progress.Step != agentapi.PartialLoading || a.in("postgres", "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") != "1" {
				time.Sleep(200 * time.Millisecond)
				return fmt.Errorf("the restore stands at %+v", progress)
			}
			return nil
		})
		for _, key := range []string{"", a.token} {
			_, err := a.primary.client().PartialTunnel(t.Context(), p.uid, key)
			wantError(t, err, "403")
		}
		must(t, p.cmd.Process.Signal(syscall.SIGKILL))
		_ = p.cmd.Wait() // it was killed
		if state := a.admit(agentapi.PartialAdmission{CleanUp: true, Ended: []agentapi.PartialRestore{request}}); len(state.Done)+len(state.Leftovers) > 0 {
			t.Errorf("the primary says %+v", state)
		}
		a.expectNoStaging("team_cart")
		_, err := a.primary.client().PartialTunnel(t.Context(), p.uid, restoreKey)
		wantError(t, err, "403")
	})

	t.Run("the copies go with the tenant", func(t *testing.T) {
		a := a.on(t)
		must(t, a.primary.client().DropTenant(t.Context(), tenantIdentity("cart")))
		a.want("postgres", "SELECT datname FROM pg_database WHERE datname ~ 'cart' UNION ALL SELECT rolname FROM pg_roles WHERE rolname ~ 'cart'", "")
	})

	t.Run("nothing of an earlier tenant of the same name", func(t *testing.T) {
		a, request := a.on(t), cart
		request.CopyName = "team_cart_x"
		login := a.ensureTenant("cart", 1, extensions...)
		a.refused(request, "an earlier PGDatabase")
		request.Tenant = ""
		a.restored(request) // by the cluster's owner
		expect(a, login+" dbname=team_cart_x", "SELECT sum(n) FROM items", "3")

		// Roles that cannot be dropped pass to the next tenant.
		a.in("app", "GRANT USAGE ON SCHEMA public TO team_mail, team_mail_owner, team_mail_reader")
		must(t, a.primary.client().DropTenant(t.Context(), tenantIdentity("mail")))
		a.ensureTenant("mail", 1)
		a.refused(agentapi.PartialRestore{Database: "team_mail", Tenant: "team/mail", Target: before, CopyName: "team_mail_x"}, "an earlier PGDatabase")
	})
}
