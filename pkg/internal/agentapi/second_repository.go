package agentapi

import "path"

// RepositoryName is one of a cluster's two repositories.
type RepositoryName string

const (
	// FirstRepository is empty, so that a cluster with one repository sends what it always has.
	FirstRepository  RepositoryName = ""
	SecondRepository RepositoryName = "Second"
)

// Field is where the spec has the repository.
func (n RepositoryName) Field() string {
	if n == SecondRepository {
		return "spec.backup.second.repository"
	}
	return "spec.backup.repository"
}

// SecondBackup is a repository that gets the same WAL as the first, and backups of its own.
type SecondBackup struct {
	Repository    Repository `json:"repository"`
	RetentionDays int32      `json:"retentionDays,omitempty"`
	Dumps         *Dumps     `json:"dumps,omitempty"`
}

// RetentionIn is the RetentionDays of a repository. It is 0, so that nothing expires, for one that has been removed.
func (b Backup) RetentionIn(name RepositoryName) int32 {
	switch {
	case name == FirstRepository:
		return b.RetentionDays
	case b.Second != nil:
		return b.Second.RetentionDays
	}
	return 0
}

// For returns the credentials of one of the cluster's own repositories, and the key of the repository that they are for.
func (c RepositoryCredentials) For(name RepositoryName) (_ StorageCredentials, key string) {
	if name == SecondRepository {
		return c.Second, c.SecondFor
	}
	return c.Own, c.OwnFor
}

// BackupIn is what the member says of its archive in one repository.
func (r *Report) BackupIn(name RepositoryName) BackupReport {
	if name == SecondRepository {
		return r.SecondBackup
	}
	return r.Backup
}

// UpToDate reports whether a primary finds that its latest commits can be restored from the repository.
func (r BackupReport) UpToDate() bool {
	return r.Problem == nil && len(r.Windows) > 0 && !r.NeedsBackup
}

// ArchivingBehind reports whether a primary has a problem with one repository, and no other is up to date.
func (r *Report) ArchivingBehind() bool {
	first, second := r.Backup, r.SecondBackup
	return first.Problem != nil && !second.UpToDate() || second.Problem != nil && !first.UpToDate()
}

// BackingUp reports whether a primary takes a backup in a repository that works. One that is down could hold a backup
// up for as long as its outage lasts.
func (r *Report) BackingUp() bool {
	first, second := r.Backup, r.SecondBackup
	return first.Running != "" && first.Problem == nil || second.Running != "" && second.Problem == nil
}

// Location names a repository in a message.
func (r Repository) Location() string {
	switch {
	case r.S3 != nil:
		return "bucket " + path.Join(r.S3.Bucket, r.Path)
	case r.GCS != nil:
		return "bucket " + path.Join(r.GCS.Bucket, r.Path)
	case r.Azure != nil:
		return "container " + path.Join(r.Azure.Container, r.Path)
	}
	return "claim " + path.Join(r.Claim, r.Path)
}
