package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// ScriptError is the failure of one of the user's scripts on a copy. Its text quotes no data.
type ScriptError struct{ Err error }

func (e *ScriptError) Error() string { return e.Err.Error() }
func (e *ScriptError) Unwrap() error { return e.Err }

// refreshViews refreshes a database's populated materialized views, each after those that it reads. It empties
// one that fails as LacksRemoteAccess describes.
const refreshViews = `DO $$DECLARE stale regclass; BEGIN
	FOR stale IN WITH RECURSIVE reads (view, used) AS (
			SELECT oid, oid FROM pg_class WHERE relkind = 'm' AND relispopulated AND pg_has_role(relowner, 'USAGE')
			UNION SELECT view, refobjid FROM reads JOIN pg_rewrite r ON ev_class = used
				JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid AND refclassid = 'pg_class'::regclass)
		SELECT view FROM reads GROUP BY view ORDER BY count(*), view
	LOOP
		BEGIN
			EXECUTE 'REFRESH MATERIALIZED VIEW ' || stale::text;
		EXCEPTION WHEN feature_not_supported OR undefined_object OR object_not_in_prerequisite_state THEN
			EXECUTE 'REFRESH MATERIALIZED VIEW ' || stale::text || ' WITH NO DATA';
		END;
	END LOOP;
END$$`

// RunScripts runs the user's scripts on a copy that no client can reach. It stops at the first that fails.
func (in Instance) RunScripts(ctx context.Context, scripts []agentapi.Script) error {
	for _, script := range scripts {
		err := in.AsTrustedUser(ctx, script.Database, func(user string) error { return in.runScript(ctx, user, script) })
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, errNoScriptDatabase):
			return &ScriptError{fmt.Errorf("%s is for database %q, which the copy does not have", script.Field, script.Database)}
		case err != nil:
			return &ScriptError{fmt.Errorf("%s: %w", script.Field, err)}
		}
	}
	return nil
}

// RefreshViews takes the rows from before the scripts out of the materialized views of their databases. It must come after
// Detach, since a view may read another server.
func (in Instance) RefreshViews(ctx context.Context, after []agentapi.Script) error {
	done := map[string]bool{}
	for _, script := range after {
		if done[script.Database] {
			continue
		}
		done[script.Database] = true
		refresh := agentapi.Script{Database: script.Database, SQL: []string{refreshViews}}
		err := in.AsTrustedUser(ctx, script.Database, func(user string) error { return in.runScript(ctx, user, refresh) })
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil && !errors.Is(err, errNoScriptDatabase) { // a later script may have dropped it
			return &ScriptError{fmt.Errorf("the refresh of the materialized views in database %q: %w", script.Database, err)}
		}
	}
	return nil
}
