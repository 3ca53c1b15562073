package status

import (
	"cmp"
	"fmt"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func addMembers(status *v1alpha1.PGClusterStatus, p *state.Plan, claims state.ClaimUpdates) {
	for _, m := range p.Members {
		status.Members = append(status.Members, memberStatus(p, m, claims.Volumes(m)))
	}
	status.CurrentMembers = int32(len(p.Where(func(m *state.Member) bool { return m.Pod != nil })))
	for _, r := range p.Racks {
		ready := int32(len(p.Where(func(m *state.Member) bool { return m.Rack == r && p.Ready(m) })))
		status.Racks = append(status.Racks, v1alpha1.RackStatus{Name: r.Name, Zone: r.Zone, Members: r.Wanted, ReadyMembers: ready})
		status.ReadyMembers += ready
	}
}

func memberStatus(p *state.Plan, m *state.Member, volumes []state.Volume) v1alpha1.MemberStatus {
	status := v1alpha1.MemberStatus{
		Name: m.Name, Rack: m.Rack.Name, Zone: m.Zone, State: m.State(), Role: v1alpha1.MemberRoleStandby,
		Voter: m.Voter, Ready: p.Ready(m), Leaving: !m.Wanted, Outdated: needsRestart(p.State, m), Warnings: m.Warnings(),
	}
	if m == p.Primary {
		status.Role = v1alpha1.MemberRolePrimary
	}
	hibernated := p.Cluster.Spec.Hibernated
	if m.Pod != nil {
		status.Node = m.Pod.Spec.NodeName
	} else if hibernated {
		status.State = state.MemberHibernated
	}
	if problem := memberProblem(p, m); problem.Failed && !hibernated {
		status.Problem = &v1alpha1.Problem{Reason: problem.Reason, Message: problem.Message}
	}
	if m.Report != nil {
		status.PostgresVersion, status.AgentVersion = m.Report.PostgresVersion, m.Report.AgentVersion
	}
	if p.Fenced(m) {
		status.Position = m.Report.Position.String()
	}
	status.Warnings = append(status.Warnings, environmentWarnings(p.State, m)...)
	for _, v := range volumes {
		switch {
		case v.Claim == nil || v.Claim.Status.Capacity.Storage().IsZero():
		case v.Role == resources.WALVolume:
			status.WALVolumeSize = v.Claim.Status.Capacity.Storage()
		default:
			status.VolumeSize = v.Claim.Status.Capacity.Storage()
		}
		status.Warnings = append(status.Warnings, volumeWarnings(m, v)...)
	}
	return status
}

func needsRestart(s *state.State, m *state.Member) bool {
	return m.Wanted && (m.Outdated || len(s.PendingRestart(m).Parameters) > 0)
}

// memberProblem gives the root cause of a member that is not ready.
func memberProblem(p *state.Plan, m *state.Member) health.Problem {
	return withCause(apparentProblem(p, m), m)
}

func apparentProblem(p *state.Plan, m *state.Member) health.Problem {
	switch {
	case !m.Wanted:
		return leavingProblem(p, m)
	case m.Unreachable:
		return unreachableProblem(m)
	case m.Terminating():
		return health.Waiting(v1alpha1.ReasonPodStopping, "Pod %s on node %s is being deleted", m.Name, m.Pod.Spec.NodeName)
	case !m.Running:
		return m.PodProblem(p.Evidence[m.Name])
	case m.Revoked:
		return health.Failure(v1alpha1.ReasonTokenVoided,
			"Pod %s cannot use the API server, because ServiceAccount %s was deleted "+
				"after it started. Such pods are replaced one at a time, while all others are ready", m.Name, p.AccountOf(m))
	case m.Report == nil:
		return m.UnreportedProblem()
	case m.LostAPIServer:
		return m.APIServerProblem()
	case m.Report.Problem != nil:
		return m.ReportedProblem(*m.Report.Problem)
	}
	if problem := cmp.Or(p.Restoring(), m.SidecarProblem, m.PeerProblem); problem.Exists() || p.Ready(m) {
		return problem
	}
	problem := health.Waiting(v1alpha1.ReasonMemberNotReady, "Member %s is in state %s", m.Name, m.Report.State)
	switch m.Report.State {
	case consensus.StateCloning, consensus.StateRewinding, consensus.StateRecovering, consensus.StateUpgrading:
		problem.NoDeadline = true
	case consensus.StatePrimary, consensus.StateFollowing, consensus.StateStreaming:
		problem.Message += ", but does not serve clients yet"
	}
	return problem
}

func leavingProblem(p *state.Plan, m *state.Member) health.Problem {
	if m.Live() && m.Report.Problem != nil && m.Listed {
		return m.ReportedProblem(*m.Report.Problem)
	}
	why := "its pod is being removed"
	switch {
	case p.Configured(m) && p.Record.Exists():
		why = "members leave one at a time, and it is not next"
		if absent := p.Where(func(other *state.Member) bool { return other.Wanted && !p.Ready(other) }); len(absent) > 0 {
			why = "it stays until these members are ready: " + state.JoinNames(absent)
		}
	case m == p.Primary:
		why = "it must first hand over to a standby that has caught up"
	case m.Listed:
		why = "the primary must first drop it from the voters"
	case !p.Decided() && p.SystemID != "":
		why = "it stays until there is a primary"
	}
	return health.Waiting(v1alpha1.ReasonMemberLeaving, "Member %s is leaving: %s", m.Name, why)
}

func unreachableProblem(m *state.Member) health.Problem {
	problem := health.Failure(v1alpha1.ReasonMemberUnreachable, "Member %s has stopped sending heartbeats. Check node %s, and "+
		"that no network policy blocks port %d from peer to peer", m.Name, m.Pod.Spec.NodeName, naming.PortAgent)
	switch {
	case m.Probe == nil && m.HadProblem(problem.Reason):
		problem.Message = m.LastStatus.Problem.Message
	case m.Probe == nil:
	case m.Probe.Failure != "":
		problem.Message += fmt.Sprintf(". The operator cannot reach its agent on port %d either: %s", naming.PortAgent,
			m.Probe.Failure)
	case m.Probe.LostAPIServer():
		problem.Message += ". The path from agent to API server is blocked too"
	}
	return problem
}
