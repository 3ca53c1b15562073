package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/pkg/internal/walrecord"
)

// An object's name at some moment is the one that the last committed change before then gave it. If the WAL has no such
// change, it is the one that the first change afterwards found. If it has none either, it is the present one.

// relationKey finds a relation by its OID, or by the number of its file.
type relationKey struct {
	database, number uint32
	byFile           bool
}

// relation is one version of a row of pg_class. It is shared by all events in its time, and filled in once it is known.
type relation struct {
	postgres.Relation
	known bool
}

// isUserTable is true of a relation that is not known, since nothing rules that out.
func (r *relation) isUserTable() bool {
	return !r.known || (r.Kind == "r" || r.Kind == "p") && !r.Temporary && r.OID >= firstUserOID
}

// relations has the current version of each relation that has been changed or asked for.
type relations map[relationKey]*relation

func (rs relations) current(key relationKey) *relation {
	if rs[key] == nil {
		rs[key] = &relation{}
	}
	return rs[key]
}

func keysOf(database uint32, r postgres.Relation) []relationKey {
	keys := []relationKey{{database: database, number: r.OID}}
	if r.File != 0 {
		keys = append(keys, relationKey{database: database, number: r.File, byFile: true})
	}
	return keys
}

// end says what the current version of a relation is, and that it is not current any longer.
func (rs relations) end(database uint32, was postgres.Relation) {
	for _, key := range keysOf(database, was) {
		if r := rs[key]; r != nil && !r.known {
			*r = relation{Relation: was, known: true}
		}
		delete(rs, key)
	}
}

func (rs relations) begin(database uint32, now postgres.Relation) {
	r := &relation{Relation: now, known: true}
	for _, key := range keysOf(database, now) {
		rs[key] = r
	}
}

// forget is for a gap in the WAL, in which anything may have been renamed.
func (rs relations) forget() {
	maps.DeleteFunc(rs, func(_ relationKey, r *relation) bool { return r.known })
}

// lookUp fills in the relations that have not changed since they were asked for.
func (rs relations) lookUp(live Catalog) {
	type numbers struct{ oids, files []uint32 }
	wanted := map[uint32]numbers{}
	for key, r := range rs {
		n := wanted[key.database]
		switch {
		case r.known:
			continue
		case key.byFile:
			n.files = append(n.files, key.number)
		default:
			n.oids = append(n.oids, key.number)
		}
		wanted[key.database] = n
	}
	for _, database := range slices.Sorted(maps.Keys(wanted)) {
		for _, found := range live.Relations(database, wanted[database].oids, wanted[database].files) {
			rs.end(database, found)
		}
	}
}

// objectKey is a schema or, with database zero, a database.
type objectKey struct{ database, oid uint32 }

// renaming is a committed change to a schema or a database. A name is empty if there is none, or it is not known.
type renaming struct {
	lsn           walrecord.LSN
	before, after string
}

// objectNames keeps every name that a schema or a database has had, since an event learns its schema only with its table.
type objectNames struct {
	live    Catalog
	changes map[objectKey][]renaming
	present map[uint32]map[uint32]string
}

func (n *objectNames) note(key objectKey, change renaming) {
	if change.before != change.after {
		n.changes[key] = append(n.changes[key], change)
	}
}

// at returns the name from just before the commit at lsn.
func (n *objectNames) at(key objectKey, lsn walrecord.LSN) string {
	changes := n.changes[key]
	if i := slices.IndexFunc(changes, func(c renaming) bool { return c.lsn >= lsn }); i >= 0 {
		return changes[i].before
	} else if len(changes) > 0 {
		return changes[len(changes)-1].after
	}
	if _, asked := n.present[key.database]; !asked {
		n.present[key.database] = n.live.Names(key.database)
	}
	return n.present[key.database][key.oid]
}

// text escapes the bytes of a name that are not UTF-8. The WAL has names in the encoding of their database.
func text(name string) string {
	var escaped strings.Builder
	for len(name) > 0 {
		c, size := utf8.DecodeRuneInString(name)
		if c == utf8.RuneError && size == 1 {
			fmt.Fprintf(&escaped, `\x%02x`, name[0])
		} else {
			escaped.WriteRune(c)
		}
		name = name[size:]
	}
	return escaped.String()
}
