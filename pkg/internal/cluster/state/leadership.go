package state

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Decided reports whether the record names a primary.
func (s *State) Decided() bool { return s.Record.Exists() && !s.RecordCopied && !s.Record.Open }

// RecordLost reports whether the cluster has held data, but its Lease has no record of its own.
func (s *State) RecordLost() bool {
	return s.RecordErr == nil && (!s.Record.Exists() && s.SystemID != "" || s.RecordCopied)
}

// IsStandby reports whether the cluster follows a source, or is about to. Once there is data, the record decides:
// removing spec.standby only asks for a promotion.
func (s *State) IsStandby() bool {
	switch {
	case s.SystemID == "":
		return s.Cluster.Spec.Standby != nil
	case s.Record.Exists():
		return s.Record.Standby
	}
	return s.lastCondition(v1alpha1.ConditionStandby).Status == metav1.ConditionTrue
}

// LeaderState is the state of the record's primary while it works.
func (s *State) LeaderState() consensus.State {
	if s.Record.Standby {
		return consensus.StateFollowing
	}
	return consensus.StatePrimary
}

// AcceptsDataLoss reports whether the user lets a standby cluster be promoted without all of its source's commits.
func (s *State) AcceptsDataLoss() bool {
	return s.Cluster.Annotations[naming.AnnotationAcceptDataLoss] == "true"
}

// SourceStoppedAt is where howdah cutover has seen the WAL of a standby cluster's source end. It is zero unless the
// promotion has been asked for, and also if the annotation cannot be read, which leaves the promotion to other proof.
func (s *State) SourceStoppedAt() (position consensus.Position) {
	text := s.Cluster.Annotations[naming.AnnotationSourceStoppedAt]
	if s.Cluster.Spec.Standby != nil || json.Unmarshal([]byte(text), &position) != nil {
		return consensus.Position{}
	}
	return position
}

// lists reports whether the record has a voter of that name, on whichever volume.
func (s *State) lists(name string) bool {
	return slices.ContainsFunc(s.Record.Voters, func(voter consensus.Voter) bool { return voter.Member == name })
}

// CanVote reports whether a member is up, on the volume that the record lists. It counts toward a quorum.
func (m *Member) CanVote() bool { return m.Voter && m.Live() }

// CanLead reports whether a member could be made the primary. At present, every member that can vote can.
func (m *Member) CanLead() bool { return m.CanVote() }

// Fenced reports whether a member has stopped taking WAL and has given its position, in the open election.
func (s *State) Fenced(m *Member) bool {
	return s.Record.Open && s.InTerm(m) && m.Report.Position != nil
}

// WouldDecide reports whether the positions of the members that pass the test would decide the open election.
func (s *State) WouldDecide(test func(*Member) bool) bool {
	last := s.Member(s.Record.Primary.Member)
	return s.Record.Decides(consensus.Tally{Reported: len(s.Where(test)), LastPrimary: last != nil && test(last)})
}

// TooFewVoters reports whether the cluster needs an election, and lacks the voters to decide one.
func (s *State) TooFewVoters() bool {
	switch {
	case !s.Record.Exists() || s.RecordCopied || s.SystemID == "" || s.Record.Standby || s.Restoring().Exists():
		return false
	case s.Record.Open:
		return !s.WouldDecide((*Member).CanVote)
	}
	return (s.Primary == nil || !s.Primary.CanVote()) && !s.Record.CanElect(len(s.Where((*Member).CanVote)))
}

func (b *builder) timeLeadership() {
	lost, tooFew := b.RecordLost(), b.TooFewVoters()
	lostTooLong := b.track(recordLost, "", lost)
	tooFewTooLong := b.track(tooFewVoters, "", tooFew)
	failedBeforeRestart := b.lastCondition(SubsystemLeadership+v1alpha1.ConditionDegraded).Status == metav1.ConditionTrue
	b.LeaderlessTooLong = lostTooLong || tooFewTooLong || (lost || tooFew) && failedBeforeRestart

	revoked := b.Any(func(m *Member) bool { return m.Revoked })
	b.revokedWithoutPrimary = b.track(revokedWithoutPrimary, "", revoked && (b.Primary == nil || !b.up(b.Primary)))
}
