package pgcluster

import (
	"context"
	"errors"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/pooling"
)

// syncMetadata brings spec.commonMetadata to the claims and to the poolers' running pods, which StatefulSets create.
// syncPods does so for the members' pods, and Apply for every other object.
func (c *Controller) syncMetadata(ctx context.Context, cluster *v1alpha1.PGCluster, claims claimSet, poolers pooling.Objects) error {
	spec := &cluster.Spec
	errs := []error{health.InvalidSpec(validation.Metadata(spec.CommonMetadata, spec.Monitoring.PodMonitor)), claims.UpdateCommon(ctx)}
	for _, plan := range poolers.ClusterPlans(cluster) {
		errs = append(errs, poolers.Of(plan.Name).UpdatePodMetadata(ctx, c.clients.Core, plan.Spec, spec.CommonMetadata))
	}
	return errors.Join(errs...)
}
