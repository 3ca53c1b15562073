package history

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/walrecord"
)

// event is a transaction that may be listed. Some of its names are not known yet.
type event struct {
	// stop is the first record that a restore must leave out.
	commit, stop walrecord.LSN
	time         time.Time
	xid          uint32
	database     uint32
	partial      bool
	changes      []change
}

type change struct {
	action agentapi.Action
	table  *relation
	// name is that of what was dropped.
	name string
	// schema tells apart dropped tables of one name. It is the schema's name if that is known yet, and otherwise its OID.
	schema string
	count  int64
	// key is the table as the WAL names it, unless that was dropped.
	key relationKey
}

func (c change) countsRows() bool {
	return c.action == agentapi.ActionInsert || c.action == agentapi.ActionUpdate || c.action == agentapi.ActionDelete
}

// actions are in the order in which an event lists them.
var actions = []agentapi.Action{
	agentapi.ActionDropDatabase, agentapi.ActionDropSchema, agentapi.ActionDropTable, agentapi.ActionDropColumn,
	agentapi.ActionTruncate, agentapi.ActionRemoveFiles, agentapi.ActionDelete, agentapi.ActionUpdate, agentapi.ActionInsert,
}

// eventOf must be called before the transaction's own changes to names are learned.
func (s *Scanner) eventOf(commit walrecord.LSN, end walrecord.End, t *transaction, effect effect) event {
	e := event{
		commit: commit, stop: commit, time: end.Time, xid: end.XID,
		partial: s.wholeFrom == 0 || walrecord.Precedes(end.XID, s.wholeFrom),
	}
	s.addDrops(&e, t, effect)
	slices.SortFunc(t.truncated, func(a, b relationKey) int { return cmp.Compare(a.number, b.number) })
	for _, key := range slices.Compact(t.truncated) {
		if !effect.isPassing(key) {
			e.add(key.database, change{action: agentapi.ActionTruncate, table: s.relations.current(key), key: key})
		}
	}
	unexplained := slices.DeleteFunc(end.Removed, func(file walrecord.File) bool {
		return effect.oldFiles[file] || effect.newFiles[file] != nil
	})
	if len(unexplained) > 0 && !t.rewroteCatalog {
		e.add(unexplained[0].Database, change{action: agentapi.ActionRemoveFiles, count: int64(len(unexplained))})
	}
	s.addRows(&e, t, effect)
	slices.SortStableFunc(e.changes, func(a, b change) int {
		return cmp.Or(slices.Index(actions, a.action)-slices.Index(actions, b.action), cmp.Compare(b.count, a.count),
			cmp.Compare(a.key.number, b.key.number), cmp.Compare(a.name, b.name))
	})
	return e
}

func (e *event) add(database uint32, c change) {
	e.database, e.changes = cmp.Or(e.database, database), append(e.changes, c)
}

func (s *Scanner) addDrops(e *event, t *transaction, effect effect) {
	for _, o := range effect.objects {
		if !o.dropped || o.before == nil {
			continue
		}
		drop := change{name: o.before.Name}
		switch o.catalog {
		case pgDatabase:
			// The database is marked as invalid, and its files are removed, before the commit. Replay undoes neither.
			if e.stop = t.first; s.drops[o.oid] != nil {
				e.stop = min(e.stop, s.drops[o.oid].lsn)
			}
			delete(s.drops, o.oid)
			drop.action = agentapi.ActionDropDatabase
			e.add(o.oid, drop)
		case pgNamespace:
			drop.action = agentapi.ActionDropSchema
			e.add(o.database, drop)
		case pgClass:
			drop.action, drop.table = agentapi.ActionDropTable, &relation{Relation: o.before.Relation, known: true}
			if drop.table.isUserTable() {
				schema := objectKey{o.database, o.before.Schema}
				drop.schema = cmp.Or(s.names.at(schema, e.commit), fmt.Sprint(schema.oid))
				e.add(o.database, drop)
			}
		}
	}
	for _, column := range effect.columns {
		if key := (relationKey{database: column.database, number: column.before.OID}); !effect.isPassing(key) {
			e.add(key.database, change{action: agentapi.ActionDropColumn, table: s.relations.current(key), key: key, name: column.before.Name})
		}
	}
}

var rowActions = map[walrecord.Operation]agentapi.Action{
	walrecord.Insert: agentapi.ActionInsert, walrecord.Update: agentapi.ActionUpdate, walrecord.Delete: agentapi.ActionDelete,
}

func (s *Scanner) addRows(e *event, t *transaction, effect effect) {
	var total int64
	for _, rows := range t.rows {
		total += rows
	}
	for changed, rows := range t.rows {
		if !s.events.mayList(rows, total) {
			continue
		}
		key := relationKey{database: changed.file.Database, number: changed.file.Number, byFile: true}
		if o := effect.newFiles[changed.file]; o != nil {
			// The rows that fill a new file are mostly copies, as those of an ALTER TABLE that rewrites its table.
			if o.created || changed.operation == walrecord.Insert {
				continue
			}
			key = relationKey{database: o.database, number: o.oid}
		}
		e.add(key.database, change{action: rowActions[changed.operation], table: s.relations.current(key), key: key, count: rows})
	}
}
