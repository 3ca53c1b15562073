package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

// addCommon gives an object the common labels and annotations whose keys it does not have. With none, the object stays
// as it is, and so does its hash.
func addCommon(object metav1.Object, common v1alpha1.CommonMetadata, retained bool) {
	if retained {
		common = protected(common)
	}
	if len(common.Labels) > 0 {
		object.SetLabels(labels.Merge(common.Labels, object.GetLabels()))
	}
	if len(common.Annotations) > 0 {
		object.SetAnnotations(labels.Merge(common.Annotations, object.GetAnnotations()))
	}
}

// protected is for an object without an owner. If a common label makes Argo CD track it, then the write that adds the label
// must also forbid pruning it.
func protected(common v1alpha1.CommonMetadata) v1alpha1.CommonMetadata {
	protection := argoCDProtection(&metav1.ObjectMeta{Labels: common.Labels, Annotations: common.Annotations})
	common.Annotations = labels.Merge(common.Annotations, protection)
	return common
}

// SetCommon gives the common labels and annotations to an object that Apply does not write, and removes those that it
// was given before. It reports whether that changed anything.
func SetCommon(object metav1.Object, common v1alpha1.CommonMetadata) (changed bool) {
	common = protected(common)
	have := &metav1.ObjectMeta{Labels: object.GetLabels(), Annotations: object.GetAnnotations()}
	want := &metav1.ObjectMeta{Labels: common.Labels, Annotations: common.Annotations}
	want.Annotations = labels.Merge(want.Annotations, appliedKeys(want))
	merged := &metav1.ObjectMeta{
		Labels: labels.Merge(have.Labels, want.Labels), Annotations: labels.Merge(have.Annotations, want.Annotations),
	}
	dropUnwanted(merged, have, want)
	if maps.Equal(merged.Labels, have.Labels) && maps.Equal(merged.Annotations, have.Annotations) {
		return false
	}
	object.SetLabels(merged.Labels)
	object.SetAnnotations(merged.Annotations)
	return true
}

// UpdateCommon keeps the owner's common labels and annotations on a kind of object that something else creates.
func (s *Objects[T]) UpdateCommon(ctx context.Context) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(s.Items)) {
		object := s.Items[name].DeepCopyObject().(T)
		if s.OtherOwner(object) != "" || object.GetDeletionTimestamp() != nil || !SetCommon(object, s.owner.Common) {
			continue
		}
		updated, err := s.update(ctx, object)
		if err == nil {
			s.Items[name] = updated
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
