package agent

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// emptyAPIServer answers every request with 404, and opens no connection.
type emptyAPIServer struct{}

func (emptyAPIServer) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody}, nil
}

// idleAgent has all its subsystems, and has started none of them.
func idleAgent(t testing.TB, token string) *agent {
	inputs := &config.Store{}
	inputs.Change(func(in *config.Inputs) { in.Token = token })
	a, err := newAgent(Options{
		Options:    config.Options{Cluster: clusterName, Namespace: "ns", VolumeDir: t.TempDir(), Log: slog.New(slog.DiscardHandler)},
		Kubernetes: &rest.Config{Host: "http://kubernetes.invalid", WrapTransport: func(http.RoundTripper) http.RoundTripper { return emptyAPIServer{} }},
	}, postgres.Installation{}, inputs, syncutil.NewSignal())
	if err != nil {
		t.Fatal(err)
	}
	a.createSubsystems()
	return a
}

func TestAPIRefusals(t *testing.T) {
	const token = "ours"
	a := idleAgent(t, token)
	a.snapshots.Change(func(s *snapshot.Snapshot) { s.Status.Report.PodUID = "uid" })
	a.BindAddress = fmt.Sprintf("127.%d.%d.200", 1+rand.N(254), rand.N(256))
	must(t, a.httpServer(t.Context()).Start(t.Context(), a.BindAddress))
	address := fmt.Sprintf("%s:%d", a.BindAddress, naming.PortAgent)

	if status, err := agentapi.NewClient(address, token, (&net.Dialer{}).DialContext).Status(t.Context()); status.Report.PodUID != "uid" {
		t.Fatalf("with the token: got %+v, %v", status, err)
	}
	_, err := agentapi.NewClient(address, "another cluster's", (&net.Dialer{}).DialContext).Status(t.Context())
	wantError(t, err, "does not hold this cluster's token")

	// Unlike agentapi.Client, this one talks to an agent whose token it lacks.
	unverified := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	defer unverified.CloseIdleConnections()
	want := func(code int, method, url, authorization, body string) {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
		must(t, err)
		if authorization != "" {
			request.Header.Set("Authorization", authorization)
		}
		response, err := unverified.Do(request)
		must(t, err)
		_, _ = io.Copy(io.Discard, response.Body) // so that the connection is used again
		must(t, response.Body.Close())
		if response.StatusCode != code {
			t.Errorf("%s %s with %q and %d bytes: got %s, want %d", method, url, authorization, len(body), response.Status, code)
		}
		if (code == http.StatusUnauthorized || code == http.StatusForbidden) && !response.Close {
			t.Errorf("%s %s with %q: a stranger may keep the connection", method, url, authorization)
		}
	}
	largest := "{}" + strings.Repeat(" ", agentapi.MaxMessageBytes-2)
	basic := func(key agentapi.PoolerKey) string {
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(key.Name+":"+key.Secret))
	}
	ourPoolers, renamed := agentapi.NewPoolerKey(token, "ns/a"), agentapi.NewPoolerKey(token, "ns/a")
	renamed.Name = "ns/b"
	ourBranch := agentapi.NewBranchKey(token, "a", time.Now().Add(time.Hour))
	strangers := []string{
		"", "Bearer ", "Bearer wrong", "Bearer " + token + "x", token, "Bearer another cluster's", "Bearer " + ourPoolers.Secret,
		basic(agentapi.NewPoolerKey("another cluster's", "ns/a")), basic(renamed),
	}
	for _, path := range append(declaredPaths(t), "/v1/future") {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			// The token, a pooler's key and a branch's key each work only on their own paths.
			code, other := http.StatusUnauthorized, basic(ourPoolers)
			if path == agentapi.PathPoolers && method == http.MethodGet {
				code, other = http.StatusForbidden, "Bearer "+token
			} else if path == agentapi.PathPoolerLogin && method == http.MethodPost {
				code = http.StatusForbidden // a key such as a tenant holds reads no verifier
			}
			third := basic(agentapi.PoolerKey{Name: ourBranch.Name, Secret: ourBranch.Secret})
			if strings.HasPrefix(path, "/v1/branch/") && method == http.MethodPost {
				code, third = http.StatusForbidden, "Bearer "+token
			}
			for _, authorization := range append(strangers, other, third) {
				want(code, method, "https://"+address+path, authorization, "{}")
			}
		}
	}
	for _, path := range []string{agentapi.PathSwitchover, agentapi.PathPromote, agentapi.PathHeartbeats, agentapi.PathBackup, agentapi.PathTenant} {
		want(http.StatusBadRequest, http.MethodPost, "https://"+address+path, "Bearer "+token, "{")
		want(http.StatusRequestEntityTooLarge, http.MethodPost, "https://"+address+path, "Bearer "+token, largest+" ")
	}
	want(http.StatusRequestHeaderFieldsTooLarge, http.MethodGet, "https://"+address+agentapi.PathStatus, strings.Repeat("x", 2*agentapi.MaxHeaderBytes), "")
	want(http.StatusOK, http.MethodGet, "https://"+address+agentapi.PathStatus, "Bearer "+token, largest)

	probe := fmt.Sprintf("http://%s:%d", a.BindAddress, naming.PortProbe)
	want(http.StatusServiceUnavailable, http.MethodGet, probe+naming.PathReady, "", "")
	want(http.StatusNotFound, http.MethodGet, probe+agentapi.PathStatus, "", "")
}

// declaredPaths reads the paths from the source, so that a new one is tested without being listed.
func declaredPaths(t *testing.T) (paths []string) {
	files, err := filepath.Glob("../agentapi/*.go")
	must(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		for _, match := range regexp.MustCompile(`\bPath\w+ += "(/[^"]*)"`).FindAllSubmatch(text, -1) {
			paths = append(paths, string(match[1]))
		}
	}
	if !slices.Contains(paths, agentapi.PathStatus) || !slices.Contains(paths, agentapi.PathPoolers) {
		t.Fatalf("found only %q", paths)
	}
	return paths
}
