package pgpartial

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/pgsession"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// databaseProperties is what belongs to a database and is not in it.
type databaseProperties struct {
	catalogDatabase
	oid uint32
	// tenant is the ID in the mark of its owner, if that is a tenant's. tenantUID is only for such a one.
	tenant, tenantUID string
	grants            []databaseGrant
	settings          []databaseSetting
}

// catalogDatabase is a row of pg_database.
type catalogDatabase struct {
	Owner string
	pgsession.DatabaseLocale
	ConnectionLimit  int32
	Template, Admits bool
	Comment          string
}

// The role of a grant or a setting is empty if that is for all roles.
type (
	databaseGrant struct {
		Role, Privilege string
		Grantable       bool
	}
	databaseSetting struct{ Role, Name, Value string }
)

// tenantGroup names the role whose members the access rules take for the tenant's logins.
func (d *databaseProperties) tenantGroup() string { return strings.TrimSuffix(d.Owner, "_owner") }

// readProperties returns nil if there is no such database.
func (s *session) readProperties(ctx context.Context, name string) (*databaseProperties, error) {
	found, err := pgsession.Collect[catalogDatabase](ctx, s.Conn, `SELECT pg_get_userbyid(datdba)::text, `+postgres.LocaleColumns+`,
			datconnlimit, datistemplate, datallowconn, coalesce(shobj_description(oid, 'pg_database'), '')
		FROM pg_database d WHERE datname = $1 AND datconnlimit <> -2`, name)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	d := &databaseProperties{catalogDatabase: found[0]}
	err = s.Conn.QueryRow(ctx, `SELECT d.oid, `+postgres.TenantOfRole+`, `+postgres.TenantUIDOfRole+`
		FROM pg_database d JOIN pg_roles r ON r.oid = datdba WHERE datname = $1`, name).Scan(&d.oid, &d.tenant, &d.tenantUID)
	if err != nil {
		return nil, err
	}
	d.grants, err = pgsession.Collect[databaseGrant](ctx, s.Conn, `SELECT coalesce(rolname::text, ''), privilege_type, is_grantable
		FROM pg_database d, aclexplode(coalesce(datacl, acldefault('d', datdba))) LEFT JOIN pg_roles r ON r.oid = grantee
		WHERE d.oid = $1`, d.oid)
	if err != nil {
		return nil, err
	}
	d.settings, err = pgsession.Collect[databaseSetting](ctx, s.Conn, `SELECT coalesce(rolname::text, ''), lower(option_name), option_value
		FROM pg_db_role_setting LEFT JOIN pg_roles r ON r.oid = setrole, pg_options_to_table(setconfig) WHERE setdatabase = $1`, d.oid)
	return d, err
}

// createClosedDatabase makes an empty database, which only superusers can enter.
func (s *session) createClosedDatabase(ctx context.Context, name, owner string, locale pgsession.DatabaseLocale) error {
	if err := s.CreateDatabase(ctx, name, owner, locale, "CONNECTION LIMIT 0"); err != nil {
		return refusalOr(err, "creating the database")
	}
	return s.ExecFormat(ctx, `REVOKE ALL ON DATABASE %I FROM PUBLIC`, name)
}

func grantee(role string) string {
	if role == "" {
		return "PUBLIC"
	}
	return pgsession.Identifier(role)
}

// writeProperties replaces those of a database, leaving out what is for a role that no longer exists.
func (s *session) writeProperties(ctx context.Context, name string, want *databaseProperties, roles map[string]liveRole) error {
	have, err := s.readProperties(ctx, name)
	if err != nil {
		return err
	} else if have == nil {
		return errors.New("database " + name + " is gone")
	}
	var statements []string
	add := func(words ...string) { statements = append(statements, strings.Join(words, " ")) }
	exists := func(role string) bool { return role == "" || roles[role].Name != "" }
	database := pgsession.Identifier(name)
	for _, grant := range have.grants {
		add("REVOKE ALL ON DATABASE", database, "FROM", grantee(grant.Role), "CASCADE")
	}
	for _, setting := range have.settings {
		add("ALTER ROLE", pgsession.SettingScope(setting.Role, name), "RESET ALL")
	}
	add("ALTER DATABASE", database, "OWNER TO", pgsession.Identifier(want.Owner))
	add("ALTER DATABASE", database, "ALLOW_CONNECTIONS true IS_TEMPLATE", strconv.FormatBool(want.Template),
		"CONNECTION LIMIT", strconv.Itoa(int(want.ConnectionLimit)))
	for _, grant := range want.grants {
		option := ""
		if grant.Grantable {
			option = "WITH GRANT OPTION"
		}
		if exists(grant.Role) {
			add("GRANT", grant.Privilege, "ON DATABASE", database, "TO", grantee(grant.Role), option)
		}
	}
	if err := s.ExecFormat(ctx, `%s; COMMENT ON DATABASE %I IS %L`, strings.Join(statements, "; "), name, want.Comment); err != nil {
		return err
	}
	for _, setting := range want.settings {
		if !exists(setting.Role) || setting.Name == copySetting {
			continue
		}
		if err := s.StoreSetting(ctx, pgsession.SettingScope(setting.Role, name), setting.Name, setting.Value); err != nil {
			return err
		}
	}
	return nil
}

// tenantRoleSuffix matches what follows the name of a tenant's database in the names of its roles, present or future.
var tenantRoleSuffix = regexp.MustCompile(`^_(owner|reader|(ro_)?[0-9]+)$`)

func (a Attempt) checkDatabaseNames(ctx context.Context, s *session, d Destination) error {
	for _, name := range []string{a.CopyName, a.FromCopy} {
		if isReservedDatabase(name) {
			return refuse("the name %s is reserved. Choose another", name)
		}
	}
	if a.Replace && isReservedDatabase(a.Database) {
		return refuse("database %s is Howdah's own, and cannot be replaced. Restore it under another name, or restore one table", a.Database)
	}
	var taken, halfDropped bool
	var consumers []string
	err := s.Conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_database WHERE datname = $2),
			EXISTS (SELECT FROM pg_database WHERE datname = $1 AND datconnlimit = -2),
			ARRAY(SELECT 'subscription ' || subname FROM pg_subscription JOIN pg_database d ON d.oid = subdbid WHERE datname = $1 AND subenabled
				UNION ALL SELECT 'replication slot ' || slot_name FROM pg_replication_slots WHERE database = $1
				UNION ALL SELECT 'prepared transaction ' || gid FROM pg_prepared_xacts WHERE database = $1)`,
		a.Database, a.CopyName).Scan(&taken, &halfDropped, &consumers)
	switch {
	case err != nil:
		return err
	case taken && a.CopyName == a.Database:
		return refuse("database %s exists. Choose another name, or replace it", a.Database)
	case taken:
		return refuse("database %s exists. Choose another name", a.CopyName)
	case a.Replace && halfDropped:
		return refuse("an interrupted DROP DATABASE has left %s invalid. Drop it again first", a.Database)
	case a.Replace && len(consumers) > 0:
		return refuse("%s would stay with the database that is replaced. Disable a subscription, drop a slot and end a "+
			"transaction first, or restore beside the original", postgres.NameSome(consumers))
	}
	if d.database != nil {
		if err := a.checkTenantsCopy(d.database, d.roles); err != nil {
			return err
		}
	}
	if a.FromCopy == "" {
		return nil
	}
	from, err := s.readProperties(ctx, a.FromCopy)
	if err != nil {
		return err
	}
	isCopy, err := s.isDatabaseCopy(ctx, a.FromCopy, a.Database)
	switch {
	case err != nil:
		return err
	case from == nil, a.Tenant != "" && from.tenant != a.Tenant:
		return refuse("there is no copy %s to swap in", a.FromCopy)
	case !isCopy, d.database != nil && from.tenant != d.database.tenant, from.tenant != "" && from.tenantGroup() != a.Database:
		return refuse("%s is not a copy of %s that a restore has left under that name", a.FromCopy, a.Database)
	}
	return nil
}

// checkTenantsCopy makes sure that a tenant's copy can have a role of its name, by which the access rules admit the tenant.
func (a Attempt) checkTenantsCopy(d *databaseProperties, roles map[string]liveRole) error {
	role, exists := roles[a.CopyName]
	suffix, prefixed := strings.CutPrefix(a.CopyName, d.tenantGroup())
	if d.tenant != "" && (exists && role.Tenant != d.tenant || prefixed && tenantRoleSuffix.MatchString(suffix)) {
		return refuse("%s is the name of a role. Choose another name for the copy", a.CopyName)
	}
	return nil
}

// placeDatabase gives the result the owner, privileges and settings that the original has now, so that the same clients
// get in as before.
func (a Attempt) placeDatabase(ctx context.Context, d Destination, extract *Extract) error {
	incoming, properties := a.FromCopy, d.database
	if extract != nil {
		incoming = a.Staging
		if properties == nil {
			properties = extract.database
		}
	}
	final := a.CopyName
	if a.Replace {
		final = a.Database
	}
	copyName := ""
	if !a.Replace || d.database != nil {
		copyName = a.CopyName
	}
	return a.withSession(ctx, a.Live, adminDatabase, asSuperuser, func(s *session) (err error) {
		if properties == nil {
			if properties, err = s.readProperties(ctx, incoming); err != nil || properties == nil {
				return errors.Join(err, errors.New("reading database "+incoming))
			}
		}
		defer a.endSessionsBlocking(ctx, s.Conn.PgConn().PID())()
		return pgx.BeginFunc(ctx, s.Conn, func(pgx.Tx) error {
			if err := s.writeProperties(ctx, incoming, properties, d.roles); err != nil {
				return err
			}
			if err := s.addMark(ctx, incoming, a.Mark); err != nil {
				return err
			}
			if a.Replace && d.database != nil {
				if err := s.ExecFormat(ctx, `ALTER DATABASE %I RENAME TO %I`, a.Database, a.CopyName); err != nil {
					return err
				}
			}
			if err := s.ExecFormat(ctx, `ALTER DATABASE %I RENAME TO %I`, incoming, final); err != nil {
				return err
			}
			if copyName != "" && copyName != a.Database {
				if err := s.recordDatabaseCopy(ctx, copyName, a.Database); err != nil {
					return err
				}
			}
			if properties.tenant == "" {
				return nil
			}
			return postgres.AdmitTenant(ctx, s.Conn,
				agentapi.TenantIdentity{ID: properties.tenant, Database: properties.tenantGroup(), Owner: properties.Owner}, copyName)
		})
	})
}

// endSessionsBlocking ends the sessions in each database that a backend is renaming, until stop is called. The renaming
// holds a lock that keeps new sessions out, so no database is ever left closed if the restore dies here.
func (a Attempt) endSessionsBlocking(ctx context.Context, pid uint32) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		err := a.withSession(ctx, a.Live, adminDatabase, asSuperuser, func(s *session) error {
			for {
				err := s.Exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datid IN (SELECT objid FROM pg_locks
					WHERE pid = $1 AND classid = 'pg_database'::regclass AND mode = 'AccessExclusiveLock')`, pid)
				if err != nil {
					return err
				}
				time.Sleep(20 * time.Millisecond)
			}
		})
		if ctx.Err() == nil {
			a.Live.Log.Warn("Cannot end the sessions in a database that is being renamed", "err", err)
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
