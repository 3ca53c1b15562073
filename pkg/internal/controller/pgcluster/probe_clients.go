package pgcluster

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// agentClients are one cluster's clients, each of which may hold a connection to an agent.
type agentClients map[agentKey]*agentapi.StatusClient

// agentKey is all that a connection is good for.
type agentKey struct {
	pod            types.UID
	address, token string
}

// get adds the client if there is none.
func (all agentClients) get(key agentKey, dial agentapi.Dialer) *agentapi.StatusClient {
	if all[key] == nil {
		all[key] = agentapi.NewStatusClient(key.address, key.token, dial)
	}
	return all[key]
}

// keepOnly closes and drops the clients of other pods, addresses and tokens.
func (all agentClients) keepOnly(targets map[types.UID]probeTarget, token string) {
	for key, client := range all {
		if key != (agentKey{key.pod, targets[key.pod].address, token}) {
			client.Close()
			delete(all, key)
		}
	}
}
