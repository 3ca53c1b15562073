package backup

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/wal"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// drainGrace is how long a stopped primary waits for one repository after the other has all of its WAL.
const drainGrace = 5 * time.Second

// Drain pushes the WAL that a stopped primary left unarchived. After a clean shutdown, it also marks the archive as
// complete. It returns the repositories in which that worked, and the errors of the others.
type Drain = func(context.Context) ([]agentapi.RepositoryName, error)

// Drainer returns the Drain for the primary of a term, or nil if the cluster has no repository.
func (a *Archiver) Drainer(saved consensus.Saved, term consensus.Term) Drain {
	connections := a.connect(a.inputs.Get(), ArchiveID(saved.Record), term)
	if len(connections) == 0 {
		return nil
	}
	return func(ctx context.Context) ([]agentapi.RepositoryName, error) {
		return a.drainAll(ctx, connections, saved.Acknowledged)
	}
}

func (a *Archiver) drainAll(ctx context.Context, connections []*connection, acknowledged consensus.Position,
) (drained []agentapi.RepositoryName, _ error) {
	waiting, err := a.db.Data.Unarchived()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	errs, alone := make([]error, len(connections)), len(connections) == 1
	var work sync.WaitGroup
	for i, c := range connections {
		work.Go(func() {
			if errs[i] = c.drain(ctx, waiting, alone, acknowledged); errs[i] == nil {
				time.AfterFunc(drainGrace, cancel)
			}
		})
	}
	work.Wait()
	for i, c := range connections {
		if errs[i] == nil {
			drained = append(drained, c.name)
		}
	}
	return drained, errors.Join(errs...)
}

// drain releases the files only if no other repository needs them. Otherwise the member's next ledger does that.
func (c *connection) drain(ctx context.Context, waiting []postgres.Unarchived, release bool, acknowledged consensus.Position) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	for _, file := range c.notPushed(waiting) {
		err := client.PushAhead(ctx, c.archive, file.Name)
		if err == nil && release {
			err = c.db.Data.Release(file.Name)
		}
		if err != nil {
			return err
		}
	}
	at, end, clean := c.db.CleanShutdown(ctx)
	if !clean {
		return ctx.Err()
	}
	return client.PutMark(ctx, c.archive, pgbackrest.Mark{
		Time: at, Timeline: end.Timeline, LSN: pgbackrest.LSN(end.LSN), Acknowledged: wal.Point(acknowledged),
		Libraries: c.inputs.Get().PreloadLibraries(),
	})
}

// notPushed leaves out the files that this repository got while the primary ran, and that only wait for the other. After
// a long outage of that one they are so many that there would be no time left for the last commits.
func (c *connection) notPushed(waiting []postgres.Unarchived) []postgres.Unarchived {
	last := c.shown.lastAsPrimary.Load()
	if last == nil || last.ledger == nil || last.term != c.term || last.archive != c.archive || last.folder.Key() != c.folder.Key() {
		return waiting
	}
	return slices.DeleteFunc(slices.Clone(waiting), func(file postgres.Unarchived) bool { return last.ledger.has(c.name, file.Name) })
}
