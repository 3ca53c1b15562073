package resources

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

const (
	// defaultID is the UID of postgres in the official images. It is fixed here so that it stays when the image changes.
	defaultID = 999
	// gracePeriodSeconds gives a primary time to checkpoint and switch over.
	gracePeriodSeconds = 60
	// program is where the init container puts Howdah's binary.
	program = naming.DirPrograms + "/" + naming.FileProgram
)

// PodSpec builds a member's pod.
func PodSpec(cluster *v1alpha1.PGCluster, in PodInputs, agentImage string) corev1.PodSpec {
	container := func(name, image string, command ...string) corev1.Container {
		return corev1.Container{
			Name: name, Image: image, Command: command,
			// A member must be able to restart while the registry is down.
			ImagePullPolicy: corev1.PullIfNotPresent,
			// Both containers get the same amounts, which keeps the pod's QoS class. That costs nothing, since they
			// never run together.
			Resources:                corev1.ResourceRequirements{Requests: in.Requests, Limits: in.Limits},
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
			SecurityContext:          restricted(ptr.To(true)),
		}
	}
	install := container(naming.ContainerInstall, agentImage, "/"+naming.FileProgram, "install", naming.DirPrograms)
	install.VolumeMounts = []corev1.VolumeMount{{Name: "programs", MountPath: naming.DirPrograms}}

	postgres := container(naming.ContainerPostgres, in.Image, program, "agent", "--cluster="+cluster.Name)
	// This is a flag, and not part of the shared configuration, so that a pod created before the edit does not use
	// huge pages that it never requested.
	if UsesHugePages(v1alpha1.Resources{Requests: in.Requests, Limits: in.Limits}) {
		postgres.Command = append(postgres.Command, "--huge-pages")
	}
	downward := func(name, path string) corev1.EnvVar {
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
	}
	postgres.Env = []corev1.EnvVar{
		downward(naming.EnvPodName, "metadata.name"),
		downward(naming.EnvPodNamespace, "metadata.namespace"),
		downward(naming.EnvPodUID, "metadata.uid"),
		downward(naming.EnvPodIP, "status.podIP"),
		{Name: "PGHOST", Value: naming.DirRun},
		{Name: "PGUSER", Value: "postgres"},
	}
	if !in.Limits.Memory().IsZero() {
		postgres.Env = append(postgres.Env, corev1.EnvVar{Name: naming.EnvMemoryLimit, ValueFrom: &corev1.EnvVarSource{
			ResourceFieldRef: &corev1.ResourceFieldSelector{Resource: "limits.memory", Divisor: resource.MustParse("1")},
		}})
	}
	postgres.Env, postgres.EnvFrom = append(postgres.Env, in.Env...), in.EnvFrom
	postgres.Ports = []corev1.ContainerPort{
		{Name: "postgres", ContainerPort: naming.PortPostgres},
		{Name: "agent", ContainerPort: naming.PortAgent},
		{Name: "probe", ContainerPort: naming.PortProbe},
		{Name: naming.PortNameMetrics, ContainerPort: naming.PortMetrics},
	}
	// There is no liveness or startup probe, because either could kill a long crash recovery.
	postgres.ReadinessProbe = &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: naming.PathReady, Port: intstr.FromInt32(naming.PortProbe)}},
		PeriodSeconds: 1, TimeoutSeconds: 3, FailureThreshold: 2,
	}
	postgres.VolumeMounts = []corev1.VolumeMount{{Name: naming.VolumeData, MountPath: naming.DirVolume}}
	if in.WALVolume {
		postgres.Command = append(postgres.Command, walFlag)
		postgres.VolumeMounts = append(postgres.VolumeMounts, corev1.VolumeMount{Name: naming.VolumeWAL, MountPath: naming.DirWAL})
	}
	postgres.VolumeMounts = slices.Concat(postgres.VolumeMounts, []corev1.VolumeMount{
		{Name: "programs", MountPath: naming.DirPrograms, ReadOnly: true},
		{Name: "programs", MountPath: "/etc/passwd", SubPath: naming.FilePasswd, ReadOnly: true},
		{Name: "inputs", MountPath: naming.DirInputs, ReadOnly: true},
		{Name: "run", MountPath: naming.DirRun},
		{Name: "shm", MountPath: "/dev/shm"},
		{Name: "tmp", MountPath: "/tmp"},
	}, in.VolumeMounts)

	security := podSecurity(in.SecurityContext, in.AssignedIDs)
	pod := corev1.PodSpec{
		ServiceAccountName:            cmp.Or(in.ServiceAccountName, naming.Account(cluster.Name)),
		EnableServiceLinks:            ptr.To(false),
		TerminationGracePeriodSeconds: ptr.To[int64](gracePeriodSeconds),
		SecurityContext:               security,
		ImagePullSecrets:              cluster.Spec.Pod.ImagePullSecrets,
		PriorityClassName:             in.PriorityClassName,
		NodeSelector:                  in.NodeSelector,
		Affinity:                      affinity(cluster.Name, in.Zone, in.Affinity),
		Tolerations:                   in.Tolerations,
		TopologySpreadConstraints:     spreadConstraints(cluster.Name, in.TopologySpreadConstraints),
		InitContainers:                withUserContainers(install, in.InitContainers),
		Containers:                    withUserContainers(postgres, in.Containers),
		Volumes:                       append(podVolumes(cluster, in.Limits, security.FSGroup != nil), in.Volumes...),
	}
	addExtensionImages(&pod, in.ExtensionImages)
	return pod
}

// restricted is what the restricted Pod Security Standard needs of a container.
func restricted(readOnlyRoot *bool) *corev1.SecurityContext {
	return &corev1.SecurityContext{
		AllowPrivilegeEscalation: ptr.To(false),
		ReadOnlyRootFilesystem:   readOnlyRoot,
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
}

// withUserContainers puts the user's containers after Howdah's own.
func withUserContainers(own corev1.Container, user []corev1.Container) []corev1.Container {
	all := []corev1.Container{own}
	for _, c := range user {
		c.SecurityContext = cmp.Or(c.SecurityContext, restricted(nil))
		all = append(all, c)
	}
	return all
}

// UsesHugePages reports whether PostgreSQL's shared memory is in huge pages, which the memory limit does not count.
func UsesHugePages(r v1alpha1.Resources) bool {
	return hasHugePages(r.Requests) || hasHugePages(r.Limits)
}

func hasHugePages(amounts corev1.ResourceList) bool {
	for name, amount := range amounts {
		if strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) && !amount.IsZero() {
			return true
		}
	}
	return false
}

func emptyDir(name string, medium corev1.StorageMedium, limit *resource.Quantity) corev1.Volume {
	source := &corev1.EmptyDirVolumeSource{Medium: medium, SizeLimit: limit}
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: source}}
}

// podVolumes are the volumes that last only as long as the pod.
func podVolumes(cluster *v1alpha1.PGCluster, limits corev1.ResourceList, hasGroup bool) []corev1.Volume {
	// Files in /dev/shm count against the memory limit and outlive the container. If they could fill the limit, every
	// restart would be killed for lack of memory.
	var shmLimit *resource.Quantity
	if limit := limits[corev1.ResourceMemory]; !limit.IsZero() {
		shmLimit = resource.NewQuantity(limit.Value()/2, resource.BinarySI)
	}
	mode := int32(0o444)
	if hasGroup {
		mode = 0o440
	}
	byName := func(name string) corev1.LocalObjectReference { return corev1.LocalObjectReference{Name: name} }
	return []corev1.Volume{
		emptyDir("programs", corev1.StorageMediumDefault, nil),
		{Name: "inputs", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
			DefaultMode: &mode,
			Sources: []corev1.VolumeProjection{
				{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: byName(naming.Config(cluster.Name))}},
				{Secret: &corev1.SecretProjection{LocalObjectReference: byName(naming.AgentSecret(cluster.Name))}},
				{Secret: &corev1.SecretProjection{LocalObjectReference: byName(naming.ServerSecret(cluster.Name))}},
				{Secret: &corev1.SecretProjection{LocalObjectReference: byName(naming.BackupSecret(cluster.Name)), Optional: ptr.To(true)}},
			},
		}}},
		emptyDir("run", corev1.StorageMediumMemory, resource.NewQuantity(16<<20, resource.BinarySI)),
		emptyDir("shm", corev1.StorageMediumMemory, shmLimit),
		emptyDir("tmp", corev1.StorageMediumDefault, nil),
	}
}

// podSecurity fills in what the restricted Pod Security Standard needs. It also fills in the user and group IDs,
// unless they are left to the platform: by a context that is present and empty, or by one without a user on a platform
// that assigns them.
func podSecurity(user *corev1.PodSecurityContext, assignedIDs bool) *corev1.PodSecurityContext {
	s := cmp.Or(user.DeepCopy(), &corev1.PodSecurityContext{})
	isEmpty := user != nil && equality.Semantic.DeepEqual(s, &corev1.PodSecurityContext{})
	if s.RunAsUser != nil || !isEmpty && !assignedIDs {
		s.RunAsUser = cmp.Or(s.RunAsUser, ptr.To[int64](defaultID))
		s.RunAsGroup = cmp.Or(s.RunAsGroup, s.RunAsUser)
		s.FSGroup = cmp.Or(s.FSGroup, s.RunAsGroup)
	}
	s.RunAsNonRoot = cmp.Or(s.RunAsNonRoot, ptr.To(true))
	s.SeccompProfile = cmp.Or(s.SeccompProfile, &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault})
	// Otherwise every mount walks the whole volume, and makes the data directory group-writable.
	s.FSGroupChangePolicy = cmp.Or(s.FSGroupChangePolicy, ptr.To(corev1.FSGroupChangeOnRootMismatch))
	return s
}
