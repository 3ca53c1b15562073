package cutover

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/cutover/source"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi/agentmeta"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/test/framework/controlplane"
)

// These tests have a real API server. The operators and the servers are played by a world.

var plane *controlplane.ControlPlane

func TestMain(m *testing.M) {
	var err error
	plane, err = controlplane.Start(context.Background(), controlplane.Options{
		CRDs: []string{"../../../../manifests/crds/howdah.dev_pgclusters.yaml", "testdata/crds.yaml"},
	})
	if err != nil {
		log.Fatal(err)
	}
	code := m.Run()
	plane.Stop()
	os.Exit(code)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const (
	newName, leaderPod, oldPrimary, oldStandby = "new", "new-main-0", "shop-1", "shop-2"
	systemID                                   = "7001"
	// checkpointBytes is the length of a checkpoint record.
	checkpointBytes = 120
	// tick is how often the world moves, and stands for each of a run's waits.
	tick = 30 * time.Millisecond
	// plain and imported are kinds of source that cannot be stopped.
	plain, imported source.Kind = "plain", "import"
)

var resources = map[string]schema.GroupVersionResource{
	"Cluster":         {Group: "postgresql.cnpg.io", Version: "v1", Resource: "clusters"},
	"postgresql":      {Group: "acid.zalan.do", Version: "v1", Resource: "postgresqls"},
	"PostgresCluster": {Group: "postgres-operator.crunchydata.com", Version: "v1beta1", Resource: "postgresclusters"},
	"PGCluster":       v1alpha1.SchemeGroupVersion.WithResource("pgclusters"),
	"EndpointSlice":   endpointSlicesResource,
	"Endpoints":       endpointsResource,
	"ConfigMap":       {Version: "v1", Resource: "configmaps"},
	"Service":         {Version: "v1", Resource: "services"},
	"Secret":          {Version: "v1", Resource: "secrets"},
	"Pod":             {Version: "v1", Resource: "pods"},
}

// world is a namespace with an old cluster shop, and a new one that follows it.
type world struct {
	*testing.T
	kind      source.Kind
	namespace string
	// host is the old Service of the primary.
	host    string
	clients kube.Clients
	dynamic dynamic.Interface

	// mutex guards the rest, and keeps the world still while a test looks at it.
	mutex sync.Mutex
	// running has the old servers that run. The old primary's WAL ends at end.
	running                   map[string]bool
	checkpoint, end, replayed consensus.LSN
	// These make things go wrong. With noOperator, Howdah's does nothing.
	writing, lastWALIsLost, crashes, noOperator bool
	left                                        bool
	// With evicted, the old primary has no pod. With broken, it does not start. detached is a leader that has its proof.
	evicted, broken, detached bool
	facts                     source.Facts
}

func newWorld(t *testing.T, kind source.Kind, spec ...string) *world {
	t.Helper()
	config := rest.CopyConfig(plane.Config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	w := &world{
		T: t, kind: kind, clients: must(kube.NewClients(config)), dynamic: must(dynamic.NewForConfig(config)),
		running: map[string]bool{oldPrimary: true, oldStandby: true}, checkpoint: 0x1000, end: 0x2000, replayed: 0x2000,
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "cutover-"}}
	w.namespace = must(w.clients.Core.Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{})).Name
	w.createSource()
	w.createCluster(spec)
	w.step()

	var playing sync.WaitGroup
	ctx, stop := context.WithCancel(context.Background())
	playing.Go(func() {
		for ctx.Err() == nil {
			w.with(w.step)
			time.Sleep(tick)
		}
	})
	t.Cleanup(func() { stop(); playing.Wait() })
	return w
}

func (w *world) with(do func()) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	do()
}

func (w *world) client(kind string) dynamic.ResourceInterface {
	return w.dynamic.Resource(resources[kind]).Namespace(w.namespace)
}

// create takes the fields of an object as YAML, without the outer braces.
func (w *world) create(kind, format string, args ...any) {
	object := &unstructured.Unstructured{}
	text := fmt.Sprintf("{apiVersion: %s, kind: %s, %s}", resources[kind].GroupVersion(), kind, fmt.Sprintf(format, args...))
	if err := object.UnmarshalJSON(must(yaml.YAMLToJSON([]byte(text)))); err != nil {
		panic(err)
	}
	must(w.client(kind).Create(context.Background(), object, metav1.CreateOptions{}))
}

func (w *world) get(kind, name string) *unstructured.Unstructured {
	return must(w.client(kind).Get(context.Background(), name, metav1.GetOptions{}))
}

func (w *world) patch(kind, name, patch string, subresource ...string) {
	text := must(yaml.YAMLToJSON([]byte(patch)))
	must(w.client(kind).Patch(context.Background(), name, types.MergePatchType, text, metav1.PatchOptions{}, subresource...))
}

func (w *world) annotate(kind, name, key string, value any) {
	w.patch(kind, name, string(must(json.Marshal(fields{"metadata": fields{"annotations": fields{key: value}}}))))
}

func (w *world) cluster() *v1alpha1.PGCluster {
	return must(w.clients.Howdah.HowdahV1alpha1().PGClusters(w.namespace).Get(context.Background(), newName, metav1.GetOptions{}))
}

func (w *world) service(name string) *corev1.Service {
	return must(w.clients.Core.Services(w.namespace).Get(context.Background(), name, metav1.GetOptions{}))
}

// dcs is the object with Patroni's configuration.
func (w *world) dcs() (kind, name string) {
	return map[bool]string{false: "Endpoints", true: "ConfigMap"}[w.kind == source.Zalando],
		map[bool]string{false: "shop-config", true: "shop-ha-config"}[w.kind == source.Crunchy]
}

func (w *world) createSource() {
	const ports, subsets = "ports: [{name: postgresql, port: 5432}]", "subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 5432}]}]"
	labels, container := "{application: spilo, cluster-name: shop}", "postgres"
	w.host = "shop"
	switch w.kind {
	case source.CloudNativePG:
		w.host, labels = "shop-rw", "{cnpg.io/cluster: shop}"
		w.create("Cluster", "metadata: {name: shop}")
		w.patch("Cluster", "shop", "status: {currentPrimary: shop-1, targetPrimary: shop-1}", "status")
		owner := fmt.Sprintf("ownerReferences: [{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: shop, uid: %s, controller: true}]",
			w.get("Cluster", "shop").GetUID())
		for _, name := range []string{"shop-rw", "shop-ro"} {
			w.create("Service", "metadata: {name: %s, labels: %s, annotations: {cnpg.io/operatorVersion: '1', lb: mine}, %s}, spec: {selector: %[2]s, %[4]s}",
				name, labels, owner, ports)
		}
		for _, name := range []string{"shop-app", "shop-ca", "shop-reader"} {
			w.create("Secret", "metadata: {name: %s, %s}", name, owner)
		}
	case source.Zalando:
		w.create("postgresql", "metadata: {name: shop, annotations: {acid.zalan.do/controller: second}}")
		w.create("Service", "metadata: {name: shop, labels: %s}, spec: {type: NodePort, selector: %[1]s, %s}", labels, ports)
	case source.Crunchy:
		w.host, container = "shop-primary", "database"
		labels = "{postgres-operator.crunchydata.com/cluster: shop, postgres-operator.crunchydata.com/patroni: shop-ha}"
		w.create("PostgresCluster", "metadata: {name: shop}, spec: {}")
		w.create("Service", "metadata: {name: shop-primary, labels: %s}, spec: {clusterIP: None, %s}", labels, ports)
		w.create("Endpoints", "metadata: {name: shop-primary, labels: %s}, %s", labels, subsets)
	default:
		w.create("Service", "metadata: {name: shop}, spec: {%s}", ports)
		w.create("Endpoints", "metadata: {name: shop, labels: %s}, %s", labels, subsets)
	}
	if kind, name := w.dcs(); w.runsPatroni() {
		w.create(kind, `metadata: {name: %s, labels: %s, annotations: {initialize: "%s", config: '{"ttl":30,"x":9007199254740993}'}}`, name, labels, systemID)
	}
	for _, pod := range []string{oldPrimary, oldStandby} {
		w.create("Pod", "metadata: {name: %s, labels: %s}, spec: {containers: [{name: exporter, image: i}, {name: %s, image: i}]}", pod, labels, container)
	}
}

func (w *world) runsPatroni() bool {
	return slices.Contains([]source.Kind{source.Zalando, source.Crunchy, source.Patroni}, w.kind)
}

func (w *world) createCluster(spec []string) {
	server := "server: {host: " + w.host + ", secretName: old}"
	follows, status := "standby: {"+server+"}", "bootstrap: {method: Standby}"
	if w.kind == imported {
		follows, status = "bootstrap: {import: {"+server+", follow: true}}", "bootstrap: {method: Import, import: {phase: Following, caughtUp: true}}"
	}
	spec = append(spec, follows, "version: 17, members: 1, storage: {size: 1Gi}, expose: {aliases: [{name: "+w.host+"}]}")
	w.create("PGCluster", "metadata: {name: new}, spec: {%s}", strings.Join(spec, ", "))
	const rest = "status: 'True', reason: R, message: m, lastTransitionTime: '2030-01-01T00:00:00Z'"
	w.patch("PGCluster", newName, fmt.Sprintf(`status: {systemID: "%s", %s, conditions: [{type: Ready, %s}, {type: CaughtUp, %[3]s}, {type: Standby, %[3]s}]}`,
		systemID, status, rest), "status")
	w.create("Pod", "metadata: {name: %s, labels: %s}, spec: {containers: [{name: postgres, image: i}]}",
		leaderPod, must(json.Marshal(naming.MemberSelector(newName))))
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: naming.Lease(newName)}}
	must(w.clients.Coordination.Leases(w.namespace).Create(w.Context(), lease, metav1.CreateOptions{}))
	w.publish(agentapi.Report{})
}

// publish writes the leader record, and the leader's report.
func (w *world) publish(report agentapi.Report) {
	leases, leader := w.clients.Coordination.Leases(w.namespace), consensus.Voter{Member: leaderPod, ID: "id"}
	lease := must(leases.Get(context.Background(), naming.Lease(newName), metav1.GetOptions{}))
	agentmeta.SetRecord(lease, consensus.Record{
		Lease: string(lease.UID), Revision: 1, Term: 1, SystemID: systemID, Standby: !w.left && w.kind != imported,
		Primary: leader, SyncQuorum: consensus.SyncQuorum{Voters: []consensus.Voter{leader}},
	})
	must(leases.Update(context.Background(), lease, metav1.UpdateOptions{}))
	report.Term, report.PodUID = 1, string(w.get("Pod", leaderPod).GetUID())
	w.annotate("Pod", leaderPod, naming.AnnotationReport, string(must(json.Marshal(report))))
}

func (w *world) setRunning(pod string, running bool) {
	if pod == oldPrimary && w.running[pod] && !running && !w.crashes {
		w.checkpoint, w.end = w.end, w.end+checkpointBytes
		if !w.lastWALIsLost {
			w.replayed = w.end
		}
	}
	w.running[pod] = running
}

// step plays the old operator, the application and Howdah.
func (w *world) step() {
	w.playSource()
	if w.running[oldPrimary] && (w.writing || w.kind != plain && w.kind != imported) {
		if w.end += 0x100; !w.left {
			w.replayed = w.end
		}
	}
	if !w.noOperator {
		w.playHowdah()
	}
}

func (w *world) playSource() {
	if w.kind == source.CloudNativePG {
		set := w.get("Cluster", "shop").GetAnnotations()
		all, paused := set["cnpg.io/fencedInstances"] == `["*"]`, set["cnpg.io/reconciliationLoop"] == "disabled"
		fenced := all || set["cnpg.io/fencedInstances"] == `["`+oldPrimary+`"]`
		if !fenced && !paused && (w.evicted || w.broken) {
			w.Error("CloudNativePG would fail over to a standby that may lack commits")
		}
		w.evicted = w.evicted && (paused || all)
		w.setRunning(oldPrimary, !fenced && !w.evicted && !w.broken)
		w.setRunning(oldStandby, !all)
	}
	if !w.runsPatroni() {
		return
	}
	if w.kind == source.Crunchy {
		cluster := w.get("PostgresCluster", "shop")
		if paused, _, _ := unstructured.NestedBool(cluster.Object, "spec", "paused"); paused {
			w.patch("PostgresCluster", "shop", fmt.Sprintf("status: {conditions: [{reason: Paused, observedGeneration: %d}]}", cluster.GetGeneration()), "status")
		} else if kind, name := w.dcs(); w.patroniIsPaused() {
			w.annotate(kind, name, "config", `{"ttl":30,"x":9007199254740993}`)
		}
	}
	paused := w.patroniIsPaused()
	for pod, role := range map[string]string{oldPrimary: "primary", oldStandby: "replica"} {
		w.setRunning(pod, w.running[pod] || !paused && !w.broken)
		state := map[bool]string{false: "stopped", true: "running"}[w.running[pod]]
		w.annotate("Pod", pod, "status", fmt.Sprintf(`{"conn_url": "u", "role": %q, "state": %q, "pause": %t}`, role, state, paused))
	}
}

func (w *world) patroniIsPaused() bool {
	return strings.Contains(w.get(w.dcs()).GetAnnotations()["config"], `"pause":true`)
}

func (w *world) playHowdah() {
	cluster := w.cluster()
	if cluster.Status.ObservedGeneration != cluster.Generation {
		w.patch("PGCluster", newName, fmt.Sprintf("status: {observedGeneration: %d}", cluster.Generation), "status")
	}
	if cluster.Spec.Hibernated {
		_ = w.client("Pod").Delete(context.Background(), leaderPod, metav1.DeleteOptions{}) // it may be gone
		return
	}
	if !w.left && !follows(cluster) {
		w.playPromotion(cluster)
	}
	for _, alias := range cluster.Spec.Expose.Aliases {
		w.playAlias(cluster, w.service(alias.Name))
	}
}

func (w *world) playAlias(cluster *v1alpha1.PGCluster, service *corev1.Service) {
	if isHandedTo(newName, service) && len(service.OwnerReferences) == 0 {
		if !w.left {
			w.Errorf("Service %s was handed over before the promotion", service.Name)
		}
		service.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(cluster, v1alpha1.SchemeGroupVersion.WithKind("PGCluster"))}
		service.Spec.Selector = map[string]string{naming.LabelCluster: newName}
		must(w.clients.Core.Services(w.namespace).Update(context.Background(), service, metav1.UpdateOptions{}))
		// So does Kubernetes' controller of Endpoints.
		if endpoints, err := w.client("Endpoints").Get(context.Background(), service.Name, metav1.GetOptions{}); err == nil {
			endpoints.SetLabels(service.Labels)
			delete(endpoints.Object, "subsets")
			must(w.client("Endpoints").Update(context.Background(), endpoints, metav1.UpdateOptions{}))
		}
	}
}

func (w *world) playPromotion(cluster *v1alpha1.PGCluster) {
	stoppedAt, claimed := cluster.Annotations[naming.AnnotationSourceStoppedAt]
	if want := fmt.Sprintf(`{"timeline":3,"lsn":%d}`, uint64(w.end)); claimed && (w.running[oldPrimary] || w.replayed != w.end || stoppedAt != want) {
		w.Errorf("the source is said to have stopped at %s. It ends at %d, %d is replayed, and these run: %v", stoppedAt, w.end, w.replayed, w.running)
	}
	if !claimed && (w.writing || w.kind != plain && w.kind != imported) {
		w.publish(agentapi.Report{Standby: agentapi.StandbyReport{
			Promotion: consensus.PromotionWait{Blocker: consensus.BlockerSourceWritable}, Remedy: "Stop role web",
		}})
		return
	}
	w.left = true
	w.publish(agentapi.Report{Writable: true, Serving: true})
	status := "status: {conditions: []}"
	if w.kind == imported {
		status = "status: {bootstrap: {import: {phase: Complete}}}"
	}
	w.patch("PGCluster", newName, status, "status")
}

// exec plays psql, pg_controldata and kill.
func (w *world) exec(_ context.Context, server source.Server, argv ...string) (string, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	switch command := strings.Join(argv, " "); {
	case server.Container == "exporter":
		return "", errors.New("there is no PostgreSQL in that container")
	case server.Pod == oldPrimary && w.evicted:
		return "", errors.New("there is no such pod")
	case strings.Contains(command, "/pg/bin/pg_controldata --pgdata=/pg/data"):
		state := map[bool]string{false: "shut down", true: "in production"}[w.running[server.Pod] || w.crashes]
		return fmt.Sprintf("Database system identifier: %s\nDatabase cluster state: %s\nLatest checkpoint location: %s\n"+
			"Latest checkpoint's TimeLineID: 3\n", systemID, state, w.checkpoint), nil
	case server.Pod != leaderPod && !w.running[server.Pod]:
		return "", errors.New("psql: no such socket")
	case strings.Contains(command, "kill -INT"):
		if !w.patroniIsPaused() {
			w.Errorf("%s is stopped while Patroni would fail over", server.Pod)
		}
		w.setRunning(server.Pod, false)
		w.playSource()
	case strings.Contains(command, "postmaster.pid"):
		return "42\n", nil
	case strings.Contains(command, "json_build_object"):
		facts := w.facts
		facts.SystemID, facts.BinDir, facts.DataDir = systemID, "/pg/bin", "/pg/data"
		if facts.Standbys == nil {
			facts.Standbys = []string{oldStandby, agentapi.NameAtSource("id")}
		}
		return string(must(json.Marshal(facts))), nil
	case strings.Contains(command, "to_json"):
		return "[]\n", nil
	}
	return "", nil
}

// Status plays the leader's agent.
func (w *world) Status(context.Context) (agentapi.Status, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	status := agentapi.Status{Position: &consensus.Position{Timeline: 3, LSN: w.replayed}, Replayed: w.replayed}
	if !w.detached {
		status.Lag = &agentapi.Lag{Connected: w.running[oldPrimary]}
	}
	return status, nil
}

var usual = Options{StopSource: true, StopTimeout: 5 * time.Minute}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// cutover is a run of the command. beforeChange, if set, is called before each change that the run makes.
func (w *world) cutover(options Options, beforeChange func()) *Cutover {
	options.StopSource = options.StopSource && w.kind != plain
	config := rest.CopyConfig(plane.Config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if beforeChange != nil && request.Method != http.MethodGet && !request.URL.Query().Has("dryRun") {
				beforeChange()
			}
			return next.RoundTrip(request)
		})
	})
	clients := must(kube.NewClients(config))
	exec := func(ctx context.Context, server source.Server, argv ...string) (string, error) {
		if beforeChange != nil && slices.Contains(argv, "sh") {
			beforeChange()
		}
		return w.exec(ctx, server, argv...)
	}
	return &Cutover{
		Options: options, Timing: Timing{Quickly: tick, Slowly: tick, Withdrawal: tick, Routing: tick},
		Namespace: w.namespace, Name: newName,
		Clients: source.Clients{
			Core: clients.Core, Metadata: clients.Metadata, Dynamic: must(dynamic.NewForConfig(config)), Exec: exec, PollInterval: tick,
		},
		Clusters: clients.Howdah.HowdahV1alpha1().PGClusters(w.namespace), Leases: clients.Coordination.Leases(w.namespace),
		Operator:    func(context.Context) inspect.OperatorState { return inspect.OperatorRunning },
		AgentStatus: func(ctx context.Context, _ string) (agentapi.Status, error) { return w.Status(ctx) },
		Say:         func(string) {},
	}
}

func (w *world) plan(options Options) *Plan { return must(w.cutover(options, nil).Plan(w.Context())) }

// try plans and runs.
func try(ctx context.Context, c *Cutover) error {
	plan, err := c.Plan(ctx)
	switch {
	case err != nil:
		return err
	case len(plan.Blockers) > 0:
		return errors.New("blocked: " + strings.Join(plan.Blockers, " "))
	case len(plan.Steps) == 0:
		return nil
	}
	return c.Run(ctx, plan)
}

func (w *world) run(options Options) {
	w.Helper()
	if err := try(w.Context(), w.cutover(options, nil)); err != nil {
		w.Fatal(err)
	}
}

// runUntilKilled stops a run for good before its nth change. It reports whether the run came so far.
func (w *world) runUntilKilled(options Options, n int) (killed bool) {
	w.Helper()
	dead, ended := make(chan struct{}), make(chan error, 1)
	var mutex sync.Mutex
	go func() {
		ended <- try(w.Context(), w.cutover(options, func() {
			mutex.Lock()
			if n--; n == 0 {
				close(dead)
				select {}
			}
			mutex.Unlock()
		}))
	}()
	select {
	case <-dead:
		return true
	case err := <-ended:
		if err != nil {
			w.Fatal(err)
		}
		return false
	}
}

func (w *world) expectError(err error, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			w.Fatalf("the error lacks %q: %v", part, err)
		}
	}
}

// snapshot is what a cutover may change of the source.
func (w *world) snapshot() (objects map[string]any) {
	objects = map[string]any{}
	for _, kind := range []string{"Cluster", "postgresql", "PostgresCluster", "ConfigMap", "Endpoints", "Service"} {
		for _, o := range must(w.client(kind).List(context.Background(), metav1.ListOptions{})).Items {
			annotations := o.GetAnnotations()
			if len(annotations) == 0 {
				annotations = nil
			}
			objects[kind+"/"+o.GetName()] = []any{o.GetUID(), o.GetLabels(), annotations, o.GetOwnerReferences(), o.Object["spec"], o.Object["subsets"]}
		}
	}
	return objects
}
