package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"
)

// AsTrustedUser calls work with the role that may run a database's triggers, constraints and other code: the owner if it is a
// tenant's, and otherwise the Superuser. The owner can log in meanwhile, and sees all rows, so no client must reach the server.
// SET ROLE would not do, since the tenant's code could reset it.
func (in Instance) AsTrustedUser(ctx context.Context, database string, work func(user string) error) error {
	session, err := in.connectCatalog(ctx, adminDatabase)
	if err != nil {
		return err
	}
	defer session.Close()
	var owner, attributes string
	var limit int
	err = session.conn.QueryRow(ctx, `SELECT rolname::text, datconnlimit,
			concat(CASE WHEN NOT rolcanlogin THEN 'NO' END, 'LOGIN ', CASE WHEN NOT rolbypassrls THEN 'NO' END, 'BYPASSRLS')
		FROM pg_database JOIN pg_roles r ON r.oid = datdba WHERE datname = $1 AND datconnlimit <> -2 AND `+TenantOfRole+` <> ''`,
		database).Scan(&owner, &limit, &attributes)
	if errors.Is(err, pgx.ErrNoRows) {
		return work(Superuser)
	} else if err != nil {
		return err
	}
	const alter = `ALTER ROLE %I %s; ALTER DATABASE %I CONNECTION LIMIT %s`
	if err := session.execFormat(ctx, alter, owner, "LOGIN BYPASSRLS", database, "-1"); err != nil {
		return fmt.Errorf("letting role %s log in: %w", owner, err)
	}
	if err := work(owner); err != nil {
		return err // such a copy is never served
	}
	return session.execFormat(ctx, alter, owner, attributes, database, strconv.Itoa(limit))
}
