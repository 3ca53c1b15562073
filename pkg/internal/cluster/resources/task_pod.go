package resources

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// maxTaskSeconds is how long a restore, a restore drill or an upgrade check may run.
const maxTaskSeconds = 24 * 60 * 60

// DrillPod builds the pod that restores an archive onto scratch volumes. It has the repository's credentials, but
// neither the cluster's secrets nor access to the API server, so it cannot act as a member.
func DrillPod(cluster *v1alpha1.PGCluster, member *corev1.PodSpec, volumes []Volume, archive string,
	due time.Time) *corev1.Pod {
	command := []string{program, "drill", "--namespace=" + cluster.Namespace, "--cluster=" + cluster.Name, "--archive=" + archive}
	if MountsWAL(member) {
		command = append(command, walFlag)
	}
	pod := taskPod(cluster, member, naming.ComponentDrill, command, &corev1.SecretProjection{
		LocalObjectReference: corev1.LocalObjectReference{Name: naming.BackupSecret(cluster.Name)},
	})
	pod.Name = naming.DrillPod(cluster.Name, due)
	for _, volume := range VolumesIn(member, volumes) {
		scratch := &corev1.PersistentVolumeClaimTemplate{Spec: volume.ClaimTemplate().Spec}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: string(volume.Role), VolumeSource: corev1.VolumeSource{
			Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: scratch},
		}})
	}
	return pod
}

// taskPod turns a member's pod into one that runs a command once, without sidecars and with only some of Howdah's
// Secrets. The caller adds what replaces the member's persistent volumes.
func taskPod(cluster *v1alpha1.PGCluster, member *corev1.PodSpec, component string, command []string,
	secrets ...*corev1.SecretProjection,
) *corev1.Pod {
	user := &cluster.Spec.Pod
	pod := &corev1.Pod{Spec: *member.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Labels:      labels.Merge(allowedEntries(user.Labels, CheckLabel), labels.Set{naming.LabelComponent: component}),
		Annotations: allowedEntries(user.Annotations, CheckAnnotation),
	}}
	spec := &pod.Spec
	pod.Annotations = platformLists(&cluster.Spec, spec).AddTo(pod.Annotations)
	spec.RestartPolicy, spec.AutomountServiceAccountToken = corev1.RestartPolicyNever, ptr.To(false)
	spec.ActiveDeadlineSeconds, spec.TerminationGracePeriodSeconds = ptr.To[int64](maxTaskSeconds), ptr.To[int64](1)
	// It preempts no other pod, and may share a node with a member.
	spec.PriorityClassName, spec.TopologySpreadConstraints = "", nil
	if spec.Affinity != nil {
		spec.Affinity.PodAntiAffinity = nil
	}
	spec.InitContainers = slices.DeleteFunc(spec.InitContainers, func(c corev1.Container) bool { return c.RestartPolicy != nil })
	spec.Containers = slices.DeleteFunc(spec.Containers, func(c corev1.Container) bool {
		return c.Name != naming.ContainerPostgres
	})
	for i := range spec.Containers {
		c := &spec.Containers[i]
		c.Command, c.Ports, c.ReadinessProbe = command, nil, nil
	}
	config := &corev1.ConfigMapProjection{LocalObjectReference: corev1.LocalObjectReference{Name: naming.Config(cluster.Name)}}
	for _, volume := range spec.Volumes {
		if volume.Name == "inputs" && volume.Projected != nil {
			volume.Projected.Sources = []corev1.VolumeProjection{{ConfigMap: config}}
			for _, secret := range secrets {
				volume.Projected.Sources = append(volume.Projected.Sources, corev1.VolumeProjection{Secret: secret})
			}
		}
	}
	return pod
}
