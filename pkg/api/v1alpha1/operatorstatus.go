package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// OperatorStatusName is the name of the OperatorStatus. An operator for one namespace appends a hyphen and that
// namespace.
const OperatorStatusName = "howdah"

// Reasons of an OperatorStatus's conditions. A failure takes the reason of the first task that failed.
const (
	ReasonWorkingTowardsVersion = "WorkingTowardsVersion"
	ReasonPermissionsFailed     = "PermissionsFailed"
	ReasonCRDsFailed            = "CRDsFailed"
	ReasonResourcesFailed       = "ResourcesFailed"
)

// OperatorStatus shows the health and version of the operator, and a summary of the clusters that it manages. The
// operator creates it.
//
// +genclient
// +genclient:nonNamespaced
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=howdah,scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name="Progressing",type=string,JSONPath=`.status.conditions[?(@.type=="Progressing")].status`
// +kubebuilder:printcolumn:name="Degraded",type=string,JSONPath=`.status.conditions[?(@.type=="Degraded")].status`
// +kubebuilder:printcolumn:name="Clusters",type=integer,JSONPath=`.status.fleet.clusters`
// +kubebuilder:printcolumn:name="Unsettled",type=integer,JSONPath=`.status.fleet.unsettledCount`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Progressing")].message`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Degraded")].message`
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'howdah' || self.metadata.name.startsWith('howdah-')",message="metadata.name must be howdah, or howdah-NAMESPACE for an operator that watches one namespace"
type OperatorStatus struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Status is what was last observed.
	// +optional
	// +kubebuilder:default={}
	Status OperatorStatusStatus `json:"status,omitzero"`
}

// OperatorStatusList is a list of OperatorStatus resources.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
// +kubebuilder:object:root=true
type OperatorStatusList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []OperatorStatus `json:"items"`
}

// OperatorStatusStatus is the last observed state of the operator and of its clusters.
type OperatorStatusStatus struct {
	// ObservedGeneration is the generation that this status describes, or -1 before the operator has seen any.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions always include Ready, Available, Progressing and Degraded.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Version is the last version of the operator that finished all its tasks without an error.
	// +optional
	Version string `json:"version,omitempty"`
	// OperatorVersion is the version of the operator that wrote this status. During an upgrade it differs from Version.
	// +optional
	OperatorVersion string `json:"operatorVersion,omitempty"`
	// Namespaces lists the only namespaces that the operator watches, if it was given a list.
	// +optional
	// +listType=set
	Namespaces []string `json:"namespaces,omitempty"`
	// CRDs lists the CustomResourceDefinitions that this operator needs.
	// +optional
	// +listType=map
	// +listMapKey=name
	CRDs []CRDStatus `json:"crds,omitempty"`
	// Fleet is a summary of all clusters. It is absent while the operator cannot list them.
	// +optional
	Fleet *FleetStatus `json:"fleet,omitempty"`
}

// CRDStatus compares an installed CustomResourceDefinition with the one that the operator was built with.
type CRDStatus struct {
	// Name of the CRD.
	Name string `json:"name"`
	// State is Current, Newer, Outdated, NotEstablished or Missing. The operator works with Current and Newer.
	State CRDState `json:"state"`
	// Version is the API version in which objects are stored.
	// +optional
	Version string `json:"version,omitempty"`
	// Revision is a hash of the fields that the CRD serves.
	// +optional
	Revision string `json:"revision,omitempty"`
}

// CRDState says whether an installed CRD is the one that the operator was built with.
type CRDState string

// The states of a CRD.
const (
	CRDCurrent CRDState = "Current"
	// CRDNewer means that the CRD serves everything that the operator needs, and more.
	CRDNewer CRDState = "Newer"
	// CRDOutdated means that the CRD lacks something that the operator needs.
	CRDOutdated       CRDState = "Outdated"
	CRDNotEstablished CRDState = "NotEstablished"
	CRDMissing        CRDState = "Missing"
)

// FleetStatus is a summary of all clusters. Its size does not grow with their number.
type FleetStatus struct {
	// Clusters is the number of PGClusters.
	Clusters int32 `json:"clusters"`
	// Phases counts the PGClusters by phase.
	// +optional
	Phases map[Phase]int32 `json:"phases,omitempty"`
	// AgentVersions counts their members by the version of the agent. If there are more than 16 versions, the rarest
	// are counted as "other".
	// +optional
	AgentVersions map[string]int32 `json:"agentVersions,omitempty"`
	// RemoteClusters is the number of RemotePGClusters.
	// +optional
	RemoteClusters int32 `json:"remoteClusters,omitempty"`
	// RemotePhases counts the RemotePGClusters by phase. One whose status is stale counts as Unknown.
	// +optional
	RemotePhases map[Phase]int32 `json:"remotePhases,omitempty"`
	// UnsettledCount is the number of clusters of either kind that are neither Ready nor hibernated, or that have a
	// member which is behind the spec or the operator's version.
	UnsettledCount int32 `json:"unsettledCount"`
	// Unsettled lists up to 50 of those clusters, degraded ones first.
	// +optional
	// +listType=atomic
	Unsettled []UnsettledCluster `json:"unsettled,omitempty"`
}

// UnsettledCluster says why one cluster is not Ready or not up to date.
type UnsettledCluster struct {
	// Kind is PGCluster or RemotePGCluster.
	Kind string `json:"kind"`
	// Namespace of the resource.
	Namespace string `json:"namespace"`
	// Name of the resource.
	Name string `json:"name"`
	// Phase of the resource.
	Phase Phase `json:"phase"`
	// Message is a short form of what the resource's own status says.
	Message string `json:"message"`
}
