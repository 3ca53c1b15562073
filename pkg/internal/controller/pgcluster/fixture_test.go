package pgcluster

import (
	"context"
	"encoding/json"
	"net"
	"strconv"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	kubefake "k8s.io/client-go/kubernetes/fake"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"
	eventrecord "k8s.io/client-go/tools/record"
	clocktesting "k8s.io/utils/clock/testing"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	howdahfake "github.com/howdah-operator/howdah/pkg/client/clientset/versioned/fake"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi/agentmeta"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

const (
	m0 = "shop-main-0"
	m1 = "shop-main-1"
	m2 = "shop-main-2"
)

// fixture is a controller on fake clientsets, with caches that the test fills.
type fixture struct {
	testing.TB
	*Controller
	kube   *kubefake.Clientset
	howdah *howdahfake.Clientset
	time   *clocktesting.FakePassiveClock
	events *eventrecord.FakeRecorder
	// round is the next round of calls to agents, which is planned to come after pause.
	round func()
	pause time.Duration
	// agents, if set, takes every connection to an agent.
	agents net.Listener
}

func newFixture(t testing.TB, members int32) *fixture {
	f := &fixture{
		TB: t, kube: kubefake.NewSimpleClientset(), events: eventrecord.NewFakeRecorder(1000),
		time: clocktesting.NewFakePassiveClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)),
		howdah: howdahfake.NewSimpleClientset(&v1alpha1.PGCluster{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "shop", UID: "shop-uid", Generation: 1},
			Spec:       v1alpha1.PGClusterSpec{Version: intstr.FromInt32(17), Members: members, Storage: v1alpha1.Storage{Size: resource.MustParse("1Gi")}},
			Status:     v1alpha1.PGClusterStatus{ObservedGeneration: -1},
		}),
	}
	writes := 0
	stamp := func(action clienttesting.Action) (bool, runtime.Object, error) {
		if write, ok := action.(clienttesting.CreateAction); ok {
			writes++
			object := write.GetObject().(metav1.Object)
			object.SetResourceVersion(strconv.Itoa(writes))
			if object.GetUID() == "" {
				object.SetUID(types.UID("uid-" + strconv.Itoa(writes)))
				object.SetCreationTimestamp(metav1.NewTime(f.time.Now()))
			}
		}
		return false, nil, nil
	}
	f.kube.PrependReactor("*", "*", stamp)
	f.howdah.PrependReactor("*", "*", stamp)
	k := f.kube
	clients := kube.Clients{
		Core: k.CoreV1(), Apps: k.AppsV1(), RBAC: k.RbacV1(), Policy: k.PolicyV1(), Coordination: k.CoordinationV1(),
		Storage: k.StorageV1(), Networking: k.NetworkingV1(), Howdah: f.howdah,
		Dialer: func(ctx context.Context, network, address string) (net.Conn, error) {
			if f.agents != nil {
				address = f.agents.Addr().String()
			}
			return (&net.Dialer{}).DialContext(ctx, network, address)
		},
	}
	f.Controller = New(t.Context(), clients, kube.NewCaches(clients, ""),
		f.events, Options{AgentImage: "howdah:1", ClusterDomain: "corp.example", ResyncPeriod: time.Hour, IssueCertificates: true, DatabaseAccess: true})
	f.clock = f.time
	f.afterFunc = func(pause time.Duration, round func()) func() bool {
		f.pause, f.round = pause, round
		return func() bool { f.round = nil; return true }
	}
	f.askAgent = func(context.Context, *agentapi.StatusClient) (agentapi.Status, error) {
		return agentapi.Status{}, context.DeadlineExceeded
	}
	f.askPrimary = func(context.Context, *v1alpha1.PGCluster, primaryRequest) error { return nil }
	f.refreshCache()
	return f
}

// healthy returns a cluster that is Ready, with shop-main-0 as its primary.
func healthy(t testing.TB, members int32) *fixture {
	f := newFixture(t, members)
	f.settle()
	record := consensus.Record{Revision: 1, Term: 1, SystemID: "7", Cause: consensus.CauseCreated}
	for i := range members {
		name := naming.Member("shop", "main", i)
		f.addPod(name)
		record.Voters = append(record.Voters, consensus.Voter{Member: name, ID: consensus.Identity("id" + strconv.Itoa(int(i)))})
	}
	record.Primary, record.RequiredStandbys = record.Voters[0], int(members/2)
	f.setRecord(func(r *consensus.Record) { *r = record })
	f.settle()
	for _, voter := range record.Voters {
		f.comeUp(voter)
	}
	if status := f.settle(); !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) {
		t.Fatalf("not Ready: %+v", status)
	}
	f.takeEvents()
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func fill[L runtime.Object](f *fixture, informer cache.SharedIndexInformer, client kube.ListWatcher[L], selector string) {
	list, err := client.List(f.Context(), metav1.ListOptions{LabelSelector: selector})
	f.check(err)
	var items []any
	f.check(meta.EachListItem(list, func(item runtime.Object) error {
		items = append(items, item)
		return nil
	}))
	f.check(informer.GetIndexer().Replace(items, ""))
}

func (f *fixture) refreshCache() {
	const managed = naming.LabelManagedBy + "=" + naming.ManagedBy
	c, k := f.clients, &f.kinds
	fill(f, f.caches.ClusterInformer, c.Howdah.HowdahV1alpha1().PGClusters(""), "")
	fill(f, k.accounts.Informer, c.Core.ServiceAccounts(""), managed)
	fill(f, k.roles.Informer, c.RBAC.Roles(""), managed)
	fill(f, k.bindings.Informer, c.RBAC.RoleBindings(""), managed)
	fill(f, k.configMaps.Informer, c.Core.ConfigMaps(""), managed)
	fill(f, k.services.Informer, c.Core.Services(""), managed)
	fill(f, k.ingresses.Informer, c.Networking.Ingresses(""), managed)
	fill(f, k.statefulSets.Informer, c.Apps.StatefulSets(""), managed)
	fill(f, k.budgets.Informer, c.Policy.PodDisruptionBudgets(""), managed)
	fill(f, k.secrets.Informer, c.Core.Secrets(""), managed)
	fill(f, k.leases.Informer, c.Coordination.Leases(""), managed)
	fill(f, k.claims.Informer, c.Core.PersistentVolumeClaims(""), managed)
	fill(f, k.pods.Informer, c.Core.Pods(""), managed)
}

var shopKey = cache.NewObjectName("ns", "shop")

// writesOfSync syncs once on the cache as it is, and lists the writes other than to the cluster's status.
func (f *fixture) writesOfSync() (writes []string) {
	f.kube.ClearActions()
	_, _ = f.sync(f.Context(), shopKey) // errors show in status
	for _, action := range f.kube.Actions() {
		var name string
		switch action := action.(type) {
		case clienttesting.CreateAction:
			name = action.GetObject().(metav1.Object).GetName()
		case clienttesting.DeleteAction:
			name = action.GetName()
		case clienttesting.PatchAction:
			name = action.GetName()
		}
		if name != "" && action.GetVerb() != "get" {
			writes = append(writes, action.GetVerb()+" "+action.GetResource().Resource+" "+name)
		}
	}
	return writes
}

// settle syncs on a fresh cache.
func (f *fixture) settle() v1alpha1.PGClusterStatus {
	f.refreshCache()
	f.writesOfSync()
	f.refreshCache()
	return f.cluster().Status
}

func (f *fixture) advance(d time.Duration) { f.time.SetTime(f.time.Now().Add(d)) }

func (f *fixture) takeEvents() (events []string) {
	for len(f.events.Events) > 0 {
		events = append(events, <-f.events.Events)
	}
	return events
}

func read[T reconcile.Object](f *fixture, client reconcile.Client[T], name string) T {
	f.Helper()
	object, err := client.Get(f.Context(), name, metav1.GetOptions{})
	f.check(err)
	return object
}

func edit[T reconcile.Object](f *fixture, client reconcile.Client[T], name string, change func(T)) {
	f.Helper()
	object := read(f, client, name)
	change(object)
	_, err := client.Update(f.Context(), object, metav1.UpdateOptions{})
	f.check(err)
}

func (f *fixture) remove(client interface {
	Delete(context.Context, string, metav1.DeleteOptions) error
}, names ...string,
) {
	for _, name := range names {
		f.check(client.Delete(f.Context(), name, metav1.DeleteOptions{}))
	}
}

func (f *fixture) pods() corev1client.PodInterface       { return f.clients.Core.Pods("ns") }
func (f *fixture) secrets() corev1client.SecretInterface { return f.clients.Core.Secrets("ns") }
func (f *fixture) claims() corev1client.PersistentVolumeClaimInterface {
	return f.clients.Core.PersistentVolumeClaims("ns")
}

func (f *fixture) cluster() *v1alpha1.PGCluster {
	return read(f, f.howdah.HowdahV1alpha1().PGClusters("ns"), "shop")
}

func (f *fixture) editCluster(change func(*v1alpha1.PGCluster)) {
	edit(f, f.howdah.HowdahV1alpha1().PGClusters("ns"), "shop", func(c *v1alpha1.PGCluster) { change(c); c.Generation++ })
}

func (f *fixture) scale(members int32) {
	f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Members = members })
}

func (f *fixture) config() (config agentapi.Config) {
	f.check(json.Unmarshal([]byte(read(f, f.clients.Core.ConfigMaps("ns"), "shop.config").Data[naming.KeyConfig]), &config))
	return config
}

func (f *fixture) record() consensus.Record {
	record, err := agentmeta.RecordOf(read(f, f.clients.Coordination.Leases("ns"), "shop.primary"))
	f.check(err)
	return record
}

func (f *fixture) setRecord(change func(*consensus.Record)) {
	record := f.record()
	edit(f, f.clients.Coordination.Leases("ns"), "shop.primary", func(lease *coordinationv1.Lease) {
		change(&record)
		record.Lease = string(lease.UID)
		record.Revision++
		agentmeta.SetRecord(lease, record)
	})
}

// addPod does what the StatefulSet controller would.
func (f *fixture) addPod(name string) {
	set := read(f, f.clients.Apps.StatefulSets("ns"), name[:len(name)-2])
	pod := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
	claim := &set.Spec.VolumeClaimTemplates[0]
	pod.Name, claim.Name, claim.Status.Phase = name, naming.Claim(name), corev1.ClaimBound
	_, err := f.pods().Create(f.Context(), pod, metav1.CreateOptions{})
	f.check(err)
	if _, err = f.claims().Create(f.Context(), claim, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		f.check(err)
	}
}

var runningStatus = corev1.PodStatus{
	Phase: corev1.PodRunning, PodIP: "127.0.0.1", Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
}

// comeUp does what the kubelet and a healthy agent would.
func (f *fixture) comeUp(self consensus.Voter) {
	record := f.record()
	report := agentapi.Report{ID: self.ID, Term: record.Term, State: consensus.StateStreaming, Serving: true, Revision: f.config().Revision}
	report.LabelsReads = true
	role := naming.RoleStandby
	if self == record.Primary {
		report.Catalog.Revision = report.Revision
		report.State, report.Writable, role = consensus.StatePrimary, true, naming.RolePrimary
	}
	for _, voter := range record.Voters {
		if voter != self {
			report.Hears = append(report.Hears, voter.Member)
		}
	}
	edit(f, f.pods(), self.Member, func(pod *corev1.Pod) { pod.Status, pod.Labels[naming.LabelRole] = runningStatus, role })
	f.editReport(self.Member, func(r *agentapi.Report) { *r = report })
}

func (f *fixture) editReport(member string, change func(*agentapi.Report)) {
	edit(f, f.pods(), member, func(pod *corev1.Pod) {
		last, err := agentmeta.ReportOf(pod)
		f.check(err)
		report := ptr.Deref(last, agentapi.Report{})
		change(&report)
		report.PodUID = string(pod.UID)
		text, err := json.Marshal(report)
		f.check(err)
		pod.Annotations[naming.AnnotationReport] = string(text)
	})
}

func (f *fixture) hears(member string, peers ...string) {
	f.editReport(member, func(r *agentapi.Report) { r.Hears = peers })
}

// restart replaces a pod with one that has this status, and no report.
func (f *fixture) restart(member string, status corev1.PodStatus) {
	f.remove(f.pods(), member)
	f.addPod(member)
	edit(f, f.pods(), member, func(pod *corev1.Pod) { pod.Status = status })
}

// unready does what the kubelet would when the readiness probe fails.
func (f *fixture) unready(member string) {
	edit(f, f.pods(), member, func(pod *corev1.Pod) { pod.Status.Conditions = nil })
}
