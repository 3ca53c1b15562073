package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

// ProgressDeadline is how long a subsystem may wait before that counts as degraded.
const ProgressDeadline = 10 * time.Minute

const (
	maxMessages     = 4
	maxMessageBytes = 2048
)

// separator stands between the problems in a condition's message. A full stop would not do, since one problem can have
// several sentences. Nor would a new line, at which kubectl cuts a column.
const separator = " • "

// Split returns the problems that a condition's message lists. The last may only count further ones, as in "And 2 more".
// v0.1.0 wrote no separator, so its messages come back whole.
func Split(message string) []string { return strings.Split(message, separator) }

// Condition builds a condition, to which Report.Conditions adds the generation and the transition time.
func Condition(conditionType string, isTrue bool, reason, message string) metav1.Condition {
	status := metav1.ConditionFalse
	if isTrue {
		status = metav1.ConditionTrue
	}
	return metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: message}
}

// Conditions aggregates the report, with Available and the kind's own conditions, in a fixed order.
// A condition whose status is as in previous keeps its transition time.
func (r *Report) Conditions(previous []metav1.Condition, available metav1.Condition, own ...metav1.Condition) []metav1.Condition {
	degraded := slices.Concat(r.degraded, r.overdue(previous))
	var unready []finding
	switch {
	case len(degraded) > 0:
		unready = degraded
	case len(r.progressing) > 0:
		unready = r.progressing
	case available.Status != metav1.ConditionTrue:
		unready = []finding{{Problem: Problem{Reason: available.Reason, Message: available.Message}}}
	}
	ready := summarize(v1alpha1.ConditionReady, unready)
	conditions := append([]metav1.Condition{
		Condition(ready.Type, len(unready) == 0, ready.Reason, ready.Message),
		available,
		summarize(v1alpha1.ConditionProgressing, r.progressing),
		summarize(v1alpha1.ConditionDegraded, degraded),
	}, own...)

	invalid := slices.DeleteFunc(slices.Clone(degraded), func(f finding) bool { return f.Reason != v1alpha1.ReasonInvalidSpec })
	if len(invalid) > 0 {
		conditions = append(conditions, summarize(v1alpha1.ConditionStalled, invalid))
	}
	conditions = slices.Concat(conditions,
		bySubsystem(v1alpha1.ConditionProgressing, r.progressing), bySubsystem(v1alpha1.ConditionDegraded, degraded))

	for i := range conditions {
		c := &conditions[i]
		c.Message = Clip(c.Message, maxMessages*maxMessageBytes)
		c.ObservedGeneration, c.LastTransitionTime = r.generation, metav1.NewTime(r.now).Rfc3339Copy()
		if old := meta.FindStatusCondition(previous, c.Type); old != nil && old.Status == c.Status && !r.restartsClock(old, c) {
			c.LastTransitionTime = old.LastTransitionTime
		}
	}
	return conditions
}

// restartsClock reports whether a subsystem now waits for something else, or for a new spec. Its deadline then restarts.
func (r *Report) restartsClock(old, current *metav1.Condition) bool {
	isSubsystem := old.Type != v1alpha1.ConditionProgressing && strings.HasSuffix(old.Type, v1alpha1.ConditionProgressing)
	return isSubsystem && (old.ObservedGeneration != r.generation || old.Message != current.Message)
}

// overdue returns the waits that are past their deadline, and asks to be woken for the others.
func (r *Report) overdue(previous []metav1.Condition) []finding {
	var late []finding
	current := bySubsystem(v1alpha1.ConditionProgressing, r.progressing)
	for _, f := range r.progressing {
		if f.NoDeadline {
			continue
		}
		since, conditionType := r.now, f.subsystem+v1alpha1.ConditionProgressing
		if old := meta.FindStatusCondition(previous, conditionType); old != nil &&
			!r.restartsClock(old, meta.FindStatusCondition(current, conditionType)) {
			since = old.LastTransitionTime.Time
		}
		if deadline := since.Add(ProgressDeadline); r.now.Before(deadline) {
			r.WakeAt(deadline)
		} else {
			late = append(late, f)
		}
	}
	return late
}

func bySubsystem(suffix string, findings []finding) []metav1.Condition {
	var conditions []metav1.Condition
	for _, f := range findings {
		if meta.FindStatusCondition(conditions, f.subsystem+suffix) == nil {
			own := slices.DeleteFunc(slices.Clone(findings), func(g finding) bool { return g.subsystem != f.subsystem })
			conditions = append(conditions, summarize(f.subsystem+suffix, own))
		}
	}
	return conditions
}

// summarize is true if there are findings, and takes the reason of the first.
func summarize(conditionType string, findings []finding) metav1.Condition {
	if len(findings) == 0 {
		return Condition(conditionType, false, v1alpha1.ReasonAsExpected, "")
	}
	var messages []string
	for _, f := range findings {
		if message := Clip(strings.TrimRight(f.Message, ". \n"), maxMessageBytes-64); !slices.Contains(messages, message) {
			messages = append(messages, message)
		}
	}
	if more := len(messages) - maxMessages; more > 0 {
		messages = append(messages[:maxMessages], fmt.Sprintf("And %d more", more))
	}
	return Condition(conditionType, true, findings[0].Reason, strings.Join(messages, separator))
}

// UnlessAny is a condition that is true unless there are problems, which it then sums up.
func UnlessAny(conditionType string, problems []Problem) metav1.Condition {
	var findings []finding
	for _, p := range problems {
		findings = append(findings, finding{Problem: p})
	}
	summary := summarize(conditionType, findings)
	return Condition(conditionType, len(problems) == 0, summary.Reason, summary.Message)
}

// Clip shortens text from another program, which could otherwise make the server refuse a whole status.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
