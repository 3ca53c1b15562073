package postgres

import (
	"encoding/binary"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
	"time"
)

// pagesPerFile is for the usual files of 1 GiB.
const pagesPerFile = (1 << 30) / pageBytes

// checkedFile reads a relation's file and verifies its pages, as pg_basebackup does, so that damage does not spread.
type checkedFile struct {
	*os.File
	firstPage int64
	// backupStart is the LSN from which pages may be torn. Replay replaces those.
	backupStart uint64
}

// firstPageOf is false for a file that is not of a main fork. PostgreSQL itself replaces a damaged page of the others.
func firstPageOf(name string) (page int64, ok bool) {
	number, suffix, _ := strings.Cut(path.Base(name), ".")
	segment, err := strconv.ParseInt("0"+suffix, 10, 32)
	return segment * pagesPerFile, err == nil && isNumber(number) && holdsRelations(name)
}

// ReadAt takes the offset of a page.
func (f checkedFile) ReadAt(content []byte, offset int64) (int, error) {
	const rereads, pause = 5, 20 * time.Millisecond
	for try := 0; ; try++ {
		n, err := f.File.ReadAt(content, offset)
		damaged, found := f.findDamage(content[:n], f.firstPage+offset/pageBytes)
		if !found {
			return n, err
		}
		if try == rereads {
			return 0, fmt.Errorf("block %d of %s has a wrong checksum", damaged, f.Name())
		}
		time.Sleep(pause) // the server may have been writing it
	}
}

func (f checkedFile) findDamage(content []byte, block int64) (int64, bool) {
	order := binary.NativeEndian
	for ; len(content) >= pageBytes; content, block = content[pageBytes:], block+1 {
		page := (*[pageBytes]byte)(content)
		lsn := uint64(order.Uint32(page[0:]))<<32 | uint64(order.Uint32(page[4:]))
		isNew := order.Uint16(page[14:]) == 0 // pd_upper
		if !isNew && lsn < f.backupStart && order.Uint16(page[8:]) != pageChecksum(page, uint32(block)) {
			return block, true
		}
	}
	return 0, false
}

// checksumSeeds are part of PostgreSQL's page format. A page is read as rows of 32 words, with a sum for each column.
var checksumSeeds = [32]uint32{
	0x5B1F36E9, 0xB8525960, 0x02AB50AA, 0x1DE66D2A, 0x79FF467A, 0x9BB9F8A3, 0x217E7CD2, 0x83E13D2C,
	0xF8D4474F, 0xE39EB970, 0x42C6AE16, 0x993216FA, 0x7B093B5D, 0x98DAFF3C, 0xF718902A, 0x0B1C9CDB,
	0xE58F764B, 0x187636BC, 0x5D7B3BB1, 0xE73DE7DE, 0x92BEC979, 0xCCA6C0B2, 0x304A0979, 0x85AA43D4,
	0x783125BB, 0x6CA8EAA2, 0xE407EAC6, 0x4B5CFC3E, 0x9FBF8C76, 0x15CA20BE, 0xF2CA9FD3, 0x959BD756,
}

func mix(sum, word uint32) uint32 {
	const fnvPrime = 16777619
	sum ^= word
	return sum*fnvPrime ^ sum>>17
}

// pageChecksum computes what pd_checksum should be. That field counts as zero, and is so during the call.
func pageChecksum(page *[pageBytes]byte, block uint32) uint16 {
	const rowBytes = 4 * len(checksumSeeds)
	order, stored := binary.NativeEndian, [2]byte(page[8:])
	clear(page[8:10])
	total := block
	// Four columns at a time stay in registers, and do not wait for each other.
	for column := 0; column < len(checksumSeeds); column += 4 {
		a, b, c, d := checksumSeeds[column], checksumSeeds[column+1], checksumSeeds[column+2], checksumSeeds[column+3]
		for at := 4 * column; at <= pageBytes-16; at += rowBytes {
			words := (*[16]byte)(page[at:])
			a, b = mix(a, order.Uint32(words[0:])), mix(b, order.Uint32(words[4:]))
			c, d = mix(c, order.Uint32(words[8:])), mix(d, order.Uint32(words[12:]))
		}
		for _, sum := range [...]uint32{a, b, c, d} {
			total ^= mix(mix(sum, 0), 0)
		}
	}
	copy(page[8:], stored[:])
	return uint16(total%65535 + 1)
}
