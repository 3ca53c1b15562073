package consensus

import (
	"fmt"
	"slices"
)

// adoptRecord takes the newest record from the Lease or a peer, or notes that the Lease has lost the record.
func (m *Member) adoptRecord(v *View) {
	if m.checkForeignVolume(v) {
		return
	}
	fresh := v.Read.Asked > m.adoptedAt
	if v.Read.authentic() && (m.isNewer(v.Read.Record) || fresh && v.Read.Lease != m.saved.Record.Lease) {
		m.accept(v, v.Read.Record)
	}
	if m.isNewer(m.lastUpdate) {
		m.accept(v, m.lastUpdate)
	}
	for _, p := range v.Peers {
		if m.isNewer(p.Record) {
			m.accept(v, p.Record)
		}
	}
	m.completeRecord(v.Read.Record)
	if lease := m.leaseWithoutRecord(v); lease != "" && lease != m.saved.Awaiting {
		m.edit().Awaiting, m.adoptedAt = lease, v.Now
	}
}

// completeRecord takes from the Lease the fields that were dropped when an agent of v0.1.0 passed the record on.
// An update is refused unless it starts from exactly what the Lease holds.
func (m *Member) completeRecord(stored Record) {
	r := &m.saved.Record
	if stored.Lease != r.Lease || stored.Epoch != r.Epoch || stored.Revision != r.Revision {
		return
	}
	if r.Acknowledged != stored.Acknowledged || r.FirstTimeline != stored.FirstTimeline ||
		r.FormerLineage != stored.FormerLineage {
		r.Acknowledged, r.FirstTimeline, r.FormerLineage = stored.Acknowledged, stored.FirstTimeline, stored.FormerLineage
		m.unsaved = true
	}
}

// isNewer reports whether r is a later state of the record that this member holds.
//
// A member that has offered its copy for a rebuild must ignore later states of the old record. Otherwise the answer to
// an update that relaxed the synchronous quorum could arrive after the rebuild had restored the stricter one, and
// PostgreSQL would enforce less than the record says.
func (m *Member) isNewer(r Record) bool {
	saved := &m.saved
	if saved.Awaiting != "" {
		return r.Lease == saved.Awaiting && r.Epoch > saved.Record.Epoch
	}
	return saved.Record.Exists() && r.Lease == saved.Record.Lease && r.After(saved.Record)
}

// accept makes r the saved record.
func (m *Member) accept(v *View, r Record) {
	saved := m.edit()
	if m.hasForgottenSave(r) { //rule:forgotten-save-changes-identity
		m.changeIdentity(v)
	}
	switch forced := r.Cause == CauseForced && r.Primary == saved.Self && r.Term > saved.Record.Term; {
	case forced && !r.Standby: // a person has chosen this member's data as it is
		saved.Timeline, saved.PromotedByHand, saved.Restored = r.Term, saved.PromotedByHand && r.FirstTimeline != r.Term, false
	case saved.Record.Standby && !r.Standby && r.Acknowledged != Position{}:
		// The source's last timeline is known. A member on a later one has followed a promotion by hand.
		saved.Timeline, saved.Followed, saved.PromotionChecked = r.Acknowledged.Timeline, 0, false
	case saved.Record.Standby && !r.Standby: // all of the source's timelines come before this term
		saved.Timeline = r.Term
	}
	if r.SystemID != saved.Record.SystemID || r.Term < saved.Record.Term {
		saved.Acknowledged = Position{}
	}
	if r.Term != saved.Record.Term {
		m.resetTerm(v.Now)
		m.winnerKnownAt = 0
		m.updateRetryAt = 0 // losing the race to open an election must not delay winning it
	}
	if r.Term < saved.Record.Term { // it was rebuilt without this member's copy, so the terms since may be used again
		saved.Led, saved.Followed = 0, 0
	}
	saved.Record, saved.Awaiting, m.adoptedAt = r, "", v.Now //rule:term-saved-before-report
}

// leaseWithoutRecord returns the UID of a Lease that is known to hold neither the saved record nor a later one.
func (m *Member) leaseWithoutRecord(v *View) string {
	record := &m.saved.Record
	if !record.Exists() {
		return ""
	}
	// A peer may have passed on a record that is newer than an earlier read, so only a later read proves a loss.
	if v.Read.Asked > m.adoptedAt && v.Read.Lease != "" && v.Read.lacks(record) {
		return v.Read.Lease
	}
	// A member whose own copy is old cannot see that the Lease was rolled back, and has to learn it from a peer.
	if m.saved.Awaiting == "" && slices.ContainsFunc(v.Peers, func(p Peer) bool {
		return p.Awaiting == record.Lease && p.Record.Lease == record.Lease && p.Record.Epoch == record.Epoch
	}) {
		return record.Lease
	}
	return ""
}

// needsFreshRead reports whether the last read lacks the saved record, and is too old to prove its loss. That happens
// when a member reads an empty Lease and then hears of a newer copy from a peer. No watch event follows, so it has to
// read again, or the rebuild would wait for it for ever.
func (m *Member) needsFreshRead(v *View) bool {
	return v.Read.Asked <= m.adoptedAt && v.Read.lacks(&m.saved.Record)
}

// checkForeignVolume reports whether the volume holds another database than the record names, and sets the problem.
func (m *Member) checkForeignVolume(v *View) bool {
	mine, theirs := m.saved.SystemID, m.saved.Record.SystemID
	if m.saved.Record.Supersedes(mine) || v.Read.Record.Supersedes(mine) {
		return false
	}
	if v.Read.authentic() && v.Read.Lease != m.saved.Record.Lease {
		theirs = v.Read.Record.SystemID
		if theirs == "" && m.saved.Record.SystemID != "" {
			theirs = "(not yet made)"
		}
	}
	if mine == "" || theirs == "" || mine == theirs { //rule:foreign-volume-is-kept
		return false
	}
	m.problem = ForeignVolume("its volume holds database system %s, and this cluster is %s", mine, theirs)
	return true
}

// ForeignVolume is the problem of a member that will not touch its volume, for the given reason.
func ForeignVolume(format string, args ...any) *Problem {
	return &Problem{Reason: ReasonForeignVolume, Message: fmt.Sprintf(format, args...) +
		". Nothing on it was changed, and it may be the only copy of that data. See ForeignVolume in the runbooks"}
}
