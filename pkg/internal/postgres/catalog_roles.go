package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// Role is a role of the catalog.
type Role struct {
	Name string
	// Password is empty to leave it as it is.
	Password string
	// Attributes is nil for a role that is only created, able to log in, and given its password.
	Attributes *agentapi.RoleAttributes
}

// RoleOptions writes the attributes for ALTER ROLE.
func RoleOptions(a agentapi.RoleAttributes) string {
	option := func(on bool, name string) string {
		if on {
			return " " + name
		}
		return " NO" + name
	}
	return option(a.Login, "LOGIN") + option(a.Superuser, "SUPERUSER") + option(a.CreateDatabase, "CREATEDB") +
		option(a.CreateRole, "CREATEROLE") + option(a.Replication, "REPLICATION") + option(a.BypassRowSecurity, "BYPASSRLS") +
		option(a.Inherit, "INHERIT") + fmt.Sprintf(" CONNECTION LIMIT %d VALID UNTIL 'infinity'", a.ConnectionLimit)
}

// storedRole is a row of pg_authid.
type storedRole struct {
	agentapi.RoleAttributes
	exists, expires, tenants bool
	verifier                 string
}

func (s catalogSession) findRole(ctx context.Context, name string) (r storedRole, err error) {
	err = s.conn.QueryRow(ctx, `SELECT true, rolcanlogin, rolsuper, rolcreatedb, rolcreaterole, rolreplication, rolbypassrls, rolinherit,
			rolconnlimit, coalesce(rolvaliduntil < 'infinity', false), coalesce(rolpassword, ''),
			coalesce(starts_with(shobj_description(oid, 'pg_authid'), $2), false)
		FROM pg_authid WHERE rolname = $1`, name, tenantMark).Scan(&r.exists, &r.Login, &r.Superuser, &r.CreateDatabase, &r.CreateRole,
		&r.Replication, &r.BypassRowSecurity, &r.Inherit, &r.ConnectionLimit, &r.expires, &r.verifier, &r.tenants)
	if errors.Is(err, pgx.ErrNoRows) {
		err = nil
	}
	return r, err
}

// findUsersRole refuses a role that belongs to Howdah or to a tenant, which the user may neither change nor grant.
func (s catalogSession) findUsersRole(ctx context.Context, name string) (storedRole, error) {
	if name == Superuser || strings.HasPrefix(name, ownPrefix) {
		return storedRole{}, fmt.Errorf("role %q is Howdah's own. Choose another name", name)
	}
	role, err := s.findRole(ctx, name)
	if role.tenants {
		return role, fmt.Errorf("role %q belongs to a PGDatabase. Choose another name", name)
	}
	return role, err
}

// requireUsersRole also refuses one that does not exist.
func (s catalogSession) requireUsersRole(ctx context.Context, name string) error {
	role, err := s.findUsersRole(ctx, name)
	if err == nil && !role.exists {
		return fmt.Errorf("role %q does not exist. List it under spec.roles", name)
	}
	return err
}

func (s catalogSession) ensureUsersRole(ctx context.Context, role Role) error {
	have, err := s.findUsersRole(ctx, role.Name)
	if err != nil {
		return err
	}
	return s.changeRole(ctx, role, have)
}

func (s catalogSession) changeRole(ctx context.Context, role Role, have storedRole) error {
	var options string
	if role.Password != "" && !verifies(have.verifier, role.Password) {
		verifier, err := newVerifier(role.Password)
		if err != nil {
			return err
		}
		options = " PASSWORD '" + verifier + "'" // base64 and punctuation, with no quote in it
	}
	if role.Attributes != nil && role.Attributes.NoPassword && have.verifier != "" {
		options = " PASSWORD NULL"
	}
	switch want := role.Attributes; {
	case want == nil && (options != "" || !have.exists):
		options += " LOGIN"
	case want != nil && (!have.exists || have.expires || RoleOptions(*want) != RoleOptions(have.RoleAttributes)):
		options += RoleOptions(*want)
	}
	switch {
	case !have.exists:
		return s.exec(ctx, "CREATE ROLE "+identifier(role.Name)+options)
	case options != "":
		return s.exec(ctx, "ALTER ROLE "+identifier(role.Name)+options)
	}
	return nil
}

// ensureSuperuserPassword also undoes an expiry. RepairLogins keeps the attributes that matter for a login.
func (s catalogSession) ensureSuperuserPassword(ctx context.Context, password string) error {
	if password == "" {
		return nil
	}
	have, err := s.findRole(ctx, Superuser)
	if err != nil {
		return err
	}
	return s.changeRole(ctx, Role{Name: Superuser, Password: password, Attributes: &have.RoleAttributes}, have)
}

// ensureReplicator lets members stream and rewind from each other without being superusers.
func (s catalogSession) ensureReplicator(ctx context.Context, password string) error {
	have, err := s.findRole(ctx, Replicator)
	if err != nil {
		return err
	}
	attributes := &agentapi.RoleAttributes{Login: true, Replication: true, Inherit: true, ConnectionLimit: -1}
	if err := s.changeRole(ctx, Role{Name: Replicator, Password: password, Attributes: attributes}, have); err != nil {
		return err
	}
	return s.execEach(ctx, `SELECT format('GRANT %s TO %I', what, $1::name) FROM (
			SELECT 'pg_checkpoint' WHERE NOT pg_has_role($1::name, 'pg_checkpoint', 'USAGE')
			UNION ALL SELECT format('CONNECT ON DATABASE %I', datname) FROM pg_database WHERE datname = current_database()
				AND NOT EXISTS (SELECT FROM aclexplode(datacl) WHERE pg_get_userbyid(grantee) = $1::name AND privilege_type = 'CONNECT')
			UNION ALL SELECT 'EXECUTE ON FUNCTION ' || signature FROM unnest(ARRAY['pg_ls_dir(text, boolean, boolean)',
				'pg_stat_file(text, boolean)', 'pg_read_binary_file(text)', 'pg_read_binary_file(text, bigint, bigint, boolean)']) AS signature
				WHERE NOT has_function_privilege($1::name, signature, 'EXECUTE')
		) AS missing (what)`, Replicator)
}

// membershipsWith selects the rows of pg_auth_members in which a column holds the role named $1, alike on every version.
// Since version 16 a membership says for itself whether it inherits, there can be one for each grantor, and whoever
// creates a role gets one that only lets it administer that role.
func membershipsWith(column string) string {
	return `WITH memberships AS (SELECT pg_get_userbyid(roleid) AS parent, pg_get_userbyid(member) AS member,
			CASE WHEN options ? 'set_option' THEN format(' GRANTED BY %I', pg_get_userbyid(grantor)) ELSE '' END AS granted_by,
			(options->>'inherit_option')::bool AS inherits,
			admin_option AND options @> '{"inherit_option": false, "set_option": false}' AS as_creator
		FROM pg_auth_members m, to_jsonb(m) AS options WHERE ` + column + ` = (SELECT oid FROM pg_authid WHERE rolname = $1)) `
}

// grantRole makes a member of parent, unless it is one.
func (s catalogSession) grantRole(ctx context.Context, parent, member string, inherit bool) error {
	var granted bool
	err := s.conn.QueryRow(ctx, membershipsWith("member")+`SELECT EXISTS (SELECT FROM memberships
		WHERE parent = $2 AND NOT as_creator AND coalesce(inherits = $3, true))`, member, parent, inherit).Scan(&granted)
	if err != nil || granted {
		return err
	}
	statement := "GRANT " + identifier(parent) + " TO " + identifier(member)
	if s.version.Major >= 16 {
		statement += fmt.Sprintf(" WITH INHERIT %t, SET true", inherit)
	}
	return s.exec(ctx, statement)
}

func (s catalogSession) ensureMemberships(ctx context.Context, role Role) (errs []error) {
	// Memberships in roles that this role has created itself are left alone.
	errs = append(errs, s.execEach(ctx, membershipsWith("member")+`
		SELECT format('REVOKE %I FROM %I%s CASCADE', parent, member, granted_by) FROM memberships
		WHERE parent <> ALL (coalesce($2::name[], '{}')) AND NOT starts_with(parent, $3)
			AND parent NOT IN (SELECT parent FROM memberships WHERE as_creator)`,
		role.Name, role.Attributes.MemberOf, ownPrefix))
	for _, parent := range role.Attributes.MemberOf {
		err := s.requireUsersRole(ctx, parent)
		if err == nil {
			err = s.grantRole(ctx, parent, role.Name, role.Attributes.Inherit)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("memberOf: %w", err))
		}
	}
	return errs
}
