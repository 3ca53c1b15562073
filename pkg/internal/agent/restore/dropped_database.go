package restore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/history"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/walrecord"
)

const (
	// clockSlack is how long before a target reading begins, since commits are not strictly in the order of their times.
	clockSlack = time.Minute
	// A replay outlasts a few failures of the repository, and so must the search that precedes it.
	dropSearchAttempts, dropSearchPause = 3, 2 * time.Second
)

// laterDrop returns the LSN at which a replay to the plan's time must stop, so as not to lose a database that was dropped
// after that time. It is zero if the time itself will do.
func (j *Job) laterDrop(ctx context.Context) (pgbackrest.LSN, error) {
	for attempt := 1; ; attempt++ {
		drop, err := j.searchForDrop(ctx)
		if err == nil || attempt == dropSearchAttempts || !syncutil.Sleep(ctx, dropSearchPause) {
			return drop, err
		}
	}
}

// checkDrops notes the databases in whose DROP DATABASE the replay has ended. After a search that failed, such a drop may
// be from after the target, so the result is refused. If there is none, the search would have changed nothing.
func (j *Job) checkDrops(ctx context.Context, errSearch error) error {
	session, err := j.DB.Connect(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	invalid, err := session.InvalidDatabases(ctx)
	if err != nil {
		return err
	}
	maps.DeleteFunc(invalid, func(oid uint32, _ string) bool { return slices.Contains(j.Plan.Excluded, oid) })
	j.invalid = slices.Sorted(maps.Values(invalid))
	if len(j.invalid) > 0 && errSearch != nil {
		return fmt.Errorf("a DROP DATABASE that may follow the target has been replayed, since the search for it failed: %w", errSearch)
	}
	return nil
}

func (j *Job) searchForDrop(ctx context.Context) (pgbackrest.LSN, error) {
	segments, err := j.Client.Segments(ctx, j.Plan.WAL, time.Time{})
	if err != nil {
		return 0, err
	}
	return findDrop(j.Plan, segments, func(segments []pgbackrest.StoredSegment, target *history.TimeTarget) error {
		reader, err := walrecord.NewReader(j.Plan.Major)
		if err != nil {
			return err
		}
		return j.Client.ReadWAL(ctx, segments, func(segment pgbackrest.StoredSegment, content io.Reader) error {
			return reader.ReadSegment(content, segment.Number, target.Add)
		})
	})
}

// findDrop reads from the last transaction that ended by the target to the first that ended after it. The times at which
// segments were stored are by the repository's clock, and so only say where to look first.
func findDrop(plan pgbackrest.Plan, segments []pgbackrest.StoredSegment,
	read func([]pgbackrest.StoredSegment, *history.TimeTarget) error,
) (pgbackrest.LSN, error) {
	first := slices.IndexFunc(segments, func(s pgbackrest.StoredSegment) bool { return s.Stored.After(plan.Target.Time.Add(-clockSlack)) })
	if first < 0 {
		first = len(segments)
	}
	for back := 1; ; back *= 4 {
		first = max(first-back, 0)
		target := history.TimeTarget{Time: plan.Target.Time}
		err := read(segments[first:], &target)
		switch {
		case err != nil && !errors.Is(err, history.ErrPastEnd):
			return 0, err
		case !target.Reached && first > 0:
		case !target.Passed && !plan.Complete: // commits from before the target may be missing, which replay must refuse
			return 0, nil
		case target.Drop < plan.Backup.StopLSN: // no replay can stop before the end of its backup
			return 0, nil
		default:
			return target.Drop, nil
		}
	}
}
