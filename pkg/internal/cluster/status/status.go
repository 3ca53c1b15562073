// Package status turns a cluster's state, and what the subsystems of a sync found, into its status and events. It
// holds most of the messages that users read. It has no client and reads no clock.
package status

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/version"
)

// Results are what the subsystems of a sync learned, besides the problems in its report.
type Results struct {
	// MissingAccess is the kind, Role or RoleBinding, without which no agent can write the leader record.
	MissingAccess string
	// ConfigRevision is the revision of the agents' configuration, if the sync got as far as building it.
	ConfigRevision string
	Claims         state.ClaimUpdates
	Upgrade        *v1alpha1.UpgradeStatus
	// Branch is nil unless the sync has changed a branch's phase or method.
	Branch *v1alpha1.BranchStatus
	// Drill is the outcome of a restore drill that has just ended, if any.
	Drill   state.DrillOutcomes
	Pooler  *v1alpha1.PoolerStatus
	Poolers []v1alpha1.NamedPoolerStatus
	// Queries is nil unless the sync has read the ConfigMaps of spec.monitoring.
	Queries *state.Queries
	// PodMonitor is nil unless the sync has found out.
	PodMonitor *health.Problem
	// Aliases is nil unless the sync has found out.
	Aliases *health.Problem
}

// Compute adds what the leader record and the members show to the report, and returns the cluster's status.
func Compute(p *state.Plan, results Results, report *health.Report) v1alpha1.PGClusterStatus {
	cluster, previous := p.Cluster, &p.Cluster.Status
	if state.AwaitsStart(cluster) {
		return unstarted(p.State, results.Branch, report)
	}
	status := v1alpha1.PGClusterStatus{
		ObservedGeneration:  cluster.Generation,
		AppliedGeneration:   previous.AppliedGeneration,
		AppliedTime:         previous.AppliedTime,
		HeartbeatTime:       heartbeat(p.State, report),
		Term:                cmp.Or(int64(p.Record.Term), previous.Term),
		TermCause:           string(p.Record.Cause),
		FormerPrimary:       p.Record.Former,
		SystemID:            p.SystemID,
		Durability:          durabilityInForce(p.State),
		SynchronousStandbys: int32(p.Record.RequiredStandbys),
		Selector:            labels.Set(naming.MemberSelector(cluster.Name)).String(),
		Image:               p.Image.Name,
		ImageResolvedFrom:   p.Image.Version,
		PostgresVersion:     previous.PostgresVersion,
		Upgrade:             results.Upgrade,
		Backup:              p.WithDrill(agentapi.FirstRepository, results.Drill),
		SecondBackup:        p.WithDrill(agentapi.SecondRepository, results.Drill),
		Bootstrap:           withImport(p.State, bootstrap(p.State)),
		Branch:              branch(p.State, results.Branch),
		Pooler:              results.Pooler,
		Poolers:             results.Poolers,
		OperatorVersion:     version.Version,
	}
	for _, role := range p.Catalog.Logins() {
		status.Roles = append(status.Roles, v1alpha1.RoleStatus{Name: role.Name, SecretName: role.Secret})
	}
	if p.SystemID != "" {
		status.MajorVersion = int32(p.Upgrade.Major)
	}
	if primary := p.Primary; primary != nil {
		status.Primary = primary.Name
		if primary.Report != nil {
			status.PostgresVersion = cmp.Or(primary.Report.PostgresVersion, status.PostgresVersion)
		}
	}
	addMembers(&status, p, results.Claims)

	report.Add(state.SubsystemCutover, cutoverProgress(p.State))
	report.Add(state.SubsystemImport, importProgress(p.State))
	unavailable := leadershipProblem(p.State, p.StrayClaims, results.Claims)
	switch noMember := branchWithoutMember(p.State, status.Branch); {
	case noMember.Exists():
		unavailable = noMember
		report.Add(state.SubsystemLeadership, unavailable)
	case cluster.Spec.Hibernated:
		unavailable = reportHibernation(p.State, unavailable, report)
	default:
		unavailable = reportMembers(p, unavailable, results.ConfigRevision, report)
	}

	switch {
	case cluster.DeletionTimestamp != nil:
		report.Add(state.SubsystemDeletion, deletion(p.State))
	case cluster.Spec.Paused, !report.Settled(), previous.AppliedGeneration == cluster.Generation:
	case report.Err() != nil:
		report.Add(state.SubsystemObjects,
			health.Waiting(v1alpha1.ReasonWaitingForObject, "An object changed while it was being updated"))
	default:
		status.AppliedGeneration, status.AppliedTime = cluster.Generation, new(metav1.NewTime(p.Now).Rfc3339Copy())
	}

	own := slices.Concat([]metav1.Condition{failoverReady(p, !unavailable.Exists(), results.MissingAccess)},
		rolesConditions(p.State), standbyConditions(p.State), durabilityConditions(cluster, status.Durability))
	own = append(own, monitoringConditions(p.State, results.Queries)...)
	own = append(own, health.OptionalCondition(v1alpha1.ConditionPodMonitorReady, cluster.Spec.Monitoring.PodMonitor != nil,
		results.PodMonitor, previous.Conditions)...)
	own = append(own, aliasConditions(p.State, results.Aliases)...)
	status.Conditions = report.Conditions(previous.Conditions, available(p.State, unavailable), own...)
	status.Phase = phaseOf(&status)
	if cluster.Spec.Paused && cluster.DeletionTimestamp == nil {
		markPaused(&status, p.State)
	}
	return status
}

// reportMembers adds the problems of a cluster that should be running to the report. It takes and returns the reason
// why no primary can commit, if there is one.
func reportMembers(p *state.Plan, unavailable health.Problem, configRevision string, report *health.Report) health.Problem {
	if isResuming(p, unavailable) {
		unavailable = health.Waiting(v1alpha1.ReasonResuming, "The members are starting again")
	}
	// A condition takes the reason of its first problem. A wait for a primary is best explained by a member's problem.
	if unavailable.Failed {
		report.Add(state.SubsystemLeadership, unavailable)
	}
	for _, m := range p.Members {
		report.Add(state.SubsystemMembers, memberProblem(p, m))
	}
	if !unavailable.Failed {
		report.Add(state.SubsystemLeadership, unavailable)
	}
	report.Add(state.SubsystemStandby, standbyProgress(p.State))
	if report.Settled() {
		report.Add(state.SubsystemLeadership, primaryProgress(p.State, configRevision))
	}
	report.Add(state.SubsystemRollout, rolloutProgress(p))
	return unavailable
}

func available(s *state.State, unavailable health.Problem) metav1.Condition {
	const conditionType = v1alpha1.ConditionAvailable
	switch {
	case unavailable.Exists():
		return health.Condition(conditionType, false, unavailable.Reason, unavailable.Message)
	case s.AwaitsImport():
		return health.Condition(conditionType, false, v1alpha1.ReasonImporting,
			"The primary admits no clients until the import is complete. Standbys serve reads")
	case s.Record.Standby:
		return health.Condition(conditionType, true, v1alpha1.ReasonServingReads,
			s.Primary.Name+" follows the source, and serves reads")
	}
	return health.Condition(conditionType, true, v1alpha1.ReasonPrimaryWritable, describePrimary(s.Primary))
}

// heartbeat lets a management cluster tell an idle status from one that no operator maintains. Its credentials reach
// only the PGCluster, so it cannot look at the operator's Lease.
func heartbeat(s *state.State, report *health.Report) *metav1.Time {
	if s.Cluster.Annotations[naming.AnnotationRemoteOwner] == "" {
		return nil
	}
	last := s.Cluster.Status.HeartbeatTime
	if last == nil || s.Now.Sub(last.Time).Abs() >= naming.RemoteHeartbeatPeriod {
		last = new(metav1.NewTime(s.Now).Rfc3339Copy())
	}
	report.WakeAt(last.Add(naming.RemoteHeartbeatPeriod))
	return last
}

// durabilityInForce can lag behind the spec: a primary that commits alone does so until a standby has caught up.
func durabilityInForce(s *state.State) v1alpha1.Durability {
	writable := s.Primary != nil && s.Primary.Report != nil && s.Primary.Report.Writable
	if s.SystemID != "" && s.Record.CommitsAlone() && (writable || s.Cluster.Status.Durability == v1alpha1.DurabilityPreferred) {
		return v1alpha1.DurabilityPreferred
	}
	return resources.Durability(&s.Cluster.Spec)
}

// durabilityConditions warns a user who never chose a mode that shrinking the cluster has changed the default.
func durabilityConditions(cluster *v1alpha1.PGCluster, inForce v1alpha1.Durability) []metav1.Condition {
	last := &cluster.Status
	justShrank := last.Durability == v1alpha1.DurabilityRequired && len(last.Members) >= 3 &&
		resources.Durability(&cluster.Spec) == v1alpha1.DurabilityPreferred
	if cluster.Spec.Durability != "" || inForce != v1alpha1.DurabilityPreferred ||
		!justShrank && !meta.IsStatusConditionTrue(last.Conditions, v1alpha1.ConditionDurabilityWeakened) {
		return nil
	}
	return []metav1.Condition{health.Condition(v1alpha1.ConditionDurabilityWeakened, true, v1alpha1.ReasonClusterShrank,
		"Durability fell from Required to Preferred, the default below 3 members: with no standby left, commits are "+
			"acknowledged from one disk. Add members, or set spec.durability to say which you want")}
}

// markPaused corrects the status of a sync that ran no subsystem: the spec is not being applied. What the members and
// the record show stays as it is.
func markPaused(status *v1alpha1.PGClusterStatus, s *state.State) {
	const message = "spec.paused is set, so the operator applies no edit and repairs nothing. Failover goes on"
	set := func(conditionType string, isTrue bool) {
		c := health.Condition(conditionType, isTrue, v1alpha1.ReasonPaused, message)
		c.ObservedGeneration, c.LastTransitionTime = s.Cluster.Generation, metav1.NewTime(s.Now).Rfc3339Copy()
		if old := meta.FindStatusCondition(s.Cluster.Status.Conditions, conditionType); old != nil && old.Status == c.Status {
			c.LastTransitionTime = old.LastTransitionTime
		}
		if present := meta.FindStatusCondition(status.Conditions, conditionType); present != nil {
			*present = c
		} else {
			status.Conditions = append(status.Conditions, c)
		}
	}
	set(v1alpha1.ConditionPaused, true)
	set(v1alpha1.ConditionProgressing, false)
	if !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionDegraded) {
		set(v1alpha1.ConditionReady, false) // someone may be waiting for Ready to learn that their edit was applied
	}
	if status.Phase != v1alpha1.PhaseUnavailable {
		status.Phase = v1alpha1.PhasePaused
	}
}

// phaseOf sums up the conditions in one word.
func phaseOf(status *v1alpha1.PGClusterStatus) v1alpha1.Phase {
	is := func(conditionType string) bool { return meta.IsStatusConditionTrue(status.Conditions, conditionType) }
	phase, phaseIfDegraded := v1alpha1.PhaseRunning, v1alpha1.PhaseSyncFailed
	var unavailable string
	if c := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionAvailable); c != nil {
		unavailable = c.Reason
	}
	switch {
	case is(state.SubsystemDeletion + v1alpha1.ConditionProgressing):
		return v1alpha1.PhaseDeleting
	case is(v1alpha1.ConditionStalled):
		return v1alpha1.PhaseInvalid
	case unavailable == v1alpha1.ReasonHibernated:
		return v1alpha1.PhaseHibernated
	case status.AppliedGeneration == 0, unavailable == v1alpha1.ReasonImporting:
		phase, phaseIfDegraded = v1alpha1.PhaseCreating, v1alpha1.PhaseCreateFailed
	case !is(v1alpha1.ConditionAvailable) && !state.IsHibernationReason(unavailable):
		return v1alpha1.PhaseUnavailable
	case status.AppliedGeneration != status.ObservedGeneration:
		phase, phaseIfDegraded = v1alpha1.PhaseUpdating, v1alpha1.PhaseUpdateFailed
	}
	if is(v1alpha1.ConditionDegraded) {
		return phaseIfDegraded
	}
	return phase
}
