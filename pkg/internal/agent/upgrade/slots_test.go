package upgrade

import (
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

func TestSlotBlocker(t *testing.T) {
	cdc := []string{"cdc"}
	for name, tc := range map[string]struct {
		consumed, failover []string
		from, members      int
		want               string
	}{
		"a failover slot that is consumed": {cdc, cdc, 17, 3, ""},
		"any consumed slot of one member":  {cdc, nil, 17, 1, ""},
		"a slot without failover":          {cdc, nil, 17, 3, "not created with failover"},
		"no consumer":                      {nil, nil, 17, 1, "needs. Let the consumer connect and catch up. Or drop the slot"},
		"neither":                          {nil, nil, 17, 3, "needs. Turn failover on for the slot or its subscription. Let the consumer"},
		"a version that keeps none":        {cdc, cdc, 16, 1, "from PostgreSQL 16"},
	} {
		got := slotBlocker(agentapi.Inventory{
			LogicalSlots: cdc, ConsumedSlots: tc.consumed, FailoverSlots: tc.failover, SlotPlugins: map[string]string{"pgoutput": "cdc"},
		}, tc.from, tc.members)
		if (got == nil) != (tc.want == "") || got != nil && !strings.Contains(got.Message, tc.want) {
			t.Errorf("%s: got %+v, want %q", name, got, tc.want)
		}
	}
}

func TestSlotBlockerOfAnOldAgent(t *testing.T) {
	got := slotBlocker(agentapi.Inventory{LogicalSlots: []string{"cdc"}}, 17, 3)
	if got == nil || !strings.Contains(got.Message, ". Restart the cluster first") {
		t.Errorf("got %+v", got)
	}
}
