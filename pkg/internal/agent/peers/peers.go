// Package peers receives the heartbeats of the other members, and keeps track of their addresses.
package peers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

const (
	// quietAfter is the silence after which another address for a peer is worth a try.
	quietAfter = 3 * snapshot.HeartbeatInterval
	// dialTimeout is short, so that a lost SYN is sent again soon.
	dialTimeout    = time.Second
	maxRedialDelay = time.Second
	// maxAddresses is how many addresses are remembered for a peer. They are tried in turn.
	maxAddresses = 3
)

// Set holds a connection to each other member. It is safe for concurrent use.
type Set struct {
	self   agentapi.Listener
	inputs config.Reader
	now    func() consensus.Time
	wake   syncutil.Signal
	log    *slog.Logger
	// answers is one probe of an address.
	answers func(address string) bool

	mu       sync.Mutex
	byMember map[string]*peer
}

// peer is guarded by its Set's mutex.
type peer struct {
	stop context.CancelFunc
	// addresses are where it may be, the likeliest first.
	addresses []string
	// disconnect ends the current connection attempt, and redial the delay after one.
	disconnect context.CancelFunc
	redial     syncutil.Signal
	// probes start unless the next heartbeat comes in time.
	probes *time.Timer

	heartbeat *agentapi.Heartbeat
	seen      consensus.Peer
}

// New returns an empty set, which raises wake when a peer appears, disappears or changes its heartbeat.
func New(self agentapi.Listener, inputs config.Reader, now func() consensus.Time, wake syncutil.Signal, log *slog.Logger) *Set {
	answers := func(address string) bool { return !connectionFails(agentapi.Address(address), probeTimeout) }
	return &Set{self: self, inputs: inputs, now: now, wake: wake, log: log, answers: answers, byMember: map[string]*peer{}}
}

// ListenTo listens to exactly the given members, until ctx ends.
func (s *Set) ListenTo(ctx context.Context, members []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for member, p := range s.byMember {
		if !slices.Contains(members, member) {
			p.stop()
			delete(s.byMember, member)
		}
	}
	for _, member := range members {
		if member != s.self.Member && s.byMember[member] == nil {
			ctx, stop := context.WithCancel(ctx)
			p := &peer{stop: stop, disconnect: func() {}, redial: syncutil.NewSignal()}
			s.byMember[member] = p
			go s.listen(ctx, member, p)
		}
	}
}

// View lists the peers that were ever heard, sorted by name.
func (s *Set) View() (view []consensus.Peer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, member := range slices.Sorted(maps.Keys(s.byMember)) {
		if p := s.byMember[member]; p.heartbeat != nil {
			view = append(view, p.seen)
		}
	}
	return view
}

// Hears reports whether p was heard within the detection timeout.
func (s *Set) Hears(p consensus.Peer) bool {
	in := s.inputs.Get()
	timeouts := consensus.Config{Timeout: in.SilenceTimeout(), UnreachableTimeout: in.UnreachableTimeout()}
	return p.Audible(s.now(), timeouts.TimeoutFor(&p))
}

// LastHeartbeat is nil for a member that was never heard.
func (s *Set) LastHeartbeat(member string) *agentapi.Heartbeat {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.byMember[member]; p != nil {
		return p.heartbeat
	}
	return nil
}

// SuggestAddress offers an address for a member, learned from its pod, from its own call, or from another peer.
func (s *Set) SuggestAddress(member, address string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.suggestLocked(member, address)
}

func (s *Set) suggestLocked(member, address string) {
	p := s.byMember[member]
	if p == nil || net.ParseIP(address) == nil {
		return
	}
	if len(p.addresses) == 0 || p.addresses[0] != address {
		p.addresses = slices.Insert(slices.DeleteFunc(p.addresses, func(a string) bool { return a == address }), 0, address)
		p.addresses = p.addresses[:min(len(p.addresses), maxAddresses)]
		if !s.heardRecently(p) {
			p.disconnect()
		}
	}
	p.redial.Raise()
}

func (s *Set) heardRecently(p *peer) bool {
	return p.heartbeat != nil && !p.seen.Gone && s.now()-p.seen.Heard < quietAfter
}

func (s *Set) listen(ctx context.Context, member string, p *peer) {
	for delay := time.Duration(0); ctx.Err() == nil; {
		if s.connect(ctx, member, p) {
			delay = 0 // a refused connection right now is the quickest sign that the peer's agent has died
			continue
		}
		delay = min(2*delay+20*time.Millisecond, maxRedialDelay)
		p.redial.Sleep(ctx, delay)
	}
}

// connect listens at the peer's likeliest address until it falls silent, and reports whether it was heard at all.
func (s *Set) connect(ctx context.Context, member string, p *peer) (heard bool) {
	connection, disconnect := context.WithCancel(ctx)
	defer disconnect()
	s.mu.Lock()
	if len(p.addresses) == 0 {
		s.mu.Unlock()
		return false
	}
	address := p.addresses[0]
	p.disconnect = disconnect
	s.mu.Unlock()

	in := s.inputs.Get()
	silence := time.AfterFunc(in.SilenceTimeout(), disconnect)
	defer silence.Stop()
	client := agentapi.NewClient(agentapi.Address(address), in.Token, (&net.Dialer{Timeout: dialTimeout}).DialContext)
	err := client.Heartbeats(connection, s.self, func(heartbeat *agentapi.Heartbeat) error {
		if heartbeat.Self.Member != member {
			return fmt.Errorf("%s answers at this address", heartbeat.Self.Member)
		}
		if !heard {
			s.log.Info("Receiving a peer's heartbeats", "peer", member, "address", address)
		}
		heard = true
		// TCP's own retries back off, and would stretch a short outage past the timeout. A new connection does not.
		silence.Reset(max(in.SilenceTimeout()/3, quietAfter))
		s.receive(p, address, heartbeat)
		s.startProbes(ctx, p)
		return nil
	})

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case heard:
		s.log.Warn("Lost a peer", "peer", member, "address", address, "err", err)
	case p.addresses[0] == address:
		p.addresses = append(p.addresses[1:], address)
	}
	if errors.Is(err, syscall.ECONNREFUSED) && address == p.seen.Address && !p.seen.Gone {
		p.seen.Gone = true
		s.wake.Raise()
	}
	return heard
}

func (s *Set) receive(p *peer, address string, heartbeat *agentapi.Heartbeat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.heardRecently(p) || p.seen.Unreachable || p.heartbeat != heartbeat && snapshot.HeartbeatChanged(p.heartbeat, heartbeat) {
		s.wake.Raise()
	}
	if address != p.seen.Address || p.seen.Gone {
		// Forget older addresses. Trying one would cost a second, just when a refusal at this one could start an election.
		p.addresses = []string{address}
	}
	p.heartbeat, p.seen = heartbeat, consensus.Peer{Heartbeat: heartbeat.Heartbeat, Heard: s.now(), Address: address}
	for member, address := range heartbeat.Addresses {
		if other := s.byMember[member]; other != nil && !slices.Contains(other.addresses, address) {
			s.suggestLocked(member, address)
		}
	}
}
