package pgpartial

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const adminDatabase = "postgres"

// login is who a restore's session logs in as.
type login struct {
	user string
	// role, unless it is empty, owns what the session creates.
	role string
}

var asSuperuser = login{user: postgres.Superuser}

// session is a connection to either server. It is for one goroutine.
type session struct{ conn *pgx.Conn }

// withSession calls work in a session that DropStaging can find by its application name.
func (a Attempt) withSession(ctx context.Context, in postgres.Instance, database string, as login, work func(*session) error) error {
	config, err := in.ConfigOf(as.user, database)
	if err != nil {
		return err
	}
	maps.Copy(config.RuntimeParams, postgres.Settings{"application_name": cmp.Or(a.Staging, "howdah"), "client_encoding": "UTF8", "lock_timeout": "10s"})
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = conn.Close(ctx) // the socket is closed whatever the server says
	}()
	return work(&session{conn})
}

func identifier(name string) string { return pgx.Identifier{name}.Sanitize() }

func (s *session) exec(ctx context.Context, sql string, args ...any) error {
	_, err := s.conn.Exec(ctx, sql, args...)
	return err
}

// execFormat has the server fill in the arguments, as its format() does.
func (s *session) execFormat(ctx context.Context, format string, args ...string) error {
	return s.execGenerated(ctx, `SELECT format($1, VARIADIC $2::text[])`, format, args)
}

// collect returns a query's rows as structs, whose fields are in the order of the columns.
func collect[T any](ctx context.Context, s *session, query string, args ...any) ([]T, error) {
	rows, _ := s.conn.Query(ctx, query, args...)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

func (s *session) texts(ctx context.Context, query string, args ...any) ([]string, error) {
	rows, _ := s.conn.Query(ctx, query, args...)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// execGenerated runs the statements that a query returns, until one fails.
func (s *session) execGenerated(ctx context.Context, query string, args ...any) error {
	statements, err := s.texts(ctx, query, args...)
	for _, statement := range statements {
		if err == nil {
			err = s.exec(ctx, statement)
		}
	}
	return err
}
