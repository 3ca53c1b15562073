package cutover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/cutover/source"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// observed is all that a plan is made from.
type observed struct {
	cluster  *v1alpha1.PGCluster
	record   consensus.Record
	progress progress
	operator inspect.OperatorState
	// services and pods are all of the namespace. There are no pods if the user may not list them.
	services []corev1.Service
	pods     []corev1.Pod

	// source is nil unless it is to be shut down, or has been.
	source *source.Cluster
	// sourceFacts and ownFacts are what the source's primary and the cluster's leader say, before a cutover begins.
	sourceFacts, ownFacts source.Facts
	unlogged              []postgres.Unlogged
	// sourceResource is its operator's resource, if it has one, before a cutover begins.
	sourceResource metav1.Object
	// sourceGone is set if a source that was shut down has been deleted. Otherwise notDown says if it has not stayed down.
	sourceGone bool
	notDown    error
	// failures are the checks that have failed.
	failures []error
}

func (o *observed) hasLeft() bool { return hasLeft(o.cluster, o.record) }

func (o *observed) check(err error) {
	if err != nil {
		o.failures = append(o.failures, err)
	}
}

// Plan looks at the cluster and its source, and changes nothing.
func (c *Cutover) Plan(ctx context.Context) (*Plan, error) {
	o, err := c.observe(ctx)
	if err != nil {
		return nil, err
	}
	c.progress = o.progress
	switch {
	case o.progress.Phase == notBegun && !c.Revert && !o.hasLeft() && len(clusterBlockers(o)) == 0:
		c.checkBeginning(ctx, o)
	case o.progress.Checkpoint != 0:
		o.sourceGone, o.notDown = c.checkStillDown(ctx, o.progress)
	}
	if !c.Revert && o.progress.Phase != complete {
		for _, service := range heldServices(o.cluster, o.services) {
			o.check(c.checkTakeOver(ctx, service.Name))
		}
		o.check(c.restartOldPoolers(ctx, o, metav1.DryRunAll))
	}
	return makePlan(o, c.Options), nil
}

func (c *Cutover) observe(ctx context.Context) (o *observed, err error) {
	o = &observed{operator: c.Operator(ctx)}
	if o.cluster, err = c.cluster(ctx); apierrors.IsNotFound(err) {
		return nil, c.suggestCluster(ctx, err)
	} else if err != nil {
		return nil, err
	}
	if o.record, err = c.record(ctx); err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	if o.progress, err = progressOf(o.cluster); err != nil {
		return nil, err
	}
	services, err := c.Core.Services(c.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	o.services, o.source = services.Items, o.progress.Source
	pods, err := c.Core.Pods(c.Namespace).List(ctx, metav1.ListOptions{})
	if err == nil {
		o.pods = pods.Items
	} else if !apierrors.IsForbidden(err) {
		return nil, err
	}
	return o, nil
}

// suggestCluster is for a user who has given the old cluster's name. It returns missing if it has no suggestion.
func (c *Cutover) suggestCluster(ctx context.Context, missing error) error {
	list, err := c.Clusters.List(ctx, metav1.ListOptions{})
	if err != nil {
		return missing
	}
	var names []string
	for _, cluster := range list.Items {
		if follows(&cluster) {
			names = append(names, cluster.Name)
		}
	}
	if len(names) == 0 {
		return missing
	}
	return fmt.Errorf("namespace %s has no PGCluster %s. Name the new cluster, which follows the source: %s",
		c.Namespace, c.Name, strings.Join(names, " or "))
}

// checkBeginning finds the source, and tries each change as a dry run.
func (c *Cutover) checkBeginning(ctx context.Context, o *observed) {
	o.check(c.patchCluster(ctx, progress{}, change{spec: progress{}.followingSpec(o.cluster, false)}, metav1.DryRunAll))
	standby := o.cluster.Spec.Standby
	if standby == nil {
		return
	}
	var err error
	leader := c.leaderServer(o.record)
	if o.ownFacts, err = c.Describe(ctx, leader); err == nil {
		o.unlogged, err = c.Unlogged(ctx, leader)
	}
	o.check(err)
	if standby.Server == nil || !c.StopSource {
		return
	}
	if o.source, o.sourceFacts, err = c.Find(ctx, c.follower(standby, o.record)); err != nil {
		o.check(fmt.Errorf("looking for the source: %w. To stop its writers yourself, add --stop-source=false", err))
	}
	if o.source != nil {
		o.check(c.Manager(o.source).Check(ctx))
		o.check(c.checkCanStop(ctx, o.source, o.sourceFacts))
		o.check(c.checkAgent(ctx, leader.Pod))
		_, err := c.Control(ctx, o.source.Primary)
		o.check(err)
		o.sourceResource, err = c.Manager(o.source).Resource(ctx)
		o.check(err)
	}
}

func (c *Cutover) follower(standby *v1alpha1.Standby, record consensus.Record) source.Follower {
	return source.Follower{
		Namespace: c.Namespace, Host: standby.Server.Host, SystemID: record.SystemID,
		ApplicationName: agentapi.NameAtSource(record.Primary.ID),
	}
}

// checkAgent refuses an agent of v0.1.0, which would not take a shutdown as proof.
func (c *Cutover) checkAgent(ctx context.Context, member string) error {
	status, err := c.AgentStatus(ctx, member)
	if err == nil && status.Replayed == 0 {
		return fmt.Errorf("the agent of %s is of an earlier release. Run: howdah restart %s -n %s", member, c.Name, c.Namespace)
	}
	return err
}

var errStarted = errors.New("its primary has been started since the shutdown")

// checkStillDown fails unless the source has written nothing since its shutdown, and will not.
func (c *Cutover) checkStillDown(ctx context.Context, p progress) (gone bool, _ error) {
	errPause := c.Manager(p.Source).CheckStaysDown(ctx)
	// A pod can outlast the object that held the pause, and is then started again.
	control, err := c.Control(ctx, p.Source.Primary)
	if err == nil && (!isShutDown(control) || consensus.LSN(control.Checkpoint) != p.Checkpoint) {
		return false, errStarted
	}
	return apierrors.IsNotFound(errPause), cmp.Or(errPause, err)
}
