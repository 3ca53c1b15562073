package convert_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
)

// example is a conversion and what it must give. All white space is folded before texts are compared, and a text that
// starts with ! must be absent.
type example struct {
	// spec is in YAML's flow style, without the outer braces. more holds further documents.
	spec          string
	more          []string
	options       convert.Options
	result, notes []string
	// lost lists all the losses, and whole says that nothing else is left out either, but trivia.
	lost  []report.Loss
	whole bool
}

var follow = convert.Options{Follow: true}

func folded(text string) string { return strings.Join(strings.Fields(text), " ") }

func document(apiVersion, kind, name, body string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %q, namespace: prod}, %s}", apiVersion, kind, name, folded(body))
}

func configMap(name, key, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s: %q}}", name, key, value)
}

func run(t *testing.T, options convert.Options, documents ...string) (convert.Result, error) {
	t.Helper()
	input, err := manifest.Read("input", strings.NewReader(strings.Join(documents, "\n---\n")))
	if err != nil {
		t.Fatal(err)
	}
	return convert.Convert(input, options)
}

// check converts each example, whose spec cluster makes into a document.
func check(t *testing.T, cluster func(spec string) string, examples map[string]example) {
	kinds := map[report.Kind]string{
		report.KindLost: "lost", report.KindDropped: "dropped", report.KindBefore: "before", report.KindMove: "move",
		report.KindAfter: "after", report.KindChanged: "changed", report.KindTrivial: "trivial",
	}
	for name, e := range examples {
		t.Run(name, func(t *testing.T) {
			got, err := run(t, e.options, append([]string{cluster(e.spec)}, e.more...)...)
			if err != nil {
				t.Fatal(err)
			}
			var result, notes strings.Builder
			for _, m := range got.Manifests {
				fmt.Fprintf(&result, "%s---\n", m.YAML)
			}
			for _, note := range got.Notes {
				fmt.Fprintf(&notes, "%s %s: %s\n", kinds[note.Kind], note.Field, note.Message)
			}
			expect(t, result.String(), e.result)
			expect(t, notes.String(), e.notes)
			if lost := report.Unaccepted(got.Notes, nil); !slices.Equal(lost, e.lost) || e.whole && got.Notes[0].Kind <= report.KindDropped {
				t.Errorf("want the losses %v, and whole to be %v:\n%s", e.lost, e.whole, &notes)
			}
			if _, errs := manifest.Check(got.Manifests[0].Object, nil); len(errs) > 0 && !strings.Contains(result.String(), "${") {
				t.Errorf("it is invalid: %v", errs)
			}
		})
	}
}

func expect(t *testing.T, output string, texts []string) {
	t.Helper()
	var unmet []string
	for _, text := range texts {
		if wanted, absent := strings.CutPrefix(text, "!"); strings.Contains(folded(output), folded(wanted)) == absent {
			unmet = append(unmet, text)
		}
	}
	if len(unmet) > 0 {
		t.Errorf("want %q in: %s", unmet, folded(output))
	}
}

func TestErrors(t *testing.T) {
	imports := convert.Options{Follow: true, Import: true}
	for want, c := range map[string]struct {
		options   convert.Options
		documents []string
	}{
		"found no Cluster":                {documents: []string{configMap("a", "b", "c")}},
		"output of kustomize build":       {documents: []string{cnpgCluster(""), cnpgCluster("")}},
		"cannot run PostgreSQL 19":        {follow, []string{cnpgCluster("imageName: 'ours:19'")}},
		"Use --import":                    {follow, []string{cnpgCluster("imageName: 'ours:14'")}},
		"PostgreSQL 12 or later":          {imports, []string{cnpgCluster("imageName: 'ours:11'")}},
		"--version must not be lower":     {convert.Options{Follow: true, Import: true, Version: 16}, []string{cnpgCluster("imageName: 'ours:17'")}},
		"--name must differ from the old": {convert.Options{Follow: true, Name: "shop"}, []string{cnpgCluster("")}},
	} {
		if _, err := run(t, c.options, c.documents...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

// What Flux makes of the result must be what the conversion makes of Flux's result.
func TestVariablesPassThrough(t *testing.T) {
	values := strings.NewReplacer("${APP}", "shop", "${DOMAIN}", "example.com", "${SIZE}", "5Gi", "${COUNT:=2}", "3", "${CPU}", "100m",
		"${MEMORY}", "4Gi", "${DAYS}", "9", "${HOUR}", "4", "${NETWORK}", "10.0.0.0/8", "${PAGE:=2Mi}", "2Mi", "${URL}", "https://a.example.com")
	input := `
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: ${APP}
  namespace: ${APP}
spec:
  instances: ${COUNT:=2}
  imageName: ours:17
  storage: {size: "${SIZE}"}
  walStorage: {size: "${SIZE}"}
  resources:
    requests: {cpu: "${CPU}", memory: 2Gi}
    limits: {memory: "${MEMORY}", "hugepages-${PAGE:=2Mi}": 1Gi}
  postgresql:
    pg_hba: ["hostssl ${APP} all ${NETWORK} scram-sha-256"]
  bootstrap:
    initdb: {database: "${APP}", postInitApplicationSQL: ["ALTER ROLE ${APP} CREATEDB"]}
  managed:
    services:
      additional:
        - selectorType: rw
          serviceTemplate:
            metadata: {name: "${APP}-lb"}
            spec: {type: LoadBalancer, loadBalancerSourceRanges: ["${NETWORK}", 10.1.0.0/16]}
  backup:
    retentionPolicy: ${DAYS}d
    barmanObjectStore:
      destinationPath: s3://backups-${APP}/${APP}
      endpointURL: https://s3.${DOMAIN}
      s3Credentials:
        accessKeyId: {name: "${APP}-s3", key: id}
        secretAccessKey: {name: "${APP}-s3", key: key}
---
apiVersion: postgresql.cnpg.io/v1
kind: ScheduledBackup
metadata: {name: "${APP}"}
spec: {schedule: "0 0 ${HOUR} * * *", cluster: {name: "${APP}"}}
`
	for _, options := range []convert.Options{{}, follow} {
		var results []string
		for _, text := range []string{input, values.Replace(input)} {
			got, err := run(t, options, text)
			if err != nil || got.Notes[0].Kind <= report.KindDropped {
				t.Fatalf("got %v, %v", got.Notes, err)
			}
			results = append(results, string(got.Manifests[0].YAML))
		}
		expect(t, results[0], []string{"endpoint: https://s3.${DOMAIN}", "members: ${COUNT:=2}", "retentionDays: ${DAYS}"})
		if got := values.Replace(results[0]); got != results[1] {
			t.Errorf("got\n%s\nwant\n%s", got, results[1])
		}
	}
}
