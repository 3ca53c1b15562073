package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/restore"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
)

// backupsPerPage keeps an answer well within agentapi.MaxMessageBytes.
const backupsPerPage = 250

// readyPrimary fails unless this member is a primary that has listed its archive.
func (a *Archiver) readyPrimary(repository agentapi.RepositoryName) (*primary, error) {
	p := a.stateOf(repository).primary.Load()
	if p == nil {
		return nil, errors.New("this member is not the primary of a cluster with backups")
	}
	switch s := p.state.Get(); {
	case s.digest != "":
		return p, nil
	case s.failure != nil:
		return nil, fmt.Errorf("the primary cannot open its archive: %s", diag.Brief(s.failure.Error()))
	}
	return nil, errors.New("the primary has not opened its archive yet")
}

// Backup starts the requested backup if it is new, and says how far it has come. The operator polls it.
func (a *Archiver) Backup(_ context.Context, request agentapi.BackupRequest) (progress agentapi.BackupProgress, err error) {
	if request.ID == "" || request.Name == "" {
		return progress, errors.New("a backup needs an id and a name")
	}
	p, err := a.readyPrimary(request.Repository)
	if err != nil {
		return progress, err
	}
	serving := a.snapshots.Get().Status.Report.Serving
	p.state.Change(func(s *primaryState) {
		var known bool
		switch progress, known = s.job.progress(request, s.listing.Backups); {
		case known:
		case !serving:
			err = errors.New("the primary is not serving clients")
		default:
			s.job.request, s.job.running, s.job.member, s.job.percent = request, true, "", 0
			p.backupRequests <- request // the channel has room, since no backup is running
		}
	})
	return progress, err
}

// ListBackups returns one page of the archive's backups.
func (a *Archiver) ListBackups(_ context.Context, request agentapi.BackupsRequest) (agentapi.BackupList, error) {
	p, err := a.readyPrimary(request.Repository)
	if err != nil {
		return agentapi.BackupList{}, err
	}
	s := p.state.Get()
	rest := slices.DeleteFunc(slices.Clone(s.listing.Backups), func(b agentapi.BaseBackup) bool { return b.Label <= request.After })
	return agentapi.BackupList{
		Archive: p.archive, Listing: s.digest, Backups: rest[:min(len(rest), backupsPerPage)], More: len(rest) > backupsPerPage,
	}, nil
}

// Flush waits until all commits so far can be restored from one repository, or else are in all of them.
func (a *Archiver) Flush(ctx context.Context) error {
	type outcome struct {
		restorable bool
		err        error
	}
	names := []agentapi.RepositoryName{agentapi.FirstRepository}
	if a.second.primary.Load() != nil {
		names = append(names, agentapi.SecondRepository)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outcomes := make(chan outcome, len(names))
	for _, name := range names {
		go func() {
			p, err := a.readyPrimary(name)
			if err == nil {
				err = p.flush(ctx)
			}
			outcomes <- outcome{restorable: err == nil && p.state.Get().restorable(), err: err}
		}()
	}
	var errs []error
	for range names {
		o := <-outcomes
		if o.restorable {
			return nil
		}
		errs = append(errs, o.err)
	}
	return errors.Join(errs...)
}

// CheckRestore says whether a restore from the cluster's own repositories could succeed. Any member can answer.
func (a *Archiver) CheckRestore(ctx context.Context, check agentapi.RestoreCheck) (found agentapi.Restorable, _ error) {
	sources := a.repository.Sources(a.inputs.Get(), check.Only)
	if len(sources) == 0 {
		return found, errors.New("the cluster has no repository")
	}
	choice, err := pgbackrest.PlanAmong(ctx, a.repository.Host, sources, check.Archive, check.Target, nil)
	if err != nil {
		return found, err
	}
	return agentapi.Restorable{Archives: choice.Archives}, restore.CheckFit(choice.Plan, a.db.Version.Major, check.VolumeBytes)
}
