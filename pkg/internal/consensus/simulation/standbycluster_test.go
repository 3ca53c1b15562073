package simulation_test

import (
	"slices"
	"testing"
	"time"

	. "github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// source is the server that a standby cluster follows.
type source struct {
	w *world
	directory
	writing     bool
	silentUntil time.Duration
	// idleClient has a session, and could write at any time.
	idleClient bool
	// failsOver lets a random history move it to new timelines.
	failsOver bool
	// promote is set once spec.standby has been removed, and owed is all that the source had committed by then.
	promote, acceptLoss bool
	owed                *wal
	// stoppedAt is where its WAL ended when it was last shut down.
	stoppedAt Position
}

// followSource makes a new cluster a standby cluster.
func (w *world) followSource() {
	first := &wal{Position: Position{Timeline: 1, LSN: recordSize}}
	w.source = &source{w: w, writing: true, failsOver: w.chance(70), directory: directory{
		system: w.unique("system"), madeBy: Attempt{Major: w.config.Major}, end: first, newestHistory: 1,
	}}
}

func (s *source) run() {
	if s != nil && s.writing && s.w.chance(50) {
		s.end = s.end.next(s.end.Timeline)
	}
}

// failOver moves to a new timeline, without the last records.
func (s *source) failOver(lost int) {
	s.w.log("", "FAULT the source fails over, and loses %d records", lost)
	for ; lost > 0 && s.end.previous != nil && s.end.previous.Timeline == s.end.Timeline; lost-- {
		s.end = s.end.previous
	}
	s.newestHistory++
	s.end = s.end.next(s.newestHistory)
	s.branch, s.recycled = s.end, min(s.recycled, s.end.LSN)
}

func (w *world) injectSourceFault(d time.Duration) {
	switch s := w.source; {
	case s.promote || w.chance(30):
		w.log("", "FAULT the source is silent (%v)", d)
		s.silentUntil = w.now + d
	case w.chance(20):
		w.askPromotion()
	case s.failsOver && w.chance(70):
		s.failOver(w.intn(4))
	default:
		w.log("", "FAULT the source recycles its WAL")
		s.end = s.end.next(s.end.Timeline)
		s.recycled = s.end.LSN
	}
}

// askPromotion stops the source's clients, and removes spec.standby.
func (w *world) askPromotion() {
	if s := w.source; !s.promote {
		w.log("", "FAULT the promotion is asked for at %s", s.end)
		s.promote, s.writing, s.owed = true, false, s.end
	}
}

// shutDown writes the source's last record, as howdah cutover has it do.
func (s *source) shutDown() {
	s.writing, s.end = false, s.end.next(s.end.Timeline)
	s.w.run(second)
	s.w.log("", "FAULT the source shuts down at %s", s.end)
	s.silentUntil, s.stoppedAt = forever, s.end.Position
}

// strayWALSpread reports whether a timeline that was begun by hand has reached a member which cannot know that.
func (s *source) strayWALSpread() bool {
	return slices.ContainsFunc(s.w.nodes, func(n *node) bool { return n.volume.strayed && !n.volume.saved.PromotedByHand })
}

func (n *node) followsSource() bool {
	saved := &n.volume.saved
	return saved.Record.Standby && saved.Record.Primary == saved.Self
}

func (n *node) reachesSource() bool { return n.w.now >= n.w.source.silentUntil }

func (n *node) observeSource() Source {
	s := n.w.source
	if s == nil || !n.followsSource() || n.detached == n.volume.saved.Record.Term {
		return Source{}
	}
	seen := Source{Promote: s.promote, AcceptLoss: s.acceptLoss, StoppedAt: s.stoppedAt, Settled: true}
	if n.reachesSource() {
		seen.History, seen.At, seen.Writable = s.end.history(), n.view.Now, s.idleClient || !s.promote
	}
	return seen
}

func (n *node) receiveFromSource() {
	s, v := n.w.source, n.volume
	if !n.reachesSource() || n.w.now < n.fullUntil || !s.end.contains(v.end) {
		return
	}
	if n.server.walGone = v.end.LSN < s.recycled; !n.server.walGone {
		v.end, v.newestHistory, v.branch, n.server.received = s.end, s.newestHistory, s.branch, s.end.LSN
	}
}

func (n *node) copySource() error {
	w, v := n.w, n.volume
	if !n.reachesSource() || w.now < n.fullUntil {
		return errFailed
	}
	if n.stage > 0 {
		v.directory = w.source.directory
		v.consistentAt, v.recycled = v.end.LSN, v.end.LSN
		return nil
	}
	other := func(o *volume) bool { return o != v && o.end != nil }
	if _, again := n.action.(Recopy); again && !v.garbage && v.used && !slices.ContainsFunc(w.volumes, other) {
		w.fail("%s erases the only copy", n.name)
	}
	v.garbage = true
	return errUnfinished
}

// standbyClusterHealthy reports whether the wanted members, and no others, are voters that follow the source closely.
func (w *world) standbyClusterHealthy() bool {
	r := &w.api.stored.Record
	return r.Standby && len(r.Voters) == len(w.config.Members) && !slices.ContainsFunc(w.nodes, func(n *node) bool {
		v := n.volume
		near := !v.garbage && v.end != nil && w.source.end.contains(v.end) && w.source.end.LSN-v.end.LSN < 4*recordSize
		return w.wants(n) && (!near || !r.Has(v.saved.Self) || !n.plan.Ready || n.plan.Problem != nil || !n.server.admitting)
	})
}

func (w *world) startStandbyCluster(members int) (leader *node) {
	w.create(members, members > 2)
	w.followSource()
	w.alwaysWriting = true
	w.standbyClusterRecovers()
	return w.nodes[0]
}

func (w *world) standbyClusterRecovers() {
	w.within(3*time.Minute, "every member follows the source", w.standbyClusterHealthy)
}

func (w *world) staysStandby(d time.Duration) {
	if w.reaches(d, func() bool { return !w.record().Standby }) {
		w.fail("the cluster is promoted without proof")
	}
}

func TestStandbyCluster(t *testing.T) {
	scripts{
		"it is promoted with all that the source had": func(w *world) {
			w.startStandbyCluster(pick(w, 1, 3))
			w.askPromotion()
			w.recovers()
			w.termIs(2, CausePromoted)
		},
		"not while the source is silent, until the loss is accepted": func(w *world) {
			w.startStandbyCluster(3)
			w.source.silentUntil = forever
			w.run(5 * second)
			w.askPromotion()
			w.staysStandby(2 * time.Minute)
			w.source.acceptLoss = true
			w.commitsResume(time.Minute, 2)
			w.termIs(2, CauseSourceLost)
		},
		"not while the source takes writes": func(w *world) {
			w.startStandbyCluster(3)
			w.askPromotion()
			w.source.writing = true
			w.staysStandby(2 * time.Minute)
		},
		"not while an idle client could write to the source": func(w *world) {
			w.startStandbyCluster(3)
			w.askPromotion()
			w.source.idleClient = true
			w.staysStandby(2 * time.Minute)
			w.source.end = w.source.end.next(1)
			w.source.idleClient, w.source.owed = false, w.source.end
			w.recovers()
			w.termIs(2, CausePromoted)
		},
		"not before it has the source's last WAL": func(w *world) {
			a := w.startStandbyCluster(3)
			a.fullUntil = forever
			w.run(5 * second)
			w.source.end = w.source.end.next(1)
			w.askPromotion()
			w.staysStandby(time.Minute)
			w.recovers()
		},
		"at once if the source has shut down": func(w *world) {
			w.startStandbyCluster(pick(w, 1, 3))
			w.source.shutDown()
			w.askPromotion()
			w.commitsResume(5*second, 2)
			w.termIs(2, CausePromoted)
		},
		"not if it lacks the last WAL of a source that has shut down": func(w *world) {
			w.startStandbyCluster(3).fullUntil = w.now + 2*second
			w.source.shutDown()
			w.askPromotion()
			w.staysStandby(time.Minute)
		},
		"not if that source has been started again": func(w *world) {
			a := w.startStandbyCluster(3)
			w.source.shutDown()
			a.fullUntil, w.source.silentUntil, w.source.end = forever, 0, w.source.end.next(1)
			w.source.promote, w.source.owed = true, w.source.end
			w.staysStandby(time.Minute)
		},
		"a source that loses commits is copied anew": func(w *world) {
			w.startStandbyCluster(3)
			w.run(5 * second)
			w.source.failOver(5)
			w.standbyClusterRecovers()
		},
		"an only copy is set aside first": func(w *world) {
			a := w.startStandbyCluster(1)
			w.run(10 * second)
			had := a.volume.end
			w.source.failOver(50)
			w.standbyClusterRecovers()
			w.expect("it is set aside", a.hasSetAside(had))
		},
		"a member that is promoted by hand is copied anew": func(w *world) {
			w.startStandbyCluster(pick(w, 1, 3))
			stray := pick(w, w.nodes...)
			stray.promoteByHand()
			stray.reports(ReasonPromotedByHand)
			w.standbyClusterRecovers()
		},
		"a member that followed a promotion by hand does not win": func(w *world) {
			a := w.startStandbyCluster(2)
			b := w.nodes[1]
			a.stall(3 * second)
			a.promoteByHand()
			w.within(3*second, "b follows", func() bool { return b.volume.end.Timeline == 2 })
			b.powerOff(forever)
			w.run(time.Minute)
			stallAt(a, 0, func(s UpdateLease) bool { return !s.To.Standby && !s.To.Open })
			w.askPromotion()
			w.within(time.Minute, "a stalls", func() bool { return a.stalledUntil == forever })
			b.comeBack()
			w.run(20 * second)
			w.recovers()
		},
	}.test(t)
}
