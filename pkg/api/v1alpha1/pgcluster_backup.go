package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Backup says where and when a cluster is backed up.
type Backup struct {
	// Schedule says when backups start, as five cron fields in spec.timeZone.
	// +optional
	// +kubebuilder:default="0 3 * * *"
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.matches('^ *[^ ]+( +[^ ]+){4} *$')",message="must have five fields: minute, hour, day of month, month and day of week"
	Schedule string `json:"schedule,omitempty"`

	// VerifySchedule says when a restore drill runs, which restores the latest backup in a scratch pod and checks it.
	// The default is never.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.matches('^( *[^ ]+( +[^ ]+){4} *)?$')",message="must have five fields: minute, hour, day of month, month and day of week"
	VerifySchedule string `json:"verifySchedule,omitempty"`

	// RetentionDays is how many days back point-in-time recovery can reach.
	// +optional
	// +kubebuilder:default=14
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=36500
	RetentionDays int32 `json:"retentionDays,omitempty"`

	// Repository holds the backups and the WAL. Any number of clusters can share one.
	Repository Repository `json:"repository"`

	// Dumps adds scheduled logical dumps of chosen databases to the repository.
	// +optional
	Dumps *Dumps `json:"dumps,omitempty"`

	// Second adds a second repository, with its own schedule and retention. Either is enough for a restore.
	// +optional
	Second *SecondBackup `json:"second,omitempty"`
}

// Repository is a location in an object store, or on a volume.
//
// +kubebuilder:validation:XValidation:rule="[has(self.s3), has(self.gcs), has(self.azure), has(self.volume)].exists_one(given, given)",message="must have exactly one of s3, gcs, azure and volume"
type Repository struct {
	// S3 is a bucket in Amazon S3, or on a compatible server.
	// +optional
	S3 *S3Repository `json:"s3,omitempty"`
	// GCS is a bucket of Google Cloud Storage.
	// +optional
	GCS *GCSRepository `json:"gcs,omitempty"`
	// Azure is a container of Azure Blob Storage.
	// +optional
	Azure *AzureRepository `json:"azure,omitempty"`
	// Volume is a directory on a volume that all members mount.
	// +optional
	Volume *VolumeRepository `json:"volume,omitempty"`
	// Encryption encrypts all files before they leave the pod.
	// +optional
	Encryption *RepositoryEncryption `json:"encryption,omitempty"`
}

// S3Repository is a bucket in Amazon S3, or on a compatible server.
type S3Repository struct {
	// Bucket is the name of an existing bucket.
	Bucket BucketName `json:"bucket"`

	// Path is a prefix in the bucket.
	// +optional
	Path RepositoryPath `json:"path,omitempty"`

	// Endpoint is the server's URL, such as https://s3.example.com:9000. With http://, nothing is encrypted in transit.
	// The default is Amazon's endpoint for the region.
	// +optional
	Endpoint RepositoryEndpoint `json:"endpoint,omitempty"`

	// Region of the bucket. The default is us-east-1.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[-A-Za-z0-9_]*$`
	Region string `json:"region,omitempty"`

	// AddressingStyle says whether the bucket's name goes in the URL's path or in its host name. The default is Path
	// if an endpoint is given or the name has a dot, and otherwise VirtualHost.
	// +optional
	AddressingStyle AddressingStyle `json:"addressingStyle,omitempty"`

	// SecretName names a Secret in this namespace with accessKeyID, secretAccessKey and, if needed, sessionToken and
	// ca.crt. Without it, identity applies.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$`
	SecretName string `json:"secretName,omitempty"`

	// SecretKeys gives the Secret's keys other names.
	// +optional
	SecretKeys *S3SecretKeys `json:"secretKeys,omitempty"`

	// Identity is used if there is no secretName. Pod, the default, is IRSA or EKS Pod Identity. Node is the EC2
	// instance's role.
	// +optional
	Identity CloudIdentity `json:"identity,omitempty"`

	// KMSKeyID is the ID, ARN or alias of the key with which the server encrypts each object (SSE-KMS).
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^[!-~]*$`
	KMSKeyID string `json:"kmsKeyID,omitempty"`
}

// AddressingStyle says where a bucket's name goes in a URL.
// +kubebuilder:validation:Enum=Path;VirtualHost
type AddressingStyle string

// The addressing styles.
const (
	AddressingStylePath        AddressingStyle = "Path"
	AddressingStyleVirtualHost AddressingStyle = "VirtualHost"
)

// GCSRepository is a bucket of Google Cloud Storage.
type GCSRepository struct {
	// Bucket is the name of an existing bucket.
	Bucket BucketName `json:"bucket"`

	// Path is a prefix in the bucket.
	// +optional
	Path RepositoryPath `json:"path,omitempty"`

	// Endpoint is the server's URL, as for Private Service Connect. The default is https://storage.googleapis.com.
	// +optional
	Endpoint RepositoryEndpoint `json:"endpoint,omitempty"`

	// SecretName names a Secret in this namespace with a service account's key.json. Without it, the pods' workload
	// identity is used.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$`
	SecretName string `json:"secretName,omitempty"`

	// SecretKeys gives the Secret's keys other names.
	// +optional
	SecretKeys *GCSSecretKeys `json:"secretKeys,omitempty"`
}

// AzureRepository is a container of Azure Blob Storage.
type AzureRepository struct {
	// Account is the storage account's name.
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:Pattern=`^[a-z0-9]+$`
	Account string `json:"account"`

	// Container is the name of an existing container.
	Container BucketName `json:"container"`

	// Path is a prefix in the container.
	// +optional
	Path RepositoryPath `json:"path,omitempty"`

	// Endpoint is the DNS suffix of another Azure cloud, such as blob.core.usgovcloudapi.net, or the URL of a server
	// that expects the account's name in the path.
	// +optional
	Endpoint RepositoryEndpoint `json:"endpoint,omitempty"`

	// SecretName names a Secret in this namespace with accountKey or sasToken and, if needed, ca.crt. Without it,
	// identity applies.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	SecretName string `json:"secretName,omitempty"`

	// SecretKeys gives the Secret's keys other names.
	// +optional
	SecretKeys *AzureSecretKeys `json:"secretKeys,omitempty"`

	// Identity is used if there is no secretName. Pod, the default, is Microsoft Entra Workload ID. Node is the
	// virtual machine's managed identity.
	// +optional
	Identity CloudIdentity `json:"identity,omitempty"`
}

// BucketName names a bucket or a container.
// +kubebuilder:validation:MaxLength=222
// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_.]*$`
type BucketName string

// RepositoryPath is a prefix, such as teams/commerce.
// +kubebuilder:validation:MaxLength=256
// +kubebuilder:validation:Pattern=`^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$`
type RepositoryPath string

// RepositoryEndpoint is a server's URL.
// +kubebuilder:validation:MaxLength=300
// +kubebuilder:validation:Pattern=`^\S*$`
type RepositoryEndpoint string

// RepositoryEncryption encrypts a repository's files.
type RepositoryEncryption struct {
	// SecretName names a Secret in this namespace with the key passphrase. Keep a copy elsewhere, because nothing can
	// be restored without it.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	SecretName string `json:"secretName"`

	// SecretKeys gives the Secret's keys other names.
	// +optional
	SecretKeys *EncryptionSecretKeys `json:"secretKeys,omitempty"`
}

// BackupStatus says what can be restored.
type BackupStatus struct {
	// Archive identifies this cluster's backups and WAL in the repository. An earlier or later cluster with the same
	// name has a different archive.
	// +optional
	Archive string `json:"archive,omitempty"`
	// RecoverableFrom is the earliest moment that can be restored. It is absent until there is a backup.
	// +optional
	RecoverableFrom *metav1.Time `json:"recoverableFrom,omitempty"`
	// RecoverableUntil is the latest moment that can be restored. It is absent while archiving keeps up.
	// +optional
	RecoverableUntil *metav1.Time `json:"recoverableUntil,omitempty"`
	// Gaps lists the periods between those two moments that cannot be restored, because their WAL never reached the
	// archive.
	// +optional
	// +listType=atomic
	Gaps []RecoveryGap `json:"gaps,omitempty"`
	// LastBackup names the PGBackup of the latest good backup.
	// +optional
	LastBackup string `json:"lastBackup,omitempty"`
	// LastBackupTime is when that backup ended.
	// +optional
	LastBackupTime *metav1.Time `json:"lastBackupTime,omitempty"`
	// NextBackupTime is when the next scheduled backup starts.
	// +optional
	NextBackupTime *metav1.Time `json:"nextBackupTime,omitempty"`
	// LastDrill is the outcome of the latest restore drill.
	// +optional
	LastDrill *DrillStatus `json:"lastDrill,omitempty"`
	// NextDrillTime is when the next scheduled restore drill starts.
	// +optional
	NextDrillTime *metav1.Time `json:"nextDrillTime,omitempty"`
	// LastDumpTime is the moment since which every database listed in dumps has been dumped. It is absent until each
	// has a dump.
	// +optional
	LastDumpTime *metav1.Time `json:"lastDumpTime,omitempty"`
}

// RecoveryGap is a period that cannot be restored.
type RecoveryGap struct {
	// From is when the gap begins.
	From metav1.Time `json:"from"`
	// Until is when the gap ends, which is at the end of the next backup.
	Until metav1.Time `json:"until"`
}

// DrillStatus is the outcome of a restore drill, which is a test restore of the latest backup.
type DrillStatus struct {
	// Result is Passed or Failed.
	Result DrillResult `json:"result"`
	// Backup names the PGBackup that was restored.
	// +optional
	Backup string `json:"backup,omitempty"`
	// StartTime is when the drill's pod was created.
	StartTime metav1.Time `json:"startTime"`
	// DurationSeconds is how long it took to restore the backup, replay the WAL and check the data.
	DurationSeconds int64 `json:"durationSeconds"`
	// Message says what was checked, or what failed.
	// +optional
	Message string `json:"message,omitempty"`
}

// DrillResult is how a restore drill ended.
type DrillResult string

// The results of a drill.
const (
	DrillPassed DrillResult = "Passed"
	DrillFailed DrillResult = "Failed"
)

// Reasons of a cluster's conditions that concern backups. A problem that an agent reports keeps the agent's own reason.
const (
	// ReasonRepositoryCredentials means that a repository's Secret is missing, or lacks a key.
	ReasonRepositoryCredentials = "RepositoryCredentials"
	ReasonBackupPending         = "BackupPending"
	// ReasonPagesDamaged means that a backup found pages with wrong checksums.
	ReasonPagesDamaged = "PagesDamaged"
	// ReasonArchivingUnsupported means that a member's agent is too old for a setting of the repository.
	ReasonArchivingUnsupported = "ArchivingUnsupported"
	ReasonRestoring            = "Restoring"
	ReasonBackupOverdue        = "BackupOverdue"
	ReasonDrillFailed          = "DrillFailed"
	ReasonRestoreSourceMissing = "RestoreSourceMissing"
)
