package pgrestore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	eventrecord "k8s.io/client-go/tools/record"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/client/clientset/versioned"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

const subsystem = "Restore"

// waiting gives the status of a restore that has not ended. Past the deadline the restore fails, so that a forgotten one
// cannot replace a database long after it was asked for.
func (s *state) waiting(u update, problem health.Problem) update {
	report := health.NewReport(u.restore.Generation, s.now)
	report.Add(subsystem, problem)
	u.status.ObservedGeneration, u.status.Phase = u.restore.Generation, cmp.Or(u.status.Phase, v1alpha1.RestorePending)
	u.status.Conditions = report.Conditions(u.restore.Status.Conditions,
		health.Condition(v1alpha1.ConditionAvailable, false, problem.Reason, problem.Message))
	if meta.IsStatusConditionTrue(u.status.Conditions, v1alpha1.ConditionDegraded) {
		return s.failed(u, v1alpha1.ReasonRestoreFailed,
			fmt.Sprintf("Gave up after %.0f minutes: %s", health.ProgressDeadline.Minutes(), problem.Message))
	}
	return u
}

func (s *state) failed(u update, reason, message string) update {
	report := health.NewReport(u.restore.Generation, s.now)
	report.Add(subsystem, health.Failure(reason, "%s", message))
	// Stalled is the only condition that kstatus, and so Flux, takes for a failure. The report adds it for an invalid spec.
	var stalled []metav1.Condition
	if reason != v1alpha1.ReasonInvalidSpec {
		stalled = append(stalled, health.Condition(v1alpha1.ConditionStalled, true, reason, message))
	}
	u.status.Conditions = report.Conditions(u.restore.Status.Conditions,
		health.Condition(v1alpha1.ConditionAvailable, false, reason, message), stalled...)
	return ended(u, v1alpha1.RestoreFailed, s.now)
}

func (s *state) completed(u update, message string) update {
	u.status.Conditions = health.NewReport(u.restore.Generation, s.now).Conditions(u.restore.Status.Conditions,
		health.Condition(v1alpha1.ConditionAvailable, true, v1alpha1.ReasonRestoreCompleted, message))
	return ended(u, v1alpha1.RestoreCompleted, s.now)
}

func ended(u update, phase v1alpha1.RestorePhase, now time.Time) update {
	u.status.ObservedGeneration, u.status.Phase, u.status.Step, u.status.PercentDone = u.restore.Generation, phase, "", 0
	u.status.CompletionTime, u.pod = ptr.To(metav1.NewTime(now).Rfc3339Copy()), nil
	return u
}

func availability(status *v1alpha1.PGRestoreStatus) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionAvailable), metav1.Condition{})
}

type statusWriter = reconcile.StatusWriter[*v1alpha1.PGRestore, v1alpha1.PGRestoreStatus, *v1alpha1.PGRestoreStatus]

func newStatusWriter(clients versioned.Interface, recorder eventrecord.EventRecorder) statusWriter {
	return statusWriter{
		Client: func(namespace string) reconcile.StatusClient[*v1alpha1.PGRestore] {
			return clients.HowdahV1alpha1().PGRestores(namespace)
		},
		Fields: func(r *v1alpha1.PGRestore) (*v1alpha1.PGRestoreStatus, *int64, *[]metav1.Condition) {
			return &r.Status, &r.Status.ObservedGeneration, &r.Status.Conditions
		},
		Recorder: recorder, Events: eventsBetween,
	}
}

func eventsBetween(before, after v1alpha1.PGRestoreStatus) []health.Event {
	now := availability(&after)
	switch {
	case now.Reason == availability(&before).Reason:
	case after.Phase == v1alpha1.RestoreCompleted:
		return []health.Event{health.NormalEvent(now.Reason, now.Message)}
	case after.Phase == v1alpha1.RestoreFailed, slices.Contains([]string{v1alpha1.ReasonRestoreRetrying, v1alpha1.ReasonSyncError}, now.Reason):
		return []health.Event{health.WarningEvent(now.Reason, now.Message)}
	}
	return nil
}

// reportPanic leaves alone the restores that have ended, whose status is still true.
func (c *Controller) reportPanic(ctx context.Context, key cache.ObjectName, cause error) (err error) {
	for _, restore := range c.restoresOf(key) {
		err = errors.Join(err, c.status.ReportPanic(ctx, cache.MetaObjectToName(restore), cause))
	}
	return err
}
