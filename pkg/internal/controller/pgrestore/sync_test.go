package pgrestore

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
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
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// fakeAgent answers for every member.
type fakeAgent struct {
	sync.Mutex
	plan agentapi.PartialPlan
	err  error
	// marks are those of the restores that have taken effect.
	marks                         map[string]agentapi.PartialEffect
	admitted, busy, endedSessions []string
	cleanUps                      int
}

func (a *fakeAgent) PlanPartial(_ context.Context, request agentapi.PartialRestore) (agentapi.PartialPlan, error) {
	a.Lock()
	defer a.Unlock()
	plan := a.plan
	if effect, done := a.marks[request.Mark]; done {
		plan.Done = &effect
	}
	return plan, a.err
}

func (a *fakeAgent) AdmitPartial(_ context.Context, admission agentapi.PartialAdmission) (agentapi.PartialState, error) {
	a.Lock()
	defer a.Unlock()
	state := agentapi.PartialState{Done: maps.Clone(a.marks), Busy: a.busy, Progress: map[string]agentapi.PartialProgress{}}
	for _, ticket := range admission.Tickets {
		state.Progress[ticket] = agentapi.PartialProgress{Step: agentapi.PartialLoading, Percent: 42}
	}
	if a.admitted = admission.Tickets; admission.CleanUp {
		a.cleanUps++
	}
	return state, a.err
}

func (a *fakeAgent) EndSessions(_ context.Context, request agentapi.EndSessionsRequest) error {
	a.Lock()
	defer a.Unlock()
	a.endedSessions = append(a.endedSessions, request.Database)
	return nil
}

type fixture struct {
	*testing.T
	*Controller
	howdah   *howdahfake.Clientset
	kube     *kubefake.Clientset
	time     *clocktesting.FakePassiveClock
	recorded *eventrecord.FakeRecorder
	cluster  *v1alpha1.PGCluster
	members  *fakeAgent
	// admits says whether the cluster admits the namespace team.
	admits bool
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{
		T: t, howdah: howdahfake.NewSimpleClientset(), kube: kubefake.NewSimpleClientset(), admits: true,
		time:    clocktesting.NewFakePassiveClock(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)),
		members: &fakeAgent{plan: agentapi.PartialPlan{ScratchBytes: 1 << 30}}, recorded: eventrecord.NewFakeRecorder(1000),
		cluster: &v1alpha1.PGCluster{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "shop"}, Spec: v1alpha1.PGClusterSpec{Backup: &v1alpha1.Backup{}},
			Status: v1alpha1.PGClusterStatus{
				Primary: "shop-main-0", Members: []v1alpha1.MemberStatus{{Name: "shop-main-0"}, {Name: "shop-main-1"}},
				Backup: &v1alpha1.BackupStatus{Archive: "7-a"}, Conditions: []metav1.Condition{health.Condition(v1alpha1.ConditionAvailable, true, "", "")},
			},
		},
	}
	created := 0
	identify := func(action clienttesting.Action) (bool, runtime.Object, error) {
		created++
		object := action.(clienttesting.CreateAction).GetObject().(metav1.Object)
		object.SetUID(types.UID("uid-" + strconv.Itoa(created)))
		object.SetCreationTimestamp(metav1.NewTime(f.time.Now()))
		return false, nil, nil
	}
	f.howdah.PrependReactor("create", "*", identify)
	f.kube.PrependReactor("create", "*", identify)
	f.restartOperator()
	return f
}

func (f *fixture) restartOperator() {
	clients := kube.Clients{Core: f.kube.CoreV1(), Apps: f.kube.AppsV1(), Howdah: f.howdah}
	f.Controller = New(f.Context(), clients, kube.NewCaches(clients, ""), f.recorded, Options{
		DatabaseAccess: true,
		AdmittingCluster: func(*v1alpha1.PGDatabase) *v1alpha1.PGCluster {
			if f.admits {
				return f.cluster
			}
			return nil
		},
	})
	f.clock = f.time
	f.agent = func(*v1alpha1.PGCluster, string) (agent, error) { return f.members, nil }
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) pods() []corev1.Pod {
	list, err := f.kube.CoreV1().Pods("").List(f.Context(), metav1.ListOptions{})
	f.check(err)
	return list.Items
}

func (f *fixture) refreshCaches() {
	list, err := f.howdah.HowdahV1alpha1().PGRestores("").List(f.Context(), metav1.ListOptions{})
	f.check(err)
	var restores, tenants []any
	for _, restore := range list.Items {
		restores = append(restores, &restore)
	}
	for _, name := range []string{"a", "b", "c"} {
		tenants = append(tenants, &v1alpha1.PGDatabase{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name}})
	}
	primary := f.cluster.Status.Primary
	pods := []any{&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: primary, UID: types.UID(primary)}, Status: corev1.PodStatus{PodIP: "10.0.0.1"}}}
	for _, pod := range f.pods() {
		pods = append(pods, &pod)
	}
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "shop-main"}}
	set.Spec.Template.Spec = resources.PodSpec(f.cluster, resources.PodInputs{}, "howdah")
	f.check(errors.Join(
		f.caches.RestoreInformer.GetIndexer().Replace(restores, ""), f.caches.DatabaseInformer.GetIndexer().Replace(tenants, ""),
		f.caches.PodInformer.GetIndexer().Replace(pods, ""), f.caches.ClusterInformer.GetIndexer().Replace([]any{f.cluster}, ""),
		f.statefulSets.GetIndexer().Replace([]any{set}, ""),
	))
}

// run syncs for some seconds, and lets each call end before the next sync.
func (f *fixture) run() {
	f.Helper()
	for range 8 {
		f.time.SetTime(f.time.Now().Add(time.Second))
		f.refreshCaches()
		for _, key := range []cache.ObjectName{cache.NewObjectName("ns", "shop"), cache.NewObjectName("team", "")} {
			_, err := f.sync(f.Context(), key)
			f.check(err)
			for p := f.pollers[key]; p != nil && p.busy(); time.Sleep(time.Millisecond) {
				p.collect(f.time.Now())
			}
		}
	}
}

func (p *poller) busy() bool {
	for _, call := range p.planning {
		if call.Busy() {
			return true
		}
	}
	return p.admission.Busy()
}

func (f *fixture) create(namespace, name string, spec v1alpha1.PGRestoreSpec) cache.ObjectName {
	f.Helper()
	_, err := f.howdah.HowdahV1alpha1().PGRestores(namespace).Create(f.Context(),
		&v1alpha1.PGRestore{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: namespace}, Spec: spec}, metav1.CreateOptions{})
	f.check(err)
	f.run()
	return cache.NewObjectName(namespace, name)
}

func (f *fixture) delete(key cache.ObjectName) {
	f.check(f.howdah.HowdahV1alpha1().PGRestores(key.Namespace).Delete(f.Context(), key.Name, metav1.DeleteOptions{}))
	f.run()
}

func (f *fixture) expect(key cache.ObjectName, phase v1alpha1.RestorePhase, reason, words string) v1alpha1.PGRestoreStatus {
	f.Helper()
	restore, err := f.howdah.HowdahV1alpha1().PGRestores(key.Namespace).Get(f.Context(), key.Name, metav1.GetOptions{})
	f.check(err)
	if c := availability(&restore.Status); restore.Status.Phase != phase || c.Reason != reason || !strings.Contains(c.Message, words) {
		f.Fatalf("%s is %s, %s: %s. Want %s, %s, with %q", key, restore.Status.Phase, c.Reason, c.Message, phase, reason, words)
	}
	return restore.Status
}

func (f *fixture) onlyPod() (pod *corev1.Pod, request agentapi.PartialRestore) {
	f.Helper()
	pods := f.pods()
	if len(pods) != 1 {
		f.Fatalf("there are %d pods", len(pods))
	}
	command := pods[0].Spec.Containers[0].Command
	f.check(json.Unmarshal([]byte(strings.TrimPrefix(command[len(command)-1], "--request=")), &request))
	return &pods[0], request
}

func (f *fixture) setContainer(state corev1.ContainerState) {
	f.Helper()
	pod, _ := f.onlyPod()
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: naming.ContainerPostgres, State: state}}
	_, err := f.kube.CoreV1().Pods("ns").UpdateStatus(f.Context(), pod, metav1.UpdateOptions{})
	f.check(err)
	f.run()
}

func (f *fixture) takeEffect() {
	_, request := f.onlyPod()
	f.members.marks = map[string]agentapi.PartialEffect{request.Mark: {CopyName: request.CopyName}}
}

func (f *fixture) endPod(result agentapi.PartialResult) {
	f.Helper()
	text, err := json.Marshal(result)
	f.check(err)
	f.setContainer(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: string(text)}})
}

func (f *fixture) expectNoPod() {
	f.Helper()
	if pods := f.pods(); len(pods) > 0 || len(f.members.admitted) > 0 {
		f.Errorf("%d pods are left, and %q are admitted", len(pods), f.members.admitted)
	}
}

func ofCluster(database string) v1alpha1.PGRestoreSpec {
	return v1alpha1.PGRestoreSpec{ClusterRef: &v1alpha1.LocalReference{Name: "shop"}, Database: v1alpha1.PostgresName(database)}
}

func ofTenant(name string) v1alpha1.PGRestoreSpec {
	return v1alpha1.PGRestoreSpec{DatabaseRef: &v1alpha1.LocalReference{Name: name}}
}

func TestAReplacementRunsOnceAcrossRestarts(t *testing.T) {
	f, spec := newFixture(t), ofCluster("orders")
	spec.Replace = true
	key := f.create("ns", "undo", spec)
	f.expect(key, v1alpha1.RestoreRunning, v1alpha1.ReasonRestoring, "is starting")
	f.restartOperator()
	f.setContainer(corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
	pod, request := f.onlyPod()
	status := f.expect(key, v1alpha1.RestoreRunning, v1alpha1.ReasonRestoring, "Database orders is being restored")
	if status.Step != "Loading" || status.PercentDone != 40 || status.Attempts != 1 || request.Archive != "7-a" ||
		!slices.Equal(f.members.admitted, []string{string(pod.UID)}) {
		t.Errorf("the status is %+v, the request %+v, and %q are admitted", status, request, f.members.admitted)
	}

	f.takeEffect()
	f.restartOperator()
	f.endPod(agentapi.PartialResult{Warnings: []string{"empty"}})
	status = f.expect(key, v1alpha1.RestoreCompleted, v1alpha1.ReasonRestoreCompleted, "is kept as orders_old_")
	if status.CopyName != request.CopyName || len(status.Warnings) != 1 || !slices.Equal(f.members.endedSessions, []string{request.CopyName}) {
		t.Errorf("the status is %+v, and sessions were ended in %q", status, f.members.endedSessions)
	}
	f.expectNoPod()

	f.delete(key)
	f.expect(f.create("ns", "undo", spec), v1alpha1.RestoreCompleted, v1alpha1.ReasonRestoreCompleted, "was restored before")
	f.expectNoPod()
}

func TestThePrimarySaysWhetherAnAttemptTookEffect(t *testing.T) {
	f := newFixture(t)
	key := f.create("ns", "r", ofCluster("orders"))
	f.endPod(agentapi.PartialResult{}) // its commit is lost in a failover
	if status := f.expect(key, v1alpha1.RestoreRunning, v1alpha1.ReasonRestoring, ""); status.Attempts != 2 || status.ScratchSize.String() != "2Gi" {
		t.Errorf("the status is %+v", status)
	}
	f.cluster.Status.Primary = "shop-main-1"
	f.run()
	if status := f.expect(key, v1alpha1.RestoreRunning, v1alpha1.ReasonRestoring, ""); status.Attempts != 3 {
		t.Errorf("after a failover the status is %+v", status)
	}
	f.takeEffect()
	f.setContainer(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137}})
	f.expect(key, v1alpha1.RestoreCompleted, v1alpha1.ReasonRestoreCompleted, "is restored as orders_copy_")
	f.expectNoPod()
}

func TestAnAttemptIsOpenWhileItHasASession(t *testing.T) {
	f, spec := newFixture(t), ofCluster("dropped")
	spec.Replace = true
	key := f.create("ns", "r", spec)
	pod, request := f.onlyPod()
	f.members.busy = []string{naming.RestoreStaging(string(pod.UID))}
	f.endPod(agentapi.PartialResult{Failure: &agentapi.PartialFailure{Kind: agentapi.PartialRefused}})
	f.expect(key, v1alpha1.RestoreRunning, v1alpha1.ReasonRestoring, "")

	f.members.busy, f.members.marks = nil, map[string]agentapi.PartialEffect{request.Mark: {}}
	f.run()
	status := f.expect(key, v1alpha1.RestoreCompleted, v1alpha1.ReasonRestoreCompleted, "dropped is restored")
	if status.CopyName != "" || len(f.members.endedSessions) > 0 {
		t.Errorf("there was no original to keep, and the status is %+v", status)
	}
}

func TestWhatVeleroHasRestoredIsNotCarriedOut(t *testing.T) {
	f := newFixture(t)
	_, err := f.howdah.HowdahV1alpha1().PGRestores("ns").Create(t.Context(), &v1alpha1.PGRestore{
		ObjectMeta: metav1.ObjectMeta{Name: "r", Labels: map[string]string{naming.LabelVeleroRestore: "any"}}, Spec: ofCluster("orders"),
	}, metav1.CreateOptions{})
	f.check(err)
	f.run()
	f.expect(cache.NewObjectName("ns", "r"), v1alpha1.RestoreFailed, v1alpha1.ReasonRestoreRefused, "Velero")
	f.expectNoPod()
}

func TestDeletingARestoreCancelsIt(t *testing.T) {
	f := newFixture(t)
	key := f.create("ns", "r", ofCluster("orders"))
	f.members.err = errors.New("unreachable")
	f.delete(key)
	f.onlyPod() // it stays until the primary has cleaned up
	f.members.err, f.members.cleanUps = nil, 0
	f.restartOperator()
	f.run()
	if f.expectNoPod(); f.members.cleanUps == 0 {
		t.Error("nothing was cleaned up")
	}
}

func TestRestoresThatNeverStart(t *testing.T) {
	table := ofCluster("orders")
	table.Table = "a.b.c"
	for name, tc := range map[string]struct {
		spec          v1alpha1.PGRestoreSpec
		change        func(*fixture)
		reason, words string
	}{
		"a bad table": {table, func(*fixture) {}, v1alpha1.ReasonInvalidSpec, "spec.table: must be one table"},
		"no backups":  {ofCluster("x"), func(f *fixture) { f.cluster.Spec.Backup = nil }, v1alpha1.ReasonRestoreRefused, "no spec.backup"},
		"no space": {ofCluster("x"), func(f *fixture) {
			f.members.plan.Failure = &agentapi.PartialFailure{Kind: agentapi.PartialNoSpace, Message: "it takes 9 MiB"}
		}, v1alpha1.ReasonInsufficientSpace, "9 MiB"},
		"an old agent": {ofCluster("x"), func(f *fixture) {
			f.members.err = &agentapi.RefusedError{Code: http.StatusNotFound}
		}, v1alpha1.ReasonRestoreFailed, "howdah restart shop"},
		"no archive":           {ofCluster("x"), func(f *fixture) { f.cluster.Status.Backup = nil }, v1alpha1.ReasonRestoreFailed, "no archive yet"},
		"a hibernated cluster": {ofCluster("x"), func(f *fixture) { f.cluster.Spec.Hibernated = true }, v1alpha1.ReasonRestoreFailed, "hibernated"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			tc.change(f)
			key := f.create("ns", "r", tc.spec)
			f.time.SetTime(f.time.Now().Add(health.ProgressDeadline))
			f.run()
			f.expect(key, v1alpha1.RestoreFailed, tc.reason, tc.words)
			f.expectNoPod()
		})
	}
}

func TestATenantRestoresOnlyItsOwn(t *testing.T) {
	f, spec := newFixture(t), ofTenant("a")
	spec.CopyName = "before"
	key := f.create("team", "r", spec)
	pod, request := f.onlyPod()
	if pod.Namespace != "ns" || request.Database != "team_a" || request.Tenant != "team/a" || request.CopyName != "team_a_before" {
		t.Errorf("in namespace %s, the request is %+v", pod.Namespace, request)
	}
	for range maxAttempts {
		f.endPod(agentapi.PartialResult{Failure: interrupted("bucket private is down")})
	}
	status := f.expect(key, v1alpha1.RestoreFailed, v1alpha1.ReasonRestoreFailed, "the cluster's owner")
	var told bool
	for len(f.recorded.Events) > 0 {
		told = strings.Contains(<-f.recorded.Events, "PGRestore team/r: bucket private is down") || told
	}
	if text, _ := json.Marshal(status); strings.Contains(string(text), "private") || !told {
		t.Errorf("the owner was told: %t, and the tenant sees %s", told, text)
	}

	key = f.create("team", "again", spec)
	f.admits = false
	f.run()
	f.expectNoPod()
	f.admits = true
	f.run()
	f.expect(key, v1alpha1.RestoreFailed, v1alpha1.ReasonRestoreFailed, "no cluster that admits")
	f.expectNoPod()
}

func TestTheKubeletExpandsNothingInARequest(t *testing.T) {
	f, spec := newFixture(t), ofTenant("a")
	spec.Table = `"$(SECRET)"`
	f.create("team", "r", spec)
	if pod, request := f.onlyPod(); request.Table != "$(SECRET)" || strings.Contains(strings.Join(pod.Spec.Containers[0].Command, " "), "$") {
		t.Errorf("the command is %q", pod.Spec.Containers[0].Command)
	}
}

func TestRestoresTakeTurns(t *testing.T) {
	f := newFixture(t)
	first := f.create("team", "a", ofTenant("a"))
	f.create("team", "b", ofTenant("b"))
	third, same := f.create("team", "c", ofTenant("c")), f.create("ns", "same", ofCluster("team_b"))
	f.expect(third, v1alpha1.RestorePending, v1alpha1.ReasonRestoreQueued, "2 of its tenants' restores")
	f.expect(same, v1alpha1.RestorePending, v1alpha1.ReasonRestoreQueued, "team/b comes first")
	f.expect(f.create("ns", "urgent", ofCluster("orders")), v1alpha1.RestoreRunning, v1alpha1.ReasonRestoring, "")
	f.delete(first)
	f.expect(third, v1alpha1.RestoreRunning, v1alpha1.ReasonRestoring, "")
}

// Databases store these marks. With another one, a replacement that is in Git would be carried out again.
func TestTheMarkOfAReplacementNeverChanges(t *testing.T) {
	restore := &v1alpha1.PGRestore{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "undo", UID: "any"}, Spec: ofCluster("orders")}
	restore.Spec.Replace = true
	if got := markOf(restore); got != "dc8812b0ec48962d" {
		t.Errorf("the mark is %s", got)
	}
}
