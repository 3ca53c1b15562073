package postgres

import (
	"fmt"
	"strconv"
	"syscall"
	"testing"
)

// startPublisher publishes a table that has one row.
func startPublisher(t *testing.T, r release) *node {
	t.Helper()
	n := newNode(t, r)
	n.fixed["wal_level"] = "logical"
	n.start(false).sql(`CREATE TABLE public.rows (n int PRIMARY KEY); INSERT INTO public.rows VALUES (0); CREATE PUBLICATION everything FOR ALL TABLES`)
	return n
}

func (n *node) subscribe(publisher *node, options string) {
	n.t.Helper()
	n.sql(fmt.Sprintf(`CREATE SUBSCRIPTION feed CONNECTION 'host=%s port=%d user=postgres dbname=postgres' PUBLICATION everything WITH (%s)`,
		publisher.RunDir, publisher.Port, options))
}

// publish commits a row, and returns a query that says whether the subscriber has confirmed it.
func (n *node) publish(row int) (confirmed string) {
	n.t.Helper()
	before := n.sql(`BEGIN; INSERT INTO public.rows VALUES (` + strconv.Itoa(row) + `); SELECT pg_current_wal_insert_lsn(); COMMIT`)
	return `SELECT confirmed_flush_lsn > '` + before + `' FROM pg_replication_slots WHERE slot_name = 'feed'`
}

const waitingWorkers = `SELECT count(*) FROM pg_stat_activity WHERE backend_type LIKE 'logical replication%worker' AND wait_event = 'SyncRep'`

func TestSubscriptionConfirmsOnlyWhatAQuorumHolds(t *testing.T) {
	eachSupportedRelease(t, func(t *testing.T, r release) {
		publisher, q := startPublisher(t, r), startQuorum(t, r)
		n := q.primary
		const count = `SELECT count(*) FROM public.rows`

		// The copy of the first rows is held up by a lock, so that it commits once the quorum is lost.
		n.subscribe(publisher, "synchronous_commit = off, enabled = false")
		lock := n.client("BEGIN; LOCK rows")
		n.sql(`ALTER SUBSCRIPTION feed ENABLE`)
		n.await(`SELECT count(*) FROM pg_locks WHERE relation = 'public.rows'::regclass AND NOT granted`, "1")
		q.lose()
		must(t, lock.Close(t.Context()))
		n.await(`SELECT count(*) FROM pg_stat_subscription JOIN pg_stat_activity USING (pid) WHERE relid IS NOT NULL AND wait_event = 'SyncRep'`, "1")
		n.want(count, "0")
		q.restore()
		n.await(`SELECT srsubstate FROM pg_subscription_rel`, "r")
		q.standby.await(count, "1")

		// A change of the option takes effect in the worker that runs.
		n.sql(`ALTER SUBSCRIPTION feed SET (synchronous_commit = local)`)
		q.lose()
		confirmed := publisher.publish(1)
		n.await(waitingWorkers, "1")
		n.want(count, "1")
		publisher.want(confirmed, "f")

		// The row is on the primary's disk only, and a new worker would begin by confirming it.
		must(t, n.server.Abort(t.Context()))
		n.start(false).await(waitingWorkers, "1")
		publisher.want(confirmed, "f")

		q.restore()
		publisher.await(confirmed, "t")
		q.standby.await(count, "2")
	})
}

func TestSubscriptionConfirmsNothingWhenItsPostmasterDies(t *testing.T) {
	eachSupportedRelease(t, func(t *testing.T, r release) {
		publisher, q := startPublisher(t, r), startQuorum(t, r)
		n := q.primary
		n.subscribe(publisher, "copy_data = false")
		publisher.await(publisher.publish(1), "t")

		q.lose()
		confirmed := publisher.publish(2)
		n.await(waitingWorkers, "1")
		n.server.Signal(syscall.SIGKILL)
		publisher.await(`SELECT active FROM pg_replication_slots WHERE slot_name = 'feed'`, "f")
		publisher.want(confirmed, "f")
	})
}

func TestMakeSubscriptionsSynchronous(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		publisher, n := startPublisher(t, r), newNode(t, r)
		n.fixed["synchronous_standby_names"] = "follower"
		n.start(false).sql(`CREATE TABLE public.rows (n int PRIMARY KEY)`)
		n.subscribe(publisher, "copy_data = false")
		publisher.await(publisher.publish(1), "t")

		must(t, n.session().MakeSubscriptionsSynchronous(t.Context()))
		confirmed := publisher.publish(2)
		n.await(waitingWorkers, "1")
		publisher.want(confirmed, "f")
	})
}
