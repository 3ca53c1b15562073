//go:build lab

package e2e

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

func TestBackupOnAStandby(t *testing.T) {
	t.Parallel()
	source := harness.Open(t).Prepare(harness.Members(2), harness.WithBackups)
	source.GrantRepository()
	source.Apply()
	awaitBackedUp(source)
	writeNumbers(source, 1, 100)

	const name = "on-a-standby"
	_, err := source.Howdah(source.Context(), "backup", "--name="+name)
	source.Must(err)
	backup, err := source.API.HowdahV1alpha1().PGBackups(source.Namespace).Get(source.Context(), name, metav1.GetOptions{})
	source.Must(err)
	equal(source, "the member that took the backup", backup.Status.Member, source.Standbys()[0].Name)
	equal(source, "the primary", backup.Status.Primary, source.Primary().Name)
	equal(source, "the attempts", backup.Status.Attempts, 1)
	writeNumbers(source, 101, 110)

	restored := prepareRestore(source, v1alpha1.RestoreTarget{BackupRef: &v1alpha1.LocalReference{Name: name}})
	restored.Apply()
	restored.AwaitHealthy()
	expectNumbers(restored, 100)
}
