package pgimport

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/howdah-operator/howdah/pkg/internal/pgsession"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// textSettings make both servers write and read a value as the same text, whatever their own settings are.
func textSettings() postgres.Settings {
	return postgres.Settings{
		"DateStyle": "ISO,MDY", "IntervalStyle": "postgres", "TimeZone": "UTC", "extra_float_digits": "3", "bytea_output": "hex",
		"lc_monetary": "C", "xmloption": "content", "search_path": "", "array_nulls": "on", "quote_all_identifiers": "off",
		"standard_conforming_strings": "on",
		// With this, a policy that would hide rows causes an error.
		"row_security": "off",
	}
}

// sourceSessionSettings also override the read-only default with which an administrator may have stopped the source's writes.
func sourceSessionSettings() postgres.Settings {
	settings := textSettings()
	maps.Copy(settings, postgres.Settings{
		"statement_timeout": "0", "lock_timeout": "0", "idle_in_transaction_session_timeout": "0", "idle_session_timeout": "0",
		"transaction_timeout": "0", "default_transaction_isolation": "read committed", "default_transaction_read_only": "off", "jit": "off",
	})
	return settings
}

func (im Import) sourceConfig(database string) (*pgx.ConnConfig, error) {
	conninfo, err := im.DB.RemoteDatabaseConninfo(im.Source, database)
	if err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(conninfo)
	if err != nil {
		return nil, err
	}
	config.RuntimeParams = map[string]string{"application_name": im.Source.Name, "client_encoding": "UTF8"}
	return config, nil
}

func (im Import) connectSource(ctx context.Context, database string) (*session, error) {
	config, err := im.sourceConfig(database)
	if err != nil {
		return nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, &LoginError{Database: database, Err: err}
	}
	source, settings := &session{pgsession.Session{Conn: conn}}, sourceSessionSettings()
	names := slices.Sorted(maps.Keys(settings))
	var values []string
	for _, name := range names {
		values = append(values, settings[name])
	}
	// At login, a parameter that the source's version lacks would be an error.
	err = source.Exec(ctx, `SELECT pg_catalog.set_config(name, value, false)
		FROM ROWS FROM (pg_catalog.unnest($1::text[]), pg_catalog.unnest($2::text[])) AS given (name, value)
		WHERE pg_catalog.current_setting(name, true) IS NOT NULL`, names, values)
	if err != nil {
		source.Close()
		return nil, err
	}
	return source, nil
}

// connectAnySource connects to the first of the databases that admits the role. The error is that of the first.
func (im Import) connectAnySource(ctx context.Context, databases []string) (_ *session, first error) {
	for _, database := range slices.Concat(databases, []string{adminDatabase, "template1"}) {
		source, err := im.connectSource(ctx, database)
		if err == nil {
			return source, nil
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
func (im Import) connectReplication(ctx context.Context, database string) (*session, error) {
	config, err := im.sourceConfig(database)
	if err != nil {
		return nil, err
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeSimpleProtocol // a WAL sender knows no other
	maps.Copy(config.RuntimeParams, postgres.Settings{
		"replication": "database", "idle_in_transaction_session_timeout": "0", "statement_timeout": "0", "lock_timeout": "0",
	})
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, &LoginError{Database: database, Err: err}
	}
	return &session{pgsession.Session{Conn: conn}}, nil
}

// connectLocal opens a session that fires no trigger, as a subscription's worker does.
func (im Import) connectLocal(ctx context.Context, database string) (*session, error) {
	config, err := im.DB.ConfigOf(cmp.Or(im.user, postgres.Superuser), database)
	if err != nil {
		return nil, err
	}
	maps.Copy(config.RuntimeParams, textSettings())
	config.RuntimeParams["client_encoding"] = "UTF8"
	if im.user == "" { // any other only loads tables that have no triggers yet
		// Statements about roles hold password verifiers.
		config.RuntimeParams["session_replication_role"], config.RuntimeParams["track_activities"] = "replica", "off"
	}
	delete(config.RuntimeParams, "max_parallel_workers_per_gather")
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	return &session{pgsession.Session{Conn: conn}}, nil
}

// sessionPair is a session at the source and one here, in databases of the same name.
type sessionPair struct{ source, local *session }

func (im Import) withPair(ctx context.Context, database string, work func(sessionPair) error) error {
	source, err := im.connectSource(ctx, database)
	if err != nil {
		return err
	}
	defer source.Close()
	return im.withLocal(ctx, database, func(local *session) error { return work(sessionPair{source, local}) })
}

func (im Import) withLocal(ctx context.Context, database string, work func(*session) error) error {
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
