package importer

import (
	"math/bits"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pgimport"
)

const (
	// maxLag is how far behind an import may be, and count as caught up.
	maxLag = 10 * time.Second
	// A subscription is stalled after that many errors with no progress, or after that long with no connection.
	// PostgreSQL starts its worker again every 5 seconds.
	stalledAfterErrors = 3
	stalledAfter       = 20 * time.Second

	startOver = "To begin anew, delete the PGCluster, run kubectl delete pvc,lease -l " + naming.LabelCluster + "=NAME " +
		"in its namespace, and apply it again"
)

// progress judges a series of polls. It does no I/O.
type progress struct {
	// recent are the positions that the source has had within maxLag.
	recent  []sample
	streams map[string]streamHistory
}

type sample struct {
	at      time.Time
	flushed int64
}

type streamHistory struct {
	// confirmed and errors are as of the stream's last progress.
	confirmed, errors int64
	connectedAt       time.Time
}

// verdict is what a poll means.
type verdict struct {
	caughtUp bool
	lagBytes int64
	problem  *consensus.Problem
}

func (p *progress) note(now time.Time, flushed int64, streams []pgimport.Stream) (v verdict) {
	p.recent = append(slices.DeleteFunc(p.recent, func(s sample) bool { return now.Sub(s.at) >= maxLag }), sample{now, flushed})
	if p.streams == nil {
		p.streams = map[string]streamHistory{}
	}
	confirmed := flushed
	for _, stream := range streams {
		history, seen := p.streams[stream.Slot]
		if !seen || stream.Confirmed > history.confirmed || stream.Confirmed >= flushed {
			history.confirmed, history.errors = stream.Confirmed, stream.Errors
		}
		if !seen || stream.Connected {
			history.connectedAt = now
		}
		p.streams[stream.Slot], confirmed = history, min(confirmed, stream.Confirmed)
		if problem := streamProblem(stream, history, now); problem != nil && (v.problem == nil || !stream.SlotUsable) {
			v.problem = problem
		}
	}
	v.caughtUp = v.problem == nil && confirmed >= p.recent[0].flushed
	if behind := flushed - confirmed; !v.caughtUp && behind > 0 && confirmed > 0 {
		v.lagBytes = 1 << (bits.Len64(uint64(behind)) - 1)
	}
	return v
}

func streamProblem(s pgimport.Stream, history streamHistory, now time.Time) *consensus.Problem {
	switch {
	case !s.SlotUsable:
		return diag.Problemf(agentapi.ReasonImportSlotLost, "the source has no usable slot %s, so changes of database %s are lost to "+
			"the import. If the source has failed over, drop that slot on its former primary. %s", s.Slot, s.Database, startOver)
	case !s.Enabled:
		return diag.Problemf(agentapi.ReasonSourceStalled, "subscription %s in database %s is disabled or gone. If it exists, "+
			"run: ALTER SUBSCRIPTION %[1]s ENABLE", s.Slot, s.Database)
	case s.Errors-history.errors >= stalledAfterErrors:
		return diag.Problemf(agentapi.ReasonSourceStalled, "it keeps failing to apply the changes of database %s, while the source "+
			"keeps WAL for it. Its log has the cause, from the logical replication worker", s.Database)
	case now.Sub(history.connectedAt) >= stalledAfter:
		return diag.Problemf(agentapi.ReasonSourceStalled, "no worker receives the changes of database %s, while the source keeps WAL "+
			"for it. Check its log, its max_logical_replication_workers, and the source's max_wal_senders", s.Database)
	}
	return nil
}
