package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// With a volume for WAL, pg_wal is a link to a directory there. Each data directory has its own, with a random name, so
// a data directory takes its WAL along when it is renamed. A link is made before its target, and erased after it.

const (
	walName = "pg_wal"
	// WALPrefix begins the name of each such directory.
	WALPrefix = walName + "-"
	// While WAL is moved, newWALName links to the copy, and oldWALName is the original once the copy is complete.
	newWALName, oldWALName = walName + ".new", walName + ".old"
)

// WALLocations lists the directories that hold the data directory's WAL, if that is not inside it.
func (d DataDir) WALLocations() (locations []string, _ error) {
	for _, name := range []string{newWALName, walName} {
		switch location, err := os.Readlink(d.path(name)); {
		case err == nil:
			locations = append(locations, location)
		case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.EINVAL): // the second is for what is no link
			return nil, err
		}
	}
	return locations, nil
}

// WALInside reports whether pg_wal is a plain directory, as it is until a move has been decided.
func (d DataDir) WALInside() bool {
	info, err := os.Lstat(d.path(walName))
	return err == nil && info.IsDir()
}

// WALMissing reports whether pg_wal is a link that leads nowhere.
func (d DataDir) WALMissing() bool {
	_, err := os.Stat(d.path(walName))
	return errors.Is(err, fs.ErrNotExist) && d.has(walName)
}

// HoldsWAL reports whether there is WAL inside the data directory, which MoveWAL would move.
func (d DataDir) HoldsWAL() bool { return d.WALInside() || d.has(oldWALName) }

func (d DataDir) has(name string) bool {
	_, err := os.Lstat(d.path(name))
	return err == nil
}

// WALBytes is the size of the WAL that is inside the data directory.
func (d DataDir) WALBytes() (uint64, error) {
	if !d.WALInside() {
		return 0, nil
	}
	return DataDir(d.path(walName)).Size()
}

func (in Instance) newWALLocation() string {
	return filepath.Join(in.WALDir, WALPrefix+strings.ToLower(rand.Text()[:10]))
}

// linkNewWAL makes an empty directory on the WAL volume, under that name in the data directory.
func (in Instance) linkNewWAL(name string) error {
	location := in.newWALLocation()
	if err := os.Symlink(location, in.Data.path(name)); err != nil {
		return err
	}
	if err := SyncDir(string(in.Data)); err != nil {
		return err
	}
	if err := os.Mkdir(location, 0o700); err != nil {
		return err
	}
	return SyncDir(in.WALDir)
}

// eraseWAL erases that entry of the data directory, and what it links to if that is on the WAL volume.
func (in Instance) eraseWAL(name string) error {
	location, err := os.Readlink(in.Data.path(name))
	if err == nil && in.WALDir != "" && filepath.Dir(location) == filepath.Clean(in.WALDir) {
		if err := os.RemoveAll(location); err != nil {
			return err
		}
		if err := SyncDir(in.WALDir); err != nil {
			return err
		}
	}
	return os.RemoveAll(in.Data.path(name))
}

func (in Instance) eraseAllWAL() error {
	for _, name := range []string{newWALName, walName, oldWALName} {
		if err := in.eraseWAL(name); err != nil {
			return err
		}
	}
	return nil
}

// resetWAL gives a data directory that is being filled an empty pg_wal on the WAL volume, if there is one.
func (in Instance) resetWAL() error {
	if in.WALDir == "" {
		return nil
	}
	if err := in.eraseAllWAL(); err != nil {
		return err
	}
	return in.linkNewWAL(walName)
}

// MoveWAL moves pg_wal to the WAL volume, if there is one, once PostgreSQL is known to be dead. The original stays in
// place until the copy is durable. After a crash at any point, HoldsWAL is true until a second call has succeeded.
func (in Instance) MoveWAL(ctx context.Context) error {
	if in.WALDir == "" {
		return nil
	}
	if err := in.SettleWALMove(ctx); err != nil || !in.Data.HoldsWAL() {
		return err
	}
	if err := in.copyWAL(ctx); err != nil {
		return errors.Join(err, in.eraseWAL(newWALName))
	}
	// This decides the move.
	if err := os.Rename(in.Data.path(walName), in.Data.path(oldWALName)); err != nil {
		return err
	}
	return in.SettleWALMove(ctx)
}

// SettleWALMove completes a move that has been decided, and undoes one that has not.
func (in Instance) SettleWALMove(ctx context.Context) error {
	if err := in.Kill(ctx); err != nil {
		return fmt.Errorf("the WAL of %s is not moved, since %w: %w", in.Data, ErrStillRunning, err)
	}
	d := in.Data
	switch _, err := os.Lstat(d.path(oldWALName)); {
	case errors.Is(err, fs.ErrNotExist):
		return in.eraseWAL(newWALName)
	case err != nil:
		return err
	}
	if err := SyncDir(string(d)); err != nil {
		return err
	}
	if err := unlessGone(os.Rename(d.path(newWALName), d.path(walName))); err != nil {
		return err
	}
	if _, err := os.Stat(d.path(walName)); err != nil {
		return fmt.Errorf("keeping %s, since its copy is not in place: %w", d.path(oldWALName), err)
	}
	if err := SyncDir(string(d)); err != nil {
		return err
	}
	return os.RemoveAll(d.path(oldWALName))
}

func (in Instance) copyWAL(ctx context.Context) error {
	if err := in.linkNewWAL(newWALName); err != nil {
		return err
	}
	return copyDurably(ctx, in.Data.path(walName), in.Data.path(newWALName))
}

// copyDurably copies all that is in one directory into another.
func copyDurably(ctx context.Context, fromDir, toDir string) error {
	entries, err := os.ReadDir(fromDir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		from, to := filepath.Join(fromDir, entry.Name()), filepath.Join(toDir, entry.Name())
		if !entry.IsDir() {
			err = copyFileDurably(from, to)
		} else if err = os.Mkdir(to, 0o700); err == nil {
			err = copyDurably(ctx, from, to)
		}
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
	}
	return SyncDir(toDir)
}

// copyFileDurably keeps the time of the last change, which says how long a segment has been waiting for the archive.
func copyFileDurably(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, os.Chtimes(to, info.ModTime(), info.ModTime()), target.Sync(), target.Close())
}
