package httpapi

import (
	"context"
	"io"
	"net/http"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// Clones takes the requests of a member that copies this one's files.
type Clones interface {
	Begin(context.Context, agentapi.CloneRequest) (agentapi.CloneStart, error)
	Read(context.Context, io.Writer, agentapi.CloneRead) error
	End(context.Context, agentapi.CloneID) (agentapi.CloneEnd, error)
}

// beginClone keeps its request open, so that the base backup ends when the caller goes away.
func (s *Server) beginClone(w http.ResponseWriter, r *http.Request) {
	request, ok := decode[agentapi.CloneRequest](w, r)
	if !ok {
		return
	}
	start, err := s.Clones.Begin(r.Context(), request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	if start.Encode(w) == nil && http.NewResponseController(w).Flush() == nil {
		<-r.Context().Done()
	}
}

func (s *Server) readClone(w http.ResponseWriter, r *http.Request) {
	request, ok := decode[agentapi.CloneRead](w, r)
	if !ok {
		return
	}
	if err := s.Clones.Read(r.Context(), w, request); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
	}
}
