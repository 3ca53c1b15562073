package httpapi

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

func (s *Server) requireToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r, done, ok := s.authenticate(r, func(token string) bool {
			return subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) == 1
		})
		if !ok {
			refuse(w, "this needs the cluster's agent token", http.StatusUnauthorized)
			return
		}
		defer done()
		next.ServeHTTP(w, r)
	})
}

func (s *Server) servePooler(w http.ResponseWriter, r *http.Request) {
	var name string
	r, done, ok := s.authenticate(r, func(token string) (ok bool) {
		name, ok = agentapi.PoolerOf(r, token)
		return ok
	})
	if !ok {
		refuse(w, "this needs a pooler key of this cluster", http.StatusForbidden)
		return
	}
	defer done()
	s.ServePooler(w, r, name)
}

// servePoolerLogin gives out password verifiers, so it refuses the keys that tenants hold.
func (s *Server) servePoolerLogin(w http.ResponseWriter, r *http.Request) {
	r, done, ok := s.authenticate(r, func(token string) bool {
		name, ok := agentapi.PoolerOf(r, token)
		return ok && name == agentapi.LookupKeyName
	})
	if !ok {
		refuse(w, "this needs the lookup key of this cluster's own poolers", http.StatusForbidden)
		return
	}
	defer done()
	call(s.PoolerLogin)(w, r)
}

// refuse also closes the connection, so that only a caller with a key can hold one for agentapi.IdleTimeout.
func refuse(w http.ResponseWriter, message string, code int) {
	w.Header().Set("Connection", "close")
	http.Error(w, message, code)
}

// keepAlive tells the caller that the connection is worth keeping for its next call.
func keepAlive(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(agentapi.HeaderKeepAlive, fmt.Sprintf("timeout=%.0f", agentapi.IdleTimeout.Seconds()))
		next.ServeHTTP(w, r)
	}
}

// authenticate accepts a request that matches one of the tokens. The returned request is cancelled if that token is
// revoked, so that a stream does not outlive a rotation.
func (s *Server) authenticate(r *http.Request, matches func(token string) bool) (_ *http.Request, done func(), ok bool) {
	tokens := s.Inputs.Get().Tokens()
	i := slices.IndexFunc(tokens, matches)
	if i < 0 {
		return r, nil, false
	}
	ctx, cancel := context.WithCancel(r.Context())
	go func() {
		defer cancel()
		s.Inputs.Await(ctx, func(in config.Inputs) bool { return !slices.Contains(in.Tokens(), tokens[i]) })
	}()
	return r.WithContext(ctx), cancel, true
}

// decode reads a JSON body, which may be empty. If it fails, it has answered the request.
func decode[Request any](w http.ResponseWriter, r *http.Request) (request Request, ok bool) {
	text, err := io.ReadAll(r.Body)
	if err == nil && len(text) > 0 {
		err = json.Unmarshal(text, &request)
	}
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		http.Error(w, fmt.Sprintf("the request is larger than %d KiB", agentapi.MaxMessageBytes>>10), http.StatusRequestEntityTooLarge)
	} else if err != nil {
		http.Error(w, "reading the request: "+err.Error(), http.StatusBadRequest)
	}
	return request, err == nil
}

// call serves a function with JSON in and out. Its error is sent as 409 Conflict.
func call[Request, Response any](f func(context.Context, Request) (Response, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, ok := decode[Request](w, r)
		if !ok {
			return
		}
		response, err := f(r.Context(), request)
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		_ = json.NewEncoder(w).Encode(response) // it fails only if the caller has gone
	}
}

// query is call for a function that takes no request.
func query[Response any](f func(context.Context) (Response, error)) http.HandlerFunc {
	return call(func(ctx context.Context, _ struct{}) (Response, error) { return f(ctx) })
}

// command is call for a function that has no response.
func command[Request any](f func(context.Context, Request) error) http.HandlerFunc {
	return call(func(ctx context.Context, request Request) (struct{}, error) { return struct{}{}, f(ctx, request) })
}

// trigger is call for a function that has neither.
func trigger(f func(context.Context) error) http.HandlerFunc {
	return command(func(ctx context.Context, _ struct{}) error { return f(ctx) })
}
