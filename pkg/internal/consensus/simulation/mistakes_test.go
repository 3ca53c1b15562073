package simulation_test

import (
	"testing"
	"time"

	. "github.com/howdah-operator/howdah/pkg/internal/consensus"
)

func TestPromotionByHand(t *testing.T) {
	scripts{
		"the promoted standby is reported and cloned": func(w *world) {
			_, b, _ := w.trio(required)
			b.promoteByHand()
			b.reports(ReasonPromotedByHand)
			w.commitsFlow(20 * second)
			w.recovers()
			w.termIs(1, CauseCreated)
		},
		"the primary is lost before it has been cloned": func(w *world) {
			a, b, c := w.trio(required)
			b.loseWALFrom(a, forever)
			b.promoteByHand()
			w.run(15 * second)
			a.wipe(second)
			w.recovers()
			w.expect("c leads", w.primary() == c)
		},
		"its agent dies before it has noticed": func(w *world) {
			a, b, c := w.trio(required)
			stallAt[Follow](c, 0, nil)
			c.loseWALFrom(b, forever)
			err := a.switchover("b")
			w.expect("b leads", err == nil && w.commitsResume(timeout, 2) == b)
			c.stalls() // it has saved that it follows term 2, which is also the timeline that it now takes
			c.promoteByHand()
			w.run(3 * second)
			c.killContainer(second)
			w.recovers()
		},
		"an election begins a timeline of the same number at the same place": func(w *world) {
			w.start(5, required)
			a, b := w.nodes[0], w.nodes[1]
			a.powerOff(forever)
			b.isolate(forever)
			b.stall(forever)
			b.promoteByHand()
			winner := w.commitsResume(10*second, 2)
			b.writeInBulk(500)
			a.comeBack()
			w.run(20 * second)
			winner.killPostgres()
			w.commitsResume(10*second, 3)
			w.recovers()
		},
		"it happened under release v0.1.0": func(w *world) {
			a, b, _ := w.trio(required)
			b.stall(forever)
			b.promoteByHand()
			w.run(5 * second)
			b.killContainer(5 * second)
			b.volume.promotedByHand, b.volume.saved.PromotionChecked = false, false
			w.run(3 * second)
			a.powerOff(forever)
			w.commitsResume(20*second, 2)
			w.recovers()
		},
		"a standby that misses an election does not count as promoted by hand": func(w *world) {
			a, b, c := w.trio(required)
			b.stall(forever)
			c.stall(forever)
			a.replacePod(0)
			a.pod, b.server.upstream.Address = "same address", "same address"
			w.within(30*second, "b follows the new timeline", func() bool { return b.volume.end.Timeline == 2 })
			had := b.volume.saved.Followed
			w.heal()
			w.within(30*second, "b has kept its data", func() bool { return b.volume.saved.Followed > had && b.volume.saved.Data == DataConsistent })
			w.expect("it was not cloned", b.volume.consistentAt < b.volume.branch.LSN)
		},
		"it is the furthest, and a person chooses it": func(w *world) {
			a, b, c := w.trio(required)
			c.loseWALFrom(a, forever)
			w.run(2 * second)
			a.wipe(forever)
			b.promoteByHand()
			w.commitsWait(30 * second)
			b.reports(ReasonPromotedByHand)
			w.expect("it is accepted", b.force() == nil)
			w.recovers()
			w.checkNothingLost()
		},
		"a person chooses it, and an election has used its timeline's number": func(w *world) {
			a, b, c := w.trio(preferred)
			b.isolate(forever)
			b.stall(forever)
			b.promoteByHand()
			w.run(30 * second) // so that its timeline is the longer
			err := a.switchover("c")
			w.expect("c leads", err == nil && w.commitsResume(2*timeout, 2) == c)
			a.powerOff(forever)
			c.powerOff(forever)
			b.loseAPI(0)
			b.resume()
			w.run(10 * second)
			w.expect("it is accepted", b.force() == nil)
			w.run(10 * second)
			w.recovers()
			w.expect("what was lost is set aside", c.hasSetAside(w.givenUp))
		},
	}.test(t)
}

// hibernate stops every member cleanly, the standbys first, and keeps them stopped.
func (w *world) hibernate() {
	primary := w.primary()
	for _, last := range []bool{false, true} {
		for _, n := range w.nodes {
			if (n == primary) == last {
				n.deletePod()
				w.within(time.Minute, n.name+" stops", func() bool { return n.member == nil })
				n.downUntil = forever
			}
		}
	}
}

// wake ends a hibernation, in an order that leaves the primary its place.
func (w *world) wake(primary *node) {
	primary.comeBack()
	w.within(10*second, "the primary resumes", func() bool { return primary.server.mode == Primary })
	w.recovers()
}

func (n *node) getsNewIdentity() {
	before := n.volume.saved.Self
	n.w.within(30*second, n.name+" gets a new identity", func() bool { return n.volume.saved.Self != before })
}

// putBack overwrites the volume with an older copy of itself, under the same claim. What it held before counts in the
// synchronous quorum as a wiped volume does.
func (n *node) putBack(snapshot volume) {
	name, walClaim := n.volume.name, n.volume.wal.claim
	n.restoreAsNewVolume(snapshot, forever)
	n.volume.name, n.volume.wal.claim = name, walClaim
}

func TestVolumeIsRolledBack(t *testing.T) {
	scripts{
		"to before a term that it won": func(w *world) {
			a, b, c := w.trio(required)
			old := b.snapshot()
			err := a.switchover("b")
			w.expect("b leads", err == nil && w.commitsResume(timeout, 2) == b)
			w.recovers()
			a.powerOff(forever)
			c.powerOff(forever)
			b.putBack(old)
			b.comeBack()
			b.getsNewIdentity()
			b.reports(ReasonVolumeRolledBack)
			w.commitsWait(20 * second)
			w.recovers()
		},
		"to before a term that it won, in which nothing was recorded": func(w *world) {
			a, b, c := w.trio(required)
			old := b.snapshot()
			err := a.switchover("b")
			w.expect("b leads", err == nil && w.commitsResume(timeout, 2) == b)
			w.run(2 * second)
			a.powerOff(forever)
			c.powerOff(forever)
			b.putBack(old)
			b.comeBack()
			w.run(20 * second)
			w.recovers()
		},
		"a standby on a new volume does not vote for one that lags": func(w *world) {
			a, b, c := w.trio(required)
			old := b.snapshot()
			c.partition(a, forever)
			w.run(5 * second)
			a.powerOff(forever)
			b.restoreAsNewVolume(old, second)
			w.commitsWait(30 * second)
			w.recovers()
		},
		"the primary, from one hibernation to the one before": func(w *world) {
			a, _, _ := w.trio(required)
			w.hibernate()
			old := a.snapshot()
			w.wake(a)
			w.hibernate()
			a.putBack(old)
			a.comeBack()
			a.getsNewIdentity()
			w.commitsWait(20 * second)
			w.recovers()
		},
		"the primary, after a crash": func(w *world) {
			a, b, c := w.trio(required)
			old := a.snapshot()
			w.run(3 * second)
			b.powerOff(forever)
			c.powerOff(forever)
			a.putBack(old)
			w.recovers()
		},
		"the primary, to a clean shutdown, while its standbys are late": func(w *world) {
			a, b, c := w.trio(required)
			w.hibernate()
			old := a.snapshot()
			w.wake(a)
			w.run(time.Minute)
			b.powerOff(forever)
			c.powerOff(forever)
			a.putBack(old)
			a.comeBack()
			w.run(10 * second)
			w.recovers()
		},
		"the same, before they have saved what was acknowledged": func(w *world) {
			a, b, c := w.trio(required)
			w.hibernate()
			old := a.snapshot()
			w.wake(a)
			b.powerOff(forever)
			c.powerOff(forever)
			a.putBack(old)
			a.comeBack()
			w.run(10 * second)
			w.heal()
			w.commitsWait(2 * time.Minute)
			b.reports(ReasonAheadOfPrimary)
		},
		"all of them, while the Lease stays": func(w *world) {
			a, b, c := w.trio(required)
			w.hibernate()
			old := []volume{a.snapshot(), b.snapshot(), c.snapshot()}
			w.wake(a)
			w.hibernate()
			for i, n := range w.nodes {
				n.putBack(old[i])
			}
			w.heal()
			w.commitsWait(time.Minute)
			b.reports(ReasonCommitsMissing)
			w.expect("it is accepted", a.force() == nil)
			w.givenUp = nil
			w.recovers()
		},
		"the only one": func(w *world) {
			w.start(1, preferred)
			a := w.nodes[0]
			w.hibernate()
			old := a.snapshot()
			w.recovers()
			w.termIs(1, CauseCreated)
			w.hibernate()
			a.putBack(old)
			w.heal()
			w.commitsWait(time.Minute)
			a.reports(ReasonVolumeRolledBack)
			w.expect("it is accepted", a.force() == nil)
			w.recovers()
		},
	}.test(t)
}

// wrongWinner is a cluster that a leads without commits which b and c hold, as no rule could have prevented: its
// volume was restored from a snapshot, and it has served alone since. The others are still off.
func (w *world) wrongWinner() (a, b, c *node) {
	a, b, c = w.trio(preferred)
	old := a.snapshot()
	w.run(time.Minute)
	b.powerOff(forever)
	c.powerOff(forever)
	w.kept = b.volume.end.upTo(b.volume.saved.Acknowledged.LSN)
	a.putBack(old)
	w.giveUpCommits()
	a.comeBack()
	w.commitsResume(30*second, 2)
	return a, b, c
}

func TestPrimaryLacksAcknowledgedWAL(t *testing.T) {
	scripts{
		"members keep what the primary lacks, and it stops serving": func(w *world) {
			a, b, _ := w.wrongWinner()
			w.heal()
			b.reports(ReasonCommitsMissing)
			a.reports(ReasonCommitsMissing)
			w.commitsWait(2 * time.Minute)
			w.expect("b holds them still", !b.volume.garbage && b.volume.end.contains(w.givenUp))
		},
		"they do so even if it does not hear them": func(w *world) {
			a, b, c := w.wrongWinner()
			w.heal()
			a.loseHeartbeatsFrom(b, forever)
			a.loseHeartbeatsFrom(c, forever)
			w.run(2 * time.Minute)
			b.reports(ReasonCommitsMissing)
		},
		"a person chooses the primary": func(w *world) {
			a, b, _ := w.wrongWinner()
			lost := w.givenUp
			w.heal()
			a.reports(ReasonCommitsMissing)
			w.expect("it is accepted", a.force() == nil)
			w.recovers()
			w.expect("what was lost is set aside", b.hasSetAside(lost))
		},
		"a person chooses a member that holds them": func(w *world) {
			a, b, _ := w.wrongWinner()
			w.heal()
			b.reports(ReasonCommitsMissing)
			w.commitsWait(2 * second)
			w.expect("it is accepted", b.force() == nil)
			w.recovers()
			w.expect("what was lost is set aside", w.primary() == b && a.hasSetAside(w.givenUp))
		},
		"a standby that lags knows that it must not win": func(w *world) {
			a, b, c := w.trio(required)
			old := b.snapshot()
			c.loseWALFrom(a, forever)
			w.run(10 * second)
			a.powerOff(forever)
			b.putBack(old)
			b.comeBack()
			w.commitsWait(30 * second)
			c.reports(ReasonCommitsMissing)
			w.recovers()
		},
	}.test(t)
}

// keepsSecondCopy runs until the cluster is healthy, and checks that a standby has a copy of the database throughout.
func (w *world) keepsSecondCopy() {
	w.within(2*time.Minute, "the cluster becomes healthy", func() bool {
		copies, rebuilds := 0, 0
		for _, n := range w.nodes {
			if !n.volume.garbage || n.volume.old != nil {
				copies++
			}
			if n.volume.garbage {
				rebuilds++
			}
		}
		if copies < 2 || rebuilds > 1 {
			w.fail("%d members are being rebuilt, and %d have a copy", rebuilds, copies)
		}
		return w.healthy()
	})
}

// loseStandbysWAL makes the primary lose the WAL that its standbys need.
func (w *world) loseStandbysWAL() {
	w.nodes[0].loseSlots()
	w.within(10*second, "the standbys fall behind", func() bool { return !w.healthy() })
}

func TestLostSlots(t *testing.T) {
	scripts{
		"standbys are rebuilt one at a time": func(w *world) {
			w.start(pick(w, 3, 5), required)
			w.loseStandbysWAL()
			w.keepsSecondCopy()
		},
		"the only standby keeps its copy until it has another": func(w *world) {
			_, b := w.pair(preferred)
			w.loseStandbysWAL()
			w.keepsSecondCopy()
			w.expect("the old copy is erased", b.volume.old == nil)
		},
		"it keeps it until another standby has caught up, and no longer": func(w *world) {
			_, b, c := w.trio(required)
			stallAt[Clone](c, 1, nil)
			c.wipe(second)
			c.stalls()
			stallAt[Clone](b, 1, nil)
			w.loseStandbysWAL()
			b.stalls()
			w.expect("the old copy is kept", b.volume.old != nil)
			c.resume()
			w.run(10 * second)
			b.resume()
			b.killContainer(second)
			stallAt[Clone](b, 1, nil)
			b.stalls()
			w.expect("the old copy has made room", b.volume.old == nil)
			b.resume()
			w.recovers()
		},
		"a rewind does not wait for a clone that keeps its old copy": func(w *world) {
			a, b, c := w.trio(required)
			stallAt[Clone](b, 1, nil)
			b.loseWALFrom(a, forever)
			w.run(second)
			b.promoteByHand()
			a.isolate(forever)
			w.within(30*second, "c wins", func() bool { return w.leader(a) == c })
			b.stalls()
			a.rejoin(b, c)
			a.apiCutUntil = 0
			w.within(30*second, "c serves", func() bool { return w.primary() == c && c.plan.Writable })
			b.resume()
			w.recovers()
		},
		"the only standby has its copy back if the primary dies meanwhile": func(w *world) {
			a, b := w.pair(required)
			stallAt[Clone](b, 1, nil)
			w.loseStandbysWAL()
			b.stalls()
			a.wipe(forever)
			b.resume()
			w.within(30*second, "b wins", func() bool { return w.leader(a) == b })
			w.recovers()
		},
	}.test(t)
}

func TestCancelledCommitWithoutTheLibrary(t *testing.T) {
	scripts{
		"clients are shut out, and what they saw is kept": func(w *world) {
			w.cancelUnsafe = true
			a, _, _ := w.trio(required)
			a.isolate(forever)
			w.run(second)
			a.cancelCommit()
			cancelled := a.volume.end
			w.within(timeout+second, "a shuts clients out", func() bool { return !a.server.admitting })
			w.commitsResume(10*second, 2)
			w.recovers()
			w.expect("it is set aside", a.hasSetAside(cancelled))
		},
	}.test(t)
}
