package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
)

// annotated adds annotations to the result of shop.
func annotated(text string, keys ...string) string {
	return strings.Replace(text, "name: shop", "name: shop, annotations: {"+strings.Join(keys, ": a, ")+": a}", 1)
}

func TestValidate(t *testing.T) {
	modules := []string{
		"databases: [{name: app, extensions: [{name: pg_trgm}, {name: vector}, {name: adminpack}]}]",
		"parameters: {shared_preload_libraries: 'pg_stat_statements, timescaledb'}",
	}
	const head = "apiVersion: howdah.dev/v1alpha1\nkind: "
	var all transcript
	for _, tc := range [][2]string{
		{"unknown fields", shop("memebrs: 3", "roles: [{name: a}, {name: b, superUser: true}]", "storage: {size: 1Gi, storageClass: fast}")},
		{"types", shop("version: 17.6", `members: "3"`, "pod: {labels: {a: 1}}", "hibernated: maybe")},
		{"the schema", shop("members: 12", "durability: required", "storage: {}", "roles: [{name: a}, {name: a}]")},
		{"the rules", shop("version: 14", "members: 1", "durability: Required", "storage: {size: 10}", "backup: {schedule: 0 0 3 * * *, repository: {}}")},
		{"a name", strings.Replace(shop(), "shop", "shop-ro", 1)},
		{"metadata", strings.Replace(shop(), "name: shop", "name: shop, labels: {version: 17}", 1)},
		{"the operator's checks", shop("timeZone: Mars/Olympus", "hba: [local all all trust]", "pod: {env: [{name: PGHOST}]}",
			"resources: {requests: {cpu: 2}, limits: {cpu: 1}}", "backup: {repository: {s3: {bucket: b, endpoint: 'ftp://s3'}}}",
			"parameters:\n    a.b: 1\n    fsync: off")},
		{"a tenant", head + "PGDatabase\nmetadata: {name: a}\nspec: {clusterRef: {name: shop}, parameters: {work_mem: [1]}}"},
		{"a remote's template", head + "RemotePGCluster\nmetadata: {name: a-ro}\nspec:\n  kubeconfig: {secretName: k}\n  template:\n    spec: {version: 17, storage: {size: 1Gi}}"},
		{"a later document", "# a\n---\nkind: Secret\n---\n---\n" + shop() + "---\n" + shop("members: 0")},
		{"a List", "kind: List\nitems:\n- kind: Pod\n- kind: PGCluster\n  apiVersion: howdah.dev/v1\n- apiVersion: howdah.dev/v1alpha1\n  kind: PgCluster\n"},
		{"no metadata", head + "PGCluster"},
		{"a key twice", shop() + "  members: 2\n"},
		{"a merge that hides a key", shop("resources:\n    requests: &r {cpu: 1}\n    limits:\n      cpu: 2\n      <<: *r")},
		{"bad YAML", shop() + "---\nkind: A\n  b: c\n"},
		{"bad JSON", "{\n  \"kind\": \"PGCluster\"\n  \"spec\": {}\n}"},
		{"JSON objects in a row", `{"kind": "Pod"} {"kind": "PGCluster"}`},
		{"JSON that is no YAML", "{\n\t" + `"apiVersion": "howdah.dev\/v1alpha1", "kind": "PGCluster", "metadata": {"name": "a",` +
			`"annotations": {"a": "\ud83d\udc18"}}, "spec": {"version": 17, "storage": {"size": "1Gi"}}}`},
		{"one line", "{apiVersion: howdah.dev/v1alpha1, kind: PGCluster, metadata: {name: a}, spec: {version: 17, storage: {size: 1Gi}}}"},
		{"one line, with an error", shop() + "---\n{apiVersion: howdah.dev/v1alpha1, kind: PGCluster, metadata: {name: a}, spec: {version: 17}}"},
		{"mounts", shop("pod:\n    volumes: [{name: notes, emptyDir: {}}]\n    volumeMounts: [{name: note, mountPath: /n}]\n" +
			"    initContainers: [{name: first, image: i, volumeMounts: [{name: data, mountPath: /d}, {name: absent, mountPath: /a}]}]\n" +
			"    containers: [{name: helper, image: i, volumeMounts: [{name: notes, mountPath: /n}, {name: run, mountPath: /r}]}]")},
		{"shared_buffers", shop("resources: {limits: {memory: 640Mi}}", "parameters: {max_connections: 200, Shared_Buffers: 2GB}")},
		{"shared memory for locks", shop("resources: {limits: {memory: 640Mi}}", "parameters: {max_locks_per_transaction: 20000}")},
		{"shared memory that only just fits", shop("resources: {limits: {memory: 640Mi}}", "parameters: {shared_buffers: 512MB}")},
		{"huge pages", shop("resources: {limits: {memory: 640Mi, hugepages-2Mi: 3Gi}}", "parameters: {shared_buffers: 2GB}")},
		{"a limit in the wrong unit", shop("resources: {limits: {memory: 512m}}")},
		{"a tight limit", shop("resources: {limits: {memory: 64Mi}}")},
		{"what the default image lacks", shop(modules...)},
		{"an image of one's own", shop(append(modules, "image: example.com/postgres:17")...)},
		{"annotations", annotated(shop(), "howdah.dev/restart", "howdah.dev/accept-slots-loss", "howdah.io/restart", "howdah.dev/rotate",
			"howdah.dev/rebuild", "howdah.dev/paused", "howdah.dev/remote-owner", "example.com/restart", "howdy.dev/team")},
		{"an annotation as a label", strings.Replace(annotated(shop(), "howdah.dev/restart"), "annotations", "labels", 1)},
		{"warnings in a template", head + "RemotePGCluster\nmetadata: {name: a}\nspec:\n  kubeconfig: {secretName: k}\n  template:\n" +
			"    metadata: {annotations: {howdah.dev/Restart: a}}\n" +
			"    spec: {version: 17, storage: {size: 1Gi}, parameters: {shared_preload_libraries: pg_cron}}"},
		{"17.0", `{"apiVersion": "howdah.dev/v1alpha1", "kind": "PGCluster", "metadata": {"name": "a"}, "spec": {"version": 17.0, "storage": {"size": "1Gi"}}}`},
		{"documents that kubectl would not tell apart", strings.ReplaceAll(shop()+"---\n"+shop("members: 0"), "\n", "\r")},
		{"nothing of ours", "kind: Pod"},
		{"no object", "hello"},
		{"too much", strings.Repeat("#", 9<<20)},
	} {
		all.add(tc[0], offline(tc[1], "validate", "-f", "-"))
	}
	all.add("as JSON", offline(shop("members: 0"), "validate", "-f", "-", "-o", "json"))
	all.compare(t, "validate")
}

// Package naming says in each annotation's comment which kind it is on.
func TestEveryAnnotationOfAResourceIsKnown(t *testing.T) {
	declaration := regexp.MustCompile(`// Annotation\w+, on an? (\w+),.*\n(?:\s*//.*\n)*.* = "(.*)"`)
	checked := 0
	for _, path := range must(filepath.Glob("../../internal/naming/*.go")) {
		for _, match := range declaration.FindAllStringSubmatch(string(must(os.ReadFile(path))), -1) {
			if kind, key := match[1], match[2]; slices.Contains(manifest.Kinds(), kind) {
				checked++
				object := map[string]any{"kind": kind, "metadata": map[string]any{"annotations": map[string]any{key: "a"}}}
				if warnings := manifest.Warnings(object); len(warnings) > 0 {
					t.Errorf("on a %s: %v. Add it to a list in package manifest", kind, warnings)
				}
			}
		}
	}
	if checked < 10 {
		t.Errorf("found only %d annotations", checked)
	}
}

func TestValidateChecksSecretTemplates(t *testing.T) {
	const head, templates = "apiVersion: howdah.dev/v1alpha1\nmetadata: {name: a}\nkind: ", "secretTemplates: {URL: $(hots)}"
	const cluster = "{version: 17, storage: {size: 1Gi}, roles: [{name: a, " + templates + "}]}"
	for path, text := range map[string]string{
		"spec.roles[0]":               "PGCluster\nspec: " + cluster,
		"spec":                        "PGDatabase\nspec: {clusterRef: {name: shop}, " + templates + "}",
		"spec.template.spec.roles[0]": "RemotePGCluster\nspec: {kubeconfig: {secretName: k}, template: {spec: " + cluster + "}}",
	} {
		got := fmt.Sprint(offline(head+text, "validate", "-f", "-"))
		if !strings.Contains(got, " "+path+`.secretTemplates["URL"]: "$(hots)" is no placeholder`) {
			t.Errorf("%s: got %s", path, got)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := shop("members: 0")
	want := offline(clean, "validate", "-f", "-")
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":             "\ufeff" + clean,
		"UTF-16":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"no last newline": strings.TrimSpace(clean),
		"empty documents": clean + "---\n# nothing\n---\n",
		"an end marker":   clean + "...\n",
		"quotes":          strings.Replace(clean, "17", `"17"`, 1),
		"as kubectl gets": clean + "status: {phase: Running, novelty: 1}\n",
	} {
		if got := offline(text, "validate", "-f", "-"); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

// TestManifestsInTheManual also checks a block that shows only a part of a spec, by laying it over a whole one.
func TestManifestsInTheManual(t *testing.T) {
	const root = "../../.."
	var documents []manifest.Document
	for _, d := range must(manifest.Load([]string{root + "/manifests/examples"}, nil)) {
		if d.Ours() {
			documents = append(documents, d)
		}
	}
	examples := len(documents)
	blocks := regexp.MustCompile("(?ms)^( *)```ya?ml\n(.*?)^ *```|^( *)[^\n]*<<-? ?'?EOF'?[^\n]*\n(.*?)^ *EOF$")
	for _, page := range append(must(fs.Glob(os.DirFS(root), "docs/*.md")), "README.md") {
		text := string(must(os.ReadFile(filepath.Join(root, page))))
		for _, at := range blocks.FindAllStringSubmatchIndex(text, -1) {
			from, to := max(at[4], at[8]), max(at[5], at[9])
			if block := text[from:to]; at[4] >= 0 || strings.Contains(block, "howdah.dev/") {
				found, err := manifest.Read(page, strings.NewReader(strings.Repeat("\n", strings.Count(text[:from], "\n"))+block))
				if err != nil && (strings.Contains(block, "spec:") || strings.Contains(block, "howdah.dev/v1")) {
					t.Error(err)
				}
				documents = append(documents, slices.DeleteFunc(found, func(d manifest.Document) bool {
					return !d.Ours() && (d.GetKind() != "" || d.Object["spec"] == nil)
				})...)
			}
		}
	}
	if examples < 5 || len(documents)-examples < 10 {
		t.Errorf("found only %d examples and %d blocks", examples, len(documents)-examples)
	}
	wholes := must(manifest.Load([]string{root + "/manifests/examples/minimal.yaml", root + "/manifests/examples/tenant.yaml", root + "/manifests/examples/remote.yaml"}, nil))
	for _, d := range documents {
		_, errs := manifest.Check(d.Object, nil)
		for i, whole := range wholes {
			if d.GetKind() == "" && len(errs) > 0 {
				if _, others := manifest.Check(overlay(whole.DeepCopy().Object, d.Object), nil); i == 0 || len(others) == 0 {
					errs = others
				}
			}
		}
		for _, invalid := range errs {
			t.Errorf("%s:%d: %s", d.File, d.Line(invalid.Field), invalid)
		}
	}
}

func overlay(whole, part map[string]any) map[string]any {
	for key, value := range part {
		under, wasMap := whole[key].(map[string]any)
		if over, isMap := value.(map[string]any); wasMap && isMap {
			value = overlay(under, over)
		}
		whole[key] = value
	}
	return whole
}

func TestValidateWarnsOfTemplatesThatMislead(t *testing.T) {
	for template, want := range map[string]string{
		"${password}":                                        `"${password}" is no placeholder, and goes into the Secret as it is. Write $(password)`,
		"a={{ .Username | quote }}":                          "Write $(user)",
		"{{.password}}":                                      "Write $(password)",
		"postgres://$(user):$(password)@$(host)":             "Write $(password|uri)",
		"jdbc:postgresql://h/?password=$(password|json)":     "Write $(password|uri)",
		"postgres://$(user):$(password|uri)@$(host)":         "",
		`{"url": "postgres://h", "password": "$(password)"}`: "",
		"$${password} ${HOME} ${user_home} $(password)":      "",
	} {
		templates := fmt.Sprintf("secretTemplates: {URL: %q}", template)
		for path, text := range map[string]string{
			"spec.roles[0].secretTemplates": shop("roles: [{name: a, " + templates + "}]"),
			"spec.secretTemplates":          "apiVersion: howdah.dev/v1alpha1\nmetadata: {name: a}\nkind: PGDatabase\nspec: {clusterRef: {name: shop}, " + templates + "}",

			"spec.superuser.secretAliases[0].templates": shop(fmt.Sprintf("superuser: {secretAliases: [{name: a, templates: {URL: %q}}]}", template)),
		} {
			got := offline(text, "validate", "-f", "-")
			warned := strings.Contains(got.stderr, "warning: "+path+`["URL"]: `)
			if got.code != 0 || warned != (want != "") || !strings.Contains(got.stderr, want) {
				t.Errorf("%s in %s: want %q, got %+v", template, path, want, got)
			}
		}
	}
}

func TestValidateSaysPatternsInWords(t *testing.T) {
	for spec, want := range map[string]string{
		"poolers: [{name: read-only}]":         "spec.poolers[0].name: must have only lower-case letters and digits, and start with a letter",
		"storage: {size: 1GB}":                 "spec.storage.size: must be 64Mi or more, with a unit, such as 10Gi",
		"resources: {limits: {memory: 1GB}}":   "512Mi\nstdin:5: PGCluster shop: spec.resources.limits.memory: must be a number with",
		"roles: [{name: a, secretName: A_pw}]": "spec.roles[0].secretName: must have only lower-case letters, digits",
	} {
		got := offline(shop(spec), "validate", "-f", "-")
		if got.code != 1 || strings.Count(got.stderr, "\n") != 1+strings.Count(want, "\n") || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: want only %q, got %+v", spec, want, got)
		}
	}
}
