package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Branch makes a cluster a disposable copy of a running one.
type Branch struct {
	// ClusterRef names the source. One in another namespace must admit this namespace in spec.branching.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed: create another branch"
	ClusterRef ClusterReference `json:"clusterRef"`

	// Once the copy is complete, an edit of these takes effect at the next refresh.
	CopyScripts `json:",inline"`

	// TTLSeconds is how long after its creation or its last refresh the branch is deleted, with its volumes. Without it,
	// the branch stays.
	// +optional
	// +kubebuilder:validation:Minimum=1
	TTLSeconds int32 `json:"ttlSeconds,omitempty"`
}

// CopyScripts is SQL that runs once on a copy of a database, before any client connects and before any backup is taken. It
// runs as the superuser or, in a tenant's database, as its owner. If it fails, the copy is not served.
type CopyScripts struct {
	// SQL runs in order, in the application's database.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=65536
	SQL []string `json:"sql,omitempty"`

	// Scripts run in order, each in its own database, before sql does.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Scripts []Script `json:"scripts,omitempty"`
}

// Branching says who may branch a cluster, and what they get.
type Branching struct {
	// NamespaceSelector admits the namespaces whose labels it matches, besides the cluster's own. An empty selector
	// admits all. Without masking, they get all of the data.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// Masking runs on every branch, before the branch's own SQL. For a branch in another namespace it runs in this one,
	// and the branch gets a logical copy of the result, with only the databases that are named here.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Masking []Script `json:"masking,omitempty"`
}

// BranchStatus describes a branch's present copy of its source.
type BranchStatus struct {
	// Phase is Copying, Complete or, at the start of a refresh, Discarding.
	Phase BranchPhase `json:"phase"`
	// Method is VolumeClone, VolumeSnapshot, Repository or BaseBackup. It can change until the phase is Complete.
	// +optional
	Method BranchMethod `json:"method,omitempty"`
	// Message says why no faster method was used.
	// +optional
	Message string `json:"message,omitempty"`
	// ObservedRefresh is the value of the annotation howdah.dev/refresh for which the copy was made.
	// +optional
	ObservedRefresh string `json:"observedRefresh,omitempty"`
	// StartTime is when the copy was begun.
	StartTime metav1.Time `json:"startTime"`
	// ExpirationTime is when the branch will be deleted.
	// +optional
	ExpirationTime *metav1.Time `json:"expirationTime,omitempty"`
}

// BranchPhase is a step in the life of a branch's copy.
type BranchPhase string

// The phases, in order. A refresh goes from Discarding to Copying.
const (
	BranchCopying    BranchPhase = "Copying"
	BranchComplete   BranchPhase = "Complete"
	BranchDiscarding BranchPhase = "Discarding"
)

// BranchMethod is how a branch gets its data.
type BranchMethod string

// The methods, in the order in which they are tried.
const (
	BranchVolumeClone    BranchMethod = "VolumeClone"
	BranchVolumeSnapshot BranchMethod = "VolumeSnapshot"
	BranchRepository     BranchMethod = "Repository"
	BranchBaseBackup     BranchMethod = "BaseBackup"
)

// Reasons that concern branches. A problem that an agent reports keeps the agent's own reason.
const (
	// ReasonBranching is the reason of Progressing while a branch waits for its volume or its data.
	ReasonBranching = "Branching"
	// ReasonRefreshing is the same while a branch's old data is discarded.
	ReasonRefreshing = "Refreshing"
	// ReasonBranchRefused means that the source cannot be branched as the spec asks.
	ReasonBranchRefused = "BranchRefused"
	// ReasonMaskingFailed means that the masked copy in the source's namespace has a problem.
	ReasonMaskingFailed = "MaskingFailed"
	// ReasonBranchExpired is the reason of the event with which a branch is deleted.
	ReasonBranchExpired = "BranchExpired"
)
