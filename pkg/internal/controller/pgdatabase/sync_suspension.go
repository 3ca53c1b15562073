package pgdatabase

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// withdrawnFrom returns the cluster that has a tenant's database and no longer admits it, or nil. An invalid selector
// admits no new tenant, but must not revoke every existing tenant's logins.
func (c *Controller) withdrawnFrom(database *v1alpha1.PGDatabase) *v1alpha1.PGCluster {
	key := clusterKey(database)
	cluster, err := c.caches.Clusters.PGClusters(key.Namespace).Get(key.Name)
	if err != nil || cluster.DeletionTimestamp != nil || database.Status.ClusterUID == "" || c.AdmittingCluster(database) != nil {
		return nil
	}
	_, known, _ := c.namespaces.GetStore().GetByKey(database.Namespace) // a cache cannot fail
	if _, err := metav1.LabelSelectorAsSelector(cluster.Spec.Tenants.NamespaceSelector); !known || err != nil {
		return nil
	}
	return cluster
}

// syncSuspension has the primary revoke the logins of a tenant that its cluster no longer admits. A failure becomes an
// event on the cluster, since the tenant may no longer learn anything about that cluster.
func (c *Controller) syncSuspension(t *tenant, state *tenantState) (wake time.Time) {
	cluster := c.withdrawnFrom(t.database)
	if cluster == nil || !c.options.DatabaseAccess || !clusterStateOf(cluster).available || state.ensure.call.Busy() {
		return time.Time{}
	}
	state.ensure = retryingCall[agentapi.TenantResponse]{} // so that the logins come back if it is admitted again
	suspend, identity := &state.suspend, t.identity()
	// The call is repeated in each term, since a failover may lose the change.
	if !suspend.setInput(t.now, fmt.Sprint(cluster.UID, cluster.Status.Term)) {
		return time.Time{}
	}
	if err := suspend.failedFor(callFailureDelay, t.now); err != nil && !suspend.call.Busy() {
		c.events.Eventf(cluster, corev1.EventTypeWarning, v1alpha1.ReasonSyncError,
			"Tenant %s is no longer admitted, but its logins cannot be revoked: %v. "+
				"An agent of Howdah v0.1.0 first needs: howdah restart", identity.ID, err)
	}
	return startIfDue(c, t, suspend, onPrimary(c, cluster, func(ctx context.Context, agent primary) (struct{}, error) {
		return struct{}{}, agent.SuspendTenant(ctx, identity)
	}))
}
