package consensus

import (
	"slices"
	"strings"
)

// repairRecord writes the first record, or rebuilds a lost one. It returns nil if neither is needed or possible.
func (m *Member) repairRecord(v *View) Action {
	var next Record
	switch saved := &m.saved; {
	case v.Read.Asked == 0:
		return nil
	case v.Read.Lease == "":
		m.report(ReasonRecordLost, "the cluster's Lease does not exist, so no election can be held. "+
			"The operator creates it: check that it runs")
	case saved.Awaiting == v.Read.Lease:
		next = m.rebuiltRecord(v)
	case !saved.Record.Exists():
		next = m.firstRecord(v)
	case saved.Record.SystemID == "" && saved.Awaiting == "" && saved.Data == DataEmpty && m.replacesLostPrimary(v):
		// No client connects before the record has a system ID, so nothing was lost with the first primary's volume.
		next = saved.Record
		next.Primary, next.Voters = saved.Self, []Voter{saved.Self}
		return m.updateLease(v, next)
	}
	if !next.Exists() || v.Now < m.updateRetryAt {
		return nil
	}
	return UpdateLease{From: v.Read.Stored, To: next}
}

// firstRecord returns the record that bootstraps a cluster, if every member says that its volume is empty.
func (m *Member) firstRecord(v *View) Record {
	self := m.saved.Self
	// A peer's record that names no database is ignored if nobody will rebuild it: either that peer has left the
	// cluster, or the record's only voter is this member, which never learned that its update had succeeded.
	inUse := func(p Peer) bool {
		rebuildable := p.Record.Exists() && v.Config.wants(p.Self.Member) && p.Record.Primary.Member != self.Member
		return !p.Empty || p.Record.SystemID != "" || rebuildable //rule:bootstrap-needs-empty-volumes
	}
	if m.saved.Data != DataEmpty || slices.ContainsFunc(v.Peers, inUse) {
		return Record{}
	}
	for _, member := range v.Config.Members {
		if member != self.Member && !v.hears(v.peer(member)) { //rule:bootstrap-needs-every-member
			return Record{}
		}
	}
	if !v.Config.MayInitialize || //rule:no-second-bootstrap
		v.Read.Record.SystemID != "" {
		m.report(ReasonNoData, "every member's volume is empty, but this cluster has held data before, so no new "+
			"database is made. Bring a volume back, or delete the cluster with its claims and its Lease to start anew")
		return Record{}
	}
	if !v.Config.isFirst(self.Member) {
		return Record{}
	}
	first := Record{
		Lease: v.Read.Lease, Revision: 1, Term: 1, Cause: CauseCreated,
		Primary: self, SyncQuorum: SyncQuorum{Voters: []Voter{self}},
	}
	for _, p := range v.Peers {
		if p.Record.Exists() {
			first.Epoch = max(first.Epoch, p.Record.Epoch+1)
		}
	}
	return first
}

// rebuiltRecord continues the newest copy of a lost record, once all of that copy's voters have offered theirs. No
// later record can have taken effect: one of those voters would have acted on it, and so would have saved it.
func (m *Member) rebuiltRecord(v *View) Record {
	copies := m.offeredCopies(v)
	next := newestCopy(copies)
	needed := next.Voters
	if next.Fallback != nil {
		needed = append(slices.Clip(needed), next.Fallback.RollbackStandby) // it has no vote, but can update the record
	}
	var missing []string
	primarySteady := false
	for _, voter := range needed {
		i := slices.IndexFunc(copies, func(h Heartbeat) bool {
			return h.Self == voter //rule:wiped-member-is-another-voter
		})
		if i < 0 {
			missing = append(missing, voter.Member)
		} else if voter == next.Primary {
			primarySteady = copies[i].PromotedInThisPod && copies[i].Record.Term == next.Term
		}
	}
	if len(missing) > 0 { //rule:record-rebuild-needs-all-voters
		m.report(ReasonRecordLost, "the leader record was lost or rolled back, and rebuilding it needs the copy on the "+
			"volume of %s. Bring that back, or see what would be lost without it: %s",
			strings.Join(missing, ", "), v.Config.PromoteCommand)
		return Record{}
	}
	otherDatabase := func(h Heartbeat) bool {
		// A first primary that missed the answer to the update which recorded its system ID simply records it again.
		unrecorded := next.SystemID == "" && h.Record.Primary == next.Primary
		id := h.Record.SystemID
		return id != "" && id != next.SystemID && !unrecorded && !next.Supersedes(id)
	}
	if slices.ContainsFunc(copies, otherDatabase) {
		m.report(ReasonForeignVolume, "the leader record was lost, and the members' volumes hold different "+
			"databases, of which each may be the only copy. See ForeignVolume in the runbooks")
		return Record{}
	}
	next.Lease = m.saved.Awaiting
	next.Epoch++
	next.Revision++
	if !primarySteady && next.SystemID != "" && !next.Standby { //rule:restored-primary-must-win-again
		// The primary's volume may be an older snapshot than a standby's, so an election compares them.
		next = next.withNewLineage() //rule:restore-begins-lineage
		next = next.withElection(CauseRestored, "")
		next.DataLossTerm = next.Term
	}
	return next
}

// offeredCopies are the heartbeats of the members, this one included, that wait for the same Lease to be rebuilt.
func (m *Member) offeredCopies(v *View) []Heartbeat {
	copies := []Heartbeat{{Self: m.saved.Self, Record: m.saved.Record, PromotedInThisPod: m.failover.promotedInThisPod(v)}}
	for _, p := range v.Peers {
		// Such an offer was for an earlier rebuild in this Lease. Its sender may have acted on the result since.
		spent := m.saved.Record.Lease == m.saved.Awaiting && p.Record.Epoch < m.saved.Record.Epoch //rule:offer-counts-once
		if v.hears(&p) && !spent &&
			p.Awaiting == m.saved.Awaiting { //rule:copy-counts-once-offered
			copies = append(copies, p.Heartbeat)
		}
	}
	return copies
}

func newestCopy(copies []Heartbeat) Record {
	var newest Record
	for _, h := range copies {
		if h.Record.After(newest) { //rule:record-rebuild-takes-newest
			newest = h.Record
		}
	}
	return newest
}
