package filesync

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// Fetch passes a request to Send, and returns the answer.
type Fetch func(context.Context, agentapi.CloneRead) (io.ReadCloser, error)

// Totals counts the bytes that were transferred, and those that were found to be there already.
type Totals struct{ Copied, Kept int64 }

// Receive carries out the plan with that many streams, each of which calls progress as it goes. It makes nothing durable.
func (p Plan) Receive(ctx context.Context, streams int, fetch Fetch, progress func()) (Totals, error) {
	batches := make(chan []part, len(p.batches))
	for _, batch := range p.batches {
		batches <- batch
	}
	close(batches)
	var copied, kept atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range streams {
		group.Go(func() error {
			r := receiver{dir: p.dir, progress: progress, buffer: make([]byte, writeBytes)}
			for batch := range batches {
				if err := r.receiveBatch(ctx, batch, fetch); err != nil {
					return err
				}
			}
			copied.Add(r.Copied)
			kept.Add(r.Kept)
			return nil
		})
	}
	err := group.Wait()
	return Totals{Copied: copied.Load(), Kept: kept.Load()}, err
}

type receiver struct {
	Totals
	dir      string
	progress func()
	buffer   []byte
}

func (r *receiver) receiveBatch(ctx context.Context, batch []part, fetch Fetch) error {
	request := agentapi.CloneRead{Key: make([]byte, keyBytes)}
	_, _ = rand.Read(request.Key) // it never fails
	digester, err := newDigester(request.Key)
	if err != nil {
		return err
	}
	for _, p := range batch {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		digests, err := r.digests(digester, p)
		if err != nil {
			return err
		}
		request.Parts = append(request.Parts, agentapi.ClonePart{Path: p.path, Offset: p.offset, Digests: digests})
	}
	answer, err := fetch(ctx, request)
	if err != nil {
		return err
	}
	defer func() { _ = answer.Close() }()
	for _, p := range batch {
		if err := r.receivePart(answer, p); err != nil {
			return fmt.Errorf("copying %s: %w", p.path, err)
		}
	}
	return nil
}

// digests leaves out what cannot be read, which is then written anew.
func (r *receiver) digests(digester digester, p part) (digests []byte, _ error) {
	if p.have == 0 {
		return nil, nil
	}
	file, err := os.Open(filepath.Join(r.dir, p.path))
	if err != nil {
		return nil, err
	}
	// After a failed write, the cache can hold the right data as if it were on the disk.
	err = system.DropCache(file, p.offset, partBytes)
	for done := int64(0); done < p.have && err == nil; done += bufferBytes {
		content := r.buffer[:min(p.have-done, bufferBytes)]
		if _, err := file.ReadAt(content, p.offset+done); err != nil {
			break
		}
		for chunk := range slices.Chunk(content, chunkBytes) {
			digests = digester.append(digests, chunk)
		}
		r.progress()
	}
	return digests, errors.Join(err, file.Close())
}

func (r *receiver) receivePart(answer io.Reader, p part) (err error) {
	file, err := openOutput(filepath.Join(r.dir, p.path), p)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	length, gone, err := r.receiveChunks(answer, file, p)
	switch {
	case err != nil:
		return err
	case p.whole && gone:
		return os.Remove(file.Name())
	case p.whole && length < p.size:
		return file.Truncate(length)
	case !p.whole && length < p.size:
		// The file has shrunk. It is padded, as by pg_basebackup, since other streams may have copied what came after it.
		_, err = file.WriteAt(make([]byte, p.size-length), p.offset+length)
		return err
	case length >= bufferBytes:
		system.StartWriteback(file.File, p.offset, length)
	}
	return nil
}

// receiveChunks returns the length of the sender's part.
func (r *receiver) receiveChunks(answer io.Reader, file io.WriterAt, p part) (length int64, gone bool, _ error) {
	// Chunks that follow each other are written together. pending ends at length.
	pending := r.buffer[:0]
	for {
		kind, n, err := readHeader(answer)
		if err != nil {
			return 0, false, err
		}
		r.progress()
		if n > chunkBytes || kind != frameError && length+n > partBytes || kind == frameSame && length+n > p.have {
			return 0, false, errors.New("the source sent a chunk that does not fit")
		}
		if len(pending) > 0 && (kind != frameData || len(pending)+int(n) > cap(pending)) {
			if _, err := file.WriteAt(pending, p.offset+length-int64(len(pending))); err != nil {
				return 0, false, err
			}
			pending = pending[:0]
		}
		switch kind {
		case frameData:
			pending = pending[:len(pending)+int(n)]
			if _, err := io.ReadFull(answer, pending[len(pending)-int(n):]); err != nil {
				return 0, false, err
			}
			r.Copied += n
		case frameSame:
			r.Kept += n
		case frameEnd, frameGone:
			return length, kind == frameGone, nil
		case frameError:
			message, _ := io.ReadAll(io.LimitReader(answer, n)) // a part of it is better than none
			return 0, false, fmt.Errorf("at the source: %s", message)
		default:
			return 0, false, fmt.Errorf("the source sent a frame of the unknown kind %d", kind)
		}
		length += n
	}
}
