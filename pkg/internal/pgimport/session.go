package pgimport

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// session is a connection to either server. It is for one goroutine.
type session struct{ conn *pgx.Conn }

func (s *session) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.conn.Close(ctx) // the socket is closed whatever the server says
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
