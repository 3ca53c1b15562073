package integration

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/controlplane"
	"github.com/howdah-operator/howdah/test/framework/loopback"
)

// operatorProcess is one replica. It reaches the API server through a proxy of the test's, which sees its requests.
type operatorProcess struct {
	*controlplane.Process
	site    *site
	address string

	mutex    sync.Mutex
	requests []string
	// secretLists has the query of each list of Secrets.
	secretLists []url.Values
	// intercept, if set, sees each request but watches, and has it refused by returning false.
	intercept func(*http.Request) bool
}

func (s *site) startOperator(flags ...string) *operatorProcess {
	s.Helper()
	o := &operatorProcess{site: s, address: must(loopback.Reserve())(s.T).String()}
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(plane.Config.Host))(s.T))
	forward.Transport = must(rest.TransportFor(configAs(s.T, "howdah-system", "howdah")))(s.T)
	forward.FlushInterval, forward.ErrorLog = -1, log.New(io.Discard, "", 0)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("watch") || o.admit(r) {
			forward.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	s.Cleanup(proxy.Close)

	dir := s.TempDir()
	kubeconfig := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "c",
		"clusters": [{"name": "c", "cluster": {"server": %q}}], "contexts": [{"name": "c", "context": {"cluster": "c"}}]}`, proxy.URL)
	if err := os.WriteFile(dir+"/kubeconfig", []byte(kubeconfig), 0o600); err != nil {
		s.Fatal(err)
	}
	o.Process = must(controlplane.StartProcess(dir+"/log", program, append([]string{
		"operator", "--kubeconfig=" + dir + "/kubeconfig", "--namespace=" + s.namespace, "--http-address=" + o.address,
		"--leader-election-namespace=howdah-system", "--cluster-domain=corp.example", "-v=2",
	}, flags...)...))(s.T)
	s.Cleanup(func() {
		o.Kill()
		if s.Failed() {
			s.Log(o.Log())
		}
	})
	if err := controlplane.WaitFor(s.Context(), func(context.Context) error { _, err := o.get("/readyz"); return err }, o.Process); err != nil {
		s.Fatal(err)
	}
	return o
}

func isLeaderLease(r *http.Request) bool {
	return strings.Contains(r.URL.Path, "/howdah-system/leases")
}

// isSelfReport is true of the requests that keep the OperatorStatus.
func isSelfReport(r *http.Request) bool {
	return slices.ContainsFunc([]string{"/operatorstatuses", "/selfsubject", "/customresourcedefinitions", "/clusterroles"}, func(part string) bool {
		return strings.Contains(r.URL.Path, part)
	})
}

func (o *operatorProcess) admit(r *http.Request) bool {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if !isLeaderLease(r) && !isSelfReport(r) {
		o.requests = append(o.requests, r.Method+" "+r.URL.Path)
	}
	if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/secrets") {
		o.secretLists = append(o.secretLists, r.URL.Query())
	}
	return o.intercept == nil || o.intercept(r)
}

func (o *operatorProcess) setIntercept(intercept func(*http.Request) bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.intercept = intercept
}

// takeRequests returns those since the last call, apart from watches, the leader lease and the OperatorStatus.
func (o *operatorProcess) takeRequests() []string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	requests := o.requests
	o.requests = nil
	return requests
}

func (o *operatorProcess) get(path string) (string, error) {
	response, err := http.Get("http://" + o.address + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", path, response.Status)
	}
	return string(body), err
}

func (o *operatorProcess) metric(name string) int {
	for line := range strings.Lines(must(o.get("/metrics"))(o.site.T)) {
		if value, ok := strings.CutPrefix(line, name+" "); ok {
			return must(strconv.Atoi(strings.TrimSpace(value)))(o.site.T)
		}
	}
	return 0
}

func (o *operatorProcess) leads() bool { return o.metric("howdah_operator_leader") == 1 }

// awaitSyncs waits for n more syncs without an error.
func (o *operatorProcess) awaitSyncs(n int) {
	const syncs = `howdah_operator_sync_duration_seconds_count{controller="pgcluster",result="success"}`
	n += o.metric(syncs)
	o.site.eventually("more syncs", func() bool { return o.metric(syncs) >= n })
}

func (o *operatorProcess) awaitExit() int {
	o.site.eventually("the operator exit", func() bool {
		select {
		case <-o.Done():
			return true
		default:
			return false
		}
	})
	return o.ExitCode()
}

func TestResyncAndRestartSendNothing(t *testing.T) {
	s, o, _ := running(t, "--resync-period=1s")
	s.awaitEvent(corev1.EventTypeNormal, "Running", "")
	o.awaitSyncs(2)
	o.takeRequests()
	o.awaitSyncs(3)
	if requests := o.takeRequests(); len(requests) > 0 {
		t.Errorf("resyncs sent %q", requests)
	}

	if err := o.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	next := s.startOperator("--resync-period=1s")
	next.awaitSyncs(2)
	for _, request := range next.takeRequests() {
		if !strings.HasPrefix(request, http.MethodGet) {
			t.Errorf("after a restart the operator sent %s", request)
		}
	}
}

// The first operator is made to look like an older version: another default image, and another pod template.
func TestNewOperatorRestartsNothing(t *testing.T) {
	s := newSite(t)
	const oldDefault = "docker.io/library/postgres:17.5-bookworm"
	s.applyMinimal()
	s.kubectl("", "patch", "pgcluster", "shop", "--subresource=status", "--type=merge", `--patch={"status": {"image": "`+oldDefault+`", "imageResolvedFrom": "17"}}`)
	o := s.startOperator()
	s.play()
	s.awaitPhase(v1alpha1.PhaseRunning)
	if err := o.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	o.awaitExit()
	s.kubectl("", "set", "env", "statefulset/shop-main", "FROM_OLD_VERSION=1")
	s.eventually("the StatefulSet's controller see that", func() bool {
		set := must(kube.AppsV1().StatefulSets(s.namespace).Get(t.Context(), "shop-main", metav1.GetOptions{}))(t)
		return set.Status.ObservedGeneration == set.Generation
	})
	s.kubectl("", "delete", "pods", "--all")
	s.eventually("three pods from the old template, all reporting", func() bool {
		pods := must(kube.CoreV1().Pods(s.namespace).List(t.Context(), metav1.ListOptions{}))(t).Items
		return len(pods) == 3 && !slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
			return pod.Annotations[reportAnnotation] == "" || pod.Status.Phase != corev1.PodRunning
		})
	})
	pods := s.podUIDs()

	next := s.startOperator("--image=registry.example/howdah:2", "--resync-period=1s")
	next.awaitSyncs(4)
	s.awaitPhase(v1alpha1.PhaseRunning)
	pod := must(kube.AppsV1().StatefulSets(s.namespace).Get(t.Context(), "shop-main", metav1.GetOptions{}))(t).Spec.Template.Spec
	if pod.InitContainers[0].Image != "registry.example/howdah:2" || pod.Containers[0].Image != oldDefault ||
		slices.ContainsFunc(pod.Containers[0].Env, func(v corev1.EnvVar) bool { return v.Name == "FROM_OLD_VERSION" }) {
		t.Errorf("new pods would be %+v", pod)
	}
	if !maps.Equal(pods, s.podUIDs()) {
		t.Error("pods were replaced")
	}
}

// A cache holds what its list returns, so this is what keeps others' Secrets out of the operator's memory.
func TestOnlyManagedSecretsAreListed(t *testing.T) {
	s := newSite(t)
	s.applyRemote("shop", "eu", "")
	o := s.startOperator()
	s.awaitRemote("shop", v1alpha1.ReasonKubeconfigMissing, "")
	var lists []url.Values
	s.eventually("two lists of Secrets", func() bool {
		o.mutex.Lock()
		defer o.mutex.Unlock()
		lists = slices.Clone(o.secretLists)
		return len(lists) >= 2
	})
	for _, query := range lists {
		findsVersion := query.Encode() == "limit=1" // for the watch that tells when a named one changes
		if query.Get("labelSelector") != "app.kubernetes.io/managed-by=howdah" && !findsVersion {
			t.Errorf("the operator listed Secrets with %v", query)
		}
	}
}

func TestLeaderKilledInMidCreation(t *testing.T) {
	s := newSite(t)
	first := s.startOperator("--leader-election-lease-duration=6s")
	s.eventually("a leader", first.leads)
	second := s.startOperator()
	if second.leads() {
		t.Fatal("both replicas lead")
	}
	first.setIntercept(func(r *http.Request) bool {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/configmaps") {
			first.Kill()
			return false
		}
		return true
	})
	s.play()
	s.applyMinimal()
	first.awaitExit()
	before := s.secret("shop-app")
	s.awaitPhase(v1alpha1.PhaseRunning)
	if diff := gocmp.Diff(before, s.secret("shop-app")); diff != "" {
		t.Errorf("the new leader changed the credentials:\n%s", diff)
	}
}

func TestLeaseIsGivenUpOnSIGTERM(t *testing.T) {
	s := newSite(t)
	// No test waits this long, so only a lease that was given up can pass on.
	first := s.startOperator("--leader-election-lease-duration=1h")
	s.eventually("a leader", first.leads)
	second := s.startOperator()
	must(second.get("/healthz"))(t)
	if err := first.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if code := first.awaitExit(); code != 0 {
		t.Errorf("exit code %d", code)
	}
	s.eventually("the second replica lead", second.leads)
}

func TestExitsOnLosingTheLease(t *testing.T) {
	s := newSite(t)
	o := s.startOperator("--leader-election-lease-duration=6s")
	s.eventually("a leader", o.leads)
	must(kube.CoordinationV1().Leases("howdah-system").Patch(t.Context(), "howdah-"+s.namespace, types.MergePatchType,
		[]byte(`{"spec":{"holderIdentity":"another","leaseDurationSeconds":3600}}`), metav1.PatchOptions{}))(t)
	if code := o.awaitExit(); code != 1 || !strings.Contains(o.Log(), "lost the leader lease") {
		t.Errorf("exit code %d", code)
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for _, bad := range []string{"--workers=0", "--resync-period=0s", "--feature-gates=Unknown=true", "--namespace=A_B", "--cluster-domain=a b", "-v=8"} {
		name, _, _ := strings.Cut(bad, "=")
		out, err := exec.CommandContext(t.Context(), program, "operator", "--kubeconfig="+t.TempDir()+"/absent", bad).CombinedOutput()
		if err == nil || !strings.Contains(string(out), name) {
			t.Errorf("%s: %v: %s", bad, err, out)
		}
	}
}
