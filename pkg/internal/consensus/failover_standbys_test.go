package consensus

import (
	"testing"
	"time"
)

// In a partition of two members, the primary must give up on its standby before that opens an election. The simulation's
// rounds are too coarse for this, and its clients always write.
func TestIdlePrimaryGivesUpOnAStandbyBeforeItsElection(t *testing.T) {
	const cutAt, probeTime = time.Minute, 650 * time.Millisecond
	standby := Voter{Member: "b", ID: "b1"}
	for _, detection := range []time.Duration{time.Second, 2 * time.Second, 3 * time.Second} {
		f := failover{core: &core{}}
		v := &View{
			Config: Config{Members: []string{"a", "b"}, Timeout: SilenceTimeout(detection), UnreachableTimeout: detection},
			Server: Server{Mode: Primary, Position: Position{LSN: 100}, Senders: map[Identity]Sender{standby.ID: {Flushed: 100}}},
			Peers:  []Peer{{Heartbeat: Heartbeat{Self: standby}}},
		}
		for v.Now = time.Second; v.Now < 2*cutAt; v.Now += 10 * time.Millisecond {
			v.Peers[0].Heard, v.Peers[0].Unreachable = min(v.Now, cutAt), v.Now >= cutAt+probeTime
			f.observeStandbys(v)
			if len(f.responsiveStandbys(v, []Voter{standby}, v.Config.Timeout/2)) == 0 {
				break
			}
		}
		if silence := v.Now - cutAt; silence < detection/2 || silence >= detection {
			t.Errorf("with a detection timeout of %v, the primary gives up after a silence of %v", detection, silence)
		}
	}
}
