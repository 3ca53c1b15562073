package status

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/version"
)

// refreshing is why a branch is unavailable between two copies.
func refreshing() health.Problem {
	return health.Waiting(v1alpha1.ReasonRefreshing, "The branch's data is being replaced with a new copy")
}

func noDataYet() health.Problem {
	return health.Waiting(v1alpha1.ReasonBranching, "The branch has no data yet").WithoutDeadline()
}

// branchWithoutMember says why a branch, with that next status, is not meant to have a pod now.
func branchWithoutMember(s *state.State, status *v1alpha1.BranchStatus) health.Problem {
	switch {
	case status == nil:
	case status.Phase == v1alpha1.BranchDiscarding:
		return refreshing()
	case s.SystemID == "" && s.Racks[0].Set == nil && !s.Cluster.Spec.Hibernated:
		return noDataYet()
	}
	return health.Problem{}
}

// unstarted is the status of a branch that had not started when the sync began. With the system identifier from an earlier
// cluster's Lease, the branch would count as one that has lost its data.
func unstarted(s *state.State, decided *v1alpha1.BranchStatus, report *health.Report) v1alpha1.PGClusterStatus {
	status := withoutCopy(s.Cluster, decided, noDataYet(), report)
	if s.Cluster.Spec.Paused {
		markPaused(&status, s)
	}
	return status
}

// Renewed is the status of a branch whose old copy is gone.
func Renewed(cluster *v1alpha1.PGCluster, now time.Time) v1alpha1.PGClusterStatus {
	return withoutCopy(cluster, state.StartBranch(cluster, now), refreshing(), health.NewReport(cluster.Generation, now))
}

// withoutCopy is a status that describes no database and no member.
func withoutCopy(cluster *v1alpha1.PGCluster, next *v1alpha1.BranchStatus, why health.Problem, report *health.Report,
) v1alpha1.PGClusterStatus {
	report.Add(state.SubsystemLeadership, why)
	unavailable := health.Condition(v1alpha1.ConditionAvailable, false, why.Reason, why.Message)
	status := v1alpha1.PGClusterStatus{
		ObservedGeneration: cluster.Generation, Conditions: report.Conditions(cluster.Status.Conditions, unavailable),
		Branch: next, Roles: cluster.Status.Roles, HeartbeatTime: cluster.Status.HeartbeatTime, OperatorVersion: version.Version,
	}
	status.Phase = phaseOf(&status)
	return status
}

// branched is what the primary of a branch says of its copy, or nil.
func branched(s *state.State) *agentapi.Branched {
	if s.Primary == nil || s.Primary.Report == nil || state.BranchPhase(s.Cluster) != v1alpha1.BranchCopying {
		return nil
	}
	return s.Primary.Report.Branched
}

// branch takes what a sync has decided, if it has.
func branch(s *state.State, decided *v1alpha1.BranchStatus) *v1alpha1.BranchStatus {
	status := cmp.Or(decided, s.Cluster.Status.Branch).DeepCopy()
	if status == nil || s.Cluster.Spec.Branch == nil {
		return nil
	}
	status.ExpirationTime = nil
	if expiry := state.BranchExpiry(s.Cluster, status); !expiry.IsZero() {
		status.ExpirationTime = new(metav1.NewTime(expiry))
	}
	made := branched(s)
	if made == nil || status.Phase != v1alpha1.BranchCopying {
		return status
	}
	status.Phase, status.Message = v1alpha1.BranchComplete, cmp.Or(made.Fallback, status.Message)
	switch made.Method {
	case agentapi.BranchFromRepository:
		status.Method = v1alpha1.BranchRepository
	case agentapi.BranchFromBaseBackup:
		status.Method = v1alpha1.BranchBaseBackup
	}
	return status
}

// branchBootstrap is nil until the copy has been made.
func branchBootstrap(s *state.State) *v1alpha1.BootstrapStatus {
	made := branched(s)
	if made == nil {
		return s.Cluster.Status.Bootstrap
	}
	from := "a restore of its backups"
	switch made.Method {
	case agentapi.BranchFromVolume:
		from = "a copy of the volume of " + made.Member
	case agentapi.BranchFromBaseBackup:
		from = "a base backup of " + made.Member
	}
	return &v1alpha1.BootstrapStatus{
		Method:  v1alpha1.BootstrapBranch,
		Message: fmt.Sprintf("Branched from %s, by %s", state.SourceOf(s.Cluster), from),
	}
}
