package pgimport

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// client logs in at the source over the network.
func (m *move) client(database, application string) *pgconn.PgConn {
	m.t.Helper()
	conn, err := pgconn.Connect(m.t.Context(), fmt.Sprintf("host=%s port=%d dbname=%s sslmode=require user=app password=secret application_name='%s'",
		m.source.host, testPort, database, application))
	must(m.t, err)
	return conn
}

// awaitRemedy allows for a session's process to end, and for a reload.
func (m *move) awaitRemedy(find func() (postgres.Writers, error), want string) {
	m.t.Helper()
	last := want
	eventually(m.t, fmt.Sprintf("the remedy %q", want), func() bool {
		writers, err := find()
		must(m.t, err)
		if got := writers.Remedy(); got != last {
			m.t.Logf("The remedy is %q", got)
			last = got
		}
		return last == want
	})
}

const (
	makeReadOnly = "Make it read-only: "
	stopShop     = `Stop the clients that have sessions there, even idle ones: role "app" in database "app" ("shop")`
)

func TestWritersOfImportedDatabases(t *testing.T) {
	for _, from := range []string{"15", "18"} {
		t.Run(from, func(t *testing.T) {
			m, ctx := newMove(t, from, "18", true), t.Context()
			m.asApp("CREATE TABLE numbers (n int PRIMARY KEY)")
			m.copy()
			m.catchUp()
			find := func() (postgres.Writers, error) { return m.Writers(ctx, m.state) }
			idle := m.client("app", "shop")
			defer m.client("postgres", "not imported").Close(ctx)
			defer m.client("app", "Patroni heartbeat").Close(ctx)
			const alter = `ALTER DATABASE "app" SET default_transaction_read_only = on`
			m.awaitRemedy(find, makeReadOnly+alter+". "+stopShop)

			m.source.sql("ALTER ROLE mover SET default_transaction_read_only = on; ALTER ROLE app IN DATABASE app SET default_transaction_read_only = no")
			const resets = "ALTER ROLE app IN DATABASE app RESET default_transaction_read_only; ALTER ROLE mover RESET default_transaction_read_only"
			m.awaitRemedy(find, makeReadOnly+alter+"; "+resets+". "+stopShop)
			m.source.sql("SET ROLE app; " + alter + "; RESET ROLE; " + resets)
			m.awaitRemedy(find, stopShop)
			must(t, idle.Exec(ctx, "INSERT INTO numbers VALUES (1)").Close()) // which is why it counts
			must(t, idle.Close(ctx))
			m.awaitRemedy(find, "")

			late := m.client("app", "shop")
			defer late.Close(ctx)
			wantError(t, late.Exec(ctx, "INSERT INTO numbers VALUES (2)").Close(), "read-only transaction")
		})
	}
}

func TestWritersOfAWholeServer(t *testing.T) {
	m, ctx := newMove(t, "18", "18", false), t.Context()
	find := func() (postgres.Writers, error) { return m.DB.ServerWriters(ctx, m.Source) }
	idle := m.client("app", "shop")
	const alter = makeReadOnly + "ALTER SYSTEM SET default_transaction_read_only = on; SELECT pg_reload_conf()"
	m.awaitRemedy(find, alter+". "+stopShop)
	must(t, idle.Close(ctx))

	t.Log("A setting that the follower would inherit does not count")
	m.source.sql("ALTER ROLE ALL SET default_transaction_read_only = on")
	m.awaitRemedy(find, alter+"; ALTER ROLE ALL RESET default_transaction_read_only")

	m.source.sql("ALTER ROLE mover NOLOGIN")
	_, err := find()
	wantError(t, err, `connecting to database "postgres": role "mover" is not permitted to log in`)
}
