package postgres

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// The checkpoint that follows a promotion is spread out, and may end at any time during a rewind.
func TestRewindNeedsNoWALThatTheSourceIsAboutToRemove(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		old := newNode(t, r).start(false)
		winner := emptyNode(t, r).clone(old.source())
		winner.fixed["checkpoint_timeout"], winner.fixed["wal_keep_size"] = "1d", "0"
		winner.start(true).follow(old)
		old.sql("CREATE TABLE public.t AS SELECT 'before' AS v; CREATE TABLE public.dirty AS SELECT generate_series(1, 100000)")
		old.sql("CHECKPOINT")
		winner.await("SELECT pg_last_wal_replay_lsn() >= '"+old.sql("SELECT pg_current_wal_flush_lsn()")+"'", "t")
		winner.promote(2)
		old.sql("INSERT INTO public.t VALUES ('diverged')")
		old.shutDown()

		source := winner.source()
		must(t, old.Prepare(t.Context(), source))
		if changed, err := old.Rewind(t.Context(), source); !changed || err != nil {
			t.Fatalf("rewinding: changed %t, %v", changed, err)
		}
		label, err := os.ReadFile(old.Data.path(labelPath))
		must(t, err)
		first := regexp.MustCompile(`\(file (\w+)\)`).FindStringSubmatch(string(label))[1]
		winner.sql("CHECKPOINT")
		if winner.Data.lacks(filepath.Join("pg_wal", first)) {
			t.Errorf("replay begins in %s, which the source could have removed before it was copied", first)
		}
		old.config.Settings = Settings{"primary_conninfo": old.Conninfo(winner.host, "old")}
		old.start(true).await(rowsQuery, "before")
	})
}

func TestRewindCopiesNoUnusedSegment(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		old := newNode(t, r).start(false)
		old.sql("CREATE TABLE public.t AS SELECT 'before' AS v")
		winner := emptyNode(t, r).clone(old.source()).start(true)
		old.sql("INSERT INTO public.t VALUES ('diverged')")
		old.shutDown()

		winner.promote(2)
		winner.sql("INSERT INTO public.t VALUES ('after')")
		source := winner.source()
		recycled := filepath.Join("pg_wal", Segment{Timeline: 2, Number: 20}.Name())
		must(t, os.WriteFile(winner.Data.path(recycled), nil, 0o600))
		must(t, os.Truncate(winner.Data.path(recycled), SegmentBytes))
		must(t, old.Prepare(t.Context(), source))
		if changed, err := old.Rewind(t.Context(), source); !changed || err != nil {
			t.Fatalf("rewinding: changed %t, %v", changed, err)
		}
		if !old.Data.lacks(recycled) {
			t.Error("an unused segment was copied")
		}
		old.config.Settings = Settings{"primary_conninfo": old.Conninfo(winner.host, "old")}
		old.start(true).await(rowsQuery, "after before")
	})
}
