package system

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// StartWriteback has the kernel begin to write a range of a file. It makes nothing durable, but shortens a later sync,
// which also reports any error.
func StartWriteback(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

// DropCache makes the next read of a range of a file come from the disk, except for what has yet to be written.
func DropCache(file *os.File, offset, length int64) error {
	return unix.Fadvise(int(file.Fd()), offset, length, unix.FADV_DONTNEED)
}

// HardLinked reports whether a file has another name.
func HardLinked(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink > 1
}

// OpenDirect opens a file for writes that bypass the page cache. It allocates their range, since writes that extend a
// file wait for each other.
func OpenDirect(path string, offset, length int64) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|unix.O_DIRECT, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.Fallocate(int(file.Fd()), 0, offset, length); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
