package reconcile

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/howdah-operator/howdah/manifests"
	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

type bounds struct {
	Type, Format, Pattern              string
	Enum                               []string
	MaxLength, MaxItems, MaxProperties *int
	Items, AdditionalProperties        *bounds
	Properties                         map[string]*bounds
	IntOrString                        bool `json:"x-kubernetes-int-or-string"`
}

func schemas(t *testing.T) map[string]*bounds {
	t.Helper()
	files, err := manifests.Files.ReadDir("crds")
	if err != nil || len(files) == 0 {
		t.Fatalf("no CRDs: %v", err)
	}
	byKind := map[string]*bounds{}
	for _, file := range files {
		var crd struct {
			Spec struct {
				Names    struct{ Kind string }
				Versions []struct {
					Schema struct{ OpenAPIV3Schema *bounds }
				}
			}
		}
		text, err := manifests.Files.ReadFile("crds/" + file.Name())
		if err == nil {
			err = yaml.Unmarshal(text, &crd)
		}
		if err != nil {
			t.Fatal(err)
		}
		byKind[crd.Spec.Names.Kind] = crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	}
	return byKind
}

func TestEveryStringListAndMapIsBounded(t *testing.T) {
	var walk func(path string, s *bounds)
	walk = func(path string, s *bounds) {
		if s == nil {
			return
		}
		switch untyped := s.Type == "" && !s.IntOrString; {
		case (s.Type == "string" || s.Type == "") && s.Enum == nil && s.MaxLength == nil,
			(s.Type == "array" || untyped) && s.MaxItems == nil,
			(s.AdditionalProperties != nil || untyped) && s.MaxProperties == nil:
			t.Errorf("%s has no limit", path)
		}
		walk(path+"[]", s.Items)
		walk(path+"{}", s.AdditionalProperties)
		for name, inner := range s.Properties {
			walk(path+"."+name, inner)
		}
	}
	for kind, root := range schemas(t) {
		walk(kind+".spec", root.Properties["spec"])
		walk(kind+".status", root.Properties["status"])
	}
}

// oversized makes a value in which every string, list and map is past its limit. Only a list's first item is.
func oversized(s *bounds) any {
	switch {
	case s.Enum != nil:
		return s.Enum[0]
	case s.Format == "date-time":
		return "9999-01-01T00:00:00Z"
	case s.Type == "integer", s.IntOrString:
		return 1
	case s.Type == "boolean":
		return true
	case s.Type == "string":
		return strings.Repeat("xé", *s.MaxLength)
	case s.Items != nil:
		return append([]any{oversized(s.Items)}, make([]any, *s.MaxItems)...)
	}
	object := map[string]any{}
	for name, inner := range s.Properties {
		object[name] = oversized(inner)
	}
	if s.Properties["lastTransitionTime"] != nil {
		object["type"] = v1alpha1.ConditionReady // Howdah sets these two itself
		object["lastTransitionTime"] = "2026-01-01T00:00:00Z"
	}
	for i := 0; s.AdditionalProperties != nil && i <= *s.MaxProperties; i++ {
		object[fmt.Sprint(i)] = oversized(s.AdditionalProperties)
	}
	return object
}

func expectWithin(t *testing.T, path string, s *bounds, value any) {
	t.Helper()
	check := func(size int, limit *int) {
		if limit != nil && size > *limit {
			t.Errorf("%s has size %d, and the limit is %d", path, size, *limit)
		}
	}
	switch value := value.(type) {
	case string:
		check(utf8.RuneCountInString(value), s.MaxLength)
		if s.Format == "date-time" && !regexp.MustCompile(s.Pattern).MatchString(value) {
			t.Errorf("%s is %s", path, value)
		}
	case []any:
		check(len(value), s.MaxItems)
		expectWithin(t, path+"[0]", s.Items, value[0])
	case map[string]any:
		check(len(value), s.MaxProperties)
		for name, inner := range s.Properties {
			expectWithin(t, path+"."+name, inner, value[name])
		}
	}
}

func recode[To, From any](t *testing.T, from From) (to To) {
	t.Helper()
	text, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(text, &to)
	}
	if err != nil {
		t.Fatal(err)
	}
	return to
}

func expectFits[S any, P interface {
	*S
	DeepCopy() *S
}](t *testing.T, root *bounds) {
	t.Helper()
	schema := root.Properties["status"]
	given := recode[S](t, oversized(schema))
	status, again, untouched := given, given, P(&given).DeepCopy()
	if !truncateStatus(P(&status), new(S)) {
		t.Error("a new status counts as no change")
	}
	expectWithin(t, reflect.TypeFor[S]().Name(), schema, recode[any](t, status))
	if truncateStatus(P(&again), &status) {
		t.Error("the same status would be written again")
	}
	if !reflect.DeepEqual(&given, untouched) {
		t.Error("memory that the status shares with a cache was changed")
	}
}

func TestAnyStatusFitsItsSchema(t *testing.T) {
	all := schemas(t)
	// These are a copy of the spec's, so they fit as long as both have the same limits.
	cluster := all["PGCluster"].Properties
	upgrade := cluster["status"].Properties["upgrade"].Properties
	if !reflect.DeepEqual(upgrade["fromExtensionImages"], cluster["spec"].Properties["extensionImages"]) {
		t.Error("status.upgrade.fromExtensionImages has other limits than spec.extensionImages")
	}
	delete(upgrade, "fromExtensionImages")

	expectFits[v1alpha1.PGClusterStatus](t, all["PGCluster"])
	expectFits[v1alpha1.PGBackupStatus](t, all["PGBackup"])
	expectFits[v1alpha1.PGRestoreStatus](t, all["PGRestore"])
	expectFits[v1alpha1.PGDatabaseStatus](t, all["PGDatabase"])
	expectFits[v1alpha1.RemotePGClusterStatus](t, all["RemotePGCluster"])
	expectFits[v1alpha1.OperatorStatusStatus](t, all["OperatorStatus"])
}

func TestAReasonThatTheServerWouldRefuseIsReplaced(t *testing.T) {
	for given, want := range map[string]string{"DiskFull": "DiskFull", "": "Unknown", "two words": "Unknown"} {
		status := v1alpha1.PGClusterStatus{Conditions: []metav1.Condition{health.Condition(v1alpha1.ConditionDegraded, true, given, "")}}
		if truncateStatus(&status, &v1alpha1.PGClusterStatus{}); status.Conditions[0].Reason != want {
			t.Errorf("%q became %q, want %q", given, status.Conditions[0].Reason, want)
		}
	}
}
