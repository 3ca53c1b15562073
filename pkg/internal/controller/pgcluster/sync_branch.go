package pgcluster

import (
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// A branch's key is replaced every keyPeriod, and works for two more. So it soon stops working once the source withdraws its
// consent.
const keyPeriod = 5 * time.Minute

// branchCopy is the result of syncBranch. The zero value lets no branch copy anything.
type branchCopy struct {
	// status is nil unless the method has changed.
	status *v1alpha1.BranchStatus
	// unknown is set if an error has kept the sync from finding out the rest.
	unknown bool

	// source is nil until the member's pod may be created, and its agent may begin.
	source         *agentapi.BranchSource
	key            agentapi.BranchKey
	backup         string
	scripts        []agentapi.Script
	rebuild        []string
	fromRepository bool
}

// addTo completes the sources of a branch whose copy is being made. last is what its agent was last given.
func (b branchCopy) addTo(next *sourcesWithCredentials, last sourcesWithCredentials) {
	if b.unknown && last.Branch != nil && last.Branch.Request == next.Branch.Request {
		// One failed request must not cancel a copy that has run for hours. The key expires by itself.
		b = branchCopy{
			source: last.Branch.Source, key: last.credentials.Branch, backup: last.Branch.Backup, rebuild: last.Branch.Rebuild,
			scripts: last.Scripts, fromRepository: last.Backup.Restore != nil,
		}
	}
	next.Branch.Source, next.Branch.Backup, next.Branch.Rebuild = b.source, b.backup, b.rebuild
	next.Scripts, next.credentials.Branch = b.scripts, b.key
	if b.fromRepository {
		next.Backup.Restore = &agentapi.Restore{}
	}
}

// holdsPods reports whether it is too early for a pod, which would get an empty volume.
func (b branchCopy) holdsPods(s *state.State) bool {
	return s.Cluster.Spec.Branch != nil && s.SystemID == "" && b.source == nil
}

// syncBranch provides a branch with what it needs to copy its source. In a source, it deletes what branches no longer need.
func (c *Controller) syncBranch(ctx context.Context, s *state.State, claims claimSet, call *sourceCall) (branchCopy, health.Problem, error) {
	err := errors.Join(health.InvalidSpec(validation.Branches(s.Cluster)), c.pruneTransferClaims(ctx, s.Cluster))
	if !state.AwaitsCopy(s.Cluster) || s.SystemID != "" || s.Cluster.Spec.Hibernated {
		call.Stop()
		return branchCopy{}, health.Problem{}, err
	}
	result, problem, copyErr := c.prepareCopy(ctx, s, claims, call)
	result.unknown = copyErr != nil && result.source == nil
	if problem.Wake.IsZero() {
		problem.Wake = s.Now.Add(state.RecheckInterval) // a change of the source starts no sync of this cluster
	}
	return result, problem, errors.Join(err, copyErr)
}

func (c *Controller) prepareCopy(ctx context.Context, s *state.State, claims claimSet, call *sourceCall,
) (result branchCopy, _ health.Problem, _ error) {
	branch := s.Cluster
	source, problem, err := c.admitBranch(ctx, branch)
	if err != nil || problem.Exists() {
		return result, problem, err
	}
	switch choice := source.ChooseMethod(branch, c.claimToCopy(source.PGCluster)); {
	case choice.Method == "":
		return result, sourceNotServing(source.PGCluster), nil
	case choice != state.ChoiceOf(branch):
		return changeMethod(branch, choice), copiedBy(choice), nil
	}

	copied := source.PGCluster
	if source.MaskedCopy != "" {
		if copied, problem, err = c.maskedCopy(ctx, branch, source); copied == nil {
			return result, problem, err
		}
	}
	volume, problem, err := c.provideVolume(ctx, s, source, claims, call)
	if volume.instead.Method != "" {
		return changeMethod(branch, volume.instead), copiedBy(volume.instead), nil
	}
	if !volume.ready {
		return result, problem, err
	}

	member, backup, _ := strings.Cut(volume.backup, "/")
	result = branchCopy{
		source: &agentapi.BranchSource{Namespace: copied.Namespace, Cluster: copied.Name},
		backup: backup, scripts: source.Scripts, rebuild: source.Rebuild,
		fromRepository: state.ChoiceOf(branch).Method == v1alpha1.BranchRepository && source.HasRepositoryFor(branch),
	}
	if secret, err := c.caches.Secrets.Secrets(copied.Namespace).Get(naming.AgentSecret(copied.Name)); err == nil {
		expires := s.Now.Truncate(keyPeriod).Add(3 * keyPeriod)
		result.key = agentapi.NewBranchKey(string(secret.Data[naming.KeyToken]), state.BranchRequest(branch), expires)
	}
	if chosen := state.MemberToCopy(copied, member); chosen != nil {
		if pod, err := c.caches.Pods.Pods(copied.Namespace).Get(chosen.Name); err == nil {
			result.source.Member, result.source.Address = chosen.Name, pod.Status.PodIP
		}
	}
	return result, problem, err
}

func changeMethod(branch *v1alpha1.PGCluster, choice state.MethodChoice) branchCopy {
	status := branch.Status.Branch.DeepCopy()
	status.Method, status.Message = choice.Method, choice.Message
	return branchCopy{status: status}
}

func copiedBy(choice state.MethodChoice) health.Problem {
	return health.Waiting(v1alpha1.ReasonBranching, "The source is copied by the method %s", choice.Method)
}

// claimToCopy is that of the member to copy, or nil.
func (c *Controller) claimToCopy(source *v1alpha1.PGCluster) *corev1.PersistentVolumeClaim {
	member := state.MemberToCopy(source, "")
	if member == nil {
		return nil
	}
	object, _, _ := c.kinds.claims.Informer.GetIndexer().GetByKey(source.Namespace + "/" + naming.Claim(member.Name)) // a cache cannot fail
	claim, _ := object.(*corev1.PersistentVolumeClaim)
	return claim
}
