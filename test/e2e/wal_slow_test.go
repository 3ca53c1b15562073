//go:build lab && slow

package e2e

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

// onlyWAL returns a copy of a member's pod whose first claim, which is the one that faults aim at, is that for WAL.
func onlyWAL(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name != "wal" })
	return pod
}

func awaitWALVolumes(c *harness.Cluster, size string) {
	c.Helper()
	c.AwaitStatus("volumes of "+size+" for WAL", func(s v1alpha1.PGClusterStatus) error {
		return harness.Expect(!slices.ContainsFunc(s.Members, func(m v1alpha1.MemberStatus) bool {
			return m.WALVolumeSize == nil || m.WALVolumeSize.String() != size || m.Outdated
		}), "the members are %+v", s.Members)
	})
	for _, m := range c.AwaitHealthy().Members {
		if at := shell(c, m.Name, "readlink /var/lib/howdah/pgdata/pg_wal"); !strings.HasPrefix(at, "/var/lib/howdah-wal/") {
			c.Fatalf("the WAL of %s is at %q", m.Name, at)
		}
	}
}

func TestWALVolume(t *testing.T) {
	t.Parallel()
	// Each step asks for the volumes itself, since it gets a new cluster if the one before it fails.
	withWAL := func(run func(r *trial, primary *corev1.Pod)) func(*trial) {
		return func(r *trial) {
			mergeSpec(r.Cluster, "storage: {wal: {size: 512Mi}}")
			awaitWALVolumes(r.Cluster, "512Mi")
			r.before, r.primary, r.standbys = r.Record(), r.Primary(), r.Standbys()
			run(r, onlyWAL(r.primary))
		}
	}
	series(t, []step{
		{"AddedThenHibernated", withWAL(func(r *trial, _ *corev1.Pod) {
			mergeSpec(r.Cluster, "hibernated: true")
			r.AwaitStatus("hibernation", func(s v1alpha1.PGClusterStatus) error {
				return harness.Expect(s.CurrentMembers == 0, "%d pods are left", s.CurrentMembers)
			})
			mergeSpec(r.Cluster, "hibernated: false")
			r.AwaitHealthy()
			equal(r.Cluster, "the primary", r.Record().Primary, r.before.Primary)
		})},
		{"PrimaryLosesIt", withWAL(func(r *trial, primary *corev1.Pod) {
			r.Inject(r.WipeVolume(primary))
			r.awaitFailover()
		})},
		{"PrimaryGetsAnOlderOne", withWAL(func(r *trial, _ *corev1.Pod) {
			// The snapshot is of a standby, since it freezes the member, which would depose a primary.
			putBack := r.Inject(r.RollBackVolume(onlyWAL(r.standbys[0])))
			r.AwaitHealthy()
			r.Switchover("--to", r.standbys[0].Name)
			r.service.AwaitCommit()
			r.before = r.Record()
			putBack()
			r.awaitFailover()
		})},
		{"PrimaryHangsOnIt", withWAL(func(r *trial, primary *corev1.Pod) {
			thaw := r.Inject(r.FreezeVolume(primary))
			r.awaitFailover()
			thaw()
		})},
		{"PrimaryHangsOnItsData", withWAL(func(r *trial, _ *corev1.Pod) {
			thaw := r.Inject(r.FreezeVolume(r.primary)) // its WAL may go on growing
			r.awaitFailover()
			thaw()
		})},
		{"Rebuilt", withWAL(func(r *trial, _ *corev1.Pod) {
			standby := onlyWAL(r.standbys[0])
			before, err := r.Claim(standby)
			r.Must(err)
			_, err = r.Howdah(r.Context(), "rebuild", standby.Name)
			r.Must(err)
			after, err := r.Claim(standby)
			r.Must(err)
			r.Must(harness.Expect(after.UID != before.UID, "the claim for WAL is the old one"))
		})},
		{"FullThenGrown", withWAL(func(r *trial, primary *corev1.Pod) {
			r.Inject(r.FillVolume(primary))
			awaitSaid(r.Cluster, "DiskFull", "spec.storage.wal.size")
			mergeSpec(r.Cluster, "storage: {wal: {maxSize: 768Mi}}")
			awaitWALVolumes(r.Cluster, "768Mi")
			r.HoldTerm(r.before, 0)
		})},
	})
}
