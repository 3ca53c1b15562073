package walrecord

import (
	"errors"
	"hash/crc32"
)

// manager is the resource manager that a record belongs to.
type manager uint8

const (
	managerXLOG        manager = 0
	managerTransaction manager = 1
	managerRelMap      manager = 7
	managerStandby     manager = 8
	managerHeap2       manager = 9
	managerHeap        manager = 10
)

func managerOf(header []byte) manager { return manager(header[17]) }

func (m manager) wanted() bool {
	return m <= managerTransaction || m >= managerRelMap && m <= managerHeap
}

const headerBytes = 24

// Record is one entry of the WAL. Its methods each decode one kind, and return false for any other.
type Record struct {
	LSN LSN
	// XID is the transaction or subtransaction that wrote it, or zero.
	XID    uint32
	Blocks []Block

	major   int
	manager manager
	info    uint8
	data    []byte
}

// File is a relation's file. Database is zero for a shared catalog.
type File struct{ Database, Number uint32 }

// Block is a page that a record refers to.
type Block struct {
	File File
	// Main is set for a page of the relation's data, and not of one of its maps.
	Main   bool
	Number uint32
	// Initialized is set if the record begins by emptying the page.
	Initialized bool

	id          uint8
	data        []byte
	dataBytes   int
	image       image
	imageLength int
}

var (
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
	errMalformed = errors.New("it is malformed")
)

// The first byte of each header inside a record. Up to maxBlockID, it is a block's.
const (
	maxBlockID      = 32
	idTopLevelXID   = 252
	idOrigin        = 253
	idLongMainData  = 254
	idShortMainData = 255
)

func (r *Record) decode(major int, lsn LSN, raw []byte) error {
	const checksumAt = 20
	if crc32.Update(crc32.Checksum(raw[headerBytes:], castagnoli), castagnoli, raw[:checksumAt]) != le.Uint32(raw[checksumAt:]) {
		return errors.New("its checksum is wrong")
	}
	*r = Record{LSN: lsn, XID: le.Uint32(raw[4:]), Blocks: r.Blocks[:0], major: major, manager: managerOf(raw), info: raw[16] & 0xF0}

	// All headers come first, and then what they describe, in the same order.
	c := cursor{rest: raw[headerBytes:]}
	var described, mainBytes int
	for len(c.rest) > described+mainBytes {
		switch id := c.uint8(); {
		case id == idShortMainData:
			mainBytes = int(c.uint8())
		case id == idLongMainData:
			mainBytes = int(c.uint32())
		case id == idOrigin:
			c.take(2)
		case id == idTopLevelXID:
			c.take(4)
		case id <= maxBlockID:
			block := r.decodeBlockHeader(&c, id)
			r.Blocks = append(r.Blocks, block)
			described += block.imageLength + block.dataBytes
		default:
			return errMalformed
		}
	}
	for i := range r.Blocks {
		block := &r.Blocks[i]
		block.image.stored = c.take(block.imageLength)
		block.data = c.take(block.dataBytes)
	}
	r.data = c.take(mainBytes)
	if c.overrun {
		return errMalformed
	}
	return nil
}

func (r *Record) decodeBlockHeader(c *cursor, id uint8) Block {
	const forkMask, hasImage, willInitialize, sameFile = 0x0F, 0x10, 0x40, 0x80
	flags := c.uint8()
	block := Block{id: id, Main: flags&forkMask == 0, Initialized: flags&willInitialize != 0, dataBytes: int(c.uint16())}
	if flags&hasImage != 0 {
		block.imageLength = int(c.uint16())
		block.image = decodeImageHeader(c, block.imageLength)
	}
	if n := len(r.Blocks); flags&sameFile != 0 && n > 0 {
		block.File = r.Blocks[n-1].File
	} else {
		block.File = c.file()
	}
	block.Number = c.uint32()
	return block
}

func (r *Record) block(id uint8) *Block {
	for i := range r.Blocks {
		if r.Blocks[i].id == id {
			return &r.Blocks[i]
		}
	}
	return nil
}

// cursor reads fields in order. Past the end, it yields zeros and notes the overrun.
type cursor struct {
	rest    []byte
	overrun bool
}

func (c *cursor) take(n int) []byte {
	if n < 0 || n > len(c.rest) {
		c.rest, c.overrun = nil, true
		return nil
	}
	taken := c.rest[:n:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) uint8() uint8 {
	if b := c.take(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

func (c *cursor) uint16() uint16 {
	if b := c.take(2); len(b) == 2 {
		return le.Uint16(b)
	}
	return 0
}

func (c *cursor) uint32() uint32 {
	if b := c.take(4); len(b) == 4 {
		return le.Uint32(b)
	}
	return 0
}

// file leaves out the tablespace.
func (c *cursor) file() File {
	c.take(4)
	return File{Database: c.uint32(), Number: c.uint32()}
}

// uint32s reads a list of that many.
func (c *cursor) uint32s(n uint32) (list []uint32) {
	for b := c.take(4 * int(n)); len(b) > 0; b = b[4:] {
		list = append(list, le.Uint32(b))
	}
	return list
}
