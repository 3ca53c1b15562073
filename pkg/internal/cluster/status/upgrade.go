package status

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

// UpgradeProgress says what a major upgrade does, or waits for. upgrade may be nil.
func UpgradeProgress(p *state.Plan, upgrade *v1alpha1.UpgradeStatus) health.Problem {
	if upgrade == nil || p.Cluster.Spec.Hibernated {
		return health.Problem{}
	}
	what := fmt.Sprintf("The upgrade from PostgreSQL %d to %d", upgrade.FromVersion, upgrade.ToVersion)
	problem := ptr.Deref(upgrade.Problem, v1alpha1.Problem{})
	var wait health.Problem
	switch upgrade.Phase {
	case v1alpha1.UpgradeBlocked:
		return health.Failure(problem.Reason, "%s is blocked: %s. The old version keeps serving, and the check is repeated. "+
			"To call it off, put spec.version back", what, problem.Message)
	case v1alpha1.UpgradeFailed:
		return health.Failure(problem.Reason, "%s was undone: %s. Put spec.version back, or try again with any edit or with: "+
			"howdah restart %s -n %s", what, problem.Message, p.Cluster.Name, p.Cluster.Namespace)
	case v1alpha1.UpgradeChecking:
		wait = health.Waiting(v1alpha1.ReasonUpgradeChecking,
			"%s is being checked on a copy of the primary's schema, while the old version serves", what)
	case v1alpha1.UpgradeWaiting:
		wait = health.Waiting(v1alpha1.ReasonWaitingForWindow,
			"%s has passed its check, and begins in the maintenance window that opens at %s", what, p.Window.Opening())
	case v1alpha1.UpgradePreparing:
		wait = health.Waiting(v1alpha1.ReasonUpgrading, "%s begins once %s", what,
			cmp.Or(p.UpgradeBlocker(), "the primary has been told"))
	case v1alpha1.UpgradeUpgrading:
		wait = health.Waiting(v1alpha1.ReasonUpgrading,
			"%s is under way. Clients wait for pg_upgrade and, if durability is Required, for one standby to be upgraded", what)
	case v1alpha1.UpgradeFinishing:
		wait = health.Waiting(v1alpha1.ReasonUpgrading,
			"%s has happened. The standbys are being upgraded, and statistics gathered", what)
	}
	return wait.WithoutDeadline() // a larger database takes longer in every phase
}

// newUpgradeWarnings are all of them again on completion, which is the time to act on them. Either status may be nil.
func newUpgradeWarnings(before, after *v1alpha1.UpgradeStatus) []v1alpha1.Problem {
	old, now := ptr.Deref(before, v1alpha1.UpgradeStatus{}), ptr.Deref(after, v1alpha1.UpgradeStatus{})
	if now.Phase == v1alpha1.UpgradeCompleted && old.Phase != now.Phase {
		return now.Warnings
	}
	return slices.DeleteFunc(slices.Clone(now.Warnings), func(w v1alpha1.Problem) bool { return slices.Contains(old.Warnings, w) })
}
