package state

import "github.com/howdah-operator/howdah/pkg/api/v1alpha1"

// SourceHost is the host of the server that the cluster still follows or imports from, or empty.
func (s *State) SourceHost(sources Sources) string {
	if sources.Standby != nil && sources.Standby.Server != nil {
		return sources.Standby.Server.Host
	}
	spec, status := s.Cluster.Spec.Bootstrap.Import, s.Cluster.Status.Bootstrap
	switch {
	case spec == nil:
		return ""
	case status == nil, status.Import != nil && status.Import.Phase != v1alpha1.ImportComplete:
		return spec.Server.Host
	}
	return ""
}
