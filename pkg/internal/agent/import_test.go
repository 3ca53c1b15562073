package agent

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// importing is a cluster of PostgreSQL 18 that imports from a plain 15, as a role that is no superuser there.
type importing struct {
	*cluster
	source *plainServer
}

func newImporting(t *testing.T, members int) importing {
	config := testConfig(members)
	config.MajorVersion, config.Initdb = 18, agentapi.Initdb{}
	c := newCluster(t, config)
	s := newPlainServer(c, 15)
	writeFiles(t, filepath.Join(s.dir, "data"), map[string][]byte{"pg_hba.conf": []byte("local all all trust\nhost all all all scram-sha-256\n")})
	s.sql("ALTER SYSTEM SET wal_level = logical")
	s.run("pg_ctl", "--pgdata=data", "--log=log", "--mode=fast", "restart")
	s.connect("app")
	s.sql(fmt.Sprintf(`GRANT app TO %q; SET ROLE app; DROP TABLE rows;
		CREATE TABLE accounts (id int PRIMARY KEY, balance int8 NOT NULL, filler text);
		CREATE TABLE history (id bigserial PRIMARY KEY, account int REFERENCES accounts, delta float8, at timestamptz DEFAULT clock_timestamp());
		INSERT INTO accounts SELECT g, 0, md5(g::text) FROM generate_series(1, 20000) g`, sourceUser))
	c.config.Import = &agentapi.Import{
		Server: &agentapi.Server{Host: s.ip, Port: naming.PortPostgres}, Follow: true, SlotPrefix: naming.ImportSlotPrefix(c.namespace),
	}
	c.setStandby(nil, agentapi.RepositoryCredentials{Server: agentapi.ServerCredentials{User: sourceUser, Password: sourcePassword}})
	return importing{c, s}
}

func (c importing) edit(change func(*agentapi.Import)) {
	change(c.config.Import)
	c.applyConfig()
}

// await returns the report of the member that works on the import, once that passes the test.
func (c importing) await(what string, test func(agentapi.ImportReport) bool) (report agentapi.ImportReport) {
	c.t.Helper()
	eventually(c.t, func() error {
		var said []string
		for _, p := range c.members {
			if p.agent == nil {
				continue
			}
			status, err := p.client().Status(c.t.Context())
			r := status.Report
			if err != nil || r.Import == nil || r.State != consensus.StateInitializing && r.State != consensus.StatePrimary {
				continue
			}
			if report = *r.Import; test(report) {
				return nil
			}
			said = append(said, fmt.Sprintf("%+v, with the problem %v", report, report.Problem))
		}
		return fmt.Errorf("waiting for %s, and the members say %q", what, said)
	})
	return report
}

func (c importing) awaitProblem(reason consensus.Reason, text string) {
	c.t.Helper()
	c.await(string(reason), func(r agentapi.ImportReport) bool {
		return r.Problem != nil && r.Problem.Reason == reason && strings.Contains(r.Problem.Message, text)
	})
}

// permitSlots does what the operator would, once it has made sure that none exists without its word.
func (c importing) permitSlots() {
	c.t.Helper()
	report := c.await("slots", func(r agentapi.ImportReport) bool { return len(r.PlannedSlots) > 0 })
	c.awaitNothingAtSource()
	c.edit(func(i *agentapi.Import) { i.Slots, i.MayCreateSlots = report.PlannedSlots, true })
}

func (c importing) awaitNothingAtSource() {
	c.t.Helper()
	c.source.await("SELECT (SELECT count(*) FROM pg_publication) + count(*) FROM pg_replication_slots", "0")
}

func (c importing) awaitCaughtUp() {
	c.t.Helper()
	c.await("following", func(r agentapi.ImportReport) bool { return r.Phase == agentapi.ImportFollowing && r.CaughtUp })
}

// makeReadOnly leaves the sessions that are open as they are.
func (c importing) makeReadOnly() {
	c.t.Helper()
	c.source.sql("ALTER DATABASE app SET default_transaction_read_only = on")
}

func (c importing) awaitMessage(text string) {
	c.t.Helper()
	c.await(text, func(r agentapi.ImportReport) bool {
		return r.Phase == agentapi.ImportFinishing && strings.Contains(r.Message, text)
	})
}

// reconnect gives the test a session at the source again, in which it can write.
func (c importing) reconnect() {
	c.t.Helper()
	c.source.connect("app")
	c.source.sql("SET default_transaction_read_only = off")
}

func (c importing) awaitComplete() agentapi.ImportReport {
	c.t.Helper()
	return c.await("the end", func(r agentapi.ImportReport) bool { return r.Phase == agentapi.ImportComplete })
}

func (c importing) expectClientsRefused(p *pod) {
	c.t.Helper()
	_, err := p.dial("user=app sslmode=require password=" + appPassword + " host=" + p.ip)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != "57P03" {
		c.t.Fatalf("a client of %s is told %v, and not to try again", p.name, err)
	}
}

func (c importing) awaitClient(p *pod) (conn *pgconn.PgConn) {
	c.t.Helper()
	eventually(c.t, func() (err error) {
		conn, err = p.dial("user=app sslmode=require password=" + appPassword + " host=" + p.ip)
		return err
	})
	return conn
}

// load is the source's application.
type load struct {
	c       importing
	commits atomic.Int64
	stop    func()
}

func (c importing) startLoad() *load {
	l := &load{c: c}
	var stopped atomic.Bool
	var clients sync.WaitGroup
	l.stop = func() { stopped.Store(true); clients.Wait() }
	c.t.Cleanup(l.stop)
	for range 2 {
		conn, err := pgconn.Connect(c.t.Context(), "user=app port=5432 dbname=app host="+c.source.dir)
		must(c.t, err)
		clients.Go(func() {
			defer conn.Close(context.Background())
			for !stopped.Load() {
				// The pause keeps the load within what a busy machine can apply.
				err := conn.Exec(context.Background(), fmt.Sprintf(`SELECT pg_sleep(0.02); UPDATE accounts SET balance = balance + 1 WHERE id = %[1]d;
					INSERT INTO history (account, delta) VALUES (%[1]d, random()); DELETE FROM history WHERE account = %[1]d AND delta < 0.1`,
					1+rand.N(20000))).Close()
				if err != nil {
					c.t.Errorf("the source's application: %v", err)
					return
				}
				l.commits.Add(1)
			}
		})
	}
	return l
}

func (l *load) awaitMore() {
	l.c.t.Helper()
	want := l.commits.Load() + 100
	eventually(l.c.t, func() error {
		if got := l.commits.Load(); got < want {
			return fmt.Errorf("%d commits, want %d", got, want)
		}
		return nil
	})
}

// expectEveryRow compares without the import's own checksums.
func (c importing) expectEveryRow(conn *pgconn.PgConn) {
	c.t.Helper()
	for _, table := range []string{"accounts", "history"} {
		query := "SET TimeZone = UTC; SELECT replace(t::text, ' ', '_') FROM " + table + " t ORDER BY id"
		there, here := strings.Fields(c.source.sql(query)), strings.Fields(c.sql(conn, query))
		if !slices.Equal(there, here) || len(here) == 0 {
			c.t.Errorf("table %s differs: it has %d rows here, and %d at the source", table, len(here), len(there))
		}
	}
}

func TestImportFrom15To18UnderLoadAndThroughAFailover(t *testing.T) {
	c := newImporting(t, 3)
	load := c.startLoad()
	load.awaitMore()
	c.start()
	c.permitSlots()
	first := c.settled()
	c.awaitCaughtUp()
	c.expectClientsRefused(first)
	if got := c.sql(c.awaitClient(c.others(first)[0]), "SELECT count(*) FROM accounts"); got != "20000" {
		t.Errorf("a standby serves %s accounts", got)
	}

	load.awaitMore()
	first.kill()
	eventually(t, func() error {
		if record := c.record(); record.Open || record.Primary.Member == first.name {
			return fmt.Errorf("the record is %+v", record)
		}
		return nil
	})
	second := c.settled()
	c.expectClientsRefused(second)
	first.start(18)
	load.awaitMore()
	c.awaitCaughtUp()

	c.edit(func(i *agentapi.Import) { i.Follow = false })
	c.awaitMessage(`take no writes. Make it read-only: ALTER DATABASE "app"`)
	load.awaitMore()
	c.expectClientsRefused(second)
	load.stop()

	t.Log("A session that is idle holds the end up, so what it then commits arrives")
	c.makeReadOnly()
	c.awaitMessage(`take no writes. Stop the clients that have sessions there, even idle ones: role "postgres" in database "app"`)
	c.source.sql("INSERT INTO history (account) VALUES (2)")
	c.source.disconnect()
	report := c.awaitComplete()
	c.reconnect()
	if !slices.Equal(report.DroppedSlots, c.config.Import.Slots) || report.Problem != nil || !strings.Contains(report.Message, "the same rows") {
		t.Errorf("the import ended with %+v", report)
	}
	c.awaitNothingAtSource()

	conn := c.awaitClient(second)
	c.expectEveryRow(conn)
	if got, want := c.sql(conn, "SELECT sum(balance) FROM accounts"), fmt.Sprint(load.commits.Load()); got != want {
		t.Errorf("%s of %s commits have arrived", got, want)
	}
	const insert = "INSERT INTO history (account) VALUES (1) RETURNING id"
	if got, want := c.sql(conn, insert), c.source.sql(insert); got != want {
		t.Errorf("the next ID is %s, and %s at the source", got, want)
	}
	if got := c.sql(conn, "SELECT count(*) FROM pg_subscription"); got != "0" {
		t.Errorf("%s subscriptions are left", got)
	}

	t.Log("The next primary learns from its data that the import is complete")
	c.settled()
	second.stop()
	c.awaitClient(c.settled())
}

func TestImportStopsByNameAndEndsOnlyWhenTheTablesAreEqual(t *testing.T) {
	c := newImporting(t, 1)
	member := c.members[0]
	c.source.sql("CREATE TABLE keyless (n int)")
	c.start()
	member.awaitProblem(agentapi.ReasonImportRefused, "no replica identity: public.keyless in app")
	c.source.sql("DROP TABLE keyless")
	c.permitSlots()
	c.awaitCaughtUp()

	c.source.sql("CREATE TABLE late (n int)")
	c.edit(func(i *agentapi.Import) { i.Follow = false })
	c.awaitProblem(agentapi.ReasonSourceSchemaChanged, "new table public.late in app")
	admin := member.superuser()
	c.sql(admin, "UPDATE accounts SET balance = 1 WHERE id = 7")
	c.source.sql("DROP TABLE late")
	c.makeReadOnly()
	c.source.disconnect()
	c.awaitProblem(agentapi.ReasonTablesDiffer, "public.accounts in app (other values)")
	c.expectClientsRefused(member)

	c.edit(func(i *agentapi.Import) { i.Follow = true })
	c.awaitCaughtUp()
	c.sql(admin, "UPDATE accounts SET balance = 0 WHERE id = 7")

	t.Log("A client that connects during the comparison holds the end up too")
	c.sql(admin, "BEGIN; LOCK accounts; SELECT 1")
	c.edit(func(i *agentapi.Import) { i.Follow = false })
	c.awaitMessage("Comparing the tables")
	c.reconnect()
	c.sql(admin, "ROLLBACK")
	c.awaitMessage("Stop the clients")
	c.source.sql("INSERT INTO history (account) VALUES (1)")
	c.source.disconnect()
	c.awaitComplete()
	c.reconnect()
	c.expectEveryRow(c.awaitClient(member))
}

func TestImportWithoutItsSourceEndsOnlyIfTheLossIsAccepted(t *testing.T) {
	c := newImporting(t, 1)
	member := c.members[0]
	c.start()
	c.permitSlots()
	c.awaitCaughtUp()
	c.source.sql("INSERT INTO history (account) SELECT 1 FROM generate_series(1, 9)")
	admin := member.superuser()
	eventually(t, func() error { _, err := c.try(admin, "SELECT 1 / count(*) FROM history"); return err })
	c.source.run("pg_ctl", "--pgdata=data", "--mode=fast", "stop")
	c.edit(func(i *agentapi.Import) { i.Follow = false })
	c.awaitProblem(agentapi.ReasonSourceUnreachable, "connection refused")
	c.expectClientsRefused(member)

	c.edit(func(i *agentapi.Import) { i.AcceptDataLoss = true })
	if report := c.awaitComplete(); len(report.DroppedSlots) > 0 || report.Problem == nil {
		t.Errorf("the slots are still at the source, and the report is %+v", report)
	}
	if got := c.sql(c.awaitClient(member), "INSERT INTO history (account) VALUES (1) RETURNING id"); got != "10" {
		t.Errorf("the next ID is %s", got)
	}
	c.edit(func(i *agentapi.Import) { i.Complete = true })
	c.source.run("pg_ctl", "--pgdata=data", "--log=log", "start")
	c.source.connect("app")
	c.await("the slots to go", func(r agentapi.ImportReport) bool { return len(r.DroppedSlots) == 1 && r.Problem == nil })
	c.awaitNothingAtSource()
}

func TestImportTakesUpACorrectedSecret(t *testing.T) {
	c := newImporting(t, 1)
	give := func(password string) {
		c.setStandby(nil, agentapi.RepositoryCredentials{Server: agentapi.ServerCredentials{User: sourceUser, Password: password}})
	}
	changeAtSource := func(password string) {
		c.source.sql(fmt.Sprintf(`RESET ROLE; ALTER ROLE %q PASSWORD '%s';
			SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '%[1]s'`, sourceUser, password))
		c.awaitProblem(agentapi.ReasonSourceUnreachable, "password authentication failed")
	}
	give("wrong")
	c.start()
	c.awaitProblem(agentapi.ReasonSourceUnreachable, "password authentication failed")
	give(sourcePassword)
	c.permitSlots()
	c.awaitCaughtUp()

	t.Log("While it follows, the subscription gets the new password too")
	changeAtSource("second")
	c.source.sql("INSERT INTO history (account) VALUES (1)")
	give("second")
	admin := c.members[0].superuser()
	eventually(t, func() error { _, err := c.try(admin, "SELECT 1 / count(*) FROM history"); return err })

	t.Log("So does the attempt to drop the slots")
	changeAtSource("third")
	c.edit(func(i *agentapi.Import) { i.Abandon, i.MayCreateSlots = true, false })
	give("third")
	c.awaitNothingAtSource()
}

func TestImportThatIsAbandonedDropsItsSlots(t *testing.T) {
	for name, duringCopy := range map[string]bool{"during the copy": true, "while following": false} {
		t.Run(name, func(t *testing.T) {
			c := newImporting(t, 1)
			if duringCopy {
				open, err := pgconn.Connect(t.Context(), "user=app port=5432 dbname=app host="+c.source.dir)
				must(t, err)
				defer open.Close(context.Background())
				c.sql(open, "BEGIN; SELECT txid_current()") // the slot's snapshot waits for this
			}
			c.start()
			c.permitSlots()
			c.source.await("SELECT count(*) FROM pg_replication_slots", "1")
			if !duringCopy {
				c.awaitCaughtUp()
			}
			c.edit(func(i *agentapi.Import) { i.Abandon, i.MayCreateSlots = true, false })
			c.await("the slots to go", func(r agentapi.ImportReport) bool { return len(r.DroppedSlots) == 1 && len(r.PlannedSlots) == 0 })
			if got := c.source.sql("SELECT (SELECT count(*) FROM pg_publication) + count(*) FROM pg_replication_slots"); got != "0" {
				t.Errorf("%s slots and publications are left", got)
			}
		})
	}
}

func TestImportThatDoesNotFollowOpensAtOnce(t *testing.T) {
	c := newImporting(t, 1)
	c.source.sql("INSERT INTO history (account) VALUES (1); ALTER TABLE history DROP CONSTRAINT history_pkey")
	c.config.Import.Follow = false
	c.setStandby(nil, agentapi.RepositoryCredentials{Server: agentapi.ServerCredentials{User: sourceUser, Password: sourcePassword}})
	c.start()
	if report := c.awaitComplete(); len(report.PlannedSlots) > 0 || !slices.Equal(report.Databases, []string{"app"}) {
		t.Errorf("the report is %+v", report)
	}
	c.expectEveryRow(c.awaitClient(c.members[0]))
}

func TestImportThatChangesHandsDropsOnlyTheSlotsThatAreOfNoUse(t *testing.T) {
	c := newImporting(t, 1)
	member := c.members[0]
	const slots = "SELECT string_agg(slot_name, ' ' ORDER BY 1) FROM pg_replication_slots"
	createSlot := func(name string) {
		c.source.sql("RESET ROLE; SELECT pg_create_physical_replication_slot('" + name + "')")
	}
	open, err := pgconn.Connect(t.Context(), "user=app port=5432 dbname=app host="+c.source.dir)
	must(t, err)
	defer open.Close(context.Background())
	c.sql(open, "BEGIN; SELECT txid_current()") // the slot's snapshot waits for this
	c.start()
	c.permitSlots()
	first := c.config.Import.Slots[0]
	c.source.await(slots, first)

	t.Log("On a new volume, the member drops its predecessor's slot, but not that of a successor")
	later := c.config.Import.SlotPrefix + "1000_later_1"
	createSlot(later)
	c.edit(func(i *agentapi.Import) { i.Slots = []string{first, later} })
	member.kill()
	must(t, errors.Join(os.RemoveAll(member.path("volume")), os.Mkdir(member.path("volume"), 0o700), chownToAgent(member.path("volume"))))
	member.start(18)
	report := c.await("another attempt", func(r agentapi.ImportReport) bool { return len(r.PlannedSlots) > 0 && r.PlannedSlots[0] != first })
	if got := c.source.sql(slots); got != later || !slices.Equal(report.DroppedSlots, []string{first}) {
		t.Fatalf("the source has the slots %q, and the report is %+v", got, report)
	}
	if prefix := c.config.Import.SlotPrefix; !strings.HasPrefix(first, prefix+"1_") || !strings.HasPrefix(report.PlannedSlots[0], prefix+"2_") {
		t.Errorf("the names %s and %s do not show which came later", first, report.PlannedSlots[0])
	}

	t.Log("The primary drops all that it does not follow, even one that was made after it had been dropped")
	c.sql(open, "COMMIT")
	createSlot(first)
	c.edit(func(i *agentapi.Import) { i.Slots = []string{later, report.PlannedSlots[0]} })
	c.awaitCaughtUp()
	c.source.await(slots, report.PlannedSlots[0])
}
