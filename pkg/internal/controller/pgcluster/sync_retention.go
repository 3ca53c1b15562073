package pgcluster

import (
	"context"
	"errors"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

// syncRetention carries out spec.deletionPolicy through owner references. The garbage collector does the deleting, so
// it needs no finalizer, and a cluster can be deleted while the operator is down.
func syncRetention(ctx context.Context, cluster *v1alpha1.PGCluster, claims claimSet, secrets secretSet, leases leaseSet,
) (health.Problem, error) {
	owned := cluster.Spec.DeletionPolicy == v1alpha1.DeletionPolicyDelete
	err := errors.Join(
		claims.SetOwnerReferences(ctx, owned), secrets.SetOwnerReferences(ctx, owned), leases.SetOwnerReferences(ctx, owned))
	if err != nil {
		// Even a passing conflict is shown, because someone may be about to delete the cluster.
		return health.Waiting(v1alpha1.ReasonWaitingForObject,
			"spec.deletionPolicy is not yet in force on every claim and Secret"), err
	}
	return health.Problem{}, nil
}
