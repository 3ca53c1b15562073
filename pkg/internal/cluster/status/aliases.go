package status

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

// AliasProblem says which aliases are not in place. Each is written as "Service shop-rw". holders has the other owners of
// some, and reserved lists those that are free and left to the source.
func AliasProblem(holders map[string]string, reserved, missing []string) health.Problem {
	var held []string
	for _, alias := range slices.Sorted(maps.Keys(holders)) {
		held = append(held, alias+" belongs to "+holders[alias])
	}
	switch {
	case len(held) > 0:
		return health.Waiting(v1alpha1.ReasonNameHeld, "Howdah takes each of these names as soon as it is free, and until then "+
			"its clients do not reach this cluster: %s", strings.Join(held, "; "))
	case len(reserved) > 0:
		return health.Waiting(v1alpha1.ReasonNameHeld, "The source is reached by one of the aliases, so these are created only "+
			"once this cluster has stopped following it: %s", strings.Join(reserved, ", "))
	case len(missing) > 0:
		return health.Waiting(v1alpha1.ReasonWaitingForObject, "These are not in place yet: %s. If that lasts, the condition "+
			"Degraded has the cause", strings.Join(missing, ", "))
	}
	return health.Problem{}
}

func aliasConditions(s *state.State, problem *health.Problem) []metav1.Condition {
	wanted := len(s.Cluster.Spec.Expose.Aliases)+len(resources.SecretAliasNames(s.Cluster, s.Catalog)) > 0
	return health.OptionalCondition(v1alpha1.ConditionAliasesReady, wanted, problem, s.Cluster.Status.Conditions)
}
