package pgimport

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/pgsession"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// providerRoles are a cloud provider's superusers. They are created, since they own objects, but cannot log in.
var providerRoles = []string{"rdsadmin", "cloudsqladmin", "alloydbadmin", "azuresu", "azure_superuser"}

// isReserved reports whether a role is a provider's or Howdah's, of which only the name is copied.
func isReserved(role string) bool {
	return postgres.IsOwnRole(role) || slices.Contains(providerRoles, role)
}

type sourceRole struct {
	Name                                                                                  string
	Login, Superuser, CreateDatabase, CreateRole, Replication, BypassRowSecurity, Inherit bool
	ConnectionLimit                                                                       int32
	ValidUntil, Comment                                                                   string
}

func (r sourceRole) options() string {
	if isReserved(r.Name) {
		return " NOLOGIN"
	}
	options, _, _ := strings.Cut(postgres.RoleOptions(agentapi.RoleAttributes{
		Login: r.Login, Superuser: r.Superuser, CreateDatabase: r.CreateDatabase, CreateRole: r.CreateRole, Replication: r.Replication,
		BypassRowSecurity: r.BypassRowSecurity, Inherit: r.Inherit, ConnectionLimit: r.ConnectionLimit,
	}), " VALID UNTIL")
	return options
}

func (s *session) listRoles(ctx context.Context) ([]sourceRole, error) {
	return pgsession.Collect[sourceRole](ctx, s.Conn, `SELECT rolname::text, rolcanlogin, rolsuper, rolcreatedb, rolcreaterole,
			rolreplication, rolbypassrls, rolinherit, rolconnlimit, coalesce(rolvaliduntil::text, 'infinity'),
			coalesce(shobj_description(oid, 'pg_authid'), '')
		FROM pg_roles WHERE rolname !~ '^pg_' ORDER BY 1`)
}

func isListed(listed []postgres.Role, name string) bool {
	return slices.ContainsFunc(listed, func(role postgres.Role) bool { return role.Name == name })
}

func isMD5(verifier string) bool { return strings.HasPrefix(verifier, "md5") }

// CopyRoles creates the source's roles that are missing here, and gives all of them the source's passwords and
// memberships. It leaves the attributes of an existing role alone, since NOLOGIN may be how the source's writes were
// stopped. listed are the roles of the spec, which only gets them created. database is any that is imported.
// pg_dumpall would need a superuser for this.
func (im Import) CopyRoles(ctx context.Context, database string, listed []postgres.Role) error {
	err := im.withRoles(ctx, database, func(pair sessionPair) error { return im.copyRoles(ctx, pair, listed) })
	if err != nil {
		return fmt.Errorf("copying the roles: %w", err)
	}
	return nil
}

// withRoles has the session here in Howdah's own database, since the one that is imported may not exist yet.
func (im Import) withRoles(ctx context.Context, database string, work func(sessionPair) error) error {
	source, err := im.connectSource(ctx, database)
	if err != nil {
		return err
	}
	defer source.Close()
	return im.withLocal(ctx, adminDatabase, func(local *session) error { return work(sessionPair{source, local}) })
}

func (im Import) copyRoles(ctx context.Context, pair sessionPair, listed []postgres.Role) error {
	roles, err := pair.source.listRoles(ctx)
	if err != nil {
		return err
	}
	verifiers, err := pair.source.readVerifiers(ctx)
	if err != nil {
		return err
	}
	existing, err := pair.local.Texts(ctx, `SELECT rolname::text FROM pg_roles`)
	if err != nil {
		return err
	}
	var members []string
	superuserAlike := true
	for _, role := range roles {
		exists := slices.Contains(existing, role.Name)
		if !exists {
			if !im.Isolated && postgres.IsTenantComment(role.Comment) {
				role.Comment = "" // it ties the role to a PGDatabase of the source's
			}
			if err := pair.local.createRole(ctx, role); err != nil {
				return fmt.Errorf("role %q: %w", role.Name, err)
			}
		}
		switch {
		case role.Name == postgres.Superuser:
			superuserAlike = role.Superuser
			continue
		case isReserved(role.Name), exists && isListed(listed, role.Name):
			continue
		}
		members = append(members, role.Name)
		verifier, readable := verifiers[role.Name]
		if readable && (!isMD5(verifier) || !exists) { // the user may have replaced a weak one here
			err := pair.local.ExecFormat(ctx, `ALTER ROLE %I PASSWORD `+literalOrNull(verifier)+` VALID UNTIL %3$L`, role.Name, verifier, role.ValidUntil)
			if err != nil {
				return fmt.Errorf("role %q: %w", role.Name, err)
			}
		}
	}
	return im.copyMemberships(ctx, pair, members, superuserAlike)
}

// literalOrNull is the format of the second argument, which may be empty.
func literalOrNull(value string) string {
	if value == "" {
		return "NULL"
	}
	return "%2$L"
}

// readVerifiers is empty if the role may not read them, as on RDS. A role with no password has an empty one.
func (s *session) readVerifiers(ctx context.Context) (map[string]string, error) {
	type row struct{ Name, Verifier string }
	rows, err := pgsession.Collect[row](ctx, s.Conn, `SELECT rolname::text, coalesce(rolpassword, '') FROM pg_authid`)
	if hasCode(err, codeNotPrivileged) {
		return nil, nil
	}
	verifiers := map[string]string{}
	for _, r := range rows {
		verifiers[r.Name] = r.Verifier
	}
	return verifiers, err
}

func (s *session) createRole(ctx context.Context, role sourceRole) error {
	format := `CREATE ROLE %1$I` + role.options() + ` VALID UNTIL %2$L`
	// If the source is a cluster of Howdah's, these comments are its own records.
	if role.Comment != "" && !postgres.IsOwnRole(role.Name) {
		format += `; COMMENT ON ROLE %1$I IS %3$L`
	}
	return s.ExecFormat(ctx, format, role.Name, role.ValidUntil, role.Comment)
}

type membership struct {
	Parent, Member      string
	Admin, Inherit, Set bool
}

// listMemberships reads alike on every version. Since version 16 there can be a row for each grantor.
const listMemberships = `SELECT parent.rolname::text, member.rolname::text, bool_or(admin_option),
		bool_or(coalesce((options->>'inherit_option')::bool, member.rolinherit)), bool_or(coalesce((options->>'set_option')::bool, true))
	FROM pg_auth_members m JOIN pg_roles parent ON parent.oid = roleid JOIN pg_roles member ON member.oid = m.member, to_jsonb(m) AS options
	WHERE member.rolname = ANY($1::text[]) GROUP BY 1, 2 ORDER BY 1, 2`

// copyMemberships makes no role a member of the Superuser unless that is a superuser at the source too.
func (im Import) copyMemberships(ctx context.Context, pair sessionPair, members []string, superuserAlike bool) error {
	wanted, err := pgsession.Collect[membership](ctx, pair.source.Conn, listMemberships, members)
	if err != nil {
		return err
	}
	have, err := pgsession.Collect[membership](ctx, pair.local.Conn, listMemberships, members)
	if err != nil {
		return err
	}
	for _, m := range have {
		if !slices.Contains(wanted, m) && !postgres.IsOwnRole(m.Parent) {
			if err := pair.local.Exec(ctx, "REVOKE "+pgsession.Identifier(m.Parent)+" FROM "+pgsession.Identifier(m.Member)); err != nil {
				return err
			}
		}
	}
	for _, m := range wanted {
		if slices.Contains(have, m) || m.Parent == postgres.Superuser && !superuserAlike {
			continue
		}
		statement := "GRANT " + pgsession.Identifier(m.Parent) + " TO " + pgsession.Identifier(m.Member)
		if im.DB.Version.Major >= 16 {
			statement += fmt.Sprintf(" WITH ADMIN %t, INHERIT %t, SET %t", m.Admin, m.Inherit, m.Set)
		} else if m.Admin {
			statement += " WITH ADMIN OPTION"
		}
		if err := pair.local.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
