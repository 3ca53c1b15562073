package pgimport

import (
	"context"
	"fmt"

	"github.com/howdah-operator/howdah/pkg/internal/pgsession"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// withLoader calls load with the Import that may run a database's own code. Even DDL can do that. REFRESH and ANALYZE need no
// such care, since PostgreSQL runs them as the relation's owner, who cannot then reset the role.
func (im Import) withLoader(ctx context.Context, source *session, database string, load func(Import) error) error {
	if !im.Isolated {
		return load(im)
	}
	return im.DB.AsTrustedUser(ctx, database, func(user string) error {
		if user == postgres.Superuser {
			return load(im)
		}
		if err := im.createGuardedExtensions(ctx, source, database); err != nil {
			return err
		}
		im.DB = im.DB.RestoringAs(user)
		im.user = user
		if err := load(im); err != nil {
			return fmt.Errorf("loading it with only its tenant's privileges: %w", err)
		}
		return nil
	})
}

// createGuardedExtensions creates those that a superuser has made for a tenant, while none of the tenant's code exists. Howdah's
// library then skips what the dump says of them.
func (im Import) createGuardedExtensions(ctx context.Context, source *session, database string) error {
	type extension struct{ Name, Schema string }
	extensions, err := pgsession.Collect[extension](ctx, source.Conn, `SELECT extname::text, nspname::text
		FROM pg_extension x JOIN pg_namespace n ON n.oid = extnamespace JOIN pg_roles r ON r.oid = extowner
		WHERE rolsuper AND x.oid >= 16384 ORDER BY x.oid`)
	if err != nil {
		return err
	}
	err = im.withLocal(ctx, database, func(local *session) error {
		for _, e := range extensions {
			err := local.ExecGenerated(ctx, `SELECT format('CREATE SCHEMA %1$I; GRANT USAGE ON SCHEMA %1$I TO PUBLIC', $1::text)
				WHERE NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1::name)`, e.Schema)
			if err == nil {
				err = local.ExecFormat(ctx, `CREATE EXTENSION IF NOT EXISTS %I SCHEMA %I CASCADE`, e.Name, e.Schema)
			}
			if err != nil {
				return fmt.Errorf("extension %s: %w", e.Name, err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return im.DB.DisableRemoteAccess(ctx, database)
}

func (im Import) analyze(ctx context.Context, local *session) error {
	if !im.Isolated {
		return local.Exec(ctx, `ANALYZE`)
	}
	// ANALYZE of a table covers its partitions, and would read those that are foreign, as it would foreign children.
	return local.ExecGenerated(ctx, `WITH RECURSIVE partly_foreign (oid) AS (
			SELECT ftrelid FROM pg_foreign_table UNION SELECT inhparent FROM pg_inherits JOIN partly_foreign ON inhrelid = oid)
		SELECT format('ANALYZE %s', oid::regclass) FROM pg_class c
		WHERE relkind IN ('r', 'p') AND oid NOT IN (TABLE partly_foreign) AND (NOT relispartition
			OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid AND inhparent IN (TABLE partly_foreign)))`)
}
