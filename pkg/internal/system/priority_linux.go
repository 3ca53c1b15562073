package system

import (
	"os"
	"strconv"
	"syscall"
)

// LowerPriority gives this process, and those that it starts, the CPU time that others leave. Linux keeps a priority for
// each thread, and a new thread inherits it.
func LowerPriority() {
	const lowest = 19
	threads, _ := os.ReadDir("/proc/self/task") // without them, the work is only less polite
	for _, thread := range threads {
		if id, err := strconv.Atoi(thread.Name()); err == nil {
			_ = syscall.Setpriority(syscall.PRIO_PROCESS, id, lowest) // the thread may have ended
		}
	}
}
