package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// PGCluster is a PostgreSQL primary and its standbys.
//
// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=howdah
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.members,statuspath=.status.currentMembers,selectorpath=.status.selector
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Members",type=integer,JSONPath=`.spec.members`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.readyMembers`
// +kubebuilder:printcolumn:name="Primary",type=string,JSONPath=`.status.primary`
// +kubebuilder:printcolumn:name="Failover",type=string,JSONPath=`.status.conditions[?(@.type=="FailoverReady")].status`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.postgresVersion`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Durability",type=string,priority=1,JSONPath=`.status.durability`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z][-a-z0-9]*$')",message="metadata.name must start with a letter and have no dot, because it names a Service"
// +kubebuilder:validation:XValidation:rule="!self.metadata.name.matches('-(ro|pods|pooler|dbpool)$')",message="metadata.name must not end in -ro, -pods, -pooler or -dbpool, which name other resources' Services"
// +kubebuilder:validation:XValidation:rule="has(self.spec.racks) && size(self.spec.racks) > 0 ? self.spec.racks.all(r, size(self.metadata.name) + size(r.name) <= 51) : size(self.metadata.name) <= 47",message="metadata.name is too long: with a hyphen and a rack's name (main by default) it names a StatefulSet, which allows 52 characters"
// +kubebuilder:validation:XValidation:rule="!has(self.spec.poolers) || self.spec.poolers.all(p, size(self.metadata.name) + size(p.name) <= 50)",fieldPath=".spec.poolers",message="a name here and metadata.name must have 50 characters at most together, because they name a Service"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.status) || !has(oldSelf.status.appliedGeneration) || !has(self.spec.bootstrap) || ((!has(self.spec.bootstrap.initdb) || has(oldSelf.spec.bootstrap) && has(oldSelf.spec.bootstrap.initdb) && self.spec.bootstrap.initdb == oldSelf.spec.bootstrap.initdb) && (!has(self.spec.bootstrap.restore) || has(oldSelf.spec.bootstrap) && has(oldSelf.spec.bootstrap.restore) && self.spec.bootstrap.restore == oldSelf.spec.bootstrap.restore))",fieldPath=".spec.bootstrap",message="has no effect once the cluster has been created, so it can only be removed"
// +kubebuilder:validation:XValidation:rule="!string(self.spec.version).matches('^[0-9]+([.][0-9]+)?$') || int(string(self.spec.version).split('.')[0]) >= int(string(oldSelf.spec.version).split('.')[0]) || has(oldSelf.status) && has(oldSelf.status.majorVersion) && int(string(self.spec.version).split('.')[0]) >= oldSelf.status.majorVersion || (has(self.spec.standby) || has(self.spec.branch)) && (!has(oldSelf.status) || !has(oldSelf.status.systemID))",fieldPath=".spec.version",message="cannot be lowered below the major version of the data"
// +kubebuilder:validation:XValidation:rule="!string(self.spec.version).matches('^[0-9]+([.][0-9]+)?$') || int(string(self.spec.version).split('.')[0]) == int(string(oldSelf.spec.version).split('.')[0]) || !has(oldSelf.status) || !has(oldSelf.status.upgrade) || oldSelf.status.upgrade.phase != 'Upgrading'",fieldPath=".spec.version",message="cannot change while pg_upgrade is at work"
// +kubebuilder:validation:XValidation:rule="!string(self.spec.version).matches('^[0-9]+([.][0-9]+)?$') || int(string(self.spec.version).split('.')[0]) <= int(string(oldSelf.spec.version).split('.')[0]) || !has(self.spec.standby) || !has(oldSelf.status) || !has(oldSelf.status.systemID)",fieldPath=".spec.version",message="cannot move to another major version in a standby cluster, which must match its source"
// +kubebuilder:validation:XValidation:rule="!has(self.spec.standby) || has(oldSelf.spec.standby) || !has(oldSelf.status) || !has(oldSelf.status.systemID) || has(oldSelf.status.conditions) && oldSelf.status.conditions.exists(c, c.type == 'Standby' && c.status == 'True')",fieldPath=".spec.standby",message="cannot be added to a cluster that has taken writes of its own: create a new cluster"
// +kubebuilder:validation:XValidation:rule="has(oldSelf.status) && has(oldSelf.status.systemID) || has(self.spec.standby) || has(self.spec.bootstrap) && has(self.spec.bootstrap.restore) || !has(oldSelf.spec.standby) && !(has(oldSelf.spec.bootstrap) && has(oldSelf.spec.bootstrap.restore))",fieldPath=".spec",message="standby and bootstrap.restore cannot be removed before the first copy has ended, or the cluster would start empty. To start empty, delete the PGCluster and create it anew"
// +kubebuilder:validation:XValidation:rule="has(self.spec.branch) || !has(oldSelf.spec.branch) || has(oldSelf.status) && has(oldSelf.status.branch) && oldSelf.status.branch.phase == 'Complete'",fieldPath=".spec.branch",message="cannot be removed before the copy is complete, or the cluster would start empty"
// +kubebuilder:validation:XValidation:rule="has(self.spec.storage.wal) || !has(oldSelf.spec.storage.wal) || !has(oldSelf.status) || !has(oldSelf.status.members) || !oldSelf.status.members.exists(m, has(m.walVolumeSize))",fieldPath=".spec.storage.wal",message="cannot be removed once a member has a volume for WAL"
// +kubebuilder:validation:XValidation:rule="!(has(self.spec.bootstrap) && has(self.spec.bootstrap.__import__)) || !(has(oldSelf.status) && has(oldSelf.status.systemID)) || has(oldSelf.spec.bootstrap) && has(oldSelf.spec.bootstrap.__import__) && (has(self.spec.bootstrap.__import__.databases) ? has(oldSelf.spec.bootstrap.__import__.databases) && self.spec.bootstrap.__import__.databases == oldSelf.spec.bootstrap.__import__.databases : !has(oldSelf.spec.bootstrap.__import__.databases))",fieldPath=".spec.bootstrap",message="import cannot be added, nor its databases changed, once the cluster has been created"
// +kubebuilder:validation:XValidation:rule="has(self.spec.bootstrap) && has(self.spec.bootstrap.__import__) || !(has(oldSelf.spec.bootstrap) && has(oldSelf.spec.bootstrap.__import__)) || has(oldSelf.status) && has(oldSelf.status.systemID) && (!(has(oldSelf.status) && has(oldSelf.status.bootstrap) && has(oldSelf.status.bootstrap.__import__)) || oldSelf.status.bootstrap.__import__.phase == 'Complete')",fieldPath=".spec.bootstrap",message="import cannot be removed before it is complete. To end it, set import.follow to false. To give it up, delete the PGCluster"
// +kubebuilder:validation:XValidation:rule="!(has(self.spec.bootstrap) && has(self.spec.bootstrap.__import__) && has(oldSelf.spec.bootstrap) && has(oldSelf.spec.bootstrap.__import__) && has(oldSelf.status) && has(oldSelf.status.bootstrap) && has(oldSelf.status.bootstrap.__import__) && has(oldSelf.status.bootstrap.__import__.slots)) || has(oldSelf.status.systemID) || self.spec.bootstrap.__import__.server.host == oldSelf.spec.bootstrap.__import__.server.host && (has(self.spec.bootstrap.__import__.server.port) ? self.spec.bootstrap.__import__.server.port : 5432) == (has(oldSelf.spec.bootstrap.__import__.server.port) ? oldSelf.spec.bootstrap.__import__.server.port : 5432)",fieldPath=".spec.bootstrap",message="import.server cannot move during the first copy, which has replication slots there. Delete the PGCluster, which drops them"
type PGCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the desired state of the cluster.
	Spec PGClusterSpec `json:"spec"`
	// Status is the last observed state of the cluster.
	// +optional
	// +kubebuilder:default={}
	Status PGClusterStatus `json:"status,omitzero"`
}

// PGClusterList is a list of clusters.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
// +kubebuilder:object:root=true
type PGClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PGCluster `json:"items"`
}

// PGClusterSpec is the desired state of a cluster.
//
// +kubebuilder:validation:XValidation:rule="!has(self.durability) || self.durability != 'Required' || self.members >= 2",fieldPath=".durability",message="Required needs 2 members or more"
// +kubebuilder:validation:XValidation:rule="!has(self.paused) || !self.paused || (has(self.deletionPolicy) && self.deletionPolicy == 'Delete') == (has(oldSelf.deletionPolicy) && oldSelf.deletionPolicy == 'Delete')",fieldPath=".deletionPolicy",message="cannot change while the cluster is paused"
// +kubebuilder:validation:XValidation:rule="!has(self.expose) || !has(self.expose.ingress) || !(string(self.version).startsWith('15') || string(self.version).startsWith('16'))",fieldPath=".expose.ingress",message="needs PostgreSQL 17 or later, whose clients can start with TLS"
// +kubebuilder:validation:XValidation:rule="!has(self.standby) || !has(self.bootstrap) || !has(self.bootstrap.restore)",fieldPath=".standby",message="cannot go with bootstrap.restore: a standby cluster starts as a copy of its source"
// +kubebuilder:validation:XValidation:rule="!has(self.bootstrap) || !has(self.bootstrap.__import__) || !has(self.standby) && !(has(self.bootstrap.initdb) && (has(self.bootstrap.initdb.sql) || has(self.bootstrap.initdb.scripts)))",fieldPath=".bootstrap",message="import cannot go with initdb.sql, initdb.scripts or spec.standby: the cluster starts as a copy of the import's source"
// +kubebuilder:validation:XValidation:rule="!has(self.branch) || has(oldSelf.branch)",fieldPath=".branch",message="cannot be added to a cluster that exists, because a branch's data is discarded"
// +kubebuilder:validation:XValidation:rule="!has(self.branch) || self.members == 1",fieldPath=".members",message="must be 1 in a branch"
// +kubebuilder:validation:XValidation:rule="!has(self.branch) || !has(self.bootstrap) && !has(self.standby)",fieldPath=".branch",message="cannot go with bootstrap or standby: a branch starts as a copy of its source"
// +kubebuilder:validation:XValidation:rule="!has(self.branch) || has(self.deletionPolicy) && self.deletionPolicy == 'Delete'",fieldPath=".deletionPolicy",message="must be Delete in a branch. To keep its data, remove spec.branch"
type PGClusterSpec struct {
	// Version of PostgreSQL, from 15 to 18: a major version such as 18, or a minor release in quotes, such as "18.6".
	// Raising the major version upgrades the data in place. Until the data has been upgraded, setting it back cancels
	// the upgrade.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=8
	// +kubebuilder:validation:XValidation:rule="string(self).matches('^(1[5-9]|[2-9][0-9])([.][1-9]?[0-9])?$')",message="must be PostgreSQL 15 or later, written as 17 or \"17.6\""
	// +kubebuilder:validation:XValidation:rule="!string(self).matches('^[0-9]+[.][0-9]+$') || !string(oldSelf).contains('.') || string(self).split('.')[0] != string(oldSelf).split('.')[0] || int(string(self).split('.')[1]) >= int(string(oldSelf).split('.')[1])",message="cannot be lowered"
	Version intstr.IntOrString `json:"version"`

	// Image is a container image with that version of PostgreSQL. The default is the official image, pinned to a minor
	// release and a Linux distribution.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^\S*$`
	Image string `json:"image,omitempty"`

	// ExtensionImages add extensions to the image. Changing them restarts the members. For a major upgrade, change
	// them in the same edit as the version.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	ExtensionImages []ExtensionImage `json:"extensionImages,omitempty"`

	// Members is the number of PostgreSQL servers, including the primary.
	// +optional
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=9
	Members int32 `json:"members,omitempty"`

	// Racks are groups of members that are scheduled alike, usually one for each zone. Members are assigned to them
	// round-robin. The default is one rack, named main, in no particular zone.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=9
	Racks []Rack `json:"racks,omitempty"`

	// Durability says what happens to commits when no synchronous standby is left. With Required they wait. With
	// Preferred the primary continues alone. The default is Required for 3 members or more, and otherwise Preferred.
	// +optional
	Durability Durability `json:"durability,omitempty"`

	// Failover tunes automatic failover.
	// +optional
	// +kubebuilder:default={}
	Failover Failover `json:"failover,omitzero"`

	// Storage describes each member's volumes.
	Storage Storage `json:"storage"`

	// Resources of each member's PostgreSQL container.
	// +optional
	Resources Resources `json:"resources,omitzero"`

	// Pod customizes each member's pod.
	// +optional
	Pod Pod `json:"pod,omitzero"`

	// ServiceAccount customizes the ServiceAccount that the members run under.
	// +optional
	ServiceAccount ServiceAccount `json:"serviceAccount,omitzero"`

	// MaintenanceWindow says when an edit may restart members. By default they restart at once. Repairs never wait for
	// the window.
	// +optional
	MaintenanceWindow *MaintenanceWindow `json:"maintenanceWindow,omitempty"`

	// TLS says where PostgreSQL's certificate comes from.
	// +optional
	TLS TLS `json:"tls,omitzero"`

	// Bootstrap says how the database is first created.
	// +optional
	Bootstrap Bootstrap `json:"bootstrap,omitzero"`

	// Standby makes the cluster a read-only replica of another server or of a WAL archive. Removing it promotes the
	// cluster, which cannot be undone.
	// +optional
	Standby *Standby `json:"standby,omitempty"`

	// Branch makes the cluster a disposable copy of another. It can only be set at creation, with one member and the
	// deletionPolicy Delete. Removing it once the copy is complete leaves an ordinary cluster, which is never refreshed
	// and does not expire.
	// +optional
	Branch *Branch `json:"branch,omitempty"`

	// Branching says which namespaces may branch this cluster, and how their copies are masked. The default is only this
	// namespace, with no masking.
	// +optional
	Branching Branching `json:"branching,omitzero"`

	// TimeZone is the time zone of every schedule in this spec, such as Europe/Berlin. The default is UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`

	// Parameters are PostgreSQL settings, written as in postgresql.conf.
	// +optional
	Parameters Parameters `json:"parameters,omitempty"`

	// HBA holds access rules, each a line of pg_hba.conf. They come after Howdah's own rules, and before the default
	// rule.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=1024
	HBA []string `json:"hba,omitempty"`

	// Roles are created, and kept as they are listed here. A role that is removed from the list is not dropped.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=128
	Roles []Role `json:"roles,omitempty"`

	// Superuser lets the role postgres log in over the network, with a password. Without it, postgres cannot.
	// +optional
	Superuser *Superuser `json:"superuser,omitempty"`

	// Databases are created, and kept as they are listed here. A database that is removed from the list is not dropped.
	// With no roles and no databases, there is a role app that owns a database app.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	Databases []Database `json:"databases,omitempty"`

	// Expose says how clients outside the Kubernetes cluster reach the database.
	// +optional
	Expose Expose `json:"expose,omitzero"`

	// Backup turns on WAL archiving and base backups, which allow point-in-time recovery.
	// +optional
	Backup *Backup `json:"backup,omitempty"`

	// Tenants says which namespaces may create a PGDatabase on this cluster. The default is only this namespace.
	// +optional
	Tenants Tenants `json:"tenants,omitzero"`

	// Pooler puts PgBouncer in front of the primary.
	// +optional
	Pooler *Pooler `json:"pooler,omitempty"`

	// Poolers are further sets of PgBouncer pods, each with a Service named CLUSTER-pooler-NAME.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=8
	Poolers []NamedPooler `json:"poolers,omitempty"`

	// Monitoring adds to the members' metrics.
	// +optional
	Monitoring Monitoring `json:"monitoring,omitzero"`

	// CommonMetadata holds labels and annotations for all of the cluster's objects. An edit restarts nothing.
	// +optional
	CommonMetadata CommonMetadata `json:"commonMetadata,omitzero"`

	// Hibernated stops all pods and keeps the data.
	// +optional
	Hibernated bool `json:"hibernated,omitempty"`

	// Paused stops the operator from changing anything but status. Failover still works.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// DeletionPolicy says whether volumes and credentials are deleted with the cluster. The default is Retain.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// Rack is a group of members that are scheduled alike.
type Rack struct {
	// Name of the rack, which becomes part of its members' names. It has only lower-case letters and digits.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^[a-z0-9]+$`
	// +kubebuilder:validation:XValidation:rule="self != 'pooler' && self != 'dbpool'",message="must not be pooler or dbpool, which name the poolers' StatefulSets"
	Name string `json:"name"`

	// Zone confines the rack's members to nodes with this value of the label topology.kubernetes.io/zone.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$`
	Zone string `json:"zone,omitempty"`

	// Each of these fields that is set replaces the same field of spec.pod.
	Scheduling `json:",inline"`
}

// MaintenanceWindow is a recurring period in which members may be restarted.
type MaintenanceWindow struct {
	// Schedule says when the window opens, as five cron fields in spec.timeZone.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Schedule string `json:"schedule"`

	// DurationMinutes is how long the window stays open. A restart that has begun when it closes is completed.
	// +optional
	// +kubebuilder:default=60
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10080
	DurationMinutes int32 `json:"durationMinutes,omitempty"`
}

// Durability says what happens to commits when no synchronous standby is left.
// +kubebuilder:validation:Enum=Required;Preferred
type Durability string

const (
	// DurabilityRequired makes commits wait, so that an acknowledged commit is never on one disk only.
	DurabilityRequired Durability = "Required"
	// DurabilityPreferred lets the primary continue alone. No failover is possible until a standby has caught up.
	DurabilityPreferred Durability = "Preferred"
)

// Failover tunes automatic failover.
type Failover struct {
	// DetectionTimeoutSeconds is how long the primary may be silent before the other members start an election.
	// +optional
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=3600
	DetectionTimeoutSeconds int32 `json:"detectionTimeoutSeconds,omitempty"`
}

// Storage describes each member's volume for data, which also holds the WAL unless that has a volume of its own.
//
// +kubebuilder:validation:XValidation:rule="!has(self.maxSize) || !isQuantity(string(self.maxSize)) || !isQuantity(string(self.size)) || !quantity(string(self.maxSize)).isLessThan(quantity(string(self.size)))",fieldPath=".maxSize",message="must not be less than size"
type Storage struct {
	// Size of the volume, with a unit, such as 10Gi. Raising it grows the volumes. They never shrink.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:XValidation:rule="type(self) == string && self.matches('^[0-9]+([.][0-9]+)?([KMGTPE]i|[kmMGTPE])?$') && !quantity(self).isLessThan(quantity('64Mi'))",message="must be 64Mi or more, with a unit, such as 10Gi"
	Size resource.Quantity `json:"size"`

	// MaxSize lets all volumes grow automatically, up to this size, whenever one of them is 80% full.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:XValidation:rule="type(self) == string && self.matches('^[0-9]+([.][0-9]+)?([KMGTPE]i|[kmMGTPE])?$')",message="must have a unit, such as 100Gi"
	MaxSize *resource.Quantity `json:"maxSize,omitempty"`

	// StorageClassName is the StorageClass of the volume. The default is the Kubernetes cluster's default class.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$`
	StorageClassName *string `json:"storageClassName,omitempty"`

	// WAL gives each member a second volume, for pg_wal. Adding it restarts the members one at a time, and each moves
	// its WAL there. It cannot be removed once a member has such a volume.
	// +optional
	WAL *WALStorage `json:"wal,omitempty"`
}

// Resources are a container's requests and limits.
type Resources struct {
	// Requests are the resources that the scheduler reserves for the container.
	// +optional
	// +kubebuilder:validation:MaxProperties=8
	// +kubebuilder:validation:XValidation:rule="self.all(k, type(self[k]) == int || isQuantity(self[k]))",message="must hold quantities, such as 100m or 512Mi"
	Requests map[corev1.ResourceName]resource.Quantity `json:"requests,omitempty"`

	// Limits are the most that the container may use.
	// +optional
	// +kubebuilder:validation:MaxProperties=8
	// +kubebuilder:validation:XValidation:rule="self.all(k, type(self[k]) == int || isQuantity(self[k]))",message="must hold quantities, such as 100m or 512Mi"
	Limits map[corev1.ResourceName]resource.Quantity `json:"limits,omitempty"`
}
