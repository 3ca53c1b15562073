package volume

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	// Usage is reported in steps of usageStep percent, and drops a step only once it is usageHysteresis below it.
	usageStep, usageHysteresis = 5, 3
	// asideListInterval is how long it may take to notice that a set-aside data directory was deleted.
	asideListInterval = 10 * time.Second
)

// Measure returns the file system's size and free space in bytes.
func (v Volume) Measure() (size, available uint64, err error) {
	var stat unix.Statfs_t
	err = unix.Statfs(v.Dir, &stat)
	// EFS reports 8 EiB, which is one more than an int64 holds.
	return min(stat.Blocks*uint64(stat.Bsize), math.MaxInt64), min(stat.Bavail*uint64(stat.Bsize), math.MaxInt64), err
}

// Size is zero if it cannot be measured.
func (v Volume) Size() uint64 {
	size, _, _ := v.Measure()
	return size
}

// Full reports whether either of the member's volumes is.
func (v Volume) Full() bool { return v.full() || v.WALDir != "" && v.ForWAL().full() }

// full is false after an error, since the next write will report what is wrong.
func (v Volume) full() bool {
	_, available, err := v.Measure()
	return err == nil && available < MinFreeBytes
}

// Monitor tracks what a member reports about its volumes. It is for one goroutine.
type Monitor struct {
	Volume    Volume
	data, wal agentapi.DiskReport
	aside     []string
	listedAt  time.Time
}

// Report measures the volumes. wal is zero if there is no volume for WAL.
func (m *Monitor) Report() (data, wal agentapi.DiskReport) {
	m.data = m.Volume.report(m.data)
	if m.Volume.WALDir != "" {
		m.wal = m.Volume.ForWAL().report(m.wal)
	}
	return m.data, m.wal
}

func (v Volume) report(last agentapi.DiskReport) agentapi.DiskReport {
	size, available, err := v.Measure()
	if err == nil && size > 0 {
		// In KiB, since a network file system may claim exbibytes, which would overflow.
		last = roundUsage(last, int64(size), int32((size-available)>>10*100/max(size>>10, 1)))
	}
	last.Full = err == nil && available < MinFreeBytes
	return last
}

// roundUsage keeps the report, and so the pod, from being rewritten each time that a WAL segment comes or goes.
func roundUsage(last agentapi.DiskReport, size int64, usedPercent int32) agentapi.DiskReport {
	// On ZFS and the like, the size varies with what others use of the pool.
	resized := max(size-last.SizeBytes, last.SizeBytes-size) > last.SizeBytes/50
	if resized {
		last.SizeBytes = size
	}
	if resized || usedPercent >= last.UsedPercent || usedPercent < last.UsedPercent-usageHysteresis {
		last.UsedPercent = usedPercent - usedPercent%usageStep
	}
	return last
}

// SetAsideDirs lists the data directories and the WAL that were set aside. Only the agent creates them, so an empty list
// is cached until the caller says that it is about to add one.
func (m *Monitor) SetAsideDirs(aboutToAdd bool) []string {
	if m.listedAt.IsZero() || len(m.aside) > 0 && time.Since(m.listedAt) > asideListInterval {
		m.aside, m.listedAt = m.Volume.listSetAside(m.aside), time.Now()
	}
	if aboutToAdd {
		m.listedAt = time.Time{}
	}
	return m.aside
}

// listSetAside keeps what still exists of the last list, since WAL stays behind when only its data directory is deleted.
func (v Volume) listSetAside(last []string) []string {
	dataDirs, _ := filepath.Glob(v.Path(AsidePrefix + "*")) // the patterns are well formed
	walDirs, _ := filepath.Glob(v.ForWAL().Path(AsidePrefix + "*"))
	all := slices.Concat(last, dataDirs, walDirs)
	for _, dir := range dataDirs {
		locations, _ := postgres.DataDir(dir).WALLocations() // the directory itself is listed in any case
		all = append(all, locations...)
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(path string) bool {
		_, err := os.Lstat(path)
		return err != nil
	})
}
