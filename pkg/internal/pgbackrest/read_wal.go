package pgbackrest

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// parallelReads hides the time that it takes to start pgBackRest and to reach the repository, at little memory.
const parallelReads = 4

// StoredSegment is a segment of WAL in an archive.
type StoredSegment struct {
	postgres.Segment
	// Stored is when it arrived, and so is after all of its commits.
	Stored time.Time
	path   string
}

// RestorableWAL is WAL without a gap that a backup can be replayed along.
type RestorableWAL struct {
	Window agentapi.RecoveryWindow
	// Earliest is the end of its first backup.
	Earliest LSN
	Segments []StoredSegment
}

// RestorableWAL lists the WAL that a restore would replay, oldest first. That leaves out what a failover left behind.
func (c *Client) RestorableWAL(ctx context.Context, archive Archive) ([]RestorableWAL, error) {
	listing, err := c.Listing(ctx, archive)
	if err != nil || len(listing.spans) == 0 {
		return nil, err
	}
	var segments []StoredSegment
	dir := walPath(archive.ID, archive.Major)
	err = c.listWAL(ctx, dir, func(name string, stored time.Time) {
		if segment, ok := storedSegment(name); ok {
			segments = append(segments, StoredSegment{Segment: segment, Stored: stored, path: path.Join(dir, name)})
		}
	})
	return listing.restorable(segments), err
}

// restorable takes segments in the order of their names.
func (s Listing) restorable(segments []StoredSegment) (all []RestorableWAL) {
	history, windows := s.history(), s.Windows()
	segments = slices.CompactFunc(slices.DeleteFunc(segments, func(stored StoredSegment) bool {
		// The segment in which a timeline ends is read from its successor.
		i := slices.IndexFunc(history, func(end postgres.Point) bool { return stored.Number < end.LSN/postgres.SegmentBytes })
		return i < 0 || history[i].Timeline != stored.Timeline
	}), func(a, b StoredSegment) bool { return a.Segment == b.Segment })
	for i, r := range s.walRanges() {
		wal := RestorableWAL{Window: windows[i], Earliest: r.backups[0].StopLSN}
		for _, stored := range segments {
			if start := LSN(stored.Number * postgres.SegmentBytes); r.start <= start && start < r.end {
				wal.Segments = append(wal.Segments, stored)
			}
		}
		all = append(all, wal)
	}
	return all
}

// ReadWAL passes on the content of each segment in turn, until each fails. It need not read a segment to its end.
func (c *Client) ReadWAL(ctx context.Context, segments []StoredSegment, each func(StoredSegment, io.Reader) error) error {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer decoder.Close()
	var fetching sync.WaitGroup
	defer fetching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var ahead []*io.PipeReader
	for i, segment := range segments {
		for _, next := range segments[i+len(ahead) : min(i+parallelReads, len(segments))] {
			ahead = append(ahead, c.fetch(ctx, &fetching, next.path))
		}
		if !strings.HasSuffix(segment.path, ".zst") {
			return fmt.Errorf("WAL segment %s is not compressed with zstd, as Howdah does it", segment.Name())
		}
		if err = decoder.Reset(ahead[0]); err == nil {
			err = each(segment, decoder)
		}
		if err != nil {
			return fmt.Errorf("WAL segment %s, archived at %s: %w", segment.Name(), segment.Stored.UTC().Format(time.RFC3339), err)
		}
		_ = ahead[0].Close() // it cannot fail
		ahead = ahead[1:]
	}
	return nil
}

// fetch begins to read a file, decrypted and still compressed.
func (c *Client) fetch(ctx context.Context, fetching *sync.WaitGroup, file string) *io.PipeReader {
	content, writer := io.Pipe()
	fetching.Go(func() {
		defer context.AfterFunc(ctx, func() { _ = writer.CloseWithError(context.Cause(ctx)) })()
		_ = writer.CloseWithError(c.run(ctx, func(r io.Reader) error {
			_, err := io.Copy(writer, r)
			return err
		}, "repo-get", file))
	})
	return content
}
