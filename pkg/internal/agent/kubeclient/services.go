package kubeclient

import (
	"context"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// A label reaches clients through two programs, and each can delay it by a second:
//
//   - The EndpointSlice controller handles a change of a pod at once. But if it has not yet seen its own last write to
//     that Service's EndpointSlice come back, it tries again only a second later.
//   - kube-proxy applies a change at once, and then pauses for a second, for all Services together. All that changes
//     during the pause is applied at its end, in one sync.
//
// Moving the primary's Service takes two patches, one for each pod. Writing the Service or an EndpointSlice would take one,
// but would let a compromised member send other Services' clients to any address. This file orders and times the patches
// instead. Only speed depends on that: with other timings, a Service still ends up where the labels say.

const (
	// sliceRoundTrip is enough for the EndpointSlice controller to write a change, and to see its write.
	sliceRoundTrip = 60 * time.Millisecond
	// proxyPause is kube-proxy's default minSyncPeriod, and a little for the sync itself.
	proxyPause = 1200 * time.Millisecond
	// BatchDelay is how long after a first change the primary's Service should be moved. Both patches then reach
	// kube-proxy just before its pause ends.
	BatchDelay = 850 * time.Millisecond
)

// serviceChanges is what this cluster's own changes to its Services imply for kube-proxy.
type serviceChanges struct {
	// last is when the latest was seen, and appliedAt when kube-proxy applies it, which may be in the future.
	last, appliedAt time.Time
}

// with adds a change.
func (s serviceChanges) with(now time.Time) serviceChanges {
	switch {
	case now.Before(s.appliedAt):
	case now.Before(s.proxyIdleAt()):
		s.appliedAt = s.proxyIdleAt()
	default:
		s.appliedAt = now
	}
	s.last = now
	return s
}

// proxyIdleAt is from when kube-proxy applies another change at once.
func (s serviceChanges) proxyIdleAt() time.Time { return s.appliedAt.Add(proxyPause) }

// endpoint leaves out what makes no difference to any Service that kube-proxy handles.
func (p podState) endpoint() podState {
	if p.role == "" && !p.standby && !p.reads {
		return podState{}
	}
	p.report = ""
	return p
}

// AwaitIdleProxy waits until kube-proxy's pause after the changes so far is over, which takes two pauses at most.
func (c *Client) AwaitIdleProxy(ctx context.Context) {
	syncutil.Sleep(ctx, time.Until(c.serviceChanges.Get().proxyIdleAt()))
}

// AddToPrimaryService gives a pod the primary's role. It stays in the standbys' Service until SetRoles is called for it,
// so that the one change which kube-proxy applies at once is not spent on that Service.
func (c *Client) AddToPrimaryService(ctx context.Context, member string) error {
	return c.patchLabels(ctx, member, map[string]*string{naming.LabelRole: new(naming.RolePrimary)})
}

// AwaitEndpointSlice comes between two changes of the primary's Service.
func (c *Client) AwaitEndpointSlice(ctx context.Context) {
	syncutil.Sleep(ctx, time.Until(c.serviceChanges.Get().last.Add(sliceRoundTrip)))
}
