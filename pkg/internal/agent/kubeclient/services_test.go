package kubeclient

import (
	"testing"
	"time"
)

func TestProxyIdleAt(t *testing.T) {
	const ms = time.Millisecond
	start := time.Now()
	for name, tc := range map[string]struct {
		changes []time.Duration
		want    time.Duration
	}{
		"one change is applied at once":      {[]time.Duration{0}, proxyPause},
		"the next waits for the pause":       {[]time.Duration{0, 100 * ms}, 2 * proxyPause},
		"all in one pause share a sync":      {[]time.Duration{0, 100 * ms, 900 * ms}, 2 * proxyPause},
		"one after the pause begins another": {[]time.Duration{0, 5000 * ms}, 5000*ms + proxyPause},
	} {
		var changes serviceChanges
		for _, at := range tc.changes {
			changes = changes.with(start.Add(at))
		}
		if got := changes.proxyIdleAt().Sub(start); got != tc.want {
			t.Errorf("%s: idle after %v, want %v", name, got, tc.want)
		}
	}
}
