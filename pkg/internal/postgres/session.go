package postgres

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Session is a connection of Howdah's own. It is for one goroutine.
type Session struct {
	conn *pgx.Conn
	// substitute is set if it has another role, database or kind of slot than usual.
	substitute bool
}

func (in Instance) localConfig(database string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(Settings{
		"host": in.RunDir, "port": strconv.Itoa(in.Port), "user": Superuser, "dbname": database,
		"sslmode": "disable", "target_session_attrs": "any",
	}.conninfo())
	if err != nil {
		return nil, err
	}
	config.RuntimeParams = in.sessionSettings(privileged)
	config.RuntimeParams["application_name"], config.RuntimeParams["client_encoding"] = "howdah", "UTF8"
	return config, nil
}

// SuperuserConfig is how another package connects through the socket, with the settings of Howdah's own sessions.
func (in Instance) SuperuserConfig(database string) (*pgx.ConnConfig, error) {
	config, err := in.localConfig(adminDatabase)
	if err == nil {
		config.Database = database
	}
	return config, err
}

// ConfigOf is SuperuserConfig for any role.
func (in Instance) ConfigOf(user, database string) (*pgx.ConnConfig, error) {
	config, err := in.SuperuserConfig(database)
	if err == nil && user != Superuser {
		config.User, config.RuntimeParams = user, in.settingsOf(user)
	}
	return config, err
}

func (in Instance) settingsOf(user string) Settings {
	if user == Superuser {
		return in.sessionSettings(privileged)
	}
	return in.sessionSettings(unprivileged)
}

// Close ends the session.
func (s *Session) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.conn.Close(ctx) // the socket is closed whatever the server says
}

// Closed reports whether the session has ended, as it does when a call is cut short.
func (s *Session) Closed() bool { return s.conn.IsClosed() }

func (s *Session) exec(ctx context.Context, sql string, args ...any) error {
	_, err := s.conn.Exec(ctx, sql, args...)
	return err
}

// execFormat runs statements as one transaction. The server fills in the arguments, as its format() does.
func (s *Session) execFormat(ctx context.Context, format string, args ...string) error {
	var sql string
	if err := s.conn.QueryRow(ctx, `SELECT format($1, VARIADIC $2::text[])`, format, args).Scan(&sql); err != nil {
		return err
	}
	return s.conn.PgConn().Exec(ctx, sql).Close()
}

// Answers reports whether the server answers a new connection at all. A refusal is an answer.
func (in Instance) Answers(ctx context.Context) bool {
	session, err := in.Connect(ctx)
	if err == nil {
		session.Close()
		return true
	}
	var refusal *pgconn.PgError
	return errors.As(err, &refusal)
}

// Checkpoint makes a checkpoint, in a session of its own.
func (in Instance) Checkpoint(ctx context.Context) error {
	session, err := in.Connect(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	return session.exec(ctx, "CHECKPOINT")
}

// EndClients ends the sessions that came over the network, other than those of other members.
func (s *Session) EndClients(ctx context.Context) error {
	return s.exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE client_addr IS NOT NULL AND usename IS DISTINCT FROM $1`, Replicator)
}

// isTransient is true of the error classes for transaction rollbacks, insufficient resources and operator intervention.
// Internal errors are not transient: that is the class of an extension's error that has no code, as many have when they
// ask to be preloaded.
func isTransient(refusal *pgconn.PgError) bool {
	return slices.Contains([]string{"40", "53", "57"}, refusal.Code[:2])
}
