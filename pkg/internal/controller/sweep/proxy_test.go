package sweep

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// fault is what happens to a call.
type fault struct {
	name string
	// The call is carried out, or the operator dies, or both, or neither. It never hears of success.
	takesEffect, crashes bool
}

var faults = []fault{
	{"refused", false, false},
	{"answer lost", true, false},
	{"crash before", false, true},
	{"crash after", true, true},
}

// call names a request in a way that holds from one run to the next.
type call struct {
	step    int
	request string
	// nth counts those of the same request that took effect earlier in the step.
	nth int
}

func (c call) isRead() bool { return strings.HasPrefix(c.request, http.MethodGet) }

// remotePrefix leads to the remote cluster, which is another namespace of the same server.
const remotePrefix = "/far"

// proxy stands between the operator and the API server. It names each call, injects faults, and keeps caches behind.
type proxy struct {
	*world
	mutex sync.Mutex
	step  int
	count map[call]int
	// calls are all that were made, and hit those that met the fault.
	calls, hit []call
	// down is set from a crash until the next start.
	down bool
	// past has the server's version at each turn.
	past []moment
}

type moment struct {
	time    time.Time
	version string
}

func isWatch(r *http.Request) bool { return r.URL.Query().Has("watch") }

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	upstream, place := p.asOperator, ""
	if path, far := strings.CutPrefix(r.URL.Path, remotePrefix); far {
		r.URL.Path, upstream, place = path, p.asAdmin, "remote "
	}
	at, subresource := parsePath(r.URL.Path)
	if isWatch(r) {
		late := delay(w, func() time.Duration { return p.lagOf(at.resource) })
		defer late.stop()
		upstream.ServeHTTP(late, r)
		return
	}
	if r.Method == http.MethodPost {
		var sent metav1.PartialObjectMetadata
		_ = json.Unmarshal(bodyOf(r), &sent) // the server will refuse it
		at.name = sent.Name
	}
	// Such a list may be served by a replica of the API server that is behind.
	if query := r.URL.Query(); query.Get("resourceVersion") == "0" {
		query.Set("resourceVersion", p.versionAgo(p.lagOf(at.resource)))
		query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchExact))
		r.URL.RawQuery = query.Encode()
	}

	request := strings.TrimRight(fmt.Sprintf("%s %s%s/%s/%s", r.Method, place, at.resource, strings.ReplaceAll(at.name, p.namespace, "NS"), subresource), "/")
	forward, answer := p.decide(at, stableNames(request))
	recorded := httptest.NewRecorder()
	if forward {
		upstream.ServeHTTP(recorded, r)
		if r.Method != http.MethodGet && p.counts(at) {
			p.invariants.inspect(at)
			p.stir()
		}
	}
	if !answer {
		p.stir()
		http.Error(w, "injected", http.StatusGatewayTimeout)
		return
	}
	maps.Copy(w.Header(), recorded.Header())
	w.WriteHeader(recorded.Code)
	_, _ = recorded.Body.WriteTo(w) // the client may have died
}

// counts leaves out events and the leader lease, which come at their own times, and what belongs to another scenario.
func (p *proxy) counts(at address) bool {
	self := slices.Contains([]string{"operatorstatuses", "selfsubjectrulesreviews", "selfsubjectaccessreviews", "customresourcedefinitions", "clusterroles"}, at.resource)
	return at.resource != "events" && at.namespace != "howdah-system" && (!self || p.scenario.reportsOnItself)
}

// decide says whether a request reaches the server, and whether its answer comes back.
func (p *proxy) decide(at address, request string) (forward, answer bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.down || !p.counts(at) {
		return !p.down, !p.down
	}
	first := call{step: p.step, request: request}
	c := call{p.step, request, p.count[first]}
	struck := slices.Contains(p.plan.targets, c) && !slices.Contains(p.hit, c)
	if struck {
		p.hit, p.down = append(p.hit, c), p.plan.fault.crashes
	}
	if forward = !struck || p.plan.fault.takesEffect; forward {
		p.count[first]++
		p.calls = append(p.calls, c)
	}
	return forward, !struck
}

// lagOf differs between kinds and steps, so that one cache can show an effect while another lacks its cause. Even the
// least outlasts the pause before a retry.
func (p *proxy) lagOf(resource string) time.Duration {
	if p.plan.seed == 0 {
		return 0
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return []time.Duration{p.lag / 5, p.lag / 2, p.lag}[crc32.ChecksumIEEE(fmt.Append(nil, p.plan.seed, resource, p.step))%3]
}

func (p *proxy) versionAgo(lag time.Duration) string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, m := range slices.Backward(p.past) {
		if time.Since(m.time) >= lag {
			return m.version
		}
	}
	return p.past[0].version
}

func (p *proxy) locked(f func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	f()
}

// delayed passes on the events of a watch, each some time after it came.
type delayed struct {
	http.ResponseWriter
	lag          func() time.Duration
	chunks       chan chunk
	ended, drawn chan struct{}
}

type chunk struct {
	due  time.Time
	text []byte
}

func delay(w http.ResponseWriter, lag func() time.Duration) *delayed {
	d := &delayed{w, lag, make(chan chunk, 256), make(chan struct{}), make(chan struct{})}
	go func() {
		defer close(d.drawn)
		for c := range d.chunks {
			select {
			case <-time.After(time.Until(c.due)):
			case <-d.ended:
			}
			_, _ = w.Write(c.text) // the client may have died
			w.(http.Flusher).Flush()
		}
	}()
	return d
}

func (d *delayed) Write(text []byte) (int, error) {
	d.chunks <- chunk{time.Now().Add(d.lag()), slices.Clone(text)}
	return len(text), nil
}

// Flush sends the header, if nothing has yet.
func (d *delayed) Flush() {
	if len(d.chunks) == 0 {
		d.chunks <- chunk{}
	}
}

func (d *delayed) stop() {
	close(d.ended)
	close(d.chunks)
	<-d.drawn
}
