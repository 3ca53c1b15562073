// Package operator is the process around the controllers: leader election, endpoints, and what it learns of its own pod.
package operator

import (
	"context"
	"sync"
	"time"

	coordinationv1client "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// Controller is what the operator runs while it leads.
type Controller struct {
	Name string
	// Informers must have synced before the queue runs. Several controllers may list the same one.
	Informers []cache.SharedIndexInformer
	// Resources is the informer among them that holds what the queue syncs.
	Resources cache.SharedIndexInformer
	Queue     *reconcile.Queue
}

// Reporter is the controller that reports the operator's own health. Its queue runs in every replica and waits for no
// cache, because a cache that cannot be filled and a Lease that is forbidden are among the things to report.
type Reporter struct {
	Name  string
	Queue *reconcile.Queue
	// Changed is called when the State has changed.
	Changed func()
	// Resources, if set, holds the OperatorStatus, for metrics. The reporter runs it.
	Resources cache.SharedIndexInformer
}

// Options are the settings of the process.
type Options struct {
	Workers int
	// Address serves health, readiness and metrics.
	Address string
	// Lease is the one that replicas compete for.
	Lease         cache.ObjectName
	LeaseDuration time.Duration
}

// Operator is one replica.
type Operator struct {
	options Options
	tracker *tracker
}

// New returns a replica that has started nothing.
func New(options Options, controllers ...Controller) *Operator {
	return &Operator{options: options, tracker: newTracker(controllers)}
}

// State may be called at any time.
func (o *Operator) State() State { return o.tracker.state() }

// cacheFillTimeout is how long a replica stays out of the election for a cache that neither fills nor fails.
const cacheFillTimeout = 30 * time.Second

// Run fills the caches, and while this replica leads runs each controller whose caches are full. When ctx ends it
// stops them, and only then gives up the lease.
func (o *Operator) Run(ctx context.Context, leases coordinationv1client.LeasesGetter, reporter Reporter) error {
	t := o.tracker
	t.changed = reporter.Changed
	// A replica that lacks a CRD or a permission is ready too. Otherwise its Deployment would keep the old version in the
	// lead, and nothing would say why the upgrade does not go on.
	e := newEndpoints(t, reporter.Resources)
	stop, err := e.serve(o.options.Address)
	if err != nil {
		return err
	}
	defer stop()

	// A replica that does not lead keeps its caches warm, so that it can take over at once.
	o.startInformers(ctx)
	filling, cancel := context.WithTimeout(ctx, cacheFillTimeout)
	cache.WaitForCacheSync(filling.Done(), t.cachesSettled)
	cancel()

	var running sync.WaitGroup
	reporting, stopReporting := context.WithCancel(ctx)
	defer running.Wait()
	defer stopReporting()
	running.Go(func() { reporter.Queue.Run(reporting, 1, e.observer(reporter.Name)) })

	forbidden := func(err error) { t.update(func() { t.leaseErr = err }) }
	return lead(ctx, leases, o.options, forbidden, func(ctx context.Context) {
		t.update(func() { t.leading = true })
		context.AfterFunc(ctx, stopReporting)
		for _, c := range t.controllers {
			running.Go(func() { o.runController(ctx, c, e) })
		}
		running.Wait()
	})
}

func (o *Operator) startInformers(ctx context.Context) {
	started := map[cache.SharedIndexInformer]bool{}
	for _, c := range o.tracker.controllers {
		for _, informer := range c.Informers {
			if started[informer] {
				continue
			}
			started[informer] = true
			// This fails only on an informer that has been started.
			_ = informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *cache.Reflector, err error) {
				cache.DefaultWatchErrorHandler(ctx, r, err)
				o.tracker.informerFailed(informer, err)
			})
			go informer.RunWithContext(ctx)
		}
	}
}

func (o *Operator) runController(ctx context.Context, c Controller, e *endpoints) {
	for _, informer := range c.Informers {
		if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
			return
		}
	}
	o.tracker.start(c)
	c.Queue.Postpone = func(key cache.ObjectName) bool { return kube.PartlyCached(c.Informers, key.Namespace) }
	c.Queue.Synced = func(key cache.ObjectName, err error) { o.tracker.synced(c.Name, key, err) }
	c.Queue.Run(ctx, o.options.Workers, e.observer(c.Name))
}
