package postgres

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const rowsQuery = "SELECT string_agg(v, ' ' ORDER BY v) FROM public.t"

func TestPromotionOntoASkippedTimeline(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		old := newNode(t, r).start(false)
		old.sql(`CREATE TABLE public.t (v text);
			ALTER DATABASE postgres SET statement_timeout = '1ms';
			ALTER DATABASE postgres SET default_transaction_read_only = on;
			ALTER ROLE ` + Replicator + ` SET statement_timeout = '1ms'`)
		old.sql("SELECT pg_sleep(0.05)")
		must(t, old.Ensure(t.Context(), Catalog{ReplicationPassword: testPassword, Roles: []Role{{Name: "late", Password: "secret"}}}))

		first := old.source()
		winner := emptyNode(t, r).clone(first).start(true)
		follower := emptyNode(t, r).clone(first).start(true)
		old.sql("INSERT INTO public.t VALUES ('before')")
		winner.follow(old)
		winner.await(rowsQuery, "before")
		winner.set(Settings{"primary_conninfo": ""})
		session := winner.session()
		eventually(t, "the winner to run out of WAL", func() bool {
			quiet, err := session.Quiet(t.Context())
			must(t, err)
			return quiet && !winner.server.LogSignals().LastWALWait.IsZero()
		})
		old.sql("INSERT INTO public.t VALUES ('diverged')")
		_, err := old.Rewind(t.Context(), first)
		wantError(t, err, "not shut down cleanly")
		old.shutDown()

		winner.promote(5)
		winner.sql("INSERT INTO public.t VALUES ('after')")
		source := winner.source()
		if want := (Identity{SystemID: first.SystemID, Timeline: 5}); source.Identity != want {
			t.Fatalf("the winner is %+v, want %+v", source.Identity, want)
		}
		if ends, err := winner.Data.Ancestors(5); len(ends) != 1 || ends[0].Timeline != 1 {
			t.Errorf("the winner's ancestors: got %v, %v", ends, err)
		}

		follower.follow(winner)
		follower.await(rowsQuery, "after before")
		if got, err := follower.Identify(t.Context()); got != source.Identity {
			t.Errorf("the follower is %+v, %v", got, err)
		}

		must(t, old.Prepare(t.Context(), source))
		if changed, err := old.Rewind(t.Context(), source); !changed || err != nil {
			t.Fatalf("rewinding: changed %t, %v", changed, err)
		}
		old.config.Settings = Settings{"primary_conninfo": old.Conninfo(winner.host, "old")}
		old.start(true).await(rowsQuery, "after before")

		if strings.Contains(follower.logged(), "re:pli") {
			t.Error("the follower logged the replication password")
		}
	})
}

func TestWrongSourceIsRefused(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		right, n := newNode(t, r).start(false).source(), emptyNode(t, r)
		timeline, system := right, right
		timeline.Timeline, system.SystemID = 2, "42"
		wantError(t, n.Prepare(t.Context(), timeline), "on timeline 1, not "+right.SystemID+" on timeline 2")
		wantError(t, n.Prepare(t.Context(), system), "not 42")
		// The address may pass to another server between the check and the copy.
		wantError(t, n.Clone(t.Context(), timeline), "on timeline 2")
	})
}

func TestCloneFromAFrozenSourceIsGivenUp(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		primary, n := newNode(t, r).start(false), emptyNode(t, r)
		source := primary.source()
		// The source still lets the copy in and keeps its connection alive, so no network timeout ends it.
		checkpointer, err := strconv.Atoi(primary.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'"))
		must(t, err)
		must(t, syscall.Kill(checkpointer, syscall.SIGSTOP))
		shortTimeout := source
		shortTimeout.Timeout = 500 * time.Millisecond
		wantError(t, n.Clone(t.Context(), shortTimeout), "made no progress")

		must(t, syscall.Kill(checkpointer, syscall.SIGCONT))
		primary.await("SELECT count(*) FROM pg_stat_replication", "0")
		_, err = os.Stat(n.clone(source).Data.path("backup_label"))
		must(t, err)
	})
}

func TestShutDownWaitsForAStandbyThatLags(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		primary := newNode(t, r).start(false)
		primary.sql("CREATE TABLE public.t (v text)")
		standby := emptyNode(t, r).clone(primary.source()).start(true)
		standby.follow(primary)
		standby.await("SELECT status FROM pg_stat_wal_receiver", "streaming")
		receiver, err := strconv.Atoi(standby.sql("SELECT pid FROM pg_stat_wal_receiver"))
		must(t, err)
		must(t, syscall.Kill(receiver, syscall.SIGSTOP))
		// No more than the sockets between them hold: a sender that is blocked keeps the last checkpoint from starting.
		primary.sql("INSERT INTO public.t VALUES ('last')")

		stopped := make(chan error, 1)
		go func() { stopped <- primary.server.ShutDown(t.Context(), time.Hour) }()
		eventually(t, "the last checkpoint", func() bool {
			control, _ := primary.Control(t.Context(), primary.Data)
			return control.ShutDown
		})
		select {
		case err := <-stopped:
			t.Fatalf("it did not wait for the standby to confirm that: %v", err)
		case <-time.After(1500 * time.Millisecond): // three of ShutDown's rounds
		}
		must(t, syscall.Kill(receiver, syscall.SIGCONT))
		must(t, <-stopped)
		standby.await(rowsQuery, "last")
	})
}
