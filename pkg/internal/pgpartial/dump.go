package pgpartial

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/pgsession"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// WithDump erases the scratch server, restores a logical dump into it, and calls work while it runs. The rest of a
// restore is then the same as after a replay, and a dump that does not load never touches the primary.
func (a Attempt) WithDump(ctx context.Context, scratch postgres.Instance, settings postgres.Settings, d Destination, dump agentapi.Dump, file string,
	progress func(percent int32), work func() error,
) error {
	settings = maps.Clone(settings)
	err := a.withSession(ctx, a.Live, adminDatabase, asSuperuser, func(s *session) error {
		needed, err := pgsession.Collect[struct{ Name, Value string }](ctx, s.Conn, `SELECT name, setting FROM pg_settings
			WHERE name IN ('shared_preload_libraries', 'max_locks_per_transaction')`)
		for _, setting := range needed {
			settings[setting.Name] = setting.Value
		}
		return err
	})
	if err != nil {
		return err
	}
	if _, err := scratch.Initialize(ctx, postgres.InitdbOptions{Catalog: postgres.Catalog{ReplicationPassword: rand.Text()}}); err != nil {
		return err
	}
	unlogged := postgres.Settings{"wal_level": "minimal", "max_wal_senders": "0", "full_page_writes": "off"}
	return scratch.WithPrivateServer(ctx, settings, unlogged, func() error {
		if err := a.restoreDump(ctx, scratch, d, dump, file, progress); err != nil {
			return err
		}
		return work()
	})
}

func propertiesOf(dump agentapi.Dump) *databaseProperties {
	return &databaseProperties{tenant: dump.Tenant, tenantUID: dump.TenantUID, catalogDatabase: catalogDatabase{
		Owner: dump.Owner, DatabaseLocale: pgsession.DatabaseLocale{
			Encoding: dump.Encoding, Collate: dump.Collate, CType: dump.CType, Provider: dump.LocaleProvider, Locale: dump.Locale,
			Rules: dump.ICURules,
		},
	}}
}

// CheckDump refuses a dump that is of another's database.
func (a Attempt) CheckDump(dump agentapi.Dump, d Destination) error {
	return a.checkSource(propertiesOf(dump), d)
}

func (a Attempt) restoreDump(ctx context.Context, scratch postgres.Instance, d Destination, dump agentapi.Dump, file string,
	progress func(percent int32),
) error {
	if err := a.CheckDump(dump, d); err != nil {
		return err
	}
	source := propertiesOf(dump)
	e := &Extract{archive: file, database: source}
	err := a.withSession(ctx, scratch, adminDatabase, asSuperuser, func(s *session) (err error) {
		if err := s.createRolesOfDump(ctx, source, dump.Roles, d.roles); err != nil || dump.Tenant == "" {
			return err
		}
		e.extensions, err = s.guardedExtensionsIn(ctx, scratch, file)
		return err
	})
	switch {
	case err != nil:
		return err
	case dump.Tenant != "":
		return a.loadDatabase(ctx, scratch, dump.Database, d, e, progress)
	case dump.Database == adminDatabase:
		return a.runRestore(ctx, scratch, adminDatabase, asSuperuser, nil, file)
	}
	return a.runRestore(ctx, scratch, adminDatabase, asSuperuser, nil, "--create", file)
}

// createRolesOfDump creates roles that cannot log in. Only a superuser may own an event trigger, for example.
func (s *session) createRolesOfDump(ctx context.Context, source *databaseProperties, names []string, live map[string]liveRole) error {
	names = append(slices.Clone(names), source.Owner)
	if source.tenant != "" {
		names = append(names, source.tenantGroup())
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		err := s.ExecGenerated(ctx, `SELECT format('CREATE ROLE %I %s', $1::text, CASE WHEN $2 THEN 'SUPERUSER' END)
			WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = $1::name)`, name, live[name].Superuser)
		if err != nil {
			return err
		}
	}
	if source.tenant == "" {
		return nil
	}
	// The owner must be able to hand a large object to the login that made it.
	return s.ExecGenerated(ctx, `SELECT format('COMMENT ON ROLE %I IS %L', rolname, $3::text)
			|| CASE WHEN rolname <> $2::name THEN format('; GRANT %I TO %I', rolname, $2::name) ELSE '' END
		FROM pg_roles WHERE starts_with(rolname, $1) AND NOT rolsuper`, source.tenantGroup()+"_", source.Owner, postgres.TenantComment(source.tenant))
}

// guardedExtensionsIn lists the extensions of a tenant's dump that a superuser must create, in the schemas where Howdah
// puts them. A dump does not say who created an extension.
func (s *session) guardedExtensionsIn(ctx context.Context, in postgres.Instance, file string) ([]extractedExtension, error) {
	contents, err := readContents(ctx, in, file)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range contents {
		if entry.catalog == extensionCatalog {
			names = append(names, strings.TrimSpace(strings.TrimPrefix(entry.description, "EXTENSION - ")))
		}
	}
	return pgsession.Collect[extractedExtension](ctx, s.Conn, `SELECT name::text, '', coalesce(schema::text, $2), true, schema IS DISTINCT FROM 'pg_catalog', false
		FROM pg_available_extension_versions() JOIN pg_available_extensions() USING (name)
		WHERE name = ANY($1::name[]) AND version = default_version AND NOT (trusted AND superuser) ORDER BY 1`, names, postgres.GuardedSchema)
}
