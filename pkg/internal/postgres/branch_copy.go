package postgres

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/filesync"
)

// BranchSource serves a backup from StartBranchBackup. An agentapi.BranchClient is one.
type BranchSource interface {
	Begin(context.Context) (agentapi.CloneStart, error)
	Read(context.Context, agentapi.CloneRead) (io.ReadCloser, error)
	Finish(ctx context.Context, id string) (io.ReadCloser, error)
}

// branchStallTimeout is how long a source may send nothing. Its checkpoint gets checkpointTimeouts times as long.
const branchStallTimeout = time.Minute

// watchProgress returns a context that ends unless progress is called now and then.
func watchProgress(ctx context.Context, first time.Duration) (_ context.Context, progress, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stall := time.AfterFunc(first, func() { cancel(errors.New("the copy made no progress")) })
	return ctx, func() { stall.Reset(branchStallTimeout) }, func() { stall.Stop(); cancel(nil) }
}

// CopyForBranch makes the data directory a base backup of from, ready for Recover. It copies only what the directory lacks,
// and calls begun once the source has answered.
func (in Instance) CopyForBranch(ctx context.Context, from BranchSource, begun func()) error {
	copying, progress, done := watchProgress(ctx, checkpointTimeouts*branchStallTimeout)
	defer done()
	start, err := from.Begin(copying)
	if err != nil {
		return cmp.Or(context.Cause(copying), err)
	}
	begun()
	if err := in.beginOverwrite(copying, start.Files); err != nil {
		return err
	}
	plan, err := filesync.Prune(copying, string(in.Data), in.withOwnWAL(start.Files), progress)
	if err != nil {
		return cmp.Or(context.Cause(copying), err)
	}
	totals, err := plan.Receive(copying, cloneStreams(), func(ctx context.Context, request agentapi.CloneRead) (io.ReadCloser, error) {
		request.ID = start.ID
		return from.Read(ctx, request)
	}, progress)
	if err != nil {
		return cmp.Or(context.Cause(copying), err)
	}
	in.Log.Info("Copied the source's files", "copiedBytes", totals.Copied, "keptBytes", totals.Kept)
	return in.FinishCopy(ctx, from, start.ID, func() error { return nil })
}

// FinishCopy ends the source's backup of that ID, and so makes a base backup of files that were copied in any way while
// it ran. It calls begun before it changes anything.
func (in Instance) FinishCopy(ctx context.Context, from BranchSource, id string, begun func() error) error {
	ctx, progress, done := watchProgress(ctx, branchStallTimeout)
	defer done()
	end, err := from.Finish(ctx, id)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer func() { _ = end.Close() }()
	if err := begun(); err != nil {
		return err
	}
	if location := in.Data.TablespaceOffVolume(); location != "" {
		return fmt.Errorf("the tablespace at %s is not on the volume", location)
	}
	if err := in.dropServerFiles(ctx); err != nil {
		return err
	}
	for archive := tar.NewReader(end); ; progress() {
		header, err := archive.Next()
		if err == nil {
			err = in.Data.extract(header.Name, archive)
		}
		if err != nil {
			return fmt.Errorf("reading the end of the backup: %w", cmp.Or(context.Cause(ctx), err))
		}
		if header.Name == controlPath {
			return nil
		}
	}
}

// dropServerFiles removes what a copy of a whole volume has, and a base backup must not.
func (in Instance) dropServerFiles(ctx context.Context) error {
	if err := in.EraseWAL(ctx); err != nil {
		return err
	}
	if err := in.resetWAL(); err != nil {
		return err
	}
	for _, name := range slices.Concat(omittedFiles, emptiedDirectories) {
		if err := os.RemoveAll(in.Data.path(name)); err != nil {
			return err
		}
	}
	for _, name := range append([]string{walName}, emptiedDirectories...) {
		if err := os.MkdirAll(in.Data.path(name), 0o700); err != nil {
			return err
		}
	}
	return nil
}

var walFileName = regexp.MustCompile(`^[0-9A-F]{8}([0-9A-F]{16}|[.]history)$`)

func (d DataDir) extract(name string, content io.Reader) error {
	dir, base := path.Split(name)
	if isWAL := dir == walName+"/" && walFileName.MatchString(base); !isWAL && name != labelPath && name != controlPath {
		return fmt.Errorf("it has the file %q", name)
	}
	file, err := os.OpenFile(d.path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
