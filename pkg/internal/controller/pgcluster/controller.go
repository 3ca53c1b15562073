// Package pgcluster is the controller of PGClusters. It reads a cluster's objects, asks the packages under cluster/ what
// they should be, writes the difference, and calls agents. It takes no part in failover.
//
// Start at Controller.sync, and at runSubsystems for the order of the steps and what each one reads.
package pgcluster

import (
	"context"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	eventrecord "k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/status"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
	"github.com/howdah-operator/howdah/pkg/internal/scraping"
)

// Options are the operator's settings.
type Options struct {
	// AgentImage is Howdah's own image.
	AgentImage    string
	ClusterDomain string
	ResyncPeriod  time.Duration
	// IssueCertificates is the feature gate AutomaticTLSCertificates.
	IssueCertificates bool
	// DatabaseAccess lets Howdah manage the roles and databases of a spec.
	DatabaseAccess bool
	// PlatformAssignsIDs, if set, reports whether pods get their user and group IDs from the platform.
	PlatformAssignsIDs func(context.Context) (bool, error)
}

// Controller syncs PGClusters.
type Controller struct {
	Queue *reconcile.Queue

	clients kube.Clients
	caches  *kube.Caches
	options Options
	events  eventrecord.EventRecorder
	clock   clock.PassiveClock
	status  reconcile.StatusWriter[*v1alpha1.PGCluster, v1alpha1.PGClusterStatus, *v1alpha1.PGClusterStatus]

	kinds       kinds
	podMonitors scraping.PodMonitors
	nodeZones   *lru.Cache
	askAgent    func(context.Context, *agentapi.StatusClient) (agentapi.Status, error)
	askPrimary  func(context.Context, *v1alpha1.PGCluster, primaryRequest) error
	// afterFunc is time.AfterFunc, and returns the timer's Stop.
	afterFunc func(time.Duration, func()) (stop func() bool)

	// lifetime bounds the watches and calls that outlast a sync.
	lifetime   context.Context
	perCluster reconcile.ObjectStates[*perCluster]
	// masking is held while masked copies are counted and one is created.
	masking sync.Mutex
}

type kinds struct {
	accounts     reconcile.Kind[*corev1.ServiceAccount]
	roles        reconcile.Kind[*rbacv1.Role]
	bindings     reconcile.Kind[*rbacv1.RoleBinding]
	configMaps   reconcile.Kind[*corev1.ConfigMap]
	services     reconcile.Kind[*corev1.Service]
	ingresses    reconcile.Kind[*networkingv1.Ingress]
	statefulSets reconcile.Kind[*appsv1.StatefulSet]
	budgets      reconcile.Kind[*policyv1.PodDisruptionBudget]
	secrets      reconcile.Kind[*corev1.Secret]
	leases       reconcile.Kind[*coordinationv1.Lease]
	claims       reconcile.Kind[*corev1.PersistentVolumeClaim]
	pods         reconcile.Kind[*corev1.Pod]
	// transfers are the claims in a source's namespace for branches in others.
	transfers reconcile.Kind[*corev1.PersistentVolumeClaim]
}

const kindName = "PGCluster"

// New returns a controller that has started nothing. What it starts later ends with ctx.
func New(ctx context.Context, clients kube.Clients, caches *kube.Caches, events eventrecord.EventRecorder,
	options Options) *Controller {
	c := &Controller{
		clients: clients, caches: caches, options: options, events: events, clock: clock.RealClock{},
		nodeZones: lru.New(5000), lifetime: ctx,
		afterFunc: func(d time.Duration, f func()) func() bool { return time.AfterFunc(d, f).Stop },
	}
	c.status.Recorder, c.status.Events = events, status.Events
	c.status.Client = func(namespace string) reconcile.StatusClient[*v1alpha1.PGCluster] {
		return clients.Howdah.HowdahV1alpha1().PGClusters(namespace)
	}
	c.status.Fields = func(cluster *v1alpha1.PGCluster) (*v1alpha1.PGClusterStatus, *int64, *[]metav1.Condition) {
		return &cluster.Status, &cluster.Status.ObservedGeneration, &cluster.Status.Conditions
	}
	c.askAgent, c.askPrimary = askForStatus, c.sendToPrimary
	c.Queue = reconcile.NewQueue("pgcluster", c.sync)
	c.Queue.Panicked = c.status.ReportPanic
	reconcile.OnChange(caches.ClusterInformer, func(cluster *v1alpha1.PGCluster) {
		c.Queue.AddResource(cluster, cluster.Status.ObservedGeneration)
	})
	// Status names a backup after its PGBackup, which may get the backup's ID after the cluster has.
	reconcile.OnChange(caches.BackupInformer, func(backup *v1alpha1.PGBackup) {
		if backup.Status.ID != "" {
			c.Queue.AddSoon(cache.NewObjectName(backup.Namespace, backup.Spec.ClusterRef.Name))
		}
	})

	scope := reconcile.Scope{Informers: caches.Managed, OwnerLabel: naming.LabelCluster, OwnerKind: kindName, Enqueue: c.Queue.AddSoon}
	exact := func(paths ...string) reconcile.Rules { return reconcile.Rules{Exact: paths} }
	retained := reconcile.Rules{Retained: true}
	c.kinds = kinds{
		accounts: reconcile.NewKind(scope, "ServiceAccount", &corev1.ServiceAccount{}, clients.Core.ServiceAccounts,
			exact("automountServiceAccountToken")),
		roles:      reconcile.NewKind(scope, "Role", &rbacv1.Role{}, clients.RBAC.Roles, exact("rules")),
		bindings:   reconcile.NewKind(scope, "RoleBinding", &rbacv1.RoleBinding{}, clients.RBAC.RoleBindings, exact("subjects")),
		configMaps: reconcile.NewKind(scope, "ConfigMap", &corev1.ConfigMap{}, clients.Core.ConfigMaps, reconcile.Rules{}),
		services: reconcile.NewKind(scope, "Service", &corev1.Service{}, clients.Core.Services,
			exact("spec.selector", "spec.publishNotReadyAddresses", "spec.loadBalancerSourceRanges")),
		ingresses: reconcile.NewKind(scope, "Ingress", &networkingv1.Ingress{}, clients.Networking.Ingresses,
			exact("spec.rules", "spec.tls")),
		statefulSets: reconcile.NewKind(scope, "StatefulSet", &appsv1.StatefulSet{}, clients.Apps.StatefulSets, reconcile.Rules{
			Exact: []string{"spec.updateStrategy", "spec.ordinals"}, Whole: []string{"spec.template"},
			Immutable: []string{"spec.volumeClaimTemplates"},
		}),
		budgets: reconcile.NewKind(scope, "PodDisruptionBudget", &policyv1.PodDisruptionBudget{},
			clients.Policy.PodDisruptionBudgets,
			exact("spec")),
		secrets: reconcile.NewKind(scope, "Secret", &corev1.Secret{}, clients.Core.Secrets, retained),
		leases:  reconcile.NewKind(scope, "Lease", &coordinationv1.Lease{}, clients.Coordination.Leases, retained),
		claims:  reconcile.NewKind(scope, "Claim", &corev1.PersistentVolumeClaim{}, clients.Core.PersistentVolumeClaims, retained),
		// Pods belong to their StatefulSets. Like retained objects, they are found by label and never adopted.
		pods: reconcile.NewKind(scope, "Pod", &corev1.Pod{}, clients.Core.Pods, retained),
	}
	ofSource := reconcile.Scope{Informers: caches.Managed, OwnerLabel: naming.LabelInterimCopyOf, Enqueue: c.Queue.AddSoon}
	c.kinds.transfers = reconcile.NewKind(ofSource, "Claim", &corev1.PersistentVolumeClaim{}, clients.Core.PersistentVolumeClaims, retained)
	c.watchBranches()
	c.podMonitors = scraping.New(ctx, scope, clients.PodMonitors)
	c.kinds.secrets.Recognize = func(_ string, secret *corev1.Secret) bool { return resources.KeysIn(secret) != nil }
	c.kinds.leases.Recognize = isLeaseOf
	return c
}

// Informers must be running, and have synced, before the queue runs.
func (c *Controller) Informers() []cache.SharedIndexInformer {
	k := &c.kinds
	return []cache.SharedIndexInformer{
		c.caches.ClusterInformer, k.ingresses.Informer, k.accounts.Informer, k.roles.Informer, k.bindings.Informer,
		k.configMaps.Informer, k.services.Informer, k.statefulSets.Informer, k.budgets.Informer,
		k.secrets.Informer, k.leases.Informer, k.claims.Informer, k.pods.Informer,
	}
}
