package health

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// OptionalCondition returns the condition of a feature, which is listed while the feature is wanted or has a problem.
// If problem is nil, the sync has not found out, and the previous condition stays.
func OptionalCondition(conditionType string, wanted bool, problem *Problem, previous []metav1.Condition) []metav1.Condition {
	switch last := meta.FindStatusCondition(previous, conditionType); {
	case problem == nil && last != nil:
		return []metav1.Condition{*last}
	case problem != nil && problem.Exists():
		return []metav1.Condition{UnlessAny(conditionType, []Problem{*problem})}
	case problem != nil && wanted:
		return []metav1.Condition{UnlessAny(conditionType, nil)}
	}
	return nil
}
