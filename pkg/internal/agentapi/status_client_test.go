package agentapi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// countingAgent reports the number of each request as its term, unless misbehave has answered.
type countingAgent struct {
	*httptest.Server
	client          *StatusClient
	dials, requests atomic.Int32
}

func startAgent(t *testing.T, token string, misbehave func(request int32, w http.ResponseWriter, r *http.Request) bool) *countingAgent {
	a := &countingAgent{}
	a.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice that the caller has gone
		w.Header().Set(HeaderKeepAlive, "timeout=900")
		if n := a.requests.Add(1); misbehave == nil || !misbehave(n, w, r) {
			_, _ = fmt.Fprintf(w, `{"report":{"term":%d}}`+"\n", n)
		}
	}))
	a.TLS = &tls.Config{Certificates: []tls.Certificate{certificateOf(t, token)}}
	a.Config.ErrorLog = log.New(io.Discard, "", 0)
	a.StartTLS()
	t.Cleanup(a.Close)
	a.client = NewStatusClient(a.Listener.Addr().String(), ourToken, func(ctx context.Context, network, address string) (net.Conn, error) {
		a.dials.Add(1)
		return (&net.Dialer{}).DialContext(ctx, network, address)
	})
	t.Cleanup(a.client.Close)
	return a
}

func (a *countingAgent) expect(t *testing.T, request, dials int32) {
	t.Helper()
	status, err := a.client.Status(t.Context(), time.Minute)
	if err != nil || int32(status.Report.Term) != request || a.dials.Load() != dials {
		t.Fatalf("got answer %d after %d dials, want %d after %d: %v", status.Report.Term, a.dials.Load(), request, dials, err)
	}
}

func TestStatusClientKeepsItsConnection(t *testing.T) {
	a := startAgent(t, ourToken, func(request int32, w http.ResponseWriter, _ *http.Request) bool {
		if request == 2 {
			_, _ = io.WriteString(w, strings.Repeat(" ", MaxMessageBytes/2)) // so that it comes in chunks
		}
		return false
	})
	for request := range int32(3) {
		a.expect(t, request+1, 1)
	}
	a.client.Close()
	a.expect(t, 4, 2)

	a.CloseClientConnections()
	a.expect(t, 5, 3)

	a.Close()
	if _, err := a.client.Status(t.Context(), time.Minute); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("once the agent has gone: %v", err)
	}
}

func TestStatusClientKeepsNoConnectionToAnOldAgent(t *testing.T) {
	a := startAgent(t, ourToken, func(_ int32, w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Del(HeaderKeepAlive)
		return false
	})
	a.expect(t, 1, 1)
	a.expect(t, 2, 2)
}

func TestStatusClientReplacesASilentConnection(t *testing.T) {
	a := startAgent(t, ourToken, func(request int32, _ http.ResponseWriter, r *http.Request) bool {
		if request == 2 || request > 3 {
			<-r.Context().Done()
		}
		return false
	})
	a.expect(t, 1, 1)
	a.expect(t, 3, 2)
	if _, err := a.client.Status(t.Context(), 50*time.Millisecond); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("once the agent hangs: %v", err)
	}
}

func TestStatusClientRefusesBadAnswers(t *testing.T) {
	for name, answer := range map[string]http.HandlerFunc{
		"large body":   func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 2*MaxMessageBytes)) },
		"large header": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X", strings.Repeat("x", MaxHeaderBytes)) },
		"redirect":     func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/other", http.StatusFound) },
		"refusal":      func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
	} {
		t.Run(name, func(t *testing.T) {
			a := startAgent(t, ourToken, func(request int32, w http.ResponseWriter, r *http.Request) bool {
				if request == 1 {
					answer(w, r)
				}
				return false
			})
			if _, err := a.client.Status(t.Context(), time.Minute); err == nil {
				t.Error("it was accepted")
			}
			a.expect(t, 2, 2)
		})
	}
}

func TestStatusClientSendsTheTokenOnlyToItsHolders(t *testing.T) {
	a := startAgent(t, "theirs", nil)
	if _, err := a.client.Status(t.Context(), time.Minute); err == nil || a.requests.Load() > 0 {
		t.Errorf("%d requests arrived, and the error is %v", a.requests.Load(), err)
	}
}
