package pgbackrest

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

func TestRefusedCertificateIsNotTakenForAPassphrase(t *testing.T) {
	program, err := filepath.Abs("../../../.deps/bin/pgbackrest")
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	for name, tc := range map[string]struct{ host, ca, want string }{
		"no CA":        {"127.0.0.1", "", "not trusted (self-signed certificate). Put the server's CA in the repository's Secret as ca.crt"},
		"another name": {"localhost", ca, "is for another name than localhost"},
		"not PEM":      {"127.0.0.1", "text", "cannot be read as PEM"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s3 := &agentapi.S3{Bucket: "b", PathStyle: true, Endpoint: strings.Replace(server.Listener.Addr().String(), "127.0.0.1", tc.host, 1)}
			c, err := Open(Host{Program: program, RunDir: t.TempDir()},
				agentapi.Folder{Repository: agentapi.Repository{S3: s3}, Namespace: "ns", Cluster: "shop"},
				agentapi.StorageCredentials{AccessKeyID: "AK", SecretAccessKey: "hush", CA: tc.ca})
			if err != nil {
				t.Fatal(err)
			}
			_, err = c.Archives(t.Context())
			if _, ok := errors.AsType[*CertificateError](err); !ok || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want %q", err, tc.want)
			}
		})
	}
}

func TestOnlyACipherErrorBlamesThePassphrase(t *testing.T) {
	for cause, want := range map[string]string{
		"cipher header invalid": "cannot be decrypted",
		"unable to flush":       "cannot be decrypted",
		"TLS error [1:2] reset": "TLS error",
		"unable to verify certificate presented by 's3:443': [10] certificate has expired": "has expired). Renew",
	} {
		got := new(Client).explain("ERROR: [095]: unable to load info file 'a':\n  CryptoError: " + cause + "\n  HINT: is or was the repo encrypted?")
		if !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%s: got %v, want %q", cause, got, want)
		}
	}
}
