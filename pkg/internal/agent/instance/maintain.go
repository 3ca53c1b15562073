package instance

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	// joinTime is how long a standby with a new upstream is tuned for a quick start rather than for throughput.
	joinTime = 2 * time.Second
	// revocationInterval is how long a session can outlast its role's permission to log in.
	revocationInterval = 2 * time.Second
)

// Maintain applies settings, revokes access and manages slots, on a primary or a standby that follows one. Failover's
// safety depends on none of it. ctx bounds this call, and background the work that it leaves running.
//
// slotsFor are the members that need a slot here. leader is a standby's primary's heartbeat in this term, or nil.
func (s *Supervisor) Maintain(ctx, background context.Context, primary bool, slotsFor []consensus.Identity, leader *agentapi.Heartbeat) error {
	r := s.run
	r.role.Joining = time.Since(r.followedAt) < joinTime
	r.role.PrimaryStopping = leader != nil && leader.Successor != ""
	err := errors.Join(s.checkRules(ctx), s.makeSubscriptionsSynchronous(ctx, primary), s.endRevokedSessions(ctx))
	err = errors.Join(err, s.checkAdmission(ctx, primary))
	s.pollTrial(background)
	if leader != nil {
		// Only the slot synchronizer can drop the slots that it has copied, so it runs until they are gone.
		hasCopies := slices.ContainsFunc(r.slots, func(slot postgres.Slot) bool { return slot.Synced })
		r.role.SyncSlots = len(leader.FailoverSlots) > 0 || hasCopies
		err = errors.Join(err, s.advanceSlots(ctx, leader))
	}
	drop, create := slotChanges(r.slots, slotsFor, !primary)
	errConfigure := s.configure(ctx)
	err = errors.Join(err, errConfigure, s.changeSlots(ctx, drop, create))
	if errConfigure == nil {
		err = errors.Join(err, s.findPendingRestart(ctx, primary))
	}
	return err
}

// revocations is the state of endRevokedSessions.
type revocations struct {
	checkedAt time.Time
	// previousToken is set while members may still stream with a password from before a rotation.
	previousToken string
}

// endRevokedSessions disconnects those who could not log in again. It runs on standbys too, which have their own sessions.
func (s *Supervisor) endRevokedSessions(ctx context.Context) error {
	state, in := &s.run.revocations, s.inputs.Get()
	if state.previousToken != "" && state.previousToken != in.PreviousToken {
		if err := s.withSession(ctx, (*postgres.Session).EndReplication); err != nil {
			return err
		}
	}
	state.previousToken = in.PreviousToken
	if time.Since(state.checkedAt) < revocationInterval {
		return nil
	}
	state.checkedAt = time.Now()
	var listed []string
	for _, role := range in.Config.Roles {
		listed = append(listed, role.Name)
	}
	return s.withSession(ctx, func(session *postgres.Session, ctx context.Context) error {
		err := session.EndWithdrawnSessions(ctx, listed, in.Config.Superuser != nil)
		if err == nil && s.CollationProblem() != nil { // clients got in if the first collation check failed to run
			err = session.EndClientsOf(ctx, s.collations.mismatch.Databases)
		}
		return err
	})
}
