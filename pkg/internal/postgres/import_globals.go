package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// This file copies what belongs to no one database. pg_dumpall would need a superuser for it.

// providerRoles are a cloud provider's superusers. They are created, since they own objects, but cannot log in.
var providerRoles = []string{"rdsadmin", "cloudsqladmin", "alloydbadmin", "azuresu", "azure_superuser"}

type sourceRole struct {
	Name                                                                                  string
	Login, Superuser, CreateDatabase, CreateRole, Replication, BypassRowSecurity, Inherit bool
	ConnectionLimit                                                                       int32
	ValidUntil, Comment                                                                   string
}

func (r sourceRole) options() string {
	if strings.HasPrefix(r.Name, ownPrefix) || slices.Contains(providerRoles, r.Name) {
		return " NOLOGIN"
	}
	options, _, _ := strings.Cut(roleOptions(agentapi.RoleAttributes{
		Login: r.Login, Superuser: r.Superuser, CreateDatabase: r.CreateDatabase, CreateRole: r.CreateRole, Replication: r.Replication,
		BypassRowSecurity: r.BypassRowSecurity, Inherit: r.Inherit, ConnectionLimit: r.ConnectionLimit,
	}), " VALID UNTIL")
	return options
}

// CopyRoles creates the source's roles that are missing here, and gives all of them the source's passwords and
// memberships. It leaves the attributes of an existing role alone, since NOLOGIN may be how the source's writes were
// stopped. listed are the roles of the spec, which only gets them created. database is any that is imported.
func (im Import) CopyRoles(ctx context.Context, database string, listed []string) (warnings []string, _ error) {
	source, err := im.connectSource(ctx, database)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	err = im.withLocal(ctx, adminDatabase, func(local *Session) (err error) {
		warnings, err = im.copyRoles(ctx, sessionPair{source, local}, listed)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("copying the roles: %w", err)
	}
	return warnings, nil
}

func (im Import) copyRoles(ctx context.Context, pair sessionPair, listed []string) (warnings []string, _ error) {
	roles, err := collect[sourceRole](ctx, pair.source, `SELECT rolname::text, rolcanlogin, rolsuper, rolcreatedb, rolcreaterole,
			rolreplication, rolbypassrls, rolinherit, rolconnlimit, coalesce(rolvaliduntil::text, 'infinity'),
			coalesce(shobj_description(oid, 'pg_authid'), '')
		FROM pg_roles WHERE rolname !~ '^pg_' ORDER BY 1`)
	if err != nil {
		return nil, err
	}
	verifiers, err := pair.source.readVerifiers(ctx)
	if err != nil {
		return nil, err
	}
	existing, err := pair.local.texts(ctx, `SELECT rolname::text FROM pg_roles`)
	if err != nil {
		return nil, err
	}
	var members, locked []string
	superuserAlike := true
	for _, role := range roles {
		exists := slices.Contains(existing, role.Name)
		if !exists {
			if err := pair.local.createRole(ctx, role); err != nil {
				return nil, fmt.Errorf("role %q: %w", role.Name, err)
			}
		}
		switch {
		case role.Name == Superuser:
			superuserAlike = role.Superuser
			continue
		case strings.HasPrefix(role.Name, ownPrefix), slices.Contains(providerRoles, role.Name), exists && slices.Contains(listed, role.Name):
			continue
		}
		members = append(members, role.Name)
		verifier, readable := verifiers[role.Name]
		weak := strings.HasPrefix(verifier, "md5")
		if readable && (!weak || !exists) { // the user may have replaced a weak one here
			err := pair.local.execFormat(ctx, `ALTER ROLE %I PASSWORD `+literalOrNull(verifier)+` VALID UNTIL %3$L`, role.Name, verifier, role.ValidUntil)
			if err != nil {
				return nil, fmt.Errorf("role %q: %w", role.Name, err)
			}
		}
		if role.Login && !slices.Contains(listed, role.Name) && (!readable || weak) {
			locked = append(locked, role.Name)
		}
	}
	if len(locked) > 0 {
		warnings = append(warnings, fmt.Sprintf("These roles cannot log in by SCRAM, since their passwords could not be read or are MD5 "+
			"hashes: %s. List them in spec.roles with a passwordSecretName, or set their passwords", NameSome(locked)))
	}
	if !superuserAlike {
		warnings = append(warnings, "The role postgres is a superuser here, and was none at the source. So its SECURITY DEFINER functions "+
			"have more privileges, and its members were not made members here")
	}
	return warnings, im.copyMemberships(ctx, pair, members, superuserAlike)
}

// literalOrNull is the format of the second argument, which may be empty.
func literalOrNull(value string) string {
	if value == "" {
		return "NULL"
	}
	return "%2$L"
}

// readVerifiers is empty if the role may not read them, as on RDS. A role with no password has an empty one.
func (s *Session) readVerifiers(ctx context.Context) (map[string]string, error) {
	type row struct{ Name, Verifier string }
	rows, err := collect[row](ctx, s, `SELECT rolname::text, coalesce(rolpassword, '') FROM pg_authid`)
	if hasCode(err, codeNotPrivileged) {
		return nil, nil
	}
	verifiers := map[string]string{}
	for _, r := range rows {
		verifiers[r.Name] = r.Verifier
	}
	return verifiers, err
}

func (s *Session) createRole(ctx context.Context, role sourceRole) error {
	format := `CREATE ROLE %1$I` + role.options() + ` VALID UNTIL %2$L`
	// If the source is a cluster of Howdah's, these comments are its own records.
	if role.Comment != "" && !strings.HasPrefix(role.Name, ownPrefix) && !strings.HasPrefix(role.Comment, tenantMark) {
		format += `; COMMENT ON ROLE %1$I IS %3$L`
	}
	return s.execFormat(ctx, format, role.Name, role.ValidUntil, role.Comment)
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
	wanted, err := collect[membership](ctx, pair.source, listMemberships, members)
	if err != nil {
		return err
	}
	have, err := collect[membership](ctx, pair.local, listMemberships, members)
	if err != nil {
		return err
	}
	for _, m := range have {
		if !slices.Contains(wanted, m) && !strings.HasPrefix(m.Parent, ownPrefix) {
			if err := pair.local.exec(ctx, "REVOKE "+identifier(m.Parent)+" FROM "+identifier(m.Member)); err != nil {
				return err
			}
		}
	}
	for _, m := range wanted {
		if slices.Contains(have, m) || m.Parent == Superuser && !superuserAlike {
			continue
		}
		statement := "GRANT " + identifier(m.Parent) + " TO " + identifier(m.Member)
		if im.DB.Version.Major >= 16 {
			statement += fmt.Sprintf(" WITH ADMIN %t, INHERIT %t, SET %t", m.Admin, m.Inherit, m.Set)
		} else if m.Admin {
			statement += " WITH ADMIN OPTION"
		}
		if err := pair.local.exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

type sourceDatabase struct {
	Name, Owner, Encoding, Collate, CType string
	// Provider is pg_database.datlocprovider. Locale and Rules are that provider's.
	Provider, Locale, Rules string
	ConnectionLimit         int32
	Template                bool
	Comment                 string
	// Grants is empty if it has the default privileges.
	Grants []string
	// Admits is set if the import's role may connect.
	Admits bool
}

func databaseNames(databases []sourceDatabase) (names []string) {
	for _, database := range databases {
		names = append(names, database.Name)
	}
	return names
}

// listDatabases leaves out what an interrupted DROP DATABASE has left.
func (s *Session) listDatabases(ctx context.Context) ([]sourceDatabase, error) {
	return collect[sourceDatabase](ctx, s, `SELECT datname::text, pg_get_userbyid(datdba)::text, pg_encoding_to_char(encoding)::text,
			datcollate::text, datctype::text, coalesce(j->>'datlocprovider', 'c'), coalesce(j->>'datlocale', j->>'daticulocale', ''),
			coalesce(j->>'daticurules', ''), datconnlimit, datistemplate, coalesce(shobj_description(oid, 'pg_database'), ''),
			CASE WHEN datacl IS NULL THEN '{}' ELSE format('REVOKE ALL ON DATABASE %s FROM PUBLIC, %s', name, owner) || ARRAY(
				SELECT format('GRANT %s ON DATABASE %s TO %s%s', privilege_type, name,
					CASE grantee WHEN 0 THEN 'PUBLIC' ELSE '"' || replace(pg_get_userbyid(grantee), '"', '""') || '"' END,
					CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END) FROM aclexplode(datacl)) END,
			datallowconn AND has_database_privilege(oid, 'CONNECT')
		FROM pg_database d, to_jsonb(d) AS j, concat('"', replace(datname, '"', '""'), '"') AS name,
			concat('"', replace(pg_get_userbyid(datdba), '"', '""'), '"') AS owner
		WHERE datname NOT IN ('template0', 'template1') AND datconnlimit <> -2 ORDER BY 1`)
}

// createDatabase replaces the database postgres, which initdb has made, if that is imported. Unless locale is empty, it
// replaces the source's. The session must be in another database.
func (s *Session) createDatabase(ctx context.Context, d sourceDatabase, locale string) error {
	format := `CREATE DATABASE %1$I TEMPLATE template0 OWNER %2$I ENCODING %3$L LC_COLLATE %4$L LC_CTYPE %5$L LOCALE_PROVIDER `
	switch {
	case locale != "":
		format, d.Collate, d.CType = format+`libc`, locale, locale
	case d.Provider == "i" && d.Rules != "":
		format += `icu ICU_LOCALE %6$L ICU_RULES %7$L`
	case d.Provider == "i":
		format += `icu ICU_LOCALE %6$L`
	case d.Provider == "b":
		format += `builtin BUILTIN_LOCALE %6$L`
	default:
		format += `libc`
	}
	format += fmt.Sprintf(" CONNECTION LIMIT %d IS_TEMPLATE %t", d.ConnectionLimit, d.Template)
	if d.Name == adminDatabase {
		if err := s.exec(ctx, "DROP DATABASE "+adminDatabase+" WITH (FORCE)"); err != nil {
			return err
		}
	}
	const wrongObjectType = "42809" // as PostgreSQL calls an unknown locale
	err := s.execFormat(ctx, format, d.Name, d.Owner, d.Encoding, d.Collate, d.CType, d.Locale, d.Rules)
	if hasCode(err, wrongObjectType) && locale == "" {
		refusal := &ImportRefusal{}
		refusal.add("this cluster's image lacks this locale", "choose an image that has it, or another locale in spec.bootstrap.initdb.locale",
			strings.Join(slices.Compact([]string{d.Collate, d.CType}), " or ")+" of "+d.Name)
		return refusal
	} else if err != nil {
		return err
	}
	for _, statement := range d.Grants {
		if err := s.exec(ctx, statement); err != nil {
			return err
		}
	}
	if d.Comment == "" {
		return nil
	}
	return s.execFormat(ctx, `COMMENT ON DATABASE %I IS %L`, d.Name, d.Comment)
}

// copyStoredSettings copies what ALTER ROLE and ALTER DATABASE have set. It warns of what this server refuses.
func copyStoredSettings(ctx context.Context, pair sessionPair, databases []string) (warnings []string, _ error) {
	type stored struct{ Role, Database, Name, Value string }
	settings, err := collect[stored](ctx, pair.source, `SELECT coalesce(rolname::text, ''), coalesce(datname::text, ''),
			lower(option_name), option_value
		FROM pg_db_role_setting LEFT JOIN pg_roles r ON r.oid = setrole LEFT JOIN pg_database d ON d.oid = setdatabase,
			pg_options_to_table(setconfig)
		WHERE (setdatabase = 0 OR datname = ANY($1::text[])) AND NOT coalesce(starts_with(rolname, $2) OR rolname = ANY($3::text[]), false)
		ORDER BY 1, 2, 3`, databases, ownPrefix, providerRoles)
	if err != nil {
		return nil, err
	}
	var omitted []string
	for _, s := range settings {
		target := "ALL"
		if s.Role != "" {
			target = identifier(s.Role)
		}
		if s.Database != "" {
			target += " IN DATABASE " + identifier(s.Database)
		}
		// There are no tablespaces here. A read-only default for all roles is how the source's writes were stopped.
		skip := strings.Contains(s.Name, "tablespace") || s.Name == ReadOnlyParameter && s.Role == ""
		if !skip {
			err = pair.local.execFormat(ctx, strings.ReplaceAll(storeSetting("ROLE", s.Name), "%1$I", "%1$s"), target, s.Name, s.Value)
		}
		if err != nil && !hasAnyCode(err) {
			return nil, err
		} else if skip || err != nil {
			omitted, err = append(omitted, s.Name+" for ROLE "+target), nil
		}
	}
	if len(omitted) > 0 {
		warnings = append(warnings, "These settings of roles and databases were not copied: "+NameSome(omitted))
	}
	return warnings, nil
}
