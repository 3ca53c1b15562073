package cli

import (
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

func TestSamplesInTheManualAreWhatCommandsPrint(t *testing.T) {
	manual := string(must(os.ReadFile("../../../docs/commands.md")))
	check := func(command string, o outcome) {
		t.Helper()
		printed := strings.NewReplacer("ns/shop", "default/shop", "-n ns", "-n default", "stdin:", "shop.yaml:",
			"PostgreSQL 17.6", "PostgreSQL 18.6").Replace(o.stdout + o.stderr)
		if sample := "```\n$ howdah " + command + "\n" + printed + "```\n"; !strings.Contains(manual, sample) {
			t.Errorf("docs/commands.md lacks:\n%s", sample)
		}
	}
	w := healthyWorld("backup: {repository: {gcs: {bucket: b}}}")
	w.cluster.Status.Backup = &v1alpha1.BackupStatus{
		RecoverableFrom: new(ago(72 * time.Hour)), LastBackupTime: new(ago(9 * time.Hour)), NextBackupTime: new(ago(-15 * time.Hour)),
	}
	w.event(w.cluster, corev1.EventTypeNormal, "PrimaryChanged", "shop-main-0 is the primary of term 1, because the cluster was created (Created)", time.Hour)
	check("status shop", w.run("", "status", "shop"))

	w = healthyWorld()
	w.losePrimary()
	check("why shop", w.run("", "why", "shop"))
	check("validate -f shop.yaml", offline(shop("memebrs: 3"), "validate", "-f", "-"))
}
