package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// knownMark begins a comment on the role Monitor, which lists the catalog's databases that have been created. A comment
// is replicated, backed up and upgraded together with those databases.
const knownMark = "Databases that Howdah does not make again: "

func (s catalogSession) knownDatabases(ctx context.Context) (names []string, err error) {
	var comment string
	err = s.conn.QueryRow(ctx, `SELECT coalesce(shobj_description($1::text::regrole, 'pg_authid'), '')`, Monitor).Scan(&comment)
	_ = json.Unmarshal([]byte(strings.TrimPrefix(comment, knownMark)), &names) // any other comment lists none
	return names, err
}

func (s catalogSession) storeKnownDatabases(ctx context.Context, names []string) error {
	text, _ := json.Marshal(names) // strings cannot fail
	return s.execEach(ctx, `SELECT format('COMMENT ON ROLE %I IS %L', $1::text, $2::text)`, Monitor, knownMark+string(text))
}

var errDropped = errors.New("it was dropped, and an empty one is not made in its place")

// ensureDatabase reports whether the database now exists and is the user's. That can be true even with an error.
func (s catalogSession) ensureDatabase(ctx context.Context, database agentapi.Database, template string, existed bool,
) (exists bool, err error) {
	if slices.Contains([]string{adminDatabase, "template0", "template1"}, database.Name) || strings.HasPrefix(database.Name, ownPrefix) {
		return false, errors.New("it is Howdah's own. Choose another name")
	}
	var owner string
	err = s.conn.QueryRow(ctx, `SELECT pg_get_userbyid(datdba) FROM pg_database WHERE datname = $1`, database.Name).Scan(&owner)
	if exists = err == nil; !exists && !errors.Is(err, pgx.ErrNoRows) {
		return false, err
	}
	if !exists && existed {
		return false, errDropped
	}
	// A tenant's logins are let into the database that has the name of their group, even one that is yet to be made.
	for _, name := range []string{owner, database.Name} {
		if role, err := s.findRole(ctx, name); err != nil {
			return false, err
		} else if role.tenants {
			return false, errors.New("it belongs to a PGDatabase. Choose another name")
		}
	}

	name := identifier(database.Name)
	switch {
	case exists && (!database.Listed || database.Owner == "" || database.Owner == owner):
		return true, nil
	case database.Owner == "":
		err = s.exec(ctx, "CREATE DATABASE "+name+" TEMPLATE "+identifier(template))
		return err == nil, err
	}
	if err := s.requireUsersRole(ctx, database.Owner); err != nil {
		return exists, fmt.Errorf("owner: %w", err)
	}
	if exists {
		return true, s.exec(ctx, "ALTER DATABASE "+name+" OWNER TO "+identifier(database.Owner))
	}
	err = s.exec(ctx, "CREATE DATABASE "+name+" TEMPLATE "+identifier(template)+" OWNER "+identifier(database.Owner))
	return err == nil, err
}

// hasContents reports whether ensureDatabaseContents has anything to check.
func (s catalogSession) hasContents(ctx context.Context, d agentapi.Database) (bool, error) {
	if len(d.Extensions)+len(d.PinnedExtensions)+len(d.Schemas)+len(d.Readers)+len(d.Writers) > 0 {
		return true, nil
	}
	return s.hasStrayGrants(ctx, d.Name)
}

// ensureDatabaseContents creates extensions and schemas, and grants privileges, which takes a session in that database.
func (in Instance) ensureDatabaseContents(ctx context.Context, database agentapi.Database) (errs []error) {
	s, err := in.connectCatalog(ctx, database.Name)
	if err != nil {
		return []error{err}
	}
	defer s.Close()
	// Extensions go first, since a script that creates a schema fails if that exists.
	for _, name := range extensionNames(database.Extensions, database.PinnedExtensions) {
		if err := s.ensureExtension(ctx, name, database.PinnedExtensions); err != nil {
			errs = append(errs, fmt.Errorf("extensions: %s: %w", name, err))
		}
	}
	for _, schema := range database.Schemas {
		if err := s.ensureSchema(ctx, schema); err != nil {
			errs = append(errs, fmt.Errorf("schemas: %s: %w", schema.Name, err))
		}
	}
	return append(errs, s.ensurePrivileges(ctx, database)...)
}

// CheckSchemaName refuses the schemas of PostgreSQL and of Howdah, whose owner could act as a superuser.
func CheckSchemaName(name string) error {
	switch {
	case strings.HasPrefix(name, "pg_") || name == "information_schema":
		return errors.New("PostgreSQL reserves information_schema and names that start with pg_. Choose another name")
	case strings.HasPrefix(name, ownPrefix):
		return errors.New("names that start with " + ownPrefix + " are Howdah's own. Choose another name")
	case len(name) > maxNameBytes:
		return fmt.Errorf("a name has %d bytes at most. Choose a shorter one", maxNameBytes)
	}
	return nil
}

func (s catalogSession) ensureSchema(ctx context.Context, schema agentapi.Schema) error {
	if err := CheckSchemaName(schema.Name); err != nil {
		return err
	}
	if schema.Owner != "" {
		if err := s.requireUsersRole(ctx, schema.Owner); err != nil {
			return fmt.Errorf("owner: %w", err)
		}
	}
	return s.execEach(ctx, `SELECT CASE WHEN nspowner IS NULL
				THEN format('CREATE SCHEMA %I AUTHORIZATION %I', $1::name, coalesce(nullif($2::name, ''), pg_get_userbyid(datdba)))
				ELSE format('ALTER SCHEMA %I OWNER TO %I', $1::name, $2::name) END
		FROM pg_database LEFT JOIN pg_namespace ON nspname = $1::name
		WHERE datname = current_database() AND (nspowner IS NULL OR $2::name NOT IN ('', pg_get_userbyid(nspowner)))`,
		schema.Name, schema.Owner)
}
