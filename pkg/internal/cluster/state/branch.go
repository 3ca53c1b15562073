package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Nothing of a branch is created, and nothing of it deleted, until status.branch has been written. That happens only once no
// object of an earlier cluster with its name is left. So whatever a refresh or an expiry deletes was made for the branch.

// StartBranch is the status of a copy that begins now.
func StartBranch(cluster *v1alpha1.PGCluster, now time.Time) *v1alpha1.BranchStatus {
	return &v1alpha1.BranchStatus{
		Phase: v1alpha1.BranchCopying, ObservedRefresh: refreshOf(cluster), StartTime: metav1.NewTime(now).Rfc3339Copy(),
	}
}

// refreshOf is what status can hold of the annotation, whatever its length.
func refreshOf(cluster *v1alpha1.PGCluster) string {
	const most = 256
	value := cluster.Annotations[naming.AnnotationRefresh]
	if len(value) > most {
		return naming.Hash(value)
	}
	return value
}

// AwaitsStart reports whether a cluster is a branch that has not started. Any object with its name is then an earlier cluster's.
func AwaitsStart(cluster *v1alpha1.PGCluster) bool {
	return cluster.Spec.Branch != nil && cluster.Status.Branch == nil
}

// BranchPhase is empty unless the cluster is a branch that has started.
func BranchPhase(cluster *v1alpha1.PGCluster) v1alpha1.BranchPhase {
	if cluster.Spec.Branch == nil || cluster.Status.Branch == nil {
		return ""
	}
	return cluster.Status.Branch.Phase
}

// BranchRequest identifies the present copy of a branch that has started.
func BranchRequest(cluster *v1alpha1.PGCluster) string {
	status := cluster.Status.Branch
	return naming.Hash(fmt.Sprint(cluster.UID, " ", status.StartTime.Unix(), " ", status.ObservedRefresh))
}

// RefreshDue reports whether a branch's copy is from before the last request for a new one. Removing the annotation asks for none.
func RefreshDue(cluster *v1alpha1.PGCluster) bool {
	wanted := refreshOf(cluster)
	return BranchPhase(cluster) != "" && wanted != "" && wanted != cluster.Status.Branch.ObservedRefresh
}

// BranchExpiry is when a branch with that status is deleted. It is zero for any other cluster, and for a branch that stays.
func BranchExpiry(cluster *v1alpha1.PGCluster, status *v1alpha1.BranchStatus) time.Time {
	if branch := cluster.Spec.Branch; branch != nil && status != nil && branch.TTLSeconds > 0 {
		return status.StartTime.Add(time.Duration(branch.TTLSeconds) * time.Second)
	}
	return time.Time{}
}

// Leftovers says why a branch cannot start. objects are the claims, Secrets and Lease under its name, by kind and name.
func Leftovers(cluster *v1alpha1.PGCluster, objects map[string]metav1.Object) (problem health.Problem) {
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		owners := objects[name].GetOwnerReferences()
		switch {
		case slices.ContainsFunc(owners, func(ref metav1.OwnerReference) bool { return ref.UID == cluster.UID }):
		case objects[name].GetDeletionTimestamp() != nil || len(owners) > 0:
			problem = cmp.Or(problem, health.Waiting(v1alpha1.ReasonWaitingForObject,
				"%s, of an earlier cluster with this name, must be gone first", name))
		default:
			return health.Failure(v1alpha1.ReasonRetainedClaims, "%s was retained from an earlier cluster with this name, and a "+
				"branch would discard it. Nothing has been changed. Give the branch another name", name)
		}
	}
	return problem
}

// branchOrder is what the agent of a branch is told while its source is not known.
func (s *State) branchOrder() *agentapi.Branch {
	if BranchPhase(s.Cluster) != v1alpha1.BranchCopying {
		return nil
	}
	return &agentapi.Branch{Request: BranchRequest(s.Cluster)}
}

// AwaitsCopy reports whether a cluster is a branch that has yet to get its data, as far as its status shows.
func AwaitsCopy(cluster *v1alpha1.PGCluster) bool {
	return BranchPhase(cluster) == v1alpha1.BranchCopying && cluster.Status.SystemID == "" && cluster.DeletionTimestamp == nil
}

// AsRestore is the state of a branch as if its spec asked for a restore of its source's latest state.
func (s *State) AsRestore() *State {
	restoring := *s
	restoring.Cluster = asRestore(s.Cluster)
	return &restoring
}

func asRestore(branch *v1alpha1.PGCluster) *v1alpha1.PGCluster {
	cluster := *branch
	cluster.Spec.Bootstrap.Restore = &v1alpha1.Restore{Source: v1alpha1.RestoreSource{
		ClusterRef: &v1alpha1.LocalReference{Name: branch.Spec.Branch.ClusterRef.Name},
	}}
	return &cluster
}
