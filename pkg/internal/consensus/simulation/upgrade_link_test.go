package simulation_test

import (
	"testing"
	"time"

	. "github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// delta is what a primary offers its standbys after pg_upgrade.
type delta struct {
	made directory
	// fromSystem is the old system, and from the end of its WAL.
	fromSystem string
	from       *wal
}

// linkUpgrade has two stages, so that it can be cut short with the data directory half made.
func (n *node) linkUpgrade(a LinkUpgrade) error {
	w, v := n.w, n.volume
	if v.garbage = true; n.stage == 0 {
		w.checkCopiesRemain(n.name)
		return errUnfinished
	}
	var source *node
	for _, other := range w.nodes {
		if other.pod == a.Address && other.awake() && w.now >= n.links[other.index].walCutUntil {
			source = other
		}
	}
	if source == nil || w.now < n.fullUntil {
		return errFailed
	}
	offer, old := source.volume.delta, v.preUpgrade
	if old == nil {
		w.fail("%s has erased the directory that it should link from", n.name)
	}
	if offer == nil || offer.made.system != v.saved.Record.SystemID {
		return ErrCannotLink
	}
	err := CheckLink(LastCheckpoint{SystemID: offer.fromSystem, At: offer.from.Position, Clean: true},
		LastCheckpoint{SystemID: old.system, At: old.end.Position, Clean: old.stoppedCleanly})
	if err != nil {
		return err
	}
	if old.garbage || old.end != offer.from {
		w.fail("%s links files that stand at %s, and pg_upgrade ran at %s", n.name, old.end, offer.from)
	}
	v.directory = offer.made
	v.sharesFiles = true
	return nil
}

// writeSharedFiles is a server that writes to relation files, which ruins the directory that they were linked from.
func (v *volume) writeSharedFiles() {
	if v.sharesFiles && v.preUpgrade != nil {
		v.preUpgrade = &directory{garbage: true}
	}
	v.sharesFiles = false
}

// forbidClones fails the history if one of the members is cloned.
func forbidClones(nodes ...*node) {
	for _, n := range nodes {
		n.stallWhen = func(action Action, _ int) bool {
			if _, cloned := action.(Clone); cloned {
				n.w.expect(n.name+" needs no clone", false)
			}
			return false
		}
	}
}

// missLastWAL takes a trio to the point where the primary has shut down for an upgrade, and b lacks its last WAL.
func (w *world) missLastWAL() (a, b, c *node) {
	a, b, c = w.trio(required)
	stallAt[Stop](a, 0, nil)
	w.askUpgrade(false)
	a.stalls()
	b.loseWALFrom(a, forever)
	w.run(second / 2) // commits go on, since c confirms them
	a.resume()
	w.within(5*second, "the primary shuts down", func() bool { return !a.server.running })
	b.loseWALFrom(a, 0)
	return a, b, c
}

func TestUpgradeInPlace(t *testing.T) {
	scripts{
		"no standby is cloned": func(w *world) {
			w.start(pick(w, 2, 3, 5), w.chance(50))
			forbidClones(w.nodes...)
			w.askUpgrade(false)
			w.endsOn(16)
		},
		"a rollback before the first start needs no clone": func(w *world) {
			_, b, c := w.trio(required)
			forbidClones(b, c)
			w.askUpgrade(true)
			w.endsOn(15)
		},
		"the only standby cannot link, and the new version does not start": func(w *world) {
			a, b := w.pair(required)
			stallAt[LinkUpgrade](b, 0, nil)
			w.askUpgrade(true)
			b.stalls()
			b.loseWALFrom(a, forever)
			b.resume()
			w.within(time.Minute, "the upgrade is rolled back", func() bool { return w.record().Major == 15 })
			w.endsOn(15)
		},
		"a standby that lacks the last checkpoint is cloned": func(w *world) {
			_, b, _ := w.missLastWAL()
			stallAt[Clone](b, 0, nil)
			b.stalls()
			b.resume()
			w.endsOn(16)
		},
		"a standby that lacks commits does not roll back": func(w *world) {
			a, b, c := w.missLastWAL()
			w.rollbackStandby()
			a.powerOff(forever)
			c.powerOff(forever)
			w.run(time.Minute)
			w.expect("b keeps its copy, and the fallback stands", b.volume.preUpgrade != nil && w.record().Fallback != nil)
			c.comeBack()
			w.within(time.Minute, "the upgrade is rolled back", func() bool { return w.record().Major == 15 })
			w.endsOn(15)
		},
		"the primary is lost while the only standby waits on linked files": func(w *world) {
			a, b := w.pair(required)
			stallAt(a, 0, func(u UpdateLease) bool { return u.From.Record.Fallback != nil && u.To.Fallback == nil })
			w.askUpgrade(false)
			a.stalls()
			w.run(2 * second)
			w.expect("it has linked", b.volume.saved.PreUpgrade.Linked)
			a.wipe(forever)
			w.endsOn(15)
		},
		"the old directory is erased once clients are served": func(w *world) {
			w.start(pick(w, 2, 3), required)
			for _, n := range w.nodes {
				n.stallWhen = func(action Action, _ int) bool {
					if _, erases := action.(ErasePreUpgrade); erases {
						w.expect("no client waits for "+n.name, w.record().Fallback == nil && !w.record().CommitsAlone())
					}
					return false
				}
			}
			w.askUpgrade(false)
			w.endsOn(16)
		},
		"the rollback standby's volume is replaced by an empty snapshot, and the new version does not start": func(w *world) {
			_, b := w.pair(required)
			w.askUpgrade(true)
			w.rollbackStandby()
			b.restoreAsNewVolume(volume{saved: Saved{Self: b.volume.saved.Self, Data: DataEmpty}}, second)
			w.heal()
			w.run(time.Minute)
			w.expect("nobody rolls back without the data", w.record().Fallback != nil && w.lostTooManyVolumes())
		},
		"the rollback comes after a standby has written to the directory that it has released": func(w *world) {
			a, b, c := w.trio(required)
			stallAt(a, 0, func(u UpdateLease) bool { return u.From.Record.Fallback != nil && u.To.Fallback == nil })
			w.askUpgrade(false)
			spare := b
			if w.rollbackStandby() == b {
				spare = c
			}
			w.within(10*second, "it follows the new primary", func() bool {
				return spare.volume.preUpgrade != nil && spare.volume.preUpgrade.garbage
			})
			spare.powerOff(forever)
			a.wipe(forever)
			w.within(time.Minute, "the upgrade is rolled back", func() bool { return w.record().Major == 15 })
			w.endsOn(15)
		},
	}.test(t)
}
