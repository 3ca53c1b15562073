package source

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// resource is one object of a kind for which Howdah has no types.
type resource struct {
	client     dynamic.ResourceInterface
	kind, name string
}

func (c Clients) resource(kind schema.GroupVersionResource, namespace, name string) resource {
	return resource{c.Dynamic.Resource(kind).Namespace(namespace), kind.GroupResource().String(), name}
}

func (r resource) get(ctx context.Context) (*unstructured.Unstructured, error) {
	return r.client.Get(ctx, r.name, metav1.GetOptions{})
}

// fields are a part of a merge patch, in which nil removes a field.
type fields = map[string]any

func annotations(values fields) fields { return fields{"metadata": fields{"annotations": values}} }

// annotationsIfUnchanged is a patch that conflicts with any change since the object was read.
func annotationsIfUnchanged(object metav1.Object, values fields) fields {
	return fields{"metadata": fields{"annotations": values, "resourceVersion": object.GetResourceVersion()}}
}

func (r resource) patch(ctx context.Context, patch fields, dryRun ...string) error {
	text, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{FieldManager: FieldManager, DryRun: dryRun}
	if _, err := r.client.Patch(ctx, r.name, types.MergePatchType, text, options); err != nil {
		return fmt.Errorf("changing %s %s: %w", r.kind, r.name, err)
	}
	return nil
}

// stringAt is empty if the field is missing.
func stringAt(object *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, path...)
	return value
}
