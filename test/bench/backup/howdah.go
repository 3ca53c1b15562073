//go:build lab

package main

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

const backupName = "measured"

// enableBackups returns once the backup that this starts has ended.
func (b *bench) enableBackups() {
	b.GrantRepository()
	harness.WithBackups(&b.Manifest.Spec)
	patch, err := json.Marshal(map[string]any{"spec": map[string]any{"backup": b.Manifest.Spec.Backup}})
	b.Must(err)
	b.timed("Turning backups on, with the first", func() {
		_, err := b.API.HowdahV1alpha1().PGClusters(b.Namespace).Patch(b.Context(), harness.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		b.Must(err)
		b.AwaitWithin(b.stepTimeout, "the first backup", func() error {
			list, err := b.API.HowdahV1alpha1().PGBackups(b.Namespace).List(b.Context(), metav1.ListOptions{})
			if err != nil {
				return err
			}
			completed := func(backup v1alpha1.PGBackup) bool { return backup.Status.Phase == v1alpha1.BackupCompleted }
			return harness.Expect(slices.ContainsFunc(list.Items, completed), "there are %+v", list.Items)
		})
	})
	b.AwaitHealthy()
}

// backUp times the command, and so includes the operator, and the wait for the backup's WAL to be archived.
func (b *bench) backUp(name, member string) (_ backup, databaseBytes int64) {
	took := b.timed("howdah backup", func() {
		ctx, cancel := context.WithTimeout(b.Context(), b.stepTimeout)
		defer cancel()
		_, err := b.Howdah(ctx, "backup", "--name="+name, "--type=Full")
		b.Must(err)
	})
	taken, err := b.API.HowdahV1alpha1().PGBackups(b.Namespace).Get(b.Context(), name, metav1.GetOptions{})
	b.Must(err)
	b.Must(harness.Expect(taken.Status.Type == v1alpha1.BackupFull && taken.Status.Member == member, "the backup is %+v", taken.Status))
	return backup{took: took, bytes: taken.Status.StoredBytes}, taken.Status.DatabaseBytes
}

// backUpOnStandby first drops pgbench's tables, so that it copies the same data as the backup on the primary.
func (b *bench) backUpOnStandby() backup {
	b.run("pgbench", "--initialize", "--init-steps=d", "app")
	b.Scale(2)
	b.AwaitWithin(b.stepTimeout, "the standby to be cloned", func() error {
		cluster, err := b.Get()
		if err != nil {
			return err
		}
		return harness.Expect(cluster.Status.ReadyMembers == 2, "%d members are ready", cluster.Status.ReadyMembers)
	})
	b.AwaitHealthy()
	taken, _ := b.backUp("on-a-standby", b.Standbys()[0].Name)
	return taken
}

// restore makes a cluster from the end of the backup, which is where pg_basebackup's copy ends too. That copy needs no
// new pod or volume, so the time to compare is fromStart, which begins with the container. Kubernetes rounds that
// moment down to the second, which counts against Howdah.
func (b *bench) restore() (fromApply, fromStart time.Duration) {
	c := b.Prepare(harness.Members(1), func(spec *v1alpha1.PGClusterSpec) {
		spec.Storage.Size = b.Manifest.Spec.Storage.Size
		spec.Bootstrap.Restore = &v1alpha1.Restore{
			Source: v1alpha1.RestoreSource{Archive: &v1alpha1.ArchiveSource{Namespace: b.Namespace, Cluster: harness.Name, Repository: harness.Repository()}},
			Target: v1alpha1.RestoreTarget{BackupRef: &v1alpha1.LocalReference{Name: backupName}},
		}
	})
	c.GrantRepository()
	fromApply = b.timed("Howdah's restore", func() {
		c.Apply()
		c.AwaitWithin(b.stepTimeout, "the restore", func() error {
			cluster, err := c.Get()
			if err != nil {
				return err
			}
			conditions := cluster.Status.Conditions
			return harness.Expect(meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionAvailable),
				"it is %+v", meta.FindStatusCondition(conditions, v1alpha1.ConditionReady))
		})
	})
	ended, pod := time.Now(), c.Primary()
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == harness.Container && status.State.Running != nil && status.RestartCount == 0 {
			fromStart = ended.Sub(status.State.Running.StartedAt.Time)
		}
	}
	c.Must(harness.Expect(fromStart > 0, "the container of %s has not run all along: %+v", pod.Name, pod.Status.ContainerStatuses))

	b.expectAllRows("the restored cluster", b.checksumsOf(c, pod.Name))
	c.Remove()
	c.AwaitNoPods()
	return fromApply, fromStart
}
