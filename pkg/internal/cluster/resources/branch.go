package resources

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/rollout"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// AnnotationSelectedNode, on a claim, tells its provisioner where the volume is needed. The scheduler normally sets it.
const AnnotationSelectedNode = "volume.kubernetes.io/selected-node"

// VolumeSnapshots is the resource of Kubernetes' snapshot API, which not every cluster has.
var VolumeSnapshots = schema.GroupVersionResource{Group: "snapshot.storage.k8s.io", Version: "v1", Resource: "volumesnapshots"}

// BranchSpec is the spec of a branch whose volume for data has that size. It has what the source's data needs in order to run.
// It is a list of what to take, so that no address, credential, sidecar or repository of the source's comes along.
func BranchSpec(source *v1alpha1.PGCluster, size resource.Quantity) v1alpha1.PGClusterSpec {
	from := source.Spec.DeepCopy()
	spec := v1alpha1.PGClusterSpec{
		// Another image may sort text differently.
		Version: from.Version, Image: cmp.Or(source.Status.Image, from.Image), ExtensionImages: from.ExtensionImages,
		Members: 1, DeletionPolicy: v1alpha1.DeletionPolicyDelete, Storage: from.Storage, Resources: from.Resources,
		Parameters: from.Parameters, Databases: from.Databases, CommonMetadata: from.CommonMetadata,
		Pod: v1alpha1.Pod{
			ImagePullSecrets: from.Pod.ImagePullSecrets, SecurityContext: from.Pod.SecurityContext,
			Scheduling: v1alpha1.Scheduling{NodeSelector: from.Pod.NodeSelector, Tolerations: from.Pod.Tolerations},
		},
		Branch: &v1alpha1.Branch{ClusterRef: v1alpha1.ClusterReference{Name: source.Name, Namespace: source.Namespace}},
	}
	spec.Storage.Size = size
	if limit := spec.Storage.MaxSize; limit != nil && limit.Cmp(size) < 0 {
		spec.Storage.MaxSize = nil
	}
	if major := int(source.Status.MajorVersion); major != 0 && major != rollout.MajorOf(from.Version.String()) {
		spec.Version = intstr.FromInt32(source.Status.MajorVersion) // its upgrade has yet to happen
	}
	if len(from.Racks) > 0 && spec.Pod.Tolerations == nil {
		spec.Pod.Tolerations = from.Racks[0].Tolerations
	}
	for _, role := range from.Roles {
		role.PasswordSecretName, role.SecretName, role.SecretMetadata, role.SecretAliases = "", "", v1alpha1.SecretMetadata{}, nil
		spec.Roles = append(spec.Roles, role)
	}
	if from.Superuser != nil {
		spec.Superuser = &v1alpha1.Superuser{SecretTemplates: from.Superuser.SecretTemplates}
	}
	return spec
}

// IsMaskedCopy reports whether a cluster is the branch in which masking runs for a branch in another namespace. Such a
// one is deleted as soon as no branch needs it, so a label alone must not make a user's branch pass for one.
func IsMaskedCopy(cluster *v1alpha1.PGCluster) bool {
	if cluster.Spec.Branch == nil || !naming.IsMaskedCopy(cluster.Name) {
		return false
	}
	source := cluster.Spec.Branch.ClusterRef.Name
	return cluster.Labels[naming.LabelInterimCopyOf] == source && cluster.Annotations[naming.AnnotationForBranch] != "" &&
		slices.ContainsFunc(cluster.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.Kind == "PGCluster" && ref.Name == source })
}

// MaskedCopy builds that cluster. size is that of the source's volume.
func MaskedCopy(name string, source, branch *v1alpha1.PGCluster, size resource.Quantity) *v1alpha1.PGCluster {
	both := size.DeepCopy() // it holds the masked data and the logical copy at once
	both.Add(size)
	masked := &v1alpha1.PGCluster{ObjectMeta: forBranch(name, source, branch), Spec: BranchSpec(source, both)}
	masked.Spec.Roles, masked.Spec.Superuser, masked.Spec.Databases, masked.Spec.HBA = nil, nil, nil, []string{postgres.RejectAll}
	return masked
}

// forBranch is the metadata of an object in the source's namespace. It has no controller, and not the label of the source's
// own objects, so that no subsystem of the source's takes it for one of those.
func forBranch(name string, source, branch *v1alpha1.PGCluster) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, Namespace: source.Namespace,
		Labels:      map[string]string{naming.LabelManagedBy: naming.ManagedBy, naming.LabelInterimCopyOf: source.Name},
		Annotations: map[string]string{naming.AnnotationForBranch: branch.Namespace + "/" + branch.Name},
		OwnerReferences: []metav1.OwnerReference{
			{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: "PGCluster", Name: source.Name, UID: source.UID},
		},
	}
}

// VolumeCopy is a copy of a member's volume for data, which the storage is asked to make.
type VolumeCopy struct {
	Method v1alpha1.BranchMethod
	// Original is the member's claim, and Node where the member runs. Most storage can copy a volume only in its own zone, and
	// some only on its own node.
	Original *corev1.PersistentVolumeClaim
	Node     string
	// Snapshot names the VolumeSnapshot, if that is the method.
	Snapshot string
}

// BranchClaim builds the claim for data of a branch's member, as its StatefulSet would.
func BranchClaim(branch *v1alpha1.PGCluster, rack, member string, volume Volume, method v1alpha1.BranchMethod) *corev1.PersistentVolumeClaim {
	claim := volume.ClaimTemplate()
	claim.Name, claim.Namespace, claim.Labels = volume.Role.ClaimName(member), branch.Namespace, naming.RackLabels(branch.Name, rack)
	claim.Annotations[naming.AnnotationBranchMethod] = string(method)
	claim.OwnerReferences = []metav1.OwnerReference{
		{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: "PGCluster", Name: branch.Name, UID: branch.UID},
	}
	return &claim
}

// TransferClaim builds the claim that gets a volume for a BranchClaim in another namespace. A data source must be in the
// namespace of the claim that names it. It takes nothing from the branch's spec, since it counts toward the source's quota.
func TransferClaim(name string, source, branch *v1alpha1.PGCluster, original *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	request, _ := ClaimSizes(original)
	return &corev1.PersistentVolumeClaim{ObjectMeta: forBranch(name, source, branch), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: original.Spec.AccessModes, VolumeMode: original.Spec.VolumeMode,
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: request}},
	}}
}

// Request makes a claim ask for the copy.
func (c VolumeCopy) Request(claim *corev1.PersistentVolumeClaim) {
	claim.Annotations[AnnotationSelectedNode] = c.Node
	claim.Spec.StorageClassName = c.Original.Spec.StorageClassName
	// A provisioner may have rounded the original up, and refuses a copy that is smaller.
	if _, capacity := ClaimSizes(c.Original); capacity.Cmp(*claim.Spec.Resources.Requests.Storage()) > 0 {
		claim.Spec.Resources.Requests[corev1.ResourceStorage] = capacity
	}
	claim.Spec.DataSource = &corev1.TypedLocalObjectReference{Kind: "PersistentVolumeClaim", Name: c.Original.Name}
	if c.Method == v1alpha1.BranchVolumeSnapshot {
		claim.Spec.DataSource = &corev1.TypedLocalObjectReference{APIGroup: new(VolumeSnapshots.Group), Kind: "VolumeSnapshot", Name: c.Snapshot}
	}
}

// VolumeSnapshot builds a snapshot of a claim, in the default class of its driver.
func VolumeSnapshot(name, claim string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": VolumeSnapshots.GroupVersion().String(), "kind": "VolumeSnapshot", "metadata": map[string]any{"name": name},
		"spec": map[string]any{"source": map[string]any{"persistentVolumeClaimName": claim}},
	}}
}
