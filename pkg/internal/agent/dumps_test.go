package agent

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

func (p *pod) listDumps(database string) (dumps []agentapi.Dump) {
	p.c.t.Helper()
	for _, answer := range p.askArchive(agentapi.ArchiveQuery{Dumps: &agentapi.DumpsQuery{Database: database}}) {
		dumps = append(dumps, *answer.Dump)
	}
	return dumps
}

func TestDumpsToASecondRepositoryOnAVolume(t *testing.T) {
	c, b := newCluster(t, testConfig(1)), newBucket(t)
	mount, inBucket := c.mountClaim("nfs"), b.repository(false)
	c.setBackup(agentapi.Backup{Repository: &inBucket, Second: &agentapi.SecondBackup{
		Repository: agentapi.Repository{Claim: "nfs"},
		Dumps:      &agentapi.Dumps{Databases: []string{"app"}, Schedule: "0 0 29 2 *", RetentionDays: 1},
	}}, b.credentials())
	c.start()
	p := c.settled()
	p.awaitSecondReport("a dump", func(r agentapi.BackupReport) bool { return !r.Dumps.Last.IsZero() })

	listed := p.askArchive(agentapi.ArchiveQuery{Repository: agentapi.SecondRepository, Dumps: &agentapi.DumpsQuery{}})
	if inFirst := p.listDumps(""); len(listed) != 1 || len(inFirst) > 0 || len(b.keys("logical_dumps")) > 0 {
		t.Fatalf("the second repository has %+v, and the first %+v", listed, inFirst)
	}
	dump := listed[0].Dump
	for since, want := range map[time.Time]int{dump.Time: 1, dump.Time.Add(time.Second): 0} {
		query := agentapi.ArchiveQuery{Repository: agentapi.SecondRepository, Dumps: &agentapi.DumpsQuery{Since: since}}
		if excerpt, err := p.client().ReadArchive(t.Context(), query); err != nil || len(excerpt.Dumps) != want {
			t.Errorf("since %s the agent lists %+v: %v", since, excerpt.Dumps, err)
		}
	}
	content, err := p.readArchive(agentapi.ArchiveQuery{Repository: agentapi.SecondRepository, Download: dump.ID})
	if err != nil || !bytes.HasPrefix(content, []byte("PGDMP")) || int64(len(content)) != dump.Bytes {
		t.Errorf("the download of %+v has %d bytes: %v", dump, len(content), err)
	}
	files, err := filepath.Glob(filepath.Join(mount, c.namespace, clusterName, "logical_dumps", "archive", dump.Archive, "*", dump.ID+".*"))
	if err != nil || len(files) != 2 {
		t.Errorf("the volume has %q (%v)", files, err)
	}

	// The dumps of earlier clusters of this name expire too, but not sooner than those meant them to.
	folder, _, _ := strings.Cut(b.keys("/archive/")[0], "/archive/")
	for day, description := range []string{`{"retentionDays": 36500}`, "of another passphrase", `{"retentionDays": 7}`} {
		key := fmt.Sprintf("%s/logical_dumps/archive/1-earlier/15-1/2020010%d%s", folder, day+1, dump.ID[8:])
		b.with(func() {
			b.objects[key+".000000"] = object{content: content, stored: time.Now()}
			b.objects[key+".json"] = object{content: []byte(description), stored: time.Now()}
		})
	}
	backup := c.config.Backup
	backup.Dumps = backup.Second.Dumps
	c.setBackup(backup, b.credentials())
	p.awaitBackupReport("a dump", func(r agentapi.BackupReport) bool { return r.Dumps.Last.Year() > 2020 })
	eventually(t, func() error {
		if left := b.keys("1-earlier"); len(left) != 4 || len(b.keys("1-earlier", "20200103")) > 0 {
			return fmt.Errorf("the earlier archive holds %q", left)
		}
		return nil
	})
	if all := p.listDumps(""); len(all) != 3 || all[0].Unreadable || !all[1].Unreadable || all[2].Database != "app" {
		t.Errorf("it lists %+v", all)
	}
}
