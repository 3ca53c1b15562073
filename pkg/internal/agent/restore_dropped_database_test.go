package agent

import (
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// droppedDatabase is an archive in which orders is dropped, and the times around that.
type droppedDatabase struct {
	namespace                    string
	bucket                       *bucket
	before, after, withinAnother time.Time
}

func archiveADropDatabase(t *testing.T) (d droppedDatabase) {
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
	d.before = time.Now()
	source.sql(admin, "DROP DATABASE orders WITH (FORCE)")
	d.after = time.Now()
	// This is what a DROP DATABASE does first.
	source.sql(admin, "CREATE DATABASE doomed")
	source.sql(admin, "UPDATE pg_database SET datconnlimit = -2 WHERE datname = 'doomed'")
	d.withinAnother = time.Now()
	for range 2 {
		source.write(admin)
		p.flush()
	}
	p.stop()

	d.namespace, d.bucket = source.namespace, b
	return d
}

// withSegments is the same, in a copy of the bucket with other segments.
func (d droppedDatabase) withSegments(t *testing.T, change func(key string, o object) (string, object)) droppedDatabase {
	d.bucket = d.bucket.copyFor(t, "", "")
	for _, key := range d.bucket.keys("/archive/", ".zst") {
		newKey, o := change(key, d.bucket.objects[key])
		delete(d.bucket.objects, key)
		d.bucket.objects[newKey] = o
	}
	return d
}

// unsearchable has uncompressed segments, which pgBackRest reads and Howdah does not.
func (d droppedDatabase) unsearchable(t *testing.T) droppedDatabase {
	return d.withSegments(t, func(key string, o object) (string, object) {
		content, err := zstd.DecodeTo(nil, o.content)
		must(t, err)
		return strings.TrimSuffix(key, ".zst"), object{content: content, stored: o.stored}
	})
}

func (d droppedDatabase) restore(t *testing.T, target time.Time) *cluster {
	c := newCluster(t, restoreConfig())
	c.setBackup(agentapi.Backup{Restore: &agentapi.Restore{
		Repository: d.bucket.repository(false), Namespace: d.namespace, Cluster: clusterName, Target: agentapi.RestoreTarget{Time: target},
	}}, d.bucket.credentials())
	c.start()
	return c
}

// wantRestored checks the content of orders, if it is there, and which databases are reported as invalid.
func (d droppedDatabase) wantRestored(t *testing.T, target time.Time, wantInvoices, wantInvalid string) {
	c := d.restore(t, target)
	restored := c.settled()
	c.acknowledged = []string{"1", "2"}
	c.awaitRows()
	invoices := ""
	if c.sql(restored.superuser(), "SELECT count(*) FROM pg_database WHERE datname = 'orders'") != "0" {
		invoices = c.sql(restored.superuserIn("orders"), "SELECT n FROM invoices")
	}
	report := restored.awaitBackupReport("its origin", func(r agentapi.BackupReport) bool { return r.Restored != nil })
	if invalid := strings.Join(report.Restored.InvalidDatabases, " "); invoices != wantInvoices || invalid != wantInvalid {
		t.Errorf("the invoices are %q, want %q. The invalid databases are %q, want %q", invoices, wantInvoices, invalid, wantInvalid)
	}
}

// PostgreSQL stops a replay only at the end of a transaction, and DROP DATABASE removes the files before it commits.
func TestRestoreToATimeBeforeADropDatabase(t *testing.T) {
	d := archiveADropDatabase(t)
	t.Run("it has the database", func(t *testing.T) { d.wantRestored(t, d.before, "7", "") })
	t.Run("it fails if the search does", func(t *testing.T) {
		c := d.unsearchable(t).restore(t, d.before)
		c.members[0].awaitProblem(agentapi.ReasonRestoreFailed, "a DROP DATABASE that may follow the target has been replayed")
	})
}
