package integration

import (
	"maps"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

// allKinds are those that a cluster with no backups has.
const allKinds = "serviceaccounts,roles,rolebindings,configmaps,secrets,services,statefulsets,poddisruptionbudgets,leases," +
	"persistentvolumeclaims,pods"

func TestCommonMetadataReachesEverythingAndRestartsNothing(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.play()
	s.kubectl(manifest("shop", "version: 17, storage: {size: 1Gi}, pooler: {replicas: 1}, pod: {labels: {tier: own}}, "+
		"commonMetadata: {labels: {team: a, old: x}, annotations: {old: x}}"), "apply", "--filename=-")
	s.awaitPhase(v1alpha1.PhaseRunning)
	pods := s.podUIDs()
	expect := func(labels, annotations map[string]string) {
		t.Helper()
		s.awaitPhase(v1alpha1.PhaseRunning)
		objects := s.objects("", "get", allKinds, "--selector=howdah.dev/cluster=shop")
		if len(objects) < 25 {
			t.Fatalf("there are only %d objects", len(objects))
		}
		for _, o := range objects {
			for _, key := range []string{"team", "old", "tier", "note"} {
				want := labels[key]
				if key == "tier" && o.GetKind() == "Pod" && o.GetLabels()["howdah.dev/component"] == "member" {
					want = "own"
				}
				if label, note := o.GetLabels()[key], o.GetAnnotations()[key]; label != want || note != annotations[key] {
					t.Errorf("%s %s has the label %q and the annotation %q under %s", o.GetKind(), o.GetName(), label, note, key)
				}
			}
		}
	}
	expect(map[string]string{"team": "a", "old": "x"}, map[string]string{"old": "x"})
	s.edit(`{"commonMetadata": {"labels": {"team": "b", "old": null, "tier": "common"}, "annotations": {"old": null, "note": "y"}}}`)
	expect(map[string]string{"team": "b", "tier": "common"}, map[string]string{"note": "y"})

	const snippet = "nginx.ingress.kubernetes.io/server-snippet"
	s.edit(`{"commonMetadata": {"annotations": {"` + snippet + `": "x"}}}`)
	s.awaitCondition(v1alpha1.ConditionDegraded, metav1.ConditionTrue, v1alpha1.ReasonInvalidSpec, "spec.commonMetadata.annotations")
	if text := s.kubectl("", "get", allKinds, "--output=json"); strings.Contains(text, snippet) {
		t.Error("a refused annotation was applied")
	}

	s.edit(`{"commonMetadata": null}`)
	expect(nil, nil)
	if now := s.podUIDs(); !maps.Equal(now, pods) {
		t.Errorf("the pods were %v, and are %v", pods, now)
	}
}

// podMonitorCRD stands in for Prometheus Operator's, and takes any spec.
const podMonitorCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: podmonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  names: {kind: PodMonitor, plural: podmonitors}
  scope: Namespaced
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

func TestPodMonitorWaitsForItsCRD(t *testing.T) {
	s, o, _ := running(t)
	s.expect(manifest("shop", "monitoring: {podMonitor: {intervalSeconds: 5, scrapeTimeoutSeconds: 6}}"), "shop", "scrapeTimeoutSeconds")
	o.takeRequests()
	s.edit(`{"monitoring": {"podMonitor": {"labels": {"release": "stack"}, "intervalSeconds": 20}}}`)
	s.awaitCondition(v1alpha1.ConditionPodMonitorReady, metav1.ConditionFalse, v1alpha1.ReasonPodMonitorCRDMissing, "shop.metrics")
	s.awaitPhase(v1alpha1.PhaseRunning)
	if requests := strings.Join(o.takeRequests(), "\n"); strings.Contains(requests, "POST /apis/monitoring") {
		t.Errorf("it wrote without a CRD:\n%s", requests)
	}

	s.kubectl(podMonitorCRD, "apply", "--filename=-")
	s.await("the PodMonitor", func(status v1alpha1.PGClusterStatus) bool {
		return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionPodMonitorReady)
	})
	awaitMonitor := func(want string) {
		t.Helper()
		s.eventually("PodMonitors such as "+want, func() bool {
			return want == s.kubectl("", "get", "podmonitors", "--output=jsonpath={range .items[*]}{.metadata.name} "+
				"{.metadata.labels.release} {.spec.podMetricsEndpoints[0].interval} {.spec.selector.matchExpressions[0].values}{end}")
		})
	}
	const components = ` ["member","pooler","named-pooler"]`
	awaitMonitor("shop.metrics stack 20s" + components)
	s.kubectl("", "delete", "podmonitor/shop.metrics")
	awaitMonitor("shop.metrics stack 20s" + components)
	s.edit(`{"monitoring": {"podMonitor": {"labels": null, "intervalSeconds": null}}}`)
	awaitMonitor("shop.metrics  " + components)

	t.Log("a tenant has its own")
	s.kubectl(`{"apiVersion": "howdah.dev/v1alpha1", "kind": "PGDatabase", "metadata": {"name": "blog"},
		"spec": {"clusterRef": {"name": "shop"}, "monitoring": {"podMonitor": {}}}}`, "create", "--filename=-")
	s.kubectl("", "wait", "pgdatabase/blog", "--for=condition=PodMonitorReady", "--timeout=60s")
	s.kubectl("", "get", "podmonitor/blog-dbpool.metrics")
	s.kubectl("", "patch", "pgdatabase/blog", "--type=merge", `--patch={"spec": {"monitoring": null}}`)
	awaitMonitor("shop.metrics  " + components)

	t.Log("it is removed by an operator that has not seen it before")
	o.Kill()
	s.edit(`{"monitoring": null}`)
	s.kubectl("", "delete", "lease/howdah-"+s.namespace, "--namespace=howdah-system")
	s.startOperator()
	awaitMonitor("")
	s.await("no condition", func(status v1alpha1.PGClusterStatus) bool {
		return meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionPodMonitorReady) == nil
	})
}
