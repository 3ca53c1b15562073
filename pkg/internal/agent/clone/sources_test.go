package clone

import (
	"slices"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

func TestSources(t *testing.T) {
	const primary, far, near = 0, 1, 2
	zones := map[string]string{"primary": "a", "far": "a", "near": "b", "self": "b"}
	for name, test := range map[string]struct {
		change func(peers []consensus.Peer)
		want   []string
	}{
		"standbys first":  {func([]consensus.Peer) {}, []string{"near", "far", "primary"}},
		"one lags":        {func(p []consensus.Peer) { p[primary].CaughtUp = []consensus.Identity{"far"} }, []string{"far", "primary"}},
		"one stops":       {func(p []consensus.Peer) { p[far].Stopping = true }, []string{"near", "primary"}},
		"one is rebuilt":  {func(p []consensus.Peer) { p[near].Rebuild = consensus.RebuildAnnounced }, []string{"far", "primary"}},
		"one is unsound":  {func(p []consensus.Peer) { p[near].Electable = false }, []string{"far", "primary"}},
		"an earlier term": {func(p []consensus.Peer) { p[near].Record.Term-- }, []string{"far", "primary"}},
		"a stale primary": {func(p []consensus.Peer) { p[primary].Record.Term-- }, []string{"primary"}},
	} {
		t.Run(name, func(t *testing.T) {
			record := consensus.Record{Term: 3, Primary: consensus.Voter{Member: "primary", ID: "primary"}}
			var peers []consensus.Peer
			for _, member := range []string{"primary", "far", "near"} {
				self := consensus.Voter{Member: member, ID: consensus.Identity(member)}
				peers = append(peers, consensus.Peer{Address: member, Heartbeat: consensus.Heartbeat{Self: self, Record: record, Electable: true}})
			}
			peers[primary].CaughtUp = []consensus.Identity{"far", "near"}
			test.change(peers)
			var want []Source
			for _, member := range test.want {
				want = append(want, Source{Member: member, Address: member, Standby: member != "primary"})
			}
			if got := Sources(record, "primary", peers, zones, "self"); !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}
