// Package pgpartial has the SQL that restores one database or table into a running server. It knows nothing of Kubernetes
// or of backups.
package pgpartial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/pgsession"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Attempt is one attempt to restore one database or table into a running server. Its steps are Check, Extract from a
// scratch server, Load under a staging name, and Place. Only Place changes what clients see, in one transaction.
//
// A tenant's SQL, such as the expression of an index, runs only in sessions that log in as a role without privileges.
// SET ROLE would not do, since that SQL could reset it.
type Attempt struct {
	agentapi.PartialRestore
	// Live is the cluster's primary.
	Live postgres.Instance
	// Staging names this attempt's role, and the database or schema that it loads.
	Staging string
	// Jobs is how many sessions dump and load at once.
	Jobs int
}

// Destination is what Check has found on the primary.
type Destination struct {
	// Done is set if the restore has taken effect before. Nothing else is set then.
	Done *agentapi.PartialEffect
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
	Tenant, TenantUID string
}

func refuse(format string, args ...any) error {
	return &agentapi.PartialFailure{Kind: agentapi.PartialRefused, Message: fmt.Sprintf(format, args...)}
}

// refusalOr turns an error that another attempt would meet again into a refusal.
func refusalOr(err error, doing string) error {
	if _, connecting := errors.AsType[*pgconn.ConnectError](err); connecting {
		return err
	}
	refusal, err := postgres.RefusalIn(err)
	if refusal != "" {
		return refuse("%s: %s", doing, refusal)
	}
	return err
}

func isReservedDatabase(name string) bool {
	return slices.Contains([]string{adminDatabase, "template0", "template1"}, name) || postgres.IsOwnRole(name)
}

// Check refuses what can be seen to fail without reading a backup. It changes nothing.
func (a Attempt) Check(ctx context.Context) (d Destination, err error) {
	if d.Done, err = a.Effect(ctx); err != nil || d.Done != nil {
		return d, err
	}
	err = a.withSession(ctx, a.Live, adminDatabase, asSuperuser, func(s *session) error {
		roles, err := pgsession.Collect[liveRole](ctx, s.Conn,
			`SELECT rolname::text, rolsuper, `+postgres.TenantOfRole+`, `+postgres.TenantUIDOfRole+` FROM pg_roles r`)
		if err != nil {
			return err
		}
		d.roles = map[string]liveRole{}
		for _, role := range roles {
			d.roles[role.Name] = role
		}
		if d.database, err = s.readProperties(ctx, a.Database); err != nil {
			return err
		}
		if d.database != nil && a.Tenant != "" && d.database.tenant != a.Tenant {
			return refuse("database %s is not this tenant's", a.Database)
		}
		if a.Table == "" {
			return a.checkDatabaseNames(ctx, s, d)
		}
		return nil
	})
	switch {
	case err != nil:
		return d, err
	case d.database == nil && a.Table != "":
		return d, refuse("database %s does not exist, so there is nowhere to put the table. Restore the whole database", a.Database)
	case d.database == nil || !d.database.Admits && a.Table == "":
		return d, nil
	}
	return d, a.withSession(ctx, a.Live, a.Database, asSuperuser, func(s *session) error {
		err := s.Conn.QueryRow(ctx, `SELECT pg_database_size(current_database()), ARRAY(SELECT extname::text FROM pg_extension)`).
			Scan(&d.Bytes, &d.extensions)
		if err != nil || a.Table == "" {
			return err
		}
		return a.checkTableNames(ctx, s)
	})
}

// Place gives what Load has staged its final name, or with FromCopy swaps that in and takes a nil extract. It returns
// once that would survive a failover.
func (a Attempt) Place(ctx context.Context, extract *Extract) (warnings []string, _ error) {
	// The load may have taken hours.
	d, err := a.Check(ctx)
	if err != nil {
		return nil, err
	}
	if d.Done != nil {
		return nil, errors.New("an earlier attempt has taken effect meanwhile")
	}
	if extract == nil {
		if err := a.createLoader(ctx, a.Live, cmp.Or(d.database, &databaseProperties{})); err != nil {
			return nil, err
		}
	}
	switch {
	case a.Table == "":
		return nil, a.placeDatabase(ctx, d, extract)
	case extract == nil:
		return a.placeTable(ctx, d, a.Schema, a.FromCopy, &extractedTable{})
	}
	return a.placeTable(ctx, d, a.Staging, a.Table, extract.table)
}

// marksSetting is a setting of a database, which lists the last restores that took effect in it.
const (
	marksSetting = "howdah.restores"
	maxMarks     = 100
)

// Effect is nil unless this attempt or another of the same restore has taken effect, in a way that would survive a failover.
func (a Attempt) Effect(ctx context.Context) (*agentapi.PartialEffect, error) {
	marked := a.Database
	if a.Table == "" && !a.Replace {
		marked = a.CopyName
	}
	var done, kept bool
	err := a.withSession(ctx, a.Live, adminDatabase, asSuperuser, func(s *session) error {
		marks, err := s.readMarks(ctx, marked)
		if done = slices.Contains(marks, a.Mark); !done {
			return err
		}
		// A session that was ended while its commit waited for the standbys leaves a mark that they may lack.
		if err := s.Exec(ctx, postgres.AwaitStandbys); err != nil || a.Table != "" {
			return err
		}
		return s.Conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)`, a.CopyName).Scan(&kept)
	})
	if err != nil || !done {
		return nil, err
	}
	if a.Table != "" {
		err = a.withSession(ctx, a.Live, a.Database, asSuperuser, func(s *session) (err error) {
			_, kept, err = s.findTable(ctx, a.Schema, a.CopyName)
			return err
		})
	}
	// A tenant can close its own database, and must not hold up the answers about other restores that way.
	if _, closed := postgres.RefusedLogin(err); err != nil && !closed {
		return nil, err
	}
	if !kept {
		return &agentapi.PartialEffect{}, nil
	}
	return &agentapi.PartialEffect{CopyName: a.CopyName}, nil
}

func (s *session) readMarks(ctx context.Context, database string) ([]string, error) {
	return s.Texts(ctx, `SELECT string_to_table(option_value, ' ')
		FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase, pg_options_to_table(setconfig)
		WHERE datname = $1 AND setrole = 0 AND option_name = $2`, database, marksSetting)
}

// addMark also has the transaction wait for the synchronous standbys.
func (s *session) addMark(ctx context.Context, database, mark string) error {
	marks, err := s.readMarks(ctx, database)
	if err != nil {
		return err
	}
	marks = append(marks[max(0, len(marks)-maxMarks+1):], mark)
	return s.ExecFormat(ctx, `SET LOCAL synchronous_commit = on; ALTER DATABASE %I SET %I = %L`,
		database, marksSetting, strings.Join(marks, " "))
}
