package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// RollBackPrepared is a query for the statements that roll back the prepared transactions of the session's database.
const RollBackPrepared = `SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts WHERE database = current_database()`

// Each of these queries yields statements for one database of a branch.
const (
	dropUserMappings = `SELECT format('DROP USER MAPPING FOR %s SERVER %I',
		CASE umuser WHEN 0 THEN 'PUBLIC' ELSE quote_ident(usename) END, srvname) FROM pg_user_mappings`

	// postgres_fdw does nothing without a user mapping. Others may have their credentials in the server's options, or run a program.
	disableWrappers = `SELECT format('ALTER FOREIGN DATA WRAPPER %I NO HANDLER', fdwname)
		FROM pg_foreign_data_wrapper JOIN pg_proc p ON p.oid = fdwhandler WHERE prosrc <> 'postgres_fdw_handler'`

	// These are the functions of dblink that take a connection string, which any view or trigger may hold. Revoking them would
	// not stop a superuser's function.
	disableDblink = `SELECT format('CREATE EXTENSION IF NOT EXISTS plpgsql;
			CREATE OR REPLACE FUNCTION %s.%I(%s) RETURNS %s LANGUAGE plpgsql AS %L',
			pronamespace::regnamespace, proname, pg_get_function_arguments(oid), pg_get_function_result(oid),
			$$BEGIN RAISE feature_not_supported USING MESSAGE = 'dblink is disabled in a branch',
				HINT = 'To use it, drop the extension and create it again.'; END$$)
		FROM pg_proc WHERE probin LIKE '%dblink' AND prosrc IN ('dblink_connect', 'dblink_record', 'dblink_exec')`
)

// Detach takes from a copy all that would let it pass for the original, or act in its place: its passwords, and its ways
// to other servers. The server must run no background workers. libraries is the original's shared_preload_libraries.
func (in Instance) Detach(ctx context.Context, libraries string) error {
	if err := in.RepairLogins(ctx); err != nil {
		return err
	}
	session, err := in.connectCatalog(ctx, adminDatabase)
	if err != nil {
		return err
	}
	defer session.Close()
	// A database that admits nobody now may later. Its user mappings must go too.
	closed, err := session.databaseNames(ctx, `SELECT datname::text FROM pg_database
		WHERE NOT datallowconn AND datconnlimit <> -2 AND datname <> 'template0'`)
	if err != nil {
		return err
	}
	allowConnections := func(allow bool) error {
		return session.exec(ctx, `UPDATE pg_database SET datallowconn = $2 WHERE datname = ANY($1::text[])`, closed, allow)
	}
	if err := allowConnections(true); err != nil {
		return err
	}
	databases, err := session.databaseNames(ctx, `SELECT datname::text FROM pg_database WHERE datallowconn AND datconnlimit <> -2 ORDER BY oid`)
	if err != nil {
		return err
	}
	for _, step := range []func(context.Context, string) error{in.rollBackPrepared, in.DisableRemoteAccess} {
		for _, database := range databases {
			if err := step(ctx, database); err != nil {
				return fmt.Errorf("database %q: %w", database, err)
			}
		}
	}
	if _, err := in.DisableTasks(ctx, libraries); err != nil {
		return fmt.Errorf("disabling subscriptions and scheduled jobs: %w", err)
	}
	// Without its slot, dropping a subscription here leaves the publisher alone.
	err = session.exec(ctx, `UPDATE pg_subscription SET subconninfo = '', subslotname = NULL;
		UPDATE pg_authid SET rolpassword = NULL WHERE rolpassword IS NOT NULL`)
	if err != nil {
		return err
	}
	return allowConnections(false)
}

// rollBackPrepared comes first, since a prepared transaction holds locks, and could later commit rows that no script has seen.
func (in Instance) rollBackPrepared(ctx context.Context, database string) error {
	session, err := in.connectCatalog(ctx, database)
	if err != nil {
		return err
	}
	defer session.Close()
	return session.execEach(ctx, RollBackPrepared)
}

// DisableRemoteAccess makes dblink and the foreign tables of a database fail.
func (in Instance) DisableRemoteAccess(ctx context.Context, database string) error {
	session, err := in.connectCatalog(ctx, database)
	if err != nil {
		return err
	}
	defer session.Close()
	// An event trigger could still use dblink. Before PostgreSQL 17, no setting keeps all of them from firing.
	var enableTriggers string
	err = session.conn.QueryRow(ctx, `SELECT coalesce(string_agg(
		format('UPDATE pg_event_trigger SET evtenabled = %L WHERE oid = %s;', evtenabled, oid), ''), '') FROM pg_event_trigger`).Scan(&enableTriggers)
	if err != nil {
		return err
	}
	if err := session.exec(ctx, `BEGIN; UPDATE pg_event_trigger SET evtenabled = 'D'`); err != nil {
		return err
	}
	for _, query := range []string{dropUserMappings, disableWrappers, disableDblink} {
		if err := session.execEach(ctx, query); err != nil {
			return err
		}
	}
	return session.exec(ctx, enableTriggers+"COMMIT")
}

// LacksRemoteAccess reports whether a query has failed as it does after DisableRemoteAccess, or on a materialized view that is
// not populated.
func LacksRemoteAccess(err error) bool {
	const dblinkDisabled, noUserMapping, noHandlerOrNotPopulated = "0A000", "42704", "55000"
	return hasCode(err, dblinkDisabled, noUserMapping, noHandlerOrNotPopulated)
}

func (s catalogSession) databaseNames(ctx context.Context, query string) ([]string, error) {
	rows, _ := s.conn.Query(ctx, query)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
