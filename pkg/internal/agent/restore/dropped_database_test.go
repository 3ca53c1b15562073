package restore

import (
	"errors"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/history"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

func TestFindDrop(t *testing.T) {
	hour := func(n int) time.Time { return time.Date(2030, 1, 1, n, 0, 0, 0, time.UTC) }
	for name, tc := range map[string]struct {
		// Each letter is a segment, with a commit before or after the target, a drop, damage, or nothing.
		wal string
		// near is the segment that the repository says it got at the target's time.
		near       int
		incomplete bool
		backupEnd  pgbackrest.LSN

		want  pgbackrest.LSN
		reads int
		fails bool
	}{
		"no drop":                         {wal: "bbbbbbaaaa", near: 6, reads: 2},
		"a drop after the target":         {wal: "bbbbbbDaaa", near: 6, want: 6, reads: 3},
		"a drop after a later commit":     {wal: "bbbbbbaDaa", near: 6, reads: 2},
		"a long quiet before the drop":    {wal: "bb......Da", near: 8, want: 8, reads: 3 + 7 + 10},
		"no commit since the backup":      {wal: "..Da", near: 2, want: 2, reads: 3 + 4},
		"the repository's clock is ahead": {wal: "bbbbDa", near: 0, want: 4, reads: 6},
		"it is behind":                    {wal: "bbDaaaaa", near: 7, want: 2, reads: 1 + 2 + 4},
		"it is behind, at a later drop":   {wal: "bbaa.Da", near: 6, reads: 2 + 2},
		"it is behind all segments":       {wal: "bbDa", near: 9, want: 2, reads: 1 + 4},
		"the archive ends in the drop":    {wal: "bbD", near: 2, want: 2, reads: 2},
		"and may lack commits":            {wal: "bbD", near: 2, incomplete: true, reads: 2},
		"a drop during the backup":        {wal: "bD.a", near: 1, backupEnd: 2, reads: 4},
		"damage":                          {wal: "bbDXa", near: 2, reads: 3, fails: true},
		"damage that replay never meets":  {wal: "bbDaX", near: 2, want: 2, reads: 3},
		"no segment":                      {},
	} {
		var segments []pgbackrest.StoredSegment
		for i := range len(tc.wal) {
			segments = append(segments, pgbackrest.StoredSegment{Segment: postgres.Segment{Number: uint64(i)}, Stored: hour(i)})
		}
		plan := pgbackrest.Plan{
			Target: agentapi.RestoreTarget{Time: hour(tc.near)}, Complete: !tc.incomplete, Backup: agentapi.BaseBackup{StopLSN: tc.backupEnd},
		}
		reads := 0
		got, err := findDrop(plan, segments, func(segments []pgbackrest.StoredSegment, target *history.TimeTarget) error {
			for _, segment := range segments {
				switch reads++; tc.wal[segment.Number] {
				case 'b':
					target.Reached = true
				case 'D':
					target.Drop = pgbackrest.LSN(segment.Number)
				case 'a':
					target.Passed = true
					return history.ErrPastEnd
				case 'X':
					return errors.New("damaged")
				}
			}
			return nil
		})
		if got != tc.want || reads != tc.reads || (err != nil) != tc.fails {
			t.Errorf("%s: got %d and %v after %d reads, want %d after %d", name, got, err, reads, tc.want, tc.reads)
		}
	}
}
