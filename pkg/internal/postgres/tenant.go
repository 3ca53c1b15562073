package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// TenantsRole has every tenant's logins as members, so that access rules can tell them from other roles.
const TenantsRole = "howdah_tenants"

// tenantSession is a superuser's session that works for one tenant.
type tenantSession struct {
	*Session
	agentapi.Tenant
	wrote    bool
	copies   []tenantCopy
	problems []agentapi.TenantProblem
}

// enter moves the session to a database. Holding one connection at a time spares the slots kept for superusers.
func (s *tenantSession) enter(ctx context.Context, in Instance, database string) error {
	s.leave()
	config, err := in.localConfig(database)
	if err != nil {
		return err
	}
	// A tenant can hold any lock in its database.
	maps.Copy(config.RuntimeParams, Settings{
		"lock_timeout": "5s",
		// Its statements hold password verifiers, which any member of pg_monitor would see.
		"track_activities": "off",
	})
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	s.Session, err = connect(ctx, config)
	return err
}

func (s *tenantSession) leave() {
	if s.Session != nil {
		s.Close()
		s.Session = nil
	}
}

// change is execFormat, and notes that the standbys have something to receive.
func (s *tenantSession) change(ctx context.Context, format string, args ...string) error {
	err := s.execFormat(ctx, format, args...)
	s.wrote = s.wrote || err == nil
	return err
}

func (s *tenantSession) addProblem(kind agentapi.TenantProblemKind, subject, cause string) {
	s.problems = append(s.problems, agentapi.TenantProblem{Kind: kind, Subject: subject, Cause: cause})
}

// AwaitStandbys is a transaction whose commit waits for the synchronous standbys, and so for all that came before it.
const AwaitStandbys = `SET LOCAL synchronous_commit = on; SELECT pg_logical_emit_message(true, 'howdah', '')`

// replicate returns once all that was committed so far would survive a failover.
func (s *tenantSession) replicate(ctx context.Context) error {
	err := s.conn.PgConn().Exec(ctx, AwaitStandbys).Close()
	if err != nil {
		return fmt.Errorf("waiting for the standbys: %w", err)
	}
	return nil
}

func (s *tenantSession) limit() int32 {
	if s.ConnectionLimit == 0 {
		return -1
	}
	return s.ConnectionLimit
}

// EnsureTenant creates or updates a tenant on the primary, durably. It can be interrupted at any point and called
// again.
func (in Instance) EnsureTenant(ctx context.Context, request agentapi.TenantRequest) ([]agentapi.TenantProblem, error) {
	s := &tenantSession{Tenant: request.Tenant}
	defer s.leave()
	if err := s.enter(ctx, in, adminDatabase); err != nil {
		return nil, err
	}
	roles, errRoles := s.findRoles(ctx)
	database, err := s.findDatabase(ctx)
	if err = errors.Join(errRoles, err); err != nil {
		return nil, err
	}
	if taken := s.takenName(roles, database); taken != "" {
		return []agentapi.TenantProblem{{Kind: agentapi.TenantNameTaken, Subject: taken}}, nil
	}
	if !database.usable() && !request.Create {
		return []agentapi.TenantProblem{{Kind: agentapi.TenantDatabaseMissing, Subject: s.Database}}, nil
	}

	if err := s.ensureGroups(ctx, roles); err != nil {
		return nil, fmt.Errorf("creating its roles: %w", err)
	}
	if err := s.ensureOwnDatabase(ctx, database); err != nil {
		return nil, fmt.Errorf("database %s: %w", s.Database, err)
	}
	if s.copies, err = s.findCopies(ctx); err != nil {
		return nil, err
	}
	if err := s.ensureLogins(ctx, roles); err != nil {
		return nil, err
	}
	if err := s.ensureCopies(ctx); err != nil {
		return nil, fmt.Errorf("the copies of its database: %w", err)
	}
	if err := s.ensureParameters(ctx, roles[s.Database].parameters(), database.Settings); err != nil {
		return nil, fmt.Errorf("setting its parameters: %w", err)
	}
	if err := s.ensureTempFileLimit(ctx, storedSettings(database.Settings)); err != nil {
		return nil, fmt.Errorf("setting its temp_file_limit: %w", err)
	}
	if len(s.Extensions)+len(s.PinnedExtensions) > 0 || s.hasReaders() {
		if err := s.ensureContents(ctx, in); err != nil {
			return nil, fmt.Errorf("in database %s: %w", s.Database, err)
		}
	}
	if s.wrote || !request.Repeat {
		err = s.replicate(ctx)
	}
	return s.problems, err
}

func (s *tenantSession) ensureContents(ctx context.Context, in Instance) error {
	if err := s.enter(ctx, in, s.Database); err != nil {
		return err
	}
	if s.hasReaders() {
		if err := s.grantReading(ctx); err != nil {
			return err
		}
	}
	return s.ensureTenantExtensions(ctx)
}

// tenantDatabase is a row of pg_database. Owner is empty if there is none.
type tenantDatabase struct {
	Owner string
	Limit int32
	// Open is set once it accepts connections, and PUBLIC has no CONNECT privilege on it.
	Open     bool
	Settings []string
}

// halfDropped is the connection limit of a database whose DROP was cut short.
const halfDropped = -2

func (d tenantDatabase) usable() bool { return d.Owner != "" && d.Limit != halfDropped }

func (s *tenantSession) findDatabase(ctx context.Context) (tenantDatabase, error) {
	rows, _ := s.conn.Query(ctx, `SELECT pg_get_userbyid(datdba), datconnlimit,
			datallowconn AND NOT datistemplate AND NOT has_database_privilege('public', d.oid, 'CONNECT'), setconfig
		FROM pg_database d LEFT JOIN pg_db_role_setting ON setdatabase = d.oid AND setrole = 0 WHERE datname = $1`, s.Database)
	database, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[tenantDatabase])
	if errors.Is(err, pgx.ErrNoRows) {
		return tenantDatabase{}, nil
	}
	return database, err
}

func (s *tenantSession) ownsDatabase(roles tenantRoles, database tenantDatabase) bool {
	return database.Owner == s.Owner && roles[s.Owner].belongsTo(s.ID)
}

// takenName describes something that has one of the tenant's names and is not the tenant's.
func (s *tenantSession) takenName(roles tenantRoles, database tenantDatabase) string {
	if database.Owner != "" && !s.ownsDatabase(roles, database) {
		return "database " + s.Database
	}
	for _, name := range s.roleNames() {
		if role, exists := roles[name]; exists && !role.belongsTo(s.ID) {
			return "role " + name
		}
	}
	return ""
}

func (s *tenantSession) ensureOwnDatabase(ctx context.Context, database tenantDatabase) error {
	if !database.usable() {
		if database.Limit == halfDropped {
			if err := s.change(ctx, `DROP DATABASE %I`, s.Database); err != nil {
				return err
			}
		}
		// template0 is used because nobody can be connected to it. The new database accepts no connections until PUBLIC
		// has lost its privileges there.
		if err := s.change(ctx, `CREATE DATABASE %I OWNER %I TEMPLATE template0 ALLOW_CONNECTIONS false`, s.Database, s.Owner); err != nil {
			return err
		}
	} else if database.Open && database.Limit == s.limit() {
		return nil
	}
	return s.change(ctx, `REVOKE ALL ON DATABASE %1$I FROM PUBLIC;
		ALTER DATABASE %1$I ALLOW_CONNECTIONS true IS_TEMPLATE false CONNECTION LIMIT %2$s`, s.Database, strconv.Itoa(int(s.limit())))
}

// SuspendTenant keeps a tenant's logins out, until EnsureTenant lets them in again. Its data stays.
func (in Instance) SuspendTenant(ctx context.Context, tenant agentapi.TenantIdentity) error {
	s := &tenantSession{Tenant: agentapi.Tenant{TenantIdentity: tenant}}
	defer s.leave()
	if err := s.enter(ctx, in, adminDatabase); err != nil {
		return err
	}
	roles, err := s.findRoles(ctx)
	for _, role := range roles {
		if err == nil && role.belongsTo(s.ID) && role.CanLogIn {
			err = s.lockOut(ctx, role)
		}
	}
	return err
}

// DropTenant drops a tenant's database, its copies and its roles, durably, whoever is connected. It leaves alone whatever lacks the
// tenant's mark. A role that owns or was granted something in another database stays, unable to log in.
func (in Instance) DropTenant(ctx context.Context, tenant agentapi.TenantIdentity) error {
	s := &tenantSession{Tenant: agentapi.Tenant{TenantIdentity: tenant}}
	defer s.leave()
	if err := s.enter(ctx, in, adminDatabase); err != nil {
		return err
	}
	roles, errRoles := s.findRoles(ctx)
	database, err := s.findDatabase(ctx)
	if err = errors.Join(errRoles, err); err != nil {
		return err
	}
	if err := s.dropCopies(ctx); err != nil {
		return err
	}
	if s.ownsDatabase(roles, database) {
		if err := s.changeEach(ctx, DropDatabase, s.Database); err != nil {
			return fmt.Errorf("dropping database %s: %w", s.Database, err)
		}
	}
	// All roles go in one transaction: a later call could not find the logins without the other roles.
	err = pgx.BeginFunc(ctx, s.conn, func(tx pgx.Tx) error {
		for name, role := range roles {
			if !role.belongsTo(s.ID) {
				continue
			}
			// Any other tenant can grant this role a privilege, and must not be able to block the deletion that way.
			err := pgx.BeginFunc(ctx, tx, func(pgx.Tx) error { return s.change(ctx, `DROP ROLE %I`, name) })
			if hasDependents(err) {
				// The next tenant of this name takes the role over, and must not pass for this one.
				err = s.change(ctx, `ALTER ROLE %1$I NOLOGIN PASSWORD NULL; COMMENT ON ROLE %1$I IS %2$L`, name, s.newComment(name))
			}
			if err != nil {
				return fmt.Errorf("dropping role %s: %w", name, err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.replicate(ctx)
}

// TenantSize measures a tenant's database without entering it.
func (in Instance) TenantSize(ctx context.Context, tenant agentapi.TenantIdentity) (size agentapi.TenantSize, err error) {
	s, err := in.Connect(ctx)
	if err != nil {
		return size, err
	}
	defer s.Close()
	err = s.conn.QueryRow(ctx, `SELECT pg_database_size($1::name)`, tenant.Database).Scan(&size.Bytes)
	return size, err
}

// Tenancy lists the tenants' databases without entering any.
func (in Instance) Tenancy(ctx context.Context) (t agentapi.Tenancy, err error) {
	s, err := in.Connect(ctx)
	if err != nil {
		return t, err
	}
	defer s.Close()
	err = s.conn.QueryRow(ctx, `SELECT ARRAY(SELECT datname::text FROM pg_database JOIN pg_authid r ON rolname = datname
				JOIN pg_auth_members ON member = r.oid WHERE roleid = to_regrole($1) AND datconnlimit <> $2),
			current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
				- coalesce(current_setting('reserved_connections', true)::int, 0)`,
		TenantsRole, halfDropped).Scan(&t.Databases, &t.Connections)
	return t, err
}
