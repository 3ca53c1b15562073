package pgdatabase

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

// tenantStatus lays the subsystems' results over the last status. answer is the primary's last one about the database,
// and inventory its last list of tenants. Either may be nil.
func tenantStatus(t *tenant, r results, answer *agentapi.TenantResponse, inventory *inventory, warnings []metav1.Condition,
	report *health.Report,
) v1alpha1.PGDatabaseStatus {
	status := t.database.Status
	status.ObservedGeneration = t.database.Generation
	if r.pool != nil {
		status.Pooler = r.pool.Status
	}
	if p := r.published; p.host != "" {
		status.SecretName, status.ReadOnlySecretName, status.Rotation = p.name, p.readOnlyName, p.rotation
	}
	if r.database.created {
		status.DatabaseName, status.Owner = string(t.names), t.names.Owner()
	}
	if t.cluster == nil {
		status.Host = "" // its logins may be revoked, so one must work again before it is Ready
	}
	if r.loginWorked {
		status.Host, status.ClusterUID = r.published.host, t.cluster.UID
	}
	verified := t.loginVerified(&status, r.published.host)
	if report.Settled() && verified && r.database.upToDate {
		status.AppliedGeneration = t.database.Generation
	}
	own := append(oversubscribedCondition(t, inventory), initializedCondition(t, r.database.initialized))
	own = append(own, warnings...)
	own = append(own, health.OptionalCondition(v1alpha1.ConditionPodMonitorReady, t.database.Spec.Monitoring.PodMonitor != nil,
		r.podMonitor, status.Conditions)...)
	status.Conditions = report.Conditions(status.Conditions, availableCondition(t, &status, answer, verified), own...)
	status.Phase = phaseOf(status.Conditions, verified)
	return status
}

func availableCondition(t *tenant, status *v1alpha1.PGDatabaseStatus, answer *agentapi.TenantResponse, loginVerified bool,
) metav1.Condition {
	last := meta.FindStatusCondition(t.database.Status.Conditions, v1alpha1.ConditionAvailable)
	var problem health.Problem
	switch {
	case t.database.DeletionTimestamp != nil:
		problem = health.Waiting(v1alpha1.ReasonDeleting, "The PGDatabase is being deleted")
	case t.blocker.Exists():
		problem = t.blocker
	case !t.clusterState.available:
		problem = t.clusterUnavailable()
	case answer != nil && refused(*answer):
		problem = explainProblem(clusterKey(t.database), answer.Problems[0])
	case answer == nil && last != nil && (last.Reason == v1alpha1.ReasonDatabaseMissing || last.Reason == v1alpha1.ReasonNameConflict):
		return *last // the tenant has no database until the primary says otherwise
	case !loginVerified:
		problem = health.Waiting(v1alpha1.ReasonLoginPending, "No login through the published address has worked yet")
	case status.Host == t.poolerHost() && !hasReadyPooler(status.Pooler):
		problem = health.Waiting(v1alpha1.ReasonPodMissing, "No pooler is ready behind %s", status.Host)
	default:
		return health.Condition(v1alpha1.ConditionAvailable, true, v1alpha1.ReasonLoginSucceeded, "")
	}
	return health.Condition(v1alpha1.ConditionAvailable, false, problem.Reason, problem.Message)
}

// initializedCondition stays true once it has been.
func initializedCondition(t *tenant, initialized bool) metav1.Condition {
	if initialized || meta.IsStatusConditionTrue(t.database.Status.Conditions, v1alpha1.ConditionTenantInitialized) {
		return health.Condition(v1alpha1.ConditionTenantInitialized, true, v1alpha1.ReasonDatabaseCreated,
			fmt.Sprintf("Database %s, its roles and its extensions have been set up", t.names))
	}
	return health.Condition(v1alpha1.ConditionTenantInitialized, false, v1alpha1.ReasonInitializing, "")
}

// oversubscribedCondition is a warning and does not degrade the tenant: nothing is refused until the connections are
// really opened. Its message leaves out the total, which would reveal other tenants and change with each of them.
func oversubscribedCondition(t *tenant, inventory *inventory) []metav1.Condition {
	last := meta.FindStatusCondition(t.database.Status.Conditions, v1alpha1.ConditionOversubscribed)
	switch {
	case t.blocker.Exists():
		return nil
	case inventory == nil && last != nil:
		return []metav1.Condition{*last}
	case inventory == nil || !inventory.oversubscribed:
		return nil
	}
	return []metav1.Condition{health.Condition(v1alpha1.ConditionOversubscribed, true, v1alpha1.ReasonTooManyConnections,
		fmt.Sprintf("The tenants and poolers of PGCluster %s may open more than the %d connections that it takes. Set a lower "+
			"spec.connectionLimit, or ask the cluster's owner to raise max_connections", clusterKey(t.database), inventory.connections))}
}

// phaseOf names the first step that is not done.
func phaseOf(conditions []metav1.Condition, loginVerified bool) v1alpha1.DatabasePhase {
	is := func(conditionType string) bool { return meta.IsStatusConditionTrue(conditions, conditionType) }
	provisioningIs := func(suffix string) bool {
		return is(subsystemFinalizer+suffix) || is(subsystemLogins+suffix) ||
			is(subsystemPooler+suffix) || is(subsystemCredentials+suffix) || is(subsystemMetadata+suffix)
	}
	switch degraded := is(v1alpha1.ConditionDegraded); {
	case is(subsystemDeletion + v1alpha1.ConditionDegraded):
		return v1alpha1.DatabaseDeleteFailed
	case is(subsystemDeletion + v1alpha1.ConditionProgressing):
		return v1alpha1.DatabaseDeleting
	case is(subsystemCluster + v1alpha1.ConditionProgressing):
		return v1alpha1.DatabasePending
	case provisioningIs(v1alpha1.ConditionDegraded), is(subsystemObjects + v1alpha1.ConditionDegraded):
		return v1alpha1.DatabaseProvisionFailed
	case provisioningIs(v1alpha1.ConditionProgressing):
		return v1alpha1.DatabaseProvisioning
	case loginVerified && is(v1alpha1.ConditionTenantInitialized) && degraded:
		return v1alpha1.DatabaseSyncFailed
	case loginVerified && is(v1alpha1.ConditionTenantInitialized):
		return v1alpha1.DatabaseReady
	case degraded:
		return v1alpha1.DatabaseInitializeFailed
	}
	return v1alpha1.DatabaseInitializing
}
