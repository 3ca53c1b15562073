package cli

import (
	"compress/gzip"
	"io"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func (w *world) addTenant(conditions ...metav1.Condition) {
	w.howdah = append(w.howdah, &v1alpha1.PGDatabase{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "checkout"},
		Spec:       v1alpha1.PGDatabaseSpec{ClusterRef: v1alpha1.ClusterReference{Name: "shop"}},
		Status:     v1alpha1.PGDatabaseStatus{Conditions: conditions},
	})
}

func (w *world) expectFailure(t *testing.T, line string, patterns ...string) {
	t.Helper()
	if err := matches(w.run("", strings.Fields(line)...), ExitNo, patterns...); err != nil {
		t.Errorf("%s: %v", line, err)
	}
}

func TestCommandsKnowATenant(t *testing.T) {
	w := healthyWorld()
	w.addTenant(health.Condition(v1alpha1.ConditionReady, true, v1alpha1.ReasonAsExpected, ""),
		health.Condition(v1alpha1.ConditionOversized, true, v1alpha1.ReasonSizeThresholdPassed, "It has grown"),
		health.Condition(v1alpha1.ConditionOversubscribed, true, v1alpha1.ReasonTooManyConnections, "Too many"))
	w.expect(t, "why checkout", "is Ready.$", "^Warning +It has grown$", "^Warning +Too many$")
	for _, command := range []string{"status", "logs", "psql", "report"} {
		w.expectFailure(t, command+" checkout", "checkout is a PGDatabase", "howdah why checkout -n ns", "howdah top checkout")
	}
	w.cluster.Namespace = "elsewhere"
	w.expect(t, "status -n ns", "!howdah create", "PGDatabase", "howdah why checkout -n ns")
}

func TestReportExplainsATenant(t *testing.T) {
	w := healthyWorld()
	w.addTenant(health.Condition(v1alpha1.ConditionReady, false, v1alpha1.ReasonClusterNotReady, "Its cluster is not Ready"))
	w.reports[m2].Serving, w.Pods[m2].Status.ContainerStatuses[0].Ready = false, false
	w.Pods[m2].Status.Conditions[0].Status = corev1.ConditionFalse
	w.log(m2, time.Second, `{"level":"ERROR","msg":"LEAK","logger":"postgres","severity":"PANIC","backend":"client backend"}`)
	w.sync()
	w.expectFailure(t, "why checkout", "LEAK")
	archive := string(must(io.ReadAll(must(gzip.NewReader(strings.NewReader(w.run("", "report", "-f", "-").stdout))))))
	if !strings.Contains(archive, "PGDatabase ns/checkout is not Ready") || strings.Contains(archive, "LEAK") {
		t.Errorf("the archive lacks the tenant's why, or quotes its cluster's log")
	}
}

func TestLogsOfAPooler(t *testing.T) {
	w := healthyWorld()
	for name, component := range map[string]string{"shop-pooler-0": naming.ComponentPooler, "shop-pooler-web-0": naming.ComponentNamedPooler} {
		w.kube = append(w.kube, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, Labels: map[string]string{naming.LabelComponent: component}},
		})
		w.lag[name] = 0
		w.log(name, time.Second, `{"level":"INFO","msg":"Serving"}`)
		w.expect(t, "logs "+name, name+" +pooler +INFO +Serving")
	}
	w.expectFailure(t, "psql shop-pooler-0", "is a pooler")
}

func TestEachProblemGetsItsOwnLine(t *testing.T) {
	w := healthyWorld("monitoring: {queries: [{configMapName: mine}]}")
	w.cluster.Status.Conditions = append(w.cluster.Status.Conditions, health.Condition(v1alpha1.ConditionMonitoringReady, false,
		v1alpha1.ReasonQueryInvalid, `ConfigMap mine, key a: bad. Correct it • ConfigMap mine, key b: worse • Query "q" fails on m: no`))
	w.sync()
	w.expect(t, "why shop", "is Ready.$", "^Warning +Metrics: ConfigMap mine, key a: bad. Correct it$", `^Warning +Metrics: Query "q"`)
	w.expect(t, "status shop", "^Metrics +Not all of your queries run$", "^ +ConfigMap mine, key b: worse$")

	w.cluster.Status.Conditions = append(w.cluster.Status.Conditions, health.Condition("ConfigurationDegraded", true, v1alpha1.ReasonRoleFailed,
		`Role "a" is not as listed: no b. Add b • Role "c" is not as listed: no • Database "d" is not as listed: old. Set it • And 2 more`))
	w.sync()
	w.expectFailure(t, "why shop", `RoleFailed\n  Role "a" .* no b\n  Fix +Add b$`, `Role "c" .*\n  Fix .*spec.roles`,
		`DatabaseFailed\n  Database "d" .* old\n  Fix +Set it$`, "^Note +Configuration has 2 more")
}

// v0.1.0 joined problems with a full stop. They share a cause, as in its own commands, and none is lost.
func TestProblemsInAStatusOfTheFirstRelease(t *testing.T) {
	w := healthyWorld("")
	w.cluster.Status.Conditions = append(w.cluster.Status.Conditions, health.Condition("RolesDegraded", true, v1alpha1.ReasonRoleFailed,
		`Role "a" is not as listed: no. Role "c" is not as listed: no. And 2 more`))
	w.sync()
	w.expectFailure(t, "why shop", `RoleFailed\n  Role "a" .* Role "c" .* And 2 more\n  Fix .*spec.roles`)
}
