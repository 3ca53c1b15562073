package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

func manifest(name, spec string) string {
	return fmt.Sprintf("apiVersion: howdah.dev/v1alpha1\nkind: PGCluster\nmetadata:\n  name: %q\nspec: {%s}\n", name, spec)
}

// submit sends a manifest as kubectl would, to be validated only. With no name to replace, it is a creation.
func (s *site) submit(text, replace string) error {
	body := must(yaml.YAMLToJSON([]byte(text)))(s.T)
	request := howdah.HowdahV1alpha1().RESTClient().Post()
	if replace != "" {
		request = howdah.HowdahV1alpha1().RESTClient().Patch(types.MergePatchType).Name(replace)
	}
	return request.Namespace(s.namespace).Resource("pgclusters").Param("dryRun", metav1.DryRunAll).
		Param("fieldValidation", metav1.FieldValidationStrict).Body(body).Do(s.Context()).Error()
}

func (s *site) expect(text, replace, complaint string) {
	s.Helper()
	err := s.submit(text, replace)
	if complaint == "" && err != nil || complaint != "" && (err == nil || !strings.Contains(err.Error(), complaint)) {
		s.Errorf("%swant the complaint %q, got %v", text, complaint, err)
	}
}

func TestBadManifestsAreRefusedByField(t *testing.T) {
	s := newSite(t)
	const size = "storage: {size: 1Gi}"
	const good = "version: 17, " + size
	for spec, complaint := range map[string]string{
		good + ", members: 0":                          "spec.members",
		good + ", members: 10000":                      "spec.members",
		good + ", members: 9":                          "",
		good + ", member: 3":                           `unknown field "spec.member"`,
		good + ", members: 1, durability: Required":    "spec.durability",
		good + ", durability: Async":                   "spec.durability",
		good + ", racks: [{name: a}, {name: a}]":       "spec.racks[1]: Duplicate",
		good + ", racks: [{name: a-b}]":                "spec.racks[0].name",
		good + ", racks: []":                           "",
		good + ", resources: {limits: {cpu: '1e1.5'}}": "spec.resources.limits",
		good + ", resources: {limits: {cpu: 1}}":       "",

		good + ", expose: {aliases: [{name: a.b}]}":                  "spec.expose.aliases[0].name",
		good + ", expose: {aliases: [{name: a, poolerName: b}]}":     "spec.expose.aliases[0].poolerName",
		good + ", superuser: {secretAliases: [{name: a}]}":           "spec.superuser.secretAliases[0].templates",
		good + ", tls: {secretName: a, caSecretName: b}":             "spec.tls.caSecretName",
		good + ", bootstrap: {initdb: {scripts: [{sql: [VACUUM]}]}}": "spec.bootstrap.initdb.scripts[0].database",

		good + ", poolers: [{name: pods}]":  "spec.poolers[0].name",
		good + ", poolers: [{name: reads}]": "",

		good + ", failover: {detectionTimeoutSeconds: 0}":    "spec.failover.detectionTimeoutSeconds",
		good + ", pod: {securityContext: {runAsUser: 0}}":    "spec.pod.securityContext.runAsUser",
		good + ", bootstrap: {initdb: {locale: 'C --evil'}}": "spec.bootstrap.initdb.locale",

		"version: 17":                            "spec.storage: Required",
		"version: 17, storage: {}":               "spec.storage.size: Required",
		"version: 17, storage: {size: 10}":       "spec.storage.size",
		"version: 17, storage: {size: '10'}":     "spec.storage.size",
		"version: 17, storage: {size: 500m}":     "spec.storage.size",
		"version: 17, storage: {size: -1Gi}":     "spec.storage.size",
		"version: 17, storage: {size: 10GB}":     "spec.storage.size",
		"version: 17, storage: {size: 1.5G}":     "",
		size:                                     "spec.version: Required",
		size + ", version: 14":                   "spec.version",
		size + ", version: latest":               "spec.version",
		size + ", version: 17.10":                "spec.version",
		size + ", version: '17.10'":              "",
		size + ", version: 99999999999999999999": "spec.version",
	} {
		s.expect(manifest("shop", spec), "", complaint)
	}
	for name, complaint := range map[string]string{
		strings.Repeat("a", 47): "",
		strings.Repeat("a", 48): "metadata.name is too long",
		"1shop":                 "metadata.name must start with a letter",
		"shop.primary":          "metadata.name must start with a letter and have no dot",
		"shop-ro":               "metadata.name must not end in",
		"shop-pods":             "metadata.name must not end in",
		"shop-pooler":           "metadata.name must not end in",
		"shop-dbpool":           "metadata.name must not end in",
		"metro":                 "",
	} {
		s.expect(manifest(name, good), "", complaint)
	}
	s.expect(manifest(strings.Repeat("a", 47), good+", racks: [{name: north}]"), "", "metadata.name is too long")
	s.expect(manifest(strings.Repeat("a", 47), good+", poolers: [{name: web}]"), "", "")
	s.expect(manifest(strings.Repeat("a", 47), good+", poolers: [{name: jobs}]"), "", "spec.poolers")
}

func TestBadEditsAreRefusedByField(t *testing.T) {
	s := newSite(t)
	s.create(func(spec *v1alpha1.PGClusterSpec) { spec.Version = intstr.FromString("17.6") })
	const locale = "bootstrap: {initdb: {locale: C}}"
	for spec, complaint := range map[string]string{
		"version: 16":      "cannot be lowered",
		"version: '17.5'":  "cannot be lowered",
		"version: 18":      "",
		"version: '17.10'": "",
		"version: 17":      "",
		locale:             "",
	} {
		s.expect(manifest("shop", spec), "shop", complaint)
	}
	cluster := s.cluster()
	if cluster.Status.ObservedGeneration != -1 {
		t.Errorf("before any sync, observedGeneration is %d", cluster.Status.ObservedGeneration)
	}
	cluster.Status.AppliedGeneration = 1
	must(s.clusters.UpdateStatus(t.Context(), cluster, metav1.UpdateOptions{}))(t)
	s.expect(manifest("shop", locale), "shop", "spec.bootstrap")

	const standby = "standby: {server: {host: old, secretName: old}}"
	s.expect(manifest("shop", "version: 15, "+standby), "shop", "")
	setStatus := func(status v1alpha1.PGClusterStatus) {
		cluster := s.cluster()
		cluster.Status = status
		must(s.clusters.UpdateStatus(t.Context(), cluster, metav1.UpdateOptions{}))(t)
	}
	setStatus(v1alpha1.PGClusterStatus{SystemID: "1", MajorVersion: 16})
	s.expect(manifest("shop", standby), "shop", "has taken writes of its own")
	s.expect(manifest("shop", "version: 16"), "shop", "")
	s.expect(manifest("shop", "version: 15"), "shop", "cannot be lowered")
	setStatus(v1alpha1.PGClusterStatus{SystemID: "1", MajorVersion: 16, Upgrade: &v1alpha1.UpgradeStatus{Phase: v1alpha1.UpgradeUpgrading}})
	s.expect(manifest("shop", "version: 16"), "shop", "while pg_upgrade is at work")

	for _, replicas := range []string{"0", "10"} {
		if _, err := plane.Kubectl(t.Context(), "", "-n", s.namespace, "scale", "pgcluster", "shop", "--replicas="+replicas); err == nil {
			t.Errorf("scaled to %s", replicas)
		}
	}
}

func TestSourceIsKeptUntilTheFirstCopyHasEnded(t *testing.T) {
	s := newSite(t)
	s.create(func(spec *v1alpha1.PGClusterSpec) {
		spec.Standby = &v1alpha1.Standby{Server: &v1alpha1.StandbyServer{Host: "old", SecretName: "old"}}
	})
	s.expect(manifest("shop", "standby: null"), "shop", "before the first copy")
	cluster := s.cluster()
	cluster.Status.SystemID = "1"
	must(s.clusters.UpdateStatus(t.Context(), cluster, metav1.UpdateOptions{}))(t)
	s.expect(manifest("shop", "standby: null"), "shop", "")
}

func TestManifestsAsPeopleSaveThem(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	longest := strings.Repeat("a", 47)
	const rest = ", members: 1, storage: {size: 1Gi}"
	text := "\ufeff---\n" + manifest("number", "version: 17"+rest) + "---\n# nothing\n---\n" +
		manifest(longest, `version: "17"`+rest) + "---\n" + manifest("minor", `version: "17.5"`+rest)
	s.kubectl(strings.ReplaceAll(text, "\n", "\r\n"), "apply", "-f", "-")

	s.eventually("a pod for each", func() bool { return len(s.podUIDs()) == 3 })
	newest := must(v1alpha1.DefaultImage("17"))(t)
	for name, want := range map[string]string{"number": newest, longest: newest, "minor": "docker.io/library/postgres:17.5-bookworm"} {
		pod := must(kube.CoreV1().Pods(s.namespace).Get(t.Context(), name+"-main-0", metav1.GetOptions{}))(t)
		if got := pod.Spec.Containers[0].Image; got != want {
			t.Errorf("%s runs %s, want %s", name, got, want)
		}
	}
}

// Client-side apply keeps a whole object in an annotation.
func TestCRDsFitInAnAnnotation(t *testing.T) {
	paths := must(filepath.Glob(manifests + "/crds/*.yaml"))(t)
	if len(paths) == 0 {
		t.Fatal("no CRDs")
	}
	for _, path := range paths {
		if size := len(must(yaml.YAMLToJSON(must(os.ReadFile(path))(t)))(t)); size >= 256<<10 {
			t.Errorf("%s has %d bytes", path, size)
		}
	}
}
