package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/process"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

const (
	// dumpBlockTimeout is how long a statement may wait for a dump's lock. Every query of that table queues behind it.
	dumpBlockTimeout = 3 * time.Second
	// dumpWatchInterval is well below the default deadlock_timeout.
	dumpWatchInterval = 250 * time.Millisecond
)

// StreamDump runs pg_dump on a local database, and gives store its output, which ends in an error unless it is whole. The
// description lacks what only store knows: the ID, the archive, the size and the checksum.
func (in Instance) StreamDump(ctx context.Context, database string, store func(context.Context, agentapi.Dump, io.Reader) error) error {
	session, err := in.ConnectTo(ctx, database)
	if cause, refused := RefusedLogin(err); refused {
		return errors.New(cause)
	} else if err != nil {
		return err
	}
	defer session.Close()
	dump, snapshot, err := session.beginDump(ctx)
	if err != nil {
		return err
	}
	dump.Database, dump.Major = database, in.Version.Major

	application := "howdah dump " + rand.Text()
	client := in.client()
	// Otherwise a backend that waits for a lock keeps its other locks after pg_dump has been killed.
	client.options += " -c client_connection_check_interval=100"
	// Every later version can read gzip, whatever it was built with. A subscription's password must not get into the
	// repository, and a restored copy must not consume its changes.
	cmd := client.command("pg_dump", slices.Concat(in.clientArguments(), []string{
		"--dbname", Settings{"dbname": database, "application_name": application}.conninfo(), "--snapshot", snapshot,
		"--format=custom", "--compress=1", "--encoding", dump.Encoding, "--quote-all-identifiers", "--no-subscriptions",
		"--exclude-schema=howdah_restore_*", "--lock-wait-timeout=60000",
	})...)
	content, output := io.Pipe()
	group, ctx := errgroup.WithContext(ctx)
	defer context.AfterFunc(ctx, func() { _ = content.CloseWithError(context.Cause(ctx)) })()
	dumped := make(chan struct{})
	group.Go(func() error {
		defer close(dumped)
		err := runInto(ctx, cmd, output)
		_ = output.CloseWithError(err) // it cannot fail
		return err
	})
	group.Go(func() error {
		defer session.Close()
		return session.watchDump(ctx, application, dumped)
	})
	group.Go(func() error { return store(ctx, dump, content) })
	return group.Wait()
}

// LocaleColumns selects the encoding, LC_COLLATE, LC_CTYPE, locale provider, locale and ICU rules from a row d of
// pg_database. Before version 17, some columns are missing or have other names.
const LocaleColumns = `pg_encoding_to_char(encoding)::text, datcollate::text, datctype::text,
	CASE to_jsonb(d)->>'datlocprovider' WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END,
	coalesce(to_jsonb(d)->>'datlocale', to_jsonb(d)->>'daticulocale', ''), coalesce(to_jsonb(d)->>'daticurules', '')`

// beginDump takes the snapshot, and describes the database as it is in that.
func (s *Session) beginDump(ctx context.Context) (dump agentapi.Dump, snapshot string, _ error) {
	if err := s.exec(ctx, `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`); err != nil {
		return dump, "", err
	}
	var comment, uid string
	err := s.conn.QueryRow(ctx, `SELECT pg_export_snapshot(), statement_timestamp(), pg_database_size(d.oid),
			pg_get_userbyid(datdba), `+LocaleColumns+`,
			ARRAY(SELECT rolname::text FROM pg_roles WHERE oid >= 16384 AND oid IN (SELECT refobjid FROM pg_shdepend
				WHERE refclassid = 'pg_authid'::regclass AND (dbid = d.oid OR classid = 'pg_database'::regclass AND objid = d.oid))
				ORDER BY rolname),
			coalesce((SELECT shobj_description(oid, 'pg_authid') FROM pg_roles WHERE rolname = datname), ''),
			(SELECT `+TenantUIDOfRole+` FROM pg_roles r WHERE r.oid = datdba)
		FROM pg_database d WHERE datname = current_database()`).Scan(&snapshot, &dump.Time, &dump.DatabaseBytes,
		&dump.Owner, &dump.Encoding, &dump.Collate, &dump.CType, &dump.LocaleProvider, &dump.Locale, &dump.ICURules,
		&dump.Roles, &comment, &uid)
	mark, _, _ := strings.Cut(comment, "\n")
	if id, ok := strings.CutPrefix(mark, tenantMark); ok {
		dump.Tenant, dump.TenantUID = id, uid
	}
	dump.Time = dump.Time.UTC()
	return dump, snapshot, err
}

// blockedByDump finds a table for which a session has waited too long, since pg_dump locks every table against DDL until
// it ends. If the dump waits for that session too, any wait is too long: PostgreSQL would soon end the session's statement
// as a deadlock. The first condition spares a busy server the reading of pg_locks.
const blockedByDump = `WITH dump AS (SELECT pid FROM pg_stat_activity WHERE application_name = $1 OR pid = pg_backend_pid())
	SELECT relation::regclass::text FROM pg_locks waiter
	WHERE EXISTS (SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND wait_event = 'relation')
		AND locktype = 'relation' AND NOT granted AND pg_blocking_pids(pid) && ARRAY(TABLE dump)
		AND (waitstart < clock_timestamp() - make_interval(secs => $2)
			OR EXISTS (SELECT FROM dump WHERE waiter.pid = ANY (pg_blocking_pids(dump.pid))))
	LIMIT 1`

// watchDump fails once the dump holds up another session.
func (s *Session) watchDump(ctx context.Context, application string, dumped <-chan struct{}) error {
	tick := time.NewTicker(dumpWatchInterval)
	defer tick.Stop()
	for {
		select {
		case <-dumped:
			return nil
		case <-tick.C:
		}
		if err := s.exec(ctx, `SELECT pg_stat_clear_snapshot()`); err != nil {
			return err
		}
		var table string
		err := s.conn.QueryRow(ctx, blockedByDump, application, dumpBlockTimeout.Seconds()).Scan(&table)
		if errors.Is(err, pgx.ErrNoRows) {
			continue
		} else if err != nil {
			return err
		}
		return fmt.Errorf("it was cancelled, because a statement such as ALTER TABLE or TRUNCATE waited for its lock on %s", table)
	}
}

// runInto runs a program whose output is data. A write to out must fail once ctx has ended.
func runInto(ctx context.Context, cmd *exec.Cmd, out io.Writer) error {
	var stderr tail
	cmd.Stdout, cmd.Stderr = out, &stderr
	child, err := process.Start(cmd)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = system.Kill(-child.PID()) })()
	switch err := child.Wait(); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return fmt.Errorf("%s (%w)", errorLine(stderr.String()), err)
	}
}
