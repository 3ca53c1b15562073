package pgdatabase

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pooling"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
	"github.com/howdah-operator/howdah/pkg/internal/scraping"
)

// The subsystems. Each name is part of the types of two conditions.
const (
	// These make a tenant's objects in Kubernetes, in the phase Provisioning.
	subsystemFinalizer   = "Finalizer"
	subsystemLogins      = "Logins"
	subsystemPooler      = "Pooler"
	subsystemCredentials = "Credentials"
	subsystemMetadata    = "Metadata"
	subsystemMonitoring  = "Monitoring"
	// These set up and try its database, in the phase Initializing and from then on.
	subsystemDatabase   = "Database"
	subsystemConnection = "Connection"
	subsystemRotation   = "Rotation"
	// While one of these waits or fails, those above do not run.
	subsystemCluster    = "Cluster"
	subsystemSuspension = "Suspension"
	subsystemObjects    = "Objects"
	subsystemDeletion   = "Deletion"
)

// results are what the subsystems of one sync return. Each is zero or nil if its subsystem failed or did not run.
type results struct {
	// resource is the PGDatabase after any change of its finalizer.
	resource   *v1alpha1.PGDatabase
	pool       *pooling.State
	published  publishedSecrets
	database   databaseResult
	podMonitor *health.Problem
	// loginWorked is set if the newest login has just worked through published.host.
	loginWorked bool
}

func (c *Controller) sync(ctx context.Context, key cache.ObjectName) (time.Time, error) {
	database, err := c.caches.Databases.PGDatabases(key.Namespace).Get(key.Name)
	if apierrors.IsNotFound(err) {
		c.states.Forget(key)
		return time.Time{}, nil
	} else if err != nil {
		return time.Time{}, err
	}
	state := c.stateOf(database)
	t := c.observe(state.written.Freshest(database))
	state.collectCalls(t.clusterState, t.now, c.options.ResyncPeriod)
	report := health.NewReport(t.database.Generation, t.now)

	r := results{resource: t.database}
	switch {
	case t.database.DeletionTimestamp != nil:
		reconcile.RunSync(ctx, report, subsystemDeletion, func() (problem health.Problem, err error) {
			r.resource, problem, err = c.syncDeletion(ctx, t, state, report)
			return problem, err
		})
		if !hasFinalizer(r.resource) {
			return time.Time{}, report.Err()
		}
	case t.blocker.Exists():
		r = c.syncPending(ctx, t, state, report)
	default:
		state.suspend = retryingCall[struct{}]{} // collectCalls has cancelled it
		r = c.syncAdmitted(ctx, t, state, report)
	}

	// A subsystem that met a stale cache has reported no problem, so a status would wrongly say that all is well.
	err = report.Err()
	if health.IsTransient(err) || ctx.Err() != nil {
		return time.Time{}, errors.Join(err, ctx.Err())
	}
	if !r.database.awaitsFirstAnswer {
		var inventory *inventory
		if !t.blocker.Exists() {
			inventory = c.inventoryOf(clusterKey(t.database))
		}
		status := tenantStatus(t, r, state.ensure.value, inventory, oversizedCondition(t, &state.size), report)
		written, writeErr := c.status.UpdateStatus(ctx, r.resource, status)
		state.written.Note(r.resource, written)
		err = errors.Join(err, writeErr)
		if writeErr == nil {
			err = errors.Join(err, c.syncArchiveReply(ctx, t, written, state))
		}
	}
	report.WakeAt(reconcile.NextResync(t.now, c.options.ResyncPeriod))
	return report.Wake(), err
}

// syncPending runs the subsystems of a tenant that has no cluster that it can use.
func (c *Controller) syncPending(ctx context.Context, t *tenant, state *tenantState, report *health.Report) results {
	r := results{resource: t.database}
	if t.cluster == nil {
		state.connect = retryingCall[int32]{} // collectCalls has cancelled it
	}
	reconcile.RunSync(ctx, report, subsystemCluster, func() (health.Problem, error) { return t.blocker, nil })
	reconcile.RunSync(ctx, report, subsystemFinalizer, func() (_ health.Problem, err error) {
		r.resource, err = c.releaseIfRetained(ctx, t, state)
		return health.Problem{}, err
	})
	reconcile.RunSync(ctx, report, subsystemSuspension, func() (health.Problem, error) {
		return health.Problem{Wake: c.syncSuspension(t, state)}, nil
	})
	return r
}

// syncAdmitted runs the subsystems of a tenant that has a cluster. A login is saved before any pooler, Secret or
// database gets it.
func (c *Controller) syncAdmitted(ctx context.Context, t *tenant, state *tenantState, report *health.Report) results {
	r := results{resource: t.database}
	var have objects
	reconcile.RunSync(ctx, report, subsystemObjects, func() (_ health.Problem, err error) {
		have, err = c.getObjects(ctx, t.database, state.applied)
		return health.Problem{}, err
	})
	if report.Err() != nil {
		return r
	}
	reconcile.RunSync(ctx, report, subsystemFinalizer, func() (_ health.Problem, err error) {
		r.resource, err = c.syncFinalizer(ctx, t, state, have.secrets)
		return health.Problem{}, err
	})
	var logins logins
	reconcile.RunSync(ctx, report, subsystemLogins, func() (_ health.Problem, err error) {
		logins, err = syncLogins(ctx, t, state, have.secrets)
		return health.Problem{}, err
	})
	if len(logins) == 0 {
		return r
	}
	var pool pooling.State
	reconcile.RunSync(ctx, report, subsystemPooler, func() (_ health.Problem, err error) {
		pool, err = c.syncPooler(ctx, t, have.poolers, logins)
		r.pool = &pool
		return pool.Progress, err
	})
	reconcile.RunSync(ctx, report, subsystemCredentials, func() (problem health.Problem, err error) {
		r.published, problem, err = c.syncCredentials(ctx, t, have.secrets, logins, pool, hasFinalizer(r.resource))
		return problem, err
	})
	reconcile.RunSync(ctx, report, subsystemMetadata, func() (health.Problem, error) {
		return health.Problem{}, c.syncMetadata(ctx, &t.database.Spec, have.poolers)
	})
	reconcile.RunSync(ctx, report, subsystemMonitoring, func() (health.Problem, error) {
		r.podMonitor = c.podMonitors.Sync(ctx, have.owner, scraping.OfTenant(t.database), report, t.now)
		return health.Problem{}, nil
	})

	// The database is created only once all of the above is done. From then on it is kept up to date in any case.
	if t.database.Status.DatabaseName == "" && (!report.Settled() || report.Err() != nil) {
		return r
	}
	reconcile.RunSync(ctx, report, subsystemDatabase, func() (problem health.Problem, _ error) {
		r.database, problem = c.syncDatabase(t, state, logins, report)
		if r.database.upToDate {
			report.WakeAt(c.measureSize(t, &state.size))
		}
		return problem, nil
	})
	reconcile.RunSync(ctx, report, subsystemConnection, func() (problem health.Problem, err error) {
		if r.database.upToDate && r.published.host != "" {
			r.loginWorked, problem, err = c.syncConnection(t, &state.connect, logins, pool, r.published.host)
		}
		return problem, err
	})
	reconcile.RunSync(ctx, report, subsystemRotation, func() (health.Problem, error) { return syncRotation(t, logins), nil })
	return r
}

// objects are a tenant's objects in Kubernetes: its own Secrets, and all that belongs to its poolers.
type objects struct {
	owner   *reconcile.Owner
	secrets *secrets
	poolers pooling.Objects
}

type secrets = reconcile.Objects[*corev1.Secret]

func (c *Controller) getObjects(ctx context.Context, database *v1alpha1.PGDatabase, applied reconcile.Applied) (objects, error) {
	owner := &reconcile.Owner{
		Object: database, Kind: v1alpha1.SchemeGroupVersion.WithKind(kindName),
		Labels: naming.DatabaseLabels(database.Name), Applied: applied,
		Common: resources.CommonMetadata(database.Spec.CommonMetadata),
		Live: func(ctx context.Context) (metav1.Object, error) {
			return c.clients.Howdah.HowdahV1alpha1().PGDatabases(database.Namespace).Get(ctx, database.Name, metav1.GetOptions{})
		},
	}
	var all pooling.Objects
	err := errors.Join(
		reconcile.GetInto(ctx, c.kinds.accounts, owner, &all.Accounts),
		reconcile.GetInto(ctx, c.kinds.roles, owner, &all.Roles),
		reconcile.GetInto(ctx, c.kinds.bindings, owner, &all.Bindings),
		reconcile.GetInto(ctx, c.kinds.secrets, owner, &all.Secrets),
		reconcile.GetInto(ctx, c.kinds.services, owner, &all.Services),
		reconcile.GetInto(ctx, c.kinds.statefulSets, owner, &all.StatefulSets),
		reconcile.GetInto(ctx, c.kinds.budgets, owner, &all.Budgets),
		reconcile.GetInto(ctx, c.kinds.pods, owner, &all.Pods),
	)
	return objects{owner: owner, secrets: all.Secrets, poolers: all.Take()}, err
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func dataOf(secret *corev1.Secret) map[string][]byte {
	if secret == nil {
		return nil
	}
	return secret.Data
}
