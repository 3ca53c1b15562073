package cli

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func TestRestoreFromAManifest(t *testing.T) {
	example, err := os.ReadFile("../../../manifests/examples/production.yaml")
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "orders.yaml")
	text := "\ufeff# Orders\n---\nkind: Secret\nmetadata: {name: orders}\n---\n" + string(example)
	if err := os.WriteFile(file, []byte(strings.ReplaceAll(text, "\n", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	run := func(args ...string) (cluster v1alpha1.PGCluster, err error) {
		var out bytes.Buffer
		command := newRestoreCommand()
		command.SetArgs(append(args, "--filename", file))
		command.SetOut(&out)
		command.SetErr(io.Discard)
		if err := command.Execute(); err != nil {
			return cluster, err
		}
		return cluster, yaml.UnmarshalStrict(out.Bytes(), &cluster)
	}

	copied, err := run("orders", "--time=2026-12-24 17:30:00.25+01", "--namespace=staging")
	if err != nil {
		t.Fatal(err)
	}
	want := &v1alpha1.Restore{
		Source: v1alpha1.RestoreSource{Archive: &v1alpha1.ArchiveSource{Namespace: "databases", Cluster: "orders", Repository: copied.Spec.Backup.Repository}},
		Target: v1alpha1.RestoreTarget{Time: "2026-12-24T17:30:00.25+01:00"},
	}
	if diff := cmp.Diff(want, copied.Spec.Bootstrap.Restore); diff != "" {
		t.Errorf("restore (-want +got):\n%s", diff)
	}
	if copied.Namespace != "staging" || copied.Name != "orders-restored" || copied.Spec.Expose.Ingress != nil || len(copied.Spec.Roles) != 2 {
		t.Errorf("the copy is %+v", copied)
	}
	if latest, err := run("orders"); err != nil || latest.Annotations[naming.AnnotationRestoreRequest] == "" || len(copied.Annotations) > 0 {
		t.Errorf("only the latest state differs from one request to the next: got %v and %v, %v", latest.Annotations, copied.Annotations, err)
	}
	if same, err := run("orders", "--name=orders"); err != nil || same.Spec.Expose.Ingress == nil {
		t.Errorf("under the same name: got %+v, %v", same.Spec.Expose, err)
	}
	for want, args := range map[string][]string{
		"ambiguous":              {"orders", "--time=2026-12-24 17:30:00"},
		"not a position":         {"orders", "--lsn=3000148"},
		"holds no PGCluster x":   {"x"},
		"none of the others can": {"orders", "--lsn=0/1", "--backup=b"},
	} {
		if _, err := run(args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
	}
}

func TestACopyTakesNoneOfItsSourcesAliases(t *testing.T) {
	specOf := func(text string) (spec v1alpha1.PGClusterSpec) {
		if err := yaml.UnmarshalStrict([]byte(text), &spec); err != nil {
			t.Fatal(err)
		}
		return spec
	}
	source := &v1alpha1.PGCluster{ObjectMeta: metav1.ObjectMeta{Name: "shop"}, Spec: specOf(`
backup: {}
expose: {aliases: [{name: shop-rw}]}
tls: {caSecretName: shop-ca, caSecretAliases: [shop-ca]}
roles:
  - {name: app, passwordSecretName: shop-app, secretAliases: [{name: shop-app}]}
  - {name: other, passwordSecretName: mine, secretAliases: [{name: old}]}
superuser: {passwordSecretName: admin, secretName: root, secretAliases: [{name: admin}]}`)}
	copied := must(restoredCluster(source, "copy", v1alpha1.RestoreTarget{})).Spec
	want := specOf(`{backup: {}, roles: [{name: app}, {name: other, passwordSecretName: mine}], superuser: {}}`)
	want.Bootstrap = copied.Bootstrap
	if diff := cmp.Diff(want, copied); diff != "" {
		t.Errorf("the copy (-want +got):\n%s", diff)
	}
}

func TestRestoreChecksTheWindow(t *testing.T) {
	at := func(hour int) metav1.Time { return metav1.NewTime(time.Date(2030, 1, 1, hour, 0, 0, 0, time.UTC)) }
	from := at(2)
	source := &v1alpha1.PGCluster{ObjectMeta: metav1.ObjectMeta{Name: "shop"}, Status: v1alpha1.PGClusterStatus{Backup: &v1alpha1.BackupStatus{
		Archive: "new", RecoverableFrom: &from, Gaps: []v1alpha1.RecoveryGap{{From: at(4), Until: at(6)}},
	}}}
	backup := func(name, archive, end string) v1alpha1.PGBackup {
		return v1alpha1.PGBackup{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.PGBackupSpec{ClusterRef: v1alpha1.LocalReference{Name: "shop"}},
			Status: v1alpha1.PGBackupStatus{Phase: v1alpha1.BackupCompleted, Archive: archive, EndLSN: end, CompletionTime: new(at(1))},
		}
	}
	backups := []v1alpha1.PGBackup{backup("earlier", "old", "0/100"), backup("first", "new", "1/0")}
	const window = "from 2030-01-01T02:00:00Z until now, but not from 2030-01-01T04:00:00Z until 2030-01-01T06:00:00Z"
	for _, tc := range []struct {
		goal                     v1alpha1.RestoreTarget
		chosen, archive, refusal string
	}{
		{archive: "new"},
		{goal: v1alpha1.RestoreTarget{Time: "2030-01-01T01:30:00Z"}, refusal: "for --archive: old"},
		{goal: v1alpha1.RestoreTarget{Time: "2030-01-01T01:30:00Z"}, chosen: "old", archive: "old"},
		{goal: v1alpha1.RestoreTarget{Time: "2030-01-01T00:30:00Z"}, chosen: "old", refusal: "from 2030-01-01T01:00:00Z"},
		{chosen: "mistyped", refusal: "no completed backup"},
		{goal: v1alpha1.RestoreTarget{Time: "2030-01-01T08:30:00+05:30"}, archive: "new"},
		{goal: v1alpha1.RestoreTarget{Time: "2030-01-01T01:59:59.9Z"}, refusal: window},
		{goal: v1alpha1.RestoreTarget{Time: "2030-01-01T05:00:00Z"}, refusal: window},
		{goal: v1alpha1.RestoreTarget{Time: "2030-01-01T09:00:00Z"}, refusal: window},
		{goal: v1alpha1.RestoreTarget{LSN: "1/a0"}, archive: "new"},
		{goal: v1alpha1.RestoreTarget{LSN: "0/FFFFFFFF"}, refusal: "oldest backup, 1/0"},
		{goal: v1alpha1.RestoreTarget{BackupRef: &v1alpha1.LocalReference{Name: "earlier"}}, archive: "old"},
		{goal: v1alpha1.RestoreTarget{BackupRef: &v1alpha1.LocalReference{Name: "other"}}, refusal: "no completed backup other"},
	} {
		archive, err := archiveFor(source, backups, tc.chosen, tc.goal, at(8).Time)
		if archive != tc.archive || (err != nil) != (tc.refusal != "") || err != nil && !strings.Contains(err.Error(), tc.refusal) {
			t.Errorf("%+v: got %q, %v", tc.goal, archive, err)
		}
	}
}

func TestRestoredVolumesAreAsLargeAsTheSourcesHaveGrown(t *testing.T) {
	source := &v1alpha1.PGCluster{
		Spec:   v1alpha1.PGClusterSpec{Backup: &v1alpha1.Backup{}, Storage: v1alpha1.Storage{Size: resource.MustParse("2Gi"), MaxSize: new(resource.MustParse("10Gi"))}},
		Status: v1alpha1.PGClusterStatus{Members: []v1alpha1.MemberStatus{{VolumeSize: new(resource.MustParse("6Gi"))}}},
	}
	if restored, err := restoredCluster(source, "copy", v1alpha1.RestoreTarget{}); err != nil || restored.Spec.Storage.Size.String() != "6Gi" {
		t.Errorf("got %+v, %v", restored, err)
	}
}

func TestAnArchiveWithoutPGBackupsIsLeftToTheRepository(t *testing.T) {
	source := &v1alpha1.PGCluster{Status: v1alpha1.PGClusterStatus{Backup: &v1alpha1.BackupStatus{Archive: "new"}}}
	source.Spec.Backup = &v1alpha1.Backup{}
	for _, tc := range []struct {
		archive          string
		replace          bool
		available        metav1.ConditionStatus
		leftToRepository bool
	}{
		{"old", false, metav1.ConditionFalse, true}, {"old", true, metav1.ConditionTrue, true},
		{"old", true, metav1.ConditionFalse, false}, {"new", false, metav1.ConditionTrue, false},
	} {
		source.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionAvailable, Status: tc.available}}
		o := restoreOptions{archive: tc.archive, replace: tc.replace}
		if got := o.leavesCheckToRepository(source, nil); got != tc.leftToRepository {
			t.Errorf("%+v: got %t", tc, got)
		}
	}
}
