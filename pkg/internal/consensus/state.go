package consensus

// State is what a member is doing, in a word.
type State string

const (
	// StateWaiting needs something from elsewhere first: its peers, the record or a primary.
	StateWaiting      State = "Waiting"
	StateInitializing State = "Initializing"
	StateCloning      State = "Cloning"
	StateRewinding    State = "Rewinding"
	// StateRecovering is PostgreSQL starting, or replaying its own WAL. That may take any time.
	StateRecovering State = "Recovering"
	// StateFenced has stopped receiving WAL for an election.
	StateFenced    State = "Fenced"
	StatePromoting State = "Promoting"
	StatePrimary   State = "Primary"
	// StateFollowing is the member of a standby cluster that follows the source.
	StateFollowing State = "Following"
	// StateUpgrading runs pg_upgrade, or keeps the old version's data meanwhile.
	StateUpgrading State = "Upgrading"
	// StateCatchingUp follows the primary, but is not yet a voter that has caught up.
	StateCatchingUp State = "CatchingUp"
	// StateStreaming is a voter that has caught up.
	StateStreaming State = "Streaming"
	StateStopping  State = "Stopping"
)

// Problem is something that a person may have to fix. The message gives the cause and the way out.
type Problem struct {
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
}

// Reason is a constant that alerts can match on.
type Reason string

// The reasons for a problem or a warning.
const (
	ReasonAPIUnreachable    Reason = "APIServerUnreachable"
	ReasonDiskFull          Reason = "DiskFull"
	ReasonHung              Reason = "NotResponding"
	ReasonForeignVolume     Reason = "ForeignVolume"
	ReasonWrongVersion      Reason = "WrongPostgresVersion"
	ReasonInitdbFailed      Reason = "InitdbFailed"
	ReasonStartFailed       Reason = "PostgresCannotStart"
	ReasonRebuildFailed     Reason = "RebuildFailed"
	ReasonNotStreaming      Reason = "NotStreaming"
	ReasonAheadOfPrimary    Reason = "AheadOfPrimary"
	ReasonRecordLost        Reason = "RecordLost"
	ReasonNoData            Reason = "NoData"
	ReasonRolesFailed       Reason = "RolesFailed"
	ReasonUnsafeRelease     Reason = "UnsafePostgresRelease"
	ReasonLogicalSlotAtRisk Reason = "LogicalSlotAtRisk"
	ReasonLogicalSlotLost   Reason = "LogicalSlotLost"
	ReasonSuperseded        Reason = "DataSuperseded"
	ReasonDataSetAside      Reason = "DataSetAside"
	ReasonPromotedByHand    Reason = "PromotedByHand"
	ReasonVolumeRolledBack  Reason = "VolumeRolledBack"
	ReasonWALVolumeLost     Reason = "WALVolumeLost"
	ReasonCommitsMissing    Reason = "CommitsMissing"
)

// ImpliesUniqueData reports whether a member with that problem or warning holds data which the primary lacks.
func (r Reason) ImpliesUniqueData() bool {
	return r == ReasonDataSetAside || r == ReasonAheadOfPrimary || r == ReasonForeignVolume || r == ReasonCommitsMissing
}
