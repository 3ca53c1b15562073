package consensus

import "errors"

// Action is one thing for the agent to do. Any action may fail or be cut short at any point.
type Action interface{ action() }

type (
	// Save writes the member's state to its volume.
	Save struct{ State Saved }
	// UpdateLease replaces the Lease's content with To, if it is still From. An update that fails, such as by a timeout,
	// may still take effect later.
	UpdateLease struct {
		From Stored
		To   Record
	}

	// Initialize erases the data directory and makes or restores a database there. It yields the system ID, and
	// the timeline.
	Initialize struct{}
	// PrepareCopy checks that the upstream is that term's primary, and prepares it to be copied.
	PrepareCopy struct{ From Upstream }
	// Rewind undoes what the upstream does not have. It ends in ErrUnchanged if it touched nothing.
	Rewind struct{ From Upstream }
	// Clone replaces the data directory with a copy of the upstream's data. With KeepOld, the directory first becomes the
	// old copy, unless there is one.
	Clone struct {
		From    Upstream
		KeepOld bool
	}
	// RestoreOld moves the old copy, if there is one, back over the data directory. EraseOld erases it.
	RestoreOld struct{}
	EraseOld   struct{}
	// SetAside moves the data directory, if there is one, to where nothing erases it.
	SetAside struct{}

	// StartStandby starts PostgreSQL in recovery, with no upstream. Its synchronous_standby_names must not be empty:
	// commits skip the wait until the checkpointer has reloaded, and a promotion does not wait for that.
	StartStandby struct{}
	// StartPrimary starts PostgreSQL as the primary of a term that it has led before.
	StartPrimary struct{ Enforce }
	// Stop stops PostgreSQL. Unless it is clean, that is a crash. With AwaitConsumers, a primary first sends the
	// consumers of its logical slots all of its WAL.
	Stop struct{ Clean, AwaitConsumers bool }
	// HandOver stops a primary so that its standbys get all of its WAL, and moves the label to the successor.
	// It waits only for the standbys in Answering. If it fails, the primary still runs.
	HandOver struct {
		Successor string
		Answering []Identity
	}

	// Fence takes a standby's upstream away, and clears whatever holds up its replay.
	Fence struct{}
	// DropHistory stops PostgreSQL, and deletes the history files of timelines after After.
	DropHistory struct{ After Term }
	// Follow gives a standby its upstream.
	Follow struct{ Upstream Upstream }
	// Promote shuts clients out, enforces the synchronous quorum, and only then promotes onto the timeline of that term.
	Promote struct{ Enforce }

	// Enforce makes commits wait for SyncQuorum.RequiredStandbys of the other voters, and logical consumers for all of
	// StandbySlots (synchronized_standby_slots). It is done once a new session shows that; WAL senders may act on the
	// old setting a little longer.
	Enforce struct {
		Term         Term
		SyncQuorum   SyncQuorum
		StandbySlots []Identity
		// Provisional is set while the upgrade that made this system can be rolled back, which would lose any commit.
		Provisional bool
	}
	// Barrier flushes a new WAL record, and yields its LSN. With AwaitReload it first makes sure that no WAL sender
	// still acts on an older setting; with Checkpoint, that no commit still skips the wait.
	Barrier struct{ AwaitReload, Checkpoint bool }

	// Admit lets clients connect.
	Admit struct{}
	// ShutOut refuses new clients and ends the sessions of those that are connected.
	ShutOut struct{}
	// Exit ends the agent.
	Exit struct{}
)

// The actions of the leader of a standby cluster.
type (
	// FollowSource starts PostgreSQL in recovery, with the source as its upstream: a restored backup cannot start without.
	FollowSource struct{ Upstream Upstream }
	// Recopy erases the data directory and copies the source's, which must be of the same system.
	Recopy struct{ Term Term }
	// Detach takes the source away for good, and drops the slot there.
	Detach struct{}
)

// The actions of a major upgrade. Each can be repeated after a crash.
type (
	// Upgrade makes a new system from a primary that has shut down, and finds a standby that has all of the old one.
	// If it fails, the data directory is as it was.
	Upgrade struct{ Attempt Attempt }
	// Adopt puts the new system in the place of the data directory, and Abandon erases it.
	Adopt   struct{}
	Abandon struct{}
	// KeepPreUpgrade makes the data directory the pre-upgrade directory. RestorePreUpgrade moves that back, over whatever
	// is there, and ErasePreUpgrade erases it.
	KeepPreUpgrade    struct{}
	RestorePreUpgrade struct{}
	ErasePreUpgrade   struct{}
)

func (Save) action()              {}
func (UpdateLease) action()       {}
func (Initialize) action()        {}
func (PrepareCopy) action()       {}
func (Rewind) action()            {}
func (Clone) action()             {}
func (RestoreOld) action()        {}
func (EraseOld) action()          {}
func (SetAside) action()          {}
func (StartStandby) action()      {}
func (StartPrimary) action()      {}
func (Stop) action()              {}
func (HandOver) action()          {}
func (Fence) action()             {}
func (DropHistory) action()       {}
func (Follow) action()            {}
func (Promote) action()           {}
func (Enforce) action()           {}
func (Barrier) action()           {}
func (Admit) action()             {}
func (ShutOut) action()           {}
func (Exit) action()              {}
func (FollowSource) action()      {}
func (Recopy) action()            {}
func (Detach) action()            {}
func (Upgrade) action()           {}
func (Adopt) action()             {}
func (Abandon) action()           {}
func (KeepPreUpgrade) action()    {}
func (RestorePreUpgrade) action() {}
func (ErasePreUpgrade) action()   {}

// Outcome is how an action went.
type Outcome struct {
	Err error
	// LSN is a Barrier's.
	LSN LSN
	// SystemID and Timeline are Initialize's.
	SystemID string
	Timeline Term
	// Standby is set if Initialize has copied the source of a standby cluster.
	Standby bool
	// Major and RollbackStandby are an Upgrade's, with SystemID: the old version, and who else holds the old system.
	Major           int
	RollbackStandby Voter
}

// ErrUnchanged is a Rewind that left the data directory as it was.
var ErrUnchanged = errors.New("nothing was rewound")
