package pgbackrest

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/test/framework/check"
)

const podToken = "token-of-the-pod"

var must = check.NoError

func tempFile(t *testing.T, content []byte) string {
	name := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(name, content, 0o600))
	return name
}

// serveTLS starts a server on loopback, and returns a Host that trusts it.
func serveTLS(t *testing.T, handler http.HandlerFunc) (address string, _ Host) {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	program, err := filepath.Abs("../../../.deps/bin/pgbackrest")
	must(t, err)
	roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return server.URL, Host{Program: program, RunDir: t.TempDir(), CARoots: tempFile(t, roots)}
}

// setIdentity also hides any identity that the machine which runs the test has.
func setIdentity(t *testing.T, env map[string]string) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "AZURE_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range env {
		t.Setenv(name, value)
	}
}

func TestAWSIdentities(t *testing.T) {
	const role, expiry = "arn:aws:iam::1:role/backups", "2099-01-01T00:00:00Z"
	sts, host := serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("WebIdentityToken") != podToken || r.FormValue("RoleArn") != role {
			http.Error(w, "<Error><Code>InvalidIdentityToken</Code></Error>", http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, "<Response><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>id</AccessKeyId>"+
			"<SecretAccessKey>key</SecretAccessKey><SessionToken>from-sts</SessionToken><Expiration>"+expiry+
			"</Expiration></Credentials></AssumeRoleWithWebIdentityResult></Response>")
	})
	podIdentityAgent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != podToken {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		_, _ = fmt.Fprintf(w, `{"AccessKeyId":"id","SecretAccessKey":"key","Token":"from-agent","Expiration":%q}`, expiry)
	}))
	defer podIdentityAgent.Close()
	var session atomic.Value
	bucket := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		session.Store(r.Header.Get("X-Amz-Security-Token"))
		_, _ = io.WriteString(w, "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>")
	}))
	defer bucket.Close()
	folder := agentapi.Folder{Repository: agentapi.Repository{
		S3: &agentapi.S3{Bucket: "b", Endpoint: bucket.URL, PathStyle: true, WorkloadIdentity: true},
	}}

	token := tempFile(t, nil)
	for want, env := range map[string]map[string]string{
		"from-sts":   {"AWS_ROLE_ARN": role, "AWS_WEB_IDENTITY_TOKEN_FILE": token, "AWS_ENDPOINT_URL_STS": sts},
		"from-agent": {"AWS_CONTAINER_CREDENTIALS_FULL_URI": podIdentityAgent.URL + "/v1/credentials", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": token},
	} {
		t.Run(want, func(t *testing.T) {
			setIdentity(t, env)
			session.Store("")
			c, err := Open(host, folder, agentapi.StorageCredentials{})
			must(t, err)
			must(t, os.WriteFile(token, []byte("expired-token"), 0o600))
			_, err = c.Archives(t.Context())
			if err == nil || !strings.Contains(err.Error(), "400") || strings.Contains(err.Error(), "expired-token") || session.Load() != "" {
				t.Errorf("with a token that is refused, got %v, and the bucket saw the session %q", err, session.Load())
			}
			must(t, os.WriteFile(token, []byte(podToken), 0o600))
			if _, err = c.Archives(t.Context()); err != nil || session.Load() != want {
				t.Errorf("got %v, and the bucket saw the session %q", err, session.Load())
			}
		})
	}
}

func TestNodeIdentityIsNoFallback(t *testing.T) {
	setIdentity(t, nil)
	for want, repository := range map[error]agentapi.Repository{
		errNoAWSIdentity:   {S3: &agentapi.S3{Bucket: "b", WorkloadIdentity: true}},
		errNoAzureIdentity: {Azure: &agentapi.Azure{Account: "a", Container: "c", WorkloadIdentity: true}},
	} {
		_, err := Open(Host{RunDir: t.TempDir()}, agentapi.Folder{Repository: repository}, agentapi.StorageCredentials{})
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

// TestStores, in package agent, has Azurite check the SAS's signature.
func TestAzureWorkloadIdentityRenewsItsSAS(t *testing.T) {
	var keys atomic.Int32
	var usedKey atomic.Value
	address, host := serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/tenant/oauth2/v2.0/token" && r.FormValue("client_assertion") == podToken && r.FormValue("client_id") == "client":
			_, _ = io.WriteString(w, `{"access_token":"from-entra"}`)
		case r.FormValue("comp") == "userdelegationkey" && r.Header.Get("Authorization") == "Bearer from-entra":
			_, _ = fmt.Fprintf(w, "<UserDelegationKey><SignedOid>%d</SignedOid><Value>a2V5</Value></UserDelegationKey>", keys.Add(1))
		case r.FormValue("comp") == "list" && r.FormValue("sig") != "":
			usedKey.Store(r.FormValue("skoid"))
			_, _ = io.WriteString(w, "<EnumerationResults><Blobs/><NextMarker/></EnumerationResults>")
		default:
			http.Error(w, `{"error_description":"AADSTS700024: `+r.FormValue("client_assertion")+`"}`, http.StatusUnauthorized)
		}
	})
	token := tempFile(t, nil)
	setIdentity(t, map[string]string{
		"AZURE_AUTHORITY_HOST": address + "/", "AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "client", "AZURE_FEDERATED_TOKEN_FILE": token,
	})
	folder := agentapi.Folder{Repository: agentapi.Repository{
		Azure: &agentapi.Azure{Account: "acct", Container: "c", Endpoint: address, WorkloadIdentity: true},
	}}
	for _, step := range []struct {
		name, token string
		age         time.Duration
		key         string
	}{
		{"refused at first", "expired-token", 0, ""},
		{"accepted", podToken, 0, "1"},
		{"not due", podToken, sasRenewAfter / 2, "1"},
		{"due", podToken, sasRenewAfter, "2"},
		{"refused for a while", "expired-token", sasRenewAfter, "2"},
		{"refused for long", "expired-token", sasLifetime / 2, ""},
	} {
		c, err := Open(host, folder, agentapi.StorageCredentials{})
		must(t, err)
		must(t, os.WriteFile(token, []byte(step.token), 0o600))
		if step.age > 0 {
			must(t, os.Chtimes(c.file(sasName), time.Time{}, time.Now().Add(-step.age)))
		}
		usedKey.Store("")
		_, err = c.Archives(t.Context())
		said := fmt.Sprint(err)
		if usedKey.Load() != step.key || (err == nil) != (step.key != "") ||
			err != nil && (!strings.Contains(said, "AADSTS700024") || strings.Contains(said, step.token)) {
			t.Errorf("%s: got %v, with key %q", step.name, err, usedKey.Load())
		}
	}
}
