package agentapi

import (
	"fmt"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Report is an agent's status, in an annotation on its own pod. Nothing in it changes while the cluster is idle. A dead
// agent's last report stays on the pod, so a reader checks it against the record's term and the peers' Hears.
type Report struct {
	// PodUID shows whether the report is this pod's, or was copied from an earlier pod by a restore.
	PodUID       string             `json:"podUID"`
	AgentVersion string             `json:"agentVersion"`
	ID           consensus.Identity `json:"id,omitempty"`
	// Term is that of the newest record that the agent has saved.
	Term  consensus.Term  `json:"term,omitempty"`
	State consensus.State `json:"state"`
	// Serving is set while clients are let in: on a standby, through the read-only Service.
	Serving bool `json:"serving,omitempty"`
	// Writable is set on a primary that can acknowledge a commit now.
	Writable bool `json:"writable,omitempty"`
	// LabelsReads is set by an agent that sets naming.LabelStandby and, as the primary, naming.LabelReads. Those of
	// v0.1.0 do not.
	LabelsReads bool `json:"labelsReads,omitempty"`
	// StorageVersion says which settings of a repository the agent knows. See Repository.LaterSetting.
	StorageVersion int `json:"storageVersion,omitempty"`
	// Hears lists the members whose heartbeats arrive, sorted.
	Hears []string `json:"hears,omitempty"`
	// Position is set while the member is fenced in an open election.
	Position *consensus.Position `json:"position,omitempty"`
	// PostgresVersion is as in "17.6".
	PostgresVersion string `json:"postgresVersion,omitempty"`
	// Revision is the Config.Revision that is in force on this member.
	Revision string `json:"revision,omitempty"`
	// CatalogVersion says which parts of the roles and databases the agent knows.
	CatalogVersion int `json:"catalogVersion,omitempty"`
	// Problem is what keeps this member from doing its job.
	Problem *consensus.Problem `json:"problem,omitempty"`
	// Warnings are risks that break nothing yet.
	Warnings []consensus.Problem `json:"warnings,omitempty"`

	// Tokens is the digest of the tokens that the agent accepts. A primary reports it once PostgreSQL has the
	// replication password that is derived from them.
	Tokens string `json:"tokens,omitempty"`
	// CheckingImage is set after a start, until the image's locales have been compared with the data's.
	CheckingImage bool        `json:"checkingImage,omitempty"`
	Slots         SlotsReport `json:"slots,omitzero"`
	Disk          DiskReport  `json:"disk,omitzero"`
	// WALDisk is zero unless the member has a volume for WAL.
	WALDisk DiskReport `json:"walDisk,omitzero"`

	Settings SettingsReport `json:"settings,omitzero"`
	Catalog  CatalogReport  `json:"catalog,omitzero"`
	Backup   BackupReport   `json:"backup,omitzero"`
	// SecondBackup is about the archive in Backup.Second. It is zero if the agent knows of no such repository.
	SecondBackup BackupReport  `json:"secondBackup,omitzero"`
	Standby      StandbyReport `json:"standby,omitzero"`
	Upgrade      UpgradeReport `json:"upgrade,omitzero"`

	// Branched is set, while Config.Branch is, once the member has made its copy.
	Branched *Branched `json:"branched,omitempty"`

	Monitoring MonitoringReport `json:"monitoring,omitzero"`
	Import     *ImportReport    `json:"import,omitempty"`
}

// The problems of a member whose image does not match the data, besides consensus.ReasonWrongVersion.
const (
	ReasonLocaleMissing     consensus.Reason = "LocaleMissing"
	ReasonCollationMismatch consensus.Reason = "CollationMismatch"
)

// ReasonTablespaceOffVolume warns of a tablespace outside the member's volume, whose files Howdah cannot keep.
const ReasonTablespaceOffVolume consensus.Reason = "TablespaceOffVolume"

// ReasonLibraryNotLoaded warns of a member whose PostgreSQL cannot load Howdah's library.
const ReasonLibraryNotLoaded consensus.Reason = "LibraryNotLoaded"

// The problems of a member whose agent is refused by PostgreSQL, or keeps failing at one step.
const (
	ReasonLoginRefused         consensus.Reason = "LoginRefused"
	ReasonConnectionsExhausted consensus.Reason = "ConnectionsExhausted"
	ReasonLeaseUpdateFailed    consensus.Reason = "LeaseUpdateFailed"
	ReasonStepFailed           consensus.Reason = "StepFailed"
)

// SlotsReport lists the logical slots of a primary that a switchover would lose.
type SlotsReport struct {
	// AtRisk are those that are never copied to standbys.
	AtRisk []string `json:"atRisk,omitempty"`
	// Uncopied are those of which some standby has no usable copy yet.
	Uncopied []string `json:"uncopied,omitempty"`
}

// SlotRemedy says how a switchover gets past logical slots that it would lose, besides those whose loss is accepted.
func SlotRemedy(namespace, cluster string, slots, accepted []string) string {
	return fmt.Sprintf("If the slot was created with failover, on PostgreSQL 17 or later, wait: it is copied within about a minute while its "+
		"consumer advances. To accept the loss, drop the slot, or run: kubectl -n %s annotate --overwrite pgcluster %s %s=%s",
		namespace, cluster, naming.AnnotationAcceptSlotLoss, strings.Join(slices.Concat(accepted, slots), ","))
}

// ReasonWALNotMoved is the warning of a member whose WAL did not fit its new volume, and so is still with its data.
const ReasonWALNotMoved consensus.Reason = "WALNotMoved"

// DiskReport describes a member's file system.
type DiskReport struct {
	// SizeBytes is a little less than the volume's size. It is zero if that is not known.
	SizeBytes int64 `json:"sizeBytes,omitempty"`
	// UsedPercent is rounded down to a multiple of 5. It is slow to fall, so that it does not flap in an idle cluster.
	UsedPercent int32 `json:"usedPercent,omitempty"`
	Full        bool  `json:"full,omitempty"`
}
