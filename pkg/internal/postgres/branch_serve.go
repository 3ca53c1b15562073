package postgres

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
)

// CheckpointForBackup makes a checkpoint on a primary, and returns where its WAL ends after that.
func (in Instance) CheckpointForBackup(ctx context.Context) (lsn uint64, _ error) {
	session, err := in.Connect(ctx)
	if err != nil {
		return 0, err
	}
	defer session.Close()
	if err := session.exec(ctx, "CHECKPOINT"); err != nil {
		return 0, err
	}
	progress, err := session.Progress(ctx)
	return progress.LSN, err
}

// StartBranchBackup starts a base backup for a copy that cannot stream. The server keeps the WAL for it until Close, in a
// temporary slot. A standby first replays the WAL up to after.
func (in Instance) StartBranchBackup(ctx context.Context, after uint64) (*BaseBackup, error) {
	session, err := in.Connect(ctx)
	if err != nil {
		return nil, err
	}
	b := &BaseBackup{data: in.Data, session: session, listed: map[string]bool{}}
	progress, err := session.Progress(ctx)
	if err == nil {
		// A name with Howdah's prefix would pass for a member's.
		err = session.exec(ctx, `SELECT FROM pg_create_physical_replication_slot($1, true, true)`, "branch_"+strings.ToLower(rand.Text()))
	}
	if err == nil {
		_, err = b.begin(ctx, progress.InRecovery, after)
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// BackupEnd is what makes the files of a branch's backup consistent.
type BackupEnd struct {
	data           DataDir
	wal            []string
	label, control []byte
}

// StopForBranch is Stop for a backup from StartBranchBackup. The result can be written until Close.
func (b *BaseBackup) StopForBranch(ctx context.Context) (BackupEnd, error) {
	stopped, err := b.Stop(ctx)
	if err != nil {
		return BackupEnd{}, err
	}
	// A standby's backup may end long before what it has replayed. The branch should get that too.
	b.mu.Lock()
	progress, err := b.session.Progress(ctx)
	b.mu.Unlock()
	if err != nil {
		return BackupEnd{}, err
	}
	end := BackupEnd{data: b.data, label: []byte(stopped.Label), control: stopped.Control}
	for timeline := uint32(2); timeline <= b.timeline; timeline++ {
		if name := HistoryName(timeline); b.data.has(path.Join(walName, name)) {
			end.wal = append(end.wal, name)
		}
	}
	for number := b.start / SegmentBytes; number*SegmentBytes < max(stopped.LSN, progress.LSN); number++ {
		name := Segment{Timeline: b.timeline, Number: number}.Name()
		switch {
		case b.data.has(path.Join(walName, name)):
			end.wal = append(end.wal, name)
		case number*SegmentBytes < stopped.LSN:
			return BackupEnd{}, fmt.Errorf("it lacks the WAL segment %s, after a failover or too many writes during the copy", name)
		default:
			return end, nil
		}
	}
	return end, nil
}

// Write writes the tar archive that Instance.FinishCopy reads.
func (e BackupEnd) Write(to io.Writer) error {
	archive := tar.NewWriter(to)
	add := func(name string, content []byte) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(content))}); err != nil {
			return err
		}
		_, err := archive.Write(content)
		return err
	}
	for _, name := range e.wal {
		if err := addFile(archive, path.Join(walName, name), e.data.path(walName, name)); err != nil {
			return err
		}
	}
	if err := add(labelPath, e.label); err != nil {
		return err
	}
	if err := add(controlPath, e.control); err != nil {
		return err
	}
	return archive.Close()
}

func addFile(archive *tar.Writer, name, from string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.CopyN(archive, file, info.Size())
	return err
}
