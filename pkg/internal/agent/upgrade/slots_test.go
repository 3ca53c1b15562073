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
		"no consumer, or an old agent":     {nil, nil, 17, 1, "keeps up"},
		"a version that keeps none":        {cdc, cdc, 16, 1, "from PostgreSQL 16"},
	} {
		got := slotBlocker(agentapi.Inventory{LogicalSlots: cdc, ConsumedSlots: tc.consumed, FailoverSlots: tc.failover}, tc.from, tc.members)
		if (got == nil) != (tc.want == "") || got != nil && !strings.Contains(got.Message, tc.want) {
			t.Errorf("%s: got %+v, want %q", name, got, tc.want)
		}
	}
}
