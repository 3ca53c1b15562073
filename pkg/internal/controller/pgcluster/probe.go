package pgcluster

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"reflect"
	"sync"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

const (
	probeTimeout = 3 * time.Second
	// probeIdle and probeInDoubt are the pauses between two rounds of calls.
	probeIdle    = 30 * time.Second
	probeInDoubt = 3 * time.Second
	// probeSpacing lengthens probeIdle in a large fleet, so that all clusters together get one round in this time.
	probeSpacing = 50 * time.Millisecond
	// probeTick gathers the rounds of idle clusters. Waking the process costs more than a call on an open connection.
	probeTick = time.Second
)

type probeTarget struct {
	address  string
	restarts int32
	// inDoubt is set while status depends on the answer.
	inDoubt bool
}

// probes are one cluster's calls to its agents. They run outside the workers, since an agent may hang, and on
// their own timer, so that an idle cluster needs no sync.
type probes struct {
	mutex   sync.Mutex
	targets map[types.UID]probeTarget
	token   string
	// results is replaced, never changed.
	results map[types.UID]*state.Probe
	// watchUntil keeps the calls frequent after an agent has restarted. Its old report is still on its pod, so only
	// a call shows whether it can reach the API server.
	watchUntil time.Time
	// clients hold the connections between two rounds. A round takes them while it runs.
	clients agentClients

	// cancel stops the round that is planned for due. It is nil if there is none.
	cancel  func() bool
	due     time.Time
	running bool
}

func (p *probes) latest() map[types.UID]*state.Probe {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.results
}

func (p *probes) close() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.targets = nil
	p.clients.keepOnly(nil, "")
	if p.cancel != nil {
		p.cancel()
	}
}

// setProbeTargets says which agents to call from now on.
func (c *Controller) setProbeTargets(key cache.ObjectName, p *probes, targets map[types.UID]probeTarget, token string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for pod, t := range targets {
		if p.targets != nil && p.targets[pod].restarts != t.restarts {
			p.watchUntil = c.clock.Now().Add(probeIdle)
		}
	}
	p.targets, p.token = targets, token
	p.clients.keepOnly(targets, token)
	c.scheduleProbes(key, p)
}

// scheduleProbes schedules the next round, or brings it forward. The caller holds the mutex.
func (c *Controller) scheduleProbes(key cache.ObjectName, p *probes) {
	if p.running || len(p.targets) == 0 || c.lifetime.Err() != nil {
		return
	}
	now := c.clock.Now()
	pause := idlePause(now, c.perCluster.Len())
	inDoubt := now.Before(p.watchUntil)
	for pod, t := range p.targets {
		inDoubt = inDoubt || t.inDoubt || p.results[pod].LostAPIServer()
	}
	if inDoubt {
		pause = probeInDoubt
	}
	if p.cancel != nil && (!inDoubt || !now.Add(pause).Before(p.due) || !p.cancel()) {
		return
	}
	p.due, p.cancel = now.Add(pause), c.afterFunc(pause, func() { c.runProbes(key, p) })
}

// idlePause is random, to spread the clusters over the interval, and ends on a tick.
func idlePause(now time.Time, clusters int) time.Duration {
	interval := max(probeIdle, time.Duration(clusters)*probeSpacing)
	jitter := rand.N(interval/5 - probeTick)
	return now.Add(interval + jitter + probeTick).Truncate(probeTick).Sub(now)
}

// runProbes asks every target, and asks for a sync if that shows anything new.
func (c *Controller) runProbes(key cache.ObjectName, p *probes) {
	p.mutex.Lock()
	p.running, p.cancel = true, nil
	targets, token, before, clients := p.targets, p.token, p.results, p.clients
	p.clients = nil
	p.mutex.Unlock()

	if clients == nil {
		clients = agentClients{}
	}
	results := map[types.UID]*state.Probe{}
	var calls sync.WaitGroup
	for pod, t := range targets {
		result := &state.Probe{}
		results[pod] = result
		client := clients.get(agentKey{pod, t.address, token}, c.clients.Dial)
		if t.inDoubt {
			// Status may say whether the port can be reached, and an open connection outlasts a new network policy.
			client.Close()
		}
		calls.Go(func() { *result = c.ask(pod, client) })
	}
	calls.Wait()

	p.mutex.Lock()
	defer p.mutex.Unlock()
	changed := false
	for pod, result := range results {
		last := before[pod]
		if last.LostAPIServer() && result.LostAPIServer() {
			result.Problem = last.Problem // it quotes an error, whose words vary from one try to the next
		}
		if last == nil && !p.targets[pod].inDoubt {
			last = &state.Probe{}
		}
		changed = changed || !reflect.DeepEqual(last, result)
	}
	p.running, p.results, p.clients = false, results, clients
	p.clients.keepOnly(p.targets, p.token)
	if changed {
		c.Queue.Add(key)
	}
	c.scheduleProbes(key, p)
}

func (c *Controller) ask(pod types.UID, client *agentapi.StatusClient) state.Probe {
	answer, err := reconcile.CatchPanic(c.lifetime, func() (agentapi.Status, error) { return c.askAgent(c.lifetime, client) })
	switch report := answer.Report; {
	case reconcile.IsPanic(err):
		return state.Probe{Failure: "the operator has an internal error", Panic: err}
	case err != nil:
		return state.Probe{Failure: describeFailure(err)}
	case report.PodUID != string(pod):
		return state.Probe{Failure: "another pod answers at its address"}
	case report.Problem != nil && report.Problem.Reason == consensus.ReasonAPIUnreachable:
		report.Problem = nil
		return state.Probe{Problem: answer.Report.Problem, Report: &report}
	}
	return state.Probe{Problem: answer.Report.Problem}
}

// probeTargets lists the agents that run.
func probeTargets(s *state.State) map[types.UID]probeTarget {
	targets := map[types.UID]probeTarget{}
	// An empty host would mean this machine.
	for _, m := range s.Where(func(m *state.Member) bool { return m.Running && m.Pod.Status.PodIP != "" }) {
		t := probeTarget{
			address: agentapi.Address(m.Pod.Status.PodIP),
			inDoubt: m.Unreachable || m.LostAPIServer || m.Report == nil,
		}
		for _, container := range m.Pod.Status.ContainerStatuses {
			t.restarts += container.RestartCount
		}
		targets[m.Pod.UID] = t
	}
	return targets
}

func askForStatus(ctx context.Context, client *agentapi.StatusClient) (agentapi.Status, error) {
	return client.Status(ctx, probeTimeout)
}

func describeFailure(err error) string {
	if refused, ok := errors.AsType[*agentapi.RefusedError](err); ok {
		return "it answers " + http.StatusText(refused.Code)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "the call times out"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the connection is refused"
	}
	return "the connection fails"
}
