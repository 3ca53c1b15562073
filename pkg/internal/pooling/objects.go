package pooling

import (
	"cmp"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/accounts"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/platform"
	"github.com/howdah-operator/howdah/pkg/internal/pooler"
)

func (p Plan) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: naming.PoolerLabels(p.Name)}
}

func (p Plan) selector() map[string]string { return labels.Merge(p.Labels, p.meta("").Labels) }

// withoutOwnKeys leaves out Howdah's own keys. With Howdah's labels, a pooler could pass for the primary of a cluster.
func withoutOwnKeys(given map[string]string) map[string]string {
	kept := maps.Clone(given)
	maps.DeleteFunc(kept, func(key, _ string) bool { return strings.HasPrefix(key, v1alpha1.SchemeGroupVersion.Group+"/") })
	return kept
}

// desiredAccess lets poolers watch their one Secret, and report on their own pods.
func desiredAccess(plan Plan, size int32, granted []string) (*rbacv1.Role, *rbacv1.RoleBinding) {
	service, name := plan.Service, naming.PoolerAccount(plan.Service)
	var pods []string
	for ordinal := range size {
		pods = append(pods, naming.PoolerPod(service, ordinal))
	}
	core := []string{corev1.GroupName}
	return &rbacv1.Role{ObjectMeta: plan.meta(name), Rules: []rbacv1.PolicyRule{
			{APIGroups: core, Resources: []string{"secrets"}, Verbs: []string{"get", "list", "watch"}, ResourceNames: []string{naming.PoolerSecret(service)}},
			{APIGroups: core, Resources: []string{"pods/status"}, Verbs: []string{"patch"}, ResourceNames: pods},
		}},
		&rbacv1.RoleBinding{
			ObjectMeta: plan.meta(name),
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name},
			Subjects:   accounts.Subjects(plan.Namespace, granted),
		}
}

func desiredServices(plan Plan) (clients, peers *corev1.Service) {
	service := func(name string) *corev1.Service {
		return &corev1.Service{ObjectMeta: plan.meta(name), Spec: corev1.ServiceSpec{
			Selector: plan.selector(),
			Ports: []corev1.ServicePort{{
				Name: "postgres", Protocol: corev1.ProtocolTCP, Port: naming.PortPostgres, TargetPort: intstr.FromInt32(naming.PortPostgres),
			}},
		}}
	}
	clients, peers = service(plan.Service), service(naming.PoolerPeersService(plan.Service))
	if plan.Name != "" { // the type of the other's Service is left to whoever has edited it
		clients.Annotations, clients.Spec.Type = maps.Clone(plan.Expose.Annotations), cmp.Or(plan.Expose.Type, corev1.ServiceTypeClusterIP)
		clients.Spec.LoadBalancerSourceRanges = plan.Expose.LoadBalancerSourceRanges
	}
	// A pooler that drains is not ready, and its clients' cancel requests must still find it.
	peers.Spec.ClusterIP, peers.Spec.PublishNotReadyAddresses = corev1.ClusterIPNone, true
	return clients, peers
}

// desiredBudget never blocks a drain for good: one pooler may always go, and so may any that is not ready.
func desiredBudget(plan Plan) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{ObjectMeta: plan.meta(naming.PoolerAccount(plan.Service)), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector:                   &metav1.LabelSelector{MatchLabels: plan.selector()},
		MaxUnavailable:             ptr.To(intstr.FromInt32(1)),
		UnhealthyPodEvictionPolicy: ptr.To(policyv1.AlwaysAllow),
	}}
}

// podRevision covers what the user asked for and not the template, so that a newer operator outdates no pod.
// A field that is added to either type must be left out while it is empty, for the same reason.
func podRevision(spec *v1alpha1.Pooler) string {
	return naming.Hash(struct {
		Resources v1alpha1.Resources `json:"resources,omitzero"`
		Pod       v1alpha1.PoolerPod `json:"pod,omitzero"`
	}{spec.Resources, spec.Pod})
}

// desiredStatefulSet builds a StatefulSet, and not a Deployment, because a cancel request finds the pooler that has its
// client by a stable name.
func desiredStatefulSet(plan Plan) *appsv1.StatefulSet {
	podLabels := labels.Merge(plan.PodMetadata.Labels, withoutOwnKeys(plan.Spec.Pod.Labels))
	podAnnotations := labels.Merge(plan.PodMetadata.Annotations, withoutOwnKeys(plan.Spec.Pod.Annotations))
	pod := podSpec(plan)
	podAnnotations = platform.ListsFor(&pod, nil, nil).AddTo(podAnnotations)
	return &appsv1.StatefulSet{ObjectMeta: plan.meta(naming.PoolerStatefulSet(plan.Service)), Spec: appsv1.StatefulSetSpec{
		Replicas:            ptr.To(plan.replicas()),
		ServiceName:         naming.PoolerPeersService(plan.Service),
		Selector:            &metav1.LabelSelector{MatchLabels: plan.selector()},
		PodManagementPolicy: appsv1.ParallelPodManagement,
		UpdateStrategy:      appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{
				Labels: labels.Merge(podLabels, plan.selector()),
				Annotations: labels.Merge(podAnnotations, labels.Set{
					naming.AnnotationPodRevision: podRevision(plan.Spec), naming.AnnotationAgentImage: plan.Image,
				}),
			},
			Spec: pod,
		},
	}}
}

func podSpec(plan Plan) corev1.PodSpec {
	downward := func(name, path string) corev1.EnvVar {
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
	}
	probe := func(period, failures int32) *corev1.Probe {
		return &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: naming.PathReady, Port: intstr.FromInt32(naming.PortProbe)}},
			PeriodSeconds: period, TimeoutSeconds: 3, FailureThreshold: failures,
		}
	}
	apart := func(weight int32, topology string) corev1.WeightedPodAffinityTerm {
		return corev1.WeightedPodAffinityTerm{Weight: weight, PodAffinityTerm: corev1.PodAffinityTerm{
			TopologyKey: topology, LabelSelector: &metav1.LabelSelector{MatchLabels: plan.selector()},
		}}
	}
	secret, given := naming.PoolerSecret(plan.Service), plan.Spec.Pod
	return corev1.PodSpec{
		ServiceAccountName:            plan.account(),
		EnableServiceLinks:            ptr.To(false),
		TerminationGracePeriodSeconds: ptr.To(int64(pooler.GracePeriod.Seconds())),
		// The image names a UID, and any other will do.
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: ptr.To(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		NodeSelector: given.NodeSelector, Tolerations: given.Tolerations,
		PriorityClassName: given.PriorityClassName, ImagePullSecrets: given.ImagePullSecrets,
		Affinity: &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
				apart(100, corev1.LabelHostname), apart(50, corev1.LabelTopologyZone),
			},
		}},
		Containers: []corev1.Container{{
			Name: naming.ContainerPooler, Image: plan.Image, ImagePullPolicy: corev1.PullIfNotPresent,
			Command: []string{"/" + naming.FileProgram, "pooler", "--secret=" + secret},
			Env: []corev1.EnvVar{
				downward(naming.EnvPodName, "metadata.name"),
				downward(naming.EnvPodNamespace, "metadata.namespace"),
				downward(naming.EnvPodUID, "metadata.uid"),
			},
			Ports: []corev1.ContainerPort{
				{Name: "postgres", ContainerPort: naming.PortPostgres}, {Name: "probe", ContainerPort: naming.PortProbe},
				{Name: naming.PortNameMetrics, ContainerPort: naming.PortMetrics},
			},
			Resources:                corev1.ResourceRequirements{Requests: plan.Spec.Resources.Requests, Limits: plan.Spec.Resources.Limits},
			ReadinessProbe:           probe(2, 3),
			LivenessProbe:            probe(15, 4),
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: ptr.To(false),
				ReadOnlyRootFilesystem:   ptr.To(true),
				Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
			VolumeMounts: []corev1.VolumeMount{
				{Name: "inputs", MountPath: naming.DirInputs, ReadOnly: true}, {Name: "run", MountPath: naming.DirRun},
			},
		}},
		Volumes: []corev1.Volume{
			{Name: "inputs", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{
				SecretName: secret, Items: []corev1.KeyToPath{{Key: naming.KeyPoolerConfig, Path: naming.KeyPoolerConfig}},
			}}},
			{Name: "run", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{
				Medium: corev1.StorageMediumMemory, SizeLimit: resource.NewQuantity(16<<20, resource.BinarySI),
			}}},
		},
	}
}
