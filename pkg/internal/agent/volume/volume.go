// Package volume manages a member's volume: its layout, its lock, the state file, and its free space. It also moves
// data directories, and discards spare ones. Like a clone or an upgrade, it does so through the Erase and Move of package
// postgres, which first make sure that PostgreSQL is dead.
package volume

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// The entries of a volume. Any other, such as lost+found, is ignored.
const (
	DataName  = "pgdata"
	StateName = "state"
	// LockName is locked while an agent uses the volume, and rewritten to check that the disk responds.
	LockName = "lock"
	// StampName is on the volume for WAL too, and shows whether the two belong together. Without one it does not exist.
	StampName = "stamp"
	// WasPrimaryName exists while the data directory may hold logical slots from its time as a primary.
	WasPrimaryName = "led"
	// CopyName exists while the data is a copy whose subscriptions and scheduled jobs have not been disabled yet.
	CopyName = "copied"
	// SpoolName holds the WAL that a restore has prefetched, on the volume that holds the WAL.
	SpoolName = "restore-spool"
	// OldName is a data directory that is kept until the clone that replaces it is complete.
	OldName = "old"
	// AsidePrefix, with a time, names a diverged data directory that was set aside. Only a person deletes one.
	AsidePrefix = "diverged-"

	// BranchName, in a branch, holds the request that the volume was made for.
	BranchName = "branch"
	// CloneMarkPrefix, with the ID of a base backup, names a file on a source's volume that is there to be cloned with it. It
	// holds the namespace/name of the branch for which that is done.
	CloneMarkPrefix = "cloned-for-"
	// ClonedName, in a branch, holds that ID for as long as the data directory is as the clone has left it.
	ClonedName = "cloned"
	// RebuiltName is the logical copy of a masked data directory, until it replaces that.
	RebuiltName = "rebuilt"

	// UpgradedName is pg_upgrade's new data directory, until the leader record names it.
	UpgradedName = "upgraded"
	// SupersededName is the old version's data directory, from that moment until clients are served again.
	SupersededName = "superseded"
	// PreUpgradePrefix, with a system ID, names the old version's data directory that is kept for a rollback.
	PreUpgradePrefix = "former-"
	// UpgradeDeltaName holds what pg_upgrade has made, without the files that it has linked, until the standbys have it.
	UpgradeDeltaName = "upgrade-delta"
	// UpgradeTriesName has a line for each time that the current upgrade attempt has started on this volume.
	UpgradeTriesName = "upgrade-tries"
)

// MinFreeBytes is the free space below which PostgreSQL may be unable to create another WAL segment.
const MinFreeBytes = 32 << 20

// Volume is the directory where a volume is mounted. The member's failover state is reached only through a Lock.
type Volume struct {
	Dir string
	// WALDir is where the member's volume for WAL is mounted, if it has one.
	WALDir string
}

func (v Volume) Path(name string) string { return filepath.Join(v.Dir, name) }

// DataDir is the data directory of that name.
func (v Volume) DataDir(name string) postgres.DataDir { return postgres.DataDir(v.Path(name)) }

// Data is the data directory in use.
func (v Volume) Data() postgres.DataDir { return v.DataDir(DataName) }

// Has is true unless the entry is known not to exist.
func (v Volume) Has(name string) bool {
	_, err := os.Stat(v.Path(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// WasPrimary is false when unsure, unlike Has: the marker is then written again, and no slot is dropped.
func (v Volume) WasPrimary() bool {
	_, err := os.Stat(v.Path(WasPrimaryName))
	return err == nil
}

// MarkPrimary writes the marker that WasPrimary reads.
func (v Volume) MarkPrimary() error {
	if v.WasPrimary() {
		return nil
	}
	return os.WriteFile(v.Path(WasPrimaryName), nil, 0o600)
}

// UnmarkPrimary removes that marker.
func (v Volume) UnmarkPrimary() error { return os.RemoveAll(v.Path(WasPrimaryName)) }

// ReadJSON reads one of Howdah's files in a data directory. It returns the zero value if that is missing or damaged.
func ReadJSON[T any](data postgres.DataDir, name string) T {
	var value, zero T
	text, err := system.ReadFile(filepath.Join(string(data), name))
	if err != nil || json.Unmarshal(text, &value) != nil {
		return zero
	}
	return value
}

// WriteJSON writes one of Howdah's files in a data directory, where clones copy it too.
func WriteJSON[T any](data postgres.DataDir, name string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(string(data), name), text, 0o600)
}

// RemoveFile removes one of Howdah's files from a data directory, if it is there.
func RemoveFile(data postgres.DataDir, name string) error {
	return os.RemoveAll(filepath.Join(string(data), name))
}
