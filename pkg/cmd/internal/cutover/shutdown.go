package cutover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/cutover/source"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	// pauseTimeout is several times Patroni's usual loop_wait.
	pauseTimeout = 2 * time.Minute
	// maxLag is how far the cluster may be behind when the source is stopped. The leader asks the source every 2 s.
	maxLag = 3 * time.Second
	// maxCheckpointBytes is more than a checkpoint record and the page header that may lie within it.
	maxCheckpointBytes = 512
)

// prepareShutdown does all that can be done while clients still write.
func (c *Cutover) prepareShutdown(ctx context.Context) error {
	old := c.progress.Source
	c.Say("Pausing " + old.String() + ".")
	pauseCtx, cancel := context.WithTimeout(ctx, pauseTimeout)
	defer cancel()
	if err := c.Manager(old).Pause(pauseCtx); err != nil {
		return err
	}
	c.Say("Making a checkpoint in both clusters, and waiting until " + c.Name + " is close behind.")
	if err := c.checkpointBoth(ctx); err != nil {
		return err
	}
	if err := await(ctx, c.Slowly, func(ctx context.Context) error { return c.checkLag(ctx, maxLag) }); err != nil {
		return err
	}
	record, err := c.record(ctx)
	if err != nil {
		return err
	}
	facts, err := c.Describe(ctx, old.Primary.Server)
	if err != nil {
		return err
	}
	if err := cmp.Or(facts.CheckStreamsTo(c.follower(c.progress.Standby, record)), c.checkCanStop(ctx, old, facts)); err != nil {
		return fmt.Errorf("pod %s is not to be shut down after all: %w", old.Primary.Pod, err)
	}
	return c.advance(ctx, c.progress.in(stopping), change{})
}

// checkCanStop refuses a source whose shutdown might never end, or that might come back without its last commits.
func (c *Cutover) checkCanStop(ctx context.Context, old *source.Cluster, facts source.Facts) error {
	// A shutdown waits until each consumer has confirmed all changes, which some never do while nothing is published.
	if slots := facts.ActiveLogicalSlots; len(slots) > 0 {
		return fmt.Errorf("the source's shutdown could wait without end for whatever reads %s. Stop that first",
			named("logical slot", slots))
	}
	return c.Manager(old).CheckWayBack(ctx, facts)
}

// checkpointBoth leaves little to write for the two checkpoints that clients will wait for: that of the shutdown, and the
// promoted cluster's first.
func (c *Cutover) checkpointBoth(ctx context.Context) error {
	if err := c.Checkpoint(ctx, c.progress.Source.Primary.Server); err != nil {
		return err
	}
	// A standby writes its buffers only once it has replayed a new checkpoint.
	made := time.Now()
	if err := await(ctx, c.Slowly, func(ctx context.Context) error { return c.checkLag(ctx, time.Since(made)) }); err != nil {
		return err
	}
	record, err := c.record(ctx)
	if err != nil {
		return err
	}
	return c.Checkpoint(ctx, c.leaderServer(record))
}

func (c *Cutover) leaderServer(record consensus.Record) source.Server {
	return source.Server{Namespace: c.Namespace, Pod: record.Primary.Member, Container: naming.ContainerPostgres}
}

func (c *Cutover) leaderStatus(ctx context.Context) (agentapi.Status, error) {
	record, err := c.record(ctx)
	if err != nil {
		return agentapi.Status{}, err
	}
	return c.AgentStatus(ctx, record.Primary.Member)
}

func (c *Cutover) checkLag(ctx context.Context, limit time.Duration) error {
	status, err := c.leaderStatus(ctx)
	switch lag := status.Lag; {
	case err != nil:
		return err
	case lag == nil || !lag.Connected:
		return errors.New(c.Name + " does not reach its source")
	case lag.Seconds > limit.Seconds():
		return fmt.Errorf("%s is %.0f s behind its source", c.Name, lag.Seconds)
	}
	return nil
}

// shutDownSource stops the source's writes, and asks for the promotion once all of its WAL is here.
func (c *Cutover) shutDownSource(ctx context.Context, cluster *v1alpha1.PGCluster) error {
	old, manager := c.progress.Source, c.Manager(c.progress.Source)
	record, err := c.record(ctx)
	if err != nil {
		return err
	}
	c.Say("Shutting down " + old.Primary.Pod + ".")
	// An earlier run may have stopped it already, so an error counts only if it does not turn out to be down.
	errStop := manager.Stop(ctx)
	next, end := c.progress.in(promoting), consensus.Position{}
	err = await(ctx, c.Quickly, func(ctx context.Context) error {
		status, err := c.AgentStatus(ctx, record.Primary.Member)
		if err != nil {
			return err
		}
		control, err := c.Control(ctx, old.Primary)
		if err != nil {
			return err
		}
		if errStop != nil && !isShutDown(control) {
			if errStop = manager.Stop(ctx); errStop != nil {
				return errStop
			}
		}
		next.Checkpoint = consensus.LSN(control.Checkpoint)
		end, err = endOfSource(record.SystemID, status.Position, status.Replayed, control)
		return err
	})
	if err != nil {
		return err
	}
	if err := manager.CheckStaysDown(ctx); err != nil {
		return err
	}
	if err := c.advance(ctx, next, change{spec: next.followingSpec(cluster, false), stoppedAt: &end}); err != nil {
		return err
	}
	c.Say(fmt.Sprintf("Its WAL ends at %s, and all of it has been replayed here. Promoting %s.", end, c.Name))
	return nil
}

// isShutDown is true of a primary that has written its shutdown checkpoint.
func isShutDown(control postgres.Control) bool { return control.ShutDown && !control.Recovering }

// endOfSource returns where the source's WAL ends, if the leader has replayed all of it. control must have been read after
// the leader's position. A source that is shut down even then has no record after its checkpoint, so a leader that is
// beyond the start of that record is at its end.
func endOfSource(systemID string, position *consensus.Position, replayed consensus.LSN, control postgres.Control,
) (none consensus.Position, _ error) {
	checkpoint := consensus.Position{Timeline: consensus.Term(control.Timeline), LSN: consensus.LSN(control.Checkpoint)}
	switch {
	case control.SystemID != systemID:
		return none, fmt.Errorf("the source is database system %s, and not %s", control.SystemID, systemID)
	case control.Recovering:
		return none, errors.New("the source's primary has become a standby, or has crashed")
	case !control.ShutDown:
		return none, errors.New("the source's primary has not shut down cleanly")
	case position == nil || position.Timeline < checkpoint.Timeline || replayed <= checkpoint.LSN:
		return none, fmt.Errorf("the source's shutdown checkpoint, at %s, has not been replayed here", checkpoint)
	case position.Timeline > checkpoint.Timeline || replayed > checkpoint.LSN+maxCheckpointBytes:
		return none, fmt.Errorf("this cluster is at %s, beyond the source's shutdown at %s", position, checkpoint)
	}
	return consensus.Position{Timeline: checkpoint.Timeline, LSN: replayed}, nil
}
