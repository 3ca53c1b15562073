package state

// SourceHosts are the hosts of the server that the cluster still follows or imports from. The spec's and the one in use
// differ while the spec's credentials are unusable, and during a promotion.
func (s *State) SourceHosts(sources Sources) (hosts []string) {
	spec := &s.Cluster.Spec
	if standby := sources.Standby; standby != nil {
		if standby.Server != nil {
			hosts = append(hosts, standby.Server.Host)
		}
		if spec.Standby != nil && spec.Standby.Server != nil {
			hosts = append(hosts, spec.Standby.Server.Host)
		}
	}
	if s.AwaitsImport() {
		if sources.Import != nil && sources.Import.Server != nil {
			hosts = append(hosts, sources.Import.Server.Host)
		}
		if spec.Bootstrap.Import != nil {
			hosts = append(hosts, spec.Bootstrap.Import.Server.Host)
		}
	}
	return hosts
}
