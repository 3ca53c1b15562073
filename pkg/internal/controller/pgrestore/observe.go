package pgrestore

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// state is a cluster and its restores as one sync sees them. It is read-only, and its methods do no I/O.
type state struct {
	now time.Time
	// cluster is nil if it does not exist.
	cluster *v1alpha1.PGCluster
	// restores have not ended, and are oldest first.
	restores []*v1alpha1.PGRestore
	// pods are those of any restore into the cluster, by name.
	pods map[string]*corev1.Pod

	// blocker says why no restore can go on now. If there is none, primary and template are set.
	blocker  health.Problem
	primary  *corev1.Pod
	template *corev1.PodSpec

	answers answers
}

func hasEnded(restore *v1alpha1.PGRestore) bool {
	return restore.Status.Phase == v1alpha1.RestoreCompleted || restore.Status.Phase == v1alpha1.RestoreFailed
}

// restoresOf lists the restores under a key that have not ended.
func (c *Controller) restoresOf(key cache.ObjectName) (restores []*v1alpha1.PGRestore) {
	all, _ := c.caches.Restores.List(labels.Everything()) // a lister cannot fail
	for _, restore := range all {
		if hasEnded(restore) || restore.DeletionTimestamp != nil {
			continue
		}
		if c.keyOf(restore) == key {
			restores = append(restores, restore)
		}
	}
	slices.SortFunc(restores, func(a, b *v1alpha1.PGRestore) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Namespace+"/"+a.Name, b.Namespace+"/"+b.Name))
	})
	return restores
}

func (c *Controller) observe(key cache.ObjectName) *state {
	s := &state{now: c.clock.Now(), restores: c.restoresOf(key), pods: map[string]*corev1.Pod{}}
	// A lister fails only for an object that does not exist.
	s.cluster, _ = c.caches.Clusters.PGClusters(key.Namespace).Get(key.Name)
	pods, _ := c.caches.Pods.Pods(key.Namespace).List(labels.SelectorFromSet(labels.Set{
		naming.LabelCluster: key.Name, naming.LabelComponent: naming.ComponentRestore,
	}))
	for _, pod := range pods {
		s.pods[pod.Name] = pod
	}
	if s.cluster != nil {
		s.primary, _ = c.caches.Pods.Pods(key.Namespace).Get(s.cluster.Status.Primary)
		s.template = c.templateOf(s.cluster, s.cluster.Status.Primary)
	}
	s.blocker = s.findBlocker(key, c.options.DatabaseAccess)
	return s
}

func (s *state) findBlocker(key cache.ObjectName, databaseAccess bool) health.Problem {
	const reason = v1alpha1.ReasonClusterNotReady
	switch cluster := s.cluster; {
	case !databaseAccess:
		return health.Waiting(v1alpha1.ReasonTenantsDisabled, "The operator runs with --database-access=false, so it creates no database")
	case key.Name == "":
		return health.Waiting(v1alpha1.ReasonClusterNotFound,
			"The PGDatabase does not exist, or has no cluster that admits this namespace. Check spec.databaseRef, and that resource's status")
	case cluster == nil || cluster.DeletionTimestamp != nil:
		return health.Waiting(v1alpha1.ReasonClusterNotFound, "PGCluster %s does not exist", key.Name)
	case cluster.Spec.Hibernated:
		return health.Waiting(reason, "PGCluster %s is hibernated", key.Name)
	case cluster.Spec.Paused:
		return health.Waiting(reason, "PGCluster %s is paused", key.Name)
	case cluster.Spec.Standby != nil:
		return health.Waiting(reason, "PGCluster %s is a standby cluster, and takes no writes", key.Name)
	case s.primary == nil || s.primary.Status.PodIP == "" || s.template == nil ||
		!meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ConditionAvailable):
		return health.Waiting(reason, "PGCluster %s is not Available", key.Name)
	}
	return health.Problem{}
}
