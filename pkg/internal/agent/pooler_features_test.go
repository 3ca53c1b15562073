package agent

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pgbouncer"
	"github.com/howdah-operator/howdah/pkg/internal/pooler"
)

// lookUp lets in the roles that were made with SQL.
func (c *pooled) lookUp(excluded ...string) {
	c.given.Lookups = &pooler.Lookups{Key: agentapi.NewLookupKey(c.token), Excluded: excluded, Pods: 2}
	c.change(func(*pgbouncer.Config) {})
}

func (p *pod) loginAs(user, password, conninfo string) (*pgconn.PgConn, error) {
	return p.dial(fmt.Sprintf("sslmode=require host=%s user='%s' password='%s' %s", p.ip, user, password, conninfo))
}

func (p *pod) awaitPoolerMetrics(lines ...string) (page string) {
	p.c.t.Helper()
	eventually(p.c.t, func() error {
		response, err := http.Get(fmt.Sprintf("http://%s:%d%s", p.ip, naming.PortMetrics, naming.PathMetrics))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		for _, line := range lines {
			if page = string(text); !strings.Contains(page, "\n"+line) {
				return fmt.Errorf("%s is not among:\n%s", line, page)
			}
		}
		return err
	})
	return page
}

func TestPoolersOnPostgreSQL18(t *testing.T) {
	config := testConfig(1)
	config.MajorVersion = 18
	c := newPooledWith(t, config, 1, startSettled)
	admin, through := c.members[0].superuser(), c.poolers[0]
	c.lookUp("certified")
	// once runs a query as a new client.
	once := func(user, password, conninfo, sql string) (string, error) {
		conn, err := through.loginAs(user, password, conninfo)
		if err != nil {
			return "", err
		}
		defer conn.Close(t.Context())
		return c.try(conn, sql)
	}
	want := func(user, password, conninfo, sql, want string) {
		t.Helper()
		if got, err := once(user, password, conninfo, sql); err != nil || got != want {
			t.Fatalf("as %s with %q, %s gives %q and %v, want %q", user, conninfo, sql, got, err, want)
		}
	}
	admitted := func(user, password string) {
		t.Helper()
		want(user, password, "", "SELECT current_user", user)
	}
	refused := func(user, password, conninfo, words string) {
		t.Helper()
		_, err := through.loginAs(user, password, conninfo)
		wantError(t, err, words)
	}

	// soon waits until a new client gets an error with those words, or none if there are no words.
	soon := func(user, password, words string) {
		t.Helper()
		eventually(t, func() error {
			_, err := once(user, password, "", "SELECT 1")
			if words == "" {
				return err
			} else if err == nil || !strings.Contains(err.Error(), words) {
				return errors.Join(fmt.Errorf("%s is not refused with %q", user, words), err)
			}
			return nil
		})
	}

	t.Log("a role made with SQL logs in, and each way of revoking it works while its pool has a connection")
	refused("made", "p", "", "no such user")
	c.sql(admin, `CREATE ROLE made LOGIN PASSWORD 'p'; CREATE ROLE "o""dd, one" LOGIN PASSWORD 'p'; CREATE ROLE team`)
	admitted(`o"dd, one`, "p")
	refused("made", "wrong", "", "SASL authentication failed")
	for revoke, restore := range map[string]string{
		"ALTER ROLE made NOLOGIN":                    "ALTER ROLE made LOGIN",
		"ALTER ROLE made PASSWORD 'q'":               "ALTER ROLE made PASSWORD 'p'",
		"ALTER ROLE made PASSWORD NULL":              "ALTER ROLE made PASSWORD 'p'",
		"ALTER ROLE made VALID UNTIL '2001-01-01'":   "ALTER ROLE made VALID UNTIL 'infinity'",
		"ALTER ROLE made CONNECTION LIMIT 0":         "ALTER ROLE made CONNECTION LIMIT -1",
		"REVOKE CONNECT ON DATABASE app FROM PUBLIC": "GRANT CONNECT ON DATABASE app TO PUBLIC",
		"DROP ROLE made":                             "CREATE ROLE made LOGIN PASSWORD 'p'",
	} {
		admitted("made", "p")
		c.sql(admin, revoke)
		for _, password := range []string{"p", ""} {
			if _, err := through.loginAs("made", password, ""); err == nil {
				t.Errorf("after %s, the password %q logs in", revoke, password)
			}
		}
		c.sql(admin, restore)
		admitted("made", "p")
	}

	t.Log("Howdah's roles, tenants' and those that the spec excludes stay out")
	c.sql(admin, `ALTER ROLE postgres PASSWORD 'p'; CREATE ROLE howdah_other LOGIN PASSWORD 'p'; CREATE ROLE howdah_tenants;
		CREATE ROLE shop IN ROLE howdah_tenants; CREATE ROLE tenant LOGIN PASSWORD 'p' IN ROLE shop;
		CREATE ROLE certified LOGIN PASSWORD 'p'; CREATE ROLE `+strings.Repeat("n", 63)+` LOGIN PASSWORD 'p'`)
	for _, user := range []string{"postgres", "howdah_other", "howdah_replication", "tenant", "certified", strings.Repeat("n", 64)} {
		refused(user, "p", "", "no such user")
	}
	refused("howdah_lookup", "", "", "no authentication method")
	_, err := pgconn.Connect(t.Context(), "user=app dbname=howdah_lookup sslmode=require password="+appPassword+" host="+through.ip)
	wantError(t, err, "login rejected")

	t.Log("access rules go by the memberships in PostgreSQL")
	c.setParameters(nil, "hostssl all +team 127.0.0.0/8 reject")
	admitted("made", "p")
	c.sql(admin, "GRANT team TO made")
	soon("made", "p", "login rejected")
	c.sql(admin, "REVOKE team FROM made")

	t.Log("a role that joins the spec keeps working")
	c.sql(admin, "ALTER ROLE made PASSWORD 'listed'; CREATE ROLE brief LOGIN PASSWORD 'p'")
	c.change(func(p *pgbouncer.Config) {
		p.Logins = append(p.Logins, pgbouncer.Login{Name: "made", Password: "listed"}, pgbouncer.Login{Name: "brief", Password: "p"})
	})
	admitted("made", "listed")
	admitted("brief", "p")

	t.Log("while the agents refuse the lookup key, as in a rotation, only the roles that are not in the spec wait")
	c.sql(admin, "CREATE ROLE patient LOGIN PASSWORD 'p'")
	c.given.Lookups.Key.Secret = "outdated"
	c.change(func(*pgbouncer.Config) {})
	waited := make(chan error, 1)
	go func() {
		conn, err := pgconn.Connect(t.Context(), "user=patient dbname=app sslmode=require password=p host="+through.ip)
		if err == nil {
			err = conn.Close(t.Context())
		}
		waited <- err
	}()
	admitted("app", appPassword)
	admitted("made", "listed")
	c.lookUp("certified")
	must(t, <-waited)

	t.Log("a role that leaves the spec follows the catalog, and may come back with another password")
	c.sql(admin, "ALTER ROLE brief PASSWORD 'own'")
	c.change(func(p *pgbouncer.Config) { p.Logins = p.Logins[:1] })
	soon("brief", "own", "")
	refused("brief", "p", "", "SASL authentication failed")
	c.sql(admin, "ALTER ROLE brief NOLOGIN")
	soon("brief", "own", "login rejected")
	refused("brief", "", "", "login rejected")
	c.sql(admin, "ALTER ROLE brief LOGIN PASSWORD 'back'; SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'brief'")
	c.change(func(p *pgbouncer.Config) {
		p.Logins = append(p.Logins, pgbouncer.Login{Name: "brief", Password: "back"})
	})
	soon("brief", "back", "")

	t.Log("a revocation with SQL reaches a role in the spec, whose pool has a connection")
	c.sql(admin, "CREATE ROLE steady LOGIN PASSWORD 'p'")
	c.change(func(p *pgbouncer.Config) { p.Logins = append(p.Logins, pgbouncer.Login{Name: "steady", Password: "p"}) })
	admitted("steady", "p")
	c.sql(admin, "REVOKE CONNECT ON DATABASE app FROM PUBLIC")
	soon("steady", "p", "permission denied for database")
	admitted("app", appPassword)
	c.sql(admin, "GRANT CONNECT ON DATABASE app TO PUBLIC")
	soon("made", "listed", "")

	t.Log("search_path is honoured for its client alone, and statement_timeout is refused")
	for _, session := range []bool{true, false} {
		c.change(func(p *pgbouncer.Config) { p.Session, p.ServerConnections = session, 1 })
		for user, password := range map[string]string{"app": appPassword, "made": "listed"} {
			for _, conninfo := range []string{"search_path=sales,public", "options='-c search_path=sales,public'"} {
				conn, err := through.loginAs(user, password, conninfo)
				must(t, err)
				if got := c.sql(conn, "SHOW search_path") + "; " + c.sql(conn, "SHOW search_path"); got != "sales, public; sales, public" {
					t.Errorf("session mode %t: with %s, two transactions have %s", session, conninfo, got)
				}
				must(t, conn.Close(t.Context()))
				want(user, password, "", "SHOW search_path", `"$user", public`)
			}
			refused(user, password, "statement_timeout=5", "unsupported startup parameter: statement_timeout")
			refused(user, password, "options='-c statement_timeout=5'", "in options: statement_timeout")
		}
	}
	_, err = once("app", appPassword, "search_path=not-a-name", "SELECT 1")
	wantError(t, err, "invalid server parameter")
	dumper := through.app()
	c.sql(dumper, "SELECT set_config('search_path', '', false)")
	if got := c.sql(dumper, "SELECT current_schemas(false)"); got != "{}" {
		t.Errorf("after a client has emptied its search_path, as pg_dump does, it has the schemas %s", got)
	}
	must(t, dumper.Close(t.Context()))

	t.Log("a new default reaches the clients of a pool that already exists")
	c.sql(admin, "ALTER ROLE app SET search_path = later")
	eventually(t, func() error {
		if got, err := once("app", appPassword, "", "SHOW search_path"); got != "later" {
			return errors.Join(err, errors.New("a new client has the search_path "+got))
		}
		return nil
	})

	t.Log("metrics show a client that waits, and parameters are reloaded under it")
	holder, waiter := through.app(), through.app()
	c.sql(holder, "BEGIN")
	queued := c.background(waiter, "SELECT 1")
	_, err = pgconn.Connect(t.Context(), "user=app dbname=invented sslmode=require password=wrong host="+through.ip)
	wantError(t, err, "SASL authentication failed")
	const pool = `{database="app",user="app"} 1`
	page := through.awaitPoolerMetrics("pgbouncer_up 1", "pgbouncer_used_clients 2", "howdah_pooler_holding 0",
		"pgbouncer_pools_client_waiting_connections"+pool, "pgbouncer_pools_server_active_connections"+pool,
		`pgbouncer_databases_max_connections{database="app"} 1`, `pgbouncer_databases_current_connections{database="app"} 1`,
		`pgbouncer_stats_totals_client_wait_seconds_total{database="app"} `)
	for _, name := range []string{`"invented"`, `"pgbouncer"`, `"howdah_lookup"`} {
		if strings.Contains(page, name) {
			t.Errorf("the metrics list %s", name)
		}
	}
	c.change(func(p *pgbouncer.Config) { p.Parameters = map[string]string{"idle_transaction_timeout": "1"} })
	must(t, <-queued)
	_, err = c.try(holder, "COMMIT")
	wantError(t, err, "idle transaction timeout")
}

func TestPoolersOfAStandbyClusterAdmitTheSourcesRoles(t *testing.T) {
	c := newPooledWith(t, testConfig(1), 1, func(c *cluster) {
		source := newPlainServer(c, 15)
		source.sql("CREATE ROLE made LOGIN PASSWORD 'p'")
		c.follow(source, "moving", sourcePassword)
		c.start()
		c.followingSource()
	})
	c.lookUp()
	conn, err := c.poolers[0].loginAs("made", "p", "")
	must(t, err)
	c.awaitValue(conn, "SELECT pg_is_in_recovery()", "t")
}

func TestPoolersForStandbys(t *testing.T) {
	c := newPooled(t, 3, 1)
	first, through := c.settled(), c.poolers[0]
	c.sql(first.superuser(), "CREATE ROLE made LOGIN PASSWORD 'p'")
	c.given.Standbys = c.others(first)[0].ip
	c.lookUp()
	c.change(func(p *pgbouncer.Config) { p.Session = true })
	// sessions returns a session on each standby.
	sessions := func(primary *pod) map[string]*pgconn.PgConn {
		t.Helper()
		found := map[string]*pgconn.PgConn{}
		eventually(t, func() error {
			clear(found)
			var opened []*pgconn.PgConn
			for range 2 {
				conn, err := through.loginAs("made", "p", "")
				if err != nil {
					break
				}
				opened = append(opened, conn)
				if address, err := c.try(conn, "SELECT host(inet_server_addr())"); err == nil {
					found[address] = conn
				}
			}
			if found[primary.ip] != nil {
				t.Fatal("a client has reached the primary")
			} else if len(found) == 2 {
				return nil
			}
			for _, conn := range opened {
				_ = conn.Close(t.Context())
			}
			return fmt.Errorf("two clients have reached %d standbys", len(found))
		})
		return found
	}
	before := sessions(first)

	// The primary does not wait for a pooler that has no client on it, even one that does not answer.
	must(t, through.agent.Process.Signal(syscall.SIGSTOP))
	_, err := first.client().Switchover(t.Context(), agentapi.SwitchoverRequest{Term: c.record().Term})
	must(t, err)
	eventually(t, func() error {
		if record := c.record(); !record.Open && record.Primary.Member == first.name {
			return errors.New("the primary has not stopped")
		}
		return nil
	})
	must(t, through.agent.Process.Signal(syscall.SIGCONT))
	second := c.settled()
	if strings.Contains(first.logged(), "Stopping without these poolers") {
		t.Error("the primary waited for the pooler")
	}
	c.awaitEnded(before[second.ip])
	for _, conn := range before {
		_ = conn.Close(t.Context())
	}
	after := sessions(second)

	first.stop()
	c.awaitEnded(after[first.ip])
	c.awaitValue(through.app(), "SELECT pg_is_in_recovery() AND host(inet_server_addr()) <> '"+first.ip+"'", "t")
}
