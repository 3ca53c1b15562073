package system

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// SyncFSReplacesFsync reports whether SyncFS on dir is known to do all that an fsync of each file would.
func SyncFSReplacesFsync(dir *os.File) bool {
	var kernel unix.Utsname
	var filesystem unix.Statfs_t
	if unix.Uname(&kernel) != nil || unix.Fstatfs(int(dir.Fd()), &filesystem) != nil {
		return false
	}
	return syncFSReplacesFsync(unix.ByteSliceToString(kernel.Release[:]), uint32(filesystem.Type))
}

// Before Linux 5.8, syncfs succeeds even if a file could not be written. And some filesystems, such as those of FUSE, pass
// only fsync on to their server.
func syncFSReplacesFsync(kernel string, filesystem uint32) bool {
	var major, minor int
	if _, err := fmt.Sscanf(kernel, "%d.%d", &major, &minor); err != nil {
		return false
	}
	local := []uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC}
	return (major > 5 || major == 5 && minor >= 8) && slices.Contains(local, filesystem)
}

// WithoutFsync calls start, and makes fsync return at once in the programs that it starts. The caller must make their
// files durable, and start must do nothing else. Where the kernel refuses, the programs sync as usual.
func WithoutFsync(start func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		// A seccomp filter belongs to one thread and its children. This thread is never unlocked, so Go runs nothing else
		// on it, makes no thread from it, and retires it with the goroutine.
		runtime.LockOSThread()
		skipFsyncOnThisThread()
		start()
	}()
	<-done
}

func skipFsyncOnThisThread() {
	architecture, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known || unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != nil {
		return
	}
	const (
		load, ifEqual, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
		// These are offsets in the kernel's struct seccomp_data.
		callAt, architectureAt = 0, 4
	)
	filter := []unix.SockFilter{
		// On another architecture, as under an emulator, the same number is another call.
		{Code: load, K: architectureAt},
		{Code: ifEqual, K: architecture, Jf: 3},
		{Code: load, K: callAt},
		{Code: ifEqual, K: unix.SYS_FSYNC, Jf: 1},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO}, // an errno of 0 is success
		{Code: answer, K: unix.SECCOMP_RET_ALLOW}, // the container's own filter still applies
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, _ = unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program)))
}
