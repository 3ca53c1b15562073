package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/client/clientset/versioned"
	"github.com/howdah-operator/howdah/test/framework/controlplane"
)

func TestChartUsualValues(t *testing.T) {
	s := newSite(t)
	got := renderChart(t, s.namespace, `
fullnameOverride: pg
commonLabels: {team: data, app.kubernetes.io/name: not-the-selectors}
commonAnnotations: {note: common}
serviceAccount: {name: robot, annotations: {role: reader}}
podDisruptionBudget: {enabled: true, maxUnavailable: 50%}
topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]
monitoring:
  podMonitor: {enabled: true, databases: false, interval: 15s, scrapeTimeout: 5s, relabelings: [{targetLabel: site}]}
`)
	for key, o := range got {
		if o.GetLabels()["team"] != "data" || o.GetAnnotations()["note"] != "common" {
			t.Errorf("%s has %v and %v", key, o.GetLabels(), o.GetAnnotations())
		}
	}
	const selector = "map[matchLabels:map[app.kubernetes.io/name:howdah]]"
	for key, words := range map[string][]string{
		"ServiceAccount robot":      {"role:reader"},
		"ClusterRoleBinding howdah": {"kind:ServiceAccount name:robot"},
		"PodDisruptionBudget pg":    {"maxUnavailable:50%", "selector:" + selector},
		"PodMonitor pg-operator":    {"interval:15s", "scrapeTimeout:5s", "targetLabel:operator] map[targetLabel:site]"},
		"Deployment pg": {
			"serviceAccountName:robot", "[map[labelSelector:" + selector + " maxSkew:1 topologyKey:zone",
			"template:map[metadata:map[annotations:map[note:common] labels:map[app.kubernetes.io/name:howdah team:data]]",
		},
	} {
		for _, word := range words {
			if !strings.Contains(fmt.Sprint(got[key]), word) {
				t.Errorf("%s lacks %s: %v", key, word, got[key])
			}
		}
	}
	if got["PodMonitor pg-members"] != nil {
		t.Error("the members are scraped")
	}
	for _, key := range []string{"Deployment pg", "PodDisruptionBudget pg", "ServiceAccount robot"} {
		s.kubectl(string(must(yaml.Marshal(got[key]))(t)), "create", "--dry-run=server", "--filename=-")
	}

	got = renderChart(t, "home", "{crds: {install: false}, nameOverride: pg, watchNamespace: team, serviceAccount: {create: false, name: mine}}")
	if got.deployment(t, "pg-team").Spec.Template.Spec.ServiceAccountName != "mine" || got["ServiceAccount mine"] != nil {
		t.Errorf("with an account that exists, got %v", got)
	}
	for _, key := range []string{"Role pg-team", "ClusterRole howdah-namespaced-team"} {
		if !strings.Contains(fmt.Sprint(got[key]), "resourceNames:[howdah-team]") {
			t.Errorf("%s does not name the operator's Lease or status: %v", key, got[key])
		}
	}
}

func TestChartRefusesInvalidLabels(t *testing.T) {
	t.Parallel()
	for _, field := range []string{"commonLabels: %s", "podLabels: %s", "nodeSelector: %s", "monitoring: {labels: %s}"} {
		for labels, valid := range map[string]bool{`{example.com/team: a_B.1, empty: ""}`: true, "{team: a b}": false, "{a b: team}": false} {
			values := fmt.Sprintf(field, labels)
			if _, err := runDependency(t.Context(), values, "helm", "template", "howdah", chart, "--values=-"); (err == nil) != valid {
				t.Errorf("%s: got %v", values, err)
			}
		}
	}
}

// helm upgrade --reuse-values brings none of the defaults that are newer than the release.
func TestChartNeedsNoNewDefault(t *testing.T) {
	t.Parallel()
	const values = "crds: {install: false}\nmonitoring: {podMonitor: {enabled: true%s}}\n"
	without := fmt.Sprintf(values, ", databases: null, relabelings: null") +
		"serviceAccount: null\npodDisruptionBudget: null\ncommonLabels: null\ncommonAnnotations: null\nwatchNamespaces: null\n"
	if diff := cmp.Diff(renderChart(t, "home", fmt.Sprintf(values, "")), renderChart(t, "home", without)); diff != "" {
		t.Errorf("(-with +without):\n%s", diff)
	}
}

// OpenShift's restricted constraints refuse a pod that names an ID outside its namespace's range.
func TestNoInstallerChoosesAUID(t *testing.T) {
	t.Parallel()
	for name, r := range map[string]rendering{
		"install.yaml":  parseRendering(t, string(must(os.ReadFile(manifests+"/install.yaml"))(t))),
		"the chart":     renderChart(t, "home", "crds: {install: false}"),
		"one namespace": renderOverlay(t, "{namespace: team, resources: [MANIFESTS], components: [MANIFESTS/one-namespace]}"),
	} {
		pod := string(must(yaml.Marshal(r.deployment(t, "howdah").Spec.Template.Spec))(t))
		for field, want := range map[string]bool{"runAsUser": false, "runAsGroup": false, "fsGroup": false, "runAsNonRoot: true": true} {
			if strings.Contains(pod, field) != want {
				t.Errorf("%s: want %s to be present: %t\n%s", name, field, want, pod)
			}
		}
	}
}

// Such an operator takes the place of one for all namespaces, so it needs a control plane of its own.
func TestOperatorForAListOfNamespaces(t *testing.T) {
	t.Parallel()
	other := must(controlplane.Start(t.Context(), controlplane.Options{CRDs: []string{manifests + "/crds"}}))(t)
	t.Cleanup(func() { other.Stop() })
	kubectl := func(stdin string, args ...string) string {
		t.Helper()
		return must(other.Kubectl(t.Context(), stdin, args...))(t)
	}
	for _, namespace := range []string{"home", "a", "b", "c", "unwatched"} {
		kubectl("", "create", "namespace", namespace)
	}
	release := must(runDependency(t.Context(), "{crds: {install: false}, watchNamespaces: [a, b, c]}",
		"helm", "template", "howdah", chart, "--namespace=home", "--values=-"))(t)
	kubectl(release, "apply", "--filename=-")
	create := func(namespace, name string) {
		kubectl(manifest(name, "version: 17, storage: {size: 1Gi}"), "create", "--namespace="+namespace, "--filename=-")
	}
	await := func(namespace, name string) {
		t.Helper()
		kubectl("", "wait", "--namespace="+namespace, "--for=create", "statefulset/"+name+"-main", "--timeout=90s")
	}
	create("unwatched", "shop")
	create("a", "shop")
	create("b", "shop")
	create("c", "shop")

	t.Log("a namespace that has lost its Role stops no other, and one where it cannot see the claims is left alone")
	kubectl("", "delete", "role/howdah", "--namespace=b")
	var role rbacv1.Role
	if err := json.Unmarshal([]byte(kubectl("", "get", "role/howdah", "--namespace=c", "--output=json")), &role); err != nil {
		t.Fatal(err)
	}
	for i := range role.Rules {
		if at := slices.Index(role.Rules[i].Resources, "persistentvolumeclaims"); at >= 0 {
			role.Rules[i].Resources[at] = "nothing"
		}
	}
	kubectl(string(must(json.Marshal(role))(t)), "replace", "--filename=-")
	kubeconfig := must(other.KubeconfigFor(must(other.Token(t.Context(), "home", "howdah"))(t)))(t)
	command := parseRendering(t, release).deployment(t, "howdah").Spec.Template.Spec.Containers[0].Command
	o := must(controlplane.StartProcess(t.TempDir()+"/log", program, append(command[1:],
		"--kubeconfig="+kubeconfig, "--leader-election-namespace=home", "--http-address=127.0.0.1:0")...))(t)
	t.Cleanup(func() {
		if o.Kill(); t.Failed() {
			t.Log(o.Log())
		}
	})
	statuses := versioned.NewForConfigOrDie(other.Config).HowdahV1alpha1()
	await("a", "shop")
	awaitOperatorStatus(t, statuses, v1alpha1.OperatorStatusName, "lacks permissions in these namespaces: b, c.")
	if made := kubectl("", "get", "secrets,statefulsets", "--namespace=c", "--output=name"); made != "" {
		t.Errorf("without seeing the claims, it made %s", made)
	}

	status := must(statuses.OperatorStatuses().Get(t.Context(), v1alpha1.OperatorStatusName, metav1.GetOptions{}))(t).Status
	if fmt.Sprint(status.Namespaces) != "[a b c]" {
		t.Errorf("its status lists the namespaces %q", status.Namespaces)
	}

	t.Log("and is taken up once it has it again")
	kubectl(release, "apply", "--filename=-")
	await("b", "shop")
	await("c", "shop")
	create("a", "later")
	await("a", "later")

	if sets := kubectl("", "get", "statefulsets", "--namespace=unwatched", "--output=name"); strings.Contains(sets, "shop") {
		t.Errorf("it made %s", sets)
	}
	if _, err := other.Kubectl(t.Context(), "", "--kubeconfig="+kubeconfig, "get", "secrets", "--namespace=unwatched"); !strings.Contains(fmt.Sprint(err), "Forbidden") {
		t.Errorf("reading another namespace's Secrets: %v", err)
	}
}
