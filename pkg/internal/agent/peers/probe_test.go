package peers

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

func TestProbesTellALostNodeFromASlowAgent(t *testing.T) {
	for name, tc := range map[string]struct {
		timeout int32
		// answers is given the number of the probe.
		answers func(int32) bool
		// failsAfter is the silence after which the peer is no longer heard.
		failsAfter time.Duration
	}{
		"a lost node":           {1, func(int32) bool { return false }, time.Second},
		"a slow agent":          {1, func(int32) bool { return true }, 3 * time.Second},
		"some packets are lost": {1, func(n int32) bool { return n%2 == 0 }, 3 * time.Second},
		"the default timeout":   {3, func(int32) bool { panic("it needs no probe") }, 3 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var inputs syncutil.Value[config.Inputs]
				inputs.Change(func(in *config.Inputs) { in.Config.DetectionTimeoutSeconds = tc.timeout })
				began, p := time.Now(), &peer{}
				set := New(agentapi.Listener{}, &inputs, func() time.Duration { return time.Since(began) }, syncutil.NewSignal(), nil)
				var probes atomic.Int32
				set.byMember["b"], set.answers = p, func(string) bool { return tc.answers(probes.Add(1)) }
				beat := func() {
					set.receive(p, "127.0.0.1", &agentapi.Heartbeat{})
					set.startProbes(t.Context(), p)
				}
				for range 8 {
					time.Sleep(snapshot.HeartbeatInterval)
					beat()
				}
				if probes.Load() > 0 {
					t.Error("a peer that is heard was probed")
				}

				last := time.Now()
				for set.Hears(set.View()[0]) {
					time.Sleep(10 * time.Millisecond)
				}
				if got := time.Since(last); got != tc.failsAfter {
					t.Errorf("it counts as failed after %v, want %v", got, tc.failsAfter)
				}
				beat()
				if set.View()[0].Unreachable {
					t.Error("it is unreachable after a heartbeat")
				}
			})
		})
	}
}
