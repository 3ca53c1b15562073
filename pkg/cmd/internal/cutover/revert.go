package cutover

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/cutover/source"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

var errTooLate = errors.New("the cluster has left its source meanwhile")

func (c *Cutover) revert(ctx context.Context, o *observed) error {
	var err error
	if o.hasLeft() {
		err = c.goBack(ctx, o)
	} else {
		err = c.callOff(ctx)
	}
	if errors.Is(err, errTooLate) {
		// Both ways stay open.
		err = errors.Join(err, c.advance(ctx, c.progress.in(switching), change{spec: c.progress.followingSpec(o.cluster, false)}))
	}
	if err != nil {
		return fmt.Errorf("%w. Run this command again", err)
	}
	return nil
}

// resumeIfCalledOff is for a run that another has overtaken. If that one has called the cutover off, this one may have
// paused or stopped the source once more since.
func (c *Cutover) resumeIfCalledOff(ctx context.Context) error {
	cluster, err := c.cluster(ctx)
	if err != nil {
		return err
	}
	stored, err := progressOf(cluster)
	undone := follows(cluster) && (stored.Phase == notBegun || stored.Phase == reverting)
	if err != nil || !undone || c.progress.Source == nil {
		return err
	}
	return c.Manager(c.progress.Source).Resume(ctx)
}

// callOff undoes a cutover that has not come as far as the promotion.
func (c *Cutover) callOff(ctx context.Context) error {
	cluster, err := c.cluster(ctx)
	if err != nil {
		return err
	}
	// The answer to the last change may have been lost.
	before, err := progressOf(cluster)
	if err != nil {
		return err
	}
	if before.Phase == notBegun {
		return c.resumeIfCalledOff(ctx)
	}
	c.progress = before
	if before.Phase == switching || before.Phase == complete {
		return errTooLate
	}
	edit := change{}
	if !follows(cluster) {
		edit.spec = before.followingSpec(cluster, true)
	}
	// The CRD refuses spec.standby once the status shows the promotion.
	errEdit := c.advance(ctx, before.in(reverting), edit)
	if errEdit != nil && !apierrors.IsInvalid(errEdit) {
		return errEdit
	}
	asked := before.Phase == promoting || before.Phase == reverting
	if asked && c.leavesWithin(ctx, c.Withdrawal) {
		return errTooLate
	}
	if errEdit != nil {
		return errEdit
	}
	if err := c.restartSource(ctx); err != nil {
		return err
	}
	if asked {
		if err := source.Await(ctx, c.Slowly, c.checkFollowsAgain); err != nil {
			return err
		}
	}
	return c.advance(ctx, progress{}, change{})
}

// checkFollowsAgain passes once the agents have dropped the request to leave the source.
func (c *Cutover) checkFollowsAgain(ctx context.Context) (final bool, _ error) {
	cluster, errCluster := c.cluster(ctx)
	record, errRecord := c.record(ctx)
	switch err := errors.Join(errCluster, errRecord); {
	case err != nil:
		return false, err
	case hasLeft(cluster, record):
		return true, errTooLate
	}
	following := importOf(cluster).Phase == v1alpha1.ImportFollowing
	if !isImport(cluster) {
		status, err := c.leaderStatus(ctx)
		if err != nil {
			return false, err
		}
		// A leader that has its proof stops measuring the lag.
		following = status.Lag != nil && status.Report.Standby.Promotion.Blocker == ""
	}
	if !following {
		return false, fmt.Errorf("the source has its clients, but %s is still about to leave it", c.Name)
	}
	return true, nil
}

// leavesWithin looks once more after the limit, however slow the API server is.
func (c *Cutover) leavesWithin(ctx context.Context, limit time.Duration) bool {
	end := time.Now().Add(limit)
	return nil == source.Await(ctx, c.Quickly, func(ctx context.Context) (final bool, _ error) {
		final = time.Now().After(end)
		cluster, errCluster := c.cluster(ctx)
		record, errRecord := c.record(ctx)
		if err := errors.Join(errCluster, errRecord); err != nil || hasLeft(cluster, record) {
			return final, err
		}
		return final, errors.New("it still follows")
	})
}

// goBack undoes a cutover after the promotion. The two clusters never take writes at the same time.
func (c *Cutover) goBack(ctx context.Context, o *observed) error {
	spec := c.progress.followingSpec(o.cluster, false)
	spec["hibernated"] = true
	if err := c.advance(ctx, c.progress.in(reverting), change{spec: spec}); err != nil {
		return err
	}
	c.Say("Hibernating " + c.Name + ".")
	members := metav1.ListOptions{LabelSelector: labels.Set(naming.MemberSelector(c.Name)).String()}
	err := await(ctx, c.Slowly, func(ctx context.Context) error {
		pods, err := c.Core.Pods(c.Namespace).List(ctx, members)
		if err == nil && len(pods.Items) > 0 {
			return fmt.Errorf("pod %s is still there", pods.Items[0].Name)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, service := range takenServices(o.cluster, o.services) {
		if err := c.giveBack(ctx, service.Name); err != nil {
			return err
		}
		c.Say("Gave back Service " + service.Name + ".")
	}
	if err := c.restartSource(ctx); err != nil {
		return err
	}
	return c.advance(ctx, progress{}, change{})
}

func (c *Cutover) restartSource(ctx context.Context) error {
	old := c.progress.Source
	if old == nil {
		return nil
	}
	c.Say("Ending the pause of " + old.String() + ", which starts whatever was shut down.")
	if err := c.Manager(old).Resume(ctx); err != nil {
		return fmt.Errorf("the source may still be down: %w", err)
	}
	return nil
}
