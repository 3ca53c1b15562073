package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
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
	// A prepared transaction holds locks that would block what follows, and could later commit rows that no script has seen.
	const rollBack = `SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts WHERE database = current_database()`
	const dropMappings = `SELECT format('DROP USER MAPPING FOR %s SERVER %I',
		CASE umuser WHEN 0 THEN 'PUBLIC' ELSE quote_ident(usename) END, srvname) FROM pg_user_mappings`
	for _, query := range []string{rollBack, dropMappings} {
		for _, database := range databases {
			if err := in.execGeneratedIn(ctx, database, query); err != nil {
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

func (in Instance) execGeneratedIn(ctx context.Context, database, query string) error {
	session, err := in.connectCatalog(ctx, database)
	if err != nil {
		return err
	}
	defer session.Close()
	// Before PostgreSQL 17, nothing else keeps event triggers from firing.
	if err := session.exec(ctx, `SET session_replication_role = replica`); err != nil {
		return err
	}
	return session.execEach(ctx, query)
}

func (s catalogSession) databaseNames(ctx context.Context, query string) ([]string, error) {
	rows, _ := s.conn.Query(ctx, query)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
