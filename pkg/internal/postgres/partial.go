package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// Partial is one attempt to restore one database or table into a running server. Its steps are Check, Extract from a
// scratch server, Load under a staging name, and Place. Only Place changes what clients see, in one transaction.
//
// A tenant's SQL, such as the expression of an index, runs only in sessions that log in as a role without privileges.
// SET ROLE would not do, since that SQL could reset it.
type Partial struct {
	agentapi.PartialRestore
	// Live is the cluster's primary.
	Live Instance
	// Staging names this attempt's role, and the database or schema that it loads.
	Staging string
	// Jobs is how many sessions dump and load at once.
	Jobs int
}

// Destination is what Check has found on the primary.
type Destination struct {
	// Done is set if the restore has taken effect before. Nothing else is set then.
	Done bool
	// Bytes is the size of the database, if it exists.
	Bytes int64

	// database is nil if there is none of that name.
	database *databaseProperties
	// extensions are those that it has now.
	extensions []string
	roles      map[string]liveRole
}

type liveRole struct {
	Name      string
	Superuser bool
	// Tenant is the ID in its mark, if it is a tenant's.
	Tenant string
}

// tenantOfRole is an SQL expression of a row r of pg_roles.
const tenantOfRole = `coalesce(substring(shobj_description(r.oid, 'pg_authid') FROM '^` + tenantMark + `([^\n]*)'), '')`

func refusePartial(format string, args ...any) error {
	return &agentapi.PartialFailure{Kind: agentapi.PartialRefused, Message: fmt.Sprintf(format, args...)}
}

// refusalOr turns an error that another attempt would meet again into a refusal.
func refusalOr(err error, doing string) error {
	if _, connecting := errors.AsType[*pgconn.ConnectError](err); connecting {
		return err
	}
	refusal, err := refusalIn(err)
	if refusal != "" {
		return refusePartial("%s: %s", doing, refusal)
	}
	return err
}

// Through is the same server, as reached through a socket in another directory.
func (in Instance) Through(dir string) (Instance, net.Listener, error) {
	in.RunDir = dir
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return in, nil, err
	}
	listener, err := net.Listen("unix", in.socketIn(dir))
	return in, listener, err
}

// DialSocket connects to the server's socket, where any role logs in without a password.
func (in Instance) DialSocket(ctx context.Context) (net.Conn, error) {
	return (&net.Dialer{}).DialContext(ctx, "unix", in.socketIn(in.RunDir))
}

// login is who a restore's session logs in as.
type login struct {
	user string
	// role, unless it is empty, owns what the session creates.
	role string
}

var asSuperuser = login{user: Superuser}

func (l login) settings(in Instance) Settings {
	if l == asSuperuser {
		return in.sessionSettings(privileged)
	}
	return in.sessionSettings(unprivileged)
}

// session calls work in a session that DropStaging can find by its application name.
func (p Partial) session(ctx context.Context, in Instance, database string, as login, work func(*Session) error) error {
	config, err := in.localConfig(adminDatabase)
	if err != nil {
		return err
	}
	config.Database, config.User, config.RuntimeParams = database, as.user, as.settings(in)
	maps.Copy(config.RuntimeParams, Settings{"application_name": p.Staging, "client_encoding": "UTF8", "lock_timeout": "10s"})
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	s := &Session{conn: conn}
	defer s.Close()
	return work(s)
}

func isReservedDatabase(name string) bool {
	return slices.Contains([]string{adminDatabase, "template0", "template1"}, name) || strings.HasPrefix(name, ownPrefix)
}

// Check refuses what can be seen to fail without reading a backup. It changes nothing.
func (p Partial) Check(ctx context.Context) (d Destination, err error) {
	err = p.session(ctx, p.Live, adminDatabase, asSuperuser, func(s *Session) error {
		if d.Done, err = s.hasMark(ctx, p.PartialRestore); err != nil || d.Done {
			return err
		}
		roles, err := collect[liveRole](ctx, s, `SELECT rolname::text, rolsuper, `+tenantOfRole+` FROM pg_roles r`)
		if err != nil {
			return err
		}
		d.roles = map[string]liveRole{}
		for _, role := range roles {
			d.roles[role.Name] = role
		}
		if d.database, err = s.readProperties(ctx, p.Database); err != nil {
			return err
		}
		if d.database != nil && p.Tenant != "" && d.database.tenant != p.Tenant {
			return refusePartial("database %s is not this tenant's", p.Database)
		}
		if p.Table == "" {
			return p.checkDatabaseNames(ctx, s, d)
		}
		return nil
	})
	switch {
	case err != nil || d.Done:
		return d, err
	case d.database == nil && p.Table != "":
		return d, refusePartial("database %s does not exist, so there is nowhere to put the table. Restore the whole database", p.Database)
	case d.database == nil || !d.database.Admits && p.Table == "":
		return d, nil
	}
	return d, p.session(ctx, p.Live, p.Database, asSuperuser, func(s *Session) error {
		err := s.conn.QueryRow(ctx, `SELECT pg_database_size(current_database()), ARRAY(SELECT extname::text FROM pg_extension)`).
			Scan(&d.Bytes, &d.extensions)
		if err != nil || p.Table == "" {
			return err
		}
		return p.checkTableNames(ctx, s)
	})
}

// Placed is the outcome of Place.
type Placed struct {
	// CopyName is empty if there was no original to replace.
	CopyName string
	Warnings []string
}

// Place gives what Load has staged its final name, or with FromCopy swaps that in and takes a nil extract. It returns
// once that would survive a failover.
func (p Partial) Place(ctx context.Context, extract *Extract) (Placed, error) {
	// The load may have taken hours.
	d, err := p.Check(ctx)
	switch {
	case err != nil:
		return Placed{}, err
	case d.Done:
		return Placed{}, errors.New("an earlier attempt has taken effect meanwhile")
	case p.Table == "":
		return p.placeDatabase(ctx, d, extract)
	case extract == nil:
		if err := p.createLoader(ctx, p.Live, d.database); err != nil {
			return Placed{}, err
		}
		return p.placeTable(ctx, d, nil)
	}
	return p.placeTable(ctx, d, extract.table)
}

// marksSetting is a setting of a database, which lists the last restores that took effect in it.
const (
	marksSetting = "howdah.restores"
	maxMarks     = 16
)

// DoneBefore reports whether the restore has taken effect.
func (in Instance) DoneBefore(ctx context.Context, restore agentapi.PartialRestore) (bool, error) {
	s, err := in.Connect(ctx)
	if err != nil {
		return false, err
	}
	defer s.Close()
	return s.hasMark(ctx, restore)
}

func (s *Session) hasMark(ctx context.Context, restore agentapi.PartialRestore) (bool, error) {
	database := restore.Database
	if restore.Table == "" && !restore.Replace {
		database = restore.CopyName
	}
	marks, err := s.readMarks(ctx, database)
	return slices.Contains(marks, restore.Mark), err
}

func (s *Session) readMarks(ctx context.Context, database string) ([]string, error) {
	var stored []string
	err := s.conn.QueryRow(ctx, `SELECT (SELECT setconfig FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase
		WHERE datname = $1 AND setrole = 0)`, database).Scan(&stored)
	return strings.Fields(storedSettings(stored)[marksSetting]), err
}

// addMark also has the transaction wait for the synchronous standbys.
func (s *Session) addMark(ctx context.Context, database, mark string) error {
	marks, err := s.readMarks(ctx, database)
	if err != nil {
		return err
	}
	marks = append(marks[max(0, len(marks)-maxMarks+1):], mark)
	return s.execFormat(ctx, `SET LOCAL synchronous_commit = on; ALTER DATABASE %I SET %I = %L`,
		database, marksSetting, strings.Join(marks, " "))
}
