package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

const userTemplate = "template1"

// libraryParameters say which libraries a server loads, and where it finds them and their extensions.
var libraryParameters = []string{"shared_preload_libraries", "dynamic_library_path", "extension_control_path"}

// settings are those of the server that runs the user's SQL, which may create an extension that must be preloaded.
func (o InitdbOptions) settings() Settings {
	settings := Settings{"timezone": "UTC", "log_timezone": "UTC"}
	if len(o.Scripts)+len(o.SQL) == 0 {
		return settings
	}
	for name, value := range o.Parameters {
		if slices.Contains(libraryParameters, name) || strings.Contains(name, ".") {
			settings[name] = value
		}
	}
	return settings
}

// populate creates the catalog's roles and databases, and runs the user's SQL. The databases wait for the first scripts
// that do not need them, so that they get what those put into template1.
func (in Instance) populate(ctx context.Context, options InitdbOptions) error {
	catalog, scripts := options.Catalog, options.Scripts
	early := slices.IndexFunc(scripts, func(s agentapi.Script) bool { return s.Database != adminDatabase && s.Database != userTemplate })
	if early < 0 {
		early = len(scripts)
	}
	if early > 0 {
		if err := in.Ensure(ctx, Catalog{ReplicationPassword: catalog.ReplicationPassword, Roles: catalog.Roles}); err != nil {
			return err
		}
		if err := in.runScripts(ctx, scripts[:early], 0); err != nil {
			return err
		}
		catalog.Template = userTemplate
	}
	failures, err := in.Converge(ctx, catalog)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(scripts[:early], func(s agentapi.Script) bool { return s.Database == userTemplate }) {
		if err := in.requireDatabases(ctx, failures); err != nil {
			return err
		}
	}
	if err := in.runScripts(ctx, scripts[early:], early); err != nil || len(options.SQL) == 0 {
		return err
	}
	last := agentapi.Script{Database: adminDatabase, SQL: options.SQL}
	if len(catalog.Databases) > 0 {
		last.Database = catalog.Databases[0].Name
	}
	return in.runScript(ctx, Superuser, last)
}

// requireDatabases fails if one could not be created. It would be later, but without what the scripts put into template1.
func (in Instance) requireDatabases(ctx context.Context, failures []agentapi.CatalogFailure) error {
	session, err := in.connectCatalog(ctx, adminDatabase)
	if err != nil {
		return err
	}
	defer session.Close()
	for _, failure := range failures {
		if failure.Database == "" {
			continue
		}
		var exists bool
		err := session.conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)`, failure.Database).Scan(&exists)
		if err != nil {
			return err
		}
		if !exists {
			return fmt.Errorf("database %q cannot be created from %s: %s", failure.Database, userTemplate, failure.Cause)
		}
	}
	return nil
}

// runScripts takes the index that the first script has in the spec.
func (in Instance) runScripts(ctx context.Context, scripts []agentapi.Script, first int) error {
	for i, script := range scripts {
		if err := in.runScript(ctx, Superuser, script); err != nil {
			return fmt.Errorf("scripts[%d]: %w", first+i, err)
		}
	}
	return nil
}

var errNoScriptDatabase = errors.New("does not exist")

func (in Instance) runScript(ctx context.Context, user string, script agentapi.Script) error {
	config, err := in.ConfigOf(user, script.Database)
	if err != nil {
		return err
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	delete(config.RuntimeParams, "search_path")    // the user's tables belong in the user's schema
	delete(config.RuntimeParams, "event_triggers") // and the user's event triggers should fire
	// Only a prepared transaction in a restored database could hold a lock, and nobody would ever end that.
	config.RuntimeParams["lock_timeout"] = "1min"
	session, err := connect(ctx, config)
	if hasCode(err, codeNoSuchDatabase) {
		return fmt.Errorf("database %q %w. List it under spec.databases, with an owner that exists, or create it "+
			"in an earlier script", script.Database, errNoScriptDatabase)
	} else if err != nil {
		return err
	}
	defer session.Close()
	for i, sql := range script.SQL {
		if err := session.conn.PgConn().Exec(ctx, sql).Close(); err != nil {
			return scriptError(i, sql, err)
		}
	}
	if session.conn.PgConn().TxStatus() != 'I' {
		return errors.New("sql leaves a transaction open, whose work would be lost. Add COMMIT")
	}
	return nil
}

// scriptError goes into status, and so leaves out PostgreSQL's message, which can quote the script's literals.
func scriptError(index int, sql string, err error) error {
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	if !answered {
		return fmt.Errorf("sql[%d]: %w", index, err)
	}
	where := ""
	if refusal.Position > 0 {
		where = fmt.Sprintf(" at character %d", refusal.Position)
	}
	if characters := []rune(sql); refusal.Position > 0 && int(refusal.Position) <= len(characters) && strings.Contains(sql, "\n") {
		where += fmt.Sprintf(", on line %d", 1+strings.Count(string(characters[:refusal.Position-1]), "\n"))
	}
	return fmt.Errorf("sql[%d] fails%s (SQLSTATE %s; the member's log has the message)", index, where, refusal.Code)
}
