package instance

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/pgconf"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// checkpointWait is how long Barrier blocks on its checkpoint before it lets the loop do other work.
const checkpointWait = time.Second

// ErrCheckpointing means that Barrier should be called again.
var ErrCheckpointing = errors.New("its checkpoint is still running")

// Enforce makes a primary's commits wait for the given synchronous quorum.
func (s *Supervisor) Enforce(ctx context.Context, enforce consensus.Enforce) error {
	r := s.run
	if !enforce.SyncQuorum.Equal(r.enforced.SyncQuorum) {
		r.enforced, r.checkpoint = consensus.Enforce{}, nil // either quorum may be in effect until the new one is confirmed
	}
	r.role.Enforce = enforce
	if err := s.configureAndConfirm(ctx); err != nil {
		return err
	}
	r.enforced = enforce
	return nil
}

// Promote makes a fenced standby the primary of a term, on the timeline of that number. It admits no clients yet.
func (s *Supervisor) Promote(ctx context.Context, enforce consensus.Enforce) error {
	r := s.run
	r.role.Enforce, r.role.PrimaryStopping = enforce, false
	if err := s.ShutOut(ctx); err != nil {
		return err
	}
	r.enforced = enforce
	// Standbys connect as soon as it has promoted, so their slots cannot wait for Maintain.
	var missing []string
	for _, id := range enforce.StandbySlots {
		if !slices.ContainsFunc(r.slots, func(slot postgres.Slot) bool { return slot.Name == pgconf.SlotName(id) }) {
			missing = append(missing, pgconf.SlotName(id))
		}
	}
	if err := errors.Join(s.volume.MarkPrimary(), s.changeSlots(ctx, nil, missing)); err != nil {
		return err
	}
	if err := s.db.Data.SkipTo(uint32(enforce.Term)); err != nil {
		r.fenced = nil // observe the fence again, to find any history files that this left behind
		return err
	}
	r.role.Primary, r.fenced = true, nil
	s.watchdog.WatchPrimary(r.Server)
	err := s.db.Data.AllowPromotion()
	if err == nil {
		err = s.withSession(ctx, (*postgres.Session).Promote)
	}
	if err != nil {
		// It is unknown whether the server will promote. Stopping it makes this member resign.
		return errors.Join(err, s.Abort(context.WithoutCancel(ctx)))
	}
	return nil
}

// Barrier writes a WAL record that changes no data, and returns its end for the standbys to confirm.
func (s *Supervisor) Barrier(ctx context.Context, barrier consensus.Barrier) (consensus.LSN, error) {
	r := s.run
	if barrier.Checkpoint {
		if r.checkpoint == nil {
			done := make(chan error, 1)
			r.checkpoint = done
			go func() { // it ends with the server at the latest
				done <- s.db.Checkpoint(context.WithoutCancel(ctx))
				close(done)
			}()
		}
		select {
		case err := <-r.checkpoint:
			if err != nil {
				r.checkpoint = nil
				return 0, err
			}
		case <-time.After(checkpointWait):
			return 0, ErrCheckpointing
		}
	}
	session, err := s.session(ctx)
	if err == nil && barrier.AwaitReload {
		err = session.AwaitSenderReload(ctx)
	}
	if err != nil {
		return 0, err
	}
	lsn, err := session.WriteBarrier(ctx)
	return consensus.LSN(lsn), err
}
