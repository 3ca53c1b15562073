package importer

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/pgimport"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	pollInterval = time.Second
	// schemaInterval spaces out the reads of the source's catalogs and sequences.
	schemaInterval = 15 * time.Second
	// pollTimeout bounds a few short queries, and catalogTimeout those that visit every table.
	pollTimeout    = 15 * time.Second
	catalogTimeout = 5 * time.Minute
	// dropInterval spaces out the attempts to drop the slots of an import that has ended.
	dropInterval = 5 * time.Second
)

// follower is the primary's work under one spec.
type follower struct {
	*Importer
	spec spec
	term consensus.Term
	// job can reach the source unless sourceErr is set.
	job       pgimport.Import
	sourceErr error
	state     pgimport.State

	// watch is nil while there are no sessions.
	watch    *pgimport.Watch
	progress progress
	verdict  verdict
	// changes is the source's DDL, as of schemaReadAt.
	changes      []string
	schemaReadAt time.Time
	mismatch     mismatch
}

// lead does the primary's work until inTerm ends, or the import is edited.
func (im *Importer) lead(inTerm context.Context, term consensus.Term, in config.Inputs) {
	ctx, cancel := context.WithCancel(inTerm)
	defer cancel()
	go func() {
		im.inputs.Await(ctx, func(now config.Inputs) bool { return Edited(in, now) })
		cancel()
	}()
	f := &follower{Importer: im, spec: specOf(in), term: term}
	f.job, f.sourceErr = im.open(f.spec)
	if in.Config.Import != nil {
		f.run(ctx, inTerm)
	}
	<-ctx.Done()
}

// run returns when ctx ends, or if there is no import to go on with.
func (f *follower) run(ctx, inTerm context.Context) {
	if f.spec.Abandon {
		f.giveUp(ctx)
		return
	}
	if !f.spec.Complete {
		if !f.load(ctx) || !f.state.Complete && !f.followToEnd(ctx, inTerm) {
			return
		}
		if !f.retry(ctx, func() error { return f.job.Unsubscribe(ctx, f.state) }) {
			return
		}
		f.completeIn.Store(uint64(f.term))
		f.changed()
	}
	f.keepDropping(ctx, func() bool {
		report := &agentapi.ImportReport{
			Phase: agentapi.ImportComplete, Message: f.state.Summary, Databases: f.state.Names(), Warnings: warningsOf(f.state),
		}
		err := f.dropSlots(ctx, f.spec, f.spec.SlotPrefix)
		if err != nil && ctx.Err() == nil {
			report.Problem = problemOf(err)
		}
		f.show(report)
		return err == nil
	})
}

// keepDropping calls drop until it succeeds, and again whenever status lists a slot that this member has not dropped.
func (f *follower) keepDropping(ctx context.Context, drop func() (dropped bool)) {
	for ctx.Err() == nil {
		if drop() {
			f.inputs.Await(ctx, func(config.Inputs) bool { return len(f.slotsLeft()) > 0 })
		} else {
			syncutil.Sleep(ctx, dropInterval)
		}
	}
}

// giveUp also drops the subscriptions, so that volumes which are retained do not call the source for ever. The slots come
// first, since they need no quorum here.
func (f *follower) giveUp(ctx context.Context) {
	f.keepDropping(ctx, func() bool {
		if f.abandon(ctx, f.spec) != nil {
			return false
		}
		if state, err := f.job.LoadState(ctx); err == nil {
			_ = f.job.Unsubscribe(ctx, state) // the pod is about to stop
		}
		return true
	})
}

// retry repeats a step on this server until it succeeds, while the primary can commit. It is false if ctx has ended.
func (f *follower) retry(ctx context.Context, step func() error) bool {
	for going := true; going && f.awaitQuorum(ctx); going = syncutil.Sleep(ctx, pollInterval) {
		err := step()
		if err == nil {
			return true
		} else if ctx.Err() == nil {
			f.show(&agentapi.ImportReport{Problem: problemOf(err)})
		}
	}
	return false
}

// awaitQuorum waits until the primary can commit. Until then, what it reads may be on its own disk only.
func (f *follower) awaitQuorum(ctx context.Context) bool {
	for {
		snap, changed := f.snapshots.Watch()
		if snap.Status.Report.Writable {
			return ctx.Err() == nil
		}
		if last := f.report.Get(); last != nil && last.CaughtUp {
			waiting := *last
			waiting.CaughtUp, waiting.Message = false, "Waiting until the primary can commit"
			f.show(&waiting)
		}
		select {
		case <-ctx.Done():
			return false
		case <-changed:
		}
	}
}

// load reports whether there is a state to go on from.
func (f *follower) load(ctx context.Context) bool {
	imported := false
	loaded := f.retry(ctx, func() (err error) {
		f.state, err = f.job.LoadState(ctx)
		if imported = err == nil; errors.Is(err, pgimport.ErrNotImported) {
			return nil
		}
		return err
	})
	if loaded && !imported {
		f.show(&agentapi.ImportReport{Problem: diag.Problemf(agentapi.ReasonRetainedData, "its volume holds a database that no import "+
			"made, so clients are kept out. To use that database, remove spec.bootstrap.import. %s", startOver)})
	}
	return loaded && imported
}

// followToEnd reports whether the import has been completed. Otherwise ctx has ended.
func (f *follower) followToEnd(ctx, inTerm context.Context) bool {
	defer f.closeWatch()
	failed := false
	for going := true; going && f.awaitQuorum(ctx); going = syncutil.Sleep(ctx, pollInterval) {
		summary, err := f.step(ctx)
		if err == nil && summary != "" {
			// An edit must not cut this commit short: it could then take effect after the import had gone on following.
			final := f.state.Completed(summary)
			if err = f.job.SaveState(inTerm, final); err == nil {
				f.state = final
				f.db.Log.Info("The import is complete", "summary", summary)
				return true
			}
			if !f.load(inTerm) || f.state.Complete {
				return f.state.Complete
			}
		}
		if err != nil {
			f.closeWatch()
			f.verdict = verdict{}
		}
		// One failure may only be a session that the source has closed.
		if err != nil && failed && ctx.Err() == nil {
			f.say("", problemOf(err))
		}
		failed = err != nil
	}
	return false
}

// step polls the source once and, if the import is to end, makes one attempt at that. It returns a summary once it may.
func (f *follower) step(ctx context.Context) (summary string, _ error) {
	inherited := slices.DeleteFunc(f.state.Slots(), func(slot string) bool { return strings.HasPrefix(slot, f.spec.SlotPrefix) })
	switch {
	case !f.spec.Follow && f.spec.AcceptDataLoss:
		return f.endWithoutProof(ctx, inherited)
	case len(inherited) > 0:
		f.say("", diag.Problemf(agentapi.ReasonImportSlotLost, "its volume holds the unfinished import of another PGCluster, whose "+
			"slots it leaves alone: %s. If that PGCluster is gone, see that they are dropped at the source. %s", postgres.NameSome(inherited), startOver))
		return "", nil
	}
	if err := f.poll(ctx); err != nil {
		return "", err
	}
	if time.Since(f.schemaReadAt) >= schemaInterval {
		if err := f.readSchema(ctx); err != nil {
			return "", err
		}
		if err := f.dropOtherAttempts(ctx); err != nil && ctx.Err() == nil {
			f.db.Log.Warn("Cannot drop the slots of an earlier attempt to copy", "err", pgimport.Cause(err))
		}
	}
	switch problem := f.problem(); {
	case problem != nil:
		f.say("", problem)
	case !f.spec.Follow:
		return f.tryToEnd(ctx)
	case f.verdict.caughtUp:
		f.say("Keeping up with the source", nil)
	default:
		f.say("Catching up with the source", nil)
	}
	return "", nil
}

// problem puts DDL before the errors that it causes.
func (f *follower) problem() *consensus.Problem {
	lost := f.verdict.problem != nil && f.verdict.problem.Reason == agentapi.ReasonImportSlotLost
	if len(f.changes) == 0 || lost {
		return f.verdict.problem
	}
	return diag.Problemf(agentapi.ReasonSourceSchemaChanged, "the source's schema has changed since the copy, and logical replication "+
		"carries no DDL: %s. To go on, undo that at the source. Running the same DDL here does not help. %s",
		diag.Brief(postgres.NameSome(f.changes)), startOver)
}

func (f *follower) poll(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	if f.sourceErr != nil {
		return f.sourceErr
	}
	if f.watch == nil {
		if err := f.job.UpdateSubscriptions(ctx, f.state); err != nil {
			return err
		}
		if f.watch, err = f.job.Watch(ctx, f.state); err != nil {
			return err
		}
	}
	flushed, streams, err := f.watch.Poll(ctx)
	if err == nil {
		f.verdict = f.progress.note(time.Now(), flushed, streams)
	}
	return err
}

func (f *follower) closeWatch() {
	if f.watch != nil {
		f.watch.Close()
		f.watch = nil
	}
}

// readSchema also looks at the roles, and copies the sequences, so that they are not far behind if the source is lost.
func (f *follower) readSchema(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	changes, err := f.job.SchemaChanges(ctx, f.state)
	if err != nil {
		return err
	}
	warnings, err := f.job.RoleWarnings(ctx, f.state.Names()[0], f.inputs.Get().Catalog().Roles)
	if err != nil {
		return err
	}
	if len(changes) == 0 {
		if err := f.job.CopySequences(ctx, f.state); err != nil {
			return err
		}
	}
	f.changes, f.state.RoleWarnings, f.schemaReadAt = changes, warnings, time.Now()
	return nil
}

func (f *follower) say(message string, problem *consensus.Problem) {
	report := f.newReport(message)
	report.Problem = problem
	if last := f.report.Get(); problem != nil && (last == nil || last.Problem == nil || *last.Problem != *problem) {
		f.db.Log.Warn("The import has a problem", "reason", problem.Reason, "cause", problem.Message)
	}
	if problem != nil {
		report.CaughtUp = false
	}
	f.show(report)
}

func (f *follower) newReport(message string) *agentapi.ImportReport {
	phase := agentapi.ImportFinishing
	if f.spec.Follow {
		phase = agentapi.ImportFollowing
	}
	return &agentapi.ImportReport{
		Phase: phase, Message: message, Databases: f.state.Names(), Warnings: warningsOf(f.state),
		CaughtUp: f.verdict.caughtUp, LagBytes: f.verdict.lagBytes,
	}
}
