package config

import (
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pki"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/test/framework/check"
)

const appPassword = "password-of-app"

func mountInputs(t *testing.T) string {
	dir := t.TempDir()
	writeFiles(t, dir, certificateData(t))
	writeFiles(t, dir, map[string][]byte{
		naming.KeyConfig: []byte(`{"members":[{"name":"a"},{"name":"b"}],"detectionTimeoutSeconds":3,"mayInitialize":true,
		"roles":[{"name":"app"}],"databases":[{"name":"app","owner":"app"}]}`),
		naming.KeyToken: []byte("token"), naming.KeyPasswords: []byte(`{"app":"` + appPassword + `"}`),
	})
	return dir
}

func TestInputsFollowTheirObjects(t *testing.T) {
	in, err := Load(mountInputs(t), syncutil.NewSignal(), slog.New(slog.DiscardHandler))
	must(t, err)
	want := postgres.Catalog{
		StatementStatistics: true,
		ReplicationPassword: agentapi.ReplicationPassword("token"),
		Roles:               []postgres.Role{{Name: "app", Password: appPassword}}, Databases: []agentapi.Database{{Name: "app", Owner: "app"}},
	}
	if diff := cmp.Diff(want, in.Get().Catalog()); diff != "" {
		t.Errorf("catalog (-want +got):\n%s", diff)
	}
	in.Apply("config", ParseConfig, map[string][]byte{
		naming.KeyConfig: []byte(`{"members":[{"name":"m","zone":"z"}],"detectionTimeoutSeconds":7,"fromANewerOperator":1}`),
	})
	if rules := in.Get().Consensus(); rules.Timeout != 7*time.Second || rules.Zones["m"] != "z" || len(rules.Members) != 1 || rules.MayInitialize || len(in.wake) == 0 {
		t.Errorf("after a change: rules %+v, and %d wake-ups", rules, len(in.wake))
	}
}

func TestBadInputs(t *testing.T) {
	const secret = "hunter2"
	for name, tc := range map[string]struct {
		read      Parser
		key, text string
	}{
		"broken JSON":           {ParseConfig, naming.KeyConfig, `{`},
		"no members":            {ParseConfig, naming.KeyConfig, `{"detectionTimeoutSeconds":3}`},
		"no timeout":            {ParseConfig, naming.KeyConfig, `{"members":[{"name":"m"}]}`},
		"no token":              {ParseSecrets, naming.KeyToken, ``},
		"unquoted password":     {ParseSecrets, naming.KeyPasswords, `{"app":` + secret + `}`},
		"not a certificate":     {ParseCertificate, corev1.TLSCertKey, secret},
		"another certificate's": {ParseCertificate, corev1.TLSPrivateKeyKey, string(certificateData(t)[corev1.TLSPrivateKeyKey])},
	} {
		t.Run(name, func(t *testing.T) {
			var logged strings.Builder
			dir, log := mountInputs(t), slog.New(slog.NewTextHandler(&logged, nil))
			in, err := Load(dir, syncutil.NewSignal(), log)
			must(t, err)
			writeFiles(t, dir, map[string][]byte{tc.key: []byte(tc.text)})
			_, err = Load(dir, syncutil.NewSignal(), log)
			wantError(t, err, tc.key)

			entries, err := os.ReadDir(dir)
			must(t, err)
			before, data := in.Get(), map[string][]byte{}
			for _, entry := range entries {
				data[entry.Name()], err = os.ReadFile(filepath.Join(dir, entry.Name()))
				must(t, err)
			}
			in.Apply("object", tc.read, data)
			if !reflect.DeepEqual(before, in.Get()) {
				t.Error("a running agent let go of the last good content")
			}
			if text := logged.String(); !strings.Contains(text, tc.key) || strings.Contains(text, secret) {
				t.Errorf("the log must name the key and no secret: %s", text)
			}
		})
	}
}

func TestRevisionWaitsForItsPasswords(t *testing.T) {
	const password = "new \xff"
	in := Inputs{Token: "token", Passwords: map[string]string{"app": "old", "group": "kept"}, Config: agentapi.Config{Revision: "2", Roles: []agentapi.Role{
		{Name: "app", PasswordDigest: agentapi.PasswordDigest("token", password)},
		{Name: "group", Attributes: &agentapi.RoleAttributes{}},
	}}}
	if roles := in.Catalog().Roles; in.CatalogRevision() != "" || roles[0].Password != "" {
		t.Errorf("before the Secret: revision %q, roles %v", in.CatalogRevision(), roles)
	}
	in.Passwords["app"] = agentapi.EncodePassword([]byte(password))
	if roles := in.Catalog().Roles; in.CatalogRevision() != "2" || roles[0].Password != password || roles[1].Password != "" {
		t.Errorf("after the Secret: revision %q, roles %v", in.CatalogRevision(), roles)
	}
}

func FuzzInputs(f *testing.F) {
	f.Add([]byte(`{"members":[{"name":"a"}],"detectionTimeoutSeconds":3}`))
	f.Add([]byte(`{"app":"hunter2","own":["hunter2"]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		data := map[string][]byte{naming.KeyConfig: text, naming.KeyPasswords: text, naming.KeyRepositories: text, naming.KeyToken: []byte("a")}
		for i, read := range []Parser{ParseConfig, ParseSecrets, ParseRepositories} {
			var in Inputs
			switch err := read(&in, data); {
			case err != nil && (!reflect.DeepEqual(in, Inputs{}) || i > 0 && strings.Contains(err.Error(), "hunter2")):
				t.Errorf("%q was taken in part, or is quoted: %v", text, err)
			case err == nil && i == 0 && (in.Consensus().Timeout <= 0 || len(in.Consensus().Members) == 0):
				t.Errorf("%q gives the rules %+v", text, in.Consensus())
			}
		}
	})
}

func certificateData(t *testing.T) map[string][]byte {
	t.Helper()
	ca, err := pki.NewCA("test", time.Now())
	must(t, err)
	pair, err := ca.Issue([]string{"shop"}, time.Now())
	must(t, err)
	return map[string][]byte{corev1.TLSCertKey: pair.CertificatePEM, corev1.TLSPrivateKeyKey: pair.KeyPEM}
}

func writeFiles(t *testing.T, dir string, files map[string][]byte) {
	t.Helper()
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
}

var (
	must      = check.NoError
	wantError = check.ErrorContains
)
