package pgbackrest

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// Manifest says how a backup's files are shared among its databases.
type Manifest struct {
	// Databases leaves out postgres and the templates, which every restore needs.
	Databases []BackedUpDatabase
	// SharedBytes is the size of all the rest, and Files the number of all files.
	SharedBytes, Files int64
}

// BackedUpDatabase is a database as it was at the time of a backup.
type BackedUpDatabase struct {
	OID   uint32
	Name  string
	Bytes int64
}

// Manifest reads the list of files of a plan's backup.
func (c *Client) Manifest(ctx context.Context, plan Plan) (manifest Manifest, err error) {
	err = c.run(ctx, func(r io.Reader) (err error) {
		manifest, err = parseManifest(r)
		return err
	}, ioTimeout, "repo-get", "backup/"+plan.Archive+"/"+plan.Backup.Label+"/backup.manifest")
	if err != nil {
		return manifest, fmt.Errorf("reading the manifest of backup %s: %w", plan.Backup.Label, err)
	}
	return manifest, nil
}

// databaseFile matches the directory of a database's OID, in the data directory or in a tablespace.
var databaseFile = regexp.MustCompile(`^(?:pg_data/base|pg_tblspc/\d+/[^/]+)/(\d+)/([^/]+)$`)

// parseManifest reads an INI file whose values are JSON objects. Its keys are not quoted.
func parseManifest(r io.Reader) (m Manifest, _ error) {
	var listed []BackedUpDatabase
	bytes, whole := map[uint32]int64{}, map[uint32]bool{}
	lines, section := bufio.NewScanner(r), ""
	lines.Buffer(nil, maxAnswerBytes) // a line lists each damaged page of its file
	for lines.Scan() {
		line := lines.Text()
		i := strings.LastIndex(line, `={"`)
		if i < 0 && strings.HasPrefix(line, "[") {
			section = line
		}
		if i < 0 || section != "[db]" && section != "[target:file]" {
			continue
		}
		var value struct {
			OID  uint32 `json:"db-id"`
			Size int64  `json:"size"`
		}
		if err := json.Unmarshal([]byte(line[i+1:]), &value); err != nil {
			return m, err
		}
		if section == "[db]" {
			listed = append(listed, BackedUpDatabase{OID: value.OID, Name: line[:i]})
			continue
		}
		m.Files, m.SharedBytes = m.Files+1, m.SharedBytes+value.Size
		if path := databaseFile.FindStringSubmatch(line[:i]); path != nil {
			oid, _ := strconv.ParseUint(path[1], 10, 32) // it is digits
			bytes[uint32(oid)] += value.Size
			whole[uint32(oid)] = whole[uint32(oid)] || path[2] == "PG_VERSION"
		}
	}
	for _, database := range listed {
		// One that was dropped during the backup may have no files, and pgBackRest refuses to exclude it.
		if whole[database.OID] && database.Name != "postgres" && database.Name != "template0" && database.Name != "template1" {
			database.Bytes = bytes[database.OID]
			m.Databases, m.SharedBytes = append(m.Databases, database), m.SharedBytes-database.Bytes
		}
	}
	return m, lines.Err()
}

// Only returns a plan that copies only the databases for which keep is true. The files of the others become sparse
// files, on which WAL can still be replayed. bytes is how much is copied.
func (m Manifest) Only(plan Plan, keep func(BackedUpDatabase) bool) (_ Plan, bytes int64) {
	plan.Excluded, bytes = nil, m.SharedBytes
	for _, database := range m.Databases {
		if keep(database) {
			bytes += database.Bytes
		} else {
			plan.Excluded = append(plan.Excluded, database.OID)
		}
	}
	plan.Backup.DatabaseBytes = bytes
	return plan, bytes
}
