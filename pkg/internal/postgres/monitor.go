package postgres

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// Monitor is the role that reads statistics for metrics. It has no password, and logs in through the socket only.
const Monitor = "howdah_monitor"

// monitorPrivileges is PostgreSQL's own role for reading statistics. It can read no user's rows.
const monitorPrivileges = "pg_monitor"

func (s catalogSession) ensureMonitor(ctx context.Context) error {
	have, err := s.findRole(ctx, Monitor)
	if err != nil {
		return err
	}
	// One session is held and two come and go, while those of an agent that has died may still be ending.
	attributes := &agentapi.RoleAttributes{Login: true, Inherit: true, ConnectionLimit: 6}
	if err := s.changeRole(ctx, Role{Name: Monitor, Attributes: attributes}, have); err != nil {
		return err
	}
	return s.execEach(ctx, `SELECT format('GRANT %s TO %I', what, $1::name) FROM (
			SELECT $2::text WHERE NOT pg_has_role($1::name, $2::text::name, 'USAGE')
			UNION ALL SELECT format('CONNECT ON DATABASE %I', datname) FROM pg_database WHERE datname = current_database()
				AND NOT has_database_privilege($1::name, oid, 'CONNECT')
		) AS missing (what)`, Monitor, monitorPrivileges)
}

// ensureMonitoring sets up what only metrics and howdah top need. A failure there must not make the cluster look unwell.
func (in Instance) ensureMonitoring(ctx context.Context, s catalogSession, catalog Catalog) {
	if catalog.StatementStatistics {
		if err := s.ensureStatementStatistics(ctx); err != nil {
			in.Log.Warn("Cannot create the extension "+statementStatistics, "database", adminDatabase, "cause", CauseOf(err))
		}
	}
	if len(catalog.Queries) > 0 {
		if err := in.ensureQueryRoles(ctx, s, catalog.Queries); err != nil {
			in.Log.Warn("Cannot set up the roles for spec.monitoring.queries", "cause", CauseOf(err))
		}
	}
}

// Statistics is a read-only session with the privileges of pg_monitor, in Howdah's own database. It is for one
// goroutine.
type Statistics struct {
	in          Instance
	application string
	timeout     time.Duration
	conn        *pgconn.PgConn
	// viaSuperuser is set while the server lacks the role Monitor, as does a standby of a server that is not Howdah's.
	// The session then logs in as the superuser, with its role set to pg_monitor.
	viaSuperuser bool
}

// Statistics returns a session that is not connected yet. The server will end any statement that takes longer than
// timeout.
func (in Instance) Statistics(timeout time.Duration) *Statistics {
	return &Statistics{in: in, application: Monitor, timeout: timeout}
}

// Open makes sure of a working session, and returns the server's major version.
func (s *Statistics) Open(ctx context.Context) (major int, err error) {
	if s.conn != nil {
		major, hasRole, err := s.identify(ctx)
		if err == nil && hasRole != s.viaSuperuser {
			return major, nil
		}
		if s.Close(); err == nil {
			s.viaSuperuser = !hasRole
		}
	}
	const noSuchRole = "28000"
	err = s.connect(ctx)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == noSuchRole && !s.viaSuperuser {
		s.viaSuperuser = true
		err = s.connect(ctx)
	}
	if err != nil {
		return 0, errors.New(CauseOf(err))
	}
	major, _, err = s.identify(ctx)
	return major, err
}

func (s *Statistics) connect(ctx context.Context) error {
	config, err := s.in.localConfig(adminDatabase)
	if err != nil {
		return err
	}
	config.RuntimeParams = s.in.sessionSettings(unprivileged)
	maps.Copy(config.RuntimeParams, Settings{
		"application_name": s.application, "statement_timeout": strconv.FormatInt(s.timeout.Milliseconds(), 10),
		"default_transaction_read_only": "on", "client_min_messages": "error",
	})
	if s.viaSuperuser {
		maps.Copy(config.RuntimeParams, Settings{"role": monitorPrivileges, statementStatistics + ".track": "none"})
	} else {
		config.User = Monitor
	}
	s.conn, err = pgconn.ConnectConfig(ctx, &config.Config)
	return err
}

func (s *Statistics) identify(ctx context.Context) (major int, hasRole bool, err error) {
	rows, err := s.Query(ctx, `SELECT current_setting('server_version_num')::int / 10000,
		EXISTS (SELECT FROM pg_roles WHERE rolname = '`+Monitor+`' AND rolcanlogin)`)
	if err != nil {
		return 0, false, err
	}
	major, err = strconv.Atoi(string(rows[0][0]))
	return major, string(rows[0][1]) == "t", err
}

// Query runs one statement after Open, and returns its rows as text. A null is nil.
func (s *Statistics) Query(ctx context.Context, sql string) ([][][]byte, error) {
	result := s.conn.ExecParams(ctx, sql, nil, nil, nil, nil).Read()
	if result.Err != nil {
		return nil, errors.New(CauseOf(result.Err))
	}
	return result.Rows, nil
}

// Close ends the session, if there is one.
func (s *Statistics) Close() {
	if s.conn == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.conn.Close(ctx) // the socket is closed whatever the server says
	s.conn = nil
}
