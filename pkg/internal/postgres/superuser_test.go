package postgres

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

const superuserPassword = "first"

func (n *node) dialAsSuperuser(more string) (*pgconn.PgConn, error) {
	conn, err := pgconn.Connect(n.t.Context(),
		fmt.Sprintf("host=%s port=%d user=%s password=%s dbname=app sslmode=require %s", n.host, n.Port, Superuser, superuserPassword, more))
	if err == nil {
		n.t.Cleanup(func() { _ = conn.Conn().Close() })
	}
	return conn, err
}

func (n *node) giveSuperuserItsPassword() {
	n.t.Helper()
	catalog := testInitdb.Catalog
	catalog.SuperuserPassword = superuserPassword
	if failures, err := n.Converge(n.t.Context(), catalog); err != nil || len(failures) > 0 {
		n.t.Fatalf("%v, %v", failures, err)
	}
}

func TestSuperuserOverTheNetwork(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		n := newNode(t, r).start(false)
		expect := func(when, more, want string) {
			t.Helper()
			if got := n.loginCode(n.host, "user=postgres "+more); got != want {
				t.Errorf("%s, a login with %q got %q, want %q", when, more, got, want)
			}
		}
		n.giveSuperuserItsPassword()
		expect("by default", "password=first", "28000")

		n.config.AdmitSuperuser = true
		n.config.Rules = []string{"hostssl template1 postgres all reject", "hostssl replication all all scram-sha-256"}
		n.set(nil)
		for more, want := range map[string]string{
			"password=first": "", "password=first replication=database": "", "password=wrong": "28P01",
			"password=first sslmode=disable": "28000", "password=first dbname=template1": "28000",
			"password=first replication=true": "28000", "user=" + FallbackSuperuser: "28000",
		} {
			expect("admitted", more, want)
		}

		const version = `SELECT xmin FROM pg_authid WHERE rolname = 'postgres'`
		before := n.sql(version)
		n.giveSuperuserItsPassword()
		n.want(version, before)
		for _, change := range []string{"PASSWORD 'other'", "VALID UNTIL '2000-01-01'", "NOLOGIN"} {
			n.sql("ALTER ROLE postgres " + change)
			n.giveSuperuserItsPassword()
			expect("after "+change, "password=first", "")
		}

		client, err := n.dialAsSuperuser("application_name=client")
		must(t, err)
		own := n.session()
		must(t, own.EndWithdrawnSessions(t.Context(), nil, true))
		must(t, client.Ping(t.Context()))
		must(t, own.EndWithdrawnSessions(t.Context(), nil, false))
		n.await(`SELECT count(*) FROM pg_stat_activity WHERE application_name = 'client'`, "0")
		must(t, own.conn.Ping(t.Context()))
	})
}

func TestLibraryKeepsTheReservedSlotsFromSuperusersClients(t *testing.T) {
	eachSupportedRelease(t, func(t *testing.T, r release) {
		const slots, reserved = 10, 3
		n := newNode(t, r)
		n.fixed["shared_preload_libraries"] = WithLibrary("", r.LibraryIn(libraries(t)))
		n.fixed["max_connections"], n.fixed["superuser_reserved_connections"] = strconv.Itoa(slots), strconv.Itoa(reserved)
		n.config.AdmitSuperuser = true
		n.start(false).giveSuperuserItsPassword()

		// A backend that has just ended may still hold its slot.
		for range slots - reserved {
			eventually(t, "a client to get a slot", func() bool {
				_, err := n.dialAsSuperuser("")
				return err == nil
			})
		}
		_, err := n.dialAsSuperuser("application_name=howdah")
		if wantError(t, err, "reserved for Howdah"); !LacksSlot(err) {
			t.Errorf("got %v, want SQLSTATE 53300", err)
		}
		_, err = n.dialAsSuperuser("replication=database")
		must(t, err)
		for range reserved {
			eventually(t, "the agent to get a reserved slot", func() bool {
				session, err := n.ConnectAsUsual(t.Context())
				if err == nil {
					t.Cleanup(session.Close)
				}
				return err == nil
			})
		}
	})
}
