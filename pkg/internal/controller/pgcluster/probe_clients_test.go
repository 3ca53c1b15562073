package pgcluster

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// countedConn lowers open when it is closed.
type countedConn struct {
	net.Conn
	open *atomic.Int32
}

func (c countedConn) Close() error {
	err := c.Conn.Close()
	if err == nil {
		c.open.Add(-1)
	}
	return err
}

func TestProbesKeepOnlyTheConnectionsThatTheyNeed(t *testing.T) {
	f, p := newFixture(t, 1), &probes{}
	var deleted atomic.Bool
	agent := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if deleted.Load() {
			p.close()
		}
		w.Header().Set(agentapi.HeaderKeepAlive, "timeout=900")
		_, _ = fmt.Fprintln(w, `{"report":{"podUID":"pod"}}`)
	}))
	agent.TLS = &tls.Config{GetCertificate: agentapi.Tokens{"first", "second"}.Certificate}
	agent.StartTLS()
	defer agent.Close()

	var dials, open atomic.Int32
	f.askAgent = askForStatus
	f.clients.Dialer = func(ctx context.Context, network, _ string) (net.Conn, error) {
		conn, err := (&net.Dialer{}).DialContext(ctx, network, agent.Listener.Addr().String())
		dials.Add(1)
		open.Add(1)
		return countedConn{conn, &open}, err
	}
	round := func(what string, target probeTarget, token string, wantDials, wantOpen int32) {
		t.Helper()
		f.setProbeTargets(shopKey, p, map[types.UID]probeTarget{"pod": target}, token)
		f.round()
		if failure := p.latest()["pod"].Failure; failure != "" || dials.Load() != wantDials || open.Load() != wantOpen {
			t.Fatalf("%s: %d dials and %d open, want %d and %d. %s", what, dials.Load(), open.Load(), wantDials, wantOpen, failure)
		}
	}
	here, there := probeTarget{address: "127.0.0.1:1"}, probeTarget{address: "127.0.0.1:2"}
	round("the first round", here, "first", 1, 1)
	round("an idle round", here, "first", 1, 1)
	round("in doubt", probeTarget{address: here.address, inDoubt: true}, "first", 2, 1)
	round("a new token", here, "second", 3, 1)
	round("a new address", there, "second", 4, 1)
	if f.setProbeTargets(shopKey, p, map[types.UID]probeTarget{}, "second"); open.Load() != 0 {
		t.Error("a connection outlasts its pod")
	}
	deleted.Store(true)
	round("the cluster is deleted during a round", there, "second", 5, 0)
}

func TestIdleRoundsShareTicksWithinTheInterval(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 123456789, time.UTC)
	for clusters, interval := range map[int]time.Duration{1: 30 * time.Second, 600: 30 * time.Second, 2000: 100 * time.Second} {
		for range 1000 {
			pause := idlePause(now, clusters)
			if pause < interval || pause > interval*6/5 || now.Add(pause).Nanosecond() != 0 {
				t.Fatalf("with %d clusters, the pause is %v", clusters, pause)
			}
		}
	}
}
