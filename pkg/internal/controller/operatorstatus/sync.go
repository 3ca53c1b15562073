package operatorstatus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

const (
	subsystemPermissions = "Permissions"
	subsystemCRDs        = "CRDs"
	subsystemResources   = "Resources"
)

// subsystems are in order of cause and effect, since the first that fails gives the reason of the conditions.
var subsystems = []string{subsystemPermissions, subsystemCRDs, subsystemResources}

func (c *Controller) sync(ctx context.Context, _ cache.ObjectName) (time.Time, error) {
	replica, now := c.state(), c.clock.Now()
	if !replica.Leading && replica.LeaseErr == nil {
		return time.Time{}, nil
	}
	c.permissions.refresh(ctx, now, c.options.ResyncPeriod, c.forbidden())
	c.definitions.refresh(ctx, now, c.options.ResyncPeriod, c.forbidden())
	wake := slices.MinFunc([]time.Time{c.permissions.due, c.definitions.due}, time.Time.Compare)
	if !c.permissions.decided || !c.definitions.decided {
		return wake, nil
	}

	object, err := c.getOrCreate(ctx)
	if err != nil {
		// With no object to write to, the log is the only place for the results.
		return wake, errors.Join(err, c.permissions.result, c.definitions.result)
	}
	previous := object.Status
	previous.Version = cmp.Or(previous.Version, c.reported)

	report := health.NewReport(object.Generation, now)
	reconcile.RunSync(ctx, report, subsystemPermissions, func() (health.Problem, error) {
		return health.Problem{}, errors.Join(c.permissions.result, leaseFailure(replica.LeaseErr))
	})
	reconcile.RunSync(ctx, report, subsystemCRDs, func() (health.Problem, error) {
		return health.Problem{}, c.definitions.result
	})
	reconcile.RunSync(ctx, report, subsystemResources, func() (health.Problem, error) {
		return syncResources(replica.Controllers, previous.Version == c.version)
	})

	status := operatorStatus(previous, c.version, report, now)
	status.ObservedGeneration, status.CRDs, status.Namespaces = object.Generation, c.crds, c.options.Namespaces
	if c.caches.ClusterInformer.HasSynced() {
		status.Fleet = summarize(cached[*v1alpha1.PGCluster](c.caches.ClusterInformer),
			cached[*v1alpha1.RemotePGCluster](c.caches.RemoteInformer), c.version)
	}
	_, err = c.writer.UpdateStatus(ctx, object, status)
	if err == nil {
		c.reported = status.Version
	}
	report.WakeAt(wake)
	return report.Wake(), errors.Join(report.Err(), err)
}

func cached[T reconcile.Object](informer cache.SharedIndexInformer) (objects []T) {
	for _, object := range informer.GetStore().List() {
		objects = append(objects, object.(T))
	}
	return objects
}

func (c *Controller) getOrCreate(ctx context.Context) (*v1alpha1.OperatorStatus, error) {
	if objects := cached[*v1alpha1.OperatorStatus](c.informer); len(objects) > 0 {
		return objects[0], nil
	}
	object, err := c.client.Get(ctx, c.key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		object, err = c.client.Create(ctx, &v1alpha1.OperatorStatus{ObjectMeta: metav1.ObjectMeta{Name: c.key.Name}}, metav1.CreateOptions{})
	}
	if err != nil {
		return nil, fmt.Errorf("reading or creating OperatorStatus %s: %w", c.key.Name, err)
	}
	return object, nil
}
