package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// A restore can leave a copy of a tenant's database beside it. The access rules admit a tenant only to a database that is
// named after one of its roles, so each copy has such a role, with the tenant's mark and its group as a member.

// withCopies begins a query about the copies of the tenant with the group $1, the owner $2 and the mark $3. A copy that
// was dropped or renamed has only its role.
const withCopies = `WITH copies AS (SELECT DISTINCT r.rolname AS name, d.oid AS database
	FROM pg_auth_members JOIN pg_authid r ON r.oid = roleid JOIN pg_authid g ON g.oid = member
		LEFT JOIN pg_database d ON datname = r.rolname AND pg_get_userbyid(datdba) = $2
	WHERE g.rolname = $1 AND shobj_description(r.oid, 'pg_authid') = $3)
`

// missingConnects grants the tenant's logins what they lack, on its copies and on its own database.
const missingConnects = withCopies + `SELECT format('GRANT CONNECT ON DATABASE %I TO %I', datname, login.rolname)
	FROM pg_database d, pg_auth_members JOIN pg_authid login ON login.oid = member JOIN pg_authid g ON g.oid = roleid
	WHERE g.rolname = $1 AND login.rolcanlogin AND shobj_description(login.oid, 'pg_authid') = $3
		AND (d.oid IN (SELECT database FROM copies) OR datname = $1 AND pg_get_userbyid(datdba) = $2)
		AND datconnlimit <> -2 AND NOT has_database_privilege(login.oid, d.oid, 'CONNECT')`

// AdmitTenant lets a tenant's logins into its database, and into a new copy unless that name is empty. It works within the
// caller's transaction.
func AdmitTenant(ctx context.Context, conn *pgx.Conn, tenant agentapi.TenantIdentity, copyName string) error {
	s := &tenantSession{Session: &Session{conn: conn}, Tenant: agentapi.Tenant{TenantIdentity: tenant}}
	err := s.changeEach(ctx, `SELECT format('CREATE ROLE %1$I ROLE %2$I; COMMENT ON ROLE %1$I IS %3$L', $1::text, $2::text, $3::text)
		WHERE $1 <> '' AND NOT EXISTS (SELECT FROM pg_authid WHERE rolname = $1::name)`, copyName, s.Database, tenantMark+s.ID)
	if err != nil {
		return err
	}
	return s.changeEach(ctx, missingConnects, s.Database, s.Owner, tenantMark+s.ID)
}

// changeEach runs the statements that a query returns, until one fails.
func (s *tenantSession) changeEach(ctx context.Context, query string, args ...any) error {
	rows, _ := s.conn.Query(ctx, query, args...)
	statements, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, statement := range statements {
		if err == nil {
			err = s.change(ctx, `%s`, statement)
		}
	}
	return err
}

type tenantCopy struct {
	Name   string
	Exists bool
}

func (s *tenantSession) findCopies(ctx context.Context) ([]tenantCopy, error) {
	rows, _ := s.conn.Query(ctx, withCopies+`SELECT name::text, database IS NOT NULL FROM copies`, s.Database, s.Owner, tenantMark+s.ID)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[tenantCopy])
}

// ensureCopies lets new logins into the copies, and drops the role of a copy that is gone.
func (s *tenantSession) ensureCopies(ctx context.Context) error {
	if len(s.copies) == 0 {
		return nil
	}
	for _, c := range s.copies {
		if c.Exists {
			continue
		}
		if err := s.change(ctx, `DROP ROLE IF EXISTS %I`, c.Name); err != nil && !hasDependents(err) {
			return err
		}
	}
	return s.changeEach(ctx, missingConnects, s.Database, s.Owner, tenantMark+s.ID)
}

// revokeOnCopies lets a login be dropped.
func (s *tenantSession) revokeOnCopies(ctx context.Context, login string) error {
	for _, c := range s.copies {
		if !c.Exists {
			continue
		}
		if err := s.execFormat(ctx, `REVOKE ALL ON DATABASE %I FROM %I`, c.Name, login); err != nil {
			return err
		}
	}
	return nil
}

func (s *tenantSession) dropCopies(ctx context.Context) error {
	copies, err := s.findCopies(ctx)
	if err != nil {
		return err
	}
	for _, c := range copies {
		if c.Exists {
			if err := s.changeEach(ctx, DropDatabase, c.Name); err != nil {
				return fmt.Errorf("dropping database %s: %w", c.Name, err)
			}
		}
		if err := s.change(ctx, `DROP ROLE %I`, c.Name); err != nil && !hasDependents(err) {
			return err
		}
	}
	return nil
}

// DropDatabase is a query for the statements that drop the database $1 if it exists, whoever is connected. Its owner may
// have made it a template.
const DropDatabase = `SELECT format(statement, datname) FROM pg_database, LATERAL (VALUES
		(1, datistemplate, 'ALTER DATABASE %I IS_TEMPLATE false'), (2, true, 'DROP DATABASE IF EXISTS %I WITH (FORCE)')
	) AS steps (n, needed, statement) WHERE datname = $1 AND needed ORDER BY n`
