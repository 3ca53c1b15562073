package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func TestStatusAndWhyNameAnUnfinishedCutover(t *testing.T) {
	w := healthyWorld()
	w.cluster.Annotations = map[string]string{
		naming.AnnotationCutover: `{"uid": "` + string(w.cluster.UID) + `", "phase": "Switching", "source": {}}`,
	}
	w.sync()
	for command, before := range map[string]string{"status": "", "why": "Fix "} {
		out := strings.Join(strings.Fields(fmt.Sprint(w.run("", command, "shop"))), " ")
		if !strings.Contains(out, "at the step Switching") ||
			!strings.Contains(out, before+"If its command no longer runs, run: howdah cutover shop -n ns") {
			t.Errorf("%s says: %s", command, out)
		}
	}
}

func TestWhySaysWaitOnlyOfWhatPasses(t *testing.T) {
	check := func(what string, w *world, name string, wait bool) {
		t.Helper()
		out := fmt.Sprint(w.run("", "why", name))
		if !strings.Contains(out, "Fix ") || strings.Contains(out, "Wait: ") != wait {
			t.Errorf("%s: want the advice to wait: %t, got:\n%s", what, wait, out)
		}
	}
	w := healthyWorld()
	w.reports[m2].State, w.reports[m2].Serving = consensus.StateCatchingUp, false
	w.sync()
	check("a standby that has just started", w, "shop", true)
	meta.FindStatusCondition(w.cluster.Status.Conditions, "MembersProgressing").LastTransitionTime = ago(health.ProgressDeadline + time.Minute)
	w.sync()
	check("one that has not caught up by the deadline", w, "shop", false)

	w = healthyWorld()
	w.reports[m2].State, w.reports[m2].Serving = consensus.StateCatchingUp, false
	w.sync()
	w.event(w.Pods[m2], corev1.EventTypeWarning, "Failed", "Error: ErrImagePull", time.Second)
	check("one whose pod has a warning that its status does not show yet", w, "shop", false)

	for reason, message := range map[string]string{
		v1alpha1.ReasonTenantsDisabled:            "The operator runs with --database-access=false, so it keeps no tenant's database",
		v1alpha1.ReasonClusterNotAvailable:        "PGCluster ns/shop is a standby cluster, and takes tenants once it has been promoted",
		v1alpha1.ReasonRotationDeferred:           "32 logins are valid, which is the most",
		string(consensus.ReasonLogicalSlotAtRisk): "The primary does not hand over, since that would lose the logical slot debezium",
	} {
		w := healthyWorld()
		w.howdah = append(w.howdah, &v1alpha1.PGDatabase{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "checkout"},
			Spec:       v1alpha1.PGDatabaseSpec{ClusterRef: v1alpha1.ClusterReference{Name: "shop"}},
			Status: v1alpha1.PGDatabaseStatus{Conditions: []metav1.Condition{
				health.Condition(v1alpha1.ConditionReady, false, reason, message),
				health.Condition(v1alpha1.ConditionProgressing, true, reason, message),
			}},
		})
		check(reason, w, "checkout", false)
	}
}
