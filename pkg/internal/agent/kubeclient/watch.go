package kubeclient

import (
	"context"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	_ "github.com/howdah-operator/howdah/pkg/internal/clientgo" // turns streaming lists off
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Start keeps the store and the leader record up to date, until ctx ends.
func (c *Client) Start(ctx context.Context, store *config.Store) {
	watchObject(ctx, c, c.watchCore, "configmaps", naming.Config(c.cluster), func(m *corev1.ConfigMap) {
		if m != nil {
			store.Apply(m.Name, config.ParseConfig, map[string][]byte{naming.KeyConfig: []byte(m.Data[naming.KeyConfig])})
		}
	})
	watchSecret := func(name string, parse config.Parser) {
		watchObject(ctx, c, c.watchCore, "secrets", name, func(s *corev1.Secret) {
			if s != nil {
				store.Apply(s.Name, parse, s.Data)
			}
		})
	}
	watchSecret(naming.AgentSecret(c.cluster), config.ParseSecrets)
	watchSecret(naming.ServerSecret(c.cluster), config.ParseCertificate)
	// The backup Secret exists only for a cluster that has a use for it.
	go func() {
		if store.Await(ctx, func(in config.Inputs) bool {
			return in.Config.Backup.Repository != nil || in.Config.Backup.Restore != nil || in.Config.Standby != nil || in.Config.Import != nil
		}) {
			watchSecret(naming.BackupSecret(c.cluster), config.ParseRepositories)
		}
	}()
	// A watch event can be arbitrarily stale, so it only prompts a read.
	watchObject(ctx, c, c.watchCoordination, "leases", naming.Lease(c.cluster), func(*coordinationv1.Lease) { c.Reread() })
	c.Reread()
	go c.readOnRequest(ctx)
}

// WatchPods watches exactly the given members' pods. Only one goroutine may call it.
func (c *Client) WatchPods(ctx context.Context, members []string) {
	for member, cancel := range c.podWatches {
		if !slices.Contains(members, member) {
			cancel()
			delete(c.podWatches, member)
			c.notePod(member, nil)
		}
	}
	for _, member := range members {
		if c.podWatches[member] == nil {
			ctx, cancel := context.WithCancel(ctx)
			c.podWatches[member] = cancel
			watchObject(ctx, c, c.watchCore, "pods", member, func(pod *corev1.Pod) { c.notePod(member, pod) })
		}
	}
}

// watchObject calls seen with each version of one object, and with nil when it is deleted, until ctx ends.
func watchObject[T any, P interface {
	*T
	runtime.Object
}](ctx context.Context, c *Client, client rest.Interface, resource, name string, seen func(P)) {
	source := cache.NewListWatchFromClient(client, resource, c.namespace, fields.OneTermEqualSelector("metadata.name", name))
	open := source.WatchFuncWithContext
	source.WatchFuncWithContext = func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		// An idle agent makes no requests, so only a watch that cannot be opened shows that the API server is
		// unreachable. client-go hides a timeout behind an empty watch, so a slow answer counts too.
		slow := time.AfterFunc(MaxReadTimeout, c.Reread)
		defer slow.Stop()
		events, err := open(ctx, options)
		if err != nil && ctx.Err() == nil {
			c.Reread()
		}
		return events, err
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source,
		ObjectType:    P(new(T)),
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { seen(object.(P)) },
			UpdateFunc: func(_, object any) { seen(object.(P)) },
			DeleteFunc: func(any) { seen(nil) },
		},
	})
	go informer.RunWithContext(ctx)
}
