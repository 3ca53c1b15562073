// Package pooling keeps the Kubernetes objects of each set of poolers, a cluster's or a tenant's.
package pooling

import (
	"context"
	"errors"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/parameters"
	"github.com/howdah-operator/howdah/pkg/internal/pki"
	"github.com/howdah-operator/howdah/pkg/internal/pooler"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// Plan is a set of poolers as it should be.
type Plan struct {
	// Spec is nil for none.
	Spec *v1alpha1.Pooler
	// Name is that of an entry in spec.poolers, and empty for spec.pooler.
	Name string
	// Standbys sends clients to the standbys, and not to the primary.
	Standbys bool
	Expose   v1alpha1.ExposedService
	// Neighbours counts the pods of other sets that share the logins' connection limits.
	Neighbours int32
	// Service is the name that clients use, in Namespace. Labels are those of the poolers' owner.
	Service, Namespace string
	Labels             map[string]string
	// ApplyService, if set, takes the place of Apply for that Service, whose name may have to be waited for.
	ApplyService func(context.Context, *reconcile.Objects[*corev1.Service], *corev1.Service) error
	// PodMetadata is added to the template, and is no part of the pods' revision.
	PodMetadata metav1.ObjectMeta

	Cluster *v1alpha1.PGCluster
	// AgentToken is the cluster's. Only a key that is derived from it reaches the poolers.
	AgentToken string
	// ClusterCA verifies PostgreSQL.
	ClusterCA []byte
	// Certificate is shown to clients. Without it, the poolers get a CA of their own. They trust whatever the cluster's
	// CA has signed, so no tenant may hold such a certificate.
	Certificate *pki.Pair

	// Database is the only one to serve, if set, and ConnectionLimit is its limit, if above zero.
	Database        string
	ConnectionLimit int32
	Logins          []Login
	// LookUp also admits the roles that were made with SQL, which are all that are not in Logins or Excluded. It lets the
	// poolers read those roles' verifiers, so it is never set for a tenant.
	LookUp   bool
	Excluded []string

	// Image is Howdah's own.
	Image, ClusterDomain string
	// Events tell why a pod is missing.
	Events coreclient.EventsGetter
	Now    time.Time
}

// Login is a role that may connect through the poolers.
type Login struct {
	Name, Password string
	// MemberOf lists all the roles that it is a member of, for access rules that name a group.
	MemberOf []string
	// ConnectionLimit is the role's, if above zero.
	ConnectionLimit int32
}

// State is a set of poolers as a sync left it.
type State struct {
	Progress health.Problem
	// Status is nil if there should be no poolers.
	Status *v1alpha1.PoolerStatus
	// CA verifies poolers that have a CA of their own.
	CA []byte
	// Loaded is set once there is a ready pooler, and all that clients can reach run this plan.
	Loaded bool
}

// Objects are an owner's objects of the kinds that poolers have.
type Objects struct {
	Accounts     *reconcile.Objects[*corev1.ServiceAccount]
	Roles        *reconcile.Objects[*rbacv1.Role]
	Bindings     *reconcile.Objects[*rbacv1.RoleBinding]
	Secrets      *reconcile.Objects[*corev1.Secret]
	Services     *reconcile.Objects[*corev1.Service]
	StatefulSets *reconcile.Objects[*appsv1.StatefulSet]
	Budgets      *reconcile.Objects[*policyv1.PodDisruptionBudget]
	Pods         *reconcile.Objects[*corev1.Pod]
}

// Take moves the poolers' objects out of the owner's, so that neither side prunes the other's.
func (o Objects) Take() Objects {
	return Objects{
		Accounts: take(o.Accounts), Roles: take(o.Roles), Bindings: take(o.Bindings), Secrets: take(o.Secrets).Owned(),
		Services: take(o.Services), StatefulSets: take(o.StatefulSets), Budgets: take(o.Budgets), Pods: take(o.Pods),
	}
}

func take[T reconcile.Object](from *reconcile.Objects[T]) *reconcile.Objects[T] {
	taken := *from
	taken.Items = maps.Clone(from.Items)
	isPoolers := func(_ string, object T) bool {
		component := object.GetLabels()[naming.LabelComponent]
		return component == naming.ComponentPooler || component == naming.ComponentNamedPooler
	}
	maps.DeleteFunc(taken.Items, func(name string, object T) bool { return !isPoolers(name, object) })
	maps.DeleteFunc(from.Items, isPoolers)
	return &taken
}

// Sync brings the objects of one set in line with the plan. Even with an error, the state is true.
func (o Objects) Sync(ctx context.Context, plan Plan) (State, error) {
	if plan.Spec == nil {
		return State{}, o.remove(ctx)
	}
	state := State{Status: o.Status(plan)}
	size := o.size(plan)
	_, invalid := parameters.ReadPooler(plan.Name, plan.Spec)
	revision, errConfig := o.applyConfig(ctx, plan, size, &state)
	errConfig = errors.Join(health.InvalidSpec(invalid), errConfig)
	accountUsable, errAccess := o.syncAccess(ctx, plan, size, &state)
	clients, peers := desiredServices(plan)
	err := errors.Join(errAccess,
		o.applyService(ctx, plan, clients), o.Services.Apply(ctx, peers), o.Budgets.Apply(ctx, desiredBudget(plan)))
	if o.Secrets.Items[naming.PoolerSecret(plan.Service)] == nil {
		return state, errors.Join(errConfig, err)
	}
	set := desiredStatefulSet(plan)
	if !accountUsable {
		// The poolers can still be scaled. None is replaced, since the template is not of the spec's revision.
		have := o.StatefulSets.Items[set.Name]
		if have == nil {
			return state, errors.Join(errConfig, err)
		}
		set.Spec.Template = *have.Spec.Template.DeepCopy()
	}
	errSet := o.StatefulSets.Apply(ctx, set)
	if errSet == nil {
		errSet = errors.Join(o.assess(ctx, plan, revision, &state), o.roll(ctx, plan, &state))
	}
	return state, errors.Join(errConfig, err, errSet)
}

func (o Objects) applyService(ctx context.Context, plan Plan, service *corev1.Service) error {
	if plan.ApplyService != nil {
		return plan.ApplyService(ctx, o.Services, service)
	}
	return o.Services.Apply(ctx, service)
}

// remove lets the pods drain with their Secret and their permissions still in place.
func (o Objects) remove(ctx context.Context) error {
	err := errors.Join(o.StatefulSets.Prune(ctx), o.Budgets.Prune(ctx))
	if err != nil || len(o.Pods.Items) > 0 {
		return err
	}
	return errors.Join(o.Services.Prune(ctx), o.Secrets.Prune(ctx), o.Bindings.Prune(ctx), o.Roles.Prune(ctx), o.Accounts.Prune(ctx))
}

// replicas is the number of pods that there should be.
func (p Plan) replicas() int32 {
	if p.Cluster.Spec.Hibernated {
		return 0
	}
	return p.Spec.Replicas
}

// size counts the pods that are on their way out too, which still have connections and get cancel requests.
func (o Objects) size(plan Plan) int32 {
	const most = 16
	for size := int32(most); size > plan.Spec.Replicas; size-- {
		if o.Pods.Items[naming.PoolerPod(plan.Service, size-1)] != nil {
			return size
		}
	}
	return plan.Spec.Replicas
}

func perPod(spec *v1alpha1.Pooler, limit, pods int32) int32 {
	if part := pooler.Share(limit, pods); part > 0 {
		return min(part, spec.ServerConnections)
	}
	return spec.ServerConnections
}

// MostConnections is how many connections a set of poolers may open to one database with that limit, or with none if
// it is zero.
func MostConnections(spec *v1alpha1.Pooler, connectionLimit int32) int32 {
	if spec == nil {
		return 0
	}
	return spec.Replicas * perPod(spec, connectionLimit, spec.Replicas)
}
