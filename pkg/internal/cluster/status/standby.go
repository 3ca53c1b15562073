package status

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// followerProblem says why a standby cluster has no member that follows the source and serves reads.
func followerProblem(s *state.State) health.Problem {
	switch leader, name := s.Primary, s.Record.Primary.Member; {
	case leader == nil || !leader.CanVote():
		return health.Waiting(v1alpha1.ReasonPrimaryDown, "The member that follows the source, %s, is not running", name)
	case !s.Leads(leader) || !leader.Report.Serving:
		now := leader.Report.State
		problem := health.Waiting(v1alpha1.ReasonPrimaryNotWritable,
			"The member that follows the source, %s, is in state %s", name, now)
		problem.NoDeadline = now == consensus.StateRecovering || now == consensus.StateCloning
		return problem
	}
	return health.Problem{}
}

// lagProblem says why a standby cluster has not caught up with its source.
func lagProblem(s *state.State) health.Problem {
	switch leader := s.Primary; {
	case leader == nil || !s.InTerm(leader):
		return health.Waiting(v1alpha1.ReasonBehindSource, "No member follows the source now")
	case leader.Report.Standby.Problem != nil && leader.Report.Standby.Problem.Reason == agentapi.ReasonSourceUnreachable &&
		unfinishedCutover(s.Cluster).mayHaveStoppedSource():
		return health.Failure(v1alpha1.ReasonCutoverUnfinished, "The source does not answer, since a cutover has shut it down")
	case leader.Report.Standby.Problem != nil:
		return leader.ReportedProblem(*leader.Report.Standby.Problem)
	case !leader.Report.Standby.CaughtUp:
		return health.Waiting(v1alpha1.ReasonBehindSource,
			"Member %s is behind the source. The metric howdah_standby_lag_seconds says how far", leader.Name)
	}
	return health.Problem{}
}

// standbyProgress is what a standby cluster has yet to do.
func standbyProgress(s *state.State) health.Problem {
	switch {
	case !s.Record.Standby, lagProblem(s).Reason == v1alpha1.ReasonCutoverUnfinished: // cutoverProgress has the remedy
		return health.Problem{}
	case s.Cluster.Spec.Standby != nil:
		return lagProblem(s)
	}
	return promotionProgress(s)
}

// promotionProgress says what a promotion waits for, and how to do without it.
func promotionProgress(s *state.State) health.Problem {
	const awaitingProof = "The cluster is promoted once it has proof that it holds all of its source's commits"
	var report agentapi.StandbyReport
	if s.Primary != nil && s.InTerm(s.Primary) {
		report = s.Primary.Report.Standby
	}
	wait, cause := report.Promotion, health.Clip(report.DescribeBlocker(), 1024)
	options := fmt.Sprintf("It goes on by itself once that is fixed. To call it off, put spec.standby back. To accept the loss, "+
		"annotate the PGCluster with %s=true, or run: howdah promote %s %s --accept-data-loss -n %s",
		naming.AnnotationAcceptDataLoss, s.Cluster.Name, s.Record.Primary.Member, s.Cluster.Namespace)
	if unfinishedCutover(s.Cluster).exists() {
		options = "It goes on by itself once that is fixed. To call it off, run howdah cutover with --revert"
	}

	switch lag := lagProblem(s); {
	case s.AcceptsDataLoss():
		return health.Waiting(v1alpha1.ReasonPromoting, "The cluster is promoted once it has what it can still get from its source")
	case lag.Failed:
		return health.Failure(lag.Reason, "%s. The cluster is not promoted, since it may lack commits. %s", lag.Message, options)
	case wait.Overdue:
		return health.Failure(v1alpha1.ReasonPromotionBlocked, "The cluster is not promoted, since it may lack commits: %s. %s", cause, options)
	case wait.Blocker != "":
		return health.Waiting(v1alpha1.ReasonPromoting, "%s. For now, %s", awaitingProof, cause).WithoutDeadline()
	}
	return health.Waiting(v1alpha1.ReasonPromoting, "%s. An agent of Howdah v0.1.0 first needs: howdah restart", awaitingProof)
}

func standbyConditions(s *state.State) []metav1.Condition {
	if !s.IsStandby() {
		return nil
	}
	remedy := ", and serves reads only. Remove spec.standby to promote it"
	if unfinishedCutover(s.Cluster).exists() {
		remedy = ", and serves reads only. A cutover is unfinished, so leave spec.standby to howdah cutover"
	}
	reason, message := v1alpha1.ReasonPromoting, "The cluster serves reads only, until it has been promoted"
	switch spec := ptr.Deref(s.Cluster.Spec.Standby, v1alpha1.Standby{}); {
	case spec.Server != nil:
		reason, message = v1alpha1.ReasonFollowingServer, "The cluster follows the server "+spec.Server.Host+remedy
	case spec.Archive != nil:
		reason, message = v1alpha1.ReasonFollowingArchive, "The cluster follows the archive of "+spec.Archive.Cluster+remedy
	}
	caughtUp := health.Condition(v1alpha1.ConditionCaughtUp, true, v1alpha1.ReasonKeepingUp,
		s.Record.Primary.Member+" keeps up with the source")
	if lag := lagProblem(s); lag.Exists() {
		caughtUp = health.Condition(v1alpha1.ConditionCaughtUp, false, lag.Reason, lag.Message)
	}
	return []metav1.Condition{health.Condition(v1alpha1.ConditionStandby, true, reason, message), caughtUp}
}
