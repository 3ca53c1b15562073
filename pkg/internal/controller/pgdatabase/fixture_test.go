package pgdatabase

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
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
	"github.com/howdah-operator/howdah/pkg/internal/credentials"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pki"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

var (
	tenantKey = cache.NewObjectName("team", "checkout")
	ordersKey = cache.NewObjectName("databases", "orders")
)

// server stands for a primary and its PostgreSQL.
type server struct {
	sync.Mutex
	tenants  map[string]agentapi.Tenant
	problems []agentapi.TenantProblem
	// broken fails every call, and unreachable every login at that host.
	broken      error
	unreachable string
	created     int
	logins      []credentials.Login
	// bytes is the size of every database, and outdated makes it answer as an agent of v0.1.0 does.
	bytes    int64
	outdated bool
}

func (s *server) EnsureTenant(_ context.Context, request agentapi.TenantRequest) (agentapi.TenantResponse, error) {
	s.Lock()
	defer s.Unlock()
	name := request.Tenant.Database
	if _, exists := s.tenants[name]; s.broken != nil {
		return agentapi.TenantResponse{}, s.broken
	} else if !exists && !request.Create {
		return agentapi.TenantResponse{Problems: []agentapi.TenantProblem{{Kind: agentapi.TenantDatabaseMissing, Subject: name}}}, nil
	} else if !exists {
		s.created++
	}
	s.tenants[name] = request.Tenant
	if s.outdated {
		return agentapi.TenantResponse{Problems: s.problems}, nil
	}
	return agentapi.TenantResponse{Problems: s.problems, CatalogVersion: agentapi.CatalogVersion}, nil
}

func (s *server) TenantSize(context.Context, agentapi.TenantIdentity) (agentapi.TenantSize, error) {
	s.Lock()
	defer s.Unlock()
	if s.outdated {
		return agentapi.TenantSize{}, &agentapi.RefusedError{Code: http.StatusNotFound}
	}
	return agentapi.TenantSize{Bytes: s.bytes}, s.broken
}

func (s *server) DropTenant(_ context.Context, tenant agentapi.TenantIdentity) error {
	s.Lock()
	defer s.Unlock()
	if s.broken == nil {
		delete(s.tenants, tenant.Database)
	}
	return s.broken
}

func (s *server) SuspendTenant(_ context.Context, identity agentapi.TenantIdentity) error {
	s.Lock()
	defer s.Unlock()
	if tenant, ok := s.tenants[identity.Database]; ok && s.broken == nil {
		tenant.Logins = nil
		s.tenants[identity.Database] = tenant
	}
	return s.broken
}

func (s *server) Tenancy(context.Context) (agentapi.Tenancy, error) {
	s.Lock()
	defer s.Unlock()
	return agentapi.Tenancy{Databases: slices.Collect(maps.Keys(s.tenants)), Connections: 97}, s.broken
}

func (s *server) logIn(_ context.Context, a credentials.Login) error {
	s.Lock()
	defer s.Unlock()
	if a.Host == s.unreachable {
		return errors.New("i/o timeout")
	}
	if !slices.ContainsFunc(s.tenants[a.Database].Logins, func(l agentapi.TenantLogin) bool { return l.Name == a.User && l.Password == a.Password }) {
		return errors.New("password authentication failed")
	}
	s.logins = append(s.logins, a)
	return nil
}

// fixture is a controller on fake clientsets, with caches that the test fills.
type fixture struct {
	*testing.T
	*Controller
	kube   *kubefake.Clientset
	howdah *howdahfake.Clientset
	time   *clocktesting.FakePassiveClock
	events *eventrecord.FakeRecorder
	server *server
}

// newFixture has the tenant team/checkout, and no cluster.
func newFixture(t *testing.T, edits ...func(*v1alpha1.PGDatabaseSpec)) *fixture {
	f := &fixture{
		T: t, howdah: howdahfake.NewSimpleClientset(), events: eventrecord.NewFakeRecorder(1000), server: &server{tenants: map[string]agentapi.Tenant{}},
		kube: kubefake.NewSimpleClientset(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team", Labels: map[string]string{"tier": "gold"}}}),
		time: clocktesting.NewFakePassiveClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)),
	}
	writes := 0
	stamp := func(action clienttesting.Action) (bool, runtime.Object, error) {
		if write, ok := action.(clienttesting.CreateAction); ok {
			writes++
			object := write.GetObject().(metav1.Object)
			object.SetResourceVersion(strconv.Itoa(writes))
			if object.GetUID() == "" {
				object.SetUID(types.UID("uid-" + strconv.Itoa(writes)))
			}
		}
		return false, nil, nil
	}
	f.kube.PrependReactor("*", "*", stamp)
	f.howdah.PrependReactor("*", "*", stamp)
	f.restartOperator()
	f.apply("checkout", edits...)
	return f
}

// ready has a tenant that is Ready.
func ready(t *testing.T, edits ...func(*v1alpha1.PGDatabaseSpec)) *fixture {
	f := newFixture(t, edits...)
	f.addCluster("orders")
	f.want(v1alpha1.DatabaseReady, v1alpha1.ReasonAsExpected)
	f.takeEvents()
	return f
}

func (f *fixture) restartOperator() {
	clients := kube.Clients{Core: f.kube.CoreV1(), Apps: f.kube.AppsV1(), Policy: f.kube.PolicyV1(), RBAC: f.kube.RbacV1(), Howdah: f.howdah}
	f.Controller = New(f.Context(), clients, kube.NewCaches(clients, ""), f.events,
		Options{Image: "howdah:1", ClusterDomain: "corp.example", ResyncPeriod: 10 * time.Minute, DatabaseAccess: true})
	f.clock, f.logIn = f.time, f.server.logIn
	f.primaryOf = func(*v1alpha1.PGCluster) (primary, error) { return f.server, nil }
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func create[T reconcile.Object](f *fixture, client reconcile.Client[T], object T) {
	f.Helper()
	_, err := client.Create(f.Context(), object, metav1.CreateOptions{})
	f.check(err)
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

func remove[T reconcile.Object](f *fixture, client reconcile.Client[T], name string) {
	f.Helper()
	f.check(client.Delete(f.Context(), name, metav1.DeleteOptions{}))
}

func (f *fixture) databases() reconcile.Client[*v1alpha1.PGDatabase] {
	return f.howdah.HowdahV1alpha1().PGDatabases("team")
}

func (f *fixture) clusters() reconcile.Client[*v1alpha1.PGCluster] {
	return f.howdah.HowdahV1alpha1().PGClusters("databases")
}

func (f *fixture) secrets() reconcile.Client[*corev1.Secret] { return f.kube.CoreV1().Secrets("team") }

func (f *fixture) database() *v1alpha1.PGDatabase { return read(f, f.databases(), "checkout") }

func (f *fixture) published(key string) string {
	return string(read(f, f.secrets(), "checkout-credentials").Data[key])
}

func (f *fixture) apply(name string, edits ...func(*v1alpha1.PGDatabaseSpec)) {
	database := &v1alpha1.PGDatabase{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, Generation: 1}}
	database.Spec.ClusterRef = v1alpha1.ClusterReference{Namespace: "databases", Name: "orders"}
	for _, change := range edits {
		change(&database.Spec)
	}
	create(f, f.databases(), database)
}

func (f *fixture) editSpec(change func(*v1alpha1.PGDatabaseSpec)) {
	edit(f, f.databases(), "checkout", func(d *v1alpha1.PGDatabase) { change(&d.Spec); d.Generation++ })
}

// addCluster makes one that is Available, and admits the tenant.
func (f *fixture) addCluster(name string) {
	cluster := &v1alpha1.PGCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "databases", Name: name}}
	cluster.Spec.Storage.Size = resource.MustParse("10Gi")
	cluster.Spec.Tenants.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "gold"}}
	cluster.Status = v1alpha1.PGClusterStatus{AppliedGeneration: 1, Term: 1, Primary: name + "-main-0", Conditions: availability(true)}
	create(f, f.clusters(), cluster)
	ca, err := pki.CurrentCA(nil, nil, name, f.time.Now())
	f.check(err)
	for secret, data := range map[string]map[string][]byte{
		naming.CASecret(name):     ca.Data(),
		naming.ServerSecret(name): {naming.KeyCACertificate: ca.Bundle(f.time.Now())},
		naming.AgentSecret(name):  {naming.KeyToken: []byte("the-agent-token")},
	} {
		create(f, f.kube.CoreV1().Secrets("databases"), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: secret, Labels: naming.ClusterLabels(name)}, Data: data})
	}
}

func availability(available bool) []metav1.Condition {
	return []metav1.Condition{health.Condition(v1alpha1.ConditionAvailable, available, "Some", "what only its owner may read")}
}

func (f *fixture) setAvailable(available bool) {
	edit(f, f.clusters(), "orders", func(c *v1alpha1.PGCluster) { c.Status.Conditions = availability(available) })
}

func fill[L runtime.Object](f *fixture, informer cache.SharedIndexInformer, client kube.ListWatcher[L], selector string) {
	list, err := client.List(f.Context(), metav1.ListOptions{LabelSelector: selector})
	f.check(err)
	var items []any
	f.check(meta.EachListItem(list, func(item runtime.Object) error { items = append(items, item); return nil }))
	f.check(informer.GetIndexer().Replace(items, ""))
}

func (f *fixture) refreshCache() {
	const managed = naming.LabelManagedBy + "=" + naming.ManagedBy
	c := f.clients
	fill(f, f.caches.DatabaseInformer, c.Howdah.HowdahV1alpha1().PGDatabases(""), "")
	fill(f, f.caches.ClusterInformer, c.Howdah.HowdahV1alpha1().PGClusters(""), "")
	fill(f, f.namespaces, c.Core.Namespaces(), "")
	fill(f, f.kinds.accounts.Informer, c.Core.ServiceAccounts(""), managed)
	fill(f, f.kinds.roles.Informer, c.RBAC.Roles(""), managed)
	fill(f, f.kinds.bindings.Informer, c.RBAC.RoleBindings(""), managed)
	fill(f, f.kinds.secrets.Informer, c.Core.Secrets(""), managed)
	fill(f, f.kinds.services.Informer, c.Core.Services(""), managed)
	fill(f, f.kinds.statefulSets.Informer, c.Apps.StatefulSets(""), managed)
	fill(f, f.kinds.budgets.Informer, c.Policy.PodDisruptionBudgets(""), managed)
	fill(f, f.kinds.pods.Informer, c.Core.Pods(""), managed)
}

// writesOfSync syncs once on the cache as it is.
func (f *fixture) writesOfSync(key cache.ObjectName) (writes []string) {
	f.kube.ClearActions()
	f.howdah.ClearActions()
	_, _ = f.sync(f.Context(), key) // errors show in status
	for _, action := range slices.Concat(f.kube.Actions(), f.howdah.Actions()) {
		if action.GetVerb() != "get" && action.GetVerb() != "list" {
			writes = append(writes, action.GetVerb()+" "+action.GetResource().Resource)
		}
	}
	return writes
}

func (f *fixture) calling(key cache.ObjectName) bool {
	database, err := f.caches.Databases.PGDatabases(key.Namespace).Get(key.Name)
	if err != nil {
		return false
	}
	m := f.stateOf(database)
	return m.ensure.call.Busy() || m.connect.call.Busy() || m.drop.call.Busy() || m.suspend.call.Busy() || m.size.call.Busy() ||
		m.archive.call.Busy()
}

// settleOne syncs until nothing is written and no call runs, and returns all the writes. The clock stands still.
func (f *fixture) settleOne(key cache.ObjectName) (all []string) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline) && len(all) < 100; time.Sleep(time.Millisecond) {
		f.refreshCache()
		writes := f.writesOfSync(key)
		all = append(all, writes...)
		if len(writes) == 0 && !f.calling(key) {
			return all
		}
	}
	f.Fatalf("it does not settle, and has written %q", all)
	return nil
}

func (f *fixture) settle() []string { return f.settleOne(tenantKey) }

// pass lets time go by, and settles.
func (f *fixture) pass(d time.Duration) []string {
	f.time.SetTime(f.time.Now().Add(d))
	return f.settle()
}

// takeInventory lets one period go by, and waits for the primary's answer.
func (f *fixture) takeInventory() {
	f.time.SetTime(f.time.Now().Add(inventoryPeriod))
	f.refreshCache()
	for busy := true; busy; busy = f.sharedBy(ordersKey).call.Busy() {
		_, err := f.syncInventory(f.Context(), ordersKey)
		f.check(err)
		time.Sleep(time.Millisecond)
	}
}

// want settles, and checks the phase, and the reason and parts of the message of Ready.
func (f *fixture) want(phase v1alpha1.DatabasePhase, reason string, parts ...string) {
	f.Helper()
	f.settle()
	status := f.database().Status
	got := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	if status.Phase != phase || got.Reason != reason || (got.Status == metav1.ConditionTrue) != (reason == v1alpha1.ReasonAsExpected) ||
		slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(got.Message, part) }) {
		f.Fatalf("phase %s and %+v; want %s, %s and %q", status.Phase, *got, phase, reason, parts)
	}
}

func (f *fixture) is(condition string) bool {
	return meta.IsStatusConditionTrue(f.database().Status.Conditions, condition)
}

// takeEvents returns the type and reason of each.
func (f *fixture) takeEvents() (events []string) {
	for len(f.events.Events) > 0 {
		events = append(events, strings.Join(strings.Fields(<-f.events.Events)[:2], " "))
	}
	return events
}
