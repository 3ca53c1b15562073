package upgrade

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	// consumerTimeout is how long consumers get to reconnect and catch up, after the rollout that precedes an upgrade.
	consumerTimeout      = 2 * time.Minute
	consumerPollInterval = 250 * time.Millisecond
)

// awaitConsumers waits, while clients are still served, until pg_upgrade can be expected to accept every logical slot.
func (j *Job) awaitConsumers(ctx context.Context) error {
	for began := time.Now(); j.db.Version.UpgradeKeepsSlots(); {
		slots, err := j.db.UpgradeSlots(ctx)
		i := slices.IndexFunc(slots, func(slot postgres.UpgradeSlot) bool { return !slot.Consumed })
		if err != nil || i < 0 {
			return err
		}
		if time.Since(began) > consumerTimeout || !syncutil.Sleep(ctx, consumerPollInterval) {
			return fmt.Errorf("the consumer of the logical slot %s is not connected, or is far behind. "+
				"Let it catch up, or drop the slot", slots[i].Name)
		}
	}
	return nil
}

// takeSlotInventory adds what an upgrade needs to know of logical slots.
func takeSlotInventory(ctx context.Context, db postgres.Instance, inventory *agentapi.Inventory) error {
	if !db.Version.UpgradeKeepsSlots() {
		return nil
	}
	slots, err := db.UpgradeSlots(ctx)
	inventory.SlotPlugins = map[string]string{}
	for _, slot := range slots {
		inventory.SlotPlugins[slot.Plugin] = slot.Name
		if slot.Consumed {
			inventory.ConsumedSlots = append(inventory.ConsumedSlots, slot.Name)
		}
		if slot.Failover {
			inventory.FailoverSlots = append(inventory.FailoverSlots, slot.Name)
		}
	}
	return err
}

// slotBlocker finds the logical slots that an upgrade from that version would lose.
func slotBlocker(live agentapi.Inventory, from, members int) *consensus.Problem {
	version := postgres.Version{Major: from}
	// An agent that reports on consumers also reports each slot's plugin.
	if version.UpgradeKeepsSlots() && len(live.LogicalSlots) > 0 && len(live.SlotPlugins) == 0 {
		return diag.Problemf(consensus.ReasonLogicalSlotAtRisk, "the primary's agent is older than the operator, and cannot say "+
			"whether the logical slot %s would survive. Restart the cluster first, or drop the slot", diag.BriefList(live.LogicalSlots))
	}
	var slots []postgres.UpgradeSlot
	for _, name := range live.LogicalSlots {
		slots = append(slots, postgres.UpgradeSlot{
			Name: name, Consumed: slices.Contains(live.ConsumedSlots, name), Failover: slices.Contains(live.FailoverSlots, name),
		})
	}
	if unmet := version.UnmetSlotRequirements(slots, members); unmet != "" {
		return diag.Problemf(consensus.ReasonLogicalSlotAtRisk, "%s", unmet)
	}
	return nil
}

// pluginBlocker finds a logical slot whose output plugin the new version cannot load.
func pluginBlocker(ctx context.Context, u postgres.Upgrade, live agentapi.Inventory) (*consensus.Problem, error) {
	err := u.CheckPlugins(ctx, slices.Sorted(maps.Keys(live.SlotPlugins)))
	if failed, ok := errors.AsType[*postgres.PluginError](err); ok {
		return diag.Problemf(agentapi.ReasonExtensionMissing, "the new image cannot load the output plugin %q of the logical slot %s: %s. "+
			"Set spec.image to an image that has it, or add one to spec.extensionImages, or drop the slot",
			failed.Plugin, live.SlotPlugins[failed.Plugin], diag.Brief(failed.Cause.Error())), nil
	}
	return nil, err
}

// checkSlotsKept fails an upgrade that has lost a logical slot. One can be created or invalidated after the agent has
// last looked, while the primary shuts down.
func checkSlotsKept(u postgres.Upgrade) error {
	lost, err := u.LostSlots()
	if err == nil && len(lost) > 0 {
		return fmt.Errorf("it would lose the logical slot %s", diag.BriefList(lost))
	}
	return err
}

// ValidLogicalSlots names the permanent logical slots that a consumer could use. The result is never nil.
func ValidLogicalSlots(slots []postgres.Slot) []string {
	names := []string{}
	for _, slot := range slots {
		if slot.Logical && !slot.Temporary && !slot.Lost {
			names = append(names, slot.Name)
		}
	}
	return names
}
