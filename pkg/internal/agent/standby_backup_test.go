package agent

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"syscall"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// stallBackup returns once a standby has begun a backup, and waits for its own checkpoint. resume lets it go on.
func (p *pod) stallBackup(standby *pod, name string) (resume func()) {
	c, admin := p.c, standby.superuser()
	c.t.Helper()
	checkpointer := c.sql(admin, "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
	standby.signal(checkpointer, syscall.SIGSTOP)
	eventually(c.t, func() error {
		progress, err := p.client().Backup(c.t.Context(), agentapi.BackupRequest{ID: "id-of-" + name, Name: name})
		waits := c.sql(admin, "SELECT query FROM pg_stat_activity WHERE application_name LIKE 'pgBackRest%'")
		if err == nil && (progress.Member != standby.name || waits != "checkpoint") {
			return fmt.Errorf("the backup stands at %+v, and %s runs %q", progress, standby.name, waits)
		}
		return err
	})
	return func() { standby.signal(checkpointer, syscall.SIGCONT) }
}

func TestBackupsOnStandbys(t *testing.T) {
	config := testConfig(3)
	config.MajorVersion = 17
	config.Settings = agentapi.Settings{Revision: "1", Parameters: map[string]string{"max_replication_slots": "300"}}
	c, b := newCluster(t, config), newBucket(t)
	repository := b.repository(true)
	c.setBackup(agentapi.Backup{Repository: &repository, RetentionDays: 1}, b.credentials())
	c.start()
	primary := c.settled()
	a, z, admin := c.others(primary)[0], c.others(primary)[1], primary.superuser()
	takenBy := func(backup agentapi.BaseBackup, member *pod, fromStandby bool) {
		t.Helper()
		if backup.Member != member.name || backup.FromStandby != fromStandby {
			t.Fatalf("want a backup from %s, and got %+v", member.name, backup)
		}
	}
	const addOrigins = `SELECT pg_replication_origin_advance('o' || n, '0/1'::pg_lsn + 0 * pg_replication_origin_create('o' || n)::int)
		FROM generate_series(%d, %d) n`
	c.sql(admin, fmt.Sprintf(addOrigins, 1, 40))
	junk := c.sql(admin, "CREATE TABLE junk AS SELECT 1; SELECT pg_relation_filepath('junk')")
	c.write(admin)

	// This is a change that the primary has written before the backup lists its files, and the standby only afterwards.
	const late = "volume/pgdata/pg_multixact/late"
	writeFiles(t, primary.dir, map[string][]byte{late: []byte("new")})
	writeFiles(t, z.dir, map[string][]byte{late: []byte("new")})
	writeFiles(t, a.dir, map[string][]byte{late: []byte("old")})
	takenBy(primary.backUp("first", agentapi.BackupFull), a, true)
	writeFiles(t, a.dir, map[string][]byte{late: []byte("new")})

	page := []byte(a.read("volume/pgdata/" + junk))
	page[len(page)/2]++
	writeFiles(t, a.dir, map[string][]byte{"volume/pgdata/" + junk: page})
	c.write(admin)
	second, rowsInSecond := primary.backUp("second", agentapi.BackupIncremental), slices.Clone(c.acknowledged)
	if takenBy(second, a, true); !second.Damaged {
		t.Errorf("the damaged page was not found: %+v", second)
	}

	// The other standby is asked now. A switchover ends its backup, and the next primary has it taken again.
	resume := primary.stallBackup(z, "third")
	_, err := primary.client().BackupTunnel(t.Context(), "", "")
	if refusal, ok := errors.AsType[*agentapi.RefusedError](err); !ok || refusal.Code != http.StatusForbidden {
		t.Errorf("the token without the ticket got %v", err)
	}
	_, err = primary.client().Switchover(t.Context(), agentapi.SwitchoverRequest{Term: 1, To: a.name})
	must(t, err)
	c.awaitTerm(2)
	resume()
	former := primary
	primary = c.settled()
	c.write(primary.app())
	third := primary.backUp("third", agentapi.BackupIncremental)
	if third.Timeline != 2 || !third.FromStandby {
		t.Errorf("after the switchover the backup is %+v", third)
	}

	// The primary takes over from a standby that dies, in the same attempt.
	lost := map[string]*pod{former.name: former, z.name: z}[third.Member]
	resume = primary.stallBackup(lost, "fourth")
	lost.kill()
	resume()
	fourth := primary.backUp("fourth", agentapi.BackupIncremental)
	if takenBy(fourth, primary, false); !fourth.Damaged {
		t.Errorf("the page that is damaged on the new primary was not found: %+v", fourth)
	}

	// The other standby's backup does not inherit that page, and the primary goes on reporting it.
	if fifth := primary.backUp("fifth", agentapi.BackupIncremental); !fifth.FromStandby || fifth.Damaged {
		t.Errorf("want a sound backup from a standby, and got %+v", fifth)
	}
	eventually(t, func() error {
		status, err := primary.client().Status(t.Context())
		report := status.Report.Backup
		if err == nil && (report.LastBackup.Name != "fifth" || report.DamagedBackup == nil || report.DamagedBackup.Name != "fourth") {
			return fmt.Errorf("the last backup is %+v, and the damaged one %+v", report.LastBackup, report.DamagedBackup)
		}
		return err
	})
	c.sql(primary.superuser(), fmt.Sprintf(addOrigins, 41, 70))
	c.write(primary.app())
	primary.flush()

	for name, tc := range map[string]struct {
		target  agentapi.RestoreTarget
		rows    []string
		origins string
	}{
		"a standby's incremental backup": {agentapi.RestoreTarget{Backup: "second"}, rowsInSecond, "40"},
		"the latest state":               {agentapi.RestoreTarget{}, c.acknowledged, "70"},
	} {
		t.Run(name, func(t *testing.T) {
			restored := newCluster(t, restoreConfig())
			restored.acknowledged = tc.rows
			restored.setBackup(agentapi.Backup{Restore: &agentapi.Restore{
				Repository: repository, Namespace: c.namespace, Cluster: clusterName, Target: tc.target,
			}}, b.credentials())
			restored.start()
			p := restored.settled()
			restored.awaitRows()
			if got := restored.sql(p.superuser(), "SELECT count(*) FROM pg_replication_origin_status"); got != tc.origins {
				t.Errorf("it has %s replication origins, want %s", got, tc.origins)
			}
			if got := p.read(late); got != "new" {
				t.Errorf("the file that the standby wrote late holds %q", got)
			}
		})
	}
}
