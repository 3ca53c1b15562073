package simulation_test

import (
	"cmp"
	"testing"
	"time"

	. "github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// askUpgrade asks for the version after the record's, unless an upgrade is still wanted. A failing one never starts.
func (w *world) askUpgrade(failing bool) {
	if r := w.record(); r.SystemID != "" && r.Attempt == w.attempt.ID && r.Fallback == nil {
		w.attempt = Attempt{ID: w.unique("attempt"), Major: r.Major + 1}
		w.log("", "FAULT an upgrade is asked for, failing %t", failing)
		if failing {
			w.failing = w.attempt
		}
	}
}

func (v *volume) undoUpgrade() { v.upgraded, v.linked = nil, false }

// chooseVersion is an agent's start: it picks its version, and clears away an upgrade that was cut short.
func (n *node) chooseVersion() {
	v := n.volume
	if n.major = cmp.Or(v.saved.Record.Major, n.w.config.Major); v.saved.Upgraded == nil && v.saved.Data != DataWithoutWAL {
		v.undoUpgrade()
	}
}

func (n *node) needsOtherVersion() bool {
	saved := n.member.Saved()
	return saved.Record.Major != 0 && saved.Record.Major != n.major && saved.Upgraded == nil && !n.server.running && !n.view.Stopping
}

// moveData carries out the actions of an upgrade. Each kills PostgreSQL first, and can be repeated.
func (n *node) moveData() error {
	w, v := n.w, n.volume
	if _, discard := n.action.(ErasePreUpgrade); !discard {
		n.stopPostgres()
	}
	switch a := n.action.(type) {
	case Upgrade:
		return n.runUpgrade(a.Attempt)
	case Abandon:
		v.undoUpgrade()
	case Adopt:
		if v.upgraded != nil && v.saved.KeepsOwnFallback() {
			v.preUpgrade = new(v.directory)
		}
		if v.upgraded != nil {
			v.directory, v.upgraded = *v.upgraded, nil
		}
	case KeepPreUpgrade:
		if v.preUpgrade == nil {
			v.preUpgrade, v.garbage = new(v.directory), true
		}
	case RestorePreUpgrade:
		if v.preUpgrade != nil {
			v.directory, v.preUpgrade = *v.preUpgrade, nil
		}
	case ErasePreUpgrade:
		v.preUpgrade = nil
	}
	w.checkCopiesRemain(n.name)
	return nil
}

// runUpgrade makes a system whose first record follows the old one's last, so that the ledger sees the same data in both.
func (n *node) runUpgrade(attempt Attempt) error {
	w, v := n.w, n.volume
	if n.stage == 0 && v.shutDownAt != (Position{}) {
		v.upgraded, v.linked = &directory{garbage: true}, true
		return errUnfinished
	}
	rollbackStandby, found := n.findRollbackStandby()
	if v.upgraded == nil || !found || w.now < n.fullUntil {
		return errFailed
	}
	first := &wal{Position: Position{Timeline: 1, LSN: v.end.LSN + recordSize}, previous: v.end}
	v.upgraded = &directory{system: w.unique("system"), madeBy: attempt, end: first, newestHistory: 1}
	v.delta = &delta{made: *v.upgraded, fromSystem: v.system, from: v.end}
	n.outcome.SystemID, n.outcome.Major, n.outcome.RollbackStandby = v.upgraded.system, v.madeBy.Major, rollbackStandby
	return nil
}

func (n *node) findRollbackStandby() (Voter, bool) {
	saved := &n.volume.saved
	for _, other := range n.w.nodes {
		if self := other.volume.saved.Self; other != n && saved.Record.Has(self) && other.answers() && other.volume.end == n.volume.end {
			return self, true
		}
	}
	return saved.Self, len(saved.Record.Voters) == 1
}

// rollbackStandby waits for the update that names the new system, and returns the member that keeps the old one.
func (w *world) rollbackStandby() *node {
	w.within(30*second, "the record names the new system", func() bool { return w.record().Fallback != nil })
	for _, n := range w.nodes {
		if f := w.record().Fallback; f != nil && n.name == f.RollbackStandby.Member {
			return n
		}
	}
	return w.nodes[0]
}

func (w *world) endsOn(major int) {
	w.heal()
	w.within(5*time.Minute, "the upgrade ends", func() bool { return w.record().Attempt == w.attempt.ID && w.record().Fallback == nil })
	w.recovers()
	w.expect("it runs the right version", w.record().Major == major)
	for _, n := range w.nodes {
		w.expect(n.name+" keeps no other directory", n.volume.preUpgrade == nil && n.volume.upgraded == nil)
	}
}

func TestMajorUpgrade(t *testing.T) {
	anySize := func(w *world) {
		members := pick(w, 1, 2, 3, 5)
		w.start(members, members > 1 && w.chance(50))
	}
	scripts{
		"every member ends on the new version": func(w *world) {
			anySize(w)
			w.askUpgrade(false)
			w.endsOn(16)
		},
		"the new version does not start": func(w *world) {
			anySize(w)
			w.askUpgrade(true)
			w.endsOn(15)
		},
		"the primary dies in pg_upgrade": func(w *world) {
			a, _, _ := w.trio(required)
			stallAt[Upgrade](a, 1, nil)
			w.askUpgrade(false)
			a.stalls()
			a.powerOff(forever)
			w.commitsResume(10*second, 2)
			w.endsOn(16)
		},
		"it is replaced before it can propose the new system": func(w *world) {
			a, _, _ := w.trio(required)
			stallAt[UpdateLease](a, 0, nil)
			w.askUpgrade(false)
			a.stalls()
			a.powerOff(forever)
			w.commitsResume(10*second, 2)
			w.endsOn(16)
		},
		"its update of the record succeeds late": func(w *world) {
			a, _, _ := w.trio(required)
			a.delayNextUpdate = true
			stallAt[UpdateLease](a, 1, nil)
			w.askUpgrade(false)
			a.stalls()
			a.resume()
			w.within(second, "the update is on its way", func() bool { return len(w.api.late) > 0 })
			a.loseAPI(forever)
			w.run(2 * second)
			w.endsOn(16)
		},
		"it is lost before it has served": func(w *world) {
			a, _, _ := w.trio(required)
			w.askUpgrade(false)
			w.rollbackStandby()
			a.wipe(forever)
			w.commitsResume(time.Minute, 3)
			w.endsOn(15)
		},
		"the rollback standby does not hear that clients were admitted": func(w *world) {
			w.trio(preferred)
			w.askUpgrade(false)
			rollbackStandby := w.rollbackStandby()
			w.within(5*second, "it keeps the old system", func() bool { return rollbackStandby.volume.preUpgrade != nil })
			rollbackStandby.losePeers(forever)
			rollbackStandby.loseWatch(forever)
			w.run(time.Minute)
			w.endsOn(16)
		},
		"the only member is promoted by hand while it could still roll back": func(w *world) {
			w.start(1, preferred)
			a := w.nodes[0]
			stallAt(a, 0, func(u UpdateLease) bool { return u.From.Record.Fallback != nil && u.To.Fallback == nil })
			w.askUpgrade(false)
			a.stalls()
			a.promoteByHand()
			w.run(second)
			a.killContainer(second)
			w.run(5 * time.Minute)
			w.expect("the old version's files are given up", w.record().Fallback == nil && w.record().Major == 16)
			a.reports(ReasonPromotedByHand)
			w.expect("it can be forced to lead", a.force() == nil)
			w.endsOn(16)
		},
		"the only member dies while it is promoted": func(w *world) {
			w.start(1, preferred)
			a := w.nodes[0]
			stallAt[Barrier](a, 0, nil)
			w.askUpgrade(false)
			a.stalls()
			a.killContainer(second)
			w.endsOn(16)
		},
	}.test(t)
}
