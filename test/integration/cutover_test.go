package integration

import (
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

// The cluster follows no source here, since that needs real pods. So this is the cutover's last step alone.
func TestCutoverHandsServicesToTheOperator(t *testing.T) {
	s, _, _ := running(t)
	s.kubectl(`
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Service
    metadata: {name: old-rw, labels: {app: old}}
    spec: {type: NodePort, selector: {app: old}, ports: [{name: sql, port: 5432}]}
  - apiVersion: v1
    kind: Service
    metadata: {name: old-primary}
    spec: {clusterIP: None, ports: [{port: 5432}]}
`, "create", "-f", "-")
	service := func(name string) *corev1.Service {
		return must(kube.CoreV1().Services(s.namespace).Get(t.Context(), name, metav1.GetOptions{}))(t)
	}
	cutover := func(flags ...string) (string, error) {
		args := append([]string{"cutover", "shop", "--kubeconfig=" + plane.Kubeconfig, "--namespace=" + s.namespace}, flags...)
		out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
		return string(out), err
	}
	before := service("old-rw")
	s.edit(`{"expose": {"aliases": [{"name": "old-rw", "type": "NodePort"}, {"name": "old-primary"}]}}`)
	s.awaitCondition(v1alpha1.ConditionAliasesReady, metav1.ConditionFalse, v1alpha1.ReasonNameHeld, "old-")

	for given, missing := range map[string]string{"--yes": "--accept-data-loss", "--accept-data-loss": "--yes"} {
		if out, err := cutover(given); err == nil || !strings.Contains(out, missing) || service("old-rw").ResourceVersion != before.ResourceVersion {
			t.Fatalf("with only %s: %v:\n%s", given, err, out)
		}
	}
	out, err := cutover("--yes", "--accept-data-loss")
	if t.Log(out); err != nil || !strings.Contains(out, "Left to do") {
		t.Fatal(err)
	}
	for _, name := range []string{"old-rw", "old-primary"} {
		after := service(name)
		if !metav1.IsControlledBy(after, s.cluster()) || after.Spec.Selector["howdah.dev/role"] != "primary" ||
			len(after.Spec.Selector) != len(service("shop").Spec.Selector) || after.Spec.ClusterIP == corev1.ClusterIPNone {
			t.Errorf("%s is %+v", name, after)
		}
	}
	if after := service("old-rw"); after.Spec.ClusterIP != before.Spec.ClusterIP || after.Spec.Ports[0].NodePort != before.Spec.Ports[0].NodePort {
		t.Errorf("old-rw was %+v, and is %+v", before.Spec, after.Spec)
	}
}
