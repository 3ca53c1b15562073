package scraping

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/podmonitor"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// retry is how soon a PodMonitor that is not in place is tried again. No watch shows that its CRD has come.
const retry = 15 * time.Second

// PodMonitors are those of one controller's resources. Their CRD may be absent, so their informer starts only once a
// resource needs it, and nothing waits for it.
type PodMonitors struct {
	kind   reconcile.Kind[*podmonitor.PodMonitor]
	client podmonitor.Client
	start  func()
}

// New starts nothing. The informer, once started, ends with ctx.
func New(ctx context.Context, scope reconcile.Scope, client podmonitor.Client) PodMonitors {
	kind := reconcile.NewKind(scope, "PodMonitor", &podmonitor.PodMonitor{}, client.In, reconcile.Rules{Exact: []string{"spec"}})
	return PodMonitors{kind: kind, client: client, start: func() { scope.Informers.RunOnce(ctx, kind.Informer) }}
}

// Sync creates, updates or removes the owner's PodMonitor, and returns what keeps it from that. The result is nil if
// that is not known yet. A failure stays out of the report, and so out of Ready: a Prometheus may well be installed only
// once the databases are Ready.
func (m PodMonitors) Sync(ctx context.Context, owner *reconcile.Owner, plan Plan, report *health.Report, now time.Time,
) *health.Problem {
	// The condition stays until the PodMonitor has been removed.
	if plan.spec == nil && meta.FindStatusCondition(plan.conditions, v1alpha1.ConditionPodMonitorReady) == nil {
		return &health.Problem{}
	}
	m.start()

	err := m.apply(ctx, owner, plan)
	switch {
	case err == nil, plan.spec == nil && apierrors.IsForbidden(err): // nothing could have been created either
		return &health.Problem{}
	case health.IsTransient(err):
		report.WakeAt(now.Add(time.Second))
		return nil
	}
	report.WakeAt(now.Add(retry))
	return new(health.FromError(err))
}

func (m PodMonitors) apply(ctx context.Context, owner *reconcile.Owner, plan Plan) error {
	monitors, err := reconcile.GetObjects(ctx, m.kind, owner)
	if err != nil {
		return err
	}
	if plan.spec == nil {
		_, err := monitors.Lookup(ctx, plan.name) // the cache may not be filled
		return errors.Join(err, monitors.Prune(ctx))
	}
	if monitors.Items[plan.name] == nil {
		// A read finds that the CRD is missing, so that a resource which waits for it sends no write.
		_, err := m.client.In(owner.Object.GetNamespace()).List(ctx, metav1.ListOptions{Limit: 1})
		if apierrors.IsNotFound(err) {
			return health.Blocked(v1alpha1.ReasonPodMonitorCRDMissing, "PodMonitor %s will be created once the CRD "+
				"podmonitors.monitoring.coreos.com exists. Install Prometheus Operator, or remove spec.monitoring.podMonitor", plan.name)
		} else if err != nil {
			return err
		}
	}
	return monitors.Apply(ctx, plan.build(owner.Object.GetName()))
}
