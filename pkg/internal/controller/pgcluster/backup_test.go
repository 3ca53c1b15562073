package pgcluster

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func testRepository() v1alpha1.Repository {
	return v1alpha1.Repository{S3: &v1alpha1.S3Repository{Endpoint: "https://127.0.0.1:1", Bucket: "b", SecretName: "keys"}}
}

// setRepositoryKeys makes or replaces the user's Secret.
func (f *fixture) setRepositoryKeys(id, key string) {
	_ = f.secrets().Delete(f.Context(), "keys", metav1.DeleteOptions{})
	_, err := f.secrets().Create(f.Context(), &corev1.Secret{
		ObjectMeta: named("keys"), Data: map[string][]byte{"accessKeyID": []byte(id), "secretAccessKey": []byte(key)},
	}, metav1.CreateOptions{})
	f.check(err)
}

func (f *fixture) repositoryCredentials() (c agentapi.RepositoryCredentials) {
	f.check(json.Unmarshal(read(f, f.secrets(), "shop.backup").Data[naming.KeyRepositories], &c))
	return c
}

// expectBackupCondition syncs, and requires a condition with that reason and text, or none if reason is empty.
func (f *fixture) expectBackupCondition(conditionType, reason, text string) v1alpha1.PGClusterStatus {
	f.Helper()
	status := f.settle()
	c := meta.FindStatusCondition(status.Conditions, conditionType)
	if (c == nil) != (reason == "") || c != nil && (c.Reason != reason || !strings.Contains(c.Message, text)) {
		f.Fatalf("want %s for %q, saying %q, among %+v", conditionType, reason, text, status.Conditions)
	}
	return status
}

func (f *fixture) reportBackup(change func(*agentapi.BackupReport)) {
	f.editReport(m0, func(r *agentapi.Report) { r.Revision = f.config().Revision; change(&r.Backup) })
}

func (f *fixture) completeBackup() {
	now := f.time.Now()
	f.reportBackup(func(r *agentapi.BackupReport) {
		r.Supported, r.Archive, r.Listing, r.NeedsBackup, r.Running = true, "7-a", now.String(), false, ""
		r.LastBackup = &agentapi.BaseBackup{Label: "F", Name: "latest", Finished: now}
		if len(r.Windows) == 0 {
			r.Windows = []agentapi.RecoveryWindow{{From: now, To: now}}
		}
	})
}

// archiving returns a cluster that was backed up at midnight, and is next due at 03:00.
func archiving(t *testing.T) *fixture {
	f := healthy(t, 1)
	f.setRepositoryKeys("id", "key")
	f.editCluster(func(c *v1alpha1.PGCluster) {
		c.Spec.Backup = &v1alpha1.Backup{Schedule: "0 3 * * *", Repository: testRepository()}
	})
	f.settle()
	f.completeBackup()
	f.expectBackupCondition("Ready", v1alpha1.ReasonAsExpected, "")
	return f
}

func TestLastGoodRepositoryStaysInUse(t *testing.T) {
	f := archiving(t)
	good := f.config().Backup.Repository
	if !good.S3.PathStyle || good.S3.WorkloadIdentity {
		t.Errorf("got %+v", good.S3)
	}
	f.setRepositoryKeys("id", "changed")
	f.settle()
	f.setRepositoryKeys("id", "")
	f.expectBackupCondition("RepositoryDegraded", v1alpha1.ReasonRepositoryCredentials, "secretAccessKey")
	f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Backup.Repository.S3.Endpoint = "ftp://s3.storage.svc:9000" })
	f.expectBackupCondition("Stalled", v1alpha1.ReasonInvalidSpec, "spec.backup.repository.s3.endpoint: must begin with https://")
	if diff := cmp.Diff(good, f.config().Backup.Repository); diff != "" || f.repositoryCredentials().Own.SecretAccessKey != "changed" {
		t.Errorf("the credentials are %+v, and the repository changed:\n%s", f.repositoryCredentials(), diff)
	}

	f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Backup = nil })
	f.refreshCache()
	if writes := f.writesOfSync(); !slices.Contains(writes, "delete secrets shop.backup") || f.config().Backup.Repository != nil || f.cluster().Status.Backup != nil {
		t.Errorf("with backups off: wrote %q, and status has %+v", writes, f.cluster().Status.Backup)
	}
}

func TestFounderWaitsForWhatCannotBeResolved(t *testing.T) {
	f := newFixture(t, 1)
	f.editCluster(func(c *v1alpha1.PGCluster) {
		c.Spec.Backup = &v1alpha1.Backup{Repository: testRepository()}
		c.Spec.Bootstrap.Restore = &v1alpha1.Restore{Source: v1alpha1.RestoreSource{ClusterRef: &v1alpha1.LocalReference{Name: "gone"}}}
	})
	f.expectBackupCondition("RepositoryDegraded", v1alpha1.ReasonRepositoryCredentials, "PGCluster gone")
	if told := f.config().Backup; told.Repository == nil || told.Restore == nil || told.Restore.Cluster != "" {
		t.Fatalf("agents are told %+v", told)
	}

	f.setRepositoryKeys("id", "key")
	f.editCluster(func(c *v1alpha1.PGCluster) {
		c.Spec.Bootstrap.Restore.Source = v1alpha1.RestoreSource{Archive: &v1alpha1.ArchiveSource{Cluster: "gone", Repository: testRepository()}}
	})
	f.expectBackupCondition("RepositoryDegraded", "", "")
	f.addPod(m0)
	edit(f, f.pods(), m0, func(pod *corev1.Pod) { pod.Status = runningStatus })
	f.editReport(m0, func(r *agentapi.Report) {
		r.State, r.Backup.Restoring = consensus.StateInitializing, &agentapi.Restoring{Archive: "7-a", Backup: "F", Percent: 10}
	})
	f.settle()
	f.advance(time.Hour)
	f.expectBackupCondition("Ready", v1alpha1.ReasonRestoring, "10%")
	f.expectBackupCondition("Degraded", v1alpha1.ReasonAsExpected, "")

	f.setRepositoryKeys("", "")
	f.settle()
	if told := f.config().Backup.Restore; told.Cluster != "gone" || told.Namespace != "ns" || f.repositoryCredentials().Source.AccessKeyID != "id" {
		t.Errorf("a restore that has begun is told %+v", told)
	}
}

func TestRetainedVolumesAreCheckedAndNotRestoredOver(t *testing.T) {
	f := healthy(t, 1)
	if got := f.cluster().Status.Bootstrap; got == nil || got.Method != v1alpha1.BootstrapInitdb {
		t.Errorf("a new cluster has %+v", got)
	}
	f.editCluster(func(c *v1alpha1.PGCluster) { c.Status = v1alpha1.PGClusterStatus{ObservedGeneration: -1} })
	if got := f.settle().Bootstrap; got == nil || got.Method != v1alpha1.BootstrapInitdb {
		t.Errorf("one whose operator died before it wrote any status has %+v", got)
	}
	f.editCluster(func(c *v1alpha1.PGCluster) {
		c.CreationTimestamp, c.Status = metav1.NewTime(f.time.Now().Add(time.Second)), v1alpha1.PGClusterStatus{ObservedGeneration: -1}
		c.Spec.Bootstrap.Restore = &v1alpha1.Restore{Source: v1alpha1.RestoreSource{ClusterRef: &v1alpha1.LocalReference{Name: "gone"}}}
	})
	status := f.settle()
	if config := f.config(); status.Bootstrap.Method != v1alpha1.BootstrapRetainedVolumes || config.MayInitialize || config.Backup.Restore != nil ||
		config.Backup.Requested == nil || config.Backup.Requested.Cluster != "gone" {
		t.Errorf("status has %+v, and agents are told %+v", status.Bootstrap, config)
	}
}

func TestBackupStatus(t *testing.T) {
	f := archiving(t)
	midnight := f.time.Now()
	at := func(d time.Duration) *metav1.Time { return &metav1.Time{Time: midnight.Add(d)} }
	want := &v1alpha1.BackupStatus{Archive: "7-a", RecoverableFrom: at(0), LastBackup: "latest", LastBackupTime: at(0), NextBackupTime: at(3 * time.Hour)}
	expect := func(status v1alpha1.PGClusterStatus) {
		t.Helper()
		if diff := cmp.Diff(want, status.Backup); diff != "" {
			t.Fatalf("status.backup (-want +got):\n%s", diff)
		}
	}
	f.reportBackup(func(r *agentapi.BackupReport) { r.Windows[0].To = midnight.Add(time.Minute + time.Millisecond) })
	expect(f.settle())

	f.reportBackup(func(r *agentapi.BackupReport) {
		r.Problem = &consensus.Problem{Reason: agentapi.ReasonArchivingBehind, Message: "no answer"}
	})
	want.RecoverableUntil = at(time.Minute)
	expect(f.expectBackupCondition("Degraded", "ArchivingBehind", "no answer"))

	// A new primary that has yet to read the repository changes nothing.
	f.reportBackup(func(r *agentapi.BackupReport) { *r = agentapi.BackupReport{Supported: true, Archive: "7-a"} })
	expect(f.settle())

	f.completeBackup()
	f.reportBackup(func(r *agentapi.BackupReport) {
		r.Windows = append(r.Windows, agentapi.RecoveryWindow{From: midnight.Add(time.Hour - time.Millisecond)})
	})
	want.RecoverableUntil, want.Gaps = nil, []v1alpha1.RecoveryGap{{From: *at(0), Until: *at(time.Hour)}}
	expect(f.expectBackupCondition("Degraded", v1alpha1.ReasonAsExpected, ""))
}

func TestHibernationEndsTheWindowUnlessAllWasArchived(t *testing.T) {
	for name, tc := range map[string]struct{ primaryGone, complete bool }{
		"the last report leaves commits out": {},
		"the primary died before":            {primaryGone: true},
		"all was archived":                   {complete: true},
	} {
		f := archiving(t)
		if tc.primaryGone {
			f.remove(f.pods(), m0)
		}
		f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Hibernated = true })
		if f.settle().Backup.RecoverableUntil == nil {
			t.Errorf("%s: the window stays open while the members stop", name)
		}
		if !tc.primaryGone {
			f.editReport(m0, func(r *agentapi.Report) {
				r.State, r.Backup = consensus.StateStopping, agentapi.BackupReport{Complete: tc.complete}
			})
			f.settle()
			f.remove(f.pods(), m0)
		}
		f.advance(time.Hour)
		if until := f.settle().Backup.RecoverableUntil; (until == nil) != tc.complete {
			t.Errorf("%s: the window ends at %v", name, until)
		}
	}
}

func TestDamagedPagesOutlastASoundBackupFromAnotherMember(t *testing.T) {
	f := archiving(t)
	damaged := &agentapi.BaseBackup{Label: "E", Name: "earlier", Member: "shop-main-1", Volume: "old", Damaged: true}
	f.reportBackup(func(r *agentapi.BackupReport) { r.DamagedBackup = damaged })
	f.expectBackupCondition("Ready", v1alpha1.ReasonPagesDamaged, "Backup earlier found pages on member shop-main-1")
	f.reportBackup(func(r *agentapi.BackupReport) { r.DamagedBackup = nil })
	f.expectBackupCondition("Ready", v1alpha1.ReasonAsExpected, "")
	f.reportBackup(func(r *agentapi.BackupReport) {
		r.LastBackup.Member, r.LastBackup.Volume, r.LastBackup.Damaged = damaged.Member, damaged.Volume, true
	})
	f.expectBackupCondition("Ready", v1alpha1.ReasonPagesDamaged, "If you have rebuilt that member, take a full backup")
}

func TestOverdueBackup(t *testing.T) {
	f := archiving(t)
	f.advance(3 * time.Hour)
	f.expectBackupCondition("Ready", v1alpha1.ReasonAsExpected, "")
	f.reportBackup(func(r *agentapi.BackupReport) { r.Running = "first" })
	f.settle()
	f.advance(time.Hour)
	f.expectBackupCondition("Ready", v1alpha1.ReasonAsExpected, "")

	f.reportBackup(func(r *agentapi.BackupReport) { r.Running = "" })
	f.check(f.caches.BackupInformer.GetIndexer().Add(&v1alpha1.PGBackup{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "nightly"}, Spec: v1alpha1.PGBackupSpec{ClusterRef: v1alpha1.LocalReference{Name: "shop"}},
		Status: v1alpha1.PGBackupStatus{Conditions: []metav1.Condition{{Type: "Ready", Status: metav1.ConditionFalse, Message: "bucket is full"}}},
	}))
	f.settle()
	f.advance(59 * time.Second)
	f.expectBackupCondition("Degraded", v1alpha1.ReasonBackupOverdue, "due at 2030-01-01T03:00:00Z has not been taken. PGBackup nightly: bucket is full")
	f.reportBackup(func(r *agentapi.BackupReport) { r.Running = "second" })
	f.expectBackupCondition("Degraded", v1alpha1.ReasonBackupOverdue, "")
	f.completeBackup()
	f.expectBackupCondition("Ready", v1alpha1.ReasonAsExpected, "")

	f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Hibernated = true })
	for range 2 {
		f.advance(48 * time.Hour)
		f.expectBackupCondition("BackupDegraded", "", "")
	}
	f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Backup.Schedule = "0 0 3 * * *" })
	f.expectBackupCondition("Stalled", v1alpha1.ReasonInvalidSpec, "spec.backup.schedule")
}

func TestDrills(t *testing.T) {
	f := archiving(t)
	f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Backup.VerifySchedule = "0 1 * * *" })
	expectWrite := func(want string) {
		t.Helper()
		f.refreshCache()
		writes := slices.DeleteFunc(f.writesOfSync(), func(w string) bool { return !strings.Contains(w, "drill") })
		if got := strings.Join(writes, ", "); got != want {
			t.Fatalf("wrote %q, want %q", got, want)
		}
	}
	// The pod goes on running, as it does beside an injected proxy.
	end := func(pod string, code int32, message string) {
		edit(f, f.pods(), pod, func(pod *corev1.Pod) {
			pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{
				Name: naming.ContainerPostgres, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Message: message, Reason: "OOMKilled"}},
			}}}
		})
		expectWrite("")
		expectWrite("delete pods " + pod)
		expectWrite("")
	}
	expectWrite("")
	f.advance(time.Hour)
	expectWrite("create pods shop-drill-20300101-0100")
	expectWrite("")
	f.expectBackupCondition("Degraded", v1alpha1.ReasonAsExpected, "")
	pod := read(f, f.pods(), "shop-drill-20300101-0100")
	text, err := json.Marshal(pod.Spec.Volumes)
	f.check(err)
	if strings.Contains(string(text), "shop.agent") || strings.Contains(string(text), "shop.tls") || *pod.Spec.AutomountServiceAccountToken ||
		metav1.GetControllerOf(pod) == nil || len(f.cluster().Status.Members) != 1 {
		t.Errorf("the drill could pass for a member, or has no owner: %+v", pod)
	}
	end(pod.Name, 137, "")
	f.expectBackupCondition("Degraded", v1alpha1.ReasonDrillFailed, "OOMKilled")

	f.advance(time.Minute)
	f.completeBackup()
	expectWrite("create pods shop-drill-20300101-0101")
	end("shop-drill-20300101-0101", 0, `{"started": "2030-01-01T01:01:00Z", "finished": "2030-01-01T01:01:11.5Z", "restored": {"backup": "F"}}`)
	if got := f.expectBackupCondition("DrillDegraded", "", "").Backup.LastDrill; got.Result != v1alpha1.DrillPassed || got.DurationSeconds != 12 {
		t.Errorf("got %+v", got)
	}

	f.advance(24 * time.Hour)
	expectWrite("create pods shop-drill-20300102-0100")
	edit(f, f.pods(), "shop-drill-20300102-0100", func(pod *corev1.Pod) {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Message: "no room"}}
	})
	f.advance(time.Hour)
	f.expectBackupCondition("DrillDegraded", v1alpha1.ReasonDrillFailed, "no room")
}

func TestClusterThatIsMadeAgainKeepsItsWALUntilItHasCredentials(t *testing.T) {
	f := archiving(t)
	f.setRepositoryKeys("", "")
	f.remove(f.clients.Core.ConfigMaps("ns"), "shop.config")
	f.editCluster(func(c *v1alpha1.PGCluster) { c.Status = v1alpha1.PGClusterStatus{ObservedGeneration: -1} })
	f.perCluster.Forget(shopKey)
	f.expectBackupCondition("RepositoryDegraded", v1alpha1.ReasonRepositoryCredentials, "")
	if f.config().Backup.Repository == nil {
		t.Error("agents are told to discard WAL")
	}
}

func TestWindowEndsWhenThePrimaryHasDied(t *testing.T) {
	f := archiving(t)
	backedUp := f.time.Now()
	f.reportBackup(func(r *agentapi.BackupReport) {
		r.MaintenanceProblem = &consensus.Problem{Reason: agentapi.ReasonExpiryFailing, Message: "denied"}
	})
	f.expectBackupCondition("Degraded", "ExpiryFailing", "denied")
	f.setRecord(func(r *consensus.Record) { r.Open = true })
	f.settle()
	f.advance(state.NoArchiverTimeout)
	if until := f.settle().Backup.RecoverableUntil; until == nil || !until.Time.Equal(backedUp) {
		t.Errorf("the window ends at %v", until)
	}
}
