package agentapi

import (
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// Dumps says which databases the primary dumps into a repository.
type Dumps struct {
	Databases []string `json:"databases"`
	// Schedule is five cron fields in TimeZone.
	Schedule      string `json:"schedule"`
	TimeZone      string `json:"timeZone,omitempty"`
	RetentionDays int32  `json:"retentionDays"`
}

// DumpsIn is nil unless a repository gets dumps.
func (b Backup) DumpsIn(name RepositoryName) *Dumps {
	switch {
	case name == FirstRepository:
		return b.Dumps
	case b.Second != nil:
		return b.Second.Dumps
	}
	return nil
}

// DumpReport is what a primary says of its dumps.
type DumpReport struct {
	// Listed is set once it has read the repository. Until then, Last means nothing.
	Listed bool `json:"listed,omitempty"`
	// Last is set once every database has a dump. It is the oldest of the databases' latest.
	Last    time.Time          `json:"last,omitzero"`
	Problem *consensus.Problem `json:"problem,omitempty"`
}

// ReasonDumpFailing is a database that cannot be dumped, or old dumps that cannot be removed.
const ReasonDumpFailing consensus.Reason = "DumpFailing"

// Dump describes a logical dump of one database, in pg_dump's custom format. The repository stores it beside the dump.
type Dump struct {
	ID string `json:"id"`
	// Archive is that of the cluster that took it.
	Archive  string `json:"archive"`
	Database string `json:"database"`
	// Time is when its snapshot was taken.
	Time  time.Time `json:"time"`
	Major int       `json:"major"`
	// RetentionDays is what the spec said then. A later cluster of the same name keeps the dump at least that long.
	RetentionDays int32 `json:"retentionDays"`

	// DatabaseBytes is the size that the database had on disk. Bytes is that of the dump.
	DatabaseBytes int64  `json:"databaseBytes"`
	Bytes         int64  `json:"bytes"`
	Parts         int    `json:"parts"`
	SHA256        string `json:"sha256"`

	// These are the database's options. LocaleProvider is libc, icu or builtin, and Locale is for the last two.
	Owner          string `json:"owner"`
	Encoding       string `json:"encoding"`
	LocaleProvider string `json:"localeProvider"`
	Collate        string `json:"collate"`
	CType          string `json:"ctype"`
	Locale         string `json:"locale,omitempty"`
	ICURules       string `json:"icuRules,omitempty"`
	// Roles are those that the dump names as owners or grantees, except PostgreSQL's own. It does not create them.
	Roles []string `json:"roles,omitempty"`
	// Tenant is the ID of the tenant whose database it was. A later tenant may have a database of the same name.
	Tenant string `json:"tenant,omitempty"`
	// TenantUID tells it from a later tenant with the same ID.
	TenantUID string `json:"tenantUID,omitempty"`

	// Unreadable is set only in a list, which then knows no more than ID, Archive and Time.
	Unreadable bool `json:"unreadable,omitempty"`
}

// DumpsQuery asks for the list of dumps.
type DumpsQuery struct {
	// Database leaves out the dumps of other databases.
	Database string `json:"database,omitempty"`
	// Since leaves out earlier dumps.
	Since time.Time `json:"since,omitzero"`
}
