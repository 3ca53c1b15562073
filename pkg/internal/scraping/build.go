// Package scraping keeps the PodMonitor of a cluster or a tenant.
package scraping

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/podmonitor"
)

// Plan is a resource's PodMonitor as it should be.
type Plan struct {
	name string
	// spec is nil for none.
	spec *v1alpha1.PodMonitor
	// podLabel has the resource's name on its pods, and seriesLabel has it on their metrics.
	podLabel, seriesLabel string
	// conditions are the resource's last.
	conditions []metav1.Condition
}

// OfCluster plans the PodMonitor of a cluster's members and poolers.
func OfCluster(cluster *v1alpha1.PGCluster) Plan {
	return Plan{
		name: naming.PodMonitor(cluster.Name), spec: cluster.Spec.Monitoring.PodMonitor,
		podLabel: naming.LabelCluster, seriesLabel: "pgcluster", conditions: cluster.Status.Conditions,
	}
}

// OfTenant plans the PodMonitor of a tenant's poolers.
func OfTenant(database *v1alpha1.PGDatabase) Plan {
	return Plan{
		name: naming.PodMonitor(naming.DatabasePoolerService(database.Name)), spec: database.Spec.Monitoring.PodMonitor,
		podLabel: naming.LabelDatabase, seriesLabel: "pgdatabase", conditions: database.Status.Conditions,
	}
}

// build labels targets as manifests/monitoring does, so that the same alerts and dashboard work.
func (p Plan) build(resource string) *podmonitor.PodMonitor {
	const component = "__meta_kubernetes_pod_label_howdah_dev_component"
	relabelings := []podmonitor.Relabeling{
		{TargetLabel: "job", Replacement: "howdah-pooler"},
		{TargetLabel: "job", Replacement: "howdah-member", SourceLabels: []string{component}, Regex: naming.ComponentMember},
		{TargetLabel: p.seriesLabel, Replacement: resource},
		// A pod keeps its series when it gets a new address.
		{TargetLabel: "instance", SourceLabels: []string{"__meta_kubernetes_namespace", "__meta_kubernetes_pod_name"}, Separator: "/"},
	}
	for i := range relabelings {
		relabelings[i].Action = "replace" // the CRD's default, which would otherwise count as drift
	}
	return &podmonitor.PodMonitor{
		ObjectMeta: metav1.ObjectMeta{Name: p.name, Labels: resources.PodMonitorLabels(p.spec)},
		Spec: podmonitor.Spec{
			Selector: metav1.LabelSelector{
				MatchLabels: map[string]string{p.podLabel: resource},
				MatchExpressions: []metav1.LabelSelectorRequirement{{
					Key: naming.LabelComponent, Operator: metav1.LabelSelectorOpIn,
					Values: []string{naming.ComponentMember, naming.ComponentPooler, naming.ComponentNamedPooler},
				}},
			},
			Endpoints: []podmonitor.Endpoint{{
				Port: naming.PortNameMetrics, Relabelings: relabelings,
				Interval: duration(p.spec.IntervalSeconds), ScrapeTimeout: duration(p.spec.ScrapeTimeoutSeconds),
			}},
		},
	}
}

func duration(seconds int32) string {
	if seconds == 0 {
		return ""
	}
	return fmt.Sprintf("%ds", seconds)
}
