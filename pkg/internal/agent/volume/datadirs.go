package volume

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Every function here goes through postgres.Instance's Erase and Move, which refuse unless PostgreSQL is known to be
// dead. Each can be repeated after a crash. db is the instance of the data directory in use.

// ResetData replaces the data directory with an empty one.
func (v Volume) ResetData(ctx context.Context, db postgres.Instance) error {
	if err := db.Erase(ctx); err != nil {
		return err
	}
	return os.Mkdir(string(db.Data), 0o700)
}

// RebuildData erases the data directory, and calls build to make a new one. If that fails, it erases what was made, which
// may be hard links to the files of another data directory.
func (v Volume) RebuildData(ctx context.Context, db postgres.Instance, build func() error) error {
	if err := db.Erase(ctx); err != nil {
		return err
	}
	if err := build(); err != nil {
		return errors.Join(err, db.Erase(context.WithoutCancel(ctx)))
	}
	return nil
}

// SetAside moves the data directory to a new name, under which the agent never deletes it.
func (v Volume) SetAside(ctx context.Context, db postgres.Instance) error {
	return v.MoveAway(ctx, db, asideName())
}

func asideName() string { return AsidePrefix + time.Now().UTC().Format("20060102T150405.000Z") }

// MoveAway gives the data directory another name.
func (v Volume) MoveAway(ctx context.Context, db postgres.Instance, name string) error {
	return db.Move(ctx, v.DataDir(name))
}

// MoveBack replaces the data directory with the named one, if that still exists.
func (v Volume) MoveBack(ctx context.Context, db postgres.Instance, name string) error {
	if v.Has(name) {
		if err := db.Erase(ctx); err != nil {
			return err
		}
	}
	return db.At(v.DataDir(name)).Move(ctx, db.Data)
}

// Discard erases the named data directory.
func (v Volume) Discard(ctx context.Context, db postgres.Instance, name string) error {
	return db.At(v.DataDir(name)).Erase(ctx)
}

// AdoptUpgraded puts the upgraded data directory in place, after moving the previous one to the given name.
func (v Volume) AdoptUpgraded(ctx context.Context, db postgres.Instance, previous string) error {
	if v.Has(UpgradedName) {
		if err := v.MoveAway(ctx, db, previous); err != nil {
			return err
		}
	}
	return db.At(v.DataDir(UpgradedName)).Move(ctx, db.Data)
}

// ErrNoRoomForBoth means that a clone would not fit beside the old copy that is being kept.
var ErrNoRoomForBoth = errors.New("its volume has no room for both")

// KeepOld moves the data directory to OldName to make way for a clone. On a retry it keeps the unfinished clone,
// which is then resumed, unless there is no room to finish it.
func (v Volume) KeepOld(ctx context.Context, db postgres.Instance) error {
	if !v.Has(OldName) {
		if err := v.MoveAway(ctx, db, OldName); err != nil {
			return err
		}
	}
	if copied, err := db.Data.Size(); err == nil && v.checkRoomBesideOld(copied) == nil {
		return nil
	}
	if err := db.Erase(ctx); err != nil {
		return err
	}
	return v.checkRoomBesideOld(0)
}

// checkRoomBesideOld takes the size of what a clone has copied so far.
func (v Volume) checkRoomBesideOld(copied uint64) error {
	needed, errSize := v.DataDir(OldName).Size()
	_, available, errSpace := v.Measure()
	if err := errors.Join(errSize, errSpace); err != nil {
		return err
	}
	if available+copied < needed+MinFreeBytes {
		return ErrNoRoomForBoth
	}
	return nil
}
