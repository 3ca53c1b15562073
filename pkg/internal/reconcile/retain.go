package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// SetOwnerReferences makes the retained objects be deleted with their owner or, if owned is false, outlive it.
// The reference is not a controller reference. That sets these objects apart from those applied through Owned, and
// keeps Prune from deleting them.
func (s *Objects[T]) SetOwnerReferences(ctx context.Context, owned bool) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(s.Items)) {
		have := s.Items[name]
		if metav1.GetControllerOfNoCopy(have) != nil || s.OtherOwner(have) != "" || have.GetDeletionTimestamp() != nil {
			continue
		}
		refs := s.owner.references(have, owned)
		protection := argoCDProtection(have)
		if equality.Semantic.DeepEqual(refs, have.GetOwnerReferences()) && len(protection) == 0 {
			continue
		}
		want := have.DeepCopyObject().(T)
		want.SetOwnerReferences(refs)
		want.SetAnnotations(labels.Merge(want.GetAnnotations(), protection))
		if owned {
			if err := s.owner.checkExists(ctx); err != nil {
				return errors.Join(append(errs, err)...)
			}
		}
		updated, err := s.update(ctx, want)
		if err == nil {
			s.Items[name] = updated
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// references returns an object's owner references, with or without one to this owner.
func (o *Owner) references(object metav1.Object, owned bool) []metav1.OwnerReference {
	refs := slices.DeleteFunc(slices.Clone(object.GetOwnerReferences()), func(ref metav1.OwnerReference) bool {
		return o.isReferencedBy(ref) && (!owned || ref.UID != o.Object.GetUID())
	})
	if owned && !slices.ContainsFunc(refs, o.isReferencedBy) {
		refs = append(refs, metav1.OwnerReference{
			APIVersion: o.Kind.GroupVersion().String(), Kind: o.Kind.Kind, Name: o.Object.GetName(), UID: o.Object.GetUID(),
		})
	}
	return refs
}

// argoCDProtection returns the annotations that an object lacks to be safe from Argo CD, which prunes whatever has an
// application's tracking label or annotation and no owner. Howdah sets neither, but a user can ask for one on a role's
// Secret.
func argoCDProtection(object metav1.Object) map[string]string {
	annotations := object.GetAnnotations()
	if object.GetLabels()["app.kubernetes.io/instance"] == "" && object.GetLabels()["argocd.argoproj.io/instance"] == "" &&
		annotations["argocd.argoproj.io/tracking-id"] == "" {
		return nil
	}
	protection := map[string]string{
		"argocd.argoproj.io/sync-options":    "Prune=false,Delete=false",
		"argocd.argoproj.io/compare-options": "IgnoreExtraneous",
	}
	maps.DeleteFunc(protection, func(key, _ string) bool { return annotations[key] != "" })
	return protection
}
