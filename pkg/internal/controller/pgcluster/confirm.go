package pgcluster

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi/agentmeta"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Before a member is taken down, the functions here read what that decision relied on again, past the cache. If it has
// changed, they return health.ErrStale, and the next sync decides again.

// confirmRecord catches an election or a new voter that the cache does not show yet.
func confirmRecord(ctx context.Context, s *state.State, leases leaseSet) error {
	lease, err := leases.Live(ctx, naming.Lease(s.Cluster.Name))
	if err != nil {
		return err
	}
	var live consensus.Record
	if lease != nil {
		live, _ = agentmeta.RecordOf(lease) // the state, too, takes an invalid record for none
	}
	if live.Lease != s.Record.Lease || live.After(s.Record) || s.Record.After(live) {
		return fmt.Errorf("the leader record has changed: %w", health.ErrStale)
	}
	return nil
}

// confirmOthers catches the failure of any member but m, which may be nil.
func confirmOthers(ctx context.Context, s *state.State, m *state.Member, w workload) error {
	if err := confirmRecord(ctx, s, w.leases); err != nil {
		return err
	}
	for _, other := range s.Where(func(other *state.Member) bool { return other != m && other.Pod != nil }) {
		if err := confirmPod(ctx, other.Pod, w.pods); err != nil {
			return err
		}
	}
	return nil
}

// confirmReplacement also checks that the StatefulSet, which will replace m's pod, has not been edited.
func confirmReplacement(ctx context.Context, s *state.State, m *state.Member, set *appsv1.StatefulSet, w workload) error {
	if err := confirmStatefulSet(ctx, set, w); err != nil {
		return err
	}
	return confirmOthers(ctx, s, m, w)
}

func confirmStatefulSet(ctx context.Context, set *appsv1.StatefulSet, w workload) error {
	live, err := w.statefulSets.Live(ctx, set.Name)
	if err != nil {
		return err
	}
	if live == nil || live.UID != set.UID || live.Generation != set.Generation {
		return fmt.Errorf("StatefulSet %s has changed: %w", set.Name, health.ErrStale)
	}
	return nil
}

func confirmPod(ctx context.Context, pod *corev1.Pod, pods podSet) error {
	live, err := pods.Live(ctx, pod.Name)
	if err == nil && (live == nil || live.UID != pod.UID || live.ResourceVersion != pod.ResourceVersion) {
		return fmt.Errorf("pod %s has changed: %w", pod.Name, health.ErrStale)
	}
	return err
}
