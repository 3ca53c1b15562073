// Package pgdatabase syncs PGDatabases. Each is a tenant of a PGCluster: it gets Secrets and poolers in its own
// namespace, and a database and roles that the agent of the cluster's primary creates.
package pgdatabase

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	eventrecord "k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/credentials"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
	"github.com/howdah-operator/howdah/pkg/internal/scraping"
)

// Options are the operator's settings.
type Options struct {
	// OneNamespace is set if the operator watches only one namespace, and so needs no namespace's labels.
	OneNamespace bool
	// Image is Howdah's own, which the poolers run.
	Image         string
	ClusterDomain string
	ResyncPeriod  time.Duration
	// DatabaseAccess lets Howdah create roles and databases.
	DatabaseAccess bool
	// LogIn, if set, replaces the trial login to PostgreSQL.
	LogIn func(context.Context, credentials.Login) error
}

// Controller syncs PGDatabases.
type Controller struct {
	// Queue syncs tenants. Inventory syncs clusters that have tenants, by asking each primary which databases exist.
	Queue, Inventory *reconcile.Queue

	clients kube.Clients
	caches  *kube.Caches
	options Options
	events  eventrecord.EventRecorder
	clock   clock.PassiveClock
	status  statusWriter

	kinds       kinds
	podMonitors scraping.PodMonitors
	namespaces  cache.SharedIndexInformer
	primaryOf   func(*v1alpha1.PGCluster) (primary, error)
	memberOf    func(*v1alpha1.PGCluster, string) (archiveReader, error)
	logIn       func(context.Context, credentials.Login) error

	// lifetime bounds the calls that outlast a sync.
	lifetime context.Context
	states   reconcile.ObjectStates[*tenantState]
	mutex    sync.Mutex
	shared   map[cache.ObjectName]*sharedState
}

// primary is the agent of a cluster's primary.
type primary interface {
	EnsureTenant(context.Context, agentapi.TenantRequest) (agentapi.TenantResponse, error)
	DropTenant(context.Context, agentapi.TenantIdentity) error
	SuspendTenant(context.Context, agentapi.TenantIdentity) error
	TenantSize(context.Context, agentapi.TenantIdentity) (agentapi.TenantSize, error)
	Tenancy(context.Context) (agentapi.Tenancy, error)
}

type kinds struct {
	accounts     reconcile.Kind[*corev1.ServiceAccount]
	roles        reconcile.Kind[*rbacv1.Role]
	bindings     reconcile.Kind[*rbacv1.RoleBinding]
	secrets      reconcile.Kind[*corev1.Secret]
	services     reconcile.Kind[*corev1.Service]
	statefulSets reconcile.Kind[*appsv1.StatefulSet]
	budgets      reconcile.Kind[*policyv1.PodDisruptionBudget]
	pods         reconcile.Kind[*corev1.Pod]
}

const (
	kindName  = "PGDatabase"
	byCluster = "cluster"
)

// New returns a controller that has started nothing. What it starts later ends with ctx.
func New(ctx context.Context, clients kube.Clients, caches *kube.Caches, events eventrecord.EventRecorder, options Options) *Controller {
	c := &Controller{
		clients: clients, caches: caches, options: options, events: events, clock: clock.RealClock{}, logIn: logIn,
		lifetime: ctx, shared: map[cache.ObjectName]*sharedState{},
		primaryOf: func(cluster *v1alpha1.PGCluster) (primary, error) {
			return caches.Agent(cluster, cluster.Status.Primary)
		},
		memberOf: func(cluster *v1alpha1.PGCluster, member string) (archiveReader, error) {
			return caches.Agent(cluster, member)
		},
		namespaces: kube.NewInformer(clients.Core.Namespaces(), &corev1.Namespace{}, func(*metav1.ListOptions) {}),
	}
	if options.LogIn != nil {
		c.logIn = options.LogIn
	}
	// The inventory's queue is "census" in metrics.
	c.Queue, c.Inventory = reconcile.NewQueue("pgdatabase", c.sync), reconcile.NewQueue("census", c.syncInventory)
	c.status = newStatusWriter(clients.Howdah, events)
	c.Queue.Panicked = c.status.ReportPanic

	scope := reconcile.Scope{Informers: caches.Managed, OwnerLabel: naming.LabelDatabase, OwnerKind: kindName, Enqueue: c.Queue.AddSoon}
	exact := func(paths ...string) reconcile.Rules { return reconcile.Rules{Exact: paths} }
	retained := reconcile.Rules{Retained: true}
	c.kinds = kinds{
		accounts: reconcile.NewKind(scope, "ServiceAccount", &corev1.ServiceAccount{}, clients.Core.ServiceAccounts, exact("automountServiceAccountToken")),
		roles:    reconcile.NewKind(scope, "Role", &rbacv1.Role{}, clients.RBAC.Roles, exact("rules")),
		bindings: reconcile.NewKind(scope, "RoleBinding", &rbacv1.RoleBinding{}, clients.RBAC.RoleBindings, exact("subjects")),
		secrets:  reconcile.NewKind(scope, "Secret", &corev1.Secret{}, clients.Core.Secrets, retained),
		services: reconcile.NewKind(scope, "Service", &corev1.Service{}, clients.Core.Services, exact("spec.selector", "spec.publishNotReadyAddresses")),
		statefulSets: reconcile.NewKind(scope, "StatefulSet", &appsv1.StatefulSet{}, clients.Apps.StatefulSets, reconcile.Rules{
			Exact: []string{"spec.updateStrategy", "spec.ordinals"}, Whole: []string{"spec.template"},
		}),
		budgets: reconcile.NewKind(scope, "PodDisruptionBudget", &policyv1.PodDisruptionBudget{}, clients.Policy.PodDisruptionBudgets, exact("spec")),
		// Pods belong to their StatefulSet. Like retained objects, they are found by label and never adopted.
		pods: reconcile.NewKind(scope, "Pod", &corev1.Pod{}, clients.Core.Pods, retained),
	}
	c.podMonitors = scraping.New(ctx, scope, clients.PodMonitors)
	c.watch()
	return c
}

// watch wakes tenants when they, their cluster, its certificate or token, or their namespace's labels change.
func (c *Controller) watch() {
	// These fail only on an informer that has been started.
	_ = c.caches.DatabaseInformer.AddIndexers(cache.Indexers{byCluster: func(object any) ([]string, error) {
		return []string{clusterKey(object.(*v1alpha1.PGDatabase)).String()}, nil
	}})
	reconcile.OnChange(c.caches.DatabaseInformer, func(database *v1alpha1.PGDatabase) {
		c.Queue.AddResource(database, database.Status.ObservedGeneration)
	})
	reconcile.OnRelevantChange(c.caches.DatabaseInformer, func(a, b *v1alpha1.PGDatabase) bool {
		return a.Generation == b.Generation && isPastPending(a) == isPastPending(b)
	},
		func(database *v1alpha1.PGDatabase) { c.Inventory.AddSoon(clusterKey(database)) })
	reconcile.OnRelevantChange(c.caches.ClusterInformer, func(a, b *v1alpha1.PGCluster) bool { return clusterStateOf(a) == clusterStateOf(b) },
		func(cluster *v1alpha1.PGCluster) {
			c.wakeTenants(cache.MetaObjectToName(cluster))
			c.Inventory.AddSoon(cache.MetaObjectToName(cluster))
		})
	reconcile.OnChange(c.caches.SecretInformer, func(secret *corev1.Secret) {
		cluster, _, _ := strings.Cut(secret.Name, ".")
		if secret.Name == naming.ServerSecret(cluster) || secret.Name == naming.AgentSecret(cluster) {
			c.wakeTenants(cache.NewObjectName(secret.Namespace, cluster))
		}
	})
	reconcile.OnRelevantChange(c.namespaces, func(a, b *corev1.Namespace) bool { return maps.Equal(a.Labels, b.Labels) },
		func(namespace *corev1.Namespace) {
			databases, _ := c.caches.DatabaseInformer.GetIndexer().ByIndex(cache.NamespaceIndex, namespace.Name) // the index is there
			for _, database := range databases {
				c.Queue.Add(cache.MetaObjectToName(database.(*v1alpha1.PGDatabase)))
			}
		})
}

func clusterKey(database *v1alpha1.PGDatabase) cache.ObjectName {
	ref := database.Spec.ClusterRef
	return cache.NewObjectName(cmp.Or(ref.Namespace, database.Namespace), ref.Name)
}

// tenantsOf lists the resources that refer to a cluster, admitted or not.
func (c *Controller) tenantsOf(cluster cache.ObjectName) []*v1alpha1.PGDatabase {
	found, _ := c.caches.DatabaseInformer.GetIndexer().ByIndex(byCluster, cluster.String()) // the index is there
	databases := make([]*v1alpha1.PGDatabase, len(found))
	for i, object := range found {
		databases[i] = object.(*v1alpha1.PGDatabase)
	}
	return databases
}

func (c *Controller) wakeTenants(cluster cache.ObjectName) {
	for _, database := range c.tenantsOf(cluster) {
		c.Queue.AddSoon(cache.MetaObjectToName(database))
	}
}

// Informers must be running, and have synced, before either queue runs.
func (c *Controller) Informers() []cache.SharedIndexInformer {
	k := &c.kinds
	informers := []cache.SharedIndexInformer{
		c.caches.DatabaseInformer, c.caches.ClusterInformer, k.accounts.Informer, k.roles.Informer, k.bindings.Informer,
		k.secrets.Informer, k.services.Informer, k.statefulSets.Informer, k.budgets.Informer, k.pods.Informer,
	}
	if !c.options.OneNamespace {
		informers = append(informers, c.namespaces)
	}
	return informers
}
