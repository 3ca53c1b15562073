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
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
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

// withExisting adds slots that have been seen at the source, even if they had been dropped before.
func (l slotLedger) withExisting(slots []string) slotLedger {
	others := func(all []string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(slot string) bool { return slices.Contains(slots, slot) })
	}
	return slotLedger{planned: append(others(l.planned), slots...), dropped: others(l.dropped)}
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

// newAttempt returns how the names of the slots of one attempt to copy begin. No name is used twice, and each has the
// revision of the leader record, which rises when the bootstrap changes hands. The term does not. So a member that has
// lost the bootstrap, and does not know yet, neither replaces nor drops its successor's slots.
func newAttempt(s spec, record consensus.Record) string {
	return fmt.Sprintf("%s%d_%s_", s.SlotPrefix, record.Revision, strings.ToLower(rand.Text()[:6]))
}

// attemptsOf returns how the names begin, once for each attempt.
func attemptsOf(slots []string) (prefixes []string) {
	for _, slot := range slots {
		prefixes = append(prefixes, slot[:strings.LastIndex(slot, "_")+1])
	}
	slices.Sort(prefixes)
	return slices.Compact(prefixes)
}

// dropEarlierAttempts leaves the slots that were made under a later record.
func (im *Importer) dropEarlierAttempts(ctx context.Context, s spec, record consensus.Record) error {
	for _, prefix := range attemptsOf(im.slotsLeft()) {
		var made consensus.Record
		if _, err := fmt.Sscanf(prefix, s.SlotPrefix+"%d", &made.Revision); err != nil || made.Revision > record.Revision {
			continue
		}
		if err := im.dropSlots(ctx, s, prefix); err != nil {
			return err
		}
	}
	return nil
}

// dropOtherAttempts drops this PGCluster's slots that the import does not follow. A member that has lost the bootstrap can
// create one after its successor has dropped them all, and then die.
func (f *follower) dropOtherAttempts(ctx context.Context) error {
	listing, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	found, err := f.watch.Slots(listing, f.spec.SlotPrefix)
	if err != nil {
		return err
	}
	followed := func(slot string) bool { return slices.Contains(f.state.Slots(), slot) }
	found = slices.DeleteFunc(found, followed)
	f.slots.Change(func(l *slotLedger) { *l = l.withExisting(found) })
	for _, prefix := range attemptsOf(slices.DeleteFunc(f.slotsLeft(), followed)) {
		// A name that no attempt has made could begin like those that are followed.
		if strings.HasPrefix(f.state.Slots()[0], prefix) {
			continue
		}
		if err := f.dropSlots(ctx, f.spec, prefix); err != nil {
			f.changed()
			return err
		}
	}
	return nil
}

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
