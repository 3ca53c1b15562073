package agent

import (
	"context"
	"slices"

	"github.com/howdah-operator/howdah/pkg/internal/agent/clone"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// clone replaces the data with a copy of the primary's, which it takes from a standby if it can.
func (a *agent) clone(ctx context.Context, primary postgres.Source) error {
	heard := slices.DeleteFunc(a.peers.View(), func(p consensus.Peer) bool { return !a.peers.Hears(p) })
	sources := clone.Sources(a.member.Saved().Record, primary.Host, heard, a.inputs.Get().Consensus().Zones, a.Pod)
	return clone.Job{DB: a.db, Inputs: a.inputs, Primary: primary, Sources: sources, Silent: a.silent}.Run(ctx)
}
