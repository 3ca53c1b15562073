package peers

import (
	"context"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
)

// A probe opens a TCP connection and closes it. The peer's kernel answers that without its agent, so a probe tells a lost
// node from an agent that is short of CPU.
const (
	// probeAfter is the silence that starts the probes: one heartbeat is clearly late.
	probeAfter   = snapshot.HeartbeatInterval + 100*time.Millisecond
	probeTimeout = 150 * time.Millisecond
	// failedProbes in a row make a peer unreachable. One may fail by a lost packet.
	failedProbes = 2
)

// startProbes probes a peer whose heartbeat is late, if the detection timeout is short enough for the result to matter.
// It stops once the peer is heard, or has been silent for so long that it counts as failed anyway.
func (s *Set) startProbes(ctx context.Context, p *peer) {
	if in := s.inputs.Get(); in.UnreachableTimeout() == in.SilenceTimeout() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.probes != nil {
		p.probes.Stop()
	}
	last := p.seen
	p.probes = time.AfterFunc(probeAfter, func() {
		for failed := 0; s.now()-last.Heard < s.inputs.Get().SilenceTimeout(); {
			next := time.Now().Add(probeTimeout)
			if failed++; s.answers(last.Address) {
				failed = 0
			}
			if !s.noteProbe(p, last.Heard, failed >= failedProbes) || !syncutil.Sleep(ctx, time.Until(next)) {
				return
			}
		}
	})
}

// noteProbe returns false, and notes nothing, if the peer has been heard since the probes began.
func (s *Set) noteProbe(p *peer, heard time.Duration, unreachable bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.seen.Heard != heard {
		return false
	}
	if p.seen.Unreachable != unreachable {
		p.seen.Unreachable = unreachable
		s.wake.Raise()
	}
	return true
}
