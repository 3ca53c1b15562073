package agent

import (
	"context"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/kubeclient"
	"github.com/howdah-operator/howdah/pkg/internal/agent/poolers"
	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// The planned ways to stop a primary: for a switchover, for a restart in place, and when the pod ends.

const (
	// checkpointTimeout bounds the checkpoint before a stop, and lastWALTimeout the archiving after one. With the shutdown
	// itself, each fits the pod's grace period.
	checkpointTimeout = 20 * time.Second
	lastWALTimeout    = 20 * time.Second
	// lastReportTimeout is how long an agent stays for its last report to reach its pod.
	lastReportTimeout = 2 * time.Second
)

// handOver stops the primary for a switchover.
//
// kube-proxy pauses after each change, and then applies all that has changed meanwhile. So the successor first leaves the
// standbys' Service, which begins a pause. Clients write until that is nearly over, and the primary's Service then moves
// in one sync.
func (a *agent) handOver(ctx context.Context, action consensus.HandOver) error {
	superseded := a.newerTerm(a.member.Saved().Record.Term)
	steps := diag.NewSteps(time.Now())
	defer steps.Log(a.Log, "Steps of the handover")
	a.poolers.Warn()
	defer a.poolers.Release()
	poolersWarned := time.After(poolers.ReplyTimeout - kubeclient.BatchDelay)
	a.kube.AwaitIdleProxy(ctx)
	steps.End("wait for earlier changes of Services", time.Now())
	a.checkpointBeforeStop(ctx, superseded)
	steps.End("checkpoint", time.Now())
	<-poolersWarned
	if superseded() {
		return syncutil.ErrSuperseded
	}
	a.warnOfLabel(a.kube.SetRoles(ctx, map[string]string{action.Successor: ""}))
	syncutil.Sleep(ctx, kubeclient.BatchDelay)

	// If the pod is stopping, go on even without the API server: the peers may still be able to open the election.
	errRead := a.kube.Read(ctx)
	steps.End("wait for kube-proxy", time.Now())
	switch {
	case superseded():
		return syncutil.ErrSuperseded
	case errRead != nil && !a.stopping.Load():
		return errRead
	}
	return a.withPoolersPaused(ctx, func() error {
		steps.End("pause poolers", time.Now())
		if superseded() {
			return syncutil.ErrSuperseded
		}
		if errRead == nil {
			go a.movePrimaryService(ctx, action.Successor)
		}
		err := a.server.StopWaitingFor(ctx, action.Answering)
		steps.End("shutdown", time.Now())
		return err
	})
}

// movePrimaryService adds before it removes, in case kube-proxy applies only the first change at once.
func (a *agent) movePrimaryService(ctx context.Context, successor string) {
	a.warnOfLabel(a.kube.AddToPrimaryService(ctx, successor))
	a.kube.AwaitEndpointSlice(ctx)
	a.warnOfLabel(a.kube.SetRoles(ctx, map[string]string{a.Pod: ""}))
}

func (a *agent) warnOfLabel(err error) {
	if err != nil {
		a.Log.Warn("Cannot set a role label; the next primary will", "err", err)
	}
}

// restartInPlace restarts the primary with no election. To consensus it looks like a crash after which the member could
// not resign: it keeps its synchronous quorum, and needs a new barrier before it admits clients. Its heartbeats go on
// meanwhile, so no standby opens an election.
func (a *agent) restartInPlace(ctx context.Context) {
	enforce, parameters := a.server.TakeRestartRequest()
	superseded := a.newerTerm(enforce.Term)
	a.Log.Info("Restarting in place", "parameters", parameters)
	a.checkpointBeforeStop(ctx, superseded)
	if a.stopping.Load() || superseded() {
		return
	}
	if a.act(ctx, consensus.Stop{Clean: true}) == nil && !superseded() {
		_ = a.act(ctx, consensus.StartPrimary{Enforce: enforce}) // consensus deals with a server that stays down
	}
}

// checkpointBeforeStop leaves little work for the shutdown's own checkpoint, which clients must wait for.
func (a *agent) checkpointBeforeStop(ctx context.Context, superseded func() bool) {
	ctx, done := syncutil.CancelWhen(ctx, checkpointTimeout, superseded)
	defer done()
	if err := a.db.Checkpoint(ctx); err != nil {
		a.Log.Warn("Stopping without a checkpoint first", "err", err)
	}
}

// withPoolersPaused calls stop, which stops PostgreSQL. If that is a serving primary, the poolers first hold their clients.
func (a *agent) withPoolersPaused(ctx context.Context, stop func() error) error {
	if !a.snapshots.Get().Notice(a.Pod).Serves {
		return stop()
	}
	defer a.poolers.Release()
	if late := a.poolers.Pause(ctx); len(late) > 0 {
		a.Log.Warn("Stopping without these poolers, which are silent or still in a transaction", "poolers", late)
	}
	if err := stop(); err != nil {
		return err
	}
	// The loop would publish this only after the release, and the poolers would resume in between.
	a.snapshots.Change(func(s *snapshot.Snapshot) { s.Status.Report.Serving, s.Status.Report.Writable = false, false })
	return nil
}

// finishArchive archives the WAL that a stopped primary has left, since its volume may never be used again. It gives way
// to a successor, which then does that itself.
func (a *agent) finishArchive(ctx context.Context) {
	saved := a.member.Saved()
	wasLastPrimary := saved.Led != 0 && saved.Followed <= saved.Led
	dataCurrent := saved.Data == consensus.DataConsistent && saved.Upgraded == nil && saved.SystemID == saved.Record.SystemID
	drain := a.archiver.Drainer(saved, saved.Led)
	if drain == nil || !wasLastPrimary || !dataCurrent || a.archiveFindings.ArchiveAhead {
		return
	}
	ctx, done := syncutil.CancelWhen(ctx, lastWALTimeout, func() bool {
		return slices.ContainsFunc(a.peers.View(), func(p consensus.Peer) bool {
			return a.peers.Hears(p) && p.Record.Term > saved.Led && len(p.History) > 0 && !p.Stopping
		})
	})
	defer done()
	const electionTime = 2 * time.Second
	if saved.Record.Term > saved.Led && !syncutil.Sleep(ctx, electionTime) {
		return
	}
	drained, err := drain(ctx)
	if err != nil {
		a.Log.Warn("Leaving WAL on the volume that has not been archived", "err", err)
	}
	complete := slices.DeleteFunc(drained, func(name agentapi.RepositoryName) bool {
		return slices.Contains(a.archiveFindings.NeedsBackup, name)
	})
	if _, _, clean := a.db.CleanShutdown(ctx); !clean || saved.Record.Term != saved.Led || len(complete) == 0 {
		return
	}
	// This lets status say of a hibernated cluster that every commit can be restored.
	a.snapshots.Change(func(s *snapshot.Snapshot) {
		s.Status.Report.Backup.Complete = slices.Contains(complete, agentapi.FirstRepository)
		s.Status.Report.SecondBackup.Complete = slices.Contains(complete, agentapi.SecondRepository)
	})
	ctx, cancel := context.WithTimeout(ctx, lastReportTimeout)
	defer cancel()
	a.kube.AwaitReport(ctx, a.snapshots.Get().Report())
}
