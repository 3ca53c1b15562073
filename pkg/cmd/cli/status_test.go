package cli

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func TestStatus(t *testing.T) {
	var all transcript
	w := healthyWorld("backup: {repository: {gcs: {bucket: b}}}")
	w.cluster.Status.Backup = &v1alpha1.BackupStatus{
		RecoverableFrom: new(ago(72 * time.Hour)), LastBackupTime: new(ago(9 * time.Hour)), NextBackupTime: new(ago(-15 * time.Hour)),
		Gaps: []v1alpha1.RecoveryGap{{From: ago(40 * time.Hour), Until: ago(33 * time.Hour)}},
	}
	w.event(w.cluster, corev1.EventTypeNormal, "PrimaryChanged", "shop-main-0 is the primary of term 1, because the cluster was created (Created)", time.Hour)
	all.add("healthy", w.run("", "status", "shop"))
	all.add("as YAML", healthyWorld("members: 2").run("", "status", "pgcluster/shop", "-o", "yaml"))
	all.add("the fleet", w.run("", "status"))

	w.stopOperator()
	w.losePrimary()
	all.add("a failover with no operator", w.run("", "status", "shop"))
	all.add("the fleet then", w.run("", "status"))

	w = healthyWorld("members: 1")
	delete(w.lag, m0)
	all.add("the only node has just died", w.run("", "status", "shop"))

	w = healthyWorld("standby: {server: {host: old, secretName: old}}")
	all.add("a standby cluster", w.run("", "status", "shop"))

	for _, resource := range []string{"secrets", "leases", "pgclusters"} {
		w = healthyWorld()
		w.forbidden = []string{resource}
		all.add("no right to "+resource, w.run("", "status", "shop"))
	}
	w = healthyWorld()
	w.forbidden, w.replayLag = []string{"pods/exec"}, map[string]consensus.LSN{m1: 12 << 20}
	all.add("no right to exec, a standby that does not replay, and an agent of v0.1.0", w.run("", "status", "shop"))
	all.add("no such cluster", healthyWorld().run("", "status", "shoe"))
	all.compare(t, "status")
}

func TestStatusShowsAnUpgradesWarnings(t *testing.T) {
	w := healthyWorld()
	w.cluster.Status.Upgrade = &v1alpha1.UpgradeStatus{
		Phase: v1alpha1.UpgradeCompleted, FromVersion: 16, ToVersion: 17,
		Warnings: []v1alpha1.Problem{{Reason: "UnicodeChanged", Message: "REINDEX app.public.folded"}},
	}
	w.expect(t, "status shop", `^Upgrade +REINDEX app\.public\.folded$`, "!Completed")
}

func TestWatchPrintsChangesAndOutlastsErrors(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	answers := []string{"a", "a", "", "", "b"}
	read := func(context.Context) (printable, error) {
		if len(answers) == 0 {
			cancel()
			return nil, ctx.Err()
		}
		namespace := answers[0]
		if answers = answers[1:]; namespace == "" {
			return nil, errors.New("away")
		}
		return &inspect.Fleet{Namespace: namespace}, nil
	}
	always := make(chan time.Time)
	close(always)
	var out strings.Builder
	err := (&statusOptions{output: formatYAML}).follow(ctx, &out, &out, always, read)
	want := "clusters: null\nnamespace: a\noperator: \"\"\nError: away\n---\nclusters: null\nnamespace: b\noperator: \"\"\n"
	if err != nil || out.String() != want {
		t.Errorf("got %v and:\n%s", err, &out)
	}
}

func TestATerminalGetsColourAndParagraphs(t *testing.T) {
	var out strings.Builder
	screen.Screen{Out: &out, Colour: true, Width: 34}.Paragraph(screen.Plain.Of("Fix "), screen.Bad.Of("Thirty columns are left for these \x1b[2Jwords"))
	if want := "Fix \x1b[31mThirty columns are left for\x1b[0m\n    \x1b[31mthese \ufffd[2Jwords\x1b[0m\n"; out.String() != want {
		t.Errorf("got %q", &out)
	}
}

func TestWhy(t *testing.T) {
	var all transcript
	all.add("healthy", healthyWorld().run("", "why", "shop"))

	w := healthyWorld()
	w.stopOperator()
	w.losePrimary()
	all.add("a dead node, and no operator", w.run("", "why", m0))

	w = healthyWorld()
	w.reports[m2].State, w.reports[m2].Serving, w.Pods[m2].Status.ContainerStatuses[0].Ready = consensus.StateWaiting, false, false
	w.reports[m2].Problem = &consensus.Problem{Reason: consensus.ReasonStartFailed, Message: "PostgreSQL does not start"}
	w.log(m2, time.Minute, `{"level":"ERROR","msg":"could not locate a valid checkpoint record","logger":"postgres","severity":"PANIC","backend":"startup"}`)
	w.log(m2, time.Second, `{"level":"ERROR","msg":"the database system is starting up","logger":"postgres","severity":"FATAL","backend":"client backend"}`)
	w.sync()
	all.add("PostgreSQL cannot start", w.run("", "why", "pgcluster", "shop"))

	waiting := health.Condition(v1alpha1.ConditionReady, false, v1alpha1.ReasonClusterNotAvailable, "Cluster ns/shop has no primary")
	w.howdah = append(w.howdah, &v1alpha1.PGDatabase{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "checkout"}, Spec: v1alpha1.PGDatabaseSpec{ClusterRef: v1alpha1.ClusterReference{Name: "shop"}},
		Status: v1alpha1.PGDatabaseStatus{Phase: v1alpha1.DatabasePending, Conditions: []metav1.Condition{waiting}},
	})
	all.add("a tenant of that cluster", w.run("", "why", "checkout"))

	w = healthyWorld()
	for _, name := range []string{m1, m2} {
		pod, claim := w.Pods[name], w.Claims[naming.Claim(name)]
		delete(w.reports, name)
		delete(pod.Annotations, naming.AnnotationReport)
		pod.Spec.NodeName, pod.Status = "", corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "pod has unbound immediate PersistentVolumeClaims"},
		}}
		claim.Spec.StorageClassName, claim.Status.Phase = new("fast"), corev1.ClaimPending
		w.event(claim, corev1.EventTypeWarning, "ProvisioningFailed", `storageclass.storage.k8s.io "fast" not found`, time.Minute)
	}
	w.reports[m0].Writable = false
	w.sync()
	all.add("a missing class", w.run("", "why", "shop"))

	w = healthyWorld()
	w.cluster.Status.Conditions = append(w.cluster.Status.Conditions,
		health.Condition("ConfigurationDegraded", true, v1alpha1.ReasonInvalidSpec, "spec.parameters.fsync belongs to Howdah: no acknowledged commit may be lost. Remove it"))
	w.sync()
	all.add("an invalid spec", w.run("", "why", "shop", "-o", "json"))

	w = healthyWorld()
	w.stopOperator()
	w.reports[m0].Problem = &consensus.Problem{Reason: consensus.ReasonRolesFailed, Message: "role bob does not exist"}
	all.add("a problem that only the agent knows of", w.run("", "why", "shop"))

	w = healthyWorld("members: 1")
	w.reports[m0].State, w.reports[m0].Problem = consensus.StateWaiting, &consensus.Problem{Reason: consensus.ReasonStartFailed, Message: "PostgreSQL does not start"}
	all.add("the only member cannot start", w.run("", "why", "shop"))

	w = healthyWorld()
	w.stopOperator()
	w.cluster.Generation++
	all.add("an edit that nobody takes up", w.run("", "why", "shop"))
	w.forbidden = []string{"leases"}
	all.add("the same, to a user who cannot tell", w.run("", "why", "shop"))
	all.add("another kind", w.run("", "why", "deployment/shop"))
	all.compare(t, "why")
}

func TestLogs(t *testing.T) {
	var all transcript
	w := healthyWorld()
	w.log(m1, 3*time.Second, `{"time":"t","level":"INFO","msg":"Promoting","term":2,"cause":"a b"}`)
	w.log(m2, 2*time.Second, `{"level":"ERROR","msg":"syntax error\nat \u001b[2J","logger":"postgres","severity":"ERROR","pid":7,"backend":"client backend"}`)
	w.log(m1, time.Second, `panic: not JSON`)
	delete(w.lag, m0)
	all.add("merged, with a member down", w.run("", "logs", "shop"))
	all.add("one member's errors", w.run("", "logs", m1, "--level=error", "-o", "json"))
	all.add("the member that is down", w.run("", "logs", m0))
	w.log(m2, 0, `{"level":"ERROR","msg":"duplicate key","logger":"postgres","severity":"ERROR","pid":8,"sqlstate":"23505",`+
		`"role":"app","database":"orders","application":"web shop","client":"10.0.0.7","detail":"Key (id)=(1)","statement":"INSERT\nINTO t"}`)
	w.log(m2, 0, `{"level":"INFO","msg":"duration: 9.0 ms  statement: SELECT 1","logger":"postgres","severity":"LOG","pid":9,`+
		`"sqlstate":"00000","role":"reports","database":"orders","durationMs":9,"statement":"SELECT 1"}`)
	all.add("one database", w.run("", "logs", m2, "--database=orders"))
	all.add("one role", w.run("", "logs", m2, "--role=reports"))
	all.compare(t, "logs")
}
