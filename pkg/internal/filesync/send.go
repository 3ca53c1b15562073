package filesync

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// File is a file to send. It may change meanwhile.
type File interface {
	io.ReaderAt
	io.Closer
}

// bufferBytes is how much is read or sent with one system call.
const bufferBytes = 4 * chunkBytes

type sender struct {
	to       io.Writer
	open     func(path string) (File, error)
	digester digester
	// pending are the frames that have not been written yet.
	pending []byte
	content []byte
}

// Send answers a request. The receiver is told of any error, if it still listens.
func Send(ctx context.Context, to io.Writer, request agentapi.CloneRead, open func(path string) (File, error)) (err error) {
	s := sender{to: to, open: open, content: make([]byte, bufferBytes)}
	s.digester, err = newDigester(request.Key)
	for i := 0; i < len(request.Parts) && err == nil; i++ {
		err = s.sendPart(ctx, request.Parts[i])
	}
	if err != nil {
		message := err.Error()[:min(len(err.Error()), chunkBytes)]
		s.pending = append(appendHeader(s.pending, frameError, len(message)), message...)
	}
	return errors.Join(err, s.flush())
}

func (s *sender) flush() error {
	_, err := s.to.Write(s.pending)
	s.pending = s.pending[:0]
	return err
}

func (s *sender) sendPart(ctx context.Context, part agentapi.ClonePart) error {
	if !filepath.IsLocal(part.Path) || part.Offset < 0 || part.Offset%partBytes != 0 {
		return fmt.Errorf("%q at offset %d is not a part of a file in the directory", part.Path, part.Offset)
	}
	file, err := s.open(part.Path)
	if errors.Is(err, fs.ErrNotExist) {
		s.pending = appendHeader(s.pending, frameGone, 0)
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read

	digests := part.Digests
	for offset, more := part.Offset, true; more && offset < part.Offset+partBytes; offset += bufferBytes {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		n, err := file.ReadAt(s.content, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		more = n == bufferBytes
		for chunk := range slices.Chunk(s.content[:n], chunkBytes) {
			theirs := digests[:min(len(digests), digestBytes)]
			digests = digests[len(theirs):]
			s.addChunk(chunk, theirs)
		}
		if len(s.pending) >= bufferBytes {
			if err := s.flush(); err != nil {
				return err
			}
		}
	}
	s.pending = appendHeader(s.pending, frameEnd, 0)
	return nil
}

func (s *sender) addChunk(chunk, theirDigest []byte) {
	if len(theirDigest) > 0 && bytes.Equal(s.digester.append(nil, chunk), theirDigest) {
		s.pending = appendHeader(s.pending, frameSame, len(chunk))
	} else {
		s.pending = append(appendHeader(s.pending, frameData, len(chunk)), chunk...)
	}
}
