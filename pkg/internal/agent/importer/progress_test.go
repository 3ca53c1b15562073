package importer

import (
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/pgimport"
)

func TestProgress(t *testing.T) {
	// Each case has a poll every second, for half a minute, of a source that writes 1000 bytes a second.
	for name, tc := range map[string]struct {
		change   func(second int64, s *pgimport.Stream)
		caughtUp bool
		lagBytes int64
		reason   consensus.Reason
	}{
		"level":              {change: func(int64, *pgimport.Stream) {}, caughtUp: true},
		"3 seconds behind":   {change: func(_ int64, s *pgimport.Stream) { s.Confirmed -= 3000 }, caughtUp: true},
		"12 seconds behind":  {change: func(_ int64, s *pgimport.Stream) { s.Confirmed -= 12000 }, lagBytes: 8192},
		"a long transaction": {change: func(_ int64, s *pgimport.Stream) { s.Confirmed = 100000 }, lagBytes: 16384},
		"errors that pass":   {change: func(second int64, s *pgimport.Stream) { s.Errors = second / 5 }, caughtUp: true},
		"a worker's restart": {change: func(second int64, s *pgimport.Stream) { s.Connected = second < 25 }, caughtUp: true},
		"errors that stay": {
			change:   func(second int64, s *pgimport.Stream) { s.Confirmed, s.Errors = 100000, second/5 },
			lagBytes: 16384, reason: agentapi.ReasonSourceStalled,
		},
		"no worker": {change: func(_ int64, s *pgimport.Stream) { s.Connected = false }, reason: agentapi.ReasonSourceStalled},
		"disabled":  {change: func(_ int64, s *pgimport.Stream) { s.Enabled = false }, reason: agentapi.ReasonSourceStalled},
		"no slot":   {change: func(_ int64, s *pgimport.Stream) { s.SlotUsable, s.Confirmed = false, 0 }, reason: agentapi.ReasonImportSlotLost},
	} {
		var p progress
		var v verdict
		for second := range int64(31) {
			flushed := 100000 + 1000*second
			healthy := pgimport.Stream{Slot: "a", SlotUsable: true, Enabled: true, Connected: true, Confirmed: flushed}
			other := healthy
			other.Slot = "b"
			tc.change(second, &other)
			v = p.note(time.Unix(second, 0), flushed, []pgimport.Stream{healthy, other})
		}
		var reason consensus.Reason
		if v.problem != nil {
			reason = v.problem.Reason
		}
		if v.caughtUp != tc.caughtUp || v.lagBytes != tc.lagBytes || reason != tc.reason {
			t.Errorf("%s: got %+v, with the problem %v", name, v, v.problem)
		}
	}
}
