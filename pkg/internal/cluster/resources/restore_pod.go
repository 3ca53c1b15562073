package resources

import (
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// RestorePod builds the pod of a PGRestore's present attempt, from the template of the primary's pod. It is in the
// cluster's namespace even for a tenant, since it has the repository's credentials and the agents' token.
func RestorePod(cluster *v1alpha1.PGCluster, member *corev1.PodSpec, primary *corev1.Pod, restore *v1alpha1.PGRestore,
	request agentapi.PartialRestore,
) *corev1.Pod {
	text, _ := json.Marshal(request) // plain fields cannot fail
	command := []string{
		program, "restore-part", "--namespace=" + cluster.Namespace, "--cluster=" + cluster.Name, "--primary=" + primary.Status.PodIP,
		// The kubelet would replace $(NAME) in a table's name with the value of that variable.
		"--request=" + strings.ReplaceAll(string(text), "$", `\u0024`),
	}
	pod := taskPod(cluster, member, naming.ComponentRestore, command, &corev1.SecretProjection{
		LocalObjectReference: corev1.LocalObjectReference{Name: naming.AgentSecret(cluster.Name)},
		Items:                []corev1.KeyToPath{{Key: naming.KeyToken, Path: naming.KeyToken}},
	}, &corev1.SecretProjection{
		LocalObjectReference: corev1.LocalObjectReference{Name: naming.BackupSecret(cluster.Name)},
	})
	pod.Name, pod.Namespace = naming.RestorePod(cluster.Name, string(restore.UID), restore.Status.Attempts), cluster.Namespace
	pod.Labels = labels.Merge(pod.Labels, naming.ClusterLabels(cluster.Name))
	pod.Annotations = labels.Merge(pod.Annotations, labels.Set{
		naming.AnnotationRestore: restore.Namespace + "/" + restore.Name, naming.AnnotationRestorePrimary: string(primary.UID),
	})
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(cluster, v1alpha1.SchemeGroupVersion.WithKind("PGCluster"))}
	for _, volume := range VolumesIn(member, Volumes(&cluster.Spec)) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, scratchVolume(volume, restore.Status.ScratchSize))
	}
	return pod
}

// scratchVolume stands in for one of a member's volumes. The scratch server keeps everything on the data volume.
func scratchVolume(volume Volume, size *resource.Quantity) corev1.Volume {
	if size == nil || volume.Role != DataVolume {
		return emptyDir(string(volume.Role), corev1.StorageMediumDefault, nil)
	}
	volume.Size = *size
	return corev1.Volume{Name: string(volume.Role), VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{
		VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: volume.ClaimTemplate().Spec},
	}}}
}
