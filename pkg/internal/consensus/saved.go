package consensus

// Saved is what a member keeps on its volume, outside the data directory. It is written whole or not at all.
type Saved struct {
	Self Voter `json:"self"`
	// Record is the newest that this member knows.
	Record Record `json:"record,omitzero"`
	// Awaiting is the UID of a Lease that should hold the record and does not. While it is set, the member offers
	// its copy for rebuilding the record, and accepts no later record but the rebuilt one.
	Awaiting string `json:"awaiting,omitempty"`

	Data Data `json:"data"`
	// SystemID is that of the data directory.
	SystemID string `json:"systemID,omitempty"`
	// Followed is the last term whose winner was found to have all of this member's WAL.
	Followed Term `json:"followed,omitempty"`
	// Timeline is the newest timeline of the data that an election began. PromotedByHand is set once the data has moved
	// to one that no election began.
	Timeline       Term `json:"timeline,omitempty"`
	PromotedByHand bool `json:"stray,omitempty"`
	// PromotionChecked is set once the data has been checked for an earlier promotion by hand, which v0.1.0 did not record.
	PromotionChecked bool `json:"watched,omitempty"`
	// Acknowledged is the furthest WAL that is known to have been acknowledged to clients.
	Acknowledged Position `json:"acknowledged,omitzero"`
	// OldCopy is the system ID of a data directory that is kept beside its replacement, until that is complete.
	OldCopy string `json:"oldCopy,omitempty"`

	// Volume is the UID of the claim that the volume was last mounted from, by the pod whose UID is VolumePod.
	Volume    string `json:"volume,omitempty"`
	VolumePod string `json:"checkedIn,omitempty"`
	// WALVolume is the same for the claim of the WAL volume, if there is one.
	WALVolume string `json:"walVolume,omitempty"`
	// BeforeWALLoss is the state that applies again if a lost WAL volume comes back. It is set with DataWithoutWAL.
	BeforeWALLoss *Saved `json:"beforeWALLoss,omitempty"`
	// Restored is set from when the volume is found under another claim, until the record shows whether that calls for
	// a new identity.
	Restored bool `json:"restored,omitempty"`
	// Replaced is the identity that the member had before its volume was restored from a snapshot.
	Replaced Identity `json:"replaced,omitempty"`

	// Led is the last term in which this member finished promoting.
	Led Term `json:"led,omitempty"`
	// Pod is the UID of the pod in which it last led. Within one pod the volume cannot have been replaced.
	Pod string `json:"pod,omitempty"`
	// Enforced is what PostgreSQL is told to enforce as primary. It always implies the record's SyncQuorum.
	Enforced SyncQuorum `json:"enforced,omitzero"`

	// Standby is set on the member that bootstrapped a standby cluster, by copying its source.
	Standby    bool       `json:"standby,omitempty"`
	Upgraded   *Upgraded  `json:"upgraded,omitempty"`
	PreUpgrade PreUpgrade `json:"shelf,omitzero"`
}

// Data is the state of the data directory.
type Data string

const (
	// DataEmpty has never been a database.
	DataEmpty Data = "Empty"
	// DataPartial is being replaced. If that is interrupted, it is of use only to the next clone.
	DataPartial Data = "Partial"
	// DataDiverged may hold acknowledged commits that the primary lacks, and is to be set aside.
	DataDiverged Data = "Diverged"
	// DataWithoutWAL cannot be started, because the WAL volume is not the one that it was last used with.
	DataWithoutWAL Data = "WithoutWAL"
	// DataCopied was cloned or rewound, and PostgreSQL has yet to find it consistent.
	DataCopied Data = "Copied"
	// DataConsistent has been found consistent by PostgreSQL.
	DataConsistent Data = "Whole"
)

// MovedTo reports whether the volume was last seen under another claim than the one with that UID.
func (s Saved) MovedTo(claim string) bool { return s.Volume != "" && claim != "" && s.Volume != claim }

// intact reports whether the data directory holds a database that no copy has begun to replace.
func (d Data) intact() bool { return d.startable() || d == DataWithoutWAL }

func (d Data) startable() bool { return d == DataCopied || d == DataConsistent }
