package plan

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
	"github.com/howdah-operator/howdah/pkg/internal/credentials"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// missing takes a field, and the kind and name of the object that it refers to.
const missing = "%s: %s %s does not exist. Correct the name, or create it"

// inFiles reports whether an object is applied together with this one, so that its live state proves nothing.
func (p *Plan) inFiles(kind, namespace, name string) bool {
	return slices.ContainsFunc(p.files, func(d manifest.Document) bool {
		return d.GetKind() == kind && d.GetName() == name && cmp.Or(d.GetNamespace(), p.defaultNamespace) == namespace
	})
}

// checkReferences only warns, since something else may be about to create a Secret or a ConfigMap. It says nothing to a
// user who may not read them.
func (p *Plan) checkReferences(ctx context.Context, source inspect.Source, spec *v1alpha1.PGClusterSpec) {
	for _, role := range credentials.Roles(spec) {
		name, path := string(role.PasswordSecretName), credentials.RolePath(spec, role.Name).Child("passwordSecretName")
		if name == "" || p.inFiles("Secret", p.Namespace, name) {
			continue
		}
		switch secret, err := source.Core.Secrets(p.Namespace).Get(ctx, name, metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			p.warn(missing, path, "Secret", name)
		case err == nil && len(secret.Data[naming.KeyPassword]) == 0:
			p.warn("%s: Secret %s has nothing under the key password. Put the password there", path, name)
		}
	}
	for i, query := range spec.Monitoring.Queries {
		name, path := query.ConfigMapName, specPath.Child("monitoring", "queries").Index(i)
		if p.inFiles("ConfigMap", p.Namespace, name) {
			continue
		}
		switch configMap, err := source.Core.ConfigMaps(p.Namespace).Get(ctx, name, metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			p.warn(missing, path.Child("configMapName"), "ConfigMap", name)
		case err == nil && query.Key != "" && configMap.Data[query.Key] == "" && len(configMap.BinaryData[query.Key]) == 0:
			p.warn("%s: ConfigMap %s has nothing under the key %q. Correct the key, or add it", path.Child("key"), name, query.Key)
		}
	}
}
