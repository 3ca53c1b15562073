package upgrade

import (
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

func TestObsoleteLeftovers(t *testing.T) {
	a, b := consensus.Voter{Member: "a", ID: "a"}, consensus.Voter{Member: "b", ID: "b"}
	for name, tc := range map[string]struct {
		change    func(*consensus.Saved)
		admitting bool
		want      leftovers
	}{
		"before the adoption":          {func(s *consensus.Saved) { s.Upgraded = &consensus.Upgraded{} }, false, leftovers{}},
		"while a rollback is possible": {func(s *consensus.Saved) { s.Record.Fallback = &consensus.Fallback{} }, false, leftovers{}},
		"while clients wait":           {func(*consensus.Saved) {}, false, leftovers{}},
		"while a standby is missing":   {func(*consensus.Saved) {}, true, leftovers{superseded: true}},
		"once all have joined":         {func(s *consensus.Saved) { s.Record.Voters = []consensus.Voter{a, b} }, true, leftovers{true, true}},
		"after a rollback":             {func(s *consensus.Saved) { s.Record.SystemID = "old" }, false, leftovers{true, true}},
		"after a failover":             {func(s *consensus.Saved) { s.Record.Primary = b }, false, leftovers{true, true}},
	} {
		saved := consensus.Saved{Self: a, Record: consensus.Record{SystemID: "new", Upgraded: "new", Primary: a}}
		saved.Record.Voters = []consensus.Voter{a}
		tc.change(&saved)
		if got := obsolete(saved, tc.admitting, 2); got != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}
