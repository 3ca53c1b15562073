package backup

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
)

const (
	flushTimeout = 25 * time.Second
	// maxFailures is how many failed requests are remembered.
	maxFailures = 16
)

var errNotServing = errors.New("the primary stopped serving")

// backupJob is the request that is being carried out, and the last ones that failed.
type backupJob struct {
	request agentapi.BackupRequest
	running bool
	// member is the one that takes the backup, once that has been chosen.
	member  string
	percent int32
	failed  []failedBackup
}

type failedBackup struct {
	request agentapi.BackupRequest
	cause   string
}

func findBackup(id string, backups []agentapi.BaseBackup) *agentapi.BaseBackup {
	if i := slices.IndexFunc(backups, func(b agentapi.BaseBackup) bool { return b.ID == id }); i >= 0 {
		return &backups[i]
	}
	return nil
}

// progress says how far a request has come. known is false if it should be started now.
func (j backupJob) progress(request agentapi.BackupRequest, backups []agentapi.BaseBackup) (_ agentapi.BackupProgress, known bool) {
	if j.running && j.request.ID == request.ID {
		return agentapi.BackupProgress{Running: true, Percent: j.percent, Member: j.member}, true
	}
	if backup := findBackup(request.ID, backups); backup != nil {
		return agentapi.BackupProgress{Backup: backup}, true
	}
	for _, failed := range slices.Backward(j.failed) {
		if failed.request.ID == request.ID && failed.request.Attempt >= request.Attempt {
			return agentapi.BackupProgress{Failure: failed.cause}, true
		}
	}
	if j.running {
		return agentapi.BackupProgress{WaitingFor: j.request.Name}, true
	}
	return agentapi.BackupProgress{Running: true}, false
}

// runBackups takes the requested backups one at a time, until ctx ends.
func (p *primary) runBackups(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case request := <-p.backupRequests:
			p.wake.Raise()
			err := p.takeBackup(ctx, request)
			if err != nil {
				p.log.Warn("The backup failed", "name", request.Name, "err", err)
			}
			p.state.Change(func(s *primaryState) {
				// A backup that was interrupted by a change of primary has not failed: the next primary takes it.
				s.job.running = ctx.Err() != nil
				if err != nil && !s.job.running {
					kept := s.job.failed[max(0, len(s.job.failed)+1-maxFailures):]
					s.job.failed = append(slices.Clip(kept), failedBackup{request: request, cause: diag.Brief(err.Error())})
				}
			})
			p.wake.Raise()
		}
	}
}

func (p *primary) takeBackup(ctx context.Context, request agentapi.BackupRequest) error {
	// A primary that stops serving may have been replaced, and two must not write the list of backups at once.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		if p.snapshots.Await(ctx, func(snap snapshot.Snapshot) bool { return !snap.Status.Report.Serving }) {
			cancel(errNotServing)
		}
	}()
	listing, err := p.freshListing(ctx)
	if err != nil || findBackup(request.ID, listing.Backups) != nil {
		return err
	}
	// pgBackRest refuses a server that has not loaded its archive_command yet. If this wait times out, it says so below.
	loading, loaded := context.WithTimeout(ctx, flushTimeout)
	p.sampleNow.Raise()
	p.state.Await(loading, func(s primaryState) bool { return s.loadedCommand == s.command })
	loaded()
	// It also refuses one whose pg_control has the timeline from before a promotion, whose checkpoint can take minutes.
	if err := p.db.Checkpoint(ctx); err != nil {
		return err
	}

	s, in := p.state.Get(), p.inputs.Get()
	days := in.Config.Backup.RetentionIn(p.name)
	options := pgbackrest.BackupOptions{
		ID: request.ID, Name: request.Name, Kind: agentapi.BackupFull, RetentionDays: days, Libraries: in.PreloadLibraries(),
	}
	if !s.needsBackup {
		options.Kind = listing.NextKind(request.Kind, time.Now(), time.Duration(days)*24*time.Hour)
	}
	p.log.Info("Backing up", "name", request.Name, "kind", options.Kind)
	errBackup := p.backUp(ctx, s.client, listing, options)
	if errBackup == nil {
		// A backup's end is rounded up to the second. Archive past that, so that the end is a valid restore target.
		syncutil.Sleep(ctx, time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
		_ = p.flush(ctx) // the backup is usable without this, and the report shows any problem with archiving
	}

	// The backup may exist despite an error, if only the expiry of old ones failed.
	listing, err = p.freshListing(ctx)
	backup := findBackup(request.ID, listing.Backups)
	if backup == nil {
		return cmp.Or(errBackup, err, errors.New("pgBackRest reported success, but the repository does not list the backup"))
	}
	p.log.Info("Backed up", "name", request.Name, "label", backup.Label, "storedBytes", backup.StoredBytes, "expiry", errBackup)
	p.shown.maintenance.Store(nil)
	if errBackup != nil && ctx.Err() == nil {
		p.shown.maintenance.Store(diag.Problemf(agentapi.ReasonExpiryFailing, "it took a backup, but could not remove old ones: %s. "+
			"Allow it to delete in the repository; the next backup tries again", diag.Brief(errBackup.Error())))
	}
	return nil
}
