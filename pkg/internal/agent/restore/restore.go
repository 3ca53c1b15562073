// Package restore restores a base backup onto a volume and replays its WAL: for a new cluster, for a standby cluster
// that follows an archive, and for a restore drill.
package restore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/pgconf"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	// OriginName, in the data directory, says which backup the database was restored from.
	OriginName = "howdah.restored.json"
	// maxListed keeps a report small.
	maxListed = 8
)

// ReadOrigin is nil for a database that was not restored.
func ReadOrigin(data postgres.DataDir) *agentapi.Restored {
	return volume.ReadJSON[*agentapi.Restored](data, OriginName)
}

// RequestedSources are the repositories of the restore that the spec asks for.
func RequestedSources(in config.Inputs) []pgbackrest.Source {
	requested := *in.Config.Backup.Restore
	sources := []pgbackrest.Source{{Folder: requested.Folder(), Credentials: in.Repositories.Source}}
	if requested.Second != nil {
		requested.Repository = *requested.Second
		sources = append(sources, pgbackrest.Source{Folder: requested.Folder(), Credentials: in.Repositories.SecondSource})
	}
	return sources
}

// Restorer restores into DB's data directory, which is on Volume.
type Restorer struct {
	DB          postgres.Instance
	Volume      volume.Volume
	Host        pgbackrest.Host
	MemoryLimit int64
}

// Job is a restore that has been planned, and can be run.
type Job struct {
	Restorer
	Source agentapi.Restore
	Client *pgbackrest.Client
	Plan   pgbackrest.Plan
	// location names the repository, if there was a choice.
	location string
	// invalid names the databases that were being dropped where Run ended its replay.
	invalid []string
}

// Prepare finds the backup and WAL that reach the target, in any archive but the ignored ones, or says why there are
// none. It is quick, and touches no data.
func (r Restorer) Prepare(ctx context.Context, source agentapi.Restore, credentials agentapi.StorageCredentials,
	ignored []string,
) (*Job, error) {
	return r.PrepareAmong(ctx, source, []pgbackrest.Source{{Folder: source.Folder(), Credentials: credentials}}, ignored)
}

// PrepareAmong is Prepare for whichever of the repositories reaches the target. It does not use those in source.
func (r Restorer) PrepareAmong(ctx context.Context, source agentapi.Restore, repositories []pgbackrest.Source,
	ignored []string,
) (*Job, error) {
	choice, err := pgbackrest.PlanAmong(ctx, r.Host, repositories, source.Archive, source.Target, ignored)
	if err != nil {
		return nil, err
	}
	if err := CheckFit(choice.Plan, r.DB.Version.Major, r.Volume.Size()); err != nil {
		return nil, err
	}
	job := &Job{Restorer: r, Source: source, Client: choice.Client, Plan: choice.Plan}
	if len(repositories) > 1 {
		job.location = choice.Repository.Location()
	}
	return job, nil
}

// CheckFit refuses a plan for another major version, or one that is too large for a volume of that size, if known.
func CheckFit(plan pgbackrest.Plan, major int, volumeBytes uint64) error {
	switch {
	case plan.Major != major:
		return &pgbackrest.RefusedError{Message: fmt.Sprintf("its backups are of PostgreSQL %d, and spec.version is %d", plan.Major, major)}
	case volumeBytes > 0 && uint64(plan.Backup.DatabaseBytes)+2*volume.MinFreeBytes > volumeBytes:
		return &pgbackrest.RefusedError{Message: fmt.Sprintf("its backup takes %d MiB, and with its WAL does not fit a "+
			"volume of %d MiB: raise spec.storage.size", plan.Backup.DatabaseBytes>>20, volumeBytes>>20)}
	}
	return nil
}

// CopyBackup replaces the data directory with the base backup.
func (j *Job) CopyBackup(ctx context.Context, progress func(percent int32)) error {
	if err := j.Volume.ResetData(ctx, j.DB); err != nil {
		return err
	}
	if err := os.RemoveAll(j.Volume.ForWAL().Path(volume.SpoolName)); err != nil {
		return err
	}
	if err := j.Client.Restore(ctx, j.Plan, progress); err != nil {
		return fmt.Errorf("copying the backup %s: %w", j.Plan.Backup.Label, err)
	}
	return j.DB.MoveWAL(ctx) // pgBackRest restores pg_wal as an empty directory, even if it was a link
}

// Run copies the backup, replays WAL up to the target, and promotes. It calls inspect while the promoted server still
// runs, with no network and no background workers.
func (j *Job) Run(ctx context.Context, show func(agentapi.Restoring), inspect func(context.Context) error) (postgres.Recovered, error) {
	plan, spool, began := j.Plan, j.Volume.ForWAL().Path(volume.SpoolName), time.Now()
	progress := func(replaying bool, percent int32) {
		show(agentapi.Restoring{Archive: plan.Archive, Backup: plan.Backup.Label, Replaying: replaying, Percent: percent - percent%10})
	}
	progress(false, 0)
	j.DB.Log.Info("Restoring", "archive", plan.Archive, "backup", plan.Backup.Label, "target", plan.Target.String())
	if err := j.CopyBackup(ctx, func(percent int32) { progress(false, percent) }); err != nil {
		return postgres.Recovered{}, err
	}

	var watching sync.WaitGroup
	replaying, done := context.WithCancel(ctx)
	watching.Go(func() {
		for ; replaying.Err() == nil; syncutil.Sleep(replaying, time.Second) {
			progress(true, percentReplayed(plan, pgbackrest.LSN(j.DB.Data.Replayed())))
		}
	})
	defer func() {
		done()
		watching.Wait()
		_ = os.RemoveAll(spool) // it is only a cache
	}()
	size := j.Volume.ForWAL().Size()
	recovery := postgres.Recovery{
		Command: j.Client.RestoreCommand(plan, spool, fetchAhead(plan, size)),
		Time:    plan.Target.Time, LSN: uint64(plan.Target.LSN), Immediate: plan.Target.Backup != "",
		MayRunOut: plan.Complete, Known: uint64(plan.Known), Libraries: plan.Libraries,
		Settings: pgconf.Defaults(size, j.MemoryLimit),
	}
	if plan.Timeline != plan.Backup.Timeline {
		recovery.Timeline = plan.Timeline
	}
	var errSearch error
	if !recovery.Time.IsZero() {
		var drop pgbackrest.LSN
		if drop, errSearch = j.laterDrop(ctx); errSearch != nil {
			j.DB.Log.Warn("Cannot tell whether a DROP DATABASE follows the target, so the result will be checked", "err", errSearch)
		} else if drop != 0 {
			j.DB.Log.Info("Stopping before a DROP DATABASE that follows the target", "lsn", drop.String())
			recovery.Time, recovery.LSN = time.Time{}, uint64(drop)
		}
	}
	recovery.Inspect = func(ctx context.Context) error {
		if err := j.checkDrops(ctx, errSearch); err != nil {
			return err
		}
		return inspect(ctx)
	}
	recovered, err := j.DB.Recover(ctx, recovery)
	switch cause := j.Client.ScriptFailure(began); {
	case errors.Is(err, postgres.ErrRanOut):
		err = &pgbackrest.RefusedError{Message: fmt.Sprintf("%s is outside the recoverable window: %s", plan.Target, plan.Windows)}
	case err != nil && cause != nil:
		err = fmt.Errorf("%w (%w)", err, cause)
	}
	return recovered, err
}

// percentReplayed allows for an estimate beyond the end, since PostgreSQL recycles segments under later names.
func percentReplayed(plan pgbackrest.Plan, estimate pgbackrest.LSN) int32 {
	start := plan.Backup.StartLSN
	return int32((min(max(estimate, start), plan.End) - start) * 100 / (plan.End - start))
}

// fetchAhead is how many segments of WAL to fetch before replay needs them. For a few, as at the end of a backup, starting
// pgBackRest's background fetchers and polling for them takes longer than it saves.
func fetchAhead(plan pgbackrest.Plan, volumeBytes uint64) int {
	const few = 3
	segments := uint64(plan.End)/postgres.SegmentBytes - uint64(plan.Backup.StartLSN)/postgres.SegmentBytes
	if segments <= few {
		return 0
	}
	return int(min(max(volumeBytes/16/postgres.SegmentBytes, 2), 32, segments))
}

// Origin describes what Run restored.
func (j *Job) Origin(recovered postgres.Recovered) agentapi.Restored {
	return agentapi.Restored{
		Namespace: j.Source.Namespace, Cluster: j.Source.Cluster, Archive: j.Plan.Archive, Backup: j.Plan.Backup.Label,
		LSN: pgbackrest.LSN(recovered.End), LastCommit: recovered.LastCommit, CompleteUntil: j.Plan.CompleteUntil,
		PassedOver: j.Plan.EmptyArchives[:min(len(j.Plan.EmptyArchives), maxListed)], Location: j.location,
		InvalidDatabases: j.invalid[:min(len(j.invalid), maxListed)],
	}
}
