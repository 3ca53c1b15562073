package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// UpgradeStatus is a major upgrade that is under way, or else the last one.
type UpgradeStatus struct {
	// Phase is Checking, Blocked, Waiting, Preparing, Upgrading, Finishing, Completed or Failed.
	Phase UpgradePhase `json:"phase"`

	// FromVersion is the major version before the upgrade.
	FromVersion int32 `json:"fromVersion"`

	// ToVersion is the major version after the upgrade.
	ToVersion int32 `json:"toVersion"`

	// FromImage is the image of the old version.
	FromImage string `json:"fromImage"`

	// FromExtensionImages are the extension images of the old version.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	FromExtensionImages []ExtensionImage `json:"fromExtensionImages,omitempty"`

	// ToImage is the image of the new version.
	// +optional
	ToImage string `json:"toImage,omitempty"`

	// FromArchive is the archive that holds the old version's backups, if there are any.
	// +optional
	FromArchive string `json:"fromArchive,omitempty"`

	// Attempt distinguishes this attempt from earlier ones.
	Attempt string `json:"attempt"`

	// CheckTime is when the last upgrade check ended.
	// +optional
	CheckTime *metav1.Time `json:"checkTime,omitempty"`

	// Problem is why the phase is Blocked or Failed.
	// +optional
	Problem *Problem `json:"problem,omitempty"`

	// LogicalSlots are the logical replication slots that the upgrade has to keep. They are listed while it is under way.
	// +optional
	// +listType=atomic
	LogicalSlots []string `json:"logicalSlots,omitempty"`

	// Warnings are what pg_upgrade warns of, in the check and then in the upgrade, and the logical slots that were lost.
	// They do not stop the upgrade, and they stay until the next one.
	// +optional
	// +listType=atomic
	Warnings []Problem `json:"warnings,omitempty"`
}

// UpgradePhase is how far a major upgrade has come.
type UpgradePhase string

// The phases of a major upgrade. The old version serves in all but Upgrading, Finishing and Completed.
const (
	// UpgradeChecking tries the upgrade on a copy of the schema.
	UpgradeChecking UpgradePhase = "Checking"
	// UpgradeBlocked means that the check found a blocker. The check is repeated automatically.
	UpgradeBlocked UpgradePhase = "Blocked"
	// UpgradeWaiting means that the check has passed, and the upgrade waits for the maintenance window.
	UpgradeWaiting UpgradePhase = "Waiting"
	// UpgradePreparing gives each member in turn a pod that holds both versions.
	UpgradePreparing UpgradePhase = "Preparing"
	// UpgradeUpgrading lasts from when the primary is told to begin until the new version serves.
	UpgradeUpgrading UpgradePhase = "Upgrading"
	// UpgradeFinishing upgrades the remaining standbys and gathers statistics.
	UpgradeFinishing UpgradePhase = "Finishing"
	UpgradeCompleted UpgradePhase = "Completed"
	// UpgradeFailed means that the upgrade was rolled back. It is tried again after the next edit or requested restart.
	UpgradeFailed UpgradePhase = "Failed"
)

// Reasons that concern major upgrades. A blocker that the upgrade check finds keeps its own reason.
const (
	ReasonUpgradeChecking    = "UpgradeChecking"
	ReasonUpgradeCheckFailed = "UpgradeCheckFailed"
	ReasonUpgrading          = "Upgrading"
	ReasonUpgradeFailed      = "UpgradeFailed"
)
