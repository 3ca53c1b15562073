package system

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// SyncFSReportsErrors reports whether SyncFS fails if a file could not be written, as it does from Linux 5.8 on.
func SyncFSReportsErrors() bool {
	var name unix.Utsname
	if unix.Uname(&name) != nil {
		return false
	}
	var major, minor int
	_, err := fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return err == nil && (major > 5 || major == 5 && minor >= 8)
}

// WithoutFsync calls start, and makes fsync return at once in the programs that it starts. The caller must make their
// files durable, and start must do nothing else. Where the kernel refuses, the programs sync as usual.
func WithoutFsync(start func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		// A seccomp filter belongs to one thread and its children. This thread is never unlocked, so Go runs nothing else
		// on it, makes no thread from it, and ends it with the goroutine.
		runtime.LockOSThread()
		filter := []unix.SockFilter{
			{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the number of the call
			{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_FSYNC, Jf: 1},
			{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO}, // an errno of 0 is success
			{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}, // the container's own filter still applies
		}
		program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
		if unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == nil {
			_, _, _ = unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program)))
		}
		start()
	}()
	<-done
}
