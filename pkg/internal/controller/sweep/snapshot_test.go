package sweep

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// snapshot has each object as indented JSON, without what is expected to differ from run to run.
type snapshot map[string]string

var varying = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{16,20}\b|\d{4}-\d\d-\d\dT[0-9:]{8}Z`)

func (w *world) snapshot() snapshot {
	s := snapshot{"fakes": w.fakes.summary()}
	add := func(resource, place string, object map[string]any) {
		name, _, _ := unstructured.NestedString(object, "metadata", "name")
		for _, path := range []string{
			"metadata.resourceVersion", "metadata.managedFields", "metadata.generation", "metadata.labels.controller-revision-hash",
			"spec.clusterIP", "spec.clusterIPs",
		} {
			unstructured.RemoveNestedField(object, strings.Split(path, ".")...)
		}
		// What the fakes write is not compared. Their summary is.
		unstructured.RemoveNestedField(object, "metadata", "annotations", "howdah.dev/report")
		unstructured.RemoveNestedField(object, "metadata", "annotations", "howdah.dev/record")
		if groups[resource] != howdah {
			delete(object, "status")
		}
		if data, ok := object["data"].(map[string]any); ok && resource == "secrets" {
			object["data"] = slices.Sorted(maps.Keys(data)) // the invariants follow the values
		}
		text := varying.ReplaceAllString(string(must(json.MarshalIndent(object, "", " "))), "*")
		s[strings.ReplaceAll(place+resource+"/"+stableNames(name), w.namespace, "NS")] = strings.ReplaceAll(stableNames(text), w.namespace, "NS")
	}
	for _, resource := range []string{
		"pgclusters", "pgdatabases", "pgbackups", "pgrestores", "remotepgclusters", "serviceaccounts", "roles", "rolebindings", "configmaps", "secrets",
		"services", "ingresses", "statefulsets", "poddisruptionbudgets", "leases", "persistentvolumeclaims", "pods",
	} {
		for _, object := range list[map[string]any](w, resource, w.namespace) {
			add(resource, "", object)
		}
	}
	for _, object := range list[map[string]any](w, "pgclusters", w.far()) {
		add("pgclusters", "remote ", object)
	}
	if object := get[map[string]any](w, w.operatorStatus()); object != nil && w.scenario.reportsOnItself {
		add("operatorstatuses", "", *object)
	}
	return s
}

// resources shows those of Howdah's own kinds.
func (s snapshot) resources() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if resource, _, _ := strings.Cut(name, "/"); groups[resource] == howdah {
			fmt.Fprintln(&text, name, strings.Join(strings.Fields(s[name]), " "))
		}
	}
	return text.String()
}

func (s snapshot) differenceFrom(want snapshot) string {
	s, want = maps.Clone(s), maps.Clone(want)
	for name, object := range s {
		if want[name] == object {
			delete(s, name)
			delete(want, name)
		}
	}
	return cmp.Diff(want, s)
}
