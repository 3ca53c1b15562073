package pgimport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pgsession"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

var errTablesChanged = errors.New("its tables changed while their publication was created")

// publish creates a database's publication and slot, and leaves source in a transaction that sees exactly what the slot
// will not send. It lists the tables, since only a superuser may publish all.
func (im Import) publish(ctx context.Context, source *session, database, slot string) (SchemaChecksums, error) {
	// Hours may have passed since Check, and publishing a table with no replica identity would break the source's updates.
	published, err := source.publishedTables(ctx)
	if err != nil {
		return nil, err
	}
	refusal := &Refusal{}
	if err := im.findBlockers(ctx, source, database, true, refusal); err != nil {
		return nil, err
	} else if len(refusal.Blockers) > 0 {
		return nil, refusal
	}
	statement := "CREATE PUBLICATION " + pgsession.Identifier(slot)
	if len(published) > 0 {
		statement += " FOR TABLE ONLY " + strings.Join(published, ", ONLY ")
	}
	if err := source.Exec(ctx, statement); err != nil {
		return nil, fmt.Errorf("creating its publication: %w", err)
	}

	sender, err := im.connectReplication(ctx, database)
	if err != nil {
		return nil, err
	}
	defer sender.Close()
	var snapshot string
	err = sender.Conn.QueryRow(ctx, "CREATE_REPLICATION_SLOT "+pgsession.Identifier(slot)+" LOGICAL pgoutput EXPORT_SNAPSHOT").Scan(nil, nil, &snapshot, nil)
	if err != nil {
		return nil, fmt.Errorf("creating its replication slot: %w", err)
	}
	if err := source.enterSnapshot(ctx, snapshot); err != nil {
		return nil, err
	}
	var missed bool
	err = source.Conn.QueryRow(ctx, publishedRelations+`SELECT EXISTS (SELECT FROM pg_largeobject_metadata) OR EXISTS (
		SELECT oid FROM published EXCEPT SELECT prrelid FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE pubname = $1)`,
		slot).Scan(&missed)
	if err != nil {
		return nil, err
	} else if missed {
		return nil, errTablesChanged
	}
	return source.readSchema(ctx, slot)
}

func (s *session) publishedTables(ctx context.Context) ([]string, error) {
	return s.Texts(ctx, publishedRelations+`SELECT label FROM published ORDER BY 1`)
}

// subscribe needs a server that starts no workers: they would confirm changes that only this disk has.
func (im Import) subscribe(ctx context.Context, state State) error {
	options := `create_slot = false, copy_data = false, streaming = off, synchronous_commit = 'on'`
	if im.DB.Version.Major >= 16 {
		options += `, run_as_owner = true` // as a table's owner, a worker refuses a table that forces row-level security
	}
	for _, database := range state.Databases {
		if database.Slot == "" {
			continue
		}
		conninfo, err := im.DB.RemoteDatabaseConninfo(im.Source, database.Name)
		if err != nil {
			return err
		}
		err = im.withLocal(ctx, database.Name, func(s *session) error {
			return s.ExecFormat(ctx, `CREATE SUBSCRIPTION %1$I CONNECTION %2$L PUBLICATION %1$I WITH (`+options+`)`, database.Slot, conninfo)
		})
		if err != nil {
			return inDatabase(database.Name, fmt.Errorf("creating its subscription: %w", err))
		}
	}
	return nil
}

// UpdateSubscriptions stores the source's credentials on this member, and points the subscriptions at the source.
func (im Import) UpdateSubscriptions(ctx context.Context, state State) error {
	for _, database := range state.Databases {
		conninfo, err := im.DB.RemoteDatabaseConninfo(im.Source, database.Name)
		if err != nil {
			return err
		}
		err = im.withLocal(ctx, database.Name, func(s *session) error {
			return s.ExecGenerated(ctx, `SELECT format('ALTER SUBSCRIPTION %I CONNECTION %L', subname, $2::text) FROM pg_subscription
				WHERE subname = $1 AND subconninfo <> $2`, database.Slot, conninfo)
		})
		if err != nil {
			return inDatabase(database.Name, err)
		}
	}
	return nil
}

// Unsubscribe drops the subscriptions that are left, without a word to the source.
func (im Import) Unsubscribe(ctx context.Context, state State) error {
	var databases []string
	err := im.withLocal(ctx, adminDatabase, func(s *session) (err error) {
		databases, err = s.Texts(ctx, `SELECT DISTINCT datname::text FROM pg_subscription JOIN pg_database d ON d.oid = subdbid
			WHERE subname = ANY($1::text[])`, state.Slots())
		return err
	})
	if err != nil {
		return err
	}
	for _, database := range databases {
		err := im.withLocal(ctx, database, func(s *session) error {
			return s.ExecGenerated(ctx, `SELECT format(statement, subname) FROM pg_subscription, unnest(ARRAY['ALTER SUBSCRIPTION %I DISABLE',
					'ALTER SUBSCRIPTION %I SET (slot_name = NONE)', 'DROP SUBSCRIPTION %I']) WITH ORDINALITY AS step (statement, n)
				WHERE subname = ANY($1::text[]) AND subdbid = (SELECT oid FROM pg_database WHERE datname = current_database())
				ORDER BY subname, n`, state.Slots())
		})
		if err != nil {
			return inDatabase(database, err)
		}
	}
	return nil
}

// DropSlots drops the source's slots whose names begin with prefix, and then their publications. Those are looked for
// in the databases given, or if there are none, in all.
func (im Import) DropSlots(ctx context.Context, prefix string, databases []string) error {
	if !strings.HasPrefix(prefix, naming.ImportPrefix) || prefix == naming.ImportPrefix {
		return fmt.Errorf("%q is not the prefix of one import's slots", prefix)
	}
	source, err := im.connectAnySource(ctx, databases)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := im.refuseSelf(ctx, source); err != nil {
		return err
	}
	if err := source.dropSlots(ctx, prefix); err != nil {
		return err
	}
	all, err := source.listDatabases(ctx)
	if err != nil {
		return err
	}
	for _, database := range all {
		chosen := slices.Contains(databases, database.Name) || len(databases) == 0 && !slices.Contains(providerDatabases, database.Name)
		if !chosen || !database.Admits {
			continue
		}
		inside, err := im.connectSource(ctx, database.Name)
		if err != nil {
			return err
		}
		err = inside.dropPublications(ctx, prefix)
		if inside.Close(); err != nil {
			return inDatabase(database.Name, err)
		}
	}
	return nil
}

var errSourceIsSelf = errors.New("the source's host now leads to this cluster")

// refuseSelf is for a source whose Service this cluster has taken over. The slots would seem to be gone.
func (im Import) refuseSelf(ctx context.Context, source *session) error {
	var systemID string
	err := source.Conn.QueryRow(ctx, `SELECT system_identifier::text FROM pg_control_system()`).Scan(&systemID)
	if hasCode(err, codeNotPrivileged) {
		return nil
	} else if err != nil {
		return err
	}
	// With no control file there is no server here, and so none that could have answered.
	if own, err := im.DB.Control(ctx, im.DB.Data); err == nil && own.SystemID == systemID {
		return errSourceIsSelf
	}
	return ctx.Err()
}

// dropSlots ends the WAL senders that hold them, which a role may do to its own.
func (s *session) dropSlots(ctx context.Context, prefix string) error {
	const inUse, undefinedObject = "55006", "42704"
	for {
		tag, err := s.Conn.Exec(ctx, `SELECT CASE WHEN active THEN pg_terminate_backend(active_pid)::text
			ELSE pg_drop_replication_slot(slot_name)::text END FROM pg_replication_slots WHERE starts_with(slot_name, $1)`, prefix)
		if err == nil && tag.RowsAffected() == 0 {
			return nil
		} else if err != nil && !hasCode(err, inUse, undefinedObject) {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (s *session) dropPublications(ctx context.Context, prefix string) error {
	return s.ExecGenerated(ctx, `SELECT format('DROP PUBLICATION %I', pubname) FROM pg_publication WHERE starts_with(pubname, $1)`, prefix)
}

// Writers finds how the imported databases may still take a write at the source.
func (im Import) Writers(ctx context.Context, state State) (postgres.Writers, error) {
	return im.DB.DatabaseWriters(ctx, im.Source, state.Names())
}

// Watch has a session on each server, for questions that are asked often. It is for one goroutine.
type Watch struct {
	sessionPair
	state State
}

// Watch opens the sessions.
func (im Import) Watch(ctx context.Context, state State) (*Watch, error) {
	source, err := im.connectSource(ctx, state.Databases[0].Name)
	if err != nil {
		return nil, err
	}
	local, err := im.connectLocal(ctx, adminDatabase)
	if err != nil {
		source.Close()
		return nil, err
	}
	return &Watch{sessionPair{source, local}, state}, nil
}

// Close ends the sessions.
func (w *Watch) Close() {
	w.source.Close()
	w.local.Close()
}

// Slots lists the source's slots whose names begin with prefix.
func (w *Watch) Slots(ctx context.Context, prefix string) ([]string, error) {
	return w.source.Texts(ctx, `SELECT slot_name::text FROM pg_replication_slots WHERE starts_with(slot_name, $1) ORDER BY 1`, prefix)
}

// Stream is the state of one database's slot and subscription. Positions are in the source's WAL.
type Stream struct {
	Database, Slot string
	// SlotUsable is false if the slot is gone, or has lost its WAL.
	SlotUsable bool
	// Confirmed is how far the synchronous quorum here has everything.
	Confirmed int64
	// Applied is the end of the last transaction that changed a row here. Other WAL of the source does not move it.
	Applied int64
	// Enabled is false if the subscription is disabled or gone. Connected is set while a worker streams from the slot.
	Enabled, Connected bool
	// Errors counts the workers that have failed on this member.
	Errors int64
}

// Poll returns how far the source has flushed its WAL, and each database's stream.
func (w *Watch) Poll(ctx context.Context) (flushed int64, streams []Stream, _ error) {
	if err := w.source.Conn.QueryRow(ctx, `SELECT (pg_current_wal_flush_lsn() - '0/0')::int8`).Scan(&flushed); err != nil {
		return 0, nil, err
	}
	for _, database := range w.state.Databases {
		s := Stream{Database: database.Name, Slot: database.Slot}
		err := w.source.Conn.QueryRow(ctx, `SELECT count(*) > 0, coalesce(max(confirmed_flush_lsn - '0/0'), 0)::int8, coalesce(bool_or(active), false)
			FROM pg_replication_slots s, to_jsonb(s) AS j WHERE slot_name = $1 AND j->>'wal_status' IS DISTINCT FROM 'lost'
				AND j->>'invalidation_reason' IS NULL`, s.Slot).Scan(&s.SlotUsable, &s.Confirmed, &s.Connected)
		if err != nil {
			return 0, nil, err
		}
		err = w.local.Conn.QueryRow(ctx, `SELECT coalesce(bool_or(subenabled), false), coalesce(max(remote_lsn - '0/0'), 0)::int8,
				coalesce(max(apply_error_count), 0)
			FROM pg_subscription s LEFT JOIN pg_replication_origin_status ON external_id = 'pg_' || s.oid::text
				LEFT JOIN pg_stat_subscription_stats stats ON stats.subid = s.oid
			WHERE s.subname = $1`, s.Slot).Scan(&s.Enabled, &s.Applied, &s.Errors)
		if err != nil {
			return 0, nil, err
		}
		streams = append(streams, s)
	}
	return flushed, streams, nil
}

// Mark returns how many transactions are writing in the imported databases, and then a position that is after every
// commit so far, even an asynchronous one. It takes a transaction ID, whose commit has the source flush its WAL beyond
// that position.
func (w *Watch) Mark(ctx context.Context) (writers int, position int64, _ error) {
	// Autovacuum has no user. Any role may see these columns.
	err := w.source.Conn.QueryRow(ctx, `SELECT (SELECT count(*) FROM pg_stat_activity
				WHERE datname = ANY($1::text[]) AND backend_xid IS NOT NULL AND usesysid IS NOT NULL)
			+ (SELECT count(*) FROM pg_prepared_xacts WHERE database = ANY($1::text[]))`, w.state.Names()).Scan(&writers)
	if err != nil {
		return 0, 0, err
	}
	err = w.source.Conn.QueryRow(ctx, `SELECT (pg_current_wal_insert_lsn() - '0/0')::int8 WHERE txid_current() > 0`).Scan(&position)
	return writers, position, err
}
