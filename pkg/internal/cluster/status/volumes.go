package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

// ClassProblem reports a bound claim whose StorageClass is not the spec's.
func ClassProblem(m *state.Member, v state.Volume) health.Problem {
	if !m.Wanted || v.MatchesClass(v.Claim) || state.RebuildRequested(m.Data().Claim) {
		return health.Problem{}
	}
	return health.Failure(v1alpha1.ReasonVolumeDiffers,
		"Claim %s has StorageClass %q, not %q, and a claim cannot change its class. "+
			"Revert %s, or run: howdah rebuild %s -n %s",
		v.Claim.Name, ptr.Deref(v.Claim.Spec.StorageClassName, ""), *v.Spec.StorageClassName, v.ClassField, m.Name, v.Claim.Namespace)
}

// GrowthProblem says why a bound claim has less than the spec asks for.
func GrowthProblem(s *state.State, v state.Volume) health.Problem {
	request, capacity := resources.ClaimSizes(v.Claim)
	// A file system grows only while it is mounted, so nothing is expected of a hibernated cluster.
	if capacity.Cmp(v.Size) >= 0 || capacity.Cmp(request) >= 0 || s.Cluster.Spec.Hibernated {
		return health.Problem{}
	}
	refusal := func(cause string) health.Problem {
		return health.Failure(v1alpha1.ReasonVolumeCannotGrow, "The storage does not grow claim %s from %s to %s: %s. "+
			"If that size was a mistake, revert it", v.Claim.Name, &capacity, &request, health.Clip(cause, 1024))
	}
	failure := cmp.Or(v.Condition(corev1.PersistentVolumeClaimControllerResizeError),
		v.Condition(corev1.PersistentVolumeClaimNodeResizeError))
	if failure != nil {
		return refusal(failure.Message)
	}
	if resize := string(v.Claim.Status.AllocatedResourceStatuses[corev1.ResourceStorage]); strings.HasSuffix(resize,
		"Infeasible") {
		return refusal(resize)
	}
	return health.Waiting(v1alpha1.ReasonVolumeGrowing,
		"Claim %s is growing from %s to %s. Its events say how far the storage has got", v.Claim.Name, &capacity, &request)
}

// volumeWarnings are risks and costs that only the user can end.
func volumeWarnings(m *state.Member, v state.Volume) (warnings []v1alpha1.Problem) {
	if v.Claim == nil || v.Claim.Status.Phase != corev1.ClaimBound || !m.Wanted {
		return nil
	}
	request, capacity := resources.ClaimSizes(v.Claim)
	if request.Cmp(v.Size) > 0 {
		warnings = append(warnings, v1alpha1.Problem{Reason: v1alpha1.ReasonVolumeCannotShrink, Message: fmt.Sprintf(
			"claim %s asks for %s, which is more than %s, and volumes never shrink. Raise %s.size to that, or "+
				"get a smaller volume with: howdah rebuild %s -n %s", v.Claim.Name, &request, &v.Size, v.Field, m.Name, v.Claim.Namespace)})
	}
	cannotGrow := v.Spec.MaxSize == nil || capacity.Cmp(*v.Spec.MaxSize) >= 0
	if cannotGrow && m.NearlyFull(v) && !m.Disk(v).Full {
		remedy := fmt.Sprintf("Raise %s.size, or set %[1]s.maxSize", v.Field)
		if v.Spec.MaxSize != nil {
			remedy = "Raise " + v.Field + ".maxSize"
		}
		warnings = append(warnings, v1alpha1.Problem{Reason: v1alpha1.ReasonVolumeNearlyFull, Message: fmt.Sprintf(
			"its %s of %s is %d%% full or more. %s", v.Noun(), &capacity, state.GrowAtPercent, remedy)})
	}
	return warnings
}

// RetentionProblem is for a sync that ran no subsystem. It warns if claims that should be kept are still set to be
// deleted with the cluster.
func RetentionProblem(s *state.State) health.Problem {
	if s.Cluster.Spec.DeletionPolicy == v1alpha1.DeletionPolicyDelete || !ownsClaims(s) {
		return health.Problem{}
	}
	return health.Failure(v1alpha1.ReasonWaitingForObject, "spec.deletionPolicy is not in force: deleting the cluster now would "+
		"delete its claims. That ends with the next sync that is not paused")
}

func deletion(s *state.State) health.Problem {
	if ownsClaims(s) {
		return health.Waiting(v1alpha1.ReasonDeleting, "The cluster is being deleted, with its claims and credentials")
	}
	return health.Waiting(v1alpha1.ReasonDeleting, "The cluster is being deleted. Its claims and credentials are kept")
}

// ownsClaims reports whether the garbage collector would delete any claim with the cluster.
func ownsClaims(s *state.State) bool {
	isCluster := func(ref metav1.OwnerReference) bool { return ref.UID == s.Cluster.UID }
	isOwned := func(v state.Volume) bool {
		return v.Claim != nil && slices.ContainsFunc(v.Claim.OwnerReferences, isCluster)
	}
	return s.Any(func(m *state.Member) bool { return slices.ContainsFunc(m.Volumes, isOwned) })
}
