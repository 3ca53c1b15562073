package pgpartial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/howdah-operator/howdah/pkg/internal/pgsession"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Extract is a database or table that has been dumped from a scratch server, and what it takes to load it.
type Extract struct {
	// Bytes is what it took on the scratch server, with its indexes.
	Bytes    int64
	Warnings []string

	// archive is pg_dump's file or directory.
	archive    string
	database   *databaseProperties
	extensions []extractedExtension
	// table is nil for a whole database.
	table *extractedTable
}

type extractedExtension struct {
	Name, Version, Schema string
	// Guarded is set if a superuser owns it, and GuardedSchema if one owns its schema.
	Guarded, GuardedSchema bool
	Trusted                bool
}

// DatabaseOID is zero if the scratch server lacks the database. It enters none but Howdah's own.
func (a Attempt) DatabaseOID(ctx context.Context, scratch postgres.Instance) (oid uint32, _ error) {
	if err := scratch.RepairLogins(ctx); err != nil {
		return 0, err
	}
	err := a.withSession(ctx, scratch, adminDatabase, asSuperuser, func(s *session) error {
		return s.Conn.QueryRow(ctx, `SELECT coalesce((SELECT oid FROM pg_database WHERE datname = $1 AND datconnlimit <> -2), 0)`, a.Database).Scan(&oid)
	})
	return oid, err
}

// ErrUnreadable is a restored database that takes no session.
var ErrUnreadable = errors.New("the restored database cannot be entered")

// Extract dumps the database or table into a new directory. It changes the scratch server as it needs to.
func (a Attempt) Extract(ctx context.Context, scratch postgres.Instance, d Destination, dir string) (*Extract, error) {
	e := &Extract{archive: dir}
	err := a.withSession(ctx, scratch, adminDatabase, asSuperuser, func(s *session) (err error) {
		if e.database, err = s.readProperties(ctx, a.Database); err != nil {
			return err
		}
		// A dump has been checked before it was loaded, under roles that only have the names of its own.
		if a.Dump == "" || e.database == nil {
			err = a.checkSource(e.database, d)
		}
		if err != nil || e.database.Admits {
			return err
		}
		return s.ExecFormat(ctx, `ALTER DATABASE %I ALLOW_CONNECTIONS true`, a.Database)
	})
	if err != nil {
		return nil, err
	}
	entered := false
	err = a.withSession(ctx, scratch, a.Database, asSuperuser, func(s *session) error {
		entered = true
		return a.prepareSource(ctx, s, scratch, d, e)
	})
	if err != nil && !entered {
		return nil, fmt.Errorf("%w: %w", ErrUnreadable, err)
	} else if err != nil {
		return nil, err
	}
	args := []string{
		"--format=directory", "--file", dir, "--jobs", strconv.Itoa(a.Jobs), "--compress=1", "--no-sync", "--no-subscriptions",
		"--quote-all-identifiers", "--encoding", e.database.Encoding,
	}
	if a.Table != "" {
		args = append(args, "--schema="+a.Staging, "--no-publications")
	}
	_, err = scratch.RunClient(ctx, postgres.ClientRun{Program: "pg_dump", Database: a.Database, User: postgres.Superuser}, args...)
	return e, err
}

// checkSource keeps one tenant's data from reaching another. A name alone does not show whose a database was.
func (a Attempt) checkSource(source *databaseProperties, d Destination) error {
	switch {
	case source == nil, a.Tenant != "" && source.tenant != a.Tenant:
		return refuse("database %s did not exist at the target. Check its name, or choose an earlier target", a.Database)
	case d.database != nil && d.database.tenant != source.tenant:
		return refuse("at the target, database %s belonged to %s, and now it belongs to %s", a.Database, source.Owner, d.database.Owner)
	case source.tenant != "" && d.roles[source.Owner].Tenant != source.tenant:
		return refuse("database %s was that of PGDatabase %s, whose roles are gone. Create that PGDatabase again first",
			a.Database, source.tenant)
	case a.Tenant != "" && d.roles[source.Owner].TenantUID != source.tenantUID:
		return refuse("at that time, database %s was that of an earlier PGDatabase of this name. Only the cluster's owner can restore it",
			a.Database)
	case a.Table == "":
		return a.checkTenantsCopy(source, d.roles)
	}
	return nil
}

func (a Attempt) prepareSource(ctx context.Context, s *session, scratch postgres.Instance, d Destination, e *Extract) error {
	// The first disables event triggers. A prepared transaction had not committed at the target, and holds locks.
	if err := s.Exec(ctx, `SET session_replication_role = replica`); err != nil {
		return err
	}
	err := s.ExecGenerated(ctx, postgres.RollBackPrepared)
	if err != nil {
		return err
	}
	// scope is the schema that is dumped, or empty for all.
	scope := ""
	if a.Table != "" {
		scope = a.Staging
		isolate := func(s *session) error { return a.isolateTable(ctx, s, e) }
		if err := a.asOwner(ctx, s, scratch, e.database, isolate); err != nil {
			return refusalOr(err, "preparing the table")
		}
	}
	if err := a.removeRoles(ctx, s, d, e, scope); err != nil {
		return err
	}
	var unlogged, subscriptions []string
	err = s.Conn.QueryRow(ctx, `WITH tables AS (SELECT * FROM pg_class
				WHERE relkind IN ('r', 'm') AND ($1 = '' OR relnamespace = to_regnamespace(nullif($1, ''))))
			SELECT CASE $1 WHEN '' THEN pg_database_size(current_database())
					ELSE (SELECT coalesce(sum(pg_total_relation_size(oid)), 0)::int8 FROM tables) END,
				ARRAY(SELECT relname::text FROM tables WHERE relpersistence = 'u' ORDER BY 1),
				ARRAY(SELECT subname::text FROM pg_subscription WHERE $1 = '' AND subdbid = $2 ORDER BY 1)`,
		scope, e.database.oid).Scan(&e.Bytes, &unlogged, &subscriptions)
	if err != nil {
		return err
	}
	if a.Dump == "" {
		e.warnOf(unlogged, "Unlogged tables are empty, since no backup holds their rows")
	}
	e.warnOf(subscriptions, "Subscriptions are left out, since they would take the original's changes")
	if e.table != nil {
		e.table.grants, err = s.relationGrants(ctx, a.Staging)
		return err
	}
	e.extensions, err = pgsession.Collect[extractedExtension](ctx, s.Conn, `SELECT extname::text, coalesce(version, ''), nspname::text, owner.rolsuper,
			schema_owner.rolsuper AND n.oid >= 16384
				AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_namespace'::regclass AND objid = n.oid AND deptype = 'e'),
			coalesce(trusted, false)
		FROM pg_extension x JOIN pg_namespace n ON n.oid = extnamespace JOIN pg_roles owner ON owner.oid = extowner
			JOIN pg_roles schema_owner ON schema_owner.oid = nspowner
			LEFT JOIN pg_available_extension_versions() ON name = extname AND version = extversion
		WHERE x.oid >= 16384 ORDER BY x.oid`)
	for _, extension := range e.extensions {
		if extension.Version == "" {
			e.warnOf([]string{extension.Name}, "The image lacks the version that this extension had, so it has the default version")
		}
	}
	return err
}

// asOwner calls work in the superuser's session s, or for a tenant in one without privileges. Even DDL can evaluate the
// tenant's functions, as in a partition key, and this pod has the repository's credentials.
func (a Attempt) asOwner(ctx context.Context, s *session, scratch postgres.Instance, d *databaseProperties, work func(*session) error) error {
	if d.tenant == "" {
		return work(s)
	}
	if a.Dump == "" { // a dump was loaded by that role
		if err := a.createLoader(ctx, scratch, d); err != nil {
			return err
		}
	}
	if err := s.ExecFormat(ctx, `GRANT CONNECT, CREATE ON DATABASE %1$I TO %2$I; ALTER DATABASE %1$I CONNECTION LIMIT -1`, a.Database, a.Staging); err != nil {
		return err
	}
	return a.withSession(ctx, scratch, a.Database, a.loaderOf(d), work)
}

func (e *Extract) warnOf(names []string, warning string) {
	if len(names) > 0 {
		e.Warnings = append(e.Warnings, warning+": "+postgres.NameSome(names))
	}
}

// removeRoles takes out of the scratch database the roles that the load could not name. Those that no longer exist lose
// their privileges. What a tenant's logins own, which can only be large objects, goes to its owner role.
func (a Attempt) removeRoles(ctx context.Context, s *session, d Destination, e *Extract, scope string) error {
	type usedRole struct {
		Name, Tenant  string
		InScope, Owns bool
	}
	used, err := pgsession.Collect[usedRole](ctx, s.Conn, `SELECT rolname::text, `+postgres.TenantOfRole+`, bool_or(in_scope), bool_or(in_scope AND deptype = 'o')
		FROM pg_shdepend JOIN pg_roles r ON r.oid = refobjid, LATERAL (SELECT $2 = '' OR classid = 'pg_class'::regclass
			AND objid IN (SELECT oid FROM pg_class WHERE relnamespace = to_regnamespace(nullif($2, '')))) AS scope (in_scope)
		WHERE refclassid = 'pg_authid'::regclass AND dbid = $1 GROUP BY r.oid, rolname ORDER BY 1`, e.database.oid, scope)
	if err != nil {
		return err
	}
	var owners, grantees []string
	if scope == "" && d.database == nil && d.roles[e.database.Owner].Name == "" {
		owners = append(owners, e.database.Owner)
	}
	return pgx.BeginFunc(ctx, s.Conn, func(pgx.Tx) error {
		for _, role := range used {
			gone := d.roles[role.Name].Name == ""
			isLogin := role.Tenant != "" && role.Tenant == e.database.tenant && role.Name != e.database.Owner
			format, heir := `REASSIGN OWNED BY %1$I TO %2$I`, postgres.Superuser
			switch {
			case isLogin:
				heir = e.database.Owner
			case !gone:
				continue
			case role.Owns:
				owners = append(owners, role.Name)
			case role.InScope:
				grantees = append(grantees, role.Name)
			}
			if gone {
				format += `; DROP OWNED BY %1$I`
			}
			if err := s.ExecFormat(ctx, format, role.Name, heir); err != nil {
				return err
			}
		}
		if slices.Sort(owners); len(owners) > 0 {
			return refuse("roles that owned parts of it no longer exist: %s. Create them first. They need no LOGIN",
				postgres.NameSome(slices.Compact(owners)))
		}
		e.warnOf(grantees, "Privileges are left out for roles that no longer exist")
		return nil
	})
}
