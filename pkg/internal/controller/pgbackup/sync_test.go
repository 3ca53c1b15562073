package pgbackup

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	kubefake "k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"
	eventrecord "k8s.io/client-go/tools/record"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	howdahfake "github.com/howdah-operator/howdah/pkg/client/clientset/versioned/fake"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// fakePrimary is an agent whose backups end when the test says so.
type fakePrimary struct {
	sync.Mutex
	stored  []agentapi.BaseBackup
	running agentapi.BackupRequest
	failed  map[agentapi.BackupRequest]string
	started int
	err     error
	// member takes the running backup.
	member string
	// choosing is set while it has not chosen the member.
	choosing bool
}

func (a *fakePrimary) Backup(_ context.Context, request agentapi.BackupRequest) (agentapi.BackupProgress, error) {
	a.Lock()
	defer a.Unlock()
	if i := slices.IndexFunc(a.stored, func(b agentapi.BaseBackup) bool { return b.ID == request.ID }); i >= 0 {
		return agentapi.BackupProgress{Backup: &a.stored[i]}, a.err
	}
	if failure := a.failed[request]; failure != "" || a.err != nil {
		return agentapi.BackupProgress{Failure: failure}, a.err
	}
	if a.running != request {
		a.running, a.started = request, a.started+1
	}
	if a.choosing {
		return agentapi.BackupProgress{Running: true}, nil
	}
	return agentapi.BackupProgress{Running: true, Percent: 42, Member: a.member}, nil
}

func (a *fakePrimary) BackupsIn(context.Context, agentapi.RepositoryName) (agentapi.BackupList, error) {
	a.Lock()
	defer a.Unlock()
	return agentapi.BackupList{Archive: "7-a", Listing: naming.Hash(a.stored), Backups: slices.Clone(a.stored)}, a.err
}

type fixture struct {
	*testing.T
	*Controller
	howdah  *howdahfake.Clientset
	time    *clocktesting.FakePassiveClock
	cluster *v1alpha1.PGCluster
	primary *fakePrimary
	// gap is WAL missing from the archive, and electing a term that the pod's report is behind.
	gap, electing bool
	// second is what the primary says of a second repository.
	second agentapi.BackupReport
}

var shop = cache.NewObjectName("ns", "shop")

func newFixture(t *testing.T) *fixture {
	f := &fixture{
		T: t, howdah: howdahfake.NewSimpleClientset(), primary: &fakePrimary{failed: map[agentapi.BackupRequest]string{}},
		time: clocktesting.NewFakePassiveClock(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)),
		cluster: &v1alpha1.PGCluster{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "shop"},
			Spec:       v1alpha1.PGClusterSpec{Backup: &v1alpha1.Backup{Schedule: "0 3 * * *"}},
			Status:     v1alpha1.PGClusterStatus{Primary: "shop-main-0", Term: 1, SystemID: "7"},
		},
	}
	created := 0
	f.howdah.PrependReactor("create", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		created++
		object := action.(clienttesting.CreateAction).GetObject().(metav1.Object)
		object.SetUID(types.UID("uid-" + strconv.Itoa(created)))
		object.SetCreationTimestamp(metav1.NewTime(f.time.Now()))
		return false, nil, nil
	})
	f.restartOperator()
	return f
}

// backedUp starts with one automatic backup.
func backedUp(t *testing.T) *fixture {
	f := newFixture(t)
	f.run(0)
	f.finish()
	return f
}

func (f *fixture) restartOperator() {
	clients := kube.Clients{Core: kubefake.NewSimpleClientset().CoreV1(), Howdah: f.howdah}
	f.Controller = New(f.Context(), clients, kube.NewCaches(clients, ""), &eventrecord.FakeRecorder{})
	f.clock = f.time
	f.agent = func(*v1alpha1.PGCluster, string) (agent, error) { return f.primary, nil }
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) backups() []v1alpha1.PGBackup {
	list, err := f.howdah.HowdahV1alpha1().PGBackups("ns").List(f.Context(), metav1.ListOptions{})
	f.check(err)
	return list.Items
}

func (f *fixture) refreshCaches() {
	var backups, clusters, pods []any
	for _, backup := range f.backups() {
		backups = append(backups, &backup)
	}
	if f.cluster != nil {
		a := f.primary
		text, err := json.Marshal(agentapi.Report{
			PodUID: f.cluster.Status.Primary, Term: consensus.Term(f.cluster.Status.Term), State: consensus.StatePrimary,
			Backup:       agentapi.BackupReport{Archive: "7-a", Listing: naming.Hash(a.stored), NeedsBackup: len(a.stored) == 0 || f.gap, Running: a.running.ID},
			SecondBackup: f.second,
		})
		f.check(err)
		clusters, pods = []any{f.cluster.DeepCopy()}, []any{&corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Namespace: "ns", Name: f.cluster.Status.Primary, UID: types.UID(f.cluster.Status.Primary),
			Annotations: map[string]string{naming.AnnotationReport: string(text)},
		}}}
	}
	if f.electing {
		clusters[0].(*v1alpha1.PGCluster).Status.Term++
	}
	f.check(f.caches.BackupInformer.GetIndexer().Replace(backups, ""))
	f.check(f.caches.ClusterInformer.GetIndexer().Replace(clusters, ""))
	f.check(f.caches.PodInformer.GetIndexer().Replace(pods, ""))
}

// run lets time pass, and then syncs for a few seconds more, each time waiting for the call that the sync began.
func (f *fixture) run(after time.Duration) {
	f.time.SetTime(f.time.Now().Add(after))
	for range 8 {
		f.refreshCaches()
		f.Queue = reconcile.NewQueue("test", f.sync)
		_, err := f.sync(f.Context(), shop)
		f.check(err)
		for l := f.pollers[pollerKey{cluster: shop}]; l != nil && l.call.Busy() && f.Queue.Len() == 0; {
			time.Sleep(100 * time.Microsecond)
		}
		f.time.SetTime(f.time.Now().Add(pollPeriod))
	}
}

func (f *fixture) finish() {
	a, now := f.primary, f.time.Now()
	a.stored = append(a.stored, agentapi.BaseBackup{
		Label: now.Format("20060102-150405F"), Kind: agentapi.BackupFull, ID: a.running.ID, Name: a.running.Name, Started: now, Finished: now,
	})
	a.running, f.gap = agentapi.BackupRequest{}, false
	f.run(0)
}

func (f *fixture) fail(cause string) {
	a := f.primary
	a.failed[a.running], a.running = cause, agentapi.BackupRequest{}
	f.run(0)
}

func (f *fixture) ask(name string) {
	_, err := f.howdah.HowdahV1alpha1().PGBackups("ns").Create(f.Context(), &v1alpha1.PGBackup{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.PGBackupSpec{ClusterRef: v1alpha1.LocalReference{Name: "shop"}},
	}, metav1.CreateOptions{})
	f.check(err)
	f.run(0)
}

// expect takes the phases of all objects, by name.
func (f *fixture) expect(want ...string) {
	f.Helper()
	var got []string
	for _, backup := range f.backups() {
		got = append(got, string(backup.Status.Phase))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		f.Fatalf("phases (-want +got):\n%s\n%+v", diff, f.backups())
	}
}

func (f *fixture) expectMessage(name, want string) v1alpha1.PGBackupStatus {
	f.Helper()
	backup, err := f.howdah.HowdahV1alpha1().PGBackups("ns").Get(f.Context(), name, metav1.GetOptions{})
	f.check(err)
	if got := readyCondition(&backup.Status).Message; !strings.Contains(got, want) {
		f.Errorf("%s says %q, not %q", name, got, want)
	}
	return backup.Status
}

func TestScheduleAndNoWritesWhenIdle(t *testing.T) {
	f := newFixture(t)
	f.cluster.Spec.TimeZone = "Europe/Berlin"
	f.run(0)
	f.expect("Running")
	if got := f.backups()[0].Status.PercentDone; got != 40 {
		t.Errorf("got %d%% done", got)
	}
	f.restartOperator()
	f.run(time.Minute)
	f.finish()
	f.expect("Completed")

	f.howdah.ClearActions()
	f.restartOperator()
	f.run(13 * time.Hour)
	if i := slices.IndexFunc(f.howdah.Actions(), func(a clienttesting.Action) bool { return a.GetVerb() != "list" }); i >= 0 {
		t.Errorf("when idle: %v", f.howdah.Actions()[i])
	}
	if wake, _ := f.sync(t.Context(), shop); !wake.Equal(time.Date(2030, 1, 2, 2, 0, 0, 0, time.UTC)) {
		t.Errorf("wakes at %v", wake)
	}
	f.run(5 * 24 * time.Hour)
	f.finish()
	f.run(30 * time.Minute)
	f.expect("Completed", "Completed")

	f.gap = true
	f.run(0)
	f.expect("Completed", "Completed", "Running")
	if f.primary.started != 3 {
		t.Errorf("%d backups were started", f.primary.started)
	}
}

func TestFailoverWhileAnotherWaits(t *testing.T) {
	f := backedUp(t)
	f.ask("two")
	f.ask("one")
	f.expectMessage("one", "PGBackup two comes first")
	f.cluster.Status.Primary, f.cluster.Status.Term, f.primary.running = "shop-main-1", 2, agentapi.BackupRequest{}
	f.run(0)
	f.expectMessage("two", "shop-main-0 stopped being the primary")
	f.run(retryDelay)
	f.finish()
	if status := f.expectMessage("two", ""); status.Attempts != 2 || status.Member != "shop-main-1" {
		t.Errorf("got %+v", status)
	}
	f.finish()
	f.expect("Completed", "Completed", "Completed")
}

func TestFailuresEndAndTheScheduleGoesOn(t *testing.T) {
	f := newFixture(t)
	for round := range keptFailures + 2 {
		f.run(delayAfterFailure)
		for attempt := range maxAttempts {
			f.fail(fmt.Sprint("disk ", attempt))
			f.run(2 * retryDelay)
		}
		f.run(time.Minute)
		f.expect(slices.Repeat([]string{"Failed"}, min(round+1, keptFailures))...)
	}
	f.expectMessage(f.backups()[0].Name, "All 3 attempts failed. The last: disk 2")
}

func TestBlockedBackupFailsAtTheDeadline(t *testing.T) {
	for cause, disturb := range map[string]func(*fixture){
		"does not exist":     func(f *fixture) { f.cluster = nil },
		"has no spec.backup": func(f *fixture) { f.cluster.Spec.Backup = nil },
		"has no primary":     func(f *fixture) { f.electing = true },
		"cannot reach":       func(f *fixture) { f.primary.err = context.DeadlineExceeded },
		"refuses: not now":   func(f *fixture) { f.primary.err = &agentapi.RefusedError{Message: "not now"} },
	} {
		t.Run(cause, func(t *testing.T) {
			f := backedUp(t)
			f.ask("mine")
			disturb(f)
			for range 4 {
				f.run(health.ProgressDeadline)
			}
			f.expect("Failed", "Completed")
			f.expectMessage("mine", cause)
		})
	}
}

func TestHibernationFailsNothing(t *testing.T) {
	f := backedUp(t)
	f.cluster.Spec.Hibernated = true
	f.ask("mine")
	f.run(72 * time.Hour)
	f.expect("Pending", "Completed")
	f.cluster.Spec.Hibernated = false
	f.run(0)
	f.finish()
	f.expect("Completed", "Completed")
}

func TestObjectsFollowTheRepository(t *testing.T) {
	f := backedUp(t)
	f.ask("mine")
	f.finish()
	f.ask("deleted")
	f.finish()
	f.check(f.howdah.HowdahV1alpha1().PGBackups("ns").Delete(t.Context(), "deleted", metav1.DeleteOptions{}))
	f.run(0)
	f.expect("Completed", "Completed", "Completed")
	if f.primary.started != 3 {
		t.Errorf("%d backups were started", f.primary.started)
	}

	// A primary that cannot be asked proves nothing.
	f.primary.stored, f.primary.err = f.primary.stored[2:], context.DeadlineExceeded
	f.restartOperator()
	f.run(time.Hour)
	f.expect("Completed", "Completed", "Completed")
	f.primary.err = nil
	f.run(0)
	f.expect("Expired", "Completed")
	f.expectMessage("mine", "no longer holds")
}
