package kube

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// forbiddenRetry is how often a namespace that was forbidden is tried again.
const forbiddenRetry = 10 * time.Second

// InNamespaces lists and watches several namespaces as one, for a single reflector. The empty namespace stands for all.
//
// A namespace that is forbidden counts as empty until it is allowed again, unless all are. Deleting a namespace deletes
// the operator's Role in it, and that must not stop the work in the others. See PartlyCached.
func InNamespaces[L runtime.Object, C ListWatcher[L]](client func(namespace string) C, namespaces []string) ListWatcher[L] {
	if len(namespaces) == 1 {
		return client(namespaces[0])
	}
	merged := &mergedNamespaces[L]{}
	for _, namespace := range namespaces {
		merged.sources = append(merged.sources, &namespaceSource[L]{name: namespace, client: client(namespace)})
	}
	return merged
}

type mergedNamespaces[L runtime.Object] struct {
	sources []*namespaceSource[L]
}

// namespaceSource needs no lock, since a reflector stops each watch before its next call.
type namespaceSource[L runtime.Object] struct {
	name      string
	client    ListWatcher[L]
	forbidden bool
	// missing is set from before the cache loses the namespace until a list has brought it back. Others read it.
	missing atomic.Bool
	// version is that of the last list or delivered event. The reflector's own cannot be used: one namespace's watch may
	// be ahead of another's, and resuming both from the later version would skip events.
	version string
}

func (m *mergedNamespaces[L]) lacks(namespace string) bool {
	return slices.ContainsFunc(m.sources, func(s *namespaceSource[L]) bool { return s.name == namespace && s.missing.Load() })
}

// mergedInformer is an informer of several namespaces.
type mergedInformer struct {
	cache.SharedIndexInformer
	lacks func(namespace string) bool
}

// PartlyCached reports whether some of the informers hold a namespace, while others are forbidden to. Each loses and
// regains a namespace in its own time, and a sync in between would see a cluster without its pods or its claims.
func PartlyCached(informers []cache.SharedIndexInformer, namespace string) bool {
	var held, lacked bool
	for _, informer := range informers {
		if merged, ok := informer.(*mergedInformer); ok {
			lacks := merged.lacks(namespace)
			held, lacked = held || !lacks, lacked || lacks
		}
	}
	return held && lacked
}

// List returns one page with the latest of everything.
func (m *mergedNamespaces[L]) List(ctx context.Context, options metav1.ListOptions) (whole L, _ error) {
	options = metav1.ListOptions{LabelSelector: options.LabelSelector, FieldSelector: options.FieldSelector}
	var items []runtime.Object
	var refusals []error
	for _, source := range m.sources {
		list, err := source.client.List(ctx, options)
		if source.forbidden = apierrors.IsForbidden(err); source.forbidden {
			source.missing.Store(true)
			refusals = append(refusals, err)
			continue
		} else if err != nil {
			return whole, err
		}
		if source.version, err = meta.NewAccessor().ResourceVersion(list); err != nil {
			return whole, err
		}
		more, err := meta.ExtractList(list)
		if err != nil {
			return whole, err
		}
		whole, items = list, append(items, more...)
	}
	if len(refusals) == len(m.sources) {
		return whole, errors.Join(refusals...)
	}
	return whole, meta.SetList(whole, items)
}

// Watch resumes each namespace where it left off, and ends as soon as one of them does.
func (m *mergedNamespaces[L]) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	ctx, cancel := context.WithCancel(ctx)
	merged := &mergedWatch{events: make(chan watch.Event), cancel: cancel}
	for _, source := range m.sources {
		if source.forbidden {
			merged.start(func() { source.awaitPermission(ctx, merged) })
			continue
		}
		source.missing.Store(false)
		options.ResourceVersion = source.version
		events, err := source.client.Watch(ctx, options)
		if err != nil {
			merged.Stop()
			return nil, err
		}
		merged.start(func() { source.forward(ctx, events, merged) })
	}
	go func() {
		merged.running.Wait()
		close(merged.events)
	}()
	return merged, nil
}

func (s *namespaceSource[L]) forward(ctx context.Context, from watch.Interface, to *mergedWatch) {
	defer from.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case event, open := <-from.ResultChan():
			if !open || !to.send(ctx, event) {
				return
			}
			if object, ok := event.Object.(metav1.Object); ok {
				s.version = object.GetResourceVersion()
			}
		}
	}
}

// awaitPermission has the reflector list again once the namespace can be read.
func (s *namespaceSource[L]) awaitPermission(ctx context.Context, to *mergedWatch) {
	err := wait.PollUntilContextCancel(ctx, forbiddenRetry, false, func(ctx context.Context) (bool, error) {
		_, err := s.client.List(ctx, metav1.ListOptions{Limit: 1})
		return err == nil, nil
	})
	if err == nil {
		expired := apierrors.NewResourceExpired("a namespace is no longer forbidden")
		to.send(ctx, watch.Event{Type: watch.Error, Object: &expired.ErrStatus})
	}
}

type mergedWatch struct {
	// events has no buffer, so an event that was sent has reached the reflector.
	events  chan watch.Event
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (w *mergedWatch) start(part func()) {
	w.running.Go(func() {
		defer w.cancel()
		part()
	})
}

func (w *mergedWatch) send(ctx context.Context, event watch.Event) (delivered bool) {
	select {
	case w.events <- event:
		return true
	case <-ctx.Done():
		return false
	}
}

func (w *mergedWatch) ResultChan() <-chan watch.Event { return w.events }

func (w *mergedWatch) Stop() {
	w.cancel()
	w.running.Wait()
}
