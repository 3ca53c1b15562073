package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// Nothing but this file erases or moves a data directory, or lets a clone overwrite one.

// ErrStillRunning is a data directory that was left as it is, because a server that uses it cannot be killed.
var ErrStillRunning = errors.New("PostgreSQL still runs")

// At is the same instance, with another data directory.
func (in Instance) At(data DataDir) Instance {
	in.Data = data
	return in
}

// Erase deletes the data directory and its WAL, once PostgreSQL is known to be dead. It can be repeated.
func (in Instance) Erase(ctx context.Context) error {
	if err := in.Kill(ctx); err != nil {
		return fmt.Errorf("%s is not erased, since %w: %w", in.Data, ErrStillRunning, err)
	}
	if err := in.eraseTablespaces(); err != nil {
		return err
	}
	if err := in.eraseAllWAL(); err != nil {
		return err
	}
	return os.RemoveAll(string(in.Data))
}

// EraseWAL deletes the WAL of a data directory that is to get other WAL, once PostgreSQL is known to be dead.
func (in Instance) EraseWAL(ctx context.Context) error {
	if err := in.Kill(ctx); err != nil {
		return fmt.Errorf("the WAL of %s is not erased, since %w: %w", in.Data, ErrStillRunning, err)
	}
	return in.eraseAllWAL()
}

// Move renames the data directory durably, once PostgreSQL is known to be dead. It can be repeated, and never replaces
// a directory that holds anything.
func (in Instance) Move(ctx context.Context, to DataDir) error {
	if err := in.Kill(ctx); err != nil {
		return fmt.Errorf("%s is not moved, since %w: %w", in.Data, ErrStillRunning, err)
	}
	if err := in.parkTablespaces(); err != nil {
		return err
	}
	if err := os.Rename(string(in.Data), string(to)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return SyncDir(filepath.Dir(string(to)))
}

// beginOverwrite gives up the data directory to a clone of those files, once PostgreSQL is known to be dead. It durably
// removes the control file, so that no server can start on a mix of old and new files.
func (in Instance) beginOverwrite(ctx context.Context, files []agentapi.CloneFile) error {
	tablespaces, err := in.tablespacesAmong(files)
	if err != nil {
		return err
	}
	if err := in.Kill(ctx); err != nil {
		return fmt.Errorf("%s is not overwritten, since %w: %w", in.Data, ErrStillRunning, err)
	}
	if in.versionPrefix() != fmt.Sprintf("PG_%d_", in.Version.Major) {
		// Another version's tablespaces have other names, and would be left behind.
		if err := in.Erase(ctx); err != nil {
			return err
		}
	}
	if err := remove(in.Data.path(controlPath)); err != nil {
		return err
	}
	if err := unlessGone(SyncDir(in.Data.path("global"))); err != nil {
		return err
	}
	if err := in.linkTablespaces(tablespaces); err != nil {
		return err
	}
	return in.resetWAL()
}
