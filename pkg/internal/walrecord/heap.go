package walrecord

import "slices"

// Operation is what a record does to a table's rows.
type Operation uint8

const (
	Insert Operation = iota
	Update
	Delete
	// Overwrite changes a catalog's tuple in place. No rollback undoes it.
	Overwrite
)

// RowChange is a change to the tuples of one table.
type RowChange struct {
	Operation Operation
	// Rows is how many rows change. It is -1 where ON CONFLICT takes back an insert.
	Rows int
	// Block has the new tuples, or the one that is deleted. Old is where the tuple is that an Update replaces.
	Block, Old *Block
	// Line and OldLine are the line pointers in those blocks, if a single row changes.
	Line, OldLine uint16

	flags uint8
	// several is set for an insert of a batch of rows, whose line pointers are in lines.
	several bool
	lines   []byte
}

// The kinds of records of the two resource managers for tables.
const (
	heapKindMask  = 0x70
	heapInsert    = 0x00
	heapDelete    = 0x10
	heapUpdate    = 0x20
	heapTruncate  = 0x30
	heapHOTUpdate = 0x40
	heapInPlace   = 0x70

	heap2MultiInsert = 0x50
)

// tupleHeaderBytes is the fixed part of a tuple's header. Its last byte says where the user data begins.
const tupleHeaderBytes = 23

// RowChange decodes an insert, an update or a delete.
func (r *Record) RowChange() (_ RowChange, ok bool) {
	change := RowChange{Rows: 1, Block: r.block(0)}
	c, kind := cursor{rest: r.data}, r.info&heapKindMask
	switch {
	case r.manager == managerHeap2 && kind == heap2MultiInsert:
		c.take(2)
		change.Operation, change.several, change.Rows = Insert, true, int(c.uint16())
		change.lines = c.rest
	case r.manager != managerHeap:
		return change, false
	case kind == heapInsert:
		change.Operation, change.Line = Insert, c.uint16()
	case kind == heapInPlace:
		change.Operation, change.Line = Overwrite, c.uint16()
	case kind == heapDelete:
		const speculative = 0x08
		c.take(4)
		change.Operation, change.Line = Delete, c.uint16()
		if c.take(1); c.uint8()&speculative != 0 {
			change.Operation, change.Rows = Insert, -1
		}
	case kind == heapUpdate || kind == heapHOTUpdate:
		c.take(4)
		change.Operation, change.OldLine = Update, c.uint16()
		c.take(1)
		change.flags = c.uint8()
		c.take(4)
		change.Line = c.uint16()
		if change.Old = r.block(1); change.Old == nil {
			change.Old = change.Block
		}
	default:
		return change, false
	}
	return change, change.Block != nil && !c.overrun
}

// Written returns the user data of the tuples that the change writes, by their line pointers. An update logs only what
// differs from old, the tuple that it replaces, and a tuple is nil if that is needed and not given. Where the block
// has an image, the tuples are in that instead.
func (change RowChange) Written(old []byte) map[uint16][]byte {
	c := &cursor{rest: change.Block.data}
	switch {
	case change.Operation == Delete || change.Rows < 0:
		return nil
	case change.Operation == Overwrite:
		return map[uint16][]byte{change.Line: slices.Clone(c.rest)}
	case change.several:
		return change.batch(c)
	}
	const prefixFromOld, suffixFromOld = 0x20, 0x40
	var prefix, suffix int
	if change.flags&prefixFromOld != 0 {
		prefix = int(c.uint16())
	}
	if change.flags&suffixFromOld != 0 {
		suffix = int(c.uint16())
	}
	c.take(restOfHeader(c))
	if c.overrun || prefix+suffix > len(old) {
		return map[uint16][]byte{change.Line: nil}
	}
	return map[uint16][]byte{change.Line: slices.Concat(old[:prefix], c.rest, old[len(old)-suffix:])}
}

func (change RowChange) batch(c *cursor) map[uint16][]byte {
	tuples, lines := map[uint16][]byte{}, cursor{rest: change.lines}
	for i := range change.Rows {
		line := uint16(i + 1)
		if !change.Block.Initialized {
			line = lines.uint16()
		}
		c.take((len(change.Block.data) - len(c.rest)) % 2) // each begins at an even offset
		length := int(c.uint16())
		header := restOfHeader(c)
		c.take(header)
		tuples[line] = slices.Clone(c.take(length - header))
	}
	return tuples
}

// restOfHeader reads the three fields that the WAL keeps of a tuple's header, and returns the length of the bitmap of
// nulls and the padding, which come next.
func restOfHeader(c *cursor) int {
	c.take(4)
	return int(c.uint8()) - tupleHeaderBytes
}

// Truncation decodes a TRUNCATE into the OIDs of its database and of its logged tables.
func (r *Record) Truncation() (database uint32, tables []uint32, ok bool) {
	if r.manager != managerHeap || r.info&heapKindMask != heapTruncate {
		return 0, nil, false
	}
	c := cursor{rest: r.data}
	database, count := c.uint32(), c.uint32()
	c.take(4)
	tables = c.uint32s(count)
	return database, tables, !c.overrun
}

// CatalogFiles decodes the new map of a database's basic catalogs, which changes when one of them is rewritten. It has
// the OID of each catalog, by its file.
func (r *Record) CatalogFiles() (catalogs map[File]uint32, ok bool) {
	if r.manager != managerRelMap {
		return nil, false
	}
	c := cursor{rest: r.data}
	database := c.uint32()
	c.take(12) // the tablespace, the map's length and its magic number
	catalogs = map[File]uint32{}
	for pairs := c.uint32s(2 * c.uint32()); len(pairs) >= 2; pairs = pairs[2:] {
		catalogs[File{Database: database, Number: pairs[1]}] = pairs[0]
	}
	return catalogs, !c.overrun
}
