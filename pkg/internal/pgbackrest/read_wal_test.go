package pgbackrest

import (
	"fmt"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

func TestSegmentsFollowTheNewestTimeline(t *testing.T) {
	const size = postgres.SegmentBytes
	s := Listing{ancestors: []postgres.Point{{Timeline: 1, LSN: 4*size + 100}}}
	s.Backups = []agentapi.BaseBackup{
		{Timeline: 1, StartLSN: 2 * size, StopLSN: 2*size + 9},
		{Timeline: 1, StartLSN: 3*size + 40, StopLSN: 3*size + 99},
		{Timeline: 3, StartLSN: 9 * size, StopLSN: 9*size + 9},
	}
	var stored []postgres.Segment
	// The first primary went on after it had been replaced, the second was never followed, and 7 has no backup.
	for _, segment := range [][2]uint32{{1, 2}, {1, 3}, {1, 3}, {1, 4}, {1, 5}, {2, 4}, {3, 4}, {3, 5}, {3, 7}, {3, 9}, {3, 10}} {
		stored = append(stored, postgres.Segment{Timeline: segment[0], Number: uint64(segment[1])})
		s.add(stored[len(stored)-1], time.Time{})
	}
	windows := s.Restorable()
	if len(windows) != 2 || windows[0].Earliest != 2*size+9 || windows[1].Earliest != 9*size+9 {
		t.Fatalf("got %+v", windows)
	}
	plan, _ := s.plan(agentapi.RestoreTarget{LSN: 5 * size})

	for name, tc := range map[string]struct {
		wal   WAL
		since time.Time
		want  string
	}{
		"the first window":  {wal: windows[0].WAL, want: "{1 2}{1 3}{3 4}{3 5}"},
		"the second window": {wal: windows[1].WAL, want: "{3 9}{3 10}"},
		"a plan":            {wal: plan.WAL, want: "{1 3}{3 4}{3 5}"},
		"since a time":      {wal: windows[0].WAL, since: hour(4), want: "{3 4}{3 5}"},
	} {
		list, got := segmentList{wal: tc.wal, since: tc.since}, ""
		for _, segment := range stored {
			list.add(segment.Name()+"-0a.zst", hour(segment.Number))
		}
		for _, segment := range list.segments {
			got += fmt.Sprint(segment.Segment)
		}
		if got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}
