package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PGDatabase is a tenant's database on a cluster, with its own owner, credentials and poolers.
//
// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=howdah
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.clusterRef.name`
// +kubebuilder:printcolumn:name="Secret",type=string,JSONPath=`.status.secretName`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Database",type=string,priority=1,JSONPath=`.status.databaseName`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z][-a-z0-9]*$')",message="metadata.name must start with a letter and have no dot, because it names a Service"
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 45",message="metadata.name must have 45 characters at most, because it names the poolers"
type PGDatabase struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the desired state of the database.
	Spec PGDatabaseSpec `json:"spec"`
	// Status is the last observed state of the database.
	// +optional
	// +kubebuilder:default={}
	Status PGDatabaseStatus `json:"status,omitzero"`
}

// PGDatabaseList is a list of PGDatabase resources.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
// +kubebuilder:object:root=true
type PGDatabaseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PGDatabase `json:"items"`
}

// PGDatabaseSpec is the desired state of a tenant's database.
//
// +kubebuilder:validation:XValidation:rule="!has(self.pooler) || !has(self.connectionLimit) || self.connectionLimit >= self.pooler.replicas",fieldPath=".connectionLimit",message="must be at least pooler.replicas: each pooler needs a connection"
type PGDatabaseSpec struct {
	// ClusterRef names the cluster that holds the database. It can be changed to a cluster that was restored from that
	// one. Changing it never moves data.
	ClusterRef ClusterReference `json:"clusterRef"`

	// Extensions are created in the database. An extension that is removed from the list is not dropped.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	Extensions []Extension `json:"extensions,omitempty"`

	// Parameters apply to every session in the database. Only parameters that any user may set are allowed.
	// +optional
	Parameters Parameters `json:"parameters,omitempty"`

	// ConnectionLimit is the maximum number of connections to the database, for all logins and poolers together. The
	// default is no limit.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=262143
	ConnectionLimit int32 `json:"connectionLimit,omitempty"`

	// SizeWarningThreshold is the size of the database past which status warns. Nothing is refused.
	// +optional
	SizeWarningThreshold *resource.Quantity `json:"sizeWarningThreshold,omitempty"`

	// SecretTemplates add keys to the tenant's Secrets.
	// +optional
	SecretTemplates SecretTemplates `json:"secretTemplates,omitempty"`

	// ReadOnlyLogin adds a login that can only read, with a Secret of its own.
	// +optional
	ReadOnlyLogin bool `json:"readOnlyLogin,omitempty"`

	// Pooler puts the tenant's own PgBouncer pods in front of the database. The Secrets then point to them.
	// +optional
	Pooler *Pooler `json:"pooler,omitempty"`

	// Monitoring says how the poolers' metrics are collected.
	// +optional
	Monitoring TenantMonitoring `json:"monitoring,omitzero"`

	// CommonMetadata holds labels and annotations for all of the tenant's objects. An edit restarts nothing. Those of the
	// cluster are not inherited.
	// +optional
	CommonMetadata CommonMetadata `json:"commonMetadata,omitzero"`

	// Rotation says when passwords change.
	// +optional
	// +kubebuilder:default={}
	Rotation Rotation `json:"rotation,omitzero"`

	// DeletionPolicy says whether the database, its roles and its Secrets are deleted with this resource.
	// +optional
	// +kubebuilder:default=Retain
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// TenantMonitoring says how a tenant's metrics are collected.
type TenantMonitoring struct {
	// PodMonitor, if set, has Prometheus Operator scrape the tenant's poolers.
	// +optional
	PodMonitor *PodMonitor `json:"podMonitor,omitempty"`
}

// ClusterReference names a PGCluster, which may be in another namespace.
type ClusterReference struct {
	// Name of the cluster.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Namespace of the cluster. The default is the namespace of the resource that refers to it.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$`
	Namespace string `json:"namespace,omitempty"`
}

// Rotation says when a tenant's passwords change. Each rotation creates a new login, so the user name changes too.
//
// +kubebuilder:validation:XValidation:rule="!has(self.intervalSeconds) || self.gracePeriodSeconds <= 30 * self.intervalSeconds",fieldPath=".gracePeriodSeconds",message="must be at most 30 times intervalSeconds (the default is 86400), because only so many logins can be valid at once"
type Rotation struct {
	// IntervalSeconds is the age at which a login is replaced. Without it, a login is replaced only by `howdah rotate`.
	// +optional
	// +kubebuilder:validation:Minimum=10
	IntervalSeconds int32 `json:"intervalSeconds,omitempty"`

	// GracePeriodSeconds is how long a login stays valid after it has been replaced. Its sessions are then ended.
	// +optional
	// +kubebuilder:default=86400
	// +kubebuilder:validation:Minimum=0
	GracePeriodSeconds *int32 `json:"gracePeriodSeconds,omitempty"`
}
