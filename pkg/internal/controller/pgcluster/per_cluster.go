package pgcluster

import (
	"time"

	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// perCluster is what one cluster's syncs pass on to each other. Losing it costs a few reads, and restarts the timers.
// Only one sync of a cluster runs at a time, so it needs no lock.
type perCluster struct {
	applied reconcile.Applied
	written reconcile.Written[*v1alpha1.PGCluster]
	issued  issuedCertificates
	initdb  initdbGuard
	timers  state.Timers
	// newTokenSince is the timer of a token rotation. See state.RotationStep.
	newTokenSince time.Time

	// userSecrets and userConfigMaps are those that the spec refers to.
	userSecrets    *kube.SecretWatches
	userConfigMaps *kube.ConfigMapWatches
	// userServices are those that have the names of aliases.
	userServices *kube.ServiceWatches
	addresses    map[string]*aliasAddress
	queries      resolvedQueries
	probes       probes
	primaryCall  primaryCall
	// flush is the call that has the source of a restore archive its latest commits.
	flush      reconcile.Call[struct{}]
	sourceCall sourceCall
}

func (c *Controller) keptFor(cluster *v1alpha1.PGCluster) *perCluster {
	return c.perCluster.Of(cluster, func() *perCluster {
		return &perCluster{
			applied:        reconcile.Applied{},
			userSecrets:    kube.NewSecretWatches(&c.caches.UserSecrets, c.clients.Core, c.Queue, cache.MetaObjectToName(cluster)),
			userConfigMaps: kube.NewConfigMapWatches(&c.caches.UserConfigMaps, c.clients.Core, c.Queue, cache.MetaObjectToName(cluster)),
			userServices:   kube.NewServiceWatches(&c.caches.UserServices, c.clients.Core, c.Queue, cache.MetaObjectToName(cluster)),
			addresses:      map[string]*aliasAddress{},
		}
	})
}

func (p *perCluster) Close() {
	p.userSecrets.Close()
	p.userConfigMaps.Close()
	p.userServices.Close()
	p.probes.close()
	p.primaryCall.Stop()
	p.flush.Stop()
	p.sourceCall.Stop()
}
