package cutover

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/cutover/source"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi/agentmeta"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// lastStepsTimeout is for the steps that are taken even after a timeout or an interrupt, since clients have no server
// until then: starting the source again, or else pointing the Services at the promoted cluster.
const lastStepsTimeout = 2 * time.Minute

// sourceCheckTimeout is how long a source that was shut down may fail to show that it still is.
const sourceCheckTimeout = 15 * time.Second

// Run carries out a plan that has no blockers. If it fails or ctx ends before the promotion, it undoes what it did.
func (c *Cutover) Run(ctx context.Context, plan *Plan) error {
	o := plan.observed
	if c.Revert {
		return c.revert(ctx, o)
	}
	var stopped time.Time
	var failure error
	if !o.hasLeft() {
		stopped, failure = c.promote(ctx, o)
	}
	// Which request an interrupt has cut short is of no interest.
	if errors.Is(ctx.Err(), context.Canceled) && (errors.Is(failure, context.Canceled) || errors.Is(failure, context.Cause(ctx))) {
		failure = errors.New("interrupted")
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastStepsTimeout)
	defer cancel()
	if errors.Is(failure, errOtherRun) {
		return errors.Join(failure, c.resumeIfCalledOff(ctx))
	}
	if failure != nil {
		switch err := c.callOff(ctx); {
		case err == nil:
			return calledOff(failure, o)
		case !errors.Is(err, errTooLate):
			return fmt.Errorf("%w. Calling the cutover off has failed too: %w. Run this command again, or with --revert", failure, err)
		}
	}
	if err := c.switchClients(ctx, o, stopped); err != nil {
		return fmt.Errorf("%s has left its source, but: %w. Run this command again", c.Name, err)
	}
	return nil
}

func calledOff(failure error, o *observed) error {
	err := fmt.Errorf("%w. The cutover is called off: %s follows its source as before", failure, o.cluster.Name)
	if o.source == nil {
		return fmt.Errorf("%w. %s", err, strings.TrimSuffix(writableStep(o), "."))
	}
	return err
}

// promote returns once the cluster has left its source. stopped is when this run began to shut that down, if it did.
func (c *Cutover) promote(ctx context.Context, o *observed) (stopped time.Time, err error) {
	if c.progress.Phase == notBegun {
		first, edit := progress{UID: o.cluster.UID, Phase: pausing, Standby: o.cluster.Spec.Standby, Source: o.source}, change{}
		if o.source == nil {
			first.Phase, edit.spec = promoting, first.followingSpec(o.cluster, false)
		}
		if err := c.advance(ctx, first, edit); err != nil {
			return stopped, err
		}
	}
	if c.progress.Source == nil {
		return stopped, c.awaitPromotion(ctx, c.Quickly*4)
	}
	if c.progress.Phase == pausing {
		if err := c.prepareShutdown(ctx); err != nil {
			return stopped, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, c.StopTimeout)
	defer cancel()
	if c.progress.Phase == stopping {
		if o.progress.Phase != stopping {
			stopped = time.Now()
		}
		if err := c.shutDownSource(ctx, o.cluster); err != nil {
			return stopped, err
		}
	} else if o.notDown != nil && !o.sourceGone {
		return stopped, fmt.Errorf("the source has not stayed down: %w", o.notDown)
	}
	return stopped, c.awaitPromotion(ctx, c.Quickly)
}

// awaitPromotion also says what the promotion waits for, each time that changes.
func (c *Cutover) awaitPromotion(ctx context.Context, interval time.Duration) error {
	var said string
	return source.Await(ctx, interval, func(ctx context.Context) (final bool, _ error) {
		cluster, errCluster := c.cluster(ctx)
		record, errRecord := c.record(ctx)
		switch err := errors.Join(errCluster, errRecord); {
		case err != nil:
			return false, err
		case hasLeft(cluster, record):
			return true, nil
		case follows(cluster):
			return true, errors.New("someone has undone the edit of the spec. If that is Flux or Argo CD, suspend it")
		}
		wait := c.describeWait(ctx, cluster, record)
		if wait == "" {
			return false, errors.New("the promotion has not happened in time")
		}
		if wait != said {
			said = wait
			c.Say(sentence(wait))
		}
		return false, errors.New("gave up. " + strings.TrimSuffix(sentence(wait), "."))
	})
}

// describeWait is empty while nothing is known to hold the promotion up.
func (c *Cutover) describeWait(ctx context.Context, cluster *v1alpha1.PGCluster, record consensus.Record) string {
	if imported := importOf(cluster); isImport(cluster) {
		switch {
		case imported.Problem != nil:
			return imported.Problem.Message
		case imported.Phase == v1alpha1.ImportFinishing:
			return imported.Message
		}
		return ""
	}
	// A source that has been shut down is silent until the leader has asked it once more, which is no news.
	report, err := c.report(ctx, record.Primary.Member)
	if wait := report.Standby.Promotion; err == nil && wait.Blocker != "" && (c.progress.Source == nil || wait.Overdue) {
		return "Waiting, since " + report.Standby.DescribeBlocker()
	}
	return ""
}

func (c *Cutover) report(ctx context.Context, member string) (agentapi.Report, error) {
	pod, err := c.Core.Pods(c.Namespace).Get(ctx, member, metav1.GetOptions{})
	if err != nil {
		return agentapi.Report{}, err
	}
	report, err := agentmeta.ReportOf(pod)
	if report == nil {
		return agentapi.Report{}, errors.Join(err, fmt.Errorf("%s has not reported", member))
	}
	return *report, nil
}

// switchClients does not wait for the new primary first, since a change of a Service takes about as long to reach the nodes.
func (c *Cutover) switchClients(ctx context.Context, o *observed, stopped time.Time) error {
	next := c.progress.in(switching)
	next.UID = o.cluster.UID
	// The edit is made again, in case it was undone too late to have an effect.
	edit := change{spec: next.followingSpec(o.cluster, false)}
	if err := c.advanceUntilStored(ctx, next, edit); err != nil {
		return err
	}
	if err := c.checkNoLaterWrites(ctx); err != nil {
		return err
	}
	var group errgroup.Group
	for _, alias := range o.cluster.Spec.Expose.Aliases {
		group.Go(func() error {
			return await(ctx, c.Quickly, func(ctx context.Context) error {
				if err := c.takeOver(ctx, alias.Name); err != nil {
					return err
				}
				return c.checkLeadsHere(ctx, alias.Name)
			})
		})
	}
	c.Say(c.Name + " has all of the source's commits, and has left it.")
	if err := group.Wait(); err != nil {
		return err
	}
	if held := heldServices(o.cluster, o.services); len(held) > 0 {
		c.Say("Pointed " + describeServices(held) + " at " + c.Name + ".")
	}
	if next.Checkpoint == 0 {
		if err := c.awaitRoutes(ctx, o.cluster.Spec.Expose.Aliases); err != nil {
			return err
		}
	}
	if err := c.restartOldPoolers(ctx, o); err != nil {
		return err
	}
	if err := await(ctx, c.Quickly, c.checkWritable); err != nil {
		return err
	}
	if stopped.IsZero() {
		c.Say(c.Name + " takes writes.")
	} else {
		c.Say(fmt.Sprintf("%s takes writes, %.1f s after the source was told to stop.", c.Name, time.Since(stopped).Seconds()))
	}
	if next.Source != nil && !o.sourceGone {
		if err := c.Manager(next.Source).StopStandbys(ctx); err != nil {
			return fmt.Errorf("shutting down the source's standbys: %w", err)
		}
	}
	if err := c.checkNoLaterWrites(ctx); err != nil {
		return err
	}
	return c.advanceUntilStored(ctx, next.in(complete), change{})
}

// checkNoLaterWrites fails if a source that was shut down has been started again, or if that cannot be ruled out. Its
// clients would have commits that are not here.
func (c *Cutover) checkNoLaterWrites(ctx context.Context) error {
	if c.progress.Checkpoint == 0 || c.AcceptDataLoss {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, sourceCheckTimeout)
	defer cancel()
	err := source.Await(ctx, c.Slowly, func(ctx context.Context) (final bool, _ error) {
		gone, err := c.checkStillDown(ctx, c.progress)
		if gone {
			return true, nil
		}
		return errors.Is(err, errStarted), err
	})
	if err != nil {
		return fmt.Errorf("the source may have taken writes since its shutdown: %w", err)
	}
	return nil
}

// advanceUntilStored rides out a failure of the API server.
func (c *Cutover) advanceUntilStored(ctx context.Context, next progress, edit change) error {
	return source.Await(ctx, c.Slowly, func(ctx context.Context) (bool, error) {
		err := c.advance(ctx, next, edit)
		return errors.Is(err, errOtherRun), err
	})
}

func (c *Cutover) checkWritable(ctx context.Context) error {
	record, err := c.record(ctx)
	if err != nil {
		return err
	}
	if record.Open {
		return errors.New("the election of its primary is still open")
	}
	report, err := c.report(ctx, record.Primary.Member)
	if err == nil && (report.Term != record.Term || !report.Writable || !report.Serving) {
		return fmt.Errorf("its primary, %s, takes no writes yet", record.Primary.Member)
	}
	return err
}
