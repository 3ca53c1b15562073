package agent

import (
	"strings"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// PostgreSQL stops a replay only at the end of a transaction, and DROP DATABASE removes the files before it commits.
func TestRestoreToATimeBeforeADropDatabase(t *testing.T) {
	source, b := newCluster(t, restoreConfig()), newBucket(t)
	repository := b.repository(true)
	source.setBackup(agentapi.Backup{Repository: &repository, RetentionDays: 1}, b.credentials())
	source.start()
	p := source.settled()
	admin := p.superuser()
	source.sql(admin, "CREATE DATABASE orders")
	source.sql(p.superuserIn("orders"), "CREATE TABLE invoices AS SELECT 7 AS n")
	backup := p.backUp("first", agentapi.BackupFull)
	time.Sleep(time.Until(backup.Finished)) // that is rounded up

	source.write(admin)
	beforeACommit := time.Now()
	source.write(admin)
	p.flush()
	beforeTheDrop := time.Now()
	source.sql(admin, "DROP DATABASE orders WITH (FORCE)")
	afterTheDrop := time.Now()
	for range 3 {
		source.write(admin)
		p.flush()
	}

	restore := func(name string, target time.Time, rows, invoices string, searchFails bool) {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, restoreConfig())
			c.setBackup(agentapi.Backup{Restore: &agentapi.Restore{
				Repository: repository, Namespace: source.namespace, Cluster: clusterName, Target: agentapi.RestoreTarget{Time: target},
			}}, b.credentials())
			c.start()
			restored := c.settled()
			c.acknowledged = strings.Fields(rows)
			c.awaitRows()
			got := ""
			if c.sql(restored.superuser(), "SELECT count(*) FROM pg_database WHERE datname = 'orders'") != "0" {
				got = c.sql(restored.superuserIn("orders"), "SELECT n FROM invoices")
			}
			if got != invoices {
				t.Errorf("the invoices are %q, want %q", got, invoices)
			}
			if failed := strings.Contains(restored.logged(), "Cannot tell whether a DROP DATABASE"); failed != searchFails {
				t.Errorf("whether the search for a drop failed: %t", failed)
			}
		})
	}
	restore("no commit lies between the target and the drop", beforeTheDrop, "1 2", "7", false)
	restore("the target is after the drop", afterTheDrop, "1 2", "", false)
	b.with(func() {
		for key, o := range b.objects {
			o.stored = o.stored.Add(-time.Hour)
			b.objects[key] = o
		}
	})
	restore("the repository's clock is behind", beforeTheDrop, "1 2", "7", false)
	// The search begins at the last segment now, and replay does not get that far.
	segments := b.keys("/archive/", ".zst")
	b.damage(segments[len(segments)-1])
	restore("the search for a drop fails", beforeACommit, "1", "7", true)
}
