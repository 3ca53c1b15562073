package pgcluster

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// syncPods maintains the labels and annotations of pods, and replaces the pods that cannot work whatever the spec says.
func (c *Controller) syncPods(ctx context.Context, racks syncedRacks, claims state.ClaimUpdates, w workload,
	accounts accountSet) error {
	plan, cluster := racks.plan, racks.plan.Cluster
	var errs []error
	for _, m := range plan.Where(func(m *state.Member) bool { return !cluster.Spec.Hibernated || m.Pod != nil }) {
		errs = append(errs, c.relabelPod(ctx, cluster, m, racks.releasing.Has(m.Rack.Name), w))
		if plan.Orphaned(m) {
			errs = append(errs, c.deleteOrphan(ctx, plan.State, m, w))
		}
		if racks.upToDate[m.Rack.Name] != nil && plan.CannotStart(m, claims, c.options.AgentImage) {
			errs = append(errs, c.deletePod(ctx, cluster, m.Pod, w.pods, "it never started, and a new pod may"))
		}
	}
	for _, r := range plan.Racks {
		if plan.BlocksStatefulSet(r) && !racks.releasing.Has(r.Name) {
			errs = append(errs, c.actForStatefulSet(ctx, plan.State, r, w))
		}
	}
	if m := plan.NextRevoked(); m != nil && !cluster.Spec.Hibernated {
		set := racks.upToDate[m.Rack.Name]
		if set != nil && hasAccount(plan.State, accounts, set.Spec.Template.Spec.ServiceAccountName) {
			errs = append(errs, c.replaceRevoked(ctx, plan.State, m, w))
		}
	}
	return errors.Join(errs...)
}

func (c *Controller) deleteOrphan(ctx context.Context, s *state.State, m *state.Member, w workload) error {
	if err := confirmRecord(ctx, s, w.leases); err != nil {
		return err
	}
	return c.deletePod(ctx, s.Cluster, m.Pod, w.pods, "it has left the cluster")
}

func (c *Controller) replaceRevoked(ctx context.Context, s *state.State, m *state.Member, w workload) error {
	if err := confirmOthers(ctx, s, m, w); err != nil {
		return err
	}
	return c.deletePod(ctx, s.Cluster, m.Pod, w.pods, "its ServiceAccount was deleted, which revoked its token")
}

func (c *Controller) deletePod(ctx context.Context, cluster *v1alpha1.PGCluster, pod *corev1.Pod, pods podSet,
	cause string) error {
	if err := confirmPod(ctx, pod, pods); err != nil {
		return err
	}
	if err := pods.Delete(ctx, pod); err != nil {
		return err
	}
	c.events.Eventf(cluster, corev1.EventTypeNormal, "PodReplaced", "Deleted pod %s: %s", pod.Name, cause)
	return nil
}

// relabelPod applies the labels and annotations of spec.pod, and the rack's labels. Without those, the StatefulSet
// releases the pod and cannot create another of that name. The role label is the agent's to restore.
func (c *Controller) relabelPod(ctx context.Context, cluster *v1alpha1.PGCluster, m *state.Member, releasing bool,
	w workload) error {
	pod := m.Pod
	// The cache also lacks a pod that has only lost its labels. A member that has never been in status has had no pod.
	if pod == nil && m.LastStatus.State != "" && w.statefulSets.Items[naming.StatefulSet(cluster.Name, m.Rack.Name)] != nil {
		var err error
		if pod, err = w.pods.Live(ctx, m.Name); err != nil {
			return err
		}
	}
	if pod == nil || pod.DeletionTimestamp != nil {
		return nil
	}
	want := resources.PodMetadata(&cluster.Spec)
	want.Labels = labels.Merge(want.Labels, naming.RackLabels(cluster.Name, m.Rack.Name))
	want.Annotations = resources.WithPlatformAnnotations(&cluster.Spec, pod, want.Annotations)
	if releasing {
		delete(want.Labels, naming.LabelRack)
	}
	patch := resources.MetadataPatch(pod, want)
	if patch == nil {
		return nil
	}
	if !resources.IsMemberOf(cluster.Name, &pod.Spec) {
		return health.Blocked(v1alpha1.ReasonNameConflict,
			"Pod %s already exists and is not a member, so Howdah leaves it alone. Remove it, or give the PGCluster another name", pod.Name)
	}
	return kube.PatchPodMetadata(ctx, c.clients.Core, pod, patch)
}
