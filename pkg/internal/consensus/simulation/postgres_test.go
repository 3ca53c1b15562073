package simulation_test

import (
	"slices"
	"time"

	. "github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// recordSize is large, so that a few records make a lag that the rules notice.
const recordSize LSN = 1 << 20

// wal is a WAL record, and stands for the whole log that ends with it. Equal positions need not be equal records.
type wal struct {
	Position
	previous *wal
	// past is where the earlier timelines ended.
	past History
}

func (l *wal) upTo(lsn LSN) *wal {
	for l != nil && l.LSN > lsn {
		l = l.previous
	}
	return l
}

func (l *wal) contains(record *wal) bool { return record == nil || l.upTo(record.LSN) == record }

// sharesNumberWith reports whether two logs go on with different timelines of one number, from where they diverge.
func (l *wal) sharesNumberWith(other *wal) bool {
	for l.previous != nil && !other.contains(l.previous) {
		l = l.previous
	}
	theirs := other.upTo(l.LSN)
	return theirs != l && theirs != nil && theirs.Timeline == l.Timeline
}

func (l *wal) history() History { return append(slices.Clip(l.past), l.Position) }

func (l *wal) String() string {
	if l == nil {
		return "nothing"
	}
	return l.Position.String()
}

// volume outlives pods.
type volume struct {
	// name is the PersistentVolume's.
	name  string
	saved Saved
	directory
	// old is the directory that is kept while a clone replaces it.
	old *directory
	// upgraded is what pg_upgrade makes, and preUpgrade the former version's directory.
	upgraded, preUpgrade *directory
	setAside             []*wal
	delta                *delta
	wal                  walVolume
	branchFiles
}

// directory is a data directory.
type directory struct {
	system string
	// madeBy is the upgrade that made the system. For the first, it has only the version.
	madeBy Attempt
	// linked is set on a directory whose files an upgraded one shares.
	linked bool
	// sharesFiles is set on a standby's directory that was linked from the pre-upgrade directory.
	sharesFiles bool
	// stoppedCleanly is set while it holds a standby that replayed all of its WAL and then shut down.
	stoppedCleanly bool
	// end is the flushed WAL. While the directory is garbage, it is what the directory held before.
	end     *wal
	garbage bool
	// consistentAt is the WAL that a copy needs before it can answer.
	consistentAt LSN
	// recycled is the point before which the WAL is gone.
	recycled LSN
	// newestHistory is the highest timeline with a history file, and branch is that timeline's first record.
	newestHistory Term
	branch        *wal
	// shutDownAt is set while it holds a primary that has shut down cleanly.
	shutDownAt Position
	// promotedByHand lasts until PostgreSQL is next started.
	promotedByHand bool
	// used is set once a server has been started on it.
	used bool
	// strayed is set once it holds WAL of a promotion by hand, and lasts until it is replaced.
	strayed bool
	// holdsWAL is set while its WAL is inside it, and lacksWAL once the WAL volume is not the one that it was used with.
	holdsWAL, lacksWAL bool
}

// inconsistent reports whether this is a copy that PostgreSQL cannot open without more WAL.
func (d *directory) inconsistent() bool { return d.end != nil && d.end.LSN < d.consistentAt }

// server is a running PostgreSQL. The zero value is none.
type server struct {
	running, asPrimary, admitting bool
	byHand                        bool
	mode                          Mode
	startedAt                     time.Duration
	frozenAt, frozenUntil         time.Duration

	upstream Upstream
	// source is the server that the receiver is connected to. The receiver outlives its upstream for a moment.
	source   *node
	replayed *wal
	// blocked is set while a query holds up replay, and with it the end of the receiver.
	blocked, walGone bool
	received         LSN

	setting Enforce
	// unconfirmed is set while the agent does not know which setting is in force.
	unconfirmed bool
	// waits is set once the checkpointer has seen that the setting is not empty. Commits go by that alone.
	waits   bool
	senders [maxMembers]sender
	waiting []*wal
	// inherited is the WAL that the server had on becoming primary. Any client can read it.
	inherited *wal
}

// sender is a WAL sender. It outlives a standby that vanishes without closing its connection.
type sender struct {
	id   Identity
	term Term
	// written is what the standby has reported, and flushed is as much of that as has arrived.
	written, flushed LSN
	replayed         LSN
	streaming        bool
	heardAt          time.Duration
	// setting is the one that this process has loaded.
	setting Enforce
}

func (s *server) frozen(now time.Duration) bool { return now < s.frozenUntil }

// counts reports whether the sender finds its name, an identity and a term, in the setting.
func (s *sender) counts() bool {
	return s.id != "" && s.term == s.setting.Term && s.setting.SyncQuorum.RequiredStandbys > 0 &&
		slices.ContainsFunc(s.setting.SyncQuorum.Voters, func(v Voter) bool { return v.ID == s.id })
}

func (n *node) answers() bool {
	return n.awake() && n.server.mode >= Standby && !n.server.frozen(n.w.now)
}

// next is a new record after l.
func (l *wal) next(timeline Term) *wal {
	past := l.past
	if timeline != l.Timeline {
		past = l.history()
	}
	return &wal{Position{Timeline: timeline, LSN: l.LSN + recordSize}, l, past}
}

func (n *node) append(timeline Term) *wal {
	n.volume.end = n.volume.end.next(timeline)
	return n.volume.end
}

func (n *node) startPostgres() error {
	if n.server.running {
		n.w.fail("%s starts PostgreSQL twice", n.name)
	}
	if n.volume.garbage || n.volume.end == nil {
		n.w.fail("%s starts PostgreSQL on a directory that is missing or half copied", n.name)
	}
	if n.volume.upgraded != nil && n.volume.linked {
		n.w.fail("%s starts a directory that pg_upgrade has disabled", n.name)
	}
	n.checkWAL()
	n.failures++
	if n.w.now < n.fullUntil || n.volume.madeBy == n.w.failing || n.volume.madeBy.Major != n.major {
		return errFailed
	}
	n.volume.stoppedCleanly = false
	n.volume.shutDownAt, n.volume.promotedByHand, n.volume.used = Position{}, false, true
	n.server = server{running: true, mode: Starting, startedAt: n.w.now, replayed: n.volume.end.previous}
	return nil
}

// writeShutdownCheckpoint ends a primary's WAL.
func (n *node) writeShutdownCheckpoint() {
	n.volume.shutDownAt = n.volume.end.Position
	n.append(n.volume.end.Timeline)
}

func (n *node) stopPostgres() {
	n.hangUp()
	n.server = server{}
}

// hangUp ends the receiver. Its last report may still be on the way.
func (n *node) hangUp() {
	if source := n.server.source; source != nil {
		sender := &source.server.senders[n.index]
		sender.heardAt = min(sender.heardAt, n.w.now-senderTimeout+300*time.Millisecond)
		n.server.source = nil
	}
}

const senderTimeout = 10 * time.Second

func (n *node) runPostgres() {
	w, s := n.w, &n.server
	if !s.running || s.frozen(w.now) {
		return
	}
	if w.now-s.startedAt > 10*time.Second {
		n.failures = 0
	}
	switch {
	case s.mode == Primary && s.byHand:
		n.append(n.volume.end.Timeline)
	case s.mode == Primary:
		n.serve()
	case w.chance(w.lag):
		w.busy = w.busy || s.mode == Starting
	case s.asPrimary:
		n.finishRecovery()
	default:
		n.receive()
		n.replay()
	}
}

// finishRecovery makes a primary. One that was promoted takes the timeline after its newest history file.
func (n *node) finishRecovery() {
	s, v := &n.server, n.volume
	n.w.busy = true
	s.inherited = v.end
	v.writeSharedFiles()
	if v.preUpgrade != nil && v.preUpgrade.linked {
		v.preUpgrade = &directory{garbage: true} // a primary writes to the files that the two share
		if !s.byHand {
			n.w.checkCopiesRemain(n.name)
		}
	}
	if s.mode == Standby {
		v.newestHistory = max(v.newestHistory, v.end.Timeline) + 1
		v.branch = n.append(v.newestHistory)
		if !s.byHand {
			n.w.promoted(n)
		}
	}
	s.mode = Primary
}

func (n *node) replay() {
	s, v := &n.server, n.volume
	if s.blocked || n.w.chance(n.w.lag) {
		return
	}
	s.replayed = v.end
	if s.mode == Starting && v.end.LSN >= v.consistentAt {
		s.mode, n.w.busy = Standby, true
	}
}

// connect finds the server at an address, if packets pass both ways.
func (n *node) connect(address string) *node {
	for _, to := range n.w.nodes {
		if to.pod == address && to != n && to.answers() && to.volume.system != "" &&
			n.w.now >= max(n.links[to.index].walCutUntil, to.links[n.index].walCutUntil) {
			return to
		}
	}
	return nil
}

func (n *node) receive() {
	w, s, v := n.w, &n.server, n.volume
	if s.source != nil {
		sender := &s.source.server.senders[n.index]
		if sender.id == "" || !s.blocked && (s.source.pod != s.upstream.Address || sender.term != s.upstream.Term) && !w.chance(w.lag) {
			n.hangUp()
		}
	}
	if s.upstream.Via == ViaSource {
		n.receiveFromSource()
		return
	}
	if s.source == nil && !n.dial() {
		return
	}
	from := s.source
	if !from.answers() || w.now < n.links[from.index].walCutUntil || w.now < n.fullUntil {
		return
	}
	sender, end := &from.server.senders[n.index], from.volume.end
	// A diverged standby gets nothing, and still reports its own LSN.
	if end.contains(v.end) {
		v.writeSharedFiles()
		if w.chance(w.lag) {
			end = end.upTo(v.end.LSN + recordSize)
		}
		if v.end = end; end.Timeline > v.newestHistory {
			v.newestHistory, v.branch = from.volume.newestHistory, from.volume.branch
		}
		s.received, v.strayed = end.LSN, v.strayed || from.volume.strayed
	}
	sender.written, sender.streaming = v.end.LSN, sender.streaming || v.end.LSN >= from.volume.end.LSN
	if w.now >= from.links[n.index].walCutUntil {
		sender.replayed = s.replayed.LSN
		sender.heardAt = w.now
	}
}

// dial starts a receiver, and reports whether WAL flows in this round already.
func (n *node) dial() bool {
	s, v := &n.server, n.volume
	if s.upstream == (Upstream{}) || s.replayed != v.end {
		return false
	}
	from := n.connect(s.upstream.Address)
	if from == nil || from.volume.system != v.system || from.volume.end.Timeline < v.end.Timeline {
		return false
	}
	if s.upstream.Via != ViaRelay && from.server.setting.Term == 0 {
		return false // pg_hba.conf lets members stream only from one that was elected
	}
	theirs := from.volume
	if v.newestHistory > v.end.Timeline && (v.branch == nil || !theirs.end.contains(v.branch)) {
		return false // "new timeline is not a child of database system timeline"
	}
	if theirs.end.Timeline > v.newestHistory && theirs.end.contains(v.end) {
		v.newestHistory, v.branch = theirs.newestHistory, theirs.branch
	}
	if s.walGone = v.end.LSN < theirs.recycled; s.walGone {
		return false
	}
	s.source, n.w.busy = from, true
	from.server.senders[n.index] = sender{id: v.saved.Self.ID, term: s.upstream.Term, heardAt: n.w.now, setting: from.server.setting}
	return !n.w.chance(n.w.lag)
}

// serve is a primary's round: clients read and write, and commits are acknowledged as PostgreSQL would.
func (n *node) serve() {
	w, s := n.w, &n.server
	if !w.chance(w.lateReload) {
		s.waits = s.setting.SyncQuorum.RequiredStandbys > 0
	}
	if s.admitting {
		w.read(n, s.inherited)
		if w.alwaysWriting || w.chance(60) {
			w.written = true
			s.waiting = append(s.waiting, n.append(n.volume.end.Timeline))
		}
	}
	for i := range w.nodes {
		sender := &s.senders[i]
		switch {
		case sender.id == "":
			continue
		case w.now-sender.heardAt > senderTimeout:
			sender.id = ""
		case w.now >= n.links[i].walCutUntil && !w.chance(w.lag):
			sender.flushed = sender.written
		}
		if !w.chance(w.lateReload) {
			sender.setting = s.setting
		}
	}
	released := 0
	for released < len(s.waiting) && (!s.waits || s.releases(s.waiting[released].LSN)) {
		released++
	}
	if released > 0 {
		w.acknowledged(n, s.waiting[released-1])
		s.waiting = slices.Delete(s.waiting, 0, released)
	}
}

// releases reports whether any one sender, by its own setting, finds enough standbys at lsn.
func (s *server) releases(lsn LSN) bool {
	flushed, needed := 0, maxMembers
	for i := range s.senders {
		if sender := &s.senders[i]; sender.counts() {
			needed = min(needed, sender.setting.SyncQuorum.RequiredStandbys)
			if sender.flushed >= lsn {
				flushed++
			}
		}
	}
	return flushed >= needed
}

func (n *node) observePostgres() Server {
	s, v := &n.server, n.volume
	seen := Server{
		Mode: s.mode, AsPrimary: s.asPrimary, Failures: n.failures, Admitting: s.admitting, Upstream: s.upstream,
		WALGone: s.walGone, Enforcing: s.setting.SyncQuorum, StandbySlots: s.setting.StandbySlots,
	}
	if s.unconfirmed {
		seen.Enforcing, seen.StandbySlots = SyncQuorum{}, nil
	}
	switch {
	case !s.running:
		seen.ShutDownAt, seen.PromotedByHand = v.shutDownAt, v.promotedByHand
	case s.frozen(n.w.now) || s.asPrimary && s.mode != Primary:
		seen.Mode = Starting
	case s.mode == Starting:
		seen.WaitingForWAL = s.replayed == v.end && s.source == nil
	case s.mode == Standby:
		seen.Received, seen.Replayed, seen.Position = s.received, s.replayed.LSN, s.replayed.Position
		seen.Fenced = s.upstream == Upstream{} && s.source == nil && s.replayed == v.end
		seen.LaterHistoryFile = seen.Fenced && v.newestHistory > v.end.Timeline
		if seen.Fenced || v.saved.Record.Standby {
			seen.History = s.replayed.history()
		}
	default:
		seen.Position, seen.Senders, seen.PromotedByHand = v.end.Position, n.senders, s.byHand
		seen.History = v.end.history()
		clear(n.senders)
		for i := range s.senders {
			if sender := &s.senders[i]; sender.id != "" && sender.term == s.setting.Term {
				n.senders[sender.id] = Sender{Flushed: sender.flushed, Replayed: min(sender.replayed, sender.flushed), Streaming: sender.streaming}
			}
		}
	}
	return seen
}
