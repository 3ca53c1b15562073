package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// Catalog is the roles and databases that a server should have. Others are left alone.
type Catalog struct {
	ReplicationPassword string
	// SuperuserPassword is empty to leave it as it is.
	SuperuserPassword string
	Roles             []Role
	Databases         []agentapi.Database
	// Template is what missing databases are copied from. The default is template0.
	Template string
	// StatementStatistics asks for the extension pg_stat_statements in Howdah's own database.
	StatementStatistics bool
	// Queries are the user's own for metrics, which need roles to run as.
	Queries []agentapi.Query
}

// ownPrefix begins the names of the roles that Howdah makes for itself.
const ownPrefix = "howdah_"

// IsOwnRole reports whether Howdah makes the role of that name for itself.
func IsOwnRole(name string) bool { return strings.HasPrefix(name, ownPrefix) }

// catalogSettings protect a session from the owner of its database, who can hold any lock there.
func catalogSettings() Settings {
	return Settings{
		"lock_timeout": "2s", "statement_timeout": "2min",
		// Anybody who may read pg_stat_activity would see password verifiers.
		"track_activities": "off",
		// A login is matched byte for byte, so names must be stored as clients send them, whatever the encoding.
		"client_encoding": "SQL_ASCII",
	}
}

// catalogSession is a superuser's session that works on the catalog. It writes only where something differs, so that an
// idle server stays idle.
type catalogSession struct {
	*Session
	version Version
}

func (in Instance) connectCatalog(ctx context.Context, database string) (catalogSession, error) {
	config, err := in.localConfig(adminDatabase)
	if err != nil {
		return catalogSession{}, err
	}
	config.Database = database
	maps.Copy(config.RuntimeParams, catalogSettings())
	session, err := connect(ctx, config)
	return catalogSession{session, in.Version}, err
}

// execEach runs the statements that a query returns, each in a transaction of its own, and returns the first error.
func (s catalogSession) execEach(ctx context.Context, query string, args ...any) error {
	rows, _ := s.conn.Query(ctx, query, args...)
	statements, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, statement := range statements {
		const undefinedTable = "42P01" // dropped since the query
		failed := s.exec(ctx, statement)
		if refusal, ok := errors.AsType[*pgconn.PgError](failed); !ok || refusal.Code != undefinedTable {
			err = cmp.Or(err, failed)
		}
	}
	return err
}

func identifier(name string) string { return pgx.Identifier{name}.Sanitize() }

// Ensure is Converge for a caller that ignores the failures of single roles and databases, because a later call reports
// them.
func (in Instance) Ensure(ctx context.Context, catalog Catalog) error {
	_, err := in.Converge(ctx, catalog)
	return err
}

// Converge makes a primary's roles and databases match the catalog, and drops none. One that fails does not hold up
// the rest. An error means that the server could not be asked, or that members may be unable to replicate.
func (in Instance) Converge(ctx context.Context, catalog Catalog) (failures []agentapi.CatalogFailure, err error) {
	if err := in.RepairLogins(ctx); err != nil {
		return nil, fmt.Errorf("its own logins: %w", err)
	}
	s, err := in.connectCatalog(ctx, adminDatabase)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if err := s.ensureReplicator(ctx, catalog.ReplicationPassword); err != nil {
		return nil, fmt.Errorf("role %q: %w", Replicator, err)
	}
	if err := s.ensureMonitor(ctx); err != nil {
		return nil, fmt.Errorf("role %q: %w", Monitor, err)
	}
	in.ensureMonitoring(ctx, s, catalog)
	succeeded := func(subject agentapi.CatalogFailure, errs ...error) bool {
		for _, err := range errs {
			if err != nil {
				subject.Cause, subject.NotPreloaded = CauseOf(err), errors.Is(err, errNotPreloaded)
				failures = append(failures, subject)
			}
		}
		return errors.Join(errs...) == nil
	}

	succeeded(agentapi.CatalogFailure{Role: Superuser}, s.ensureSuperuserPassword(ctx, catalog.SuperuserPassword))
	// A role can be a member of one that is listed after it.
	var members []Role
	for _, role := range catalog.Roles {
		if succeeded(agentapi.CatalogFailure{Role: role.Name}, s.ensureUsersRole(ctx, role)) && role.Attributes != nil {
			members = append(members, role)
		}
	}
	for _, role := range members {
		succeeded(agentapi.CatalogFailure{Role: role.Name}, s.ensureMemberships(ctx, role)...)
		succeeded(agentapi.CatalogFailure{Role: role.Name}, s.ensureRoleParameters(ctx, role)...)
	}
	known, err := s.knownDatabases(ctx)
	if err != nil {
		return nil, fmt.Errorf("the list of databases: %w", err)
	}
	var listed []agentapi.Database
	var made []string
	for _, database := range catalog.Databases {
		existed := slices.Contains(known, database.Name)
		exists, err := s.ensureDatabase(ctx, database, cmp.Or(catalog.Template, "template0"), existed)
		subject := agentapi.CatalogFailure{Database: database.Name, Dropped: errors.Is(err, errDropped)}
		if succeeded(subject, err); exists && database.Listed {
			succeeded(subject, s.ensureGroups(ctx, database)...)
			enter, err := s.hasContents(ctx, database)
			if succeeded(subject, err) && enter {
				listed = append(listed, database)
			}
		}
		if exists || existed {
			made = append(made, database.Name)
		}
	}
	if !slices.Equal(made, known) && !s.Closed() {
		if err := s.storeKnownDatabases(ctx, made); err != nil {
			return nil, fmt.Errorf("the list of databases: %w", err)
		}
	}
	if s.Closed() {
		return nil, errors.New("the roles and databases: the session was cut short")
	}
	s.Close() // few connections are set aside for superusers
	for _, database := range listed {
		succeeded(agentapi.CatalogFailure{Database: database.Name}, in.ensureDatabaseContents(ctx, database)...)
	}
	return failures, ctx.Err()
}

// CauseOf replaces the driver's error text, which names the socket and the error code, with the server's own message.
func CauseOf(err error) string {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err.Error()
	}
	cause := refusal.Message
	if refusal.Hint != "" {
		cause += ". " + refusal.Hint
	}
	if _, connecting := errors.AsType[*pgconn.ConnectError](err); connecting {
		return cause
	}
	return strings.Replace(err.Error(), refusal.Error(), cause, 1)
}
