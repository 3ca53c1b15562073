package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Task is a subscription or a scheduled job: something that a server does to other systems on its own. A copy of the
// database would do it a second time, or in the original's place. Its fields are stored on volumes, and are never
// renamed.
type Task struct {
	Kind TaskKind `json:"kind"`
	// DatabaseID and ID stay the same when the task is renamed.
	DatabaseID uint32 `json:"databaseID"`
	ID         int64  `json:"id"`
	// Database is quoted as an identifier, and Name as the statement that enables the task needs it.
	Database string `json:"database"`
	Name     string `json:"name"`
}

// TaskKind is what runs a task.
type TaskKind string

// The kinds of task. All but the first are the names of extensions.
const (
	TaskSubscription TaskKind = "subscription"
	TaskPglogical    TaskKind = "pglogical"
	TaskCron         TaskKind = "pg_cron"
)

// taskTable is where tasks of one kind are kept. The fields from enabled on are SQL expressions of a row.
type taskTable struct {
	kind                           TaskKind
	table                          string
	enabled, databaseID, id, label string
}

const thisDatabaseID = `(SELECT oid FROM pg_database WHERE datname = current_database())`

// subscriptions is a catalog that all databases share, so it also covers a database that accepts no connections.
func subscriptions() taskTable {
	return taskTable{TaskSubscription, "pg_subscription", "subenabled", "subdbid", "oid", "quote_ident(subname)"}
}

func extensionTasks() []taskTable {
	return []taskTable{
		{TaskPglogical, "pglogical.subscription", "sub_enabled", thisDatabaseID, "sub_id", "quote_literal(sub_name)"},
		{TaskCron, "cron.job", "active", thisDatabaseID, "jobid", "jobid::text"},
	}
}

// HoldsTasks reports whether an extension's table, named with its schema, is one that DisableTasks changes.
func HoldsTasks(table string) bool {
	return slices.ContainsFunc(extensionTasks(), func(t taskTable) bool { return t.table == table })
}

func (t taskTable) columns() string {
	return fmt.Sprintf(`'%s', %s, %s::int8, (SELECT quote_ident(datname) FROM pg_database d WHERE d.oid = %[2]s), %[4]s`,
		t.kind, t.databaseID, t.id, t.label)
}

// disabling returns the statement that disables all tasks. It writes to the table itself, since an extension's
// functions need its library, which the image may lack.
func (t taskTable) disabling() string {
	return fmt.Sprintf(`WITH changed AS (UPDATE %s SET %s = false WHERE %[2]s RETURNING %s) SELECT * FROM changed ORDER BY 2, 3`,
		t.table, t.enabled, t.columns())
}

func (t taskTable) listingDisabled() string {
	return fmt.Sprintf(`SELECT %s FROM %s WHERE NOT %s ORDER BY 2, 3`, t.columns(), t.table, t.enabled)
}

// DisableTasks disables every task of a server that runs no background workers, and returns those that were enabled.
// libraries is the shared_preload_libraries of the original.
func (in Instance) DisableTasks(ctx context.Context, libraries string) ([]Task, error) {
	if err := in.RepairLogins(ctx); err != nil {
		return nil, err
	}
	tasks, databases, err := in.querySubscriptions(ctx, taskTable.disabling)
	if err != nil {
		return nil, err
	}
	ranExtensionTasks := slices.ContainsFunc(extensionTasks(), func(t taskTable) bool { return strings.Contains(libraries, string(t.kind)) })
	for _, database := range databases {
		more, err := in.queryExtensionTasks(ctx, database.Name, taskTable.disabling)
		if err != nil && (ranExtensionTasks || ctx.Err() != nil) {
			return nil, fmt.Errorf("database %q: %w", database.Name, err)
		} else if err != nil {
			// The original had no such extension loaded, so one damaged database need not keep the others from being
			// restored.
			in.Log.Warn("Cannot look for scheduled jobs", "database", database.Name, "err", err)
		}
		tasks = append(tasks, more...)
	}
	return tasks, nil
}

// StillDisabled returns those of the tasks that exist and are disabled, under their present names.
func (in Instance) StillDisabled(ctx context.Context, tasks []Task) ([]Task, error) {
	disabled, databases, err := in.querySubscriptions(ctx, taskTable.listingDisabled)
	if err != nil {
		return nil, err
	}
	for _, database := range databases {
		if !slices.ContainsFunc(tasks, func(t Task) bool { return t.DatabaseID == database.ID && t.Kind != TaskSubscription }) {
			continue
		}
		more, err := in.queryExtensionTasks(ctx, database.Name, taskTable.listingDisabled)
		if err != nil {
			return nil, fmt.Errorf("database %q: %w", database.Name, err)
		}
		disabled = append(disabled, more...)
	}
	asked := map[Task]bool{}
	for _, t := range tasks {
		asked[t.identity()] = true
	}
	return slices.DeleteFunc(disabled, func(t Task) bool { return !asked[t.identity()] }), nil
}

func (t Task) identity() Task { return Task{Kind: t.Kind, DatabaseID: t.DatabaseID, ID: t.ID} }

type taskDatabase struct {
	ID   uint32
	Name string
}

// querySubscriptions also lists the databases that take connections.
func (in Instance) querySubscriptions(ctx context.Context, query func(taskTable) string) ([]Task, []taskDatabase, error) {
	session, err := in.connectCatalog(ctx, adminDatabase)
	if err != nil {
		return nil, nil, err
	}
	defer session.Close()
	tasks, err := session.queryTasks(ctx, query(subscriptions()))
	if err != nil {
		return nil, nil, fmt.Errorf("pg_subscription: %w", err)
	}
	rows, _ := session.conn.Query(ctx, `SELECT oid, datname::text FROM pg_database WHERE datallowconn AND datconnlimit <> -2 ORDER BY 1`)
	databases, err := pgx.CollectRows(rows, pgx.RowToStructByPos[taskDatabase])
	return tasks, databases, err
}

func (in Instance) queryExtensionTasks(ctx context.Context, database string, query func(taskTable) string) ([]Task, error) {
	session, err := in.connectCatalog(ctx, database)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	// pg_cron's trigger loads its library, which refuses unless it was preloaded.
	if err := session.exec(ctx, `SET session_replication_role = replica`); err != nil {
		return nil, err
	}
	var tasks []Task
	for _, table := range extensionTasks() {
		// Without the extension, a table of that name is a user's.
		var installed bool
		err := session.conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_extension WHERE extname = $1)`, string(table.kind)).Scan(&installed)
		if err != nil {
			return tasks, err
		}
		if !installed {
			continue
		}
		more, err := session.queryTasks(ctx, query(table))
		if err != nil {
			return tasks, fmt.Errorf("%s: %w", table.table, err)
		}
		tasks = append(tasks, more...)
	}
	return tasks, nil
}

func (s catalogSession) queryTasks(ctx context.Context, query string) ([]Task, error) {
	rows, _ := s.conn.Query(ctx, query)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Task])
}
