package volume

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// The state file is two blocks of a fixed size, which are overwritten in turn. So a save needs no free space, and a torn
// write leaves the other block intact.
const blockBytes = 16 << 10

// StateBlock is the JSON in one block of the state file.
type StateBlock struct {
	// Serial rises with each save.
	Serial uint64          `json:"serial"`
	State  consensus.Saved `json:"state"`
}

type stateFile struct {
	file   *os.File
	serial uint64
}

func (b StateBlock) encode() ([]byte, error) { return encodeChecked(b, blockBytes) }

func decodeBlock(block []byte) (b StateBlock, ok bool) {
	ok = decodeChecked(block, &b)
	return b, ok && b.State.Self.ID.Valid()
}

// encodeChecked returns a block of that size: a line of CRC-32 in hex, a line of JSON, and padding.
func encodeChecked(value any, size int) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	out := fmt.Appendf(nil, "%08x\n%s\n", crc32.ChecksumIEEE(text), text)
	if len(out) > size {
		return nil, fmt.Errorf("the member's state takes %d bytes, and the limit is %d", len(out), size)
	}
	return append(out, bytes.Repeat([]byte{' '}, size-len(out))...), nil
}

func decodeChecked(block []byte, into any) bool {
	sum, rest, _ := bytes.Cut(block, []byte{'\n'})
	text, _, _ := bytes.Cut(rest, []byte{'\n'})
	return string(sum) == fmt.Sprintf("%08x", crc32.ChecksumIEEE(text)) && json.Unmarshal(text, into) == nil
}

func createStateFile(path string, state consensus.Saved) error {
	block, err := StateBlock{State: state}.encode()
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(path, bytes.Repeat(block, 2), 0o600, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return err
	}
	return postgres.SyncDir(filepath.Dir(path))
}

var errUnreadableState = errors.New("neither block of the state file passes its checksum")

func openStateFile(path string) (*stateFile, consensus.Saved, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, consensus.Saved{}, err
	}
	var newest *StateBlock
	for offset := int64(0); offset < 2*blockBytes; offset += blockBytes {
		block := make([]byte, blockBytes)
		if _, err := file.ReadAt(block, offset); err != nil && !errors.Is(err, io.EOF) {
			return nil, consensus.Saved{}, errors.Join(err, file.Close())
		}
		if b, ok := decodeBlock(block); ok && (newest == nil || b.Serial > newest.Serial) {
			newest = &b
		}
	}
	if newest == nil {
		return nil, consensus.Saved{}, errors.Join(errUnreadableState, file.Close())
	}
	// An agent that was killed between a write and its flush leaves a state that a power cut could still undo.
	if err := file.Sync(); err != nil {
		return nil, consensus.Saved{}, errors.Join(err, file.Close())
	}
	return &stateFile{file: file, serial: newest.Serial}, newest.State, nil
}

func (f *stateFile) save(state consensus.Saved) error {
	next := StateBlock{Serial: f.serial + 1, State: state}
	block, err := next.encode()
	if err != nil {
		return err
	}
	if _, err := f.file.WriteAt(block, int64(next.Serial%2)*blockBytes); err != nil {
		return err
	}
	if err := unix.Fdatasync(int(f.file.Fd())); err != nil {
		return fmt.Errorf("flushing %s: %w", f.file.Name(), err)
	}
	f.serial = next.Serial
	return nil
}
