package operator

import (
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// stateCollector exports what the caches hold at the moment of a scrape, so a resource that is gone leaves no series.
// Only the leader exports resources: the other replica would double every series.
type stateCollector struct {
	tracker *tracker
	// status holds the OperatorStatus, and may be nil.
	status cache.SharedIndexInformer
}

// Describe names nothing, since the series follow the resources.
func (stateCollector) Describe(chan<- *prometheus.Desc) {}

func (c stateCollector) Collect(out chan<- prometheus.Metric) {
	s := &series{out: out, described: map[string]*prometheus.Desc{}, backups: map[backupGroup]int{}}
	state := c.tracker.state()
	s.gauge("howdah_operator_leader", "1 on the replica that leads.", flag(state.Leading))
	if !state.Leading {
		return
	}
	for _, controller := range state.Controllers {
		s.gauge("howdah_operator_controller_started", "0 while the controller waits for a cache to be filled.",
			flag(controller.Started), "controller", controller.Name)
	}
	s.resources(c.status)
	for _, controller := range c.tracker.controllers {
		s.resources(controller.Resources)
	}
	for group, n := range s.backups {
		s.gauge("howdah_pgbackups", "PGBackups in that phase.", float64(n), "namespace", group.namespace, "pgcluster", group.cluster, "phase", group.phase)
	}
}

// series writes those of one scrape.
type series struct {
	out       chan<- prometheus.Metric
	described map[string]*prometheus.Desc
	// backups are only counted: there is one for each day of each cluster.
	backups map[backupGroup]int
}

type backupGroup struct{ namespace, cluster, phase string }

// gauge takes the names and values of labels in turn.
func (s *series) gauge(name, help string, value float64, labels ...string) {
	var names, values []string
	for i := 0; i < len(labels); i += 2 {
		names, values = append(names, labels[i]), append(values, labels[i+1])
	}
	if s.described[name] == nil {
		s.described[name] = prometheus.NewDesc(name, help, names, nil)
	}
	s.out <- prometheus.MustNewConstMetric(s.described[name], prometheus.GaugeValue, value, values...)
}

func (s *series) resources(informer cache.SharedIndexInformer) {
	if informer == nil {
		return
	}
	for _, resource := range informer.GetStore().List() {
		reconcile.LogPanic(func() { s.resource(resource) })
	}
}

func (s *series) resource(resource any) {
	switch r := resource.(type) {
	case *v1alpha1.OperatorStatus:
		for _, c := range r.Status.Conditions {
			s.gauge("howdah_operator_condition", "One of the conditions of the OperatorStatus, as it is now.", 1,
				"type", c.Type, "status", string(c.Status), "reason", c.Reason)
		}
	case *v1alpha1.PGCluster:
		s.status("pgcluster", r, string(r.Status.Phase), r.Status.Conditions)
		labels := []string{"namespace", r.Namespace, "pgcluster", r.Name}
		s.gauge("howdah_pgcluster_applied_generation", "The last generation that was wholly carried out, or 0 until the cluster has been Ready.",
			float64(r.Status.AppliedGeneration), labels...)
		s.gauge("howdah_pgcluster_members", "Members that the spec asks for.", float64(r.Spec.Members), labels...)
		s.gauge("howdah_pgcluster_ready_members", "Members that vote and serve clients.", float64(r.Status.ReadyMembers), labels...)
	case *v1alpha1.PGDatabase:
		s.status("pgdatabase", r, string(r.Status.Phase), r.Status.Conditions)
	case *v1alpha1.RemotePGCluster:
		s.status("remotepgcluster", r, string(r.Status.Phase), r.Status.Conditions)
	case *v1alpha1.PGRestore:
		s.status("pgrestore", r, string(r.Status.Phase), nil)
	case *v1alpha1.PGBackup:
		if r.Status.Phase != "" {
			s.backups[backupGroup{r.Namespace, r.Spec.ClusterRef.Name, string(r.Status.Phase)}]++
		}
	}
}

func (s *series) status(kind string, resource metav1.Object, phase string, conditions []metav1.Condition) {
	namespace, name := resource.GetNamespace(), resource.GetName()
	if phase != "" {
		s.gauge("howdah_"+kind+"_phase", "The resource's phase.", 1, "namespace", namespace, kind, name, "phase", phase)
	}
	for _, c := range conditions {
		s.gauge("howdah_"+kind+"_condition", "One of the resource's conditions, as it is now.", 1,
			"namespace", namespace, kind, name, "type", c.Type, "status", string(c.Status), "reason", c.Reason)
	}
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
