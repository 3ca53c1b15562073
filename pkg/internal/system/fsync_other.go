//go:build !linux

package system

import "os"

// SyncFSReplacesFsync is true only on Linux.
func SyncFSReplacesFsync(*os.File) bool { return false }

// WithoutFsync only calls start.
func WithoutFsync(start func()) { start() }
