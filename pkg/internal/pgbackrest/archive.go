package pgbackrest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Archive is the backups of one cluster.
type Archive struct {
	ID string
	// Major is its version of PostgreSQL. It is zero if the archive has not been created.
	Major int
	// Backups are oldest first.
	Backups []agentapi.BaseBackup
	// Unreadable is set if nothing more is known than that the archive exists.
	Unreadable error

	// libraries holds the shared_preload_libraries of each backup's server, by label.
	libraries map[string]string
}

// The annotations of a backup.
const (
	noteID        = "howdah-id"
	noteName      = "howdah-name"
	noteLibraries = "howdah-libraries"
	noteMember    = "howdah-member"
	noteVolume    = "howdah-volume"
	noteStandby   = "howdah-standby"
)

// stanzaInfo is pgBackRest's description of an archive.
type stanzaInfo struct {
	Name string
	Repo []struct {
		Status struct {
			Code    int
			Message string
		}
	}
	DB     []struct{ Version string }
	Backup []struct {
		Label, Type string
		Error       bool
		Annotation  map[string]string
		Archive     struct{ Start string }
		LSN         struct{ Start, Stop string }
		Timestamp   struct{ Start, Stop int64 }
		Info        struct {
			Size       int64
			Repository struct{ Delta int64 }
		}
	}
}

const (
	// statusError is the status of a stanza that could not be read. The others say what it lacks.
	statusError = 99
	// noStanza is the name under which an error of the whole repository is given.
	noStanza = "[invalid]"
)

// Archives lists the folder's archives.
func (c *Client) Archives(ctx context.Context) ([]Archive, error) { return c.info(ctx) }

// Archive reads one archive.
func (c *Client) Archive(ctx context.Context, id string) (Archive, error) {
	archives, err := c.info(ctx, "--stanza="+id)
	if err != nil || len(archives) == 0 {
		return Archive{ID: id}, err
	}
	return archives[0], archives[0].Unreadable
}

func (c *Client) info(ctx context.Context, args ...string) ([]Archive, error) {
	out, err := c.ask(ctx, append(args, "--output=json", "info")...)
	if err != nil {
		return nil, err
	}
	// With a wrong passphrase, a message quotes the badly decrypted text, and its control characters are not escaped.
	out = bytes.Map(func(r rune) rune { return max(r, ' ') }, out)
	var stanzas []stanzaInfo
	if err := json.Unmarshal(out, &stanzas); err != nil {
		return nil, fmt.Errorf("reading pgBackRest's list of backups: %w", err)
	}
	var archives []Archive
	for _, stanza := range stanzas {
		archive, err := stanza.archive()
		if err != nil {
			return nil, fmt.Errorf("archive %s: %w", stanza.Name, err)
		}
		for _, repo := range stanza.Repo {
			if repo.Status.Code == statusError {
				archive.Unreadable = c.explain(repo.Status.Message)
			}
		}
		if stanza.Name == noStanza {
			return nil, archive.Unreadable
		}
		archives = append(archives, archive)
	}
	return archives, nil
}

func (s stanzaInfo) archive() (archive Archive, err error) {
	archive.ID, archive.libraries = s.Name, map[string]string{}
	if len(s.DB) > 0 {
		if archive.Major, err = strconv.Atoi(s.DB[len(s.DB)-1].Version); err != nil {
			return archive, err
		}
	}
	for _, b := range s.Backup {
		start, errStart := postgres.ParseLSN(b.LSN.Start)
		stop, errStop := postgres.ParseLSN(b.LSN.Stop)
		first, named := postgres.ParseSegment(b.Archive.Start)
		if err := errors.Join(errStart, errStop); err != nil || !named {
			return archive, fmt.Errorf("backup %s does not say which WAL it needs", b.Label)
		}
		kind := agentapi.BackupIncremental
		if strings.EqualFold(b.Type, string(agentapi.BackupFull)) {
			kind = agentapi.BackupFull
		}
		archive.libraries[b.Label] = b.Annotation[noteLibraries]
		archive.Backups = append(archive.Backups, agentapi.BaseBackup{
			Label: b.Label, Kind: kind, ID: b.Annotation[noteID], Name: b.Annotation[noteName],
			Started: time.Unix(b.Timestamp.Start, 0).UTC(), Finished: time.Unix(b.Timestamp.Stop+1, 0).UTC(),
			Timeline: first.Timeline, StartLSN: LSN(start), StopLSN: LSN(stop),
			DatabaseBytes: b.Info.Size, StoredBytes: b.Info.Repository.Delta, Damaged: b.Error,
			Member: b.Annotation[noteMember], Volume: consensus.Identity(b.Annotation[noteVolume]),
			FromStandby: b.Annotation[noteStandby] != "",
		})
	}
	return archive, nil
}
