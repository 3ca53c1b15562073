package manifest

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/howdah-operator/howdah/manifests"
	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

// Kinds lists Howdah's kinds.
func Kinds() []string {
	return []string{"PGCluster", "PGDatabase", "PGBackup", "PGRestore", "RemotePGCluster", "OperatorStatus"}
}

// definition is a CRD, ready to check objects with the API server's own code.
type definition struct {
	namespaced bool
	structure  *schema.Structural
	values     validation.SchemaValidator
	rules      *cel.Validator
}

// definitions are parsed on first use, since every agent runs this package's initializers too.
var definitions = sync.OnceValue(func() map[string]func() *definition {
	all := map[string]func() *definition{}
	for _, kind := range Kinds() {
		all[kind] = sync.OnceValue(func() *definition { return define(kind) })
	}
	return all
})

// must panics on an error. It is only for data that is embedded in the program, and that tests have parsed.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func define(kind string) *definition {
	path := must(fs.Glob(manifests.Files, fmt.Sprintf("crds/%s_%s*.yaml", v1alpha1.SchemeGroupVersion.Group, strings.ToLower(kind))))[0]
	var crd apiextensionsv1.CustomResourceDefinition
	var props apiextensions.JSONSchemaProps
	must(0, yaml.Unmarshal(must(manifests.Files.ReadFile(path)), &crd))
	must(0, apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil))
	values, _, err := validation.NewSchemaValidator(&props)
	structure := must(schema.NewStructural(&props))
	return &definition{
		namespaced: crd.Spec.Scope == apiextensionsv1.NamespaceScoped,
		structure:  structure, values: must(values, err), rules: cel.NewValidator(structure, true, celconfig.PerCallLimit),
	}
}

// admit does to object what the API server would: it prunes it, fills in defaults, and validates it. old may be nil.
func (d *definition) admit(object, old map[string]any) (unknown, invalid []FieldError) {
	metadata, _, paths, err := objectmeta.GetObjectMetaWithOptions(object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return nil, metadataErrors(object["metadata"], err)
	} else if metadata == nil {
		return nil, []FieldError{{"metadata.name", "is required"}}
	}
	if delete(object, "status"); old["status"] != nil {
		object["status"] = old["status"]
	}
	paths = append(paths, pruning.PruneWithOptions(object, d.structure, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	for _, path := range paths {
		if !strings.HasPrefix(path, "status.") { // a newer operator's
			unknown = append(unknown, FieldError{path, "unknown field" + suggest(d.structure, path)})
		}
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object, d.structure)
	defaulting.Default(object, d.structure)

	if metadata.Name == "" && metadata.GenerateName != "" {
		metadata.Name = metadata.GenerateName + "xxxxx"
	}
	must(0, objectmeta.SetObjectMeta(object, metadata))
	errs := metavalidation.ValidateObjectMeta(metadata, d.namespaced && metadata.Namespace != "", metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	errs = append(errs, validation.ValidateCustomResource(nil, object, d.values)...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, d.structure, object)...)
	// The CEL rules assume that types and sizes are valid.
	if !slices.ContainsFunc(errs, func(e *field.Error) bool {
		return slices.Contains([]field.ErrorType{
			field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
		}, e.Type)
	}) {
		var before any
		if old != nil {
			before = old
		}
		broken, _ := d.rules.Validate(context.Background(), nil, d.structure, object, before, celconfig.RuntimeCELCostBudget)
		errs = append(errs, broken...)
	}
	for _, e := range errs {
		invalid = append(invalid, fieldErrorOf(e))
	}
	return unknown, explainPatterns(invalid)
}

// metadataErrors names the labels and annotations that YAML read as numbers, which the decoder's error does not.
func metadataErrors(metadata any, err error) (errs []FieldError) {
	fields, _ := metadata.(map[string]any)
	for _, name := range []string{"labels", "annotations"} {
		entries, _ := fields[name].(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if _, ok := entries[key].(string); !ok && entries[key] != nil {
				errs = append(errs, FieldError{fmt.Sprintf("metadata.%s[%q]", name, key), "must be a string. Put it in quotes"})
			}
		}
	}
	if len(errs) == 0 {
		return []FieldError{{"metadata", strings.TrimPrefix(err.Error(), "json: ")}}
	}
	return errs
}

func fieldErrorOf(e *field.Error) FieldError {
	f := FieldError{Field: e.Field, Message: e.Detail}
	if _, rest, ok := strings.Cut(f.Message, " in body "); ok {
		f.Message = rest
	}
	f.Message, _, _ = strings.Cut(f.Message, " (e.g. '") // the rest is a regular expression
	switch wanted, got, mistyped := strings.Cut(strings.TrimPrefix(f.Message, "must be of type "), `: "`); {
	case e.Type == field.ErrorTypeRequired:
		f.Message = "is required"
	case e.Type == field.ErrorTypeNotSupported, e.Type == field.ErrorTypeDuplicate:
		f.Message = strings.ToLower(e.ErrorBody()[:1]) + e.ErrorBody()[1:]
	case e.Type == field.ErrorTypeTypeInvalid && mistyped:
		got = strings.TrimSuffix(got, `"`)
		f.Message = fmt.Sprintf("must be of type %s, not %s", strings.ReplaceAll(wanted, ",", " or "), got)
		if wanted == "cidr" {
			f.Message = "must be a network, such as 10.0.0.0/8"
		} else if strings.Contains(wanted, "string") && slices.Contains([]string{"number", "integer", "boolean"}, got) {
			f.Message += ". Put it in quotes"
		} else if got == "string" && (wanted == "integer" || wanted == "boolean") {
			f.Message += ". Write it without quotes"
		}
	case e.Field == "<nil>" || e.Field == "":
		// A CRD's rule on the whole object has no field, so Howdah's rules name it in the first word of their message.
		f.Field = ""
		if first, rest, _ := strings.Cut(f.Message, " "); strings.HasPrefix(first, "spec.") || strings.HasPrefix(first, "metadata.") {
			f.Field, f.Message = strings.TrimSuffix(first, ":"), rest
		}
	}
	return f
}

// suggest names the known field that is nearest to an unknown one.
func suggest(s *schema.Structural, path string) string {
	names := strings.Split(path, ".")
	for _, name := range names[:len(names)-1] {
		name, _, indexed := strings.Cut(name, "[")
		inner := s.Properties[name]
		if s = &inner; indexed && s.Items != nil {
			s = s.Items
		}
	}
	given := strings.ToLower(names[len(names)-1])
	if known := nearest(given, slices.Sorted(maps.Keys(s.Properties)), len(given)/3); known != "" {
		return ". Did you mean " + known + "?"
	}
	return ""
}

// nearest returns the known name that is the fewest edits from a given one in lower case, or "" if each takes more than
// maxEdits. Completing a name counts as one edit.
func nearest(given string, names []string, maxEdits int) (best string) {
	least := maxEdits + 1
	for _, known := range names {
		edits := distance(given, strings.ToLower(known))
		if len(given) > 3 && strings.HasPrefix(strings.ToLower(known), given) {
			edits = min(edits, 1)
		}
		if edits < least {
			best, least = known, edits
		}
	}
	return best
}

// distance is the edit distance between two words.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
