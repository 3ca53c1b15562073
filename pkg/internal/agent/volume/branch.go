package volume

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// cloneMarkLifetime is far longer than any storage takes to begin a clone.
const cloneMarkLifetime = 24 * time.Hour

// MarkForClone durably marks the volume for a branch, given as namespace/name. It also removes old marks.
func (v Volume) MarkForClone(backup, branch string) error {
	for _, name := range v.named(CloneMarkPrefix) {
		if info, err := os.Stat(v.Path(name)); err == nil && time.Since(info.ModTime()) > cloneMarkLifetime {
			_ = os.Remove(v.Path(name)) // it does no harm
		}
	}
	return v.writeDurably(CloneMarkPrefix+backup, branch)
}

// UnmarkForClone removes the mark, if there is one.
func (v Volume) UnmarkForClone(backup string) error {
	return os.RemoveAll(v.Path(CloneMarkPrefix + backup))
}

// ClonedDuring returns the source's base backup during which the data directory was cloned, if it is still as it was then.
func (v Volume) ClonedDuring() (backup string) { return v.read(ClonedName) }

// ForgetClone must succeed before such a data directory is changed.
func (v Volume) ForgetClone() error {
	if err := os.RemoveAll(v.Path(ClonedName)); err != nil {
		return err
	}
	return postgres.SyncDir(v.Dir)
}

// PrepareBranch comes before Load. It makes a volume that was cloned for this cluster, given as namespace/name, a new member's
// with no usable data. order is nil unless the cluster is a branch whose copy is being made.
func (l *Lock) PrepareBranch(ctx context.Context, db postgres.Instance, cluster, member string, order *agentapi.Branch,
) (refusal *consensus.Problem, _ error) {
	v := l.volume
	marks := slices.DeleteFunc(v.named(CloneMarkPrefix), func(name string) bool { return v.read(name) != cluster })
	empty, err := v.Data().Empty()
	found := consensus.BranchVolume{
		Copying: order != nil, Cloned: len(marks) > 0, Claimed: order != nil && v.read(BranchName) == order.Request,
		Unused: err == nil && empty && !v.Has(StateName),
	}
	switch found.Step() {
	case consensus.VolumeClaim:
		return nil, v.writeDurably(BranchName, order.Request)
	case consensus.VolumeTakeOver:
		return nil, l.takeOverClone(ctx, db, member, *order)
	case consensus.VolumeAwaitConfig:
		return nil, fmt.Errorf("the volume was cloned for a branch, as %s shows, and the cluster is none", v.Path(marks[0]))
	case consensus.VolumeRefuse:
		if err != nil {
			return nil, err
		}
		return consensus.ForeignVolume("its volume is neither new, nor a clone that was made for this branch"), nil
	}
	return nil, nil
}

// takeOverClone can be repeated until it has removed the last mark.
func (l *Lock) takeOverClone(ctx context.Context, db postgres.Instance, member string, order agentapi.Branch) error {
	v := l.volume
	spare := slices.Concat([]string{OldName, UpgradedName, SupersededName, RebuiltName}, v.named(AsidePrefix), v.named(PreUpgradePrefix))
	// PostgreSQL cannot use files of another UID, which the source has where the platform assigns one to each namespace.
	if err := os.Chmod(string(v.Data()), 0o700); errors.Is(err, fs.ErrPermission) {
		spare, order.Backup = append(spare, DataName), ""
	}
	for _, name := range spare {
		if err := v.Discard(ctx, db, name); err != nil {
			return err
		}
	}
	if err := db.EraseWAL(ctx); err != nil {
		return err
	}
	if err := v.removeAll(StampName, WasPrimaryName, CopyName, SpoolName, UpgradeDeltaName, UpgradeTriesName, ClonedName); err != nil {
		return err
	}
	if err := createStateFile(v.Path(StateName), newState(member)); err != nil {
		return err
	}
	if err := v.writeDurably(BranchName, order.Request); err != nil {
		return err
	}
	if order.Backup != "" && v.Has(CloneMarkPrefix+order.Backup) {
		if err := v.writeDurably(ClonedName, order.Backup); err != nil {
			return err
		}
	}
	if err := v.removeAll(v.named(CloneMarkPrefix)...); err != nil {
		return err
	}
	return postgres.SyncDir(v.Dir)
}

// named lists the entries whose names begin with prefix.
func (v Volume) named(prefix string) (names []string) {
	entries, _ := os.ReadDir(v.Dir) // the lock is in it
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// read is empty for a file that cannot be read.
func (v Volume) read(name string) string {
	content, _ := system.ReadFile(v.Path(name))
	return string(content)
}

func (v Volume) writeDurably(name, content string) error {
	if err := renameio.WriteFile(v.Path(name), []byte(content), 0o600, renameio.WithTempDir(v.Dir)); err != nil {
		return err
	}
	return postgres.SyncDir(v.Dir)
}

func (v Volume) removeAll(names ...string) error {
	for _, name := range names {
		if err := os.RemoveAll(v.Path(name)); err != nil {
			return err
		}
	}
	return nil
}
