package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/filesync"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// FileServer serves a member's BaseBackup. An agentapi.Client is one.
type FileServer interface {
	BeginClone(context.Context, agentapi.CloneRequest) (agentapi.CloneStart, error)
	ReadClone(context.Context, agentapi.CloneRead) (io.ReadCloser, error)
	EndClone(context.Context, agentapi.CloneID) (agentapi.CloneEnd, error)
}

// FileSource is the member whose files a clone copies: the primary, or a standby that streams from it.
type FileSource struct {
	FileServer
	Standby bool
}

// checkpointTimeouts is how many times the usual timeout a backup may take to start. Its checkpoint shows no progress.
const checkpointTimeouts = 10

// cloneStreams is at least 4, since a stream mostly waits for a disk or the network.
func cloneStreams() int { return min(max(system.Processors(), 4), 8) }

// CloneFiles makes the data directory a base backup of from, with the primary's WAL. It copies only what the directory
// lacks, so it also resumes an attempt that failed. After errors.ErrUnsupported nothing has changed, and Clone may work.
func (in Instance) CloneFiles(ctx context.Context, primary Source, from FileSource) (filesync.Totals, error) {
	// These are opened first, since they then learn of every failed write, even one that another process has been told of.
	var volumes []*os.File
	for _, dir := range in.volumeDirs() {
		volume, err := os.Open(dir)
		if err != nil {
			return filesync.Totals{}, err
		}
		defer func() { _ = volume.Close() }()
		volumes = append(volumes, volume)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(checkpointTimeouts*primary.Timeout, func() { cancel(errors.New("the copy made no progress")) })
	defer stall.Stop()
	totals, end, err := in.copyBackup(ctx, primary, from, func() { stall.Reset(primary.Timeout) })
	if err != nil {
		return totals, cmp.Or(context.Cause(ctx), err)
	}
	stall.Stop()
	if err := in.Data.completeBackup(volumes, end); err != nil {
		return totals, err
	}
	return totals, in.acceptCopy(ctx, primary)
}

func (in Instance) volumeDirs() []string {
	if in.WALDir == "" {
		return []string{filepath.Dir(string(in.Data))}
	}
	return []string{filepath.Dir(string(in.Data)), in.WALDir}
}

// withOwnWAL makes pg_wal a link among the source's files if it is one here, so that it is left in place.
func (in Instance) withOwnWAL(files []agentapi.CloneFile) []agentapi.CloneFile {
	i := slices.IndexFunc(files, func(file agentapi.CloneFile) bool { return file.Path == walName })
	if in.WALDir == "" || i < 0 {
		return files
	}
	files = slices.Clone(files)
	files[i] = agentapi.CloneFile{Path: walName, Link: in.WALDir}
	return files
}

// copyBackup copies all but the control file and the label.
func (in Instance) copyBackup(ctx context.Context, primary Source, from FileSource, progress func()) (
	totals filesync.Totals, end agentapi.CloneEnd, _ error,
) {
	wal, err := in.dialWAL(ctx, primary)
	if err != nil {
		return totals, end, err
	}
	defer wal.close()
	start, err := from.BeginClone(ctx, agentapi.CloneRequest{
		SystemID: primary.SystemID, Timeline: primary.Timeline, Standby: from.Standby, After: wal.flushed,
	})
	if err != nil {
		return totals, end, err
	}
	if err := in.beginOverwrite(ctx, start.Files); err != nil {
		return totals, end, err
	}
	plan, err := filesync.Prune(ctx, string(in.Data), in.withOwnWAL(start.Files), progress)
	if err != nil {
		return totals, end, err
	}
	progress()
	if err := wal.start(ctx, start.LSN); err != nil {
		return totals, end, fmt.Errorf("streaming WAL: %w", err)
	}

	group, ctx := errgroup.WithContext(ctx)
	streaming, stopStreaming := context.WithCancel(ctx)
	defer stopStreaming()
	group.Go(func() error {
		if err := wal.receive(streaming); err != nil {
			return fmt.Errorf("streaming WAL: %w", err)
		}
		return nil
	})
	group.Go(func() (err error) {
		defer stopStreaming()
		fetch := func(ctx context.Context, request agentapi.CloneRead) (io.ReadCloser, error) {
			request.ID = start.ID
			return from.ReadClone(ctx, request)
		}
		if totals, err = plan.Receive(ctx, cloneStreams(), fetch, progress); err != nil {
			return err
		}
		if end, err = from.EndClone(ctx, agentapi.CloneID{ID: start.ID}); err != nil {
			return err
		}
		return wal.await(ctx, end.LSN, progress)
	})
	if err := group.Wait(); err != nil {
		return totals, end, err
	}
	if !strings.Contains(end.Label, fmt.Sprintf("\nSTART TIMELINE: %d\n", primary.Timeline)) {
		return totals, end, fmt.Errorf("the backup did not start on timeline %d", primary.Timeline)
	}
	return totals, end, wal.padSegment()
}

// await returns once the copy has the WAL up to lsn.
func (s *walStream) await(ctx context.Context, lsn uint64, progress func()) error {
	var last uint64
	_, err := poll(ctx, forever, func(context.Context) (bool, error) {
		if written := s.written.Load(); written != last {
			last = written
			progress()
		}
		return last >= lsn, nil
	})
	return err
}

// completeBackup writes the control file once all else is durable. Until then, no program takes the directory for a
// database.
func (d DataDir) completeBackup(volumes []*os.File, end agentapi.CloneEnd) error {
	if err := os.WriteFile(d.path(labelPath), []byte(end.Label), 0o600); err != nil {
		return err
	}
	for _, volume := range volumes {
		if err := system.SyncFS(volume); err != nil {
			return err
		}
	}
	return system.WritePrivate(d.path(controlPath), end.Control)
}
