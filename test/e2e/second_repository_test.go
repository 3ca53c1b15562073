//go:build lab

package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

// TestSecondRepositoryOnAVolume backs up to S3 and to a claim, and restores from the claim alone.
func TestSecondRepositoryOnAVolume(t *testing.T) {
	t.Parallel()
	onVolume := v1alpha1.Repository{Volume: &v1alpha1.VolumeRepository{ClaimName: "backups"}}
	c := harness.Open(t).Prepare(harness.Members(1), harness.WithBackups, func(spec *v1alpha1.PGClusterSpec) {
		spec.Backup.Second = &v1alpha1.SecondBackup{Schedule: "0 0 29 2 *", Repository: onVolume}
		spec.DeletionPolicy = v1alpha1.DeletionPolicyDelete
	})
	c.GrantRepository()
	_, err := c.Kube.CoreV1().PersistentVolumeClaims(c.Namespace).Create(c.Context(), &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "backups"},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("256Mi")}},
		},
	}, metav1.CreateOptions{})
	c.Must(err)
	c.Apply()
	awaitBackedUp(c)
	second := c.AwaitHealthy().SecondBackup
	c.Must(harness.Expect(second != nil && second.RecoverableFrom != nil && second.RecoverableUntil == nil, "status.secondBackup is %+v", second))
	writeNumbers(c, 1, 100)
	awaitArchived(c)

	// The claim outlasts the cluster, even under deletionPolicy Delete.
	kubectl(c, "delete", "pgcluster", harness.Name)
	c.Await("the data to go with the cluster", func() error {
		left := kubectl(c, "get", "pods,persistentvolumeclaims,secrets,leases", "--selector=howdah.dev/cluster", "--output=name")
		return harness.Expect(left == "", "these are left: %s", left)
	})
	spec := &c.Manifest.Spec
	spec.Backup = &v1alpha1.Backup{Schedule: "0 0 29 2 *", Repository: onVolume}
	spec.Bootstrap.ExistingBackups = v1alpha1.ExistingBackupsRestore
	c.Apply()
	awaitBackedUp(c)
	expectNumbers(c, 100)
	said := c.AwaitHealthy().Bootstrap.Message
	c.Must(harness.Expect(strings.Contains(said, second.Archive), "status.bootstrap says %q", said))
}
