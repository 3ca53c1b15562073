package filesync

import (
	"errors"
	"os"
	"syscall"

	"github.com/howdah-operator/howdah/pkg/internal/system"
)

const (
	// writeBytes is how much is written at once. A direct write waits for the disk, so it has to be large.
	writeBytes = 2 << 20
	// minDirectBytes is the smallest part that is worth that wait, and directAlignment what its length is a multiple of.
	minDirectBytes  = 256 << 10
	directAlignment = 4 << 10
)

// output is a file that is open for writing one part.
type output struct {
	*os.File
	// direct bypasses the page cache, which would cost more processor time than the network does. It may be nil.
	direct *os.File
}

func openOutput(name string, p part) (*output, error) {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	out := &output{File: file}
	// Only a new file is written directly. Reading an old one for its digests could leave stale pages in the cache.
	if p.newFile && p.size >= minDirectBytes {
		out.direct, _ = system.OpenDirect(name, p.offset, p.size) // not every file system can
	}
	return out, nil
}

func (o *output) WriteAt(content []byte, offset int64) (int, error) {
	if o.direct != nil && len(content)%directAlignment == 0 {
		// EINVAL is a file system that needs another alignment.
		if n, err := o.direct.WriteAt(content, offset); !errors.Is(err, syscall.EINVAL) {
			return n, err
		}
	}
	return o.File.WriteAt(content, offset)
}

func (o *output) Close() (err error) {
	if o.direct != nil {
		err = o.direct.Close()
	}
	return errors.Join(err, o.File.Close())
}
