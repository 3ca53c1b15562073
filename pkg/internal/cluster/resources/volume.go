package resources

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// VolumeRole is what a member uses a volume for. It is also the name of the volume's claim template.
type VolumeRole string

const (
	// DataVolume holds PostgreSQL's data directory.
	DataVolume VolumeRole = naming.VolumeData
	// WALVolume holds its pg_wal, if the spec asks for that.
	WALVolume VolumeRole = naming.VolumeWAL
)

// ClaimName is the name that a StatefulSet gives to a member's claim of this role.
func (r VolumeRole) ClaimName(member string) string { return string(r) + "-" + member }

// Volume is a persistent volume that every member should have.
type Volume struct {
	Role VolumeRole
	// Spec is the part of the cluster's spec that configures the volume. Field is its path, and ClassField that of the
	// field which gives it its StorageClass.
	Spec              v1alpha1.Storage
	Field, ClassField string
	// Size is what its claims should request: Spec.Size, or more once the volumes have grown automatically.
	Size resource.Quantity
}

// Volumes lists the volumes that a spec gives each member. The data volume is first.
func Volumes(spec *v1alpha1.PGClusterSpec) []Volume {
	data := Volume{
		Role: DataVolume, Spec: spec.Storage, Size: spec.Storage.Size, Field: "spec.storage", ClassField: "spec.storage.storageClassName",
	}
	given := spec.Storage.WAL
	if given == nil {
		return []Volume{data}
	}
	wal := Volume{
		Role: WALVolume, Size: given.Size, Field: "spec.storage.wal", ClassField: "spec.storage.wal.storageClassName",
		Spec: v1alpha1.Storage{Size: given.Size, MaxSize: given.MaxSize, StorageClassName: given.StorageClassName},
	}
	if given.StorageClassName == nil {
		wal.Spec.StorageClassName, wal.ClassField = data.Spec.StorageClassName, data.ClassField
	}
	return []Volume{data, wal}
}

// VolumeOf finds the volume that has a role.
func VolumeOf(volumes []Volume, role VolumeRole) (_ Volume, found bool) {
	for _, v := range volumes {
		if v.Role == role {
			return v, true
		}
	}
	return Volume{}, false
}

// VolumesIn leaves out the volume for WAL if a member's pod, or its template, does not have that yet.
func VolumesIn(pod *corev1.PodSpec, volumes []Volume) []Volume {
	return slices.DeleteFunc(slices.Clone(volumes), func(v Volume) bool { return v.Role == WALVolume && !MountsWAL(pod) })
}

// walFlag tells the agent where its volume for WAL is.
const walFlag = "--wal-dir=" + naming.DirWAL

// MountsWAL reports whether a member's pod, or its template, has a volume for WAL.
func MountsWAL(pod *corev1.PodSpec) bool {
	return slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool {
		return c.Name == naming.ContainerPostgres && slices.Contains(c.Command, walFlag)
	})
}

// Noun is what messages call the volume.
func (v Volume) Noun() string {
	if v.Role == WALVolume {
		return "volume for WAL"
	}
	return "volume"
}

// Grown reports whether the volume has grown automatically beyond the size in the spec.
func (v Volume) Grown() bool { return v.Size.Cmp(v.Spec.Size) > 0 }

// Revision identifies the size and class that a claim was made for.
func (v Volume) Revision() string {
	return naming.Hash(v1alpha1.Storage{Size: v.Size, StorageClassName: v.Spec.StorageClassName})
}

// StorageRevision identifies the claim templates that a StatefulSet was made with.
func StorageRevision(volumes []Volume) string {
	var revisions []string
	for _, v := range volumes {
		revisions = append(revisions, v.Revision())
	}
	return strings.Join(revisions, ",")
}

// MatchesClass reports whether a claim has the spec's StorageClass. If the spec names none, any claim does.
func (v Volume) MatchesClass(claim *corev1.PersistentVolumeClaim) bool {
	return v.Spec.StorageClassName == nil || *v.Spec.StorageClassName == ptr.Deref(claim.Spec.StorageClassName, "")
}

// ClaimTemplate is the template of the volume's claims.
func (v Volume) ClaimTemplate() corev1.PersistentVolumeClaim {
	claim := corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Name: string(v.Role), Annotations: map[string]string{naming.AnnotationStorage: v.Revision()},
		},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			StorageClassName: v.Spec.StorageClassName,
			Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: v.Size}},
		},
	}
	if v.Grown() {
		claim.Annotations[naming.AnnotationGrownSize] = v.Size.String()
	}
	return claim
}

// ResizedClaim returns a copy of a bound claim that requests the right size, or nil if it already does.
func (v Volume) ResizedClaim(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	size := nextRequest(claim, v.Size)
	if request, _ := ClaimSizes(claim); size.Equal(request) {
		return nil
	}
	resized := claim.DeepCopy()
	resized.Spec.Resources.Requests[corev1.ResourceStorage] = size
	metav1.SetMetaDataAnnotation(&resized.ObjectMeta, naming.AnnotationRequestedSize, size.String())
	if v.Grown() {
		resized.Annotations[naming.AnnotationGrownSize] = v.Size.String()
	}
	return resized
}

// ClaimSizes returns what a bound claim requests, and what it has.
func ClaimSizes(claim *corev1.PersistentVolumeClaim) (request, capacity resource.Quantity) {
	request, capacity = *claim.Spec.Resources.Requests.Storage(), *claim.Status.Capacity.Storage()
	if capacity.IsZero() {
		return request, request
	}
	return request, capacity
}

func nextRequest(claim *corev1.PersistentVolumeClaim, size resource.Quantity) resource.Quantity {
	request, capacity := ClaimSizes(claim)
	if size.Cmp(request) > 0 && size.Cmp(capacity) > 0 {
		return size
	}
	if claim.Annotations[naming.AnnotationRequestedSize] != request.String() {
		return request // a person set this size, so Howdah does not lower it
	}
	// Kubernetes lets a request that has not been met be lowered, but only to more than the volume already has.
	least := capacity.DeepCopy()
	least.Add(*resource.NewQuantity(1<<20, resource.BinarySI))
	if size.Cmp(least) > 0 {
		least = size
	}
	if least.Cmp(request) < 0 {
		return least
	}
	return request
}
