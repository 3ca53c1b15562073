package postgres

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// An upgrade's delta is what pg_upgrade has made, without the relation files that it has only linked. It is a tar
// archive, wrapped in gzip for the checksum alone. Its first entry is a deltaHeader. A link entry stands for a whole
// relation, of which a standby uses its own segments and forks: they may differ from the primary's in hint bits, free
// space maps and unused pages at the end, as they did before the upgrade.

const (
	deltaHeaderName = "howdah.delta"
	// minBytesRecord is the PAX record of a link entry that says how long the relation's main fork must be at least.
	minBytesRecord = "HOWDAH.minBytes"
	// maxUnloggedPages bounds the search for a file's last page that is in the WAL.
	maxUnloggedPages = 1024
	deltaBufferBytes = 1 << 20
)

type deltaHeader struct {
	// SystemID is that of the new system, and From is where the old one stopped.
	SystemID string                   `json:"systemID"`
	From     consensus.LastCheckpoint `json:"from"`
	// Tablespaces maps OIDs to locations. Their files are in the archive as those of parked tablespaces.
	Tablespaces map[string]string `json:"tablespaces,omitempty"`
}

// Shutdown is the state of the old data directory before pg_upgrade, which starts and stops a server there.
type Shutdown struct {
	Control
	// at is when the control file was last written, which a shutdown does after all relation files.
	at time.Time
}

// ReadShutdown comes before Run.
func (u Upgrade) ReadShutdown(ctx context.Context) (Shutdown, error) {
	control, err := u.Old.Control(ctx, u.Old.Data)
	if err != nil {
		return Shutdown{}, err
	}
	info, err := os.Stat(u.Old.Data.path("global", "pg_control"))
	if err != nil {
		return Shutdown{}, err
	}
	return Shutdown{Control: control, at: info.ModTime()}, nil
}

func (c Control) lastCheckpoint(standby bool) consensus.LastCheckpoint {
	return consensus.LastCheckpoint{
		SystemID: c.SystemID, Clean: c.ShutDown && c.Recovering == standby,
		At: consensus.Position{Timeline: consensus.Term(c.Timeline), LSN: consensus.LSN(c.Checkpoint)},
	}
}

var relationFileName = regexp.MustCompile(`^(\d+)(?:_(fsm|vm|init))?(?:\.\d+)?$`)

// relationFile is a segment of a fork. The main fork has no name.
type relationFile struct{ name, fork string }

// relationsIn groups a database directory's files by their relation's file number.
func relationsIn(entries []fs.DirEntry) map[string][]relationFile {
	relations := map[string][]relationFile{}
	for _, entry := range entries {
		if found := relationFileName.FindStringSubmatch(entry.Name()); found != nil && entry.Type().IsRegular() {
			relations[found[1]] = append(relations[found[1]], relationFile{name: entry.Name(), fork: found[2]})
		}
	}
	return relations
}

// WriteDelta comes after Run, and before any server starts on the new data directory.
func (u Upgrade) WriteDelta(to io.Writer, old Shutdown, systemID string) error {
	if location := u.New.Data.TablespaceOffVolume(); location != "" {
		return fmt.Errorf("the tablespace at %s is not on the volume", location)
	}
	header := deltaHeader{SystemID: systemID, From: old.lastCheckpoint(false), Tablespaces: u.New.Data.tablespaces()}
	text, err := json.Marshal(header)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(to, deltaBufferBytes)
	checked, _ := gzip.NewWriterLevel(buffer, gzip.NoCompression) // the level is valid
	w := deltaWriter{Upgrade: u, archive: tar.NewWriter(checked), stoppedAt: old.at}
	if err := w.archive.WriteHeader(&tar.Header{Name: deltaHeaderName, Size: int64(len(text))}); err != nil {
		return err
	}
	if _, err := w.archive.Write(text); err != nil {
		return err
	}
	if err := w.addDirectory(".", ".", "."); err != nil {
		return err
	}
	return errors.Join(w.archive.Close(), checked.Close(), buffer.Flush())
}

type deltaWriter struct {
	Upgrade
	archive   *tar.Writer
	stoppedAt time.Time
}

// addDirectory adds the directory at newDir in the new data directory, under name. oldDir is its counterpart in the old.
func (w deltaWriter) addDirectory(name, newDir, oldDir string) error {
	if err := w.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name}); err != nil {
		return err
	}
	if newDir == "pg_replslot" {
		return nil // a standby gets its copies of logical slots from the running primary
	}
	entries, err := os.ReadDir(w.New.Data.path(newDir))
	if err != nil {
		return err
	}
	var relations map[string][]relationFile
	if strings.HasPrefix(newDir, "base/") || strings.HasPrefix(newDir, "pg_tblspc/") {
		relations = relationsIn(entries)
	}
	for _, number := range slices.Sorted(maps.Keys(relations)) {
		if err := w.addRelation(name, newDir, oldDir, number, relations[number]); err != nil {
			return err
		}
	}
	for _, entry := range entries {
		switch child := entry.Name(); {
		case newDir == "pg_tblspc":
			err = w.addTablespace(entry)
		case entry.IsDir(), newDir == "." && child == walName:
			err = w.addDirectory(filepath.Join(name, child), filepath.Join(newDir, child), filepath.Join(oldDir, child))
		case !entry.Type().IsRegular():
			err = fmt.Errorf("%s is neither a file nor a directory", w.New.Data.path(newDir, child))
		case relations == nil || !relationFileName.MatchString(child):
			err = w.addFile(filepath.Join(name, child), filepath.Join(newDir, child))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addTablespace adds the new version's part of a tablespace. Its location holds the old version's part too.
func (w deltaWriter) addTablespace(entry fs.DirEntry) error {
	dir := filepath.Join("pg_tblspc", entry.Name())
	newParts := subdirectories(w.New.Data.path(dir), w.New.versionPrefix())
	oldParts := subdirectories(w.Old.Data.path(dir), w.Old.versionPrefix())
	if entry.IsDir() || len(newParts) != 1 || len(oldParts) != 1 {
		return fmt.Errorf("%s is not a link to one directory for each version", w.New.Data.path(dir))
	}
	name := filepath.Join(parkedName, entry.Name(), newParts[0])
	return w.addDirectory(name, filepath.Join(dir, newParts[0]), filepath.Join(dir, oldParts[0]))
}

// addRelation adds a link entry for a relation that a standby has too, and the files of any other.
func (w deltaWriter) addRelation(name, newDir, oldDir, number string, files []relationFile) error {
	// An unlogged relation is not replicated. Recovery makes it anew from its initialization fork.
	if slices.ContainsFunc(files, func(f relationFile) bool { return f.fork == "init" }) {
		files = slices.DeleteFunc(files, func(f relationFile) bool { return f.fork != "init" })
	}
	shared, err := w.isShared(newDir, oldDir, files)
	if err != nil {
		return err
	}
	if shared {
		minBytes, err := loggedBytes(w.New.Data.path(newDir, number))
		if err != nil {
			return err
		}
		return w.archive.WriteHeader(&tar.Header{
			Typeflag: tar.TypeLink, Name: filepath.Join(name, number), Linkname: filepath.Join(oldDir, number),
			PAXRecords: map[string]string{minBytesRecord: strconv.FormatInt(minBytes, 10)},
		})
	}
	for _, file := range files {
		if err := w.addFile(filepath.Join(name, file.name), filepath.Join(newDir, file.name)); err != nil {
			return err
		}
	}
	return nil
}

// isShared reports whether pg_upgrade has linked a relation's main fork, and nothing has written to that since the
// shutdown. A background worker might have, in one of pg_upgrade's servers, and no standby would know.
func (w deltaWriter) isShared(newDir, oldDir string, files []relationFile) (shared bool, _ error) {
	for _, file := range files {
		if file.fork != "" {
			continue
		}
		made, err := os.Stat(w.New.Data.path(newDir, file.name))
		if err != nil {
			return false, err
		}
		old, err := os.Stat(w.Old.Data.path(oldDir, file.name))
		if err != nil || !os.SameFile(made, old) || made.ModTime().After(w.stoppedAt) {
			return false, nil // copying is always right
		}
		shared = true
	}
	return shared, nil
}

func (w deltaWriter) addFile(name, path string) error {
	file, err := os.Open(w.New.Data.path(path))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := w.archive.WriteHeader(&tar.Header{Name: name, Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.Copy(w.archive, file)
	return err
}

// loggedBytes is a length that a standby's copy of a main fork must have. A primary extends a relation without writing
// WAL, so only a page with an LSN is sure to be there.
func loggedBytes(firstSegment string) (int64, error) {
	var last string
	var before, size int64
	for n, path := 1, firstSegment; ; n, path = n+1, firstSegment+"."+strconv.Itoa(n) {
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
			break
		} else if err != nil {
			return 0, err
		}
		last, before, size = path, before+size, info.Size()
	}
	if last == "" {
		return 0, nil
	}
	file, err := os.Open(last)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var lsn [8]byte
	for end := size; end >= pageBytes && end > size-maxUnloggedPages*pageBytes; end -= pageBytes {
		if _, err := file.ReadAt(lsn[:], end-pageBytes); err != nil {
			return 0, err
		}
		if binary.NativeEndian.Uint64(lsn[:]) != 0 {
			return before + end, nil
		}
	}
	return 0, nil
}
