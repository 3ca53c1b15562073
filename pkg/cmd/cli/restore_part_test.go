package cli

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	howdahfake "github.com/howdah-operator/howdah/pkg/client/clientset/versioned/fake"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

func TestRestorePrintsAPGRestore(t *testing.T) {
	// A dry run of a resource whose kind is known makes no request, so nothing needs to listen.
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	must(0, os.WriteFile(kubeconfig, []byte(`{apiVersion: v1, kind: Config, current-context: c,
clusters: [{name: c, cluster: {server: "https://kubernetes.invalid"}}], contexts: [{name: c, context: {cluster: c, namespace: ns}}]}`), 0o600))
	run := func(line string) outcome {
		return offline("", append(strings.Fields("restore --dry-run "+line), "--kubeconfig", kubeconfig)...)
	}
	shop, checkout := &v1alpha1.LocalReference{Name: "shop"}, &v1alpha1.LocalReference{Name: "checkout"}
	for line, want := range map[string]v1alpha1.PGRestoreSpec{
		"shop --database orders --table invoices --time 2026-12-24T17:30:00Z --as before": {
			ClusterRef: shop, Database: "orders", Table: "invoices", CopyName: "before", Target: v1alpha1.RestoreTarget{Time: "2026-12-24T17:30:00Z"},
		},
		"shop --database orders --dump latest":              {ClusterRef: shop, Database: "orders", Dump: v1alpha1.LatestDump},
		"pgdatabase/checkout --from old --replace --name r": {DatabaseRef: checkout, FromCopy: "old", Replace: true},
	} {
		var got v1alpha1.PGRestore
		o := run(line)
		must(0, yaml.UnmarshalStrict([]byte(o.stdout), &got))
		if diff := cmp.Diff(want, got.Spec); diff != "" || got.Namespace != "ns" {
			t.Errorf("%s: %s (-want +got):\n%s", line, o.stderr, diff)
		}
	}
	for line, want := range map[string]string{
		"pgcluster/shop --table invoices":            "--database is needed",
		"pgdatabase/checkout --database other":       "a tenant has one database",
		"shop --database orders --from old":          "--from needs --replace",
		"shop --database orders --table a.b.c":       "--table must be one table",
		"shop --database orders --archive 7-a":       "for a whole cluster",
		"shop --database orders --dump x --lsn 0/1":  "none of the others can",
		"shop --database= --replace":                 "--database is empty",
		"shop --database orders --table= --replace":  "--table is empty",
		"shop --database orders --time= --replace":   "--time is empty",
		"pgcluster/shop --time= --replace":           "--time is empty",
		"shop --database orders --sql mask.sql":      "for a whole cluster",
		"shop --database orders --replace":           "--replace needs --time",
		"shop --database orders --dump 2027":         "howdah dumps shop",
		"shop --database orders --table a --table b": "takes only one",
		"pgdatabase/checkout --as system:anonymous":  "use --as-user",
		"pod/shop": "pgcluster/NAME or pgdatabase/NAME",
	} {
		if o := run(line); !strings.Contains(o.stderr, want) || o.stdout != "" {
			t.Errorf("%s: got %q, want %q", line, o.stderr, want)
		}
	}
}

func TestWhatAsMeans(t *testing.T) {
	// The server has a cluster and a tenant named both, and one of each kind that is named after its kind.
	var mutex sync.Mutex
	var last, sent string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		resource, name, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/apis/howdah.dev/v1alpha1/namespaces/ns/"), "/")
		last, sent = resource+" as "+r.Header.Get("Impersonate-User"), string(must(io.ReadAll(r.Body)))
		if w.Header().Set("Content-Type", "application/json"); name != "" && name != "both" && name+"s" != resource {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		fmt.Fprint(w, "{}")
	}))
	defer server.Close()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	must(0, os.WriteFile(kubeconfig, []byte(`{apiVersion: v1, kind: Config, current-context: c,
clusters: [{name: c, cluster: {server: "`+server.URL+`"}}], contexts: [{name: c, context: {cluster: c, namespace: ns}}]}`), 0o600))
	for line, want := range map[string]struct {
		last, complaint string
		namesCopy       bool
	}{
		"pgcluster --as bob":                        {"pgclusters as bob", "has no spec.backup", false},
		"both --as bob":                             {"pgclusters as bob", "has no spec.backup", false},
		"both --replace":                            {"pgclusters as ", "is both a cluster and a tenant", false},
		"pgcluster/both --replace --as bob":         {"pgclusters as bob", "has no spec.backup", false},
		"pgcluster --database d --as bob --no-wait": {"pgrestores as ", "", true},
		"pgdatabase --as bob --as-user alice --no-wait --replace --lsn 0/1": {"pgrestores as alice", "", true},
	} {
		o := offline("", append(strings.Fields("restore "+line), "--kubeconfig", kubeconfig)...)
		mutex.Lock()
		if last != want.last || !strings.Contains(o.stderr, want.complaint) || strings.Contains(sent, `"copyName":"bob"`) != want.namesCopy {
			t.Errorf("%s: the last request was for %q, with %q, and it said %q", line, last, sent, o.stderr)
		}
		mutex.Unlock()
	}
}

func TestARepeatedCommandDoesNotReplaceTwice(t *testing.T) {
	spec := v1alpha1.PGRestoreSpec{ClusterRef: &v1alpha1.LocalReference{Name: "shop"}, Database: "orders", Replace: true}
	spec.Target.LSN = "0/1"
	undo, elsewhere := spec, spec
	undo.Target, undo.FromCopy, elsewhere.Database = v1alpha1.RestoreTarget{}, "old", "billing"
	at := func(second int64, spec v1alpha1.PGRestoreSpec, phase v1alpha1.RestorePhase) v1alpha1.PGRestore {
		return v1alpha1.PGRestore{
			ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.Unix(second, 0)}, Spec: spec, Status: v1alpha1.PGRestoreStatus{Phase: phase},
		}
	}
	done := at(1, spec, v1alpha1.RestoreCompleted)
	for name, tc := range map[string]struct {
		earlier  []v1alpha1.PGRestore
		repeated bool
	}{
		"it runs":       {[]v1alpha1.PGRestore{at(1, spec, v1alpha1.RestoreRunning)}, true},
		"it is done":    {[]v1alpha1.PGRestore{done, at(2, elsewhere, v1alpha1.RestoreCompleted)}, true},
		"it failed":     {[]v1alpha1.PGRestore{at(1, spec, v1alpha1.RestoreFailed)}, false},
		"it was undone": {[]v1alpha1.PGRestore{done, at(2, undo, v1alpha1.RestoreCompleted)}, false},
	} {
		if got := repeatedAmong(tc.earlier, spec) != nil; got != tc.repeated {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestRestoreSaysHowToUndoAReplacement(t *testing.T) {
	restores := howdahfake.NewSimpleClientset(&v1alpha1.PGRestore{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "r"},
		Spec:       v1alpha1.PGRestoreSpec{DatabaseRef: &v1alpha1.LocalReference{Name: "checkout"}, Table: `"Carts"`, Replace: true},
		Status: v1alpha1.PGRestoreStatus{
			Phase: v1alpha1.RestoreCompleted, CopyName: "Carts_old", Warnings: []string{"Views are gone"},
			Conditions: []metav1.Condition{health.Condition(v1alpha1.ConditionAvailable, true, "", "It is replaced")},
		},
	}).HowdahV1alpha1().PGRestores("ns")
	var out bytes.Buffer
	must(0, followRestore(t.Context(), &out, restores, "r", "-n ns"))
	const want = `It is replaced.
Warning: Views are gone.
To undo this: howdah restore pgdatabase/checkout --table '"Carts"' -n ns --from Carts_old --replace
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
