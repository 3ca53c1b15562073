package volume

import (
	"cmp"
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// stampInterval is how much older than its data a snapshot of a running member's WAL must be for the stamps to show it.
const stampInterval = time.Second

// ForWAL is the volume that holds the WAL, which may be this one.
func (v Volume) ForWAL() Volume { return Volume{Dir: cmp.Or(v.WALDir, v.Dir)} }

// MeasureWAL is Measure for that volume. The size is at most that of its claim, since a file system may report far more.
func (v Volume) MeasureWAL(config agentapi.Config) (size, available uint64, err error) {
	claimed := config.VolumeBytes
	if v.WALDir != "" {
		claimed = config.WALVolumeBytes
	}
	if size, available, err = v.ForWAL().Measure(); claimed > 0 {
		size = min(size, uint64(claimed))
	}
	return size, available, err
}

// walVolume is the part of a Lock that is about the WAL volume.
type walVolume struct {
	stamper stamper
	// found is how the volume was when the agent started.
	found consensus.WALVolume
	// unmoved is the size of WAL that did not fit when it was last to be moved. declined lasts until PostgreSQL has run.
	unmoved  uint64
	declined bool
}

// ObserveWAL describes the WAL volume, except for its claim.
func (l *Lock) ObserveWAL(server consensus.Mode) consensus.WALVolume {
	w := &l.wal
	seen := w.found
	w.declined = w.declined && server == consensus.Down
	seen.Adopted = w.stamper.begun.Load()
	seen.MoveDue = seen.Mounted && server == consensus.Down && !w.declined && l.volume.Data().HoldsWAL()
	return seen
}

// AdoptWAL carries out that action. The stamps are renewed from then on, until ctx ends.
func (l *Lock) AdoptWAL(ctx context.Context, db postgres.Instance, action consensus.AdoptWAL) error {
	unused, err := l.volume.unusedWAL()
	if err != nil {
		return err
	}
	wal := l.volume.ForWAL()
	for _, name := range unused {
		if action.DiscardUnused {
			err = os.RemoveAll(wal.Path(name))
		} else {
			err = os.Rename(wal.Path(name), wal.Path(asideName()+"-"+name))
		}
		if err != nil {
			return err
		}
	}
	if err := postgres.SyncDir(wal.Dir); err != nil {
		return err
	}
	if l.wal.stamper.begun.Load() {
		return nil
	}
	if err := l.wal.stamper.begin(); err != nil {
		return err
	}
	go func() {
		var failures diag.ErrorLog
		for syncutil.Sleep(ctx, stampInterval) {
			failures.Warn(db.Log, "Cannot write to the volumes", l.wal.stamper.renew())
		}
	}()
	return nil
}

// MoveWAL carries out that action. WAL that does not fit stays where it is, so that the member can still start.
func (l *Lock) MoveWAL(ctx context.Context, db postgres.Instance) error {
	if err := db.SettleWALMove(ctx); err != nil {
		return err
	}
	size, errSize := db.Data.WALBytes()
	_, available, errSpace := l.volume.ForWAL().Measure()
	if err := errors.Join(errSize, errSpace); err != nil {
		return err
	}
	var err error = syscall.ENOSPC
	if size == 0 || size+2*MinFreeBytes <= available {
		err = db.MoveWAL(ctx)
	}
	l.wal.unmoved = 0
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		// The lack of space may have come after the move was decided.
		if err = db.SettleWALMove(ctx); err == nil && db.Data.HoldsWAL() {
			l.wal.unmoved, l.wal.declined = size, true
		}
	}
	return err
}

// UnmovedWAL is the size that the WAL had when it did not fit the WAL volume. It is zero once it is there.
func (l *Lock) UnmovedWAL() uint64 {
	if l.wal.unmoved > 0 && !l.volume.Data().HoldsWAL() { // a clone has replaced it
		l.wal.unmoved = 0
	}
	return l.wal.unmoved
}

// MarkStopped records that nothing more is written to either volume. PostgreSQL must have ended.
func (l *Lock) MarkStopped() error { return l.wal.stamper.end() }
