package walrecord

import (
	"bytes"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Real WAL of each version is read in the tests of package history.

// record has a right header and checksum.
func record(m manager, info uint8, body []byte) []byte {
	raw := append(make([]byte, headerBytes), body...)
	le.PutUint32(raw, uint32(len(raw)))
	raw[16], raw[17] = info, byte(m)
	le.PutUint32(raw[20:], crc32.Update(crc32.Checksum(body, castagnoli), castagnoli, raw[:20]))
	return raw
}

// page is the nth of segment 1, and begins with rest bytes of an earlier record.
func page(n, rest int, parts ...[]byte) []byte {
	content := make([]byte, pageHeaderBytes)
	if n == 0 {
		content = make([]byte, longPageHeaderBytes)
	}
	le.PutUint16(content, pageMagic[17])
	le.PutUint16(content[2:], uint16(min(rest, pageContinues)))
	le.PutUint64(content[8:], uint64(postgres.SegmentBytes+n*pageBytes))
	le.PutUint32(content[16:], uint32(rest))
	for _, part := range parts {
		content = append(content, part...)
		content = append(content, make([]byte, aligned(len(content))-len(content))...)
	}
	return append(content, make([]byte, pageBytes-len(content))...)
}

func TestReadSegment(t *testing.T) {
	const room = pageBytes - longPageHeaderBytes
	short, end := record(managerXLOG, 0, nil), record(managerXLOG, 0x40, nil)
	long := record(managerXLOG, 0, append(le.AppendUint32([]byte{idLongMainData}, 9000), make([]byte, 9000)...))
	damaged, rest := slices.Clone(short), len(long)-room
	damaged[4]++
	for name, tc := range map[string]struct {
		pages   [][]byte
		records int
		err     string
	}{
		"a record across pages":        {[][]byte{page(0, 0, long[:room]), page(1, rest, long[room:], short, end)}, 2, ""},
		"the end of an earlier record": {[][]byte{page(0, 100, make([]byte, 100), short, end)}, 1, ""},
		"a record that a crash cut":    {[][]byte{page(0, 0, long[:room]), page(1, 0, short, end)}, 1, ""},
		"the rest of another record":   {[][]byte{page(0, 0, long[:room]), page(1, rest+8, long[room:])}, 0, "does not continue"},
		"a wrong checksum":             {[][]byte{page(0, 0, damaged, end)}, 0, "checksum is wrong"},
		"a page from elsewhere":        {[][]byte{page(1, 0, short, end)}, 0, "is not WAL of PostgreSQL 17"},
		"a hole":                       {[][]byte{page(0, 0, short)}, 1, "no record at"},
		"a segment that is cut short":  {[][]byte{page(0, 0, long[:room])}, 0, "EOF"},
	} {
		records := 0
		err := (&Reader{major: 17}).ReadSegment(bytes.NewReader(slices.Concat(tc.pages...)), 1, func(*Record) error {
			records++
			return nil
		})
		if records != tc.records || (err == nil) != (tc.err == "") || err != nil && !strings.Contains(err.Error(), tc.err) {
			t.Errorf("%s: got %d records and %v", name, records, err)
		}
	}
}

func FuzzRecord(f *testing.F) {
	block := []byte{0, 0x30, 8, 0, 4, 0, 0, 0, imagePGLZ, 1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0}
	f.Add(uint8(managerHeap), uint8(heapUpdate), slices.Concat(block, []byte{idShortMainData, 14}, bytes.Repeat([]byte{0x61}, 26)))
	f.Add(uint8(managerHeap2), uint8(heap2MultiInsert), slices.Concat(block, []byte{idShortMainData, 6}, bytes.Repeat([]byte{2}, 18)))
	f.Add(uint8(managerTransaction), uint8(0x80), append([]byte{idShortMainData, 32}, bytes.Repeat([]byte{0xFF}, 32)...))
	f.Fuzz(func(t *testing.T, m, info uint8, body []byte) {
		var r Record
		if r.decode(17, 0, record(manager(m), info, body)) != nil {
			return
		}
		r.End()
		r.Running()
		r.Truncation()
		r.CatalogFiles()
		if change, ok := r.RowChange(); ok {
			for _, tuple := range change.Written(body) {
				if len(tuple) > 2*len(body) {
					t.Errorf("a tuple of %d bytes came from %d", len(tuple), len(body))
				}
			}
		}
		for i := range r.Blocks {
			if page, err := r.Blocks[i].image.page(); err == nil && len(page) != pageBytes {
				t.Errorf("a page has %d bytes", len(page))
			}
			_, _ = r.Blocks[i].Tuples()
		}
	})
}
