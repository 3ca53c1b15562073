package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi/agentmeta"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// mountClaim gives all of the cluster's pods one directory, as a shared volume would.
func (c *cluster) mountClaim(name string) string {
	mounts := c.members[0].path("mounts")
	c.args = []string{"--repositories-dir", mounts}
	dir := filepath.Join(mounts, name)
	must(c.t, errors.Join(os.MkdirAll(dir, 0o755), chownToAgent(mounts), chownToAgent(dir)))
	return dir
}

func (p *pod) awaitSecondReport(what string, test func(agentapi.BackupReport) bool) {
	p.c.t.Helper()
	eventually(p.c.t, func() error {
		report, err := agentmeta.ReportOf(p.object())
		if report == nil || !test(report.SecondBackup) {
			return errors.Join(err, fmt.Errorf("want %s in the second repository, and %s reports %+v", what, p.name, report))
		}
		return nil
	})
}

// awaitKept waits until a member keeps between least and most segments for its repositories.
func (p *pod) awaitKept(least, most int) {
	p.c.t.Helper()
	eventually(p.c.t, func() error {
		kept, err := postgres.DataDir(p.path("volume/pgdata")).Unarchived()
		if len(kept) < least || len(kept) > most {
			return fmt.Errorf("%s keeps %d files, want %d to %d", p.name, len(kept), least, most)
		}
		return err
	})
}

// TestTwoRepositories has a bucket as the first repository, and a volume as the second. Each hangs in turn.
func TestTwoRepositories(t *testing.T) {
	config := testConfig(2)
	config.VolumeBytes = 512 << 20 // a quarter is 8 segments
	c, b := newCluster(t, config), newBucket(t)
	mount := c.mountClaim("nfs")
	inBucket, onVolume := b.repository(false), agentapi.Repository{Claim: "nfs", Path: "howdah", Encrypted: true}
	c.setBackup(agentapi.Backup{Repository: &inBucket, Second: &agentapi.SecondBackup{Repository: onVolume, RetentionDays: 30}}, b.credentials())
	c.start()
	p := c.settled()
	advance := func(segments int) {
		app, admin := p.app(), p.superuser()
		for range segments {
			c.write(app)
			c.sql(admin, "SELECT pg_switch_wal()")
		}
	}
	backUpToVolume := func(name string) {
		t.Helper()
		if got := p.tryBackup(agentapi.BackupRequest{ID: name, Name: name, Repository: agentapi.SecondRepository}); got.Backup == nil {
			t.Fatalf("the backup %s failed: %s", name, got.Failure)
		}
	}
	before := p.backUp("in-bucket", agentapi.BackupFull)

	// While the bucket hangs, the volume gets a backup, and members keep a little WAL for the bucket.
	b.hang()
	backUpToVolume("on-volume")
	advance(2)
	p.flush()
	p.awaitKept(2, 8)

	// Past the bound they let it go, and the bucket's window ends.
	advance(9)
	time.Sleep(time.Second) // times in the repository are whole seconds
	inGap, rowsInGap := time.Now(), slices.Clone(c.acknowledged)
	advance(1)
	p.flush()
	p.awaitBackupReport("a window that has ended", func(r agentapi.BackupReport) bool {
		return r.NeedsBackup && len(r.Windows) == 1 && r.Windows[0].To.Before(inGap)
	})
	for _, member := range c.members {
		member.awaitKept(0, 8)
	}

	// A new backup closes the gap.
	b.thaw()
	after := p.backUp("after-gap", agentapi.BackupFull)
	archive := p.awaitBackupReport("two windows", func(r agentapi.BackupReport) bool {
		return !r.NeedsBackup && len(r.Windows) == 2 && r.Windows[0].From.Equal(before.Finished) && r.Windows[1].From.Equal(after.Finished)
	}).Archive

	// Opening a pipe blocks, as opening a file on a hung mount does. That holds up neither a switchover nor the bucket.
	info := filepath.Join(mount, "howdah", c.namespace, clusterName, "archive", archive, "archive.info")
	must(t, os.Rename(info, filepath.Join(mount, "aside")))
	must(t, errors.Join(syscall.Mkfifo(info, 0o644), os.Link(info, filepath.Join(mount, "pipe"))))
	advance(1)
	_, err := p.client().Switchover(t.Context(), agentapi.SwitchoverRequest{Term: 1})
	must(t, err)
	c.awaitTerm(2)
	p = c.settled()
	advance(1)
	p.flush()

	// The volume catches up with no gap, from the WAL that the new primary kept for it as a standby.
	must(t, os.Rename(filepath.Join(mount, "aside"), info))
	if pipe, err := os.OpenFile(filepath.Join(mount, "pipe"), os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
		must(t, pipe.Close()) // this wakes those who wait, if any do
	}
	p.awaitKept(0, 0)
	p.awaitSecondReport("one window", func(r agentapi.BackupReport) bool { return len(r.Windows) == 1 && !r.NeedsBackup })
	check := agentapi.RestoreCheck{Archive: archive, Target: agentapi.RestoreTarget{Time: inGap}, Only: new(agentapi.FirstRepository)}
	if _, err := p.client().CheckRestore(t.Context(), check); err == nil || !strings.Contains(err.Error(), "outside the recoverable window") {
		t.Errorf("checking a time in the bucket's gap gives %v", err)
	}
	advance(1)
	c.others(p)[0].stop()
	p.stop()
	if report, err := agentmeta.ReportOf(p.object()); err != nil || !report.Backup.Complete || !report.SecondBackup.Complete {
		t.Errorf("after a clean stop the primary reports %+v (%v)", report, err)
	}

	restored := makeCluster(t, testConfig(1))
	restored.args, restored.acknowledged = c.args, rowsInGap
	restored.setBackup(agentapi.Backup{Restore: &agentapi.Restore{
		Repository: inBucket, Second: &onVolume, Namespace: c.namespace, Cluster: clusterName, Target: check.Target,
	}}, b.credentials())
	restored.start()
	primary := restored.settled()
	restored.awaitRows()
	primary.awaitBackupReport("a restore from the volume", func(r agentapi.BackupReport) bool {
		return r.Restored != nil && r.Restored.Location == "claim nfs/howdah"
	})
}

func TestRepositoryOnAVolume(t *testing.T) {
	c := newCluster(t, testConfig(1))
	c.mountClaim("another")
	backup := agentapi.Backup{Repository: &agentapi.Repository{Claim: "nfs"}}
	c.setBackup(backup, agentapi.StorageCredentials{})
	c.start()

	// A volume that is not mounted must not pass for one without backups.
	eventually(t, func() error {
		report, err := agentmeta.ReportOf(c.members[0].object())
		if report == nil || report.Problem == nil || !strings.Contains(report.Problem.Message, "does not mount claim nfs") {
			return errors.Join(err, fmt.Errorf("the member reports %+v", report))
		}
		return nil
	})
	mount := c.mountClaim("nfs")
	p := c.settled()
	base := p.backUp("first", agentapi.BackupFull)
	c.write(p.app())
	p.stop()
	manifests, err := filepath.Glob(filepath.Join(mount, c.namespace, clusterName, "backup", "*", base.Label, "backup.manifest"))
	if err != nil || len(manifests) != 1 {
		t.Fatalf("the volume has %q (%v)", manifests, err)
	}
	if info, err := os.Stat(manifests[0]); err != nil || info.Mode().Perm() != 0o640 {
		t.Errorf("want a file that the group can read, and others cannot: %v (%v)", info, err)
	}

	scratch := makeCluster(t, testConfig(1))
	lost := agentapi.Repository{Claim: "lost"}
	scratch.setBackup(agentapi.Backup{Repository: &lost, Second: &agentapi.SecondBackup{Repository: *backup.Repository}}, agentapi.StorageCredentials{})
	result := scratch.members[0].drill(c.namespace, append(c.args, "--repository=Second")...)
	if result.Failure != "" || result.Restored.Backup != base.Label || result.Restored.LastCommit.IsZero() {
		t.Errorf("the drill says %+v", result)
	}
}

// TestSecondRepositoryAddedUnderLoad has both repositories on volumes, each with its own retention.
func TestSecondRepositoryAddedUnderLoad(t *testing.T) {
	c := newCluster(t, testConfig(1))
	long, short := c.mountClaim("long"), c.mountClaim("short")
	backup := agentapi.Backup{Repository: &agentapi.Repository{Claim: "long"}, RetentionDays: 30}
	c.setBackup(backup, agentapi.StorageCredentials{})
	c.start()
	p := c.settled()
	full := func(repository agentapi.RepositoryName, name string) agentapi.BaseBackup {
		t.Helper()
		got := p.tryBackup(agentapi.BackupRequest{ID: name, Name: name, Kind: agentapi.BackupFull, Repository: repository})
		if got.Backup == nil {
			t.Fatalf("the backup %s failed: %s", name, got.Failure)
		}
		return *got.Backup
	}
	full(agentapi.FirstRepository, "oldest")

	// The primary must not take the WAL that it archives meanwhile for a sign that its volume has gone back in time.
	app, admin := p.app(), p.superuser()
	backup.Second = &agentapi.SecondBackup{Repository: agentapi.Repository{Claim: "short"}, RetentionDays: 1}
	c.setBackup(backup, agentapi.StorageCredentials{})
	for range 4 {
		c.write(app)
		c.sql(admin, "SELECT pg_switch_wal()")
	}
	expired := full(agentapi.SecondRepository, "oldest")
	folder := func(mount, kind string) string {
		return filepath.Join(mount, c.namespace, clusterName, kind, archiveID(c.record()))
	}
	hasFiles := func() (backup, wal bool) {
		_, err := os.Stat(filepath.Join(folder(short, "backup"), expired.Label))
		first := postgres.Segment{Timeline: 1, Number: uint64(expired.StartLSN) / postgres.SegmentBytes}
		segments, _ := filepath.Glob(filepath.Join(folder(short, "archive"), "*", "*", first.Name()+"-*")) // the pattern is valid
		return err == nil, len(segments) > 0
	}
	if backup, wal := hasFiles(); !backup || !wal {
		t.Fatalf("the volume has the backup: %t, and its WAL: %t", backup, wal)
	}

	// The last backup before the retention period is needed to restore to its start. Earlier ones are not.
	full(agentapi.FirstRepository, "old")
	full(agentapi.SecondRepository, "old")
	for _, mount := range []string{long, short} {
		for _, name := range []string{"backup.info", "backup.info.copy"} {
			list := filepath.Join(folder(mount, "backup"), name)
			content, err := os.ReadFile(list)
			must(t, err)
			aged := &bucket{objects: map[string]object{list: {content: content}}}
			aged.age(3 * 24 * time.Hour)
			must(t, os.WriteFile(list, aged.objects[list].content, 0o640))
		}
	}
	for repository, oldest := range map[agentapi.RepositoryName]string{agentapi.FirstRepository: "oldest", agentapi.SecondRepository: "old"} {
		full(repository, "new")
		if list, err := p.client().BackupsIn(t.Context(), repository); err != nil || list.Backups[0].Name != oldest {
			t.Errorf("%s has %+v (%v), want it to begin with %s", repository.Field(), list, err, oldest)
		}
	}
	if backup, wal := hasFiles(); backup || wal {
		t.Errorf("after expiry the volume has the backup: %t, and its WAL: %t", backup, wal)
	}
}
