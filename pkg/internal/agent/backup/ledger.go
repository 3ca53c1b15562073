package backup

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// minLagSegments keeps a repository that is merely the slower of two from losing WAL, however full the volume is.
const minLagSegments = 8

// maxLag is how many segments a member keeps for one repository alone: a quarter of its volume, and no more than half
// of the room that it would have without them.
func maxLag(volumeBytes, availableBytes uint64, kept int) int {
	room := availableBytes + uint64(kept)*postgres.SegmentBytes
	return max(int(min(volumeBytes/4, room/2)/postgres.SegmentBytes), minLagSegments)
}

// fileState says where a file of WAL stands with one repository.
type fileState int

const (
	filePending fileState = iota
	fileArchived
	// fileSkipped is a file that only the other repository will have.
	fileSkipped
)

// fileStates holds, for each repository, the files that are no longer pending.
type fileStates map[agentapi.RepositoryName]map[string]fileState

func otherThan(name agentapi.RepositoryName) agentapi.RepositoryName {
	if name == agentapi.FirstRepository {
		return agentapi.SecondRepository
	}
	return agentapi.FirstRepository
}

// keptOnlyFor returns the files that the other repository has and this one lacks. No others are ever skipped.
func (f fileStates) keptOnlyFor(name agentapi.RepositoryName, waiting []postgres.Unarchived) []postgres.Unarchived {
	return slices.DeleteFunc(slices.Clone(waiting), func(file postgres.Unarchived) bool {
		return f[name][file.Name] != filePending || f[otherThan(name)][file.Name] != fileArchived
	})
}

// settled reports whether no repository waits for a file.
func (f fileStates) settled(file string) bool {
	return f[agentapi.FirstRepository][file] != filePending && f[agentapi.SecondRepository][file] != filePending
}

// ledger lets PostgreSQL remove the WAL that both repositories have. When one falls too far behind, it skips the WAL
// that only that one lacks, which leaves a gap there and keeps the volume from filling. A ledger lasts for one role.
// The next one starts empty, which is safe: a repository accepts the same file twice.
type ledger struct {
	archiver *Archiver
	// receipts is empty on a standby, which has no archive_command.
	receipts pgbackrest.Receipts
	changed  syncutil.Signal

	mutex sync.Mutex
	files fileStates

	// Only run uses these. receiptsReady is set once the directory holds only the receipts in released.
	released      map[string]bool
	receiptsReady bool
}

func newLedger(a *Archiver, connections []*connection, onPrimary bool) *ledger {
	l := &ledger{archiver: a, changed: syncutil.NewSignal(), files: fileStates{}, released: map[string]bool{}}
	if onPrimary {
		l.receipts = a.repository.Host.Receipts()
	}
	for _, c := range connections {
		c.ledger, l.files[c.name] = l, map[string]fileState{}
	}
	return l
}

func (l *ledger) record(name agentapi.RepositoryName, file string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.files[name][file] = fileArchived
	l.changed.Raise()
}

func (l *ledger) has(name agentapi.RepositoryName, file string) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.files[name][file] == fileArchived
}

func (l *ledger) waitingFor(name agentapi.RepositoryName) ([]postgres.Unarchived, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	all, err := l.archiver.db.Data.Unarchived() // under the lock, so that no file in it is forgotten meanwhile
	return slices.DeleteFunc(all, func(file postgres.Unarchived) bool { return l.files[name][file.Name] != filePending }), err
}

// run settles the ledger until ctx ends. It never waits for a repository.
func (l *ledger) run(ctx context.Context) {
	var errorLog diag.ErrorLog
	for ctx.Err() == nil {
		errorLog.Warn(l.archiver.log, "Cannot release WAL that has been archived", l.settle())
		l.changed.Sleep(ctx, time.Second)
	}
	if l.receipts != "" {
		errorLog.Warn(l.archiver.log, "Cannot remove the receipts for WAL", l.receipts.RemoveAll())
	}
}

func (l *ledger) settle() error {
	if l.receipts != "" && !l.receiptsReady {
		if err := l.receipts.Reset(); err != nil {
			return err
		}
		l.receiptsReady = true
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	waiting, err := l.archiver.db.Data.Unarchived()
	if err != nil {
		return err
	}
	errs := []error{l.forgetAllBut(waiting)}
	for name := range l.files {
		errs = append(errs, l.skipIfTooFarBehind(name, waiting))
	}
	for _, file := range waiting {
		if l.files.settled(file.Name) && !l.released[file.Name] {
			errs = append(errs, l.release(file.Name))
		}
	}
	return errors.Join(errs...)
}

func (l *ledger) release(file string) error {
	if l.receipts == "" {
		return l.archiver.db.Data.Release(file)
	}
	err := l.receipts.Add(file)
	l.released[file] = err == nil
	return err
}

// forgetAllBut drops the files that PostgreSQL is done with.
func (l *ledger) forgetAllBut(waiting []postgres.Unarchived) (err error) {
	waits := map[string]bool{}
	for _, file := range waiting {
		waits[file.Name] = true
	}
	for _, files := range l.files {
		maps.DeleteFunc(files, func(file string, _ fileState) bool { return !waits[file] })
	}
	for file := range l.released {
		if !waits[file] {
			delete(l.released, file)
			err = errors.Join(err, l.receipts.Remove(file))
		}
	}
	return err
}

func (l *ledger) skipIfTooFarBehind(name agentapi.RepositoryName, waiting []postgres.Unarchived) error {
	a, kept := l.archiver, l.files.keptOnlyFor(name, waiting)
	if len(kept) <= minLagSegments {
		return nil
	}
	size, available, err := volume.Volume{Dir: string(a.db.Data), WALDir: a.db.WALDir}.MeasureWAL(a.inputs.Get().Config)
	if err != nil {
		return err
	}
	if len(kept) <= maxLag(size, available, len(kept)) {
		return nil
	}
	if l.receipts != "" {
		// WAL in the other repository is of no use without a backup there that leads up to it.
		behind, other := a.stateOf(name).primary.Load(), a.stateOf(otherThan(name)).primary.Load()
		if behind == nil || other == nil || !other.state.Get().restorable() {
			return nil
		}
		// This comes first, so that no report extends the recoverable window over the gap.
		behind.noteGap(kept)
	}
	a.log.Warn("Keeping no more WAL for a repository that is too far behind. The other repository has it",
		"repository", name.Field(), "from", kept[0].Name, "to", kept[len(kept)-1].Name)
	for _, file := range kept {
		l.files[name][file.Name] = fileSkipped
	}
	return nil
}
