package clone

import (
	"slices"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// Source is a member whose files may be copied.
type Source struct {
	Member, Address string
	Standby         bool
}

// Sources lists whom to try in turn: the standbys that keep up with the record's primary, those in this member's zone
// first, and then the primary. heard are the peers that are heard now.
func Sources(record consensus.Record, primaryAddress string, heard []consensus.Peer, zones map[string]string, self string) []Source {
	var caughtUp []consensus.Identity
	for _, p := range heard {
		if p.Self == record.Primary && p.Record.Term == record.Term {
			caughtUp = p.CaughtUp
		}
	}
	var near, far []Source
	for _, p := range heard {
		usable := p.Self != record.Primary && p.Record.Term == record.Term && slices.Contains(caughtUp, p.Self.ID) &&
			p.Electable && !p.Stopping && p.Rebuild == ""
		switch source := (Source{Member: p.Self.Member, Address: p.Address, Standby: true}); {
		case !usable:
		case zones[source.Member] == zones[self]:
			near = append(near, source)
		default:
			far = append(far, source)
		}
	}
	return slices.Concat(near, far, []Source{{Member: record.Primary.Member, Address: primaryAddress}})
}
