package pgcluster

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pki"
	"github.com/howdah-operator/howdah/pkg/internal/pooling"
)

// syncPoolers syncs each set of poolers, and returns what the first that waits is waiting for.
func (c *Controller) syncPoolers(ctx context.Context, s *state.State, keys *resources.Keys, trust certificates,
	secrets secretSet, poolers pooling.Objects, applyService serviceApplier, report *health.Report,
) (first health.Problem, _ error) {
	var errs []error
	for _, plan := range poolers.ClusterPlans(s.Cluster) {
		plan.ApplyService = applyService
		progress, err := c.syncPooler(ctx, s, plan, keys, trust, secrets, poolers.Of(plan.Name), report)
		errs = append(errs, err)
		if report.WakeAt(progress.Wake); !first.Exists() {
			first = progress
		}
	}
	return first, errors.Join(errs...)
}

func (c *Controller) syncPooler(ctx context.Context, s *state.State, plan pooling.Plan, keys *resources.Keys,
	trust certificates, secrets secretSet, poolers pooling.Objects, report *health.Report,
) (health.Problem, error) {
	cluster := s.Cluster.Name
	if plan.Spec != nil {
		if keys == nil {
			return awaitObject(report, "Secret "+naming.AgentSecret(cluster)), nil
		}
		server := secrets.Items[naming.ServerSecret(cluster)]
		certificate, err := pki.Parse(valueIn(server, corev1.TLSCertKey), valueIn(server, corev1.TLSPrivateKeyKey))
		if err != nil {
			return awaitObject(report, "Secret "+naming.ServerSecret(cluster)), nil // syncCertificates has reported why
		}
		plan.Certificate, plan.ClusterCA = certificate, trust.clientCA
		plan.AgentToken, plan.Logins = keys.Token, poolerLogins(s.Catalog, keys)
		plan.LookUp, plan.Excluded = true, unpooledRoles(s.Catalog, plan.Logins)
		plan.Image, plan.ClusterDomain = c.options.AgentImage, c.options.ClusterDomain
		plan.PodMetadata = resources.PoolerMetadata(s.Cluster.Spec.CommonMetadata, &plan.Spec.Pod)
		plan.Events, plan.Now = c.clients.Core, s.Now
	}
	result, err := poolers.Sync(ctx, plan)
	return result.Progress, err
}

// poolerLogins lists the roles whose passwords Howdah knows. Tenants' roles are not among them.
func poolerLogins(catalog resources.Catalog, keys *resources.Keys) (logins []pooling.Login) {
	for _, role := range slices.DeleteFunc(catalog.Logins(), resources.CatalogRole.HasCertificate) {
		if password, limit := keys.Password(role.Name), ptr.Deref(role.Spec.ConnectionLimit, -1); password != "" && limit != 0 {
			logins = append(logins, pooling.Login{Name: role.Name, Password: password, MemberOf: catalog.GroupsOf(role), ConnectionLimit: limit})
		}
	}
	return logins
}

// unpooledRoles lists the spec's other roles, which must not get in as if they had been made with SQL.
func unpooledRoles(catalog resources.Catalog, logins []pooling.Login) (names []string) {
	for _, role := range catalog.Roles {
		if !slices.ContainsFunc(logins, func(login pooling.Login) bool { return login.Name == role.Name }) {
			names = append(names, role.Name)
		}
	}
	return names
}
