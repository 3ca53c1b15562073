package pgdatabase

import (
	"context"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pooling"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// syncPooler makes or removes a tenant's poolers. If their status cannot be read, the result has the last one.
func (c *Controller) syncPooler(ctx context.Context, t *tenant, have pooling.Objects, logins logins) (pooling.State, error) {
	spec := &t.database.Spec
	plan := pooling.Plan{
		Spec: spec.Pooler, Service: naming.DatabasePoolerService(t.database.Name), Namespace: t.database.Namespace,
		Labels: naming.DatabaseLabels(t.database.Name), Cluster: t.cluster,
		AgentToken: string(c.clusterSecret(t.cluster, naming.AgentSecret)[naming.KeyToken]),
		ClusterCA:  c.clusterSecret(t.cluster, naming.ServerSecret)[naming.KeyCACertificate],
		Database:   string(t.names), ConnectionLimit: spec.ConnectionLimit,
		Image: c.options.Image, ClusterDomain: c.options.ClusterDomain, Events: c.clients.Core, Now: t.now,
	}
	if spec.Pooler != nil {
		plan.PodMetadata = resources.PoolerMetadata(spec.CommonMetadata, &spec.Pooler.Pod)
	}
	for _, role := range logins.roles(t.names, spec) {
		group := t.names.Owner()
		if role.ReadOnly {
			group = t.names.Reader()
		}
		plan.Logins = append(plan.Logins, pooling.Login{
			Name: role.Name, Password: role.Password, MemberOf: []string{group, string(t.names), postgres.TenantsRole},
		})
	}
	pool, err := have.Sync(ctx, plan)
	if pool.Status == nil && spec.Pooler != nil {
		pool.Status = t.database.Status.Pooler
	}
	return pool, err
}

func hasReadyPooler(status *v1alpha1.PoolerStatus) bool {
	return status != nil && status.ReadyReplicas > 0
}
