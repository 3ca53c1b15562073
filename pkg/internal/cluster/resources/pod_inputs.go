package resources

import (
	"cmp"
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// PodInputs is the part of the spec that takes effect only in a new pod. Pods are compared by these inputs, and not by
// the template built from them, so that upgrading the operator restarts no pod. For the same reason, a field that is
// added here must be omitted while it is empty.
type PodInputs struct {
	Image           string                     `json:"image"`
	Zone            string                     `json:"zone,omitempty"`
	Requests        corev1.ResourceList        `json:"requests,omitempty"`
	Limits          corev1.ResourceList        `json:"limits,omitempty"`
	SecurityContext *corev1.PodSecurityContext `json:"securityContext,omitempty"`

	v1alpha1.Scheduling
	PriorityClassName string                 `json:"priorityClassName,omitempty"`
	Env               []corev1.EnvVar        `json:"env,omitempty"`
	EnvFrom           []corev1.EnvFromSource `json:"envFrom,omitempty"`
	VolumeMounts      []corev1.VolumeMount   `json:"volumeMounts,omitempty"`
	InitContainers    []corev1.Container     `json:"initContainers,omitempty"`
	Containers        []corev1.Container     `json:"containers,omitempty"`
	Volumes           []corev1.Volume        `json:"volumes,omitempty"`

	ExtensionImages []v1alpha1.ExtensionImage `json:"extensionImages,omitempty"`

	// WALVolume is set if the pod has a volume for WAL.
	WALVolume bool `json:"walVolume,omitempty"`

	// ServiceAccountName is empty for the default account.
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// AssignedIDs leaves the user and group IDs to the platform. It is not part of the revision, since it comes from no
	// spec, and stays as it is while the cluster has pods.
	AssignedIDs bool `json:"-"`

	// restart is the value of the cluster's restart annotation. It is not part of the revision, so that removing the
	// annotation restarts nothing.
	restart string
}

// PodInputsFor returns the inputs that the spec gives a rack's pods.
func PodInputsFor(cluster *v1alpha1.PGCluster, rack v1alpha1.Rack, image string) PodInputs {
	pod, amounts := &cluster.Spec.Pod, cluster.Spec.Resources
	scheduling := pod.Scheduling
	scheduling.Affinity = cmp.Or(rack.Affinity, pod.Affinity)
	if rack.NodeSelector != nil {
		scheduling.NodeSelector = rack.NodeSelector
	}
	if rack.Tolerations != nil {
		scheduling.Tolerations = rack.Tolerations
	}
	if rack.TopologySpreadConstraints != nil {
		scheduling.TopologySpreadConstraints = rack.TopologySpreadConstraints
	}
	account := AccountName(cluster)
	if account == naming.Account(cluster.Name) {
		account = ""
	}
	return PodInputs{
		Image: image, Zone: rack.Zone, Requests: amounts.Requests, Limits: amounts.Limits, SecurityContext: pod.SecurityContext,
		Scheduling: scheduling, PriorityClassName: pod.PriorityClassName, Env: pod.Env, EnvFrom: pod.EnvFrom,
		VolumeMounts: pod.VolumeMounts, InitContainers: pod.InitContainers, Containers: pod.Containers, Volumes: pod.Volumes,
		ExtensionImages:    cluster.Spec.ExtensionImages,
		WALVolume:          cluster.Spec.Storage.WAL != nil,
		ServiceAccountName: account,
		restart:            health.Clip(cluster.Annotations[naming.AnnotationRestart], 256),
	}.withRepositoryClaims(RepositoryClaims(cluster))
}

// Revision identifies the inputs.
func (in PodInputs) Revision() string { return naming.Hash(in) }

// Matches reports whether the pod or template with these annotations was built from the inputs, and since the last
// request for a restart.
func (in PodInputs) Matches(annotations map[string]string) bool {
	return annotations[naming.AnnotationPodRevision] == in.Revision() && !in.RestartRequested(annotations)
}

// RestartRequested reports whether a restart was requested after the pod with these annotations was built.
func (in PodInputs) RestartRequested(annotations map[string]string) bool {
	return in.restart != "" && annotations[naming.AnnotationRestart] != in.restart
}

// PodHistory holds the inputs that a rack's template and pods were built from, by revision. It is stored on the
// StatefulSet, because an agent can write its own pod's annotations and must not be able to add containers to it.
type PodHistory map[string]PodInputs

// PodHistoryOf reads the history of a StatefulSet. It is empty if that is nil, or if the annotation cannot be read.
func PodHistoryOf(set *appsv1.StatefulSet) PodHistory {
	history := PodHistory{}
	if set != nil && json.Unmarshal([]byte(set.Annotations[naming.AnnotationPodShapes]), &history) != nil {
		return PodHistory{}
	}
	return history
}

// Lookup returns the inputs of the pod or template with these annotations.
func (h PodHistory) Lookup(annotations map[string]string) (PodInputs, bool) {
	in, ok := h[annotations[naming.AnnotationPodRevision]]
	in.restart = annotations[naming.AnnotationRestart]
	return in, ok
}
