package manifest

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/credentials"
	"github.com/howdah-operator/howdah/pkg/internal/parameters"
)

// FieldError is a validation error in a manifest.
type FieldError struct {
	// Field is a path, such as spec.roles[0].name.
	Field   string `json:"field"`
	Message string `json:"message"`
}

func (f FieldError) String() string { return strings.TrimPrefix(f.Field+": "+f.Message, ": ") }

// Ours reports whether a document is meant for Howdah, though its kind or its apiVersion may be misspelled.
func (d Document) Ours() bool {
	return slices.Contains(Kinds(), d.GetKind()) || strings.HasPrefix(d.GetAPIVersion(), v1alpha1.SchemeGroupVersion.Group)
}

// Check returns an object as the API server would store it, and what the server or the operator would find wrong.
// old is the object that it replaces, or nil.
func Check(object, old map[string]any) (stored map[string]any, _ []FieldError) {
	u := unstructured.Unstructured{Object: runtime.DeepCopyJSON(object)}
	define := definitions()[u.GetKind()]
	switch version := v1alpha1.SchemeGroupVersion.String(); {
	case define == nil:
		return nil, []FieldError{{"kind", "must be one of " + strings.Join(Kinds(), ", ")}}
	case u.GetAPIVersion() != version:
		return nil, []FieldError{{"apiVersion", "must be " + version}}
	}
	unknown, invalid := define().admit(u.Object, old)
	if len(invalid) == 0 { // only now is it safe to decode
		invalid = operatorErrors(&u, old == nil)
	}
	errs := slices.Concat(unknown, invalid)
	for i, e := range errs {
		if strings.Contains(e.Field, ".parameters.") && e.Message == "must have at most 0 items" { // this is how the schema refuses a list
			errs[i].Message = parameters.ErrNoScalar.Error()
		}
	}
	slices.SortStableFunc(errs, func(a, b FieldError) int { return cmp.Compare(a.Field, b.Field) })
	// A value of the wrong type also fails each alternative that the schema offers, and those errors name no field.
	if named := slices.DeleteFunc(slices.Clone(errs), func(f FieldError) bool { return f.Field == "" }); len(named) > 0 {
		errs = slices.CompactFunc(named, func(a, b FieldError) bool {
			return a == b || a.Field == b.Field && strings.HasPrefix(a.Message, "must be of type") && strings.HasPrefix(b.Message, "must be of type")
		})
	}
	return u.Object, errs
}

// Decode converts an object to its Go type.
func Decode[T any](object map[string]any) (*T, error) {
	var typed T
	text, err := json.Marshal(object)
	if err == nil {
		err = json.Unmarshal(text, &typed)
	}
	return &typed, err
}

// operatorErrors returns the validation errors that the operator or an agent would report.
func operatorErrors(u *unstructured.Unstructured, isNew bool) []FieldError {
	var errs field.ErrorList
	switch u.GetKind() {
	case "PGCluster":
		cluster, err := Decode[v1alpha1.PGCluster](u.Object)
		if err != nil {
			return []FieldError{{Message: err.Error()}}
		}
		errs = slices.Concat(validation.Cluster(cluster), validation.Resources(cluster.Spec.Resources),
			validation.SharedMemory(&cluster.Spec))
		if isNew { // otherwise it depends on the StatefulSets, which package plan reads
			errs = append(errs, validation.PodCanRun(cluster, nil)...)
			errs = append(errs, validation.Environment(cluster, nil)...)
		}
	case "PGDatabase":
		database, err := Decode[v1alpha1.PGDatabase](u.Object)
		if err != nil {
			return []FieldError{{Message: err.Error()}}
		}
		_, errs = parameters.ReadTenant(database.Spec.Parameters)
		errs = append(errs, parameters.CheckSizeThreshold(&database.Spec)...)
		_, poolerErrs := parameters.ReadPooler("", database.Spec.Pooler)
		errs = append(errs, poolerErrs...)
		errs = append(errs, credentials.CheckTenantTemplates(database.Spec.SecretTemplates)...)
		errs = append(errs, validation.Metadata(database.Spec.CommonMetadata, database.Spec.Monitoring.PodMonitor)...)
	case "PGRestore":
		restore, err := Decode[v1alpha1.PGRestore](u.Object)
		if err != nil {
			return []FieldError{{Message: err.Error()}}
		}
		_, errs = validation.PartialRestore(restore, "0000000000000000")
	case "RemotePGCluster":
		_, inRemote := Check(templateOf(u).Object, nil)
		return inTemplate(inRemote)
	}
	return FieldErrors(errs)
}

// FieldErrors converts the errors of package validation.
func FieldErrors(errs field.ErrorList) (found []FieldError) {
	for _, e := range errs {
		found = append(found, FieldError{e.Field, e.Detail})
	}
	return found
}

// templateOf returns the PGCluster that a RemotePGCluster creates in its remote.
func templateOf(remote *unstructured.Unstructured) *unstructured.Unstructured {
	template, _, _ := unstructured.NestedMap(remote.Object, "spec", "template") // the schema requires it
	cluster := &unstructured.Unstructured{Object: template}
	cluster.SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind("PGCluster"))
	cluster.SetName(cmp.Or(cluster.GetName(), remote.GetName()))
	return cluster
}

// inTemplate turns the paths in the result of templateOf into those in the RemotePGCluster.
func inTemplate(errs []FieldError) []FieldError {
	for i := range errs {
		errs[i].Field = "spec.template." + errs[i].Field
	}
	return errs
}
