package pgimport

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/internal/pgsession"
)

// SchemaChecksums has a checksum of the definition of each object in a database, by a name such as "table public.orders".
// Logical replication carries no DDL, so an import compares the source's checksums with those of its snapshot.
type SchemaChecksums map[string]string

// schemaParts yields rows of the catalogs, each with the object that it describes. They are read as they are stored,
// which takes no lock and obeys the snapshot, unlike the functions that print definitions. The columns that VACUUM,
// TRUNCATE, CLUSTER and REINDEX change are left out. $1 is the import's publication.
func schemaParts() string {
	parts := []string{
		`SELECT 'pg_class'::regclass, oid, ROW(oid, relkind, relowner, relacl, relpersistence, relreplident, relrowsecurity,
			relforcerowsecurity, reloptions, relpartbound)::text FROM pg_class WHERE relkind NOT IN ('i', 'I', 't')`,
		`SELECT 'pg_class'::regclass, attrelid, ROW(attnum, attname, atttypid, atttypmod, attnotnull, attidentity, attgenerated,
			attcollation, attacl)::text FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
			WHERE attrelid >= 16384 AND attnum > 0 AND NOT attisdropped AND relkind NOT IN ('i', 'I', 't')`,
		`SELECT 'pg_class'::regclass, indrelid, ROW(relname, relam, indisunique, indisreplident, indkey, indclass, indcollation, indoption,
			indexprs, indpred)::text FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indisvalid`,
		`SELECT 'pg_class'::regclass, prrelid, to_jsonb(p)::text FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
			WHERE pubname = $1`,
		`SELECT 'pg_type'::regclass, oid, to_jsonb(t)::text FROM pg_type t
			WHERE typrelid = 0 AND NOT (typcategory = 'A' AND typtype = 'b') AND oid >= 16384`,
		`SELECT 'pg_namespace'::regclass, oid, to_jsonb(t)::text FROM pg_namespace t WHERE nspname !~ '^pg_'`,
	}
	// Each of these is a catalog, the catalog of the objects that its rows describe, and the column that names those.
	for _, c := range [][3]string{
		{"pg_attrdef", "pg_class", "adrelid"}, {"pg_constraint", "pg_class", "conrelid"}, {"pg_trigger", "pg_class", "tgrelid"},
		{"pg_rewrite", "pg_class", "ev_class"}, {"pg_policy", "pg_class", "polrelid"}, {"pg_sequence", "pg_class", "seqrelid"},
		{"pg_foreign_table", "pg_class", "ftrelid"}, {"pg_statistic_ext", "pg_class", "stxrelid"},
		{"pg_constraint", "pg_type", "contypid"}, {"pg_enum", "pg_type", "enumtypid"},
	} {
		parts = append(parts, `SELECT '`+c[1]+`'::regclass, `+c[2]+`, (to_jsonb(t) - 'conindid' - 'tgconstrindid')::text FROM `+c[0]+
			` t WHERE `+c[2]+` >= 16384`)
	}
	parts = append(parts, `SELECT 'pg_class'::regclass, inhrelid, ROW(inhparent, inhseqno)::text FROM pg_inherits
		JOIN pg_class c ON c.oid = inhrelid WHERE relkind NOT IN ('i', 'I')`)
	for _, catalog := range []string{
		"pg_proc", "pg_extension", "pg_operator", "pg_opclass", "pg_cast", "pg_collation", "pg_event_trigger", "pg_default_acl",
		"pg_foreign_server", "pg_ts_config", "pg_ts_dict",
	} {
		parts = append(parts, `SELECT '`+catalog+`'::regclass, oid, (to_jsonb(t) - 'collversion')::text FROM `+catalog+` t WHERE oid >= 16384`)
	}
	return strings.Join(parts, "\nUNION ALL ")
}

// readSchema leaves out temporary objects, and those of extensions, whose versions it has. 16384 is the first OID of
// an object that initdb has not made, and 2200 that of the schema public.
func (s *session) readSchema(ctx context.Context, publication string) (SchemaChecksums, error) {
	objects, err := pgsession.Collect[schemaObject](ctx, s.Conn, `WITH parts (class, id, part) AS (`+schemaParts()+`),
		objects AS (SELECT class, id, string_agg(part, '' ORDER BY part COLLATE "C") AS definition FROM parts
			WHERE (id >= 16384 OR id = 2200 AND class = 'pg_namespace'::regclass)
				AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = class AND objid = id AND deptype = 'e') GROUP BY 1, 2)
		SELECT type || ' ' || identity, left(encode(sha256(convert_to(definition, getdatabaseencoding())), 'base64'), 16)
		FROM objects, pg_identify_object(class, id, 0) WHERE identity IS NOT NULL AND coalesce(schema, '') !~ '^pg_(temp|toast)'
		UNION ALL SELECT 'large objects', '' WHERE EXISTS (SELECT FROM pg_largeobject_metadata)`, publication)
	if err != nil {
		return nil, err
	}
	jobs, err := s.readCronJobs(ctx)
	checksums := SchemaChecksums{}
	for _, o := range slices.Concat(objects, jobs) {
		checksums[o.Name] = o.Checksum
	}
	return checksums, err
}

type schemaObject struct{ Name, Checksum string }

const cronJob = "pg_cron job "

// readCronJobs counts the jobs as part of the schema, since they too are copied only once. Disabling one is no change.
func (s *session) readCronJobs(ctx context.Context) ([]schemaObject, error) {
	if installed, err := s.Texts(ctx, `SELECT extname::text FROM pg_extension WHERE extname = 'pg_cron'`); len(installed) == 0 {
		return nil, err
	}
	return pgsession.Collect[schemaObject](ctx, s.Conn, `SELECT '`+cronJob+`' || jobid,
		left(encode(sha256(convert_to((to_jsonb(j) - 'active')::text, getdatabaseencoding())), 'base64'), 16) FROM cron.job j`)
}

// changesSince describes how a schema differs from an earlier one.
func (now SchemaChecksums) changesSince(before SchemaChecksums, database string) (changes []string) {
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if was, existed := before[name]; !existed {
			changes = append(changes, "new "+name+" in "+database)
		} else if was != now[name] {
			changes = append(changes, "altered "+name+" in "+database)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		// Unscheduling a job is one way to stop the source's writes, and cannot be undone under the same number.
		if _, exists := now[name]; !exists && !strings.HasPrefix(name, cronJob) {
			changes = append(changes, "dropped "+name+" in "+database)
		}
	}
	return changes
}

// SchemaChanges lists the DDL that the source has run since the copy, and has not undone.
func (im Import) SchemaChanges(ctx context.Context, state State) (changes []string, _ error) {
	for i, database := range state.Databases {
		source, err := im.connectSource(ctx, database.Name)
		if err != nil {
			return nil, err
		}
		now, err := source.readSchema(ctx, database.Slot)
		changes = append(changes, now.changesSince(database.Schema, database.Name)...)
		if err == nil && i == 0 && state.AllDatabases {
			var added []string
			added, err = im.newDatabases(ctx, source, state.Names())
			changes = append(changes, added...)
		}
		if source.Close(); err != nil {
			return nil, inDatabase(database.Name, err)
		}
	}
	return changes, nil
}

func (im Import) newDatabases(ctx context.Context, source *session, imported []string) (changes []string, _ error) {
	all, err := source.listDatabases(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range databaseNames(all) {
		switch {
		case slices.Contains(imported, name), slices.Contains(providerDatabases, name):
		case name != adminDatabase:
			changes = append(changes, "new database "+name)
		default:
			if used, err := im.hasTables(ctx, name); err != nil {
				return nil, err
			} else if used {
				changes = append(changes, "new tables in "+name)
			}
		}
	}
	return changes, nil
}
