// Package reconcile holds what all controllers share: the queue, finding and applying an owner's objects, RunSync for
// each subsystem of a sync, and the StatusWriter.
package reconcile

import (
	"context"
	"errors"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/howdah-operator/howdah/pkg/internal/health"
)

const (
	maxBackoff = 30 * time.Second
	// syncTimeout frees a worker from an API server that has stopped answering.
	syncTimeout = time.Minute
	// debounce lets a burst of changes to an owner's objects cost one sync, and one write of status.
	debounce = 50 * time.Millisecond
)

// SyncFunc syncs one resource. It is called again at wake, unless that is zero, and after a backoff if it fails.
type SyncFunc func(ctx context.Context, key cache.ObjectName) (wake time.Time, err error)

// Queue calls a SyncFunc for each key that is added, never twice at once for one key.
type Queue struct {
	name  string
	sync  SyncFunc
	queue workqueue.TypedRateLimitingInterface[cache.ObjectName]
	order *priorityOrder

	// Postpone, if set before Run, reports whether a key cannot be synced yet. It is asked again after a backoff.
	Postpone func(key cache.ObjectName) bool
	// Synced, if set before Run, is told how each sync ended.
	Synced func(key cache.ObjectName, err error)
	// Panicked, if set before Run, reports a sync that panicked outside its subsystems.
	Panicked func(ctx context.Context, key cache.ObjectName, cause error) error
}

// NewQueue returns a queue that collects keys until it is run.
func NewQueue(name string, sync SyncFunc) *Queue {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](50*time.Millisecond, maxBackoff)
	order := &priorityOrder{urgent: sets.New[cache.ObjectName]()}
	ordered := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[cache.ObjectName]{
		Name: name, MetricsProvider: metrics, Queue: order,
	})
	delaying := workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[cache.ObjectName]{
		Name: name, MetricsProvider: metrics, Queue: ordered,
	})
	limited := workqueue.NewTypedRateLimitingQueueWithConfig(backoff, workqueue.TypedRateLimitingQueueConfig[cache.ObjectName]{DelayingQueue: delaying})
	return &Queue{name: name, sync: sync, queue: limited, order: order}
}

// Add asks for a sync now, ahead of those that were asked for in any other way.
func (q *Queue) Add(key cache.ObjectName) {
	q.order.markUrgent(key)
	q.queue.Add(key)
}

// AddResource asks for a sync of a resource that has changed. observed is its status.observedGeneration.
// An edit of the spec goes first. A new resource waits its turn, since thousands may be created at once.
func (q *Queue) AddResource(resource metav1.Object, observed int64) {
	switch key := cache.MetaObjectToName(resource); {
	case observed == resource.GetGeneration():
		q.AddSoon(key)
	case observed <= 0: // the CRDs' default is -1
		q.queue.Add(key)
	default:
		q.Add(key)
	}
}

// AddSoon asks for a sync once related changes have had time to arrive.
func (q *Queue) AddSoon(key cache.ObjectName) { q.queue.AddAfter(key, debounce) }

// AddAfter asks for a sync after that time, unless an earlier one has been asked for.
func (q *Queue) AddAfter(key cache.ObjectName, delay time.Duration) { q.queue.AddAfter(key, delay) }

// Len is the number of keys that wait for a worker.
func (q *Queue) Len() int { return q.queue.Len() }

// Run returns once ctx has ended and every worker has stopped. It calls observe after each sync.
func (q *Queue) Run(ctx context.Context, workers int, observe func(time.Duration, error)) {
	context.AfterFunc(ctx, q.queue.ShutDown)
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for {
				key, shutDown := q.queue.Get()
				if shutDown || ctx.Err() != nil {
					return
				}
				q.process(ctx, key, observe)
			}
		})
	}
	running.Wait()
}

func (q *Queue) process(ctx context.Context, key cache.ObjectName, observe func(time.Duration, error)) {
	defer q.queue.Done(key)
	log := klog.FromContext(ctx).WithValues("controller", q.name, "key", key.String())
	if q.Postpone != nil && q.Postpone(key) {
		log.V(2).Info("Postponed")
		q.queue.AddRateLimited(key)
		return
	}
	syncCtx, cancel := context.WithTimeout(context.WithValue(klog.NewContext(ctx, log), controllerKey{}, q.name), syncTimeout)
	defer cancel()

	start := time.Now()
	wake, err := q.syncCatchingPanic(syncCtx, key)
	took := time.Since(start)
	observe(took, err)
	if q.Synced != nil {
		q.Synced(key, err)
	}
	log.V(4).Info("Synced", "duration", took)

	if !wake.IsZero() {
		q.queue.AddAfter(key, time.Until(wake))
	}
	switch {
	case err == nil:
		q.queue.Forget(key)
		return
	case health.IsTransient(err) || ctx.Err() != nil:
		log.V(2).Info("Will sync again", "cause", err)
	default:
		log.Error(err, "Sync failed")
	}
	q.queue.AddRateLimited(key)
}

func (q *Queue) syncCatchingPanic(ctx context.Context, key cache.ObjectName) (wake time.Time, err error) {
	_, cause := CatchPanic(ctx, func() (struct{}, error) {
		wake, err = q.sync(ctx, key)
		return struct{}{}, nil
	})
	if cause == nil {
		return wake, err
	}
	if q.Panicked != nil {
		_, err = CatchPanic(ctx, func() (struct{}, error) { return struct{}{}, q.Panicked(ctx, key, cause) })
	}
	return time.Time{}, errors.Join(cause, err)
}

// NextResync spreads the resyncs of many resources over time.
func NextResync(now time.Time, period time.Duration) time.Time {
	return now.Add(wait.Jitter(period, 0.2))
}
