//go:build lab

package harness

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

// DetectionTimeout sets spec.failover.detectionTimeoutSeconds.
func DetectionTimeout(seconds int32) Option {
	return func(spec *v1alpha1.PGClusterSpec) { spec.Failover.DetectionTimeoutSeconds = seconds }
}

// CPULimit gives each member that CPU limit, and the same request.
func CPULimit(limit resource.Quantity) Option {
	return func(spec *v1alpha1.PGClusterSpec) {
		if spec.Resources.Limits == nil {
			spec.Resources.Limits = corev1.ResourceList{}
		}
		spec.Resources.Limits[corev1.ResourceCPU] = limit
		delete(spec.Resources.Requests, corev1.ResourceCPU)
	}
}

// Saturate loads the CPU and the disk from inside each member's container, where no cgroup shields the agent from it.
// The workers end by themselves, or with the pod.
func (c *Cluster) Saturate(period time.Duration) {
	const (
		spin  = "while :; do :; done"
		write = "while dd if=/dev/zero of=/var/lib/howdah/load bs=1M count=128 conv=fsync,notrunc status=none; do :; done; exit 1"
	)
	ctx, cancel := context.WithTimeout(c.Context(), period+Patience)
	defer cancel()
	var workers errgroup.Group
	for _, pod := range c.Pods() {
		for _, script := range []string{spin, spin, write} {
			workers.Go(func() error {
				// timeout exits with 124 only if the worker lasted the whole period.
				_, err := c.Kubectl(ctx, "", "exec", pod.Name, "--container="+Container, "--",
					"sh", "-c", `timeout "$1" sh -c "$2"; [ $? = 124 ]`, "sh", fmt.Sprintf("%.1f", period.Seconds()+0.1), script)
				return err
			})
		}
	}
	c.Must(workers.Wait())
}
