package pgpartial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// ErrBusy is an attempt that still has a session on the primary.
var ErrBusy = errors.New("one of its sessions does not end")

// dropBudget is how long DropLeftovers goes on to further names. A tenant can make each of its own wait for a lock.
const dropBudget = 30 * time.Second

// DropLeftovers drops what restores have staged, newest first, except under the names to keep. It says why any could not
// be dropped.
func DropLeftovers(ctx context.Context, in postgres.Instance, keep []string) (failures map[string]error, _ error) {
	var names []string
	err := Attempt{}.withSession(ctx, in, adminDatabase, asSuperuser, func(s *session) (err error) {
		names, err = s.Texts(ctx, `SELECT rolname::text FROM pg_roles WHERE rolname ~ $1 AND rolvaliduntil = '-infinity' ORDER BY oid DESC`,
			"^"+naming.RestoreStagingPrefix+"[0-9a-f]{16}$")
		return err
	})
	if err != nil {
		return nil, err
	}
	failures = map[string]error{}
	began := time.Now()
	for _, name := range names {
		if slices.Contains(keep, name) {
			continue
		}
		a := Attempt{Live: in, Staging: name}
		if err := a.endSessions(ctx); errors.Is(err, ErrBusy) {
			failures[name] = err
		} else if err != nil {
			return nil, err
		} else if time.Since(began) > dropBudget {
			failures[name] = errors.New("others have taken up the time")
		} else if err := a.dropStaged(ctx); err != nil {
			failures[name] = err
		}
	}
	return failures, nil
}

// DropStaging drops this attempt's staging database or schema, if Place has not taken it, and then its role. It can be
// repeated.
func (a Attempt) DropStaging(ctx context.Context) error {
	if err := a.endSessions(ctx); err != nil {
		return err
	}
	return a.dropStaged(ctx)
}

func (a Attempt) endSessions(ctx context.Context) error {
	const ofAttempt = ` FROM pg_stat_activity
		WHERE pid <> pg_backend_pid() AND (usename = $1::name OR usename = $2::name AND application_name = $1::name)`
	return Attempt{}.withSession(ctx, a.Live, adminDatabase, asSuperuser, func(s *session) error {
		if err := s.Exec(ctx, `SELECT pg_terminate_backend(pid, 5000)`+ofAttempt, a.Staging, postgres.Superuser); err != nil {
			return err
		}
		left, err := s.Texts(ctx, `SELECT pid::text`+ofAttempt, a.Staging, postgres.Superuser)
		if len(left) > 0 {
			return ErrBusy
		}
		return err
	})
}

func (a Attempt) dropStaged(ctx context.Context) error {
	// A loader can come to own something, or be granted something, in any database that its tenant can reach.
	var databases []string
	err := a.withSession(ctx, a.Live, adminDatabase, asSuperuser, func(s *session) (err error) {
		err = s.ExecGenerated(ctx, `SELECT format('ALTER ROLE %I NOLOGIN', rolname) FROM pg_roles WHERE rolname = $1 AND rolcanlogin`, a.Staging)
		if err != nil {
			return err
		}
		if err := s.ExecGenerated(ctx, postgres.DropDatabase, a.Staging); err != nil {
			return err
		}
		databases, err = s.Texts(ctx, `SELECT datname::text FROM pg_database d, pg_roles r WHERE rolname = $1 AND datconnlimit <> -2
			AND (datname::text IN ($2, shobj_description(r.oid, 'pg_authid'))
				OR d.oid IN (SELECT dbid FROM pg_shdepend WHERE refclassid = 'pg_authid'::regclass AND refobjid = r.oid))`,
			a.Staging, adminDatabase)
		return err
	})
	if err != nil || len(databases) == 0 {
		return err
	}
	for _, database := range databases {
		err := a.withSession(ctx, a.Live, database, asSuperuser, func(s *session) error {
			return s.ExecGenerated(ctx, `SELECT format('DROP SCHEMA IF EXISTS %1$I CASCADE; REASSIGN OWNED BY %1$I TO %2$I; DROP OWNED BY %1$I',
				$1::text, pg_get_userbyid(datdba)) FROM pg_database WHERE datname = current_database()`, a.Staging)
		})
		if err != nil {
			return fmt.Errorf("in database %s: %w", database, err)
		}
	}
	return a.withSession(ctx, a.Live, adminDatabase, asSuperuser, func(s *session) error {
		return s.ExecFormat(ctx, `DROP ROLE IF EXISTS %I`, a.Staging)
	})
}
