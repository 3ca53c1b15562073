package v1alpha1

// PodMonitor describes a PodMonitor of Prometheus Operator, for the pods of a cluster or a tenant.
// +kubebuilder:validation:XValidation:rule="!has(self.scrapeTimeoutSeconds) || has(self.intervalSeconds) && self.scrapeTimeoutSeconds <= self.intervalSeconds",message="scrapeTimeoutSeconds needs an intervalSeconds that is at least as long"
type PodMonitor struct {
	// Labels of the PodMonitor, by which a Prometheus selects it.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	Labels map[string]string `json:"labels,omitempty"`

	// IntervalSeconds is the time between scrapes. The default is Prometheus's own.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=3600
	IntervalSeconds int32 `json:"intervalSeconds,omitempty"`

	// ScrapeTimeoutSeconds is how long a scrape may take. The default is Prometheus's own.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=3600
	ScrapeTimeoutSeconds int32 `json:"scrapeTimeoutSeconds,omitempty"`
}

// ConditionPodMonitorReady is listed while spec.monitoring.podMonitor is set, and is true if the PodMonitor is in place.
// It has no part in Ready.
const ConditionPodMonitorReady = "PodMonitorReady"

// ReasonPodMonitorCRDMissing means that Prometheus Operator's CRD is not installed. The PodMonitor is created once it is.
const ReasonPodMonitorCRDMissing = "PodMonitorCRDMissing"
