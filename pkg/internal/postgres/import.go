package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"
)

// Import is a logical copy of a remote's roles and databases, which needs no superuser there. Check finds what would not
// arrive, and Copy makes the database system. If that follows the source, a Watch tells how far it is, and the methods
// in import_finish.go end it.
type Import struct {
	DB     Instance
	Source Remote
	// Jobs is how many tables are copied or compared at a time.
	Jobs int
}

// textSettings make both servers write and read a value as the same text, whatever their own settings are.
func textSettings() Settings {
	return Settings{
		"DateStyle": "ISO,MDY", "IntervalStyle": "postgres", "TimeZone": "UTC", "extra_float_digits": "3", "bytea_output": "hex",
		"lc_monetary": "C", "xmloption": "content", "search_path": "", "array_nulls": "on", "quote_all_identifiers": "off",
		"standard_conforming_strings": "on",
		// With this, a policy that would hide rows causes an error.
		"row_security": "off",
	}
}

// sourceSessionSettings also override the read-only default with which an administrator may have stopped the source's writes.
func sourceSessionSettings() Settings {
	settings := textSettings()
	maps.Copy(settings, Settings{
		"statement_timeout": "0", "lock_timeout": "0", "idle_in_transaction_session_timeout": "0", "idle_session_timeout": "0",
		"transaction_timeout": "0", "default_transaction_isolation": "read committed", "default_transaction_read_only": "off", "jit": "off",
	})
	return settings
}

func (im Import) sourceSettings(database string) (Settings, error) {
	settings, err := im.DB.remoteSettings(im.Source)
	settings["dbname"] = database
	return settings, err
}

// sourceConninfo is for PostgreSQL's own programs. It names the files that hold the credentials, and holds none itself.
func (im Import) sourceConninfo(database string) (string, error) {
	settings, err := im.sourceSettings(database)
	maps.Copy(settings, Settings{"keepalives_idle": "15", "keepalives_interval": "5", "keepalives_count": "3"})
	return settings.conninfo(), err
}

func (im Import) sourceConfig(database string) (*pgx.ConnConfig, error) {
	settings, err := im.sourceSettings(database)
	if err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(settings.conninfo())
	if err != nil {
		return nil, err
	}
	config.RuntimeParams = map[string]string{"application_name": im.Source.Name, "client_encoding": "UTF8"}
	return config, nil
}

// SourceLoginError is a failure to connect to an import's source, or to log in there.
type SourceLoginError struct {
	Database string
	Err      error
}

func (e *SourceLoginError) Unwrap() error { return e.Err }

// Error leaves out the driver's text, which names a port that changes with each try.
func (e *SourceLoginError) Error() string {
	cause := causeOf(e.Err)
	switch failure, isNetwork := errors.AsType[*net.OpError](e.Err); {
	case hasAnyCode(e.Err):
	case strings.Contains(cause, "channel binding required"):
		cause = ErrUnverified.Error()
	case strings.Contains(cause, "server refused TLS connection"):
		cause = ErrNoTLS.Error()
	case isNetwork:
		cause = failure.Err.Error()
	}
	return fmt.Sprintf("connecting to database %q: %s", e.Database, cause)
}

func hasAnyCode(err error) bool {
	_, answered := errors.AsType[*pgconn.PgError](err)
	return answered
}

func (im Import) connectSource(ctx context.Context, database string) (*Session, error) {
	config, err := im.sourceConfig(database)
	if err != nil {
		return nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, &SourceLoginError{Database: database, Err: err}
	}
	session, settings := &Session{conn: conn}, sourceSessionSettings()
	names := slices.Sorted(maps.Keys(settings))
	var values []string
	for _, name := range names {
		values = append(values, settings[name])
	}
	// At login, a parameter that the source's version lacks would be an error.
	err = session.exec(ctx, `SELECT pg_catalog.set_config(name, value, false)
		FROM ROWS FROM (pg_catalog.unnest($1::text[]), pg_catalog.unnest($2::text[])) AS given (name, value)
		WHERE pg_catalog.current_setting(name, true) IS NOT NULL`, names, values)
	if err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

// connectAnySource connects to the first of the databases that admits the role. The error is that of the first.
func (im Import) connectAnySource(ctx context.Context, databases []string) (_ *Session, first error) {
	for _, database := range slices.Concat(databases, []string{adminDatabase, "template1"}) {
		session, err := im.connectSource(ctx, database)
		if err == nil {
			return session, nil
		}
		if first == nil {
			first = err
		}
		if !hasCode(err, codeNoSuchDatabase, codeDatabaseClosed, codeNotPrivileged, codeRoleRefused) {
			break
		}
	}
	return nil, first
}

// connectReplication opens a connection for logical replication.
func (im Import) connectReplication(ctx context.Context, database string) (replication, error) {
	config, err := im.sourceConfig(database)
	if err != nil {
		return replication{}, err
	}
	maps.Copy(config.RuntimeParams, Settings{
		"replication": "database", "idle_in_transaction_session_timeout": "0", "statement_timeout": "0", "lock_timeout": "0",
	})
	conn, err := pgconn.ConnectConfig(ctx, &config.Config)
	if err != nil {
		return replication{}, &SourceLoginError{Database: database, Err: err}
	}
	return replication{conn}, nil
}

// connectLocal opens a session that fires no trigger, as a subscription's worker does.
func (im Import) connectLocal(ctx context.Context, database string) (*Session, error) {
	config, err := im.DB.localConfig(adminDatabase)
	if err != nil {
		return nil, err
	}
	config.Database = database
	maps.Copy(config.RuntimeParams, textSettings())
	// Statements about roles hold password verifiers.
	config.RuntimeParams["session_replication_role"], config.RuntimeParams["track_activities"] = "replica", "off"
	delete(config.RuntimeParams, "max_parallel_workers_per_gather")
	return connect(ctx, config)
}

// sessionPair is a session at the source and one here, in databases of the same name.
type sessionPair struct{ source, local *Session }

func (im Import) withPair(ctx context.Context, database string, work func(sessionPair) error) error {
	source, err := im.connectSource(ctx, database)
	if err != nil {
		return err
	}
	defer source.Close()
	return im.withLocal(ctx, database, func(local *Session) error { return work(sessionPair{source, local}) })
}

func (im Import) withLocal(ctx context.Context, database string, work func(*Session) error) error {
	local, err := im.connectLocal(ctx, database)
	if err != nil {
		return err
	}
	defer local.Close()
	return work(local)
}

// inParallel shares the items, in order, among up to Jobs pairs of sessions. It ends at the first error.
func inParallel[T any](ctx context.Context, im Import, database string, items []T, work func(context.Context, sessionPair, T) error) error {
	queue := make(chan T, len(items))
	for _, item := range items {
		queue <- item
	}
	close(queue)
	group, ctx := errgroup.WithContext(ctx)
	for range min(max(im.Jobs, 1), len(items)) {
		group.Go(func() error {
			return im.withPair(ctx, database, func(pair sessionPair) error {
				for item := range queue {
					if err := work(ctx, pair, item); err != nil {
						return err
					}
				}
				return nil
			})
		})
	}
	return group.Wait()
}

// collect returns a query's rows as structs, whose fields are in the order of the columns.
func collect[T any](ctx context.Context, s *Session, query string, args ...any) ([]T, error) {
	rows, _ := s.conn.Query(ctx, query, args...)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

func (s *Session) texts(ctx context.Context, query string, args ...any) ([]string, error) {
	rows, _ := s.conn.Query(ctx, query, args...)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// execGenerated runs the statements that a query returns, until one fails.
func (s *Session) execGenerated(ctx context.Context, query string, args ...any) error {
	statements, err := s.texts(ctx, query, args...)
	if err != nil {
		return err
	}
	for _, statement := range statements {
		if err := s.exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// ImportCause is an import's error as status may show it. The message of a data exception can quote a row.
func ImportCause(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(refusal.Code, "22") {
		return strings.Replace(err.Error(), refusal.Error(), "a value is refused (SQLSTATE "+refusal.Code+"; the log has the message)", 1)
	}
	if _, login := errors.AsType[*SourceLoginError](err); login {
		return err.Error()
	}
	return causeOf(err)
}

// NameSome lists names for a message, which must stay short.
func NameSome(names []string) string {
	const most = 8
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
