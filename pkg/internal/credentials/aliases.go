package credentials

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// The placeholders that only aliases have. notAKey sets their values apart from any key of a Secret.
const (
	placeholderNamespace = "namespace"
	placeholderDomain    = "cluster-domain"
	notAKey              = "$"
)

// RoleSecret names the Secret with a role's credentials.
func RoleSecret(cluster string, role v1alpha1.Role) string {
	return cmp.Or(string(role.SecretName), naming.CredentialsSecret(cluster, string(role.Name)))
}

// Alias is the entry at Index of a role's secretAliases.
type Alias struct {
	Cluster       *v1alpha1.PGCluster
	Role          v1alpha1.Role
	Index         int
	ClusterDomain string
}

// Name of the Secret.
func (a Alias) Name() string { return string(a.Role.SecretAliases[a.Index].Name) }

// Path is where the spec has the alias.
func (a Alias) Path() *field.Path {
	return RolePath(&a.Cluster.Spec, a.Role.Name).Child("secretAliases").Index(a.Index)
}

func (a Alias) templatesPath() *field.Path { return a.Path().Child("templates") }

// AddKeys is AddTemplates for an alias, whose keys replace those that want has. data is the role's RoleData.
func (a Alias) AddKeys(want, published *corev1.Secret, data map[string][]byte) field.ErrorList {
	return a.renderer(data).add(want, published, a.templatesPath(), a.Role.SecretAliases[a.Index].Templates)
}

// IsInForce reports whether a Secret has the keys of the alias's present templates, which it lacks if one is invalid.
func (a Alias) IsInForce(secret *corev1.Secret) bool {
	inForce := renderer{annotation: naming.AnnotationAliasTemplates}.templatesIn(secret)
	return maps.Equal(inForce, a.Role.SecretAliases[a.Index].Templates)
}

func (a Alias) renderer(data map[string][]byte) renderer {
	data = maps.Clone(data)
	data[notAKey+placeholderNamespace], data[notAKey+placeholderDomain] = []byte(a.Cluster.Namespace), []byte(a.ClusterDomain)
	return renderer{data, a.checkKey, naming.AnnotationAliasTemplates}
}

// checkKey protects the keys that Howdah reads back from a role's own Secret.
func (a Alias) checkKey(key string, template v1alpha1.SecretTemplate) error {
	if a.Name() != RoleSecret(a.Cluster.Name, a.Role) {
		return nil
	}
	fixed := map[string]v1alpha1.SecretTemplate{KeyUser: "$(user)", naming.KeyPassword: "$(password)"}
	switch only, isFixed := fixed[key]; {
	case isFixed && template != only:
		return fmt.Errorf("can only be %s in the role's own Secret. Give the role another secretName", only)
	case key == naming.KeyCACertificate, strings.HasPrefix(key, "tls."), strings.HasPrefix(key, prefixPooler+keyHost):
		return errOwnKey
	}
	return nil
}
