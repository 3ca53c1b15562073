package agentapi

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// Backup says where to archive, and what to restore.
type Backup struct {
	// Repository is nil in a cluster without backups. While it is set, WAL is kept until it has been archived.
	Repository *Repository `json:"repository,omitempty"`
	// RetentionDays is how far back a restore must be able to go. With 0 nothing expires.
	RetentionDays int32 `json:"retentionDays,omitempty"`
	// Dumps go to Repository.
	Dumps *Dumps `json:"dumps,omitempty"`
	// Second counts only beside Repository.
	Second *SecondBackup `json:"second,omitempty"`

	// Restore matters only to the member that bootstraps the cluster.
	Restore *Restore `json:"restore,omitempty"`
	// Requested is set until the cluster is known to hold the result of that restore. No other data is served meanwhile.
	Requested *RequestedRestore `json:"asked,omitempty"`

	// Existing says what to do about archives that are newer than what the cluster would start from. Those listed in
	// Ignored do not count.
	Existing Existing `json:"existing,omitempty"`
	Ignored  []string `json:"ignored,omitempty"`
}

// Ignores reports whether the user has given up what an archive holds.
func (b Backup) Ignores(archive string) bool {
	return b.Existing == ExistingIgnore || slices.Contains(b.Ignored, archive)
}

// RequestedRestore is a restore as the spec requests it. Unlike a Restore, it does not change with the source's status or
// repository.
type RequestedRestore struct {
	Namespace string        `json:"namespace"`
	Cluster   string        `json:"cluster"`
	Archive   string        `json:"archive,omitempty"`
	Target    RestoreTarget `json:"target,omitzero"`
	// Request tells apart two restores of the latest state.
	Request string `json:"request,omitempty"`
	// Scripts is the digest of the SQL that must have run on the data.
	Scripts string `json:"scripts,omitempty"`
}

// Produced reports whether a restored database is the result of this request. restored may be nil.
func (a RequestedRestore) Produced(restored *Restored) bool {
	switch {
	case restored == nil:
		return false
	case restored.Requested == nil:
		return restored.Namespace == a.Namespace && restored.Cluster == a.Cluster && a.Scripts == ""
	}
	was := *restored.Requested
	sameTime := was.Target.Time.Equal(a.Target.Time)
	was.Target.Time = a.Target.Time
	return sameTime && was == a
}

// Existing says what to do about backups of an earlier cluster of this name. The default is to stop.
type Existing string

const (
	ExistingStop    Existing = "Stop"
	ExistingRestore Existing = "Restore"
	ExistingIgnore  Existing = "Ignore"
)

// Restore names what a new cluster starts from. The zero value is a source that is not known yet, and is waited for.
type Restore struct {
	Repository Repository `json:"repository"`
	Namespace  string     `json:"namespace"`
	Cluster    string     `json:"cluster"`
	// Archive defaults to the latest that reaches the target, if the archives form one chain.
	Archive string        `json:"archive,omitempty"`
	Target  RestoreTarget `json:"target,omitzero"`
	// Second is another repository with the source's archives.
	Second *Repository `json:"second,omitempty"`
}

// Folder is where the source's archives are.
func (r Restore) Folder() Folder {
	return Folder{Repository: r.Repository, Namespace: r.Namespace, Cluster: r.Cluster}
}

// RepositoryCredentials go with Backup.Repository and with Backup.Restore.
type RepositoryCredentials struct {
	Own    StorageCredentials `json:"own,omitzero"`
	Source StorageCredentials `json:"source,omitzero"`
	// Server is for Standby.Server or Import.Server.
	Server ServerCredentials `json:"server,omitzero"`
	// Branch is for Branch.Source.
	Branch BranchKey `json:"branch,omitzero"`
	// OwnFor is the key of the repository that Own is for. The repository is in the ConfigMap and its credentials in a
	// Secret, so one can arrive before the other. An archive that was begun with the wrong passphrase could never be
	// read.
	OwnFor string `json:"ownFor,omitempty"`

	// Second and SecondFor go with Backup.Second, and SecondSource with Restore.Second.
	Second       StorageCredentials `json:"second,omitzero"`
	SecondFor    string             `json:"secondFor,omitempty"`
	SecondSource StorageCredentials `json:"secondSource,omitzero"`

	// RestoreKey opens PathPartialTunnel. It is random, so that the token alone does not make a superuser. It is kept here
	// because whoever can write to the repository chooses what a restore runs anyway.
	RestoreKey string `json:"restoreKey,omitempty"`
}

// The problems of a member that bootstraps a cluster. It retries by itself, and at once when its configuration changes.
const (
	// ReasonExistingBackups lists what an earlier cluster of this name left in the repository.
	ReasonExistingBackups consensus.Reason = "ExistingBackups"
	// ReasonRestoreRefused is a target or a source that cannot be restored from the repository.
	ReasonRestoreRefused consensus.Reason = "RestoreRefused"
	ReasonRestoreFailed  consensus.Reason = "RestoreFailed"
	// ReasonRetainedData is a volume that holds a database, and not the one that a restore was to make.
	ReasonRetainedData consensus.Reason = "RetainedData"
	// ReasonRepositoryUnavailable is a repository that cannot be read.
	ReasonRepositoryUnavailable consensus.Reason = "RepositoryUnavailable"
)

// The warnings of a primary whose database was restored. Each message has the SQL that clears the warning.
const (
	ReasonSubscriptionsDisabled consensus.Reason = "SubscriptionsDisabled"
	ReasonScheduledJobsDisabled consensus.Reason = "ScheduledJobsDisabled"
)

// The problems of archiving.
const (
	// ReasonArchivingFailing is archiving that fails with an error.
	ReasonArchivingFailing consensus.Reason = "ArchivingFailing"
	// ReasonArchivingBehind is WAL that has waited too long, with no error.
	ReasonArchivingBehind consensus.Reason = "ArchivingBehind"
	// ReasonExpiryFailing is a backup after which the old ones could not be removed.
	ReasonExpiryFailing consensus.Reason = "ExpiryFailing"
)

// BackupReport is what a member says of the archive.
type BackupReport struct {
	// Supported is unset in the report of an agent that ignores Backup.
	Supported bool `json:"supported,omitempty"`
	// Restoring is set while the member that bootstraps the cluster restores a backup.
	Restoring *Restoring `json:"restoring,omitempty"`
	// Restored is set on a primary whose database came from a backup.
	Restored *Restored `json:"restored,omitempty"`

	// MaintenanceProblem is a problem that leaves the archive intact: a primary cannot expire backups, or a standby cannot
	// release its WAL.
	MaintenanceProblem *consensus.Problem `json:"upkeep,omitempty"`

	// Complete is set in the last report of a primary that has shut down, and has archived every commit.
	Complete bool `json:"complete,omitempty"`

	// The rest is set on a primary with a repository.

	// Archive is the ID of this cluster's archive.
	Archive string             `json:"archive,omitempty"`
	Problem *consensus.Problem `json:"problem,omitempty"`
	// Listing is a value that changes with the list of backups. It is empty until this primary has read the repository.
	// Until then the next three fields are unset too, and mean nothing.
	Listing string `json:"listing,omitempty"`
	// Windows are the newest few recoverable windows, oldest first. There are several only where WAL is missing. The
	// last one's end moves about once a minute while there are commits, and not at all while the cluster is idle.
	// Unless there is a Problem, any time after that end can be restored to as well, except for the last minute.
	Windows    []RecoveryWindow `json:"windows,omitempty"`
	LastBackup *BaseBackup      `json:"lastBackup,omitempty"`
	// NeedsBackup is set while the present state cannot be restored: there is no backup, or WAL is missing since the last.
	NeedsBackup bool `json:"needsBackup,omitempty"`
	// DamagedBackup found damaged pages on a member that has neither been rebuilt nor taken a sound backup since.
	DamagedBackup *BaseBackup `json:"damagedBackup,omitempty"`
	// Running is the ID of the backup that is being taken.
	Running string `json:"running,omitempty"`
	// Dumps is zero unless the repository gets dumps. Agents of v0.1.0 take none.
	Dumps DumpReport `json:"dumps,omitzero"`
}

// Restoring is how far a restore is.
type Restoring struct {
	Archive string `json:"archive"`
	Backup  string `json:"backup"`
	// Replaying is set once the files have been copied.
	Replaying bool `json:"replaying,omitempty"`
	// Percent is the progress of the copy, and then of the WAL replay. It moves in steps of 10.
	Percent int32 `json:"percent,omitempty"`
}

// Restored says where a database came from.
type Restored struct {
	Namespace string `json:"namespace"`
	Cluster   string `json:"cluster"`
	Archive   string `json:"archive"`
	Backup    string `json:"backup"`
	// LSN is where replay ended, and LastCommit the time of the last commit that it replayed, if any.
	LSN        consensus.LSN `json:"lsn"`
	LastCommit time.Time     `json:"lastCommit,omitzero"`
	// CompleteUntil is set if the latest state was asked for. The archive was known to hold every commit until then.
	CompleteUntil time.Time `json:"completeUntil,omitzero"`
	// Location names the repository that was used, if there were two.
	Location string `json:"location,omitempty"`
	// PassedOver are other archives, which may hold later data.
	PassedOver []string `json:"passedOver,omitempty"`
	// InvalidDatabases were being dropped where replay ended.
	InvalidDatabases []string `json:"invalidDatabases,omitempty"`
	// Requested is what the spec said at the time, if it had a restore. Release v0.1.0 did not store it.
	Requested *RequestedRestore `json:"asked,omitempty"`
}

// Paths of the calls about backups. Only a primary that has opened its archive answers them; others refuse, and say why.
const (
	PathBackup       = "/v1/backup"
	PathBackups      = "/v1/backups"
	PathFlushArchive = "/v1/archive/flush"
)

// PathCheckRestore is answered by any member of a cluster with a repository.
const PathCheckRestore = "/v1/restore/check"

// RestoreCheck asks whether one of the cluster's own archives reaches a target.
type RestoreCheck struct {
	Archive string        `json:"archive"`
	Target  RestoreTarget `json:"target,omitzero"`
	// VolumeBytes is the size of the volume that it would be restored onto.
	VolumeBytes uint64 `json:"volumeBytes"`
	// Only limits the check to one repository.
	Only *RepositoryName `json:"only,omitempty"`
}

// Restorable is the answer to a RestoreCheck whose target can be reached.
type Restorable struct {
	// Archives are all that the repository holds under the cluster's name.
	Archives []string `json:"archives"`
}

// BackupRequest asks for a backup. Asking again with the same ID, of any later primary too, never makes a second.
type BackupRequest struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Kind is chosen if it is empty. An incremental backup with nothing to build on is full.
	Kind BackupKind `json:"kind,omitempty"`
	// Attempt is raised to try again after a failure.
	Attempt int32 `json:"attempt,omitempty"`
	// Repository may be the second only if the agent reports on that. An older one would ignore the field.
	Repository RepositoryName `json:"repository,omitempty"`
}

// BackupProgress is the state of a request. Exactly one of WaitingFor, Running, Backup and Failure is set.
type BackupProgress struct {
	// WaitingFor is the Name of the backup that is being taken. This one was not queued.
	WaitingFor string      `json:"waitingFor,omitempty"`
	Running    bool        `json:"running,omitempty"`
	Percent    int32       `json:"percent,omitempty"`
	Backup     *BaseBackup `json:"backup,omitempty"`
	Failure    string      `json:"failure,omitempty"`
	// Member is the one that takes a running backup, once that has been chosen. With agents of v0.1.0 it is the primary.
	Member string `json:"member,omitempty"`
}

// BackupsRequest asks for the page of backups after a label.
type BackupsRequest struct {
	After      string         `json:"after,omitempty"`
	Repository RepositoryName `json:"repository,omitempty"`
}

// BackupList is what the archive holds, oldest first.
type BackupList struct {
	Archive string       `json:"archive"`
	Listing string       `json:"listing"`
	Backups []BaseBackup `json:"backups,omitempty"`
	More    bool         `json:"more,omitempty"`
}

// DrillResult is what `howdah drill` leaves as its container's termination message.
type DrillResult struct {
	// Failure is empty if the drill passed.
	Failure string `json:"failure,omitempty"`
	// Restored is set as far as it is known.
	Restored Restored  `json:"restored,omitzero"`
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished"`
}

// Backup starts a backup, or reports its progress. It answers at once.
func (c *Client) Backup(ctx context.Context, request BackupRequest) (BackupProgress, error) {
	return call[BackupProgress](ctx, c, http.MethodPost, PathBackup, request)
}

// Backups lists the backups, as the primary last read them from the repository. It answers at once.
func (c *Client) Backups(ctx context.Context) (BackupList, error) {
	return c.BackupsIn(ctx, FirstRepository)
}

// BackupsIn is Backups for either repository.
func (c *Client) BackupsIn(ctx context.Context, repository RepositoryName) (BackupList, error) {
	list, err := call[BackupList](ctx, c, http.MethodPost, PathBackups, BackupsRequest{Repository: repository})
	for pages := 1; err == nil && list.More && len(list.Backups) > 0; pages++ {
		if pages == maxBackupPages || len(list.Backups) >= maxBackups {
			return BackupList{}, &RefusedError{
				Code: http.StatusRequestEntityTooLarge, Message: fmt.Sprintf("it lists more than %d backups. Lower spec.backup.retentionDays", maxBackups),
			}
		}
		var page BackupList
		page, err = call[BackupList](ctx, c, http.MethodPost, PathBackups,
			BackupsRequest{After: list.Backups[len(list.Backups)-1].Label, Repository: repository})
		list.Backups, list.More = append(list.Backups, page.Backups...), page.More
	}
	return list, err
}

// CheckRestore reads the repository, and refuses a restore that would be refused. It changes nothing.
func (c *Client) CheckRestore(ctx context.Context, check RestoreCheck) (Restorable, error) {
	return call[Restorable](ctx, c, http.MethodPost, PathCheckRestore, check)
}

// FlushArchive returns once all that was committed before the call can be restored.
func (c *Client) FlushArchive(ctx context.Context) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, PathFlushArchive, struct{}{})
	return err
}
