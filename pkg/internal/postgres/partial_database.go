package postgres

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// databaseProperties is what belongs to a database and is not in it.
type databaseProperties struct {
	sourceDatabase
	oid uint32
	// tenant is the ID in the mark of its owner, if that is a tenant's.
	tenant   string
	grants   []databaseGrant
	settings []databaseSetting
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
func (s *Session) readProperties(ctx context.Context, name string) (*databaseProperties, error) {
	all, err := s.listDatabases(ctx)
	i := slices.IndexFunc(all, func(d sourceDatabase) bool { return d.Name == name })
	if err != nil || i < 0 {
		return nil, err
	}
	d := &databaseProperties{sourceDatabase: all[i]}
	err = s.conn.QueryRow(ctx, `SELECT d.oid, `+tenantOfRole+` FROM pg_database d JOIN pg_roles r ON r.oid = datdba
		WHERE datname = $1`, name).Scan(&d.oid, &d.tenant)
	if err != nil {
		return nil, err
	}
	d.grants, err = collect[databaseGrant](ctx, s, `SELECT coalesce(rolname::text, ''), privilege_type, is_grantable
		FROM pg_database d, aclexplode(coalesce(datacl, acldefault('d', datdba))) LEFT JOIN pg_roles r ON r.oid = grantee
		WHERE d.oid = $1`, d.oid)
	if err != nil {
		return nil, err
	}
	d.settings, err = collect[databaseSetting](ctx, s, `SELECT coalesce(rolname::text, ''), lower(option_name), option_value
		FROM pg_db_role_setting LEFT JOIN pg_roles r ON r.oid = setrole, pg_options_to_table(setconfig) WHERE setdatabase = $1`, d.oid)
	return d, err
}

func roleOr(all, role string) string {
	if role == "" {
		return all
	}
	return identifier(role)
}

// writeProperties replaces those of a database, leaving out what is for a role that no longer exists.
func (s *Session) writeProperties(ctx context.Context, name string, want *databaseProperties, roles map[string]liveRole) error {
	have, err := s.readProperties(ctx, name)
	if err != nil {
		return err
	} else if have == nil {
		return errors.New("database " + name + " is gone")
	}
	var statements []string
	add := func(words ...string) { statements = append(statements, strings.Join(words, " ")) }
	exists := func(role string) bool { return role == "" || roles[role].Name != "" }
	database := identifier(name)
	for _, grant := range have.grants {
		add("REVOKE ALL ON DATABASE", database, "FROM", roleOr("PUBLIC", grant.Role), "CASCADE")
	}
	for _, setting := range have.settings {
		add("ALTER ROLE", roleOr("ALL", setting.Role), "IN DATABASE", database, "RESET ALL")
	}
	add("ALTER DATABASE", database, "OWNER TO", identifier(want.Owner))
	add("ALTER DATABASE", database, "ALLOW_CONNECTIONS true IS_TEMPLATE", strconv.FormatBool(want.Template),
		"CONNECTION LIMIT", strconv.Itoa(int(want.ConnectionLimit)))
	for _, grant := range want.grants {
		option := ""
		if grant.Grantable {
			option = "WITH GRANT OPTION"
		}
		if exists(grant.Role) {
			add("GRANT", grant.Privilege, "ON DATABASE", database, "TO", roleOr("PUBLIC", grant.Role), option)
		}
	}
	if err := s.execFormat(ctx, `%s; COMMENT ON DATABASE %I IS %L`, strings.Join(statements, "; "), name, want.Comment); err != nil {
		return err
	}
	for _, setting := range want.settings {
		if !exists(setting.Role) {
			continue
		}
		format := strings.ReplaceAll(storeSetting("ROLE", setting.Name), "%1$I", "%1$s")
		if err := s.execFormat(ctx, format, roleOr("ALL", setting.Role)+" IN DATABASE "+database, setting.Name, setting.Value); err != nil {
			return err
		}
	}
	return nil
}

// tenantRoleSuffix matches what follows the name of a tenant's database in the names of its roles, present or future.
var tenantRoleSuffix = regexp.MustCompile(`^_(owner|reader|(ro_)?[0-9]+)$`)

func (p Partial) checkDatabaseNames(ctx context.Context, s *Session, d Destination) error {
	for _, name := range []string{p.CopyName, p.FromCopy} {
		if isReservedDatabase(name) {
			return refusePartial("the name %s is reserved. Choose another", name)
		}
	}
	if p.Replace && isReservedDatabase(p.Database) {
		return refusePartial("database %s is Howdah's own, and cannot be replaced. Restore it under another name, or restore one table", p.Database)
	}
	var taken, halfDropped bool
	var consumers []string
	err := s.conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_database WHERE datname = $2),
			EXISTS (SELECT FROM pg_database WHERE datname = $1 AND datconnlimit = -2),
			ARRAY(SELECT 'subscription ' || subname FROM pg_subscription JOIN pg_database d ON d.oid = subdbid WHERE datname = $1 AND subenabled
				UNION ALL SELECT 'replication slot ' || slot_name FROM pg_replication_slots WHERE database = $1
				UNION ALL SELECT 'prepared transaction ' || gid FROM pg_prepared_xacts WHERE database = $1)`,
		p.Database, p.CopyName).Scan(&taken, &halfDropped, &consumers)
	switch {
	case err != nil:
		return err
	case taken && p.CopyName == p.Database:
		return refusePartial("database %s exists. Choose another name, or replace it", p.Database)
	case taken:
		return refusePartial("database %s exists. Choose another name", p.CopyName)
	case p.Replace && halfDropped:
		return refusePartial("an interrupted DROP DATABASE has left %s invalid. Drop it again first", p.Database)
	case p.Replace && len(consumers) > 0:
		return refusePartial("%s would stay with the database that is replaced. Disable a subscription, drop a slot and end a "+
			"transaction first, or restore beside the original", NameSome(consumers))
	}
	if d.database != nil {
		if err := p.checkTenantsCopy(d.database, d.roles); err != nil {
			return err
		}
	}
	if p.FromCopy == "" {
		return nil
	}
	from, err := s.readProperties(ctx, p.FromCopy)
	switch {
	case err != nil:
		return err
	case from == nil, p.Tenant != "" && from.tenant != p.Tenant:
		return refusePartial("there is no copy %s to swap in", p.FromCopy)
	case p.FromCopy == p.Database, d.database != nil && from.tenant != d.database.tenant, from.tenant != "" && from.tenantGroup() != p.Database:
		return refusePartial("%s is not a copy of %s", p.FromCopy, p.Database)
	}
	return nil
}

// checkTenantsCopy makes sure that a tenant's copy can have a role of its name, by which the access rules admit the tenant.
func (p Partial) checkTenantsCopy(d *databaseProperties, roles map[string]liveRole) error {
	role, exists := roles[p.CopyName]
	suffix, prefixed := strings.CutPrefix(p.CopyName, d.tenantGroup())
	if d.tenant != "" && (exists && role.Tenant != d.tenant || prefixed && tenantRoleSuffix.MatchString(suffix)) {
		return refusePartial("%s is the name of a role. Choose another name for the copy", p.CopyName)
	}
	return nil
}

// placeDatabase gives the result the owner, privileges and settings that the original has now, so that the same clients
// get in as before.
func (p Partial) placeDatabase(ctx context.Context, d Destination, extract *Extract) (placed Placed, _ error) {
	incoming, properties := p.FromCopy, d.database
	if extract != nil {
		incoming = p.Staging
		if properties == nil {
			properties = extract.database
		}
	}
	final := p.CopyName
	if p.Replace {
		final = p.Database
	}
	if !p.Replace || d.database != nil {
		placed.CopyName = p.CopyName
	}
	err := p.session(ctx, p.Live, adminDatabase, asSuperuser, func(s *Session) (err error) {
		if properties == nil {
			if properties, err = s.readProperties(ctx, incoming); err != nil || properties == nil {
				return errors.Join(err, errors.New("reading database "+incoming))
			}
		}
		defer p.endSessionsBlocking(ctx, s.conn.PgConn().PID())()
		return pgx.BeginFunc(ctx, s.conn, func(pgx.Tx) error {
			if err := s.writeProperties(ctx, incoming, properties, d.roles); err != nil {
				return err
			}
			if err := s.addMark(ctx, incoming, p.Mark); err != nil {
				return err
			}
			if p.Replace && d.database != nil {
				if err := s.execFormat(ctx, `ALTER DATABASE %I RENAME TO %I`, p.Database, p.CopyName); err != nil {
					return err
				}
			}
			if err := s.execFormat(ctx, `ALTER DATABASE %I RENAME TO %I`, incoming, final); err != nil {
				return err
			}
			if properties.tenant == "" {
				return nil
			}
			return s.admitTenant(ctx, properties, placed.CopyName, d.roles)
		})
	})
	return placed, err
}

// endSessionsBlocking ends the sessions in each database that a backend is renaming, until stop is called. The renaming
// holds a lock that keeps new sessions out, so no database is ever left closed if the restore dies here.
func (p Partial) endSessionsBlocking(ctx context.Context, pid uint32) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		err := p.session(ctx, p.Live, adminDatabase, asSuperuser, func(s *Session) error {
			for {
				err := s.exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datid IN (SELECT objid FROM pg_locks
					WHERE pid = $1 AND classid = 'pg_database'::regclass AND mode = 'AccessExclusiveLock' AND granted)`, pid)
				if err != nil {
					return err
				}
				time.Sleep(20 * time.Millisecond)
			}
		})
		if ctx.Err() == nil {
			p.Live.Log.Warn("Cannot end the sessions in a database that is being renamed", "err", err)
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// EndSessionsIn waits until a standby has a database of that name, and ends the sessions in it.
func (in Instance) EndSessionsIn(ctx context.Context, database string) error {
	s, err := in.Connect(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	_, err = poll(ctx, forever, func(ctx context.Context) (replayed bool, err error) {
		err = s.conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)`, database).Scan(&replayed)
		return replayed, err
	})
	if err != nil {
		return err
	}
	return s.EndClientsOf(ctx, []string{database})
}
