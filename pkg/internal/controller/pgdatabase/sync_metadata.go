package pgdatabase

import (
	"context"
	"errors"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/pooling"
)

// syncMetadata brings spec.commonMetadata to the poolers' running pods. Apply does so for every other object.
func (c *Controller) syncMetadata(ctx context.Context, spec *v1alpha1.PGDatabaseSpec, poolers pooling.Objects) error {
	invalid := validation.Metadata(spec.CommonMetadata, spec.Monitoring.PodMonitor)
	err := poolers.UpdatePodMetadata(ctx, c.clients.Core, spec.Pooler, spec.CommonMetadata)
	return errors.Join(health.InvalidSpec(invalid), err)
}
