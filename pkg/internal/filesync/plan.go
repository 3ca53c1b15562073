package filesync

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// A batch is one request. These limits keep it far below agentapi.MaxMessageBytes, and the streams evenly busy.
const (
	maxBatchBytes = 4 * partBytes
	maxBatchParts = 500
)

// part is a unit of work.
type part struct {
	path   string
	offset int64
	// size is its length when the files were listed, and have how much of that the receiver holds.
	size, have int64
	// whole is set on a file's only part. Such a file may have been replaced since, and gets the size that it has now.
	whole bool
	// newFile is set if the receiver holds nothing of the file.
	newFile bool
}

// Plan is what remains to be done to a directory that has been pruned.
type Plan struct {
	dir     string
	batches [][]part
}

// Prune erases all that is in dir and not among files, and makes the directories. That comes first, since the volume
// may have no room for both. It leaves the links to the caller, and follows no others. It calls progress as it goes.
func Prune(ctx context.Context, dir string, files []agentapi.CloneFile, progress func()) (Plan, error) {
	wanted := make(map[string]agentapi.CloneFile, len(files))
	directories := []string{"."}
	for _, file := range files {
		parent, listed := wanted[path.Dir(file.Path)]
		inDirectory := path.Dir(file.Path) == "." || listed && (parent.Dir || parent.Link != "")
		if !filepath.IsLocal(file.Path) || path.Clean(file.Path) != file.Path || !inDirectory {
			return Plan{}, fmt.Errorf("the source lists %q, which is in none of its directories", file.Path)
		}
		wanted[file.Path] = file
		if file.Dir {
			directories = append(directories, file.Path)
		}
	}
	have := map[string]int64{}
	for _, name := range directories {
		if err := os.Mkdir(filepath.Join(dir, name), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return Plan{}, err
		}
		entries, err := os.ReadDir(filepath.Join(dir, name))
		if err != nil {
			return Plan{}, err
		}
		for _, entry := range entries {
			if ctx.Err() != nil {
				return Plan{}, context.Cause(ctx)
			}
			name := path.Join(name, entry.Name())
			size, err := pruneEntry(filepath.Join(dir, name), wanted[name])
			if err != nil {
				return Plan{}, err
			}
			have[name] = size
			progress()
		}
	}
	return Plan{dir: dir, batches: batches(files, have)}, nil
}

// pruneEntry returns how much of a file is left. want is zero if the entry should not exist.
func pruneEntry(name string, want agentapi.CloneFile) (size int64, err error) {
	info, err := os.Lstat(name)
	switch {
	case err != nil:
		return 0, err
	case want.Dir && info.IsDir(), want.Link != "":
		return 0, nil
	case want.Path == "" || want.Dir || !canOverwrite(info):
		return 0, os.RemoveAll(name)
	case info.Size() > want.Size:
		return want.Size, os.Truncate(name, want.Size)
	}
	return info.Size(), nil
}

// canOverwrite is false for a file with a second name: pg_upgrade links files, and the other directory must not change.
func canOverwrite(info fs.FileInfo) bool {
	return info.Mode().IsRegular() && info.Mode().Perm()&0o600 == 0o600 && !system.HardLinked(info)
}

func batches(files []agentapi.CloneFile, have map[string]int64) (all [][]part) {
	var batch []part
	var bytes int64
	for _, file := range files {
		if file.Dir || file.Link != "" {
			continue
		}
		for offset := int64(0); offset == 0 || offset < file.Size; offset += partBytes {
			size := min(file.Size-offset, partBytes)
			batch = append(batch, part{
				path: file.Path, offset: offset, size: size, have: min(max(have[file.Path]-offset, 0), size),
				whole: file.Size <= partBytes, newFile: have[file.Path] == 0,
			})
			bytes += size
			if bytes >= maxBatchBytes || len(batch) == maxBatchParts {
				all, batch, bytes = append(all, batch), nil, 0
			}
		}
	}
	if len(batch) > 0 {
		all = append(all, batch)
	}
	return all
}
