package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
)

// FindUpgradeSlots lists a primary's permanent logical slots, without their plugins, on any version.
func FindUpgradeSlots(ctx context.Context, version Version, run Runner) ([]UpgradeSlot, error) {
	// The column failover is new in 17.
	rows, err := queryColumn(ctx, version, run, adminDatabase, fmt.Sprintf(`SELECT json_build_object('Name', slot_name,
			'Failover', to_jsonb(slot) -> 'failover', 'Consumed', active AND pg_current_wal_lsn() - confirmed_flush_lsn <= %d)::text
		FROM pg_replication_slots slot WHERE slot_type = 'logical' AND NOT temporary ORDER BY slot_name`, maxConsumerLag))
	if err != nil {
		return nil, err
	}
	var slots []UpgradeSlot
	err = json.Unmarshal([]byte("["+strings.Join(rows, ",")+"]"), &slots)
	return slots, err
}

// UnmetSlotRequirements says how the slots keep this version from being upgraded, and then what to do. It returns "" if
// they do not. With more than one member, an upgrade begins with a switchover.
func (v Version) UnmetSlotRequirements(slots []UpgradeSlot, members int) string {
	var all, idle, local, faults, remedies []string
	for _, slot := range slots {
		all = append(all, slot.Name)
		if !slot.Consumed {
			idle = append(idle, slot.Name)
		}
		if !slot.Failover && members > 1 {
			local = append(local, slot.Name)
		}
	}
	if len(all) > 0 && !v.UpgradeKeepsSlots() {
		return fmt.Sprintf("an upgrade from PostgreSQL %d would lose the logical slot %s. "+
			"Let its consumer finish, drop it, and create it again afterwards", v.Major, firstNames(all))
	}
	if len(local) > 0 {
		faults = append(faults, "the logical slot "+firstNames(local)+" was not created with failover, so the switchover before the upgrade would lose it")
		remedies = append(remedies, "Turn failover on for the slot or its subscription")
	}
	if len(idle) > 0 {
		faults = append(faults, "the logical slot "+firstNames(idle)+" has no consumer that is connected and keeps up, which pg_upgrade needs")
		remedies = append(remedies, "Let the consumer connect and catch up")
	}
	if len(faults) == 0 {
		return ""
	}
	return strings.Join(faults, ", and ") + ". " + strings.Join(remedies, ". ") + ". Or drop the slot"
}

// firstNames keeps a list short enough for status.
func firstNames(names []string) string {
	const most = 5
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
