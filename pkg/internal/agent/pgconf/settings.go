// Package pgconf works out PostgreSQL's configuration for a member, and does no I/O. The layers are, from the bottom:
// Defaults, the user's parameters as far as a Tracker has accepted them, the member's Role, and the Fixed settings.
package pgconf

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const slotPrefix = naming.SlotPrefix

// SlotName is the physical replication slot that a member has on every other member.
func SlotName(id consensus.Identity) string { return slotPrefix + string(id) }

// SlotOwner is the inverse of SlotName. ok is false for a slot that is not a member's.
func SlotOwner(slot postgres.Slot) (id consensus.Identity, ok bool) {
	name, ok := strings.CutPrefix(slot.Name, slotPrefix)
	return consensus.Identity(name), ok && !slot.Logical
}

// StandbyName is a standby's application_name. It includes the term, so that a primary of another term does not count
// the standby toward its quorum.
func StandbyName(id consensus.Identity, term consensus.Term) string {
	return fmt.Sprintf("%s_%d", SlotName(id), term)
}

// StandbyOf tells which member a WAL sender serves in this term. It checks the slot as well as the name, because only one
// connection can hold a slot.
func StandbyOf(sender postgres.Sender, term consensus.Term) (consensus.Identity, bool) {
	name, ours := strings.CutPrefix(sender.Slot, slotPrefix)
	id := consensus.Identity(name)
	return id, ours && sender.Name == StandbyName(id, term)
}

// Fixed returns the settings that failover relies on. They never change while the server runs.
func Fixed(bindAddress string, hugePages bool) postgres.Settings {
	return postgres.Settings{
		"listen_addresses": cmp.Or(bindAddress, "*"),
		"huge_pages":       map[bool]string{false: "off", true: "try"}[hugePages],
		// After a crash the agent decides whether this is still the primary, and holds clients until a barrier.
		"restart_after_crash": "off",
		"wal_level":           "logical",
		"hot_standby":         "on",
		"fsync":               "on",
		"full_page_writes":    "on",
		"synchronous_commit":  "on",
		"wal_log_hints":       "on",
		// So that archiving can begin with a reload, and a standby keeps the WAL that its primary has not archived yet.
		"archive_mode": "always",
		// A fenced standby's position must be final. WAL from an archive would move it, and a delay would understate it.
		"restore_command":          "",
		"recovery_min_apply_delay": "0",
		"recovery_target_timeline": "latest",
		"log_min_messages":         "warning",
		"password_encryption":      "scram-sha-256",
	}
}

// Defaults returns the settings that the user's parameters may override.
func Defaults(volumeBytes uint64, memoryLimit int64) postgres.Settings {
	s := postgres.WALLimits(volumeBytes)
	maps.Copy(s, postgres.StandbyLimits())
	maps.Copy(s, postgres.MemorySettings(memoryLimit))
	s["timezone"], s["log_timezone"] = "UTC", "UTC"
	s["default_text_search_config"] = "pg_catalog.english"
	s["max_replication_slots"] = "32"
	// The start after a crash, a rewind or a clone would otherwise fsync every file, and each fsync flushes the disk's cache.
	s["recovery_init_sync_method"] = "syncfs"
	s["wal_receiver_timeout"] = "10s"
	s["tcp_keepalives_idle"], s["tcp_keepalives_interval"], s["tcp_keepalives_count"] = "30", "5", "3"
	// Utility statements are recorded as they were written, with the passwords of roles, user mappings and subscriptions.
	s["pg_stat_statements.track_utility"] = "off"
	return s
}

// Role is the desired role of a server: the part of its configuration that consensus decides.
type Role struct {
	Self consensus.Identity
	// Library is the path of Howdah's library, if the server loads it.
	Library string
	// StatementStatistics adds pg_stat_statements to the user's libraries. It is decided when the server starts, so that
	// it never calls for a restart.
	StatementStatistics bool

	// Primary is set once the server is started as one, or told to promote.
	Primary bool
	// Admit lets clients connect.
	Admit   bool
	Enforce consensus.Enforce

	Upstream consensus.Upstream
	// Joining is set for the first moments with a new upstream.
	Joining bool
	// PrimaryStopping is set on a primary that is about to shut down, and on its standbys if that is for a switchover.
	PrimaryStopping bool
	// SyncSlots copies the upstream's failover slots.
	SyncSlots bool
}

// Settings returns base with the role's settings applied on top.
func (r Role) Settings(db postgres.Instance, base postgres.Settings) postgres.Settings {
	s := maps.Clone(base)
	s["synchronous_standby_names"] = r.synchronousStandbyNames()
	if r.StatementStatistics {
		s["shared_preload_libraries"] = postgres.WithStatementStatistics(s["shared_preload_libraries"])
	}
	if r.Library != "" {
		s["shared_preload_libraries"] = postgres.WithLibrary(s["shared_preload_libraries"], r.Library)
	}
	if r.Enforce.Term == 0 {
		s["wal_retrieve_retry_interval"] = "100ms"
		if r.Upstream == (consensus.Upstream{}) || r.Joining {
			// This speeds up a failover, where each step may wait for one retry, and the first commit waits for a
			// segment of the new timeline to be created.
			s["wal_retrieve_retry_interval"], s["wal_init_zero"] = "20ms", "off"
		}
	}
	if r.PrimaryStopping {
		// The shutdown begins a new segment for its checkpoint. Clients would wait while each member fills that with zeros.
		s["wal_init_zero"] = "off"
	}
	if r.Upstream != (consensus.Upstream{}) {
		s["primary_conninfo"] = db.Conninfo(r.Upstream.Address, StandbyName(r.Self, r.Upstream.Term))
		s["primary_slot_name"] = SlotName(r.Self)
	}
	if db.Version.SyncsSlots() {
		var slots []string
		for _, id := range r.Enforce.StandbySlots {
			slots = append(slots, SlotName(id))
		}
		s["synchronized_standby_slots"] = strings.Join(slots, ",")
		s["sync_replication_slots"] = strconv.FormatBool(r.SyncSlots)
		// Feedback lets a standby's queries hold back vacuum on the primary, so it is on only where needed or asked for.
		if r.SyncSlots {
			s["hot_standby_feedback"] = "true"
		}
	}
	return s
}

func (r Role) synchronousStandbyNames() string {
	const nobody = slotPrefix + "nobody"
	quorum := r.Enforce.SyncQuorum
	switch {
	case r.Enforce.Term == 0:
		// Commits skip the wait for standbys until the checkpointer has seen a non-empty value. Giving a standby this
		// one means that it has seen one long before a promotion.
		return nobody
	case !r.Admit && (quorum.RequiredStandbys == 0 || r.Enforce.Provisional):
		// pg_hba.conf holds back only clients. A subscription must not confirm changes that this primary may yet lose.
		return nobody
	case quorum.RequiredStandbys == 0:
		return ""
	}
	var names []string
	for _, voter := range quorum.Voters {
		if voter.ID != r.Self {
			names = append(names, StandbyName(voter.ID, r.Enforce.Term))
		}
	}
	return fmt.Sprintf("ANY %d (%s)", quorum.RequiredStandbys, strings.Join(names, ", "))
}
