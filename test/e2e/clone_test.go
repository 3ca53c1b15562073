//go:build lab

package e2e

import (
	"testing"
	"time"

	"github.com/howdah-operator/howdah/test/framework/harness"
)

func TestClone(t *testing.T) {
	t.Parallel()
	series(t, []step{
		{"OldVolumeGetsWhatDiffersFromAStandby", func(r *trial) {
			cloned, other, since := r.standbys[0], r.standbys[1], time.Now()
			r.Inject(r.PromoteByHand(cloned))
			clone := r.AwaitLogged(harness.Patience, cloned.Name, since, "Cloned")
			equal(r.Cluster, "the clone's source", clone.From, other.Name)
			r.Must(harness.Expect(clone.CopiedBytes < clone.KeptBytes, "it copied %d bytes, and kept only %d", clone.CopiedBytes, clone.KeptBytes))
			r.HoldTerm(r.before, 0)
		}},
	})
}
