package credentials

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// TenantTemplatesPath is where a PGDatabase has its templates.
var TenantTemplatesPath = field.NewPath("spec", "secretTemplates")

// Roles lists spec.roles, and spec.superuser as one more.
func Roles(spec *v1alpha1.PGClusterSpec) []v1alpha1.Role {
	if spec.Superuser == nil {
		return spec.Roles
	}
	return append(slices.Clip(spec.Roles), spec.Superuser.Role())
}

// RolePath is where the spec describes the role of that name.
func RolePath(spec *v1alpha1.PGClusterSpec, role v1alpha1.RoleName) *field.Path {
	if role == postgres.Superuser {
		return field.NewPath("spec", "superuser")
	}
	return field.NewPath("spec", "roles").Index(slices.IndexFunc(spec.Roles, func(r v1alpha1.Role) bool { return r.Name == role }))
}

// RoleTemplatesPath is where the role of that name has its templates.
func RoleTemplatesPath(cluster *v1alpha1.PGCluster, role v1alpha1.RoleName) *field.Path {
	return RolePath(&cluster.Spec, role).Child("secretTemplates")
}

// CheckRoleTemplates finds the errors in the templates of a cluster's roles that do not depend on a password.
func CheckRoleTemplates(cluster *v1alpha1.PGCluster) (errs field.ErrorList) {
	for _, role := range Roles(&cluster.Spec) {
		errs = append(errs, Login{}.checkTemplates(cluster, role, nil)...)
	}
	return errs
}

func (l Login) checkTemplates(cluster *v1alpha1.PGCluster, role v1alpha1.Role, published map[string][]byte) field.ErrorList {
	data := l.RoleData(cluster, role, published)
	_, errs := furtherKeys(data).renderAll(RoleTemplatesPath(cluster, role.Name), role.SecretTemplates)
	for i, spec := range role.SecretAliases {
		alias := Alias{Cluster: cluster, Role: role, Index: i}
		_, invalid := alias.renderer(data).renderAll(alias.templatesPath(), spec.Templates)
		errs = append(errs, invalid...)
	}
	return errs
}

// CheckTenantTemplates finds the errors in a tenant's templates that do not depend on a password.
func CheckTenantTemplates(templates v1alpha1.SecretTemplates) field.ErrorList {
	_, errs := furtherKeys(Login{}.TenantData(&v1alpha1.PGCluster{})).renderAll(TenantTemplatesPath, templates)
	return errs
}

// SplitErrors tells the errors in a role's templates from those that only its password causes.
func (l Login) SplitErrors(cluster *v1alpha1.PGCluster, role v1alpha1.Role, published map[string][]byte,
	errs field.ErrorList,
) (ofTemplates, ofPassword field.ErrorList) {
	l.Password = ""
	for _, err := range l.checkTemplates(cluster, role, published) {
		if slices.ContainsFunc(errs, func(other *field.Error) bool { return other.Field == err.Field }) {
			ofTemplates = append(ofTemplates, err)
		}
	}
	for _, err := range errs {
		if !slices.ContainsFunc(ofTemplates, func(other *field.Error) bool { return other.Field == err.Field }) {
			ofPassword = append(ofPassword, err)
		}
	}
	return ofTemplates, ofPassword
}

// AddTemplates adds the templates' keys to want, which has Howdah's own. published is that Secret as it is now, or nil.
//
// want can be applied even if there are errors. It then keeps every key of the templates that were in force, so that a
// mistake takes nothing from an application. Those are rendered again, and so follow a change of password.
func AddTemplates(want, published *corev1.Secret, path *field.Path, templates v1alpha1.SecretTemplates) field.ErrorList {
	return furtherKeys(want.Data).add(want, published, path, templates)
}

// renderer makes keys of a Secret from one field's templates.
type renderer struct {
	// data has the values of the placeholders.
	data map[string][]byte
	// checkKey refuses a key that the field may not set, or not to that.
	checkKey func(key string, template v1alpha1.SecretTemplate) error
	// annotation is where the Secret keeps the templates that are in force.
	annotation string
}

var errOwnKey = errors.New("that key is one of Howdah's own. Choose another")

// furtherKeys is the renderer of secretTemplates, for a Secret with that data.
func furtherKeys(data map[string][]byte) renderer {
	return renderer{data, func(key string, _ v1alpha1.SecretTemplate) error {
		if _, present := data[key]; present || isOwnKey(key) {
			return errOwnKey
		}
		return nil
	}, naming.AnnotationSecretTemplates}
}

func (r renderer) add(want, published *corev1.Secret, path *field.Path, templates v1alpha1.SecretTemplates) field.ErrorList {
	values, errs := r.renderAll(path, templates)
	inForce := v1alpha1.SecretTemplates{}
	for key := range values {
		inForce[key] = templates[key]
	}
	if len(errs) > 0 {
		former := r.templatesIn(published)
		formerValues, _ := r.renderAll(path, former) // one that no longer renders keeps its last value
		for key, template := range former {
			value, ok := formerValues[key]
			if !ok {
				value, ok = published.Data[key]
			}
			if _, replaced := values[key]; ok && !replaced && r.checkKey(key, template) == nil {
				values[key], inForce[key] = value, template
			}
		}
	}
	if len(values) == 0 {
		return errs
	}
	maps.Copy(want.Data, values)
	removable := slices.Collect(maps.Keys(values))
	if others := want.Annotations[naming.AnnotationRemovableKeys]; others != "" {
		removable = append(removable, strings.Split(others, ",")...)
	}
	slices.Sort(removable)
	text, _ := json.Marshal(inForce) // strings cannot fail
	want.Annotations = labels.Merge(want.Annotations, labels.Set{
		r.annotation: string(text), naming.AnnotationRemovableKeys: strings.Join(slices.Compact(removable), ","),
	})
	return errs
}

// templatesIn returns the templates that a Secret's keys were last made from.
func (r renderer) templatesIn(secret *corev1.Secret) (templates v1alpha1.SecretTemplates) {
	if secret == nil || json.Unmarshal([]byte(secret.Annotations[r.annotation]), &templates) != nil {
		return nil
	}
	return templates
}

// renderAll returns the values of the templates that are valid, and the errors of the others.
func (r renderer) renderAll(path *field.Path, templates v1alpha1.SecretTemplates) (values map[string][]byte, errs field.ErrorList) {
	values = map[string][]byte{}
	for _, key := range slices.Sorted(maps.Keys(templates)) {
		value, err := r.renderKey(key, templates[key])
		if err != nil {
			errs = append(errs, field.Invalid(keyPath(path, key), field.OmitValueType{}, err.Error()))
			continue
		}
		values[key] = value
	}
	return values, errs
}

func (r renderer) renderKey(key string, template v1alpha1.SecretTemplate) ([]byte, error) {
	if len(validation.IsConfigMapKey(key)) > 0 {
		return nil, errors.New(`a Secret's key has up to 253 letters, digits, "-", "_" and ".", and does not start with ".."`)
	}
	if err := r.checkKey(key, template); err != nil {
		return nil, err
	}
	return render(template, r.data)
}

// keyPath quotes and shortens the key, which may be any text.
func keyPath(path *field.Path, key string) *field.Path { return path.Key(fmt.Sprintf("%.64q", key)) }
