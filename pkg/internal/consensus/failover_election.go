package consensus

import (
	"cmp"
	"slices"
	"time"
)

// successorTimeout is how long a voter that could win waits for the standby that a switchover has chosen.
const successorTimeout = 3 * time.Second

// election is a member's state in an open election.
type election struct {
	// reports are the voters' positions. They stay valid when their senders fall silent, because a member that has
	// reported never again confirms a commit of an older term.
	reports map[Voter]Position
	// eligibleAt is when this member first had enough reports to win.
	eligibleAt Time
}

// suspicion says why this voter wants the primary replaced. It is empty if it does not.
func (f *failover) suspicion(v *View) Cause {
	record := &f.saved.Record
	if record.Open || record.SystemID == "" || f.leads() || !record.Has(f.saved.Self) || v.Server.Mode != Standby {
		return ""
	}
	p := v.peer(record.Primary.Member)
	switch {
	case p == nil || p.Heard < f.winnerKnownAt && !p.Gone:
		if v.Now-f.winnerKnownAt >= v.Config.TimeoutFor(p) {
			return CauseSilent
		}
	case p.Self != record.Primary:
		return CauseSilent // it came back on another volume
	case p.Resigned != "" && p.Record.Term == record.Term:
		return p.Resigned
	case p.Gone:
		return CauseCrashed
	case !v.hears(p):
		return CauseSilent
	case !f.winnerPromoted && v.Now-f.winnerKnownAt > 2*HungTimeout(v.Config.Timeout):
		// It had replayed all its WAL before it won, so promotion should be quick. Its disk or its server is stuck.
		return CauseHung
	}
	return ""
}

// openElection opens an election once enough voters to decide it suspect the primary.
func (f *failover) openElection(v *View) Action {
	record := &f.saved.Record
	cause := f.suspicion(v)
	if cause == "" || v.Stopping {
		return nil
	}
	others := v.count(record.Voters, func(p *Peer) bool {
		return p.Suspects && !p.Stopping && p.Record.Term == record.Term
	})
	if !record.CanElect(1 + others) {
		return nil
	}
	successor := ""
	if p := v.peer(record.Primary.Member); p != nil && p.Record.Term == record.Term {
		successor = p.Successor
	}
	return f.updateLease(v, record.withElection(cause, successor))
}

// elect fences this member, and tries to win the election if its position allows.
func (f *failover) elect(v *View) Action {
	record := f.saved.Record
	if action := f.replica.abortRebuild(); action != nil {
		return action
	}
	if !f.saved.Data.startable() {
		return nil
	}
	if action := f.replica.turnAwayWriters(v); action != nil {
		return action
	}
	if action, fenced := f.replica.fence(v); !fenced {
		return action
	}
	if !record.Has(f.saved.Self) || v.Stopping || !f.mayWin(v) || f.waitsForBetterCandidate(v) {
		return nil
	}
	if record.Cause == CauseRestored && v.ArchiveMayBeAhead {
		return nil
	}
	won := record
	won.Open, won.Primary = false, f.saved.Self
	standbys := v.count(record.Voters, func(p *Peer) bool { return !p.Stopping })
	won.RequiredStandbys = min(record.RequiredStandbys, max(v.Config.minRequiredStandbys(), standbys))
	if record.Cause == CauseRestored {
		// The other volumes may be older snapshots. If the winner died before they had caught up, the old quorum
		// would let them elect one of their own, and rewind the only copy of the newest commits.
		won.RequiredStandbys = 0 //rule:restore-winner-requires-no-standby
	}
	return f.updateLease(v, won)
}

// reportedPosition is this member's position in an open election. It is nil while that could still grow.
func (f *failover) reportedPosition(v *View) *Position {
	s := &v.Server
	if f.unsaved || !f.durable.Record.Open || f.durable.Data != DataConsistent || s.LaterHistoryFile || f.delaysReport(v) ||
		!s.Fenced { //rule:only-fenced-member-reports
		return nil
	}
	if f.saved.PromotedByHand {
		// Leave out the timelines that no election began. The rest still covers every commit that this member has
		// confirmed, so a candidate that is as far may count it.
		for _, end := range slices.Backward(s.History) {
			if end.Timeline <= f.saved.Timeline {
				return new(end)
			}
		}
	}
	return new(s.Position)
}

// isReturningPrimary reports whether this is the last primary, in a new pod. Its report alone would decide the open
// election, although its volume may have been replaced by a snapshot.
func (f *failover) isReturningPrimary(v *View) bool {
	record := &f.saved.Record
	return record.Open && record.Cause != CauseRestored && record.Primary == f.saved.Self &&
		f.saved.Led == record.Term-1 && f.inNewPod(v)
}

// delaysReport reports whether a returning primary still waits for the other voters' reports, which would show if it
// has lost WAL.
func (f *failover) delaysReport(v *View) bool {
	record := &f.saved.Record
	answered := func(p *Peer) bool { return p.Record.Term == record.Term && (p.Report != nil || p.Abstains) }
	return f.isReturningPrimary(v) && v.Now-f.termStartedAt < v.Config.Timeout &&
		v.count(record.Voters, answered) < len(record.Voters)-1
}

// abstains reports whether this member will have no position until there is a winner to copy from.
func (f *failover) abstains(v *View) bool {
	durable := &f.durable
	superseded := durable.Record.Supersedes(durable.SystemID) && durable.Upgraded == nil
	inconsistent := durable.Data == DataCopied && v.Server.WaitingForWAL
	return !f.unsaved && durable.Record.Open && (!durable.Data.startable() || superseded || inconsistent)
}

// mayWin collects the reports, and reports whether this member can lead and is sure to hold every acknowledged commit.
func (f *failover) mayWin(v *View) bool {
	record, e, mine := &f.saved.Record, &f.election, f.reportedPosition(v)
	if mine == nil ||
		f.saved.PromotedByHand { //rule:promoted-by-hand-does-not-win
		return false
	}
	if missing, lacks := f.findGap(v, v.Server.History.Contains); lacks { //rule:winner-has-acknowledged-wal
		f.reportCannotWin(v, missing)
		return false
	}
	if e.reports == nil {
		e.reports = map[Voter]Position{}
	}
	e.reports[f.saved.Self] = *mine
	for _, p := range v.Peers {
		if p.Report != nil && p.Record.Epoch == record.Epoch &&
			p.Record.Term == record.Term { //rule:report-is-for-one-term
			e.reports[p.Self] = *p.Report
		}
	}
	var tally Tally
	for _, voter := range record.Voters {
		if position, reported := e.reports[voter]; reported &&
			mine.Compare(position) >= 0 { //rule:winner-is-as-far-as-voters
			tally.Reported++
			tally.LastPrimary = tally.LastPrimary || voter == record.Primary //rule:only-primary-decides-alone
		}
	}
	tally.Abstained = v.count(record.Voters, func(p *Peer) bool { return p.Abstains && p.Record.Term == record.Term })
	return record.Decides(tally)
}

// waitsForBetterCandidate reports whether another voter still has the first try. Any member that may win is safe, but
// the one with the most WAL spares the others a rewind.
func (f *failover) waitsForBetterCandidate(v *View) bool {
	record, self, e := &f.saved.Record, f.saved.Self, &f.election
	e.eligibleAt = cmp.Or(e.eligibleAt, v.Now)
	waited := v.Now - e.eligibleAt
	if record.Successor == self.Member {
		return false
	}
	if v.LastResort && waited < successorTimeout && v.count(record.Voters, (*Peer).CanLead) > 0 {
		return true
	}
	if p := v.peer(record.Successor); v.hears(p) && !p.Stopping && waited < successorTimeout {
		return true
	}
	if waited >= candidateTimeout {
		return false
	}
	// The last primary has just failed or asked to go, and a member that is being removed would hand over again.
	rank := func(voter Voter) int {
		if voter == record.Primary || !v.Config.wants(voter.Member) {
			return 0
		}
		return 1
	}
	if rank(self) == 0 && v.count(record.Voters, func(p *Peer) bool { return p.CanLead() && p.Report == nil }) > 0 {
		return true
	}
	return v.count(record.Voters, func(p *Peer) bool {
		position, ok := e.reports[p.Self]
		return ok && !p.Stopping && cmp.Or(
			position.Compare(e.reports[self]),
			cmp.Compare(rank(p.Self), rank(self)),
			cmp.Compare(self.Member, p.Self.Member),
		) > 0
	}) > 0
}
