package history

import (
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/walrecord"
)

// TimeTarget finds a DROP DATABASE that a replay up to a time would carry out, although it committed later. PostgreSQL
// stops only at the end of a transaction, and a database is made invalid and removed before its drop commits.
type TimeTarget struct {
	Time time.Time
	// Drop is where such a drop begins, or zero. A replay that stops there has the same commits.
	Drop walrecord.LSN
	// Reached is set once a transaction has ended by Time. Until then, the records may all be from after the target.
	Reached bool
	// Passed is set by the record at which PostgreSQL would stop.
	Passed bool
}

// Add takes the next record. It returns ErrPastEnd for the one at which PostgreSQL would stop.
func (t *TimeTarget) Add(record *walrecord.Record) error {
	if end, ok := record.End(); ok {
		if end.Time.After(t.Time) {
			t.Passed = true
			return ErrPastEnd
		}
		// A drop that precedes this had begun by the target, and to stop ahead of it could lose commits.
		t.Reached, t.Drop = true, 0
		return nil
	}
	// Of the shared catalogs, only pg_database is changed in place.
	change, ok := record.RowChange()
	if !ok || t.Drop != 0 || change.Operation != walrecord.Overwrite || change.Block.File.Database != 0 {
		return nil
	}
	tuples := change.Written(nil)
	if change.Block.HasImage() {
		var err error
		if tuples, err = change.Block.Tuples(); err != nil {
			return err
		}
	}
	if isInvalidDatabase(tuples[change.Line]) {
		t.Drop = record.LSN
	}
	return nil
}
