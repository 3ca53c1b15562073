package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/restore"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
)

// A cluster that is created again under an old name must not silently start empty, or from an old restore target, while
// the repository holds its later data. spec.bootstrap.existingBackups says what to do then.

// beforeInitdb returns the backups to restore instead of starting empty, or why to wait, or neither.
func (b Bootstrapper) beforeInitdb(ctx context.Context, in config.Inputs) (*agentapi.Restore, *consensus.Problem) {
	archives, problem := b.existingArchives(ctx, in, false)
	if problem != nil {
		return nil, problem
	}
	if in.Config.Import != nil {
		return b.applyPolicy(in, archives, "import the source")
	}
	return b.applyPolicy(in, archives, "start empty")
}

// beforeRestore returns the job to run, which is either the one that the spec asks for or a restore of later backups.
func (b Bootstrapper) beforeRestore(ctx context.Context, in config.Inputs, job *restore.Job) (*restore.Job, *consensus.Problem) {
	// The loss of one repository may be the reason for the restore. An earlier cluster of this manifest wrote to both.
	archives, problem := b.existingArchives(ctx, in, true)
	if problem != nil {
		return nil, problem
	}
	sameName := job.Source.Namespace == b.Repository.Namespace && job.Source.Cluster == b.Repository.Cluster
	archives = laterThan(job.Plan, job.Source.Target, archives, sameName)
	existing, problem := b.applyPolicy(in, archives, "restore what spec.bootstrap.restore asks for")
	if existing == nil {
		return job, problem
	}
	job, err := b.Restorer.PrepareAmong(ctx, *existing, b.Repository.Sources(in, nil), in.Config.Backup.Ignored)
	if err != nil {
		return nil, restoreProblem(*existing, err, agentapi.ReasonRepositoryUnavailable)
	}
	return job, nil
}

// existingArchives lists the archives in which earlier clusters of this name have left backups, or may have. Every
// repository must answer, unless anyWillDo.
func (b Bootstrapper) existingArchives(ctx context.Context, in config.Inputs, anyWillDo bool) ([]pgbackrest.Archive, *consensus.Problem) {
	if in.Config.Backup.Existing == agentapi.ExistingIgnore {
		return nil, nil
	}
	var archives []pgbackrest.Archive
	var problem *consensus.Problem
	answered := false
	for _, own := range b.Repository.Own(in) {
		var found []pgbackrest.Archive
		client, err := pgbackrest.Open(b.Repository.Host, own.Folder, own.Credentials)
		if err == nil {
			found, err = client.Archives(ctx)
		}
		if err != nil && problem == nil {
			problem = unreadableRepository(own.Name, err)
		}
		archives, answered = append(archives, found...), answered || err == nil
	}
	if problem != nil && (!anyWillDo || !answered) {
		return nil, problem
	}
	return slices.DeleteFunc(archives, func(archive pgbackrest.Archive) bool {
		return len(archive.Backups) == 0 && archive.Unreadable == nil || in.Config.Backup.Ignores(archive.ID)
	}), nil
}

func unreadableRepository(name agentapi.RepositoryName, err error) *consensus.Problem {
	if _, refused := errors.AsType[*pgbackrest.CertificateError](err); refused { // with Ignore, archiving would fail next
		return diag.Problemf(agentapi.ReasonRepositoryUnavailable, "it cannot connect to %s: %s", name.Field(), diag.Brief(err.Error()))
	}
	return diag.Problemf(agentapi.ReasonRepositoryUnavailable, "it cannot see whether the repository holds backups of "+
		"an earlier cluster of this name: %s. Check %s and its Secret, or set "+
		"spec.bootstrap.existingBackups to Ignore", diag.Brief(err.Error()), name.Field())
}

// laterThan keeps the archives that may hold data from after the planned restore. They exist when a manifest that was
// written for one restore is applied again after the next disaster. sameName is set if the source is this cluster's name.
func laterThan(plan pgbackrest.Plan, target agentapi.RestoreTarget, archives []pgbackrest.Archive, sameName bool) []pgbackrest.Archive {
	if !sameName && target == (agentapi.RestoreTarget{}) {
		return archives // another cluster's latest state keeps moving, so comparing times tells nothing
	}
	return slices.DeleteFunc(archives, func(archive pgbackrest.Archive) bool {
		if archive.ID == plan.Archive {
			return true
		}
		if len(archive.Backups) == 0 {
			return sameName
		}
		last := archive.Backups[len(archive.Backups)-1].Finished
		return !last.After(plan.Backup.Finished) || !sameName && last.Before(target.Time)
	})
}

// applyPolicy returns what to restore, or why to wait, or neither. ifIgnored tells the user what Ignore would do.
func (b Bootstrapper) applyPolicy(in config.Inputs, archives []pgbackrest.Archive, ifIgnored string) (*agentapi.Restore, *consensus.Problem) {
	if len(archives) == 0 {
		return nil, nil
	}
	if in.Config.Backup.Existing == agentapi.ExistingRestore {
		return &agentapi.Restore{Namespace: b.Repository.Namespace, Cluster: b.Repository.Cluster}, nil
	}
	var found, ids []string
	for _, archive := range archives {
		if slices.Contains(ids, archive.ID) {
			continue // both repositories have it
		}
		ids = append(ids, archive.ID)
		if n := len(archive.Backups); n > 0 {
			last := archive.Backups[n-1].Finished.Format(time.RFC3339)
			found = append(found, fmt.Sprintf("archive %s has %d, the last from %s", archive.ID, n, last))
		} else {
			found = append(found, fmt.Sprintf("archive %s cannot be read (%v)", archive.ID, archive.Unreadable))
		}
	}
	return nil, diag.Problemf(agentapi.ReasonExistingBackups, "the repository holds backups of an earlier cluster of this name: %s. "+
		"Set spec.bootstrap.existingBackups to Ignore to %s and leave them as they are, or to Restore to go on from that "+
		"earlier cluster's data instead. To ignore only these, annotate the PGCluster with %s=%s",
		diag.Brief(strings.Join(found, "; ")), ifIgnored, naming.AnnotationIgnoreArchives,
		diag.Brief(strings.Join(append(ids, in.Config.Backup.Ignored...), ",")))
}
