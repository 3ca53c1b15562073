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

// WAL is the part of an archive that a restore can replay from one backup on. It has no gap, and leaves out what a failover
// left behind.
type WAL struct {
	dir        string
	start, end LSN
	// history says where each of its timelines ends.
	history []postgres.Point
}

func (s Listing) wal(start, end LSN) WAL {
	return WAL{dir: walPath(s.ID, s.Major), start: start, end: end, history: s.history()}
}

func (w WAL) includes(segment postgres.Segment) bool {
	// The segment in which a timeline ends is read from its successor.
	i := slices.IndexFunc(w.history, func(end postgres.Point) bool { return segment.Number < end.LSN/postgres.SegmentBytes })
	return i >= 0 && w.history[i].Timeline == segment.Timeline &&
		segment.Number >= uint64(w.start)/postgres.SegmentBytes && segment.Number < uint64(w.end)/postgres.SegmentBytes
}

// Restorable is the WAL of a recovery window.
type Restorable struct {
	WAL WAL
	// Earliest is the end of its first backup.
	Earliest LSN
}

// Restorable returns each recovery window, oldest first.
func (s Listing) Restorable() (all []Restorable) {
	for _, r := range s.walRanges() {
		all = append(all, Restorable{WAL: s.wal(r.start, r.end), Earliest: r.backups[0].StopLSN})
	}
	return all
}

// Segments lists the segments of wal in order. It begins with the one before the first that was stored after since, and
// returns none if there is no such first.
func (c *Client) Segments(ctx context.Context, wal WAL, since time.Time) ([]StoredSegment, error) {
	list := segmentList{wal: wal, since: since}
	if err := c.listWAL(ctx, wal.dir, list.add); err != nil || !list.begun {
		return nil, err
	}
	return list.segments, nil
}

// segmentList collects the result of Segments, and keeps nothing else of a listing.
type segmentList struct {
	wal      WAL
	since    time.Time
	begun    bool
	segments []StoredSegment
}

// add takes files in the order of their names.
func (l *segmentList) add(name string, stored time.Time) {
	segment, ok := storedSegment(name)
	if n := len(l.segments); !ok || !l.wal.includes(segment) || n > 0 && l.segments[n-1].Segment == segment {
		return
	}
	if l.begun = l.begun || stored.After(l.since); !l.begun {
		l.segments = l.segments[:0]
	}
	l.segments = append(l.segments, StoredSegment{Segment: segment, Stored: stored, path: path.Join(l.wal.dir, name)})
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
