package pgdatabase

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

func TestCommonMetadataOfATenant(t *testing.T) {
	f := newFixture(t, pooled, func(spec *v1alpha1.PGDatabaseSpec) {
		spec.CommonMetadata.Labels = map[string]string{"team": "a", "old": "x"}
	})
	f.addCluster("orders")
	edit(f, f.clusters(), "orders", func(c *v1alpha1.PGCluster) { c.Spec.CommonMetadata.Labels = map[string]string{"old": "its"} })
	f.runPoolers(0, 1)
	expect := func(team, old string) {
		t.Helper()
		f.want(v1alpha1.DatabaseReady, v1alpha1.ReasonAsExpected)
		set := read(f, f.kube.AppsV1().StatefulSets("team"), dbpool)
		for kind, object := range map[string]metav1.Object{
			"Secret": read(f, f.secrets(), "checkout-credentials"), "Service": read(f, f.kube.CoreV1().Services("team"), dbpool),
			"StatefulSet": set, "template": &set.Spec.Template, "pod": read(f, f.pods(), dbpool+"-1"),
		} {
			same(t, "labels of the "+kind, []string{object.GetLabels()["team"], object.GetLabels()["old"]}, []string{team, old})
		}
	}
	expect("a", "x")
	f.editSpec(func(spec *v1alpha1.PGDatabaseSpec) { spec.CommonMetadata.Labels = map[string]string{"team": "b"} })
	expect("b", "")
	same(t, "writes of a resync", f.pass(f.options.ResyncPeriod*2), nil)

	f.editSpec(func(spec *v1alpha1.PGDatabaseSpec) { spec.CommonMetadata.Labels["howdah.dev/cluster"] = "orders" })
	f.want(v1alpha1.DatabaseProvisionFailed, v1alpha1.ReasonInvalidSpec, "spec.commonMetadata.labels")
	same(t, "the refused label", read(f, f.pods(), dbpool+"-1").Labels["howdah.dev/cluster"], "")
	same(t, "available", f.is(v1alpha1.ConditionAvailable), true)
}
