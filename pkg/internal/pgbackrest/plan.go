package pgbackrest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Plan says which backup and which WAL a restore uses to reach a target.
type Plan struct {
	Archive string
	Major   int
	Backup  agentapi.BaseBackup
	Target  agentapi.RestoreTarget
	// Timeline is the one to replay toward.
	Timeline uint32
	// End is the end of the WAL that may be used. WAL that arrives later is not, so that a second replay gives the same
	// result.
	End LSN
	// WAL is what lies between the start of Backup and End. It is not set for a target that is a backup.
	WAL WAL
	// Complete is set if the WAL holds all that precedes the target. Replay that runs out of WAL has then succeeded.
	Complete bool
	// Known is how far the WAL is known to be readable. A replay that runs out before has met damage.
	Known     LSN
	Libraries string
	// Windows describes, for a message, which times and LSNs can be restored.
	Windows string
	// CompleteUntil is set for the latest state. Any later commit may not have been archived.
	CompleteUntil time.Time
	// EmptyArchives are the archives that were passed over because they hold no backup.
	EmptyArchives []string
	// ReplayEnd is as far as replay can have to go, for an estimate. It is zero if that is End.
	ReplayEnd LSN
	// Excluded are the OIDs of the databases whose files are not copied.
	Excluded []uint32
}

// RefusedError is a restore that is impossible with what the repository holds.
type RefusedError struct{ Message string }

func (e *RefusedError) Error() string { return e.Message }

func refusef(format string, args ...any) error {
	return &RefusedError{Message: fmt.Sprintf(format, args...)}
}

// Plan plans a restore to a target, from the archive id or else from those of the folder that are not ignored. It reads
// no backup and no WAL.
func (c *Client) Plan(ctx context.Context, id string, target agentapi.RestoreTarget, ignored ...string) (Plan, error) {
	found, err := c.survey(ctx, id, ignored)
	if err != nil {
		return Plan{}, err
	}
	return found.plan(id, target)
}

// contents is what a folder holds, as far as a restore may use it.
type contents struct {
	// ids names all archives, and empty those that were passed over because they hold no backup.
	ids, empty []string
	listings   []Listing
}

func (c *Client) survey(ctx context.Context, id string, ignored []string) (found contents, _ error) {
	archives, err := c.Archives(ctx)
	if err != nil {
		return contents{}, err
	}
	for _, archive := range archives {
		found.ids = append(found.ids, archive.ID)
		switch {
		case id != "" && archive.ID != id, id == "" && slices.Contains(ignored, archive.ID):
		case archive.Unreadable != nil: // it may be the one that is meant
			return contents{}, fmt.Errorf("archive %s: %w", archive.ID, archive.Unreadable)
		case len(archive.Backups) > 0:
			listing, err := c.Listing(ctx, archive)
			if err != nil {
				return contents{}, err
			}
			found.listings = append(found.listings, listing)
		default:
			found.empty = append(found.empty, archive.ID)
		}
	}
	return found, nil
}

func (c contents) plan(id string, target agentapi.RestoreTarget) (Plan, error) {
	if id != "" && len(c.ids) > 0 && !slices.Contains(c.ids, id) {
		return Plan{}, refusef("there is no archive %s, only %s", id, strings.Join(c.ids, ", "))
	}
	plan, err := choose(c.listings, target)
	plan.EmptyArchives = c.empty
	return plan, err
}

// choose plans in the archive that was last written to. A time or a backup's name may also lead to an earlier one; an
// LSN would mean something else there.
func choose(listings []Listing, target agentapi.RestoreTarget) (Plan, error) {
	if len(listings) == 0 {
		return Plan{}, refusef("the repository holds no backup of it")
	}
	slices.SortStableFunc(listings, func(a, b Listing) int { return b.written().Compare(a.written()) })
	lacksBackup := func(s Listing) bool {
		_, found := s.planBackup(target.Backup)
		return !found
	}
	if target.Backup != "" {
		if holders := slices.DeleteFunc(slices.Clone(listings), lacksBackup); len(holders) > 0 {
			listings = holders
		}
	}
	if !formChain(listings) {
		return Plan{}, refuseToChoose(listings)
	}
	if target.Time.IsZero() && target.Backup == "" {
		listings = listings[:1]
	}
	var windows []string
	for _, s := range listings {
		if plan, ok := s.plan(target); ok {
			plan.Archive, plan.Major, plan.Target, plan.Windows = s.ID, s.Major, target, s.describe()
			plan.Libraries = cmp.Or(plan.Libraries, s.libraries[plan.Backup.Label])
			return plan, nil
		}
		windows = append(windows, s.describe())
	}
	said := strings.Join(windows[:min(len(windows), 3)], "; ")
	switch {
	case target.Backup != "":
		return Plan{}, refusef("%s is not in the repository, or its WAL is not: %s", target, said)
	case target.Time.IsZero() && target.LSN == 0:
		return Plan{}, refusef("WAL is missing between the last backup and the latest state, so only an earlier target can be restored: %s", said)
	}
	return Plan{}, refusef("%s is outside the recoverable window: %s", target, said)
}

func (s Listing) describe() string {
	var parts []string
	windows := s.Windows()
	for i, r := range s.walRanges() {
		parts = append(parts, fmt.Sprintf("from %s to %s (LSN %s to %s)",
			windows[i].From.Format(time.RFC3339), windows[i].To.Format(time.RFC3339), r.backups[0].StopLSN, r.end))
	}
	if len(parts) == 0 {
		return "archive " + s.ID + " has no backup with all its WAL"
	}
	return "archive " + s.ID + " can be restored " + strings.Join(parts[max(0, len(parts)-3):], " and ")
}

func (s Listing) plan(target agentapi.RestoreTarget) (Plan, bool) {
	if target.Backup != "" {
		return s.planBackup(target.Backup)
	}
	for _, r := range slices.Backward(s.walRanges()) {
		plan := Plan{
			Timeline: s.timeline(), End: r.end, Complete: true, Libraries: r.mark.Libraries,
			Known: max(r.mark.LSN, r.backups[len(r.backups)-1].StopLSN, target.LSN),
		}
		var within bool
		switch {
		case !target.Time.IsZero():
			// After the mark only replay can tell: it needs a commit that is later than the target.
			plan.Complete = !target.Time.After(r.complete())
			within = plan.Complete || !target.Time.After(r.stored)
		case target.LSN != 0:
			within = target.LSN <= r.end
		default:
			plan.CompleteUntil = r.complete().UTC()
			// Segments are pushed in parallel, so a dead primary may leave a hole among its last ones. Only the mark
			// shows whether commits are missing.
			within = s.Mark.LSN <= r.end || s.Mark.Timeline < s.timeline() && !s.onHistory(s.Mark.Timeline, s.Mark.LSN)
		}
		for _, b := range slices.Backward(r.backups) {
			if (target.Time.IsZero() || !b.Finished.After(target.Time)) && (target.LSN == 0 || b.StopLSN <= target.LSN) {
				plan.Backup, plan.WAL = b, s.wal(b.StartLSN, r.end)
				return plan, within
			}
			plan.ReplayEnd = b.StopLSN
		}
	}
	return Plan{}, false
}

// planBackup stays on the backup's own timeline, which later ones may have left behind.
func (s Listing) planBackup(name string) (Plan, bool) {
	for _, b := range slices.Backward(s.Backups) {
		if b.Label == name || b.Name == name {
			first, last := uint64(b.StartLSN)/postgres.SegmentBytes, uint64(b.StopLSN-1)/postgres.SegmentBytes
			whole := slices.ContainsFunc(s.spans, func(sp span) bool { return sp.timeline == b.Timeline && sp.first <= first && last <= sp.last })
			return Plan{Backup: b, Timeline: b.Timeline, End: LSN((last + 1) * postgres.SegmentBytes), Known: b.StopLSN}, whole
		}
	}
	return Plan{}, false
}
