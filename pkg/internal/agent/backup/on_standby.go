package backup

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"

	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
)

var errNotFollowing = errors.New("this member does not follow the primary that asked for the backup")

// ServeStandbyBackup is the standby's end of agentapi.PathStandbyBackup.
func (a *Archiver) ServeStandbyBackup(w http.ResponseWriter, r *http.Request) {
	var request agentapi.StandbyBackupRequest
	body, err := io.ReadAll(r.Body) // only then does the server notice a caller that has gone
	if err := errors.Join(err, json.Unmarshal(body, &request)); err != nil {
		http.Error(w, "reading the request: "+err.Error(), http.StatusBadRequest)
		return
	}
	follows := func() bool { return followsPrimary(a.snapshots.Get().Status, request) }
	if !follows() {
		http.Error(w, errNotFollowing.Error(), http.StatusConflict)
		return
	}
	client, err := a.clientFor(request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}

	send := func(line agentapi.StandbyBackupProgress) {
		_ = json.NewEncoder(w).Encode(line) // if the primary has gone, the request's context ends
		_ = http.NewResponseController(w).Flush()
	}
	ctx, done := syncutil.CancelWhen(r.Context(), 0, func() bool { return !follows() })
	defer done()
	heartbeat := a.snapshots.Get().Heartbeat
	address := agentapi.Address(heartbeat.Addresses[heartbeat.Record.Primary.Member])
	dial := func(ctx context.Context, command string) (io.ReadWriteCloser, error) {
		conn, err := agentapi.NewClient(address, a.inputs.Get().Token, (&net.Dialer{}).DialContext).BackupTunnel(ctx, request.Ticket, command)
		return guardedTunnel{ReadWriteCloser: conn, follows: follows}, err
	}
	a.log.Info("Backing up for the primary", "name", request.Name, "kind", request.Kind)
	var sent int32
	err = client.BackUp(ctx, request.Archive, pgbackrest.BackupOptions{
		ID: request.ID, Name: request.Name, Kind: request.Kind, Libraries: request.Libraries, Checksums: request.Checksums,
		Member: heartbeat.Self.Member, Volume: heartbeat.Self.ID, AllottedCPUs: a.allottedCPUs(),
		Primary: &pgbackrest.Primary{Data: request.PrimaryData, Dial: dial},
	}, func(percent int32) {
		if percent > sent {
			sent = percent
			send(agentapi.StandbyBackupProgress{Percent: percent})
		}
	})
	end := agentapi.StandbyBackupProgress{Ended: true}
	if err != nil {
		end.Failure = diag.Brief(err.Error())
	}
	send(end)
}

func (a *Archiver) clientFor(request agentapi.StandbyBackupRequest) (*pgbackrest.Client, error) {
	for _, c := range a.connect(a.inputs.Get(), request.Archive, request.Term) {
		if c.name == request.Repository && c.folder.Key() == request.FolderKey {
			return c.client()
		}
	}
	return nil, errors.New("this member has not been told of that repository yet")
}

// guardedTunnel keeps a backup from completing with files that hold another primary's WAL. pgBackRest checks the
// standby's timeline only when it begins, and a cancellation takes a moment. But it can only end the backup through the
// tunnel, after it has copied every file, and the agent publishes a new term before it follows that term's primary.
type guardedTunnel struct {
	io.ReadWriteCloser
	follows func() bool
}

func (t guardedTunnel) Write(p []byte) (int, error) {
	if !t.follows() {
		return 0, errNotFollowing
	}
	return t.ReadWriteCloser.Write(p)
}
