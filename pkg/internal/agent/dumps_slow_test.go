//go:build slow

package agent

import (
	"bytes"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// redate copies those of a dump's files that have the suffix, as if they had been stored on another day.
func (b *bucket) redate(id, when, suffix string) (copyID string) {
	copyID = when + id[len(when):]
	for _, key := range b.keys(id + suffix) {
		b.with(func() { b.objects[strings.Replace(key, id, copyID, 1)] = b.objects[key] })
	}
	return copyID
}

func TestDumps(t *testing.T) {
	c, b := newCluster(t, testConfig(1)), newBucket(t)
	repository := b.repository(true)
	backup := agentapi.Backup{Repository: &repository, RetentionDays: 1}
	dump := func(databases ...string) {
		backup.Dumps = &agentapi.Dumps{Databases: databases, Schedule: "0 0 29 2 *", RetentionDays: 30}
		c.setBackup(backup, b.credentials())
	}
	c.setBackup(backup, b.credentials())
	c.start()
	p := c.settled()
	admin := p.superuser()
	c.write(admin)
	// These rows do not compress, and so the dump has two parts.
	c.sql(admin, `CREATE ROLE auditor; GRANT SELECT ON rows TO auditor;
		CREATE UNLOGGED TABLE noise AS SELECT sha512(int4send(n)) FROM generate_series(1, 1050000) n`)
	const awkward = `it's a "-db=x"`
	c.sql(admin, `CREATE DATABASE "it's a ""-db=x""" TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'`)

	dump(awkward, "missing")
	report := p.awaitBackupReport("a problem", func(r agentapi.BackupReport) bool { return r.Dumps.Problem != nil })
	if !strings.Contains(report.Dumps.Problem.Message, `database "missing" does not exist`) || !report.Dumps.Last.IsZero() || report.Problem != nil {
		t.Errorf("it reports %+v and %+v", report, report.Dumps.Problem)
	}
	dump(awkward, "app")
	for deadline := time.Now().Add(10 * time.Minute); len(b.keys("logical_dumps", ".000001")) == 0 && time.Now().Before(deadline); {
		time.Sleep(time.Second) // a busy machine compresses slowly
	}
	p.awaitBackupReport("both dumps", func(r agentapi.BackupReport) bool { return !r.Dumps.Last.IsZero() && r.Dumps.Problem == nil })

	dumps := p.listDumps("")
	if len(dumps) != 2 || dumps[0].Database != awkward || dumps[0].Encoding != "LATIN1" || len(p.listDumps("app")) != 1 {
		t.Fatalf("it lists %+v", dumps)
	}
	small, app := dumps[0], dumps[1]
	if app.Parts != 2 || app.Major != 15 || app.Owner != "app" || !slices.Contains(app.Roles, "auditor") || app.DatabaseBytes < app.Bytes {
		t.Errorf("the dump is described as %+v", app)
	}
	b.with(func() {
		for key, o := range b.objects {
			if strings.Contains(key, "logical_dumps") && !bytes.HasPrefix(o.content, []byte("Salted__")) {
				t.Errorf("%s is not encrypted", key)
			}
		}
	})

	t.Run("it restores into a later major version", func(t *testing.T) {
		content, err := p.readArchive(agentapi.ArchiveQuery{Download: app.ID})
		must(t, err)
		config := testConfig(1)
		config.MajorVersion, config.Initdb.SQL = 18, []string{"CREATE ROLE auditor"}
		later := makeCluster(t, config)
		later.start()
		target := later.settled()
		cmd := unprivileged(exec.CommandContext(t.Context(), filepath.Join(programs(t, 18), "pg_restore"), "--exit-on-error",
			"--host", target.path("run"), "--username", "postgres", "--dbname", "app"))
		cmd.Dir, cmd.Stdin = target.dir, bytes.NewReader(content)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("pg_restore: %v: %s", err, out)
		}
		later.acknowledged = c.acknowledged
		later.awaitRows()
		if got := later.sql(target.superuser(), "SELECT count(*) FROM noise WHERE has_table_privilege('auditor', 'rows', 'SELECT')"); got != "1050000" {
			t.Errorf("it has %s rows", got)
		}
	})

	// A new primary goes on from what the repository holds. Only app's dump is older than the last time on the schedule.
	p.stop()
	old, leftover := b.redate(small.ID, "20200101", ""), b.redate(small.ID, "20200102", ".000000")
	lastOfDropped := b.redate(app.ID, "20200301", "")
	b.with(func() {
		maps.DeleteFunc(b.objects, func(key string, _ object) bool { return strings.Contains(key, app.ID) })
	})
	c.config.Databases, backup.Dumps = nil, nil
	c.setBackup(backup, b.credentials())
	c.start()
	c.settled()
	c.sql(p.superuserIn("postgres"), "DROP DATABASE app WITH (FORCE)")
	dump(awkward, "app")
	p.awaitBackupReport("the dropped database", func(r agentapi.BackupReport) bool {
		return r.Dumps.Problem != nil && r.Dumps.Last.Year() == 2020
	})
	if len(b.keys(old))+len(b.keys(leftover)) > 0 || len(b.keys(lastOfDropped)) != 3 || len(b.keys(small.ID[15:])) != 2 {
		t.Errorf("the repository holds %q", b.keys("logical_dumps"))
	}

	b.damage(b.keys(small.ID + ".000000")[0])
	_, err := p.readArchive(agentapi.ArchiveQuery{Download: small.ID})
	wantError(t, err, "is damaged in the repository")
}
