package consensus

import (
	"testing"
	"time"
)

// promotionFixture is the leader of a standby cluster that has been asked to promote.
type promotionFixture struct {
	*fixture
	// tick changes the source once a second. By default it answers, and says the same.
	tick func()
}

var promotionPoint = Position{Timeline: 7, LSN: 100}

func newPromotionFixture() *promotionFixture {
	s := &promotionFixture{fixture: standbyClusterAt(voterA, promotionPoint)}
	s.saved.VolumePod = s.Pod
	s.Source.Promote, s.tick = true, func() { s.Source.At = s.Now }
	return s
}

func (s *promotionFixture) reach(lsn LSN) {
	s.Server.Received, s.Server.Replayed, s.Server.History = lsn, lsn, History{{Timeline: 7, LSN: lsn}}
}

// detaches reports whether the leader leaves its source within five minutes.
func (s *promotionFixture) detaches() bool {
	for range 300 {
		s.Now += time.Second
		s.tick()
		for i := range s.Peers {
			s.Peers[i].Heard = s.Now
		}
		switch action := s.Next(s.View).Action.(type) {
		case Save:
			s.Done(s.Now, action, Outcome{})
		case Detach:
			return true
		}
	}
	return false
}

func (s *promotionFixture) opens(t *testing.T) Record {
	t.Helper()
	if !s.detaches() {
		t.Fatalf("it waits for %+v", s.PromotionWait())
	}
	s.Server.Upstream, s.Server.Fenced, s.Server.Position = Upstream{}, true, s.Server.History.End()
	return expect[UpdateLease](t, s.fixture).To
}

func TestPromotionWithProof(t *testing.T) {
	t.Run("waits for what the source has", func(t *testing.T) {
		s := newPromotionFixture()
		s.Source.History = History{{Timeline: 7, LSN: 200}}
		if s.detaches() {
			t.Fatal("it leaves WAL behind")
		}
		s.reach(200)
		if got := s.opens(t); got.Standby || !got.Open || got.Term != 8 || got.RequiredStandbys != 0 || got.Successor != "a" || got.Cause != CausePromoted {
			t.Errorf("it opens %+v", got)
		}
	})
	t.Run("accepts an archive that was written to after the request", func(t *testing.T) {
		s := newPromotionFixture()
		s.Source.Archive = true
		s.reach(150)
		if got := s.opens(t); got.Cause != CausePromoted {
			t.Errorf("it opens %+v", got)
		}
	})
	t.Run("does not wait for a source that has shut down", func(t *testing.T) {
		s := newPromotionFixture()
		s.Source.History, s.Source.StoppedAt = nil, promotionPoint
		asked := s.Now
		if got := s.opens(t); got.Cause != CausePromoted || got.Acknowledged != promotionPoint || s.Now-asked >= sourceIdlePeriod {
			t.Errorf("after %v it opens %+v", s.Now-asked, got)
		}
	})
	t.Run("lets the last client's asynchronous commit be flushed", func(t *testing.T) {
		s := newPromotionFixture()
		s.Source.Writable = true
		if s.detaches() {
			t.Fatal("it leaves a source that has clients")
		}
		s.Source.Writable = false
		left := s.Source.At
		if got := s.opens(t); got.Cause != CausePromoted || s.Now-left < sourceIdlePeriod {
			t.Errorf("after %v it opens %+v", s.Now-left, got)
		}
	})
	t.Run("does not believe in a shutdown before it has asked the source", func(t *testing.T) {
		s := newPromotionFixture()
		s.Source.History, s.Source.StoppedAt, s.Source.Settled = nil, promotionPoint, false
		if s.detaches() {
			t.Error("it is promoted")
		}
	})
	t.Run("skips the timelines that an absent member may know", func(t *testing.T) {
		s := newPromotionFixture()
		s.Peers[1].Gone = true
		if got := s.opens(t); got.Term != 8+unknownTerms {
			t.Errorf("it opens %+v", got)
		}
	})
}

func TestPromotionWithoutProofWaitsUntilTheLossIsAccepted(t *testing.T) {
	sources := map[string]struct {
		arrange func(*promotionFixture)
		want    PromotionBlocker
	}{
		"a silent source":  {func(s *promotionFixture) { s.Source.History = nil }, BlockerSourceSilent},
		"a standby":        {func(s *promotionFixture) { s.Source.InRecovery = true }, BlockerSourceNotPrimary},
		"a former primary": {func(s *promotionFixture) { s.Source.History = History{{Timeline: 6, LSN: 100}} }, BlockerSourceNotPrimary},
		"an old snapshot":  {func(s *promotionFixture) { s.reach(101) }, BlockerSourceNotPrimary},
		"a source whose successor another member has seen": {
			func(s *promotionFixture) { s.Peers[0].History = History{{Timeline: 9, LSN: 150}} }, BlockerSourceNotPrimary,
		},
		"WAL that does not come": {func(s *promotionFixture) { s.Source.History = History{{Timeline: 7, LSN: 200}} }, BlockerReplaying},
		"a source that takes writes": {func(s *promotionFixture) {
			s.tick = func() {
				s.reach(s.Server.Received + 1)
				s.Source.History, s.Source.At = s.Server.History, s.Now
			}
		}, BlockerSourceWrites},
		"an idle source that has clients": {func(s *promotionFixture) { s.Source.Writable = true }, BlockerSourceWritable},
		"a shutdown that has not arrived": {func(s *promotionFixture) {
			s.Source.History, s.Source.StoppedAt = nil, Position{Timeline: 7, LSN: 101}
		}, BlockerSourceSilent},
		"an earlier shutdown": {func(s *promotionFixture) {
			s.Source.History, s.Source.StoppedAt = nil, Position{Timeline: 7, LSN: 99}
		}, BlockerSourceSilent},
		"a shutdown on another timeline": {func(s *promotionFixture) {
			s.Source.History, s.Source.StoppedAt = nil, Position{Timeline: 8, LSN: 100}
		}, BlockerSourceSilent},
		"a shutdown that another member is beyond": {func(s *promotionFixture) {
			s.Source.History, s.Source.StoppedAt, s.Peers[0].History = nil, promotionPoint, History{{Timeline: 9, LSN: 150}}
		}, BlockerSourceNotPrimary},
		"a source that was started again, and is gone": {func(s *promotionFixture) {
			answers := []History{{{Timeline: 7, LSN: 200}}, {{Timeline: 7, LSN: 200}}, {{Timeline: 7, LSN: 200}}, nil}
			s.Source.StoppedAt, s.tick = promotionPoint, func() {
				s.Source.History, answers = answers[0], answers[min(1, len(answers)-1):]
			}
		}, BlockerSourceSilent},
		"an archive that is behind": {func(s *promotionFixture) {
			s.Source.Archive, s.tick = true, func() { s.Source.At = s.Now - time.Hour }
		}, BlockerArchiveStale},
	}
	acceptances := map[string]func(*testing.T, *promotionFixture){
		"annotation": func(_ *testing.T, s *promotionFixture) { s.Source.AcceptLoss = true },
		"command": func(t *testing.T, s *promotionFixture) {
			if _, err := s.Force(s.View, 1); err != nil {
				t.Fatal(err)
			}
		},
	}
	for name, tc := range sources {
		for how, accept := range acceptances {
			t.Run(name+"/"+how, func(t *testing.T) {
				s := newPromotionFixture()
				tc.arrange(s)
				if s.detaches() {
					t.Fatal("it is promoted without proof")
				}
				if got := s.PromotionWait(); got != (PromotionWait{Blocker: tc.want, Overdue: true}) {
					t.Errorf("it waits for %+v, want %s", got, tc.want)
				}
				accept(t, s)
				if got := s.opens(t); got.Cause != CauseSourceLost {
					t.Errorf("it opens %+v", got)
				}
			})
		}
	}
}

func TestPromotionThatAcceptsALoss(t *testing.T) {
	t.Run("takes what the source had, for as long as that comes", func(t *testing.T) {
		s := newPromotionFixture()
		s.Source.AcceptLoss, s.Source.History = true, History{{Timeline: 7, LSN: 200}}
		s.tick = func() { s.reach(s.Server.Received + 1) }
		if s.opens(t); s.Server.Received != 200 {
			t.Errorf("it stops at %s", s.Server.Received)
		}
	})
	t.Run("leaves the first try to the furthest", func(t *testing.T) {
		s := newPromotionFixture()
		s.Source.AcceptLoss, s.Source.History, s.Peers[0].History = true, nil, History{{Timeline: 9, LSN: 150}}
		if got := s.opens(t); got.Term != 10 || got.Successor != "" {
			t.Errorf("it opens %+v", got)
		}
	})
	t.Run("forgets the command once the promotion is withdrawn", func(t *testing.T) {
		s := newPromotionFixture()
		s.Source.History = nil
		if _, err := s.Force(s.View, 1); err != nil {
			t.Fatal(err)
		}
		for _, s.Source.Promote = range []bool{false, true} {
			if s.detaches() {
				t.Fatal("it is promoted")
			}
		}
	})
}
