package pgdatabase

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/credentials"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// tenant is a PGDatabase and its cluster as one sync found them. It is read-only.
type tenant struct {
	database *v1alpha1.PGDatabase
	// names are those of its database and roles in PostgreSQL.
	names naming.Tenant
	// cluster is nil unless it exists and admits the tenant. Then clusterState is zero too.
	cluster      *v1alpha1.PGCluster
	clusterState clusterState
	// blocker says what keeps the tenant Pending, if anything. If there is no blocker, cluster is set.
	blocker health.Problem
	now     time.Time
}

// clusterState is the part of a PGCluster whose change makes its tenants sync.
type clusterState struct {
	uid              types.UID
	generation, term int64
	// available means that it accepts writes now, and served that it has done so at some time.
	available, served, deleting bool
}

func clusterStateOf(cluster *v1alpha1.PGCluster) clusterState {
	// A standby cluster is Available for reads, and a tenant needs writes.
	available := meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ConditionAvailable) &&
		!meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ConditionStandby)
	return clusterState{
		uid: cluster.UID, generation: cluster.Generation, term: cluster.Status.Term,
		available: available, served: available || cluster.Status.AppliedGeneration > 0, deleting: cluster.DeletionTimestamp != nil,
	}
}

func (c *Controller) observe(database *v1alpha1.PGDatabase) *tenant {
	t := &tenant{
		database: database, names: naming.TenantOf(database.Namespace, database.Name),
		cluster: c.AdmittingCluster(database), now: c.clock.Now(),
	}
	if t.cluster != nil {
		t.clusterState = clusterStateOf(t.cluster)
	}
	t.blocker = t.findBlocker(c.options.DatabaseAccess).WithoutDeadline()
	return t
}

// AdmittingCluster returns a tenant's cluster, or nil if that does not exist or does not admit the tenant. The two
// cases look alike on purpose, so that a tenant cannot find out which clusters other namespaces have.
func (c *Controller) AdmittingCluster(database *v1alpha1.PGDatabase) *v1alpha1.PGCluster {
	key := clusterKey(database)
	cluster, err := c.caches.Clusters.PGClusters(key.Namespace).Get(key.Name)
	if err != nil || cluster.DeletionTimestamp != nil {
		return nil
	}
	if cluster.Namespace == database.Namespace {
		return cluster
	}
	namespace, exists, _ := c.namespaces.GetStore().GetByKey(database.Namespace) // a cache cannot fail
	selector, err := metav1.LabelSelectorAsSelector(cluster.Spec.Tenants.NamespaceSelector)
	if !exists || err != nil || !selector.Matches(labels.Set(namespace.(*corev1.Namespace).Labels)) {
		return nil
	}
	return cluster
}

func (t *tenant) findBlocker(databaseAccess bool) health.Problem {
	switch key := clusterKey(t.database); {
	case !databaseAccess:
		return health.Waiting(v1alpha1.ReasonTenantsDisabled,
			"The operator runs with --database-access=false, so it keeps no tenant's database")
	case t.cluster == nil && key.Namespace == t.database.Namespace:
		return health.Waiting(v1alpha1.ReasonClusterNotFound, "PGCluster %s does not exist. Create it, or correct spec.clusterRef", key)
	case t.cluster == nil:
		return health.Waiting(v1alpha1.ReasonClusterNotFound, "PGCluster %s does not exist, or does not admit namespace %s. "+
			"Check spec.clusterRef, or ask the cluster's owner to set spec.tenants", key, t.database.Namespace)
	case t.database.Status.ClusterUID == t.cluster.UID: // it has been set up there already
	case t.cluster.Spec.Standby != nil:
		return health.Waiting(v1alpha1.ReasonClusterNotAvailable,
			"PGCluster %s is a standby cluster, and takes tenants once it has been promoted", key)
	case !t.clusterState.served:
		return health.Waiting(v1alpha1.ReasonClusterNotAvailable, "PGCluster %s has not been Available yet. Its status says why", key)
	}
	return health.Problem{}
}

// clusterUnavailable is the problem of a subsystem that needs the primary while there is none.
func (t *tenant) clusterUnavailable() health.Problem {
	state := "is not Available. Its status says why"
	if t.cluster.Spec.Hibernated {
		state = "is hibernated"
	}
	return health.Waiting(v1alpha1.ReasonClusterNotAvailable, "PGCluster %s %s", clusterKey(t.database), state).WithoutDeadline()
}

// specApplied reports whether an earlier sync has carried out the present spec.
func (t *tenant) specApplied() bool {
	return t.database.Status.AppliedGeneration == t.database.Generation
}

// loginVerified reports whether a status records a working login to this cluster, through the host that the Secrets
// now name. publishedHost is empty if this sync has not written the Secrets.
func (t *tenant) loginVerified(status *v1alpha1.PGDatabaseStatus, publishedHost string) bool {
	return t.cluster != nil && status.ClusterUID == t.cluster.UID && status.Host != "" &&
		(publishedHost == "" || publishedHost == status.Host)
}

// readmitted reports whether a login has worked on this cluster, but none since the tenant lost its admission.
func (t *tenant) readmitted() bool {
	return t.database.Status.ClusterUID == t.cluster.UID && t.database.Status.Host == ""
}

func (t *tenant) identity() agentapi.TenantIdentity {
	return agentapi.TenantIdentity{
		ID: t.database.Namespace + "/" + t.database.Name, Database: string(t.names), Owner: t.names.Owner(), Reader: t.names.Reader(),
	}
}

func (t *tenant) poolerHost() string {
	return credentials.Host(naming.DatabasePoolerService(t.database.Name), t.database.Namespace)
}

func (t *tenant) credentialsOf(l login, host string) (owner, reader credentials.Login) {
	owner = credentials.Login{Host: host, Database: string(t.names), User: t.names.Login(l.Serial), Password: l.Password}
	reader = credentials.Login{Host: host, Database: string(t.names), User: t.names.ReadOnlyLogin(l.Serial), Password: l.ReadOnlyPassword}
	return owner, reader
}
