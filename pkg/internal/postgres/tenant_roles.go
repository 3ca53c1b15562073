package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// A tenant's role has a comment of tenantMark and the tenant's ID. On the role that is named after the database,
// the parameters that Howdah has set follow, one a line. On the owner role, a random line follows.
const tenantMark = "Howdah tenant "

// TenantComment is the comment on the roles of the tenant with that ID.
func TenantComment(id string) string { return tenantMark + id }

// TenantOfRole is an SQL expression of a row r of pg_roles: the ID of the tenant that it belongs to, or else empty.
const TenantOfRole = `coalesce(substring(shobj_description(r.oid, 'pg_authid') FROM '^` + tenantMark + `([^\n]*)'), '')`

// TenantUIDOfRole is an SQL expression of a tenant's owner role r. It tells the tenant from an earlier one with the same
// ID, whose database was deleted. Version 0.1 wrote no random line, and the OID is all that its tenants have.
const TenantUIDOfRole = `concat(r.oid, '-', split_part(shobj_description(r.oid, 'pg_authid'), E'\n', 2))`

// newComment is for one of the tenant's roles. On the owner, it gives the tenant a new UID.
func (s *tenantSession) newComment(role string) string {
	if role == s.Owner {
		return tenantMark + s.ID + "\n" + rand.Text()
	}
	return tenantMark + s.ID
}

// IsTenantComment reports whether a role with that comment belongs to a PGDatabase.
func IsTenantComment(comment string) bool { return strings.HasPrefix(comment, tenantMark) }

// tenantRole is a row of pg_authid.
type tenantRole struct {
	Name, Comment string
	CanLogIn      bool
	Verifier      string
	Limit         int32
	// Expires is a Unix time, or 0 for never.
	Expires  int64
	Settings []string
	// Connects says whether it may connect to the tenant's database.
	Connects bool
}

type tenantRoles map[string]tenantRole

func (r tenantRole) belongsTo(id string) bool {
	mark, _, _ := strings.Cut(r.Comment, "\n")
	return mark == tenantMark+id
}

func (r tenantRole) parameters() []string { return strings.Split(r.Comment, "\n")[1:] }

func (s *tenantSession) roleNames() []string {
	names := []string{s.Database, s.Owner, s.Reader}
	for _, login := range s.Logins {
		names = append(names, login.Name)
	}
	return names
}

func (s *tenantSession) hasReaders() bool {
	return slices.ContainsFunc(s.Logins, func(login agentapi.TenantLogin) bool { return login.ReadOnly })
}

// findRoles returns the roles that have one of the tenant's names, and its earlier logins.
func (s *tenantSession) findRoles(ctx context.Context) (tenantRoles, error) {
	rows, _ := s.conn.Query(ctx, `SELECT rolname, coalesce(shobj_description(r.oid, 'pg_authid'), ''), rolcanlogin,
			coalesce(rolpassword, ''), rolconnlimit, CASE WHEN isfinite(rolvaliduntil) THEN extract(epoch FROM rolvaliduntil)::int8 ELSE 0 END,
			(SELECT setconfig FROM pg_db_role_setting WHERE setdatabase = 0 AND setrole = r.oid),
			EXISTS (SELECT FROM pg_database d WHERE datname = $2 AND has_database_privilege(r.oid, d.oid, 'CONNECT'))
		FROM pg_authid r WHERE r.oid = ANY (ARRAY(
			SELECT oid FROM pg_authid WHERE rolname = ANY ($1::name[])
			UNION SELECT member FROM pg_auth_members WHERE roleid = (SELECT oid FROM pg_authid WHERE rolname = $2)))`,
		s.roleNames(), s.Database)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[tenantRole])
	roles := tenantRoles{}
	for _, role := range found {
		roles[role.Name] = role
	}
	return roles, err
}

// ensureGroups creates the roles that cannot log in. Each gets its mark in the transaction that creates it.
// The reader is created even without a read-only login, since a dump from another cluster may grant it privileges.
func (s *tenantSession) ensureGroups(ctx context.Context, roles tenantRoles) error {
	for _, name := range []string{s.Database, s.Owner, s.Reader} {
		if _, exists := roles[name]; exists {
			continue
		}
		sql := `CREATE ROLE %1$I; COMMENT ON ROLE %1$I IS %2$L`
		if name == s.Database {
			// Another tenant's session may be creating the same.
			sql += `; DO 'BEGIN CREATE ROLE ` + TenantsRole + `; EXCEPTION WHEN duplicate_object OR unique_violation THEN END';
				GRANT ` + TenantsRole + ` TO %1$I`
		}
		if err := s.change(ctx, sql, name, s.newComment(name)); err != nil {
			return err
		}
	}
	return nil
}

func (s *tenantSession) ensureLogins(ctx context.Context, roles tenantRoles) error {
	for _, login := range s.Logins {
		if err := s.ensureLogin(ctx, login, roles[login.Name]); err != nil {
			return fmt.Errorf("role %s: %w", login.Name, err)
		}
	}
	wanted := s.roleNames()
	for name, role := range roles {
		if !role.belongsTo(s.ID) || slices.Contains(wanted, name) {
			continue
		}
		if err := s.retire(ctx, role); err != nil {
			return fmt.Errorf("removing role %s: %w", name, err)
		}
	}
	return nil
}

// ensureLogin makes a role that inherits nothing, so that whatever it creates belongs to the owner, and outlives it.
func (s *tenantSession) ensureLogin(ctx context.Context, login agentapi.TenantLogin, have tenantRole) (err error) {
	becomes, expires, until := s.Owner, int64(0), "infinity"
	if login.ReadOnly {
		becomes = s.Reader
	}
	if !login.Expires.IsZero() {
		expires, until = login.Expires.Unix(), login.Expires.UTC().Format(time.RFC3339)
	}
	secret := have.Verifier
	if !verifies(secret, login.Password) {
		if secret, err = newVerifier(login.Password); err != nil {
			return err
		}
	} else if have.CanLogIn && have.Connects && have.Limit == s.limit() && have.Expires == expires && slices.Contains(have.Settings, "role="+becomes) {
		return nil
	}
	// The database has the limit too, for all logins together, but its owner can lift that one.
	sql := `ALTER ROLE %1$I LOGIN PASSWORD %2$L VALID UNTIL %3$L CONNECTION LIMIT %4$s;
		GRANT %5$I, %6$I TO %1$I; GRANT CONNECT ON DATABASE %5$I TO %1$I; ALTER ROLE %1$I SET role = %6$L`
	if have.Name == "" {
		sql = `CREATE ROLE %1$I NOINHERIT; COMMENT ON ROLE %1$I IS %7$L; ` + sql
	}
	return s.change(ctx, sql, login.Name, secret, until, strconv.Itoa(int(s.limit())), s.Database, becomes, tenantMark+s.ID)
}

// lockOut removes a login's password, and ends its sessions.
func (s *tenantSession) lockOut(ctx context.Context, role tenantRole) error {
	// Sessions are ended twice: first to free the role's row, which its own session can lock, and then in case one
	// began meanwhile.
	const end = `SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity WHERE usename = $1`
	if err := s.exec(ctx, end, role.Name); err != nil {
		return err
	}
	if err := s.change(ctx, `ALTER ROLE %I NOLOGIN PASSWORD NULL`, role.Name); err != nil {
		return err
	}
	return s.exec(ctx, end, role.Name)
}

// retire drops a login and ends its sessions. If the role owns or was granted something, it stays, unable to log in.
func (s *tenantSession) retire(ctx context.Context, role tenantRole) error {
	if role.CanLogIn {
		if err := s.lockOut(ctx, role); err != nil {
			return err
		}
	}
	if err := s.revokeOnCopies(ctx, role.Name); err != nil {
		return err
	}
	if err := s.change(ctx, `REVOKE ALL ON DATABASE %1$I FROM %2$I; DROP ROLE %2$I`, s.Database, role.Name); !hasDependents(err) {
		return err
	}
	return nil
}

// hasDependents reports whether a role could not be dropped because it owns or has been granted something.
func hasDependents(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == "2BP01"
}

// grantReading lets the reader see what the owner has and will have. It does so once, so that the owner can revoke.
// The role pg_read_all_data would not do: it reads every role's password verifier.
func (s *tenantSession) grantReading(ctx context.Context) error {
	var granted bool
	err := s.conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_default_acl, aclexplode(defaclacl)
		WHERE pg_get_userbyid(defaclrole) = $1 AND pg_get_userbyid(grantee) = $2)`, s.Owner, s.Reader).Scan(&granted)
	if err != nil || granted {
		return err
	}
	return pgx.BeginFunc(ctx, s.conn, func(pgx.Tx) error {
		var existing string
		err := s.conn.QueryRow(ctx, `SELECT coalesce(string_agg(format('GRANT %s TO %I;', what, $2::text), ''), '') FROM (
				SELECT format('USAGE ON SCHEMA %I', nspname) FROM pg_namespace WHERE pg_get_userbyid(nspowner) = $1
				UNION ALL SELECT format('SELECT ON %s', oid::regclass) FROM pg_class
				WHERE pg_get_userbyid(relowner) = $1 AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND relpersistence <> 't'
			) AS grants (what)`, s.Owner, s.Reader).Scan(&existing)
		if err != nil {
			return err
		}
		return s.change(ctx, `%3$s ALTER DEFAULT PRIVILEGES FOR ROLE %1$I GRANT USAGE ON SCHEMAS TO %2$I;
			ALTER DEFAULT PRIVILEGES FOR ROLE %1$I GRANT SELECT ON TABLES TO %2$I;
			ALTER DEFAULT PRIVILEGES FOR ROLE %1$I GRANT SELECT ON SEQUENCES TO %2$I`, s.Owner, s.Reader, existing)
	})
}
