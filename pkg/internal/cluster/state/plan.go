package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/rollout"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Plan is what should happen to a cluster next.
type Plan struct {
	*State
	Evidence Evidence
	// Step is the next step of the rollout, and Rollout what it was chosen from.
	Step    rollout.Step
	Rollout rollout.Cluster
	// StrayClaims may hold data, and belong to no member that the agents know of.
	StrayClaims []string

	// removed is the member that this plan takes out of the agents' configuration, if any.
	removed string
}

// NewPlan chooses the next step of the rollout.
func NewPlan(s *State, evidence Evidence) *Plan {
	p := &Plan{State: s, Evidence: evidence}
	p.Rollout = p.rolloutInput()
	if !s.Cluster.Spec.Hibernated {
		p.Step = rollout.Next(p.Rollout)
	}
	if p.Step.Do == rollout.Remove {
		p.removed = p.Step.Member
	}

	stray := maps.Clone(s.claims)
	maps.DeleteFunc(stray, func(_ string, claim *corev1.PersistentVolumeClaim) bool { return neverBound(claim) })
	for _, m := range s.Where(p.Configured) {
		for _, v := range s.Volumes {
			delete(stray, v.Role.ClaimName(m.Name))
		}
	}
	p.StrayClaims = slices.Sorted(maps.Keys(stray))
	return p
}

// WithInvalidSpec returns the plan to follow once the API server has refused a pod built from the spec.
func (p *Plan) WithInvalidSpec() *Plan {
	revised := *p
	revised.Rollout.Invalid = true
	revised.Step = rollout.Next(revised.Rollout)
	return &revised
}

func (p *Plan) rolloutInput() rollout.Cluster {
	c := rollout.Cluster{
		Window: p.Window.State, Invalid: p.Invalid.Any(),
		Undecided: p.SettingsRefuser() != nil || p.upgradeOrder().ID != "",
	}
	for _, m := range p.Members {
		restart := p.PendingRestart(m)
		c.Undecided = c.Undecided || m.Wanted && m.Live() && !restart.Known
		c.Members = append(c.Members, p.rolloutMember(m, restart))
	}
	if primary := p.Primary; primary != nil && p.Leads(primary) {
		// With no peer left to miss it, a dead primary shows only in its pod's readiness.
		c.Leading = primary.PodReady() || primary.SidecarProblem.Exists()
		c.SlotsUncopied = len(p.SlotsAtRisk()) > 0
		// After the primary has lowered a limit such as max_connections, a standby that has not replayed that yet would
		// raise it again if it took over.
		c.Undecided = c.Undecided || len(p.PendingRestart(primary).Parameters) == 0 &&
			p.Any(func(m *Member) bool { return m.Wanted && m.Live() && len(m.Report.Settings.Held) > 0 })
	}
	return c
}

func (p *Plan) rolloutMember(m *Member, restart PendingRestart) rollout.Member {
	r := m.Rack
	member := rollout.Member{
		Name: m.Name, Rack: r.Name, Health: m.healthGiven(p.Evidence[m.Name]), Primary: m == p.Primary, Voter: m.Voter,
		Gone: m.Pod == nil || m.Terminating(), Leaving: !m.Wanted, Stuck: m.stuck, NewPodCannotFix: m.newPodCannotFix(),
		Outdated: m.Outdated, Reconfigured: len(restart.Parameters) > 0, InPlace: restart.InPlace,
		Remount: m.remount, Rebuild: RebuildRequested(m.Data().Claim) && !p.RebuildRefusal(m).Exists(),
	}
	if !m.Wanted {
		member.Voter = m.Listed // the record has to drop it, even if it has lost its volume
		member.Departing = m.Ordinal() >= r.Replicas && m.MayStillRun
	}
	if r.Set == nil {
		return member
	}
	template := r.Set.Spec.Template.Annotations
	if m.Pod == nil {
		member.Outdated = !r.Inputs.Matches(template)
	} else {
		// The template always has this operator's image.
		member.OldAgent = m.Pod.Annotations[naming.AnnotationAgentImage] != template[naming.AnnotationAgentImage]
		member.Urgent = r.Inputs.RestartRequested(m.Pod.Annotations)
	}
	return member
}

// RolloutMember returns a member as the rollout saw it.
func (p *Plan) RolloutMember(m *Member) rollout.Member {
	return p.Rollout.Members[slices.Index(p.Members, m)]
}

// AwaitsWindow reports whether the plan may change when the maintenance window opens or closes.
func (p *Plan) AwaitsWindow() bool {
	due := func(m rollout.Member) bool { return m.Outdated || m.Reconfigured || m.OldAgent }
	return !p.Cluster.Spec.Hibernated && (slices.ContainsFunc(p.Rollout.Members, due) || p.Upgrade.Target != "")
}

// Configured reports whether a member belongs in the agents' configuration.
func (p *Plan) Configured(m *Member) bool { return m.configured && m.Name != p.removed }

// SlotsAtRisk lists the logical slots that a switchover would lose, except those whose loss the user has accepted.
// The primary must have a report.
func (s *State) SlotsAtRisk() []string {
	slots, accepted := s.Primary.Report.Slots, s.AnnotationList(naming.AnnotationAcceptSlotLoss)
	return slices.DeleteFunc(slices.Concat(slots.AtRisk, slots.Uncopied), func(slot string) bool {
		return slices.Contains(accepted, slot)
	})
}

// RestartCause says why the rollout restarts a member.
func (p *Plan) RestartCause(m *Member) string {
	switch member := p.RolloutMember(m); {
	case member.Remount:
		return "its volume finishes growing only when it is mounted again"
	case member.Urgent:
		return "a restart was asked for"
	case member.Outdated:
		return "its pod was made from another spec"
	case member.Reconfigured:
		return "that is needed for " + strings.Join(p.PendingRestart(m).Parameters, ", ")
	}
	return "its agent is from another version of Howdah"
}

// NextInputs returns what a rack's next pod should be built from.
func (p *Plan) NextInputs(r *Rack) resources.PodInputs {
	next := p.modelInputs(r)
	// Any member may have moved its WAL, and could not start without it. So a rack never goes back, unless the spec does.
	next.WALVolume = r.Inputs.WALVolume && (next.WALVolume || r.hasWALVolumes())
	return next
}

func (p *Plan) modelInputs(r *Rack) resources.PodInputs {
	// A rack that holds no data has nothing to lose by trying the spec.
	holdsData := p.SystemID != "" && p.Any(func(m *Member) bool { return m.Rack.Name == r.Name && (m.Pod != nil || m.Listed) })
	template := rollout.TemplateOf(p.Rollout, p.Step, r.Name)
	if r.Set == nil || template.Spec || !holdsData && !p.Rollout.Invalid {
		return r.Inputs
	}
	if model := p.Member(template.Like); model != nil && model.Pod != nil {
		if !model.Outdated && len(p.Invalid.OfPods()) == 0 {
			return r.Inputs
		}
		if inputs, ok := r.history.Lookup(model.Pod.Annotations); ok {
			return inputs
		}
	}
	if inputs, ok := r.history.Lookup(r.Set.Spec.Template.Annotations); ok {
		return inputs
	}
	return r.Inputs
}

// StatefulSet builds a rack's StatefulSet, with a template that has those inputs.
func (s *State) StatefulSet(r *Rack, next resources.PodInputs, agentImage string) *appsv1.StatefulSet {
	next.AssignedIDs = s.assignedIDs
	rack := resources.Rack{
		Name: r.Name, FirstOrdinal: r.FirstOrdinal, Replicas: r.Replicas, Next: next, Old: s.oldVersionFor(next),
		AgentImage: agentImage, ResolvedImage: s.Image.Version + "=" + s.Image.Name, Volumes: s.Volumes,
	}
	for _, m := range s.Where(func(m *Member) bool { return m.Rack.Name == r.Name && m.Pod != nil }) {
		if inputs, ok := r.history.Lookup(m.Pod.Annotations); ok {
			rack.InUse = append(rack.InUse, inputs)
		}
	}
	// The old choice of image stays until every member runs the new one, so that reverting spec.version finds it.
	if r.Set != nil && s.Any(func(m *Member) bool { return m.Outdated || m.Voter && m.Report == nil }) {
		rack.ResolvedImage = cmp.Or(r.Set.Annotations[naming.AnnotationResolvedImage], rack.ResolvedImage)
	}
	return resources.StatefulSet(s.Cluster, rack)
}
