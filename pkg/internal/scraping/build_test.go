package scraping

import (
	"maps"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func TestAClusterAndATenantOfOneNameAreScrapedApart(t *testing.T) {
	cluster, tenant := &v1alpha1.PGCluster{}, &v1alpha1.PGDatabase{}
	cluster.Name, cluster.Spec.Monitoring.PodMonitor = "shop", &v1alpha1.PodMonitor{}
	tenant.Name, tenant.Spec.Monitoring.PodMonitor = "shop", &v1alpha1.PodMonitor{}
	pooler := labels.Set{naming.LabelComponent: naming.ComponentPooler}
	pods := map[string]labels.Set{
		"pgcluster": labels.Merge(naming.ClusterLabels("shop"), pooler), "pgdatabase": labels.Merge(naming.DatabaseLabels("shop"), pooler),
	}
	got := map[string]string{}
	for _, plan := range []Plan{OfCluster(cluster), OfTenant(tenant)} {
		monitor := plan.build("shop")
		selector, err := metav1.LabelSelectorAsSelector(&monitor.Spec.Selector)
		if err != nil {
			t.Fatal(err)
		}
		for _, relabeling := range monitor.Spec.Endpoints[0].Relabelings {
			if relabeling.Replacement == "shop" {
				got[monitor.Name] = relabeling.TargetLabel
			}
		}
		for kind, pod := range pods {
			if selected := selector.Matches(pod); selected != (kind == got[monitor.Name]) {
				t.Errorf("%s selects the poolers of a %s: %t", monitor.Name, kind, selected)
			}
		}
	}
	if want := map[string]string{"shop.metrics": "pgcluster", "shop-dbpool.metrics": "pgdatabase"}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
