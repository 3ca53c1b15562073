// Package walrecord decodes the WAL of PostgreSQL 15 to 18, as far as it concerns transactions and the rows of tables.
// It does no I/O of its own, and takes the WAL to be little-endian, with pages of 8 KiB.
package walrecord

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// LSN is an offset in the WAL.
type LSN = consensus.LSN

const (
	pageBytes = 8192
	// The first page of a segment has the long header.
	pageHeaderBytes, longPageHeaderBytes = 24, 40
	// pageContinues is set on a page that begins with the rest of a record.
	pageContinues = 0x0001
	// maxRecordBytes has room for the commit of a transaction with some ten million subtransactions.
	maxRecordBytes = 64 << 20
)

var (
	le = binary.LittleEndian
	// pageMagic begins each page of a major version's WAL.
	pageMagic = map[int]uint16{15: 0xD110, 16: 0xD113, 17: 0xD116, 18: 0xD118}
)

// Reader puts records together from consecutive segments.
type Reader struct {
	major  int
	page   [pageBytes]byte
	record Record

	// These describe a record that goes on in the next page. Of one that is not wanted, begun has only the header.
	begun   []byte
	begunAt LSN
	missing int
}

// NewReader returns a reader for the WAL of a major version. Its first segment may begin in the middle of a record.
func NewReader(major int) (*Reader, error) {
	if pageMagic[major] == 0 {
		return nil, fmt.Errorf("this release of Howdah cannot read the WAL of PostgreSQL %d", major)
	}
	return &Reader{major: major}, nil
}

// errSwitched ends a segment whose other pages are unused.
var errSwitched = errors.New("the segment was switched")

// ReadSegment passes on each record that ends in a segment, if it is of one of this package's resource managers. A
// record is valid only during that call.
func (r *Reader) ReadSegment(segment io.Reader, number uint64, each func(*Record) error) error {
	start := LSN(number * postgres.SegmentBytes)
	for at := start; at < start+postgres.SegmentBytes; at += pageBytes {
		if _, err := io.ReadFull(segment, r.page[:]); err != nil {
			return err
		}
		if err := r.readPage(at, each); errors.Is(err, errSwitched) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) readPage(at LSN, each func(*Record) error) error {
	page := r.page[:]
	if le.Uint16(page) != pageMagic[r.major] || LSN(le.Uint64(page[8:])) != at {
		return fmt.Errorf("the page at %s is not WAL of PostgreSQL %d for that position", at, r.major)
	}
	offset := pageHeaderBytes
	if at%postgres.SegmentBytes == 0 {
		offset = longPageHeaderBytes
	}

	rest := 0
	if le.Uint16(page[2:])&pageContinues != 0 {
		rest = int(le.Uint32(page[16:]))
	}
	switch {
	case rest == 0:
		r.missing = 0 // after a crash, a server writes over a record that it had not finished
	case r.missing != 0 && r.missing != rest:
		return fmt.Errorf("the page at %s does not continue the record at %s", at, r.begunAt)
	case r.missing != 0:
		if err := r.extend(page[offset:min(offset+rest, pageBytes)], each); err != nil {
			return err
		}
	}

	for offset += aligned(rest); offset < pageBytes; {
		length, lsn := int(le.Uint32(page[offset:])), at+LSN(offset)
		if length < headerBytes {
			return fmt.Errorf("there is no record at %s", lsn)
		}
		if offset+length > pageBytes {
			r.begun, r.begunAt, r.missing = r.begun[:0], lsn, length
			return r.extend(page[offset:], each)
		}
		if err := r.deliver(lsn, page[offset:offset+length], each); err != nil {
			return err
		}
		offset += aligned(length)
	}
	return nil
}

// extend adds to the record that has begun, and delivers it once it is whole.
func (r *Reader) extend(part []byte, each func(*Record) error) error {
	if len(r.begun) < headerBytes || managerOf(r.begun).wanted() {
		r.begun = append(r.begun, part...)
	}
	if len(r.begun) > maxRecordBytes {
		return fmt.Errorf("the record at %s is larger than %d MiB", r.begunAt, maxRecordBytes>>20)
	}
	if r.missing -= len(part); r.missing > 0 {
		return nil
	}
	return r.deliver(r.begunAt, r.begun, each)
}

func (r *Reader) deliver(lsn LSN, raw []byte, each func(*Record) error) error {
	if !managerOf(raw).wanted() {
		return nil
	}
	if err := r.record.decode(r.major, lsn, raw); err != nil {
		return fmt.Errorf("the record at %s: %w", lsn, err)
	}
	const switchSegment = 0x40
	if r.record.manager == managerXLOG && r.record.info == switchSegment {
		return errSwitched
	}
	return each(&r.record)
}

func aligned(length int) int { return (length + 7) &^ 7 }
