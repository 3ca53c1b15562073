package consensus

import "cmp"

// A member may keep its WAL on a second volume. The two volumes are then one copy of the data: a data directory with
// any other WAL can lack commits that the member has confirmed, and can hold pages that are newer than its WAL.

// WALVolume is what can be seen of that volume. The zero value is none.
type WALVolume struct {
	Mounted bool
	// Claim is the UID of the pod's claim for it, if that can be learned. It is known together with View.Volume.
	Claim string
	// Interrupted is set if the last agent that used it did not shut down. A snapshot from just before the end then looks
	// like the volume itself.
	Interrupted bool
	// Accepted is set if a user vouches that the claim's volume is of the same moment as the data. AcceptCommand does that.
	Accepted      bool
	AcceptCommand string
	// UsedBy is the cluster that last used it, if any did.
	UsedBy ClusterID
	// Adopted is set once this agent has carried out AdoptWAL.
	Adopted bool
	// MoveDue is set while the data directory's WAL should be moved to it.
	MoveDue bool
}

// ClusterID tells a cluster from an earlier one of the same name. If it was restored from that, the system ID is the same.
type ClusterID struct {
	Lease    string `json:"lease,omitempty"`
	SystemID string `json:"systemID,omitempty"`
}

// Cluster identifies the cluster whose record this is.
func (r Record) Cluster() ClusterID { return ClusterID{Lease: r.Lease, SystemID: r.SystemID} }

type (
	// AdoptWAL makes the WAL volume the partner of the data volume, whatever it held before. WAL there that belongs to no
	// data directory is set aside, or with DiscardUnused erased.
	AdoptWAL struct{ DiscardUnused bool }
	// MoveWAL moves the WAL of a stopped server to the WAL volume, if it fits.
	MoveWAL struct{}
)

func (AdoptWAL) action() {}
func (MoveWAL) action()  {}

// WithWAL is the state to start from. matches says whether the WAL is the one that the data was last used with. If it
// is not, the member becomes another voter, with the identity spare. Until its data is replaced, nothing is changed on
// either volume, so it becomes what it was if the right WAL comes back.
func (s Saved) WithWAL(matches bool, spare Identity) Saved {
	switch {
	case matches && s.Data == DataWithoutWAL: //rule:returned-wal-restores-voter
		return *s.BeforeWALLoss
	case !matches && s.needsWAL(): //rule:other-wal-changes-identity
		return s.withoutWAL(spare)
	}
	return s
}

// needsWAL reports whether any data directory on the volume may yet be started.
func (s Saved) needsWAL() bool {
	return s.Data.startable() || s.Upgraded != nil || s.OldCopy != "" && s.OldCopy != oldCopyGivenUp ||
		s.PreUpgrade != PreUpgrade{} && !s.PreUpgrade.Released
}

func (s Saved) withoutWAL(spare Identity) Saved {
	next := Saved{Self: Voter{Member: s.Self.Member, ID: spare}, Record: s.Record, Awaiting: s.Awaiting, Data: DataEmpty}
	if s.Record.SystemID != "" { // before that, no client has connected
		next.Data, next.BeforeWALLoss = DataWithoutWAL, &s
		next.SystemID, next.Acknowledged = s.SystemID, s.Acknowledged
		next.Timeline = max(s.Timeline, s.Followed, s.Led)
	}
	return next
}

// checkWALClaim catches the snapshots that WithWAL cannot: those of a running member that are less than a second apart.
// It comes before checkVolume, which takes the vote from a member that is restored.
func (m *Member) checkWALClaim(v *View) {
	saved := &m.saved
	newClaim := saved.WALVolume != "" && v.WAL.Claim != "" && saved.WALVolume != v.WAL.Claim
	if newClaim && v.WAL.Interrupted && saved.needsWAL() { //rule:new-wal-claim-changes-identity
		// A standby raises minRecoveryPoint before it writes a page, so with older WAL it never becomes consistent. A
		// primary's crash recovery just ends where the WAL does, and leaves half of the later changes in the tables.
		noticesOlderWAL := !saved.mayHaveRunAsPrimary() //rule:primarys-snapshots-are-refused
		if v.WAL.Accepted || noticesOlderWAL && saved.MovedTo(v.Volume) {
			saved.Restored = saved.Restored || saved.Volume != "" // otherwise changeIdentity has just run
		} else {
			*saved, m.walUnproven = saved.withoutWAL(v.SpareID), true
			m.resetTerm(v.Now)
		}
	}
	m.edit().WALVolume = cmp.Or(v.WAL.Claim, saved.WALVolume)
}

// mayHaveRunAsPrimary reports whether the member leads, or has led and has not followed another since.
func (s Saved) mayHaveRunAsPrimary() bool {
	return !s.Record.Standby && (s.Record.Primary == s.Self || s.Led > s.Followed)
}

// checkWALVolume checks the claim once in each pod, and forgets the state from before a loss once the data is replaced.
func (m *Member) checkWALVolume(v *View) {
	saved := &m.saved
	if saved.VolumePod != v.Pod && !v.VolumePending {
		m.checkWALClaim(v)
	}
	if before := saved.BeforeWALLoss; before != nil && saved.Data != DataWithoutWAL {
		m.edit().BeforeWALLoss = nil
		// The directories that were kept beside the data must go too.
		if before.OldCopy != "" {
			saved.OldCopy = oldCopyGivenUp
		}
		if before.PreUpgrade != (PreUpgrade{}) {
			saved.PreUpgrade = PreUpgrade{SystemID: before.PreUpgrade.SystemID, Released: true}
		}
	}
}

// reportLostWAL replaces a report of a lost record, which cannot be rebuilt while this member is another voter.
func (m *Member) reportLostWAL(v *View) {
	switch {
	case m.saved.Data != DataWithoutWAL, m.problem != nil && m.problem.Reason != ReasonRecordLost:
	case m.walUnproven:
		m.report(ReasonWALVolumeLost, "it was not shut down, and its volume for WAL is under a new claim. A snapshot that is "+
			"older than the data would corrupt it, so it has no vote. It is cloned from the primary automatically. If no primary "+
			"gets elected, and the volumes are the originals or from one group snapshot, run: %s", v.WAL.AcceptCommand)
	default:
		m.report(ReasonWALVolumeLost, "its volume for WAL is empty, or of another time than its data, so it has no vote. "+
			"It is cloned from the primary automatically. If no primary gets elected, bring the right volume back: "+
			"nothing has been changed. See WALVolumeLost in the runbooks")
	}
}

// hasOneVolumeLeft reports whether this member has lost its data or its WAL, and still has the other.
func (c *core) hasOneVolumeLeft(v *View) bool {
	return c.saved.Data == DataWithoutWAL || c.saved.Data == DataEmpty && v.WAL.UsedBy.SystemID != ""
}

// withoutWALMayHoldUniqueData reports whether a data directory that has lost its WAL may hold commits that a client saw
// succeed and that the primary lacks. Its tables can still be read after pg_resetwal.
func (c *core) withoutWALMayHoldUniqueData(v *View) bool {
	saved := &c.saved
	return saved.Data == DataWithoutWAL &&
		(saved.Timeline < saved.Record.DataLossTerm || v.CancelUnsafe && saved.BeforeWALLoss.Led == saved.Timeline)
}

// prepareWAL returns what must be done to the WAL volume before an action, or else that action.
func (m *Member) prepareWAL(v *View, action Action) Action {
	record, wal := &m.saved.Record, &v.WAL
	var starts, copies bool
	switch action.(type) {
	case StartStandby, StartPrimary, FollowSource:
		starts = true
	case Clone, Recopy:
		copies = true
	case Initialize, Rewind, LinkUpgrade:
	default:
		return action
	}
	switch {
	case wal.Mounted && !wal.Adopted:
		// WAL that has outlived its data volume may be the only copy of some commits, unless the primary has them all.
		usedBy := wal.UsedBy
		sameLease := usedBy.Lease == record.Lease //rule:earlier-clusters-wal-is-set-aside
		sameSystem := usedBy.SystemID == record.SystemID || record.Supersedes(usedBy.SystemID)
		primaryHasAll := copies && sameLease && sameSystem && record.DataLossTerm <= m.saved.Timeline
		return AdoptWAL{DiscardUnused: primaryHasAll} //rule:unused-wal-is-set-aside
	case wal.MoveDue && starts:
		return MoveWAL{}
	}
	return action
}
