package validation

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/credentials"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// RoleSecretName checks that a role's Secret is neither one of Howdah's own nor another role's.
func RoleSecretName(cluster *v1alpha1.PGCluster, catalog resources.Catalog, role resources.CatalogRole) field.ErrorList {
	path := specPath.Child("roles")
	if role.IsSuperuser() {
		path = specPath.Child("superuser")
	}
	if role.Spec.SecretName != "" && strings.HasPrefix(role.Secret, cluster.Name+".") {
		return invalid(path, "role %q has the secretName %s, but names that start with %s. are Howdah's own. Choose another",
			role.Name, role.Secret, cluster.Name)
	}
	for _, other := range catalog.Roles {
		if other.Secret == role.Secret && other.Name != role.Name {
			return invalid(path, "roles %q and %q would share Secret %s. Give one of them another secretName",
				min(role.Name, other.Name), max(role.Name, other.Name), role.Secret)
		}
	}
	return nil
}

// PasswordSecretTaken is the error of a role whose Secret has the name of any role's passwordSecretName. With an alias of
// that name the role waits for it instead.
func PasswordSecretTaken(cluster *v1alpha1.PGCluster, role resources.CatalogRole) field.ErrorList {
	roles := credentials.Roles(&cluster.Spec)
	reader := slices.IndexFunc(roles, func(r v1alpha1.Role) bool { return string(r.PasswordSecretName) == role.Secret })
	if reader < 0 || role.Spec.HasSecretAlias(v1alpha1.SecretName(role.Secret)) {
		return nil
	}
	return invalid(credentials.RolePath(&cluster.Spec, role.Spec.Name).Child("secretName"),
		"Secret %s is the passwordSecretName of role %q, so Howdah cannot publish credentials in it. "+
			"Give role %q another secretName", role.Secret, roles[reader].Name, role.Name)
}

// NewSecretName checks that a secretName is no role's passwordSecretName. In v0.1.0 a role could take its password from a
// Secret that Howdah publishes, so this spares a default name, and one that status shows to work.
func NewSecretName(cluster *v1alpha1.PGCluster, role resources.CatalogRole) field.ErrorList {
	works := slices.Contains(cluster.Status.Roles, v1alpha1.RoleStatus{Name: role.Name, SecretName: role.Secret}) &&
		!meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ConditionStalled)
	if role.Spec.SecretName == "" || works {
		return nil
	}
	return PasswordSecretTaken(cluster, role)
}

// TLSSecretName checks that the user's certificate is not in a Secret that Howdah writes.
func TLSSecretName(cluster *v1alpha1.PGCluster, catalog resources.Catalog) field.ErrorList {
	name, c := cluster.Spec.TLS.SecretName, cluster.Name
	own := []string{naming.ServerSecret(c), naming.CASecret(c), naming.AgentSecret(c), naming.RecoverySecret(c), naming.ClientCASecret(c)}
	if slices.Contains(own, name) || catalog.UsesSecret(name) {
		return invalid(specPath.Child("tls", "secretName"),
			"Howdah needs the name %s for a Secret of its own. Give yours another name", name)
	}
	return nil
}

// TLSSecretRequired is the error of a spec with no certificate, under an operator that issues none.
func TLSSecretRequired() field.ErrorList {
	return invalid(specPath.Child("tls", "secretName"),
		"must be set, because the operator runs with the feature gate AutomaticTLSCertificates off")
}
