// Package filesync makes a directory equal to another machine's, over several streams, and transfers only what differs.
//
// A file is divided into parts, which are the units of work, and a part into chunks. The receiver asks for a batch of
// parts, with a digest of each chunk that it has. The sender answers with a frame for each chunk, which holds the data
// unless the digests are equal. So nothing is remembered between two attempts, and no size or time is trusted.
package filesync

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"io"
)

// Agents of different releases must agree on all that is in this file.
const (
	partBytes   = 16 << 20
	chunkBytes  = 64 << 10
	digestBytes = 16
	keyBytes    = 32
)

// A frame is a kind, and a length of four bytes.
type frameKind byte

const (
	// frameData is followed by a chunk. frameSame stands for a chunk of that length which the receiver has.
	frameData frameKind = iota + 1
	frameSame
	// frameEnd ends a part. frameGone does so for a file that no longer exists.
	frameEnd
	frameGone
	// frameError is followed by a message, and ends the answer.
	frameError
)

const headerBytes = 5

func appendHeader(to []byte, kind frameKind, length int) []byte {
	return binary.BigEndian.AppendUint32(append(to, byte(kind)), uint32(length))
}

func readHeader(from io.Reader) (kind frameKind, length int64, err error) {
	var header [headerBytes]byte
	_, err = io.ReadFull(from, header[:])
	return frameKind(header[0]), int64(binary.BigEndian.Uint32(header[1:])), err
}

// digester computes GMAC, which is several times as fast as SHA-256. Its key is random and chosen after the data was
// written, so nobody can prepare two chunks with one digest. Digests travel only with the key, so one nonce will do.
type digester struct{ cipher.AEAD }

func newDigester(key []byte) (digester, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return digester{}, err
	}
	gcm, err := cipher.NewGCM(block)
	return digester{gcm}, err
}

func (d digester) append(to, chunk []byte) []byte {
	return d.Seal(to, make([]byte, d.NonceSize()), nil, chunk)
}
