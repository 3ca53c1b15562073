package pgcluster

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

func TestSecondRepository(t *testing.T) {
	f := archiving(t)
	f.editCluster(func(c *v1alpha1.PGCluster) {
		c.Spec.Backup.Second = &v1alpha1.SecondBackup{Schedule: "0 5 * * *", RetentionDays: 90, Repository: testRepository()}
		c.Spec.Backup.Second.Repository.S3.Path = "/"
	})
	f.expectBackupCondition("Stalled", v1alpha1.ReasonInvalidSpec, "spec.backup.second.repository: is the same place")
	if told := f.config().Backup; told.Second != nil || told.Repository == nil {
		t.Fatalf("agents are told %+v", told)
	}
	f.editCluster(func(c *v1alpha1.PGCluster) {
		c.Spec.Backup.Second.Repository.S3.Bucket, c.Spec.Backup.VerifySchedule = "offsite", "0 1 * * *"
	})
	f.expectBackupCondition("SecondBackupDegraded", v1alpha1.ReasonArchivingUnsupported, "a second repository. Run: howdah restart")
	if told, keys := f.config().Backup.Second, f.repositoryCredentials(); told.RetentionDays != 90 || keys.SecondFor != told.Repository.Key() {
		t.Errorf("agents are told %+v, with credentials for %q", told, keys.SecondFor)
	}

	now := f.time.Now()
	f.editReport(m0, func(r *agentapi.Report) {
		r.StorageVersion, r.Revision, r.SecondBackup = agentapi.StorageVersion, f.config().Revision, r.Backup
	})
	f.reportBackup(func(r *agentapi.BackupReport) {
		r.Problem = &consensus.Problem{Reason: agentapi.ReasonArchivingFailing, Message: "it is down"}
	})
	f.expectBackupCondition("SecondBackupDegraded", "", "")
	status := f.expectBackupCondition("BackupDegraded", string(agentapi.ReasonArchivingFailing), "it is down")
	if first, second := status.Backup, status.SecondBackup; first.RecoverableUntil == nil || second.RecoverableUntil != nil ||
		!second.RecoverableFrom.Time.Equal(now) || second.NextBackupTime.UTC().Hour() != 5 {
		t.Errorf("the first has %+v, and the second %+v", first, second)
	}

	// The drills take turns, and each has its own result.
	f.advance(time.Hour)
	for _, name := range []string{"shop-drill-20300101-0100", "shop-drill-20300101-0100-second"} {
		for range 3 { // to record the last drill, to delete its pod, and to create this one
			f.settle()
		}
		edit(f, f.pods(), name, func(pod *corev1.Pod) {
			if slices.Contains(pod.Spec.Containers[0].Command, "--repository=Second") {
				pod.Status.Message = "second"
			}
			pod.Status.Phase = corev1.PodFailed
		})
	}
	status = f.expectBackupCondition("DrillDegraded", v1alpha1.ReasonDrillFailed, "of the second repository failed")
	if first, second := status.Backup.LastDrill, status.SecondBackup.LastDrill; first == nil || first.Message == second.Message {
		t.Errorf("the drills ended as %+v and %+v", first, second)
	}

	// The second repository has every commit, so hibernation does not wait for the first.
	f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Hibernated = true })
	f.settle()
	if replicas := *f.mainSet().Spec.Replicas; replicas != 0 {
		t.Errorf("%d members stay up", replicas)
	}
}

// An old standby would keep no WAL for the second repository, and would stop archiving there after a failover.
func TestStandbyTooOldForASecondRepository(t *testing.T) {
	f := healthy(t, 2)
	f.setRepositoryKeys("id", "key")
	f.editCluster(func(c *v1alpha1.PGCluster) {
		c.Spec.Backup = &v1alpha1.Backup{Repository: testRepository(), Second: &v1alpha1.SecondBackup{Repository: testRepository()}}
		c.Spec.Backup.Second.Repository.S3.Bucket = "offsite"
	})
	f.editReport(m0, func(r *agentapi.Report) { r.StorageVersion = agentapi.StorageVersion })
	f.expectBackupCondition("SecondBackupDegraded", v1alpha1.ReasonArchivingUnsupported, "The agent of "+m1)
	f.editReport(m1, func(r *agentapi.Report) { r.StorageVersion = agentapi.StorageVersion })
	f.expectBackupCondition("SecondBackupDegraded", "", "")
}

func TestAgentTooOldForTheSourcesRepository(t *testing.T) {
	f := healthy(t, 1)
	f.setRepositoryKeys("id", "key")
	f.setRecord(func(r *consensus.Record) { r.Standby = true })
	f.editCluster(func(c *v1alpha1.PGCluster) {
		c.Spec.Standby = &v1alpha1.Standby{Archive: &v1alpha1.ArchiveSource{Cluster: "old", Repository: testRepository()}}
		c.Spec.Standby.Archive.Repository.S3.Endpoint = "http://store.example"
	})
	f.expectBackupCondition("StandbyDegraded", v1alpha1.ReasonArchivingUnsupported, "spec.standby.archive with an s3.endpoint with http://")
	f.editReport(m0, func(r *agentapi.Report) { r.StorageVersion = agentapi.StorageVersion })
	f.expectBackupCondition("StandbyDegraded", "", "")
}

func TestRepositoryClaimIsCheckedBeforeItIsMounted(t *testing.T) {
	f := healthy(t, 2)
	mounted := func() bool {
		return slices.ContainsFunc(f.mainSet().Spec.Template.Spec.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == "nfs"
		})
	}
	f.editCluster(func(c *v1alpha1.PGCluster) {
		c.Spec.Backup = &v1alpha1.Backup{Repository: v1alpha1.Repository{Volume: &v1alpha1.VolumeRepository{ClaimName: "nfs"}}}
	})
	f.expectBackupCondition("RacksDegraded", v1alpha1.ReasonRepositoryClaim, "spec.backup.repository.volume.claimName names, does not exist")
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: named("nfs")}
	claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	_, err := f.claims().Create(f.Context(), claim, metav1.CreateOptions{})
	f.check(err)
	f.expectBackupCondition("RacksDegraded", v1alpha1.ReasonRepositoryClaim, "ReadWriteMany")
	if mounted() {
		t.Fatal("the template has a claim that the members cannot all mount")
	}
	edit(f, f.claims(), "nfs", func(c *corev1.PersistentVolumeClaim) { c.Spec.AccessModes[0] = corev1.ReadWriteMany })
	f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.DeletionPolicy = v1alpha1.DeletionPolicyDelete })
	f.expectBackupCondition("RacksDegraded", "", "")
	if claim := read(f, f.claims(), "nfs"); !mounted() || len(claim.OwnerReferences)+len(claim.Labels) > 0 {
		t.Errorf("mounted: %t, and the claim has %+v", mounted(), claim.ObjectMeta)
	}
}
