package simulation_test

import (
	"cmp"
	"flag"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/howdah-operator/howdah/pkg/internal/consensus"
)

var (
	histories = flag.Uint64("histories", 5000, "how many random histories to run")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first random history; the others count up from it")
)

func TestRandomHistories(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // the live heap is tiny, so the collector would run all the time
	var (
		next, waiting atomic.Uint64
		failed        atomic.Bool
		workers       sync.WaitGroup
	)
	began := time.Now()
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < *histories && !failed.Load(); i = next.Add(1) - 1 {
				seed := *firstSeed + i
				broken := play(seed, nil, func(w *world) {
					if !randomHistory(w) {
						waiting.Add(1)
					}
				})
				if broken != "" && !failed.Swap(true) {
					t.Errorf("%s\nseed %d: %s\nReplay it with -seed %[2]d -histories 1", traceOf(seed), seed, broken)
				}
			}
		})
	}
	workers.Wait()
	if t.Failed() {
		return
	}
	if *histories == 1 {
		t.Log(traceOf(*firstSeed))
	}
	t.Logf("%d histories, %.0f a second; %d lost more volumes than the synchronous quorum allows, and waited for a person",
		*histories, float64(*histories)/time.Since(began).Seconds(), waiting.Load())
	if waiting.Load() > 10+*histories/30 && !*safetyOnly {
		t.Error("too many histories lost so many volumes that they were not expected to recover")
	}
}

// TestRareHistories keeps seeds that only a long search reaches. Each loses the Lease while the cluster is bootstrapped.
func TestRareHistories(t *testing.T) {
	for _, seed := range []uint64{147526, 255830, 338295, 381198, 907301} {
		for _, timeline := range []Term{1, 3} {
			var trace strings.Builder
			if broken := play(seed, &trace, func(w *world) { w.restoredTo = timeline; randomHistory(w) }); broken != "" {
				t.Errorf("%s\nbootstrapped on timeline %d, seed %d: %s", &trace, timeline, seed, broken)
			}
		}
	}
}

// TestRareMistakes keeps more such seeds.
func TestRareMistakes(t *testing.T) {
	for what, seed := range map[string]uint64{
		"a copy has followed a standby cluster's leader that was promoted by hand":         84125,
		"the rollback standby of one upgrade still has its system during the next":         173517,
		"a winner is promoted by hand before its agent does it":                            174548,
		"a rollback standby stops halfway through a rebuild, for which others wait":        260759,
		"power fails just after an old copy has been given up":                             318160,
		"a member that lags asks a former primary that was promoted by hand":               321543,
		"a rollback standby began its first copy while the cluster was bootstrapped again": 437706,
		"the only required copy is restored to before an upgrade":                          690219,
		"a snapshot outlives a rewound copy that never became consistent":                  760105,
		"a primary that shut down comes back while the Lease is lost":                      196499,
		"the Lease is rolled back again while a voter's save of its rebuild is in doubt":   17190,
		"the Lease is rolled back while a voter's last heartbeat is from before a rebuild": 488567,
		"a primary with a cancelled commit wins again, and is stopped while it promotes":   543546,
		"the Lease and both voters' volumes are lost, and a member without a vote is down": 673274,
		"the only whole copy is restored to before an upgrade while a rewind has failed":   698362,
		"the rollback standby is restored from a snapshot, and links under a new identity": 728157,
	} {
		var trace strings.Builder
		if broken := play(seed, &trace, func(w *world) { randomHistory(w) }); broken != "" {
			t.Errorf("%s\n%s, seed %d: %s", &trace, what, seed, broken)
		}
	}
}

func TestSeedDecidesHistory(t *testing.T) {
	for seed := range uint64(20) {
		if first, second := traceOf(seed), traceOf(seed); first != second {
			t.Errorf("seed %d gave two histories:\n%s\n%s", seed, first, second)
		}
	}
}

func traceOf(seed uint64) string {
	var trace strings.Builder
	play(seed, &trace, func(w *world) { randomHistory(w) })
	return "\n" + trace.String()
}

// randomHistory creates a cluster, injects faults and ends them. It reports whether the cluster could be expected to
// recover.
func randomHistory(w *world) bool {
	w.restoredTo = cmp.Or(w.restoredTo, Term(1+w.seed%3))
	members := pick(w, 2, 3, 3, 3, 4, 5)
	// A seventh of the clusters have volumes for WAL, from the start or as their pods are replaced.
	w.walVolumes = w.seed%14 == 0
	w.create(members, w.chance(50))
	w.walVolumes = w.seed%7 == 0
	if w.seed%10 == 2 {
		w.detectInOneSecond()
	}
	if w.chance(25) {
		w.config.Zones = map[string]string{}
		for _, name := range names {
			w.config.Zones[name] = pick(w, "east", "west", "north")
		}
	}
	for _, n := range w.nodes {
		n.clockRate = pick[time.Duration](w, 100, 100, 70, 140)
	}
	w.cancelUnsafe, w.upgrades = w.chance(15), w.chance(20)
	healthy := w.healthy
	if w.chance(12) {
		w.followSource()
		healthy = w.standbyClusterHealthy
	}
	if w.chance(85) {
		w.expect("a new cluster comes up", w.reaches(time.Minute, healthy))
		for _, n := range w.nodes {
			n.lastSnapshot = new(n.snapshot())
		}
	}
	w.noise = noise{
		lag: pick(w, 0, 10, 30, 50), lateReload: pick(w, 0, 80, 98), apiFails: pick(w, 0, 10, 40),
		actionFails: pick(w, 0, 0, 5), faultInAction: pick(w, 0, 2, 6),
	}
	if w.trace != nil {
		w.log("", "%+v in %+v", w.config, w.noise)
	}
	if w.upgrades && w.source == nil {
		w.askUpgrade(w.chance(25))
	}
	w.runWithFaults()
	if w.source != nil {
		if !w.source.promote && w.chance(50) {
			w.heal()
			if !w.reaches(5*time.Minute, w.standbyClusterHealthy) {
				w.expect("the healed standby cluster follows its source", w.lostTooManyVolumes())
				return false
			}
		}
		w.askPromotion()
		w.reaches(w.between(5*time.Second, 15*time.Second), func() bool { return !w.record().Standby })
		w.runWithFaults()
	}
	w.heal()
	if w.settles() {
		return true
	}
	w.expect("the healed cluster settles", w.lostTooManyVolumes())
	return false
}

// runWithFaults runs some rounds, with a fault in some of them.
func (w *world) runWithFaults() {
	pace := pick(w, 4, 10, 25)
	for range 30 + w.intn(120) {
		if w.chance(pace) {
			victim := pick(w, w.nodes...)
			if w.chance(35) {
				victim = w.leader(victim)
			}
			w.injectFault(victim)
		}
		w.round()
	}
}

func pick[T any](w *world, choices ...T) T { return choices[w.intn(len(choices))] }

func (w *world) leader(otherwise *node) *node {
	for _, n := range w.nodes {
		if n.name == w.record().Primary.Member {
			return n
		}
	}
	return otherwise
}

// faultDuration is the length of a fault: within a round, around the timeouts, or well beyond them.
func (w *world) faultDuration() time.Duration {
	return w.between(0, pick(w, 300*time.Millisecond, 2*time.Second, 8*time.Second, 8*time.Second, 25*time.Second))
}

func (w *world) injectFault(n *node) {
	other, d := pick(w, w.nodes...), w.faultDuration()
	switch w.intn(39) {
	case 0, 1:
		n.killPostgres()
	case 2, 3:
		n.killContainer(d)
	case 4, 5:
		n.powerOff(d)
	case 6:
		n.replacePod(d)
	case 7:
		n.deletePod()
	case 8:
		n.pause(d)
	case 9, 10:
		n.stall(d)
	case 11:
		n.freezePostgres(d)
	case 12, 13:
		n.isolate(d)
	case 14:
		n.losePeers(d)
	case 15:
		n.partition(other, d)
	case 16:
		n.loseHeartbeatsFrom(other, d)
	case 17:
		n.delayHeartbeatsFrom(other, d)
	case 18, 19:
		n.loseWALFrom(w.leader(other), d)
	case 20:
		for _, listener := range w.nodes {
			listener.loseHeartbeatsFrom(n, d)
		}
	case 21:
		n.loseAPI(d)
	case 22:
		n.loseWatch(d)
	case 23:
		w.stopAPI(d)
	case 24:
		n.blockReplay()
	case 25:
		w.leader(n).writeInBulk(1 + w.intn(30))
	case 26:
		_ = w.leader(n).switchover(pick(w, "", other.name)) // a refusal is as good a history as any
	case 27:
		members := 1 + w.intn(maxMembers)
		if w.chance(20) {
			w.config.Required, w.everPreferred = !w.config.Required, true
		}
		if w.config.Required {
			members = max(members, 2)
		}
		w.log("", "FAULT scaled to %d, required %t", members, w.config.Required)
		w.noteInitialized()
		w.scale(members)
	case 28:
		if w.mayLose(n) {
			w.loseVolume(n, d)
		}
	case 29:
		w.loseRecord(d)
	case 30:
		if w.chance(50) {
			n.fillDisk(d)
		} else {
			n.recycleWAL()
		}
	case 31:
		for _, n := range w.nodes {
			n.powerOff(w.faultDuration() / 3)
		}
	case 32:
		if w.source != nil && w.source.failsOver {
			break // the two could take the same number for different timelines
		}
		if w.record().Standby || w.quorumWithout(n) || w.chance(10) {
			n.promoteByHand()
		}
	case 33:
		w.leader(n).cancelCommit()
	case 34:
		w.leader(n).loseSlots()
	case 35, 36:
		w.restoreSnapshot(n, d)
	case 37, 38:
		if w.record().Standby {
			w.injectSourceFault(d)
		} else if w.upgrades {
			w.askUpgrade(w.chance(25))
		}
	}
}

// mayLose reports whether the synchronous quorum allows the loss of one more volume, as far as can be told now.
func (w *world) mayLose(n *node) bool {
	r := w.record()
	if r.Lease != w.api.stored.Lease && w.chance(90) {
		return false
	}
	return r.SystemID == "" || r.Standby && !w.source.promote || w.quorumWithout(n) || n.name != r.Primary.Member && w.chance(30)
}

// quorumWithout reports whether the other voters whose volumes are sound could hold an election.
func (w *world) quorumWithout(n *node) bool {
	r, left := w.record(), 0
	for _, other := range w.nodes {
		if v := other.volume; other != n && r.Has(v.saved.Self) && !v.strayed && !v.lacksWAL && v.saved.Volume == v.name {
			left++
		}
	}
	return left >= len(r.Voters)-r.RequiredStandbys
}

// loseRecord rolls the record back only when every member has the newer one. Members that all hold the older record
// can act on it, and nothing could tell them otherwise.
func (w *world) loseRecord(d time.Duration) {
	now, known, voters := w.api.stored.Record, true, 0
	for _, n := range w.nodes {
		saved := &n.volume.saved
		if now.Has(saved.Self) {
			voters++
		}
		known = known && saved.Record.Lease == now.Lease && !now.After(saved.Record) && n.action == nil
	}
	if voters < len(now.Voters) && w.chance(90) {
		return // without all of its voters, only a person can bring the record back
	}
	if slices.ContainsFunc(w.nodes, func(n *node) bool {
		saved := &n.volume.saved
		unknown := func(voter Voter) bool { return !saved.Record.Has(voter) }
		return saved.Volume != n.volume.name && saved.Record.Has(saved.Self) && slices.ContainsFunc(now.Voters, unknown)
	}) {
		return // a snapshot from before a voter joined would rebuild the record without asking that one
	}
	if old := w.api.written; known && now.Exists() && w.chance(50) {
		if to := pick(w, old...); to.Lease == now.Lease && to.SystemID != "" {
			w.rollBack(to)
			return
		}
	}
	w.deleteLease(d / 4)
}

// restoreSnapshot takes a snapshot, or restores the last one if the synchronous quorum allows the loss of the volume.
func (w *world) restoreSnapshot(n *node, d time.Duration) {
	switch snapshot := n.lastSnapshot; {
	case n.volume.lacksWAL: // two volumes that do not belong together are no snapshot of a member
	case snapshot == nil || snapshot.saved.Self != n.volume.saved.Self:
		n.lastSnapshot = new(n.snapshot())
	case w.record().SystemID != "" && w.recordIsSettled() && w.quorumWithout(n):
		n.restoreAsNewVolume(*snapshot, d)
	}
}

// recordIsSettled reports whether the Lease holds the newest record, and no member waits for a rebuild.
func (w *world) recordIsSettled() bool {
	stored := w.api.stored
	rebuilt := stored.Record.Open && stored.Record.Cause == CauseRestored
	return stored.Record.Lease == stored.Lease && !w.record().After(stored.Record) && !rebuilt &&
		!slices.ContainsFunc(w.nodes, func(n *node) bool { return n.volume.saved.Awaiting != "" })
}
