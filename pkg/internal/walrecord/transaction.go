package walrecord

import "time"

// End is a transaction's commit or rollback. A subtransaction has one of its own only if it is rolled back.
type End struct {
	XID       uint32
	Committed bool
	Time      time.Time
	// Subtransactions end with it.
	Subtransactions []uint32
	// Removed are the files that go with it: after a commit, those of the relations that it dropped or rewrote.
	Removed []File
}

// The parts that the record of an End may have.
const (
	hasDatabase        = 1 << 0
	hasSubtransactions = 1 << 1
	hasFiles           = 1 << 2
	hasInvalidations   = 1 << 3
	hasPreparedXID     = 1 << 4
	hasStatistics      = 1 << 8
)

// epoch is when PostgreSQL's timestamps begin, in microseconds since 1970.
const epoch = 946_684_800_000_000

// End decodes a commit or a rollback, also of a prepared transaction.
func (r *Record) End() (_ End, ok bool) {
	const kindMask, hasParts, commit, abort, commitPrepared, abortPrepared = 0x70, 0x80, 0x00, 0x20, 0x30, 0x40
	kind := r.info & kindMask
	end := End{XID: r.XID, Committed: kind == commit || kind == commitPrepared}
	if r.manager != managerTransaction || !end.Committed && kind != abort && kind != abortPrepared {
		return end, false
	}
	c := cursor{rest: r.data}
	low, high := c.uint32(), c.uint32()
	end.Time = time.UnixMicro(epoch + (int64(high)<<32 | int64(low))).UTC()
	var parts uint32
	if r.info&hasParts != 0 {
		parts = c.uint32()
	}
	if parts&hasDatabase != 0 {
		c.take(8)
	}
	if parts&hasSubtransactions != 0 {
		end.Subtransactions = c.uint32s(c.uint32())
	}
	if parts&hasFiles != 0 {
		for n := c.uint32(); n > 0 && !c.overrun; n-- {
			end.Removed = append(end.Removed, c.file())
		}
	}
	if parts&hasStatistics != 0 {
		itemBytes := 12
		if r.major >= 18 {
			itemBytes = 16
		}
		c.take(itemBytes * int(c.uint32()))
	}
	if parts&hasInvalidations != 0 {
		c.take(16 * int(c.uint32()))
	}
	if parts&hasPreparedXID != 0 {
		end.XID = c.uint32()
	}
	return end, !c.overrun
}

// Running decodes the note that a server makes every few seconds: no transaction before oldest is open, and none from
// next on has begun.
func (r *Record) Running() (oldest, next uint32, ok bool) {
	const runningTransactions = 0x10
	if r.manager != managerStandby || r.info != runningTransactions {
		return 0, 0, false
	}
	c := cursor{rest: r.data}
	c.take(12)
	next, oldest = c.uint32(), c.uint32()
	return oldest, next, !c.overrun
}

// Precedes compares two transaction IDs, which wrap around.
func Precedes(a, b uint32) bool { return int32(a-b) < 0 }
