package agent

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/bootstrap"
	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/importer"
	"github.com/howdah-operator/howdah/pkg/internal/agent/kubeclient"
	"github.com/howdah-operator/howdah/pkg/internal/agent/pgconf"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	// stepTimeout bounds an action that is a few SQL statements.
	stepTimeout = 10 * time.Second
	// copyStallTimeout is how long a clone or a rewind may make no progress.
	copyStallTimeout = 30 * time.Second
)

// describe gives an action's name and details for the log.
func describe(action consensus.Action) (string, []any) {
	name := reflect.TypeOf(action).Name()
	switch a := action.(type) {
	case consensus.Save:
		record := a.State.Record
		return name, []any{
			"term", record.Term, "revision", record.Revision, "data", a.State.Data, "enforcedAcks", a.State.Enforced.RequiredStandbys,
		}
	case consensus.UpdateLease:
		return name, []any{"record", a.To}
	}
	if reflect.TypeOf(action).NumField() == 0 {
		return name, nil
	}
	return name, []any{"action", action}
}

// act carries out one action, and tells consensus how it went.
func (a *agent) act(ctx context.Context, action consensus.Action) error {
	switch action.(type) {
	case consensus.Save, consensus.StartPrimary, consensus.StartStandby, consensus.Promote, consensus.AdoptWAL:
		defer a.watchdog.BeginWrite()()
	}
	var outcome consensus.Outcome
	a.termTimer.begin(a.member.Saved().Record.Term, action)
	err := a.perform(ctx, action, &outcome)
	a.termTimer.end(a.Log, action, err)
	outcome.Err = err
	if a.failures.note(action, err) {
		name, _ := describe(action)
		a.Log.Warn(name+" failed", "err", err)
	}
	a.member.Done(a.now(), action, outcome)
	return err
}

func (a *agent) perform(ctx context.Context, action consensus.Action, outcome *consensus.Outcome) (err error) {
	saved := a.member.Saved()
	// These actions have timeouts of their own, or must not be interrupted.
	switch action := action.(type) {
	case consensus.Save:
		return a.lock.Save(action.State)
	case consensus.UpdateLease:
		// An update may wait long for a webhook, and must not keep this voter from an election that another has opened.
		began, superseded := time.Now(), a.newerTerm(saved.Record.Term)
		ctx, done := syncutil.CancelWhen(ctx, 0, func() bool { return time.Since(began) > kubeclient.MaxReadTimeout && superseded() })
		defer done()
		return a.kube.UpdateLease(ctx, action)
	case consensus.Stop:
		if !action.Clean {
			return a.server.Abort(ctx)
		}
		defer a.server.StopArchiving(ctx)()
		defer a.server.AwaitConsumers(action.AwaitConsumers)()
		return a.withPoolersPaused(ctx, func() error { return a.server.Stop(ctx) })
	case consensus.HandOver:
		defer a.server.StopArchiving(ctx)()
		return a.handOver(ctx, action)
	case consensus.DropHistory:
		if err := a.server.Stop(ctx); err != nil {
			return err
		}
		return a.db.Data.DropHistories(uint32(action.After))
	case consensus.SetAside:
		return a.volume.SetAside(ctx, a.db)
	case consensus.RestoreOld:
		return a.volume.MoveBack(ctx, a.db, volume.OldName)
	case consensus.EraseOld:
		return a.volume.Discard(ctx, a.db, volume.OldName)
	case consensus.AdoptWAL:
		if err := a.upgrade.UndoInterrupted(ctx, saved); err != nil { // it may have been kept while the WAL volume was lost
			return err
		}
		return a.lock.AdoptWAL(ctx, a.db, action)
	case consensus.MoveWAL:
		return a.moveWAL(ctx)
	case consensus.Initialize, consensus.PrepareCopy, consensus.Clone, consensus.Rewind, consensus.Recopy:
		return a.provideData(ctx, action, outcome)
	case consensus.Upgrade:
		return a.runUpgrade(ctx, action.Attempt, outcome)
	case consensus.LinkUpgrade:
		ctx, done := syncutil.CancelWhen(ctx, 0, a.newerTerm(saved.Record.Term), a.stopping.Load, a.silent(saved.Record.Primary.Member))
		defer done()
		a.server.ResetFailures()
		return a.upgrade.Link(ctx, action.Address, saved)
	case consensus.Abandon:
		return a.upgrade.Undo(ctx)
	case consensus.Adopt:
		return a.upgrade.Adopt(ctx, saved)
	case consensus.KeepPreUpgrade:
		return a.upgrade.KeepPreUpgrade(ctx, saved)
	case consensus.RestorePreUpgrade:
		return a.upgrade.RestorePreUpgrade(ctx, saved)
	case consensus.ErasePreUpgrade:
		return a.upgrade.ErasePreUpgrade(ctx, saved)
	}

	// The rest are short, and pointless once a later term has begun.
	ctx, done := syncutil.CancelWhen(ctx, stepTimeout, a.newerTerm(saved.Record.Term))
	defer done()
	switch action := action.(type) {
	case consensus.StartStandby:
		return a.server.StartStandby(ctx, saved.Self.ID, consensus.Upstream{})
	case consensus.FollowSource:
		return a.server.StartStandby(ctx, saved.Self.ID, action.Upstream)
	case consensus.Detach:
		return a.source.Detach(ctx, saved, a.server)
	case consensus.StartPrimary:
		return a.server.StartPrimary(ctx, saved.Self.ID, action.Enforce)
	case consensus.Fence:
		return a.server.Fence(ctx)
	case consensus.Follow:
		if err := a.relay.SetUpstream(action.Upstream); err != nil {
			return err
		}
		return a.server.Follow(ctx, action.Upstream)
	case consensus.Promote:
		return a.server.Promote(ctx, action.Enforce)
	case consensus.Enforce:
		return a.server.Enforce(ctx, action)
	case consensus.Barrier:
		outcome.LSN, err = a.server.Barrier(ctx, action)
		return err
	case consensus.Admit:
		return a.server.Admit(ctx)
	case consensus.ShutOut:
		return a.server.ShutOut(ctx)
	}
	return fmt.Errorf("the agent cannot carry out a %T", action)
}

// provideData carries out the actions that create or copy a data directory, which may take hours.
func (a *agent) provideData(ctx context.Context, action consensus.Action, outcome *consensus.Outcome) (err error) {
	saved := a.member.Saved()
	if err := a.server.Preflight(); err != nil {
		return err
	}
	conditions := []func() bool{a.newerTerm(saved.Record.Term), a.stopping.Load}
	if _, dataIntact := action.(consensus.PrepareCopy); dataIntact {
		conditions = append(conditions, a.silent(saved.Record.Primary.Member)) // this voter may be needed for an election
	}
	ctx, done := syncutil.CancelWhen(ctx, 0, conditions...)
	defer done()
	primaryAt := func(from consensus.Upstream) postgres.Source {
		return postgres.Source{
			Host: from.Address, Slot: pgconf.SlotName(saved.Self.ID), Timeout: copyStallTimeout, Relayed: from.Via == consensus.ViaRelay,
			Identity: postgres.Identity{SystemID: saved.Record.SystemID, Timeline: uint32(from.Term)},
		}
	}
	switch action := action.(type) {
	case consensus.Initialize:
		*outcome, err = a.bootstrapper(saved).Run(ctx)
	case consensus.PrepareCopy:
		if err = a.relay.SetUpstream(action.From); err == nil {
			err = a.db.Prepare(ctx, primaryAt(action.From))
		}
	case consensus.Clone:
		a.server.ResetFailures()
		if err = a.relay.SetUpstream(action.From); err == nil && action.KeepOld {
			err = a.volume.KeepOld(ctx, a.db)
		}
		if err == nil {
			err = a.clone(ctx, primaryAt(action.From))
		}
	case consensus.Recopy:
		a.server.ResetFailures()
		err = a.source.Recopy(ctx, saved, a.publishLag)
	case consensus.Rewind:
		a.server.ResetFailures()
		var changed bool
		if changed, err = a.db.Rewind(ctx, primaryAt(action.From)); !changed {
			err = fmt.Errorf("%w: %w", consensus.ErrUnchanged, err)
		}
	}
	return err
}

func (a *agent) bootstrapper(saved consensus.Saved) bootstrap.Bootstrapper {
	return bootstrap.Bootstrapper{
		Restorer: a.restorer(), Repository: a.Repository(a.db), Inputs: a.inputs, Show: a.publishBootstrap, Log: a.Log,
		CopySource: func(ctx context.Context, in config.Inputs, begun func()) (string, *consensus.Problem) {
			return a.source.Copy(ctx, in, saved, begun)
		},
		Import: func(ctx context.Context, in config.Inputs, begun func()) (string, *consensus.Problem) {
			return a.importer.Copy(ctx, in, saved.Record, a.server.UntriedSettings(in), begun)
		},
		ImportEdited: importer.Edited,
		Branch: func(ctx context.Context, in config.Inputs, begun func()) (consensus.Outcome, *consensus.Problem) {
			return a.branch.Copy(ctx, in, a.server.UntriedSettings(in), begun)
		},
	}
}

// moveWAL goes on in a later term, since this member can vote only once PostgreSQL has started.
func (a *agent) moveWAL(ctx context.Context) error {
	moving, done := syncutil.CancelWhen(ctx, 0, a.stopping.Load)
	var probing sync.WaitGroup
	defer func() { done(); probing.Wait() }()
	probing.Go(func() { a.watchdog.ProbeDisk(moving) }) // so that a primary resigns if a disk hangs
	return a.lock.MoveWAL(moving, a.db)
}

func (a *agent) runUpgrade(ctx context.Context, attempt consensus.Attempt, outcome *consensus.Outcome) (err error) {
	saved, settings := a.member.Saved(), a.server.UserSettings()
	upgrading, done := syncutil.CancelWhen(ctx, 0, a.newerTerm(saved.Record.Term), a.stopping.Load)
	var probing sync.WaitGroup
	defer func() { done(); probing.Wait() }()
	probing.Go(func() { a.watchdog.ProbeDisk(upgrading) }) // so that the member resigns if its disk hangs
	if *outcome, err = a.upgrade.Run(upgrading, attempt, saved, settings); err != nil {
		return errors.Join(err, a.upgrade.Undo(ctx)) // the undo must run even if the upgrade was cancelled
	}
	return nil
}
