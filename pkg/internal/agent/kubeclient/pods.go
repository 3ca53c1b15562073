package kubeclient

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// reportDelay merges quick changes of the report into one write, and keeps that write from delaying a failover.
const reportDelay = 200 * time.Millisecond

// podState is what agents write on a member's pod, and what Services go by.
type podState struct {
	role, report, address string
	// reads and standby are set if it has those labels, and ready if a Service that selects it would send it clients.
	reads, standby, ready bool
	// cpus is as in AllottedCPUs.
	cpus int
}

func stateOf(pod *corev1.Pod) podState {
	isReady := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
	return podState{
		role: pod.Labels[naming.LabelRole], report: pod.Annotations[naming.AnnotationReport], address: pod.Status.PodIP,
		reads: pod.Labels[naming.LabelReads] == naming.Reads, standby: pod.Labels[naming.LabelStandby] == naming.Standby,
		ready: pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, isReady),
		cpus:  allottedCPUs(pod),
	}
}

// MayHavePrimaryLabel reports whether this pod is labelled as the primary. An agent that has restarted while the API
// server is down cannot see that, and a pod that was the primary's may then have kept the label.
func (c *Client) MayHavePrimaryLabel(wasPrimary bool) bool {
	pod, known := c.pods.Get()[c.pod]
	return pod.role == naming.RolePrimary || !known && wasPrimary
}

// notePod takes a version of a pod, from a watch or from the answer to a patch. It is nil if the pod is gone.
func (c *Client) notePod(member string, pod *corev1.Pod) {
	var now, before podState
	if pod != nil {
		now = stateOf(pod)
	}
	c.pods.Update(func(pods *map[string]podState) bool {
		var known bool
		before, known = (*pods)[member]
		if known && now.endpoint() != before.endpoint() { // before SyncLabels wakes, which times its next write by this
			c.serviceChanges.Change(func(changes *serviceChanges) { *changes = changes.with(time.Now()) })
		}
		next := map[string]podState{}
		maps.Copy(next, *pods)
		if next[member] = now; pod == nil {
			delete(next, member)
		}
		*pods = next
		return now != before || !known
	})
	if now.address != before.address && now.address != "" {
		c.onAddress(member, now.address)
	}
	if now.role != before.role {
		c.wake.Raise()
	}
}

// podMetadata is a merge patch of a pod's metadata. A nil value removes its key.
type podMetadata struct {
	// UID keeps an agent that outlives its pod from writing on the next pod of that name.
	UID         string             `json:"uid,omitempty"`
	Labels      map[string]*string `json:"labels,omitempty"`
	Annotations map[string]string  `json:"annotations,omitempty"`
}

// patchPod uses the status subresource, which lets an agent change a pod's metadata but not its spec.
func (c *Client) patchPod(ctx context.Context, member string, metadata podMetadata) error {
	patch, err := json.Marshal(map[string]podMetadata{"metadata": metadata})
	if err != nil {
		return err
	}
	pod, err := write(ctx, c, &c.patchTimeout, func(ctx context.Context) (*corev1.Pod, error) {
		return c.podClient.Patch(ctx, member, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	})
	if apierrors.IsNotFound(err) {
		pod, err = nil, nil
	}
	if err == nil {
		c.notePod(member, pod)
	}
	return err
}

func (c *Client) patchLabels(ctx context.Context, member string, labels map[string]*string) error {
	metadata := podMetadata{Labels: labels}
	if member == c.pod {
		metadata.UID = c.podUID
	}
	return c.patchPod(ctx, member, metadata)
}

// SetRoles sets role labels by member, and removes those given as empty. The label of the standbys' Service goes with
// the role. It sends all patches at once.
func (c *Client) SetRoles(ctx context.Context, roles map[string]string) error {
	var patches errgroup.Group
	for member, role := range roles {
		labels := map[string]*string{naming.LabelRole: nil, naming.LabelStandby: nil}
		if role != "" {
			labels[naming.LabelRole] = &role
		}
		if role == naming.RoleStandby {
			labels[naming.LabelStandby] = new(naming.Standby)
		}
		patches.Go(func() error { return c.patchLabels(ctx, member, labels) })
	}
	return patches.Wait()
}

// roleChanges lists the labels to set so that self has the role. A primary also removes its label from other pods.
func roleChanges(self string, role consensus.Role, pods map[string]podState) map[string]string {
	changes := map[string]string{}
	if role == consensus.RoleUnchanged {
		return changes
	}
	want := map[consensus.Role]string{consensus.RolePrimary: naming.RolePrimary, consensus.RoleStandby: naming.RoleStandby}[role]
	for member, pod := range pods {
		if member == self && (pod.role != want || pod.standby != (role == consensus.RoleStandby)) {
			changes[member] = want
		} else if member != self && pod.role == naming.RolePrimary && role == consensus.RolePrimary {
			changes[member] = ""
		}
	}
	return changes
}

// SyncLabels keeps the role labels in step with the snapshot, until ctx ends.
func (c *Client) SyncLabels(ctx context.Context, snapshots snapshot.Reader) {
	c.syncPods(ctx, snapshots, "role label", 0, func(snap snapshot.Snapshot, pods map[string]podState) error {
		changes := roleChanges(c.pod, snap.Role, pods)
		if len(changes) == 0 {
			return nil
		}
		if snap.Role == consensus.RolePrimary {
			own, known := pods[c.pod]
			joining := known && own.role != naming.RolePrimary
			if !joining {
				c.AwaitEndpointSlice(ctx)
			}
			if leads, err := c.stillLeads(ctx, snap, snapshots); !leads {
				return err
			}
			if joining { // this change of the pod brings the next call, which makes the other changes
				err := c.AddToPrimaryService(ctx, c.pod)
				if err == nil {
					c.log.Info("Joined the primary's Service")
				}
				return err
			}
		}
		err := c.SetRoles(ctx, changes)
		if err == nil {
			c.log.Info("Set role labels", "labels", changes)
		}
		return err
	})
}

// stillLeads comes before a primary changes labels. One that was cut off can see its successor's labels before it learns
// of the election, and must not undo them.
func (c *Client) stillLeads(ctx context.Context, snap snapshot.Snapshot, snapshots snapshot.Reader) (bool, error) {
	_, stored, err := c.readLease(ctx)
	switch {
	case err != nil:
		return false, err
	case stored.Record.Term > snap.Status.Record.Term:
		return false, ErrRecordChanged
	}
	return snapshots.Get().Role == consensus.RolePrimary, nil
}

// SyncReport keeps the report on this pod in step with the snapshot, until ctx ends.
func (c *Client) SyncReport(ctx context.Context, snapshots snapshot.Reader) {
	c.syncPods(ctx, snapshots, "report", reportDelay, func(snap snapshot.Snapshot, pods map[string]podState) error {
		text, err := json.Marshal(snap.Report())
		pod, known := pods[c.pod]
		if err != nil || !known || pod.report == string(text) || snap.Status.Report.PodUID == "" {
			return nil
		}
		return c.patchPod(ctx, c.pod, podMetadata{UID: c.podUID, Annotations: map[string]string{naming.AnnotationReport: string(text)}})
	})
}

// AwaitReport blocks until this pod carries the report, or ctx ends.
func (c *Client) AwaitReport(ctx context.Context, report agentapi.Report) {
	text, _ := json.Marshal(report) // plain fields cannot fail
	c.pods.Await(ctx, func(pods map[string]podState) bool { return pods[c.pod].report == string(text) })
}

// syncPods calls sync whenever the snapshot or a pod changes, and again after it fails.
func (c *Client) syncPods(ctx context.Context, snapshots snapshot.Reader, what string, delay time.Duration,
	sync func(snapshot.Snapshot, map[string]podState) error,
) {
	for failing := false; ctx.Err() == nil; time.Sleep(delay) {
		snap, snapChanged := snapshots.Watch()
		pods, podsChanged := c.pods.Watch()
		var retry <-chan time.Time
		err := sync(snap, pods)
		if err != nil {
			retry = time.After(retryInterval)
			if !failing {
				c.log.Warn("Cannot write the "+what+"; retrying", "err", err)
			}
		}
		failing = err != nil
		select {
		case <-ctx.Done():
		case <-snapChanged:
		case <-podsChanged:
		case <-retry:
		}
	}
}
