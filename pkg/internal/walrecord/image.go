package walrecord

import (
	"errors"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// image is a whole page, as the first change after a checkpoint logs it. Its unused middle, the hole, is left out.
type image struct {
	stored             []byte
	holeAt, holeLength int
	compression        uint8
}

// The flags of an image.
const (
	imageHasHole = 0x01
	imagePGLZ    = 0x04
	imageLZ4     = 0x08
	imageZstd    = 0x10
)

func decodeImageHeader(c *cursor, length int) image {
	holeAt, flags := int(c.uint16()), c.uint8()
	im := image{holeAt: holeAt, compression: flags & (imagePGLZ | imageLZ4 | imageZstd)}
	switch {
	case im.compression == 0:
		im.holeLength = pageBytes - length
	case flags&imageHasHole != 0:
		im.holeLength = int(c.uint16())
	}
	return im
}

// HasImage reports whether the record holds the whole page, as it is after the record's change.
func (b *Block) HasImage() bool { return b.imageLength > 0 }

var errBadImage = errors.New("the image of a page is malformed")

// Tuples returns the user data of each tuple in the image of a table's page, by its line pointer. That includes tuples
// which are dead, or were never committed.
func (b *Block) Tuples() (map[uint16][]byte, error) {
	const lowerAt, firstPointerAt, pointerBytes, normal = 12, 24, 4, 1
	page, err := b.image.page()
	if err != nil {
		return nil, err
	}
	tuples := map[uint16][]byte{}
	lower := min(int(le.Uint16(page[lowerAt:])), pageBytes)
	for at, line := firstPointerAt, uint16(1); at+pointerBytes <= lower; at, line = at+pointerBytes, line+1 {
		pointer := le.Uint32(page[at:])
		start, state, length := int(pointer&0x7FFF), pointer>>15&3, int(pointer>>17)
		if state != normal {
			continue
		}
		if length < tupleHeaderBytes || start+length > pageBytes || int(page[start+tupleHeaderBytes-1]) > length {
			return nil, errBadImage
		}
		tuples[line] = page[start+int(page[start+tupleHeaderBytes-1]) : start+length]
	}
	return tuples, nil
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
})

// page returns a copy that outlasts the record.
func (im image) page() (page []byte, err error) {
	page = make([]byte, 0, pageBytes)
	switch im.compression {
	case 0:
		page = append(page, im.stored...)
	case imagePGLZ:
		page = appendPGLZ(page, im.stored)
	case imageLZ4:
		var n int
		n, err = lz4.UncompressBlock(im.stored, page[:pageBytes])
		page = page[:n]
	case imageZstd:
		var decoder *zstd.Decoder
		if decoder, err = zstdDecoder(); err == nil {
			page, err = decoder.DecodeAll(im.stored, page)
		}
	}
	if err != nil || im.holeLength < 0 || len(page)+im.holeLength != pageBytes || im.holeAt > len(page) {
		return nil, errors.Join(errBadImage, err)
	}
	return slices.Insert(page, im.holeAt, make([]byte, im.holeLength)...), nil
}

// appendPGLZ expands PostgreSQL's own compression. Each bit of a control byte says whether the next item is a literal
// byte, or a length and a distance to copy from. Bad input gives no output.
func appendPGLZ(out, compressed []byte) []byte {
	const minMatch, longMatch = 3, 18
	c := cursor{rest: compressed}
	for len(c.rest) > 0 && len(out) <= pageBytes {
		control := c.uint8()
		for bit := 0; bit < 8 && len(c.rest) > 0; bit++ {
			first := c.uint8()
			if control>>bit&1 == 0 {
				out = append(out, first)
				continue
			}
			length, distance := int(first&0x0F)+minMatch, int(first&0xF0)<<4|int(c.uint8())
			if length == longMatch {
				length += int(c.uint8())
			}
			if c.overrun || distance == 0 || distance > len(out) {
				return nil
			}
			for range length { // the copy may overlap itself
				out = append(out, out[len(out)-distance])
			}
		}
	}
	return out
}
