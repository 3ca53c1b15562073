package agentapi

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// Repository is a place in object storage, or on a volume. Exactly one of S3, GCS, Azure and Claim is set.
type Repository struct {
	S3    *S3    `json:"s3,omitempty"`
	GCS   *GCS   `json:"gcs,omitempty"`
	Azure *Azure `json:"azure,omitempty"`
	// Claim names a PersistentVolumeClaim that the pod mounts.
	Claim string `json:"claim,omitempty"`
	// Path is a prefix within the bucket or container.
	Path string `json:"path,omitempty"`
	// Encrypted needs StorageCredentials.Passphrase.
	Encrypted bool `json:"encrypted,omitempty"`
}

// S3 is a bucket at Amazon, or at anything that speaks its protocol.
type S3 struct {
	Bucket string `json:"bucket"`
	// Endpoint is a URL or a host. The default is Amazon's for the region.
	Endpoint string `json:"endpoint,omitempty"`
	// Region defaults to us-east-1.
	Region string `json:"region,omitempty"`
	// PathStyle puts the bucket in the path, and not in the host's name.
	PathStyle bool `json:"pathStyle,omitempty"`
	// WorkloadIdentity uses the pod's role in place of keys, or the node's with StorageCredentials.NodeIdentity.
	WorkloadIdentity bool `json:"workloadIdentity,omitempty"`
	// KMSKeyID asks for SSE-KMS.
	KMSKeyID string `json:"kmsKeyID,omitempty"`
}

// GCS is a bucket in Google Cloud Storage.
type GCS struct {
	Bucket string `json:"bucket"`
	// WorkloadIdentity uses the pod's identity in place of a key.
	WorkloadIdentity bool `json:"workloadIdentity,omitempty"`
	// Endpoint is a URL or a host. The default is Google's.
	Endpoint string `json:"endpoint,omitempty"`
}

// Azure is a container in Azure Blob Storage.
type Azure struct {
	Account   string `json:"account"`
	Container string `json:"container"`
	// Endpoint is a suffix such as blob.core.usgovcloudapi.net, or the URL of a server that takes the account in the path.
	Endpoint string `json:"endpoint,omitempty"`
	// WorkloadIdentity uses the pod's identity in place of a key, or the node's with StorageCredentials.NodeIdentity.
	WorkloadIdentity bool `json:"workloadIdentity,omitempty"`
}

// StorageCredentials open a repository. White space around a value is ignored.
type StorageCredentials struct {
	AccessKeyID     string `json:"accessKeyID,omitempty"`
	SecretAccessKey string `json:"secretAccessKey,omitempty"`
	SessionToken    string `json:"sessionToken,omitempty"`
	// GCSKey is a service account's key, in JSON.
	GCSKey     string `json:"gcsKey,omitempty"`
	AccountKey string `json:"accountKey,omitempty"`
	SASToken   string `json:"sasToken,omitempty"`
	// CA is trusted in place of the public authorities. It is in PEM.
	CA         string `json:"ca,omitempty"`
	Passphrase string `json:"passphrase,omitempty"`
	// NodeIdentity allows the use of the machine's identity. It is no part of Repository, whose Key would then differ
	// from what an agent of v0.1.0 computes, and that agent would stop taking backups.
	NodeIdentity bool `json:"nodeIdentity,omitempty"`
}

// Folder is the part of a repository that belongs to one cluster's name. Its JSON is hashed for keys that are stored.
type Folder struct {
	Repository Repository `json:"Repository"`
	Namespace  string     `json:"Namespace"`
	Cluster    string     `json:"Cluster"`
}

// Key is the same for folders that are described alike.
func (f Folder) Key() string {
	text, _ := json.Marshal(f) // plain fields cannot fail
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:6])
}

// Key is the same for repositories that are described alike.
func (r Repository) Key() string { return Folder{Repository: r}.Key() }

// BackupKind says how much a backup copies.
type BackupKind string

const (
	BackupFull        BackupKind = "Full"
	BackupIncremental BackupKind = "Incremental"
)

// BaseBackup is a base backup in an archive.
type BaseBackup struct {
	// Label is pgBackRest's name for it. Labels sort by age.
	Label string     `json:"label"`
	Kind  BackupKind `json:"kind"`
	// ID and Name are those of the request that made it.
	ID   string `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
	// Started and Finished are in whole seconds. Finished is rounded up, and so is a time that can be restored to.
	Started  time.Time     `json:"started"`
	Finished time.Time     `json:"finished"`
	Timeline uint32        `json:"timeline"`
	StartLSN consensus.LSN `json:"startLSN"`
	StopLSN  consensus.LSN `json:"stopLSN"`
	// DatabaseBytes is what a restore writes, and StoredBytes what this backup added to the repository.
	DatabaseBytes int64 `json:"databaseBytes"`
	StoredBytes   int64 `json:"storedBytes"`
	// Damaged is set if pages of the database failed their checksums while they were copied.
	Damaged bool `json:"damaged,omitempty"`
	// Member is the one whose files were copied, from Volume. Release v0.1.0 stored neither, and always copied the
	// primary's.
	Member      string             `json:"member,omitempty"`
	Volume      consensus.Identity `json:"volume,omitempty"`
	FromStandby bool               `json:"fromStandby,omitempty"`
}

// RecoveryWindow is a period within which a point-in-time restore can reach any moment.
type RecoveryWindow struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// RestoreTarget is where a restore stops. At most one field is set; none means the latest state.
type RestoreTarget struct {
	Time time.Time     `json:"time,omitzero"`
	LSN  consensus.LSN `json:"lsn,omitempty"`
	// Backup is a backup's Label, or else the Name of the newest that has it.
	Backup string `json:"backup,omitempty"`
}

func (t RestoreTarget) String() string {
	switch {
	case !t.Time.IsZero():
		return "the time " + t.Time.UTC().Format(time.RFC3339Nano)
	case t.LSN != 0:
		return "LSN " + t.LSN.String()
	case t.Backup != "":
		return "the backup " + t.Backup
	}
	return "the latest state"
}
