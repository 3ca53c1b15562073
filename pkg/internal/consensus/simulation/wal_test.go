package simulation_test

import (
	"testing"
	"time"

	. "github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// walVolume is a member's volume for WAL. The zero value is none.
type walVolume struct {
	// accepted is the claim that a user has vouched for.
	claim, accepted string
	usedBy          ClusterID
	// stamped is set once the data volume has had a partner, and mismatched while this is not that.
	stamped, mismatched bool
	// interrupted is set unless the last agent that used it has shut down.
	interrupted bool
	// unused is WAL whose data volume is gone.
	unused *wal
}

// mountWAL is the start of an agent in a pod that has a volume for WAL.
func (n *node) mountWAL() {
	v := n.volume
	if v.wal.claim == "" {
		v.wal.claim = n.w.unique("wal")
		v.wal.accepted = v.wal.claim // it is empty, or restored together with the data
	}
	v.saved = v.saved.WithWAL(!v.wal.mismatched, Identity(n.w.unique(n.name)))
	n.view.WAL = WALVolume{
		Mounted: true, Claim: v.wal.claim, Accepted: v.wal.accepted == v.wal.claim, Interrupted: v.wal.interrupted, UsedBy: v.wal.usedBy,
	}
}

func (n *node) adoptWAL(a AdoptWAL) {
	w, v := n.w, n.volume
	if v.saved.Upgraded == nil {
		v.undoUpgrade()
	}
	switch unused := v.wal.unused; {
	case unused == nil:
	case !a.DiscardUnused:
		v.setAside = append(v.setAside, unused)
	case v.wal.usedBy.Lease != v.saved.Record.Lease:
		w.fail("%s erases WAL that may be an earlier cluster's", n.name)
	case w.givenUp != nil && unused.contains(w.givenUp) && !w.leader(n).volume.end.contains(w.givenUp):
		w.fail("%s erases WAL with %s, which was acknowledged and which the primary lacks", n.name, w.givenUp)
	}
	v.wal = walVolume{claim: v.wal.claim, usedBy: v.saved.Record.Cluster(), stamped: true, interrupted: true}
	n.view.WAL.Adopted = true
}

// checkWAL is part of each start of PostgreSQL.
func (n *node) checkWAL() {
	v, mounted := n.volume, n.view.WAL.Mounted
	switch {
	case v.lacksWAL:
		n.w.fail("%s starts PostgreSQL with other WAL than that of its data", n.name)
	case mounted && (!n.view.WAL.Adopted || v.holdsWAL):
		n.w.fail("%s starts PostgreSQL before its WAL volume is ready", n.name)
	}
	v.holdsWAL = !mounted
}

// replaceWAL gives the member's data another WAL volume. What the two held before counts in the synchronous quorum as a
// wiped volume does. It is returned.
func (n *node) replaceWAL(what string, d time.Duration, change func(*walVolume)) (before *volume) {
	n.fault(what, d)
	n.halt(d)
	n.newPod()
	before, n.volume = n.volume, new(n.snapshot())
	v := n.volume
	v.lacksWAL, v.wal.unused = true, nil
	for _, kept := range []**directory{&v.old, &v.upgraded, &v.preUpgrade} {
		if *kept != nil {
			*kept = new(**kept)
			(*kept).lacksWAL = true
		}
	}
	change(&v.wal)
	n.w.volumes = append(n.w.volumes, v)
	n.w.noteInitialized()
	return before
}

func (n *node) loseWAL(d time.Duration) (before *volume) {
	return n.replaceWAL("the WAL volume is lost", d, func(v *walVolume) {
		v.claim, v.usedBy, v.mismatched = n.w.unique("wal"), ClusterID{}, true
	})
}

func (n *node) rollWALBack(d time.Duration) (before *volume) {
	return n.replaceWAL("the WAL volume is overwritten by a snapshot", d, func(v *walVolume) { v.mismatched = true })
}

// restoreLastWALSnapshot needs a member that runs. The snapshot lacks only what came after the last stamp.
func (n *node) restoreLastWALSnapshot(d time.Duration) {
	n.replaceWAL("the WAL volume is replaced by a snapshot from just before a crash", d, func(v *walVolume) {
		v.claim = n.w.unique("wal")
	})
}

// restoreUnvouched puts snapshots of a running member's volumes under new claims, for which no user vouches.
func (n *node) restoreUnvouched() {
	n.restoreAsNewVolume(n.snapshot(), second)
	n.volume.wal.claim = n.w.unique("wal")
}

// bringWALBack undoes replaceWAL, as long as the member has changed nothing but its saved state.
func (n *node) bringWALBack(before *volume) {
	n.replacePod(second)
	before.saved, n.volume.saved = n.volume.saved, Saved{}
	n.volume = before
}

func (n *node) loseDataOnly(d time.Duration) {
	before := n.volume
	n.wipe(d)
	n.volume.wal = walVolume{claim: before.wal.claim, usedBy: before.wal.usedBy}
	if !before.garbage && !before.lacksWAL && !before.holdsWAL && !before.inconsistent() {
		n.volume.wal.unused = before.end
	}
}

// loseVolume is the loss of either of a member's volumes, or of both.
func (w *world) loseVolume(n *node, d time.Duration) {
	if !n.volume.wal.stamped {
		n.wipe(d)
		return
	}
	switch w.intn(6) {
	case 0:
		n.wipe(d)
	case 1:
		n.loseDataOnly(d)
	case 2, 3:
		n.lostWAL = pick(w, n.loseWAL, n.rollWALBack)(d)
	case 4:
		if n.view.WAL.Adopted && n.view.Pod == n.volume.saved.VolumePod {
			n.restoreLastWALSnapshot(d)
		}
	case 5:
		if saved := n.volume.saved; n.lostWAL != nil && saved.Data == DataWithoutWAL && saved.BeforeWALLoss.Self == n.lostWAL.saved.Self {
			n.bringWALBack(n.lostWAL)
			n.lostWAL = nil
		}
	}
}

func (w *world) trioWithWAL() (a, b, c *node) {
	w.walVolumes = true
	return w.trio(required)
}

func TestWALVolume(t *testing.T) {
	all := scripts{
		"it is added, one member at a time": func(w *world) {
			a, b, c := w.trio(required)
			voters := w.record().Voters
			w.walVolumes = true
			for _, n := range []*node{c, b, a} {
				stallAt[MoveWAL](n, 0, nil)
				n.deletePod()
				n.stalls()
				n.powerOff(second)
				w.recovers()
			}
			for _, voter := range voters {
				w.expect(voter.Member+" keeps its vote", w.record().Has(voter))
			}
		},
		"the only member waits for its volume, and then carries on": func(w *world) {
			w.walVolumes = true
			w.start(1, preferred)
			a := w.nodes[0]
			before := a.loseWAL(second)
			a.reports(ReasonWALVolumeLost)
			a.killContainer(second)
			w.commitsWait(time.Minute)
			a.reports(ReasonWALVolumeLost)
			w.expect("it cannot be forced to lead", a.force() != nil)
			a.bringWALBack(before)
			w.recovers()
		},
		"all members are restored from snapshots of both volumes": func(w *world) {
			a, b, c := w.trioWithWAL()
			w.deleteLease(0)
			for _, n := range []*node{a, b, c} {
				n.powerOff(forever)
				n.restoreAsNewVolume(n.snapshot(), forever)
			}
			w.recovers()
		},
		"a primary from two snapshots of nearly one moment is cloned": func(w *world) {
			a, _, _ := w.trioWithWAL()
			a.restoreUnvouched()
			a.volume.lacksWAL = true // its data is the newer
			w.recovers()
			w.expect("another leads", w.primary() != a)
		},
		"a standby from two snapshots keeps its data": func(w *world) {
			_, b, _ := w.trioWithWAL()
			b.restoreUnvouched()
			b.getsNewIdentity()
			w.expect("it has a new identity and its data", b.volume.saved.Data == DataConsistent)
			w.recovers()
		},
		"the only member waits until a user vouches for its snapshots": func(w *world) {
			w.walVolumes = true
			w.start(1, preferred)
			a := w.nodes[0]
			w.deleteLease(0)
			a.restoreUnvouched()
			a.reports(ReasonWALVolumeLost)
			a.killContainer(second)
			w.commitsWait(time.Minute)
			a.reports(ReasonWALVolumeLost)
			a.volume.wal.accepted = a.volume.wal.claim
			a.replacePod(second)
			w.recovers()
		},
		"a restored cluster waits until a user vouches for its primary's snapshots": func(w *world) {
			a, b, c := w.trioWithWAL()
			w.deleteLease(0)
			for _, n := range []*node{a, b, c} {
				n.restoreUnvouched()
			}
			a.reports(ReasonWALVolumeLost)
			w.commitsWait(time.Minute)
			a.volume.wal.accepted = a.volume.wal.claim
			a.replacePod(second)
			w.recovers()
		},
		"a volume for WAL that a user vouches for still counts as a snapshot": func(w *world) {
			_, b, _ := w.trioWithWAL()
			b.powerOff(second)
			b.newPod()
			b.volume.wal.claim, b.volume.wal.accepted = "another", "another"
			b.getsNewIdentity()
			w.expect("it has a new identity and its data", b.volume.saved.Data == DataConsistent)
			w.recovers()
		},
		"a new claim for the same volume costs no vote after a shutdown": func(w *world) {
			a, _, _ := w.trioWithWAL()
			self := a.volume.saved.Self
			w.hibernate()
			a.volume.wal.claim = "another"
			w.wake(a)
			w.expect("it is the same voter", w.record().Primary == self)
		},
		"data without WAL is set aside after a forced promotion": func(w *world) {
			a, b, c := w.trioWithWAL()
			c.partition(a, forever)
			w.run(5 * second)
			b.wipe(forever)
			a.loseWAL(second)
			w.commitsWait(30 * second)
			w.expect("it is accepted", c.force() == nil)
			w.recovers()
			w.expect("what was lost is set aside", a.hasSetAside(w.givenUp))
		},
		"WAL without data is set aside after a forced promotion": func(w *world) {
			a, b, c := w.trioWithWAL()
			c.partition(a, forever)
			w.run(5 * second)
			b.wipe(forever)
			a.loseDataOnly(second)
			w.commitsWait(30 * second)
			w.expect("it is accepted", c.force() == nil)
			w.recovers()
			w.expect("what was lost is set aside", a.hasSetAside(w.givenUp))
		},
		"WAL without data is erased if the primary has it all": func(w *world) {
			_, b, _ := w.trioWithWAL()
			b.loseDataOnly(second)
			w.recovers()
			w.expect("nothing is left", b.volume.wal.unused == nil && len(b.volume.setAside) == 0)
		},
		"WAL of an earlier cluster with the same system ID is set aside": func(w *world) {
			_, b, _ := w.trioWithWAL()
			b.loseDataOnly(second)
			b.volume.wal.usedBy.Lease = "earlier"
			w.recovers()
			w.expect("it is kept", len(b.volume.setAside) == 1)
		},
		"the leader of a standby cluster loses it": func(w *world) {
			w.walVolumes = true
			leader := w.startStandbyCluster(1)
			leader.loseWAL(second)
			leader.getsNewIdentity()
			w.standbyClusterRecovers()
			w.expect("the only copy is set aside", len(leader.volume.setAside) == 1)
		},
	}
	for how, lose := range map[string]func(*node){
		"an empty one":           func(n *node) { n.loseWAL(second) },
		"an older one":           func(n *node) { n.rollWALBack(second) },
		"that of the last stamp": func(n *node) { n.restoreLastWALSnapshot(second) },
	} {
		all["a standby with "+how+" does not vote for one that lags"] = func(w *world) {
			a, b, c := w.trioWithWAL()
			c.partition(a, forever)
			w.run(5 * second)
			a.powerOff(forever)
			lose(b)
			b.reports(ReasonWALVolumeLost)
			b.killContainer(second)
			w.commitsWait(30 * second)
			w.recovers()
		}
		all["a primary with "+how+" is replaced and cloned"] = func(w *world) {
			a, _, _ := w.trioWithWAL()
			before := a.volume.saved.Self
			lose(a)
			w.recovers()
			w.expect("another leads, and the old voter is gone", w.primary() != a && !w.record().Has(before))
			w.expect("nothing is set aside", len(a.volume.setAside) == 0)
		}
	}
	all.test(t)
}
