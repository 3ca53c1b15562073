package simulation_test

import (
	"testing"
	"time"

	. "github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// branch is what a world knows of the cluster that it is a branch of.
type branch struct {
	of *world
	// copying is what the agent's configuration says.
	copying bool
	// disposable is the copy that the storage has made, until the branch has started on it.
	disposable *volume
}

// branchFiles are a source's mark, and the file with which a branch claims a volume.
type branchFiles struct{ marked, claimed bool }

// branchOf makes the world a branch of a running cluster, whose members have the same names.
func (w *world) branchOf(members int) (own, theirs *node) {
	source := &world{seed: w.seed, random: w.random, now: w.now, serial: 1_000_000}
	source.start(members, members > 1)
	w.branch, w.restoredTo, w.alwaysWriting = &branch{of: source, copying: true}, 2, true
	w.create(1, preferred)
	return w.nodes[0], source.nodes[0]
}

// mountCopy gives a member that has not started the content of another's volume.
func (n *node) mountCopy(of *node) {
	name := n.volume.name
	*n.volume = of.snapshot()
	n.volume.name = name
}

func (n *node) mountClone(of *node) {
	n.mountCopy(of)
	n.volume.marked, n.w.branch.disposable = true, n.volume
}

// prepareVolume is what an agent does before it reads the saved state. It reports whether the agent goes on.
func (n *node) prepareVolume() bool {
	w, v := n.w, n.volume
	if w.branch == nil {
		return true
	}
	found := BranchVolume{Copying: w.branch.copying, Cloned: v.marked, Claimed: v.claimed, Unused: v.end == nil && !v.saved.Record.Exists()}
	switch found.Step() {
	case VolumeAwaitConfig, VolumeRefuse:
		return false
	case VolumeClaim:
		v.claimed = true
	case VolumeTakeOver:
		if !n.takeOverClone() {
			return false
		}
	}
	for _, other := range w.branch.of.nodes {
		if v.saved.Self == other.volume.saved.Self {
			w.fail("%s runs as %s, which is a voter of its source", n.name, v.saved.Self.ID)
		}
	}
	w.branch.disposable = nil
	return true
}

// takeOverClone may crash before each of its writes.
func (n *node) takeOverClone() (done bool) {
	w, v := n.w, n.volume
	if v != w.branch.disposable {
		w.fail("%s erases a volume that is not an unused clone", n.name)
	}
	for _, write := range []func(){
		func() { v.garbage = true },
		func() { v.saved = Saved{Self: Voter{Member: n.name, ID: Identity(w.unique(n.name))}, Data: DataEmpty} },
		func() { v.claimed = true },
		func() { v.marked = false },
	} {
		if w.chance(25) {
			w.log(n.name, "FAULT it crashes while it takes over the clone")
			return false
		}
		write()
	}
	return true
}

func (w *world) servesItsOwnSystem() {
	w.expect("the branch settles", w.settles())
	if w.record().SystemID == w.branch.of.record().SystemID {
		w.fail("the branch serves its source's system %s", w.record().SystemID)
	}
}

func TestBranch(t *testing.T) {
	scripts{
		"a clone becomes a new member, which keeps its commits": func(w *world) {
			a, theirs := w.branchOf(3)
			a.mountClone(theirs)
			w.servesItsOwnSystem()
			a.powerOff(5 * second) // before the operator has seen that the copy is complete
			w.recovers()
			w.branch.copying = false
			a.powerOff(5 * second)
			w.recovers()
		},
		"a new volume is claimed, and is not refused after a restart": func(w *world) {
			a, _ := w.branchOf(1)
			w.servesItsOwnSystem()
			a.powerOff(5 * second)
			w.recovers()
		},
		"a clone waits for a configuration that names the branch": func(w *world) {
			a, theirs := w.branchOf(1)
			a.mountClone(theirs)
			w.branch.copying = false
			w.run(time.Minute)
			w.branch.copying = true
			w.servesItsOwnSystem()
		},
		"a volume without the mark is neither used nor erased": func(w *world) {
			a, theirs := w.branchOf(1)
			a.mountCopy(theirs)
			w.run(time.Minute)
			w.expect("the member does not start", a.member == nil && !w.record().Exists())
		},
	}.test(t)
}
