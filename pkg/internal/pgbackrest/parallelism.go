package pgbackrest

// processBytes is about what one of pgBackRest's processes takes, with its buffers for compression and upload.
const processBytes = 32 << 20

// Resources are what a container may use.
type Resources struct {
	// Processors is its CPU limit, or else the node's CPUs.
	Processors int
	// Allotted is its CPU limit or else its request, rounded up. It and MemoryLimit are 0 if there is none.
	Allotted    int
	MemoryLimit int64
}

// backupProcesses keeps to the CPUs that the pod was given, since a backup is not urgent. On a primary with more than
// four, it leaves half of them to clients. There are two processes at least, so that one works while the other waits.
func (r Resources) backupProcesses(onStandby bool) int {
	cpus := r.Processors
	if r.Allotted > 0 {
		cpus = min(cpus, r.Allotted)
	}
	if !onStandby {
		cpus = max(cpus/2, min(cpus, 4))
	}
	// PostgreSQL keeps running, and needs the rest of the memory.
	return fit(min(max(cpus, 2), 16), r.MemoryLimit/4)
}

// restoreProcesses uses every CPU that the kernel will grant, since somebody waits. Each process also waits for the
// repository, at least once for each file, so there are two for each CPU. But pgBackRest sleeps for 0.1 s as it ends each
// one, so a small database gets few.
func (r Resources) restoreProcesses(databaseBytes int64) int {
	const bytesPerProcess = 256 << 20
	worthwhile := 2 + int(databaseBytes/bytesPerProcess)
	return fit(min(max(2*r.Processors, 4), 32, worthwhile), r.MemoryLimit/2)
}

// fit lowers a number of processes to what the memory holds, unless that is 0.
func fit(processes int, memory int64) int {
	if memory == 0 {
		return processes
	}
	return max(min(processes, int(memory/processBytes)), 1)
}
