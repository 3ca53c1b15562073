package postgres

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

const maxDeltaHeaderBytes = 1 << 20

// Link makes the new data directory of a standby, from the delta of the primary's upgrade to systemID and from hard
// links to the old directory's files. The new directory must not exist, and after an error the caller must erase it.
// The error is consensus.ErrCannotLink if the old directory is not known to hold what the primary's did.
func (u Upgrade) Link(ctx context.Context, delta io.Reader, systemID string) error {
	checked, err := gzip.NewReader(bufio.NewReaderSize(delta, deltaBufferBytes))
	if err != nil {
		return fmt.Errorf("reading the delta: %w", err)
	}
	archive := tar.NewReader(checked)
	header, err := readDeltaHeader(archive)
	if err != nil {
		return fmt.Errorf("reading the delta's header: %w", err)
	}
	if header.SystemID != systemID {
		return fmt.Errorf("%w: the delta is of system %s, not %s", consensus.ErrCannotLink, header.SystemID, systemID)
	}
	old, err := u.Old.Control(ctx, u.Old.Data)
	if err != nil {
		return err
	}
	if err := consensus.CheckLink(header.From, old.lastCheckpoint(true)); err != nil {
		return err
	}
	if err := os.Mkdir(string(u.New.Data), 0o700); err != nil {
		return err
	}
	if err := u.New.resetWAL(); err != nil {
		return err
	}
	if err := (&linker{Upgrade: u}).extract(ctx, archive); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, checked); err != nil { // the checksum is at the end
		return fmt.Errorf("reading the delta: %w", err)
	}
	for oid, location := range header.Tablespaces {
		if err := u.New.Data.adoptParked(oid, location); err != nil {
			return err
		}
	}
	return u.New.Data.Sync()
}

func readDeltaHeader(archive *tar.Reader) (header deltaHeader, _ error) {
	entry, err := archive.Next()
	if err != nil {
		return header, err
	}
	if entry.Name != deltaHeaderName {
		return header, fmt.Errorf("it begins with %q", entry.Name)
	}
	err = json.NewDecoder(io.LimitReader(archive, maxDeltaHeaderBytes)).Decode(&header)
	return header, err
}

// adoptParked completes a parked tablespace whose files are in place. The first start moves it to its location.
func (d DataDir) adoptParked(oid, location string) error {
	if _, err := strconv.ParseUint(oid, 10, 32); err != nil || !d.onVolume(location) {
		return fmt.Errorf("%w: the tablespace %q, at %q, is not on the volume", consensus.ErrCannotLink, oid, location)
	}
	if err := system.Symlink(location, d.path(parkedName, oid, locationName)); err != nil {
		return err
	}
	return system.Symlink(filepath.Join("..", parkedName, oid), d.path("pg_tblspc", oid))
}

type linker struct {
	Upgrade
	// relations are those of listed, the directory of the old version that was last linked from.
	listed    string
	relations map[string][]relationFile
}

func (l *linker) extract(ctx context.Context, archive *tar.Reader) error {
	for ctx.Err() == nil {
		entry, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("reading the delta: %w", err)
		case !filepath.IsLocal(entry.Name):
			err = fmt.Errorf("the delta names %q, which is outside the data directory", entry.Name)
		case entry.Typeflag == tar.TypeDir:
			err = os.MkdirAll(l.New.Data.path(entry.Name), 0o700)
		case entry.Typeflag == tar.TypeReg:
			err = createFile(l.New.Data.path(entry.Name), archive)
		case entry.Typeflag == tar.TypeLink && filepath.IsLocal(entry.Linkname):
			err = l.linkRelation(entry)
		default:
			err = fmt.Errorf("the delta's entry %q is neither a directory, a file nor a relation", entry.Name)
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// createFile never opens a file that exists, which might be a link into the old data directory.
func createFile(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// linkRelation links all of a relation's segments and forks.
func (l *linker) linkRelation(entry *tar.Header) error {
	dir, number := filepath.Split(entry.Linkname)
	if l.relations == nil || dir != l.listed {
		entries, err := os.ReadDir(l.Old.Data.path(dir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		l.listed, l.relations = dir, relationsIn(entries)
	}
	minBytes, err := strconv.ParseInt(entry.PAXRecords[minBytesRecord], 10, 64)
	if err != nil {
		return fmt.Errorf("the delta's entry %q: %w", entry.Name, err)
	}
	var bytes int64
	found := false
	for _, file := range l.relations[number] {
		from := l.Old.Data.path(dir, file.name)
		if file.fork == "" {
			info, err := os.Stat(from)
			if err != nil {
				return err
			}
			bytes, found = bytes+info.Size(), found || file.name == number
		}
		if err := os.Link(from, l.New.Data.path(filepath.Dir(entry.Name), file.name)); err != nil {
			return err
		}
	}
	if !found || bytes < minBytes {
		return fmt.Errorf("%w: its file %s is missing, or shorter than the primary's", consensus.ErrCannotLink, entry.Linkname)
	}
	return nil
}
