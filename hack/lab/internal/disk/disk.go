// Package disk makes XFS filesystems on loop devices, and injects faults into them.
package disk

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/howdah-operator/howdah/hack/lab/internal/process"
)

// MinSize is the smallest filesystem that mkfs.xfs makes.
const MinSize = 300 << 20

// Create makes a sparse file that holds an empty filesystem.
func Create(file string, size int64) error {
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		return err
	}
	if err := os.Truncate(file, size); err != nil {
		return err
	}
	return process.Run("mkfs.xfs", "-q", "-K", file)
}

// Mount mounts a file's filesystem. Its loop device detaches by itself once the last mount is gone.
func Mount(file, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// A clone has its original's UUID.
	return process.Run("mount", "-t", "xfs", "-o", "loop,noatime,nouuid", file, dir)
}

// Unmount undoes Mount, whether or not that succeeded.
func Unmount(file, dir string) error {
	// A frozen filesystem would outlive its mounts, and keep the loop device.
	if err := each(file, thaw); err != nil {
		return err
	}
	if err := unix.Unmount(dir, 0); err != nil && !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("unmounting %s: %w", dir, err)
	}
	return os.RemoveAll(dir)
}

// Grow enlarges a mounted filesystem.
func Grow(file, dir string, size int64) error {
	devices, err := attached(file)
	if err != nil {
		return err
	}
	if len(devices) != 1 {
		return fmt.Errorf("%s is on %d loop devices, not one", file, len(devices))
	}
	if err := os.Truncate(file, size); err != nil {
		return err
	}
	if err := process.Run("losetup", "--set-capacity", devices[0]); err != nil {
		return err
	}
	return Fill(dir)
}
