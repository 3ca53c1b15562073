package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

const (
	// GuardedSchema holds the extensions that a superuser creates for a tenant. Their scripts are not written to
	// withstand objects that somebody has planted in their schema, so the tenant cannot create any there.
	GuardedSchema = "howdah_extensions"
	// statementStatistics is not marked as trusted, but shows a role only its own statements.
	statementStatistics = "pg_stat_statements"
)

// offeredExtension is an extension that the image holds, at the version that the tenant asks for, or else the default.
type offeredExtension struct {
	Name    string
	Trusted bool
	// Schema is the only one that it can be in, if any, and InstalledIn the one that it is in.
	Schema, InstalledIn string
	Requires            []string
	// InstalledVersion is empty unless it is installed. Guarded is set if a superuser has installed it.
	InstalledVersion string
	Guarded          bool
}

func (s *tenantSession) ensureTenantExtensions(ctx context.Context) error {
	var wanted []offeredExtension
	for _, name := range extensionNames(s.Extensions, s.PinnedExtensions) {
		extension, err := s.findExtension(ctx, name)
		if err != nil {
			return err
		}
		// Untrusted extensions go first, so that the extensions that they require are created in the guarded schema
		// too.
		if extension.Trusted {
			wanted = append(wanted, extension)
		} else {
			wanted = slices.Insert(wanted, 0, extension)
		}
	}
	for _, extension := range wanted {
		err := pgx.BeginFunc(ctx, s.conn, func(pgx.Tx) error { return s.install(ctx, extension.Name, false, nil) })
		if refused, ok := errors.AsType[extensionRefused](err); ok {
			s.problems = append(s.problems, agentapi.TenantProblem(refused))
		} else if refusal, err := RefusalIn(err); err != nil {
			return fmt.Errorf("extension %s: %w", extension.Name, err)
		} else if refusal != "" {
			s.addProblem(agentapi.TenantExtensionFailed, extension.Name, refusal+preloadAdvice(refusal))
		}
	}
	return s.exposeGuarded(ctx)
}

// exposeGuarded adds the guarded schema to the database's search_path, unless the database sets a search_path already.
func (s *tenantSession) exposeGuarded(ctx context.Context) error {
	var hidden bool
	err := s.conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_extension WHERE extnamespace = to_regnamespace($2))
		AND NOT EXISTS (SELECT FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase, unnest(setconfig) AS setting
			WHERE datname = $1 AND setrole = 0 AND starts_with(setting, 'search_path='))`, s.Database, GuardedSchema).Scan(&hidden)
	if err != nil || !hidden {
		return err
	}
	return s.change(ctx, `ALTER DATABASE %I SET search_path = "$user", public, %I`, s.Database, GuardedSchema)
}

type extensionRefused agentapi.TenantProblem

func (e extensionRefused) Error() string { return "extension " + e.Subject + " is refused" }

// findExtension looks an extension up. If the image lacks it, only the name is set.
func (s *tenantSession) findExtension(ctx context.Context, name string) (offeredExtension, error) {
	// An extension without "superuser" does not count as trusted. Its script would run the tenant's code under a role
	// that this session could reset.
	rows, _ := s.conn.Query(ctx, `SELECT name, trusted AND superuser, coalesce(schema, ''),
			coalesce((SELECT nspname FROM pg_namespace n WHERE n.oid = extnamespace), ''),
			coalesce(requires, '{}')::text[], coalesce(extversion, ''), coalesce(rolsuper, false)
		FROM pg_available_extension_versions() JOIN pg_available_extensions() USING (name)
			LEFT JOIN pg_extension ON extname = name LEFT JOIN pg_authid r ON r.oid = extowner
		WHERE name = $1 AND version IN (default_version, $2) ORDER BY version = $2 DESC LIMIT 1`, name, s.PinnedExtensions[name])
	extension, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[offeredExtension])
	if errors.Is(err, pgx.ErrNoRows) {
		return offeredExtension{Name: name}, nil
	}
	return extension, err
}

// install creates or updates an extension and those that it requires. guarded is set if a superuser runs the script of the
// extension that requires this one.
func (s *tenantSession) install(ctx context.Context, name string, guarded bool, requiredBy []string) error {
	e, err := s.findExtension(ctx, name)
	if err != nil {
		return err
	}
	if lacks, err := s.lacksLibrary(ctx, name); err != nil {
		return err
	} else if lacks && e.Requires != nil {
		return extensionRefused{Kind: agentapi.TenantExtensionNotPreloaded, Subject: name}
	}
	version, installed := s.PinnedExtensions[name], e.InstalledIn != ""
	if installed && guarded {
		if err := s.checkGuarded(ctx, e.InstalledIn, requiredBy[0]); err != nil {
			return err
		}
	}
	switch {
	case installed && (version == "" || version == e.InstalledVersion):
		return nil
	case e.Requires == nil || slices.Contains(requiredBy, name):
		return extensionRefused{Kind: agentapi.TenantExtensionUnavailable, Subject: name}
	case !e.Trusted && name != statementStatistics && !slices.Contains(s.AllowedExtensions, name):
		return extensionRefused{Kind: agentapi.TenantExtensionUntrusted, Subject: name}
	}
	if obstacle, err := s.versionObstacle(ctx, name, e.InstalledVersion, version); err != nil {
		return err
	} else if obstacle != "" {
		return extensionRefused{agentapi.TenantExtensionFailed, name, obstacle}
	}
	guarded = guarded || !e.Trusted || e.Guarded
	for _, required := range e.Requires {
		if err := s.install(ctx, required, guarded, append(requiredBy, name)); err != nil {
			return err
		}
	}
	statement := extensionStatement(installed, version)
	if !guarded {
		return s.change(ctx, `SET LOCAL ROLE %4$I; `+statement+`; RESET ROLE`, name, version, cmp.Or(e.Schema, "public"), s.Owner)
	}
	schema := cmp.Or(e.InstalledIn, e.Schema, GuardedSchema)
	if !installed && schema != "pg_catalog" {
		if err := s.change(ctx, `CREATE SCHEMA IF NOT EXISTS %1$I; GRANT USAGE ON SCHEMA %1$I TO PUBLIC`, schema); err != nil {
			return err
		}
	}
	if err := s.checkGuarded(ctx, schema, name); err != nil {
		return err
	}
	return s.change(ctx, statement, name, version, schema)
}

// checkGuarded refuses an extension whose script would search a schema in which the tenant can create objects.
func (s *tenantSession) checkGuarded(ctx context.Context, schema, extension string) error {
	var guarded bool
	err := s.conn.QueryRow(ctx, `SELECT rolsuper AND NOT has_schema_privilege($2, n.oid, 'CREATE')
		FROM pg_namespace n JOIN pg_authid r ON r.oid = nspowner WHERE nspname = $1`, schema, s.Owner).Scan(&guarded)
	if err != nil || guarded {
		return err
	}
	return extensionRefused{agentapi.TenantExtensionFailed, extension, fmt.Sprintf("a superuser must run its script, which would search schema %s, "+
		"in which the tenant can create objects. Drop that schema, or the extension in it that this one requires", schema)}
}
