package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

const (
	// With nothing to do, the loop waits for a tenth of the time since its last action, within these bounds. So it reacts
	// quickly during a failover, and costs little when idle. Any event wakes it sooner.
	minWait = 5 * time.Millisecond
	maxWait = 500 * time.Millisecond
	// deadlineWait is the upper bound while a deadline is near.
	deadlineWait = 25 * time.Millisecond
	// retryWait is the lower bound after an action that failed.
	retryWait = 20 * time.Millisecond
	// barrierWait is how long a new primary puts off routine work while clients wait for its barrier to pass.
	barrierWait = 500 * time.Millisecond
	// pollInterval spaces out reads of the leader record while the watch on the Lease may be dead.
	pollInterval = 500 * time.Millisecond
	// observeTimeout is generous, since a query that times out costs the agent its session on a server that is busy.
	observeTimeout = 5 * time.Second
)

var (
	errDataErased   = errors.New("the data directory or its WAL was erased; starting again as a new member")
	errOtherVersion = errors.New("the leader record names the pod's other version of PostgreSQL")
)

// loop runs until consensus says to exit.
func (a *agent) loop(ctx context.Context) error {
	var lastAction string
	var actedAt, polledAt consensus.Time
	for {
		if a.needsOtherVersion() {
			return errOtherVersion
		}
		view, err := a.observe(ctx)
		if err != nil {
			return err
		}
		plan := a.member.Next(view)
		a.publish(view, plan)
		a.upgrade.Tidy(ctx, a.member.Saved(), view.Server.Admitting)
		if plan.Poll && view.Now-polledAt > pollInterval {
			polledAt = view.Now
			a.kube.Reread()
		}

		var delay time.Duration
		switch plan.Action.(type) {
		case consensus.Exit:
			a.Log.Info("Exiting")
			return nil
		case nil:
			if !awaitsBarrier(view.Server) || view.Now-actedAt > barrierWait {
				a.maintain(ctx, view, plan)
			}
			delay = min(max((view.Now-actedAt)/10, minWait), maxWait)
			if plan.DeadlineNear {
				delay = min(delay, deadlineWait)
			}
		default:
			name, details := describe(plan.Action)
			action := fmt.Sprint(name, details)
			repeated := action == lastAction
			if !repeated {
				a.Log.Info(name, details...)
				lastAction, actedAt = action, view.Now
			}
			err := a.act(ctx, plan.Action)
			if err == nil && !repeated {
				continue
			}
			delay = min(max((a.now()-actedAt)/10, minWait), maxWait)
			if err != nil {
				delay = max(delay, retryWait)
			}
		}
		if err := a.wait(ctx, delay); err != nil {
			return err
		}
	}
}

func awaitsBarrier(server consensus.Server) bool {
	return server.Mode == consensus.Primary && !server.Admitting && server.Enforcing.RequiredStandbys > 0
}

// wait returns after the delay, an event, or one request that it has served.
func (a *agent) wait(ctx context.Context, delay time.Duration) error {
	select {
	case <-a.wake:
	case <-time.After(delay):
	case <-a.Reload:
		a.server.Reload()
	case call := <-a.calls:
		view, err := a.observe(ctx)
		call(ctx, view)
		return err
	}
	return nil
}

func (a *agent) observe(ctx context.Context) (consensus.View, error) {
	saved, cluster := a.member.Saved(), a.inputs.Get().Consensus()
	cluster.PromoteCommand = fmt.Sprintf("howdah promote %s MEMBER -n %s", a.Cluster, a.Namespace)
	members := append(slices.Clone(cluster.Members), a.Pod)
	for _, voter := range saved.Record.Voters {
		members = append(members, voter.Member)
	}
	a.peers.ListenTo(ctx, members)
	a.kube.WatchPods(ctx, members)
	sourceView := a.source.Observe(ctx, saved)

	observing, done := syncutil.CancelWhen(ctx, observeTimeout, a.newerTerm(saved.Record.Term))
	server := a.server.Observe(observing, saved.Record)
	done()
	var err error
	if server.Mode == consensus.Down && saved.Data == consensus.DataConsistent && saved.Upgraded == nil {
		if erased, _ := a.db.Data.Empty(); erased || a.WALDir != "" && a.db.Data.WALMissing() { // otherwise the start fails
			err = errDataErased
		}
	}
	view := consensus.View{
		Config: cluster, Read: a.kube.LastRead(), Peers: a.peers.View(), Server: server, Source: sourceView,
		Pod: a.PodUID, Labelled: a.kube.MayHavePrimaryLabel(saved.Pod == a.PodUID),
		Stopping: a.stopping.Load(), DiskFull: a.volume.Full(),
		LastResort: a.server.CollationProblem() != nil, CancelUnsafe: a.server.LibraryMissing(),
		Upgrade: a.upgrade.Ready(), SpareID: volume.NewIdentity(), VolumePending: true, WAL: a.lock.ObserveWAL(server.Mode),
	}
	view.ArchiveMayBeAhead = a.staleCheck.Poll(ctx, saved.Record, server)
	view.HoldClients = a.server.FirstCollationCheckPending() || a.staleCheck.Problem(view.Peers, server, saved.SystemID) != nil ||
		a.tasks.Pending()
	if claims := a.kube.Claims(); claims != nil {
		// The likely cause of an error is a full disk, which is reported by itself.
		view.Volume, view.VolumePending = claims.Data, a.tasks.MarkIfCopy(saved, claims.Data) != nil
		view.WAL.Claim, view.WAL.Accepted = claims.WAL, claims.WALAccepted
		view.WAL.AcceptCommand = fmt.Sprintf("kubectl annotate pvc %s -n %s --overwrite %s=%s && kubectl delete pod %s -n %[2]s",
			naming.WALClaim(a.Pod), a.Namespace, naming.AnnotationAcceptWAL, claims.WAL, a.Pod)
	}
	view.Now = a.now()
	return view, err
}

// maintain does the routine work on a healthy server, when consensus has no action for it.
func (a *agent) maintain(ctx context.Context, view consensus.View, plan consensus.Plan) {
	record := a.member.Saved().Record
	primary := view.Server.Mode == consensus.Primary
	following := view.Server.Mode == consensus.Standby && view.Server.Upstream.Term == record.Term
	switch {
	case !primary && !following:
		return
	case a.server.RestartRequested() && following:
		_ = a.act(ctx, consensus.Stop{Clean: true}) // this is a standby cluster's leader, which consensus starts again
		return
	case a.server.RestartRequested():
		a.restartInPlace(ctx)
		return
	case following && a.server.LimitsTooLow():
		// A failover in the middle of a rollout can cause this. The next start takes the limits that the WAL needs.
		a.Log.Warn("Restarting, since the primary has higher limits")
		_ = a.act(ctx, consensus.Stop{Clean: true}) // a failure is logged, and the stop is tried again
		return
	}
	if primary {
		a.server.PollCatalog(ctx)
	}
	if plan.Writable {
		a.upgrade.Poll(ctx, record, a.server.Slots())
	}
	if following {
		a.upgrade.PollStandby(ctx, record)
	}
	var leader *agentapi.Heartbeat
	if last := a.peers.LastHeartbeat(record.Primary.Member); following && last != nil && last.Record.Term == record.Term {
		leader = last
	}
	step, done := syncutil.CancelWhen(ctx, stepTimeout, a.newerTerm(record.Term))
	defer done()
	a.maintenance.Warn(a.Log, "Routine maintenance failed", a.server.Maintain(step, ctx, primary, plan.Slots, leader))
}

// needsOtherVersion reports whether an upgrade, or its rollback, has switched to the pod's other installation.
func (a *agent) needsOtherVersion() bool {
	saved := a.member.Saved()
	_, installed := a.installations.For(saved.Record.Major)
	return installed && saved.Record.Major != a.db.Version.Major && saved.Upgraded == nil && !a.server.Running() && !a.stopping.Load()
}

// newerTerm returns a condition, for any goroutine, that holds once the Lease or a peer shows a later term.
func (a *agent) newerTerm(term consensus.Term) func() bool {
	saved := a.member.Saved()
	later := func(r consensus.Record) bool {
		return saved.Awaiting == "" && r.Lease == saved.Record.Lease && r.Term > term
	}
	return func() bool {
		return later(a.kube.LastRead().Record) ||
			slices.ContainsFunc(a.peers.View(), func(p consensus.Peer) bool { return later(p.Record) })
	}
}

// silent returns a condition that holds once a member has not been heard for the detection timeout.
func (a *agent) silent(member string) func() bool {
	return func() bool {
		return !slices.ContainsFunc(a.peers.View(), func(p consensus.Peer) bool { return p.Self.Member == member && a.peers.Hears(p) })
	}
}
