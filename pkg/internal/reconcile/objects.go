package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Owner is the resource being synced, for the length of one sync.
type Owner struct {
	Object metav1.Object
	Kind   schema.GroupVersionKind
	// Labels are given to each of its objects, and select them.
	Labels map[string]string
	// Common is given to each of its objects too, where the object does not set the key itself.
	Common v1alpha1.CommonMetadata
	// Live reads the resource from the API server, and not from the cache.
	Live func(context.Context) (metav1.Object, error)
	// Applied must be kept from one sync to the next.
	Applied Applied
	// ReadOnly keeps GetObjects from adopting. It lists orphans as they are.
	ReadOnly bool

	exists bool
}

// checkExists guards adoption and creation. Without it, a stale cache would hand an orphan to an owner that is gone,
// and the garbage collector would delete it.
func (o *Owner) checkExists(ctx context.Context) error {
	if o.exists {
		return nil
	}
	live, err := o.Live(ctx)
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("reading %s: %w", o.name(), err)
	}
	if err != nil || live.GetUID() != o.Object.GetUID() || live.GetDeletionTimestamp() != nil {
		return fmt.Errorf("%s was deleted: %w", o.name(), health.ErrStale)
	}
	o.exists = true
	return nil
}

func (o *Owner) name() string { return o.Kind.Kind + "/" + o.Object.GetName() }

func (o *Owner) selects(object metav1.Object) bool {
	return labels.ValidatedSetSelector(o.Labels).Matches(labels.Set(object.GetLabels()))
}

// isReferencedBy goes by name and not by UID, so that it also matches objects that were restored from a backup.
func (o *Owner) isReferencedBy(ref metav1.OwnerReference) bool {
	return ref.Kind == o.Kind.Kind && ref.Name == o.Object.GetName() && strings.HasPrefix(ref.APIVersion, o.Kind.Group+"/")
}

// otherOwner names whoever else owns an object, or returns nothing if this owner may take it.
func (o *Owner) otherOwner(object metav1.Object) string {
	ref, managedFor := metav1.GetControllerOfNoCopy(object), object.GetAnnotations()[naming.AnnotationManagedFor]
	switch {
	case ref != nil && o.isReferencedBy(*ref):
		return ""
	case ref != nil:
		return ref.Kind + "/" + ref.Name
	case managedFor == o.name():
		return ""
	case managedFor != "":
		return managedFor
	case o.selects(object):
		return ""
	}
	return unknownOwner
}

const unknownOwner = "something other than Howdah"

// OtherOwner names whoever else owns an object, or returns nothing if Apply would take it. An object that has lost its
// metadata may be recognized by its content.
func (s *Objects[T]) OtherOwner(object T) string {
	otherOwner := s.owner.otherOwner(object)
	if otherOwner == unknownOwner && s.kind.Recognize != nil && s.kind.Recognize(s.owner.Object.GetName(), object) {
		return ""
	}
	return otherOwner
}

func (o *Owner) release(object metav1.Object) {
	object.SetOwnerReferences(slices.DeleteFunc(object.GetOwnerReferences(), o.isReferencedBy))
}

func (o *Owner) adopt(object metav1.Object) {
	o.release(object)
	object.SetOwnerReferences(append(object.GetOwnerReferences(), *metav1.NewControllerRef(o.Object, o.Kind)))
}

// Objects are one owner's objects of one kind. The items come from the cache, and are read-only.
type Objects[T Object] struct {
	Items map[string]T

	kind  Kind[T]
	owner *Owner
}

// GetObjects finds an owner's objects in the cache. Unless the kind is retained, it adopts the orphans that the
// owner's labels select, and leaves out what another controller owns. Prune releases what no longer matches.
// With an error, it still returns what it could get.
func GetObjects[T Object](ctx context.Context, kind Kind[T], owner *Owner) (*Objects[T], error) {
	set := &Objects[T]{Items: map[string]T{}, kind: kind, owner: owner}
	cached, err := kind.Informer.GetIndexer().ByIndex(kind.byOwner, cache.MetaObjectToName(owner.Object).String())
	errs := []error{err}
	for _, item := range cached {
		object := item.(T)
		switch {
		case metav1.IsControlledBy(object, owner.Object):
		case !owner.selects(object):
			continue
		case kind.Retained:
		case owner.otherOwner(object) != "", owner.Object.GetDeletionTimestamp() != nil, object.GetDeletionTimestamp() != nil:
			continue
		case owner.ReadOnly:
		default:
			if object, err = set.adopt(ctx, object.DeepCopyObject().(T)); err != nil {
				errs = append(errs, err)
				continue
			}
		}
		set.Items[object.GetName()] = object
	}
	return set, errors.Join(errs...)
}

// GetInto is GetObjects in a form whose errors can be joined.
func GetInto[T Object](ctx context.Context, kind Kind[T], owner *Owner, into **Objects[T]) (err error) {
	*into, err = GetObjects(ctx, kind, owner)
	return err
}

func (s *Objects[T]) adopt(ctx context.Context, orphan T) (T, error) {
	if err := s.owner.checkExists(ctx); err != nil {
		return orphan, err
	}
	s.owner.adopt(orphan)
	return s.update(ctx, orphan)
}

// Owned returns a view of a retained kind through which Apply gives objects an owner.
func (s *Objects[T]) Owned() *Objects[T] {
	view := *s
	view.kind.Retained = false
	return &view
}

// Lookup returns the owner's object of that name, or nil. It asks the server if the cache has none, so that a
// stale cache or a lost label is never taken for a lost object.
func (s *Objects[T]) Lookup(ctx context.Context, name string) (T, error) {
	var none T
	object, err := s.Find(ctx, name)
	if err != nil || object == none || s.OtherOwner(object) != "" {
		return none, err
	}
	s.Items[name] = object
	return object, nil
}

// OwnerName is the kind/name of the objects' owner.
func (s *Objects[T]) OwnerName() string { return s.owner.name() }

// Find returns the object of that name, whoever owns it, or nil. It asks the server unless the owner's cache has it.
func (s *Objects[T]) Find(ctx context.Context, name string) (T, error) {
	if object, ok := s.Items[name]; ok {
		return object, nil
	}
	return s.Live(ctx, name)
}

// Live reads an object from the API server, whoever owns it. It returns nil if there is none.
func (s *Objects[T]) Live(ctx context.Context, name string) (T, error) {
	var none T
	object, err := s.client().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return none, nil
	} else if err != nil {
		return none, fmt.Errorf("reading %s %s: %w", s.kind.Name, name, err)
	}
	return object, nil
}

// Prune removes the owner's objects that are not wanted. One that its labels no longer select is released instead:
// someone has relabelled it on purpose.
func (s *Objects[T]) Prune(ctx context.Context, wanted ...string) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(s.Items)) {
		object := s.Items[name]
		switch {
		case slices.Contains(wanted, name), object.GetDeletionTimestamp() != nil, !metav1.IsControlledBy(object, s.owner.Object):
		case s.owner.selects(object):
			errs = append(errs, s.Delete(ctx, object))
		default:
			released := object.DeepCopyObject().(T)
			s.owner.release(released)
			_, err := s.update(ctx, released)
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// Delete deletes exactly this version of an object, and never a newer object of the same name.
func (s *Objects[T]) Delete(ctx context.Context, object T) error {
	uid, version := object.GetUID(), object.GetResourceVersion()
	err := s.client().Delete(ctx, object.GetName(), metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &uid, ResourceVersion: &version},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting %s %s: %w", s.kind.Name, object.GetName(), err)
	}
	return nil
}

func (s *Objects[T]) update(ctx context.Context, object T) (T, error) {
	updated, err := s.client().Update(ctx, object, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		err = health.ErrStale
	}
	if err != nil {
		var none T
		return none, fmt.Errorf("updating %s %s: %w", s.kind.Name, object.GetName(), err)
	}
	return updated, nil
}

func (s *Objects[T]) client() Client[T] { return s.kind.client(s.owner.Object.GetNamespace()) }

func (s *Objects[T]) conflict(name, otherOwner string) error {
	return health.Blocked(v1alpha1.ReasonNameConflict,
		"%s %s already exists and belongs to %s, so Howdah leaves it alone. Remove it, or give the %s another name",
		s.kind.Name, name, otherOwner, s.owner.Kind.Kind)
}
