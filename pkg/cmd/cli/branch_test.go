package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func sqlFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "mask.sql")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBranchTakesNothingThatActsAsItsSource(t *testing.T) {
	w := healthyWorld("backup: {repository: {gcs: {bucket: production}}}", "expose: {primary: {type: LoadBalancer}}",
		"roles: [{name: app, passwordSecretName: production, secretName: production-app}]", "hba: ['hostssl all all all ldap ldapserver=production']",
		"pod: {labels: {app: production}, env: [{name: KEY, value: production}], nodeSelector: {disk: ssd}}", "parameters: {work_mem: 8MB}",
		"branching: {namespaceSelector: {}}", "superuser: {passwordSecretName: production-postgres, secretAliases: [{name: production-root, templates: {a: b}}]}")
	o := w.run("", "branch", "shop", "--name", "pr-42", "--to-namespace", "staging", "--sql", sqlFile(t, "TRUNCATE cards"), "--ttl", "2d", "--dry-run")
	for _, want := range []string{"name: pr-42", "namespace: staging", "members: 1", "ttlSeconds: 172800", "- TRUNCATE cards", "disk: ssd", "work_mem: 8MB",
		"- name: app", "superuser: {}"} {
		if !strings.Contains(o.stdout, want) {
			t.Errorf("the manifest lacks %q: %+v", want, o)
		}
	}
	for _, unwanted := range []string{"production", "LoadBalancer", "branching"} {
		if strings.Contains(o.stdout, unwanted) || len(w.writes) > 0 {
			t.Errorf("after %v, the manifest has %q:\n%s", w.writes, unwanted, o.stdout)
		}
	}
	if checked := offline(o.stdout, "validate", "-f", "-"); checked.code != 0 {
		t.Errorf("the manifest is invalid: %+v", checked)
	}
}

func TestBranchRefusals(t *testing.T) {
	for want, args := range map[string][]string{
		"does not admit branches in namespace staging": {"--to-namespace", "staging"},
		`"stagign" not found`:                          {"--to-namespace", "stagign"},
		"is that of the source":                        {"--name", "shop", "--refresh"},
		"namespace ns has no branch pr":                {"--name", "pr", "--refresh"},
		"only lower-case letters":                      {"--name", "PR_42"},
		"backslash command":                            {"--sql", sqlFile(t, "-- it's a dump\nSET jit = off;\n\\set ON_ERROR_STOP on\n")},
		"is empty":                                     {"--sql", sqlFile(t, "\n")},
		"Split it":                                     {"--sql", sqlFile(t, strings.Repeat("x", maxSQLFile+1))},
		"from 1s to 68 years":                          {"--ttl", "-1h"},
	} {
		w := healthyWorld()
		w.kube = append(w.kube, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "staging"}})
		if o := w.run("", append([]string{"branch", "shop"}, args...)...); o.code == 0 || !strings.Contains(o.stderr, want) || len(w.writes) > 0 {
			t.Errorf("%v: after %v, got %+v, want %q", args, w.writes, o, want)
		}
	}
}

func TestSQLMayHaveBackslashes(t *testing.T) {
	for _, sql := range []string{"SELECT '\n\\d'", "-- \\set\nSELECT 1", "SELECT 1 -- \\set", "/*\n\\set */", "SELECT $$\n\\$$", `SELECT 1-"\"`} {
		if _, err := (sqlFlag{sqlFile(t, sql)}).read(); err != nil {
			t.Errorf("%q: %v", sql, err)
		}
	}
}

func TestRefreshKeepsTheSQLOfABranch(t *testing.T) {
	w := healthyWorld("storage: {size: 5Gi}")
	branch := healthyWorld("members: 1", "deletionPolicy: Delete", "branch: {clusterRef: {name: other}, sql: [TRUNCATE cards], ttlSeconds: 60}").cluster
	branch.Name, branch.Spec.Branch.ClusterRef.Name = "pr", "shop"
	other := healthyWorld().cluster
	other.Name = "other"
	w.howdah = append(w.howdah, branch, other)
	if o := w.run("", "branch", "shop", "--name", "other", "--refresh"); !strings.Contains(o.stderr, "is not a branch of ns/shop") || len(w.writes) > 0 {
		t.Errorf("for a cluster that is no branch, after %v: %+v", w.writes, o)
	}
	if o := w.run("", "branch", "shop", "--name", "pr"); !strings.Contains(o.stderr, "add --refresh") {
		t.Errorf("without --refresh: %+v", o)
	}
	w.writes = nil
	o := w.run("", "branch", "shop", "--name", "pr", "--refresh", "--wait=false", "-o", "yaml")
	for _, want := range []string{naming.AnnotationRefresh + ": ", "- TRUNCATE cards", "ttlSeconds: 60", "size: 5Gi"} {
		if !strings.Contains(o.stdout, want) || !slices.Equal(w.writes, []string{"update pgclusters"}) {
			t.Errorf("after %v, the branch lacks %q: %+v", w.writes, want, o)
		}
	}
}

func TestSQLThatWillNotRunIsNamed(t *testing.T) {
	restored := shop("bootstrap: {initdb: {sql: [TRUNCATE cards]}, restore: {source: {clusterRef: {name: old}}}}")
	const want = "will not run, since the cluster starts from a backup. SQL for the restored data goes in spec.bootstrap.restore.sql"
	for _, o := range []outcome{
		offline(restored, "validate", "-f", "-"),
		healthyWorld().run(strings.Replace(restored, "name: shop", "name: copy", 1), "plan", "-f", "-"),
	} {
		if !strings.Contains(strings.Join(strings.Fields(o.stdout+o.stderr), " "), want) {
			t.Errorf("got %+v", o)
		}
	}

	source := shop("backup: {repository: {gcs: {bucket: b}}}")
	o := offline(source, "restore", "shop", "-f", "-", "-n", "ns", "--sql", sqlFile(t, "TRUNCATE cards"))
	cluster := must(readCluster("-", strings.NewReader(o.stdout), "shop-restored"))
	if got := cluster.Spec.Bootstrap.Restore.CopyScripts; !slices.Equal(got.SQL, []string{"TRUNCATE cards"}) {
		t.Errorf("restore --sql gives %+v", got)
	}
}
