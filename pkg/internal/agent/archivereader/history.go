package archivereader

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/history"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/pkg/internal/walrecord"
)

const (
	// lookBack is how many times checkpoint_timeout reading begins before the period. The name of a table that is
	// dropped is in the WAL since the checkpoint before that, and a checkpoint may be late.
	lookBack = 3
	// progressInterval is also how soon a reader notices that nobody listens any longer.
	progressInterval = time.Second
)

func readHistory(ctx context.Context, client *pgbackrest.Client, db postgres.Instance, query agentapi.HistoryQuery,
	send func(agentapi.ArchiveAnswer) error,
) error {
	archive, err := client.Archive(ctx, query.Archive)
	if err != nil {
		return err
	}
	if len(archive.Backups) == 0 {
		return fmt.Errorf("the repository has no backup in an archive %s, so there is no earlier moment to go back to", query.Archive)
	}
	ranges, err := client.RestorableWAL(ctx, archive)
	if err != nil {
		return err
	}
	live := openCatalog(ctx, db, query.Current)
	ranges = narrow(ranges, query, lookBack*live.checkpointTimeout)

	scanner, periods := history.NewScanner(query, archive.Major, live), []agentapi.RecoveryWindow{}
	progress := agentapi.ArchiveAnswer{}
	for _, r := range ranges {
		progress.Total += len(r.Segments)
		if !r.Window.To.Before(r.Window.From) {
			periods = append(periods, r.Window)
		}
	}
	var sentAt time.Time
	for _, r := range ranges {
		reader, err := walrecord.NewReader(archive.Major)
		if err != nil {
			return err
		}
		scanner.Begin(r.Earliest)
		err = client.ReadWAL(ctx, r.Segments, func(segment pgbackrest.StoredSegment, content io.Reader) error {
			if time.Since(sentAt) > progressInterval {
				if err := send(progress); err != nil {
					return err
				}
				sentAt = time.Now()
			}
			progress.Read++
			return reader.ReadSegment(content, segment.Number, scanner.Add)
		})
		if errors.Is(err, history.ErrPastEnd) {
			break
		} else if err != nil {
			return err
		}
	}
	found := scanner.Finish()
	found.Periods, found.Warnings = periods, live.warnings
	return send(agentapi.ArchiveAnswer{History: &found})
}

// narrow cuts the ranges down to the query's period, and to the segments that were archived from lead before that on.
// A window that then ends before it begins has no part in the period.
func narrow(ranges []pgbackrest.RestorableWAL, query agentapi.HistoryQuery, lead time.Duration) (needed []pgbackrest.RestorableWAL) {
	for _, r := range ranges {
		first := slices.IndexFunc(r.Segments, func(s pgbackrest.StoredSegment) bool { return s.Stored.After(query.Since.Add(-lead)) })
		if first < 0 {
			first = len(r.Segments)
		}
		r.Segments = r.Segments[first:]
		if query.Since.After(r.Window.From) {
			r.Window.From = query.Since.UTC()
		}
		if !query.Until.IsZero() && query.Until.Before(r.Window.To) {
			r.Window.To = query.Until.UTC()
		}
		needed = append(needed, r)
	}
	return needed
}
