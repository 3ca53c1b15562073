package upgrade

import (
	"context"
	"errors"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

const tidyRetryInterval = 10 * time.Second

// leftovers are what an upgrade has left on its primary's volume.
type leftovers struct{ superseded, delta bool }

// obsolete says which leftovers can go. Erasing the old data directory takes longer the more WAL and tables it has, so
// that waits until clients are served. The delta stays until every member has joined the primary that made it.
func obsolete(saved consensus.Saved, admitting bool, members int) leftovers {
	record := saved.Record
	switch {
	case saved.Upgraded != nil || record.Fallback != nil:
		return leftovers{}
	case record.Upgraded != record.SystemID || record.Primary != saved.Self:
		return leftovers{superseded: true, delta: true}
	}
	return leftovers{superseded: admitting, delta: len(record.Voters) >= members}
}

// Tidy erases obsolete leftovers in the background.
func (j *Job) Tidy(ctx context.Context, saved consensus.Saved, admitting bool) {
	if err, finished := j.tidying.Collect(); finished {
		j.left = j.findLeftovers()
		if err != nil {
			j.tidyAt = time.Now().Add(tidyRetryInterval)
			j.db.Log.Warn("Cannot erase what the upgrade has left; retrying", "err", err)
		}
	}
	if j.left == (leftovers{}) || j.tidying.Running() || time.Now().Before(j.tidyAt) {
		return
	}
	due := obsolete(saved, admitting, len(j.inputs.Get().Config.Members))
	due = leftovers{superseded: due.superseded && j.left.superseded, delta: due.delta && j.left.delta}
	if due != (leftovers{}) {
		j.tidying.Start(j.wake, func() error { return j.erase(ctx, due) })
	}
}

func (j *Job) findLeftovers() leftovers {
	return leftovers{superseded: j.volume.Has(volume.SupersededName), delta: j.volume.Has(volume.UpgradeDeltaName)}
}

func (j *Job) erase(ctx context.Context, due leftovers) (err error) {
	if due.delta {
		err = j.removeDelta()
	}
	if due.superseded {
		err = errors.Join(err, j.volume.Discard(ctx, j.db, volume.SupersededName))
	}
	return err
}
