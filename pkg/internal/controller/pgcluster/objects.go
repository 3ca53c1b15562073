package pgcluster

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pooling"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// A cluster's objects of one kind.
type (
	accountSet   = *reconcile.Objects[*corev1.ServiceAccount]
	claimSet     = *reconcile.Objects[*corev1.PersistentVolumeClaim]
	configMapSet = *reconcile.Objects[*corev1.ConfigMap]
	leaseSet     = *reconcile.Objects[*coordinationv1.Lease]
	podSet       = *reconcile.Objects[*corev1.Pod]
	secretSet    = *reconcile.Objects[*corev1.Secret]
	serviceSet   = *reconcile.Objects[*corev1.Service]
)

// objects are all of a cluster's objects. Applying one updates it here, so later subsystems see that it exists.
type objects struct {
	owner *reconcile.Owner
	access
	workload
	configMaps configMapSet
	secrets    secretSet
	claims     claimSet
	services   serviceSet
	ingresses  *reconcile.Objects[*networkingv1.Ingress]
	budgets    *reconcile.Objects[*policyv1.PodDisruptionBudget]
	// poolers are kept apart from the rest, so that no other subsystem prunes them.
	poolers pooling.Objects
}

// access are the objects that give agents their permissions.
type access struct {
	accounts accountSet
	roles    *reconcile.Objects[*rbacv1.Role]
	bindings *reconcile.Objects[*rbacv1.RoleBinding]
}

// workload are the objects that decide whether a member can be taken down.
type workload struct {
	leases       leaseSet
	statefulSets *reconcile.Objects[*appsv1.StatefulSet]
	pods         podSet
}

// getObjects reads a cluster's objects from the caches, and adopts orphans. With an error, it returns what it could get.
func (c *Controller) getObjects(ctx context.Context, cluster *v1alpha1.PGCluster, applied reconcile.Applied) (*objects, error) {
	owner := &reconcile.Owner{
		Object: cluster, Kind: v1alpha1.SchemeGroupVersion.WithKind(kindName),
		Labels: naming.ClusterLabels(cluster.Name), Applied: applied, ReadOnly: cluster.Spec.Paused || state.AwaitsStart(cluster),
		Common: resources.CommonMetadata(cluster.Spec.CommonMetadata),
		Live: func(ctx context.Context) (metav1.Object, error) {
			return c.clients.Howdah.HowdahV1alpha1().PGClusters(cluster.Namespace).Get(ctx, cluster.Name, metav1.GetOptions{})
		},
	}
	o := &objects{owner: owner}
	err := errors.Join(
		reconcile.GetInto(ctx, c.kinds.accounts, owner, &o.accounts),
		reconcile.GetInto(ctx, c.kinds.roles, owner, &o.roles),
		reconcile.GetInto(ctx, c.kinds.bindings, owner, &o.bindings),
		reconcile.GetInto(ctx, c.kinds.configMaps, owner, &o.configMaps),
		reconcile.GetInto(ctx, c.kinds.services, owner, &o.services),
		reconcile.GetInto(ctx, c.kinds.ingresses, owner, &o.ingresses),
		reconcile.GetInto(ctx, c.kinds.statefulSets, owner, &o.statefulSets),
		reconcile.GetInto(ctx, c.kinds.budgets, owner, &o.budgets),
		reconcile.GetInto(ctx, c.kinds.secrets, owner, &o.secrets),
		reconcile.GetInto(ctx, c.kinds.leases, owner, &o.leases),
		reconcile.GetInto(ctx, c.kinds.claims, owner, &o.claims),
		reconcile.GetInto(ctx, c.kinds.pods, owner, &o.pods),
	)
	o.poolers = pooling.Objects{
		Accounts: o.accounts, Roles: o.roles, Bindings: o.bindings, Secrets: o.secrets, Services: o.services,
		StatefulSets: o.statefulSets, Budgets: o.budgets, Pods: o.pods,
	}.Take()
	return o, err
}

// missing returns Role or RoleBinding if the agents lack that, and otherwise "".
func (a access) missing(cluster string) string {
	switch name := naming.Account(cluster); {
	case a.roles.Items[name] == nil:
		return "Role"
	case a.bindings.Items[name] == nil:
		return "RoleBinding"
	}
	return ""
}

// missingForPods names an object that must exist before a pod does, or returns "". A pod that is created too early
// waits out the kubelet's backoff.
func (o *objects) missingForPods(s *state.State) string {
	switch cluster, account := s.Cluster.Name, resources.AccountName(s.Cluster); {
	case !hasAccount(s, o.accounts, account):
		return "ServiceAccount " + account
	case o.missing(cluster) != "":
		return o.missing(cluster) + " " + naming.Account(cluster)
	case o.leases.Items[naming.Lease(cluster)] == nil:
		return "Lease " + naming.Lease(cluster)
	case o.secrets.Items[naming.AgentSecret(cluster)] == nil:
		return "Secret " + naming.AgentSecret(cluster)
	case o.secrets.Items[naming.ServerSecret(cluster)] == nil:
		return "Secret " + naming.ServerSecret(cluster)
	case o.configMaps.Items[naming.Config(cluster)] == nil:
		return "ConfigMap " + naming.Config(cluster)
	}
	return ""
}

// isLeaseOf reports whether a Lease is held by nobody, or by one of the cluster's members.
func isLeaseOf(cluster string, lease *coordinationv1.Lease) bool {
	holder := ptr.Deref(lease.Spec.HolderIdentity, "")
	_, _, isMember := naming.ParseMember(cluster, holder)
	return holder == "" || isMember
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

// valueIn reads a key of a Secret, which may be nil.
func valueIn(secret *corev1.Secret, key string) []byte {
	if secret == nil {
		return nil
	}
	return secret.Data[key]
}
