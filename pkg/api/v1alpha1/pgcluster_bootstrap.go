package v1alpha1

// Bootstrap says how the database is first created. If an earlier cluster with this name left volumes behind, they are
// used instead. If a restore is requested and those volumes did not come from it, the cluster stops and reports that.
type Bootstrap struct {
	// Initdb configures a new, empty database.
	// +optional
	Initdb *Initdb `json:"initdb,omitempty"`

	// Restore creates the database from a backup. If it is set, initdb and import have no effect, and existingBackups
	// applies only to backups that are later than the restore's target.
	// +optional
	Restore *Restore `json:"restore,omitempty"`

	// Import creates the database as a logical copy of another server. Each database keeps its encoding, and also its
	// locale unless initdb.locale is set.
	// +optional
	Import *Import `json:"import,omitempty"`

	// ExistingBackups says what to do if spec.backup.repository holds backups of an earlier cluster with this name and
	// namespace. Stop, the default, reports what was found and waits. Restore restores their latest state. Ignore
	// starts with an empty database, and leaves the backups alone.
	// +optional
	ExistingBackups ExistingBackups `json:"existingBackups,omitempty"`
}

// ExistingBackups says what a new cluster does about the backups of an earlier cluster with the same name.
// +kubebuilder:validation:Enum=Stop;Restore;Ignore
type ExistingBackups string

// The choices of spec.bootstrap.existingBackups.
const (
	ExistingBackupsStop    ExistingBackups = "Stop"
	ExistingBackupsRestore ExistingBackups = "Restore"
	ExistingBackupsIgnore  ExistingBackups = "Ignore"
)

// Initdb configures a new, empty database.
type Initdb struct {
	// Locale is a locale of the image's C library, such as en_US.utf8. The default does not depend on that library.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[-A-Za-z0-9_.@]*$`
	Locale string `json:"locale,omitempty"`

	// Encoding of the databases. The default is UTF8.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^[-A-Za-z0-9_]*$`
	Encoding string `json:"encoding,omitempty"`

	// SQL runs once, in order, as the superuser, in the application's database, before any client connects.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=65536
	SQL []string `json:"sql,omitempty"`

	// Scripts run once, in order, as the superuser, before sql does. Those at the head of the list that are for postgres
	// or template1 run before the spec's databases are created, which are then copies of template1.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Scripts []Script `json:"scripts,omitempty"`
}

// Script is SQL for one database.
type Script struct {
	// Database must exist when the script runs.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[^\x00]*$`
	Database string `json:"database"`

	// SQL runs in order, in one session. Each item is one transaction, so CREATE DATABASE and VACUUM need their own.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=65536
	SQL []string `json:"sql"`
}

// Restore starts a cluster from a backup.
type Restore struct {
	// Source says whose backups to restore.
	Source RestoreSource `json:"source"`

	// Target says where recovery stops. The default is the latest state in the archive.
	// +optional
	Target RestoreTarget `json:"target,omitzero"`

	CopyScripts `json:",inline"`
}

// RestoreSource says whose backups to restore.
//
// +kubebuilder:validation:XValidation:rule="has(self.clusterRef) != has(self.archive)",message="must have exactly one of clusterRef and archive"
type RestoreSource struct {
	// ClusterRef names a PGCluster that has backups.
	// +optional
	ClusterRef *LocalReference `json:"clusterRef,omitempty"`

	// Archive locates the backups in a repository. The cluster that took them does not have to exist.
	// +optional
	Archive *ArchiveSource `json:"archive,omitempty"`
}

// ArchiveSource locates a cluster's backups in a repository.
type ArchiveSource struct {
	// Cluster is the name of the source cluster.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z][-a-z0-9]*$`
	Cluster string `json:"cluster"`

	// Namespace is the namespace of the source cluster. The default is this cluster's namespace.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^([a-z0-9][-a-z0-9]*)?$`
	Namespace string `json:"namespace,omitempty"`

	// ID chooses among the archives of several clusters that have had that name. It is the source's
	// status.backup.archive.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^([A-Za-z0-9][-A-Za-z0-9_]*)?$`
	ID string `json:"id,omitempty"`

	// Repository is the source's spec.backup.repository. Its Secrets are read from this cluster's namespace.
	Repository Repository `json:"repository"`

	// SecondRepository is the source's spec.backup.second.repository. The restore uses whichever reaches the target.
	// +optional
	SecondRepository *Repository `json:"secondRepository,omitempty"`
}

// RestoreTarget says where recovery stops.
//
// +kubebuilder:validation:XValidation:rule="[has(self.time), has(self.lsn), has(self.backupRef)].filter(given, given).size() <= 1",message="must have at most one of time, lsn and backupRef"
type RestoreTarget struct {
	// Time restores the commits up to that moment. It needs an offset from UTC, as in 2026-12-24T17:30:00+01:00.
	// +optional
	// +kubebuilder:validation:MaxLength=48
	// +kubebuilder:validation:XValidation:rule="self.matches(':[0-9][0-9]([.][0-9]+)? ?(Z|UTC|[-+][0-9:]+)$')",message="must be a time with an offset from UTC, such as 2026-12-24T17:30:00+01:00 or 2026-12-24T16:30:00Z: without one it is ambiguous"
	Time string `json:"time,omitempty"`

	// LSN restores the WAL up to that position, such as 0/3000148.
	// +optional
	// +kubebuilder:validation:MaxLength=17
	// +kubebuilder:validation:Pattern=`^[0-9A-Fa-f]{1,8}/[0-9A-Fa-f]{1,8}$`
	LSN string `json:"lsn,omitempty"`

	// BackupRef stops at the end of the named backup. The repository remembers the name, so the PGBackup does not have
	// to exist any more.
	// +optional
	BackupRef *LocalReference `json:"backupRef,omitempty"`
}

// BootstrapStatus says how the database was created.
type BootstrapStatus struct {
	// Method is Initdb, Restore, Import, Standby, Branch or RetainedVolumes.
	Method BootstrapMethod `json:"method"`
	// Message gives the details.
	// +optional
	Message string `json:"message,omitempty"`
	// Import says how far spec.bootstrap.import is.
	// +optional
	Import *ImportStatus `json:"import,omitempty"`
}

// BootstrapMethod is how a database was created.
type BootstrapMethod string

// The ways in which a database can be created.
const (
	BootstrapInitdb          BootstrapMethod = "Initdb"
	BootstrapRestore         BootstrapMethod = "Restore"
	BootstrapImport          BootstrapMethod = "Import"
	BootstrapStandby         BootstrapMethod = "Standby"
	BootstrapBranch          BootstrapMethod = "Branch"
	BootstrapRetainedVolumes BootstrapMethod = "RetainedVolumes"
)
