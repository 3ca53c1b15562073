package postgres

import (
	"context"
	"fmt"
	"math"
	"strings"
)

// StandbyLimits returns the parameters that a standby must not have lower than its primary, with Howdah's defaults.
func StandbyLimits() Settings {
	return Settings{
		"max_connections": "100", "max_worker_processes": "8", "max_wal_senders": "32",
		"max_prepared_transactions": "0", "max_locks_per_transaction": "64",
	}
}

// MinStandbyLimits returns the least values of StandbyLimits with which a data directory can go on replaying WAL. They are the
// primary's, as of the last record that was replayed.
func (in Installation) MinStandbyLimits(ctx context.Context, d DataDir) (Settings, error) {
	out, err := in.run(ctx, 0, "pg_controldata", string(d))
	if err != nil {
		return nil, err
	}
	needs := StandbyLimits()
	for name := range needs {
		label := "\n" + strings.Replace(name, "transaction", "xact", 1) + " setting:"
		_, rest, found := strings.Cut(out, label)
		if !found {
			return nil, fmt.Errorf("pg_controldata printed no %s", name)
		}
		value, _, _ := strings.Cut(rest, "\n")
		needs[name] = strings.TrimSpace(value)
	}
	return needs, nil
}

// MemorySettings size PostgreSQL for a memory limit. Without a limit there are none.
func MemorySettings(limitBytes int64) Settings {
	mb := limitBytes >> 20
	if mb <= 0 {
		return Settings{}
	}
	size := func(mb int64) string { return fmt.Sprintf("%dMB", mb) }
	return Settings{
		"shared_buffers":       size(max(mb/4, 8)),
		"effective_cache_size": size(max(mb*3/4, 8)),
		"maintenance_work_mem": size(min(max(mb/16, 8), 1024)),
		"work_mem":             size(min(max(mb/512, 4), 64)),
	}
}

// WALLimits sizes the WAL for a volume, so that neither checkpoints nor a dead member's slot can fill it.
func WALLimits(volumeBytes uint64) Settings { return walLimits(volumeBytes/5, volumeBytes/4) }

// WALVolumeLimits is the same for a volume that holds only WAL. A slot is invalidated only by a checkpoint, so the two
// limits can add up, and together they stay below the 80% at which a volume grows.
func WALVolumeLimits(volumeBytes uint64) Settings { return walLimits(volumeBytes/3, volumeBytes/3) }

func walLimits(checkpointBytes, slotBytes uint64) Settings {
	maxWAL := min(max(checkpointBytes>>20, 48), 16<<10)
	return Settings{
		"max_wal_size":           fmt.Sprintf("%dMB", maxWAL),
		"min_wal_size":           fmt.Sprintf("%dMB", min(max(maxWAL/2, 32), 80)),
		"max_slot_wal_keep_size": fmt.Sprintf("%dMB", min(max(slotBytes>>20, 48), math.MaxInt32)),
	}
}
