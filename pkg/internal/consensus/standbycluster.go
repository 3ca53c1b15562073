package consensus

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// isolationFactor stretches the timeout of a member whose own network may be at fault.
const isolationFactor = 10

// Source is what the leader of a standby cluster knows of its source.
type Source struct {
	// Promote is set once the cluster is to stop following.
	Promote bool
	// AcceptLoss lets that happen without proof that the cluster has all of the source's commits.
	AcceptLoss bool
	// StoppedAt is where the source's WAL ends, according to whoever has shut the source down. It is zero if nobody has.
	StoppedAt Position
	// Archive is set if the source is a WAL archive, rather than a server.
	Archive bool
	// Settled is set once the settings for reaching the source are complete, so that PostgreSQL may be started.
	Settled bool
	// History is nil unless the source has just answered, as this database. With Promote, the question was asked after
	// the promotion was.
	History History
	// At is when the source had nothing beyond History. For an archive it may be long before the agent started.
	At Time
	// InRecovery is set on a server that is a standby itself, and so may lack commits of its own primary.
	InRecovery bool
	// Writable is set on a server unless it has just been seen to have no clients, and to make new ones read-only.
	Writable bool
	// Gone is set if an archive lacks the WAL that comes next, and has a later backup.
	Gone bool
}

// standbyCluster is the protocol of a cluster that only follows a source. All of its state holds for one term.
type standbyCluster struct {
	*core
	replica *replica

	// caughtUp is set on a member that keeps up with the leader.
	caughtUp bool
	// advancedAt is when this member last received or replayed WAL.
	advancedAt Time
	// leaderlessSince is when every voter that is heard came to suspect the leader.
	leaderlessSince Time
	// successor is the member that a switchover has chosen.
	successor Voter
	// sourceEnd is where the source's WAL was last seen to end, and sourceIdleSince the first Source.At with that end.
	sourceEnd       Position
	sourceIdleSince Time
	// sourceWritableAt is the last Source.At at which the source was writable.
	sourceWritableAt Time
	promotion        promotion
}

func (c *standbyCluster) resetTerm() { *c = standbyCluster{core: c.core, replica: c.replica} }

// observe notes whether this member keeps up with the leader or, if it is the leader, with the source.
func (c *standbyCluster) observe(v *View) {
	record, s, r, progress := &c.saved.Record, &v.Server, c.replica, &c.replica.progress
	upstream := v.Source.History
	if upstream != nil && upstream.End() != c.sourceEnd {
		c.sourceEnd, c.sourceIdleSince = upstream.End(), v.Source.At
	}
	if v.Source.Writable {
		c.sourceWritableAt = v.Source.At
	}
	if !c.leads() {
		upstream = nil
		if leader := c.winner(v); leader != nil {
			upstream = leader.History
		}
	}
	lag := upstream.End().LSN - min(upstream.End().LSN, max(s.Received, s.Replayed))
	if s.Received > progress.received || lag == 0 && upstream != nil {
		progress.restarted = false
	}
	if s.Received > progress.received || s.Replayed != progress.replayed {
		progress.received, progress.replayed = max(progress.received, s.Received), s.Replayed
		progress.at, c.advancedAt = v.Now, v.Now
	}
	following := s.Mode == Standby && s.Upstream.Term == record.Term
	if lag == 0 || !following || v.DiskFull {
		progress.at = v.Now // no WAL can be expected, so this is no stall
	}
	maxLag := caughtUpLag
	if c.caughtUp {
		maxLag = fallenBehindLag
	}
	c.caughtUp = upstream != nil && following && lag <= maxLag && v.Now-progress.at < stallReportAfter &&
		!upstream.DivergesFrom(s.History.End())
	switch {
	case s.Mode == Down || !record.Has(c.saved.Self):
		r.readyAt = 0
	case s.Mode == Standby && (c.leads() || c.caughtUp || upstream == nil && r.isReady(v)):
		r.readyAt = v.Now // while the leader is away, or is being copied again, the others serve what they have
	}
}

// completeHeartbeat adds what peers need to follow this member, or to replace the leader.
func (c *standbyCluster) completeHeartbeat(v *View, h *Heartbeat) {
	h.History, h.CaughtUpWithLeader, h.MayRebuild = v.Server.History, c.caughtUp, c.leads()
	if c.saved.PromotedByHand {
		h.History = nil // nobody may follow or copy a member that was promoted by hand
	}
	h.Suspects = !c.leads() && c.suspicion(v) != ""
	nothingToPromote := v.Source.Promote && v.Source.History == nil && !c.saved.Data.startable()
	if c.leads() && (v.Server.Failures >= maxCopyFailures || nothingToPromote) {
		h.Resigned = CauseCrashed
	}
}

// next returns this member's next action, or nil.
func (c *standbyCluster) next(v *View) Action {
	switch {
	case v.Server.AsPrimary:
		return Stop{} // somebody promoted it by hand
	case c.leads():
		return c.followSource(v)
	}
	if action := c.replaceLeader(v); action != nil {
		return action
	}
	return c.followLeader(v)
}

// suspicion says why this member wants the leader replaced. It is empty if it does not.
func (c *standbyCluster) suspicion(v *View) Cause {
	record := &c.saved.Record
	p := v.peer(record.Primary.Member)
	timeout := v.Config.TimeoutFor(p)
	if len(record.Voters) > 2 && v.count(record.Voters, anyPeer) == 0 {
		timeout = isolationFactor * v.Config.Timeout
	}
	switch {
	case record.Primary.Member == c.saved.Self.Member, p != nil && p.Self != record.Primary:
		return CauseSilent // it came back on another volume
	case p == nil || p.Heard < c.winnerKnownAt && !p.Gone:
		if record.Former == c.saved.Self.Member {
			// Otherwise two members that cannot hear each other would keep taking the lead from each other.
			timeout = isolationFactor * v.Config.Timeout
		}
		if v.Now-c.winnerKnownAt >= timeout {
			return CauseSilent
		}
	case p.Stopping:
		return CauseStopping
	case p.Gone:
		return CauseCrashed
	case v.Now-p.Heard >= timeout:
		return CauseSilent
	case p.Record.Term == record.Term:
		return p.Resigned
	}
	return ""
}

// replaceLeader takes the place of a leader that every other voter suspects too. The one with the most WAL tries first.
func (c *standbyCluster) replaceLeader(v *View) Action {
	record, self, s := &c.saved.Record, c.saved.Self, &v.Server
	cause := c.suspicion(v)
	trustsLeader := func(p *Peer) bool { return p.Self != record.Primary && !p.Suspects }
	if cause == "" || v.count(record.Voters, trustsLeader) > 0 || !v.Config.wants(self.Member) {
		c.leaderlessSince = 0
		return nil
	}
	c.leaderlessSince = cmp.Or(c.leaderlessSince, v.Now)
	anyCandidate := func(test func(*Peer) bool) bool {
		return v.count(record.Voters, func(p *Peer) bool {
			return p.Self != record.Primary && v.Config.wants(p.Self.Member) && p.CanLead() && test(p)
		}) > 0
	}
	hasMoreWAL := func(p *Peer) bool { return p.History.End().Compare(s.History.End()) > 0 }
	switch waited := v.Now - c.leaderlessSince; {
	case s.Mode == Standby && c.saved.Data == DataConsistent:
		if waited < candidateTimeout && anyCandidate(hasMoreWAL) {
			return nil
		}
	case !c.replacesLostPrimary(v) || waited < 2*v.Config.Timeout || anyCandidate(anyPeer):
		return nil // a member without data leads only if no member has any, and then copies the source again
	}
	return c.updateLease(v, record.withLeader(cause, self))
}

// withLeader is the record of a standby cluster in the next term, with another leader.
func (r Record) withLeader(cause Cause, leader Voter) Record {
	r = r.withElection(cause, "")
	r.Open, r.Primary = false, leader
	if !r.Has(leader) {
		r.Voters = append(slices.Clone(r.Voters), leader)
	}
	return r
}

// followLeader keeps a member streaming from the leader. Unlike in failover, it may connect before its history has been
// checked, since no commit waits for it.
func (c *standbyCluster) followLeader(v *View) Action {
	s, r, leader := &v.Server, c.replica, c.winner(v)
	// A former leader keeps running. Its clients would stay on it, and so on a standby after the cluster's promotion.
	if action := r.turnAwayWriters(v); action != nil {
		return action
	}
	switch {
	case r.isRebuilding():
		return r.continueRebuild(v, leader)
	case leader != nil && (r.failsToStart(v) || c.saved.PromotedByHand || leader.History.DivergesFrom(s.History.End())):
		if action := r.beginRebuild(v, leader, byClone); action != nil || s.Mode != Down {
			return action
		}
	}
	switch {
	case s.Mode == Down && c.mayStart(v):
		return StartStandby{}
	case s.Mode == Down:
		return nil
	case leader == nil && s.Upstream.Via == ViaSource:
		return Fence{}
	case leader == nil:
		return nil
	case s.Upstream != r.upstream(leader):
		return Follow{Upstream: r.upstream(leader)}
	}
	return r.keepStreaming(v, leader)
}

// followSource is the leader's work.
func (c *standbyCluster) followSource(v *View) Action {
	record, s, progress := c.saved.Record, &v.Server, &c.replica.progress
	if action := c.handOverIfDue(v); action != nil {
		return action
	}
	source := Upstream{Term: record.Term, Via: ViaSource}
	switch {
	case c.replica.isRebuilding() || !c.promotion.ready && c.cannotFollowSource(v):
		return c.copySourceAgain(v)
	case c.preparePromotion(v):
		return c.promote(v)
	case s.Mode == Down && v.Source.Settled && c.mayStart(v):
		return FollowSource{Upstream: source}
	case s.Mode == Down:
		return nil
	case s.Upstream != source:
		return Follow{Upstream: source}
	case s.Mode == Standby && !s.Admitting:
		return Admit{}
	case !progress.restarted && v.Now-progress.at > stallRestartAfter && !v.Source.Archive:
		progress.restarted = true
		return Stop{}
	}
	if voters := c.targetVoters(v); !slices.Equal(voters, record.Voters) {
		record.Voters = voters
		return c.updateLease(v, record)
	}
	return nil
}

// targetVoters are the members that the record should list.
func (c *standbyCluster) targetVoters(v *View) []Voter {
	record, voters := &c.saved.Record, c.remainingVoters(v)
	for _, p := range v.Peers {
		if p.CaughtUpWithLeader && v.hears(&p) && p.Record.Term == record.Term && v.Config.wants(p.Self.Member) && !record.Has(p.Self) {
			voters = append(voters, p.Self)
		}
	}
	return voters
}

// switchover makes this leader hand over, to the named member or else to any that has caught up, which it returns.
func (c *standbyCluster) switchover(v *View, to string) (string, error) {
	c.successor = c.chooseSuccessor(v, to)
	switch {
	case c.successor != Voter{}:
		return c.successor.Member, nil
	case to != "":
		return "", fmt.Errorf("%s is not another member that has caught up", to)
	}
	return "", errors.New("no standby has caught up")
}

// handOverIfDue makes another member the leader if a switchover was asked for, or if this one is being removed.
func (c *standbyCluster) handOverIfDue(v *View) Action {
	successor, cause := c.successor, CauseSwitchover
	if successor == (Voter{}) && !v.Config.wants(c.saved.Self.Member) {
		successor, cause = c.chooseSuccessor(v, ""), CauseRemoved
	}
	if successor == (Voter{}) {
		return nil
	}
	return c.updateLease(v, c.saved.Record.withLeader(cause, successor))
}

// chooseSuccessor returns a voter that could lead now, or zero. Unless to is empty, only that member is considered.
func (c *standbyCluster) chooseSuccessor(v *View, to string) Voter {
	for _, voter := range c.saved.Record.Voters {
		allowed := v.Config.wants(voter.Member) && (to == "" || to == voter.Member)
		if p := v.heard(voter); allowed && p != nil && p.CanLead() && p.CaughtUpWithLeader {
			return voter
		}
	}
	return Voter{}
}

// cannotFollowSource reports whether the source answers, and the leader's data can never catch up with it.
func (c *standbyCluster) cannotFollowSource(v *View) bool {
	archiveHasGap := v.Source.Gone && v.Now-c.replica.progress.at > stallReportAfter
	diverged := v.Source.History.DivergesFrom(v.Server.History.End()) //rule:diverged-source-is-copied-again
	return v.Source.History != nil && (archiveHasGap || c.replica.neededWALIsGone(v) || c.saved.PromotedByHand || diverged)
}

// copySourceAgain replaces the leader's data. The others keep theirs meanwhile. If none has any, it is set aside first.
func (c *standbyCluster) copySourceAgain(v *View) Action {
	saved := &c.saved
	c.replica.rebuild.reached = v.Source.History != nil
	switch {
	case v.Source.History == nil || v.Now < c.copyRetryAt:
		return nil
	case v.Server.Mode != Down:
		return Stop{}
	case saved.Data == DataDiverged:
		return SetAside{}
	case saved.Data.intact() && v.count(saved.Record.Voters, (*Peer).CanVote) == 0: //rule:only-copy-is-set-aside
		saved.Data = DataDiverged
		return c.save()
	case saved.Data.intact() || saved.Data == DataEmpty:
		saved.Data, saved.SystemID = DataPartial, saved.Record.SystemID
		return c.save()
	}
	return Recopy{Term: saved.Record.Term}
}
