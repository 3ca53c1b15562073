package pgbackrest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/pkg/internal/process"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// flushInterval is the pause between two flushes of the volume, which let the disk work while files are unpacked.
const flushInterval = 250 * time.Millisecond

// flushingInBulk calls write with a client that does not wait for the disk after each file, and then makes all that it
// wrote durable. A database can have 100,000 files, and pgBackRest has no option for this.
//
// Until it returns, a crash can leave any part of the files, even pg_control without the rest. So the caller must not take
// their presence for a complete restore.
func (c *Client) flushingInBulk(ctx context.Context, write func(*Client) error) error {
	// This is opened first, since it then learns of every later error, even one that another process has been told of.
	volume, err := os.Open(filepath.Dir(c.host.Data))
	if err != nil {
		return err
	}
	defer func() { _ = volume.Close() }()
	if !system.SyncFSReplacesFsync(volume) {
		return write(c)
	}
	written := make(chan error, 1)
	go func() {
		written <- write(c.startingWith(func(cmd *exec.Cmd) (child *process.Child, err error) {
			system.WithoutFsync(func() { child, err = process.Start(cmd) })
			return child, err
		}))
	}()
	var errFlush error
	for done := false; !done; {
		select {
		case err = <-written:
			done = true
		case <-time.After(flushInterval):
		}
		if err == nil && errFlush == nil && ctx.Err() == nil {
			errFlush = system.SyncFS(volume)
		}
	}
	if errFlush != nil {
		return errors.Join(err, fmt.Errorf("writing to the volume: %w", errFlush))
	}
	if err := cmp.Or(err, context.Cause(ctx)); err != nil {
		return err
	}
	return postgres.DataDir(c.host.Data).Sync() // a tablespace may lie on another volume
}
