package pgbackrest

import (
	"fmt"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

func TestRestorableWALFollowsTheNewestTimeline(t *testing.T) {
	const size = postgres.SegmentBytes
	s := Listing{ancestors: []postgres.Point{{Timeline: 1, LSN: 4*size + 100}}}
	s.Backups = []agentapi.BaseBackup{{Timeline: 1, StartLSN: 2 * size, StopLSN: 2*size + 9}, {Timeline: 3, StartLSN: 9 * size, StopLSN: 9*size + 9}}
	var stored []StoredSegment
	// The first primary went on after it had been replaced, the second was never followed, and 7 has no backup.
	for _, segment := range [][2]uint32{{1, 2}, {1, 3}, {1, 3}, {1, 4}, {1, 5}, {2, 4}, {3, 4}, {3, 5}, {3, 7}, {3, 9}, {3, 10}} {
		stored = append(stored, StoredSegment{Segment: postgres.Segment{Timeline: segment[0], Number: uint64(segment[1])}})
		s.add(stored[len(stored)-1].Segment, time.Time{})
	}
	var got string
	for _, r := range s.restorable(stored) {
		got += fmt.Sprint(" from ", r.Earliest, ":")
		for _, segment := range r.Segments {
			got += fmt.Sprint(segment.Segment)
		}
	}
	if want := " from 0/2000009:{1 2}{1 3}{3 4}{3 5} from 0/9000009:{3 9}{3 10}"; got != want {
		t.Errorf("got%s, want%s", got, want)
	}
}
