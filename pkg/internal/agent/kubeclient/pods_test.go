package kubeclient

import (
	"maps"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

func TestRoleChanges(t *testing.T) {
	type labels = map[string]string
	for name, tc := range map[string]struct {
		role       consensus.Role
		have, want labels
	}{
		"the winner takes the label":        {consensus.RolePrimary, labels{"me": "standby", "b": "primary", "c": "standby"}, labels{"me": "primary", "b": ""}},
		"and repairs a stale one":           {consensus.RolePrimary, labels{"me": "primary", "b": "primary"}, labels{"b": ""}},
		"settled":                           {consensus.RolePrimary, labels{"me": "primary", "b": "standby", "c": ""}, nil},
		"a standby changes only its own":    {consensus.RoleStandby, labels{"me": "", "b": "primary", "c": "primary"}, labels{"me": "standby"}},
		"no traffic":                        {consensus.RoleNone, labels{"me": "primary", "b": "primary"}, labels{"me": ""}},
		"undecided":                         {consensus.RoleUnchanged, labels{"me": "primary", "b": "primary"}, nil},
		"its own pod has not been seen yet": {consensus.RoleStandby, labels{"b": "primary"}, nil},
	} {
		pods := map[string]podState{}
		for member, role := range tc.have {
			pods[member] = podState{role: role, standby: role == "standby"}
		}
		if got := roleChanges("me", tc.role, pods); !maps.Equal(got, tc.want) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}
