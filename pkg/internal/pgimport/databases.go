package pgimport

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/internal/pgsession"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

type sourceDatabase struct {
	Name, Owner string
	pgsession.DatabaseLocale
	ConnectionLimit int32
	Template        bool
	Comment         string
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
func (s *session) listDatabases(ctx context.Context) ([]sourceDatabase, error) {
	return pgsession.Collect[sourceDatabase](ctx, s.Conn, `SELECT datname::text, pg_get_userbyid(datdba)::text, `+postgres.LocaleColumns+`,
			datconnlimit, datistemplate, coalesce(shobj_description(oid, 'pg_database'), ''),
			CASE WHEN datacl IS NULL THEN '{}' ELSE format('REVOKE ALL ON DATABASE %s FROM PUBLIC, %s', name, owner) || ARRAY(
				SELECT format('GRANT %s ON DATABASE %s TO %s%s', privilege_type, name,
					CASE grantee WHEN 0 THEN 'PUBLIC' ELSE '"' || replace(pg_get_userbyid(grantee), '"', '""') || '"' END,
					CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END) FROM aclexplode(datacl)) END,
			datallowconn AND has_database_privilege(oid, 'CONNECT')
		FROM pg_database d, concat('"', replace(datname, '"', '""'), '"') AS name,
			concat('"', replace(pg_get_userbyid(datdba), '"', '""'), '"') AS owner
		WHERE datname NOT IN ('template0', 'template1') AND datconnlimit <> -2 ORDER BY 1`)
}

// createDatabase replaces the database postgres, which initdb has made, if that is imported. Unless locale is empty, it
// replaces the source's. The session must be in another database.
func (s *session) createDatabase(ctx context.Context, d sourceDatabase, locale string) error {
	if locale != "" {
		d.Provider, d.Collate, d.CType = "libc", locale, locale
	}
	if d.Name == adminDatabase {
		if err := s.Exec(ctx, "DROP DATABASE "+adminDatabase+" WITH (FORCE)"); err != nil {
			return err
		}
	}
	const wrongObjectType = "42809" // as PostgreSQL calls an unknown locale
	err := s.CreateDatabase(ctx, d.Name, d.Owner, d.DatabaseLocale, fmt.Sprintf("CONNECTION LIMIT %d IS_TEMPLATE %t", d.ConnectionLimit, d.Template))
	if hasCode(err, wrongObjectType) && locale == "" {
		refusal := &Refusal{}
		refusal.add("this cluster's image lacks this locale", "choose an image that has it, or another locale in spec.bootstrap.initdb.locale",
			strings.Join(slices.Compact([]string{d.Collate, d.CType}), " or ")+" of "+d.Name)
		return refusal
	} else if err != nil {
		return err
	}
	for _, statement := range d.Grants {
		if err := s.Exec(ctx, statement); err != nil {
			return err
		}
	}
	if d.Comment == "" {
		return nil
	}
	return s.ExecFormat(ctx, `COMMENT ON DATABASE %I IS %L`, d.Name, d.Comment)
}

// copyStoredSettings copies what ALTER ROLE and ALTER DATABASE have set. It warns of what this server refuses.
func copyStoredSettings(ctx context.Context, pair sessionPair, databases []string) (warnings []string, _ error) {
	type stored struct{ Role, Database, Name, Value string }
	settings, err := pgsession.Collect[stored](ctx, pair.source.Conn, `SELECT coalesce(rolname::text, ''), coalesce(datname::text, ''),
			lower(option_name), option_value
		FROM pg_db_role_setting LEFT JOIN pg_roles r ON r.oid = setrole LEFT JOIN pg_database d ON d.oid = setdatabase,
			pg_options_to_table(setconfig)
		WHERE setdatabase = 0 OR datname = ANY($1::text[]) ORDER BY 1, 2, 3`, databases)
	if err != nil {
		return nil, err
	}
	var omitted []string
	for _, s := range settings {
		if isReserved(s.Role) {
			continue
		}
		target := pgsession.SettingScope(s.Role, s.Database)
		// There are no tablespaces here. A read-only default for all roles is how the source's writes were stopped.
		skip := strings.Contains(s.Name, "tablespace") || s.Name == postgres.ReadOnlyParameter && s.Role == ""
		if !skip {
			err = pair.local.StoreSetting(ctx, target, s.Name, s.Value)
		}
		if err != nil && !hasAnyCode(err) {
			return nil, err
		} else if skip || err != nil {
			omitted, err = append(omitted, s.Name+" for ROLE "+target), nil
		}
	}
	if len(omitted) > 0 {
		warnings = append(warnings, "These settings of roles and databases were not copied: "+postgres.NameSome(omitted))
	}
	return warnings, nil
}
