// Package history finds, in a cluster's WAL, the committed transactions that somebody may want to undo: drops, truncates
// and unusually many changed rows. It is given records, and does no I/O.
package history

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/pkg/internal/walrecord"
)

// Catalog answers from the cluster's present catalogs. It leaves out whatever it cannot find.
type Catalog interface {
	// Relations finds a database's relations by their OIDs and by their files. Database zero has the shared ones.
	Relations(database uint32, oids, files []uint32) []postgres.Relation
	// Names has a database's schemas or, for database zero, the databases.
	Names(database uint32) map[uint32]string
}

// ErrPastEnd says that no later record is needed.
var ErrPastEnd = errors.New("the WAL has passed the end of the period")

const (
	// clockSlack allows for commits that are not in the order of their times, as after a failover.
	clockSlack = time.Minute
	// maxOpen bounds the memory that a transaction with very many subtransactions takes.
	maxOpen = 100_000
)

// Scanner takes the records of one archive, in order.
type Scanner struct {
	query     agentapi.HistoryQuery
	live      Catalog
	catalogs  *catalogPages
	relations relations
	names     objectNames
	events    selection

	// earliest is the first LSN that can be restored to.
	earliest walrecord.LSN
	// open has each transaction and subtransaction that has written something and has not ended.
	open map[uint32]*transaction
	// wholeFrom is the first transaction that has been seen from its beginning, and counted. It is zero until known.
	wholeFrom uint32
	// drops has each DROP DATABASE that has marked its database as invalid, and has not been listed.
	drops map[uint32]*begunDrop
	// lastEnd is when the latest transaction ended.
	lastEnd time.Time
}

// NewScanner returns a scanner for the WAL of a major version.
func NewScanner(query agentapi.HistoryQuery, major int, live Catalog) *Scanner {
	return &Scanner{
		query: query, live: live, catalogs: newCatalogPages(major, live), relations: relations{}, events: selection{minRows: query.MinRows},
		names: objectNames{live: live, changes: map[objectKey][]renaming{}, present: map[uint32]map[uint32]string{}},
	}
}

// Begin comes before the first record, and after each gap in the WAL. No restore can stop before earliest, so what
// happened until then is no event.
func (s *Scanner) Begin(earliest walrecord.LSN) {
	s.addUnfinishedDrops()
	s.earliest, s.wholeFrom = earliest, 0
	s.open, s.drops = map[uint32]*transaction{}, map[uint32]*begunDrop{}
	s.catalogs.pages.Clear()
	s.relations.forget()
}

// Add takes the next record. It returns ErrPastEnd once the query's period is over.
func (s *Scanner) Add(record *walrecord.Record) error {
	if err := s.catalogs.load(record); err != nil {
		return err
	}
	if change, ok := record.RowChange(); ok {
		s.addRowChange(record, change)
	} else if end, ok := record.End(); ok {
		return s.addEnd(record.LSN, end)
	} else if database, tables, ok := record.Truncation(); ok {
		t := s.transactionOf(record)
		for _, oid := range tables {
			t.truncated = append(t.truncated, relationKey{database: database, number: oid})
		}
	} else if catalogs, ok := record.CatalogFiles(); ok {
		s.transactionOf(record).rewroteCatalog = true
		for file, oid := range catalogs {
			s.catalogs.noteFile(file, oid)
		}
	} else if oldest, next, ok := record.Running(); ok {
		s.wholeFrom = cmp.Or(s.wholeFrom, next)
		// A transaction that a crash has ended has no record of that.
		maps.DeleteFunc(s.open, func(xid uint32, _ *transaction) bool { return walrecord.Precedes(xid, oldest) })
	}
	return nil
}

func (s *Scanner) transactionOf(record *walrecord.Record) *transaction {
	if s.open[record.XID] == nil {
		s.open[record.XID] = &transaction{first: record.LSN}
	}
	return s.open[record.XID]
}

func (s *Scanner) addRowChange(record *walrecord.Record, change walrecord.RowChange) {
	file := change.Block.File
	switch catalog := s.catalogs.catalogIn(file); {
	case catalog != 0:
		s.addCatalogChange(record, s.catalogs.apply(record.LSN, catalog, change))
	case file.Number < firstUserOID || file.Database == 0 || change.Operation == walrecord.Overwrite:
	case len(s.open) >= maxOpen && s.open[record.XID] == nil:
		s.wholeFrom = record.XID + 1
	default:
		s.transactionOf(record).count(rowsKey{file, change.Operation}, int64(change.Rows))
	}
}

func (s *Scanner) addCatalogChange(record *walrecord.Record, change rowChange) {
	after := change.after
	switch {
	case change.operation == walrecord.Overwrite:
		if after != nil && after.invalid && s.drops[after.OID] == nil {
			s.drops[after.OID] = &begunDrop{lsn: record.LSN, time: s.lastEnd}
		}
		return
	case change.catalog == pgAttribute:
		const droppedPrefix = "........pg.dropped."
		if after == nil || change.before == nil || !strings.HasPrefix(after.Name, droppedPrefix) || change.before.Name == after.Name {
			return
		}
	case change.catalog == pgClass && after != nil:
		s.catalogs.noteFile(walrecord.File{Database: change.database, Number: after.File}, after.OID)
	}
	if change.before != nil || after != nil {
		t := s.transactionOf(record)
		t.catalog = append(t.catalog, change)
	}
}

func (s *Scanner) addEnd(lsn walrecord.LSN, end walrecord.End) error {
	s.noteEnd(end.Time)
	whole := transaction{first: lsn}
	for _, xid := range append(end.Subtransactions, end.XID) {
		if part := s.open[xid]; part != nil {
			whole.merge(part)
			delete(s.open, xid)
		}
	}
	if !end.Committed {
		return nil
	}
	until := s.query.Until
	if !until.IsZero() && end.Time.After(until.Add(clockSlack)) {
		return ErrPastEnd
	}
	effect := whole.effect()
	if s.inPeriod(end.Time) {
		if e := s.eventOf(lsn, end, &whole, effect); len(e.changes) > 0 && e.stop >= s.earliest {
			s.events.add(e)
		}
	}
	s.learnNames(lsn, effect)
	return nil
}

func (s *Scanner) inPeriod(moment time.Time) bool {
	return !moment.Before(s.query.Since) && (s.query.Until.IsZero() || !moment.After(s.query.Until))
}

// learnNames applies a committed transaction. All old versions end before a new one begins, since relations swap files.
func (s *Scanner) learnNames(lsn walrecord.LSN, effect effect) {
	for _, o := range effect.objects {
		if o.catalog != pgClass {
			s.names.note(objectKey{o.database, o.oid}, renaming{lsn: lsn, before: o.before.name(), after: o.after.name()})
		} else if o.before != nil {
			s.relations.end(o.database, o.before.Relation)
		}
	}
	for _, o := range effect.objects {
		if o.catalog == pgClass && o.after != nil {
			s.relations.begin(o.database, o.after.Relation)
		}
	}
}

func (r *catalogRow) name() string {
	if r == nil {
		return ""
	}
	return r.Name
}

// Databases lists the names that databases have now, or have had in the WAL that was read. It is nil if the present ones
// are not known.
func (s *Scanner) Databases() []string {
	present := s.live.Names(0)
	if present == nil {
		return nil
	}
	names := sets.New[string]()
	for _, name := range present {
		names.Insert(text(name))
	}
	for key, changes := range s.names.changes {
		if key.database == 0 {
			for _, change := range changes {
				names.Insert(text(change.before), text(change.after))
			}
		}
	}
	return sets.List(names.Delete(""))
}

// Finish names the events, and returns those that the query asks for.
func (s *Scanner) Finish() agentapi.History {
	s.addUnfinishedDrops()
	s.relations.lookUp(s.live)
	chosen := s.events.finish()
	history := agentapi.History{Archive: s.query.Archive, Events: []agentapi.Event{}, Omitted: s.events.omitted}
	asked := func(database uint32, lsn walrecord.LSN) bool {
		return s.query.Database == "" || s.query.Database == text(s.names.at(objectKey{oid: database}, lsn))
	}
	for database, repeated := range s.events.repeated {
		if asked(database, repeated.last) {
			history.Repeated += repeated.count
		}
	}
	for _, e := range slices.Backward(chosen) {
		switch {
		case !asked(e.database, e.commit), s.isStaging(e):
		case len(history.Events) >= s.query.Limit:
			history.Omitted++
		default:
			history.Events = append(history.Events, s.describe(e))
		}
	}
	slices.Reverse(history.Events)
	return history
}

// isStaging reports whether an event is only a partial restore's work in its own database or schema.
func (s *Scanner) isStaging(e event) bool {
	described := s.describe(e)
	return strings.HasPrefix(described.Database, naming.RestoreStagingPrefix) || !slices.ContainsFunc(described.Changes,
		func(c agentapi.Change) bool { return !strings.HasPrefix(c.Schema, naming.RestoreStagingPrefix) })
}

func (s *Scanner) describe(e event) agentapi.Event {
	described := agentapi.Event{
		ID: agentapi.EventID(s.query.Archive, e.stop), Time: e.time, XID: e.xid, LSN: e.stop.String(), Partial: e.partial,
		Database: text(s.names.at(objectKey{oid: e.database}, e.commit)), DatabaseOID: e.database,
	}
	for _, c := range e.changes {
		change := agentapi.Change{Action: c.action, Count: c.count}
		switch c.action {
		case agentapi.ActionDropSchema:
			change.Schema = text(c.name)
		case agentapi.ActionDropColumn:
			change.Column = text(c.name)
		}
		if c.table != nil && c.table.known {
			change.Schema, change.Table = text(s.names.at(objectKey{e.database, c.table.Schema}, e.commit)), text(c.table.Name)
		}
		described.Changes = append(described.Changes, change)
	}
	return described
}
