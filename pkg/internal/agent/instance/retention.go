package instance

import (
	"slices"

	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/pgconf"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// leastRetention is two WAL segments, which even a slot whose consumer keeps up can hold.
const leastRetention = 32 << 20

// retentionThreshold is how much WAL a slot may hold before it is named: an eighth of the volume, which is half way to
// the default max_slot_wal_keep_size, or as much as is still free. A slot that holds next to nothing of a full volume is
// not the cause.
func retentionThreshold(size, available uint64) uint64 {
	return max(min(size/8, available), size/50, leastRetention)
}

// retainingSlots picks the user's slots that hold threshold bytes of the WAL that ends at end. One that was picked
// before stays until it holds less than half of that, so that a consumer near the threshold does not keep changing the
// report.
func retainingSlots(slots, before []postgres.Slot, end, threshold uint64) (retaining []postgres.Slot) {
	for _, slot := range slots {
		if _, ours := pgconf.SlotOwner(slot); ours || slot.Lost || slot.Restart == 0 || slot.Restart > end {
			continue
		}
		wasNamed := slices.ContainsFunc(before, func(old postgres.Slot) bool { return old.Name == slot.Name })
		if held := end - slot.Restart; held >= threshold || wasNamed && held >= threshold/2 {
			retaining = append(retaining, slot)
		}
	}
	return retaining
}

// noteRetention keeps its result past the server's exit, since a full volume stops the server.
func (s *Supervisor) noteRetention(status postgres.ReplicationStatus) {
	end := max(status.LSN, status.Received)
	if len(retainingSlots(status.Slots, s.retaining, end, leastRetention)) == 0 {
		s.retaining = nil // there is no need to measure the volume
		return
	}
	size, available, err := s.volume.MeasureWAL(s.inputs.Get().Config)
	if err != nil {
		return
	}
	s.retaining = retainingSlots(status.Slots, s.retaining, end, retentionThreshold(size, available))
	for i := range s.retaining {
		s.retaining[i].Synced = s.retaining[i].Synced && status.InRecovery // the flag outlasts a promotion
	}
}

// retentionWarnings says where each slot can be dropped. A slot's name has only letters, digits and underscores.
// In a user's database, an unqualified call could run the owner's function of that name as the superuser.
func retentionWarnings(retaining []postgres.Slot, member, namespace string) (warnings []consensus.Problem) {
	var own, copies []string
	for _, slot := range retaining {
		if slot.Synced {
			copies = append(copies, slot.Name)
		} else {
			own = append(own, slot.Name)
		}
	}
	if len(own) > 0 {
		warnings = append(warnings, *diag.Problemf(agentapi.ReasonSlotRetainsWAL, "the replication slot %s keeps WAL that is "+
			"filling its volume. Check the slot's consumer. If nobody needs the slot, run: "+
			`howdah psql %s -n %s -d postgres -c "SELECT pg_drop_replication_slot('%s')"`,
			diag.BriefList(own), member, namespace, own[0]))
	}
	if len(copies) > 0 {
		warnings = append(warnings, *diag.Problemf(agentapi.ReasonSlotRetainsWAL, "its copy of the primary's replication slot %s "+
			"keeps WAL that is filling its volume. Check the slot's consumer. If nobody needs the slot, run on the primary: "+
			"SELECT pg_catalog.pg_drop_replication_slot('%s')", diag.BriefList(copies), copies[0]))
	}
	return warnings
}
