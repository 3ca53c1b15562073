package naming

// Where a member serves its metrics, in plain HTTP and with no token. The port and its name stay clear of those that
// an exporter in a container of the user's would choose.
const (
	PortMetrics     = 7434
	PortNameMetrics = "howdah-metrics"
	PathMetrics     = "/metrics"
)

// PodMonitor is the name of the PodMonitor for the pods behind a cluster's or a tenant's Service.
func PodMonitor(service string) string { return service + ".metrics" }
