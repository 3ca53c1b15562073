package history

import (
	"bytes"
	"encoding/binary"
	"maps"

	"k8s.io/utils/lru"

	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/pkg/internal/walrecord"
)

// The record of a DELETE says only where its tuple is. But the first change to a page after a checkpoint logs the whole
// page, so whoever reads the WAL from a checkpoint on can keep a copy of each page that changes, and look the tuple up.

// The OIDs of the catalogs that are followed. Until a catalog is rewritten, its file has the same number.
const (
	pgAttribute uint32 = 1249
	pgClass     uint32 = 1259
	pgDatabase  uint32 = 1262
	pgNamespace uint32 = 2615
	// firstUserOID is the first OID, or number of a file, that initdb has not used.
	firstUserOID = 16384
)

// maxPages bounds the copies to some 32 MiB. A page that was forgotten costs a name, and never gives a wrong one.
const maxPages = 4096

// catalogRow is what is needed of a tuple of one of those catalogs.
type catalogRow struct {
	// In pg_attribute, OID is the table's and Name the column's. Only pg_class has the other fields.
	postgres.Relation
	// invalid is set for a database that DROP DATABASE has begun to remove.
	invalid bool
}

// rowChange is a change to a catalog's row. before and after are nil if there is no such version, or it is not known.
type rowChange struct {
	lsn               walrecord.LSN
	database, catalog uint32
	operation         walrecord.Operation
	before, after     *catalogRow
}

type pageID struct {
	file   walrecord.File
	number uint32
}

// catalogPages follows the pages of the four catalogs in every database.
type catalogPages struct {
	major int
	live  Catalog
	// rewritten has the catalog that each file with a user's number holds. asked has the databases that it covers.
	rewritten map[walrecord.File]uint32
	asked     map[uint32]bool
	pages     *lru.Cache
}

func newCatalogPages(major int, live Catalog) *catalogPages {
	return &catalogPages{
		major: major, live: live, rewritten: map[walrecord.File]uint32{}, asked: map[uint32]bool{}, pages: lru.New(maxPages),
	}
}

func isFollowed(oid uint32) bool {
	return oid == pgAttribute || oid == pgClass || oid == pgDatabase || oid == pgNamespace
}

// catalogIn returns the OID of the followed catalog that a file holds, or zero.
func (c *catalogPages) catalogIn(file walrecord.File) uint32 {
	switch {
	case isFollowed(file.Number):
		return file.Number
	case file.Number < firstUserOID:
		return 0
	case !c.asked[file.Database]:
		c.asked[file.Database] = true
		oids := []uint32{pgAttribute, pgClass, pgNamespace}
		if file.Database == 0 {
			oids = []uint32{pgDatabase}
		}
		for _, r := range c.live.Relations(file.Database, oids, nil) {
			c.noteFile(walrecord.File{Database: file.Database, Number: r.File}, r.OID)
		}
	}
	return c.rewritten[file]
}

// noteFile learns that a file holds the relation with that OID.
func (c *catalogPages) noteFile(file walrecord.File, oid uint32) {
	if isFollowed(oid) {
		c.rewritten[file] = oid
	}
}

// page returns the known tuples of a page, which the caller may change.
func (c *catalogPages) page(block *walrecord.Block) map[uint16][]byte {
	id := pageID{block.File, block.Number}
	if tuples, ok := c.pages.Get(id); ok {
		return tuples.(map[uint16][]byte)
	}
	tuples := map[uint16][]byte{}
	c.pages.Add(id, tuples)
	return tuples
}

// load replaces the copies of the pages that a record holds whole, or empties.
func (c *catalogPages) load(record *walrecord.Record) error {
	for i := range record.Blocks {
		block := &record.Blocks[i]
		if !block.Main || !block.HasImage() && !block.Initialized || c.catalogIn(block.File) == 0 {
			continue
		}
		id := pageID{block.File, block.Number}
		if !block.HasImage() {
			c.pages.Remove(id)
			continue
		}
		tuples, err := block.Tuples()
		if err != nil {
			return err
		}
		c.pages.Add(id, tuples)
	}
	return nil
}

// apply makes a change to a catalog, after load has seen its record. It says what became of the row, unless the change
// inserts several. Only pg_attribute is filled in that way.
func (c *catalogPages) apply(lsn walrecord.LSN, catalog uint32, change walrecord.RowChange) rowChange {
	result := rowChange{lsn: lsn, database: change.Block.File.Database, catalog: catalog, operation: change.Operation}
	var old []byte
	switch change.Operation {
	case walrecord.Update:
		old = c.page(change.Old)[change.OldLine]
	case walrecord.Delete:
		old = c.page(change.Block)[change.Line]
	}
	result.before = c.decode(catalog, old)
	if change.Operation != walrecord.Delete {
		page := c.page(change.Block)
		if !change.Block.HasImage() {
			maps.Copy(page, change.Written(old))
		}
		result.after = c.decode(catalog, page[change.Line])
	}
	return result
}

// decode returns nil for a tuple that is not known. Each of the catalogs begins with an OID and a name, and the other
// columns that are read come before the first of variable length.
func (c *catalogPages) decode(catalog uint32, tuple []byte) *catalogRow {
	const nameAt, nameEnd = 4, 68
	le := binary.LittleEndian
	if len(tuple) < nameEnd {
		return nil
	}
	name, _, _ := bytes.Cut(tuple[nameAt:nameEnd], []byte{0})
	row := &catalogRow{Relation: postgres.Relation{OID: le.Uint32(tuple), Name: string(name)}}
	switch catalog {
	case pgClass:
		const schemaAt, fileAt = 68, 88
		persistenceAt := 114
		if c.major >= 18 {
			persistenceAt += 4 // relallfrozen
		}
		if len(tuple) < persistenceAt+2 {
			return nil
		}
		row.Schema, row.File = le.Uint32(tuple[schemaAt:]), le.Uint32(tuple[fileAt:])
		row.Temporary, row.Kind = tuple[persistenceAt] == 't', string(tuple[persistenceAt+1:persistenceAt+2])
	case pgDatabase:
		row.invalid = isInvalidDatabase(tuple)
	}
	return row
}

// isInvalidDatabase looks for the connection limit with which DROP DATABASE marks a tuple of pg_database.
func isInvalidDatabase(tuple []byte) bool {
	const limitAt, invalid = 80, -2
	return len(tuple) >= limitAt+4 && int32(binary.LittleEndian.Uint32(tuple[limitAt:])) == invalid
}
