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
)

// refreshing is why a branch is unavailable between two copies.
func refreshing() health.Problem {
	return health.Waiting(v1alpha1.ReasonRefreshing, "The branch's data is being replaced with a new copy")
}

// branchWithoutMember says why a branch, whose next status may be nil, is not meant to have a pod now.
func branchWithoutMember(s *state.State, status *v1alpha1.BranchStatus) health.Problem {
	switch {
	case s.Cluster.Spec.Branch == nil:
	case status != nil && status.Phase == v1alpha1.BranchDiscarding:
		return refreshing()
	case status == nil, s.SystemID == "" && s.Racks[0].Set == nil && !s.Cluster.Spec.Hibernated:
		return health.Waiting(v1alpha1.ReasonBranching, "The branch has no data yet").WithoutDeadline()
	}
	return health.Problem{}
}

// Renewed is the status of a branch whose old copy is gone. It keeps nothing that describes that copy.
func Renewed(cluster *v1alpha1.PGCluster, now time.Time) v1alpha1.PGClusterStatus {
	report, problem := health.NewReport(cluster.Generation, now), refreshing()
	report.Add(state.SubsystemBranch, problem)
	unavailable := health.Condition(v1alpha1.ConditionAvailable, false, problem.Reason, problem.Message)
	return v1alpha1.PGClusterStatus{
		ObservedGeneration: cluster.Generation, Phase: v1alpha1.PhaseCreating, Conditions: report.Conditions(nil, unavailable),
		Branch: state.StartBranch(cluster, now), Roles: cluster.Status.Roles, OperatorVersion: cluster.Status.OperatorVersion,
	}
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
