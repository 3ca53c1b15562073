package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Howdah cannot stop a remote, and a commit that it acknowledges after a move is lost. That it is idle says nothing of
// the next moment. So a move ends only when new sessions there are read-only, and no old one is left. Neither is enough
// by itself: a session keeps the settings with which it began, and so does a transaction.

// readOnlyQuery disregards a setting that holds only for this role, or with $1, one that is stored in the database at all.
const readOnlyQuery = `SELECT setting = 'on' AND source NOT IN ('user', 'database user') AND NOT ($1 AND source IN ('database', 'global'))
	FROM pg_settings WHERE name = '` + ReadOnlyParameter + `'`

// providerRoles are those with which a cloud provider manages a server. They are listed in full, since a user's own role
// may begin alike.
const providerRoles = `'rdsadmin', 'rdsrepladmin', 'cloudsqladmin', 'cloudsqlagent', 'cloudsqlobservability', 'cloudsqlreplica',
	'alloydbadmin', 'alloydbagent', 'alloydbobservability', 'alloydbreplica', 'azuresu', 'azure_superuser'`

// exceptionsQuery returns the statements that end the exceptions from the read-only default in the databases $1, or in all.
// They also end the settings that readOnlyQuery disregards, since those hide the default from it.
const exceptionsQuery = `SELECT 'ALTER ROLE ' || coalesce(quote_ident(rolname), 'ALL') || coalesce(' IN DATABASE ' || quote_ident(datname), '')
		|| ' RESET ' || option_name
	FROM pg_db_role_setting LEFT JOIN pg_roles r ON r.oid = setrole LEFT JOIN pg_database d ON d.oid = setdatabase,
		pg_options_to_table(setconfig)
	WHERE CASE WHEN option_name = '` + ReadOnlyParameter + `' THEN NOT option_value::bool OR rolname = session_user
			OR $1::text[] IS NULL AND setrole = 0 AND (setdatabase = 0 OR datname = current_database()) END
		AND (setdatabase = 0 OR $1::text[] IS NULL OR datname = ANY($1))
		AND coalesce(rolname NOT IN (` + providerRoles + `) AND NOT starts_with(rolname, 'howdah_'), true)
	ORDER BY 1`

// clientsQuery lists the sessions in the databases $1, or in all, but for those of whatever manages the server. Any role
// may read these columns, except for backend_type. Autovacuum has no user.
const clientsQuery = `SELECT DISTINCT usename::text, datname::text, coalesce(application_name, '') FROM pg_stat_activity
	WHERE usename IS NOT NULL AND datname IS NOT NULL AND ($1::text[] IS NULL OR datname = ANY($1))
		AND coalesce(backend_type ~ '^(client backend|logical replication .*worker)$', true)
		AND pid NOT IN (SELECT pid FROM pg_stat_replication)
		AND usename NOT IN (` + providerRoles + `) AND NOT starts_with(usename, 'howdah_')
		AND NOT (usename = session_user AND application_name = current_setting('application_name'))
		AND NOT (usename = '` + Superuser + `' AND starts_with(application_name, 'howdah'))
		AND application_name NOT IN ('Patroni', 'Patroni heartbeat', 'Patroni restapi', 'cnpg-instance-manager',
			'cnpg_metrics_exporter', 'pg_cron scheduler', 'TimescaleDB Background Worker Scheduler')
	ORDER BY 1, 2, 3`

// Writers are the ways in which a remote may still take a write. The zero value is none.
type Writers struct {
	// ReadOnlySQL are the statements that would make new sessions read-only.
	ReadOnlySQL []string
	// Sessions are those of clients, whether idle or not.
	Sessions []RemoteSession
}

// RemoteSession stands for all sessions that have these names.
type RemoteSession struct{ Role, Database, Application string }

func (s RemoteSession) String() string {
	text := fmt.Sprintf("role %q in database %q", s.Role, s.Database)
	if s.Application != "" {
		text += fmt.Sprintf(" (%q)", s.Application)
	}
	return text
}

// Remedy says what the remote's administrator has to do. It is empty if there are no writers.
func (w Writers) Remedy() string {
	var steps []string
	if len(w.ReadOnlySQL) > 0 {
		steps = append(steps, "Make it read-only: "+joinSome(w.ReadOnlySQL, "; "))
	}
	if len(w.Sessions) > 0 {
		steps = append(steps, "Stop the clients that have sessions there, even idle ones: "+joinSome(w.Sessions, ", "))
	}
	return strings.Join(steps, ". ")
}

// joinSome keeps a message short.
func joinSome[T any](items []T, separator string) string {
	const most = 4
	var texts []string
	for _, item := range items[:min(len(items), most)] {
		texts = append(texts, fmt.Sprint(item))
	}
	if len(items) > most {
		texts = append(texts, fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(texts, separator)
}

// ServerWriters is for a remote that is followed by physical replication. That would carry a setting of a database or a
// role to the follower, so the read-only default must be in the server's configuration.
func (in Instance) ServerWriters(ctx context.Context, r Remote) (w Writers, _ error) {
	err := in.withRemoteDatabase(ctx, r, "postgres", func(conn *pgx.Conn) error {
		var readOnly bool
		if err := conn.QueryRow(ctx, readOnlyQuery, true).Scan(&readOnly); err != nil {
			return err
		}
		if !readOnly {
			w.ReadOnlySQL = []string{"ALTER SYSTEM SET " + ReadOnlyParameter + " = on", "SELECT pg_reload_conf()"}
		}
		return w.addExceptionsAndSessions(ctx, conn, nil)
	})
	return w, err
}

// DatabaseWriters is for some of a remote's databases. It asks for nothing that needs a superuser.
func (in Instance) DatabaseWriters(ctx context.Context, r Remote, databases []string) (w Writers, _ error) {
	for i, database := range databases {
		err := in.withRemoteDatabase(ctx, r, database, func(conn *pgx.Conn) error {
			var readOnly bool
			if err := conn.QueryRow(ctx, readOnlyQuery, false).Scan(&readOnly); err != nil {
				return err
			}
			if !readOnly {
				w.ReadOnlySQL = append(w.ReadOnlySQL, "ALTER DATABASE "+identifier(database)+" SET "+ReadOnlyParameter+" = on")
			}
			if i < len(databases)-1 {
				return nil
			}
			return w.addExceptionsAndSessions(ctx, conn, databases)
		})
		if err != nil {
			return w, err
		}
	}
	return w, nil
}

// addExceptionsAndSessions comes last, so that any session which it misses has begun read-only.
func (w *Writers) addExceptionsAndSessions(ctx context.Context, conn *pgx.Conn, databases []string) error {
	rows, _ := conn.Query(ctx, exceptionsQuery, databases)
	resets, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	w.ReadOnlySQL = append(w.ReadOnlySQL, resets...)
	rows, _ = conn.Query(ctx, clientsQuery, databases)
	w.Sessions, err = pgx.CollectRows(rows, pgx.RowToStructByPos[RemoteSession])
	return err
}

// withRemoteDatabase opens a new session, since only that shows what a client's would begin with.
func (in Instance) withRemoteDatabase(ctx context.Context, r Remote, database string, work func(*pgx.Conn) error) error {
	conninfo, err := in.RemoteDatabaseConninfo(r, database)
	if err != nil {
		return err
	}
	config, err := pgx.ParseConfig(conninfo)
	if err != nil {
		return err
	}
	config.RuntimeParams = map[string]string{"application_name": r.Name, "client_encoding": "UTF8", "search_path": "pg_catalog"}
	conn, err := pgx.ConnectConfig(ctx, config)
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		err = failure.Err // the rest names a port that changes with each try
	}
	if err != nil {
		return fmt.Errorf("connecting to database %q: %s", database, CauseOf(err))
	}
	defer func() { _ = conn.Close(ctx) }() // the socket is closed whatever the server says
	return work(conn)
}
