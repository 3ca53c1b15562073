package agent

import (
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// PostgreSQL stops a replay only at the end of a transaction, and DROP DATABASE removes the files before it commits.
func TestRestoreToATimeBeforeADropDatabase(t *testing.T) {
	source, b := newCluster(t, restoreConfig()), newBucket(t)
	repository := b.repository(false)
	source.setBackup(agentapi.Backup{Repository: &repository, RetentionDays: 1}, b.credentials())
	source.start()
	p := source.settled()
	admin := p.superuser()
	source.sql(admin, "CREATE DATABASE orders")
	source.sql(p.superuserIn("orders"), "CREATE TABLE invoices AS SELECT 7 AS n")
	backup := p.backUp("first", agentapi.BackupFull)
	time.Sleep(time.Until(backup.Finished)) // that is rounded up

	source.write(admin)
	source.write(admin)
	p.flush()
	beforeTheDrop := time.Now()
	source.sql(admin, "DROP DATABASE orders WITH (FORCE)")
	afterTheDrop := time.Now()
	// This is what a DROP DATABASE does first.
	source.sql(admin, "CREATE DATABASE doomed")
	source.sql(admin, "UPDATE pg_database SET datconnlimit = -2 WHERE datname = 'doomed'")
	withinADrop := time.Now()
	for range 2 {
		source.write(admin)
		p.flush()
	}
	p.stop()

	// changed is a copy of the bucket with other segments.
	changed := func(change func(key string, o object) (string, object)) *bucket {
		other := b.copyFor(t, "", "")
		for _, key := range other.keys("/archive/", ".zst") {
			newKey, o := change(key, other.objects[key])
			delete(other.objects, key)
			other.objects[newKey] = o
		}
		return other
	}
	behind := changed(func(key string, o object) (string, object) {
		return key, object{content: o.content, stored: o.stored.Add(-time.Hour)}
	})
	// pgBackRest reads these, and Howdah does not.
	uncompressed := changed(func(key string, o object) (string, object) {
		content, err := zstd.DecodeTo(nil, o.content)
		must(t, err)
		return strings.TrimSuffix(key, ".zst"), object{content: content, stored: o.stored}
	})

	for name, tc := range map[string]struct {
		bucket            *bucket
		target            time.Time
		invoices, invalid string
		fails             bool
	}{
		"no commit lies between the target and the drop": {bucket: b, target: beforeTheDrop, invoices: "7"},
		"the repository's clock is behind":               {bucket: behind, target: beforeTheDrop, invoices: "7"},
		"the target is within another drop":              {bucket: b, target: withinADrop, invalid: "doomed"},
		"the search fails, and was not needed":           {bucket: uncompressed, target: afterTheDrop},
		"the search fails, and was needed":               {bucket: uncompressed, target: beforeTheDrop, fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, restoreConfig())
			c.setBackup(agentapi.Backup{Restore: &agentapi.Restore{
				Repository: tc.bucket.repository(false), Namespace: source.namespace, Cluster: clusterName,
				Target: agentapi.RestoreTarget{Time: tc.target},
			}}, tc.bucket.credentials())
			c.start()
			if tc.fails {
				c.members[0].awaitProblem(agentapi.ReasonRestoreFailed, "a DROP DATABASE that may follow the target has been replayed")
				return
			}
			restored := c.settled()
			c.acknowledged = []string{"1", "2"}
			c.awaitRows()
			invoices := ""
			if c.sql(restored.superuser(), "SELECT count(*) FROM pg_database WHERE datname = 'orders'") != "0" {
				invoices = c.sql(restored.superuserIn("orders"), "SELECT n FROM invoices")
			}
			report := restored.awaitBackupReport("its origin", func(r agentapi.BackupReport) bool { return r.Restored != nil })
			if invalid := strings.Join(report.Restored.InvalidDatabases, " "); invoices != tc.invoices || invalid != tc.invalid {
				t.Errorf("the invoices are %q, want %q. The invalid databases are %q, want %q", invoices, tc.invoices, invalid, tc.invalid)
			}
		})
	}
}
