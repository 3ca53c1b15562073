package sweep

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// environment is what a run needs: an API server, a network and a way to start the operator.
type environment struct {
	namespace           string
	asAdmin, asOperator http.Handler
	// host is the address of the proxy, and of all pods.
	host   string
	listen func(address string) net.Listener
	start  func(*world) (kill func())
	// version moves whenever an object has changed.
	version func(*world) string
	// control plays those of Kubernetes' controllers that do not run.
	control func(*world)
	// logsIn is set if the operator can reach PostgreSQL.
	logsIn bool
	// lag is the most by which a cache is behind, and turn how often the fakes act.
	lag, turn time.Duration
	// epoch is the same for all runs, since backups are named after their time.
	epoch time.Time
}

// plan is how one run is disturbed.
type plan struct {
	// seed chooses which caches lag. With 0 none does.
	seed    int
	fault   fault
	targets []call
}

// world is one run of a scenario.
type world struct {
	*testing.T
	environment
	scenario *scenario
	plan     plan

	proxy      *proxy
	invariants *invariants
	fakes      *fakes

	proxyURL string
	kill     func()
	// lastActivity is when something last happened, and acted the version at which the fakes last acted.
	lastActivity atomic.Int64
	acted        string
}

// outcome is what a run has shown.
type outcome struct {
	calls, hit []call
	// objects are as each step left them.
	objects []snapshot
}

// run takes the scenario as far as its last target. Each step must end with the objects of want, if that has any.
func run(t *testing.T, g environment, s *scenario, p plan, want outcome) (got outcome) {
	w := &world{T: t, environment: g, scenario: s, plan: p}
	w.proxy, w.invariants, w.fakes = &proxy{world: w, count: map[call]int{}}, newInvariants(w), newFakes(w)
	w.proxyURL = "http://" + net.JoinHostPort(g.host, "8001")
	for port, server := range map[int]*http.Server{8001: {Handler: w.proxy}, naming.PortAgent: w.fakes.agent()} {
		listener := g.listen(net.JoinHostPort(g.host, fmt.Sprint(port)))
		defer server.Close()
		go func() { _ = serve(server, listener) }() // it ends with Close
	}
	for _, namespace := range []string{w.namespace, w.far()} {
		w.create("namespaces", "", "{apiVersion: v1, kind: Namespace, metadata: {name: "+namespace+"}}")
	}
	w.proxy.past = []moment{{time.Now(), g.version(w)}}
	w.kill = g.start(w)
	defer func() {
		w.kill()
		w.proxy.locked(func() {
			if got.calls, got.hit = w.proxy.calls, w.proxy.hit; t.Failed() {
				t.Logf("with seed %d, the last calls to meet %q were %v", p.seed, p.fault.name, got.hit[max(len(got.hit)-5, 0):])
			}
		})
	}()

	for i, step := range s.steps {
		if n := len(p.targets); n > 0 && i > p.targets[n-1].step {
			break
		}
		w.proxy.locked(func() { w.proxy.step = i })
		step.do(w)
		var objects snapshot
		if want.objects != nil {
			objects = want.objects[i]
		}
		got.objects = append(got.objects, w.converge(step, objects))
	}
	return got
}

func serve(server *http.Server, listener net.Listener) error {
	if server.TLSConfig != nil {
		return server.ServeTLS(listener, "", "")
	}
	return server.Serve(listener)
}

// converge returns once the step is done, nothing is written any more, and the objects are the wanted ones.
func (w *world) converge(s step, want snapshot) (got snapshot) {
	// This is less than the time to a resync, which must not be needed.
	const patience = 4 * time.Minute
	w.stir()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(w.turn) {
		if w.takeTurn(); w.Failed() {
			w.Fatalf("in step %q", s.name)
		}
		if time.Since(time.Unix(0, w.lastActivity.Load())) < 2*w.lag+time.Second {
			continue
		}
		if w.stir(); s.done(w) {
			if got = w.snapshot(); want == nil || maps.Equal(want, got) {
				return got
			}
		}
	}
	if got = w.snapshot(); want == nil {
		w.Fatalf("step %q never ends:\n%s", s.name, got.resources())
	}
	w.Fatalf("step %q never ends as in an undisturbed run (-want +got):\n%s", s.name, got.differenceFrom(want))
	return nil
}

func (w *world) takeTurn() {
	version, down := w.version(w), false
	w.proxy.locked(func() { w.proxy.past, down = append(w.proxy.past, moment{time.Now(), version}), w.proxy.down })
	if down {
		w.kill()
		w.proxy.locked(func() { w.proxy.down = false })
		w.kill = w.start(w)
		w.stir()
	}
	if w.fakes.called.Swap(false) || version != w.acted {
		w.acted = version
		w.control(w)
		w.fakes.act()
	}
}

func (w *world) stir() { w.lastActivity.Store(time.Now().UnixNano()) }

func (w *world) far() string { return w.namespace + "-far" }

// groups has the path of each resource that is not in the core group.
var groups = map[string]string{
	"statefulsets": "apps/v1", "roles": "rbac.authorization.k8s.io/v1", "rolebindings": "rbac.authorization.k8s.io/v1",
	"poddisruptionbudgets": "policy/v1", "leases": "coordination.k8s.io/v1", "storageclasses": "storage.k8s.io/v1", "ingresses": "networking.k8s.io/v1",
	"pgclusters": howdah, "pgdatabases": howdah, "pgbackups": howdah, "pgrestores": howdah,
	"remotepgclusters": howdah, "operatorstatuses": howdah,
}

const howdah = "howdah.dev/v1alpha1"

// send makes a request as the administrator. An object may have come or gone since it was read, and that is no failure.
func (w *world) send(method string, at address, subresource string, body []byte) (answer []byte, ok bool) {
	path := "/api/v1"
	if group := groups[at.resource]; group != "" {
		path = "/apis/" + group
	}
	if at.namespace != "" {
		path += "/namespaces/" + at.namespace
	}
	request := httptest.NewRequest(method, strings.TrimRight(strings.Join([]string{path, at.resource, at.name, subresource}, "/"), "/"), bytes.NewReader(body))
	if request.Header.Set("Content-Type", runtime.ContentTypeJSON); method == http.MethodPatch {
		request.Header.Set("Content-Type", string(types.MergePatchType))
	}
	response := httptest.NewRecorder()
	w.asAdmin.ServeHTTP(response, request)
	if code := response.Code; code >= http.StatusBadRequest && code != http.StatusNotFound && code != http.StatusConflict {
		w.Errorf("%s %s: %d %s", method, request.URL, code, response.Body)
	}
	if method != http.MethodGet {
		w.stir()
	}
	return response.Body.Bytes(), response.Code < http.StatusBadRequest
}

func (w *world) here(resource, name string) address { return address{resource, w.namespace, name} }

func (w *world) create(resource, namespace, manifest string) {
	w.send(http.MethodPost, address{resource: resource, namespace: namespace}, "", must(yaml.YAMLToJSON([]byte(manifest))))
}

func (w *world) patch(at address, subresource, format string, args ...any) bool {
	_, ok := w.send(http.MethodPatch, at, subresource, must(yaml.YAMLToJSON(fmt.Appendf(nil, format, args...))))
	return ok
}

func (w *world) remove(at address) { w.send(http.MethodDelete, at, "", nil) }

// get returns nil if there is no such object.
func get[T any](w *world, at address) (object *T) {
	if answer, ok := w.send(http.MethodGet, at, "", nil); ok {
		must(0, json.Unmarshal(answer, &object))
	}
	return object
}

func list[T any](w *world, resource, namespace string) []T {
	if all := get[struct{ Items []T }](w, address{resource: resource, namespace: namespace}); all != nil {
		return all.Items
	}
	return nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func asJSON[T any](value T) string { return string(must(json.Marshal(value))) }
