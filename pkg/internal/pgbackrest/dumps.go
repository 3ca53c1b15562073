package pgbackrest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// pgBackRest stores a file that is not its own only through archive-push, which encrypts it like WAL and takes no pipe.
// So a dump is cut into parts, and each is pushed to an archive that holds no WAL. The file that describes the dump is
// stored last and removed first, so a dump that has one is whole.

// dumpsFolder cannot be the name of a cluster. It keeps the many parts out of each listing of the cluster's WAL.
const dumpsFolder = "logical_dumps"

// dumpPartBytes is how much of a dump is on local disk at a time.
const dumpPartBytes = 64 << 20

// Dumps works on the logical dumps of one folder.
type Dumps struct{ client *Client }

// OpenDumps is like Open. Reading dumps needs neither a data directory nor their version of PostgreSQL.
func OpenDumps(host Host, folder agentapi.Folder, credentials agentapi.StorageCredentials) (*Dumps, error) {
	folder.Cluster += "/" + dumpsFolder
	client, err := Open(host, folder, credentials)
	return &Dumps{client: client}, err
}

// Store stores a dump of the running local server, in the archive that it names. It fills in the dump's ID, size and
// checksum. If content ends in an error, what has been stored stays as a StoredDump that is not complete.
func (d *Dumps) Store(ctx context.Context, dump agentapi.Dump, content io.Reader) (agentapi.Dump, error) {
	if err := d.client.Create(ctx, dump.Archive); err != nil {
		return dump, err
	}
	// The name is the same each time, so that a killed process leaves nothing behind for good.
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("howdah-dump-%.8x", sha256.Sum256([]byte(d.client.dir))))
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return dump, err
	}
	defer os.RemoveAll(dir)

	dump.ID = dumpID(dump.Database, dump.Time)
	sum := sha256.New()
	for content = io.TeeReader(content, sum); dump.Bytes == int64(dump.Parts)*dumpPartBytes; dump.Parts++ {
		n, err := d.push(ctx, dump.Archive, filepath.Join(dir, dumpPart(dump.ID, dump.Parts)), io.LimitReader(content, dumpPartBytes))
		if err != nil {
			return dump, err
		}
		dump.Bytes += n
	}
	dump.SHA256 = hex.EncodeToString(sum.Sum(nil))
	description, err := json.Marshal(dump)
	if err == nil {
		_, err = d.push(ctx, dump.Archive, filepath.Join(dir, dump.ID+descriptionSuffix), bytes.NewReader(description))
	}
	return dump, err
}

// push stores content under the name of the local file that it passes through.
func (d *Dumps) push(ctx context.Context, archive, local string, content io.Reader) (int64, error) {
	file, err := os.Create(local)
	if err != nil {
		return 0, err
	}
	defer os.Remove(local)
	n, err := io.Copy(file, content)
	if err := errors.Join(err, file.Close()); err != nil {
		return n, err
	}
	return n, d.client.run(ctx, nil, d.client.on(archive, "--no-archive-async", "archive-push", local)...)
}

// List describes the complete dumps of a database, or else of all, in every archive. The oldest comes first. One that
// cannot be read, as an earlier cluster's with another passphrase, does not hide the others.
func (d *Dumps) List(ctx context.Context, database string) ([]agentapi.Dump, error) {
	stored, err := d.Stored(ctx)
	if err != nil {
		return nil, err
	}
	stored = slices.DeleteFunc(stored, func(s StoredDump) bool { return !s.Complete || database != "" && !s.IsOf(database) })
	dumps := make([]agentapi.Dump, len(stored))
	reading, ctx := errgroup.WithContext(ctx)
	reading.SetLimit(parallelReads)
	for i, s := range stored {
		reading.Go(func() (err error) {
			if dumps[i], err = d.Describe(ctx, s); err != nil {
				dumps[i] = agentapi.Dump{ID: s.ID, Archive: s.Archive, Time: s.Time, Unreadable: true}
			}
			return ctx.Err()
		})
	}
	return dumps, reading.Wait()
}

// Find describes the dump with that ID, or else the database's latest. With an ID, database may be empty.
func (d *Dumps) Find(ctx context.Context, database, id string) (agentapi.Dump, error) {
	stored, err := d.Stored(ctx)
	if err != nil {
		return agentapi.Dump{}, err
	}
	for _, s := range slices.Backward(stored) {
		if s.Complete && (id == "" || s.ID == id) && (s.IsOf(database) || database == "" && id != "") {
			return d.Describe(ctx, s)
		}
	}
	switch {
	case id == "":
		return agentapi.Dump{}, refusef("the repository holds no dump of database %q", database)
	case database == "":
		return agentapi.Dump{}, refusef("the repository holds no dump %s", id)
	}
	return agentapi.Dump{}, refusef("the repository holds no dump %s of database %q", id, database)
}

// Describe reads the description of a complete dump.
func (d *Dumps) Describe(ctx context.Context, s StoredDump) (dump agentapi.Dump, _ error) {
	text, err := d.client.ask(ctx, "repo-get", path.Join(s.dir, s.ID+descriptionSuffix))
	if err == nil {
		err = json.Unmarshal(text, &dump)
	}
	if err != nil {
		return dump, fmt.Errorf("dump %s: %w", s.ID, err)
	}
	return dump, nil
}

// Read writes a dump's content. If it returns an error, what it has written must not be used.
func (d *Dumps) Read(ctx context.Context, dump agentapi.Dump, w io.Writer) error {
	sum := sha256.New()
	for part := range dump.Parts {
		var errCopy error
		err := d.client.run(ctx, func(r io.Reader) error {
			_, errCopy = io.Copy(io.MultiWriter(w, sum), r)
			return nil
		}, "repo-get", walPath(dump.Archive, dump.Major, dumpPart(dump.ID, part)))
		if err := cmp.Or(errCopy, err); err != nil {
			return fmt.Errorf("part %d of dump %s: %w", part, dump.ID, err)
		}
	}
	if hex.EncodeToString(sum.Sum(nil)) != dump.SHA256 {
		return fmt.Errorf("dump %s is damaged in the repository: its checksum is wrong", dump.ID)
	}
	return nil
}
