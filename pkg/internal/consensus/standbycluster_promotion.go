package consensus

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// A standby cluster cannot fence its source. So a promotion goes ahead only with proof that nothing is lost: since the
// request, the source has been seen to be read-only, to have no clients, to write no more, and to have no WAL that the
// leader lacks. Or it has been shut down, and its last WAL record is also the leader's. Without that proof, a person has
// to accept the loss.

const (
	// sourceIdlePeriod is how long the source must have written no WAL.
	sourceIdlePeriod = 10 * time.Second
	// drainTimeout is how long a promotion that accepts a loss waits for WAL that does not come.
	drainTimeout = 10 * time.Second
	// archiveDrainTimeout is how long such a promotion keeps up with an archive that is still being written to.
	archiveDrainTimeout = 30 * time.Second
	// Proof is overdue after these. A server writes some WAL for 15 s after its last commit, and an archive lags by 90 s.
	serverProofTimeout  = 45 * time.Second
	archiveProofTimeout = 3 * time.Minute
)

// PromotionBlocker is why a standby cluster has no proof that it holds all of its source's commits.
type PromotionBlocker string

const (
	// BlockerReplaying is a leader that has yet to receive or to replay WAL that the source has.
	BlockerReplaying PromotionBlocker = "Replaying"
	// BlockerSourceSilent is a source that does not answer, or must not be followed.
	BlockerSourceSilent PromotionBlocker = "SourceSilent"
	// BlockerSourceWrites is a source that still writes WAL.
	BlockerSourceWrites PromotionBlocker = "SourceWrites"
	// BlockerSourceWritable is a source that has clients, or would let a new one write.
	BlockerSourceWritable PromotionBlocker = "SourceWritable"
	// BlockerSourceNotPrimary is a source that is a standby, a former primary, or restored to an earlier point.
	BlockerSourceNotPrimary PromotionBlocker = "SourceNotPrimary"
	// BlockerArchiveStale is an archive that has nothing from after the promotion was asked for.
	BlockerArchiveStale PromotionBlocker = "ArchiveStale"
)

// PromotionWait is what a promotion waits for. The zero value is nothing.
type PromotionWait struct {
	Blocker PromotionBlocker `json:"blocker"`
	// Overdue is set once the wait is unlikely to end by itself.
	Overdue bool `json:"overdue,omitempty"`
}

// promotion is the leader's state for one request to be promoted.
type promotion struct {
	// askedAt is when the leader first heard of the request, and goal where the source's WAL ended then.
	askedAt Time
	goal    LSN
	// lossAccepted is set by Force.
	lossAccepted bool
	wait         PromotionWait
	// ready is set once the leader waits for no more WAL from the source, and proven if it is known to have all of it.
	ready, proven bool
}

// preparePromotion tracks a request for a promotion, and reports whether it can go ahead.
func (c *standbyCluster) preparePromotion(v *View) bool {
	p := &c.promotion
	switch {
	case p.ready:
		return true
	case !v.Source.Promote:
		*p = promotion{} // an earlier request may have been withdrawn
		return false
	case v.Server.Mode != Standby:
		return false
	}
	p.askedAt = cmp.Or(p.askedAt, v.Now)
	if end := v.Source.History.End(); end.Timeline >= v.Server.History.End().Timeline {
		p.goal = min(cmp.Or(p.goal, end.LSN), end.LSN) // after a failover of the source, its WAL may end sooner
	}
	blocker := c.promotionBlocker(v)
	p.proven = blocker == ""
	p.ready = p.proven || (p.lossAccepted || v.Source.AcceptLoss) && c.hasAllAvailableWAL(v)
	p.wait = PromotionWait{}
	if !p.ready {
		p.wait = PromotionWait{Blocker: blocker, Overdue: c.proofOverdue(v, blocker)}
	}
	return p.ready
}

// promotionBlocker is empty if there is proof that the leader has all of the source's commits.
func (c *standbyCluster) promotionBlocker(v *View) PromotionBlocker {
	source, end := &v.Source, v.Source.History.End()
	own := v.Server.History.End()
	own.LSN = max(own.LSN, v.Server.Received)
	stopped := source.stoppedAt(own, c.promotion.goal)
	if stopped {
		end = own
	}
	// An archive holds whole segments, which go beyond its last commit.
	beyond := func(p Position) bool { return p.Timeline > end.Timeline || !source.Archive && p.Compare(end) > 0 }
	ahead := beyond(own) || slices.ContainsFunc(v.Peers, func(p Peer) bool { return v.hears(&p) && beyond(p.History.End()) })
	idle := source.At-c.sourceIdleSince >= sourceIdlePeriod
	// An asynchronous commit of the last client shows in the source's position only once that has been flushed.
	flushed := c.sourceWritableAt == 0 || source.At-c.sourceWritableAt >= sourceIdlePeriod
	switch {
	case stopped && ahead:
		return BlockerSourceNotPrimary
	case stopped:
		return ""
	case source.History == nil:
		return BlockerSourceSilent //rule:promotion-needs-answer
	case source.InRecovery, ahead && idle:
		return BlockerSourceNotPrimary
	case own.LSN < c.promotion.goal, idle && (own.LSN < end.LSN || source.History.DivergesFrom(own)):
		return BlockerReplaying //rule:promotion-needs-all-wal
	case source.Writable:
		return BlockerSourceWritable
	case source.Archive && source.At < c.promotion.askedAt:
		return BlockerArchiveStale
	case !idle || !flushed || source.At < c.promotion.askedAt:
		return BlockerSourceWrites //rule:promotion-needs-idle-source
	}
	return ""
}

// stoppedAt reports whether the source has been shut down, and its WAL ends at that position. A source that answers, or
// was seen to be further since the request, has been started again.
func (s *Source) stoppedAt(position Position, seen LSN) bool {
	if s.StoppedAt == (Position{}) || s.Archive {
		return false
	}
	silent := s.Settled && s.History == nil && seen <= s.StoppedAt.LSN //rule:stopped-source-is-silent
	same := position == s.StoppedAt                                    //rule:stopped-source-ends-here
	return silent && same
}

// proofOverdue is never true of a leader that is still catching up, however long that takes.
func (c *standbyCluster) proofOverdue(v *View, blocker PromotionBlocker) bool {
	since, timeout := c.promotion.askedAt, serverProofTimeout
	switch {
	case blocker == BlockerSourceSilent || blocker == BlockerSourceNotPrimary:
		timeout = drainTimeout
	case v.Source.Archive:
		timeout = archiveProofTimeout
	}
	if blocker == BlockerReplaying {
		since = max(since, c.advancedAt)
	}
	return v.Now-since > timeout
}

// hasAllAvailableWAL reports whether the leader has what the source had at the request, or gets no more of it.
func (c *standbyCluster) hasAllAvailableWAL(v *View) bool {
	p, s := &c.promotion, &v.Server
	stalled := v.Now-max(p.askedAt, c.advancedAt) > drainTimeout
	if p.goal == 0 || max(s.Received, s.Replayed) < p.goal {
		return stalled && v.Source.Settled
	}
	// An archive may hold more WAL than its last known position.
	return !v.Source.Archive || stalled || v.Now-p.askedAt > archiveDrainTimeout
}

// acceptLoss lets a promotion go on without proof. The update that it returns changes only the record's revision.
func (c *standbyCluster) acceptLoss(v *View) (UpdateLease, error) {
	record := c.saved.Record
	switch {
	case !c.leads():
		return UpdateLease{}, fmt.Errorf("this is a standby cluster, and %s follows its source. "+
			"To promote it, remove spec.standby", record.Primary.Member)
	case !v.Source.Promote || v.Server.Mode != Standby:
		return UpdateLease{}, errors.New("this is a standby cluster, whose members replace a failed leader automatically. " +
			"To promote it, remove spec.standby")
	}
	c.promotion.lossAccepted = true
	next := record
	next.Revision++
	return UpdateLease{From: Stored{Lease: record.Lease, Record: record}, To: next}, nil
}

// promote detaches the leader from the source, and opens the election that ends the standby cluster. The record
// requires no standbys, so the winner has to be as far as the leader.
func (c *standbyCluster) promote(v *View) Action {
	record, s := c.saved.Record, &v.Server
	if s.Upstream != (Upstream{}) {
		return Detach{}
	}
	if action, fenced := c.replica.fence(v); !fenced {
		return action
	}
	newest, successor, heard := s.Position.Timeline, c.saved.Self.Member, 1
	for _, p := range v.Peers {
		if end := p.History.End(); v.hears(&p) && p.History != nil {
			newest, heard = max(newest, end.Timeline), heard+1
			if end.Compare(s.Position) > 0 {
				successor = ""
			}
		}
	}
	if heard < max(len(record.Voters), len(v.Config.Members)) {
		newest += unknownTerms // an absent member may have seen a later timeline of the source
	}
	record.Term, record.Standby = max(record.Term, newest), false
	if !c.promotion.proven {
		return c.updateLease(v, record.withElection(CauseSourceLost, successor))
	}
	// A member that was not heard may come back on a later timeline that is not the source's, and must not win.
	record.Acknowledged = s.Position //rule:promotion-winner-has-source-wal
	return c.updateLease(v, record.withElection(CausePromoted, successor))
}
