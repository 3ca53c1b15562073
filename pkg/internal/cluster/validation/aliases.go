package validation

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/credentials"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// ServiceAliases returns the aliases that are valid, and the errors of the others.
func ServiceAliases(cluster *v1alpha1.PGCluster) (valid []v1alpha1.ServiceAlias, errs field.ErrorList) {
	for i, alias := range cluster.Spec.Expose.Aliases {
		found := serviceAlias(cluster, alias, specPath.Child("expose", "aliases").Index(i))
		if errs = append(errs, found...); len(found) == 0 {
			valid = append(valid, alias)
		}
	}
	return valid, errs
}

func serviceAlias(cluster *v1alpha1.PGCluster, alias v1alpha1.ServiceAlias, path *field.Path) field.ErrorList {
	own, target := resources.OwnServices(cluster), resources.TargetOf(alias)
	reserved := append(slices.Collect(maps.Values(naming.Substitutes(cluster.Name))), naming.ReadService(cluster.Name))
	for name, leadsTo := range own {
		if leadsTo.Kind == v1alpha1.AliasTargetPooler {
			reserved = append(reserved, naming.PoolerPeersService(name))
		}
	}
	ownTarget, isOwn := own[alias.Name]
	switch exists := slices.Contains(slices.Collect(maps.Values(own)), target); {
	case slices.Contains(reserved, alias.Name):
		return invalid(path.Child("name"), "Howdah needs the name %s for a Service of its own. Choose another", alias.Name)
	case isOwn && target != ownTarget && ownTarget.Pooler != "":
		return invalid(path.Child("target"), "must be Pooler, with the poolerName %s, since %s is those poolers' own Service",
			ownTarget.Pooler, alias.Name)
	case isOwn && target != ownTarget:
		return invalid(path.Child("target"), "must be %s, with no poolerName, since %s is Howdah's own Service for that",
			ownTarget.Kind, alias.Name)
	case isOwn && !equality.Semantic.DeepEqual(alias.ExposedService, v1alpha1.ExposedService{}):
		return invalid(path, "can have no type, annotations or loadBalancerSourceRanges, since %s is one of Howdah's own Services. "+
			"Set those in expose.primary, expose.standbys or poolers[].expose", alias.Name)
	case !exists && target.Pooler != "":
		return invalid(path.Child("poolerName"), "names no entry of spec.poolers")
	case !exists:
		return invalid(path.Child("target"), "cannot be Pooler without spec.pooler. Add that, or set poolerName")
	}
	return nil
}

// SecretAlias checks that an alias of a role's Secret has a name that nothing else in the spec needs.
func SecretAlias(catalog resources.Catalog, alias credentials.Alias) field.ErrorList {
	others := slices.DeleteFunc(catalog.Logins(), func(r resources.CatalogRole) bool { return r.Spec.Name == alias.Role.Name })
	return secretAlias(alias.Cluster, others, alias.Name(), alias.Path().Child("name"))
}

// CASecretAlias does the same for the entry at that index of spec.tls.caSecretAliases.
func CASecretAlias(cluster *v1alpha1.PGCluster, catalog resources.Catalog, index int) field.ErrorList {
	name := string(cluster.Spec.TLS.CASecretAliases[index])
	return secretAlias(cluster, catalog.Logins(), name, specPath.Child("tls", "caSecretAliases").Index(index))
}

func secretAlias(cluster *v1alpha1.PGCluster, others []resources.CatalogRole, name string, path *field.Path) field.ErrorList {
	switch {
	case isOwnSecret(cluster.Name, name):
		return invalid(path, "Howdah needs the name %s for a Secret of its own. Choose another", name)
	case name == cluster.Spec.TLS.SecretName:
		return invalid(path, "Secret %s is spec.tls.secretName, which Howdah only reads. Choose another name", name)
	}
	for _, other := range others {
		if other.UsesSecret(name) || string(other.Spec.PasswordSecretName) == name {
			return invalid(path, "role %q uses Secret %s. Choose another name", other.Name, name)
		}
	}
	return nil
}

// isOwnSecret matches CLUSTER.WORD and the poolers' Secrets. It spares other names that start with CLUSTER., which is how
// Zalando's operator names the Secret of a role that has the cluster's name.
func isOwnSecret(cluster, name string) bool {
	word, isClusters := strings.CutPrefix(name, cluster+".")
	return isClusters && !strings.Contains(word, ".") ||
		strings.HasPrefix(name, naming.PoolerService(cluster)) && strings.HasSuffix(name, naming.PoolerSecret(""))
}

// CASecretName checks that the user's CA is not in a Secret that Howdah fills with something else.
func CASecretName(cluster *v1alpha1.PGCluster, catalog resources.Catalog) field.ErrorList {
	if name := string(cluster.Spec.TLS.CASecretName); name != "" && (isOwnSecret(cluster.Name, name) || catalog.UsesSecret(name)) {
		return invalid(specPath.Child("tls", "caSecretName"),
			"Howdah needs the name %s for a Secret of its own. Give yours another name", name)
	}
	return nil
}

func aliases(cluster *v1alpha1.PGCluster, catalog resources.Catalog) field.ErrorList {
	_, errs := ServiceAliases(cluster)
	for _, role := range catalog.Logins() {
		for i := range role.Spec.SecretAliases {
			errs = append(errs, SecretAlias(catalog, credentials.Alias{Cluster: cluster, Role: role.Spec, Index: i})...)
		}
	}
	for i := range cluster.Spec.TLS.CASecretAliases {
		errs = append(errs, CASecretAlias(cluster, catalog, i)...)
	}
	return errs
}
