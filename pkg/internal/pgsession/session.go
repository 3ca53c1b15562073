// Package pgsession has what the packages that copy databases with SQL need of a connection.
package pgsession

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Session is a connection to any server. It is for one goroutine.
type Session struct{ Conn *pgx.Conn }

// Close can be repeated.
func (s *Session) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.Conn.Close(ctx) // the socket is closed whatever the server says
}

// Identifier quotes a name.
func Identifier(name string) string { return pgx.Identifier{name}.Sanitize() }

// Exec discards any rows.
func (s *Session) Exec(ctx context.Context, sql string, args ...any) error {
	_, err := s.Conn.Exec(ctx, sql, args...)
	return err
}

// ExecFormat has the server fill in the arguments, as its format() does.
func (s *Session) ExecFormat(ctx context.Context, format string, args ...string) error {
	return s.ExecGenerated(ctx, `SELECT format($1, VARIADIC $2::text[])`, format, args)
}

// ExecGenerated runs the statements that a query returns, until one fails.
func (s *Session) ExecGenerated(ctx context.Context, query string, args ...any) error {
	statements, err := s.Texts(ctx, query, args...)
	if err != nil {
		return err
	}
	for _, statement := range statements {
		if err := s.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Texts returns the values of a query's only column.
func (s *Session) Texts(ctx context.Context, query string, args ...any) ([]string, error) {
	rows, _ := s.Conn.Query(ctx, query, args...)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// Collect returns a query's rows as structs, whose fields are in the order of the columns.
func Collect[T any](ctx context.Context, conn *pgx.Conn, query string, args ...any) ([]T, error) {
	rows, _ := conn.Query(ctx, query, args...)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}
