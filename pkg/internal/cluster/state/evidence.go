package state

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/rollout"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Evidence explains members that are not up, by name. No watch shows it, so the controller looks it up, and only for
// such members. A healthy cluster needs none.
type Evidence map[string]Findings

// Findings are the evidence about one member.
type Findings struct {
	// PodRefusal is why the StatefulSet cannot create the pod.
	PodRefusal string
	// MissingClass is the StorageClass of a pending claim, if there is no such class.
	MissingClass string
	// Warning is the last warning event about a pending claim, or else about a pending pod.
	Warning *corev1.Event

	// failedInStatus stands in for the rest where nothing was looked up.
	failedInStatus bool
}

// EvidenceInStatus is for the command line, which looks nothing up. It takes the operator's word for which members
// have failed.
func EvidenceInStatus(s *State) Evidence {
	evidence := Evidence{}
	for _, m := range s.Members {
		evidence[m.Name] = Findings{failedInStatus: m.LastStatus.Problem != nil && m.LastStatus.State == m.State()}
	}
	return evidence
}

// healthGiven tells a member that is still starting from one that the evidence shows will not start.
func (m *Member) healthGiven(found Findings) rollout.Health {
	if m.health != rollout.Starting || m.Terminating() || m.justWentDown {
		return m.health
	}
	if found.failedInStatus || m.PodProblem(found).Failed || m.Wanted && m.Running && m.UnreportedProblem().Failed {
		return rollout.Failed
	}
	return rollout.Starting
}

// PodProblem explains a member whose agent does not run.
func (m *Member) PodProblem(found Findings) health.Problem {
	warning := found.Warning
	switch {
	case m.Pod == nil && found.PodRefusal != "":
		return health.Failure(v1alpha1.ReasonPodRefused, "Pod %s cannot be created: %s", m.Name, found.PodRefusal)
	case m.Pod == nil:
		return health.Waiting(v1alpha1.ReasonPodMissing, "Pod %s has not been created yet", m.Name)
	case found.MissingClass != "":
		return health.Failure(v1alpha1.ReasonStorageClassMissing, "Pod %s cannot be scheduled: its volume claim asks for "+
			"StorageClass %s, which does not exist. Create it, or change %s", m.Name, found.MissingClass, m.pendingVolume().ClassField)
	case warning != nil && m.PendingClaim() != nil:
		return health.Failure(v1alpha1.ReasonVolumeUnavailable, "Pod %s has no volume. Claim %s reports %s: %s",
			m.Name, m.PendingClaim().Name, warning.Reason, health.Clip(warning.Message, 1024))
	case m.schedulingProblem.Exists():
		return m.schedulingProblem
	}
	for _, c := range containersOf(m.Pod) {
		if problem := containerProblem(m.Name, c); problem.Exists() {
			return problem
		}
	}
	switch {
	case m.Pod.Status.Phase == corev1.PodFailed:
		return health.Failure(v1alpha1.ReasonContainerFailing, "Pod %s has failed: %s %s", m.Name, m.Pod.Status.Reason,
			m.Pod.Status.Message)
	case warning != nil:
		reason := v1alpha1.ReasonContainerFailing
		if warning.Reason == "FailedAttachVolume" || warning.Reason == "FailedMount" {
			reason = v1alpha1.ReasonVolumeUnavailable
		}
		return health.Failure(reason, "Pod %s cannot start on node %s. It reports %s: %s",
			m.Name, m.Pod.Spec.NodeName, warning.Reason, health.Clip(warning.Message, 1024))
	case m.Pod.Spec.NodeName == "" && m.PendingClaim() != nil:
		return health.Waiting(v1alpha1.ReasonPodStarting, "Pod %s waits for a node, and for a volume for claim %s", m.Name,
			m.PendingClaim().Name)
	}
	return health.Waiting(v1alpha1.ReasonPodStarting, "Pod %s is starting", m.Name)
}

// UnreportedProblem explains a member whose agent runs, but has put no report on its pod.
func (m *Member) UnreportedProblem() health.Problem {
	probe, last := m.Probe, m.LastStatus
	if !m.UnreportedTooLong {
		probe = nil
	}
	switch {
	case m.reportErr != nil:
		return health.Failure(v1alpha1.ReasonMemberNotReady, "Cannot read the %v. Delete that annotation, or the pod", m.reportErr)
	case probe == nil && last.State == MemberStarting && last.Problem != nil:
		// What was found before the operator restarted stands until its first call.
		return health.Failure(last.Problem.Reason, "%s", last.Problem.Message)
	case probe == nil:
		return health.Waiting(v1alpha1.ReasonPodStarting, "The agent of %s has not reported yet", m.Name)
	case probe.Failure != "":
		return health.Failure(v1alpha1.ReasonAgentUnreachable, "The agent of %s has made no report, so the path from agent to "+
			"API server may be blocked. The path from operator to agent, port %d, is too: %s. Check the namespace's network "+
			"policies, and the pod's log", m.Name, naming.PortAgent, probe.Failure)
	case probe.Problem != nil && probe.Problem.Reason != consensus.ReasonAPIUnreachable:
		return m.ReportedProblem(*probe.Problem)
	case probe.Problem != nil:
		return m.APIServerProblem()
	}
	return health.Failure(string(consensus.ReasonAPIUnreachable), "The agent of %s runs, but has made no report. "+
		"Check that no network policy blocks the path from agent to API server", m.Name)
}

// APIServerProblem explains a member whose agent cannot reach the API server.
func (m *Member) APIServerProblem() health.Problem {
	const reason = string(consensus.ReasonAPIUnreachable)
	if m.Probe == nil {
		return health.Failure(reason, "%s", m.LastStatus.Problem.Message)
	}
	return health.Failure(reason, "Member %s cannot report, because the path from agent to API server is blocked. "+
		"Check the namespace's network policies. It says: %s", m.Name, Sanitize(*m.Probe.Problem).Message)
}

// ReportedProblem is a problem that the member's agent reports, as a failure.
func (m *Member) ReportedProblem(p consensus.Problem) health.Problem {
	problem := Sanitize(p)
	return health.Failure(problem.Reason, "Member %s: %s", m.Name, problem.Message)
}

// Sanitize makes a problem from an agent fit for status. The API server would refuse the whole status over one
// malformed reason.
func Sanitize(p consensus.Problem) v1alpha1.Problem {
	reason := string(p.Reason)
	if len(reason) > 64 || strings.HasPrefix(reason, "_") || len(utilvalidation.IsCIdentifier(reason)) > 0 {
		reason = v1alpha1.ReasonMemberNotReady
	}
	return v1alpha1.Problem{Reason: reason, Message: health.Clip(p.Message, 1024)}
}

const maxWarnings = 16

// Warnings are the risks that the member's agent has reported, and a kill that the agent did not survive. Those about
// its volume or its image stay from the last status until an agent has started far enough to check again.
func (m *Member) Warnings() (warnings []v1alpha1.Problem) {
	if m.Report == nil || len(m.Report.Warnings) == 0 && !m.Report.Serving {
		warnings = slices.DeleteFunc(slices.Clone(m.LastStatus.Warnings), func(w v1alpha1.Problem) bool { return !outlastsAgent(w) })
	} else {
		for _, warning := range m.Report.Warnings[:min(len(m.Report.Warnings), maxWarnings)] {
			warnings = append(warnings, Sanitize(warning))
		}
	}
	if m.oomWarning != nil {
		warnings = append(warnings, *m.oomWarning)
	}
	return warnings
}

// outlastsAgent is false of the operator's own warnings, and of those about a server that no longer runs.
func outlastsAgent(warning v1alpha1.Problem) bool {
	return !slices.Contains([]string{
		v1alpha1.ReasonVolumeCannotShrink, v1alpha1.ReasonVolumeNearlyFull, string(agentapi.ReasonOutOfMemory),
		string(agentapi.ReasonConnectionsExhausted), string(agentapi.ReasonReadOnlyByDefault),
	}, warning.Reason)
}
