package history

import (
	"cmp"
	"slices"

	"github.com/howdah-operator/howdah/pkg/internal/walrecord"
)

// transaction is what a transaction or a subtransaction has written so far.
type transaction struct {
	first     walrecord.LSN
	rows      map[rowsKey]int64
	catalog   []rowChange
	truncated []relationKey
	// rewroteCatalog is set if it gave a new file to one of the catalogs whose file pg_class does not name.
	rewroteCatalog bool
}

type rowsKey struct {
	file      walrecord.File
	operation walrecord.Operation
}

func (t *transaction) count(key rowsKey, rows int64) {
	if t.rows == nil {
		t.rows = map[rowsKey]int64{}
	}
	t.rows[key] += rows
}

// merge adds a part, which is not used afterwards.
func (t *transaction) merge(part *transaction) {
	t.first, t.rewroteCatalog = min(t.first, part.first), t.rewroteCatalog || part.rewroteCatalog
	t.catalog, t.truncated = append(t.catalog, part.catalog...), append(t.truncated, part.truncated...)
	if t.rows == nil {
		t.rows = part.rows
		return
	}
	for key, rows := range part.rows {
		t.rows[key] += rows
	}
}

// object is a relation, a schema or a database, before and after a whole transaction.
type object struct {
	database, catalog, oid uint32
	before, after          *catalogRow
	created, dropped       bool
}

// effect is what is left of a transaction's changes to the catalogs.
type effect struct {
	objects []*object
	// columns are the changes that dropped one.
	columns []rowChange
	tables  map[relationKey]*object
	// oldFiles are those that the relations had before, and newFiles all that they were given.
	oldFiles map[walrecord.File]bool
	newFiles map[walrecord.File]*object
}

func (t *transaction) effect() effect {
	if len(t.catalog) == 0 {
		return effect{}
	}
	e := effect{tables: map[relationKey]*object{}, oldFiles: map[walrecord.File]bool{}, newFiles: map[walrecord.File]*object{}}
	byOID := map[[3]uint32]*object{}
	slices.SortFunc(t.catalog, func(a, b rowChange) int { return cmp.Compare(a.lsn, b.lsn) }) // subtransactions interleave
	for _, change := range t.catalog {
		if change.catalog == pgAttribute {
			e.columns = append(e.columns, change)
			continue
		}
		oid := cmp.Or(change.before, change.after).OID
		key := [3]uint32{change.database, change.catalog, oid}
		o := byOID[key]
		if o == nil {
			o = &object{database: change.database, catalog: change.catalog, oid: oid, before: change.before}
			o.created = change.operation == walrecord.Insert
			byOID[key], e.objects = o, append(e.objects, o)
		}
		o.after, o.dropped = change.after, change.operation == walrecord.Delete
		if change.catalog != pgClass {
			continue
		}
		e.tables[relationKey{database: o.database, number: oid}] = o
		if o.before != nil {
			e.oldFiles[walrecord.File{Database: o.database, Number: o.before.File}] = true
		}
		// A rewrite fills the file of a new relation, and then swaps the two relations' files.
		if o.after != nil {
			e.newFiles[walrecord.File{Database: o.database, Number: o.after.File}] = o
		}
	}
	for file := range e.oldFiles {
		delete(e.newFiles, file)
	}
	return e
}

// isPassing reports whether the transaction itself created the table with that OID, or dropped it. Nothing else that it
// did to such a table matters.
func (e effect) isPassing(table relationKey) bool {
	o := e.tables[table]
	return o != nil && (o.created || o.dropped)
}
