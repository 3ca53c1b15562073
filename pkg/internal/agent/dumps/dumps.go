// Package dumps takes a primary's scheduled logical dumps, and removes the old ones. What is due follows from the dumps in
// the repository, so the schedule needs no operator, and a new primary goes on where the last one stopped.
package dumps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/pkg/internal/schedule"
)

const (
	// The repository is listed after each dump, and otherwise after listingInterval.
	listingInterval = time.Hour
	listingTimeout  = 15 * time.Minute
)

// Dumper works on one repository. It is safe for concurrent use.
type Dumper struct {
	Name       agentapi.RepositoryName
	DB         postgres.Instance
	Repository config.Repository
	Inputs     config.Reader
	Snapshots  snapshot.Reader
	// Wake is raised when the report changes.
	Wake syncutil.Signal

	report syncutil.Value[agentapi.DumpReport]
}

// Report is zero unless this member is the primary, and the repository gets dumps.
func (d *Dumper) Report() agentapi.DumpReport { return d.report.Get() }

// task is all that the work depends on, except for credentials. Any change in it starts the work again.
type task struct {
	spec    agentapi.Dumps
	folder  agentapi.Folder
	archive string
	term    consensus.Term
}

// taskFor is nil unless this member is a primary that serves. One that does not may have been replaced.
func (d *Dumper) taskFor(in config.Inputs, status agentapi.Status) *task {
	spec, record := in.Config.Backup.DumpsIn(d.Name), status.Record
	if spec == nil || record.Standby || status.Report.State != consensus.StatePrimary || !status.Report.Serving {
		return nil
	}
	for _, source := range d.Repository.Sources(in, &d.Name) {
		return &task{spec: *spec, folder: source.Folder, archive: pgbackrest.ArchiveID(record.SystemID, record.Lineage), term: record.Term}
	}
	return nil
}

// Run takes the dumps that are due, until ctx ends.
func (d *Dumper) Run(ctx context.Context) {
	var current *task
	stop := func() {}
	defer func() { stop() }()
	for ctx.Err() == nil {
		in, inputsChanged := d.Inputs.Watch()
		snap, snapChanged := d.Snapshots.Watch()
		if in.Config.Backup.DumpsIn(d.Name) == nil {
			snapChanged = nil
		}
		if next := d.taskFor(in, snap.Status); !reflect.DeepEqual(next, current) {
			stop()
			current, stop = next, d.start(ctx, next)
		}
		select {
		case <-ctx.Done():
		case <-inputsChanged:
		case <-snapChanged:
		}
	}
}

// start begins a task, which may be nil, and returns the function that ends it and waits for that.
func (d *Dumper) start(ctx context.Context, t *task) (stop func()) {
	if t == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		(&worker{Dumper: d, task: *t, failures: map[string]failure{}, retentions: map[string]int32{}}).run(ctx)
	}()
	return func() {
		cancel()
		<-ended
		d.publish(agentapi.DumpReport{})
	}
}

func (d *Dumper) publish(report agentapi.DumpReport) {
	d.report.Change(func(shown *agentapi.DumpReport) { *shown = report })
	d.Wake.Raise()
}

// worker carries out one task, in one goroutine.
type worker struct {
	*Dumper
	task
	// stored are the dumps of the task's archive, and all also those of other clusters of this name.
	stored, all []pgbackrest.StoredDump
	listed      bool
	// retentions has the RetentionDays of the other clusters' dumps that have been read, by ID.
	retentions map[string]int32
	// abandoned is the ID of the last dump that failed.
	abandoned string
	// failures are by database.
	failures        map[string]failure
	listing, expiry failure
}

func (w *worker) run(ctx context.Context) {
	zone, err := schedule.Zone(w.spec.TimeZone)
	var times schedule.Schedule
	if err == nil {
		times, err = schedule.Parse(w.spec.Schedule, zone)
	}
	if err != nil {
		return // the operator reports it
	}
	for {
		next := w.step(ctx, times)
		if ctx.Err() != nil {
			return
		}
		w.publish(w.describe())
		if !syncutil.Sleep(ctx, time.Until(next)) {
			return
		}
	}
}

// step removes the old dumps, and takes the one that has waited longest. It returns when to take the next step.
func (w *worker) step(ctx context.Context, times schedule.Schedule) time.Time {
	store, err := w.list(ctx)
	if w.listing = w.listing.after(err, time.Now()); err != nil {
		return earlier(w.listing.retryAt(), time.Now().Add(time.Minute))
	}
	if !time.Now().Before(w.expiry.retryAt()) {
		w.expiry = w.expiry.after(w.expire(ctx, store), time.Now())
	}
	w.publish(w.describe())
	next, database := time.Now().Add(listingInterval), ""
	for _, candidate := range w.spec.Databases {
		if at := later(dueAt(w.stored, candidate, times), w.failures[candidate].retryAt()); at.Before(next) {
			next, database = at, candidate
		}
	}
	if next.After(time.Now()) {
		if w.expiry.err != nil {
			return earlier(next, w.expiry.retryAt())
		}
		return next
	}
	err = w.dump(ctx, store, database)
	w.failures[database] = w.failures[database].after(err, time.Now())
	return time.Now()
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }
func later(a, b time.Time) time.Time   { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

func (w *worker) open(in config.Inputs) (*pgbackrest.Dumps, error) {
	credentials, key := in.Repositories.For(w.Name)
	// Dumps that were begun with another repository's passphrase could never be read.
	if key != w.folder.Repository.Key() {
		return nil, errors.New("the repository's credentials have not arrived yet")
	}
	return pgbackrest.OpenDumps(w.Repository.Host, w.folder, credentials)
}

// list opens the repository with the current credentials, and reads it.
func (w *worker) list(ctx context.Context) (*pgbackrest.Dumps, error) {
	store, err := w.open(w.Inputs.Get())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, listingTimeout, errors.New("the repository does not answer"))
	defer cancel()
	all, err := store.Stored(ctx)
	if err == nil {
		w.stored = slices.DeleteFunc(slices.Clone(all), func(s pgbackrest.StoredDump) bool { return s.Archive != w.archive })
		w.all, w.listed = all, true
	}
	return store, err
}

func (w *worker) dump(ctx context.Context, store *pgbackrest.Dumps, database string) error {
	log := w.DB.Log.With("database", database)
	log.Info("Dumping")
	// Keys that expire may be replaced while a dump runs. Opening the folder again gives them to its next part.
	renewing, done := context.WithCancel(ctx)
	defer done()
	go w.renewCredentials(renewing)

	var stored agentapi.Dump
	err := w.DB.StreamDump(ctx, database, func(ctx context.Context, dump agentapi.Dump, content io.Reader) (err error) {
		dump.Archive, dump.RetentionDays = w.archive, w.spec.RetentionDays
		stored, err = store.Store(ctx, dump, content)
		return err
	})
	if err != nil {
		log.Warn("The dump failed", "err", err)
		w.abandoned = stored.ID
	} else {
		log.Info("Dumped", "id", stored.ID, "bytes", stored.Bytes)
	}
	return err
}

func (w *worker) renewCredentials(ctx context.Context) {
	for {
		in, changed := w.Inputs.Watch()
		_, _ = w.open(in) // after an error, the last credentials stay in use
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}

func (w *worker) expire(ctx context.Context, store *pgbackrest.Dumps) error {
	now := time.Now()
	elsewhere := slices.DeleteFunc(expiredElsewhere(w.all, w.archive, w.spec, now), func(s pgbackrest.StoredDump) bool {
		return s.Complete && !isPast(s, w.retentionOf(ctx, store, s), now)
	})
	for _, old := range append(expired(w.stored, w.spec, w.abandoned, now), elsewhere...) {
		w.DB.Log.Info("Removing a dump", "id", old.ID, "archive", old.Archive, "complete", old.Complete)
		if err := store.Remove(ctx, old); err != nil {
			return err
		}
	}
	return nil
}

// retentionOf is how long the cluster that took a dump meant to keep it. It is zero if that cannot be read, as with
// another passphrase.
func (w *worker) retentionOf(ctx context.Context, store *pgbackrest.Dumps, s pgbackrest.StoredDump) int32 {
	if _, known := w.retentions[s.ID]; !known {
		dump, err := store.Describe(ctx, s)
		if err != nil {
			w.DB.Log.Warn("Keeping a dump of another archive, since it cannot be read", "archive", s.Archive, "err", err)
			return 0
		}
		w.retentions[s.ID] = dump.RetentionDays
	}
	return w.retentions[s.ID]
}

func (w *worker) describe() agentapi.DumpReport {
	report := agentapi.DumpReport{Listed: w.listed, Last: lastOfAll(w.stored, w.spec.Databases)}
	failing := slices.DeleteFunc(slices.Clone(w.spec.Databases), func(database string) bool { return !w.failures[database].isProblem() })
	switch {
	case w.listing.isProblem():
		report.Problem = diag.Problemf(agentapi.ReasonDumpFailing, "it cannot list the dumps in %s: %s. It keeps trying",
			w.Name.Field(), diag.Brief(w.listing.err.Error()))
	case len(failing) > 0:
		others := ""
		if len(failing) > 1 {
			others = fmt.Sprintf(" The dumps of %s fail too.", diag.BriefList(failing[1:]))
		}
		report.Problem = diag.Problemf(agentapi.ReasonDumpFailing, "it cannot dump database %q to %s: %s.%s It tries again within "+
			"an hour, and at once after an edit of the field dumps", failing[0], w.Name.Field(), diag.Brief(w.failures[failing[0]].err.Error()), others)
	case w.expiry.isProblem():
		report.Problem = diag.Problemf(agentapi.ReasonDumpFailing, "it cannot remove old dumps from %s: %s. Allow it to delete there",
			w.Name.Field(), diag.Brief(w.expiry.err.Error()))
	}
	return report
}
