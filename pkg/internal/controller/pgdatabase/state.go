package pgdatabase

import (
	"time"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// tenantState is what one tenant's syncs pass on to each other. Losing it costs a few calls and nothing else.
// Only one sync of a tenant runs at a time, so it needs no lock.
type tenantState struct {
	applied reconcile.Applied
	written reconcile.Written[*v1alpha1.PGDatabase]
	// loginsVersion is the resource version of the logins' Secret that we last read or wrote.
	loginsVersion string

	// cluster is as the last sync saw it.
	cluster clusterState
	ensure  retryingCall[agentapi.TenantResponse]
	// connect returns the serial number of the login that has worked.
	connect       retryingCall[int32]
	drop, suspend retryingCall[struct{}]
	size          retryingCall[agentapi.TenantSize]
	archive       archiveCall
	// ensureEnded is set once an ensure call has ended, with or without success.
	ensureEnded bool
}

func (c *Controller) stateOf(database *v1alpha1.PGDatabase) *tenantState {
	return c.states.Of(database, func() *tenantState { return &tenantState{applied: reconcile.Applied{}} })
}

// Close cancels the calls under way. The state stays usable.
func (s *tenantState) Close() {
	s.ensure.cancel()
	s.connect.cancel()
	s.drop.cancel()
	s.suspend.cancel()
	s.size.cancel()
	s.archive.call.Stop()
}

// collectCalls stores the results of the calls that have ended, and cancels the others if the primary has changed.
func (s *tenantState) collectCalls(cluster clusterState, now time.Time, resync time.Duration) {
	if response, ok := s.ensure.collect(now); ok {
		s.ensure.due = reconcile.NextResync(now, resync)
		if len(response.Problems) > 0 {
			// No watch shows that a library has been loaded, or that a name is free again.
			s.ensure.due = now.Add(maxRetryDelay)
		}
	}
	if _, ok := s.size.collect(now); ok {
		s.size.due = now.Add(sizePeriod)
	}
	s.connect.collect(now)
	s.drop.collect(now)
	s.suspend.collect(now)
	s.ensureEnded = s.ensureEnded || s.ensure.value != nil || s.ensure.err != nil

	if before := s.cluster; cluster.uid != before.uid || cluster.term != before.term || cluster.available != before.available {
		s.Close()
		if s.ensure.value != nil && len(s.ensure.value.Problems) > 0 {
			s.ensure.due = now
		}
	}
	s.cluster = cluster
}
