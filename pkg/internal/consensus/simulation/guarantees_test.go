package simulation_test

import (
	"cmp"
	"slices"
	"time"

	. "github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// ledger is what clients have been told. It shares no code with the rules that it checks.
type ledger struct {
	// kept is the end of the WAL that must never be lost, and keptIn is the latest term that added to it.
	kept   *wal
	keptIn Term
	// givenUp is acknowledged WAL whose loss a person has accepted. It may be set aside, and never erased.
	givenUp *wal
	// cancelled are commits that succeeded without a quorum. They may be set aside, and never erased by their primary.
	cancelled map[*volume][]*wal
	written   bool
	// everPreferred is set once the durability has been changed, which takes effect only as standbys allow.
	everPreferred bool
	ackedAt       time.Duration
	// volumes are all that ever existed. A wiped one still counts in the synchronous quorum, which is why it blocks elections.
	volumes []*volume
	// timelines has a bit for each that was begun.
	timelines [4]uint64
	// rolledBack is set once any volume has been restored from a snapshot.
	rolledBack bool
}

func (w *world) keep(n *node, record *wal, verb string) {
	switch {
	case w.kept.contains(record):
	case record.contains(w.kept):
		w.kept = record
		w.checkSyncQuorum(w.record())
	default:
		w.fail("%s %s %s, which has diverged from %s that clients rely on", n.name, verb, record, w.kept)
	}
	w.keptIn = max(w.keptIn, n.volume.end.Timeline)
}

func (w *world) acknowledged(n *node, commit *wal) {
	w.keep(n, commit, "acknowledges")
	w.ackedAt = w.now
	if w.config.Required && !w.everPreferred && w.holders(commit, nil) < 2 {
		w.fail("%s acknowledges %s, which is on one disk only", n.name, commit)
	}
}

func (w *world) read(n *node, inherited *wal) {
	w.checkHoldsAll(n, "serves")
	if inherited != nil {
		w.keep(n, inherited, "lets clients read")
		n.server.inherited = nil
	}
}

func (w *world) checkHoldsAll(n *node, verb string) {
	if end := n.volume.end; end.Timeline >= w.keptIn && !end.contains(w.kept) {
		w.fail("%s %s at %s without %s, which clients rely on", n.name, verb, end, w.kept)
	}
}

func (w *world) promoted(n *node) {
	w.checkHoldsAll(n, "is promoted")
	timeline := n.volume.end.Timeline
	word, bit := &w.timelines[timeline/64], uint64(1)<<(timeline%64)
	if *word&bit != 0 && !w.leftNoTrace(timeline, n) {
		w.fail("%s begins timeline %d a second time", n.name, timeline)
	}
	*word |= bit
}

// leftNoTrace reports whether a timeline went with a volume that was rolled back, and its term with the Lease. Nobody can
// then know that its number was used.
func (w *world) leftNoTrace(timeline Term, promoted *node) bool {
	onIt := func(p Position) bool { return p.Timeline == timeline }
	return w.rolledBack && w.record().Epoch > 0 && !slices.ContainsFunc(w.nodes, func(n *node) bool {
		return n != promoted && n.volume.end != nil && slices.ContainsFunc(n.volume.end.history(), onIt)
	})
}

func (w *world) recorded(r Record) {
	if err := r.Validate(); err != nil {
		w.fail("%s is invalid: %v", showRecord(r), err)
	}
	if r.SystemID != "" && r.Lineage == "" {
		w.fail("%s has no lineage", showRecord(r))
	}
	canServe := func(n *node) bool {
		saved := &n.volume.saved
		votes := r.Has(saved.Self) || saved.Record.Has(saved.Self) // the promise does not rest on a member without a vote
		return votes && n.volume.holds(r.SystemID, w.kept) && (!n.volume.inconsistent() || n.volume.old != nil)
	}
	switch {
	case r.Standby:
		w.kept = nil // the promotion was lost with its record
	case r.Cause == CausePromoted && w.kept == nil:
		w.kept = w.source.owed
	case r.Open && r.Cause == CauseRestored && w.rolledBack && !slices.ContainsFunc(w.nodes, canServe):
		w.giveUpCommits() // every voter's copy is an old snapshot, or was being replaced, and the Lease is lost too
	}
	w.checkSyncQuorum(r)
	w.checkCopiesRemain("the record")
}

// holds reports whether the volume has a sound directory of that system, with all that must not be lost.
func (v *volume) holds(system string, kept *wal) bool {
	return slices.ContainsFunc([]*directory{&v.directory, v.old, v.upgraded, v.preUpgrade}, func(d *directory) bool {
		return d != nil && !d.garbage && !d.lacksWAL && d.system == system && d.end.contains(kept)
	})
}

// checkCopiesRemain checks that the record's system, and the one that it can fall back on, still exist.
func (w *world) checkCopiesRemain(culprit string) {
	r := w.record()
	if r.SystemID == "" || r.Standby || w.kept == nil {
		return
	}
	if !slices.ContainsFunc(w.volumes, func(v *volume) bool { return v.holds(r.SystemID, w.kept) }) {
		w.fail("%s leaves no copy of %s with %s", culprit, r.SystemID, w.kept)
	}
	if f := r.Fallback; f != nil && !slices.ContainsFunc(w.volumes, func(v *volume) bool {
		return v.saved.Self.Member == f.RollbackStandby.Member && v.holds(f.SystemID, w.kept)
	}) {
		w.fail("%s leaves no rollback to %s with %s", culprit, f.SystemID, w.kept)
	}
}

func (w *world) checkSyncQuorum(r Record) {
	if w.kept == nil {
		return
	}
	if holders := w.holders(w.kept, &r.SyncQuorum); holders <= r.RequiredStandbys {
		w.fail("clients rely on %s, which %d voters hold, under %s", w.kept, holders, showRecord(r))
	}
}

func (w *world) holders(record *wal, among *SyncQuorum) int {
	count := 0
	for _, v := range w.volumes {
		saved := cmp.Or(v.saved.BeforeWALLoss, &v.saved)
		is := func(voter Voter) bool { return voter == saved.Self || voter.ID == saved.Replaced }
		if (among == nil || slices.ContainsFunc(among.Voters, is)) && v.end.contains(record) && !v.lacksWAL {
			count++
		}
	}
	return count
}

// erasing checks that a copy replaces nothing that was acknowledged and that its source lacks.
func (w *world) erasing(n *node, source *wal) {
	for _, needed := range append([]*wal{w.kept, w.givenUp}, w.cancelled[n.volume]...) {
		if needed != w.kept && needed == w.givenUp && n.volume.inconsistent() {
			continue // nobody could read it from there
		}
		if n.volume.end.contains(needed) && !source.contains(needed) {
			w.fail("%s erases %s, which was acknowledged and which the primary lacks", n.name, needed)
		}
	}
}

// giveUpCommits is a person's consent to lose what is not on the volume that will lead.
func (w *world) giveUpCommits() { w.givenUp, w.kept, w.keptIn = w.kept, nil, 0 }

// primary is the member that serves the record's term, if there is one.
func (w *world) primary() *node {
	for _, n := range w.nodes {
		if n.server.mode == Primary && n.server.admitting && n.volume.end.Timeline == w.api.stored.Record.Term {
			return n
		}
	}
	return nil
}

// healthy reports whether the wanted members, and no others, are a serving primary and streaming voters at full strength.
func (w *world) healthy() bool {
	r, primary := &w.api.stored.Record, w.primary()
	if primary == nil || r.Open || len(r.Voters) != len(w.config.Members) || !primary.plan.Writable || !primary.labelled {
		return false
	}
	inZone := 0
	for _, n := range w.nodes {
		switch {
		case !w.wants(n):
			if n.member != nil {
				return false
			}
			continue
		case !r.Has(n.volume.saved.Self) || !n.plan.Ready || n.plan.Problem != nil || !n.server.admitting || n.view.Stopping:
			return false
		case n != primary && (n.plan.State != StateStreaming || n.server.source != primary || n.labelled):
			return false
		}
		if w.config.Zones[n.name] == w.config.Zones[primary.name] {
			inZone++
		}
	}
	return r.RequiredStandbys == max(len(r.Voters)/2, inZone%len(r.Voters))
}

// settles reports whether the cluster becomes healthy, acknowledges commits, and then does nothing for a while.
func (w *world) settles() bool {
	const quiet = 2*timeout + time.Second
	since := w.now
	return w.reaches(3*time.Minute, func() bool {
		if !w.healthy() {
			since = w.now
		}
		since = max(since, w.actedAt)
		return w.now-since > quiet && w.ackedAt > since
	})
}

// lostTooManyVolumes reports whether so many volumes are lost that the cluster is right to wait for a person.
func (w *world) lostTooManyVolumes() bool {
	r, lost := w.api.stored.Record, false
	if r.Lease != w.api.stored.Lease || slices.ContainsFunc(w.nodes, func(n *node) bool { return n.member != nil && n.volume.saved.Awaiting != "" }) {
		r, lost = Record{}, true
		for _, n := range w.nodes {
			if copied := n.volume.saved.Record; n.member != nil && copied.After(r) {
				r = copied
			}
		}
		if !r.Exists() {
			return !w.config.MayInitialize
		}
	}
	if r.Standby && (!lost || w.source.strayWALSpread()) {
		return w.source.strayWALSpread()
	}
	keeps := func(n *node) bool {
		// A snapshot from before the first clone can have the rollback standby's identity, and no data. No agent makes a
		// volume empty again, so this excuses nothing that one has erased.
		saved := &n.volume.saved
		return n.member != nil && saved.Self == r.Fallback.RollbackStandby && !saved.Restored && saved.Data != DataEmpty
	}
	if r.Fallback != nil && (lost || w.failing.ID == r.Attempt) && !slices.ContainsFunc(w.nodes, keeps) {
		return true // the old version's volume is lost or has left the cluster, and so is the record or the new version
	}
	hasData := func(n *node) bool { return n.volume.saved.Data != DataPartial && n.volume.system == r.SystemID }
	if r.Open && r.Cause == CauseRestored && w.rolledBack && !slices.ContainsFunc(w.nodes, hasData) {
		return true // a snapshot from before an upgrade has replaced the only whole copy
	}
	present, usable, voteLost := 0, 0, len(w.volumes) > len(w.nodes)
	for _, n := range w.nodes {
		if v := n.volume; v.strayed && !lost {
			voteLost = true // it has lost its vote, as a wiped member has
		} else if v.saved.Self == r.Primary && r.RequiredStandbys == 0 && r.Open && r.Cause == CauseRestored && w.rolledBack && v.system != r.SystemID {
			return true // the only required copy is a snapshot from before an upgrade
		} else if n.member != nil && r.Has(v.saved.Self) && (v.saved.Record.Exists() || r.SystemID == "") {
			present++
			if v.saved.Self == r.Primary && !lost && r.Cause != CauseRestored {
				return false
			}
			if v.saved.Data == DataConsistent {
				usable++
			}
		}
	}
	if !lost && (r.SystemID == "" || !voteLost) {
		return false
	}
	return present < len(r.Voters) && (lost || usable < len(r.Voters)-r.RequiredStandbys || r.Open && r.Cause == CauseRestored)
}
