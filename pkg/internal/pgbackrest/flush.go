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

	"github.com/howdah-operator/howdah/pkg/internal/process"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// flushInterval is the pause between two flushes of the volume, which let the disk work while files are unpacked.
const flushInterval = 250 * time.Millisecond

// flushingInBulk calls write with a client that does not wait for the disk after each file, and then makes all that it
// wrote durable. A database can have 100,000 files, and pgBackRest has no option for this.
func (c *Client) flushingInBulk(ctx context.Context, write func(*Client) error) error {
	if !system.SyncFSReportsErrors() {
		return write(c)
	}
	// This is opened first, since it then learns of every later error, even one that another process has been told of.
	volume, err := os.Open(filepath.Dir(c.host.Data))
	if err != nil {
		return err
	}
	defer func() { _ = volume.Close() }()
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
	return flushTablespaces(c.host.Data)
}

// flushTablespaces is for those that lie on another volume.
func flushTablespaces(data string) error {
	dir := filepath.Join(data, "pg_tblspc")
	links, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, link := range links {
		location, err := os.Open(filepath.Join(dir, link.Name()))
		if err != nil {
			return err
		}
		if err := errors.Join(system.SyncFS(location), location.Close()); err != nil {
			return fmt.Errorf("writing to tablespace %s: %w", link.Name(), err)
		}
	}
	return nil
}
