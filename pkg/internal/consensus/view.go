package consensus

import (
	"slices"
	"time"
)

// Time is the time since the agent started, by its own monotonic clock. Zero means never.
type Time = time.Duration

// View is all that a member can see at one moment.
type View struct {
	Now    Time
	Config Config
	// Read is the latest answer from the API server.
	Read Read
	// Peers are the other members that were ever heard, sorted by name.
	Peers  []Peer
	Server Server

	// Pod is this pod's UID.
	Pod string
	// Volume is the UID of the pod's claim, if that can be learned. VolumePending is set until the API server has answered.
	Volume        string
	VolumePending bool
	WAL           WALVolume
	// SpareID is a random identity that no volume has.
	SpareID Identity
	// Labelled is set while this pod has the primary's label, or may still have it.
	Labelled bool
	// Stopping is set once the pod has been told to stop.
	Stopping bool
	DiskFull bool
	// LastResort is set on a member whose image does not match the data, such as in its collations. It leads only if no
	// other member can.
	LastResort bool
	// CancelUnsafe is set if a commit that is cancelled while it waits for the standbys succeeds all the same.
	CancelUnsafe bool
	// HoldClients keeps a primary from admitting clients.
	HoldClients bool
	// ArchiveMayBeAhead is set while the WAL archive may have more than this member. It then wins no election after a restore.
	ArchiveMayBeAhead bool
	// Source matters to the leader of a standby cluster.
	Source Source
	// Upgrade is set on a primary that has been asked for a major upgrade, and is ready for it.
	Upgrade Attempt
}

// Config is what the user asked for.
type Config struct {
	// Members are the members that the cluster should have. The first one makes the first record.
	Members []string
	// Zones maps members to their zones, where known, and Nodes to their nodes, if any two share one.
	Zones, Nodes map[string]string
	// Required forbids acknowledging a commit that is on one disk only.
	Required bool
	// Timeout is how long a primary may be silent. UnreachableTimeout, unless it is zero, applies instead to a member that
	// is Unreachable, and is never longer.
	Timeout, UnreachableTimeout time.Duration
	// MayInitialize is set until the cluster is known to have held data.
	MayInitialize bool
	// Major is the version of a database that is made now.
	Major int
	// PromoteCommand is the command that forces a promotion in this cluster, for messages.
	PromoteCommand string
}

func (c Config) wants(member string) bool { return slices.Contains(c.Members, member) }

func (c Config) isFirst(member string) bool { return len(c.Members) > 0 && c.Members[0] == member }

// Stored is the content of the cluster's Lease.
type Stored struct {
	// Lease is its UID, and empty if there is no Lease.
	Lease  string
	Record Record
}

// authentic reports whether the record was written to this very Lease, and not copied into it, as by a restore.
func (s Stored) authentic() bool { return s.Record.Exists() && s.Record.Lease == s.Lease }

// lacks reports whether the Lease holds neither r nor a later state of it.
func (s Stored) lacks(r *Record) bool {
	return s.Lease != r.Lease || !s.authentic() || r.After(s.Record)
}

// Read is an answer from the API server. It was true at some moment after Asked, and may have arrived much later.
type Read struct {
	Stored
	Asked Time
}

// Peer is another member, as last heard.
type Peer struct {
	Heartbeat
	Heard Time
	// Gone is set when its address refuses connections, which a dead agent's does and a dead node's does not.
	Gone bool
	// Unreachable is set when it is silent and its address accepts no connection, which that of a slow agent still does.
	Unreachable bool
	Address     string
}

// Heartbeat is what a member tells its peers, several times a second. All of it is about the term of Record.
type Heartbeat struct {
	Self   Voter  `json:"self"`
	Record Record `json:"record,omitzero"`
	// Awaiting is Saved.Awaiting, and Empty is set if the volume has never held a database.
	Awaiting string `json:"awaiting,omitempty"`
	Empty    bool   `json:"empty,omitempty"`
	// Electable is set on a running standby with sound data, which could report its position at once. Agents of v0.1.0 take
	// it to mean both CanVote and CanLead.
	Electable bool `json:"able,omitempty"`
	Stopping  bool `json:"stopping,omitempty"`
	// Suspects is set by a voter that wants the primary replaced.
	Suspects bool `json:"suspects,omitempty"`
	// Report is the position of a fenced member in an open election.
	Report *Position `json:"report,omitempty"`
	// Abstains is set in an open election by a member that has no position, as its data was being replaced.
	Abstains bool `json:"abstains,omitempty"`
	// Acknowledged is the furthest WAL that this member knows was acknowledged.
	Acknowledged Position `json:"acknowledged,omitzero"`
	// Rebuild is set by a standby that replaces a consistent copy of the data.
	Rebuild RebuildPhase `json:"rebuild,omitempty"`
	// FailoverSlots are the logical slots that this member could serve as primary.
	FailoverSlots []string `json:"failoverSlots,omitempty"`

	// PromotedInThisPod is set by a primary that has run as this term's primary in its present pod.
	PromotedInThisPod bool `json:"steady,omitempty"`
	// Successor is set by a primary that is about to hand over.
	Successor string `json:"successor,omitempty"`
	// Resigned is set by a primary that wants to be replaced. Its peers can open the election if it cannot.
	Resigned Cause `json:"resigned,omitempty"`
	// History is set by a primary that can be followed, and by every running member of a standby cluster.
	History History `json:"history,omitempty"`
	// MayRebuild is set by a primary that allows members to replace their data with its own.
	MayRebuild bool `json:"mayRebuild,omitempty"`
	// CaughtUp lists the standbys that keep up with the primary.
	CaughtUp []Identity `json:"caughtUp,omitempty"`

	// CaughtUpWithLeader is set by a member of a standby cluster that keeps up with the leader.
	CaughtUpWithLeader bool `json:"near,omitempty"`
	// Failing is set after an upgrade by a member that cannot start, or cannot be cloned.
	Failing bool `json:"failing,omitempty"`
	// Linked is set after an upgrade by a member whose new data directory shares its files with the old one.
	Linked bool `json:"linked,omitempty"`
}

// Mode is how far PostgreSQL is up.
type Mode int

const (
	Down Mode = iota
	// Starting runs but did not answer: it is recovering, promoting or too busy.
	Starting
	Standby
	Primary
)

// Upstream is the primary that a standby is set to stream from. The zero value is none.
type Upstream struct {
	Term    Term
	Address string
	Via     Via
}

// Via is how a member of a standby cluster connects to its upstream. It cannot log in as usual, because a copy of
// another server has none of Howdah's roles. In other clusters it is empty.
type Via string

const (
	// ViaRelay goes through the leader's agent.
	ViaRelay Via = "Relay"
	// ViaSource is the leader's connection to the source. Its Upstream has no address.
	ViaSource Via = "Source"
)

// Server is what can be seen of this member's PostgreSQL. Every start begins with no upstream and no clients.
type Server struct {
	Mode Mode
	// AsPrimary is set if it was started as a primary or told to promote.
	AsPrimary bool
	// Failures counts the starts since it last ran for a while.
	Failures int
	// Admitting is set while clients may connect.
	Admitting bool
	// Position is the end of a primary's flushed WAL, or of a standby's once it is Fenced.
	Position Position
	// History ends in that position.
	History History
	// FailoverSlots are the logical slots that it could serve as primary. NeededSlots are those of a primary that a
	// switchover must not lose.
	FailoverSlots, NeededSlots []string

	// ShutDownAt is where the last checkpoint of a primary that has shut down cleanly begins.
	ShutDownAt Position
	// PromotedByHand is set on a standby that has left recovery without being told to, until it is started again.
	PromotedByHand bool

	Upstream Upstream
	// Fenced is set on a standby that has no upstream, receives nothing, and has replayed all that it has.
	Fenced bool
	// LaterHistoryFile is set on a fenced standby that holds a history file of a timeline beyond its position.
	LaterHistoryFile bool
	// WaitingForWAL is set on a standby that has replayed all it has, and needs more to become consistent.
	WaitingForWAL bool
	// Received is the end of what a standby has streamed, and Replayed of what it has applied.
	Received, Replayed LSN
	// WALGone is set once the upstream has said that it no longer has the WAL that this standby needs.
	WALGone bool

	// Enforcing and StandbySlots are those of the last Start, Promote or Enforce that is known to be in force.
	Enforcing    SyncQuorum
	StandbySlots []Identity
	// Senders holds a primary's connections from standbys that follow it in this term.
	Senders map[Identity]Sender
}

// needsFence reports whether a standby that is to report or promote may still receive or replay WAL.
func (s *Server) needsFence() bool { return s.Upstream != Upstream{} || s.Mode == Standby && !s.Fenced }

// Sender is one standby's connection to the primary.
type Sender struct {
	Flushed, Replayed LSN
	// Streaming is set once it has sent the backlog that it began with.
	Streaming bool
}

// peer finds a member by name.
func (v *View) peer(member string) *Peer {
	for i := range v.Peers {
		if v.Peers[i].Self.Member == member {
			return &v.Peers[i]
		}
	}
	return nil
}

// Audible reports whether p's heartbeats still arrive.
func (p *Peer) Audible(now Time, timeout time.Duration) bool { return !p.Gone && now-p.Heard < timeout }

func (v *View) hears(p *Peer) bool { return p != nil && p.Audible(v.Now, v.Config.TimeoutFor(p)) }

// heard finds a voter whose heartbeats still arrive, from the same volume.
func (v *View) heard(voter Voter) *Peer {
	if p := v.peer(voter.Member); v.hears(p) && p.Self == voter {
		return p
	}
	return nil
}

// count counts the voters, other than this member, that are heard and pass the test.
func (v *View) count(voters []Voter, test func(*Peer) bool) int {
	n := 0
	for _, voter := range voters {
		if p := v.heard(voter); p != nil && test(p) {
			n++
		}
	}
	return n
}

func anyPeer(*Peer) bool { return true }

// leaving reports whether a voter is known to be stopping or gone, so that there is no need to wait for a timeout.
func (v *View) leaving(voter Voter) bool {
	p := v.peer(voter.Member)
	return p != nil && (p.Self != voter || p.Stopping || p.Gone)
}
