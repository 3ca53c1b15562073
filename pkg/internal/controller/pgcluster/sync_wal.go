package pgcluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

// checkWALClass keeps a member from being stopped for a volume that it could not get.
func (c *Controller) checkWALClass(ctx context.Context, plan *state.Plan, report *health.Report) error {
	if !slices.ContainsFunc(plan.Racks, (*state.Rack).AwaitsWALVolumes) {
		return nil
	}
	wal, _ := resources.VolumeOf(plan.Volumes, resources.WALVolume)
	class := ptr.Deref(wal.Spec.StorageClassName, "")
	if !c.classIsMissing(ctx, class) {
		return nil
	}
	report.WakeAt(plan.Now.Add(state.RecheckInterval))
	return health.Blocked(v1alpha1.ReasonStorageClassMissing,
		"No member gets a volume for WAL, because StorageClass %s does not exist. Create it, or change %s", class, wal.ClassField)
}

// actForStatefulSet creates and deletes a rack's pods in place of the StatefulSet's controller, while that is blocked.
// If the controller gets to a pod too, it does the same.
func (c *Controller) actForStatefulSet(ctx context.Context, s *state.State, r *state.Rack, w workload) error {
	set := w.statefulSets.Items[r.Set.Name]
	due := s.Where(func(m *state.Member) bool {
		return set != nil && m.Rack.Name == r.Name && (m.LacksPod(set) || m.HasSurplusPod(set))
	})
	if len(due) == 0 || set.DeletionTimestamp != nil || set.Status.ObservedGeneration != set.Generation {
		return nil
	}
	if err := confirmStatefulSet(ctx, set, w); err != nil {
		return err
	}
	var errs []error
	for _, m := range due {
		if m.Pod == nil {
			errs = append(errs, c.createPod(ctx, set, m))
		} else {
			errs = append(errs, w.pods.Delete(ctx, m.Pod))
		}
	}
	return errors.Join(errs...)
}

func (c *Controller) createPod(ctx context.Context, set *appsv1.StatefulSet, m *state.Member) error {
	pod, claims := resources.StatefulSetPod(set, m.Ordinal())
	client := c.clients.Core.PersistentVolumeClaims(set.Namespace)
	for _, want := range claims {
		claim, err := client.Get(ctx, want.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			claim, err = client.Create(ctx, want, metav1.CreateOptions{})
		}
		switch {
		case apierrors.IsAlreadyExists(err):
			return fmt.Errorf("claim %s has just been created: %w", want.Name, health.ErrStale)
		case err != nil:
			return fmt.Errorf("creating claim %s: %w", want.Name, err)
		case claim.DeletionTimestamp != nil:
			return nil // its end starts a sync
		}
	}
	_, err := c.clients.Core.Pods(set.Namespace).Create(ctx, pod, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("creating Pod %s: %w", pod.Name, err)
	}
	return nil
}
