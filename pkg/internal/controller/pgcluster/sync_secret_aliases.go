package pgcluster

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/credentials"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// aliasesOf returns a role's aliases that have valid names. own is the one, if any, with the name of the role's Secret.
func (p publisher) aliasesOf(role resources.CatalogRole) (own *credentials.Alias, others []credentials.Alias, errs field.ErrorList) {
	for i := range role.Spec.SecretAliases {
		alias := credentials.Alias{Cluster: p.s.Cluster, Role: role.Spec, Index: i, ClusterDomain: p.clusterDomain}
		switch invalid := validation.SecretAlias(p.s.Catalog, alias); {
		case len(invalid) > 0:
			errs = append(errs, invalid...)
		case alias.Name() == role.Secret:
			own = &alias
		default:
			others = append(others, alias)
		}
	}
	return own, others, errs
}

// syncAlias writes a Secret that has only an alias's keys. data is the role's RoleData. The templates are checked even
// while another has the name, so that a mistake shows before applications depend on them.
func (p publisher) syncAlias(ctx context.Context, alias credentials.Alias, data map[string][]byte) (invalid field.ErrorList, _ error) {
	build := func(published *corev1.Secret) (*corev1.Secret, error) {
		metadata := alias.Role.SecretMetadata
		secret := &corev1.Secret{Data: map[string][]byte{}, ObjectMeta: metav1.ObjectMeta{
			Name: alias.Name(), Labels: metadata.Labels,
			Annotations: labels.Merge(metadata.Annotations, labels.Set{naming.AnnotationAliasOf: string(alias.Role.Name)}),
		}}
		invalid = alias.AddKeys(secret, published, data)
		return secret, nil
	}
	err := p.aliases.applySecret(ctx, p.secrets, alias.Name(), build)
	return invalid, err
}

func (p publisher) syncCAAliases(ctx context.Context) error {
	var errs []error
	for i, name := range p.s.Cluster.Spec.TLS.CASecretAliases {
		if invalid := validation.CASecretAlias(p.s.Cluster, p.s.Catalog, i); len(invalid) > 0 {
			errs = append(errs, health.InvalidSpec(invalid))
			continue
		}
		errs = append(errs, p.aliases.applySecret(ctx, p.secrets, string(name), func(*corev1.Secret) (*corev1.Secret, error) {
			return &corev1.Secret{ObjectMeta: named(string(name)), Data: map[string][]byte{naming.KeyCACertificate: p.trust.clientCA}}, nil
		}))
	}
	return errors.Join(errs...)
}
