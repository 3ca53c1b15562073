package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PGClusterStatus is the last observed state of a cluster. While the cluster is idle, only HeartbeatTime changes.
type PGClusterStatus struct {
	// ObservedGeneration is the generation that this status describes, or -1 before the operator has seen any.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// AppliedGeneration is the last generation of the spec that was fully applied.
	// +optional
	AppliedGeneration int64 `json:"appliedGeneration,omitempty"`
	// AppliedTime is when that generation was fully applied.
	// +optional
	AppliedTime *metav1.Time `json:"appliedTime,omitempty"`
	// HeartbeatTime is set on a cluster that a RemotePGCluster manages. It is renewed every minute, to show that an
	// operator is running here.
	// +optional
	HeartbeatTime *metav1.Time `json:"heartbeatTime,omitempty"`
	// Phase is a summary of the conditions, meant for people.
	// +optional
	Phase Phase `json:"phase,omitempty"`
	// Conditions always include Ready, Available, Progressing, Degraded and FailoverReady. Others are listed
	// only while they are true.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Primary is the pod that won the last election. It is empty while an election is open. In a standby cluster it
	// is the pod that follows the source.
	// +optional
	Primary string `json:"primary,omitempty"`
	// Term is the number of the latest election, and is also the primary's timeline.
	// +optional
	Term int64 `json:"term,omitempty"`
	// TermCause says why this term began, such as Switchover or PrimaryUnreachable.
	// +optional
	TermCause string `json:"termCause,omitempty"`
	// FormerPrimary is the pod that was primary before this term.
	// +optional
	FormerPrimary string `json:"formerPrimary,omitempty"`
	// SystemID is PostgreSQL's identifier of this database. Once it is set, initdb never runs again.
	// +optional
	SystemID string `json:"systemID,omitempty"`
	// Durability is the mode in force, whether it comes from the spec or from the cluster's size.
	// +optional
	Durability Durability `json:"durability,omitempty"`
	// SynchronousStandbys is the number of standbys that must have each commit before it is acknowledged.
	// +optional
	SynchronousStandbys int32 `json:"synchronousStandbys"`

	// CurrentMembers is the number of members' pods that exist.
	// +optional
	CurrentMembers int32 `json:"currentMembers"`
	// ReadyMembers is the number of members that are voters and serve clients.
	// +optional
	ReadyMembers int32 `json:"readyMembers"`
	// Selector is the label selector of the members' pods.
	// +optional
	Selector string `json:"selector,omitempty"`
	// Members lists every member, including those that are being removed.
	// +optional
	// +listType=map
	// +listMapKey=name
	Members []MemberStatus `json:"members,omitempty"`
	// Racks lists every rack.
	// +optional
	// +listType=map
	// +listMapKey=name
	Racks []RackStatus `json:"racks,omitempty"`
	// Roles says where each role's credentials are.
	// +optional
	// +listType=map
	// +listMapKey=name
	Roles []RoleStatus `json:"roles,omitempty"`
	// Backup says what can be restored.
	// +optional
	Backup *BackupStatus `json:"backup,omitempty"`
	// SecondBackup says what can be restored from the repository in spec.backup.second.
	// +optional
	SecondBackup *BackupStatus `json:"secondBackup,omitempty"`
	// Bootstrap says how the database was created.
	// +optional
	Bootstrap *BootstrapStatus `json:"bootstrap,omitempty"`
	// Branch describes a branch's copy of its source.
	// +optional
	Branch *BranchStatus `json:"branch,omitempty"`
	// Pooler counts the cluster's own poolers.
	// +optional
	Pooler *PoolerStatus `json:"pooler,omitempty"`
	// Poolers counts the pods of each entry in spec.poolers.
	// +optional
	// +listType=map
	// +listMapKey=name
	Poolers []NamedPoolerStatus `json:"poolers,omitempty"`

	// Image is the PostgreSQL image that members start with.
	// +optional
	Image string `json:"image,omitempty"`
	// ImageResolvedFrom is the spec.version for which Image was chosen. The cluster keeps that image until
	// spec.version changes. It is empty if spec.image is set.
	// +optional
	ImageResolvedFrom string `json:"imageResolvedFrom,omitempty"`
	// PostgresVersion is the PostgreSQL release that the primary runs.
	// +optional
	PostgresVersion string `json:"postgresVersion,omitempty"`
	// MajorVersion is the major version of the data. During an upgrade it is lower than spec.version.
	// +optional
	MajorVersion int32 `json:"majorVersion,omitempty"`

	// Upgrade is the major upgrade that is under way, or else the last one.
	// +optional
	Upgrade *UpgradeStatus `json:"upgrade,omitempty"`

	// OperatorVersion is the version of the operator that wrote this status.
	// +optional
	OperatorVersion string `json:"operatorVersion,omitempty"`
}

// Phase is a summary of a cluster's conditions, meant for people.
type Phase string

// The phases of a cluster. Each failed phase ends when its cause does.
const (
	// PhaseCreating and PhaseCreateFailed mean that no spec has been fully applied yet.
	PhaseCreating     Phase = "Creating"
	PhaseCreateFailed Phase = "CreateFailed"
	// PhaseUpdating and PhaseUpdateFailed mean that an earlier spec was fully applied, but not the current one.
	PhaseUpdating     Phase = "Updating"
	PhaseUpdateFailed Phase = "UpdateFailed"
	// PhaseRunning and PhaseSyncFailed mean that the current spec has been fully applied.
	PhaseRunning    Phase = "Running"
	PhaseSyncFailed Phase = "SyncFailed"
	// PhaseInvalid means that the spec has an error that the schema cannot detect. The last good spec keeps running.
	PhaseInvalid Phase = "Invalid"
	// PhaseUnavailable means that the cluster has served before, and cannot acknowledge a commit now.
	PhaseUnavailable Phase = "Unavailable"
	// PhaseHibernated means that all pods have stopped, as the spec asks.
	PhaseHibernated Phase = "Hibernated"
	PhaseDeleting   Phase = "Deleting"
)

// MemberStatus is the last observed state of one member, which is a PostgreSQL server with its pod and volume.
type MemberStatus struct {
	// Name of the member's pod.
	Name string `json:"name"`
	// Rack that the member belongs to.
	// +optional
	Rack string `json:"rack,omitempty"`
	// Node that the pod is on.
	// +optional
	Node string `json:"node,omitempty"`
	// Zone that the member is in, if known.
	// +optional
	Zone string `json:"zone,omitempty"`
	// Role is Primary for the winner of the last election, and Standby for the others.
	// +optional
	Role MemberRole `json:"role,omitempty"`
	// State is what the member is doing. Its agent reports one of Waiting, Initializing, Cloning, Rewinding,
	// Recovering, Fenced, Promoting, Primary, Following, Upgrading, CatchingUp, Streaming and Stopping. If there is no
	// reliable report, the state is Missing, Pending, Starting, Down, Unreachable or Hibernated.
	State string `json:"state"`
	// Voter is true if the member, with its current volume, counts toward synchronous commits and elections.
	// +optional
	Voter bool `json:"voter"`
	// Ready is true if the member is a voter and serves clients.
	// +optional
	Ready bool `json:"ready"`
	// Leaving is true if the spec no longer asks for this member.
	// +optional
	Leaving bool `json:"leaving,omitempty"`
	// Outdated is true if the member must restart for the spec to apply, or because a restart was asked for.
	// +optional
	Outdated bool `json:"outdated,omitempty"`
	// VolumeSize is the capacity of the member's volume for data.
	// +optional
	VolumeSize *resource.Quantity `json:"volumeSize,omitempty"`
	// WALVolumeSize is the capacity of its volume for WAL, if it has one.
	// +optional
	WALVolumeSize *resource.Quantity `json:"walVolumeSize,omitempty"`
	// Position is where the member's WAL ends. It is set only during an election.
	// +optional
	Position string `json:"position,omitempty"`
	// PostgresVersion is the PostgreSQL release that the member runs.
	// +optional
	PostgresVersion string `json:"postgresVersion,omitempty"`
	// AgentVersion is the version of Howdah in the member's pod.
	// +optional
	AgentVersion string `json:"agentVersion,omitempty"`
	// Problem is what keeps the member from doing its job.
	// +optional
	Problem *Problem `json:"problem,omitempty"`
	// Warnings are risks that break nothing yet.
	// +optional
	// +listType=atomic
	Warnings []Problem `json:"warnings,omitempty"`
}

// MemberRole is a member's part in replication.
type MemberRole string

// The roles of a member.
const (
	MemberRolePrimary MemberRole = "Primary"
	MemberRoleStandby MemberRole = "Standby"
)

// Problem is something that an administrator may have to fix.
type Problem struct {
	// Reason is a constant that alerts can match on.
	Reason string `json:"reason"`
	// Message gives the cause, and says what to do.
	Message string `json:"message"`
}

// RackStatus is the last observed state of one rack.
type RackStatus struct {
	// Name of the rack.
	Name string `json:"name"`
	// Zone that the rack is confined to.
	// +optional
	Zone string `json:"zone,omitempty"`
	// Members is the number of members that the spec places here.
	Members int32 `json:"members"`
	// ReadyMembers is the number of those members that are voters and serve clients.
	ReadyMembers int32 `json:"readyMembers"`
}
