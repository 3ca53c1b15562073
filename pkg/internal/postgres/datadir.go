package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// DataDir is the path of a data directory.
type DataDir string

func (d DataDir) path(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

// Empty reports whether the directory is absent or holds nothing.
func (d DataDir) Empty() (bool, error) {
	entries, err := os.ReadDir(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return err == nil && len(entries) == 0, err
}

// Size is what a base backup of the directory would take, without its WAL.
func (d DataDir) Size() (bytes uint64, err error) {
	err = filepath.Walk(string(d), func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil:
			return err
		case path == d.path(walName) && info.IsDir():
			return fs.SkipDir
		}
		bytes += uint64(info.Size())
		return nil
	})
	return bytes, err
}

// DropSlot deletes a slot of a stopped server. SQL cannot drop one that was once synchronized from a primary.
func (d DataDir) DropSlot(name string) error { return os.RemoveAll(d.path("pg_replslot", name)) }

// Sync makes the whole filesystem of the directory durable, which is far quicker than doing so file by file. It does the
// same for its WAL and each tablespace, if they lie off the volume.
func (d DataDir) Sync() error {
	walLocations, err := d.WALLocations()
	if err != nil {
		return err
	}
	for _, location := range walLocations {
		if err := syncFilesystem(filepath.Dir(location)); err != nil {
			return fmt.Errorf("writing WAL: %w", err)
		}
	}
	for _, location := range d.tablespaces() {
		if d.onVolume(location) {
			continue
		}
		if err := syncFilesystem(location); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("writing to a tablespace: %w", err)
		}
	}
	return syncFilesystem(filepath.Dir(string(d)))
}

func syncFilesystem(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(system.SyncFS(dir), dir.Close())
}

// SyncDir makes the names in a directory durable.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// autoConf is where ALTER SYSTEM writes, with precedence over our own file.
const autoConf = "postgresql.auto.conf"

// prepare readies the directory for a start. No server may be using it.
func (d DataDir) prepare(standby bool) error {
	// A remount under fsGroup makes it group-writable, which PostgreSQL refuses.
	if err := os.Chmod(string(d), 0o700); err != nil {
		return err
	}
	// After a hard kill, the PID in this file may belong to any process, or to a thread of the agent.
	if err := remove(d.path("postmaster.pid")); err != nil {
		return err
	}
	// ALTER SYSTEM opens the old file for writing before it replaces it, so a read-only file disables it on every
	// version.
	if err := errors.Join(remove(d.path(autoConf)), os.WriteFile(d.path(autoConf), nil, 0o400)); err != nil {
		return err
	}
	if !standby {
		return errors.Join(remove(d.path(standbyMark)), remove(d.path(standbySignal)))
	}
	if err := d.trimHistory(); err != nil {
		return err
	}
	return d.markStandby()
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Control is what pg_control says.
type Control struct {
	SystemID string
	// ShutDown is set once the shutdown checkpoint, or a standby's last restartpoint, is complete.
	ShutDown bool
	// Recovering is set if the server was last a standby, or replaying.
	Recovering bool
	// Checkpoint is where the last checkpoint's record begins.
	Checkpoint uint64
	// Timeline is the newest timeline that the data is known to have reached.
	Timeline  uint32
	Checksums bool
}

// Control reads a data directory's control file.
func (in Installation) Control(ctx context.Context, d DataDir) (Control, error) {
	out, err := in.run(ctx, 0, "pg_controldata", string(d))
	if err != nil {
		return Control{}, err
	}
	return ParseControl(out)
}

// ParseControl reads what pg_controldata prints in English.
func ParseControl(out string) (control Control, err error) {
	for line := range strings.Lines(out) {
		name, value, _ := strings.Cut(line, ":")
		switch value = strings.TrimSpace(value); name {
		case "Database system identifier":
			control.SystemID = value
		case "Database cluster state":
			control.ShutDown, control.Recovering = strings.HasPrefix(value, "shut down"), strings.HasSuffix(value, "recovery")
		case "Data page checksum version":
			control.Checksums = value != "0"
		case "Latest checkpoint location":
			if control.Checkpoint, err = ParseLSN(value); err != nil {
				return Control{}, fmt.Errorf("pg_controldata: %s: %w", name, err)
			}
		case "Latest checkpoint's TimeLineID", "Min recovery ending loc's timeline":
			timeline, err := strconv.ParseUint(value, 10, 32)
			if err != nil {
				return Control{}, fmt.Errorf("pg_controldata: %s: %w", name, err)
			}
			control.Timeline = max(control.Timeline, uint32(timeline))
		}
	}
	if control.SystemID == "" {
		return Control{}, fmt.Errorf("pg_controldata printed no system identifier: %s", errorLine(out))
	}
	return control, nil
}
