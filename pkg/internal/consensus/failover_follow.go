package consensus

import (
	"slices"
	"time"
)

const (
	// consistencyTimeout is how long a standby may wait for WAL that it needs to become consistent, before it is cloned.
	consistencyTimeout = 5 * time.Second
	// maxRewinds allows a second try, because pg_rewind goes by the control file, which can lag behind the WAL. It may
	// then find nothing to do at first.
	maxRewinds = 2
)

// observePrimary notes whether this standby keeps up with the primary.
func (f *failover) observePrimary(v *View) {
	record, r, s, self := &f.saved.Record, f.replica, &v.Server, f.saved.Self
	progress, winner := &r.progress, f.winner(v)
	caughtUp := winner != nil && slices.Contains(winner.CaughtUp, self.ID)
	if caughtUp || s.Received > progress.received {
		progress.received, progress.at, progress.restarted = s.Received, v.Now, false
	}
	if s.Replayed != progress.replayed {
		// After a disconnect PostgreSQL replays all that it has before it streams again, however long that takes.
		progress.replayed, progress.at = s.Replayed, v.Now
	}
	if p := v.peer(record.Primary.Member); p != nil && p.PromotedInThisPod && p.Record.Term == record.Term {
		f.winnerPromoted = true
	}
	if winner == nil || s.Mode != Standby || s.Upstream == (Upstream{}) || v.DiskFull {
		progress.at = v.Now // no WAL can be expected, so this is no stall
	}
	if !s.WaitingForWAL {
		progress.waitingForWALSince = v.Now
	}
	switch {
	case s.Mode == Down || !record.Has(self):
		r.readyAt = 0
	case caughtUp && s.Upstream.Term == record.Term, record.Open && r.isReady(v):
		r.readyAt = v.Now
	}
}

// follow is the work of every member but the winner, once there is one.
func (f *failover) follow(v *View) Action {
	if action := f.openElection(v); action != nil {
		return action
	}
	r, s, winner := f.replica, &v.Server, f.winner(v)
	winnerLacksWAL := f.lacksAcknowledgedWAL(winner)
	if winnerLacksWAL {
		f.report(ReasonCommitsMissing, "the primary %s lacks commits up to %s that were acknowledged, so this member "+
			"keeps its data and does not follow. See what each member holds, and choose one with: %s",
			winner.Self.Member, f.saved.Acknowledged, v.Config.PromoteCommand)
		winner = nil
	}
	if r.isRebuilding() {
		return r.continueRebuild(v, winner)
	}
	if action := r.turnAwayWriters(v); action != nil {
		return action
	}
	if f.saved.Data == DataCopied && r.failsToStart(v) {
		if action := r.beginRebuild(v, winner, byClone); action != nil {
			return action
		}
	}
	if f.saved.PromotedByHand { //rule:promoted-by-hand-is-cloned
		if action := f.replaceDiverged(v, winner, f.saved.Timeline, byClone); action != nil {
			return action
		}
		winner = nil // meanwhile it stays fenced, and can report in an election
	}
	if s.Mode != Down && s.Upstream.Term == f.saved.Record.Term && !winnerLacksWAL {
		return r.keepStreaming(v, winner)
	}
	if action, fenced := r.fence(v); action != nil || winner == nil || !fenced && !s.WaitingForWAL {
		return action
	}
	return f.join(v, winner)
}

// join starts to stream if this member holds nothing that the winner lacks. A diverged standby must never connect:
// it would report its own LSN, and the primary would take that as confirmation of commits that the standby lacks.
func (f *failover) join(v *View, winner *Peer) Action {
	term, s := f.saved.Record.Term, &v.Server
	switch {
	case !s.Fenced && f.saved.Followed != term:
		// Without a position it cannot be compared with the winner, and it needs more WAL to get one.
		if v.Now-max(f.replica.progress.waitingForWALSince, f.termStartedAt) < consistencyTimeout {
			return nil
		}
		return f.replaceDiverged(v, winner, f.saved.Followed, byClone)
	case !s.Fenced || winner.History.Contains(s.Position): //rule:history-checked-before-following
		if f.saved.Followed != term {
			f.saved.Followed = term
			return f.save()
		}
		return Follow{Upstream: f.replica.upstream(winner)}
	case s.Position.Timeline >= term: //rule:standby-ahead-is-kept
		// For a moment the primary's last heartbeat can be older than the WAL that it sent here.
		if v.Now-f.startedAt > stallReportAfter {
			f.report(ReasonAheadOfPrimary, "its WAL goes beyond that of the primary %s, whose volume may be an older "+
				"snapshot. Nothing is erased, since either may hold the only copy of some commits. "+
				"See AheadOfPrimary in the runbooks", winner.Self.Member)
		}
		return nil
	case f.replica.rewinds >= maxRewinds:
		return f.replaceDiverged(v, winner, s.Position.Timeline, byClone)
	default:
		return f.replaceDiverged(v, winner, s.Position.Timeline, byRewind)
	}
}

// replaceDiverged begins to replace data that ends on that timeline. It sets the data aside instead, if it may hold
// commits that a client saw succeed and that the winner lacks.
func (f *failover) replaceDiverged(v *View, winner *Peer, timeline Term, method rebuildMethod) Action {
	// An interrupted promotion leaves a former primary on another timeline than the one that it has led.
	wasPrimary := timeline == f.saved.Led || f.saved.Led > f.saved.Followed
	if timeline < f.saved.Record.DataLossTerm || //rule:diverged-data-is-set-aside
		v.CancelUnsafe && wasPrimary { //rule:cancelled-commit-is-set-aside
		method = bySettingAside
	}
	return f.replica.beginRebuild(v, winner, method)
}
