package archivereader

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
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
	listing, err := client.Listing(ctx, archive)
	if err != nil {
		return err
	}
	live := openCatalog(ctx, db, query.Current)
	windows := listing.Restorable()
	segments, progress := make([][]pgbackrest.StoredSegment, len(windows)), agentapi.ArchiveAnswer{}
	for i, w := range windows {
		if segments[i], err = client.Segments(ctx, w.WAL, query.Since.Add(-lookBack*live.checkpointTimeout)); err != nil {
			return err
		}
		progress.Total += len(segments[i])
	}

	scanner := history.NewScanner(query, archive.Major, live)
	var sentAt time.Time
	for i, w := range windows {
		reader, err := walrecord.NewReader(archive.Major)
		if err != nil {
			return err
		}
		scanner.Begin(w.Earliest)
		err = client.ReadWAL(ctx, segments[i], func(segment pgbackrest.StoredSegment, content io.Reader) error {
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
	// An empty list would say that nothing has happened to it.
	if known := scanner.Databases(); query.Database != "" && known != nil && !slices.Contains(known, query.Database) {
		known = slices.DeleteFunc(known, func(name string) bool { return name == "template0" || name == "template1" })
		return fmt.Errorf("there is no database %q, now or in this period. These exist, or did: %s", query.Database, diag.BriefList(known))
	}
	found := scanner.Finish()
	found.Periods, found.Warnings = within(listing.Windows(), query), live.warnings
	if len(found.Periods) == 0 || found.Periods[0].From.After(query.Since) {
		found.OtherArchives = otherArchives(ctx, client, query.Archive)
	}
	return send(agentapi.ArchiveAnswer{History: &found})
}

// otherArchives lists those that have a backup.
func otherArchives(ctx context.Context, client *pgbackrest.Client, read string) (ids []string) {
	archives, _ := client.Archives(ctx) // they are only a hint
	for _, archive := range archives {
		if archive.ID != read && len(archive.Backups) > 0 {
			ids = append(ids, archive.ID)
		}
	}
	return ids
}

// within cuts the windows down to the query's period.
func within(windows []agentapi.RecoveryWindow, query agentapi.HistoryQuery) []agentapi.RecoveryWindow {
	periods := []agentapi.RecoveryWindow{}
	for _, w := range windows {
		if query.Since.After(w.From) {
			w.From = query.Since.UTC()
		}
		if !query.Until.IsZero() && query.Until.Before(w.To) {
			w.To = query.Until.UTC()
		}
		if !w.To.Before(w.From) {
			periods = append(periods, w)
		}
	}
	return periods
}
