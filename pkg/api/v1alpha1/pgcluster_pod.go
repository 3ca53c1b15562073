package v1alpha1

import corev1 "k8s.io/api/core/v1"

// Pod customizes each member's pod. An edit restarts the members one at a time, unless the field says otherwise.
type Pod struct {
	// Labels are added to the pods, with no restart.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations are added to the pods, with no restart.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Annotations map[string]string `json:"annotations,omitempty"`

	Scheduling `json:",inline"`

	// PriorityClassName is the pods' priority class.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$`
	PriorityClassName string `json:"priorityClassName,omitempty"`

	// ImagePullSecrets are used for all of a pod's images, including Howdah's. An edit does not restart a member that
	// has already pulled its images.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`

	// SecurityContext is merged over the default, which runs as user and group 999. The group and fsGroup follow
	// runAsUser unless they are set too. On OpenShift, the IDs are left to the platform unless runAsUser is set. An
	// empty object leaves them to any platform.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!has(self.runAsUser) || self.runAsUser > 0",fieldPath=".runAsUser",message="must be above 0: PostgreSQL does not run as root"
	SecurityContext *corev1.PodSecurityContext `json:"securityContext,omitempty"`

	// Env is added to the environment of the container postgres. Names that start with PG, LC_ or LANG are refused,
	// because PostgreSQL would not get them.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=128
	Env []corev1.EnvVar `json:"env,omitempty"`

	// EnvFrom is added to the environment of the container postgres.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	EnvFrom []corev1.EnvFromSource `json:"envFrom,omitempty"`

	// VolumeMounts are added to the container postgres.
	// +optional
	// +listType=map
	// +listMapKey=mountPath
	// +kubebuilder:validation:MaxItems=32
	VolumeMounts []corev1.VolumeMount `json:"volumeMounts,omitempty"`

	// InitContainers run after Howdah's own, and before PostgreSQL.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	InitContainers []corev1.Container `json:"initContainers,omitempty"`

	// Containers run beside PostgreSQL. A member gets no clients while one of them is not ready.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	Containers []corev1.Container `json:"containers,omitempty"`

	// Volumes are added to the pods. Containers may also mount data and wal, the member's volumes, and run, which
	// holds PostgreSQL's socket.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Volumes []corev1.Volume `json:"volumes,omitempty"`
}

// Scheduling says which nodes pods may run on.
type Scheduling struct {
	// NodeSelector holds labels that a node must have.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// Affinity is as in a pod. Its podAntiAffinity replaces the default, which prefers separate nodes and zones.
	// +optional
	Affinity *corev1.Affinity `json:"affinity,omitempty"`

	// Tolerations are as in a pod.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// TopologySpreadConstraints are as in a pod. A constraint without a labelSelector counts the cluster's pods of the
	// same kind.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`
}

// ReasonEnvironmentIgnored is the reason of a member's warning that its pod has variables from spec.pod.env which
// PostgreSQL does not get.
const ReasonEnvironmentIgnored = "EnvironmentIgnored"
