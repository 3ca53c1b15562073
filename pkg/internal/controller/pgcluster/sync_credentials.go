package pgcluster

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/credentials"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// publisher writes the Secrets that clients read.
type publisher struct {
	s             *state.State
	trust         certificates
	ca            roleCA
	clusterDomain string
	secrets       secretSet
	aliases       *aliases
}

// syncCredentials writes the second copy of the keys and the CA, the Secret of each role that can log in, and the aliases.
func syncCredentials(ctx context.Context, s *state.State, keys *resources.Keys, p publisher, report *health.Report,
) (health.Problem, error) {
	cluster := s.Cluster.Name
	if keys == nil {
		return awaitObject(report, "Secret "+naming.AgentSecret(cluster)), nil
	}
	// If there is no CA at hand, Apply leaves the copy that is already there.
	recovery := keys.Secret(naming.RecoverySecret(cluster))
	maps.Copy(recovery.Data, p.trust.ca)
	maps.Copy(recovery.Data, p.ca.data())
	errs := []error{p.secrets.Apply(ctx, recovery)}
	if len(p.trust.clientCA) == 0 {
		return awaitObject(report, "Secret "+naming.ServerSecret(cluster)), errs[0]
	}
	for _, role := range s.Catalog.Logins() {
		errs = append(errs, p.syncRoleSecrets(ctx, role, keys.Password(role.Name)))
	}
	errs = append(errs, p.syncCAAliases(ctx), updateFormerRoleSecrets(ctx, s.Catalog, p.trust.clientCA, p.secrets))
	return health.Problem{}, errors.Join(errs...)
}

func (p publisher) syncRoleSecrets(ctx context.Context, role resources.CatalogRole, password string) error {
	s, cluster, secrets := p.s, p.s.Cluster, p.secrets
	if errs := validation.RoleSecretName(cluster, s.Catalog, role); len(errs) > 0 {
		return health.InvalidSpec(errs)
	}
	if errs := validation.NewSecretName(cluster, role); len(errs) > 0 {
		if own, err := secrets.Lookup(ctx, role.Secret); err != nil {
			return err
		} else if own == nil {
			return health.InvalidSpec(errs)
		}
	}
	former, err := formerSecretsOf(ctx, cluster, s.Catalog, role, password, secrets)
	if err != nil {
		return err
	}
	if role.HasCertificate() {
		password = ""
	} else if password == "" {
		return nil // syncToken has reported why
	}
	ownIsAlias := role.Spec.HasSecretAlias(v1alpha1.SecretName(role.Secret))
	// The templates' last valid form is in the Secret, which the cache may lack. applySecret reads an alias itself.
	if len(role.Spec.SecretTemplates) > 0 && !ownIsAlias {
		if _, err := secrets.Lookup(ctx, role.Secret); err != nil {
			return err
		}
	}
	login := credentials.Login{
		Host:     credentials.Host(naming.PrimaryService(cluster.Name), cluster.Namespace),
		Database: s.Catalog.DatabaseOf(role), User: role.Name, Password: password, CA: p.trust.clientCA,
	}
	before := dataOf(secrets.Items[role.Secret])
	data := login.RoleData(cluster, role.Spec, before)
	own, others, invalidNames := p.aliasesOf(role)

	var invalid field.ErrorList
	err = p.aliases.applySecret(ctx, secrets, role.Secret, func(published *corev1.Secret) (secret *corev1.Secret, err error) {
		if secret, invalid, err = p.roleSecret(role, login, role.Secret, published); err != nil {
			return nil, err
		}
		if own != nil {
			invalid = append(invalid, own.AddKeys(secret, published, data)...)
		}
		if len(former) > 0 {
			secret.Annotations = labels.Merge(secret.Annotations, labels.Set{naming.AnnotationFormerSecrets: strings.Join(former, ",")})
		}
		return secret, nil
	})
	conflict := role.Listed && !ownIsAlias && err != nil && hasOtherOwner(ctx, secrets, role.Secret)
	if conflict {
		err, former = roleSecretConflict(cluster, role), nil
	}
	errs := []error{err, health.InvalidSpec(invalidNames)}
	for _, alias := range others {
		invalidKeys, err := p.syncAlias(ctx, alias, data)
		errs, invalid = append(errs, err), append(invalid, invalidKeys...)
	}
	errs = append(errs, explainTemplates(cluster, role, login, before, invalid))
	for _, name := range former {
		secret, _, err := p.roleSecret(role, login, name, secrets.Items[name]) // it has the same templates
		if err == nil {
			err = secrets.Apply(ctx, secret)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// roleSecret builds a role's Secret, which is fit to publish even if some templates are invalid. published may be nil.
func (p publisher) roleSecret(role resources.CatalogRole, login credentials.Login, name string, published *corev1.Secret,
) (*corev1.Secret, field.ErrorList, error) {
	metadata := role.Spec.SecretMetadata
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: metadata.Labels, Annotations: metadata.Annotations},
		Data:       login.RoleData(p.s.Cluster, role.Spec, dataOf(published)),
	}
	if err := p.ca.addCertificate(secret.Data, role, published, p.s.Now); err != nil {
		return nil, nil, err
	}
	path := credentials.RoleTemplatesPath(p.s.Cluster, role.Spec.Name)
	return secret, credentials.AddTemplates(secret, published, path, role.Spec.SecretTemplates), nil
}

// formerSecretsOf lists the Secrets that a role had before its secretName changed, which applications may still use.
//
// The key username is no proof, or whoever can edit one such Secret could get any role's password. The Secret must also
// have the password already, or be named by status or by the role's own Secret.
func formerSecretsOf(ctx context.Context, cluster *v1alpha1.PGCluster, catalog resources.Catalog, role resources.CatalogRole,
	password string, secrets secretSet,
) (names []string, _ error) {
	for name, secret := range secrets.Items {
		suppliesPassword := func(r v1alpha1.Role) bool { return string(r.PasswordSecretName) == name }
		if isRoleSecret(secret) && string(secret.Data[credentials.KeyUser]) == role.Name && !catalog.UsesSecret(name) &&
			!slices.ContainsFunc(credentials.Roles(&cluster.Spec), suppliesPassword) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	own := []string{role.Secret}
	for _, last := range cluster.Status.Roles {
		if last.Name == role.Name && last.SecretName != role.Secret {
			own = append(own, last.SecretName)
		}
	}
	known := slices.Clone(own)
	for _, name := range own {
		if secret, err := secrets.Lookup(ctx, name); err != nil {
			return nil, err
		} else if secret != nil {
			known = append(known, strings.Split(secret.Annotations[naming.AnnotationFormerSecrets], ",")...)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool {
		hasPassword := password != "" && string(secrets.Items[name].Data[naming.KeyPassword]) == password
		return !hasPassword && !slices.Contains(known, name)
	}), nil
}

func isRoleSecret(secret *corev1.Secret) bool {
	return len(secret.Data[credentials.KeyJDBC]) > 0 && secret.Annotations[naming.AnnotationAliasOf] == ""
}

// roleSecretConflict explains that somebody else's Secret has the name of a role's.
func roleSecretConflict(cluster *v1alpha1.PGCluster, role resources.CatalogRole) error {
	if errs := validation.PasswordSecretTaken(cluster, role); len(errs) > 0 {
		return health.InvalidSpec(errs)
	}
	return health.Blocked(v1alpha1.ReasonNameConflict, "Secret %s already exists and is not this cluster's, so Howdah leaves "+
		"it alone. Remove it if nothing uses it, or give role %q another secretName", role.Secret, role.Name)
}

// explainTemplates blames a supplied password, and not the spec, for the templates that would work with another.
func explainTemplates(cluster *v1alpha1.PGCluster, role resources.CatalogRole, login credentials.Login,
	published map[string][]byte, invalid field.ErrorList,
) error {
	if len(invalid) == 0 || role.Spec.PasswordSecretName == "" {
		return health.InvalidSpec(invalid)
	}
	ofTemplates, ofPassword := login.SplitErrors(cluster, role.Spec, published, invalid)
	remedy := "Choose another password"
	if strings.HasSuffix(login.Password, "\n") {
		remedy = "The password ends with a line break, as --from-file leaves it. Store it without"
	}
	errs := []error{health.InvalidSpec(ofTemplates)}
	for _, err := range ofPassword {
		errs = append(errs, health.Blocked(v1alpha1.ReasonPasswordInvalid,
			"Role %q has the password in Secret %s, but %s cannot follow it: %s. %s",
			role.Name, role.Spec.PasswordSecretName, err.Field, err.Detail, remedy))
	}
	return errors.Join(errs...)
}

func dataOf(secret *corev1.Secret) map[string][]byte {
	if secret == nil {
		return nil
	}
	return secret.Data
}

func hasOtherOwner(ctx context.Context, secrets secretSet, name string) bool {
	if own, err := secrets.Lookup(ctx, name); own != nil || err != nil {
		return false
	}
	secret, _ := secrets.Live(ctx, name) // with an error it is nil
	return secret != nil
}

// updateFormerRoleSecrets keeps the CA current in the Secrets of roles that have left the spec, because applications
// may still use them.
func updateFormerRoleSecrets(ctx context.Context, catalog resources.Catalog, clientCA []byte, secrets secretSet) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(secrets.Items)) {
		secret := secrets.Items[name]
		if !isRoleSecret(secret) || bytes.Equal(secret.Data[naming.KeyCACertificate], clientCA) || catalog.UsesSecret(name) {
			continue
		}
		annotations := maps.Clone(secret.Annotations)
		maps.DeleteFunc(annotations, func(key, _ string) bool {
			ofTemplates := key == naming.AnnotationRemovableKeys || key == naming.AnnotationSecretTemplates ||
				key == naming.AnnotationAliasTemplates
			return strings.HasPrefix(key, v1alpha1.SchemeGroupVersion.Group+"/") && !ofTemplates
		})
		data := maps.Clone(secret.Data)
		data[naming.KeyCACertificate] = clientCA
		errs = append(errs, secrets.Apply(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: secret.Labels, Annotations: annotations}, Data: data,
		}))
	}
	return errors.Join(errs...)
}
