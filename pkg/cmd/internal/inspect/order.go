package inspect

import (
	"cmp"
	"slices"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/activity"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// stage orders causes. One can bring about those of later stages, and not those of earlier ones.
type stage int

const (
	// stageKubernetes is a member that lacks a node, an image, a volume or memory.
	stageKubernetes stage = iota
	// stageInput is a lack of something that members are given, such as a Secret, or that a tenant is: its cluster.
	stageInput
	// stageInsideRoot is a finding inside PostgreSQL that explains another cause.
	stageInsideRoot
	// stageFailure is any other failure. Members come first.
	stageFailure
	// stageInside is a finding that explains no other cause.
	stageInside
	// stageEffect is a failure that only follows from others, such as a wait that is past its deadline.
	stageEffect
	stageWait
)

var (
	kubernetesReasons = []string{
		v1alpha1.ReasonUnschedulable, v1alpha1.ReasonStorageClassMissing, v1alpha1.ReasonImagePullFailed,
		v1alpha1.ReasonPodRefused, v1alpha1.ReasonVolumeUnavailable, v1alpha1.ReasonMemoryLimitTooLow,
		v1alpha1.ReasonExtensionImageUnusable,
	}
	inputSubsystems = []string{
		state.SubsystemAccess, state.SubsystemRecord, state.SubsystemToken, state.SubsystemCertificates, state.SubsystemCredentials,
		state.SubsystemRepository, state.SubsystemConfiguration, state.SubsystemRacks, state.SubsystemStorage, state.SubsystemBranch,
	}
	// inputReasons are roots in whichever subsystem, even while they are only waited for.
	inputReasons = []string{
		v1alpha1.ReasonRestoreSourceMissing, v1alpha1.ReasonSourceCredentials, v1alpha1.ReasonCertificateMissing,
		v1alpha1.ReasonRecordInvalid, v1alpha1.ReasonRetainedClaims, v1alpha1.ReasonRepositoryCredentials,
		v1alpha1.ReasonArchivingUnsupported, v1alpha1.ReasonCutoverUnfinished,
		v1alpha1.ReasonClusterNotFound, v1alpha1.ReasonClusterNotAvailable, v1alpha1.ReasonClusterNotReady,
	}
	effectReasons = []string{
		v1alpha1.ReasonWaitingForObject, v1alpha1.ReasonConfigurationPending, v1alpha1.ReasonRestartPending,
		v1alpha1.ReasonTokenRotating, v1alpha1.ReasonPodMissing, v1alpha1.ReasonPodStarting, v1alpha1.ReasonMemberNotReady,
	}

	connectionEffects = []string{
		string(agentapi.ReasonConnectionsExhausted), v1alpha1.ReasonLoginFailed, v1alpha1.ReasonLoginPending,
	}
	slotEffects = []string{
		string(consensus.ReasonDiskFull), v1alpha1.ReasonVolumeNearlyFull, string(agentapi.ReasonSlotRetainsWAL),
		string(consensus.ReasonLogicalSlotAtRisk),
	}
	// insideEffects are the reasons that each kind of finding can bring about.
	insideEffects = map[activity.Reason][]string{
		activity.ReasonLockHeld: append([]string{
			string(consensus.ReasonRolesFailed), v1alpha1.ReasonRoleFailed, v1alpha1.ReasonDatabaseFailed,
			v1alpha1.ReasonExtensionFailed, v1alpha1.ReasonDatabaseUpdating,
		}, connectionEffects...),
		activity.ReasonConnectionLeak:     connectionEffects,
		activity.ReasonConnectionsBusy:    connectionEffects,
		activity.ReasonReplayBlocked:      {v1alpha1.ReasonBehindSource, v1alpha1.ReasonMemberNotReady},
		activity.ReasonSlotForgotten:      slotEffects,
		activity.ReasonSlotConsumerBehind: slotEffects,
	}
)

// sortCauses puts each cause before its consequences.
func sortCauses(causes []Cause) {
	var reasons []string
	for _, c := range causes {
		reasons = append(reasons, c.Reason)
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Compare(a.stage(reasons), b.stage(reasons)) })
}

// stage takes the reasons of all of the resource's causes.
func (c Cause) stage(reasons []string) stage {
	switch subject := c.Subjects[0]; {
	case slices.ContainsFunc(reasons, c.explains):
		return stageInsideRoot
	case c.inside:
		return stageInside
	case slices.Contains(inputReasons, c.Reason):
		return stageInput
	case !c.Failed:
		return stageWait
	case slices.Contains(kubernetesReasons, c.Reason),
		slices.ContainsFunc(c.Evidence, func(e Evidence) bool { return e.Source == sourceNode }) && c.Reason != reasonOperatorDown:
		return stageKubernetes
	case slices.Contains(effectReasons, c.Reason), subject == state.SubsystemLeadership, subject == state.SubsystemRollout:
		return stageEffect
	case slices.Contains(inputSubsystems, subject), subject == state.SubsystemStandby && c.Reason == v1alpha1.ReasonInvalidSpec:
		return stageInput
	}
	return stageFailure
}

// explains reports whether c is a finding that can bring about a problem of that reason.
func (c Cause) explains(reason string) bool {
	return c.inside && slices.Contains(insideEffects[activity.Reason(c.Reason)], reason)
}

// endsWith reports whether c goes once the other cause does. Its own remedy would then mislead: an agent cannot know why
// the operator has given it no repository, or no source to copy.
func (c Cause) endsWith(other Cause) bool {
	if c.Reason == string(agentapi.ReasonBranchFailed) {
		return other.Subjects[0] == state.SubsystemBranch
	}
	return c.Reason == string(agentapi.ReasonRepositoryUnavailable) &&
		(other.Subjects[0] == state.SubsystemRepository || other.Reason == v1alpha1.ReasonRepositoryCredentials)
}

// clusterFirst reports whether the resource's first cause is only that its cluster is not Ready.
func (e *Explanation) clusterFirst() bool {
	return e.Cluster != nil && len(e.Causes) > 0 &&
		slices.Contains([]string{v1alpha1.ReasonClusterNotAvailable, v1alpha1.ReasonClusterNotReady}, e.Causes[0].Reason)
}
