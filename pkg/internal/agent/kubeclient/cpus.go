package kubeclient

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// AllottedCPUs is this container's CPU limit or else its request, rounded up. It is 0 if there is neither, or if the pod
// has not been read yet.
func (c *Client) AllottedCPUs() int { return c.pods.Get()[c.pod].cpus }

func allottedCPUs(pod *corev1.Pod) int {
	for _, container := range pod.Spec.Containers {
		if container.Name == naming.ContainerPostgres {
			return int(cmp.Or(container.Resources.Limits.Cpu().Value(), container.Resources.Requests.Cpu().Value()))
		}
	}
	return 0
}
