package upgrade

import (
	"cmp"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

func TestBlockers(t *testing.T) {
	upgradable := func() (agentapi.Inventory, agentapi.Inventory) {
		inventory := func() agentapi.Inventory {
			return agentapi.Inventory{InstallUser: "postgres", Bytes: 30 << 20, Collations: map[string]string{"the locale en_US.utf8": "2.36"}}
		}
		live := inventory()
		live.Bytes, live.FreeBytes = 1<<30, 200<<20
		return live, inventory()
	}
	for name, tc := range map[string]struct {
		change  func(*agentapi.Inventory, *agentapi.Inventory)
		missing string
		config  agentapi.Config
		want    consensus.Reason
	}{
		"none":           {config: agentapi.Config{Required: true, Members: make([]agentapi.Member, 3)}},
		"an extension":   {missing: "postgis", want: agentapi.ReasonExtensionMissing},
		"a logical slot": {change: func(l *agentapi.Inventory, _ *agentapi.Inventory) { l.LogicalSlots = []string{"cdc"} }, want: consensus.ReasonLogicalSlotAtRisk},
		"a subscription": {change: func(l *agentapi.Inventory, _ *agentapi.Inventory) { l.Subscriptions = []string{"in"} }, want: agentapi.ReasonUpgradeRefused},
		"a table that is being copied": {
			change: func(l *agentapi.Inventory, _ *agentapi.Inventory) { l.UnreadySubscriptions = []string{"in"} }, want: agentapi.ReasonUpgradeRefused,
		},
		"an open commit": {change: func(l *agentapi.Inventory, _ *agentapi.Inventory) { l.PreparedTransactions = 1 }, want: agentapi.ReasonUpgradeRefused},
		"another owner":  {change: func(l *agentapi.Inventory, _ *agentapi.Inventory) { l.InstallUser = "admin" }, want: agentapi.ReasonUpgradeRefused},
		"a lost locale":  {change: func(_ *agentapi.Inventory, r *agentapi.Inventory) { clear(r.Collations) }, want: agentapi.ReasonLocaleMissing},
		"a new sort order": {
			change: func(_ *agentapi.Inventory, r *agentapi.Inventory) { r.Collations["the locale en_US.utf8"] = "2.41" }, want: agentapi.ReasonCollationMismatch,
		},
		"one that is accepted": {
			change: func(_ *agentapi.Inventory, r *agentapi.Inventory) { r.Collations["the locale en_US.utf8"] = "2.41" }, config: agentapi.Config{AcceptCollations: true},
		},
		"no room": {change: func(l *agentapi.Inventory, _ *agentapi.Inventory) { l.FreeBytes = 100 << 20 }, want: agentapi.ReasonNotEnoughSpace},
		"no room for a second copy, which an upgrade in place does not need": {
			config: agentapi.Config{Required: true, Members: make([]agentapi.Member, 2)},
		},
	} {
		live, upgraded := upgradable()
		if tc.change != nil {
			tc.change(&live, &upgraded)
		}
		got := cmp.Or(inventoryBlocker(live, tc.missing, 15), slotBlocker(live, 15, 3), resultBlocker(live, upgraded, tc.config), &consensus.Problem{})
		if got.Reason != tc.want {
			t.Errorf("%s: got %+v, want %q", name, got, tc.want)
		}
	}
}
