// Package relay tunnels replication between the members of a standby cluster through their agents. The database is a
// read-only copy of the source, so it has no role with which members could log in to each other over the network.
package relay

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	dialTimeout      = 3 * time.Second
	handshakeTimeout = 10 * time.Second
	acceptRetryDelay = 500 * time.Millisecond
)

// Relay is both ends of the tunnel: SetUpstream for a member that follows the leader, and ServeHTTP for the leader.
type Relay struct {
	db        postgres.Instance
	member    string
	inputs    config.Reader
	snapshots snapshot.Reader
	listening bool
	leader    atomic.Pointer[string]
}

// New does not listen yet.
func New(db postgres.Instance, member string, inputs config.Reader, snapshots snapshot.Reader) *Relay {
	return &Relay{db: db, member: member, inputs: inputs, snapshots: snapshots}
}

// SetUpstream sends new connections to upstream, if that is reached by relay. Only one goroutine may call it.
func (r *Relay) SetUpstream(upstream consensus.Upstream) error {
	if upstream.Via != consensus.ViaRelay {
		return nil
	}
	r.leader.Store(&upstream.Address)
	if r.listening {
		return nil
	}
	listener, err := r.db.ListenRelay()
	if err != nil {
		return err
	}
	r.listening = true
	go func() { // for the rest of the agent's life
		for {
			if conn, err := listener.Accept(); err == nil {
				go r.forward(conn)
			} else {
				time.Sleep(acceptRetryDelay)
			}
		}
	}()
	return nil
}

func (r *Relay) forward(local net.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), dialTimeout)
	defer cancel()
	client := agentapi.NewClient(agentapi.Address(*r.leader.Load()), r.inputs.Get().Token, (&net.Dialer{}).DialContext)
	leader, err := client.Relay(ctx)
	if err != nil {
		_ = local.Close() // PostgreSQL logs that, and reconnects
		return
	}
	syncutil.Splice(local, leader)
}

// ServeHTTP connects an authenticated member to this one's PostgreSQL.
func (r *Relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if r.snapshots.Get().Status.Report.State != consensus.StateFollowing {
		http.Error(w, r.member+" does not follow the source of a standby cluster", http.StatusConflict)
		return
	}
	member, err := agentapi.SwitchProtocols(w, agentapi.RelayProtocol)
	if err != nil {
		return
	}
	_ = member.SetDeadline(time.Now().Add(handshakeTimeout)) // if this fails, so does the next read
	local, err := r.db.DialRelayed(member)
	_ = member.SetDeadline(time.Time{})
	if err != nil {
		_ = member.Close()
		return
	}
	defer context.AfterFunc(request.Context(), func() { _ = member.Close() })()
	syncutil.Splice(member, local)
}
