//go:build !linux

package system

// SyncFSReportsErrors is true only on Linux.
func SyncFSReportsErrors() bool { return false }

// WithoutFsync only calls start.
func WithoutFsync(start func()) { start() }
