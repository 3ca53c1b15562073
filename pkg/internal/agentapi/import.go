package agentapi

import "github.com/howdah-operator/howdah/pkg/internal/consensus"

// Import asks for a logical copy of another server. It is present until that is complete, and has no slots left.
type Import struct {
	// Server is nil while it is not known, and is then waited for. Its credentials are RepositoryCredentials.Server.
	Server *Server `json:"server,omitempty"`
	// Databases is empty for all.
	Databases []string `json:"databases,omitempty"`
	// Follow applies the source's later changes. Unsetting it ends the import.
	Follow bool `json:"follow,omitempty"`
	// CountsOnly compares only the numbers of rows at the end.
	CountsOnly bool `json:"countsOnly,omitempty"`
	// AcceptDataLoss lets the import end without proof that everything has arrived.
	AcceptDataLoss bool `json:"acceptDataLoss,omitempty"`

	// SlotPrefix begins the names of this PGCluster's slots at the source.
	SlotPrefix string `json:"slotPrefix"`
	// Slots are those that status lists. An agent creates no other.
	Slots []string `json:"slots,omitempty"`
	// MayCreateSlots is set while a deletion of the PGCluster would wait for them to be dropped.
	MayCreateSlots bool `json:"mayCreateSlots,omitempty"`
	// Complete is set once status says so. Until then, a primary admits clients only after it has read that in its data.
	Complete bool `json:"complete,omitempty"`
	// Abandon is set once the PGCluster is being deleted. Nothing is left to do but to drop the slots.
	Abandon bool `json:"abandon,omitempty"`
}

// ImportPhase is a step of an import. The values are those of the PGCluster's status.
type ImportPhase string

// The phases, in order.
const (
	ImportChecking  ImportPhase = "Checking"
	ImportCopying   ImportPhase = "Copying"
	ImportFollowing ImportPhase = "Following"
	ImportFinishing ImportPhase = "Finishing"
	ImportComplete  ImportPhase = "Complete"
)

// ImportReport is what the member that copies the source, or else the primary, says of an import.
type ImportReport struct {
	// Phase is empty if the member has only slots or a problem to report.
	Phase     ImportPhase `json:"phase,omitempty"`
	Message   string      `json:"message,omitempty"`
	Databases []string    `json:"databases,omitempty"`
	// Percent is a multiple of 5, and LagBytes a power of two, so that the report seldom changes.
	Percent  int32 `json:"percent,omitempty"`
	CaughtUp bool  `json:"caughtUp,omitempty"`
	LagBytes int64 `json:"lagBytes,omitempty"`
	// PlannedSlots are those that the member has created, or wants to. DroppedSlots are those of Import.Slots that it
	// knows to be gone.
	PlannedSlots []string `json:"plannedSlots,omitempty"`
	DroppedSlots []string `json:"droppedSlots,omitempty"`

	Problem  *consensus.Problem `json:"problem,omitempty"`
	Warnings []string           `json:"warnings,omitempty"`
}

// The problems of an import, besides ReasonSourceUnreachable, ReasonSourceStalled and ReasonRetainedData.
const (
	// ReasonImportRefused is a source of which something would not arrive.
	ReasonImportRefused consensus.Reason = "ImportRefused"
	// ReasonImportFailed is an error in a step that is tried again.
	ReasonImportFailed consensus.Reason = "ImportFailed"
	// ReasonSourceSchemaChanged is DDL at the source since the copy.
	ReasonSourceSchemaChanged consensus.Reason = "SourceSchemaChanged"
	// ReasonImportSlotLost means that the source no longer has the changes that the import lacks.
	ReasonImportSlotLost consensus.Reason = "ImportSlotLost"
	// ReasonTablesDiffer is the outcome of a comparison with a source that took no writes.
	ReasonTablesDiffer consensus.Reason = "TablesDiffer"
)
