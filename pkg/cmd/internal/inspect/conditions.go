package inspect

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

// subsystemCauses makes a cause of each problem in a subsystem's condition, so that each gets its own fix. more is set
// if the condition only counts some.
func subsystemCauses(subsystem string, c metav1.Condition, failed bool) (causes []Cause, more string) {
	for i, problem := range health.Split(c.Message) {
		cause := Cause{Subjects: []string{subsystem}, Reason: c.Reason, Message: problem, Failed: failed}
		switch {
		case i == 0: // the condition has the reason of the first
		case strings.HasPrefix(problem, "And "):
			return causes, subsystem + " has " + strings.TrimPrefix(problem, "And ") + ", which status names once these are resolved"
		case strings.HasPrefix(problem, "Role "):
			cause.Reason = v1alpha1.ReasonRoleFailed
		case strings.Contains(problem, `" was dropped`):
			cause.Reason = v1alpha1.ReasonDatabaseMissing
		case strings.HasPrefix(problem, "Database "):
			cause.Reason = v1alpha1.ReasonDatabaseFailed
		}
		// Racks reports the claim of a repository only because the pods would mount it.
		if subsystem == state.SubsystemRacks && strings.HasPrefix(problem, "Claim ") && strings.Contains(problem, ", which spec.") {
			cause.Subjects, cause.Reason = []string{state.SubsystemRepository}, v1alpha1.ReasonRepositoryClaim
		}
		causes = append(causes, cause)
	}
	return causes, ""
}

// conditionWarnings are the problems that have no part in Ready.
func conditionWarnings(conditions []metav1.Condition) (warnings []string) {
	for _, c := range conditions {
		switch c.Type {
		case v1alpha1.ConditionOversized, v1alpha1.ConditionOversubscribed, v1alpha1.ConditionDurabilityWeakened:
			if c.Status != metav1.ConditionFalse {
				warnings = append(warnings, c.Message)
			}
		case v1alpha1.ConditionAliasesReady:
			if c.Status == metav1.ConditionFalse {
				warnings = append(warnings, "Aliases: "+c.Message)
			}
		case v1alpha1.ConditionMonitoringReady:
			if c.Status == metav1.ConditionFalse {
				for _, problem := range health.Split(c.Message) {
					warnings = append(warnings, "Metrics: "+problem)
				}
			}
		}
	}
	return warnings
}
