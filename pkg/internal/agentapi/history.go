package agentapi

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// CommandReadArchive is the command of the program in a member's pod that a workstation runs through exec. Its one
// argument is an ArchiveQuery in JSON. It prints an ArchiveAnswer on each line, or else the dump that was asked for.
const CommandReadArchive = "read-archive"

// ArchiveQuery asks for one of History, Dumps and Download.
type ArchiveQuery struct {
	Repository RepositoryName `json:"repository,omitempty"`
	History    *HistoryQuery  `json:"history,omitempty"`
	Dumps      *DumpsQuery    `json:"dumps,omitempty"`
	// Download is the ID of a dump.
	Download string `json:"download,omitempty"`
}

// ArchiveAnswer is progress, or what was asked for.
type ArchiveAnswer struct {
	// Read of Total segments of WAL have been read.
	Read  int `json:"read,omitempty"`
	Total int `json:"total,omitempty"`

	History *History `json:"history,omitempty"`
	// Dump is one of the list.
	Dump *Dump `json:"dump,omitempty"`
}

// HistoryQuery asks for the events of a period.
type HistoryQuery struct {
	Archive string `json:"archive"`
	// Current is set if the cluster writes to that archive. Only then do its catalogs say what an OID in the WAL means.
	Current bool      `json:"current,omitempty"`
	Since   time.Time `json:"since"`
	Until   time.Time `json:"until,omitzero"`
	// Database leaves out the events of other databases.
	Database string `json:"database,omitempty"`
	// MinRows, unless it is zero, makes every transaction an event that changes that many rows.
	MinRows int64 `json:"minRows,omitempty"`
	// Limit keeps only the latest events.
	Limit int `json:"limit"`
}

// History is the events of a period, oldest first.
type History struct {
	Archive string `json:"archive"`
	// Periods are the parts of the period for which the archive is known to have every commit.
	Periods []RecoveryWindow `json:"periods"`
	Events  []Event          `json:"events"`
	// Omitted counts the earlier events that are over the limit, and Repeated the drops and truncates that are left out
	// because the same happened many times afterwards.
	Omitted  int `json:"omitted,omitempty"`
	Repeated int `json:"repeated,omitempty"`
	// OtherArchives are those of other clusters of this name. They are set if the period begins before Periods do.
	OtherArchives []string `json:"otherArchives,omitempty"`
	// Warnings say why names may be missing.
	Warnings []string `json:"warnings,omitempty"`
}

// Event is a committed transaction that somebody may want to undo, or an interrupted DROP DATABASE, which has no XID.
type Event struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	XID  uint32    `json:"xid"`
	// LSN is the recovery target that leaves the transaction out, as a manifest has it.
	LSN string `json:"lsn"`
	// Database is empty if only its OID is known.
	Database    string   `json:"database,omitempty"`
	DatabaseOID uint32   `json:"databaseOID"`
	Changes     []Change `json:"changes"`
	// MoreChanges counts those that an ArchiveExcerpt has no room for.
	MoreChanges int `json:"moreChanges,omitempty"`
	// Partial is set if the transaction may have done more, as when it began before the WAL that was read.
	Partial bool `json:"partial,omitempty"`
}

// Change is what a transaction did to one object. A name is the one from before the transaction, or empty if it is not
// known.
type Change struct {
	Action Action `json:"action"`
	Schema string `json:"schema,omitempty"`
	Table  string `json:"table,omitempty"`
	Column string `json:"column,omitempty"`
	// Count is of rows, or of the files of ActionRemoveFiles.
	Count int64 `json:"count,omitempty"`
}

// Action is the kind of a Change.
type Action string

const (
	ActionDropDatabase Action = "DropDatabase"
	ActionDropSchema   Action = "DropSchema"
	ActionDropTable    Action = "DropTable"
	ActionDropColumn   Action = "DropColumn"
	ActionTruncate     Action = "Truncate"
	// ActionRemoveFiles is a drop, a truncate or a rewrite of relations whose catalog rows are not in the WAL that was read.
	ActionRemoveFiles Action = "RemoveFiles"
	ActionDelete      Action = "Delete"
	ActionUpdate      Action = "Update"
	ActionInsert      Action = "Insert"
)

// EventID is an event's LSN, and a checksum that ties it to its archive. The same LSN means something else in another.
func EventID(archive string, lsn consensus.LSN) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d", archive, uint64(lsn)))
	return fmt.Sprintf("%x-%x", uint64(lsn), sum[:3])
}

var eventIDPattern = regexp.MustCompile(`^([1-9a-f][0-9a-f]{0,15})-[0-9a-f]{6}$`)

// EventLSN reads the LSN from an EventID.
func EventLSN(id string) (consensus.LSN, error) {
	parts := eventIDPattern.FindStringSubmatch(id)
	if parts == nil {
		return 0, fmt.Errorf("%q is not an ID from howdah history, such as 3000148-1a2b3c", id)
	}
	lsn, err := strconv.ParseUint(parts[1], 16, 64)
	return consensus.LSN(lsn), err
}
