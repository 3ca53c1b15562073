package state

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi/agentmeta"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/rollout"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Member is one pod of the cluster, whether or not it exists, with what is known of it.
type Member struct {
	Name, Zone string
	Rack       *Rack
	// Wanted is set if the spec asks for the member, and configured if the agents knew of it before this sync's plan.
	Wanted, configured bool
	// Listed is set if the record has a voter of this name. Voter is set unless the member has lost that voter's volume.
	Listed, Voter bool

	Pod     *corev1.Pod
	Volumes []Volume
	// Running is set if the agent's container runs.
	Running bool
	// MayStillRun is set if the agent runs, or its pod is within the grace period of its deletion. After that the pod
	// is not worth waiting for: on a dead node it never goes.
	MayStillRun bool
	// Outdated is set if only a new pod gives the member what the spec asks for.
	Outdated bool
	// Revoked is set if the pod's token is for a ServiceAccount that has since been deleted.
	Revoked bool

	// Report is the last that the pod's agent made. It describes the present only if the member is Live.
	Report    *agentapi.Report
	reportErr error
	// Probe is the outcome of the operator's last call to the agent, if there has been one.
	Probe *Probe
	// LostAPIServer is set if the agent cannot reach the API server. Report is then the one from the Probe.
	LostAPIServer bool
	// Unreachable is set if the peers show that the report is that of a dead agent.
	Unreachable bool
	// LastStatus is the member's entry in the last written status.
	LastStatus v1alpha1.MemberStatus

	// MissingTooLong and PendingTooLong are set once it is worth looking up why the pod does not exist or start.
	MissingTooLong, PendingTooLong bool
	// UnreportedTooLong is set once a running agent should have made its first report.
	UnreportedTooLong bool
	// SidecarProblem says why the user's containers keep the pod from being ready.
	SidecarProblem health.Problem
	// PeerProblem says which live peers an otherwise healthy agent does not hear.
	PeerProblem health.Problem
	// MemoryProblem is the cause if the member is silent, in place of the network.
	MemoryProblem health.Problem
	// oomWarning is set for a while after the whole container was killed for memory.
	oomWarning *v1alpha1.Problem
	// schedulingProblem says why the pod has no node.
	schedulingProblem health.Problem

	// health is the member's health as far as it shows without Evidence.
	health rollout.Health
	// justWentDown is set on an outdated member whose agent has not been down for long.
	justWentDown bool
	// stuck is set on a standby that has long been unable to join, and remount if a volume needs a new pod to grow.
	stuck, remount bool
}

// The states that status gives a member which has no current report.
const (
	MemberMissing     = "Missing"
	MemberPending     = "Pending"
	MemberStarting    = "Starting"
	MemberDown        = "Down"
	MemberUnreachable = "Unreachable"
	MemberHibernated  = "Hibernated"
)

func (b *builder) observeMember(m *Member, account *corev1.ServiceAccount) {
	m.Pod, m.Listed = b.pods[m.Name], b.lists(m.Name)
	m.Voter = m.Listed
	b.observeVolumes(m)
	for _, last := range b.Cluster.Status.Members {
		if last.Name == m.Name {
			m.LastStatus = last
		}
	}
	m.Zone = cmp.Or(m.Rack.Zone, m.LastStatus.Zone)
	if m.Pod == nil {
		return
	}

	m.Running = isRunning(m.Pod)
	m.MayStillRun = m.Running
	if m.Terminating() {
		m.MayStillRun = !b.reached(m.Pod.DeletionTimestamp.Time)
	}
	m.Revoked = b.isRevoked(m.Pod, account)
	m.Outdated = len(b.Invalid.Image) == 0 && b.isOutdated(m)
	if m.Outdated {
		m.Zone = cmp.Or(resources.ZoneOf(&m.Pod.Spec), m.LastStatus.Zone)
	}
	report, err := agentmeta.ReportOf(m.Pod)
	m.reportErr = err
	b.setReport(m, report)
}

func (b *builder) setReport(m *Member, report *agentapi.Report) {
	m.Report = report
	if report != nil && report.ID != "" {
		m.Voter = b.Record.Has(consensus.Voter{Member: m.Name, ID: report.ID})
	}
}

func (b *builder) isOutdated(m *Member) bool {
	if !m.Rack.Inputs.Matches(m.Pod.Annotations) || b.NeedsBothVersions() && resources.OldImageIn(m.Pod, b.Upgrade.Major) == "" {
		return true
	}
	// A new pull secret restarts only a pod that cannot pull its image.
	lacks := func(secret corev1.LocalObjectReference) bool {
		return !slices.Contains(m.Pod.Spec.ImagePullSecrets, secret)
	}
	cannotPull := func(c corev1.ContainerStatus) bool {
		return containerProblem(m.Name, c).Reason == v1alpha1.ReasonImagePullFailed
	}
	return slices.ContainsFunc(b.Cluster.Spec.Pod.ImagePullSecrets, lacks) && slices.ContainsFunc(containersOf(m.Pod), cannotPull)
}

// NodeToLocate returns the node whose zone belongs in Input.NodeZones, or "" if the pod needs none.
func NodeToLocate(pod *corev1.Pod) string {
	if IsOtherComponent(pod.Labels) || resources.ZoneOf(&pod.Spec) != "" {
		return ""
	}
	return pod.Spec.NodeName
}

// locateMembers gives the members whose racks have no zone the zones of their nodes. Until there is a database, it
// waits for every member to have a node, so that all zones reach the agents in one write.
func (b *builder) locateMembers(nodeZones map[string]string) {
	if b.SystemID == "" && b.Any(func(m *Member) bool { return m.Pod == nil || m.Pod.Spec.NodeName == "" }) {
		return
	}
	for _, m := range b.Members {
		if m.Pod != nil {
			m.Zone = cmp.Or(nodeZones[NodeToLocate(m.Pod)], m.Zone)
		}
	}
}

// State is the member's state as status gives it.
func (m *Member) State() string {
	switch {
	case m.Pod == nil:
		return MemberMissing
	case m.Unreachable:
		return MemberUnreachable
	case m.Live():
		return string(m.Report.State)
	case m.Running:
		return MemberStarting
	case m.Report == nil && m.Pod.Status.Phase != corev1.PodRunning:
		return MemberPending
	}
	return MemberDown
}

// Live reports whether the agent runs, and its report can be believed.
func (m *Member) Live() bool { return m.Running && m.Report != nil && !m.Unreachable }

// Terminating reports whether the member's pod is being deleted.
func (m *Member) Terminating() bool { return m.Pod != nil && m.Pod.DeletionTimestamp != nil }

// PodReady reports whether Kubernetes takes the member's pod to be ready.
func (m *Member) PodReady() bool {
	return m.Pod != nil && podCondition(m.Pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// Hears reports whether the member's last report lists the peer among those whose heartbeats it gets.
func (m *Member) Hears(peer *Member) bool {
	return m != peer && m.Report != nil && slices.Contains(m.Report.Hears, peer.Name)
}

// misses reports whether m is known not to hear a peer. The report of a pod with a revoked token proves nothing: it
// may have been written while that peer was being replaced, and can never be corrected.
func (m *Member) misses(peer *Member) bool { return !m.Revoked && !m.Hears(peer) }

// HadProblem reports whether the last written status gave the member a problem of that reason. After a restart, the
// operator's timers begin again, and this keeps it from withdrawing a failure in the meantime.
func (m *Member) HadProblem(reason string) bool {
	return m.LastStatus.Problem != nil && m.LastStatus.Problem.Reason == reason
}

// Ordinal is one digit, as naming.ParseMember has made sure.
func (m *Member) Ordinal() int32 { return int32(m.Name[len(m.Name)-1] - '0') }

// InTerm reports whether a member is a live voter that knows of the record's term.
func (s *State) InTerm(m *Member) bool {
	return m.Live() && m.Voter && m.Report.ID != "" && m.Report.Term == s.Record.Term
}

// Leads reports whether a member runs as the primary, whether or not it can commit.
func (s *State) Leads(m *Member) bool {
	return m == s.Primary && s.InTerm(m) && !m.Terminating() && m.Report.State == s.LeaderState()
}

// Streaming reports whether a standby is a voter that has caught up, and is in touch with the primary.
func (s *State) Streaming(m *Member) bool {
	return s.Primary != nil && s.InTerm(m) && !m.Terminating() && m.Report.State == consensus.StateStreaming &&
		!s.Primary.misses(m) && m.Hears(s.Primary)
}

// Ready reports whether a member votes, and a Service sends clients to it.
func (s *State) Ready(m *Member) bool {
	if !s.InTerm(m) || m.Terminating() || !m.Report.Serving || !m.PodReady() {
		return false
	}
	role := m.Pod.Labels[naming.LabelRole]
	if m == s.Primary {
		return m.Report.State == s.LeaderState() && role == naming.RolePrimary
	}
	return s.Streaming(m) && role == naming.RoleStandby
}

// AgentsLabelReads reports whether any member that became the primary would keep the label for reads up to date,
// and each sets its own label as a standby.
func (s *State) AgentsLabelReads() bool {
	return len(s.Where(func(m *Member) bool { return m.Report != nil && !m.Report.LabelsReads })) == 0
}
