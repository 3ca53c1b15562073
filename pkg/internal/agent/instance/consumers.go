package instance

import (
	"slices"

	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// AwaitConsumers says whether a primary's shutdown waits until the consumers of its permanent logical slots have
// confirmed all changes. pg_upgrade carries over no other slot.
func (s *Supervisor) AwaitConsumers(await bool) (reset func()) {
	s.awaitConsumers = await
	return func() { s.awaitConsumers = false }
}

func (s *Supervisor) isAwaitedConsumer(sender postgres.Sender) bool {
	return s.awaitConsumers && slices.ContainsFunc(s.run.slots, func(slot postgres.Slot) bool {
		return slot.Name == sender.Slot && slot.Logical && !slot.Temporary
	})
}
