package postgres

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// tablespacesAmong maps the OIDs of a source's tablespaces to their locations here. It refuses a location where a clone
// must overwrite nothing. pg_basebackup can still fill that, if it is empty.
func (in Instance) tablespacesAmong(files []agentapi.CloneFile) (map[string]string, error) {
	volume, locations := filepath.Dir(string(in.Data)), map[string]string{}
	for _, file := range files {
		if file.Link == "" {
			continue
		}
		if !filepath.IsLocal(file.Link) {
			return nil, fmt.Errorf("the tablespace at %s is not on the volume: %w", file.Link, errors.ErrUnsupported)
		}
		location := filepath.Join(volume, file.Link)
		if strings.HasPrefix(location+"/", string(in.Data)+"/") { // its files are listed twice, and by different rules
			return nil, fmt.Errorf("the tablespace at %s is inside the data directory: %w", location, errors.ErrUnsupported)
		}
		if in.Data.othersUse(location) {
			return nil, fmt.Errorf("another data directory has a tablespace at %s: %w", location, errors.ErrUnsupported)
		}
		locations[path.Base(file.Path)] = location
	}
	return locations, nil
}

func (d DataDir) othersUse(location string) bool {
	volume := filepath.Dir(string(d))
	for _, name := range subdirectories(volume, "") {
		other := DataDir(filepath.Join(volume, name))
		for _, used := range other.tablespaces() {
			if other != d && filepath.Clean(used) == location {
				return true
			}
		}
	}
	return false
}

// linkTablespaces makes those the directory's tablespaces, and erases its others that are on the volume.
func (in Instance) linkTablespaces(locations map[string]string) error {
	for oid, location := range in.Data.tablespaces() {
		if filepath.Clean(location) == locations[oid] || !in.Data.onVolume(location) {
			continue
		}
		for _, name := range subdirectories(location, in.versionPrefix()) {
			if err := os.RemoveAll(filepath.Join(location, name)); err != nil {
				return err
			}
		}
	}
	if err := os.MkdirAll(in.Data.path("pg_tblspc"), 0o700); err != nil {
		return err
	}
	for oid, location := range locations {
		if err := os.MkdirAll(location, 0o700); err != nil {
			return err
		}
		link := in.Data.path("pg_tblspc", oid)
		if info, err := os.Lstat(link); err == nil && info.IsDir() {
			if err := os.RemoveAll(link); err != nil {
				return err
			}
		}
		if err := system.Symlink(location, link); err != nil {
			return err
		}
	}
	return nil
}
