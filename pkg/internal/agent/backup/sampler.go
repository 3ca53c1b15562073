package backup

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/wal"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	sampleTimeout = 10 * time.Second
	// switchGrace is how long past archive_timeout the agent waits before it switches the segment itself. PostgreSQL does
	// not switch one that holds only its own bookkeeping, but a sample can end in such a segment.
	switchGrace = 3 * time.Second
)

// sampler is the state of the goroutine that samples the server.
type sampler struct {
	coverage            coverage
	session             *postgres.Session
	switchedAt, wokenAt time.Time
}

// runSampler keeps finding out how far the archive is complete, until ctx ends.
func (p *primary) runSampler(ctx context.Context) {
	var m sampler
	var errorLog diag.ErrorLog
	defer func() {
		if m.session != nil {
			m.session.Close()
		}
	}()
	for {
		sampling, cancel := context.WithTimeout(ctx, sampleTimeout)
		err := p.sample(sampling, &m)
		cancel()
		if ctx.Err() != nil {
			return
		}
		errorLog.Warn(p.log, "Cannot tell how far the archive is complete", err)
		p.updateProblem()
		delay, s := pollInterval, p.state.Get()
		if s.command != "" && s.nextMark.Time.Before(s.flushWanted) && time.Since(s.flushWanted) < failingAfter {
			delay /= 10 // somebody waits for a flush
		}
		if !p.sampleNow.Sleep(ctx, delay) {
			return
		}
	}
}

func (p *primary) sample(ctx context.Context, m *sampler) (err error) {
	if m.session == nil || m.session.Closed() {
		if m.session, err = p.db.Connect(ctx); err != nil {
			return err
		}
	}
	now := time.Now()
	commits, err := m.session.Commits(ctx)
	if err != nil {
		return err
	}
	waiting, err := p.unarchived()
	if err != nil {
		return err
	}
	// A primary that refuses clients may have been replaced, and so cannot vouch that there are no later commits.
	if p.snapshots.Get().Status.Report.Serving {
		m.coverage.add(now, commits)
	}
	archived, waitingSince := backlog(commits.Flushed, waiting)
	covered, ok := m.coverage.latestArchived(archived)
	acknowledged := p.acknowledged(covered.end)
	var s primaryState
	p.state.Change(func(state *primaryState) {
		state.archived, state.waitingSince, state.loadedCommand = archived, waitingSince, commits.ArchiveCommand
		if ok {
			state.nextMark = pgbackrest.Mark{
				Time: covered.at, Timeline: uint32(p.term), LSN: pgbackrest.LSN(covered.end),
				Acknowledged: acknowledged, Libraries: commits.Libraries,
			}
		}
		s = *state
	})
	if s.listedAt.IsZero() || s.flushDue() {
		p.maintainNow.Raise()
	}
	if s.recoveredAt.After(m.wokenAt) {
		m.wokenAt, err = now, m.session.WakeArchiver(ctx)
	}
	since, open := m.coverage.inOpenSegment(commits.Flushed)
	asked := s.flushWanted.After(m.switchedAt) && now.After(s.flushWanted)
	overdue := commits.ArchiveTimeout > 0 && now.Sub(since) > commits.ArchiveTimeout+switchGrace
	if open && s.command != "" && (asked || overdue) {
		m.switchedAt, err = now, errors.Join(err, m.session.SwitchWAL(ctx))
	}
	return err
}

// acknowledged is the position that every later primary must have, for a mark whose commits end at that LSN.
func (p *primary) acknowledged(end uint64) postgres.Point {
	switch heartbeat := p.snapshots.Get().Heartbeat; {
	case heartbeat == nil:
		return postgres.Point{}
	case len(heartbeat.Record.Voters) == 1 && heartbeat.Record.Fallback == nil:
		return postgres.Point{Timeline: uint32(p.term), LSN: end} // a lone voter acknowledges all that it commits
	default:
		return wal.Point(heartbeat.Acknowledged)
	}
}

func (p *primary) updateProblem() {
	s := p.state.Get()
	var cause error
	if s.failure != nil && time.Since(s.failingSince) > failingAfter {
		cause = s.failure
	}
	behind := p.walWaited(s) > behindAfter
	if behind && cause == nil && s.client != nil {
		cause = cmp.Or(s.pushFailure, s.client.ScriptFailure(s.waitingSince))
	}
	to, meanwhile := "", "Every member keeps its WAL meanwhile, which will fill its volume"
	if p.ledger != nil {
		to = " to " + p.name.Field()
		meanwhile = "While the other repository works, members keep WAL for this one in up to a quarter of their volumes"
		if s.needsBackup && s.skippedUpTo > 0 {
			meanwhile = "WAL was skipped to keep the volumes from filling, so this repository has a gap until its next backup"
		}
	}
	var problem *consensus.Problem
	switch certificate, refused := errors.AsType[*pgbackrest.CertificateError](cause); {
	case refused:
		problem = diag.Problemf(agentapi.ReasonArchivingFailing, "it cannot archive%s: %s. %s. %s",
			to, diag.Brief(certificate.Cause), meanwhile, certificate.Remedy)
	case cause != nil:
		problem = diag.Problemf(agentapi.ReasonArchivingFailing, "it cannot archive%s: %s. %s. %s",
			to, diag.Brief(cause.Error()), meanwhile, p.remedy())
	case behind:
		problem = diag.Problemf(agentapi.ReasonArchivingBehind, "WAL has waited to be archived%s for more than %s. %s. "+
			"Check that the repository answers, and that the network and the pod's CPU keep up with the writes", to, behindAfter, meanwhile)
	}
	if reflect.DeepEqual(problem, s.problem) {
		return
	}
	if problem != nil {
		p.log.Warn("Archiving has a problem", "reason", problem.Reason, "cause", problem.Message)
	}
	p.state.Change(func(s *primaryState) {
		s.problem = problem
		s.reportMark()
	})
	p.wake.Raise()
}
