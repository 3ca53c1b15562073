package importer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/pgimport"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	// The source must have been quiet for quietBefore when the comparison begins, so that one is seldom wasted, and for
	// quietInAll when the import ends.
	quietBefore = time.Second
	quietInAll  = 5 * time.Second
	// catchUpTimeout is how long one attempt waits for the subscriptions.
	catchUpTimeout  = 5 * time.Second
	catchUpInterval = 25 * time.Millisecond
	// compareAgainAfter spaces out the comparisons of tables that differ, which an administrator may be repairing here.
	compareAgainAfter = time.Minute

	awaitingQuiet = "Waiting for the source to take no writes"
)

// standstill is a moment at which everything that the source had committed was here, and no transaction was writing
// there. It has each database's last change. So two that are equal prove that no row changed between them.
type standstill []int64

// mismatch is the last comparison that found differences.
type mismatch struct {
	problem *consensus.Problem
	of      standstill
	at      time.Time
}

// isClosed reports whether the source has no clients and makes new ones read-only. If not, it says what that takes.
func (f *follower) isClosed(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout) // it connects to each database
	defer cancel()
	writers, err := f.job.Writers(ctx, f.state)
	if err != nil {
		return false, err
	}
	remedy := writers.Remedy()
	if remedy != "" {
		f.say(awaitingQuiet+". "+remedy, nil)
	}
	return remedy == "", nil
}

// awaitStandstill returns nil, and reports why, if there is none.
func (f *follower) awaitStandstill(ctx context.Context) (standstill, error) {
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout+pollTimeout)
	defer cancel()
	writers, position, err := f.watch.Mark(ctx)
	if err != nil {
		return nil, err
	} else if writers > 0 {
		f.say(awaitingQuiet+". A transaction that has written is open or prepared there", nil)
		return nil, nil
	}
	for began := time.Now(); time.Since(began) < catchUpTimeout; time.Sleep(catchUpInterval) {
		_, streams, err := f.watch.Poll(ctx)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(streams, func(s pgimport.Stream) bool { return !s.SlotUsable || s.Confirmed < position }) {
			var changes standstill
			for _, stream := range streams {
				changes = append(changes, stream.Applied)
			}
			return changes, nil
		}
	}
	f.say("Applying the source's last changes", nil)
	return nil, nil
}

// stillStands waits until a time, and reports whether no row has changed since the standstill.
func (f *follower) stillStands(ctx context.Context, first standstill, until time.Time) (bool, error) {
	if !syncutil.Sleep(ctx, time.Until(until)) {
		return false, context.Cause(ctx)
	}
	now, err := f.awaitStandstill(ctx)
	if now != nil && !slices.Equal(now, first) {
		f.say(awaitingQuiet, nil)
	}
	return slices.Equal(now, first), err
}

// tryToEnd returns a summary if it has proved that this cluster holds all that the source does, and that no client is
// left to write there. All of the proof lies between two equal standstills, so no snapshot is needed.
func (f *follower) tryToEnd(ctx context.Context) (summary string, _ error) {
	if closed, err := f.isClosed(ctx); !closed {
		return "", err
	}
	if last := f.report.Get(); last == nil || last.Phase != agentapi.ImportFinishing {
		f.say(awaitingQuiet, nil)
	}
	first, err := f.awaitStandstill(ctx)
	if first == nil {
		return "", err
	}
	began := time.Now()
	if m := f.mismatch; slices.Equal(m.of, first) && time.Since(m.at) < compareAgainAfter {
		f.say("", m.problem)
		return "", nil
	}
	if stands, err := f.stillStands(ctx, first, began.Add(quietBefore)); !stands {
		return "", err
	}

	comparison, err := f.compare(ctx, slices.Equal(f.mismatch.of, first))
	if err != nil {
		f.schemaReadAt = time.Time{} // DDL is the likely cause
		return "", err
	}
	if len(comparison.Differences) == 0 {
		f.say("Copying the roles and the extensions' tables, and refreshing the materialized views", nil)
		if err := f.job.CopyRoles(ctx, f.state.Names()[0], f.inputs.Get().Catalog().Roles); err != nil {
			return "", err
		}
		if err := f.job.CopyUnpublished(ctx, f.state); err != nil {
			f.schemaReadAt = time.Time{}
			return "", err
		}
		f.say("Copying the sequences", nil)
	}
	// The schema and the sequences change with no trace in a standstill, so they are read last.
	if !syncutil.Sleep(ctx, time.Until(began.Add(quietInAll))) {
		return "", context.Cause(ctx)
	}
	if err := f.readSchema(ctx); err != nil {
		return "", err
	} else if len(f.changes) > 0 {
		f.say("", f.problem())
		return "", nil
	}
	// A client that has come since could write later. One that has come and gone shows in the standstill.
	if closed, err := f.isClosed(ctx); !closed {
		return "", err
	}
	if stands, err := f.stillStands(ctx, first, time.Now()); !stands {
		return "", err
	}

	if len(comparison.Differences) > 0 {
		f.mismatch = mismatch{of: first, at: time.Now(), problem: diag.Problemf(agentapi.ReasonTablesDiffer, "these tables differ from "+
			"the source's, although all of its changes have been applied: %s. Repair them here, and they are compared again. %s",
			diag.Brief(postgres.NameSome(comparison.Differences)), startOver)}
		f.say("", f.mismatch.problem)
		return "", nil
	}
	compared := "the same rows"
	if f.spec.CountsOnly {
		compared = "as many rows"
	}
	return fmt.Sprintf("Each table had %s as the source's. Tables: %d. Rows: %d", compared, comparison.Tables, comparison.Rows), nil
}

// compare leaves the last mismatch in the report, if it only repeats that comparison.
func (f *follower) compare(ctx context.Context, repeated bool) (pgimport.Comparison, error) {
	show := func(percent int32) {
		if !repeated {
			report := f.newReport("Comparing the tables")
			report.Percent = percent
			f.show(report)
		}
	}
	show(0)
	return f.job.Compare(ctx, f.state, !f.spec.CountsOnly, show)
}

// endWithoutProof takes what it can still get from the source. inherited are the slots of another PGCluster.
func (f *follower) endWithoutProof(ctx context.Context, inherited []string) (summary string, _ error) {
	f.say("Ending the import without proof that everything has arrived", nil)
	if len(inherited) == 0 && f.poll(ctx) == nil {
		_, _ = f.awaitStandstill(ctx) // the loss has been accepted
		copying, cancel := context.WithTimeout(ctx, pollTimeout)
		defer cancel()
		if err := f.job.CopySequences(copying, f.state); err != nil {
			f.db.Log.Warn("Cannot copy the source's sequences", "err", pgimport.Cause(err))
		}
	}
	if err := f.job.Unsubscribe(ctx, f.state); err != nil {
		return "", err
	}
	if err := f.job.AdvanceSequences(ctx, f.state); err != nil {
		return "", err
	}
	summary = "The loss of data was accepted, so no table was compared. Materialized views are as of the first copy, and a " +
		"sequence that no column owns may be behind"
	if len(inherited) > 0 {
		summary += ". These slots of another PGCluster were left alone at the source: " + postgres.NameSome(inherited)
	}
	return summary, nil
}
