package simulation_test

import (
	"time"

	. "github.com/howdah-operator/howdah/pkg/internal/consensus"
)

func (n *node) fault(what string, d time.Duration) time.Duration {
	if n.w.busy = true; n.w.trace != nil {
		n.w.log(n.name, "FAULT %s (%v)", what, d)
	}
	return n.w.now + d
}

func (n *node) killPostgres() {
	n.fault("PostgreSQL is killed", 0)
	n.stopPostgres()
}

func (n *node) killContainer(d time.Duration) {
	n.fault("the container is killed", d)
	n.halt(d)
}

func (n *node) powerOff(d time.Duration) {
	n.fault("the machine loses power", d)
	n.server.source = nil
	n.halt(d)
	n.poweredOff = true
}

func (n *node) replacePod(d time.Duration) {
	n.fault("the pod is replaced by force", d)
	n.halt(d)
	n.newPod()
}

func (n *node) deletePod() {
	if n.member != nil && !n.view.Stopping {
		n.view.Stopping, n.killAt = true, n.fault("the pod is told to stop", 30*time.Second)
	}
}

func (n *node) wipe(d time.Duration) {
	n.fault("the volume is lost", d)
	n.halt(d)
	n.newPod()
	n.newVolume()
	n.w.noteInitialized()
}

// noteInitialized is the operator recording that the cluster has held data. Random histories do that as late as they can.
func (w *world) noteInitialized() {
	w.config.MayInitialize = w.config.MayInitialize && w.record().SystemID == ""
}

func (n *node) pause(d time.Duration)     { n.pausedUntil = n.fault("the machine is paused", d) }
func (n *node) stall(d time.Duration)     { n.stalledUntil = n.fault("the loop stalls", d) }
func (n *node) loseAPI(d time.Duration)   { n.apiCutUntil = n.fault("cut off from the API server", d) }
func (n *node) loseWatch(d time.Duration) { n.watchDeadUntil = n.fault("the watch is dead", d) }

func (n *node) freezePostgres(d time.Duration) {
	n.server.frozenAt, n.server.frozenUntil = n.w.now, n.fault("PostgreSQL is frozen", d)
}

func (n *node) fillDisk(d time.Duration) {
	n.fullUntil = n.fault("the disk is full", d)
	n.stopPostgres()
}

func (n *node) blockReplay() {
	n.fault("a query blocks replay", 0)
	n.server.blocked = n.server.mode == Standby && n.server.admitting && n.server.source != nil
}

// writeInBulk makes WAL that waits for no standby.
func (n *node) writeInBulk(records int) {
	if n.server.mode == Primary {
		n.fault("writes in bulk", 0)
		for range records {
			n.append(n.volume.end.Timeline)
		}
	}
}

func (n *node) recycleWAL() {
	if n.volume.end != nil {
		n.fault("recycles its WAL", 0)
		n.volume.recycled = n.volume.end.LSN
	}
}

func (n *node) loseHeartbeatsFrom(from *node, d time.Duration) {
	n.links[from.index].cutUntil = n.fault("gets no heartbeats from "+from.name, d)
}

func (n *node) delayHeartbeatsFrom(from *node, d time.Duration) {
	n.links[from.index].slowUntil = n.fault("gets late heartbeats from "+from.name, d)
}

func (n *node) loseWALFrom(from *node, d time.Duration) {
	n.links[from.index].walCutUntil = n.fault("gets nothing from PostgreSQL on "+from.name, d)
}

// partition cuts all traffic between two members.
func (n *node) partition(other *node, d time.Duration) {
	until := n.fault("is cut off from "+other.name, d)
	for _, l := range []*link{&n.links[other.index], &other.links[n.index]} {
		l.cutUntil, l.walCutUntil = until, until
	}
}

func (n *node) losePeers(d time.Duration) {
	for _, other := range n.w.nodes {
		if other != n {
			n.partition(other, d)
		}
	}
}

func (n *node) isolate(d time.Duration) {
	n.losePeers(d)
	n.loseAPI(d)
}

func (n *node) switchover(to string) error {
	if !n.awake() || n.action != nil {
		return errTimeout
	}
	n.fault("is asked for a switchover", 0)
	_, err := n.member.Switchover(*n.observe(), n.volume.saved.Record.Term, to)
	return err
}

func (w *world) stopAPI(d time.Duration) {
	w.log("api", "FAULT is down (%v)", d)
	w.api.downUntil = w.now + d
}

func (w *world) deleteLease(d time.Duration) {
	w.log("api", "FAULT the Lease is deleted (%v)", d)
	w.api.stored, w.api.recreateAt = Stored{}, w.now+d
	w.api.version++
}

// rollBack is a restore of etcd. The record keeps its Lease.
func (w *world) rollBack(to Record) {
	w.log("api", "FAULT rolled back to %s", showRecord(to))
	w.api.stored.Record = to
	w.api.version++
}

// heal ends every fault.
func (w *world) heal() {
	w.log("", "HEALED")
	w.noise, w.api.downUntil, w.api.recreateAt = noise{}, 0, 0
	if w.source != nil {
		w.source.silentUntil = 0
	}
	for i := range w.api.late {
		w.api.late[i].due = 0
	}
	for _, n := range w.nodes {
		n.downUntil, n.pausedUntil, n.fullUntil, n.apiCutUntil, n.watchDeadUntil, n.stalledUntil = 0, 0, 0, 0, 0, 0
		n.server.frozenUntil, n.server.blocked, n.stallWhen, n.savesFail = 0, false, nil, false
		for i := range n.links {
			n.links[i] = link{held: n.links[i].held}
		}
	}
}

// promoteByHand is pg_promote() on a standby. Its commits then wait for a standby that does not exist.
func (n *node) promoteByHand() {
	if s := &n.server; s.mode == Standby && !s.asPrimary && n.answers() {
		n.fault("is promoted by hand", 0)
		n.hangUp()
		s.asPrimary, s.byHand, n.volume.promotedByHand, n.volume.strayed = true, true, true, true
	}
}

// cancelCommit is a driver's timeout. It has no effect where Howdah's library is loaded, which keeps the commit waiting.
func (n *node) cancelCommit() {
	if w, s := n.w, &n.server; w.cancelUnsafe && len(s.waiting) > 0 && n.answers() {
		n.fault("a client cancels its commit", 0)
		if w.cancelled == nil {
			w.cancelled = map[*volume][]*wal{}
		}
		w.cancelled[n.volume] = append(w.cancelled[n.volume], s.waiting[len(s.waiting)-1])
	}
}

// restoreAsNewVolume binds a new claim to a copy of the snapshot. The volume before it is gone, as after a wipe.
func (n *node) restoreAsNewVolume(snapshot volume, d time.Duration) {
	n.fault("the volume is replaced by a snapshot at "+snapshot.end.String(), d)
	n.halt(d)
	n.newPod()
	snapshot.name, snapshot.wal.claim = n.w.unique("volume"), "" // the next agent names the new claim for WAL
	n.volume, n.w.rolledBack = &snapshot, true
	n.w.volumes = append(n.w.volumes, n.volume)
	n.w.noteInitialized()
}

// loseSlots lets go of the WAL that the standbys still need, all at once.
func (n *node) loseSlots() {
	n.writeInBulk(2)
	n.recycleWAL()
	for i := range n.server.senders {
		n.server.senders[i].id = ""
	}
}
