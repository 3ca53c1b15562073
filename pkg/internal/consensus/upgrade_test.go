package consensus

import (
	"testing"
	"time"
)

var voterA, voterB, voterC = Voter{Member: "a", ID: "a"}, Voter{Member: "b", ID: "b"}, Voter{Member: "c", ID: "c"}

// fixture is one member of a, b and c, whose saves succeed and whose peers are heard until they are Gone.
type fixture struct {
	*Member
	View
}

func newFixture(saved Saved, server Server, peers ...Heartbeat) *fixture {
	s := &fixture{NewMember(saved), View{
		Config: Config{Members: []string{"a", "b", "c"}, Timeout: 3 * time.Second, Required: true}, Pod: "pod", Server: server,
		Read: Read{Stored: Stored{Lease: "lease", Record: saved.Record}, Asked: 1},
	}}
	for _, heartbeat := range peers {
		heartbeat.Record = saved.Record
		s.Peers = append(s.Peers, Peer{Heartbeat: heartbeat, Address: heartbeat.Self.Member})
	}
	return s
}

// next returns the first action of the next minute, other than a save.
func (s *fixture) next() Action {
	for range 60 {
		s.Now += time.Second
		for i := range s.Peers {
			if !s.Peers[i].Gone {
				s.Peers[i].Heard = s.Now
			}
		}
		switch action := s.Next(s.View).Action; action.(type) {
		case nil:
		case Save:
			s.Done(s.Now, action, Outcome{})
		default:
			return action
		}
	}
	return nil
}

// expect wants the next action to be of that kind, and has it succeed.
func expect[A Action](t *testing.T, s *fixture) A {
	t.Helper()
	action := s.next()
	typed, ok := action.(A)
	if !ok {
		t.Fatalf("got %T%+[1]v, want a %T", action, typed)
	}
	s.Done(s.Now, action, Outcome{LSN: 1})
	if update, ok := action.(UpdateLease); ok {
		s.learn(update.To)
	}
	return typed
}

func (s *fixture) expectNothing(t *testing.T) {
	t.Helper()
	if action := s.next(); action != nil {
		t.Fatalf("got %T%+[1]v, want no action", action)
	}
}

func (s *fixture) learn(record Record) {
	s.Read = Read{Stored: Stored{Lease: "lease", Record: record}, Asked: s.Now + 1}
	for i := range s.Peers {
		s.Peers[i].Record = record
	}
}

func beforeUpgrade() Record {
	return Record{Lease: "lease", Revision: 5, Term: 1, Primary: voterA, SyncQuorum: SyncQuorum{Voters: []Voter{voterA, voterB, voterC}, RequiredStandbys: 1}, SystemID: "old", Major: 15}
}

// afterUpgrade is the record of a new primary that has yet to serve.
func afterUpgrade() Record {
	record := beforeUpgrade().withSystem(CauseUpgraded, "new", 17, voterA)
	record.Revision, record.Open, record.Fallback = 7, false, &Fallback{SystemID: "old", Major: 15, RollbackStandby: voterC}
	return record
}

func TestUpgradedPrimaryGoesByTheRecord(t *testing.T) {
	made := func() *fixture {
		return newFixture(Saved{
			Self: voterA, Record: beforeUpgrade(), Data: DataConsistent, SystemID: "old", Led: 1, Pod: "pod",
			Upgraded: &Upgraded{Attempt: Attempt{ID: "x", Major: 17}, Term: 1, SystemID: "new", FromMajor: 15, RollbackStandby: voterC},
		}, Server{})
	}
	s := made()
	if got := expect[UpdateLease](t, s).To; got.SystemID != "new" || !got.Open || len(got.Voters) != 1 || *got.Fallback != *afterUpgrade().Fallback {
		t.Errorf("it proposes %+v", got)
	}
	expect[Adopt](t, s)

	s = made()
	elected := beforeUpgrade().withElection(CauseSilent, "")
	elected.Revision++
	s.learn(elected)
	expect[Abandon](t, s)
	expect[StartStandby](t, s)
}

func TestFallbackEndsBeforeClientsAreAdmitted(t *testing.T) {
	record := afterUpgrade()
	s := newFixture(Saved{Self: voterA, Record: record, Data: DataConsistent, SystemID: "new", Led: 2, Pod: "pod", Enforced: record.SyncQuorum},
		Server{Mode: Primary, AsPrimary: true, Position: Position{Timeline: 2, LSN: 9}, Enforcing: record.SyncQuorum})
	s.Config.Required = false
	s.Done(1, Promote{}, Outcome{})
	expect[Barrier](t, s)
	if got := expect[UpdateLease](t, s).To; got.Fallback != nil {
		t.Errorf("it keeps %+v", got.Fallback)
	}
	expect[Admit](t, s)
}

func TestRollbackStandby(t *testing.T) {
	rollbackStandby := func(t *testing.T) *fixture {
		s := newFixture(Saved{Self: voterC, Record: afterUpgrade(), Data: DataConsistent, SystemID: "old"}, Server{},
			Heartbeat{Self: voterA, History: History{{Timeline: 2, LSN: 9}}, MayRebuild: true}, Heartbeat{Self: voterB})
		expect[KeepPreUpgrade](t, s)
		s.expectNothing(t)
		return s
	}
	for name, fault := range map[string]func(*fixture){
		"the primary is gone":      func(s *fixture) { s.Peers[0].Gone = true },
		"the primary cannot start": func(s *fixture) { s.Peers[0].Failing = true },
		"the primary is stuck":     func(s *fixture) { s.Peers[0].History, s.Now = nil, s.Now+time.Minute },
		"the other cannot copy it": func(s *fixture) { s.Peers[1].Failing = true },
	} {
		t.Run("rolls back if "+name, func(t *testing.T) {
			s := rollbackStandby(t)
			fault(s)
			if got := expect[UpdateLease](t, s).To; got.SystemID != "old" || got.Major != 15 || got.Primary != voterC || !got.Supersedes("new") || got.Supersedes("old") {
				t.Errorf("it records %+v", got)
			}
			expect[RestorePreUpgrade](t, s)
			expect[StartStandby](t, s)
		})
	}
	t.Run("never rolls back once clients may have come, and waits for another copy", func(t *testing.T) {
		s, served := rollbackStandby(t), afterUpgrade()
		served.Revision, served.Fallback = 8, nil
		s.learn(served)
		s.Peers[0].Gone = true
		s.expectNothing(t)
		s.Peers[1].Gone = true
		s.expectNothing(t)
		s.Peers[0].Gone = false
		served.Revision, served.SyncQuorum = 9, SyncQuorum{Voters: []Voter{voterA, voterB}, RequiredStandbys: 1}
		s.learn(served)
		expect[ErasePreUpgrade](t, s)
	})
	t.Run("is cloned beside its pre-upgrade directory if it is the only standby", func(t *testing.T) {
		s := rollbackStandby(t)
		s.Config.Members = []string{"a", "c"}
		expect[PrepareCopy](t, s)
	})
}

func TestLostRecordNeedsTheRollbackStandbysCopy(t *testing.T) {
	s := newFixture(Saved{Self: voterA, Record: afterUpgrade(), Awaiting: "other", Data: DataConsistent, SystemID: "new", Led: 2}, Server{})
	s.Read.Stored = Stored{Lease: "other"}
	s.expectNothing(t)
	s.Peers = []Peer{{Heartbeat: Heartbeat{Self: voterC, Record: afterUpgrade(), Awaiting: "other"}}}
	expect[UpdateLease](t, s)
}

func TestOnlyMemberKeepsItsOwnFallback(t *testing.T) {
	adopted := func(t *testing.T) *fixture {
		record := beforeUpgrade()
		record.SyncQuorum = SyncQuorum{Voters: []Voter{voterA}}
		s := newFixture(Saved{
			Self: voterA, Record: record, Data: DataConsistent, SystemID: "old", Led: 1, Pod: "pod",
			Upgraded: &Upgraded{Attempt: Attempt{ID: "x", Major: 17}, Term: 1, SystemID: "new", FromMajor: 15, RollbackStandby: voterA},
		}, Server{})
		s.Config.Members, s.Config.Required = []string{"a"}, false
		expect[UpdateLease](t, s)
		expect[Adopt](t, s)
		expect[StartStandby](t, s)
		return s
	}
	rollsBack := func(t *testing.T, s *fixture) {
		t.Helper()
		if got := expect[UpdateLease](t, s).To; got.SystemID != "old" || got.Major != 15 || got.Attempt != "x" || got.Fallback != nil {
			t.Errorf("it records %+v", got)
		}
		if s.Server.Mode != Down {
			expect[Stop](t, s)
			s.Server = Server{}
		}
		expect[RestorePreUpgrade](t, s)
		expect[StartStandby](t, s)
	}
	t.Run("rolls back if the new version does not start", func(t *testing.T) {
		s := adopted(t)
		for range maxUpgradedStarts - 1 {
			expect[StartStandby](t, s)
		}
		rollsBack(t, s)
	})
	t.Run("rolls back if its start never ends", func(t *testing.T) {
		s := adopted(t)
		s.Server.Mode = Starting
		s.expectNothing(t)
		rollsBack(t, s)
	})
	t.Run("gives the old version up before the new one writes", func(t *testing.T) {
		s := adopted(t)
		s.Server = Server{Mode: Standby, Fenced: true, Position: Position{Timeline: 1, LSN: 9}}
		if got := expect[UpdateLease](t, s).To; got.Open || got.Fallback == nil {
			t.Errorf("it wins with %+v", got)
		}
		if got := expect[UpdateLease](t, s).To; got.Fallback != nil {
			t.Errorf("it keeps %+v", got.Fallback)
		}
		expect[Promote](t, s)
		if !s.Saved().PreUpgrade.Released {
			t.Error("the old directory could still be restored")
		}
		s.Server.Admitting = true
		expect[ErasePreUpgrade](t, s)
	})
}
