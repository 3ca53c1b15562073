package kube

import (
	"context"
	"reflect"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	_ "github.com/howdah-operator/howdah/pkg/internal/clientgo" // turns streaming lists off
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// ListWatcher is the part of a generated client that feeds an informer.
type ListWatcher[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// Informers are those of the built-in objects that Howdah manages, one for each kind however many controllers use it.
// client-go's own factory would link the clients of every API group into the binary that each member runs.
type Informers struct {
	namespaces []string
	byType     map[reflect.Type]cache.SharedIndexInformer
	// started has the informers that RunOnce has started.
	started sync.Map
}

// NewInformers watches one namespace or more. The empty one stands for all.
func NewInformers(namespaces ...string) *Informers {
	return &Informers{namespaces: namespaces, byType: map[reflect.Type]cache.SharedIndexInformer{}}
}

// ManagedInformer returns the informer of a kind. It caches only what is labelled as managed by Howdah.
func ManagedInformer[T, L runtime.Object, C ListWatcher[L]](
	all *Informers, example T, client func(namespace string) C,
) cache.SharedIndexInformer {
	kind := reflect.TypeFor[T]()
	if all.byType[kind] == nil {
		all.byType[kind] = NewInformer(InNamespaces[L](client, all.namespaces), example, func(options *metav1.ListOptions) {
			options.LabelSelector = naming.LabelManagedBy + "=" + naming.ManagedBy
		})
	}
	return all.byType[kind]
}

// resourceInformer returns an informer of all resources of one of Howdah's kinds.
func resourceInformer[L runtime.Object, C ListWatcher[L]](
	client func(namespace string) C, example runtime.Object, namespaces []string,
) cache.SharedIndexInformer {
	informer := NewInformer(InNamespaces[L](client, namespaces), example, func(*metav1.ListOptions) {})
	_ = informer.AddIndexers(cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}) // it has none yet
	return informer
}

// NewInformer returns an informer of one kind.
func NewInformer[L runtime.Object](
	client ListWatcher[L], example runtime.Object, filter func(*metav1.ListOptions),
) cache.SharedIndexInformer {
	informer := cache.NewSharedIndexInformer(ListWatch(client, filter), example, 0, cache.Indexers{})
	_ = informer.SetTransform(dropManagedFields) // fails only on an informer that has been started
	if merged, ok := client.(*mergedNamespaces[L]); ok {
		return &mergedInformer{informer, merged.lacks}
	}
	return informer
}

// ListWatch lists and watches through a client. filter sets the selectors of its requests.
func ListWatch[L runtime.Object](client ListWatcher[L], filter func(*metav1.ListOptions)) *cache.ListWatch {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			filter(&options)
			return client.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			filter(&options)
			return client.Watch(ctx, options)
		},
	}
}

// RunOptional starts an informer that nothing waits for, so that a missing permission is not logged as an error.
func RunOptional(ctx context.Context, informer cache.SharedIndexInformer) {
	// This fails only on an informer that has been started.
	_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { klog.V(2).InfoS("Cannot watch", "cause", err) })
	go informer.RunWithContext(ctx)
}

// RunOnce is RunOptional for an informer that several controllers may ask for at any time.
func (all *Informers) RunOnce(ctx context.Context, informer cache.SharedIndexInformer) {
	if _, started := all.started.LoadOrStore(informer, true); !started {
		RunOptional(ctx, informer)
	}
}

// dropManagedFields removes a large part of each object that no controller reads.
func dropManagedFields(object any) (any, error) {
	if object, ok := object.(metav1.Object); ok && object.GetManagedFields() != nil {
		object.SetManagedFields(nil)
	}
	return object, nil
}
