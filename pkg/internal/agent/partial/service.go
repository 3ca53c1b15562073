// Package partial restores one database or table into a running cluster. Run is the program of a PGRestore's pod, which
// does the work. Service is the members' side: the primary checks a request beforehand, lets that pod reach its
// PostgreSQL, and drops what a failed one has left.
package partial

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pgpartial"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// replayTimeout is how long a standby gets to replay the renaming of a database.
const replayTimeout = 15 * time.Second

// Service is safe for concurrent use.
type Service struct {
	DB         postgres.Instance
	Volume     volume.Volume
	Repository config.Repository
	Inputs     config.Reader
	Snapshots  snapshot.Reader
	// Flush archives the latest commits.
	Flush func(context.Context) error

	// admitting keeps a clean-up from dropping the work of a pod that is admitted while it runs.
	admitting sync.Mutex
	mutex     sync.Mutex
	admitted  map[string]*admitted
}

// admitted is a pod that may load data until its context ends.
type admitted struct {
	ctx      context.Context
	revoke   context.CancelFunc
	progress agentapi.PartialProgress
}

var (
	errNotPrimary  = errors.New("this member is not a primary that can acknowledge a commit")
	errNotAdmitted = errors.New("the operator has not admitted this pod to the primary")
)

// Plan changes nothing. A failure that another call might not meet is an error.
func (s *Service) Plan(ctx context.Context, request agentapi.PartialRestore) (agentapi.PartialPlan, error) {
	if !s.Snapshots.Get().Report().Writable {
		return agentapi.PartialPlan{}, errNotPrimary
	}
	plan, err := s.plan(ctx, request)
	if err == nil {
		return plan, nil
	}
	if failure := failureOf(err); failure.Kind != agentapi.PartialInterrupted {
		return agentapi.PartialPlan{Failure: failure}, nil
	}
	return agentapi.PartialPlan{}, err
}

func (s *Service) plan(ctx context.Context, request agentapi.PartialRestore) (plan agentapi.PartialPlan, _ error) {
	attempt := pgpartial.Attempt{PartialRestore: request, Live: s.DB}
	destination, err := attempt.Check(ctx)
	if err != nil || destination.Done != nil || request.FromCopy != "" {
		return agentapi.PartialPlan{Done: destination.Done}, err
	}
	sources := s.Repository.Sources(s.Inputs.Get(), nil)
	// databaseBytes is what the database is expected to take, and otherBytes what the scratch server needs beside it.
	var databaseBytes, otherBytes, walBytes, files int64
	if request.Dump != "" {
		dump, err := findDump(ctx, s.Repository.Host, sources, attempt, destination)
		if err != nil {
			return plan, err
		}
		databaseBytes, otherBytes = dump.DatabaseBytes, dump.Bytes
	} else {
		// If archiving fails, the plan shows whether that matters to an earlier target.
		if err := s.flush(ctx, request.Target); err != nil && request.Target == (agentapi.RestoreTarget{}) {
			return plan, fmt.Errorf("archiving the latest commits: %w", err)
		}
		backup, err := findBackup(ctx, s.Repository.Host, sources, request)
		if err != nil {
			return plan, err
		}
		_, copied := backup.manifest.Only(backup.Plan, named(request.Database))
		otherBytes, walBytes, files = backup.manifest.SharedBytes, backup.walBytes(), backup.manifest.Files
		databaseBytes = copied - otherBytes
	}
	// The database may have had another name in the backup.
	plan.ScratchBytes = scratchBytes(max(databaseBytes, destination.Bytes)+otherBytes, walBytes, files)
	if request.Table != "" {
		return plan, nil // only the scratch server knows its size
	}
	if request.Dump == "" && request.Target == (agentapi.RestoreTarget{}) {
		databaseBytes = cmp.Or(destination.Bytes, databaseBytes) // the latest state has the present size, and not the backup's
	}
	space, err := measure(s.Volume)
	if err != nil {
		return plan, err
	}
	return plan, checkRoom(space, databaseBytes)
}

func (s *Service) flush(ctx context.Context, target agentapi.RestoreTarget) error {
	if target.Backup != "" {
		return nil
	}
	return s.Flush(ctx)
}

// Admit revokes before it cleans up, and cleans up before it looks for marks. So a restore that is reported neither as
// done nor as busy has no session left in which it could still take effect.
func (s *Service) Admit(ctx context.Context, admission agentapi.PartialAdmission) (agentapi.PartialState, error) {
	s.admitting.Lock()
	defer s.admitting.Unlock()
	if !s.Snapshots.Get().Report().Writable {
		return agentapi.PartialState{}, errNotPrimary
	}
	state := agentapi.PartialState{Progress: s.admitOnly(admission.Tickets), Done: map[string]agentapi.PartialEffect{}}
	if admission.CleanUp {
		var keep []string
		for _, ticket := range admission.Tickets {
			keep = append(keep, naming.RestoreStaging(ticket))
		}
		failures, err := pgpartial.DropLeftovers(ctx, s.DB, keep)
		if err != nil {
			return state, err
		}
		for staging, err := range failures {
			s.DB.Log.Warn("Cannot drop what a restore has left", "name", staging, "err", err)
			if errors.Is(err, pgpartial.ErrBusy) {
				state.Busy = append(state.Busy, staging)
			} else {
				state.Leftovers = append(state.Leftovers, staging)
			}
		}
	}
	for _, ended := range admission.Ended {
		effect, err := pgpartial.Attempt{PartialRestore: ended, Live: s.DB}.Effect(ctx)
		if err != nil {
			return state, err
		}
		if effect != nil {
			state.Done[ended.Mark] = *effect
		}
	}
	return state, nil
}

func (s *Service) admitOnly(tickets []string) map[string]agentapi.PartialProgress {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	next, progress := map[string]*admitted{}, map[string]agentapi.PartialProgress{}
	for ticket, pod := range s.admitted {
		if !slices.Contains(tickets, ticket) {
			pod.revoke()
		}
	}
	for _, ticket := range tickets {
		pod := s.admitted[ticket]
		if pod == nil {
			pod = &admitted{}
			pod.ctx, pod.revoke = context.WithCancel(context.Background())
		}
		next[ticket], progress[ticket] = pod, pod.progress
	}
	s.admitted = next
	return progress
}

// Report keeps a pod's progress for the operator, and tells the pod how much room is left.
func (s *Service) Report(_ context.Context, progress agentapi.PartialProgress) (agentapi.VolumeSpace, error) {
	s.mutex.Lock()
	pod := s.admitted[progress.Ticket]
	if pod != nil {
		pod.progress = progress
	}
	s.mutex.Unlock()
	if pod == nil {
		return agentapi.VolumeSpace{}, errNotAdmitted
	}
	return measure(s.Volume)
}

// ServeTunnel connects an admitted pod to this member's PostgreSQL.
func (s *Service) ServeTunnel(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	pod := s.admitted[r.Header.Get(agentapi.HeaderTicket)]
	s.mutex.Unlock()
	key := s.Inputs.Get().Repositories.RestoreKey
	if key == "" || subtle.ConstantTimeCompare([]byte(r.Header.Get(agentapi.HeaderRestoreKey)), []byte(key)) != 1 {
		http.Error(w, "this needs the key in the cluster's Secret for backups", http.StatusForbidden)
		return
	}
	if pod == nil {
		http.Error(w, errNotAdmitted.Error(), http.StatusForbidden)
		return
	}
	local, err := s.DB.DialSocket(r.Context())
	if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	hangUp := func() { _ = local.Close() }
	defer hangUp()
	remote, err := agentapi.SwitchProtocols(w, agentapi.PartialTunnelProtocol)
	if err != nil {
		return
	}
	defer context.AfterFunc(pod.ctx, hangUp)()
	defer context.AfterFunc(r.Context(), hangUp)()
	syncutil.Splice(remote, local)
}

// EndSessions is for a standby, whose sessions a renaming does not wait for.
func (s *Service) EndSessions(ctx context.Context, request agentapi.EndSessionsRequest) error {
	ctx, cancel := context.WithTimeoutCause(ctx, replayTimeout, errors.New("it has not replayed the renaming yet"))
	defer cancel()
	return s.DB.EndSessionsIn(ctx, request.Database)
}
