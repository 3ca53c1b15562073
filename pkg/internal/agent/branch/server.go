// Package branch has both sides of a branch's copy: the Server in a member of the source, and the Copier in the branch.
package branch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// maxBackups leaves most connections and replication slots to others.
const maxBackups = 8

// Server keeps the base backups that branches are made from, one for each request. They outlast the calls that begin them.
type Server struct {
	db        postgres.Instance
	volume    volume.Volume
	snapshots snapshot.Reader

	mu      sync.Mutex
	backups map[string]*backup
	// starting counts those that are not in backups yet.
	starting int
}

type backup struct {
	*postgres.BaseBackup
	id     string
	expiry *time.Timer
}

// NewServer starts nothing.
func NewServer(db postgres.Instance, vol volume.Volume, snapshots snapshot.Reader) *Server {
	return &Server{db: db, volume: vol, snapshots: snapshots, backups: map[string]*backup{}}
}

// checkServing also keeps branches from a server that has yet to run its own scripts.
func (s *Server) checkServing() error {
	if !s.snapshots.Get().Status.Report.Serving {
		return errors.New("the member does not serve clients")
	}
	return nil
}

// Checkpoint makes one, or on a standby a restartpoint.
func (s *Server) Checkpoint(ctx context.Context) (agentapi.Checkpoint, error) {
	if err := s.checkServing(); err != nil {
		return agentapi.Checkpoint{}, err
	}
	lsn, err := s.db.CheckpointForBackup(ctx)
	return agentapi.Checkpoint{LSN: lsn}, err
}

// Hold starts a backup, and marks the volume as one that the branch may take a clone of.
func (s *Server) Hold(ctx context.Context, hold agentapi.BranchHold) (agentapi.BranchBackup, error) {
	id, err := s.start(ctx, hold.Request, hold.After, func(b *backup) error { return s.volume.MarkForClone(b.id, hold.Branch) })
	return agentapi.BranchBackup{Request: hold.Request, ID: id}, err
}

// Begin starts a backup whose files are to be read.
func (s *Server) Begin(ctx context.Context, request string) (start agentapi.CloneStart, _ error) {
	id, err := s.start(ctx, request, 0, func(b *backup) (err error) {
		start, err = s.db.ListFiles(b.BaseBackup)
		return err
	})
	start.ID = id
	return start, err
}

func (s *Server) start(ctx context.Context, request string, after uint64, prepare func(*backup) error) (id string, _ error) {
	if err := s.checkServing(); err != nil {
		return "", err
	}
	s.mu.Lock()
	s.dropLocked(request)
	full := len(s.backups)+s.starting >= maxBackups
	s.starting++
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.starting--
	}()
	if full {
		return "", fmt.Errorf("the member is being copied by %d other branches", maxBackups)
	}

	base, err := s.db.StartBranchBackup(ctx, after)
	if err != nil {
		return "", err
	}
	b := &backup{BaseBackup: base, id: rand.Text()}
	if err := prepare(b); err != nil {
		b.Close()
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropLocked(request)
	s.backups[request] = b
	b.expiry = time.AfterFunc(agentapi.BranchBackupTimeout, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.backups[request] == b {
			s.dropLocked(request)
		}
	})
	return b.id, nil
}

// dropLocked leaves the volume's mark, since a clone may still be under way.
func (s *Server) dropLocked(request string) {
	if b := s.backups[request]; b != nil {
		delete(s.backups, request)
		b.expiry.Stop()
		go b.Close() // it waits for a call that uses the session
	}
}

// find also renews the backup.
func (s *Server) find(name agentapi.BranchBackup) (*backup, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.backups[name.Request]
	if b == nil || b.id != name.ID {
		return nil, errors.New("the base backup is no longer running")
	}
	b.expiry.Reset(agentapi.BranchBackupTimeout)
	return b, nil
}

// Renew keeps a backup open.
func (s *Server) Renew(_ context.Context, name agentapi.BranchBackup) error {
	_, err := s.find(name)
	return err
}

// Read writes the parts of a backup's files that differ from the caller's. It writes nothing if it fails.
func (s *Server) Read(ctx context.Context, to io.Writer, request string, read agentapi.CloneRead) error {
	b, err := s.find(agentapi.BranchBackup{Request: request, ID: read.ID})
	if err == nil {
		_ = b.Send(ctx, to, read) // the answer itself carries the error
	}
	return err
}

// Finish stops a backup, and writes what makes its files consistent. It writes nothing if it fails.
func (s *Server) Finish(ctx context.Context, to io.Writer, name agentapi.BranchBackup) error {
	b, err := s.find(name)
	if err != nil {
		return err
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.backups[name.Request] == b {
			s.dropLocked(name.Request)
		}
	}()
	if err := s.volume.UnmarkForClone(b.id); err != nil {
		return err
	}
	end, err := b.StopForBranch(ctx)
	if err != nil {
		return err
	}
	if err := end.Write(renewingWriter{to, func() { _, _ = s.find(name) }}); err != nil {
		s.db.Log.Warn("Cannot send the end of a branch's base backup", "err", err) // the branch sees that it is incomplete
	}
	return nil
}

// renewingWriter keeps a backup open, and so its WAL in place, for as long as the branch reads.
type renewingWriter struct {
	io.Writer
	renew func()
}

func (w renewingWriter) Write(p []byte) (int, error) {
	w.renew()
	return w.Writer.Write(p)
}
