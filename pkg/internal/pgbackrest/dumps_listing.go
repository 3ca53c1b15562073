package pgbackrest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

// StoredDump is what the names of a dump's files say. They do not give away the database's name.
type StoredDump struct {
	ID      string
	Archive string
	Time    time.Time
	// Complete is unset for a dump that is being stored or removed, or was when that was interrupted.
	Complete bool

	dir   string
	files []string
}

const (
	dumpTimeLayout    = "20060102-150405"
	descriptionSuffix = ".json"
)

var dumpFilePattern = regexp.MustCompile(`^((\d{8}-\d{6})-[0-9a-f]{16})\.`)

func dumpID(database string, taken time.Time) string {
	return fmt.Sprintf("%s-%.8x", taken.UTC().Format(dumpTimeLayout), sha256.Sum256([]byte(database)))
}

func dumpPart(id string, part int) string { return fmt.Sprintf("%s.%06d", id, part) }

// IsOf reports whether it is a dump of that database.
func (s StoredDump) IsOf(database string) bool { return s.ID == dumpID(database, s.Time) }

// Stored lists the dumps of every archive. The oldest comes first.
func (d *Dumps) Stored(ctx context.Context) (dumps []StoredDump, _ error) {
	const top = "archive"
	err := d.client.listWAL(ctx, top, func(name string, _ time.Time) {
		dir, file := path.Split(path.Join(top, name))
		parts := dumpFilePattern.FindStringSubmatch(file)
		if parts == nil {
			return
		}
		taken, err := time.Parse(dumpTimeLayout, parts[2])
		if err != nil {
			return
		}
		if n := len(dumps); n == 0 || dumps[n-1].ID != parts[1] || dumps[n-1].dir != dir {
			archive, _, _ := strings.Cut(name, "/")
			dumps = append(dumps, StoredDump{ID: parts[1], Archive: archive, Time: taken, dir: dir})
		}
		dump := &dumps[len(dumps)-1]
		if file == dump.ID+descriptionSuffix {
			dump.Complete, dump.files = true, slices.Insert(dump.files, 0, file)
		} else {
			dump.files = append(dump.files, file)
		}
	})
	slices.SortFunc(dumps, func(a, b StoredDump) int { return cmp.Or(strings.Compare(a.ID, b.ID), strings.Compare(a.dir, b.dir)) })
	return dumps, err
}

// Remove removes a dump's files, each by its name.
func (d *Dumps) Remove(ctx context.Context, dump StoredDump) error {
	for _, file := range dump.files {
		if _, err := d.client.ask(ctx, "repo-rm", path.Join(dump.dir, file)); err != nil {
			return err
		}
	}
	return nil
}
