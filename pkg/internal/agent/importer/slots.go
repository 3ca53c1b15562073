package importer

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// dropTimeout bounds one attempt to drop the slots.
const dropTimeout = 15 * time.Second

// slotLedger is what this agent knows of the slots at the source, besides those that status lists.
type slotLedger struct{ planned, dropped []string }

// left lists the slots that may exist.
func (l slotLedger) left(listed []string) (slots []string) {
	for _, slot := range slices.Concat(listed, l.planned) {
		if !slices.Contains(l.dropped, slot) && !slices.Contains(slots, slot) {
			slots = append(slots, slot)
		}
	}
	return slots
}

func (l slotLedger) droppedOf(listed []string) (slots []string) {
	for _, slot := range listed {
		if slices.Contains(l.dropped, slot) {
			slots = append(slots, slot)
		}
	}
	return slots
}

func (im *Importer) slotsLeft() []string {
	return im.slots.Get().left(ptr.Deref(im.inputs.Get().Config.Import, agentapi.Import{}).Slots)
}

// announceSlots returns new names once status lists them. A slot holds the source's WAL until its disk is full, so none
// may exist that the user has not been told of, or that a deletion of the cluster would not wait for.
//
// No name is used twice. So a member that has lost the bootstrap to another cannot replace that one's slot unnoticed.
func (im *Importer) announceSlots(ctx context.Context, prefix string, count int) (slots []string, _ error) {
	attempt := strings.ToLower(rand.Text()[:6])
	for i := range count {
		slots = append(slots, fmt.Sprintf("%s%s_%d", prefix, attempt, i+1))
	}
	im.slots.Change(func(l *slotLedger) { l.planned = slices.Concat(l.planned, slots) })
	im.changed()
	im.inputs.Await(ctx, func(in config.Inputs) bool {
		told := ptr.Deref(in.Config.Import, agentapi.Import{})
		return told.MayCreateSlots && !slices.ContainsFunc(slots, func(slot string) bool { return !slices.Contains(told.Slots, slot) })
	})
	return slots, context.Cause(ctx)
}

// dropSlots drops all of this PGCluster's slots and publications at the source, if there may be any.
func (im *Importer) dropSlots(ctx context.Context, s spec) error {
	slots := im.slotsLeft()
	if len(slots) == 0 {
		return nil
	}
	job, err := im.open(s)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, dropTimeout)
	defer cancel()
	if err := job.DropSlots(ctx, s.SlotPrefix, s.Databases); err != nil {
		return fmt.Errorf("dropping its replication slots: %w", err)
	}
	im.db.Log.Info("Dropped the import's replication slots at the source", "slots", slots)
	im.slots.Change(func(l *slotLedger) { l.dropped = slices.Concat(l.dropped, slots) })
	im.changed()
	return nil
}
