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

// attemptPrefix begins the names of the slots of one attempt to copy. No name is used twice, so a member that has lost
// the bootstrap to another can neither replace that one's slots, nor drop them together with its own.
func attemptPrefix(s spec) string { return s.SlotPrefix + strings.ToLower(rand.Text()[:6]) + "_" }

// announceSlots returns the names once status lists them. A slot holds the source's WAL until its disk is full, so none
// may exist that the user has not been told of, or that a deletion of the cluster would not wait for.
func (im *Importer) announceSlots(ctx context.Context, prefix string, count int) (slots []string, _ error) {
	for i := range count {
		slots = append(slots, fmt.Sprint(prefix, i+1))
	}
	im.slots.Change(func(l *slotLedger) { l.planned = slices.Concat(l.planned, slots) })
	im.changed()
	im.inputs.Await(ctx, func(in config.Inputs) bool {
		told := ptr.Deref(in.Config.Import, agentapi.Import{})
		return told.MayCreateSlots && !slices.ContainsFunc(slots, func(slot string) bool { return !slices.Contains(told.Slots, slot) })
	})
	return slots, context.Cause(ctx)
}

// dropSlots drops the slots and publications at the source whose names begin with prefix, if there may be any.
func (im *Importer) dropSlots(ctx context.Context, s spec, prefix string) error {
	slots := slices.DeleteFunc(im.slotsLeft(), func(slot string) bool { return !strings.HasPrefix(slot, prefix) })
	if len(slots) == 0 {
		return nil
	}
	job, err := im.open(s)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, dropTimeout)
	defer cancel()
	if err := job.DropSlots(ctx, prefix, s.Databases); err != nil {
		return fmt.Errorf("dropping its replication slots: %w", err)
	}
	im.db.Log.Info("Dropped the import's replication slots at the source", "slots", slots)
	im.slots.Change(func(l *slotLedger) { l.dropped = slices.Concat(l.dropped, slots) })
	im.changed()
	return nil
}
