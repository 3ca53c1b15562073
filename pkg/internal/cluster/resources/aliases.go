package resources

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// AliasTarget is where an alias leads.
type AliasTarget struct {
	Kind v1alpha1.AliasTarget
	// Pooler is the name of an entry in spec.poolers, or empty.
	Pooler string
}

// TargetOf returns an alias's target, with the default filled in.
func TargetOf(alias v1alpha1.ServiceAlias) AliasTarget {
	return AliasTarget{cmp.Or(alias.Target, v1alpha1.AliasTargetPrimary), alias.PoolerName}
}

// OwnServices maps the Services that a cluster has anyway, and whose names may be listed as aliases, to their targets.
func OwnServices(cluster *v1alpha1.PGCluster) map[string]AliasTarget {
	own := map[string]AliasTarget{
		naming.PrimaryService(cluster.Name): {Kind: v1alpha1.AliasTargetPrimary},
		naming.StandbyService(cluster.Name): {Kind: v1alpha1.AliasTargetStandbys},
		naming.PodsService(cluster.Name):    {Kind: v1alpha1.AliasTargetAny},
	}
	if cluster.Spec.Pooler != nil {
		own[naming.PoolerService(cluster.Name)] = AliasTarget{Kind: v1alpha1.AliasTargetPooler}
	}
	for _, pooler := range cluster.Spec.Poolers {
		own[naming.NamedPoolerService(cluster.Name, pooler.Name)] = AliasTarget{v1alpha1.AliasTargetPooler, pooler.Name}
	}
	return own
}

// AliasService builds the Service of an alias that is not one of OwnServices. services are those that Services built.
func AliasService(cluster string, alias v1alpha1.ServiceAlias, services []*corev1.Service) *corev1.Service {
	built := service(alias.Name, nil, alias.ExposedService)
	like := func(name string) {
		model := findService(services, name).Spec
		built.Spec.Selector, built.Spec.PublishNotReadyAddresses = model.Selector, model.PublishNotReadyAddresses
	}
	switch target := TargetOf(alias); target.Kind {
	case v1alpha1.AliasTargetPrimary:
		like(naming.PrimaryService(cluster))
	case v1alpha1.AliasTargetStandbys:
		like(naming.StandbyService(cluster))
	case v1alpha1.AliasTargetAny:
		built.Spec.Selector = naming.MemberSelector(cluster)
	case v1alpha1.AliasTargetPooler:
		built.Spec.Selector = labels.Merge(naming.ClusterLabels(cluster), naming.PoolerLabels(target.Pooler))
	}
	return built
}

func findService(services []*corev1.Service, name string) *corev1.Service {
	return services[slices.IndexFunc(services, func(s *corev1.Service) bool { return s.Name == name })]
}

// SubstituteServices builds those of naming.Substitutes that the cluster needs. services are those that Services built.
func SubstituteServices(cluster *v1alpha1.PGCluster, services []*corev1.Service) (substitutes []*corev1.Service) {
	for _, alias := range cluster.Spec.Expose.Aliases {
		if name := naming.Substitutes(cluster.Name)[alias.Name]; name != "" {
			model := findService(services, alias.Name).Spec
			built := service(name, model.Selector, v1alpha1.ExposedService{})
			built.Spec.ClusterIP, built.Spec.PublishNotReadyAddresses = model.ClusterIP, model.PublishNotReadyAddresses
			substitutes = append(substitutes, built)
		}
	}
	return substitutes
}

// AliasNames lists the names of the aliases and of the substitutes, sorted.
func AliasNames(cluster *v1alpha1.PGCluster) (names []string) {
	for _, alias := range cluster.Spec.Expose.Aliases {
		names = append(names, alias.Name)
		if substitute := naming.Substitutes(cluster.Name)[alias.Name]; substitute != "" {
			names = append(names, substitute)
		}
	}
	slices.Sort(names)
	return names
}

// AgentAliases tells agents the further names by which clients ask for the primary, or for a standby.
func AgentAliases(cluster *v1alpha1.PGCluster, aliases []v1alpha1.ServiceAlias) (names agentapi.Aliases) {
	for _, alias := range aliases {
		name := cmp.Or(naming.Substitutes(cluster.Name)[alias.Name], alias.Name)
		switch TargetOf(alias).Kind {
		case v1alpha1.AliasTargetPrimary:
			names.Primary = append(names.Primary, name)
		case v1alpha1.AliasTargetStandbys:
			names.Standbys = append(names.Standbys, name)
		}
	}
	return names
}

// IsAliasHost reports whether a host name is that of one of the cluster's aliases, in any spelling.
func IsAliasHost(cluster *v1alpha1.PGCluster, host string) bool {
	parts := strings.Split(strings.TrimSuffix(strings.ToLower(host), "."), ".")
	return cluster.Spec.Expose.HasAlias(parts[0]) &&
		(len(parts) < 2 || parts[1] == cluster.Namespace) && (len(parts) < 3 || parts[2] == "svc")
}

// SecretAliasNames lists the aliases of the roles' Secrets and of the CA.
func SecretAliasNames(cluster *v1alpha1.PGCluster, catalog Catalog) (names []string) {
	for _, role := range catalog.Logins() {
		for _, alias := range role.Spec.SecretAliases {
			names = append(names, string(alias.Name))
		}
	}
	for _, name := range cluster.Spec.TLS.CASecretAliases {
		names = append(names, string(name))
	}
	return names
}
