package resources

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// HasOrdinal reports whether a StatefulSet should have a pod with that ordinal.
func HasOrdinal(set *appsv1.StatefulSet, ordinal int32) bool {
	first := ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start
	return first <= ordinal && ordinal < first+ptr.Deref(set.Spec.Replicas, 1)
}

// StatefulSetPod builds the pod of that ordinal and its claims, as the StatefulSet's controller would. The pod has no
// owner: the StatefulSet adopts it.
func StatefulSetPod(set *appsv1.StatefulSet, ordinal int32) (pod *corev1.Pod, claims []*corev1.PersistentVolumeClaim) {
	index, template := strconv.Itoa(int(ordinal)), set.Spec.Template.DeepCopy()
	name := set.Name + "-" + index
	pod = &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: name, Annotations: template.Annotations,
		Labels: labels.Merge(template.Labels, labels.Set{
			appsv1.StatefulSetPodNameLabel: name, appsv1.PodIndexLabel: index, appsv1.StatefulSetRevisionLabel: set.Status.UpdateRevision,
		}),
	}}
	pod.Spec.Hostname, pod.Spec.Subdomain = name, set.Spec.ServiceName
	for i, template := range set.Spec.VolumeClaimTemplates {
		claim := template.DeepCopy()
		claim.Name = VolumeRole(template.Name).ClaimName(name)
		claims = append(claims, claim)
		pod.Spec.Volumes = slices.Insert(pod.Spec.Volumes, i, corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
		}})
	}
	return pod, claims
}
