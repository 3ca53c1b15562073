package partial

import (
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

const (
	mebibyte, gibibyte = 1 << 20, 1 << 30
	// bytesPerFile is how much of an ext4 volume it takes to have one inode. A database that is left out still has its files.
	bytesPerFile = 16 << 10
)

// scratchBytes sizes a scratch volume. It holds the data and a dump of it. Replay writes the pages that WAL changes in any
// database, and the server keeps up to a fifth of the volume in WAL.
func scratchBytes(dataBytes, walBytes, files int64) int64 {
	needed := max((2*dataBytes+2*walBytes)*5/4+256*mebibyte, 2*files*bytesPerFile)
	return (needed + gibibyte - 1) / gibibyte * gibibyte
}

// reserve is the free space that a restore leaves to the cluster's clients.
func reserve(space agentapi.VolumeSpace) int64 {
	return min(max(space.SizeBytes/20, 2*volume.MinFreeBytes), 2*gibibyte)
}

// checkRoom refuses to load what would not fit on the primary, with the WAL that is kept meanwhile.
func checkRoom(space agentapi.VolumeSpace, dataBytes int64) error {
	needed := dataBytes + reserve(space)
	if space.WAL == nil {
		needed += min(dataBytes, space.SizeBytes/5, 16*gibibyte)
	}
	if needed <= space.FreeBytes {
		return nil
	}
	return refuse(agentapi.PartialNoSpace, "it takes about %d MiB, and with its WAL needs %d MiB free on each member's volume. "+
		"The primary has %d MiB. Drop an earlier copy, or raise the cluster's spec.storage.size",
		dataBytes/mebibyte, needed/mebibyte, space.FreeBytes/mebibyte)
}

func measure(v volume.Volume) (agentapi.VolumeSpace, error) {
	size, free, err := v.Measure()
	space := agentapi.VolumeSpace{SizeBytes: int64(size), FreeBytes: int64(free)}
	if err == nil && v.WALDir != "" {
		space.WAL = &agentapi.VolumeSpace{}
		*space.WAL, err = measure(volume.Volume{Dir: v.WALDir})
	}
	return space, err
}

// checkReserve stops a load before it fills a volume.
func checkReserve(space agentapi.VolumeSpace) error {
	const stopped = "the load was stopped, because the primary's "
	switch {
	case space.FreeBytes < reserve(space):
		return refuse(agentapi.PartialNoSpace, stopped+"volume had only %d MiB left. "+
			"Drop an earlier copy, or raise the cluster's spec.storage.size", space.FreeBytes/mebibyte)
	case space.WAL != nil && space.WAL.FreeBytes < reserve(*space.WAL):
		return refuse(agentapi.PartialNoSpace, stopped+"volume for WAL had only %d MiB left. "+
			"Check that archiving keeps up, or raise the cluster's spec.storage.wal.size", space.WAL.FreeBytes/mebibyte)
	}
	return nil
}

// diskUsage counts the blocks in use, and so not the holes of sparse files.
func diskUsage(dir string) (bytes int64) {
	const blockBytes = 512
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error { // what cannot be read is not counted
		if err != nil {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			bytes += info.Sys().(*syscall.Stat_t).Blocks * blockBytes
		}
		return nil
	})
	return bytes
}
