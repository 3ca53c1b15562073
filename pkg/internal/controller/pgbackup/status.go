package pgbackup

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

const (
	maxAttempts = 3
	// retryDelay is the wait before the second attempt, and twice that before the third.
	retryDelay = 10 * time.Second
	// percentStep bounds the writes of status for one backup.
	percentStep = 5
	subsystem   = "Backup"
)

// advance returns the next status of an unfinished backup, and when to look again. ahead names the backup that must
// finish first, if any.
func (s *state) advance(backup *v1alpha1.PGBackup, ahead string) (v1alpha1.PGBackupStatus, time.Time) {
	status := backup.Status
	waitFor := func(reason, format string, args ...any) health.Problem {
		return health.Waiting(reason, format, args...).WithoutDeadline()
	}
	starting := waitFor(v1alpha1.ReasonBackupRunning, "The backup is starting") // the primary has yet to choose the member
	if status.Phase == v1alpha1.BackupRunning {
		failure := s.failure(backup)
		switch {
		case failure == "":
			if s.asked == requestFor(backup, status.Attempts) {
				member := s.progress.Member
				if member == "" && s.progress.Percent > 0 { // an agent of v0.1.0 takes every backup itself
					member = s.primary.name
				}
				if member != "" && member != status.Member {
					status.Primary, status.Member, status.PercentDone = s.primary.name, member, 0
				}
				status.PercentDone = max(status.PercentDone, s.progress.Percent/percentStep*percentStep)
			}
			if status.Member == "" {
				return s.waiting(backup, status, v1alpha1.BackupRunning, starting)
			}
			return s.waiting(backup, status, v1alpha1.BackupRunning,
				waitFor(v1alpha1.ReasonBackupRunning, "%s is taking the backup", status.Member))
		case status.Attempts >= maxAttempts && !s.blocker.NoDeadline:
			return s.ended(backup, status, v1alpha1.BackupFailed, v1alpha1.ReasonBackupFailed,
				fmt.Sprintf("All %d attempts failed. The last: %s", status.Attempts, failure)), time.Time{}
		}
		status.PercentDone = 0
		pause := waitFor(v1alpha1.ReasonBackupRetrying, "Attempt %d failed, and another will follow: %s", status.Attempts, failure)
		pause.Wake = s.now.Add(retryDelay)
		return s.waiting(backup, status, v1alpha1.BackupPending, pause)
	}

	retry := lastTransition(&status, subsystem+v1alpha1.ConditionProgressing).Add(time.Duration(status.Attempts) * retryDelay)
	switch {
	case readyCondition(&status).Reason == v1alpha1.ReasonBackupRetrying && s.now.Before(retry):
		return status, retry
	case s.blocker.Exists():
		return s.waiting(backup, status, v1alpha1.BackupPending, s.blocker)
	case ahead != "":
		return s.waiting(backup, status, v1alpha1.BackupPending,
			waitFor(v1alpha1.ReasonBackupQueued, "A cluster takes one backup at a time, and PGBackup %s comes first", ahead))
	case s.primary.report.Running != "" && s.primary.report.Running != string(backup.UID):
		return s.waiting(backup, status, v1alpha1.BackupPending,
			waitFor(v1alpha1.ReasonBackupQueued, "A cluster takes one backup at a time, and %s has yet to end an earlier one", s.primary.name))
	}
	status.Attempts++
	status.Primary, status.Member, status.Archive = s.primary.name, "", s.primary.report.Archive
	status.StartTime = ptr.To(metav1.NewTime(s.now).Rfc3339Copy())
	return s.waiting(backup, status, v1alpha1.BackupRunning, starting)
}

// failure says why the attempt that was running is over, if it is.
func (s *state) failure(backup *v1alpha1.PGBackup) string {
	primary := cmp.Or(backup.Status.Primary, backup.Status.Member) // release v0.1.0 wrote only the member
	switch status := &backup.Status; {
	case s.blocker.Exists():
		return s.blocker.Message
	case primary != s.primary.name || status.Archive != s.primary.report.Archive:
		return primary + " stopped being the primary"
	case s.asked == requestFor(backup, status.Attempts):
		return health.Clip(s.progress.Failure, 1024)
	}
	return ""
}

// waiting returns the status of a backup that waits for something. Past the deadline the backup fails, so that none is
// stuck for ever.
func (s *state) waiting(backup *v1alpha1.PGBackup, status v1alpha1.PGBackupStatus, phase v1alpha1.BackupPhase,
	problem health.Problem,
) (v1alpha1.PGBackupStatus, time.Time) {
	report := health.NewReport(backup.Generation, s.now)
	report.Add(subsystem, problem)
	status.ObservedGeneration, status.Phase = backup.Generation, phase
	status.Conditions = report.Conditions(backup.Status.Conditions,
		health.Condition(v1alpha1.ConditionAvailable, false, problem.Reason, problem.Message))
	if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionDegraded) {
		return s.ended(backup, status, v1alpha1.BackupFailed, v1alpha1.ReasonBackupFailed,
			fmt.Sprintf("Gave up after %.0f minutes: %s", health.ProgressDeadline.Minutes(), problem.Message)), time.Time{}
	}
	return status, report.Wake()
}

// ended is the status of a backup that cannot be restored, and never will be.
func (s *state) ended(backup *v1alpha1.PGBackup, status v1alpha1.PGBackupStatus, phase v1alpha1.BackupPhase,
	reason, message string,
) v1alpha1.PGBackupStatus {
	report := health.NewReport(backup.Generation, s.now)
	var own []metav1.Condition
	if phase == v1alpha1.BackupFailed {
		report.Add(subsystem, health.Failure(reason, "%s", message))
		// Stalled is the only condition that kstatus, and so Flux, takes for a failure.
		own = append(own, health.Condition(v1alpha1.ConditionStalled, true, reason, message))
	}
	status.ObservedGeneration, status.Phase, status.PercentDone = backup.Generation, phase, 0
	status.Conditions = report.Conditions(backup.Status.Conditions,
		health.Condition(v1alpha1.ConditionAvailable, false, reason, message), own...)
	return status
}

func (s *state) completed(backup *v1alpha1.PGBackup, stored agentapi.BaseBackup) v1alpha1.PGBackupStatus {
	report := health.NewReport(backup.Generation, s.now)
	member := cmp.Or(stored.Member, backup.Status.Member, backup.Status.Primary)
	if stored.Damaged {
		report.Add(subsystem, health.Failure(v1alpha1.ReasonPagesDamaged,
			"The backup holds corrupt pages, which failed their checksums on the volume of %s. Rebuild that member, after a "+
				"switchover if it is the primary, and take a full backup. If that finds them too, restore an earlier backup. "+
				"See HowdahChecksumFailures in the runbooks", cmp.Or(member, "the primary")))
	}
	return v1alpha1.PGBackupStatus{
		ObservedGeneration: backup.Generation, Phase: v1alpha1.BackupCompleted,
		Attempts: backup.Status.Attempts, Primary: backup.Status.Primary, Member: member,
		Archive: s.list.Archive, ID: stored.Label, Type: v1alpha1.BackupType(stored.Kind),
		StartTime:      ptr.To(metav1.NewTime(stored.Started).Rfc3339Copy()),
		CompletionTime: ptr.To(metav1.NewTime(stored.Finished).Rfc3339Copy()),
		StartLSN:       stored.StartLSN.String(), EndLSN: stored.StopLSN.String(),
		DatabaseBytes: stored.DatabaseBytes, StoredBytes: stored.StoredBytes,
		Conditions: report.Conditions(backup.Status.Conditions,
			health.Condition(v1alpha1.ConditionAvailable, true, v1alpha1.ReasonBackupCompleted, "The repository holds this backup")),
	}
}

func readyCondition(status *v1alpha1.PGBackupStatus) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady), metav1.Condition{})
}

// lastTransition is when a condition last changed, or zero.
func lastTransition(status *v1alpha1.PGBackupStatus, conditionType string) time.Time {
	return ptr.Deref(meta.FindStatusCondition(status.Conditions, conditionType), metav1.Condition{}).LastTransitionTime.Time
}
