package plan

import (
	"context"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// warnOfUpgradeSlots names the logical slots that would block an upgrade from that version.
func (p *Plan) warnOfUpgradeSlots(ctx context.Context, source inspect.Source, look *inspect.Look, from, members int) {
	slots, err := lookUp(ctx, source, look.Pods[look.Status.Primary], postgres.FindUpgradeSlots)
	if err != nil {
		p.warn("The primary could not be asked whether a logical slot blocks the upgrade: %v", err)
		if report := look.Report(look.Status.Primary); report != nil && len(report.Slots.AtRisk) > 0 && members > 1 {
			p.warn("The logical slot %s is not copied to standbys, which blocks the upgrade.", strings.Join(report.Slots.AtRisk, ", "))
		}
		return
	}
	if unmet := (postgres.Version{Major: from}).UnmetSlotRequirements(slots, members); unmet != "" {
		p.warn("The check will block the upgrade: %s.", unmet)
	}
}
