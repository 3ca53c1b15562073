package pgcluster

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

func TestDumps(t *testing.T) {
	f := archiving(t)
	f.editCluster(func(c *v1alpha1.PGCluster) {
		c.Spec.TimeZone = "Europe/Berlin"
		c.Spec.Backup.Dumps = &v1alpha1.Dumps{Databases: []string{"orders"}, Schedule: "0 1 * * *", RetentionDays: 90}
	})
	f.expectBackupCondition("DumpsDegraded", v1alpha1.ReasonArchivingUnsupported, "with dumps. Run: howdah restart")
	want := &agentapi.Dumps{Databases: []string{"orders"}, Schedule: "0 1 * * *", TimeZone: "Europe/Berlin", RetentionDays: 90}
	if diff := cmp.Diff(want, f.config().Backup.Dumps); diff != "" {
		t.Errorf("agents are told (-want +got):\n%s", diff)
	}

	f.editReport(m0, func(r *agentapi.Report) { r.StorageVersion = agentapi.StorageVersion })
	taken := f.time.Now().Add(-time.Hour)
	expectLast := func(want time.Time, reason, text string) {
		t.Helper()
		last := f.expectBackupCondition("DumpsDegraded", reason, text).Backup.LastDumpTime
		if (last == nil) != want.IsZero() || last != nil && !last.Time.Equal(want) {
			t.Errorf("lastDumpTime is %v, want %v", last, want)
		}
	}
	f.reportBackup(func(r *agentapi.BackupReport) { r.Dumps = agentapi.DumpReport{Listed: true, Last: taken} })
	expectLast(taken, "", "")

	// A primary that cannot list the dumps does not take back what is known of them.
	f.reportBackup(func(r *agentapi.BackupReport) {
		r.Dumps = agentapi.DumpReport{Problem: &consensus.Problem{Reason: agentapi.ReasonDumpFailing, Message: "it cannot list"}}
	})
	expectLast(taken, string(agentapi.ReasonDumpFailing), "it cannot list")
	f.expectBackupCondition("BackupDegraded", "", "")
	f.reportBackup(func(r *agentapi.BackupReport) { r.Dumps = agentapi.DumpReport{Listed: true} })
	expectLast(time.Time{}, "", "")

	f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Backup.Dumps.Schedule = "0 25 * * *" })
	f.expectBackupCondition("Stalled", v1alpha1.ReasonInvalidSpec, "spec.backup.dumps.schedule")
	f.editCluster(func(c *v1alpha1.PGCluster) {
		c.Spec.Backup.Dumps.Schedule, c.Spec.Backup.Dumps.Databases = "0 1 * * *", []string{"orders", "template0"}
	})
	f.expectBackupCondition("Stalled", v1alpha1.ReasonInvalidSpec, "spec.backup.dumps.databases[1]")
}
