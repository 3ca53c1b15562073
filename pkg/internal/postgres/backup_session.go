package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/filesync"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// replayTimeout is how long a standby gets to replay what a clone asks for. One that lags more is a poor source.
const replayTimeout = 10 * time.Second

// BaseBackup is a running server's side of a clone: the time between pg_backup_start and pg_backup_stop. Whatever is read
// from its files in that time becomes consistent by replay. It is safe for concurrent use.
type BaseBackup struct {
	data      DataDir
	start     uint64
	timeline  uint32
	checksums bool
	// listed has the paths of the backup's files. Nothing else can be read.
	listed map[string]bool

	mu      sync.Mutex
	session *Session
}

// StartBaseBackup checks that the server is what the request says, starts a backup, and lists its files.
func (in Instance) StartBaseBackup(ctx context.Context, request agentapi.CloneRequest) (*BaseBackup, agentapi.CloneStart, error) {
	session, err := in.Connect(ctx)
	if err != nil {
		return nil, agentapi.CloneStart{}, err
	}
	b := &BaseBackup{data: in.Data, session: session, listed: map[string]bool{}}
	var start agentapi.CloneStart
	found, err := b.begin(ctx, request.Standby, request.After)
	if err == nil {
		err = Source{Identity: Identity{SystemID: request.SystemID, Timeline: request.Timeline}}.is(found)
	}
	if err == nil {
		start, err = in.ListFiles(b)
	}
	if err != nil {
		b.Close()
		return nil, agentapi.CloneStart{}, err
	}
	return b, start, nil
}

// ListFiles lets Send read the backup's files. It must be called before any other goroutine has the backup.
func (in Instance) ListFiles(b *BaseBackup) (agentapi.CloneStart, error) {
	files, err := in.backupFiles()
	for _, file := range files {
		b.listed[file.Path] = !file.Dir && file.Link == ""
	}
	return agentapi.CloneStart{LSN: b.start, Files: files}, err
}

// begin starts the backup once the server has the WAL up to after. It returns what the backup is of.
func (b *BaseBackup) begin(ctx context.Context, standby bool, after uint64) (found Identity, _ error) {
	// A standby's backup starts at the last checkpoint that it has replayed, and the primary must still have that WAL.
	replayed, err := poll(ctx, replayTimeout, func(ctx context.Context) (bool, error) {
		progress, err := b.session.Progress(ctx)
		if err == nil && progress.InRecovery != standby {
			return false, errors.New("it no longer has the role for which it was chosen")
		}
		return progress.LSN >= after, err
	})
	if err != nil {
		return found, err
	}
	if !replayed {
		return found, errors.New("its replay lags behind the primary")
	}
	conn := b.session.conn
	if err := conn.QueryRow(ctx, `SELECT (pg_backup_start('howdah clone', true) - '0/0')::int8`).Scan(&b.start); err != nil {
		return found, err
	}
	var systemID int64
	err = conn.QueryRow(ctx, `SELECT system_identifier, timeline_id::int8, current_setting('data_checksums') = 'on'
			AND current_setting('block_size') = '8192' AND current_setting('segment_size') = '1GB'
		FROM pg_control_system(), pg_control_checkpoint()`).Scan(&systemID, &found.Timeline, &b.checksums)
	if err != nil {
		return found, err
	}
	found.SystemID = fmt.Sprint(uint64(systemID))
	b.timeline = found.Timeline
	return found, nil
}

// Send answers a request for parts of its files.
func (b *BaseBackup) Send(ctx context.Context, to io.Writer, request agentapi.CloneRead) error {
	return filesync.Send(ctx, to, request, func(name string) (filesync.File, error) {
		if !b.listed[name] {
			return nil, fmt.Errorf("%q is not a file of the base backup", name)
		}
		file, err := os.Open(b.data.path(name))
		if err != nil {
			return nil, err
		}
		if first, ok := firstPageOf(name); ok && b.checksums {
			return checkedFile{File: file, firstPage: first, backupStart: b.start}, nil
		}
		return file, nil
	})
}

// Stop ends the backup, once all files have been read. It fails if the server was restarted or promoted meanwhile.
func (b *BaseBackup) Stop(ctx context.Context) (end agentapi.CloneEnd, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	// A standby's control file says from where its copy is consistent, so it is read after all the others.
	if end.Control, err = b.data.readControlFile(); err != nil {
		return end, err
	}
	err = b.session.conn.QueryRow(ctx, `SELECT (lsn - '0/0')::int8, labelfile FROM pg_backup_stop(false)`).Scan(&end.LSN, &end.Label)
	return end, err
}

// Close abandons the backup, unless it was stopped.
func (b *BaseBackup) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.session.Close()
}

// readControlFile reads until it gets the same twice, since a read during the server's write can be torn.
func (d DataDir) readControlFile() ([]byte, error) {
	for last := []byte(nil); ; {
		content, err := system.ReadFile(d.path(controlPath))
		if err != nil || bytes.Equal(content, last) {
			return content, err
		}
		last = content
	}
}
