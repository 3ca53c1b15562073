package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

// Events derives events from a change of status, so that neither a resync nor a restart of the operator repeats one.
func Events(before, after v1alpha1.PGClusterStatus) []health.Event {
	var events []health.Event
	add := func(warning bool, reason, format string, args ...any) {
		eventType := corev1.EventTypeNormal
		if warning {
			eventType = corev1.EventTypeWarning
		}
		events = append(events, health.Event{Type: eventType, Reason: reason, Message: fmt.Sprintf(format, args...)})
	}

	if after.Primary != "" && (after.Term != before.Term || before.Primary == "" && before.TermCause != "") {
		planned := slices.Contains([]consensus.Cause{
			consensus.CauseCreated, consensus.CauseSwitchover, consensus.CauseStopping, consensus.CauseRemoved,
			consensus.CausePromoted, consensus.CauseUpgraded,
		}, consensus.Cause(after.TermCause))
		add(!planned, "PrimaryChanged", "%s is the primary of term %d, because %s (%s)",
			after.Primary, after.Term, describeCause(consensus.Cause(after.TermCause), after.FormerPrimary), after.TermCause)
	}
	for _, c := range after.Conditions {
		old := meta.FindStatusCondition(before.Conditions, c.Type)
		switch {
		case old != nil && old.Reason == c.Reason:
		case c.Type == v1alpha1.ConditionDurabilityWeakened:
			add(true, c.Type, "%s", c.Message)
		case c.Type == v1alpha1.ConditionMonitoringReady && c.Status == metav1.ConditionFalse:
			add(true, c.Reason, "%s", c.Message)
		case c.Type != v1alpha1.ConditionDegraded && strings.HasSuffix(c.Type, v1alpha1.ConditionDegraded):
			add(true, c.Reason, "%s", c.Message)
		}
	}
	for _, m := range after.Members {
		for _, warning := range m.Warnings {
			if !slices.ContainsFunc(before.Members, func(old v1alpha1.MemberStatus) bool {
				return old.Name == m.Name && slices.Contains(old.Warnings, warning)
			}) {
				add(true, warning.Reason, "Member %s: %s", m.Name, warning.Message)
			}
		}
	}
	if u := after.Upgrade; u != nil && (before.Upgrade == nil || before.Upgrade.Phase != u.Phase) && u.Problem == nil {
		add(false, "Upgrade"+string(u.Phase), "The upgrade from PostgreSQL %d to %d is in phase %s", u.FromVersion,
			u.ToVersion, u.Phase)
	}
	for _, warning := range newUpgradeWarnings(before.Upgrade, after.Upgrade) {
		add(true, warning.Reason, "%s", warning.Message)
	}
	events = append(events, importEvents(before.Bootstrap, after.Bootstrap)...)
	if after.Phase != before.Phase {
		expected := slices.Contains([]v1alpha1.Phase{
			v1alpha1.PhaseCreating, v1alpha1.PhaseUpdating, v1alpha1.PhaseRunning, v1alpha1.PhaseHibernated, v1alpha1.PhaseDeleting,
		}, after.Phase)
		message := "The phase is " + string(after.Phase)
		explanation := v1alpha1.ConditionReady
		if after.Phase == v1alpha1.PhaseUnavailable {
			explanation = v1alpha1.ConditionAvailable
		}
		if !expected {
			message += ": " + meta.FindStatusCondition(after.Conditions, explanation).Message
		}
		add(!expected, string(after.Phase), "%s", message)
	}
	return events
}

// describeCause completes the sentence "There was an election, because".
func describeCause(cause consensus.Cause, former string) string {
	former = cmp.Or(former, "the primary")
	switch cause {
	case consensus.CauseCreated:
		return "the cluster was created"
	case consensus.CauseSwitchover:
		return former + " was asked to switch over"
	case consensus.CauseStopping:
		return former + " was told to stop"
	case consensus.CauseRemoved:
		return former + " is leaving the cluster"
	case consensus.CauseCrashed:
		return "PostgreSQL stopped on " + former
	case consensus.CauseHung:
		return "PostgreSQL or its disk stopped answering on " + former
	case consensus.CauseSilent:
		return "a quorum could not hear " + former
	case consensus.CauseRestored:
		return "the volumes came back without their leader record"
	case consensus.CausePromoted:
		return "spec.standby was removed"
	case consensus.CauseSourceLost:
		return "spec.standby was removed, and the loss of the source's last commits was accepted"
	case consensus.CauseUpgraded:
		return "the data was upgraded to a new major version"
	case consensus.CauseUpgradeUndone:
		return "the upgrade on " + former + " was undone"
	case consensus.CauseForced:
		return "a person forced a promotion in place of " + former
	}
	return "of " + string(cause)
}
