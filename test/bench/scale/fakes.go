package main

import (
	"context"
	"encoding/json"
	"log"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	appslisters "k8s.io/client-go/listers/apps/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/client/clientset/versioned"
	howdahinformers "github.com/howdah-operator/howdah/pkg/client/informers/externalversions"
	howdahlisters "github.com/howdah-operator/howdah/pkg/client/listers/api/v1alpha1"
)

const labelCluster = "howdah.dev/cluster"

// fakes simulate the StatefulSet controller, the scheduler, the provisioner, the kubelets and the agents of all clusters.
type fakes struct {
	kube       kubernetes.Interface
	sets       appslisters.StatefulSetLister
	configMaps corelisters.ConfigMapLister
	clusters   howdahlisters.PGClusterLister
	queue      workqueue.TypedRateLimitingInterface[cache.ObjectName]
	agents     agents
	// stepwise makes clusters that come from now on go through every step of a start.
	stepwise atomic.Bool

	mutex     sync.Mutex
	simulated map[cache.ObjectName]*simulated
}

func newFakes(f *fleet) (*fakes, error) {
	factory, howdah := managedInformers(f.kube), howdahinformers.NewSharedInformerFactory(versioned.NewForConfigOrDie(f.plane.Config), 0)
	sets, configMaps := factory.Apps().V1().StatefulSets(), factory.Core().V1().ConfigMaps()
	c := &fakes{
		kube: f.kube, sets: sets.Lister(), configMaps: configMaps.Lister(), clusters: howdah.Howdah().V1alpha1().PGClusters().Lister(),
		queue:     workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[cache.ObjectName]()),
		simulated: map[cache.ObjectName]*simulated{},
		agents:    agents{old: f.oldAgents},
	}
	enqueue := func(object any) {
		if m, ok := object.(metav1.Object); ok {
			c.queue.Add(cache.NewObjectName(m.GetNamespace(), m.GetLabels()[labelCluster]))
		}
	}
	for _, informer := range []cache.SharedIndexInformer{sets.Informer(), configMaps.Informer()} {
		if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc: enqueue, UpdateFunc: func(_, after any) { enqueue(after) }, DeleteFunc: enqueue,
		}); err != nil {
			return nil, err
		}
	}
	factory.Start(f.ctx.Done())
	howdah.Start(f.ctx.Done())
	factory.WaitForCacheSync(f.ctx.Done())
	context.AfterFunc(f.ctx, c.queue.ShutDown)
	for range workers {
		go c.work(f.ctx)
	}
	return c, nil
}

func (c *fakes) work(ctx context.Context) {
	for key, shutDown := c.queue.Get(); !shutDown; key, shutDown = c.queue.Get() {
		if err := c.act(ctx, key); err == nil {
			c.queue.Forget(key)
		} else {
			if ctx.Err() == nil && !apierrors.IsNotFound(err) {
				log.Printf("Playing %s: %v", key, err)
			}
			c.queue.AddRateLimited(key)
		}
		c.queue.Done(key)
	}
}

func (c *fakes) act(ctx context.Context, key cache.ObjectName) error {
	set, _ := c.sets.StatefulSets(key.Namespace).Get(key.Name + "-main") // nil if it has gone
	p, text := c.simulatedFor(ctx, key, set), c.configText(key)
	if p == nil || text == "" {
		return nil
	}
	var cfg config
	if err := json.Unmarshal([]byte(text), &cfg); err != nil {
		return err
	}
	if p.step < stepReady {
		if p.step = min(stepReady, int(time.Since(p.began)/stepPause)); p.step < stepReady {
			c.queue.AddAfter(key, time.Until(p.began.Add(time.Duration(p.step+1)*stepPause)))
		}
	}
	return p.advance(c, set, cfg)
}

// simulatedFor begins to simulate a cluster that has a StatefulSet, and stops simulating one that has none.
func (c *fakes) simulatedFor(ctx context.Context, key cache.ObjectName, set *appsv1.StatefulSet) *simulated {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	switch p := c.simulated[key]; {
	case p != nil && set == nil:
		p.stop()
		delete(c.simulated, key)
	case p == nil && set != nil:
		p = &simulated{key: key, began: time.Now(), firstNode: len(c.simulated) * members, step: stepReady}
		if c.stepwise.Load() {
			p.step = 0
		}
		p.ctx, p.stop = context.WithCancel(ctx)
		c.simulated[key] = p
	}
	return c.simulated[key]
}

// configText is empty if there is none.
func (c *fakes) configText(key cache.ObjectName) string {
	configMap, err := c.configMaps.ConfigMaps(key.Namespace).Get(key.Name + ".config")
	if err != nil {
		return ""
	}
	return configMap.Data["config.json"]
}

// ready counts the clusters that are Ready.
func (c *fakes) ready() (n int) {
	clusters, _ := c.clusters.List(labels.Everything()) // a cache cannot fail
	for _, cluster := range clusters {
		if meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ConditionReady) {
			n++
		}
	}
	return n
}
