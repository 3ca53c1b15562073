package reconcile

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Applied records, for each of an owner's objects, what Apply last sent and what the server returned. While neither has
// changed Apply does nothing, which makes a resync cheap, and ends any update loop with a webhook that rewrites a field.
type Applied map[objectKey]appliedObject

type objectKey struct{ kind, name string }

type appliedObject struct {
	hash       string
	uid        types.UID
	generation int64
	// version is the resource version that the server returned, and replaced the one that a stale cache may still show.
	version, replaced string
}

func (a appliedObject) isCurrent(hash string, have, want metav1.Object) bool {
	if a.hash != hash || a.uid != have.GetUID() {
		return false
	}
	if version := have.GetResourceVersion(); version == a.version || version == a.replaced {
		return true
	}
	// A write to status moves the version but not the generation.
	return a.generation != 0 && a.generation == have.GetGeneration() &&
		includes(have.GetLabels(), want.GetLabels()) && includes(have.GetAnnotations(), want.GetAnnotations())
}

func includes(have, want map[string]string) bool {
	return labels.ValidatedSetSelector(want).Matches(labels.Set(have))
}

// Apply makes the server hold every field of want, keeping what others added, and records the result in Items.
// A label or annotation that it set before, and that want lacks, goes. It adds the owner's namespace, labels and
// reference, and may change want.
func (s *Objects[T]) Apply(ctx context.Context, want T) error {
	var none T
	name := want.GetName()
	want.SetNamespace(s.owner.Object.GetNamespace())
	addCommon(want, s.owner.Common, s.kind.Retained)
	annotations := appliedKeys(want)
	want.SetLabels(labels.Merge(want.GetLabels(), s.owner.Labels))
	hash := naming.Hash(want)
	annotations[naming.AnnotationHash], annotations[naming.AnnotationManagedFor] = hash, s.owner.name()
	want.SetAnnotations(labels.Merge(want.GetAnnotations(), annotations))

	key := objectKey{s.kind.Name, name}
	last, seen := s.owner.Applied[key]
	have, err := s.Items[name], error(nil)
	if have == none && seen {
		// More often than not, the cache has yet to show what we created.
		if have, err = s.Live(ctx, name); err != nil {
			return err
		}
	}
	remember := func(object T, replaced string) {
		s.Items[name] = object
		s.owner.Applied[key] = appliedObject{hash, object.GetUID(), object.GetGeneration(), object.GetResourceVersion(), replaced}
	}

	if have == none {
		created, err := s.create(ctx, want)
		if err == nil {
			remember(created, created.GetResourceVersion())
			return nil
		} else if !apierrors.IsAlreadyExists(err) {
			return err
		}
		if have, err = s.Live(ctx, name); err != nil {
			return err
		} else if have == none {
			return fmt.Errorf("%s %s was created and deleted by someone else: %w", s.kind.Name, name, health.ErrStale)
		}
	}
	if otherOwner := s.OtherOwner(have); otherOwner != "" {
		return s.conflict(name, otherOwner)
	}

	s.Items[name] = have
	orphan := !s.kind.Retained && !metav1.IsControlledBy(have, s.owner.Object)
	if have.GetDeletionTimestamp() != nil || !orphan && last.isCurrent(hash, have, want) {
		return nil
	}
	merged, drifted, err := merge(have, want, s.kind.Rules)
	if err != nil {
		return fmt.Errorf("comparing %s %s: %w", s.kind.Name, name, err)
	}
	if !drifted && !orphan {
		remember(have, have.GetResourceVersion())
		return nil
	}
	dropUnwanted(merged, have, want)
	dropUnwantedKeys(merged, have, want)
	write := s.update
	if orphan {
		write = s.adopt
	}
	updated, err := write(ctx, merged)
	if err != nil {
		return err
	}
	klog.FromContext(ctx).V(2).Info("Updated", "kind", s.kind.Name, "name", name)
	remember(updated, have.GetResourceVersion())
	return nil
}

func (s *Objects[T]) create(ctx context.Context, want T) (T, error) {
	if err := s.owner.checkExists(ctx); err != nil {
		return want, err
	}
	fresh := want.DeepCopyObject().(T)
	if !s.kind.Retained {
		s.owner.adopt(fresh)
	}
	created, err := s.client().Create(ctx, fresh, metav1.CreateOptions{})
	if err != nil {
		return want, fmt.Errorf("creating %s %s: %w", s.kind.Name, want.GetName(), err)
	}
	klog.FromContext(ctx).V(2).Info("Created", "kind", s.kind.Name, "name", want.GetName())
	return created, nil
}
