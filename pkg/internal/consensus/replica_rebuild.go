package consensus

import (
	"slices"
	"time"
)

// rebuildNotice is how long a standby announces a rebuild, so that another that decides at the same moment hears of it.
const rebuildNotice = 600 * time.Millisecond

// oldCopyGivenUp is the value of Saved.OldCopy for an old copy that is only waiting to be erased.
const oldCopyGivenUp = "none"

// RebuildPhase is how far a standby is with replacing a consistent copy of the data. One does so at a time.
type RebuildPhase string

const (
	RebuildAnnounced RebuildPhase = "Announced"
	RebuildRunning   RebuildPhase = "Running"
	// RebuildBeside is a clone that keeps the old copy. Another standby may rewind meanwhile, since commits may be
	// waiting for just that.
	RebuildBeside RebuildPhase = "Beside"
)

// rebuildMethod is a way to replace a member's data.
type rebuildMethod int

const (
	byRewind rebuildMethod = iota + 1
	byClone
	// bySettingAside moves the data to where nothing erases it, and then clones.
	bySettingAside
)

// rebuild is the state of one replacement of this member's data.
type rebuild struct {
	method rebuildMethod
	// reached is set once the server to copy from has answered, and reachedAt is when it was last tried.
	reached   bool
	reachedAt Time
	// hasTurn is set once no other standby is being rebuilt, and keepOld if at that time no other had a usable copy.
	hasTurn, keepOld bool
}

// beginRebuild decides to replace this member's data. Nothing is touched until the winner allows it and has answered.
func (r *replica) beginRebuild(v *View, winner *Peer, method rebuildMethod) Action {
	if r.saved.Record.SystemID == "" {
		return nil // it could not tell which database it has copied
	}
	if winner == nil || v.Now < r.copyRetryAt {
		return nil
	}
	if r.hasOneVolumeLeft(v) && !winner.MayRebuild {
		return nil
	}
	if r.saved.Data == DataConsistent && (!winner.MayRebuild || r.otherRebuildsFirst(v, method)) {
		return nil
	}
	r.rebuild.method = method
	return PrepareCopy{From: r.upstream(winner)}
}

// isRebuilding reports whether this member has no data that it could start on, or is about to replace it.
func (r *replica) isRebuilding() bool { return !r.saved.Data.startable() || r.rebuild.reached }

func (r *replica) giveUpTurn() { r.rebuild.reached, r.rebuild.hasTurn = false, false }

func (r *replica) rebuildPhase() RebuildPhase {
	switch b := &r.rebuild; {
	case b.reached && b.hasTurn && b.keepOld:
		return RebuildBeside
	case b.reached && b.hasTurn:
		return RebuildRunning
	case b.reached && r.saved.Data == DataConsistent:
		return RebuildAnnounced
	}
	return ""
}

// anyOtherStandby reports whether some other standby is heard and passes the test.
func (r *replica) anyOtherStandby(v *View, test func(*Peer) bool) bool {
	for i := range v.Peers {
		if p := &v.Peers[i]; v.hears(p) && p.Self != r.saved.Record.Primary && test(p) {
			return true
		}
	}
	return false
}

func (r *replica) otherRebuildsFirst(v *View, method rebuildMethod) bool {
	goesFirst := func(p *Peer) bool {
		return p.Rebuild == RebuildRunning || p.Rebuild == RebuildBeside && method != byRewind ||
			p.Rebuild == RebuildAnnounced && p.Self.Member < r.saved.Self.Member
	}
	return r.anyOtherStandby(v, goesFirst) //rule:one-rebuild-at-a-time
}

// takeTurn reports whether this member may now give up a consistent copy.
func (r *replica) takeTurn(v *View, winner *Peer) bool {
	b := &r.rebuild
	switch {
	case winner == nil || r.otherRebuildsFirst(v, b.method):
		b.reached = false
	case v.Now-b.reachedAt >= rebuildNotice || !r.anyOtherStandby(v, anyPeer):
		// Of two standbys that have both fallen behind, only the first by name relies on the other's copy. So one copy
		// remains even if they miss each other's announcement.
		otherCopy := r.anyOtherStandby(v, func(p *Peer) bool {
			caughtUp := p.CaughtUpWithLeader || slices.Contains(winner.CaughtUp, p.Self.ID)
			return p.CanVote() && (caughtUp || p.Self.Member > r.saved.Self.Member)
		})
		b.hasTurn = true
		b.keepOld = b.method == byClone && !otherCopy //rule:last-copy-is-kept
	}
	return b.hasTurn
}

// continueRebuild is the next step of a replacement. The data is marked first, so that a member that crashes halfway
// never starts on what is left, and never reports its position.
func (r *replica) continueRebuild(v *View, winner *Peer) Action {
	saved, b := &r.saved, &r.rebuild
	caughtUp := func(p *Peer) bool {
		return p.CanVote() && slices.Contains(winner.CaughtUp, p.Self.ID) //rule:old-copy-yields-only-to-another
	}
	switch {
	case saved.Data == DataConsistent && !b.hasTurn && !r.takeTurn(v, winner):
		return nil
	case v.Server.Mode != Down:
		return Stop{Clean: b.method != byClone}
	case saved.Data == DataDiverged:
		if v.Now < r.copyRetryAt {
			return nil
		}
		return SetAside{}
	case winner == nil:
		r.giveUpTurn()
		return r.abortRebuild()
	case saved.OldCopy != "" && r.anyOtherStandby(v, caughtUp):
		saved.OldCopy, b.keepOld = oldCopyGivenUp, false // the clone may need the disk space
		return r.save()
	case !b.reached:
		return r.beginRebuild(v, winner, byClone)
	case saved.Data.startable() && b.method == bySettingAside,
		r.withoutWALMayHoldUniqueData(v): //rule:data-without-wal-is-set-aside
		saved.Data = DataDiverged
		return r.save()
	case saved.Data == DataConsistent && b.keepOld:
		saved.Data, saved.OldCopy = DataPartial, saved.SystemID
		return r.save()
	case saved.Data != DataPartial: //rule:data-marked-before-replacement
		r.dataUntouched = saved.Data == DataConsistent
		saved.Data, saved.SystemID = DataPartial, saved.Record.SystemID
		return r.save()
	}
	r.dataUntouched = false //rule:touched-data-stays-marked
	if b.method == byRewind {
		return Rewind{From: r.upstream(winner)}
	}
	return Clone{From: r.upstream(winner), KeepOld: saved.OldCopy != ""}
}

// abortRebuild goes back to the data that was being replaced, if that is still there.
func (r *replica) abortRebuild() Action {
	switch {
	case r.dataUntouched:
		r.dataUntouched, r.saved.Data = false, DataConsistent
		return r.save()
	case r.saved.OldCopy != "": //rule:old-copy-is-restored
		return RestoreOld{}
	}
	return nil
}

// oldCopyIsObsolete reports whether there is an old copy whose replacement is complete, whose database system was
// superseded, or that was given up.
func (r *replica) oldCopyIsObsolete() bool {
	saved := &r.saved
	return saved.OldCopy != "" &&
		(saved.Data != DataPartial || saved.OldCopy != saved.SystemID) //rule:old-copy-outlasts-clone
}
