package inspect

import (
	"slices"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

// pendingAdvice is the advice for a cause that is not a failure yet. It says "Wait" only if the cause is known to pass
// by itself. all are the resource's causes.
func pendingAdvice(reason string, operator OperatorState, all []Cause) string {
	switch reason {
	case v1alpha1.ReasonTenantsDisabled:
		return "Run the operator without --database-access=false, or delete the PGDatabase"
	case v1alpha1.ReasonClusterNotAvailable, v1alpha1.ReasonClusterNotReady:
		return "Have the cluster's owner change what the message names"
	case v1alpha1.ReasonRestartPending:
		return "This ends with the rollout. If none is under way, run: howdah restart"
	case v1alpha1.ReasonBehindSource:
		return "If the lag does not fall, check the member's disk, its long queries and the path to the source"
	case v1alpha1.ReasonBackupRetrying:
		return "If the next attempt fails the same way, correct what the error names"
	case v1alpha1.ReasonPrimaryNotWritable:
		return "If this lasts more than a few seconds, check the disks and the network of the primary and its standbys"
	case v1alpha1.ReasonElectionOpen, v1alpha1.ReasonElectionWaiting, v1alpha1.ReasonPrimaryDown, v1alpha1.ReasonPrimaryUnreachable:
		return "An election takes seconds, unless a member has much WAL to replay. If this lasts, check the members that the message names"
	}
	switch {
	case !slices.Contains(passingReasons, reason):
		return "This lasts until what the message names has changed"
	case slices.ContainsFunc(all, Cause.hasWarningEvent): // a pod's status can be many seconds behind its events
		return "Kubernetes tries again. If the warning event repeats, correct what it names, such as the image or a volume"
	case operator == OperatorUnknown:
		return "Wait. If this lasts, have somebody check that the operator runs: you may not read its Lease"
	}
	return "Wait: this passes by itself"
}

func (c Cause) hasWarningEvent() bool {
	return slices.ContainsFunc(c.Evidence, func(e Evidence) bool { return e.Source == sourceEvent })
}

// passingReasons are of work that is under way. Whatever holds it up is reported as a failure of its own.
var passingReasons = []string{
	"NotObserved", v1alpha1.ReasonWaitingForObject, v1alpha1.ReasonInitializing, v1alpha1.ReasonRestoring, v1alpha1.ReasonResuming,
	v1alpha1.ReasonHibernating, v1alpha1.ReasonPodMissing, v1alpha1.ReasonPodStarting, v1alpha1.ReasonMemberNotReady,
	v1alpha1.ReasonConfigurationPending, v1alpha1.ReasonPromiseWeakened, v1alpha1.ReasonRollingOut, v1alpha1.ReasonRebuilding,
	v1alpha1.ReasonUpgradeChecking, v1alpha1.ReasonUpgrading, v1alpha1.ReasonBackupPending, v1alpha1.ReasonBackupRunning,
	v1alpha1.ReasonBackupQueued, v1alpha1.ReasonLoginPending, v1alpha1.ReasonDatabaseUpdating, v1alpha1.ReasonTokenRotating,
}

// markOverdue marks the members' causes as failed if the operator has found them to be past their deadline. It says so
// only in the condition MembersDegraded, which these causes replace.
func markOverdue(members, subsystems []Cause) {
	failed := func(c Cause) bool { return c.Failed }
	overdue := slices.ContainsFunc(subsystems, func(c Cause) bool { return c.Failed && c.Subjects[0] == "Members" })
	if !overdue || slices.ContainsFunc(members, failed) {
		return
	}
	for i := range members {
		members[i].Failed = true
	}
}
