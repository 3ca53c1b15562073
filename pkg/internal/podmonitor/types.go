// Package podmonitor is a client for Prometheus Operator's PodMonitors. Its types have only the fields that Howdah sets,
// which spares the binary that operator's module.
package podmonitor

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// PodMonitor tells Prometheus which pods to scrape.
type PodMonitor struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec `json:"spec"`
}

// Spec selects pods of the PodMonitor's own namespace.
type Spec struct {
	Selector  metav1.LabelSelector `json:"selector"`
	Endpoints []Endpoint           `json:"podMetricsEndpoints"`
}

// Endpoint is a port to scrape.
type Endpoint struct {
	Port          string       `json:"port"`
	Interval      string       `json:"interval,omitempty"`
	ScrapeTimeout string       `json:"scrapeTimeout,omitempty"`
	Relabelings   []Relabeling `json:"relabelings,omitempty"`
}

// Relabeling sets a label of a target.
type Relabeling struct {
	Action       string   `json:"action,omitempty"`
	SourceLabels []string `json:"sourceLabels,omitempty"`
	Separator    string   `json:"separator,omitempty"`
	Regex        string   `json:"regex,omitempty"`
	TargetLabel  string   `json:"targetLabel,omitempty"`
	Replacement  string   `json:"replacement,omitempty"`
}

// List is a list of PodMonitors.
type List struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []PodMonitor `json:"items"`
}

// DeepCopyObject implements runtime.Object.
func (m *PodMonitor) DeepCopyObject() runtime.Object {
	clone := &PodMonitor{TypeMeta: m.TypeMeta, ObjectMeta: *m.DeepCopy(), Spec: Spec{Selector: *m.Spec.Selector.DeepCopy()}}
	for _, endpoint := range m.Spec.Endpoints {
		endpoint.Relabelings = slices.Clone(endpoint.Relabelings)
		for i, relabeling := range endpoint.Relabelings {
			endpoint.Relabelings[i].SourceLabels = slices.Clone(relabeling.SourceLabels)
		}
		clone.Spec.Endpoints = append(clone.Spec.Endpoints, endpoint)
	}
	return clone
}

// DeepCopyObject implements runtime.Object.
func (l *List) DeepCopyObject() runtime.Object {
	clone := &List{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		clone.Items = append(clone.Items, *l.Items[i].DeepCopyObject().(*PodMonitor))
	}
	return clone
}
