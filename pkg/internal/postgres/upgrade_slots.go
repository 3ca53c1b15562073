package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// maxConsumerLag is how far a logical slot's consumer may be behind when an upgrade begins. It reads the rest during the
// shutdown, while clients wait.
const maxConsumerLag = 16 << 20

// UpgradeKeepsSlots reports whether pg_upgrade carries logical slots over from this version.
func (v Version) UpgradeKeepsSlots() bool { return v.Major >= 17 }

// UpgradeSlot is a permanent logical slot, as an upgrade sees it.
type UpgradeSlot struct {
	Name     string
	Failover bool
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
	rows, _ := session.conn.Query(ctx, `SELECT slot_name::text, failover,
			coalesce(active AND invalidation_reason IS NULL AND pg_current_wal_lsn() - confirmed_flush_lsn <= $1::int8, false)
		FROM pg_replication_slots WHERE slot_type = 'logical' AND NOT temporary ORDER BY 1`, maxConsumerLag)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[UpgradeSlot])
}
