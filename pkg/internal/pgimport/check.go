package pgimport

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/howdah-operator/howdah/pkg/internal/pgsession"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// oldestSource is the first version that writes floating-point numbers as the later ones do, which a comparison needs.
const oldestSource = 12

// maxFollowed leaves room in status for the name of every slot.
const maxFollowed = 64

// providerDatabases are a cloud provider's own.
var providerDatabases = []string{
	"rdsadmin", "cloudsqladmin", "alloydbadmin", "alloydbmetadata", "azure_maintenance", "azure_sys", "_aiven", "_dodb",
}

// Options say what to import, and into what.
type Options struct {
	// Databases is empty for all.
	Databases []string
	Follow    bool
	// Initdb has no SQL. Its locale, if it has one, replaces that of every database.
	Initdb postgres.InitdbOptions
	// Settings are those that the new server will run with.
	Settings postgres.Settings
	// RoomBytes is what the data may take here. It is zero if that is not known.
	RoomBytes int64
}

// Plan is an import that has passed its checks.
type Plan struct {
	Options
	databases []sourceDatabase
	// bytes is the size of all tables at the source. leastBytes is a low estimate of what they take here, with their indexes.
	bytes, leastBytes int64
	warnings          []string
}

// Names lists the databases that are imported.
func (p Plan) Names() []string { return databaseNames(p.databases) }

// Check changes nothing. Its error is a *Refusal if the source answers, and cannot be imported as it is.
func (im Import) Check(ctx context.Context, options Options) (plan Plan, _ error) {
	plan.Options = options
	source, err := im.connectAnySource(ctx, options.Databases)
	if err != nil {
		return plan, err
	}
	defer source.Close()
	refusal := &Refusal{}
	switch major, err := source.major(ctx); {
	case err != nil:
		return plan, err
	case major < oldestSource:
		refusal.add(fmt.Sprintf("it is PostgreSQL %d", major), fmt.Sprintf("upgrade it to %d or later, or move it with pg_dump", oldestSource))
		return plan, refusal
	case major > im.DB.Version.Major:
		refusal.add(fmt.Sprintf("it is PostgreSQL %d, which is later than this cluster's", major), "raise spec.version")
		return plan, refusal
	}
	if plan.databases, err = im.chooseDatabases(ctx, source, options.Databases, refusal); err != nil {
		return plan, err
	}
	if options.Follow && len(plan.databases) > 0 {
		if err := im.checkReplication(ctx, source, plan, refusal); err != nil {
			return plan, err
		}
	}
	for _, database := range plan.databases {
		if err := im.checkDatabase(ctx, database.Name, &plan, refusal); err != nil {
			return plan, inDatabase(database.Name, err)
		}
	}
	if err := source.checkPasswords(ctx, plan, refusal); err != nil {
		return plan, err
	}
	plan.checkRoom(refusal)
	return plan, refusal.orNil()
}

func (s *session) major(ctx context.Context) (major int, err error) {
	err = s.Conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::int / 10000`).Scan(&major)
	return major, err
}

// chooseDatabases leaves out those that it refuses.
func (im Import) chooseDatabases(ctx context.Context, source *session, wanted []string, refusal *Refusal) ([]sourceDatabase, error) {
	all, err := source.listDatabases(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range wanted {
		if !slices.Contains(databaseNames(all), name) {
			refusal.add("it lacks these databases", "correct spec.bootstrap.import.databases, which cannot name template0 or template1", name)
		}
	}
	var chosen []sourceDatabase
	for _, database := range all {
		byDefault := len(wanted) == 0
		switch {
		case byDefault && slices.Contains(providerDatabases, database.Name), !byDefault && !slices.Contains(wanted, database.Name):
			continue
		case !database.Admits:
			refusal.add("the role cannot connect to these databases",
				"grant it CONNECT, or list only the others in spec.bootstrap.import.databases", database.Name)
			continue
		case byDefault && database.Name == adminDatabase:
			if used, err := im.hasTables(ctx, database.Name); err != nil {
				return nil, err
			} else if !used {
				continue
			}
		}
		chosen = append(chosen, database)
	}
	if len(chosen) == 0 && len(refusal.Blockers) == 0 {
		refusal.add("it has no database to import", "check spec.bootstrap.import.server")
	}
	return chosen, nil
}

// hasTables counts no table of an extension but those with scheduled jobs, which a provider keeps in the database postgres.
func (im Import) hasTables(ctx context.Context, database string) (bool, error) {
	source, err := im.connectSource(ctx, database)
	if err != nil {
		return false, err
	}
	defer source.Close()
	type table struct {
		Label       string
		OfExtension bool
	}
	tables, err := pgsession.Collect[table](ctx, source.Conn, userRelations+`SELECT label, of_extension FROM relations`)
	return slices.ContainsFunc(tables, func(t table) bool { return !t.OfExtension || postgres.HoldsTasks(t.Label) }), err
}

// checkReplication checks that both servers have room for a subscription to each database.
func (im Import) checkReplication(ctx context.Context, source *session, plan Plan, refusal *Refusal) error {
	var level, synchronous string
	var standby bool
	var freeSlots, freeSenders int
	err := source.Conn.QueryRow(ctx, `SELECT current_setting('wal_level'), current_setting('synchronous_standby_names'), pg_is_in_recovery(),
			current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots),
			current_setting('max_wal_senders')::int - (SELECT count(*) FROM pg_stat_replication)`,
	).Scan(&level, &synchronous, &standby, &freeSlots, &freeSenders)
	if err != nil {
		return err
	}
	if level != "logical" {
		refusal.add("its wal_level is "+level, "set it to logical; on RDS set rds.logical_replication, and on Cloud SQL cloudsql.logical_decoding")
	}
	if standby {
		refusal.add("it is a standby", "give the primary in spec.bootstrap.import.server")
	}
	if postgres.CountsAny(synchronous) {
		refusal.add("its synchronous_standby_names has a *, so its commits would count on this cluster", "name its standbys there")
	}
	needed := len(plan.databases)
	if needed > maxFollowed {
		refusal.add(fmt.Sprintf("it has %d databases, and an import follows %d at most", needed, maxFollowed),
			"choose some in spec.bootstrap.import.databases")
		return nil
	}
	if min(freeSlots, freeSenders) < needed {
		refusal.add(fmt.Sprintf("it has %d free replication slots and %d free WAL senders, and %d of each are needed", freeSlots, freeSenders, needed),
			"raise its max_replication_slots and max_wal_senders")
	} else if conn, err := im.connectReplication(ctx, plan.databases[0].Name); err == nil {
		conn.Close()
	} else if hasCode(err, codeNotPrivileged) {
		refusal.add("the role may not replicate", "give it REPLICATION; on RDS, grant it rds_replication")
	} else {
		return err
	}
	for _, limit := range workerLimits(needed) {
		if have, err := strconv.Atoi(plan.Settings[limit.name]); err == nil && have < limit.least || err != nil && limit.byDefault < limit.least {
			refusal.add(fmt.Sprintf("this cluster's %s is too low to follow %d databases", limit.name, needed),
				fmt.Sprintf("set it to %d or more in spec.parameters", limit.least))
		}
	}
	return nil
}

type workerLimit struct {
	name             string
	byDefault, least int
}

func workerLimits(subscriptions int) []workerLimit {
	return []workerLimit{
		{"max_logical_replication_workers", 4, subscriptions},
		{"max_worker_processes", 8, subscriptions + 1}, // and their launcher
		{"max_replication_slots", 10, subscriptions},
	}
}

// objectCheck is a query for the names of the objects in a database that have one blocker.
type objectCheck struct{ cause, remedy, query string }

func copyChecks() []objectCheck {
	return []objectCheck{
		{
			"the role cannot read these tables or sequences", "grant it SELECT, and USAGE on their schemas, or pg_read_all_data",
			userRelations + `SELECT label FROM relations WHERE relkind <> 'm'
				AND NOT (has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(oid, 'SELECT')) ORDER BY 1`,
		},
		{
			"row-level security hides rows of these tables from the role", "give it BYPASSRLS",
			userRelations + `SELECT label FROM relations WHERE relkind = 'r' AND relrowsecurity
				AND NOT (SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = current_user)
				AND (relforcerowsecurity OR NOT pg_has_role(relowner, 'USAGE')) ORDER BY 1`,
		},
		{
			"the role cannot read these large objects", "make it a member of their owners, or grant it SELECT on them",
			`SELECT format('large object %s', oid) FROM pg_largeobject_metadata
				WHERE NOT (pg_has_role(lomowner, 'USAGE') OR current_setting('lo_compat_privileges')::bool OR EXISTS (
					SELECT FROM aclexplode(lomacl) WHERE privilege_type = 'SELECT'
						AND CASE grantee WHEN 0 THEN true ELSE pg_has_role(grantee, 'USAGE') END))
				ORDER BY oid LIMIT 100`,
		},
		{
			"these extensions keep their tables in a way that an import cannot copy", "move that database with the extension's own tools",
			`SELECT extname::text FROM pg_extension WHERE extname IN ('timescaledb', 'citus') ORDER BY 1`,
		},
	}
}

// published are the tables that a publication will hold, and identity the index that identifies each one's rows.
const publishedRelations = userRelations + `, published AS (SELECT r.*, (SELECT indkey::int2[] FROM pg_index
		WHERE indrelid = r.oid AND indisvalid AND indimmediate
			AND CASE relreplident WHEN 'i' THEN indisreplident WHEN 'n' THEN false ELSE indisprimary END) AS identity
	FROM relations r WHERE relkind = 'r' AND NOT of_extension) `

func followChecks() []objectCheck {
	return []objectCheck{
		{
			// Publishing such a table would make the source refuse its application's updates and deletes.
			"these tables have no replica identity", "add a primary key that is not deferrable, or set REPLICA IDENTITY FULL",
			publishedRelations + `SELECT label FROM published WHERE identity IS NULL AND relreplident <> 'f' AND relpersistence = 'p' ORDER BY 1`,
		},
		{
			"these tables have a generated column in their replica identity", "set REPLICA IDENTITY USING INDEX to an index of other columns",
			publishedRelations + `SELECT label FROM published p WHERE EXISTS (SELECT FROM pg_attribute
				WHERE attrelid = p.oid AND attgenerated <> '' AND NOT attisdropped AND (relreplident = 'f' OR attnum = ANY(identity))) ORDER BY 1`,
		},
		{
			"these tables are unlogged, so their changes are not replicated", "set them LOGGED, or drop them",
			publishedRelations + `SELECT label FROM published WHERE relpersistence = 'u' ORDER BY 1`,
		},
		{
			"these tables have a trigger that would fire again here, being enabled ALWAYS or for REPLICA", "enable it in the usual way",
			publishedRelations + `SELECT label FROM published p
				WHERE EXISTS (SELECT FROM pg_trigger WHERE tgrelid = p.oid AND tgenabled IN ('A', 'R')) ORDER BY 1`,
		},
		{
			"the role cannot publish these tables", "make it a member of their owners",
			publishedRelations + `SELECT label FROM published WHERE NOT pg_has_role(relowner, 'USAGE') ORDER BY 1`,
		},
		{
			"the role cannot create a publication", "grant it CREATE on the database",
			`SELECT 'no CREATE privilege' WHERE NOT has_database_privilege(current_database(), 'CREATE')`,
		},
		{
			"changes of large objects are not replicated", "move them to bytea columns, or import without follow",
			`SELECT format('large object %s', oid) FROM pg_largeobject_metadata ORDER BY oid LIMIT 100`,
		},
	}
}

func (im Import) checkDatabase(ctx context.Context, database string, plan *Plan, refusal *Refusal) error {
	source, err := im.connectSource(ctx, database)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := im.findBlockers(ctx, source, database, plan.Follow, refusal); err != nil {
		return err
	}
	relations, err := source.listRelations(ctx)
	if err != nil {
		return err
	}
	least, err := source.estimateBytes(ctx)
	if err != nil {
		return err
	}
	plan.bytes, plan.leastBytes = plan.bytes+sumBytes(relations), plan.leastBytes+least
	warnings, err := source.findOmissions(ctx, database)
	plan.warnings = append(plan.warnings, warnings...)
	return err
}

func (im Import) findBlockers(ctx context.Context, source *session, database string, follow bool, refusal *Refusal) error {
	add := func(cause, remedy string, names ...string) {
		for _, name := range names {
			refusal.add(cause, remedy, name+" in "+database)
		}
	}
	checks := copyChecks()
	if follow {
		checks = append(checks, followChecks()...)
	}
	for _, check := range checks {
		names, err := source.Texts(ctx, check.query)
		if err != nil {
			return err
		}
		add(check.cause, check.remedy, names...)
	}
	extensions, err := source.Texts(ctx, `SELECT extname::text FROM pg_extension ORDER BY 1`)
	if err != nil {
		return err
	}
	for _, extension := range extensions {
		if missing, err := im.DB.MissingExtension(ctx, []string{extension}); err != nil {
			return err
		} else if missing != "" {
			add("this cluster's image lacks these extensions", "add them with spec.image or spec.extensionImages, or drop them at the source", missing)
		}
	}
	if !follow {
		return nil
	}
	incomparable, err := source.findIncomparable(ctx)
	add("these tables have REPLICA IDENTITY FULL and a column with no equality operator, such as json", "add a primary key", incomparable...)
	return err
}

// findIncomparable lists the tables in which a subscription could not find the row to update. The source must not be
// in a transaction, since the answer comes as an error.
func (s *session) findIncomparable(ctx context.Context) (labels []string, _ error) {
	type probe struct{ Label, Query string }
	probes, err := pgsession.Collect[probe](ctx, s.Conn, publishedRelations+`SELECT label, format('SELECT DISTINCT * FROM ONLY %s LIMIT 0', label)
		FROM published WHERE relreplident = 'f' AND identity IS NULL AND relnatts > 0
			AND has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(oid, 'SELECT') ORDER BY 1`)
	if err != nil {
		return nil, err
	}
	for _, p := range probes {
		const undefinedFunction = "42883"
		if err := s.Exec(ctx, p.Query); hasCode(err, undefinedFunction) {
			labels = append(labels, p.Label)
		} else if err != nil && !hasCode(err, codeNotPrivileged) { // row-level security, which another check names
			return nil, err
		}
	}
	return labels, nil
}

// findOmissions warns of what an import leaves out, and what the user could not remove beforehand without harm.
func (s *session) findOmissions(ctx context.Context, database string) (warnings []string, _ error) {
	for _, omission := range []struct{ format, query string }{
		{
			"Subscriptions in %s are not copied: %s. Create them here once the import is complete",
			`SELECT subname::text FROM pg_subscription JOIN pg_database d ON d.oid = subdbid WHERE datname = current_database() ORDER BY 1`,
		},
		{
			"User mappings in %s are copied without any options, which the role may not read: %s. Set them here",
			`SELECT format('%s on %s', usename, srvname) FROM pg_user_mappings WHERE umoptions IS NULL ORDER BY 1`,
		},
	} {
		names, err := s.Texts(ctx, omission.query)
		if err != nil {
			return nil, err
		}
		if len(names) > 0 {
			warnings = append(warnings, fmt.Sprintf(omission.format, database, postgres.NameSome(names)))
		}
	}
	return warnings, nil
}
