package agent

import (
	"fmt"
	"strings"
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

// Queries about ordersSchema, and their answers while it is whole.
const (
	querySum   = "SELECT * FROM totals"
	queryKeys  = "SELECT conrelid::regclass || '>' || confrelid::regclass FROM pg_constraint WHERE contype = 'f' ORDER BY 1"
	wholeKeys  = "invoices>customers lines>invoices"
	queryParts = "SELECT indexname FROM pg_indexes WHERE tablename = 'invoices' UNION SELECT pg_get_serial_sequence('invoices', 'id') ORDER BY 1"
	wholeParts = "by_total invoices_pkey public.invoices_id_seq"
)

// tenantSchema has a constraint and a partition key that fail if a superuser evaluates them.
const tenantSchema = `CREATE FUNCTION unprivileged() RETURNS bool LANGUAGE sql IMMUTABLE
		AS 'SELECT NOT bool_or(rolsuper) FROM pg_catalog.pg_roles WHERE rolname IN (session_user, current_user)';
	CREATE TABLE items (id serial PRIMARY KEY, n int CHECK (unprivileged()), hash bytea DEFAULT digest('', 'sha256'));
	INSERT INTO items (n) VALUES (1), (2); CREATE TABLE hidden (n int); REVOKE ALL ON hidden FROM team_cart_reader;
	CREATE FUNCTION zero() RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT 1 / public.unprivileged()::int - 1';
	CREATE TABLE parted (n int) PARTITION BY LIST ((n + zero())); CREATE TABLE part PARTITION OF parted FOR VALUES IN (1);
	INSERT INTO parted VALUES (1);
	CREATE MATERIALIZED VIEW checked AS SELECT unprivileged()`

var tenantExtensions = []string{"pgcrypto", "pg_buffercache"}

// withDamagedOrders returns a cluster, and a request for its database orders as it was before an UPDATE.
func withDamagedOrders(t *testing.T, members int) (archived, agentapi.PartialRestore) {
	a := newArchived(t, members, 18)
	a.in("postgres", "CREATE ROLE reporting", "CREATE ROLE leaver", "CREATE DATABASE orders OWNER app TEMPLATE template0 ENCODING LATIN1 LOCALE 'C' LOCALE_PROVIDER libc",
		"CREATE DATABASE large", "ALTER DATABASE orders SET search_path = public, other", "REVOKE TEMP ON DATABASE orders FROM PUBLIC")
	a.in("orders", ordersSchema)
	a.in("large", "CREATE TABLE ballast AS SELECT repeat('x', 1000) FROM generate_series(1, 200000)")
	a.primary.backUp("first", agentapi.BackupFull)
	a.in("large", "UPDATE ballast SET repeat = 'y' WHERE ctid < '(10,0)'")
	a.in("orders", "INSERT INTO invoices (customer, total) VALUES (1, 30)")
	before := a.now()
	a.in("orders", "UPDATE invoices SET total = 0", "DROP OWNED BY leaver", "DROP ROLE leaver")
	return a, agentapi.PartialRestore{Database: "orders", Target: before}
}

func TestRestoringADatabase(t *testing.T) {
	a, orders := withDamagedOrders(t, 2)

	t.Run("beside the original", func(t *testing.T) {
		a, request := a.on(t), orders
		request.CopyName = "orders_before"
		result := a.restored(request)
		if warnings := strings.Join(result.Warnings, "\n"); !strings.Contains(warnings, "cache") || !strings.Contains(warnings, "leaver") {
			t.Errorf("the warnings are %q", warnings)
		}
		if result.ScratchBytes == 0 || result.ScratchBytes > 150<<20 || result.LastCommit.After(orders.Target.Time) {
			t.Errorf("beside a database of 200 MB, the result is %+v", result)
		}
		a.want("orders", querySum, "0")
		for query, want := range map[string]string{
			querySum: "60", "SHOW server_encoding": "LATIN1", "SHOW search_path": "public, other",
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
		standby := a.others(a.settled())[0]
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
			_, errClient := a.try(client, querySum)
			if _, errReader := a.try(reader, querySum); errClient == nil || errReader == nil {
				return fmt.Errorf("a session still reads the replaced database: %w and %w", errClient, errReader)
			}
			return nil
		})
		if got := a.as("host="+a.primary.ip+login, querySum); got != "60" {
			t.Errorf("the application reads %s", got)
		}
		a.want("orders_old", querySum, "0")

		a.restored(agentapi.PartialRestore{Database: "orders", FromCopy: "orders_old", CopyName: "orders_undone", Replace: true})
		a.want("orders", querySum, "0")
		a.want("orders_undone", querySum, "60")
		if plan, err := a.primary.client().PlanPartial(t.Context(), request); err != nil || plan.Done == nil {
			t.Errorf("the replacement would be done again: %+v, %v", plan, err)
		}
	})

	t.Run("what is refused beforehand", func(t *testing.T) {
		a := a.on(t)
		a.in("app", "SELECT pg_create_logical_replication_slot('feed', 'pgoutput')")
		for cause, request := range map[string]agentapi.PartialRestore{
			"outside the recoverable window": {Database: "app", CopyName: "x", Target: agentapi.RestoreTarget{Time: time.Unix(1, 0)}},
			"cannot be replaced":             {Database: "postgres", CopyName: "x", Replace: true},
			"is reserved":                    {Database: "app", CopyName: "howdah_x"},
			"replication slot feed":          {Database: "app", CopyName: "x", Replace: true},
			"is not a copy of":               {Database: "orders", CopyName: "x", Replace: true, FromCopy: "large"},
			"no copy absent":                 {Database: "large", CopyName: "x", Replace: true, FromCopy: "absent"},
			"nowhere to put the table":       {Database: "absent", Schema: "public", Table: "t", CopyName: "x"},
		} {
			a.refused(request, cause)
		}
	})

	t.Run("only the copies are dropped as such", func(t *testing.T) {
		a := a.on(t)
		a.in("orders_undone", "CREATE SUBSCRIPTION fed CONNECTION '' PUBLICATION p WITH (connect = false)")
		a.in("postgres", "ALTER DATABASE orders_before RENAME TO orders_mine", "ALTER DATABASE orders_mine ALLOW_CONNECTIONS false")
		a.dropCopies()
		a.want("postgres", "SELECT datname || ' ' || datallowconn FROM pg_database WHERE datname ~ '^orders' ORDER BY 1", "orders true orders_mine false")
	})
}

// withDamagedInvoices returns a cluster, and a request for its table invoices as it was before an UPDATE.
func withDamagedInvoices(t *testing.T) (archived, agentapi.PartialRestore) {
	a := newArchived(t, 1, 15)
	a.in("postgres", "CREATE ROLE reporting", "CREATE ROLE leaver")
	a.in("app", ordersSchema)
	a.primary.backUp("first", agentapi.BackupFull)
	before := a.now()
	a.in("app", "UPDATE invoices SET total = 0", "INSERT INTO invoices (customer, total) SELECT 1, 0 FROM generate_series(1, 50)",
		"ALTER DEFAULT PRIVILEGES GRANT DELETE ON TABLES TO reporting")
	return a, agentapi.PartialRestore{Database: "app", Schema: "public", Table: "invoices", Target: before}
}

func TestRestoringATable(t *testing.T) {
	a, invoices := withDamagedInvoices(t)

	t.Run("beside the original", func(t *testing.T) {
		a, request := a.on(t), invoices
		request.CopyName = "invoices_before"
		a.restored(request)
		a.want("app", "SELECT sum(total) FROM invoices_before", "30")
		a.want("app", querySum, "0")
		a.want("app", queryKeys, wholeKeys)
		a.want("app", "SELECT indexname FROM pg_indexes WHERE tablename = 'invoices_before' ORDER BY 1", "by_total__invoices_before invoices_before_pkey")
		a.want("app", "SELECT pg_get_userbyid(relowner) FROM pg_class WHERE relname = 'invoices_before'", "app")
		a.want("app", "SELECT has_table_privilege('reporting', 'invoices_before', p) FROM unnest('{SELECT,DELETE}'::text[]) p", "t f")
	})

	t.Run("not if something would break", func(t *testing.T) {
		a := a.on(t)
		request := agentapi.PartialRestore{Database: "app", Schema: "public", Table: "invoices", FromCopy: "invoices_before", CopyName: "x", Replace: true}
		for cause, sql := range map[string][2]string{
			"lines_invoice_fkey":                  {"INSERT INTO lines VALUES (40)", "DELETE FROM lines WHERE invoice = 40"},
			"materialized view public.kept would": {"CREATE MATERIALIZED VIEW kept AS TABLE invoices", "DROP MATERIALIZED VIEW kept"},
			"publication feed":                    {"CREATE PUBLICATION feed FOR TABLE invoices", "DROP PUBLICATION feed"},
			"all tables in schema":                {"CREATE PUBLICATION feed FOR TABLES IN SCHEMA public", "DROP PUBLICATION feed"},
			"is not a copy of": {
				"ALTER TABLE invoices_before RENAME TO mine; CREATE TABLE invoices_before (n int)",
				"DROP TABLE invoices_before; ALTER TABLE mine RENAME TO invoices_before",
			},
			"subscription fed": {
				`CREATE SUBSCRIPTION fed CONNECTION '' PUBLICATION p WITH (connect = false, slot_name = NONE);
				INSERT INTO pg_subscription_rel SELECT oid, 'invoices'::regclass, 'r', NULL FROM pg_subscription`,
				"DROP SUBSCRIPTION fed",
			},
		} {
			a.in("app", sql[0])
			a.refused(request, cause)
			a.in("app", sql[1])
			a.want("app", querySum, "0")
			a.want("app", queryKeys, wholeKeys)
		}
	})

	t.Run("in its place, and back", func(t *testing.T) {
		a, request := a.on(t), invoices
		request.CopyName, request.Replace = "invoices_old", true
		a.in("app", "CREATE TABLE amounts AS SELECT 0 AS n; ALTER TABLE amounts ADD UNIQUE (n)",
			"ALTER TABLE invoices ADD CONSTRAINT later FOREIGN KEY (total) REFERENCES amounts (n)")
		// This transaction ends only after the renaming has given up its first wait for the lock.
		reader, err := a.primary.connect("user=postgres dbname=app host=" + a.primary.path("run"))
		must(t, err)
		defer reader.Close(t.Context())
		reading := reader.Exec(t.Context(), `DO $$BEGIN
			LOCK invoices IN ACCESS SHARE MODE;
			WHILE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted) LOOP PERFORM pg_sleep(0.1); END LOOP;
			WHILE EXISTS (SELECT FROM pg_locks WHERE NOT granted) LOOP PERFORM pg_sleep(0.1); END LOOP; END$$`)
		if result := a.restored(request); !strings.Contains(fmt.Sprint(result.Warnings), "the replaced one had: later") {
			t.Errorf("the result is %+v", result)
		}
		must(t, reading.Close())
		a.want("app", querySum, "30")
		a.want("app", queryKeys, wholeKeys)
		a.want("app", queryParts, wholeParts)
		a.want("app", "SELECT reloptions FROM pg_class WHERE relname = 'totals'", "{security_barrier=true}")
		a.want("app", "INSERT INTO invoices (customer) VALUES (1) RETURNING id", "53")
		a.want("app", "SELECT count(*) FROM invoices_old", "52")

		a.restored(agentapi.PartialRestore{Database: "app", Schema: "public", Table: "invoices", FromCopy: "invoices_old", CopyName: "undone", Replace: true})
		a.want("app", querySum, "0")
		a.want("app", queryKeys, "invoices>amounts "+wholeKeys)
		a.want("app", queryParts, wholeParts)
	})

	t.Run("only the copies are dropped as such", func(t *testing.T) {
		a := a.on(t)
		a.in("app", "CREATE TABLE alike (LIKE undone INCLUDING ALL)")
		a.dropCopies()
		a.want("app", "SELECT tablename FROM pg_tables WHERE tablename ~ 'invoices|undone|alike' ORDER BY 1", "alike invoices")
	})
}

// withDamagedTenant returns a cluster with the tenants cart and mail, and a request for cart as it was before a DELETE.
func withDamagedTenant(t *testing.T) (archived, agentapi.PartialRestore) {
	a := newArchived(t, 1, 17)
	login, other := a.ensureTenant("cart", 1, tenantExtensions...), a.ensureTenant("mail", 1)
	a.as(login, tenantSchema, "SET ROLE NONE", "SELECT lo_from_bytea(4711, 'large')")
	a.as(other, "CREATE TABLE letters (n int)")
	a.primary.backUp("first", agentapi.BackupFull)
	before := a.now()
	a.as(login, "DELETE FROM items", "DROP TABLE hidden", "SET ROLE NONE", "SELECT lo_unlink(4711)")
	return a, agentapi.PartialRestore{Database: "team_cart", Tenant: "team/cart", Target: before}
}

func TestRestoringATenant(t *testing.T) {
	a, cart := withDamagedTenant(t)
	login, other := a.ensureTenant("cart", 2, tenantExtensions...), a.ensureTenant("mail", 1)

	t.Run("a table", func(t *testing.T) {
		a, request := a.on(t), cart
		request.Schema, request.Table, request.CopyName = "public", "items", "items_before"
		a.restored(request)
		a.wantAs(login, "SELECT sum(n) FROM items_before", "3")
	})

	t.Run("in its place", func(t *testing.T) {
		a, request := a.on(t), cart
		request.CopyName, request.Replace = "team_cart_old", true
		a.restored(request)
		a.wantAs(login, "SELECT sum(n) FROM items", "3")
		a.wantAs(login, "TABLE checked", "t")
		a.wantAs(login, "SELECT encode(lo_get(4711), 'escape')", "large")
		a.wantAs(login, "SELECT extname || ' ' || extowner::regrole FROM pg_extension WHERE oid >= 16384 ORDER BY 1",
			"pg_buffercache postgres pgcrypto team_cart_owner")
		a.wantAs(login, "SELECT has_schema_privilege('howdah_extensions', 'CREATE') OR to_regclass('pg_buffercache') IS NULL", "f")

		// The copy is the tenant's alone, also after a rotation.
		login = a.ensureTenant("cart", 3, tenantExtensions...)
		a.wantAs(login+" dbname=team_cart_old", "SELECT count(*) FROM items", "0")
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
	})

	t.Run("the copies go with the tenant", func(t *testing.T) {
		a := a.on(t)
		must(t, a.primary.client().DropTenant(t.Context(), tenantIdentity("cart")))
		a.want("postgres", "SELECT datname FROM pg_database WHERE datname ~ 'cart' UNION ALL SELECT rolname FROM pg_roles WHERE rolname ~ 'cart'", "")
	})
}
