package state

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/schedule"
)

// Backup is what is known of a cluster's backups in one repository.
type Backup struct {
	// Status is nil if the spec has no backups. While no primary can report, it keeps what was last known.
	Status *v1alpha1.BackupStatus
	// Objects are the repository's PGBackups, oldest first.
	Objects []*v1alpha1.PGBackup
	// Missing says which backup should have been taken by now, if any. It has no reason if that is a scheduled one,
	// because a backup on schedule is not progress toward the spec.
	Missing health.Problem
	// Overdue is set once that backup has taken too long to start or to finish.
	Overdue bool
}

// Archiver returns the primary if it can report on the archive, and otherwise nil.
func (s *State) Archiver() *Member {
	if m := s.Primary; m != nil && s.InTerm(m) && m.Report.State == consensus.StatePrimary {
		return m
	}
	return nil
}

// BackupIn is what is known of the backups in one repository.
func (s *State) BackupIn(name agentapi.RepositoryName) *Backup {
	if name == agentapi.SecondRepository {
		return &s.SecondBackup
	}
	return &s.Backup
}

// BackupSubsystem names the conditions about one repository.
func BackupSubsystem(name agentapi.RepositoryName) string {
	if name == agentapi.SecondRepository {
		return SubsystemSecondBackup
	}
	return SubsystemBackup
}

func (b *builder) observeBackups(objects []*v1alpha1.PGBackup) {
	for _, object := range objects {
		known := b.BackupIn(resources.RepositoryOf(object))
		known.Objects = append(known.Objects, object)
	}
	for _, target := range resources.BackupTargets(b.Cluster) {
		b.observeRepository(target)
	}
}

func (b *builder) observeRepository(target resources.BackupTarget) {
	spec, name := &b.Cluster.Spec, target.Name
	status := cmp.Or(target.Status.DeepCopy(), &v1alpha1.BackupStatus{})
	b.BackupIn(name).Status = status

	archiver := b.Archiver()
	reporting := archiver != nil && archiver.Report.BackupIn(name).Archive != ""
	unreportedTooLong := b.track(noArchiver, string(name), !reporting && status.RecoverableFrom != nil && !spec.Hibernated)
	if reporting {
		b.applyArchiveReport(name, status, archiver.Report.BackupIn(name))
	} else if unreportedTooLong {
		status.RecoverableUntil = cmp.Or(status.RecoverableUntil, b.lastArchived(name))
	}
	if spec.Hibernated && status.RecoverableFrom != nil {
		b.endRecoveryWindow(name, status)
	}

	b.observeDumps(target, status)

	// The Backup and Drill subsystems report errors in the schedules.
	backups, _ := validation.BackupSchedule(spec)
	if name == agentapi.SecondRepository {
		backups, _ = validation.SecondBackupSchedule(spec)
	}
	drills, _ := validation.DrillSchedule(spec)
	status.NextBackupTime, status.NextDrillTime = b.nextOn(backups), b.nextOn(drills)
	if archiver != nil && !spec.Hibernated && !spec.Paused && !b.ArchiveProblem(name).Exists() {
		b.findMissingBackup(name, archiver.Report.BackupIn(name), backups)
	}
}

func (b *builder) nextOn(times *schedule.Schedule) *metav1.Time {
	if times == nil || b.Cluster.Spec.Hibernated || b.IsStandby() {
		return nil
	}
	next := times.Next(b.Now)
	b.reached(next)
	return new(metav1.NewTime(next))
}

// ArchiveProblem says what the agents find wrong with the archive. Having no primary is reported elsewhere.
func (s *State) ArchiveProblem(name agentapi.RepositoryName) health.Problem {
	primary := s.Archiver()
	if primary == nil {
		return health.Problem{}
	}
	if problem := s.unknownRepositorySetting(name); problem.Reason != "" {
		return problem
	}
	status := s.BackupIn(name).Status
	switch said := primary.Report.BackupIn(name); {
	case said.Problem != nil:
		return primary.ReportedProblem(*said.Problem)
	case said.Listing == "" && status.LastBackupTime == nil:
		return health.Waiting(v1alpha1.ReasonBackupPending, "The primary, %s, is opening its archive", primary.Name)
	case said.DamagedBackup != nil:
		damaged := said.DamagedBackup
		return health.Failure(v1alpha1.ReasonPagesDamaged, "Backup %s found pages on member %s whose checksums are wrong. "+
			"Rebuild that member, after a switchover if it is the primary, and take a full backup. If there is no other member, "+
			"restore an earlier backup", s.backupName(name, said.Archive, damaged.Label, damaged.Name), damaged.Member)
	case said.LastBackup != nil && said.LastBackup.Damaged && said.LastBackup.Volume != "":
		return health.Failure(v1alpha1.ReasonPagesDamaged, "Backup %s holds pages from member %s whose checksums are wrong. "+
			"If you have rebuilt that member, take a full backup", status.LastBackup, said.LastBackup.Member)
	case said.LastBackup != nil && said.LastBackup.Damaged:
		return health.Failure(v1alpha1.ReasonPagesDamaged, "Backup %s found pages in the database whose checksums are wrong. "+
			"Switch over, or restore an earlier backup", status.LastBackup)
	}
	for _, m := range s.Where((*Member).Live) {
		if problem := m.Report.BackupIn(name).MaintenanceProblem; problem != nil {
			return m.ReportedProblem(*problem)
		}
	}
	return health.Problem{}
}

func (b *builder) findMissingBackup(name agentapi.RepositoryName, said agentapi.BackupReport, times *schedule.Schedule) {
	var missing health.Problem
	known := b.BackupIn(name)
	switch last := known.Status.LastBackupTime; {
	case last == nil:
		missing = health.Waiting(v1alpha1.ReasonBackupPending, "Nothing can be restored until the first backup has been taken")
	case said.NeedsBackup:
		missing = health.Waiting(v1alpha1.ReasonBackupPending,
			"WAL is missing from the archive, so nothing later can be restored until another backup has been taken")
	case times != nil && !b.Now.Before(times.Next(last.Time)):
		missing.Message = fmt.Sprintf("The backup that was due at %s has not been taken",
			times.Next(last.Time).Format(time.RFC3339))
	default:
		return
	}
	if name == agentapi.SecondRepository {
		missing.Message += " (spec.backup.second)"
	}
	notStarted := b.track(backupNotStarted, string(name), said.Running == "")
	notFinished := b.track(backupRunning, said.Running, said.Running != "")
	// Once overdue, a backup stays so through further attempts and through a restart of the operator.
	wasOverdue := b.lastCondition(BackupSubsystem(name)+v1alpha1.ConditionDegraded).Reason == v1alpha1.ReasonBackupOverdue
	known.Missing, known.Overdue = missing.WithoutDeadline(), notStarted || notFinished || wasOverdue
}

// endRecoveryWindow sets the latest recoverable time of a cluster that is being hibernated, unless its primary says
// that it has archived everything.
func (s *State) endRecoveryWindow(name agentapi.RepositoryName, status *v1alpha1.BackupStatus) {
	var said *agentapi.BackupReport
	if s.Primary != nil && s.Primary.Report != nil {
		said = new(s.Primary.Report.BackupIn(name))
	}
	justBegun := s.Cluster.Status.Phase != v1alpha1.PhaseHibernated && s.Cluster.Status.ObservedGeneration < s.Cluster.Generation
	switch {
	case said != nil && said.Complete:
		status.RecoverableUntil = nil
	case said != nil && len(said.Windows) > 0:
		status.RecoverableUntil = s.lastArchived(name)
	case said != nil || justBegun:
		status.RecoverableUntil = cmp.Or(status.RecoverableUntil, s.lastArchived(name))
	}
}

// lastArchived is the end of the recovery window that the last primary reported. With no such report, it is now.
func (s *State) lastArchived(name agentapi.RepositoryName) *metav1.Time {
	for _, m := range s.Members {
		if m.Report == nil {
			continue
		}
		if windows := m.Report.BackupIn(name).Windows; len(windows) > 0 {
			return roundedDown(windows[len(windows)-1].To)
		}
	}
	return roundedDown(s.Now)
}

func (s *State) applyArchiveReport(name agentapi.RepositoryName, status *v1alpha1.BackupStatus, said agentapi.BackupReport) {
	if said.Archive != status.Archive {
		*status = v1alpha1.BackupStatus{Archive: said.Archive}
	}
	if said.Listing == "" {
		// This primary cannot tell how far the archive goes, but it goes no further than now.
		if said.Problem != nil && status.RecoverableFrom != nil && status.RecoverableUntil == nil {
			status.RecoverableUntil = new(metav1.NewTime(s.Now).Rfc3339Copy())
		}
		return
	}
	*status = v1alpha1.BackupStatus{Archive: said.Archive, LastDrill: status.LastDrill, LastDumpTime: status.LastDumpTime}
	if last := said.LastBackup; last != nil {
		status.LastBackup, status.LastBackupTime = s.backupName(name, said.Archive, last.Label, last.Name), roundedUp(last.Finished)
	}
	for i, window := range said.Windows {
		if i == 0 {
			status.RecoverableFrom = roundedUp(window.From)
		} else {
			gap := v1alpha1.RecoveryGap{From: *roundedDown(said.Windows[i-1].To), Until: *roundedUp(window.From)}
			status.Gaps = append(status.Gaps, gap)
		}
		// While archiving works, the end keeps moving. It is left out so that status is not rewritten all the time.
		if said.Problem != nil || said.NeedsBackup {
			status.RecoverableUntil = roundedDown(window.To)
		}
	}
}

// backupName is the name of the PGBackup for a backup in an archive, or else the name that it was requested under.
func (s *State) backupName(name agentapi.RepositoryName, archive, label, requested string) string {
	for _, backup := range s.BackupIn(name).Objects {
		if backup.Status.Archive == archive && backup.Status.ID == label {
			return backup.Name
		}
	}
	return cmp.Or(requested, label)
}

// Times in status are whole seconds. They are rounded inward, so that every time in the window can be restored.
func roundedUp(t time.Time) *metav1.Time { return roundedDown(t.Add(time.Second - 1)) }

func roundedDown(t time.Time) *metav1.Time { return new(metav1.NewTime(t.Truncate(time.Second))) }
