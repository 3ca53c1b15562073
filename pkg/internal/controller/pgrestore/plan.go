package pgrestore

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

const (
	maxAttempts = 3
	// maxTenantRestores is how many of its tenants' restores a cluster runs at once. Its owner's never wait for those of
	// other databases.
	maxTenantRestores = 2
	// percentStep bounds the writes of status for one restore.
	percentStep = 5
	// usualStart is how long a pod may take to start before status says why. Every pod first waits for its volume.
	usualStart = 20 * time.Second
	mebibyte   = 1 << 20
)

// plan is what one sync does.
type plan struct {
	updates []update
	remove  []*corev1.Pod
	questions
}

type update struct {
	restore *v1alpha1.PGRestore
	status  v1alpha1.PGRestoreStatus
	// pod is created by the sync after the one that has counted its attempt.
	pod *corev1.Pod
	// withheld is a cause that a tenant's status leaves out, for the cluster's owner.
	withheld string
}

// planner makes a plan, one restore after another.
type planner struct {
	*state
	plan
	// busy has, by database, the restore whose turn it is.
	busy    map[string]*v1alpha1.PGRestore
	tenants int
	// claimed are the names of the pods that a restore still needs.
	claimed []string
}

func (s *state) makePlan() plan {
	p := &planner{state: s, busy: map[string]*v1alpha1.PGRestore{}, plan: plan{questions: questions{
		plans: map[string]agentapi.PartialRestore{}, ended: map[types.UID]*agentapi.PartialRestore{},
	}}}
	// A restore that has begun keeps its turn.
	restores := slices.Clone(s.restores)
	slices.SortStableFunc(restores, func(a, b *v1alpha1.PGRestore) int {
		return cmp.Compare(min(b.Status.Attempts, 1), min(a.Status.Attempts, 1))
	})
	for _, restore := range restores {
		p.updates = append(p.updates, p.advance(restore))
	}
	// A pod is the only sign that there may be something to drop, so it goes last.
	for _, name := range slices.Sorted(maps.Keys(s.pods)) {
		pod := s.pods[name]
		_, closed := s.answers.closed[pod.UID]
		switch {
		case slices.Contains(p.claimed, name):
		case !closed && !s.blocker.Exists():
			p.ended[pod.UID] = nil
		case pod.DeletionTimestamp == nil && (closed || s.cluster == nil || s.cluster.Spec.Hibernated):
			p.remove = append(p.remove, pod)
		}
	}
	return p.plan
}

func (p *planner) advance(restore *v1alpha1.PGRestore) update {
	u := update{restore: restore, status: restore.Status}
	running := restore.Status.Phase == v1alpha1.RestoreRunning
	switch {
	case running && p.cluster == nil:
		// It must not go on in a later cluster or tenant of the same name.
		return p.failed(u, v1alpha1.ReasonRestoreFailed, "The restore was stopped, and whether it had taken effect is not known: "+p.blocker.Message)
	case running:
		p.claimed = append(p.claimed, naming.RestorePod(p.cluster.Name, string(restore.UID), restore.Status.Attempts))
	case restore.Labels[naming.LabelVeleroRestore] != "":
		return p.failed(u, v1alpha1.ReasonRestoreRefused,
			"Velero restored this object, so it is not carried out again. To restore now, create another PGRestore")
	}
	if p.blocker.Exists() {
		if running {
			// Only a primary can tell whether the attempt has taken effect.
			return p.waiting(u, p.blocker.WithoutDeadline())
		}
		return p.waiting(u, p.blocker)
	}
	request, err := requestOf(restore, p.cluster)
	if err != nil {
		return p.failed(u, v1alpha1.ReasonInvalidSpec, err.Error())
	}
	if ahead := p.busy[request.Database]; ahead != nil && !running {
		return p.waiting(u, health.Waiting(v1alpha1.ReasonRestoreQueued,
			"A database has one restore at a time, and PGRestore %s/%s comes first", ahead.Namespace, ahead.Name).WithoutDeadline())
	}
	if request.Tenant != "" {
		if p.tenants >= maxTenantRestores && !running {
			return p.waiting(u, health.Waiting(v1alpha1.ReasonRestoreQueued,
				"A cluster runs %d of its tenants' restores at a time, and others come first", maxTenantRestores).WithoutDeadline())
		}
		p.tenants++
	}
	p.busy[request.Database] = restore
	if running {
		return p.follow(u, request)
	}
	return p.start(u, request)
}

// start begins an attempt, once the primary has checked the request.
func (p *planner) start(u update, request agentapi.PartialRestore) update {
	if p.cluster.Spec.Backup == nil {
		return p.failed(u, v1alpha1.ReasonRestoreRefused, fmt.Sprintf("PGCluster %s has no spec.backup, which every restore needs", p.cluster.Name))
	}
	// With no archive named, that of an earlier cluster of this name might be chosen.
	if request.Archive == "" && request.Dump == "" && request.FromCopy == "" {
		return p.waiting(u, health.Waiting(v1alpha1.ReasonClusterNotReady, "PGCluster %s has no archive yet", p.cluster.Name))
	}
	name := naming.RestorePod(p.cluster.Name, string(u.restore.UID), u.status.Attempts+1)
	p.plans[name] = request
	outcome, answered := p.answers.plans[name]
	switch plan := outcome.Value; {
	case !answered && u.status.Phase != "":
		return u
	case !answered:
		return p.waiting(u, health.Waiting(v1alpha1.ReasonRestoring, "The primary is checking the request"))
	case outcome.Err != nil:
		return p.waiting(p.callFailure(u, outcome.Err))
	case plan.Done != nil && u.status.Attempts == 0:
		u.status.Warnings = []string{"A PGRestore with this name and spec has been carried out before, so nothing was done. " +
			"To restore again, choose another name"}
		return p.completed(u, subjectOf(request)+" was restored before")
	case plan.Done != nil:
		u.status.CopyName = plan.Done.CopyName
		return p.completed(u, describeResult(request, plan.Done.CopyName))
	case plan.Failure != nil:
		return p.refused(u, plan.Failure)
	}
	u.status.Attempts++
	u.status.Phase, u.status.StartTime = v1alpha1.RestoreRunning, cmp.Or(u.status.StartTime, ptr.To(metav1.NewTime(p.now).Rfc3339Copy()))
	if bytes := outcome.Value.ScratchBytes; bytes > 0 {
		// The size is an estimate, and may be why the last attempt failed.
		u.status.ScratchSize = resource.NewQuantity(bytes<<(u.status.Attempts-1), resource.BinarySI)
	}
	return p.waiting(u, startingPod(name, p.cluster, ""))
}

// follow watches the attempt that runs. A pod that has been deleted is made again: a new one has a new ticket.
func (p *planner) follow(u update, request agentapi.PartialRestore) update {
	pod := p.pods[naming.RestorePod(p.cluster.Name, string(u.restore.UID), u.status.Attempts)]
	if pod == nil {
		u.status.Step, u.status.PercentDone = "", 0
		u.pod = resources.RestorePod(p.cluster, p.template, p.primary, u.restore, request)
		return p.waiting(u, startingPod(u.pod.Name, p.cluster, ""))
	}
	result := p.resultOf(pod)
	if result == nil {
		p.admitted = append(p.admitted, string(pod.UID))
		return p.showProgress(u, request, pod)
	}
	closed, isClosed := p.answers.closed[pod.UID]
	if !isClosed {
		p.ended[pod.UID] = &request
		if p.answers.err == nil {
			return u
		}
		u, problem := p.callFailure(u, p.answers.err)
		return p.waiting(u, problem.WithoutDeadline())
	}

	if closed.leftover {
		u.status.Warnings = append(slices.Clip(u.status.Warnings), fmt.Sprintf("The role %s, and its database or schema, could not be "+
			"dropped. The next restore tries again. The primary's log has the cause", naming.RestoreStaging(string(pod.UID))))
	}
	if closed.effect != nil {
		return p.succeeded(u, request, *result, closed)
	}
	failure := cmp.Or(result.Failure, interrupted("its result was lost in a failover"))
	if failure.Kind != agentapi.PartialInterrupted {
		return p.refused(u, failure)
	}
	u, cause := withhold(u, failure.Message)
	if u.status.Attempts >= maxAttempts {
		return p.failed(u, v1alpha1.ReasonRestoreFailed, fmt.Sprintf("All %d attempts failed, and nothing was changed. The last: %s", maxAttempts, cause))
	}
	u.status.Phase, u.status.Step, u.status.PercentDone = v1alpha1.RestorePending, "", 0
	return p.waiting(u, health.Waiting(v1alpha1.ReasonRestoreRetrying, "Attempt %d failed, and another will follow: %s", u.status.Attempts, cause))
}

func startingPod(name string, cluster *v1alpha1.PGCluster, cause string) health.Problem {
	message := strings.TrimSuffix(fmt.Sprintf("Pod %s is starting in namespace %s: %s", name, cluster.Namespace, cause), ": ")
	return health.Waiting(v1alpha1.ReasonRestoring, "%s", message).WithoutDeadline()
}

func (p *planner) showProgress(u update, request agentapi.PartialRestore, pod *corev1.Pod) update {
	if mainContainer(pod).Running == nil {
		// A tenant is not told of nodes and images.
		if request.Tenant != "" || p.now.Sub(pod.CreationTimestamp.Time) < usualStart {
			return p.waiting(u, startingPod(pod.Name, p.cluster, ""))
		}
		return p.waiting(u, startingPod(pod.Name, p.cluster, whyNotRunning(pod)))
	}
	if progress := p.answers.progress[string(pod.UID)]; progress.Step != "" {
		u.status.Step, u.status.PercentDone = v1alpha1.RestoreStep(progress.Step), progress.Percent/percentStep*percentStep
	}
	if p.answers.err != nil {
		u, problem := p.callFailure(u, p.answers.err)
		return p.waiting(u, problem.WithoutDeadline())
	}
	return p.waiting(u, health.Waiting(v1alpha1.ReasonRestoring, "%s is being restored", subjectOf(request)).WithoutDeadline())
}

func (p *planner) succeeded(u update, request agentapi.PartialRestore, result agentapi.PartialResult, closed closedPod) update {
	u.status.CopyName, u.status.SourceID = closed.effect.CopyName, result.Source
	if result.ScratchBytes > 0 {
		u.status.ScratchUsed = resource.NewQuantity((result.ScratchBytes+mebibyte-1)/mebibyte*mebibyte, resource.BinarySI)
	}
	if !result.LastCommit.IsZero() {
		u.status.LastCommitTime = ptr.To(metav1.NewTime(result.LastCommit).Rfc3339Copy())
	}
	u.status.Warnings = slices.Concat(u.status.Warnings, result.Warnings)
	if result.Failure != nil {
		u.status.Warnings = append(u.status.Warnings, "The restore's pod was lost after it had done its work, and any warnings with it")
	}
	if len(closed.stale) > 0 {
		u.status.Warnings = append(u.status.Warnings, fmt.Sprintf("Sessions that were open on %s may still read the database that was "+
			"replaced. Have those clients connect again", strings.Join(closed.stale, " and ")))
	}
	return p.completed(u, describeResult(request, closed.effect.CopyName))
}

func describeResult(request agentapi.PartialRestore, copyName string) string {
	switch subject := subjectOf(request); {
	case copyName == "" || copyName == cmp.Or(request.Table, request.Database):
		return subject + " is restored"
	case request.Replace:
		return fmt.Sprintf("%s is replaced. What had that name is kept as %s", subject, copyName)
	default:
		return fmt.Sprintf("%s is restored as %s", subject, copyName)
	}
}

func (p *planner) refused(u update, failure *agentapi.PartialFailure) update {
	reason := v1alpha1.ReasonRestoreRefused
	if failure.Kind == agentapi.PartialNoSpace {
		reason = v1alpha1.ReasonInsufficientSpace
	}
	return p.failed(u, reason, "Nothing was restored: "+health.Clip(failure.Message, 1024))
}

func (p *planner) callFailure(u update, err error) (update, health.Problem) {
	const reason = v1alpha1.ReasonAgentUnreachable
	if isTooOld(err) {
		return u, health.Waiting(reason, "The primary's agent is too old for this. The cluster's owner must run: howdah restart %s", p.cluster.Name)
	}
	if refused, ok := errors.AsType[*agentapi.RefusedError](err); ok {
		u, cause := withhold(u, refused.Message)
		return u, health.Waiting(reason, "The primary cannot go on: %s", cause)
	}
	return u, health.Waiting(reason, "The operator gets no answer from the agent of %s on port %d. Check the namespace's network policies",
		p.primary.Name, naming.PortAgent)
}

// withhold keeps from a tenant a cause that may be about the repository, or about another tenant.
func withhold(u update, cause string) (update, string) {
	cause = health.Clip(cause, 1024)
	if u.restore.Spec.DatabaseRef == nil {
		return u, cause
	}
	u.withheld = cause
	return u, "the cluster's owner finds the cause in the events of the PGCluster"
}
