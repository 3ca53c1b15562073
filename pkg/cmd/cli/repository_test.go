package cli

import (
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

func TestRestoreFromEitherRepository(t *testing.T) {
	at := func(hour int) *metav1.Time { return new(metav1.Date(2030, 1, 1, hour, 0, 0, 0, time.UTC)) }
	on := func(claim string) v1alpha1.Repository {
		return v1alpha1.Repository{Volume: &v1alpha1.VolumeRepository{ClaimName: claim}}
	}
	source := &v1alpha1.PGCluster{}
	source.Spec.Backup = &v1alpha1.Backup{Repository: on("first"), Second: &v1alpha1.SecondBackup{Repository: on("second")}}
	source.Status.Backup = &v1alpha1.BackupStatus{Archive: "7-a", RecoverableFrom: at(2), RecoverableUntil: at(4)}
	source.Status.SecondBackup = &v1alpha1.BackupStatus{Archive: "7-a", RecoverableFrom: at(3)}
	backups := []v1alpha1.PGBackup{{
		ObjectMeta: metav1.ObjectMeta{Name: "offsite"}, Spec: v1alpha1.PGBackupSpec{Repository: v1alpha1.RepositorySecond},
		Status: v1alpha1.PGBackupStatus{Phase: v1alpha1.BackupCompleted, Archive: "7-a"},
	}}
	for goal, want := range map[v1alpha1.RestoreTarget]string{
		{}:                             "second",
		{Time: "2030-01-01T06:00:00Z"}: "first second",
		{Time: "2030-01-01T01:00:00Z"}: "",
		{BackupRef: &v1alpha1.LocalReference{Name: "offsite"}}: "second",
	} {
		_, targets, err := archiveAmong(source, resources.BackupTargets(source), backups, "", goal, at(8).Time)
		var got []string
		for _, target := range targets {
			got = append(got, target.Repository.Volume.ClaimName)
		}
		if strings.Join(got, " ") != want || (err != nil) != (want == "") {
			t.Errorf("%+v is restored from %q (%v), want %q", goal, got, err, want)
		}
	}
	for claim, behind := range map[string]bool{"first": true, "second": false} {
		restore := &v1alpha1.Restore{Source: v1alpha1.RestoreSource{Archive: &v1alpha1.ArchiveSource{Repository: on(claim)}}}
		if got := behindWindow(source, restore); (got != nil) != behind {
			t.Errorf("replacing the cluster from %s is held up by %+v", claim, got)
		}
	}
}

func TestWhyAndTheFleetKnowBothRepositories(t *testing.T) {
	w := healthyWorld("backup: {repository: {gcs: {bucket: a}}, second: {repository: {gcs: {bucket: b}}}}")
	w.cluster.Status.Conditions = append(w.cluster.Status.Conditions,
		health.Condition("BackupDegraded", true, string(agentapi.ReasonArchivingFailing), "It is down"))
	w.sync()
	w.cluster.Status.Backup = &v1alpha1.BackupStatus{}
	w.cluster.Status.SecondBackup = &v1alpha1.BackupStatus{RecoverableFrom: new(ago(72 * time.Hour)), LastBackupTime: new(ago(9 * time.Hour))}
	notes := decode[inspect.Explanation](t, w.run("", "why", "shop", "-o", "json")).Notes
	if !slices.Contains(notes, "The latest commits can still be restored, but only from spec.backup.second.repository") {
		t.Errorf("why notes %q", notes)
	}
	if fleet := w.run("", "status"); !strings.Contains(fleet.stdout, "never, 9h ago") {
		t.Errorf("the fleet is:\n%s", fleet.stdout)
	}
}
