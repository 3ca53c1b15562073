// Package source connects a standby cluster to its source, which is a PostgreSQL server or another cluster's archive. On
// the cluster's leader, it copies the source, polls it, and measures the replication lag.
package source

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/restore"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	// failingAfter is how long the source may be unreachable before that is a problem.
	failingAfter = 10 * time.Second
	// A cluster has caught up while its lag is within these. An archive's mark trails its source by a minute and a half.
	serverLagLimit  = 30 * time.Second
	archiveLagLimit = 3 * time.Minute
)

// Follower is this member's view of the source. Only one goroutine may use it.
type Follower struct {
	db       postgres.Instance
	restorer restore.Restorer
	inputs   config.Reader
	// started is the zero of consensus.Time.
	started time.Time
	wake    syncutil.Signal

	// stopPoller is set while a goroutine polls the source that spec names.
	stopPoller func()
	spec       spec
	// detachedIn is the term in which this member left the source.
	detachedIn consensus.Term
	lag        lagGauge

	// These two are shared with the poller.
	status   syncutil.Value[status]
	replayed atomic.Uint64
}

// New does not poll yet. The follower raises wake after each poll.
func New(restorer restore.Restorer, inputs config.Reader, started time.Time, wake syncutil.Signal) *Follower {
	return &Follower{db: restorer.DB, restorer: restorer, inputs: inputs, started: started, wake: wake}
}

func (f *Follower) stopPolling() {
	if f.stopPoller != nil {
		f.stopPoller()
		f.stopPoller = nil
	}
}

// Observe polls the source while this member leads a standby cluster, and returns what consensus needs to know of it.
func (f *Follower) Observe(ctx context.Context, saved consensus.Saved) consensus.Source {
	current, record := specOf(f.inputs.Get()), saved.Record
	if !record.Standby || record.Primary != saved.Self || f.detachedIn == record.Term {
		f.stopPolling()
		return consensus.Source{}
	}
	if f.stopPoller == nil || !reflect.DeepEqual(current, f.spec) {
		sameSource := f.stopPoller != nil && current.sameSource(f.spec)
		f.stopPolling()
		// Even for the same source, a request to promote must be judged by a poll that began after it.
		f.status.Change(func(s *status) {
			s.history, s.polled = nil, false
			if !sameSource {
				*s, f.lag = status{}, lagGauge{began: time.Now()}
			}
		})
		ctx, cancel := context.WithCancel(ctx)
		p := &poller{
			db: f.db, host: f.restorer.Host, spec: current, self: saved.Self.ID, systemID: record.SystemID,
			status: &f.status, replayed: &f.replayed, wake: f.wake,
		}
		var polling sync.WaitGroup
		polling.Go(func() { p.run(ctx) })
		f.spec, f.stopPoller = current, func() { cancel(); polling.Wait() }
	}
	s := f.status.Get()
	return consensus.Source{
		Promote: current.Promote, AcceptLoss: current.AcceptDataLoss, Archive: current.Archive != nil, Settled: s.polled,
		History: s.history, InRecovery: s.inRecovery, Gone: s.walGone, StoppedAt: current.SourceStoppedAt,
		Writable: current.Server != nil && !s.closed,
		At:       max(s.at.Sub(f.started), -24*time.Hour), // the bound keeps the zero time from overflowing later sums
	}
}

// Settings make PostgreSQL follow the source.
func (f *Follower) Settings() postgres.Settings { return f.status.Get().settings }

// NoteReplay takes the local server's progress, and gives it the history file of an archive's timeline if it lacks that.
func (f *Follower) NoteReplay(ctx context.Context, session *postgres.Session, replayed consensus.LSN, timelines []uint32) (err error) {
	if f.stopPoller == nil {
		return nil
	}
	f.replayed.Store(uint64(replayed))
	if f.lag.completeAt.IsZero() {
		if f.lag.lastCommit, err = session.LastReplayedCommit(ctx); err != nil {
			return err
		}
	}
	s := f.status.Get()
	if timeline := uint32(s.history.End().Timeline); s.historyFile != "" && !slices.Contains(timelines, timeline) {
		return f.db.Data.LearnHistory(timeline, s.historyFile)
	}
	return nil
}

// Report updates the lag, and reports on the source. Lag is nil on all but the leader of a standby cluster. recopyErr is
// the error of the last Recopy, if that failed.
func (f *Follower) Report(member string, server consensus.Server, recopyErr error) (report agentapi.StandbyReport, _ *agentapi.Lag) {
	if f.stopPoller == nil {
		return report, nil
	}
	now, s, own, limit := time.Now(), f.status.Get(), server.History.End(), serverLagLimit
	if f.spec.Archive != nil {
		limit = archiveLagLimit
	}
	f.lag.update(now, s.history, s.at, own)
	switch theirs := s.history.End().Timeline; {
	case s.err != nil && (isRefused(s.err) || now.Sub(s.failingSince) > failingAfter):
		report.Problem = f.spec.problem(s.err)
	case recopyErr != nil:
		report.Problem = f.spec.problem(recopyErr)
	case theirs != 0 && theirs < own.Timeline && now.Sub(f.lag.completeAt) > limit:
		report.Problem = f.spec.problem(refusef("it is on timeline %d, and this copy on %d, so it may be a former primary. "+
			"Nothing is erased. Point spec.standby at the current one", theirs, own.Timeline))
	case now.Sub(f.lag.movedAt) > 2*gapAfter:
		report.Problem = diag.Problemf(agentapi.ReasonSourceStalled,
			"the source has WAL that is not replayed here. The log of %s has the cause", member)
	}
	report.Remedy = s.remedy
	lag := f.lag.duration(now)
	report.CaughtUp = report.Problem == nil && server.Mode == consensus.Standby && !f.lag.completeAt.IsZero() && lag <= limit
	return report, &agentapi.Lag{
		Seconds: lag.Seconds(), Bytes: uint64(f.lag.sourceEnd - min(f.lag.sourceEnd, f.lag.replayed)), Connected: s.history != nil,
	}
}

// Server is the part of the local PostgreSQL that Detach needs.
type Server interface {
	Stop(context.Context) error
	Fence(context.Context) error
}

// Detach disconnects the leader from the source for the rest of the term, and drops its slot there.
func (f *Follower) Detach(ctx context.Context, saved consensus.Saved, server Server) error {
	f.stopPolling()
	f.detachedIn = saved.Record.Term
	if f.spec.Server == nil {
		return server.Stop(ctx) // a restore_command may be running, and only a stop is sure to end it
	}
	if err := server.Fence(ctx); err != nil || f.spec.Server.Slot == "" {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout/2)
	defer cancel()
	if err := f.db.DropRemoteSlot(ctx, f.spec.remote(saved.Self.ID)); err != nil {
		f.db.Log.Warn("Leaving the slot at the source, where it retains WAL until you drop it", "slot", f.spec.Server.Slot, "err", err)
	}
	return nil
}
