package dumps

import (
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/schedule"
)

// leftoverAge is when the parts of an incomplete dump are removed. Until then a former primary might still complete it.
const leftoverAge = time.Hour

// latest is when a database's latest complete dump was taken, or zero. stored is oldest first.
func latest(stored []pgbackrest.StoredDump, database string) time.Time {
	for _, s := range slices.Backward(stored) {
		if s.Complete && s.IsOf(database) {
			return s.Time
		}
	}
	return time.Time{}
}

// dueAt is when a database's next dump starts. The first is due at once, and several missed ones count as one.
func dueAt(stored []pgbackrest.StoredDump, database string, times schedule.Schedule) time.Time {
	if last := latest(stored, database); !last.IsZero() {
		return times.Next(last)
	}
	return time.Time{}
}

// lastOfAll is the time since which every database has been dumped. It is zero while one has no dump.
func lastOfAll(stored []pgbackrest.StoredDump, databases []string) (oldest time.Time) {
	for i, database := range databases {
		if last := latest(stored, database); i == 0 || last.Before(oldest) {
			oldest = last
		}
	}
	return oldest
}

// expired returns the dumps to remove. The latest dump of a listed database stays however old it is, so that neither
// dumps that fail nor a dropped database take the last copy with them. abandoned is an ID that nobody still writes to.
func expired(stored []pgbackrest.StoredDump, spec agentapi.Dumps, abandoned string, now time.Time) (old []pgbackrest.StoredDump) {
	for _, s := range stored {
		if s.Complete && isPast(s, spec.RetentionDays, now) && !isLatest(s, stored, spec.Databases) ||
			!s.Complete && (s.ID == abandoned || now.Sub(s.Time) > leftoverAge) {
			old = append(old, s)
		}
	}
	return old
}

// expiredElsewhere returns those of the dumps of other archives that this cluster's retention would remove. all also has
// the cluster's own. An incomplete one gets as long as a complete one, since its cluster may still run.
func expiredElsewhere(all []pgbackrest.StoredDump, own string, spec agentapi.Dumps, now time.Time) []pgbackrest.StoredDump {
	return slices.DeleteFunc(slices.Clone(all), func(s pgbackrest.StoredDump) bool {
		return s.Archive == own || !isPast(s, spec.RetentionDays, now) || isLatest(s, all, spec.Databases)
	})
}

func isPast(s pgbackrest.StoredDump, retentionDays int32, now time.Time) bool {
	return retentionDays > 0 && s.Time.Before(now.AddDate(0, 0, -int(retentionDays)))
}

func isLatest(s pgbackrest.StoredDump, stored []pgbackrest.StoredDump, databases []string) bool {
	return slices.ContainsFunc(databases, func(database string) bool { return s.IsOf(database) && s.Time.Equal(latest(stored, database)) })
}

// failure is the last error of something that has failed so many times in a row.
type failure struct {
	err   error
	count int
	at    time.Time
}

// retryAt spaces attempts out, since each one loads the primary, and may hold up a statement before it gives way.
func (f failure) retryAt() time.Time {
	delays := []time.Duration{0, 10 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour}
	return f.at.Add(delays[min(f.count, len(delays)-1)])
}

// isProblem leaves out a single failure, as of a database that the same edit creates a moment later.
func (f failure) isProblem() bool { return f.count > 1 }

func (f failure) after(err error, now time.Time) failure {
	if err == nil {
		return failure{}
	}
	return failure{err: err, count: f.count + 1, at: now}
}
