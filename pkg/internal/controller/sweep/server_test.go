package sweep

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	serverjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/howdah-operator/howdah/manifests"
)

// address is what the path of a request names.
type address struct{ resource, namespace, name string }

func parsePath(path string) (at address, subresource string) {
	parts := strings.Split(strings.Trim(path, "/"), "/")
	if parts[0] == "apis" {
		parts = parts[1:]
	}
	if len(parts) < 2 { // the discovery of an API group
		return address{resource: parts[0]}, ""
	}
	if parts = parts[2:]; len(parts) > 2 && parts[0] == "namespaces" {
		at.namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	at.resource, at.name = parts[0], parts[1]
	return at, parts[2]
}

// bodyOf returns a request's body as JSON, and leaves it to be read again.
func bodyOf(r *http.Request) []byte {
	body, _ := io.ReadAll(r.Body) // if its sender has died, what came is no valid request
	r.Body = io.NopCloser(bytes.NewReader(body))
	if len(body) == 0 || r.Header.Get("Content-Type") != runtime.ContentTypeProtobuf {
		return body
	}
	object, kind, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
	if err != nil {
		return nil
	}
	object.GetObjectKind().SetGroupVersionKind(*kind)
	return must(json.Marshal(object))
}

// stored is one version of an object. It never changes.
type stored struct {
	unstructured.Unstructured
	text []byte
}

type change struct {
	address
	before, after *stored
}

// server is an API server in memory. Unlike client-go's fakes it has versions, conflicts, preconditions, finalizers,
// defaults and a history, on all of which the outcome of a fault depends. It validates nothing.
type server struct {
	mutex   sync.Mutex
	objects map[address]*stored
	// The version after history[i] is i+1.
	history []change
	grew    chan struct{}
}

type definition struct {
	object *stored
	schema *structural.Structural
}

// definitions are the CRDs, by resource.
var definitions = sync.OnceValue(func() map[string]definition {
	all := map[string]definition{}
	for _, path := range must(fs.Glob(manifests.Files, "crds/*.yaml")) {
		var crd apiextensionsv1.CustomResourceDefinition
		var props apiextensions.JSONSchemaProps
		must(0, yaml.Unmarshal(must(manifests.Files.ReadFile(path)), &crd))
		must(0, apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil))
		crd.ResourceVersion = "1"
		crd.Status.Conditions = []apiextensionsv1.CustomResourceDefinitionCondition{{Type: apiextensionsv1.Established, Status: apiextensionsv1.ConditionTrue}}
		object := &stored{text: must(json.Marshal(crd))}
		must(0, object.UnmarshalJSON(object.text))
		all[crd.Spec.Names.Plural] = definition{object, must(structural.NewStructural(&props))}
	}
	return all
})

func newServer() *server {
	s := &server{objects: map[address]*stored{}, grew: make(chan struct{})}
	for _, d := range definitions() {
		s.record(address{resource: "customresourcedefinitions", name: d.object.GetName()}, d.object)
	}
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	if isWatch(r) {
		s.watch(w, r)
		return
	}
	answer, err := s.answer(r, bodyOf(r))
	if err != nil {
		status := err.Status()
		status.APIVersion, status.Kind = "v1", "Status"
		w.WriteHeader(int(status.Code))
		answer = must(json.Marshal(status))
	}
	_, _ = w.Write(answer) // the client may have died
}

func (s *server) answer(r *http.Request, body []byte) ([]byte, *apierrors.StatusError) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	at, subresource := parsePath(r.URL.Path)
	have, resource := s.objects[at], schema.GroupResource{Resource: at.resource}
	switch {
	case at.resource == "selfsubjectrulesreviews":
		return []byte(`{"status": {"resourceRules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"]}]}}`), nil
	case r.Method == http.MethodGet && at.name == "":
		return s.list(r), nil
	case r.Method != http.MethodPost && have == nil:
		return nil, apierrors.NewNotFound(resource, at.name)
	case r.Method == http.MethodGet:
		return shown(r, have), nil
	case r.Method == http.MethodDelete:
		var options metav1.DeleteOptions
		_ = json.Unmarshal(body, &options) // they are optional
		if p := options.Preconditions; p != nil && (p.UID != nil && *p.UID != have.GetUID() || p.ResourceVersion != nil && *p.ResourceVersion != have.GetResourceVersion()) {
			return nil, apierrors.NewConflict(resource, at.name, errors.New("a precondition has failed"))
		}
		s.remove(at)
		return have.text, nil
	case r.Method == http.MethodPatch:
		body, _ = jsonpatch.MergePatch(have.text, body) // with an error there is nothing to decode
	}
	var sent unstructured.Unstructured
	if err := sent.UnmarshalJSON(body); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if r.Method != http.MethodPost {
		if uid, version := sent.GetUID(), sent.GetResourceVersion(); uid != "" && uid != have.GetUID() || version != "" && version != have.GetResourceVersion() {
			return nil, apierrors.NewConflict(resource, at.name, errors.New("the object has been modified"))
		}
		return s.store(at, updated(at, have, &sent, subresource == "status")), nil
	}
	if at.name = sent.GetName(); s.objects[at] != nil {
		return nil, apierrors.NewAlreadyExists(resource, at.name)
	} else if r.URL.Query().Has("dryRun") {
		return body, nil
	}
	delete(sent.Object, "status")
	sent.SetNamespace(at.namespace)
	sent.SetUID(uuid.NewUUID())
	sent.SetCreationTimestamp(metav1.Now())
	if sent.Object["spec"] != nil || definitions()[at.resource].schema != nil {
		sent.SetGeneration(1)
	}
	return s.store(at, &sent), nil
}

// updated returns what an update makes of an object.
func updated(at address, have *stored, sent *unstructured.Unstructured, status bool) *unstructured.Unstructured {
	next := have.DeepCopy()
	if status {
		if next.Object["status"] = sent.Object["status"]; at.resource == "pods" {
			next.SetLabels(sent.GetLabels())
			next.SetAnnotations(sent.GetAnnotations())
		}
		return next
	}
	if delete(sent.Object, "status"); next.Object["status"] != nil {
		sent.Object["status"] = next.Object["status"]
	}
	sent.SetUID(have.GetUID())
	sent.SetResourceVersion(have.GetResourceVersion())
	sent.SetCreationTimestamp(have.GetCreationTimestamp())
	sent.SetGeneration(have.GetGeneration())
	if setDefaults(at, sent); !reflect.DeepEqual(sent.Object["spec"], have.Object["spec"]) {
		sent.SetGeneration(have.GetGeneration() + 1)
	}
	return sent
}

func setDefaults(at address, object *unstructured.Unstructured) {
	if d, ok := definitions()[at.resource]; ok {
		defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, d.schema)
		defaulting.Default(object.Object, d.schema)
	}
}

func (s *server) store(at address, object *unstructured.Unstructured) []byte {
	setDefaults(at, object)
	if have := s.objects[at]; have != nil && reflect.DeepEqual(have.Object, object.Object) {
		return have.text
	}
	object.SetResourceVersion(strconv.Itoa(len(s.history) + 1))
	next := &stored{*object, must(serverjson.Marshal(object.Object))}
	if object.GetDeletionTimestamp() != nil && len(object.GetFinalizers()) == 0 {
		s.record(at, nil)
	} else {
		s.record(at, next)
	}
	return next.text
}

func (s *server) remove(at address) {
	if object := s.objects[at].DeepCopy(); object.GetDeletionTimestamp() == nil {
		object.SetDeletionTimestamp(new(metav1.Now()))
		object.SetGeneration(object.GetGeneration() + 1)
		s.store(at, object)
	}
}

func (s *server) record(at address, after *stored) {
	s.history = append(s.history, change{at, s.objects[at], after})
	if s.objects[at] = after; after == nil {
		delete(s.objects, at)
	}
	close(s.grew)
	s.grew = make(chan struct{})
}

// collectGarbage deletes the objects whose owners have all gone.
func (s *server) collectGarbage() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	exists := map[types.UID]bool{}
	for _, object := range s.objects {
		exists[object.GetUID()] = true
	}
	for at, object := range s.objects {
		if owners := object.GetOwnerReferences(); len(owners) > 0 && !slices.ContainsFunc(owners, func(o metav1.OwnerReference) bool { return exists[o.UID] }) {
			s.remove(at)
		}
	}
}

func (s *server) version() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return strconv.Itoa(len(s.history))
}

func selection(r *http.Request) func(address, *stored) bool {
	scope, _ := parsePath(r.URL.Path)
	byLabel, byField := must(labels.Parse(r.URL.Query().Get("labelSelector"))), must(fields.ParseSelector(r.URL.Query().Get("fieldSelector")))
	return func(at address, object *stored) bool {
		return object != nil && at.resource == scope.resource && cmp.Or(scope.namespace, at.namespace) == at.namespace &&
			byLabel.Matches(labels.Set(object.GetLabels())) && byField.Matches(fields.Set{metav1.ObjectNameField: at.name})
	}
}

func wantsMetadata(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Accept"), "as=PartialObjectMetadata")
}

func shown(r *http.Request, object *stored) []byte {
	if !wantsMetadata(r) {
		return object.text
	}
	return fmt.Appendf(nil, `{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": %s}`, must(json.Marshal(object.Object["metadata"])))
}

func (s *server) list(r *http.Request) []byte {
	objects, version := s.objects, len(s.history)
	if query := r.URL.Query(); query.Get("resourceVersionMatch") == string(metav1.ResourceVersionMatchExact) {
		objects, version = map[address]*stored{}, must(strconv.Atoi(query.Get("resourceVersion")))
		for _, c := range s.history[:version] {
			objects[c.address] = c.after
		}
	}
	selects, byName := selection(r), map[string][]byte{}
	for at, object := range objects {
		if selects(at, object) {
			byName[at.namespace+"/"+at.name] = shown(r, object)
		}
	}
	var items [][]byte
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		items = append(items, byName[name])
	}
	var kind string
	if wantsMetadata(r) {
		kind = `"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadataList",`
	}
	return fmt.Appendf(nil, `{%s "metadata": {"resourceVersion": "%d"}, "items": [%s]}`, kind, version, bytes.Join(items, []byte(",")))
}

func (s *server) watch(w http.ResponseWriter, r *http.Request) {
	selects := selection(r)
	next, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion")) // with none, it starts at the beginning
	for {
		s.mutex.Lock()
		changes, grew := s.history[next:], s.grew
		s.mutex.Unlock()
		for _, c := range changes {
			next++
			kind, object := "MODIFIED", c.after
			switch was, is := selects(c.address, c.before), selects(c.address, c.after); {
			case !was && !is:
				continue
			case !was:
				kind = "ADDED"
			case !is:
				kind, object = "DELETED", &stored{Unstructured: *c.before.DeepCopy()}
				object.SetResourceVersion(strconv.Itoa(next))
				object.text = must(serverjson.Marshal(object.Object))
			}
			fmt.Fprintf(w, "{\"type\": %q, \"object\": %s}\n", kind, shown(r, object))
		}
		w.(http.Flusher).Flush()
		select {
		case <-grew:
		case <-r.Context().Done():
			return
		}
	}
}
