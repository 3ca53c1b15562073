package pgcluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

const (
	// holdTimeout allows for two checkpoints on a busy server.
	holdTimeout = 15 * time.Minute
	// sourceCallInterval spaces out renewals, and attempts that each cost the source a checkpoint.
	sourceCallInterval = agentapi.BranchBackupTimeout / 6
)

// sourceCall starts or renews the base backup during which a branch's volume is copied. Its value is member/ID of a new one.
type sourceCall struct {
	reconcile.Call[string]
	// purpose is what the last call was for, and next when another may be made for that.
	purpose string
	next    time.Time
	lastErr error
}

// due abandons a call that was for another purpose.
func (call *sourceCall) due(purpose string, now time.Time) bool {
	if call.purpose != purpose {
		call.Stop()
		*call = sourceCall{purpose: purpose}
	}
	if call.Busy() || now.Before(call.next) {
		return false
	}
	call.next = now.Add(sourceCallInterval)
	return true
}

// holdBackup returns member/ID of a base backup that has just begun on that member, or what it waits for.
func (c *Controller) holdBackup(s *state.State, source *v1alpha1.PGCluster, member string, call *sourceCall) (string, health.Problem, error) {
	branch := s.Cluster
	if call.due(state.VolumeCopyName(branch)+member, s.Now) {
		hold := agentapi.BranchHold{Request: state.BranchRequest(branch), Branch: branch.Namespace + "/" + branch.Name}
		primary, primaryErr := c.caches.Agent(source, source.Status.Primary)
		agent, agentErr := c.caches.Agent(source, member)
		call.Start(c.lifetime, holdTimeout, func() { c.Queue.Add(cache.MetaObjectToName(branch)) }, func(ctx context.Context) (string, error) {
			if err := errors.Join(primaryErr, agentErr); err != nil {
				return "", err
			}
			// With this, the branch has every commit until now, and little WAL to replay.
			checkpoint, err := primary.Checkpoint(ctx)
			if err != nil {
				return "", err
			}
			hold.After = checkpoint.LSN
			backup, err := agent.HoldForBranch(ctx, hold)
			return member + "/" + backup.ID, err
		})
	}
	if outcome, ended := call.Take(); ended {
		if call.lastErr = outcome.Err; outcome.Err == nil || reconcile.IsPanic(outcome.Err) {
			return outcome.Value, health.Problem{}, outcome.Err
		}
	}
	name := fmt.Sprintf("%s of PGCluster %s/%s", member, source.Namespace, source.Name)
	switch refusal, refused := errors.AsType[*agentapi.RefusedError](call.lastErr); {
	case refused && refusal.Code == http.StatusNotFound:
		return "", health.Failure(v1alpha1.ReasonBranchRefused, "The agents of PGCluster %[1]s/%[2]s are too old to be branched. "+
			"Run: howdah restart %[2]s -n %[1]s", source.Namespace, source.Name), nil
	case call.lastErr != nil:
		return "", health.Waiting(v1alpha1.ReasonBranching, "Member %s has not begun a base backup: %s. It is asked again",
			name, health.Clip(call.lastErr.Error(), 256)), nil
	}
	return "", health.Waiting(v1alpha1.ReasonBranching, "Member %s is beginning a base backup", name).WithoutDeadline(), nil
}

// renewBackup keeps the base backup of a claim open. If that fails, the branch's agent finds out, and begins another.
func (c *Controller) renewBackup(s *state.State, source *v1alpha1.PGCluster, claim *corev1.PersistentVolumeClaim, call *sourceCall) error {
	if outcome, _ := call.Take(); reconcile.IsPanic(outcome.Err) {
		return outcome.Err
	}
	held := claim.Annotations[naming.AnnotationBranchBackup]
	member, id, _ := strings.Cut(held, "/")
	agent, err := c.caches.Agent(source, member)
	if err != nil || s.Now.Sub(claim.CreationTimestamp.Time) > state.VolumeCopyTimeout || !call.due(held, s.Now) {
		return nil
	}
	backup := agentapi.BranchBackup{Request: state.BranchRequest(s.Cluster), ID: id}
	call.Start(c.lifetime, sourceCallInterval, func() {}, func(ctx context.Context) (string, error) {
		return "", agent.RenewForBranch(ctx, backup)
	})
	return nil
}
