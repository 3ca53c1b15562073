// Package pgrestore restores the database or table that each PGRestore asks for. The primary checks a request, a pod in the
// cluster's namespace carries it out, and the primary drops whatever that pod leaves half loaded.
//
// The primary is told of all the pods that may load into it at once, so the queue's key is a cluster's name, and one
// sync handles all its restores. A key without a name stands for the restores of a namespace that lead to no cluster.
package pgrestore

import (
	"context"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	appslisters "k8s.io/client-go/listers/apps/v1"
	"k8s.io/client-go/tools/cache"
	eventrecord "k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// Options are the operator's settings, and what the controller of tenants knows.
type Options struct {
	// DatabaseAccess lets Howdah create roles and databases.
	DatabaseAccess bool
	// AdmittingCluster returns a tenant's cluster, or nil if that does not exist or does not admit the tenant.
	AdmittingCluster func(*v1alpha1.PGDatabase) *v1alpha1.PGCluster
	// TenantInformers are those that AdmittingCluster reads.
	TenantInformers []cache.SharedIndexInformer
}

// Controller syncs PGRestores.
type Controller struct {
	Queue *reconcile.Queue

	clients      kube.Clients
	caches       *kube.Caches
	options      Options
	events       eventrecord.EventRecorder
	clock        clock.PassiveClock
	status       statusWriter
	statefulSets cache.SharedIndexInformer
	agent        func(cluster *v1alpha1.PGCluster, member string) (agent, error)

	// lifetime bounds the calls that outlast a sync.
	lifetime context.Context
	mutex    sync.Mutex
	pollers  map[cache.ObjectName]*poller
}

// agent is the part of a member's agent that this controller calls.
type agent interface {
	PlanPartial(context.Context, agentapi.PartialRestore) (agentapi.PartialPlan, error)
	AdmitPartial(context.Context, agentapi.PartialAdmission) (agentapi.PartialState, error)
	EndSessions(context.Context, agentapi.EndSessionsRequest) error
}

// New returns a controller that has started nothing. What it starts later ends with ctx.
func New(ctx context.Context, clients kube.Clients, caches *kube.Caches, events eventrecord.EventRecorder, options Options) *Controller {
	c := &Controller{
		clients: clients, caches: caches, options: options, events: events, clock: clock.RealClock{}, lifetime: ctx,
		status: newStatusWriter(clients.Howdah, events), pollers: map[cache.ObjectName]*poller{},
		statefulSets: kube.ManagedInformer(caches.Managed, &appsv1.StatefulSet{}, clients.Apps.StatefulSets),
		agent:        func(cluster *v1alpha1.PGCluster, member string) (agent, error) { return caches.Agent(cluster, member) },
	}
	c.Queue = reconcile.NewQueue("pgrestore", c.sync)
	c.Queue.Panicked = c.reportPanic
	// A key is synced every second while it has work, and so needs no watch of its cluster.
	reconcile.OnChange(caches.RestoreInformer, func(restore *v1alpha1.PGRestore) {
		if !hasEnded(restore) {
			c.Queue.Add(c.keyOf(restore))
			c.Queue.Add(dispatchKey)
		}
	})
	reconcile.OnChange(caches.PodInformer, func(pod *corev1.Pod) {
		if pod.Labels[naming.LabelComponent] == naming.ComponentRestore {
			c.Queue.Add(cache.NewObjectName(pod.Namespace, pod.Labels[naming.LabelCluster]))
		}
	})
	return c
}

// Informers must be running, and have synced, before the queue runs.
func (c *Controller) Informers() []cache.SharedIndexInformer {
	return append([]cache.SharedIndexInformer{
		c.caches.RestoreInformer, c.caches.ClusterInformer, c.caches.DatabaseInformer, c.caches.PodInformer, c.caches.SecretInformer, c.statefulSets,
	}, c.options.TenantInformers...)
}

// dispatchKey has the key of each restore synced. That of a tenant's restore changes with the tenant, its cluster and its
// namespace.
var dispatchKey = cache.ObjectName{}

func (c *Controller) dispatch() (next time.Time) {
	all, _ := c.caches.Restores.List(labels.Everything()) // a lister cannot fail
	for _, restore := range all {
		if !hasEnded(restore) {
			c.Queue.Add(c.keyOf(restore))
			next = c.clock.Now().Add(retryDelay)
		}
	}
	return next
}

// keyOf is the key that a restore is synced under.
func (c *Controller) keyOf(restore *v1alpha1.PGRestore) cache.ObjectName {
	if ref := restore.Spec.ClusterRef; ref != nil {
		return cache.NewObjectName(restore.Namespace, ref.Name)
	}
	tenant, err := c.caches.Databases.PGDatabases(restore.Namespace).Get(restore.Spec.DatabaseRef.Name)
	if err == nil && tenant.DeletionTimestamp == nil {
		if cluster := c.options.AdmittingCluster(tenant); cluster != nil {
			return cache.MetaObjectToName(cluster)
		}
	}
	return cache.NewObjectName(restore.Namespace, "")
}

// templateOf is the spec from which a member's pod is made, or nil. The pod's own has what admission has added.
func (c *Controller) templateOf(cluster *v1alpha1.PGCluster, member string) *corev1.PodSpec {
	rack, _, _ := naming.ParseMember(cluster.Name, member)
	sets := appslisters.NewStatefulSetLister(c.statefulSets.GetIndexer()).StatefulSets(cluster.Namespace)
	set, err := sets.Get(naming.StatefulSet(cluster.Name, rack))
	if err != nil {
		return nil
	}
	return &set.Spec.Template.Spec
}
