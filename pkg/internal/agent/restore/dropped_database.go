package restore

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/history"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/pkg/internal/walrecord"
)

// clockSkew is how far the repository's clock may be behind the primary's.
const clockSkew = time.Minute

// findLaterDrop returns the LSN at which a replay to the plan's time must stop, so as not to lose a database that was
// dropped after that time. It is zero if the time itself will do. It usually reads only the WAL around the target.
func (j *Job) findLaterDrop(ctx context.Context) (pgbackrest.LSN, error) {
	plan := j.Plan
	archive, err := j.Client.Archive(ctx, plan.Archive)
	if err != nil {
		return 0, err
	}
	ranges, err := j.Client.RestorableWAL(ctx, archive)
	if err != nil {
		return 0, err
	}
	var replayed []pgbackrest.StoredSegment
	for _, r := range ranges {
		replayed = append(replayed, slices.DeleteFunc(r.Segments, func(s pgbackrest.StoredSegment) bool {
			return s.Number < uint64(plan.Backup.StartLSN)/postgres.SegmentBytes || s.Number*postgres.SegmentBytes >= uint64(plan.End) ||
				s.Timeline > plan.Timeline
		})...)
	}
	near := slices.IndexFunc(replayed, func(s pgbackrest.StoredSegment) bool { return s.Stored.After(plan.Target.Time.Add(-clockSkew)) })
	if near < 0 {
		return 0, nil
	}
	target, err := j.readToTarget(ctx, replayed[near:])
	// If the clocks differ by more, a commit from after the target may precede what was read.
	if err == nil && target.Drop != 0 && !target.Reached && near > 0 {
		target, err = j.readToTarget(ctx, replayed)
	}
	if err != nil || target.Drop < plan.Backup.StopLSN {
		return 0, err
	}
	return target.Drop, nil
}

func (j *Job) readToTarget(ctx context.Context, segments []pgbackrest.StoredSegment) (history.TimeTarget, error) {
	target := history.TimeTarget{Time: j.Plan.Target.Time}
	reader, err := walrecord.NewReader(j.Plan.Major)
	if err != nil {
		return target, err
	}
	err = j.Client.ReadWAL(ctx, segments, func(segment pgbackrest.StoredSegment, content io.Reader) error {
		return reader.ReadSegment(content, segment.Number, target.Add)
	})
	if errors.Is(err, history.ErrPastEnd) {
		err = nil
	}
	return target, err
}
