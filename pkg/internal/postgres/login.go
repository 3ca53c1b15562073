package postgres

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// If a user breaks the role or the database postgres, that is replicated to every standby, where nothing can undo it.
// An election still needs a session there. So a login can fall back on another role, another database, and another kind
// of connection slot.

// FallbackSuperuser is a second superuser, for when the first cannot log in. It has no password, and logs in through the socket only.
const FallbackSuperuser = "howdah_rescue"

// The codes with which PostgreSQL refuses a login.
const (
	codeRoleRefused        = "28000"
	codeNotPrivileged      = "42501"
	codeNoSuchDatabase     = "3D000"
	codeDatabaseClosed     = "55000"
	codeTooManyConnections = "53300"
)

func hasCode(err error, codes ...string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, refusal.Code)
}

// LacksSlot reports whether a login was refused because no connection slot is free.
func LacksSlot(err error) bool { return hasCode(err, codeTooManyConnections) }

// RefusedLogin returns the server's message if it refused a login, unless that was because it is starting or stopping.
func RefusedLogin(err error) (cause string, refused bool) {
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	if !connecting || !answered || refusal.Code[:2] == "57" {
		return "", false
	}
	return refusal.Message, true
}

// candidates yields the usual names, and only then reads the others.
func candidates(usual []string, others func() []string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, name := range usual {
			if !yield(name) {
				return
			}
		}
		for _, name := range others() {
			if !slices.Contains(usual, name) && !yield(name) {
				return
			}
		}
	}
}

// asSuperuser calls login with one role after another, until the server accepts the role. If it refuses all, the error
// is that of the first.
func (in Instance) asSuperuser(config *pgx.ConnConfig, login func() error) (first error) {
	for config.User = range candidates([]string{Superuser, FallbackSuperuser}, in.Data.superusers) {
		// A role that is no longer a superuser is subject to its connection limit.
		err := login()
		if !hasCode(err, codeRoleRefused, codeNotPrivileged, codeTooManyConnections) {
			return err
		}
		first = cmp.Or(first, err)
	}
	return first
}

// inAnyDatabase does the same with databases. One always takes connections, since no session can close or drop its own.
func (in Instance) inAnyDatabase(config *pgx.ConnConfig, login func() error) (first error) {
	for config.Database = range candidates([]string{adminDatabase, "template1"}, in.Data.databases) {
		err := login()
		if !hasCode(err, codeNoSuchDatabase, codeDatabaseClosed) {
			return err
		}
		first = cmp.Or(first, err)
	}
	return first
}

// Connect opens a superuser's session through the socket, by whatever role, database and slot the server takes.
func (in Instance) Connect(ctx context.Context) (session *Session, err error) {
	config, err := in.localConfig(adminDatabase)
	if err != nil {
		return nil, err
	}
	err = in.asSuperuser(config, func() error {
		return in.inAnyDatabase(config, func() (err error) {
			session, err = connect(ctx, config)
			return err
		})
	})
	if err == nil && (config.User != Superuser || config.Database != adminDatabase) {
		session.substitute = true
	}
	return session, err
}

// ConnectAsUsual is Connect without any fallback.
func (in Instance) ConnectAsUsual(ctx context.Context) (*Session, error) {
	return in.ConnectTo(ctx, adminDatabase)
}

// ConnectTo opens a superuser's session in one database. It takes no reserved slot but the superusers'.
func (in Instance) ConnectTo(ctx context.Context, database string) (*Session, error) {
	config, err := in.localConfig(database)
	if err != nil {
		return nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	return &Session{conn: conn}, nil
}

// connect takes the slot of a WAL sender if there is no other. Superusers can use up the reserved connections, but those
// slots are counted apart, and a logical WAL sender runs SQL.
func connect(ctx context.Context, config *pgx.ConnConfig) (*Session, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err == nil {
		return &Session{conn: conn}, nil
	}
	if !LacksSlot(err) {
		return nil, err
	}
	config = config.Copy()
	config.RuntimeParams["replication"], config.DefaultQueryExecMode = "database", pgx.QueryExecModeSimpleProtocol
	if conn, err = pgx.ConnectConfig(ctx, config); err != nil {
		return nil, err
	}
	session := &Session{conn: conn, substitute: true}
	// pgx quotes arguments for the simple protocol only in UTF8. In these two encodings that converts nothing either.
	if slices.Contains([]string{"UTF8", "SQL_ASCII"}, conn.PgConn().ParameterStatus("server_encoding")) {
		if err := conn.PgConn().Exec(ctx, "SET client_encoding = UTF8").Close(); err != nil {
			session.Close()
			return nil, err
		}
	}
	return session, nil
}

// Logins says whether further logins would succeed.
type Logins struct {
	// Usual is set if this session is as ConnectAsUsual makes them, and the server would take another.
	Usual bool
	// Privileged is unset once this session's role is no longer a superuser.
	Privileged bool
	// SendersFull is set while no slot is left for a WAL sender.
	SendersFull bool
}

// CheckLogins asks the catalog, which costs far less than a login.
func (s *Session) CheckLogins(ctx context.Context) (l Logins, err error) {
	err = s.conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_roles WHERE rolname = $1 AND rolsuper AND rolcanlogin)
			AND EXISTS (SELECT FROM pg_database WHERE datname = $2 AND datallowconn AND datconnlimit <> -2)
			AND count(*) FILTER (WHERE backend_type = 'client backend') < current_setting('max_connections')::int,
			EXISTS (SELECT FROM pg_roles WHERE rolname = current_user AND rolsuper),
			count(*) FILTER (WHERE backend_type = 'walsender') >= current_setting('max_wal_senders')::int
		FROM pg_stat_get_activity(NULL)`, Superuser, adminDatabase).Scan(&l.Usual, &l.Privileged, &l.SendersFull)
	l.Usual = l.Usual && l.Privileged && !s.substitute
	return l, err
}

// EndIdleSenders ends users' replication connections that do nothing and hold no slot, to make room for the members'.
func (s *Session) EndIdleSenders(ctx context.Context) error {
	return s.exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE backend_type = 'walsender' AND state = 'idle' AND NOT starts_with(application_name, 'howdah')
			AND NOT EXISTS (SELECT FROM pg_replication_slots WHERE active_pid = pid)`)
}
