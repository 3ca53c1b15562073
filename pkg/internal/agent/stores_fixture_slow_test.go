//go:build slow

package agent

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/pki"
	"github.com/howdah-operator/howdah/test/framework/loopback"
)

// store is an emulator of a cloud's object storage, on loopback. A proxy before it issues tokens and has outages.
type store struct {
	t *testing.T
	// url is the proxy's, and address the emulator's. dir has ca.crt, tls.crt and tls.key.
	url, address, dir string
	routes            *http.ServeMux
	client            *http.Client
	down              atomic.Bool

	repository  agentapi.Repository
	credentials agentapi.StorageCredentials
	env         []string
	// header authorizes the test's own requests.
	header http.Header
	get    func(key string) (content []byte, found bool)
	put    func(key string, content []byte)
}

func newStore(t *testing.T, scheme string) *store {
	dir, err := os.MkdirTemp("", "howdah-store-") // unlike t.TempDir, the agents can enter it
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o755))
	ca, err := pki.NewCA("store", time.Now())
	must(t, err)
	pair, err := ca.Issue([]string{"localhost"}, time.Now())
	must(t, err)
	for name, content := range map[string][]byte{"ca.crt": ca.CertificatePEM, "tls.crt": pair.CertificatePEM, "tls.key": pair.KeyPEM} {
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
	certificate, err := tls.X509KeyPair(pair.CertificatePEM, pair.KeyPEM)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca.CertificatePEM)
	transport := &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "localhost"}, DisableCompression: true,
		MaxIdleConnsPerHost: 64, // a restore reads hundreds of ranges, several at a time
	}
	free, err := loopback.Reserve()
	must(t, err)

	s := &store{t: t, address: free.String(), dir: dir, routes: http.NewServeMux(), client: &http.Client{Transport: transport}}
	proxy, quiet := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: scheme, Host: s.address}), log.New(io.Discard, "", 0)
	proxy.Transport, proxy.ErrorLog = transport, quiet
	s.routes.Handle("/", proxy)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			panic(http.ErrAbortHandler)
		}
		s.routes.ServeHTTP(w, r)
	}))
	server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{certificate}}, quiet
	server.StartTLS()
	t.Cleanup(server.Close)
	s.url = strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	return s
}

func storeDependency(t *testing.T, name string) string {
	path, err := filepath.EvalSymlinks("../../../.deps/" + name)
	if err != nil {
		t.Fatalf("%s is missing: run hack/deps.sh stores: %v", name, err)
	}
	return path
}

func (s *store) run(env []string, program string, args ...string) {
	cmd := exec.Command(storeDependency(s.t, program), args...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, append([]string{"HOME=" + s.dir}, env...), os.Stderr
	must(s.t, cmd.Start())
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // it was killed
	})
	eventually(s.t, func() error {
		conn, err := net.Dial("tcp", s.address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (s *store) request(method, path string, body []byte) (content []byte, found bool) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, bytes.NewReader(body))
	must(s.t, err)
	request.Header = s.header
	response, err := s.client.Do(request)
	must(s.t, err)
	defer response.Body.Close()
	content, err = io.ReadAll(response.Body)
	must(s.t, err)
	found = response.StatusCode != http.StatusNotFound
	if response.StatusCode >= 300 && (found || method != http.MethodGet) {
		s.t.Fatalf("%s %s: %s: %s", method, path, response.Status, content)
	}
	return content, found
}

// age moves the backups in a list into the past.
func (s *store) age(list string, by time.Duration) {
	for _, key := range []string{list, list + ".copy"} {
		content, _ := s.get(key)
		b := &bucket{objects: map[string]object{key: {content: content}}}
		b.age(by)
		s.put(key, b.objects[key].content)
	}
}

// newAzurite is opened with an account key.
func newAzurite(t *testing.T) *store {
	s, key := newStore(t, "https"), base64.StdEncoding.EncodeToString([]byte(bucketSecret))
	host, port, _ := net.SplitHostPort(s.address)
	s.run([]string{"AZURITE_ACCOUNTS=acct:" + key}, "bin/node", storeDependency(t, "azurite/dist/src/blob/main.js"),
		"--blobHost", host, "--blobPort", port, "--disableTelemetry", "--inMemoryPersistence", "--silent",
		"--oauth", "basic", "--cert", "tls.crt", "--key", "tls.key")
	s.repository = agentapi.Repository{Azure: &agentapi.Azure{Account: "acct", Container: "backups", Endpoint: s.url}}
	s.credentials.AccountKey = key
	s.header = http.Header{"Authorization": {"Bearer " + entraToken()}, "X-Ms-Version": {"2020-12-06"}, "X-Ms-Blob-Type": {"BlockBlob"}}
	s.get = func(key string) ([]byte, bool) { return s.request(http.MethodGet, "/acct/backups/"+key, nil) }
	s.put = func(key string, content []byte) { s.request(http.MethodPut, "/acct/backups/"+key, content) }
	s.request(http.MethodPut, "/acct/backups?restype=container", nil)
	return s
}

// entraToken has the claims that Azurite checks. It checks no signature.
func entraToken() string {
	now, encode := time.Now().Unix(), base64.RawURLEncoding.EncodeToString
	claims := fmt.Appendf(nil, `{"iss":"https://sts.windows.net/tenant/","aud":"https://storage.azure.com","oid":"pod",`+
		`"tid":"tenant","iat":%d,"nbf":%[1]d,"exp":%d}`, now-60, now+3600)
	return encode([]byte(`{"alg":"RS256","typ":"JWT"}`)) + "." + encode(claims) + "." + encode([]byte("unsigned"))
}

func newAzuriteWithWorkloadIdentity(t *testing.T) *store {
	s := newAzurite(t)
	s.repository.Azure.WorkloadIdentity, s.credentials = true, agentapi.StorageCredentials{}
	tokenFile := filepath.Join(s.dir, "token")
	must(t, os.WriteFile(tokenFile, []byte("token-of-the-pod"), 0o644))
	s.env = []string{
		"AZURE_AUTHORITY_HOST=" + s.url + "/", "AZURE_TENANT_ID=tenant", "AZURE_CLIENT_ID=client", "AZURE_FEDERATED_TOKEN_FILE=" + tokenFile,
	}
	s.routes.HandleFunc("POST /tenant/oauth2/v2.0/token", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"access_token":%q}`, entraToken())
	})
	return s
}

// newFakeGCS is opened with a service account's key, whose token_uri is the proxy's.
func newFakeGCS(t *testing.T) *store {
	s := newStore(t, "http")
	host, port, _ := net.SplitHostPort(s.address)
	s.run(nil, "bin/fake-gcs-server", "-scheme", "http", "-host", host, "-port", port, "-backend", "memory",
		"-data", filepath.Join(s.dir, "none"), "-external-url", s.url, "-log-level", "error")
	s.routes.HandleFunc("POST /token", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"access_token":"from-google","token_type":"Bearer","expires_in":3600}`)
	})
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	key, err := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "backups@example.com", "token_uri": s.url + "/token",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)})),
	})
	must(t, err)
	s.repository = agentapi.Repository{GCS: &agentapi.GCS{Bucket: "backups", Endpoint: s.url}}
	s.credentials.GCSKey, s.header = string(key), http.Header{}
	s.get = func(key string) ([]byte, bool) {
		return s.request(http.MethodGet, "/storage/v1/b/backups/o/"+url.PathEscape(key)+"?alt=media", nil)
	}
	s.put = func(key string, content []byte) {
		s.request(http.MethodPost, "/upload/storage/v1/b/backups/o?uploadType=media&name="+url.QueryEscape(key), content)
	}
	s.request(http.MethodPost, "/storage/v1/b", []byte(`{"name":"backups"}`))
	return s
}

// connect gives a cluster's agents what their pods would have.
func (s *store) connect(c *cluster, backup agentapi.Backup) {
	c.args, c.env = []string{"--ca-roots", filepath.Join(s.dir, "ca.crt")}, s.env
	c.setBackup(backup, s.credentials)
}
