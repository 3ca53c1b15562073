package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/poolers"
	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func TestChurnLeaksNothing(t *testing.T) { checkChurn(t, 2) }

// allowedGrowth is how much each of these metrics of an idle agent may grow.
var allowedGrowth = map[string]float64{"howdah_agent_goroutines": 0, "howdah_agent_open_files": 0, "howdah_agent_heap_bytes": 1 << 20}

// checkChurn compares three idle agents, before and after some rounds of all that keeps them busy.
func checkChurn(t *testing.T, rounds int) {
	c := newCluster(t, testConfig(3))
	c.proxy.brief.Store(true) // how many idle connections a client keeps is a matter of chance
	c.start()
	first := c.settled()
	for _, p := range c.members {
		p.takeRequests() // which fills the caches of the encoders, and opens the session for metrics
	}
	c.awaitIdle()
	before := map[*pod]map[string]float64{}
	for _, p := range c.members {
		before[p] = p.usualResourceUse()
	}

	for round := range rounds {
		c.setParameters(map[string]string{"work_mem": strconv.Itoa(5+round) + "MB"})
		for _, p := range c.members {
			p.awaitSettings(nothingPending)
			p.takeRequests()
		}
		c.addAndRemoveMember()
		primary := c.settled()
		c.others(primary)[round%2].crashServer()
		c.switchTo(c.members[(slices.Index(c.members, primary)+1)%len(c.members)])
	}
	c.switchTo(first)
	c.others(first)[0].freezeAgent()
	c.cutOffAPIServer()

	c.awaitIdle()
	for _, p := range c.members {
		eventually(t, func() error {
			after := p.resourceUse()
			for name, slack := range allowedGrowth {
				if after[name] > before[p][name]+slack {
					return fmt.Errorf("%s had %v, and has %v", p.name, before[p], after)
				}
			}
			t.Logf("%s had %v, and has %v", p.name, before[p], after)
			return nil
		})
	}
	c.awaitRows()
}

// awaitWatches waits for each agent to watch its three inputs, the Lease and each member's pod, and nothing else.
func (c *cluster) awaitWatches() {
	c.t.Helper()
	eventually(c.t, func() error {
		if got, want := c.proxy.open.Load(), len(c.members)*(4+len(c.config.Members)); got != int64(want) {
			return fmt.Errorf("%d requests are open, want %d", got, want)
		}
		return nil
	})
}

func (c *cluster) awaitIdle() {
	c.t.Helper()
	c.settled()
	c.awaitWatches()
	for _, p := range c.members {
		p.awaitMetrics("\nhowdah_member_peers_heard 2\n", "\npg_exporter_last_scrape_error 0\n")
		admin := p.superuser()
		eventually(c.t, func() error {
			const query = "SELECT application_name FROM pg_stat_activity WHERE backend_type = 'client backend' AND application_name LIKE 'howdah%' ORDER BY 1"
			if got := c.sql(admin, query); got != "howdah howdah_monitor" {
				return fmt.Errorf("the agent of %s has the sessions %q", p.name, got)
			}
			return nil
		})
		must(c.t, admin.Close(c.t.Context()))
	}
}

func (p *pod) resourceUse() map[string]float64 {
	p.c.t.Helper()
	text, err := p.scrape()
	must(p.c.t, err)
	values := map[string]float64{}
	for name := range allowedGrowth {
		_, rest, _ := strings.Cut(text, "\n"+name+" ")
		value, _, _ := strings.Cut(rest, "\n")
		values[name], err = strconv.ParseFloat(value, 64)
		must(p.c.t, err)
	}
	return values
}

// usualResourceUse returns medians, since some brief work may be under way at any one scrape.
func (p *pod) usualResourceUse() map[string]float64 {
	const count = 9
	samples, usual := map[string][]float64{}, map[string]float64{}
	for range count {
		for name, value := range p.resourceUse() {
			samples[name] = append(samples[name], value)
		}
		time.Sleep(snapshot.HeartbeatInterval / 2)
	}
	for name, values := range samples {
		usual[name] = slices.Sorted(slices.Values(values))[count/2]
	}
	return usual
}

// takeRequests makes requests that succeed, that are refused, and that their caller abandons.
func (p *pod) takeRequests() {
	t, address := p.c.t, net.JoinHostPort(p.ip, strconv.Itoa(naming.PortAgent))
	errEnough := errors.New("enough")
	for range 25 {
		_, errStatus := p.client().Status(t.Context())
		_, errScrape := p.scrape()
		must(t, errors.Join(errStatus, errScrape))
		wantError(t, p.client().Heartbeats(t.Context(), agentapi.Listener{}, func(*agentapi.Heartbeat) error { return errEnough }), errEnough.Error())
		_, err := agentapi.NewClient(address, "another", (&net.Dialer{}).DialContext).Status(t.Context())
		wantError(t, err, "does not hold this cluster's token")
		notices, err := agentapi.NewPoolerKey(p.c.token, "pooler").Listen(t.Context(), address)
		must(t, err)
		notices.Close()
	}
}

func (c *cluster) addAndRemoveMember() {
	c.config.Members = append(c.config.Members, agentapi.Member{Name: clusterName + "-pending-0"})
	c.applyConfig()
	c.awaitWatches()
	c.config.Members = c.config.Members[:len(c.members)]
	c.applyConfig()
	c.awaitWatches()
}

// crashServer kills the postmaster, and waits for the next.
func (p *pod) crashServer() {
	postmaster := func() string { pid, _, _ := strings.Cut(p.read("volume/pgdata/postmaster.pid"), "\n"); return pid }
	exits := strings.Count(p.logged(), "PostgreSQL has exited")
	p.signal(postmaster(), syscall.SIGKILL)
	eventually(p.c.t, func() error {
		if strings.Count(p.logged(), "PostgreSQL has exited") == exits {
			return errors.New("the agent has not noticed")
		}
		conn, err := p.dialSuperuser()
		if err != nil {
			return err
		}
		return conn.Close(p.c.t.Context())
	})
}

// switchTo repeats the request until the successor is eligible, and has taken over.
func (c *cluster) switchTo(successor *pod) {
	eventually(c.t, func() error {
		primary := c.settled()
		if primary == successor {
			return nil
		}
		_, err := primary.client().Switchover(c.t.Context(), agentapi.SwitchoverRequest{Term: c.record().Term, To: successor.name})
		time.Sleep(poolers.ReplyTimeout)
		return errors.Join(err, fmt.Errorf("%s is still the primary", primary.name))
	})
	client := successor.app()
	c.write(client)
	must(c.t, client.Close(c.t.Context()))
}

// freezeAgent suspends the agent until its peers no longer hear it, and a call to it has timed out.
func (p *pod) freezeAgent() {
	t := p.c.t
	must(t, p.agent.Process.Signal(syscall.SIGSTOP))
	for _, peer := range p.c.others(p) {
		peer.awaitMetrics("\nhowdah_member_peers_heard 1\n")
	}
	ctx, cancel := context.WithTimeout(t.Context(), snapshot.HeartbeatInterval)
	defer cancel()
	_, err := p.client().Status(ctx)
	wantError(t, err, context.DeadlineExceeded.Error())
	must(t, p.agent.Process.Signal(syscall.SIGCONT))
}

// cutOffAPIServer lasts until every agent has noticed.
func (c *cluster) cutOffAPIServer() {
	c.proxy.shut.Store(true)
	defer c.proxy.shut.Store(false)
	c.proxy.server.CloseClientConnections()
	for _, p := range c.members {
		p.awaitMetrics("\nhowdah_member_api_server_reachable 0\n")
	}
}
