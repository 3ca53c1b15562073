package postgres

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

func TestRewindNeedsNoCheckpointAndNoUnusedSegment(t *testing.T) {
	t.Parallel()
	for _, major := range []string{"16", "18"} {
		t.Run(major, func(t *testing.T) {
			old := newNode(t, releases[major]).start(false)
			old.sql("CREATE TABLE public.t AS SELECT 'before' AS v")
			winner := emptyNode(t, releases[major]).clone(old.source()).start(true)
			old.sql("INSERT INTO public.t VALUES ('diverged')")
			old.shutDown()

			checkpointer, err := strconv.Atoi(winner.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'"))
			must(t, err)
			must(t, syscall.Kill(checkpointer, syscall.SIGSTOP))
			winner.promote(2)
			winner.sql("INSERT INTO public.t VALUES ('after')")
			source := winner.source()
			recycled := filepath.Join("pg_wal", Segment{Timeline: 2, Number: 20}.Name())
			must(t, os.WriteFile(winner.Data.path(recycled), nil, 0o600))
			must(t, os.Truncate(winner.Data.path(recycled), SegmentBytes))
			must(t, old.PrepareRewind(t.Context(), source))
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
}
