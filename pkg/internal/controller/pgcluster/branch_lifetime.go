package pgcluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// branchStep is what a sync has done about the start, the refresh or the end of a branch. After the zero value, the
// subsystems run as in any cluster.
type branchStep struct {
	// only is set if nothing else may be done in this sync. status is then the branch's next, if it has changed.
	only   bool
	status *v1alpha1.BranchStatus
	// discarded is set once nothing is left of the old copy, and deleted once the PGCluster is going.
	discarded, deleted bool
}

// syncBranchLifetime comes before the subsystems. A start and a refresh are written to status before they are carried out.
func (c *Controller) syncBranchLifetime(ctx context.Context, s *state.State, o *objects) (branchStep, health.Problem, error) {
	cluster := s.Cluster
	switch {
	case cluster.Spec.Branch == nil:
		return branchStep{}, health.Problem{}, nil
	case state.AwaitsStart(cluster):
		return startBranch(ctx, s, o)
	case cluster.Status.Branch.Phase == v1alpha1.BranchDiscarding:
		discarded, err := discardCopy(ctx, s, o)
		return branchStep{only: true, discarded: discarded}, health.Problem{Wake: s.Now.Add(state.RecheckInterval)}, err
	}

	expiry := state.BranchExpiry(cluster, cluster.Status.Branch)
	problem := health.Problem{Wake: expiry}
	if state.RefreshDue(cluster) {
		var err error
		if problem, err = c.refreshBlocker(ctx, s); err != nil {
			return branchStep{}, health.Problem{}, err
		}
		if !problem.Exists() {
			next := cluster.Status.Branch.DeepCopy()
			next.Phase = v1alpha1.BranchDiscarding
			return branchStep{only: true, status: next}, problem, nil
		}
		problem.Message = "The branch keeps its data until it can be refreshed. " + problem.Message
		problem.Wake = s.Now.Add(state.RecheckInterval)
	}
	over := !expiry.IsZero() && !s.Now.Before(expiry)
	if resources.IsMaskedCopy(cluster) {
		_, source, err := c.branchServedBy(ctx, cluster)
		if err != nil {
			return branchStep{}, health.Problem{}, err
		}
		over, problem.Wake = source.MaskedCopy != cluster.Name, s.Now.Add(state.RecheckInterval)
	}
	if !over {
		return branchStep{}, problem, nil
	}
	err := c.deleteBranch(ctx, cluster, o)
	return branchStep{only: true, deleted: err == nil}, health.Problem{}, err
}

// startBranch lets a branch begin, once nothing is left that it would take over and later delete.
func startBranch(ctx context.Context, s *state.State, o *objects) (branchStep, health.Problem, error) {
	step := branchStep{only: true}
	claims, err := liveClaims(ctx, s, o.claims)
	if err != nil {
		return step, health.Problem{}, err
	}
	found := map[string]metav1.Object{}
	for name, claim := range claims {
		found["Claim "+name] = claim
	}
	for name, secret := range o.secrets.Items {
		found["Secret "+name] = secret
	}
	for name, lease := range o.leases.Items {
		found["Lease "+name] = lease
	}
	if problem := state.Leftovers(s.Cluster, found); problem.Exists() {
		return step, problem.WakingAt(s.Now.Add(state.RecheckInterval)), nil
	}
	step.status = state.StartBranch(s.Cluster, s.Now)
	if s.SystemID != "" { // only the status was lost
		step.status.Phase = v1alpha1.BranchComplete
	}
	return step, health.Problem{}, nil
}

// liveClaims are the cluster's claims, and any other that its member would mount.
func liveClaims(ctx context.Context, s *state.State, claims claimSet) (map[string]*corev1.PersistentVolumeClaim, error) {
	all := maps.Clone(claims.Items)
	for _, m := range s.Members {
		for _, role := range []resources.VolumeRole{resources.DataVolume, resources.WALVolume} {
			claim, err := claims.Find(ctx, role.ClaimName(m.Name))
			if err != nil {
				return nil, err
			}
			if claim != nil {
				all[claim.Name] = claim
			}
		}
	}
	return all, nil
}

// refreshBlocker says why no new copy could be begun now.
func (c *Controller) refreshBlocker(ctx context.Context, s *state.State) (health.Problem, error) {
	source, problem, err := c.admitBranch(ctx, s.Cluster)
	switch {
	case err != nil || problem.Exists():
		return problem, err
	case s.Cluster.Spec.Hibernated:
		return health.Waiting(v1alpha1.ReasonRefreshing, "Unset spec.hibernated").WithoutDeadline(), nil
	case state.MemberToCopy(source.PGCluster, "") == nil && (!source.Spec.Hibernated || !source.HasRepositoryFor(s.Cluster)):
		return sourceNotServing(source.PGCluster), nil
	}
	return health.Problem{}, nil
}

// discardCopy deletes a branch's pods, data and leader record, and reports whether they are gone. Its Services and Secrets stay.
func discardCopy(ctx context.Context, s *state.State, o *objects) (gone bool, _ error) {
	// A cache that still showed this phase after the next copy had begun would have that copy discarded too.
	switch live, err := o.owner.Live(ctx); {
	case err != nil:
		return false, fmt.Errorf("reading the branch before its data is discarded: %w", err)
	case live.GetResourceVersion() != s.Cluster.ResourceVersion || live.GetUID() != s.Cluster.UID:
		return false, health.ErrStale
	}
	// Poolers go too, since they would ignore a primary of an earlier term than they have seen.
	if left, err := deleteAll(ctx, o.poolers.StatefulSets); left || err != nil {
		return false, err
	}
	if left, err := deleteAll(ctx, o.statefulSets); left || err != nil {
		return false, err
	}
	if left, err := deleteAll(ctx, o.pods); left || err != nil {
		return false, err
	}
	_, leaseErr := o.leases.Lookup(ctx, naming.Lease(s.Cluster.Name))
	claims, claimsErr := liveClaims(ctx, s, o.claims)
	if err := errors.Join(leaseErr, claimsErr); err != nil {
		return false, err
	}
	claimsLeft, claimsErr := deleteAll(ctx, o.claims)
	leasesLeft, leaseErr := deleteAll(ctx, o.leases)
	configLeft, configErr := deleteAll(ctx, o.configMaps)
	return len(claims) == 0 && !claimsLeft && !leasesLeft && !configLeft, errors.Join(claimsErr, leaseErr, configErr)
}

// deleteAll reports whether there was any object. The watch starts another sync when one goes.
func deleteAll[T reconcile.Object](ctx context.Context, set *reconcile.Objects[T]) (left bool, _ error) {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(set.Items)) {
		if object := set.Items[name]; object.GetDeletionTimestamp() == nil {
			errs = append(errs, set.Delete(ctx, object))
		}
	}
	return len(set.Items) > 0, errors.Join(errs...)
}

// deleteBranch deletes exactly the version of the PGCluster that was found to be a branch whose time is up. The garbage
// collector does the rest.
func (c *Controller) deleteBranch(ctx context.Context, cluster *v1alpha1.PGCluster, o *objects) error {
	if _, err := syncRetention(ctx, cluster, o.claims, o.secrets, o.leases); err != nil {
		return err
	}
	err := c.clients.Howdah.HowdahV1alpha1().PGClusters(cluster.Namespace).Delete(ctx, cluster.Name, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &cluster.UID, ResourceVersion: &cluster.ResourceVersion},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting the branch: %w", err)
	}
	if err == nil && !resources.IsMaskedCopy(cluster) {
		c.events.Event(cluster, corev1.EventTypeNormal, v1alpha1.ReasonBranchExpired,
			"The branch is deleted with its volumes, since spec.branch.ttlSeconds have passed")
	}
	return nil
}
