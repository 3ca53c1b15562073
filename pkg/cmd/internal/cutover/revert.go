package cutover

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// withdrawalTime is how long a promotion that has just been called off is watched for. If it happens later still, clients
// lose nothing, since the Services stay the source's.
const withdrawalTime = 3 * time.Second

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
	calledOff := follows(cluster) && (stored.Phase == notBegun || stored.Phase == reverting)
	if err != nil || !calledOff || c.progress.Source == nil {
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
	if before.Phase == promoting || before.Phase == reverting {
		if c.leavesWithin(ctx, withdrawalTime) {
			return errTooLate
		}
	}
	if errEdit != nil {
		return errEdit
	}
	return c.restartSource(ctx)
}

func (c *Cutover) leavesWithin(ctx context.Context, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return nil == await(ctx, quickly, func(ctx context.Context) error {
		cluster, errCluster := c.cluster(ctx)
		record, errRecord := c.record(ctx)
		if err := errors.Join(errCluster, errRecord); err != nil || hasLeft(cluster, record) {
			return err
		}
		return errors.New("it still follows")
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
	err := await(ctx, slowly, func(ctx context.Context) error {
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
	return c.restartSource(ctx)
}

// restartSource is the last step of both ways back.
func (c *Cutover) restartSource(ctx context.Context) error {
	if old := c.progress.Source; old != nil {
		if err := c.Manager(old).Resume(ctx); err != nil {
			return err
		}
		c.Say("Ended the pause of " + old.String() + ", which starts whatever was shut down.")
	}
	return c.advance(ctx, progress{}, change{})
}
