package simulation_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	. "github.com/howdah-operator/howdah/pkg/internal/consensus"
)

const (
	maxMembers = 5
	timeout    = 3 * time.Second
	// probeTime is how long an agent takes to find a silent peer unreachable.
	probeTime = 650 * time.Millisecond
	forever   = 1000 * time.Hour
)

var names = []string{"a", "b", "c", "d", "e"}

// noise is how unreliable everything is between the faults, in percent. With the zero value, nothing is late or fails.
type noise struct {
	// lag is the chance that a message, a standby or an agent misses a round.
	lag int
	// lateReload is the chance that a WAL sender or the checkpointer leaves a reload for a later round.
	lateReload int
	// apiFails is the chance that a request to the API server is late or loses its answer.
	apiFails int
	// actionFails is the chance that an action fails at each of its stages.
	actionFails int
	// faultInAction is the chance that a fault hits a member as it begins an action.
	faultInAction int
}

// world is one cluster and its environment. It moves in rounds, which are short while anything happens.
type world struct {
	noise
	seed   uint64
	random rand.PCG
	now    time.Duration
	config Config
	nodes  []*node
	api    apiServer
	ledger
	serial int
	// restoredTo is the timeline of a database that is bootstrapped from a backup.
	restoredTo Term
	// busy is set if this round saw an action or a fault; actedAt is when the last action began.
	busy    bool
	actedAt time.Duration
	// alwaysWriting write in every round, and not just in most.
	alwaysWriting bool
	// cancelUnsafe is set if the image lets a cancelled commit succeed.
	cancelUnsafe bool
	// upgrades lets a random history ask for them. attempt is the last that was, and failing the one whose result cannot start.
	upgrades         bool
	attempt, failing Attempt
	// walVolumes gives each new pod a volume for WAL.
	walVolumes bool
	// source is set for a cluster that begins as a standby cluster.
	source *source
	// branch is set for a cluster that begins as a branch.
	branch *branch
	trace  *strings.Builder
}

// violation is what a history panics with when it breaks a guarantee.
type violation string

func (w *world) fail(format string, args ...any) { panic(violation(fmt.Sprintf(format, args...))) }

var safetyOnly = flag.Bool("safety-only", false, "fail only on a broken guarantee, not on a cluster that is stuck or slow")

// expect checks progress, which -safety-only ignores. A broken guarantee calls fail instead.
func (w *world) expect(what string, happened bool) {
	if !happened && !*safetyOnly {
		w.fail("expected that %s", what)
	}
}

// play runs a history, and returns the guarantee that it broke. The trace may be nil.
func play(seed uint64, trace *strings.Builder, history func(*world)) (broken violation) {
	w := &world{seed: seed, now: time.Second, trace: trace}
	w.random.Seed(seed, 0x686f77646168)
	defer func() {
		switch r := recover().(type) {
		case nil:
		case violation:
			broken = r
			w.describe()
		default:
			panic(fmt.Sprintf("seed %d: %v", seed, r))
		}
	}()
	history(w)
	return ""
}

func (w *world) intn(n int) int          { return int((w.random.Uint64() >> 32) * uint64(n) >> 32) }
func (w *world) chance(percent int) bool { return percent > 0 && w.intn(100) < percent }

func (w *world) between(low, high time.Duration) time.Duration {
	return low + time.Duration(w.intn(int((high-low)/time.Millisecond)))*time.Millisecond
}

func (w *world) unique(prefix string) string {
	w.serial++
	return fmt.Sprint(prefix, w.serial)
}

// create makes a cluster with empty volumes.
func (w *world) create(members int, required bool) {
	w.config = Config{Members: names[:members], Required: required, Timeout: timeout, MayInitialize: true, Major: 15}
	w.api.stored.Lease, w.api.version = w.unique("lease"), 1
	w.scale(members)
}

func (w *world) scale(members int) {
	w.config.Members = names[:members]
	for i := len(w.nodes); i < members; i++ {
		n := &node{w: w, index: i, name: names[i], clockRate: 100, senders: map[Identity]Sender{}}
		w.nodes = append(w.nodes, n)
		n.newVolume()
		n.newPod()
	}
}

func (w *world) wants(n *node) bool { return n.index < len(w.config.Members) }

func (w *world) round() {
	if w.busy {
		w.now += w.between(10*time.Millisecond, 120*time.Millisecond)
	} else {
		w.now += w.between(400*time.Millisecond, 650*time.Millisecond)
	}
	w.busy = false
	w.applyLateUpdates()
	w.source.run()
	first := w.intn(len(w.nodes))
	for i := range w.nodes {
		n := w.nodes[(first+i)%len(w.nodes)]
		n.schedule()
		if !n.awake() {
			continue
		}
		n.runPostgres()
		n.hearPeers()
		n.readRecord()
		n.runAgent()
	}
}

func (w *world) run(d time.Duration) {
	for end := w.now + d; w.now < end; {
		w.round()
	}
}

// reaches runs until something is true, and reports whether that took less than limit.
func (w *world) reaches(limit time.Duration, goal func() bool) bool {
	for end := w.now + limit; !goal(); w.round() {
		if w.now > end {
			return false
		}
	}
	return true
}

// hearPeers delivers heartbeats. Each direction is a stream: late at times, and never out of order.
func (n *node) hearPeers() {
	w := n.w
	for _, from := range w.nodes {
		link := &n.links[from.index]
		if p := n.knownPeer(from.name); p != nil {
			lost := w.now < link.cutUntil || from.member == nil && from.poweredOff
			p.Unreachable = lost && n.view.Now-p.Heard > probeTime
		}
		switch {
		case from == n || w.now < link.cutUntil || w.chance(w.lag):
		case link.held != nil:
			if w.now >= link.slowUntil {
				*n.peer(from.name) = *link.held
				n.peer(from.name).Heard, link.held = n.clock(), nil
			}
		case from.member == nil:
			if p := n.knownPeer(from.name); p != nil && !from.poweredOff {
				p.Gone = true
			}
		case !from.awake() || from.plan.Heartbeat.Self.ID == "":
		case w.now < link.slowUntil:
			link.held = &Peer{Heartbeat: from.plan.Heartbeat, Address: from.pod}
		default:
			p := n.peer(from.name)
			p.Heartbeat, p.Heard, p.Gone, p.Address = from.plan.Heartbeat, n.clock(), false, from.pod
			if s := &from.server; s.asPrimary && s.frozen(w.now) && (Liveness{Stopped: w.now - s.frozenAt}).Hung(timeout) {
				p.Resigned = CauseHung
			}
		}
	}
}

// link is the network path from another member to this one.
type link struct {
	// cutUntil stops heartbeats, and walCutUntil PostgreSQL's traffic.
	cutUntil, walCutUntil, slowUntil time.Duration
	held                             *Peer
}

func (w *world) log(who, format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%8.3f %-3s %s\n", w.now.Seconds(), who, fmt.Sprintf(format, args...))
	}
}

func (w *world) describe() {
	w.log("api", "ends with %s in %q", showRecord(w.api.stored.Record), w.api.stored.Lease)
	for _, n := range w.nodes {
		saved := n.volume.saved
		w.log(n.name, "ends as %s, running %t, %s, data %s at %s, admitting %t, awaiting %q, %s, problem %v", saved.Self.ID,
			n.member != nil, n.plan.State, saved.Data, n.volume.end, n.server.admitting, saved.Awaiting, showRecord(saved.Record), n.plan.Problem)
	}
}

func showSyncQuorum(p SyncQuorum) string {
	var ids []Identity
	for _, v := range p.Voters {
		ids = append(ids, v.ID)
	}
	return fmt.Sprintf("%d of %v", p.RequiredStandbys, ids)
}

func showRecord(r Record) string {
	if !r.Exists() {
		return "no record"
	}
	state := "led by"
	if r.Open {
		state = "open (" + string(r.Cause) + ") after"
	}
	return fmt.Sprintf("record %d.%d: term %d %s %s, %s", r.Epoch, r.Revision, r.Term, state, r.Primary.ID, showSyncQuorum(r.SyncQuorum))
}

func showAction(action Action) string {
	switch a := action.(type) {
	case Save:
		s := a.State
		return fmt.Sprintf("Save %s; data %s, led %d, followed %d, enforced %s, awaiting %q",
			showRecord(s.Record), s.Data, s.Led, s.Followed, showSyncQuorum(s.Enforced), s.Awaiting)
	case UpdateLease:
		return "UpdateLease to " + showRecord(a.To)
	case Enforce:
		return fmt.Sprintf("Enforce %s, guards %v", showSyncQuorum(a.SyncQuorum), a.StandbySlots)
	case Promote:
		return "Promote with " + showSyncQuorum(a.SyncQuorum)
	case StartPrimary:
		return "StartPrimary with " + showSyncQuorum(a.SyncQuorum)
	}
	return strings.TrimPrefix(fmt.Sprintf("%T%+v", action, action), "consensus.")
}
