package monitoring

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/howdah-operator/howdah/test/framework/check"
)

const root = "../../.."

var must = check.NoError

func load(t *testing.T) Files {
	t.Helper()
	files, err := Load(root)
	must(t, err)
	return files
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), filepath.Join(root, ".deps/bin", program), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s, which hack/deps.sh installs: %v\n%s", program, err, out)
	}
	return string(out)
}

func writeRules(t *testing.T, rules any) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "rules.yaml")
	text, err := yaml.Marshal(rules)
	must(t, errors.Join(err, os.WriteFile(path, text, 0o600)))
	return path
}

func TestRules(t *testing.T) {
	rules := writeRules(t, load(t).Rules)
	cases := filepath.Join(filepath.Dir(rules), "rules_test.yaml")
	must(t, os.WriteFile(cases, []byte(read(t, "testdata/rules_test.yaml")), 0o600))
	run(t, "promtool", "check", "rules", rules)
	run(t, "promtool", "test", "rules", cases)
}

// An annotation that names a label which its alert lacks would have a gap in its text.
func TestEachAlertIsSeenToFireWithTheLabelsItQuotes(t *testing.T) {
	cases, quoted := read(t, "testdata/rules_test.yaml"), regexp.MustCompile(`\$labels\.(\w+)`)
	for _, rule := range load(t).Rules.All() {
		fired := regexp.MustCompile(`alertname="`+rule.Alert+`".*`).FindAllString(cases, -1)
		if len(fired) == 0 {
			t.Errorf("%s never fires in testdata/rules_test.yaml", rule.Alert)
		}
		for _, label := range quoted.FindAllStringSubmatch(rule.Annotations["description"], -1) {
			if slices.ContainsFunc(fired, func(labels string) bool { return !strings.Contains(labels, " "+label[1]+`="`) }) {
				t.Errorf("%s can fire without the label %s", rule.Alert, label[1])
			}
		}
	}
}

// anchors are those that GitHub gives to a page's headings.
func anchors(page string) (all []string) {
	dropped := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
		all = append(all, strings.ReplaceAll(strings.ToLower(dropped.ReplaceAllString(heading[1], "")), " ", "-"))
	}
	return all
}

func TestEachAlertHasItsRunbook(t *testing.T) {
	const page = "https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#"
	files := load(t)
	entries := slices.DeleteFunc(anchors(files.Runbooks), func(anchor string) bool { return !strings.HasPrefix(anchor, "howdah") })
	for _, rule := range files.Rules.All() {
		anchor := strings.ToLower(rule.Alert)
		at := slices.Index(entries, anchor)
		if link := rule.Annotations["runbook_url"]; link != page+anchor || at < 0 {
			t.Errorf("%s links to %s, which is not its entry", rule.Alert, link)
			continue
		}
		entries = slices.Delete(entries, at, at+1)
		if row := "(runbooks.md#" + anchor + ") | " + rule.Labels["severity"] + " |"; !strings.Contains(files.Manual, row) {
			t.Errorf("the table of alerts in docs/monitoring.md lacks %s", row)
		}
	}
	if len(entries) > 0 {
		t.Errorf("no alert links to %v", entries)
	}
}

func TestLinksOfThePagesResolve(t *testing.T) {
	for _, name := range []string{"monitoring.md", "runbooks.md"} {
		page := read(t, filepath.Join(root, "docs", name))
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(page, -1) {
			target := page
			if link[1] != "" {
				target = read(t, filepath.Join(root, "docs", link[1]))
			}
			if link[2] != "" && !slices.Contains(anchors(target), link[2]) {
				t.Errorf("%s links to %s#%s, which does not exist", name, link[1], link[2])
			}
		}
	}
}

func TestQueriesParseAndUseDocumentedMetrics(t *testing.T) {
	files := load(t)
	var queries []string
	for _, rule := range files.Rules.All() {
		queries = append(queries, rule.Expr)
	}
	for _, panel := range files.Dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.ReplaceAll(target.Expr, "$__rate_interval", "2m"))
		}
	}
	var asRules []map[string]string
	for _, query := range queries {
		asRules = append(asRules, map[string]string{"record": "query", "expr": query})
		for _, metric := range Metrics(query) {
			if !files.Documents(metric) {
				t.Errorf("docs/monitoring.md does not list %s, of: %s", metric, query)
			}
		}
	}
	run(t, "promtool", "check", "rules", writeRules(t, map[string]any{"groups": []any{map[string]any{"name": "all", "rules": asRules}}}))
}

func TestKustomizationHoldsEverything(t *testing.T) {
	out := run(t, "kubectl", "kustomize", filepath.Join(root, "manifests/monitoring"))
	for text, want := range map[string]int{"\nkind: PodMonitor\n": 3, "\nkind: PrometheusRule\n": 1, `grafana_dashboard: "1"`: 1, `"uid": "howdah"`: 1} {
		if got := strings.Count(out, text); got != want {
			t.Errorf("%q comes %d times, want %d", text, got, want)
		}
	}
}
