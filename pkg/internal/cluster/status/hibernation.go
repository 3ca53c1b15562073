package status

import (
	"slices"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// reportHibernation is reportMembers for a hibernated cluster, whose members are meant to be down.
func reportHibernation(s *state.State, unavailable health.Problem, report *health.Report) health.Problem {
	progress := hibernationProgress(s)
	if progress.Reason == v1alpha1.ReasonHibernating {
		report.Add(state.SubsystemHibernation, progress)
	}
	if !unavailable.Exists() {
		return unavailable
	}
	return progress
}

func hibernationProgress(s *state.State) health.Problem {
	if s.AwaitingArchive {
		return health.Waiting(v1alpha1.ReasonHibernating,
			"The members stop once the primary has archived its WAL, or after %.0f minutes", state.ArchiveTimeout.Minutes())
	}
	if left := s.Where(func(m *state.Member) bool { return m.Pod != nil }); len(left) > 0 {
		return health.Waiting(v1alpha1.ReasonHibernating, "These members have yet to stop, the primary last: %s",
			state.JoinNames(left))
	}
	if s.Cluster.Annotations[naming.AnnotationReplacing] != "" {
		return health.Waiting(v1alpha1.ReasonHibernated,
			"All members were stopped by howdah restore --replace, and their volumes are kept. If that command was interrupted, run it again")
	}
	return health.Waiting(v1alpha1.ReasonHibernated,
		"All members are stopped, and their volumes are kept. Set spec.hibernated to false to resume")
}

// isResuming reports whether the cluster lacks a primary only because its members are starting after hibernation.
func isResuming(p *state.Plan, unavailable health.Problem) bool {
	expected := []string{
		v1alpha1.ReasonPrimaryDown, v1alpha1.ReasonPrimaryNotWritable, v1alpha1.ReasonElectionOpen, v1alpha1.ReasonElectionWaiting,
	}
	return p.WasHibernated() && slices.Contains(expected, unavailable.Reason) &&
		!p.Any(func(m *state.Member) bool { return memberProblem(p, m).Failed })
}
