package history

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

func wantEvents(t *testing.T, history agentapi.History, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, lines(history)); diff != "" {
		t.Errorf("the events differ (-want +got):\n%s", diff)
	}
}

func table(name string, rows int) string {
	return fmt.Sprintf("CREATE TABLE %s AS SELECT n, ''::text AS note FROM generate_series(1, %d) n", name, rows)
}

// Each version has its own layout of WAL and catalogs, and each gets another compression of pages.
func TestMistakesAreFoundInEachVersion(t *testing.T) {
	for major, compression := range map[int]string{15: "pglz", 16: "off", 17: "lz4", 18: "zstd"} {
		t.Run(fmt.Sprint(major), func(t *testing.T) {
			s := newServer(t, major, "wal_compression="+compression)
			s.in("postgres", "CREATE DATABASE shop", "CREATE DATABASE gone")
			s.in("gone", table("lost", 1))
			s.in("shop", "CREATE SCHEMA old", "CREATE SCHEMA sales", table("old.a", 1), table("old.b", 1), table("invoices", 5),
				table("sales.orders", 500), table("carts", 5), table("prepared", 200), table("kept", 300), table(`"Ünï code"`, 1),
				"CREATE INDEX ON invoices (n)", "CREATE UNIQUE INDEX ON kept (n)", "CREATE VIEW v AS SELECT 1",
				"CREATE TABLE parts (n int) PARTITION BY LIST (n)", "CREATE TABLE part1 PARTITION OF parts DEFAULT")
			first := s.begin()

			var want []string
			step := func(event string, statements ...string) {
				s.in("shop", statements...)
				if event != "" {
					want = append(want, "shop: "+event)
				}
			}
			step("DropTable public.invoices", "DROP TABLE invoices")
			step("DropTable public.Ünï code", `DROP TABLE "Ünï code"`)
			step("Truncate public.carts", "BEGIN", "TRUNCATE carts", "TRUNCATE carts", "COMMIT")
			step("Truncate public.parts, Truncate public.part1", "TRUNCATE parts")
			step("DropSchema old, DropTable old.a, DropTable old.b", "DROP SCHEMA old CASCADE")
			step("DropColumn public.carts.note", "ALTER TABLE carts DROP COLUMN note")

			// These have the names of their time, whatever becomes of the table and its schema.
			step("Update sales.orders 500", "UPDATE sales.orders SET n = 0")
			step("", "ALTER SCHEMA sales RENAME TO selling", "ALTER TABLE selling.orders RENAME TO purchases", "VACUUM FULL selling.purchases")
			step("Delete selling.purchases 500", "DELETE FROM selling.purchases")
			step("DropTable selling.purchases", "BEGIN", "ALTER TABLE selling.purchases RENAME TO x", "DROP TABLE selling.x", "COMMIT")
			step("", "CREATE TABLE fresh (a int, b int, c int)", "GRANT SELECT ON fresh TO PUBLIC", "ANALYZE fresh")
			step("DropColumn public.fresh.b", "ALTER TABLE fresh DROP COLUMN b")
			step("Insert public.fresh 150", "COPY fresh (a) FROM PROGRAM '/usr/bin/seq 150'")
			step("DropTable public.fresh", "DROP TABLE fresh")

			// Only what commits counts.
			step("", "BEGIN", "DROP TABLE kept", "ROLLBACK")
			step("Update public.kept 120", "BEGIN", "SAVEPOINT a", "DELETE FROM kept", "DROP TABLE carts", "ROLLBACK TO a",
				"SAVEPOINT b", "UPDATE kept SET note = 'a' WHERE n <= 60", "RELEASE b", "UPDATE kept SET note = 'b' WHERE n <= 60", "COMMIT")
			step("", "BEGIN", "DROP TABLE prepared", "PREPARE TRANSACTION 'no'", "ROLLBACK PREPARED 'no'")
			step("DropTable public.prepared", "BEGIN", "DROP TABLE prepared", "PREPARE TRANSACTION 'yes'", "COMMIT PREPARED 'yes'")

			// None of these loses anything.
			step("", "CREATE SCHEMA howdah_restore_1", "CREATE TABLE howdah_restore_1.t (n int)",
				"INSERT INTO howdah_restore_1.t SELECT generate_series(1, 200)", "DROP SCHEMA howdah_restore_1 CASCADE")
			step("", "ALTER TABLE kept ALTER n TYPE int8", "REINDEX TABLE kept", "CLUSTER kept USING kept_n_idx", "DROP VIEW v",
				"CREATE TEMP TABLE t AS TABLE kept", "ALTER TABLE t DROP COLUMN note", "TRUNCATE t", "DROP TABLE t",
				"BEGIN", table("passing", 500), "TRUNCATE passing", "DROP TABLE passing", "COMMIT", table("copy", 500),
				"UPDATE kept SET note = 'c' WHERE n < 100", "INSERT INTO kept SELECT n FROM kept ON CONFLICT DO NOTHING", "DROP INDEX kept_n_idx",
				"UPDATE kept SET note = (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 20000) i) WHERE n = 1",
				"DELETE FROM kept WHERE n = 1", "SELECT pg_logical_emit_message(true, 'spans segments', repeat('x', 17000000))")
			step("Update public.kept 299", "BEGIN", "ALTER TABLE kept ALTER n TYPE int4", "UPDATE kept SET note = ''", "COMMIT")

			step("", "VACUUM FULL pg_class, pg_attribute, pg_namespace, pg_database, pg_proc", "CREATE SCHEMA later", "CHECKPOINT")
			step("DropColumn public.copy.note", "ALTER TABLE copy DROP COLUMN note")
			step("DropSchema later, DropTable public.copy", "BEGIN", "DROP SCHEMA later", "DROP TABLE copy", "COMMIT")

			s.in("gone", "DROP TABLE lost")
			s.disconnect()
			beforeTheDrop := TimeTarget{Time: time.Now()}
			s.in("postgres", "DROP DATABASE gone WITH (FORCE)", "ALTER DATABASE shop RENAME TO store")
			history := s.scan(first, agentapi.HistoryQuery{}, s)
			wantEvents(t, history, append(want, "gone: DropTable .lost", "gone: DropDatabase")...)
			wantEvents(t, s.scan(first, agentapi.HistoryQuery{Database: "gone", Limit: 1}, s), "gone: DropDatabase")

			// A time target stops where the event says, but only if that loses no commit and adds none.
			drop := history.Events[len(history.Events)-1]
			earlier, later := TimeTarget{Time: history.Events[0].Time}, TimeTarget{Time: drop.Time}
			for _, target := range []*TimeTarget{&earlier, &beforeTheDrop, &later} {
				s.read(first, target.Add)
			}
			if earlier.Drop != 0 || beforeTheDrop.Drop.String() != drop.LSN || later.Drop != 0 {
				t.Errorf("the drop begins at %s, and got %+v, %+v and %+v", drop.LSN, earlier, beforeTheDrop, later)
			}

			// Whoever begins after the catalogs were rewritten must find their files.
			first = s.begin()
			s.in("store", "DROP TABLE kept")
			wantEvents(t, s.scan(first, agentapi.HistoryQuery{}, s), "store: DropTable public.kept")
			wantEvents(t, s.scan(first, agentapi.HistoryQuery{}, noCatalog{}), ": RemoveFiles 3")
		})
	}
}

func TestWhatIsNotKnownIsNotGuessed(t *testing.T) {
	s := newServer(t, 17)
	s.in("postgres", table("early", 1), table("long", 300), table("unnamed", 200), table("crashed", 200), table("last", 1))
	s.in("postgres/2", "BEGIN", "DROP TABLE early", "UPDATE long SET n = 0 WHERE n <= 100")
	first := s.begin()
	s.in("postgres/2", "DELETE FROM long WHERE n > 100", "COMMIT")
	s.in("postgres", "UPDATE unnamed SET n = 0")
	s.in("postgres/2", "BEGIN", "DROP TABLE crashed")
	s.nextSegment()
	s.crash()
	s.start()
	s.in("postgres", "DROP TABLE last")

	wantEvents(t, s.scan(first, agentapi.HistoryQuery{}, s),
		"postgres: RemoveFiles 3, Delete public.long 200 (partial)", "postgres: Update public.unnamed 200", "postgres: DropTable public.last")
	wantEvents(t, s.scan(first, agentapi.HistoryQuery{}, noCatalog{}),
		": RemoveFiles 3, Delete 200 (partial)", ": Update 200", ": DropTable .last")
}

func TestACancelledDropDatabaseIsListed(t *testing.T) {
	s := newServer(t, 17)
	s.in("postgres", "CREATE DATABASE orders", table("first", 1), table("last", 1))
	first := s.begin()
	s.in("postgres", "DROP TABLE first")
	beforeTheDrop := TimeTarget{Time: time.Now()}

	// The drop waits for a checkpoint once it has made the database invalid.
	var checkpointer int
	conn := s.conns["postgres"]
	must(t, conn.QueryRow(t.Context(), "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'").Scan(&checkpointer))
	must(t, syscall.Kill(checkpointer, syscall.SIGSTOP))
	ended := make(chan error)
	go func() {
		_, err := conn.Exec(t.Context(), "DROP DATABASE orders")
		ended <- err
	}()
	var err error
	for err == nil {
		select {
		case err = <-ended:
		case <-time.After(20 * time.Millisecond):
			s.in("postgres/2", "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'CheckpointStart'")
		}
	}
	if must(t, syscall.Kill(checkpointer, syscall.SIGCONT)); !strings.Contains(err.Error(), "canceling statement") {
		t.Fatal(err)
	}
	s.in("postgres", "DROP TABLE last")

	history := s.scan(first, agentapi.HistoryQuery{}, s)
	wantEvents(t, history, "postgres: DropTable public.first", "orders: DropDatabase", "postgres: DropTable public.last")
	s.read(first, beforeTheDrop.Add)
	if drop := history.Events[1]; drop.LSN != beforeTheDrop.Drop.String() || drop.Time.Before(beforeTheDrop.Time) {
		t.Errorf("got %+v, and the drop began after %+v", drop, beforeTheDrop)
	}
	wantEvents(t, s.scan(first, agentapi.HistoryQuery{Since: history.Events[2].Time}, s), "postgres: DropTable public.last")
}

func TestRoutineJobsDoNotBuryAMistake(t *testing.T) {
	s := newServer(t, 18)
	s.in("postgres", table("busy", 1000), table("quiet", 100), table("staging", 1))
	first := s.begin()
	s.in("postgres", "UPDATE busy SET note = 'mistake'", "UPDATE quiet SET note = 'mistake'")
	between := time.Now()
	for i := range 30 {
		s.in("postgres", fmt.Sprintf("UPDATE busy SET note = 'job' WHERE n <= %d", 100+i), "TRUNCATE staging")
	}
	s.in("postgres", "DELETE FROM quiet WHERE n <= 3")

	mistakes := []string{"postgres: Update public.busy 1000", "postgres: Update public.quiet 100"}
	truncates := slices.Repeat([]string{"postgres: Truncate public.staging"}, routine)
	history := s.scan(first, agentapi.HistoryQuery{}, s)
	if wantEvents(t, history, append(mistakes, truncates...)...); history.Repeated != 30-routine || history.Omitted != 0 {
		t.Errorf("it counts %d repeated and %d omitted", history.Repeated, history.Omitted)
	}
	wantEvents(t, s.scan(first, agentapi.HistoryQuery{Until: between}, s), mistakes...)
	wantEvents(t, s.scan(first, agentapi.HistoryQuery{Since: between}, s), truncates...)
	history = s.scan(first, agentapi.HistoryQuery{MinRows: 3, Limit: 1}, s)
	if wantEvents(t, history, "postgres: Delete public.quiet 3"); history.Omitted != 2+30+routine {
		t.Errorf("it counts %d omitted", history.Omitted)
	}
}

func TestWhatIsRoutineIsDecidedForEachTable(t *testing.T) {
	s := newServer(t, 18)
	s.in("postgres", table("staging", 1))
	const times = routine + 2
	for i := range times {
		s.in("postgres", fmt.Sprintf("CREATE SCHEMA s%d", i), table(fmt.Sprintf("s%d.invoices", i), 1))
	}
	first := s.begin()
	var want []string
	for i := range times {
		s.in("postgres", fmt.Sprintf("DROP TABLE s%d.invoices", i))
		want = append(want, fmt.Sprintf("postgres: DropTable s%d.invoices", i))
	}
	for i := range times {
		s.in("postgres", "TRUNCATE staging", "INSERT INTO staging SELECT generate_series(1, 200)")
		s.in("postgres", "CREATE SCHEMA job", table("job.scratch", 1), "DROP SCHEMA job CASCADE")
		if i >= times-routine {
			want = append(want, "postgres: Truncate public.staging", "postgres: DropSchema job, DropTable job.scratch")
		}
	}
	wantEvents(t, s.scan(first, agentapi.HistoryQuery{}, s), want...)
}

func TestSelectionStaysSmall(t *testing.T) {
	var s selection
	add := func(action agentapi.Action, rows int64) {
		s.add(event{changes: []change{{action: action, table: &relation{}, count: rows}}})
	}
	add(agentapi.ActionUpdate, 100_000)
	for i := range int64(20_000) {
		add(agentapi.ActionUpdate, 500+i%7)
		add(agentapi.ActionTruncate, 0)
		if len(s.events) > 2000 {
			t.Fatalf("it holds %d events", len(s.events))
		}
	}
	listed := s.finish()
	if len(listed) != 1+routine || listed[0].changes[0].count != 100_000 || s.repeated[0].count != 20_000-routine {
		t.Errorf("it lists %+v, and counts %+v", listed, s.repeated)
	}
}

func TestNamesInOtherEncodingsAreEscaped(t *testing.T) {
	if got := text("caf\xe9 é"); got != `caf\xe9 é` {
		t.Errorf("got %q", got)
	}
}
