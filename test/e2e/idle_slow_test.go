//go:build lab && slow

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/test/framework/harness"
)

// A single member has no peers, so only the operator calls its agent.
func TestOperatorKeepsItsConnectionToAnAgent(t *testing.T) {
	t.Parallel()
	c := harness.Open(t).Create(harness.Members(1))
	pod := c.Primary().Name
	callers := func() (addresses []string) {
		const agentPort, established = ":1D08", "01"
		for line := range strings.Lines(shell(c, pod, "cat /proc/net/tcp*")) {
			if f := strings.Fields(line); len(f) > 3 && strings.HasSuffix(f[1], agentPort) && f[3] == established {
				addresses = append(addresses, f[2])
			}
		}
		return addresses
	}
	var first []string
	c.AwaitWithin(time.Minute, "the operator's connection", func() error {
		first = callers()
		return harness.Expect(len(first) == 1, "the agent's callers are %v", first)
	})
	c.Hold(40*time.Second, "that connection through the next call", func() error {
		now := callers()
		return harness.Expect(slices.Equal(now, first), "the agent's callers were %v, and are %v", first, now)
	})
}
