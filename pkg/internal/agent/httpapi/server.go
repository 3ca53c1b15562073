// Package httpapi serves the agent's three ports: the kubelet's probe, metrics, and the API of package agentapi. It
// authenticates and decodes requests, and hands them to the interfaces declared here.
package httpapi

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// requestTimeout bounds reading a request, and writing a heartbeat.
const requestTimeout = 10 * time.Second

// Member takes the requests that change who is primary, or restart it.
type Member interface {
	Switchover(context.Context, agentapi.SwitchoverRequest) (agentapi.SwitchoverResponse, error)
	Promote(context.Context, agentapi.PromoteRequest) error
	Restart(context.Context) error
}

// Backups takes the requests about the cluster's archive.
type Backups interface {
	Backup(context.Context, agentapi.BackupRequest) (agentapi.BackupProgress, error)
	ListBackups(context.Context, agentapi.BackupsRequest) (agentapi.BackupList, error)
	Flush(context.Context) error
	CheckRestore(context.Context, agentapi.RestoreCheck) (agentapi.Restorable, error)
	ServeStandbyBackup(http.ResponseWriter, *http.Request)
	ServeBackupTunnel(http.ResponseWriter, *http.Request)
}

// Tenants takes the requests about tenants' databases.
type Tenants interface {
	List(context.Context) (agentapi.Tenancy, error)
	Ensure(context.Context, agentapi.TenantRequest) (agentapi.TenantResponse, error)
	Drop(context.Context, agentapi.TenantIdentity) error
	Suspend(context.Context, agentapi.TenantIdentity) error
	Size(context.Context, agentapi.TenantIdentity) (agentapi.TenantSize, error)
}

// PartialRestores takes the requests about restoring one database or table.
type PartialRestores interface {
	Plan(context.Context, agentapi.PartialRestore) (agentapi.PartialPlan, error)
	Admit(context.Context, agentapi.PartialAdmission) (agentapi.PartialState, error)
	Report(context.Context, agentapi.PartialProgress) (agentapi.VolumeSpace, error)
	ServeTunnel(http.ResponseWriter, *http.Request)
	EndSessions(context.Context, agentapi.EndSessionsRequest) error
}

// UpgradeCheck gives the pod that checks a major upgrade what it needs from the primary.
type UpgradeCheck interface {
	Inventory(context.Context) (agentapi.Inventory, error)
	DumpSchema(ctx context.Context, path string) error
}

// Server lists all that a request can reach. Every field must be set.
type Server struct {
	Inputs    config.Reader
	Snapshots snapshot.Reader
	// APIServerError is set while the agent cannot reach the Kubernetes API server.
	APIServerError func() error
	// PeerCalled is told the address that a peer gives when it asks for heartbeats.
	PeerCalled func(member, address string)
	// ServePooler takes over the connection of the named pooler.
	ServePooler    func(w http.ResponseWriter, r *http.Request, name string)
	PoolerLogin    func(context.Context, agentapi.PoolerLoginRequest) (agentapi.PoolerLogin, error)
	ReadArchive    func(context.Context, agentapi.ArchiveQuery) (agentapi.ArchiveExcerpt, error)
	Member         Member
	Backups        Backups
	Tenants        Tenants
	Partial        PartialRestores
	Clones         Clones
	Branches       Branches
	UpgradeCheck   UpgradeCheck
	UpgradeDelta   http.Handler
	Relay, Metrics http.Handler
}

// Start listens on the three ports, and serves in the background until ctx ends.
func (s *Server) Start(ctx context.Context, address string) error {
	probe, metrics := http.NewServeMux(), http.NewServeMux()
	probe.HandleFunc("GET "+naming.PathReady, func(w http.ResponseWriter, _ *http.Request) {
		if !s.Snapshots.Get().Ready {
			http.Error(w, "this member is neither the primary nor a voter that has caught up", http.StatusServiceUnavailable)
		}
	})
	metrics.Handle("GET "+naming.PathMetrics, s.Metrics)
	secure := &tls.Config{
		MinVersion: tls.VersionTLS13,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			return s.Inputs.Get().Tokens().Certificate(hello)
		},
	}
	return errors.Join(
		listen(ctx, address, naming.PortProbe, nil, probe),
		listen(ctx, address, naming.PortMetrics, nil, metrics),
		listen(ctx, address, naming.PortAgent, secure, s.Handler()),
	)
}

func listen(ctx context.Context, address string, port int, secure *tls.Config, handler http.Handler) error {
	listener, err := net.Listen("tcp", net.JoinHostPort(address, strconv.Itoa(port)))
	if err != nil {
		return err
	}
	idleTimeout := requestTimeout
	if secure != nil {
		listener, idleTimeout = tls.NewListener(listener, secure), agentapi.IdleTimeout
	}
	server := &http.Server{
		Handler: http.MaxBytesHandler(handler, agentapi.MaxMessageBytes), ReadTimeout: requestTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: agentapi.MaxHeaderBytes, ErrorLog: log.New(io.Discard, "", 0), // abandoned handshakes are routine
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }() // it retries by itself, until it is closed
	return nil
}

// Handler serves the agent's API. Poolers and branches have paths with keys of their own. All others need the agents'
// token, which is checked before a route is chosen.
func (s *Server) Handler() http.Handler {
	api := http.NewServeMux()
	api.Handle("GET "+agentapi.PathStatus, keepAlive(query(s.status)))
	api.HandleFunc("POST "+agentapi.PathHeartbeats, s.sendHeartbeats)
	api.Handle("POST "+agentapi.PathSwitchover, call(s.Member.Switchover))
	api.Handle("POST "+agentapi.PathPromote, command(s.Member.Promote))
	api.Handle("POST "+agentapi.PathRestart, trigger(s.Member.Restart))
	api.Handle("POST "+agentapi.PathBackup, call(s.Backups.Backup))
	api.Handle("POST "+agentapi.PathBackups, call(s.Backups.ListBackups))
	api.Handle("POST "+agentapi.PathFlushArchive, trigger(s.Backups.Flush))
	api.Handle("POST "+agentapi.PathCheckRestore, call(s.Backups.CheckRestore))
	api.Handle("POST "+agentapi.PathReadArchive, call(s.ReadArchive))
	api.HandleFunc("POST "+agentapi.PathStandbyBackup, s.Backups.ServeStandbyBackup)
	api.HandleFunc("GET "+agentapi.PathBackupTunnel, s.Backups.ServeBackupTunnel)
	api.Handle("GET "+agentapi.PathTenants, query(s.Tenants.List))
	api.Handle("POST "+agentapi.PathTenant, call(s.Tenants.Ensure))
	api.Handle("POST "+agentapi.PathDropTenant, command(s.Tenants.Drop))
	api.Handle("POST "+agentapi.PathTenantSize, call(s.Tenants.Size))
	api.Handle("POST "+agentapi.PathSuspendTenant, command(s.Tenants.Suspend))
	api.Handle("POST "+agentapi.PathPlanPartial, call(s.Partial.Plan))
	api.Handle("POST "+agentapi.PathAdmitPartial, call(s.Partial.Admit))
	api.Handle("POST "+agentapi.PathPartialProgress, call(s.Partial.Report))
	api.HandleFunc("GET "+agentapi.PathPartialTunnel, s.Partial.ServeTunnel)
	api.Handle("POST "+agentapi.PathEndSessions, command(s.Partial.EndSessions))
	api.Handle("GET "+agentapi.PathInventory, query(s.UpgradeCheck.Inventory))
	api.HandleFunc("GET "+agentapi.PathSchema, s.sendSchema)
	api.Handle("GET "+agentapi.PathUpgradeDelta, s.UpgradeDelta)
	api.HandleFunc("POST "+agentapi.PathCloneBegin, s.beginClone)
	api.HandleFunc("POST "+agentapi.PathCloneRead, s.readClone)
	api.Handle("POST "+agentapi.PathCloneEnd, call(s.Clones.End))
	api.Handle("POST "+agentapi.PathCheckpoint, query(s.Branches.Checkpoint))
	api.Handle("POST "+agentapi.PathBranchHold, call(s.Branches.Hold))
	api.Handle("POST "+agentapi.PathBranchRenew, command(s.Branches.Renew))
	api.Handle("GET "+agentapi.PathRelay, s.Relay)

	routes := http.NewServeMux()
	routes.HandleFunc("GET "+agentapi.PathPoolers, s.servePooler)
	routes.HandleFunc("POST "+agentapi.PathPoolerLogin, s.servePoolerLogin)
	routes.Handle("POST "+agentapi.PathBranchBegin, forBranch(s, s.beginBranch))
	routes.Handle("POST "+agentapi.PathBranchRead, forBranch(s, s.Branches.Read))
	routes.Handle("POST "+agentapi.PathBranchFinish, forBranch(s, s.finishBranch))
	routes.Handle("/", s.requireToken(api))
	return routes
}

func (s *Server) status(context.Context) (agentapi.Status, error) {
	snap := s.Snapshots.Get()
	status := snap.Status
	status.Report = snap.Report()
	if err := s.APIServerError(); err != nil {
		// The report on the pod never has this problem, since it cannot be written while the problem lasts.
		status.Report.Problem = diag.Problemf(consensus.ReasonAPIUnreachable, "its agent cannot reach the API server: %v", err)
	}
	return status, nil
}

// sendHeartbeats streams the heartbeat whenever the snapshot changes, and repeats it regularly.
func (s *Server) sendHeartbeats(w http.ResponseWriter, r *http.Request) {
	listener, ok := decode[agentapi.Listener](w, r)
	if !ok {
		return
	}
	s.PeerCalled(listener.Member, listener.Address)
	stream := http.NewResponseController(w)
	tick := time.NewTicker(snapshot.HeartbeatInterval)
	defer tick.Stop()
	for {
		snap, changed := s.Snapshots.Watch()
		if line := snap.HeartbeatLine(); line != nil {
			err := stream.SetWriteDeadline(time.Now().Add(requestTimeout))
			_, errWrite := w.Write(line)
			if errors.Join(err, errWrite, stream.Flush()) != nil {
				return
			}
		}
		select {
		case <-r.Context().Done():
			return
		case <-changed:
		case <-tick.C:
		}
	}
}

func (s *Server) sendSchema(w http.ResponseWriter, r *http.Request) {
	script, err := os.CreateTemp("", "schema")
	if err == nil {
		defer func() { _, _ = script.Close(), os.Remove(script.Name()) }() // it goes with the pod anyway
		err = s.UpgradeCheck.DumpSchema(r.Context(), script.Name())
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	http.ServeContent(w, r, "", time.Time{}, script)
}
