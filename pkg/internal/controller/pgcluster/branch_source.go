package pgcluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// This file has what concerns the source's namespace, which may be another than the branch's. The operator writes there for a
// branch only while the source admits that.

// watchBranches lets a branch and its source hear of what is made for one in the namespace of the other.
func (c *Controller) watchBranches() {
	wakeBranch := func(object metav1.Object) {
		if key, err := cache.ParseObjectName(object.GetAnnotations()[naming.AnnotationForBranch]); err == nil && key.Name != "" {
			c.Queue.AddSoon(key)
		}
	}
	reconcile.OnChange(c.kinds.claims.Informer, func(claim *corev1.PersistentVolumeClaim) { wakeBranch(claim) })
	reconcile.OnChange(c.caches.ClusterInformer, func(cluster *v1alpha1.PGCluster) {
		wakeBranch(cluster)
		if state.AwaitsCopy(cluster) && state.SourceOf(cluster).Namespace != cluster.Namespace {
			c.Queue.AddSoon(cache.NamespacedNameAsObjectName(state.SourceOf(cluster)))
		}
	})
}

// admitBranch returns the source of a branch that has started, or why it may not be copied.
func (c *Controller) admitBranch(ctx context.Context, branch *v1alpha1.PGCluster) (state.BranchSource, health.Problem, error) {
	name := state.SourceOf(branch)
	source, _ := c.caches.Clusters.PGClusters(name.Namespace).Get(name.Name) // a cache fails only with "not found"
	var namespaceLabels labels.Labels
	if source != nil && source.Namespace != branch.Namespace && source.Spec.Branching.NamespaceSelector != nil {
		namespace, err := c.clients.Core.Namespaces().Get(ctx, branch.Namespace, metav1.GetOptions{})
		if err != nil {
			return state.BranchSource{}, health.Problem{}, fmt.Errorf("reading namespace %s: %w", branch.Namespace, err)
		}
		namespaceLabels = labels.Set(namespace.Labels)
	}
	admitted, problem := state.AdmitBranch(branch, source, namespaceLabels)
	return admitted, problem, nil
}

// branchServedBy returns the branch for which an object was made, with its source. Both are zero unless that branch still waits
// for a copy that it may have.
func (c *Controller) branchServedBy(ctx context.Context, object metav1.Object) (*v1alpha1.PGCluster, state.BranchSource, error) {
	key, _ := cache.ParseObjectName(object.GetAnnotations()[naming.AnnotationForBranch]) // a malformed name is nobody's
	branch, _ := c.caches.Clusters.PGClusters(key.Namespace).Get(key.Name)
	if branch == nil || !state.AwaitsCopy(branch) {
		return nil, state.BranchSource{}, nil
	}
	source, problem, err := c.admitBranch(ctx, branch)
	if err != nil || problem.Exists() {
		return nil, state.BranchSource{}, err
	}
	return branch, source, nil
}

// pruneTransferClaims deletes those of a source that no branch waits for. One whose volume was handed over no longer holds any.
func (c *Controller) pruneTransferClaims(ctx context.Context, source *v1alpha1.PGCluster) error {
	claims, err := reconcile.GetObjects(ctx, c.kinds.transfers, &reconcile.Owner{
		Object: source, Labels: map[string]string{naming.LabelInterimCopyOf: source.Name},
	})
	errs := []error{err}
	for name, claim := range claims.Items {
		if !naming.IsTransferClaim(name) || claim.DeletionTimestamp != nil {
			continue
		}
		branch, admitted, err := c.branchServedBy(ctx, claim)
		if err == nil && (branch == nil || admitted.MaskedCopy != "" || state.VolumeCopyName(branch) != name) {
			err = claims.Delete(ctx, claim)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// maskedCopy returns the cluster that a branch in another namespace copies, once the source's masking has run in it.
func (c *Controller) maskedCopy(ctx context.Context, branch *v1alpha1.PGCluster, source state.BranchSource,
) (*v1alpha1.PGCluster, health.Problem, error) {
	waiting := health.Waiting(v1alpha1.ReasonBranching, "The source's masking is running in PGCluster %s/%s", source.Namespace,
		source.MaskedCopy).WithoutDeadline()
	masked, _ := c.caches.Clusters.PGClusters(source.Namespace).Get(source.MaskedCopy)
	if masked == nil {
		switch created, err := c.createMaskedCopy(ctx, branch, source); {
		case err != nil:
			return nil, health.Problem{}, fmt.Errorf("creating PGCluster %s/%s for the masking: %w", source.Namespace, source.MaskedCopy, err)
		case !created:
			return nil, health.Waiting(v1alpha1.ReasonBranching, "PGCluster %[1]s/%[2]s is being masked for %[3]d other branches, one of which must "+
				"get its data or be deleted first. Its owner can list them with: kubectl get pgclusters -n %[1]s -l %[4]s=%[2]s",
				source.Namespace, source.Name, maxMaskedCopies, naming.LabelInterimCopyOf).WithoutDeadline(), nil
		}
		return nil, waiting, nil
	}
	switch degraded := meta.FindStatusCondition(masked.Status.Conditions, v1alpha1.ConditionDegraded); {
	case resources.IsMaskedCopy(masked) && state.BranchPhase(masked) == v1alpha1.BranchComplete:
		return masked, health.Problem{}, nil
	case degraded != nil && degraded.Status == metav1.ConditionTrue:
		// Its message is for the source's owner, and may name what the masking is to hide.
		return nil, health.Failure(v1alpha1.ReasonMaskingFailed, "The source's masking has not succeeded (%s). Its owner can see why with: "+
			"howdah why %s -n %s", degraded.Reason, masked.Name, masked.Namespace), nil
	}
	return nil, waiting, nil
}

// maxMaskedCopies bounds what other namespaces can take of a source's quota and nodes.
const maxMaskedCopies = 2

// createMaskedCopy reports whether the masked copy exists now. It is not created while the source has its limit of those.
func (c *Controller) createMaskedCopy(ctx context.Context, branch *v1alpha1.PGCluster, source state.BranchSource) (bool, error) {
	selector := labels.SelectorFromSet(labels.Set{naming.LabelInterimCopyOf: source.Name})
	if cached, _ := c.caches.Clusters.PGClusters(source.Namespace).List(selector); len(cached) >= maxMaskedCopies { // a cache cannot fail
		return false, nil
	}
	// Branches that were applied together are synced together, before the cache has any of their copies.
	c.masking.Lock()
	defer c.masking.Unlock()
	clusters := c.clients.Howdah.HowdahV1alpha1().PGClusters(source.Namespace)
	live, err := clusters.List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return false, err
	}
	exists := slices.ContainsFunc(live.Items, func(cluster v1alpha1.PGCluster) bool { return cluster.Name == source.MaskedCopy })
	if exists || len(live.Items) >= maxMaskedCopies {
		return exists, nil
	}
	want := resources.MaskedCopy(source.MaskedCopy, source.PGCluster, branch, state.GrownSize(source.PGCluster))
	reconcile.SetCommon(want, resources.CommonMetadata(source.Spec.CommonMetadata))
	if _, err := clusters.Create(ctx, want, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return false, err
	}
	return true, nil
}

func sourceNotServing(source *v1alpha1.PGCluster) health.Problem {
	return health.Waiting(v1alpha1.ReasonClusterNotAvailable, "No member of PGCluster %s/%s serves. Its status says why",
		source.Namespace, source.Name)
}
