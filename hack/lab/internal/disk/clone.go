package disk

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/howdah-operator/howdah/hack/lab/internal/process"
)

// poolSize costs nothing until it is used, since the pool's file is sparse.
const poolSize = 128 << 30

// MountPool makes a filesystem in which files can be cloned, which the machine's own may not allow, and mounts it. What
// is deleted in it is given back to the machine.
func MountPool(file, dir string) error {
	if err := Create(file, poolSize); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return process.Run("mount", "-t", "xfs", "-o", "loop,noatime,discard", file, dir)
}

// Clone makes a file that shares all blocks with another, until either is written to. If the original is mounted, the
// clone is what a power cut would leave of it. It is extended to size, but its filesystem is not.
func Clone(original, file string, size int64) error {
	from, err := os.Open(original)
	if err != nil {
		return err
	}
	defer from.Close()
	switch info, err := from.Stat(); {
	case err != nil:
		return err
	case info.Size() > size:
		return fmt.Errorf("%s is larger than %d bytes", original, size)
	}
	to, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := unix.IoctlFileClone(int(to.Fd()), int(from.Fd())); err != nil {
		return errors.Join(fmt.Errorf("cloning %s: %w", original, err), to.Close())
	}
	return errors.Join(to.Truncate(size), to.Close())
}

// Fill extends a mounted filesystem to the end of its file.
func Fill(dir string) error { return process.Run("xfs_growfs", "-d", dir) }
