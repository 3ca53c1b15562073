package v1alpha1

// SecondBackup says where and when a cluster is backed up a second time.
type SecondBackup struct {
	// Schedule says when backups to this repository start, as five cron fields in spec.timeZone.
	// +optional
	// +kubebuilder:default="0 5 * * *"
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.matches('^ *[^ ]+( +[^ ]+){4} *$')",message="must have five fields: minute, hour, day of month, month and day of week"
	Schedule string `json:"schedule,omitempty"`

	// RetentionDays is how many days back point-in-time recovery from this repository can reach.
	// +optional
	// +kubebuilder:default=14
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=36500
	RetentionDays int32 `json:"retentionDays,omitempty"`

	// Repository holds its own backups, and its own copy of the WAL.
	Repository Repository `json:"repository"`

	// Dumps adds scheduled logical dumps of chosen databases to this repository.
	// +optional
	Dumps *Dumps `json:"dumps,omitempty"`
}

// RepositoryName is one of a cluster's two repositories.
// +kubebuilder:validation:Enum=First;Second
type RepositoryName string

const (
	// RepositoryFirst is spec.backup.repository.
	RepositoryFirst RepositoryName = "First"
	// RepositorySecond is spec.backup.second.repository.
	RepositorySecond RepositoryName = "Second"
)

// VolumeRepository is a directory on a volume that all members mount, such as an NFS share.
type VolumeRepository struct {
	// ClaimName names a PersistentVolumeClaim in this namespace, which Howdah neither creates nor deletes. With more
	// than one member, it must be ReadWriteMany.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	ClaimName string `json:"claimName"`

	// Path is a directory on the volume.
	// +optional
	Path RepositoryPath `json:"path,omitempty"`
}

// ReasonRepositoryClaim means that a repository's claim is missing, or that the members could not all mount it.
const ReasonRepositoryClaim = "RepositoryClaim"
