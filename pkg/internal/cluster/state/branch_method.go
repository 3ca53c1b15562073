package state

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	// VolumeCopyTimeout is how long the storage gets for a copy, and the branch's pod for its start. The source keeps WAL meanwhile.
	VolumeCopyTimeout = time.Hour
	// volumeCopyErrorTimeout is how long the storage may fail with an error that might pass.
	volumeCopyErrorTimeout = 10 * time.Minute
)

// MethodChoice is how a branch gets its data, and why not in a faster way.
type MethodChoice struct {
	Method  v1alpha1.BranchMethod
	Message string
}

// CopiesVolume reports whether the storage does the copying.
func (c MethodChoice) CopiesVolume() bool {
	return c.Method == v1alpha1.BranchVolumeClone || c.Method == v1alpha1.BranchVolumeSnapshot
}

// ChoiceOf reads the status of a branch that has started.
func ChoiceOf(branch *v1alpha1.PGCluster) MethodChoice {
	return MethodChoice{Method: branch.Status.Branch.Method, Message: branch.Status.Branch.Message}
}

// VolumeCopyName names the VolumeSnapshot and the claim that the operator may make in the source's namespace for a branch's
// present method.
func VolumeCopyName(branch *v1alpha1.PGCluster) string {
	return naming.TransferClaim(naming.Hash(BranchRequest(branch) + string(branch.Status.Branch.Method)))
}

// ChooseMethod keeps a branch's method, or chooses its first. original is the claim of the member to copy, or nil. The result
// has no method while there is nothing to copy from.
func (b BranchSource) ChooseMethod(branch *v1alpha1.PGCluster, original *corev1.PersistentVolumeClaim) MethodChoice {
	last, storage := ChoiceOf(branch), branch.Spec.Storage
	switch {
	case b.MaskedCopy != "":
		return MethodChoice{v1alpha1.BranchBaseBackup, "The source requires masking, so the branch gets only a logical copy of the result. " +
			"That has no data of any database but those that the masking names: " + postgres.NameSome(maskedDatabases(b.PGCluster))}
	case last.Method != "":
		return last
	case b.Spec.Hibernated && b.HasRepositoryFor(branch):
		return MethodChoice{v1alpha1.BranchRepository, "The source is hibernated"}
	case original == nil:
		return MethodChoice{}
	}
	class := ptr.Deref(original.Spec.StorageClassName, "")
	switch request, _ := resources.ClaimSizes(original); {
	case class == "":
		return b.WithoutVolumeCopy(branch, "The source's volume has no StorageClass")
	case ptr.Deref(storage.StorageClassName, class) != class:
		return b.WithoutVolumeCopy(branch, "The source's volume is of another StorageClass, "+class)
	case storage.Size.Cmp(request) < 0:
		return b.WithoutVolumeCopy(branch, fmt.Sprintf("The source's volume has %s, which is more than spec.storage.size", &request))
	}
	return MethodChoice{Method: v1alpha1.BranchVolumeClone}
}

// WithoutVolumeCopy chooses the repository only where a base backup would have to read the primary.
func (b BranchSource) WithoutVolumeCopy(branch *v1alpha1.PGCluster, why string) MethodChoice {
	member := MemberToCopy(b.PGCluster, "")
	if (member == nil || member.Name == b.Status.Primary) && b.HasRepositoryFor(branch) {
		return MethodChoice{v1alpha1.BranchRepository, why}
	}
	return MethodChoice{v1alpha1.BranchBaseBackup, why}
}

// AfterRefusal is the method to try once the storage has refused the branch's present one.
func (b BranchSource) AfterRefusal(branch *v1alpha1.PGCluster, cause string) MethodChoice {
	last := ChoiceOf(branch)
	if last.Method == v1alpha1.BranchVolumeClone {
		return MethodChoice{v1alpha1.BranchVolumeSnapshot, "The volume was not cloned: " + cause}
	}
	return b.WithoutVolumeCopy(branch, last.Message+". No snapshot of it was used: "+cause)
}

// VolumeCopyRefusal says why a pending claim is not going to get its copy, and is empty while it may. failure is the storage's
// last error, if any. No API says beforehand whether a driver can clone, and a driver's error has no field for its kind.
func VolumeCopyRefusal(claim *corev1.PersistentVolumeClaim, failure string, now time.Time) string {
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(failure), word) })
	}
	switch age := now.Sub(claim.CreationTimestamp.Time); {
	case mentions("not support", "unsupported", "unimplemented", "invalidargument", "not a csi plugin", "no volume plugin", "default snapshot class"):
		return failure
	case !metav1.HasAnnotation(claim.ObjectMeta, resources.AnnotationSelectedNode): // a provisioner removes it to get another node
		return strings.TrimSuffix("the provisioner cannot make it beside the original. "+failure, ". ")
	case failure != "" && age > volumeCopyErrorTimeout && !mentions("deadlineexceeded", "aborted", "in progress"):
		return failure
	case age > VolumeCopyTimeout:
		return "the storage took more than an hour"
	}
	return ""
}
