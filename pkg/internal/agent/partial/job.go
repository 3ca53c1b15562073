package partial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/pgconf"
	"github.com/howdah-operator/howdah/pkg/internal/agent/restore"
	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/pgpartial"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/pkg/internal/process"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

const (
	// The entries of the scratch volume, beside the data directory.
	extractName, dumpName = "extract", "dump"
	// maxJobs bounds the sessions that a restore takes from the primary.
	maxJobs = 4
	// These keep a result within a termination message.
	maxWarnings, maxWarningBytes = 6, 400
	cleanUpTimeout               = 2 * time.Minute
)

// job is one attempt.
type job struct {
	pgpartial.Attempt
	primary     *primary
	scratch     restore.Restorer
	sources     []pgbackrest.Source
	destination pgpartial.Destination
	result      agentapi.PartialResult
}

// Run carries out a request, with the primary at that IP address. It only reads the repository.
func Run(ctx context.Context, options config.Options, address string, request agentapi.PartialRestore) agentapi.PartialResult {
	if os.Getpid() == 1 {
		go process.Reap(ctx)
	}
	j := &job{}
	if err := j.run(ctx, options, address, request); err != nil {
		options.Log.Error("The restore has failed", "err", err)
		j.result.Failure, j.result.Warnings = failureOf(err), nil
	}
	j.result.Warnings = j.result.Warnings[:min(len(j.result.Warnings), maxWarnings)]
	for i, warning := range j.result.Warnings {
		j.result.Warnings[i] = clip(warning, maxWarningBytes)
	}
	return j.result
}

func (j *job) run(ctx context.Context, options config.Options, address string, request agentapi.PartialRestore) error {
	var in config.Inputs
	scratch := volume.Volume{Dir: options.VolumeDir}
	installation, errFind := postgres.Find(ctx)
	token, errToken := system.ReadFile(filepath.Join(options.InputsDir, naming.KeyToken))
	errConfig := config.ReadKey(&in, config.ParseConfig, options.InputsDir, naming.KeyConfig)
	errRepositories := config.ReadKey(&in, config.ParseRepositories, options.InputsDir, naming.KeyRepositories)
	if err := errors.Join(errFind, errToken, errConfig, errRepositories); err != nil {
		return err
	}
	if scratch.Has(volume.StateName) {
		return errors.New("its volume is a member's, and a restore would erase it")
	}
	db := options.Postgres(installation, scratch.Data())
	live, listener, err := db.Through(filepath.Join(options.RunDir, "primary"))
	if err != nil {
		return err
	}
	defer listener.Close()
	j.Attempt = pgpartial.Attempt{
		PartialRestore: request, Live: live, Staging: naming.RestoreStaging(options.PodUID), Jobs: min(system.Processors(), maxJobs),
	}
	j.scratch = restore.Restorer{DB: db, Volume: scratch, Host: options.Repository(db).Host, MemoryLimit: options.MemoryLimit}
	j.sources = options.Repository(db).Sources(in, nil)
	j.primary = &primary{
		client: agentapi.NewClient(agentapi.Address(address), string(token), (&net.Dialer{}).DialContext),
		ticket: options.PodUID, key: in.Repositories.RestoreKey, log: options.Log,
	}
	go j.primary.forward(listener)
	if _, err := j.primary.report(ctx); err != nil {
		return err
	}

	watched, stop := context.WithCancelCause(ctx)
	go func() { stop(j.primary.watch(watched)) }()
	if err = j.restore(watched); err != nil {
		err = cmp.Or(context.Cause(watched), err)
	}
	stop(nil)
	// The operator has the primary do this too. But it may be down, and the volume may be filling up.
	cleaning, cancel := context.WithTimeout(ctx, cleanUpTimeout)
	defer cancel()
	if err := j.DropStaging(cleaning); err != nil {
		options.Log.Warn("Leaving the clean-up to the primary", "err", err)
	}
	return err
}

func (j *job) restore(ctx context.Context) (err error) {
	if j.destination, err = j.Check(ctx); err != nil {
		return err
	}
	if j.destination.Done != nil {
		return errors.New("an earlier attempt has taken effect")
	}
	var extract *pgpartial.Extract
	if j.FromCopy == "" {
		if extract, err = j.extract(ctx); err != nil {
			return err
		}
		if err := j.load(ctx, extract); err != nil {
			return err
		}
		j.result.Warnings = extract.Warnings
	}
	j.primary.show(agentapi.PartialRenaming, 0)
	warnings, err := j.Place(ctx, extract)
	j.result.Warnings = append(j.result.Warnings, warnings...)
	return err
}

func (j *job) load(ctx context.Context, extract *pgpartial.Extract) error {
	space, err := j.primary.report(ctx)
	if err != nil {
		return err
	}
	if err := checkRoom(space, extract.Bytes); err != nil {
		return err
	}
	j.primary.show(agentapi.PartialLoading, 0)
	return j.Load(ctx, j.destination, extract, func(percent int32) { j.primary.show(agentapi.PartialLoading, percent) })
}

func (j *job) extract(ctx context.Context) (extract *pgpartial.Extract, err error) {
	dump := func(ctx context.Context) (err error) {
		j.primary.show(agentapi.PartialDumping, 0)
		extract, err = j.Extract(ctx, j.scratch.DB, j.destination, j.scratch.Volume.Path(extractName))
		j.result.ScratchBytes = diskUsage(j.scratch.Volume.Dir)
		return err
	}
	if j.Dump != "" {
		err = j.withDump(ctx, dump)
	} else {
		err = j.withBackup(ctx, dump)
	}
	if err != nil && j.scratch.Volume.Full() {
		// The next attempt gets a larger one.
		return nil, fmt.Errorf("the scratch volume is full: %s", err.Error())
	}
	return extract, err
}

// errWorkDone ends a scratch server without the last checkpoint that a restored cluster would need.
var errWorkDone = errors.New("the scratch server is no longer needed")

// withBackup calls work while the scratch server has the database as it was at the target. The database is found in the
// backup by its name. Only the replay can show that to be wrong, and then it is repeated.
func (j *job) withBackup(ctx context.Context, work func(context.Context) error) error {
	backup, err := findBackup(ctx, j.scratch.Host, j.sources, j.PartialRestore)
	if err != nil {
		return err
	}
	j.result.Source = backup.Backup.Label
	for keep := named(j.Database); ; {
		plan, _ := backup.manifest.Only(backup.Plan, keep)
		var oid uint32
		recovered, err := (&restore.Job{Restorer: j.scratch, Client: backup.Client, Plan: plan}).Run(ctx, j.showRestoring,
			func(ctx context.Context) (err error) {
				if oid, err = j.DatabaseOID(ctx, j.scratch.DB); err == nil && !slices.Contains(plan.Excluded, oid) {
					err = work(ctx)
				}
				return cmp.Or(err, errWorkDone)
			})
		switch {
		case slices.Contains(plan.Excluded, oid):
			j.primary.log.Info("Starting again, since the database was renamed after the backup")
			keep = func(d pgbackrest.BackedUpDatabase) bool { return d.OID == oid }
		case errors.Is(err, pgpartial.ErrUnreadable) && len(plan.Excluded) > 0:
			// CREATE DATABASE with STRATEGY FILE_COPY writes no WAL for the template's files.
			j.primary.log.Info("Starting again with all databases, since this may be a copy of another", "err", err)
			keep = func(pgbackrest.BackedUpDatabase) bool { return true }
		case errors.Is(err, errWorkDone):
			j.result.LastCommit = recovered.LastCommit
			return nil
		default:
			return err
		}
	}
}

func (j *job) showRestoring(restoring agentapi.Restoring) {
	step := agentapi.PartialCopying
	if restoring.Replaying {
		step = agentapi.PartialReplaying
	}
	j.primary.show(step, restoring.Percent)
}

// withDump calls work while the scratch server has the database of a logical dump.
func (j *job) withDump(ctx context.Context, work func(context.Context) error) error {
	dump, err := findDump(ctx, j.scratch.Host, j.sources, j.Attempt, j.destination)
	if err != nil {
		return err
	}
	j.result.Source, j.result.LastCommit = dump.ID, dump.Time
	j.primary.show(agentapi.PartialCopying, 0)
	file, err := os.Create(j.scratch.Volume.Path(dumpName))
	if err != nil {
		return err
	}
	if err := errors.Join(dump.store.Read(ctx, dump.Dump, file), file.Close()); err != nil {
		return fmt.Errorf("copying dump %s: %w", dump.ID, err)
	}
	replaying := func(percent int32) { j.primary.show(agentapi.PartialReplaying, percent) }
	replaying(0)
	settings := pgconf.Defaults(j.scratch.Volume.Size(), j.scratch.MemoryLimit)
	return j.WithDump(ctx, j.scratch.DB, settings, j.destination, dump.Dump, file.Name(), replaying, func() error { return work(ctx) })
}
