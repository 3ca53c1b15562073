package consensus

import (
	"errors"
	"testing"
	"time"
)

// pairInTerm returns a member of a two-member cluster that "a" leads, and what it sees while all is well.
func pairInTerm(self string) (*Member, View) {
	a, b := Voter{Member: "a", ID: "a"}, Voter{Member: "b", ID: "b"}
	quorum := SyncQuorum{Voters: []Voter{a, b}, RequiredStandbys: 1}
	record := Record{Lease: "lease", Revision: 5, Term: 1, Primary: a, SyncQuorum: quorum, SystemID: "1"}
	end := Position{Timeline: 1, LSN: 1000}
	view := View{
		Config: Config{Members: []string{"a", "b"}, Timeout: 3 * time.Second}, Pod: "pod",
		Read: Read{Stored: Stored{Lease: "lease", Record: record}, Asked: 1},
	}
	saved := Saved{Record: record, Data: DataConsistent, SystemID: "1", VolumePod: "pod"}
	if self == "b" {
		saved.Self, saved.Followed = b, 1
		view.Peers = []Peer{{Address: "a", Heartbeat: Heartbeat{Self: a, Record: record, PromotedInThisPod: true, History: History{end}, MayRebuild: true}}}
		view.Server = Server{Mode: Standby, Admitting: true, Upstream: Upstream{Term: 1, Address: "a"}, Received: 900, Replayed: 100}
		return NewMember(saved), view
	}
	saved.Self, saved.Led, saved.Pod, saved.Enforced = a, 1, "pod", quorum
	view.Peers = []Peer{{Heartbeat: Heartbeat{Self: b, Record: record, Electable: true}}}
	view.Server = Server{
		Mode: Primary, AsPrimary: true, Admitting: true, Position: end, Enforcing: quorum, StandbySlots: []Identity{"b"},
		Senders: map[Identity]Sender{"b": {Flushed: end.LSN, Streaming: true}},
	}
	m := NewMember(saved)
	m.Done(1, StartPrimary{}, Outcome{})
	return m, view
}

// firstAction calls Next once a second, for at most a minute, with the peer heard each time.
func firstAction(m *Member, v *View, change func(*View)) Action {
	for range 60 {
		v.Now += time.Second
		v.Peers[0].Heard = v.Now
		change(v)
		if action := m.Next(*v).Action; action != nil {
			return action
		}
	}
	return nil
}

func TestStandbyThatGetsNoWAL(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*View)
		want   Action
	}{
		"is restarted":                      {func(*View) {}, Stop{}},
		"is left alone while it replays":    {func(v *View) { v.Server.Replayed++ }, nil},
		"is cloned if its WAL is gone":      {func(v *View) { v.Server.WALGone = true }, PrepareCopy{From: Upstream{Term: 1, Address: "a"}}},
		"is not cloned on a log line alone": {func(v *View) { v.Server.WALGone = true; v.Server.Received++ }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			m, view := pairInTerm("b")
			if got := firstAction(m, &view, tc.change); got != tc.want {
				t.Errorf("got %#v, want %#v", got, tc.want)
			}
		})
	}
}

func TestStoppingPrimaryHandsOverAfterAFailedSwitchover(t *testing.T) {
	m, view := pairInTerm("a")
	if action := firstAction(m, &view, func(*View) {}); action != nil {
		t.Fatalf("an idle primary does %#v", action)
	}
	if _, err := m.Switchover(view, 1, ""); err != nil {
		t.Fatal(err)
	}
	m.Done(view.Now, m.Next(view).Action, Outcome{Err: errors.New("no API server")})
	if action := firstAction(m, &view, func(*View) {}); action != nil {
		t.Fatalf("after the failure it does %#v", action)
	}
	action := firstAction(m, &view, func(v *View) { v.Stopping = true })
	if handOver, ok := action.(HandOver); !ok || handOver.Successor != "b" {
		t.Errorf("told to stop, it does %#v", action)
	}
}

func TestLosingTheRaceToOpenAnElectionDoesNotDelayTheWin(t *testing.T) {
	m, view := pairInTerm("b")
	end := Position{Timeline: 1, LSN: 1000}
	view.Now = time.Second
	m.Done(view.Now, UpdateLease{}, Outcome{Err: errors.New("the record has changed")})

	open := view.Read.Record.withElection(CauseSwitchover, "b")
	open.Revision++
	view.Read.Record, view.Read.Asked = open, view.Now
	view.Peers[0].Record, view.Peers[0].Report, view.Peers[0].Heard = open, &end, view.Now
	view.Server = Server{Mode: Standby, Fenced: true, Position: end, History: History{end}}
	action := m.Next(view).Action
	if save, ok := action.(Save); ok {
		m.Done(view.Now, save, Outcome{})
		action = m.Next(view).Action
	}
	if update, ok := action.(UpdateLease); !ok || update.To.Open || update.To.Primary.Member != "b" {
		t.Errorf("got %#v, want the update that makes b the winner", action)
	}
}
