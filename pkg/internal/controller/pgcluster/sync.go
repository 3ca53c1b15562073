package pgcluster

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/status"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
	"github.com/howdah-operator/howdah/pkg/internal/scraping"
)

func (c *Controller) sync(ctx context.Context, key cache.ObjectName) (time.Time, error) {
	cluster, err := c.caches.Clusters.PGClusters(key.Namespace).Get(key.Name)
	if apierrors.IsNotFound(err) {
		c.perCluster.Forget(key)
		return time.Time{}, nil
	} else if err != nil {
		return time.Time{}, err
	}
	kept := c.keptFor(cluster)
	cluster = kept.written.Freshest(cluster)
	now := c.clock.Now()
	report := health.NewReport(cluster.Generation, now)

	finalized, err := c.syncImportFinalizer(ctx, cluster)
	report.Fail(state.SubsystemImport, err)
	kept.written.Note(cluster, finalized)
	if finalized != cluster && finalized.DeletionTimestamp != nil && len(finalized.Finalizers) == 0 {
		return time.Time{}, nil // it is gone
	}
	cluster = finalized

	// Even after an error, the objects that could be read are enough for a true status.
	objects, readErr := c.getObjects(ctx, cluster, kept.applied)
	input, lookupErr := c.observe(ctx, cluster, now, objects, kept.probes.latest(), report)
	readErr = errors.Join(readErr, lookupErr)
	s, nextTimers := state.Build(input, kept.timers)
	if readErr == nil && state.AwaitsCopy(cluster) && s.SystemID != "" {
		// A cache may still have the Lease from before a refresh, and status would keep its system identifier for good.
		readErr = confirmRecord(ctx, s, objects.leases)
	}
	canAct := readErr == nil && cluster.DeletionTimestamp == nil

	var evidence state.Evidence
	if canAct {
		evidence = c.gatherEvidence(ctx, s, report)
	}
	plan, results := state.NewPlan(s, evidence), status.Results{Upgrade: cluster.Status.Upgrade}
	var step branchStep
	if canAct && !cluster.Spec.Paused {
		step = produce(ctx, report, state.SubsystemBranch, branchStep{only: true}, func() (branchStep, health.Problem, error) {
			return c.syncBranchLifetime(ctx, s, objects)
		})
		if results.Branch = step.status; !step.only {
			plan, results = c.runSubsystems(ctx, plan, objects, kept, report)
		}
	}
	switch {
	case step.deleted:
		return time.Time{}, nil
	case step.discarded:
		written, err := c.status.UpdateStatus(ctx, cluster, status.Renewed(cluster, now))
		kept.written.Note(cluster, written)
		kept.timers = state.Timers{}
		return time.Time{}, err
	}
	if readErr == nil && cluster.DeletionTimestamp != nil {
		report.Fail(state.SubsystemImport, renewImportCredentials(ctx, s, objects.configMaps, objects.secrets, kept.userSecrets))
		report.Fail(state.SubsystemImport, abandonImport(ctx, cluster, objects.configMaps))
	}
	if canAct {
		kept.userSecrets.Sweep()
		kept.userConfigMaps.Sweep()
		kept.userServices.Sweep()
	}
	if readErr != nil || cluster.Spec.Paused {
		report.Add(state.SubsystemRetention, status.RetentionProblem(s))
	}
	report.Fail(state.SubsystemObjects, readErr)
	if health.IsTransient(readErr) || ctx.Err() != nil {
		return time.Time{}, errors.Join(readErr, ctx.Err())
	}

	results.MissingAccess = objects.missing(cluster.Name)
	results.Pooler, results.Poolers = objects.poolers.ClusterStatus(cluster)
	written, err := c.status.UpdateStatus(ctx, cluster, status.Compute(plan, results, report))
	kept.written.Note(cluster, written)
	kept.timers = nextTimers

	report.WakeAt(s.Wake)
	if plan.AwaitsWindow() {
		report.WakeAt(s.Window.Changes)
	}
	report.WakeAt(reconcile.NextResync(now, c.options.ResyncPeriod))
	return report.Wake(), errors.Join(report.Err(), err)
}

// runSubsystems runs every subsystem once. One that fails or waits does not stop the next. Besides the order that their
// results impose, agents get their permissions and the disruption budget tightens before any rack changes.
//
// It returns the plan as it was carried out, which differs if the API server refused the spec.
func (c *Controller) runSubsystems(ctx context.Context, plan *state.Plan, o *objects, kept *perCluster, report *health.Report,
) (*state.Plan, status.Results) {
	s, cluster := plan.State, plan.Cluster
	run := func(subsystem string, sync func() error) {
		reconcile.RunSync(ctx, report, subsystem, func() (health.Problem, error) { return health.Problem{}, sync() })
	}

	aliases := newAliases(s, kept)

	run(state.SubsystemAccess, func() error { return syncAccess(ctx, s, o.access, report) })
	run(state.SubsystemRecord, func() error { return o.leases.Apply(ctx, resources.Lease(cluster.Name)) })
	keys := produce(ctx, report, state.SubsystemToken, nil, func() (*resources.Keys, health.Problem, error) {
		return syncToken(ctx, s, o.secrets, kept.userSecrets, &kept.newTokenSince, report)
	})
	trust := produce(ctx, report, state.SubsystemCertificates, certificates{}, func() (certificates, health.Problem, error) {
		return c.syncCertificates(ctx, s, o.secrets, kept.userSecrets, &kept.issued)
	})
	ca := produce(ctx, report, state.SubsystemCertificates, roleCA{}, func() (roleCA, health.Problem, error) {
		ca, err := syncRoleCA(ctx, s, o.secrets)
		return ca, health.Problem{}, err
	})
	reconcile.RunSync(ctx, report, state.SubsystemCredentials, func() (health.Problem, error) {
		return syncCredentials(ctx, s, keys, publisher{s, trust, ca, c.options.ClusterDomain, o.secrets, aliases}, report)
	})
	branch := produce(ctx, report, state.SubsystemBranch, branchCopy{}, func() (branchCopy, health.Problem, error) {
		return c.syncBranch(ctx, s, o.claims, &kept.sourceCall)
	})
	sources := produce(ctx, report, state.SubsystemRepository, s.UnresolvedSources(),
		func() (state.Sources, health.Problem, error) {
			return c.syncRepository(ctx, s, branch, o.configMaps, o.secrets, kept.userSecrets, &kept.flush, report)
		})
	queries := produce(ctx, report, state.SubsystemMonitoring, nil, func() (*state.Queries, health.Problem, error) {
		resolved, err := syncMonitoring(ctx, s, kept.userConfigMaps, &kept.queries)
		return resolved, health.Problem{}, err
	})
	revision := produce(ctx, report, state.SubsystemConfiguration, "", func() (string, health.Problem, error) {
		if err := kept.initdb.check(ctx, s, o.leases); err != nil {
			return "", health.Problem{}, err
		}
		return syncConfiguration(ctx, plan, keys, ca, sources, queries, o.configMaps, o.secrets, report)
	})
	run(state.SubsystemRoles, func() error {
		for _, problem := range status.CatalogProblems(s, revision) {
			report.Add(state.SubsystemRoles, problem)
		}
		report.Add(state.SubsystemRoles, status.CatalogSupport(s))
		return health.InvalidSpec(validation.Catalog(&cluster.Spec))
	})

	applyService := aliases.forServices(sources)
	run(state.SubsystemServices, func() error { return syncServices(ctx, s, o.services, applyService) })
	run(state.SubsystemIngress, func() error { return syncIngress(ctx, cluster, o.ingresses) })
	run(state.SubsystemBudget, func() error { return syncBudget(ctx, s, o.budgets) })

	racks := produce(ctx, report, state.SubsystemRacks, syncedRacks{plan: plan}, func() (syncedRacks, health.Problem, error) {
		return c.syncRacks(ctx, plan, branch, o.workload, o.missingForPods(s), report)
	})
	claims := produce(ctx, report, state.SubsystemStorage, nil, func() (state.ClaimUpdates, health.Problem, error) {
		updates, err := c.syncStorage(ctx, s, racks, o.claims, report)
		return updates, health.Problem{}, err
	})
	run(state.SubsystemPods, func() error { return c.syncPods(ctx, racks, claims, o.workload, o.accounts) })
	run(state.SubsystemRollout, func() error {
		return c.syncRollout(ctx, racks, o.workload, o.claims, &kept.primaryCall, report)
	})
	upgrade := produce(ctx, report, state.SubsystemUpgrade, cluster.Status.Upgrade,
		func() (*v1alpha1.UpgradeStatus, health.Problem, error) {
			next, err := c.syncUpgrade(ctx, racks.plan, o.pods, report)
			return next, health.Problem{}, err
		})

	run(state.SubsystemBackup, func() error { return checkBackups(s, sources, report) })
	run(state.SubsystemSecondBackup, func() error { return checkSecondBackup(s, sources, report) })
	drill := produce(ctx, report, state.SubsystemDrill, nil, func() (state.DrillOutcomes, health.Problem, error) {
		outcome, err := syncDrill(ctx, s, o.statefulSets, o.pods, report)
		return outcome, health.Problem{}, err
	})
	run(state.SubsystemDumps, func() error { return checkDumps(s, report) })
	reconcile.RunSync(ctx, report, state.SubsystemPooler, func() (health.Problem, error) {
		return c.syncPoolers(ctx, s, keys, trust, o.secrets, o.poolers, applyService, report)
	})
	// Tenants may not be allowed to learn that the selector is invalid, so the cluster's owner is told.
	run(state.SubsystemTenants, func() error { return health.InvalidSpec(validation.Tenants(&cluster.Spec)) })
	run(state.SubsystemMetadata, func() error { return c.syncMetadata(ctx, cluster, o.claims, o.poolers) })
	reconcile.RunSync(ctx, report, state.SubsystemRetention, func() (health.Problem, error) {
		return syncRetention(ctx, cluster, o.claims, o.secrets, o.leases)
	})

	podMonitor := produce(ctx, report, state.SubsystemMonitoring, nil, func() (*health.Problem, health.Problem, error) {
		return c.podMonitors.Sync(ctx, o.owner, scraping.OfCluster(cluster), report, s.Now), health.Problem{}, nil
	})

	if keys != nil {
		c.setProbeTargets(cache.MetaObjectToName(cluster), &kept.probes, probeTargets(s), keys.Token)
	}
	return racks.plan, status.Results{
		ConfigRevision: revision, Claims: claims, Upgrade: upgrade, Drill: drill, Queries: queries, PodMonitor: podMonitor,
		Aliases: aliases.problem(o), Branch: branch.status,
	}
}

// produce runs a subsystem that has a result for later ones. If it panics, the result is fallback.
func produce[T any](ctx context.Context, report *health.Report, subsystem string, fallback T,
	sync func() (T, health.Problem, error)) T {
	result := fallback
	reconcile.RunSync(ctx, report, subsystem, func() (problem health.Problem, err error) {
		result, problem, err = sync()
		return problem, err
	})
	return result
}

// awaitObject is the wait of a subsystem that needs an object which an earlier one failed to provide. That one has
// reported why. If it has reported nothing, the cause was only a stale cache, and the wait is not worth showing.
func awaitObject(report *health.Report, object string) health.Problem {
	if report.Settled() {
		return health.Problem{}
	}
	return health.Waiting(v1alpha1.ReasonWaitingForObject, "%s must be in place first", object)
}
