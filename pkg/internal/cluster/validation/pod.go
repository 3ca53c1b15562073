package validation

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/accounts"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// maxPodBytes leaves room for several revisions of the pod's inputs in a StatefulSet's annotations, which Kubernetes
// limits to 256 KiB.
const maxPodBytes = 64 << 10

// Pod checks that spec.pod uses no name, path or label that Howdah needs. Kubernetes would accept most such
// conflicts, and one side would silently win.
func Pod(cluster *v1alpha1.PGCluster) field.ErrorList {
	pod, path := &cluster.Spec.Pod, specPath.Child("pod")
	errs := slices.Concat(
		checkEntries(path.Child("labels"), pod.Labels, resources.CheckLabel),
		checkEntries(path.Child("annotations"), pod.Annotations, resources.CheckAnnotation),
		extensionImages(&cluster.Spec),
	)
	if encodedSize(pod)+encodedSize(cluster.Spec.Racks) > maxPodBytes {
		errs = append(errs, invalid(path, "takes more than %d KiB as JSON, with spec.racks. Move long values to a ConfigMap",
			maxPodBytes>>10)...)
	}

	// With a memory limit, the pod has every environment variable that Howdah can set.
	limits := corev1.ResourceList{corev1.ResourceMemory: *resource.NewQuantity(1, resource.BinarySI)}
	own := resources.PodSpec(cluster, resources.PodInputs{Limits: limits, WALVolume: cluster.Spec.Storage.WAL != nil}, "")
	postgres := own.Containers[0]
	checkReserved := func(child string, used, reserved []string) {
		for _, name := range used {
			if slices.Contains(reserved, name) {
				errs = append(errs, invalid(path.Child(child), "Howdah uses %q itself. Choose something other than %s",
					name, strings.Join(reserved, ", "))...)
			}
		}
	}
	containerName := func(c corev1.Container) string { return c.Name }
	volumeName := func(v corev1.Volume) string { return v.Name }
	roleName := func(v resources.Volume) string { return string(v.Role) }
	envName := func(e corev1.EnvVar) string { return e.Name }
	mountPath := func(m corev1.VolumeMount) string { return m.MountPath }
	containers := []string{naming.ContainerPostgres, naming.ContainerInstall}
	volumes := slices.Concat(keysOf(own.Volumes, volumeName), keysOf(resources.Volumes(&cluster.Spec), roleName))
	checkReserved("containers", keysOf(pod.Containers, containerName), containers)
	checkReserved("initContainers", keysOf(pod.InitContainers, containerName), containers)
	checkReserved("volumes", keysOf(pod.Volumes, volumeName), append(volumes, naming.VolumeFormer))
	checkReserved("env", keysOf(pod.Env, envName), keysOf(postgres.Env, envName))
	checkReserved("volumeMounts", keysOf(pod.VolumeMounts, mountPath), keysOf(postgres.VolumeMounts, mountPath))
	return errs
}

// PodCanRun foresees a pod that will not run, before a rollout has deleted a member's pod to make room for it. templates
// are those of the cluster's StatefulSets. What they have already is not refused, since the cluster may well work: an
// admission webhook can add a volume, or raise a limit.
func PodCanRun(cluster *v1alpha1.PGCluster, templates []corev1.PodSpec) field.ErrorList {
	volumeName := func(v corev1.Volume) string { return v.Name }
	own := resources.PodSpec(cluster, resources.PodInputs{}, "")
	volumes := keysOf(slices.Concat(own.Volumes, cluster.Spec.Pod.Volumes), volumeName)
	for _, volume := range resources.Volumes(&cluster.Spec) {
		volumes = append(volumes, string(volume.Role))
	}
	errs := checkMemoryLimit(&cluster.Spec)
	for _, template := range templates {
		declared := keysOf(template.Volumes, volumeName)
		for _, c := range slices.Concat(template.InitContainers, template.Containers) {
			if c.Name == naming.ContainerPostgres && c.Resources.Limits.Memory().Equal(*memoryLimit(&cluster.Spec)) {
				errs = nil
			}
			for _, mount := range c.VolumeMounts {
				if !slices.Contains(declared, mount.Name) {
					volumes = append(volumes, mount.Name)
				}
			}
		}
	}
	return append(errs, checkMounts(&cluster.Spec.Pod, volumes)...)
}

// checkMounts refuses a mount of a volume that the pod lacks.
func checkMounts(pod *v1alpha1.Pod, volumes []string) (errs field.ErrorList) {
	check := func(path *field.Path, container, volume string) {
		if !slices.Contains(volumes, volume) {
			errs = append(errs, invalid(path.Child("name"), "container %s mounts the volume %q, which the pod does not have. "+
				"Add it to spec.pod.volumes, or mount data or run", container, volume)...)
		}
	}
	checkContainer := func(path *field.Path, c corev1.Container) {
		for i, mount := range c.VolumeMounts {
			check(path.Child("volumeMounts").Index(i), c.Name, mount.Name)
		}
		for i, device := range c.VolumeDevices {
			check(path.Child("volumeDevices").Index(i), c.Name, device.Name)
		}
	}
	path := specPath.Child("pod")
	checkContainer(path, corev1.Container{Name: naming.ContainerPostgres, VolumeMounts: pod.VolumeMounts})
	for i, c := range pod.InitContainers {
		checkContainer(path.Child("initContainers").Index(i), c)
	}
	for i, c := range pod.Containers {
		checkContainer(path.Child("containers").Index(i), c)
	}
	return errs
}

// ServiceAccount checks the annotations for the agents' ServiceAccount.
func ServiceAccount(spec *v1alpha1.PGClusterSpec) field.ErrorList {
	return checkEntries(specPath.Child("serviceAccount", "annotations"), spec.ServiceAccount.Annotations,
		resources.CheckAnnotation)
}

// AccountName checks that the members may run under the account that the spec names, if that has been looked up.
func AccountName(cluster *v1alpha1.PGCluster, set accounts.Set) field.ErrorList {
	name := resources.AccountName(cluster)
	if _, lookedUp := set.Found[name]; !lookedUp || set.Refusal(name) == "" {
		return nil
	}
	return invalid(specPath.Child("serviceAccount", "name"), "%s", set.Refusal(name))
}

// Resources checks that no request exceeds its limit. The operator leaves this to the API server, which finds it only
// once it is given a pod, so Cluster does not include it.
func Resources(r v1alpha1.Resources) (errs field.ErrorList) {
	for _, name := range slices.Sorted(maps.Keys(r.Limits)) {
		if request, limit := r.Requests[name], r.Limits[name]; request.Cmp(limit) > 0 {
			path := specPath.Child("resources", "requests", string(name))
			errs = append(errs, invalid(path, "must not be more than its limit, %s", &limit)...)
		}
	}
	return errs
}

func checkEntries(path *field.Path, entries map[string]string, check func(key, value string) string) (errs field.ErrorList) {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if cause := check(key, entries[key]); cause != "" {
			errs = append(errs, invalid(path.Key(strconv.Quote(health.Clip(key, 320))), "%s", cause)...)
		}
	}
	return errs
}

func encodedSize[T any](value T) int {
	text, _ := json.Marshal(value) // it came from JSON
	return len(text)
}

func keysOf[T any](items []T, key func(T) string) []string {
	keys := make([]string, len(items))
	for i, item := range items {
		keys[i] = key(item)
	}
	return keys
}
