package main

import (
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// These are the real agent's.
const (
	agentPort      = 7432
	requestTimeout = 10 * time.Second
	idleTimeout    = 15 * time.Minute
)

// agents answer the operator's calls, each at a loopback address of its own.
type agents struct {
	// old makes them close an idle connection after requestTimeout, as those of v0.1.0 do.
	old   bool
	count atomic.Uint32
	// calls and connections count those that all agents have taken, and called the agents that have taken any.
	calls, connections, called atomic.Int64
	// hang makes every tenth agent take calls and never answer, and hung counts those calls.
	hang atomic.Bool
	hung atomic.Int64
}

// serve answers with what status returns, until ctx ends.
func (a *agents) serve(ctx context.Context, token []byte, status func() string) (netip.Addr, error) {
	n := a.count.Add(1)
	address := netip.AddrFrom4([4]byte{127, 64 + byte(n>>15), byte(n >> 7), 1 + byte(n&127)})
	seed := hmac.New(sha256.New, token)
	seed.Write([]byte("agent server key"))
	key, template := ed25519.NewKeyFromSeed(seed.Sum(nil)), &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return address, err
	}
	listener, err := net.Listen("tcp", netip.AddrPortFrom(address, agentPort).String())
	if err != nil {
		return address, err
	}
	mux, noteCalled := http.NewServeMux(), sync.OnceFunc(func() { a.called.Add(1) })
	mux.HandleFunc("GET /v1/status", func(w http.ResponseWriter, r *http.Request) {
		if n%10 == 0 && a.hang.Load() {
			a.hung.Add(1)
			_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice that the caller has gone
			<-r.Context().Done()
			return
		}
		a.calls.Add(1)
		noteCalled()
		if !a.old {
			w.Header().Set("Keep-Alive", fmt.Sprintf("timeout=%.0f", idleTimeout.Seconds()))
		}
		fmt.Fprintln(w, status())
	})
	server := &http.Server{Handler: mux, ReadTimeout: requestTimeout, ErrorLog: log.New(io.Discard, "", 0)}
	if !a.old {
		server.IdleTimeout = idleTimeout
	}
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			a.connections.Add(1)
		}
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() {
		_ = server.Serve(tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}))
	}()
	return address, nil
}
