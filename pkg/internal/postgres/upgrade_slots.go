package postgres

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// maxConsumerLag is how far a logical slot's consumer may be behind when an upgrade begins. It reads the rest during the
// shutdown, while clients wait.
const maxConsumerLag = 16 << 20

// UpgradeKeepsSlots reports whether pg_upgrade carries logical slots over from this version.
func (v Version) UpgradeKeepsSlots() bool { return v.Major >= 17 }

// UpgradeSlot is a permanent logical slot, as an upgrade sees it.
type UpgradeSlot struct {
	Name, Plugin string
	Failover     bool
	// Consumed is set if it is valid, and its consumer is connected and keeps up. pg_upgrade refuses a slot with changes
	// that the consumer has not confirmed.
	Consumed bool
}

// UpgradeSlots lists a primary's permanent logical slots. The version must be one that UpgradeKeepsSlots.
func (in Instance) UpgradeSlots(ctx context.Context) ([]UpgradeSlot, error) {
	session, err := in.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	rows, _ := session.conn.Query(ctx, `SELECT slot_name::text, plugin::text, failover,
			coalesce(active AND invalidation_reason IS NULL AND pg_current_wal_lsn() - confirmed_flush_lsn <= $1::int8, false)
		FROM pg_replication_slots WHERE slot_type = 'logical' AND NOT temporary ORDER BY 1`, maxConsumerLag)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[UpgradeSlot])
}

// PluginError is an output plugin that the new version cannot load.
type PluginError struct {
	Plugin string
	Cause  error
}

func (e *PluginError) Error() string {
	return fmt.Sprintf("loading the output plugin %q: %v", e.Plugin, e.Cause)
}

// CheckPlugins loads output plugins into a server on the new data directory, as pg_upgrade does for the slots that it
// carries over. It returns a PluginError for the first that fails.
func (u Upgrade) CheckPlugins(ctx context.Context, plugins []string) error {
	if len(plugins) == 0 {
		return nil
	}
	return u.withPrivateServer(ctx, u.New, func() error {
		session, err := u.New.Connect(ctx)
		if err != nil {
			return err
		}
		defer session.Close()
		for _, plugin := range plugins {
			var load string // LOAD takes no parameters
			if err := session.conn.QueryRow(ctx, `SELECT format('LOAD %L', $1::text)`, plugin).Scan(&load); err != nil {
				return err
			}
			if err := session.exec(ctx, load); err != nil {
				return &PluginError{Plugin: plugin, Cause: err}
			}
		}
		return nil
	})
}

// In a slot's state file, a header of 16 bytes and a name of 64 are followed by the OID of its database, which is zero
// for a physical slot.
const slotDatabaseStart, slotDatabaseEnd = 80, 84

// LostSlots comes after Run. It lists the logical slots that pg_upgrade has left behind, which it does without a warning:
// all of them before version 17, and any that was invalidated.
func (u Upgrade) LostSlots() (lost []string, _ error) {
	carried := subdirectories(u.New.Data.path("pg_replslot"), "")
	for _, name := range subdirectories(u.Old.Data.path("pg_replslot"), "") {
		if slices.Contains(carried, name) {
			continue
		}
		state, err := system.ReadPart(u.Old.Data.path("pg_replslot", name, "state"), slotDatabaseEnd)
		if err != nil {
			return nil, err
		}
		if len(state) == slotDatabaseEnd && binary.NativeEndian.Uint32(state[slotDatabaseStart:]) != 0 {
			lost = append(lost, name)
		}
	}
	return lost, nil
}
