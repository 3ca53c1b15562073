package agentapi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

const (
	// PathStandbyBackup is where a primary asks a standby to take a backup. Agents of v0.1.0 answer 404.
	PathStandbyBackup = "/v1/backup/standby"
	// PathBackupTunnel connects that standby's pgBackRest to the primary's server and files. It needs the backup's
	// ticket as well as the token.
	PathBackupTunnel = "/v1/backup/tunnel"

	// BackupTunnelProtocol is what the connection is upgraded to.
	BackupTunnelProtocol = "howdah-pgbackrest"
	// HeaderTicket holds the ticket, and HeaderRemoteCommand the command that pgBackRest wants run on the primary.
	HeaderTicket        = "Howdah-Ticket"
	HeaderRemoteCommand = "Howdah-Remote-Command"
)

// StandbyBackupRequest asks a standby for a backup, which lasts only as long as the call.
type StandbyBackupRequest struct {
	ID        string     `json:"id"`
	Name      string     `json:"name"`
	Kind      BackupKind `json:"kind"`
	Libraries string     `json:"libraries,omitempty"`
	// Checksums has an incremental backup find changed files by their content, and not by their time.
	Checksums bool `json:"checksums,omitempty"`

	// The standby refuses unless it agrees on these. FolderKey is that of the cluster's folder in the repository.
	Term       consensus.Term `json:"term"`
	Archive    string         `json:"archive"`
	Repository RepositoryName `json:"repository,omitempty"`
	FolderKey  string         `json:"folderKey"`

	// PrimaryData is the primary's data directory.
	PrimaryData string `json:"primaryData"`
	// Ticket is a secret that opens PathBackupTunnel until this call ends.
	Ticket string `json:"ticket"`
}

// StandbyBackupProgress is one line of the answer. The last has Ended set.
type StandbyBackupProgress struct {
	Percent int32  `json:"percent,omitempty"`
	Ended   bool   `json:"ended,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// StandbyBackup returns the last line of the answer. After an error other than a RefusedError, the standby may not have
// stopped yet.
func (c *Client) StandbyBackup(ctx context.Context, request StandbyBackupRequest, progress func(percent int32),
) (StandbyBackupProgress, error) {
	body, err := open(ctx, c, http.MethodPost, PathStandbyBackup, request)
	if err != nil {
		return StandbyBackupProgress{}, err
	}
	defer func() { _ = body.Close() }()
	for lines := json.NewDecoder(io.LimitReader(body, MaxMessageBytes)); ; {
		var line StandbyBackupProgress
		if err := lines.Decode(&line); err != nil {
			return line, fmt.Errorf("reading the standby's answer: %w", err)
		}
		if line.Ended {
			return line, nil
		}
		progress(line.Percent)
	}
}

// BackupTunnel returns the input and output of a pgBackRest process on the primary.
func (c *Client) BackupTunnel(ctx context.Context, ticket, command string) (io.ReadWriteCloser, error) {
	return c.upgrade(ctx, PathBackupTunnel, BackupTunnelProtocol, http.Header{HeaderTicket: {ticket}, HeaderRemoteCommand: {command}})
}
