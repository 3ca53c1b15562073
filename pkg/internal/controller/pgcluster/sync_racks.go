package pgcluster

import (
	"cmp"
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/rollout"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// syncedRacks is the result of syncRacks.
type syncedRacks struct {
	// plan is the one to carry out. It takes the spec to be invalid if the API server has refused it.
	plan *state.Plan
	// upToDate has the StatefulSets whose controller would now create the planned pod, by rack. A pod or a claim is only
	// deleted if its rack is here.
	upToDate map[string]*appsv1.StatefulSet
	// releasing has the racks whose pods must stay without the rack's label, until the StatefulSet has been replaced.
	releasing sets.Set[string]
}

// hasStorage reports whether a member's StatefulSet would now create the planned claims.
func (r syncedRacks) hasStorage(m *state.Member) bool {
	set := r.upToDate[m.Rack.Name]
	return set != nil &&
		set.Annotations[naming.AnnotationStorage] == resources.StorageRevision(resources.VolumesIn(&set.Spec.Template.Spec, r.plan.Volumes))
}

// syncRacks applies the StatefulSets. missing names an object that must exist before a new one is created, if any.
func (c *Controller) syncRacks(ctx context.Context, plan *state.Plan, branch branchCopy, w workload, missing string, report *health.Report,
) (_ syncedRacks, waiting health.Problem, _ error) {
	result := syncedRacks{plan: plan, upToDate: map[string]*appsv1.StatefulSet{}, releasing: sets.New[string]()}
	if slices.ContainsFunc(plan.Racks, (*state.Rack).Shrinks) {
		if err := confirmRecord(ctx, plan.State, w.leases); err != nil {
			return result, waiting, err
		}
	}
	unmountable := errors.Join(c.checkRepositoryClaims(ctx, plan, report), c.checkWALClass(ctx, plan, report))
	refused := errors.Join(unmountable, c.dryRunLaterRacks(ctx, plan))
	if refused != nil {
		plan = plan.WithInvalidSpec()
		result.plan = plan
	}

	errs := []error{health.InvalidSpec(plan.Invalid.OfPods()), refused}
	var keep []string
	for name, set := range w.statefulSets.Items {
		if state.IsOtherComponent(set.Spec.Template.Labels) {
			keep = append(keep, name)
		}
	}
	for _, r := range plan.Racks {
		name := naming.StatefulSet(plan.Cluster.Name, r.Name)
		if !r.InSpec && r.Replicas == 0 && (r.Set == nil || !plan.Cluster.Spec.Hibernated && !plan.WasHibernated()) {
			continue
		}
		keep = append(keep, name)
		have, err := w.statefulSets.Lookup(ctx, name)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		if have != nil && r.Set == nil {
			r = r.WithSet(have)
		}

		next := plan.NextInputs(r)
		// An invalid spec never reaches a template.
		switch usesSpec := next.Revision() == r.Inputs.Revision(); {
		case (len(plan.Invalid.OfPods()) > 0 || unmountable != nil) &&
			(have == nil || usesSpec && !next.Matches(have.Spec.Template.Annotations)):
		case have == nil && branch.holdsPods(plan.State): // syncBranch says why, and its waits can rightly take hours
		case have == nil && missing != "":
			waiting = cmp.Or(waiting, awaitObject(report, missing))
		default:
			want := plan.StatefulSet(r, next, c.options.AgentImage)
			releasing, wait, err := c.applyStatefulSet(ctx, plan.State, r, have, want, w)
			waiting, errs = cmp.Or(waiting, wait), append(errs, err)
			if releasing {
				result.releasing.Insert(r.Name)
				continue
			}
		}
		if set := w.statefulSets.Items[name]; c.createsPodsFrom(set, next) {
			result.upToDate[r.Name] = set
		}
	}
	return result, waiting, errors.Join(append(errs, w.statefulSets.Prune(ctx, keep...))...)
}

// createsPodsFrom reports whether a StatefulSet, which may be nil, has a template with those inputs and this operator's
// agent, and its controller has seen that.
func (c *Controller) createsPodsFrom(set *appsv1.StatefulSet, inputs resources.PodInputs) bool {
	if set == nil || set.DeletionTimestamp != nil || set.Status.ObservedGeneration != set.Generation {
		return false
	}
	template := set.Spec.Template.Annotations
	return template[naming.AnnotationAgentImage] == c.options.AgentImage && inputs.Matches(template)
}

// applyStatefulSet creates or updates a rack's StatefulSet. Claim templates cannot be edited, so to change them it
// replaces the StatefulSet around its running pods, over several syncs. releasing is set during those.
func (c *Controller) applyStatefulSet(ctx context.Context, s *state.State, r *state.Rack, have,
	want *appsv1.StatefulSet, w workload,
) (releasing bool, waiting health.Problem, _ error) {
	const storage = naming.AnnotationStorage
	switch {
	case have == nil:
	case have.DeletionTimestamp != nil:
		return false, health.Waiting(v1alpha1.ReasonWaitingForObject,
			"StatefulSet %s is being deleted, and will be made again", want.Name), nil
	case have.Annotations[storage] != want.Annotations[storage] && !resources.SameClaimTemplates(have, want):
		if err := c.dryRun(ctx, s.Cluster.Namespace, want); err != nil {
			return false, waiting, err
		}
		released, err := c.releasePods(ctx, s, r.Name, have, w.pods)
		if err != nil {
			return true, waiting, err
		}
		if !released {
			want.Annotations[storage] = have.Annotations[storage]
			if len(want.Spec.VolumeClaimTemplates) != len(have.Spec.VolumeClaimTemplates) { // its pods must fit its claims
				want.Spec.Template = *have.Spec.Template.DeepCopy()
				want.Annotations[naming.AnnotationPodShapes] = have.Annotations[naming.AnnotationPodShapes]
			}
			releasing, waiting = true, health.Waiting(v1alpha1.ReasonWaitingForObject,
				"StatefulSet %s must release its pods, so that it can be replaced for the new spec.storage. No pod restarts", want.Name)
			break
		}
		if err := w.statefulSets.Delete(ctx, have); err != nil {
			return true, waiting, err
		}
		delete(w.statefulSets.Items, have.Name)
	}
	// A policy may demand the labels when a claim is created. Later edits reach the claims through syncMetadata.
	for i := range want.Spec.VolumeClaimTemplates {
		reconcile.SetCommon(&want.Spec.VolumeClaimTemplates[i], resources.CommonMetadata(s.Cluster.Spec.CommonMetadata))
	}
	err := w.statefulSets.Apply(ctx, want)
	if apierrors.IsInvalid(err) {
		err = refusedSpec(err)
	}
	return releasing, waiting, err
}

// releasePods reports whether a StatefulSet has released all its pods, and so can be deleted without them.
//
// Deleting it with the orphan policy would not be safe. The garbage collector orphans the pods that it knows of, and
// then deletes any that the StatefulSet adopted a moment before, as happens when two edits come in quick succession. So
// each pod loses its rack's label, and the StatefulSet's own controller removes the owner reference. That shows that the
// controller has seen the label go, and will not adopt the pod again.
func (c *Controller) releasePods(ctx context.Context, s *state.State, rack string, set *appsv1.StatefulSet, pods podSet,
) (released bool, _ error) {
	released = true
	var errs []error
	for _, m := range s.Where(func(m *state.Member) bool { return m.Rack.Name == rack }) {
		pod, err := pods.Live(ctx, m.Name)
		if err != nil {
			return false, err
		}
		if pod == nil || pod.DeletionTimestamp != nil {
			continue
		}
		owned, labelled := metav1.IsControlledBy(pod, set), pod.Labels[naming.LabelRack] == rack
		// An orphan that has the label may be adopted at any moment, so the label stays until it has been.
		if owned && labelled {
			errs = append(errs, kube.PatchPodMetadata(ctx, c.clients.Core, pod, resources.RemoveRackLabelPatch(pod)))
		}
		released = released && !owned && !labelled
	}
	return released, errors.Join(errs...)
}

// dryRunLaterRacks has the API server validate the spec for racks that will only get it later: in the maintenance
// window, or after other racks have been restarted.
func (c *Controller) dryRunLaterRacks(ctx context.Context, plan *state.Plan) error {
	if plan.Rollout.Invalid || plan.Cluster.Spec.Hibernated || len(plan.Racks) == 1 && plan.Step.Do != rollout.AwaitWindow {
		return nil
	}
	for _, r := range plan.Racks {
		if r.Set == nil || !plan.Any(func(m *state.Member) bool { return m.Rack == r && m.Wanted && m.Outdated }) {
			continue
		}
		if err := c.dryRun(ctx, plan.Cluster.Namespace, plan.StatefulSet(r, r.Inputs, c.options.AgentImage)); err != nil {
			return err
		}
	}
	return nil
}

// dryRun validates a new version of a StatefulSet that exists. The API server validates an object before it checks its
// name, so a valid one fails only as a duplicate.
func (c *Controller) dryRun(ctx context.Context, namespace string, set *appsv1.StatefulSet) error {
	_, err := c.clients.Apps.StatefulSets(namespace).Create(ctx, set, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if apierrors.IsInvalid(err) {
		return refusedSpec(err)
	}
	return nil
}

func refusedSpec(err error) error {
	return health.Blocked(v1alpha1.ReasonInvalidSpec,
		"Kubernetes refuses what spec.resources, spec.pod, spec.racks or spec.storage asks for: %v", err)
}
