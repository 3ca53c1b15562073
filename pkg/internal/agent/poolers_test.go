package agent

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pgbouncer"
	"github.com/howdah-operator/howdah/pkg/internal/pki"
)

func TestPoolersHideSwitchovers(t *testing.T) {
	c := newPooled(t, 3, 2)
	first, live, frozen := c.settled(), c.poolers[0], c.poolers[1]
	c.sql(first.superuser(), "CREATE ROLE made LOGIN IN ROLE app PASSWORD '"+appPassword+"'")
	c.lookUp()
	watcher := live.app()
	c.sql(watcher, "CREATE TABLE load (n int)")
	writesGoOn := func() {
		t.Helper()
		c.awaitValue(watcher, "SELECT count(*) > 10 + "+c.sql(watcher, "SELECT count(*) FROM load")+" FROM load", "t")
	}
	replaced := func(former *pod) *pod {
		t.Helper()
		eventually(t, func() error {
			if record := c.record(); record.Open || record.Primary.Member == former.name {
				return fmt.Errorf("the record is %+v", record)
			}
			return nil
		})
		return c.settled()
	}
	// pgbench prepares a statement without yielding to the other clients of its thread, so each gets its own.
	staying, reconnecting := c.pgbench(live, "-c", "5", "-j", "5", "-M", "prepared"), c.pgbench(live, "-C")
	madeStaying, madeReconnecting := c.pgbenchAs("made", live), c.pgbenchAs("made", live, "-C")
	writesGoOn()

	must(t, frozen.agent.Process.Signal(syscall.SIGSTOP))
	_, err := first.client().Switchover(t.Context(), agentapi.SwitchoverRequest{Term: c.record().Term})
	must(t, err)
	second := replaced(first)
	writesGoOn()
	must(t, frozen.agent.Process.Signal(syscall.SIGCONT))
	eventually(t, func() error {
		conn, err := frozen.dial("user=app sslmode=require password=" + appPassword + " host=" + frozen.ip)
		if err == nil {
			_, err = c.try(conn, "INSERT INTO load VALUES (0)")
		}
		return err
	})

	// With no operator, as when its pod is deleted.
	second.stop()
	second.start(c.config.MajorVersion)
	third := replaced(second)
	writesGoOn()
	staying()
	reconnecting()
	madeStaying()
	madeReconnecting()

	// To its clients, a suspended server looks like one on a dead node: it neither answers nor disconnects.
	stranded, inside := c.background(live.app(), "SELECT pg_sleep(600)"), third.superuser()
	c.awaitValue(inside, countSleepers, "1")
	postmaster, _, _ := strings.Cut(third.read("volume/pgdata/postmaster.pid"), "\n")
	third.signal(c.sql(inside, "SELECT pid FROM pg_stat_activity")+" "+postmaster, syscall.SIGSTOP)
	must(t, third.agent.Process.Signal(syscall.SIGSTOP))
	wantError(t, <-stranded, "admin forced disconnect")
	c.write(watcher)
}

func TestPoolersServeClients(t *testing.T) {
	c := newPooled(t, 1, 2)
	member, one, other := c.members[0], c.poolers[0], c.poolers[1]
	admin, staying := member.superuser(), one.app()
	login := func(conninfo string) (*pgconn.PgConn, error) {
		return one.dial("user=app sslmode=require password=" + appPassword + " host=" + one.ip + " " + conninfo)
	}
	refused := func(conninfo, text string) {
		t.Helper()
		_, err := login(conninfo)
		wantError(t, err, text)
	}
	step := func(name string, do func()) {
		t.Log(name)
		do()
	}

	step("both sides are encrypted, and need the password", func() {
		c.awaitValue(staying, "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()", "t")
		refused("sslmode=disable", "SSL required")
		refused("password=wrong", "SASL authentication failed")
		_, err := pgconn.Connect(t.Context(), "user=app dbname=pgbouncer sslmode=require password="+appPassword+" host="+one.ip)
		wantError(t, err, "not allowed")
	})

	step("a pooler's key is its own, and no token", func() {
		address, key := net.JoinHostPort(member.ip, strconv.Itoa(naming.PortAgent)), c.given.AgentKey
		key.Name = "other/shop-pooler"
		_, err := key.Listen(t.Context(), address)
		wantError(t, err, "403")
		_, err = agentapi.NewPoolerKey("another token", key.Name).Listen(t.Context(), address)
		wantError(t, err, "not an agent of this cluster")
	})

	step("startup parameters are honoured or refused", func() {
		conn, err := login("extra_float_digits=3 tcp_user_timeout=10000 target_session_attrs=read-write timezone=Asia/Tokyo")
		must(t, err)
		if got := c.sql(conn, "SHOW timezone") + " " + c.sql(staying, "SHOW timezone"); got != "Asia/Tokyo UTC" {
			t.Errorf("the two clients have the time zones %s", got)
		}
		// This version of PostgreSQL reports search_path only because of Howdah's library.
		for _, conninfo := range []string{"search_path=sales", "options='-c search_path=sales'"} {
			conn, err := login(conninfo)
			must(t, err)
			const show = "SHOW search_path"
			got := c.sql(conn, show) + "; " + c.sql(conn, show) + "; " + c.sql(staying, show) + "; " + c.sql(conn, show)
			if got != `sales; sales; "$user", public; sales` {
				t.Errorf("with %s, the transactions of two clients have %s", conninfo, got)
			}
			must(t, conn.Close(t.Context()))
		}
		refused("statement_timeout=5", "unsupported startup parameter: statement_timeout")
		refused("options='-c statement_timeout=5'", "unsupported startup parameter in options: statement_timeout")
	})

	step("pg_dump writes what it would without a pooler, or fails as it would", func() {
		c.sql(admin, "ALTER ROLE app SET extra_float_digits = 0")
		c.sql(staying, "CREATE TABLE measured AS SELECT 0.1::float8 + 0.2 AS x; CREATE VIEW shown AS TABLE measured")
		// The other pooler has no server connection yet, so it gets the role's new default.
		dump := func() (string, error) {
			output, err := exec.CommandContext(t.Context(), filepath.Join(programs(t, 17), "pg_dump"), "-t", "measured", "-t", "shown",
				"user=app dbname=app sslmode=require password="+appPassword+" host="+other.ip).CombinedOutput()
			return string(output), err
		}
		if got, err := dump(); err != nil || !strings.Contains(got, "FROM public.measured") || !strings.Contains(got, "0.30000000000000004") {
			t.Errorf("the dump lacks a qualified name or an exact number (%v):\n%s", err, got)
		}
		c.sql(staying, "ALTER TABLE measured ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
		if got, err := dump(); err == nil || !strings.Contains(got, "would be affected by row-level security") {
			t.Errorf("the dump of a table with hidden rows ends with %v:\n%s", err, got)
		}
		c.sql(admin, "ALTER ROLE app RESET extra_float_digits")
	})

	step("a cancel request finds its query through either pooler", func() {
		for i := range 20 {
			request, err := (&pgproto3.CancelRequest{ProcessID: staying.PID(), SecretKey: staying.SecretKey()}).Encode(nil)
			must(t, err)
			sleeping := c.background(staying, "SELECT pg_sleep(60)")
			c.awaitValue(admin, countSleepers, "1")
			conn, err := net.Dial("tcp", net.JoinHostPort(c.poolers[i%2].ip, strconv.Itoa(naming.PortPostgres)))
			must(t, err)
			_, err = conn.Write(request)
			_, errRead := io.ReadAll(conn)
			must(t, errors.Join(err, errRead, conn.Close()))
			wantError(t, <-sleeping, "canceling statement due to user request")
		}
	})

	step("150 clients queue for a role's two connections", func() {
		c.change(func(p *pgbouncer.Config) { p.Logins[0].ServerConnections = 2 })
		c.sql(admin, "ALTER ROLE app CONNECTION LIMIT 2")
		var clients []*pgconn.PgConn
		for range 150 {
			clients = append(clients, one.app())
		}
		var outcomes []<-chan error
		for _, client := range clients {
			outcomes = append(outcomes, c.background(client, "SELECT pg_sleep(0.005)"))
		}
		for i, outcome := range outcomes {
			must(t, errors.Join(<-outcome, clients[i].Close(t.Context())))
		}
		if strings.Contains(one.logged(), "too many connections") {
			t.Error("the pool went past the role's limit")
		}
		c.sql(admin, "ALTER ROLE app CONNECTION LIMIT -1")
	})

	const odd, oddPassword = `o"dd one`, `a,b=c@d/e%f'g+ "h`
	asOdd := `user='o"dd one' password='a,b=c@d/e%f\'g+ "h'`
	step("logins, rules and certificates change under a client that stays", func() {
		c.sql(admin, `CREATE ROLE "o""dd one" LOGIN PASSWORD 'a,b=c@d/e%f''g+ "h'`)
		renewed, err := c.ca.Issue([]string{"renewed"}, time.Now())
		must(t, err)
		c.change(func(p *pgbouncer.Config) {
			p.Logins = []pgbouncer.Login{{Name: "app", Password: appPassword}, {Name: odd, Password: oddPassword}}
			p.Certificate, p.Key = string(renewed.CertificatePEM), string(renewed.KeyPEM)
		})
		conn, err := login(asOdd)
		must(t, err)
		c.awaitValue(conn, "SELECT current_user", odd)
		if name := conn.Conn().(*tls.Conn).ConnectionState().PeerCertificates[0].Subject.CommonName; name != "renewed" {
			t.Errorf("the pooler shows the certificate of %s", name)
		}

		c.change(func(p *pgbouncer.Config) {
			p.Database = "app"
			p.Logins[0].Rules = []pgbouncer.Rule{{Network: netip.MustParsePrefix("10.0.0.0/8")}, {Databases: []string{"other"}}}
			p.Logins[1].Rules = []pgbouncer.Rule{{Network: netip.MustParsePrefix("127.0.0.0/8")}}
		})
		refused(asOdd, "login rejected")
		one.app()
		_, err = pgconn.Connect(t.Context(), "user=app dbname=postgres sslmode=require password="+appPassword+" host="+one.ip)
		wantError(t, err, "no authentication method")

		c.change(func(p *pgbouncer.Config) { p.Logins = p.Logins[:1] })
		refused(asOdd, "login rejected")
		refused(asOdd+" password=''", "login rejected")
		c.write(staying)
	})

	step("the only member restarts under a client that stays, and one that gives up", func() {
		member.stop()
		waiting := c.background(staying, "SELECT 1")
		impatient := one.app()
		impatient.Exec(t.Context(), "INSERT INTO rows VALUES (-1)")
		must(t, impatient.Conn().Close())
		member.start(c.config.MajorVersion)
		must(t, <-waiting)
		admin = member.superuser()
		c.write(staying)
		c.awaitRows()
	})

	step("a session keeps its server", func() {
		c.change(func(p *pgbouncer.Config) { p.Session = true })
		a, b := other.app(), other.app()
		c.sql(a, "SET work_mem = '77MB'")
		if got := c.sql(b, "SHOW work_mem") + " " + c.sql(a, "SHOW work_mem"); got != "4MB 77MB" {
			t.Errorf("the two sessions have work_mem %s", got)
		}
		must(t, errors.Join(a.Close(t.Context()), b.Close(t.Context())))
		c.change(func(p *pgbouncer.Config) { p.Session = false })
	})

	step("a pooler that is told to stop lets a transaction finish", func() {
		c.sql(staying, "BEGIN; INSERT INTO rows VALUES (0)")
		must(t, one.agent.Process.Signal(syscall.SIGTERM))
		eventually(t, func() error {
			if !strings.Contains(one.logged(), "got SIGINT") {
				return errors.New("PgBouncer has not been told to shut down")
			}
			return nil
		})
		c.sql(staying, "COMMIT")
		must(t, one.agent.Wait())
		one.agent = nil
		c.awaitValue(admin, "SELECT count(*) FROM rows WHERE n = 0", "1")
	})

	step("a server with a stranger's certificate gets no password", func() {
		stranger, err := pki.NewCA("stranger", time.Now())
		must(t, err)
		c.poolers = c.poolers[1:]
		// Clear the CA first. A pooler that is given a new one keeps trusting the previous one for a while.
		c.change(func(p *pgbouncer.Config) { p.ServerCA = "" })
		c.change(func(p *pgbouncer.Config) { p.ServerCA = string(stranger.CertificatePEM) })
		eventually(t, func() error {
			if strings.Contains(other.logged(), "certificate verify failed") {
				return nil
			}
			if conn, err := pgconn.Connect(t.Context(), "connect_timeout=1 user=app sslmode=require password="+appPassword+" host="+other.ip); err == nil {
				_ = conn.Close(t.Context())
			}
			return errors.New("the pooler has not refused the server")
		})
	})

	step("a pooler that is given another cluster leaves the first, whose agent still answers", func() {
		elsewhere := strings.TrimSuffix(member.ip, "1") + "200"
		listener, err := net.Listen("tcp", net.JoinHostPort(elsewhere, strconv.Itoa(naming.PortPostgres)))
		must(t, err)
		defer listener.Close()
		var reached atomic.Bool
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				reached.Store(true)
				_ = conn.Close()
			}
		}()
		c.given.Primary, c.given.Members = elsewhere, elsewhere
		c.change(func(p *pgbouncer.Config) { p.ServerCA = "" })
		eventually(t, func() error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			conn, err := pgconn.Connect(ctx, "user=app dbname=app sslmode=require password="+appPassword+" host="+other.ip)
			if err == nil {
				err = conn.Ping(ctx)
				_ = conn.Close(ctx)
			}
			if err == nil {
				t.Fatal("the first cluster has answered")
			}
			if !reached.Load() {
				return fmt.Errorf("the pooler has not come to the second cluster: %w", err)
			}
			return nil
		})
	})
}
