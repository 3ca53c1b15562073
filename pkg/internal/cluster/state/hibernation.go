package state

import "github.com/howdah-operator/howdah/pkg/api/v1alpha1"

// hibernate scales the racks to zero. The primary stops last. With no standby to switch over to, it shuts down
// cleanly, archives its remaining WAL, and later resumes in the same term.
func (b *builder) hibernate() {
	primary := b.Primary
	begun := b.Any(func(m *Member) bool {
		return m.Wanted && (m.Rack.setReplicas() <= m.Ordinal() || m.Rack.Set.Spec.Ordinals != nil)
	})
	behind := !begun && primary != nil && b.Leads(primary) && primary.Report.ArchivingBehind()
	timedOut := b.track(archiveBehind, "", behind)
	b.AwaitingArchive = behind && !timedOut
	if b.AwaitingArchive {
		return
	}
	if primary != nil && primary.Running && !primary.Terminating() && primary.Rack.setReplicas() > 0 &&
		b.Any(func(m *Member) bool { return m != primary && m.MayStillRun }) {
		b.runOnly(primary)
	} else {
		b.runOnly(nil)
	}
}

// resumePrimaryFirst holds the standbys back after hibernation. They would otherwise elect another primary while this
// one is still starting.
func (b *builder) resumePrimaryFirst() {
	primary := b.Primary
	isResuming := primary != nil && b.WasHibernated()
	timedOut := b.track(resuming, "", isResuming)
	if isResuming && !timedOut && !b.Leads(primary) && !b.Any(func(m *Member) bool { return m != primary && m.Pod != nil }) {
		b.runOnly(primary)
	}
}

// runOnly stops every member but m, which may be nil.
func (b *builder) runOnly(m *Member) {
	for _, r := range b.Racks {
		r.Replicas = 0
	}
	if m != nil {
		m.Rack.FirstOrdinal, m.Rack.Replicas = m.Ordinal(), 1
	}
}

// WasHibernated reports whether the cluster has been hibernated, and has not been available since. Only the status
// shows that: the objects of a cluster that resumes look like those of one whose pods have all been lost.
func (s *State) WasHibernated() bool {
	return IsHibernationReason(s.lastCondition(v1alpha1.ConditionAvailable).Reason)
}

// IsHibernationReason reports whether a cluster that is unavailable for that reason is so on purpose.
func IsHibernationReason(reason string) bool {
	return reason == v1alpha1.ReasonHibernating || reason == v1alpha1.ReasonHibernated || reason == v1alpha1.ReasonResuming
}
