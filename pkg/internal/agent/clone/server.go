package clone

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Server lets other members copy this one's files.
type Server struct {
	db        postgres.Instance
	snapshots snapshot.Reader

	mu      sync.Mutex
	backups map[string]*postgres.BaseBackup
}

// NewServer starts nothing.
func NewServer(db postgres.Instance, snapshots snapshot.Reader) *Server {
	return &Server{db: db, snapshots: snapshots, backups: map[string]*postgres.BaseBackup{}}
}

// Begin starts a base backup, which lasts until ctx ends.
func (s *Server) Begin(ctx context.Context, request agentapi.CloneRequest) (agentapi.CloneStart, error) {
	// A timeline's number alone proves nothing: a standby that was promoted by hand may have taken the same.
	report := s.snapshots.Get().Status.Report
	if report.Term != consensus.Term(request.Timeline) || request.Standby && report.State != consensus.StateStreaming {
		return agentapi.CloneStart{}, fmt.Errorf("it neither is nor streams from the primary of term %d", request.Timeline)
	}
	backup, start, err := s.db.StartBaseBackup(ctx, request)
	if err != nil {
		return start, err
	}
	id := rand.Text()
	s.mu.Lock()
	s.backups[id] = backup
	s.mu.Unlock()
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		delete(s.backups, id)
		s.mu.Unlock()
		backup.Close()
	})
	start.ID = id
	return start, nil
}

func (s *Server) find(id string) (*postgres.BaseBackup, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if backup := s.backups[id]; backup != nil {
		return backup, nil
	}
	return nil, errors.New("the base backup is no longer running")
}

// Read writes the parts of a backup's files that differ from the caller's. It writes nothing if it fails.
func (s *Server) Read(ctx context.Context, to io.Writer, request agentapi.CloneRead) error {
	backup, err := s.find(request.ID)
	if err == nil {
		_ = backup.Send(ctx, to, request) // the answer itself carries the error
	}
	return err
}

// End stops a backup.
func (s *Server) End(ctx context.Context, request agentapi.CloneID) (agentapi.CloneEnd, error) {
	backup, err := s.find(request.ID)
	if err != nil {
		return agentapi.CloneEnd{}, err
	}
	return backup.Stop(ctx)
}
