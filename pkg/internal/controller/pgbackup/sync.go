package pgbackup

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// sync plans what to do for one cluster's backups, and then does it. The key is no resource with a status of its own, so
// the report only gathers the errors and the time of the next sync. Each PGBackup's conditions come from the plan.
func (c *Controller) sync(ctx context.Context, key cache.ObjectName) (time.Time, error) {
	report := health.NewReport(0, c.clock.Now())
	c.syncRepository(ctx, key, agentapi.FirstRepository, report)
	c.syncRepository(ctx, key, agentapi.SecondRepository, report)
	err := report.Err()
	if reconcile.IsPanic(err) {
		err = errors.Join(err, c.reportPanic(ctx, key, err))
	}
	return report.Wake(), err
}

// syncRepository handles the backups of one repository, which never wait for those of the other.
func (c *Controller) syncRepository(ctx context.Context, key cache.ObjectName, repository agentapi.RepositoryName,
	report *health.Report,
) {
	state, poller := c.observe(key, repository)
	plan := state.plan()
	report.WakeAt(plan.wake)

	written := false
	reconcile.RunSync(ctx, report, "Status", func() (health.Problem, error) {
		err := c.syncStatuses(ctx, plan.update)
		written = err == nil
		return health.Problem{}, err
	})
	// An attempt starts only once its status has been written, so that none goes uncounted.
	if poller != nil && written {
		reconcile.RunSync(ctx, report, "Agent", func() (health.Problem, error) {
			dial := func() (agent, error) { return c.agent(state.cluster, state.primary.name) }
			wake := poller.poll(c.lifetime, state.now, state.primary, plan.request, dial, func() { c.Queue.Add(key) })
			return health.Problem{Wake: wake}, nil
		})
	}
	reconcile.RunSync(ctx, report, "Objects", func() (health.Problem, error) {
		for _, backup := range plan.create {
			reconcile.SetCommon(backup, resources.CommonMetadata(state.cluster.Spec.CommonMetadata))
		}
		return health.Problem{}, c.syncObjects(ctx, key.Namespace, plan.create, plan.remove)
	})
}

func (c *Controller) syncStatuses(ctx context.Context, updates []update) error {
	var errs []error
	for _, u := range updates {
		_, err := c.status.UpdateStatus(ctx, u.object, u.status)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (c *Controller) syncObjects(ctx context.Context, namespace string, create, remove []*v1alpha1.PGBackup) error {
	client := c.clients.Howdah.HowdahV1alpha1().PGBackups(namespace)
	var errs []error
	for _, backup := range create {
		if _, err := client.Create(ctx, backup, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
			errs = append(errs, fmt.Errorf("creating PGBackup %s: %w", backup.Name, err))
		}
	}
	for _, backup := range remove {
		options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(backup.UID))}
		if err := client.Delete(ctx, backup.Name, options); err != nil && !apierrors.IsNotFound(err) {
			errs = append(errs, fmt.Errorf("deleting PGBackup %s: %w", backup.Name, err))
		}
	}
	return errors.Join(errs...)
}
