package simulation_test

import (
	"errors"
	"reflect"
	"slices"
	"time"

	. "github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// node is a member with its machine, pod and volume.
type node struct {
	w            *world
	index        int
	name         string
	volume       *volume
	lastSnapshot *volume
	// lostWAL is what the volumes held before the one for WAL was last replaced.
	lostWAL *volume
	server  server
	// pod is both the pod's UID and its address.
	pod      string
	labelled bool
	hasWAL   bool
	// poweredOff is set while the machine is off, so that nothing refuses connections.
	poweredOff bool
	clockRate  time.Duration
	links      [maxMembers]link
	senders    map[Identity]Sender

	downUntil, pausedUntil, fullUntil, apiCutUntil, watchDeadUntil time.Duration
	// delayNextUpdate holds the next write back, until a scripted history lets it through.
	delayNextUpdate bool
	savesFail       bool
	// lastResort is set while its image does not match the data.
	lastResort bool
	// stallWhen stalls the loop at the first stage of an action for which it is true.
	stallWhen func(action Action, stage int) bool
	agent
}

// agent is what a restart forgets. The zero value is not running.
type agent struct {
	member   *Member
	bootedAt time.Duration
	view     View
	plan     Plan
	// stalledUntil holds up the loop, while heartbeats repeat its last heartbeat.
	stalledUntil time.Duration
	killAt       time.Duration
	failures     int
	// major is the version of the programs that it has chosen.
	major int
	// detached is the term in which it has left the source.
	detached Term

	action       Action
	stage        int
	outcome      Outcome
	leaseVersion int
	watched      int
	lateReads    []lateRead
}

var (
	errUnfinished  = errors.New("has more stages")
	errFailed      = errors.New("failed")
	errUnconfirmed = errors.New("took effect, and is reported as failed")
)

func (n *node) awake() bool { return n.member != nil && n.w.now >= n.pausedUntil }

// clock never gives the same time twice.
func (n *node) clock() Time {
	n.w.now += time.Microsecond
	return (n.w.now - n.bootedAt) * n.clockRate / 100
}

func (n *node) newPod() { n.pod, n.labelled, n.hasWAL = n.w.unique("pod"), false, n.w.walVolumes }

func (n *node) newVolume() {
	n.volume = &volume{name: n.w.unique("volume"), saved: Saved{Self: Voter{Member: n.name, ID: Identity(n.w.unique(n.name))}, Data: DataEmpty}}
	n.w.volumes = append(n.w.volumes, n.volume)
}

// halt ends the container.
func (n *node) halt(d time.Duration) {
	n.stopPostgres()
	if n.view.Stopping {
		n.newPod()
	}
	n.agent, n.downUntil, n.pausedUntil = agent{}, n.w.now+d, 0
}

// schedule is the kubelet and the operator. A member that is not wanted goes once the record has dropped it.
func (n *node) schedule() {
	w := n.w
	stays := w.wants(n) || !w.api.stored.Record.Exists() && n.member != nil || w.record().Has(n.volume.saved.Self)
	if f := w.record().Fallback; f != nil && f.RollbackStandby == n.volume.saved.Self {
		stays = true
	}
	switch {
	case n.member == nil && stays && w.now >= n.downUntil:
		if !n.prepareVolume() {
			return
		}
		if n.hasWAL {
			n.mountWAL()
		}
		n.member, n.bootedAt, n.poweredOff, w.busy = NewMember(n.volume.saved), w.now, false, true
		n.view.Config, n.view.Pod, n.view.VolumePending = w.config, n.pod, true
		n.chooseVersion()
		for i := range n.links {
			n.links[i].held = nil
		}
		if w.trace != nil {
			w.log(n.name, "boots in %s as %s", n.pod, n.volume.saved.Self.ID)
		}
	case n.view.Stopping && w.now >= n.killAt:
		n.halt(time.Second)
	case n.member != nil && !stays && !n.view.Stopping:
		n.deletePod()
	}
}

func (n *node) knownPeer(name string) *Peer {
	for i := range n.view.Peers {
		if n.view.Peers[i].Self.Member == name {
			return &n.view.Peers[i]
		}
	}
	return nil
}

func (n *node) peer(name string) *Peer {
	peers, i := n.view.Peers, 0
	for i < len(peers) && peers[i].Self.Member[0] < name[0] {
		i++
	}
	if i == len(peers) || peers[i].Self.Member != name {
		n.view.Peers = slices.Insert(peers, i, Peer{Heartbeat: Heartbeat{Self: Voter{Member: name}}})
	}
	return &n.view.Peers[i]
}

func (n *node) observe() *View {
	v := &n.view
	if n.reachesAPI() && !n.w.chance(n.w.lag) {
		v.Config = n.w.config
	}
	if v.VolumePending && n.reachesAPI() {
		v.Volume, v.VolumePending = n.volume.name, false
	}
	if v.SpareID == "" || v.SpareID == n.volume.saved.Self.ID {
		v.SpareID = Identity(n.w.unique(n.name))
	}
	v.LastResort, v.CancelUnsafe = n.lastResort, n.w.cancelUnsafe
	v.Now, v.Server, v.Labelled, v.DiskFull = n.clock(), n.observePostgres(), n.labelled, n.w.now < n.fullUntil
	v.WAL.MoveDue = v.WAL.Mounted && n.volume.holdsWAL && !n.server.running
	v.Source, v.Upgrade = n.observeSource(), Attempt{}
	if n.w.attempt.Major > n.major {
		v.Upgrade = n.w.attempt
	}
	return v
}

// runAgent takes a few steps of the loop. Anything can happen between two of them.
func (n *node) runAgent() {
	w := n.w
	for range 8 {
		if !n.awake() || w.now < n.stalledUntil || w.chance(w.lag) {
			return
		}
		if n.action == nil {
			if n.needsOtherVersion() {
				n.halt(0)
				return
			}
			if n.decide(); n.action == nil {
				return
			}
		} else if waiting := n.step(); waiting {
			return
		}
		if n.action != nil && n.stallWhen != nil && n.stallWhen(n.action, n.stage) {
			n.stallWhen, n.stalledUntil = nil, forever
			w.log(n.name, "FAULT the loop stalls")
		}
		if n.action != nil && w.chance(w.faultInAction) {
			w.injectFault(n)
		}
	}
}

func (n *node) decide() {
	n.plan = n.member.Next(*n.observe())
	if role := n.plan.Role; role != RoleUnchanged && n.reachesAPI() {
		for _, other := range n.w.nodes {
			other.labelled = other.labelled && role != RolePrimary
		}
		n.labelled = role == RolePrimary
	}
	if n.plan.Action != nil {
		n.begin(n.plan.Action)
	}
}

func (n *node) begin(action Action) {
	n.action, n.stage, n.outcome = action, 0, Outcome{}
	if !n.savesOnlyAcknowledged(action) {
		n.w.busy, n.w.actedAt = true, n.w.now
	}
	if n.w.trace != nil {
		n.w.log(n.name, "%s  [at %s]", showAction(action), n.volume.end)
	}
}

// savesOnlyAcknowledged reports whether the action is the one that a healthy cluster repeats while clients write.
func (n *node) savesOnlyAcknowledged(action Action) bool {
	save, ok := action.(Save)
	save.State.Acknowledged, save.State.Timeline = n.volume.saved.Acknowledged, n.volume.saved.Timeline
	return ok && reflect.DeepEqual(&save.State, &n.volume.saved)
}

// step carries out one stage of the action, and reports whether the rest must wait for the next round.
func (n *node) step() (waiting bool) {
	action := n.action
	err := n.perform()
	n.w.busy = true
	if n.member == nil {
		return true
	}
	if errors.Is(err, errUnfinished) {
		n.stage++
		_, quick := action.(UpdateLease)
		return !quick && n.stallWhen == nil
	}
	if err == nil && n.w.chance(n.w.actionFails) {
		err = errUnconfirmed
	}
	if _, enforcing := action.(Enforce); enforcing {
		n.server.unconfirmed = err != nil
	}
	if _, upgrading := action.(Upgrade); upgrading && err != nil {
		n.volume.undoUpgrade()
	}
	if err != nil && n.w.trace != nil {
		n.w.log(n.name, "  %v", err)
	}
	n.action, n.outcome.Err = nil, err
	n.member.Done(n.clock(), action, n.outcome)
	switch action.(type) {
	case Fence, StartStandby, StartPrimary, Promote:
		return true
	}
	return err != nil
}

func (n *node) perform() error {
	w, s, v := n.w, &n.server, n.volume
	if w.chance(w.actionFails) {
		return errFailed
	}
	switch a := n.action.(type) {
	case Save:
		if n.savesFail {
			return errFailed
		}
		v.saved = a.State
	case UpdateLease:
		return n.updateLease(a)
	case Initialize:
		return n.initialize()
	case PrepareCopy:
		if n.source(a.From) == nil {
			return errFailed
		}
	case Rewind:
		return n.copyFrom(a.From, true)
	case Clone:
		if a.KeepOld && v.old == nil {
			v.old, v.garbage = new(v.directory), true
		}
		return n.copyFrom(a.From, false)
	case AdoptWAL:
		n.adoptWAL(a)
	case MoveWAL:
		v.holdsWAL = false
	case RestoreOld:
		if v.old != nil {
			v.directory, v.old = *v.old, nil
		}
	case EraseOld:
		v.old = nil
		w.checkCopiesRemain(n.name)
	case SetAside:
		if !v.garbage {
			v.setAside, v.garbage = append(v.setAside, v.end), true
		}
	case Upgrade, Adopt, Abandon, KeepPreUpgrade, RestorePreUpgrade, ErasePreUpgrade:
		return n.moveData()
	case LinkUpgrade:
		return n.linkUpgrade(a)
	case Recopy:
		return n.copySource()
	case StartStandby:
		return n.startStandby(Upstream{})
	case FollowSource:
		return n.startStandby(a.Upstream)
	case StartPrimary:
		if err := n.startPostgres(); err != nil {
			return err
		}
		s.asPrimary, s.setting, s.waits = true, a.Enforce, a.SyncQuorum.RequiredStandbys > 0
	case Stop:
		v.stoppedCleanly = a.Clean && s.mode == Standby && !s.asPrimary && n.answers() && s.replayed == v.end
		if a.Clean && s.mode == Primary && n.answers() {
			n.writeShutdownCheckpoint()
			n.sendLastWAL(func(Identity) bool { return !w.chance(w.lag) })
		}
		n.stopPostgres()
	case DropHistory:
		n.stopPostgres()
		v.newestHistory, v.branch = min(v.newestHistory, a.After), nil
	case Exit:
		v.wal.interrupted = v.wal.interrupted && !n.view.WAL.Adopted
		n.halt(w.between(200*time.Millisecond, 3*time.Second))
	default:
		if !s.running || s.frozen(w.now) {
			n.stalledUntil = w.now + 500*time.Millisecond
			return errTimeout
		}
		return n.command()
	}
	return nil
}

// command is an action that needs a running server.
func (n *node) command() error {
	s, v := &n.server, n.volume
	switch a := n.action.(type) {
	case Fence:
		s.upstream, s.walGone, s.blocked = Upstream{}, false, false
	case Detach:
		s.upstream, n.detached = Upstream{}, v.saved.Record.Term
	case Follow:
		s.upstream, s.walGone, s.blocked = a.Upstream, false, false
	case Promote:
		if s.byHand {
			n.stopPostgres()
			return errFailed
		}
		if n.stage == 0 {
			s.admitting, s.setting = false, a.Enforce
			if v.newestHistory < a.Term-1 {
				v.newestHistory, v.branch = a.Term-1, nil
			}
			return errUnfinished
		}
		n.hangUp()
		s.asPrimary = true
	case Enforce:
		s.setting = a
	case Barrier:
		if a.AwaitReload {
			for i := range s.senders {
				s.senders[i].setting = s.setting
			}
		}
		if a.Checkpoint {
			s.waits = s.setting.SyncQuorum.RequiredStandbys > 0
		}
		n.outcome.LSN = n.append(v.end.Timeline).LSN
	case HandOver:
		return n.handOver(a)
	case Admit:
		s.admitting = true
	case ShutOut:
		s.admitting, s.waiting = false, nil
	default:
		n.w.fail("the model lacks the action %T", a)
	}
	return nil
}

func (n *node) handOver(a HandOver) error {
	if n.stage == 0 {
		n.append(n.volume.end.Timeline)
		return errUnfinished
	}
	// From here on it cannot fail, so the standbys get the shutdown record within this one stage.
	n.writeShutdownCheckpoint()
	n.sendLastWAL(func(id Identity) bool { return slices.Contains(a.Answering, id) })
	n.stopPostgres()
	return nil
}

func (n *node) sendLastWAL(to func(Identity) bool) {
	for i, standby := range n.w.nodes {
		if standby.server.source == n && standby.answers() && to(n.server.senders[i].id) {
			standby.receive()
		}
	}
}

func (n *node) startStandby(upstream Upstream) error {
	if err := n.startPostgres(); err != nil {
		return err
	}
	s, end := &n.server, n.volume.end
	s.upstream, s.waits, s.replayed = upstream, true, end.upTo(max(end.LSN-recordSize, recordSize))
	return nil
}

func (n *node) initialize() error {
	w, v := n.w, n.volume
	if w.written {
		w.fail("%s runs initdb after a client wrote", n.name)
	}
	if w.source != nil {
		n.outcome.SystemID, n.outcome.Standby = w.source.system, true
		return n.copySource()
	}
	if v.garbage = n.stage == 0; v.garbage {
		return errUnfinished
	}
	v.madeBy, v.lacksWAL = Attempt{Major: n.major}, false
	timeline := max(1, w.restoredTo)
	v.system, v.end = w.unique("system"), &wal{Position: Position{Timeline: timeline, LSN: recordSize}}
	v.newestHistory, v.consistentAt, n.outcome.SystemID, n.outcome.Timeline = timeline, 0, v.system, timeline
	return nil
}

// source is the primary to copy from. A copy is cancelled once a newer term is heard of.
func (n *node) source(from Upstream) *node {
	for i := range n.view.Peers {
		if r := &n.view.Peers[i].Record; r.Term > from.Term && r.Lease == n.volume.saved.Record.Lease {
			return nil
		}
	}
	source := n.connect(from.Address)
	if source != nil && from.Via == ViaRelay && source.server.mode == Standby && source.followsSource() {
		return source
	}
	if source == nil || from.Via == ViaRelay || source.server.mode != Primary || source.volume.end.Timeline != from.Term {
		return nil
	}
	return source
}

func (n *node) copyFrom(from Upstream, rewind bool) error {
	w, v := n.w, n.volume
	if n.server.running || rewind && n.stage == 0 && v.garbage {
		w.fail("%s copies over a running server, or rewinds garbage", n.name)
	}
	source := n.source(from)
	if n.stage == 0 && rewind && (source == nil || source.volume.end.contains(v.end) || w.chance(w.lag)) {
		return ErrUnchanged
	}
	if source == nil || w.now < n.fullUntil {
		return errFailed
	}
	theirs := source.volume
	if rewind && n.stage == 0 && v.end.sharesNumberWith(theirs.end) {
		w.fail("%s runs pg_rewind, which would take two timelines of one number for the same", n.name)
	}
	if n.stage < 2 {
		if !v.garbage || v.old != nil {
			w.erasing(n, theirs.end)
		}
		v.garbage = true
		w.checkCopiesRemain(n.name)
		return errUnfinished
	}
	end := theirs.end
	if rewind && w.chance(50) {
		for end = v.end; !theirs.end.contains(end); {
			end = end.previous
		}
	}
	v.directory = directory{
		system: theirs.system, end: end, consistentAt: theirs.end.LSN, recycled: end.LSN,
		newestHistory: theirs.newestHistory, branch: theirs.branch, madeBy: theirs.madeBy, strayed: theirs.strayed,
	}
	return nil
}
