package postgres

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

const (
	controlPath = "global/pg_control"
	labelPath   = "backup_label"
)

var (
	// emptiedDirectories hold only what a server makes anew when it starts, or what belongs to one server alone.
	emptiedDirectories = []string{
		"pg_replslot", "pg_dynshmem", "pg_notify", "pg_serial", "pg_snapshots", "pg_stat_tmp", "pg_subtrans",
	}
	// omittedFiles describe the running server and its role. The control file is copied last, by itself.
	omittedFiles = []string{
		controlPath, labelPath, "backup_label.old", "backup_manifest", "tablespace_map", "postmaster.pid", "postmaster.opts",
		"current_logfiles.tmp", autoConf, autoConf + ".tmp", standbySignal, standbyMark, "recovery.signal",
	}
)

// backupFiles lists what belongs in a base backup of a running server. The WAL covers whatever comes or goes meanwhile.
func (in Instance) backupFiles() (files []agentapi.CloneFile, _ error) {
	var walk func(dir, prefix string) error
	walk = func(dir, prefix string) error {
		entries, err := os.ReadDir(in.Data.path(dir))
		if err != nil {
			return unlessGone(err)
		}
		unlogged := unloggedAmong(entries)
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			switch {
			case !strings.HasPrefix(entry.Name(), prefix) || isOmitted(name, unlogged):
			case entry.IsDir(), name == walName:
				files = append(files, agentapi.CloneFile{Path: name, Dir: true})
				if dir != "pg_wal" && !slices.Contains(emptiedDirectories, name) {
					err = walk(name, "")
				}
			case entry.Type() == fs.ModeSymlink && dir == "pg_tblspc":
				var location string
				if location, err = os.Readlink(in.Data.path(name)); err == nil {
					files = append(files, agentapi.CloneFile{Path: name, Link: in.Data.relativeToVolume(location)})
					err = walk(name, in.versionPrefix())
				}
			case entry.Type().IsRegular() && dir != "pg_wal":
				var info fs.FileInfo
				if info, err = entry.Info(); err == nil {
					files = append(files, agentapi.CloneFile{Path: name, Size: info.Size()})
				}
			}
			if err := unlessGone(err); err != nil {
				return err
			}
		}
		return nil
	}
	err := walk(".", "")
	return files, err
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// relativeToVolume leaves a location that is elsewhere as it is.
func (d DataDir) relativeToVolume(location string) string {
	return strings.TrimPrefix(filepath.Clean(location), filepath.Dir(string(d))+"/")
}

// unloggedAmong returns the file numbers of the relations that have an initialization fork.
func unloggedAmong(entries []fs.DirEntry) map[string]bool {
	unlogged := map[string]bool{}
	for _, entry := range entries {
		if number, ok := strings.CutSuffix(entry.Name(), "_init"); ok {
			unlogged[number] = true
		}
	}
	return unlogged
}

func isOmitted(name string, unlogged map[string]bool) bool {
	base := path.Base(name)
	if slices.Contains(omittedFiles, name) || strings.HasPrefix(base, "pgsql_tmp") || strings.HasPrefix(base, "pg_internal.init") {
		return true
	}
	if !holdsRelations(name) {
		return false
	}
	withoutSegment, _, _ := strings.Cut(base, ".")
	number, fork, _ := strings.Cut(withoutSegment, "_")
	backend, temporary := strings.CutPrefix(number, "t")
	return temporary && isNumber(backend) || unlogged[number] && fork != "init"
}

// holdsRelations reports whether a file is in a directory with the files of tables and indexes.
func holdsRelations(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return path.Dir(name) == "global" || (top == "base" || top == "pg_tblspc") && isNumber(path.Base(path.Dir(name)))
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
