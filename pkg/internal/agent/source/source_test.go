package source

import (
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/test/framework/check"
)

func TestCheckServer(t *testing.T) {
	for want, status := range map[string]postgres.SourceStatus{
		"":                          {Major: 17, SystemID: "1"},
		"it is PostgreSQL 16":       {Major: 16, SystemID: "1"},
		"database system 2":         {Major: 17, SystemID: "2"},
		"wal_segment_size":          {Major: 17, SystemID: "1", OddSegments: true},
		"synchronous_standby_names": {Major: 17, SystemID: "1", CountsAny: true},
	} {
		if err := checkServer(status, 17, "1"); want == "" {
			must(t, err)
		} else {
			wantError(t, err, want)
		}
	}
}

func TestLagGauge(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(1000+int64(second), 0) }
	g := lagGauge{began: at(0)}
	for _, step := range []struct {
		what        string
		now         int
		source, own consensus.LSN
		lag         int
	}{
		{"nothing is known", 5, 0, 10, 5},
		{"an idle source has no lag", 10, 10, 10, 0},
		{"the source moves on", 12, 20, 10, 2},
		{"and on", 14, 30, 10, 4},
		{"replay reaches the first of those", 16, 30, 25, 4},
		{"and the last", 18, 30, 30, 0},
		{"a silent source may have anything", 60, 0, 30, 42},
	} {
		var source consensus.History
		if step.source != 0 {
			source = consensus.History{{Timeline: 1, LSN: step.source}}
		}
		g.update(at(step.now), source, at(step.now), consensus.Position{Timeline: 1, LSN: step.own})
		if got := g.duration(at(step.now)); got != time.Duration(step.lag)*time.Second {
			t.Errorf("%s: the lag is %s, want %ds", step.what, got, step.lag)
		}
	}
	g.update(at(70), consensus.History{{Timeline: 1, LSN: 20}, {Timeline: 2, LSN: 25}}, at(70), consensus.Position{Timeline: 1, LSN: 30})
	if got := g.duration(at(70)); got != 52*time.Second {
		t.Errorf("a copy on a diverged timeline has a lag of %s", got)
	}
}

var (
	must      = check.NoError
	wantError = check.ErrorContains
)
