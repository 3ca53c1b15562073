package history

import (
	"cmp"
	"slices"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/walrecord"
)

// A job that runs all day must not bury the one mistake. So a transaction is unusually large only if it changes at least
// largeRows rows of a table, and at most routine transactions did the same to half as many rows or more. Of the drops
// or truncates of one table, the last routine ones are listed.
const (
	largeRows = 100
	routine   = 10
	// maxEvents bounds memory. Beyond it, the oldest are omitted.
	maxEvents = 50_000
)

// selection keeps the events that may still turn out to be worth listing.
type selection struct {
	// minRows, unless it is zero, replaces the rule for large transactions.
	minRows int64
	events  []event
	// thinned is how many were left when they were last thinned out.
	thinned  int
	omitted  int
	repeated map[uint32]repetitions
}

// repetitions are the events of a database that were left out as routine drops or truncates.
type repetitions struct {
	count int
	last  walrecord.LSN
}

// kind is what changes have in common that are compared with each other.
type kind struct {
	action       agentapi.Action
	database     uint32
	key          relationKey
	schema, name string
}

func (e event) kindOf(c change) kind {
	key := c.key
	// A job that truncates a table and fills it again writes to a new file each time.
	if key.byFile && c.table.known {
		key = relationKey{database: key.database, number: c.table.OID}
	}
	return kind{c.action, e.database, key, c.schema, c.name}
}

// mayList reports whether it can matter that a transaction changed so many rows of a table, of that total.
func (s *selection) mayList(rows, total int64) bool {
	if s.minRows > 0 {
		return rows > 0 && total >= s.minRows
	}
	return rows >= largeRows/2
}

func (s *selection) add(e event) {
	if s.events = append(s.events, e); len(s.events) > 2*s.thinned+1000 {
		s.thin()
	}
}

// thin drops the events that no later one can make worth listing. Of each kind, it keeps one more of the largest than
// may be listed, and returns their sizes in order.
func (s *selection) thin() (largest map[kind][]int64) {
	largest = map[kind][]int64{}
	for i := range s.events {
		e := &s.events[i]
		e.changes = slices.DeleteFunc(e.changes, func(c change) bool { return c.table != nil && !c.table.isUserTable() })
		for _, c := range e.changes {
			if c.countsRows() {
				largest[e.kindOf(c)] = append(largest[e.kindOf(c)], c.count)
			}
		}
	}
	for k, sizes := range largest {
		slices.SortFunc(sizes, func(a, b int64) int { return cmp.Compare(b, a) })
		largest[k] = sizes[:min(len(sizes), routine+1)]
	}

	var kept []event
	seen := map[kind]int{}
	for _, e := range slices.Backward(s.events) {
		var keep, repeats bool
		for _, c := range e.changes {
			k := e.kindOf(c)
			if !c.countsRows() {
				seen[k]++
				keep, repeats = keep || seen[k] <= routine, true
			} else if smallest := slices.Min(largest[k]); s.minRows > 0 || c.count > smallest {
				keep = true
			} else if c.count == smallest {
				seen[k]++
				keep = keep || seen[k] <= routine+1
			}
		}
		switch {
		case keep && len(kept) < maxEvents:
			kept = append(kept, e)
		case keep:
			s.omitted++
		case repeats:
			s.noteRepeated(e)
		}
	}
	slices.Reverse(kept)
	s.events, s.thinned = kept, len(kept)
	return largest
}

func (s *selection) noteRepeated(e event) {
	if s.repeated == nil {
		s.repeated = map[uint32]repetitions{}
	}
	before := s.repeated[e.database]
	s.repeated[e.database] = repetitions{count: before.count + 1, last: max(before.last, e.commit)}
}

// finish returns the events to list, once all names are known that will be.
func (s *selection) finish() (listed []event) {
	largest, seen := s.thin(), map[kind]int{}
	for _, e := range slices.Backward(s.events) {
		var worthy, repeats bool
		var total int64
		for _, c := range e.changes {
			k := e.kindOf(c)
			if !c.countsRows() {
				seen[k]++
				worthy, repeats = worthy || seen[k] <= routine, true
				continue
			}
			total += c.count
			if s.minRows > 0 {
				worthy = worthy || total >= s.minRows
			} else if sizes := largest[k]; c.count >= largeRows {
				worthy = worthy || len(sizes) <= routine || c.count > 2*sizes[routine]
			}
		}
		if worthy {
			listed = append(listed, e)
		} else if repeats {
			s.noteRepeated(e)
		}
	}
	slices.Reverse(listed)
	return listed
}
