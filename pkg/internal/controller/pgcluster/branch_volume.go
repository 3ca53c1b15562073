package pgcluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// maxCauseBytes leaves room in status for the causes of two refusals.
const maxCauseBytes = 400

// branchVolume is the result of provideVolume.
type branchVolume struct {
	// ready is set once the member's claim is bound to a copy, or is left to the StatefulSet.
	ready bool
	// backup is member/ID of the base backup during which the copy was made.
	backup string
	// instead is the next method, if this one is refused.
	instead state.MethodChoice
}

// volumeJob is one sync's work on the volume of a branch.
type volumeJob struct {
	*Controller
	s      *state.State
	source state.BranchSource
	call   *sourceCall
	// own is the member's claim, or nil.
	own *corev1.PersistentVolumeClaim
}

// provideVolume has the storage copy a volume of the source's, if that is the branch's method.
func (c *Controller) provideVolume(ctx context.Context, s *state.State, source state.BranchSource, claims claimSet, call *sourceCall,
) (branchVolume, health.Problem, error) {
	choice := state.ChoiceOf(s.Cluster)
	own, err := claims.Live(ctx, naming.Claim(s.Members[0].Name)) // a cache may still have the claim from before a refresh
	j := volumeJob{Controller: c, s: s, source: source, call: call, own: own}
	switch {
	case err != nil:
		return branchVolume{}, health.Problem{}, err
	case own == nil && choice.CopiesVolume():
		return j.copyVolume(ctx)
	case own == nil:
		return branchVolume{ready: true}, health.Problem{}, nil
	}
	switch madeFor, bound := own.Annotations[naming.AnnotationBranchMethod], own.Status.Phase == corev1.ClaimBound; {
	case own.DeletionTimestamp != nil:
		return branchVolume{}, j.waiting("Claim %s is being replaced", own.Name), nil
	case madeFor == "", bound && !choice.CopiesVolume():
		return branchVolume{ready: true}, health.Problem{}, nil
	case bound:
		volume := branchVolume{ready: true, backup: own.Annotations[naming.AnnotationBranchBackup]}
		return volume, health.Problem{}, c.renewBackup(s, source.PGCluster, own, call)
	case madeFor != string(choice.Method): // no pod has used it
		return branchVolume{}, j.waiting("Claim %s is being replaced", own.Name), claims.Delete(ctx, own)
	}
	return j.copyVolume(ctx)
}

// waiting asks for another sync soon, since no watch shows a provisioner's errors.
func (j volumeJob) waiting(format string, args ...any) health.Problem {
	return health.Waiting(v1alpha1.ReasonBranching, format, args...).WithoutDeadline().WakingAt(j.s.Now.Add(time.Second))
}

func (j volumeJob) refused(cause string) (branchVolume, health.Problem, error) {
	return branchVolume{instead: j.source.AfterRefusal(j.s.Cluster, health.Clip(cause, maxCauseBytes))}, health.Problem{}, nil
}

// impossible is refused for a cause that rules out both a clone and a snapshot.
func (j volumeJob) impossible(why string) (branchVolume, health.Problem, error) {
	return branchVolume{instead: j.source.WithoutVolumeCopy(j.s.Cluster, health.Clip(why, maxCauseBytes))}, health.Problem{}, nil
}

func (j volumeJob) acrossNamespaces() bool { return j.source.Namespace != j.s.Cluster.Namespace }

func (j volumeJob) bySnapshot() bool {
	return state.ChoiceOf(j.s.Cluster).Method == v1alpha1.BranchVolumeSnapshot
}

// ownClaim builds the member's claim, with no source for its volume yet.
func (j volumeJob) ownClaim() *corev1.PersistentVolumeClaim {
	branch, member := j.s.Cluster, j.s.Members[0]
	claim := resources.BranchClaim(branch, member.Rack.Name, member.Name, j.s.Volumes[0], state.ChoiceOf(branch).Method)
	reconcile.SetCommon(claim, resources.CommonMetadata(branch.Spec.CommonMetadata))
	return claim
}

func (j volumeJob) copyVolume(ctx context.Context) (branchVolume, health.Problem, error) {
	claim := j.own
	if j.acrossNamespaces() {
		var err error
		claim, err = j.clients.Core.PersistentVolumeClaims(j.source.Namespace).Get(ctx, state.VolumeCopyName(j.s.Cluster), metav1.GetOptions{})
		switch gone := apierrors.IsNotFound(err); {
		case gone && j.own != nil:
			return j.impossible("The claim for the copy in the source's namespace was deleted")
		case gone:
			claim = nil
		case err != nil:
			return branchVolume{}, health.Problem{}, fmt.Errorf("reading the claim for the branch in the source's namespace: %w", err)
		}
	}
	if claim == nil {
		return j.requestCopy(ctx)
	}
	if err := j.renewBackup(j.s, j.source.PGCluster, claim, j.call); err != nil {
		return branchVolume{}, health.Problem{}, err
	}
	if j.acrossNamespaces() && claim.Status.Phase != corev1.ClaimPending {
		return branchVolume{}, j.waiting("Volume %s is being handed over to this namespace", claim.Spec.VolumeName), j.handOver(ctx, claim)
	}

	failure, err := j.storageFailure(ctx, claim)
	if err != nil {
		return branchVolume{}, health.Problem{}, err
	}
	if cause := state.VolumeCopyRefusal(claim, failure, j.s.Now); cause != "" && claim.Spec.VolumeName == "" {
		return j.refused(cause)
	}
	message := strings.TrimSuffix("The storage is copying the source's volume. "+health.Clip(failure, maxCauseBytes), ". ")
	return branchVolume{}, j.waiting("%s", message), nil
}

// requestCopy creates the claim for the copy, once the source has begun a base backup. Whatever can be refused is tried first,
// since that backup costs the source a checkpoint.
func (j volumeJob) requestCopy(ctx context.Context) (branchVolume, health.Problem, error) {
	branch, source := j.s.Cluster, j.source.PGCluster
	member, original := state.MemberToCopy(source, ""), j.claimToCopy(source)
	if original == nil {
		return branchVolume{}, sourceNotServing(source), nil
	}
	name, claim := state.VolumeCopyName(branch), j.ownClaim()
	if j.acrossNamespaces() {
		if _, err := j.clients.Core.PersistentVolumes().Get(ctx, original.Spec.VolumeName, metav1.GetOptions{}); apierrors.IsForbidden(err) {
			return j.impossible("The operator may not hand a PersistentVolume to another namespace")
		}
		claim = resources.TransferClaim(name, source, branch, original)
		reconcile.SetCommon(claim, resources.CommonMetadata(source.Spec.CommonMetadata))
	}
	resources.VolumeCopy{Method: state.ChoiceOf(branch).Method, Original: original, Node: member.Node, Snapshot: name}.Request(claim)

	dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	if j.bySnapshot() {
		snapshots := j.clients.Dynamic.Resource(resources.VolumeSnapshots).Namespace(source.Namespace)
		switch _, err := snapshots.Create(ctx, resources.VolumeSnapshot(name, original.Name), dryRun); {
		case apierrors.IsNotFound(err):
			return j.refused("this Kubernetes cluster has no VolumeSnapshots")
		case apierrors.IsForbidden(err), apierrors.IsInvalid(err):
			return j.refused(err.Error())
		}
	}
	claims := j.clients.Core.PersistentVolumeClaims(claim.Namespace)
	if _, err := claims.Create(ctx, claim, dryRun); apierrors.IsForbidden(err) && j.acrossNamespaces() {
		return j.impossible("The source's namespace refuses a claim for the copy: " + err.Error())
	} else if err != nil {
		return branchVolume{}, health.Problem{}, fmt.Errorf("creating claim %s: %w", claim.Name, err)
	}

	backup, waiting, err := j.holdBackup(j.s, source, member.Name, j.call)
	if err != nil || waiting.Exists() {
		return branchVolume{}, waiting, err
	}
	claim.Annotations[naming.AnnotationBranchBackup] = backup
	if _, err := claims.Create(ctx, claim, metav1.CreateOptions{}); err != nil {
		return branchVolume{}, health.Problem{}, fmt.Errorf("creating claim %s: %w", claim.Name, err)
	}
	return branchVolume{}, j.waiting("The storage is copying the source's volume"), nil
}

// storageFailure returns the storage's last error about a claim's copy, if any. It first creates the claim's snapshot, if one
// is missing. That belongs to the claim, and so goes with it.
func (j volumeJob) storageFailure(ctx context.Context, claim *corev1.PersistentVolumeClaim) (string, error) {
	if j.bySnapshot() {
		snapshots, name := j.clients.Dynamic.Resource(resources.VolumeSnapshots).Namespace(claim.Namespace), state.VolumeCopyName(j.s.Cluster)
		snapshot, err := snapshots.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			member, _, _ := strings.Cut(claim.Annotations[naming.AnnotationBranchBackup], "/")
			want := resources.VolumeSnapshot(name, naming.Claim(member))
			want.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "PersistentVolumeClaim", Name: claim.Name, UID: claim.UID}})
			snapshot, err = snapshots.Create(ctx, want, metav1.CreateOptions{})
		}
		if err != nil {
			return "", fmt.Errorf("creating VolumeSnapshot %s: %w", name, err)
		}
		// Until it is ready, the claim's events say only that.
		if ready, _, _ := unstructured.NestedBool(snapshot.Object, "status", "readyToUse"); !ready {
			failure, _, _ := unstructured.NestedString(snapshot.Object, "status", "error", "message")
			return failure, nil
		}
	}
	event := kube.LastEvent(ctx, j.clients.Core, claim, kube.IsWarning)
	if event == nil || j.bySnapshot() && strings.Contains(strings.ToLower(event.Message), "not ready") {
		return "", nil
	}
	return event.Message, nil
}

// handOver binds the volume of a claim in the source's namespace to the member's claim. At each step the volume refers to a
// claim that exists, so it is neither offered to others nor left behind.
func (j volumeJob) handOver(ctx context.Context, transfer *corev1.PersistentVolumeClaim) (err error) {
	claims, volumes, own := j.clients.Core.PersistentVolumeClaims(j.s.Cluster.Namespace), j.clients.Core.PersistentVolumes(), j.own
	if own == nil {
		own = j.ownClaim()
		own.Annotations[naming.AnnotationBranchBackup] = transfer.Annotations[naming.AnnotationBranchBackup]
		own.Spec.VolumeName, own.Spec.StorageClassName = transfer.Spec.VolumeName, transfer.Spec.StorageClassName
		// It binds only to a volume that is as it asks. Afterwards it grows, like any claim.
		own.Spec.Resources, own.Spec.AccessModes = transfer.Spec.Resources, transfer.Spec.AccessModes
		if own, err = claims.Create(ctx, own, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("creating the claim for volume %s: %w", transfer.Spec.VolumeName, err)
		}
	}
	volume, err := volumes.Get(ctx, transfer.Spec.VolumeName, metav1.GetOptions{})
	switch {
	case err != nil:
	case volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.UID == own.UID:
	case volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.UID == transfer.UID:
		patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"spec":{"claimRef":{"namespace":%q,"name":%q,"uid":%q,"resourceVersion":null}}}`,
			volume.ResourceVersion, own.Namespace, own.Name, own.UID)
		_, err = volumes.Patch(ctx, volume.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	default:
		err = errors.New("it belongs to another claim. Refresh the branch")
	}
	if err != nil {
		return fmt.Errorf("handing over volume %s: %w", transfer.Spec.VolumeName, err)
	}
	// Kubernetes binds a claim when that changes, and otherwise looks at it only every 15 seconds.
	now := j.s.Now.UTC().Format(time.RFC3339)
	if own.Annotations[naming.AnnotationVolumeHandedOver] == now {
		return nil
	}
	own = own.DeepCopy()
	own.Annotations[naming.AnnotationVolumeHandedOver] = now
	if _, err := claims.Update(ctx, own, metav1.UpdateOptions{}); err != nil {
		return fmt.Errorf("updating claim %s: %w", own.Name, err)
	}
	return nil
}
