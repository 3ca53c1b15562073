package pgrestore

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// sync plans what to do for one cluster's restores, and then does it. The key is no resource with a status of its own, so
// the report only gathers the errors and the time of the next sync. Each PGRestore's conditions come from the plan.
func (c *Controller) sync(ctx context.Context, key cache.ObjectName) (time.Time, error) {
	if key == dispatchKey {
		return c.dispatch(), nil
	}
	s := c.observe(key)
	poller := c.pollerFor(key, s)
	if poller != nil {
		s.answers = poller.collect(s.now)
	}
	plan := s.makePlan()

	report := health.NewReport(0, s.now)
	if len(s.restores)+len(s.pods) > 0 {
		report.WakeAt(s.now.Add(pollPeriod))
	}
	reconcile.RunSync(ctx, report, "Restores", func() (health.Problem, error) {
		var errs []error
		for _, u := range plan.updates {
			errs = append(errs, c.syncRestore(ctx, s, u))
		}
		return health.Problem{}, errors.Join(errs...)
	})
	if poller != nil {
		reconcile.RunSync(ctx, report, "Agent", func() (health.Problem, error) {
			dial := func(member string) (agent, error) { return c.agent(s.cluster, member) }
			poller.ask(c.lifetime, s.now, plan.questions, s.cluster, dial, func() { c.Queue.Add(key) })
			return health.Problem{}, nil
		})
	}
	reconcile.RunSync(ctx, report, "Pods", func() (health.Problem, error) { return health.Problem{}, c.removePods(ctx, plan.remove) })
	err := report.Err()
	if reconcile.IsPanic(err) {
		err = errors.Join(err, c.reportPanic(ctx, key, err))
	}
	return report.Wake(), err
}

func (c *Controller) syncRestore(ctx context.Context, s *state, u update) error {
	if u.pod != nil && u.restore.Status.Phase == v1alpha1.RestoreRunning {
		// The attempt is counted already. Its status must be current, or a stale cache would bring back a pod that has ended.
		live, err := c.clients.Howdah.HowdahV1alpha1().PGRestores(u.restore.Namespace).Get(ctx, u.restore.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && live.ResourceVersion != u.restore.ResourceVersion {
			return nil
		} else if err != nil {
			return err
		}
		if err := c.createPod(ctx, s.cluster, u.pod); err != nil {
			var cause string
			u, cause = withhold(u, err.Error())
			u = s.waiting(u, health.Waiting(v1alpha1.ReasonSyncError, "The restore's pod cannot be created: %s", cause))
		}
	}
	written, err := c.status.UpdateStatus(ctx, u.restore, u.status)
	if u.withheld != "" && written != u.restore {
		c.events.Eventf(s.cluster, corev1.EventTypeWarning, v1alpha1.ReasonRestoreFailed, "PGRestore %s/%s: %s",
			u.restore.Namespace, u.restore.Name, u.withheld)
	}
	return err
}

func (c *Controller) createPod(ctx context.Context, cluster *v1alpha1.PGCluster, pod *corev1.Pod) error {
	reconcile.SetCommon(pod, resources.CommonMetadata(cluster.Spec.CommonMetadata))
	_, err := c.clients.Core.Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func (c *Controller) removePods(ctx context.Context, pods []*corev1.Pod) error {
	var errs []error
	for _, pod := range pods {
		options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
		if err := c.clients.Core.Pods(pod.Namespace).Delete(ctx, pod.Name, options); err != nil && !apierrors.IsNotFound(err) {
			errs = append(errs, fmt.Errorf("deleting pod %s: %w", pod.Name, err))
		}
	}
	return errors.Join(errs...)
}
