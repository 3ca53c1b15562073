package sweep

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

const branchName = "pr"

// The invariants know a password by its role, so the branch has a role of its own.
var createBranch = creation("pgclusters", "PGCluster", branchName, `version: 17, members: 1, deletionPolicy: Delete,
  storage: {size: 1Gi}, roles: [{name: tester}], branch: {clusterRef: {name: shop}}`)

// copyOf tells a branch's claims apart by the refresh that each is for. No other claim may ever be replaced.
func (c *fakes) copyOf(claim *corev1.PersistentVolumeClaim) string {
	if claim.Labels[naming.LabelCluster] != branchName {
		return ""
	}
	return " from " + claim.Annotations[naming.AnnotationBranchBackup]
}

func branchReady(refresh string) func(*world) bool {
	return func(w *world) bool {
		status := get[v1alpha1.PGCluster](w, w.here("pgclusters", branchName)).Status.Branch
		return clusterReady(w) && is("pgclusters", branchName, v1alpha1.ReasonAsExpected)(w) &&
			status.Phase == v1alpha1.BranchComplete && status.Method == v1alpha1.BranchVolumeClone && status.ObservedRefresh == refresh
	}
}

func branchGone(w *world) bool {
	return clusterReady(w) && len(list[struct{}](w, "pgclusters", w.namespace)) == 1 &&
		len(list[struct{}](w, "persistentvolumeclaims", w.namespace)) == 1
}
