package pgcluster

import (
	"context"
	"errors"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

func syncServices(ctx context.Context, s *state.State, services serviceSet, apply serviceApplier) error {
	cluster := s.Cluster
	own := resources.Services(cluster.Name, cluster.Spec.Expose, s.AgentsLabelReads())
	wanted := slices.Concat(own, resources.SubstituteServices(cluster, own))
	aliases, invalid := validation.ServiceAliases(cluster)
	for _, alias := range aliases {
		if _, isOwn := resources.OwnServices(cluster)[alias.Name]; !isOwn {
			wanted = append(wanted, resources.AliasService(cluster.Name, alias, own))
		}
	}
	// The Service of an invalid alias stays as it is, since clients may be using it.
	errs, names := []error{health.InvalidSpec(invalid)}, resources.AliasNames(cluster)
	for _, service := range wanted {
		errs, names = append(errs, apply(ctx, services, service)), append(names, service.Name)
	}
	return errors.Join(append(errs, services.Prune(ctx, names...))...)
}

func syncIngress(ctx context.Context, cluster *v1alpha1.PGCluster, ingresses *reconcile.Objects[*networkingv1.Ingress]) error {
	if cluster.Spec.Expose.Ingress == nil {
		return ingresses.Prune(ctx)
	}
	return ingresses.Apply(ctx, resources.Ingress(cluster.Name, cluster.Spec.Expose.Ingress))
}
