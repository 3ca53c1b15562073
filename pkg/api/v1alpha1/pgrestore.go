package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PGRestore restores one database or one table into a cluster that keeps serving. It runs once, and overwrites nothing.
// Deleting it cancels a restore that has not ended, and leaves the result of one that has.
//
// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=howdah
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Database",type=string,JSONPath=`.spec.database`
// +kubebuilder:printcolumn:name="Tenant",type=string,JSONPath=`.spec.databaseRef.name`
// +kubebuilder:printcolumn:name="Table",type=string,JSONPath=`.spec.table`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Step",type=string,JSONPath=`.status.step`
// +kubebuilder:printcolumn:name="Copy",type=string,JSONPath=`.status.copyName`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Available")].message`
type PGRestore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the requested restore.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed: create another PGRestore"
	Spec PGRestoreSpec `json:"spec"`
	// Status is the last observed state of the restore.
	// +optional
	// +kubebuilder:default={}
	Status PGRestoreStatus `json:"status,omitzero"`
}

// PGRestoreList is a list of PGRestore resources.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
// +kubebuilder:object:root=true
type PGRestoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PGRestore `json:"items"`
}

// PGRestoreSpec says what to restore, from when, and under which name.
//
// +kubebuilder:validation:XValidation:rule="has(self.clusterRef) != has(self.databaseRef)",message="must have exactly one of clusterRef and databaseRef"
// +kubebuilder:validation:XValidation:rule="has(self.clusterRef) == has(self.database)",fieldPath=".database",message="is needed with clusterRef, and not allowed with databaseRef"
// +kubebuilder:validation:XValidation:rule="[has(self.target), has(self.dump), has(self.fromCopy)].filter(given, given).size() <= 1",message="must have at most one of target, dump and fromCopy"
// +kubebuilder:validation:XValidation:rule="!has(self.fromCopy) || has(self.replace) && self.replace",fieldPath=".fromCopy",message="needs replace"
type PGRestoreSpec struct {
	// ClusterRef names the cluster whose database is restored.
	// +optional
	ClusterRef *LocalReference `json:"clusterRef,omitempty"`

	// Database is the name that the database had at the target. It does not have to exist any more.
	// +optional
	Database PostgresName `json:"database,omitempty"`

	// DatabaseRef names the PGDatabase whose database is restored. It needs no permission in the cluster's namespace.
	// +optional
	DatabaseRef *LocalReference `json:"databaseRef,omitempty"`

	// Table restores only this table, with its partitions. It is written as in SQL, and the default schema is public.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=260
	// +kubebuilder:validation:Pattern=`^[^\x00]*$`
	Table string `json:"table,omitempty"`

	// Target is the moment to restore. The default is the latest state.
	// +optional
	Target RestoreTarget `json:"target,omitzero"`

	// Dump restores from a logical dump in the cluster's repository instead. It is the dump's ID, or Latest.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^(Latest|[0-9]{8}-[0-9]{6}-[0-9a-f]{16})$`
	Dump string `json:"dump,omitempty"`

	// FromCopy reads no backup, and swaps in a database or table that is there already, such as an earlier restore's
	// status.copyName. That undoes a replacement.
	// +optional
	FromCopy PostgresName `json:"fromCopy,omitempty"`

	// CopyName names the database or table that stands beside the original afterwards: the restored one or, with
	// replace, the one that was replaced. A table stays in its schema. The name of a tenant's database and an underscore
	// are put before the name of its copy. The default is made from the original's name.
	// +optional
	CopyName PostgresName `json:"copyName,omitempty"`

	// Replace gives the result the original's name, in one transaction, and keeps the original under copyName.
	// +optional
	Replace bool `json:"replace,omitempty"`
}

// PostgresName is a name in PostgreSQL, as it is stored: without quotes, and with its capitals.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[^\x00-\x1f]*$`
type PostgresName string

// LatestDump, as spec.dump, means the database's newest dump.
const LatestDump = "Latest"

// RestorePhase is a summary of a restore's conditions.
type RestorePhase string

// The phases of a PGRestore. Completed and Failed are final.
const (
	RestorePending   RestorePhase = "Pending"
	RestoreRunning   RestorePhase = "Running"
	RestoreCompleted RestorePhase = "Completed"
	RestoreFailed    RestorePhase = "Failed"
)

// Reasons of a PGRestore's conditions.
const (
	ReasonRestoreQueued    = "RestoreQueued"
	ReasonRestoreRetrying  = "RestoreRetrying"
	ReasonRestoreCompleted = "RestoreCompleted"
	// ReasonRestoreRefused means that another attempt would end the same way.
	ReasonRestoreRefused = "RestoreRefused"
	ReasonRestoreFailed  = "RestoreFailed"
	// ReasonInsufficientSpace means that the result would not fit on the cluster's volumes.
	ReasonInsufficientSpace = "InsufficientSpace"
)

// RestoreStep is what a running restore is doing.
type RestoreStep string

// The steps of a restore, in order.
const (
	RestoreCopying   RestoreStep = "Copying"
	RestoreReplaying RestoreStep = "Replaying"
	RestoreDumping   RestoreStep = "Dumping"
	RestoreLoading   RestoreStep = "Loading"
	RestoreRenaming  RestoreStep = "Renaming"
)

// PGRestoreStatus is the last observed state of a restore.
type PGRestoreStatus struct {
	// ObservedGeneration is the generation that this status describes, or -1 before the operator has seen any.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions always include Ready, Available, Progressing and Degraded.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Phase is Pending, Running, Completed or Failed.
	// +optional
	Phase RestorePhase `json:"phase,omitempty"`
	// Step is Copying, Replaying, Dumping, Loading or Renaming, while the restore runs.
	// +optional
	Step RestoreStep `json:"step,omitempty"`
	// PercentDone is the progress of that step.
	// +optional
	PercentDone int32 `json:"percentDone,omitempty"`
	// Attempts counts how often the restore has been started.
	// +optional
	Attempts int32 `json:"attempts,omitempty"`
	// ScratchSize is the size of the latest attempt's scratch volume.
	// +optional
	ScratchSize *resource.Quantity `json:"scratchSize,omitempty"`
	// StartTime is when the first attempt began.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`
	// CompletionTime is when the restore ended.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`
	// CopyName names the database or table that now stands beside the original. It is empty if there was no original
	// to replace.
	// +optional
	CopyName string `json:"copyName,omitempty"`
	// SourceID is the ID of the backup or dump that was restored.
	// +optional
	SourceID string `json:"sourceID,omitempty"`
	// LastCommitTime is the time of the last commit that was replayed, in any database, or the time of the dump.
	// +optional
	LastCommitTime *metav1.Time `json:"lastCommitTime,omitempty"`
	// ScratchUsed is the most that the restore used of its scratch volume.
	// +optional
	ScratchUsed *resource.Quantity `json:"scratchUsed,omitempty"`
	// Warnings say what the result lacks, and what to do about it.
	// +optional
	// +listType=atomic
	Warnings []string `json:"warnings,omitempty"`
}
