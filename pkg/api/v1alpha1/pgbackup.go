package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PGBackup is one physical backup of a cluster. Creating a PGBackup takes a backup. Deleting one does not remove the
// backup from the repository.
//
// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=howdah
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.clusterRef.name`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.status.type`
// +kubebuilder:printcolumn:name="Completed",type=string,JSONPath=`.status.completionTime`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Repository",type=string,priority=1,JSONPath=`.spec.repository`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type PGBackup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the requested backup.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed: create another PGBackup"
	Spec PGBackupSpec `json:"spec"`
	// Status is the last observed state of the backup.
	// +optional
	// +kubebuilder:default={}
	Status PGBackupStatus `json:"status,omitzero"`
}

// PGBackupList is a list of PGBackup resources.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
// +kubebuilder:object:root=true
type PGBackupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PGBackup `json:"items"`
}

// PGBackupSpec is the requested backup.
type PGBackupSpec struct {
	// ClusterRef names the cluster to back up.
	ClusterRef LocalReference `json:"clusterRef"`

	// Type is Full or Incremental. By default, Howdah chooses. The first backup of a cluster is always full.
	// +optional
	Type BackupType `json:"type,omitempty"`

	// Repository is First, the default, or Second for the cluster's spec.backup.second.
	// +optional
	Repository RepositoryName `json:"repository,omitempty"`
}

// BackupType says whether a backup depends on an earlier one.
// +kubebuilder:validation:Enum=Full;Incremental
type BackupType string

const (
	// BackupFull copies everything.
	BackupFull BackupType = "Full"
	// BackupIncremental copies what has changed since the previous backup.
	BackupIncremental BackupType = "Incremental"
)

// BackupPhase is a summary of a backup's conditions.
type BackupPhase string

// The phases of a backup. Failed and Expired are final.
const (
	BackupPending   BackupPhase = "Pending"
	BackupRunning   BackupPhase = "Running"
	BackupCompleted BackupPhase = "Completed"
	BackupFailed    BackupPhase = "Failed"
	// BackupExpired means that the backup is no longer in the repository.
	BackupExpired BackupPhase = "Expired"
)

// Reasons of a backup's conditions.
const (
	ReasonBackupCompleted = "BackupCompleted"
	ReasonBackupRunning   = "BackupRunning"
	ReasonBackupQueued    = "BackupQueued"
	ReasonBackupRetrying  = "BackupRetrying"
	ReasonBackupFailed    = "BackupFailed"
	ReasonBackupExpired   = "BackupExpired"
	// ReasonClusterNotReady means that the cluster does not exist, is hibernated, has no primary or has no spec.backup.
	ReasonClusterNotReady = "ClusterNotReady"
)

// PGBackupStatus is the last observed state of a backup.
type PGBackupStatus struct {
	// ObservedGeneration is the generation that this status describes, or -1 before the operator has seen any.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions always include Ready, Available, Progressing and Degraded.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Phase is Pending, Running, Completed, Failed or Expired.
	// +optional
	Phase BackupPhase `json:"phase,omitempty"`
	// Attempts counts how often the backup has been started.
	// +optional
	Attempts int32 `json:"attempts,omitempty"`
	// PercentDone is the progress of the backup while it is running.
	// +optional
	PercentDone int32 `json:"percentDone,omitempty"`
	// Member is the pod that takes or took the backup: a standby if one had caught up, and otherwise the primary.
	// +optional
	Member string `json:"member,omitempty"`
	// Primary is the pod that was the primary during the latest attempt.
	// +optional
	Primary string `json:"primary,omitempty"`
	// Archive is the cluster's status.backup.archive at the time of the backup.
	// +optional
	Archive string `json:"archive,omitempty"`
	// ID names the backup within that archive.
	// +optional
	ID string `json:"id,omitempty"`
	// Type is the type of backup that was taken.
	// +optional
	Type BackupType `json:"type,omitempty"`
	// StartTime is when the latest attempt began.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`
	// CompletionTime is when the backup ended. It is the earliest moment that can be restored from this backup.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`
	// StartLSN is the first WAL position that a restore of this backup needs.
	// +optional
	StartLSN string `json:"startLSN,omitempty"`
	// EndLSN is the earliest WAL position that can be restored from this backup.
	// +optional
	EndLSN string `json:"endLSN,omitempty"`
	// DatabaseBytes is the size of the data that this backup restores.
	// +optional
	DatabaseBytes int64 `json:"databaseBytes,omitempty"`
	// StoredBytes is how much this backup added to the repository.
	// +optional
	StoredBytes int64 `json:"storedBytes,omitempty"`
}
