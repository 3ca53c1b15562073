package pgcluster

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/status"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// checkBackups reports whether the cluster could be restored. Taking backups is the PGBackup controller's work.
func checkBackups(s *state.State, sources state.Sources, report *health.Report) error {
	if sources.Backup.Repository != nil && !s.Cluster.Spec.Hibernated {
		report.Add(state.SubsystemBackup, status.BackupProblem(s, agentapi.FirstRepository))
	}
	_, errs := validation.BackupSchedule(&s.Cluster.Spec)
	return health.InvalidSpec(errs)
}

// checkSecondBackup does the same for the second repository.
func checkSecondBackup(s *state.State, sources state.Sources, report *health.Report) error {
	if sources.Backup.Second != nil && !s.Cluster.Spec.Hibernated {
		report.Add(state.SubsystemSecondBackup, status.BackupProblem(s, agentapi.SecondRepository))
	}
	_, errs := validation.SecondBackupSchedule(&s.Cluster.Spec)
	return health.InvalidSpec(errs)
}

// checkDumps reports on the logical dumps. Taking them is the primary's work.
func checkDumps(s *state.State, report *health.Report) error {
	for _, target := range resources.BackupTargets(s.Cluster) {
		report.Add(state.SubsystemDumps, s.DumpProblem(target))
	}
	return health.InvalidSpec(validation.Dumps(s.Cluster))
}

// syncDrill runs restore drills, one at a time, and returns the outcome of one that has just ended. A drill that runs is
// not progress toward the spec.
func syncDrill(ctx context.Context, s *state.State, statefulSets *reconcile.Objects[*appsv1.StatefulSet], pods podSet,
	report *health.Report,
) (state.DrillOutcomes, error) {
	outcome := state.DrillOutcomes{}
	times, invalid := validation.DrillSchedule(&s.Cluster.Spec)
	errs := []error{health.InvalidSpec(invalid)}
	wanted, busy := times != nil && !s.Cluster.Spec.Hibernated, false

	for _, pod := range pods.Items {
		if pod.Labels[naming.LabelComponent] != naming.ComponentDrill || pod.DeletionTimestamp != nil {
			continue
		}
		busy = true
		name := resources.DrilledRepository(pod)
		recorded, removed := s.RecordedBackup(name).LastDrill, s.BackupIn(name).Status == nil
		// The pod holds the only copy of the outcome until that is in status, so it is deleted one sync later.
		if !wanted || removed || recorded != nil && !recorded.StartTime.Before(&pod.CreationTimestamp) {
			errs = append(errs, pods.Delete(ctx, pod))
		} else if ended := s.DrillOutcome(pod); ended != nil {
			outcome[name] = ended
		} else {
			report.WakeAt(state.TaskDeadline(pod))
		}
	}
	if !wanted {
		return outcome, errors.Join(errs...)
	}

	for _, target := range resources.BackupTargets(s.Cluster) {
		backup := s.WithDrill(target.Name, outcome)
		due := state.DrillDue(backup, *times)
		report.Add(state.SubsystemDrill, status.DrillProblem(s.Cluster, target.Name, backup.LastDrill).WakingAt(due))
		if busy || due.IsZero() || s.Now.Before(due) || s.Primary == nil || s.NeedsBothVersions() {
			continue
		}
		set := statefulSets.Items[naming.StatefulSet(s.Cluster.Name, s.Primary.Rack.Name)]
		if set == nil {
			continue
		}
		busy = true
		pod := resources.DrillPod(s.Cluster, &set.Spec.Template.Spec, s.Volumes, backup.Archive, due)
		if target.Name == agentapi.SecondRepository {
			resources.DrillSecondRepository(pod)
		}
		if pods.Items[pod.Name] == nil { // or else it is being deleted, and its end starts a sync
			errs = append(errs, pods.Owned().Apply(ctx, pod))
		}
	}
	return outcome, errors.Join(errs...)
}
