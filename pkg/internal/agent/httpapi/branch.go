package httpapi

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// Branches takes the requests of the operator and of branches that copy this member. A branch's key says which request is its own.
type Branches interface {
	Checkpoint(context.Context) (agentapi.Checkpoint, error)
	Hold(context.Context, agentapi.BranchHold) (agentapi.BranchBackup, error)
	Renew(context.Context, agentapi.BranchBackup) error
	Begin(ctx context.Context, request string) (agentapi.CloneStart, error)
	Read(ctx context.Context, to io.Writer, request string, read agentapi.CloneRead) error
	Finish(ctx context.Context, to io.Writer, backup agentapi.BranchBackup) error
}

// forBranch serves a function that writes its own answer, or nothing if it fails, to the holder of a branch's key.
func forBranch[Body any](s *Server, serve func(ctx context.Context, to io.Writer, request string, body Body) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request string
		r, done, ok := s.authenticate(r, func(token string) (ok bool) {
			request, ok = agentapi.BranchOf(r, token, time.Now())
			return ok
		})
		if !ok {
			refuse(w, "this needs a branch's key of this cluster that has not expired", http.StatusForbidden)
			return
		}
		defer done()
		body, ok := decode[Body](w, r)
		if !ok {
			return
		}
		if err := serve(r.Context(), w, request, body); err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
		}
	}
}

func (s *Server) beginBranch(ctx context.Context, to io.Writer, request string, _ struct{}) error {
	start, err := s.Branches.Begin(ctx, request)
	if err == nil {
		_ = start.Encode(to) // it fails only if the caller has gone
	}
	return err
}

func (s *Server) finishBranch(ctx context.Context, to io.Writer, request string, backup agentapi.CloneID) error {
	return s.Branches.Finish(ctx, to, agentapi.BranchBackup{Request: request, ID: backup.ID})
}
