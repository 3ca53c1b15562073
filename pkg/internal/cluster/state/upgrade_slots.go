package state

import (
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

// trackLogicalSlots warns of the logical slots that an upgrade or its rollback has lost. The usual cause is a failover
// before the standbys have copied them again. Since no agent sees both sides of that, status holds the list. u may be nil.
func (s *State) trackLogicalSlots(u *v1alpha1.UpgradeStatus) {
	primary := s.Primary
	if u == nil || primary == nil || !s.Leads(primary) || primary.Report.Upgrade.LogicalSlots == nil {
		return
	}
	present := primary.Report.Upgrade.LogicalSlots
	switch {
	case s.Record.Attempt == u.Attempt: // pg_upgrade has run
		warnOfLostSlots(u, present)
	case u.Phase == v1alpha1.UpgradePreparing || u.Phase == v1alpha1.UpgradeUpgrading:
		u.LogicalSlots = append([]string(nil), present...)
	}
	if u.Phase == v1alpha1.UpgradeCompleted || u.Phase == v1alpha1.UpgradeFailed {
		u.LogicalSlots = nil
	}
}

// warnOfLostSlots takes each slot that is not present off the list, so that it is warned of once.
func warnOfLostSlots(u *v1alpha1.UpgradeStatus, present []string) {
	var kept, lost []string
	for _, name := range u.LogicalSlots {
		if slices.Contains(present, name) {
			kept = append(kept, name)
		} else {
			lost = append(lost, name)
		}
	}
	if len(lost) == 0 {
		return
	}
	u.LogicalSlots = kept
	u.Warnings = append(u.Warnings, v1alpha1.Problem{
		Reason: string(consensus.ReasonLogicalSlotLost),
		Message: "the logical slot " + health.Clip(strings.Join(lost, ", "), 800) + " existed when the upgrade began, and is now " +
			"gone or invalidated. Unless you dropped it, create it again, and restart its consumer from a new snapshot",
	})
}
