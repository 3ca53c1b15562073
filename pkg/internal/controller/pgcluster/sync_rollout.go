package pgcluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/rollout"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// syncRollout takes the planned step of the rollout. Package status says what the rollout waits for.
func (c *Controller) syncRollout(ctx context.Context, racks syncedRacks, w workload, claims claimSet, call *primaryCall,
	report *health.Report,
) error {
	plan := racks.plan
	for _, m := range plan.Where(func(m *state.Member) bool { return m.Wanted }) {
		report.Add(state.SubsystemRollout, plan.RebuildRefusal(m))
	}
	var err error
	switch m := plan.Member(plan.Step.Member); plan.Step.Do {
	case rollout.Restart:
		err = c.restart(ctx, racks, m, w)
	case rollout.Rebuild:
		err = c.rebuild(ctx, racks, m, w, claims)
	case rollout.SwitchOver, rollout.RestartInPlace:
		request := primaryRequest{member: m.Name, term: plan.Record.Term, inPlace: plan.Step.Do == rollout.RestartInPlace}
		err = c.callPrimary(ctx, plan.State, request, call, w, report)
	default:
		call.reset(primaryRequest{})
	}
	return errors.Join(health.InvalidSpec(plan.Invalid.Window), err)
}

func (c *Controller) restart(ctx context.Context, racks syncedRacks, m *state.Member, w workload) error {
	plan, set := racks.plan, racks.upToDate[m.Rack.Name]
	if m.Pod == nil || m.Terminating() || set == nil {
		return nil
	}
	if err := confirmReplacement(ctx, plan.State, m, set, w); err != nil {
		return err
	}
	return c.deletePod(ctx, plan.Cluster, m.Pod, w.pods, plan.RestartCause(m))
}

// rebuild gives a member new volumes. It deletes the claims before the pod: they then wait for the pod to go, and no
// new pod can use them in the meantime. The data claim is the last, since it holds the request.
func (c *Controller) rebuild(ctx context.Context, racks syncedRacks, m *state.Member, w workload, claims claimSet) error {
	s, data := racks.plan.State, m.Data()
	claim, err := claims.Live(ctx, data.Claim.Name)
	if err != nil || !state.RebuildRequested(claim) {
		return err
	}
	if claim.DeletionTimestamp == nil {
		// Until Kubernetes too has noticed that the node is dead, the scheduler would put the new volume there.
		if m.Unreachable && m.PodReady() || !racks.hasStorage(m) {
			return nil
		}
		for _, v := range m.Volumes {
			if class := ptr.Deref(v.Spec.StorageClassName, ""); v.Claim != nil && !v.MatchesClass(v.Claim) && c.classIsMissing(ctx, class) {
				return health.Blocked(v1alpha1.ReasonRebuildRefused,
					"Member %s keeps its volume, because StorageClass %s does not exist. Correct %s", m.Name, class, v.ClassField)
			}
		}
		if err := confirmReplacement(ctx, s, m, racks.upToDate[m.Rack.Name], w); err != nil {
			return err
		}
		if err := c.deleteClaims(ctx, s, m, claim, claims); err != nil {
			return err
		}
	}

	// A dead node never confirms that a pod has gone, so such a pod is deleted by force. If the member does still run,
	// the primary drops it from the voters once it hears of the new volume.
	options := metav1.DeleteOptions{}
	switch {
	case m.Pod == nil:
		return nil
	case m.Unreachable || !m.MayStillRun:
		options.GracePeriodSeconds = ptr.To[int64](0)
	case m.Terminating():
		return nil
	}
	options.Preconditions = &metav1.Preconditions{UID: &m.Pod.UID}
	if err := c.clients.Core.Pods(m.Pod.Namespace).Delete(ctx, m.Name, options); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting Pod %s: %w", m.Name, err)
	}
	return nil
}

func (c *Controller) deleteClaims(ctx context.Context, s *state.State, m *state.Member, data *corev1.PersistentVolumeClaim,
	claims claimSet,
) error {
	doomed := []*corev1.PersistentVolumeClaim{data}
	if wal := claims.Items[naming.WALClaim(m.Name)]; wal != nil && wal.DeletionTimestamp == nil {
		doomed = slices.Insert(doomed, 0, wal)
	}
	for _, claim := range doomed {
		if err := claims.Delete(ctx, claim); err != nil {
			return err
		}
		c.events.Eventf(s.Cluster, corev1.EventTypeNormal, v1alpha1.ReasonRebuilding, "Deleted claim %s, as was asked for",
			claim.Name)
	}
	return nil
}
