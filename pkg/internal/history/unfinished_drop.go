package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/walrecord"
)

// begunDrop is the record with which DROP DATABASE marks its database as invalid. No rollback undoes that, so whoever
// cancels the statement loses the database all the same.
type begunDrop struct {
	lsn walrecord.LSN
	// The record has no time, so this is when the next transaction ended or, until dated is set, the last one before it.
	time  time.Time
	dated bool
}

func (s *Scanner) noteEnd(ended time.Time) {
	s.lastEnd = ended
	for _, drop := range s.drops {
		if !drop.dated {
			drop.time, drop.dated = ended, true
		}
	}
}

// addUnfinishedDrops makes an event of each drop that has begun in the period, and has not committed in it.
func (s *Scanner) addUnfinishedDrops() {
	for database, drop := range s.drops {
		if s.inPeriod(drop.time) && drop.lsn >= s.earliest {
			s.events.add(event{
				commit: drop.lsn, stop: drop.lsn, time: drop.time, database: database, changes: []change{{action: agentapi.ActionDropDatabase}},
			})
		}
	}
	slices.SortFunc(s.events.events, func(a, b event) int { return cmp.Compare(a.commit, b.commit) })
}
