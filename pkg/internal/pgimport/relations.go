package pgimport

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/howdah-operator/howdah/pkg/internal/pgsession"
)

// sourceRelation is a table, a sequence or a materialized view whose contents an import brings.
type sourceRelation struct {
	OID          uint32
	Schema, Name string
	// Label is the name as messages give it.
	Label string
	// Kind is pg_class.relkind.
	Kind string
	// Columns leaves out the generated ones, which each server computes.
	Columns []string
	// OfExtension is set for the configuration of an extension. Only its rows that match Condition, a WHERE clause or
	// nothing, are the user's. The extension's script makes the others.
	OfExtension bool
	Condition   string
	Populated   bool
	// Bytes includes TOAST, and Pages does not.
	Bytes, Pages int64
}

const (
	kindTable            = "r"
	kindSequence         = "S"
	kindMaterializedView = "m"
)

// userRelations defines the relations that are not PostgreSQL's or Howdah's, nor made by an extension's script alone.
const userRelations = `WITH relations AS (
	SELECT c.*, nspname, format('%I.%I', nspname, relname) AS label, config.oid IS NOT NULL AS of_extension,
		coalesce(config.condition, '') AS condition
	FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		LEFT JOIN (SELECT u.* FROM pg_extension, unnest(extconfig, extcondition) AS u (oid, condition)) AS config ON config.oid = c.oid
	WHERE relkind IN ('r', 'p', 'S', 'm') AND nspname !~ '^pg_' AND nspname NOT IN ('information_schema', '` + importSchema + `')
		AND (config.oid IS NOT NULL OR NOT EXISTS (
			SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'))) `

// listRelations puts the largest first, so that parallel work on them ends at about the same time.
func (s *session) listRelations(ctx context.Context) ([]sourceRelation, error) {
	return pgsession.Collect[sourceRelation](ctx, s.Conn, userRelations+`SELECT oid, nspname::text, relname::text, label, relkind::text,
			ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = r.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
				ORDER BY attnum),
			of_extension, condition, relispopulated, coalesce(CASE WHEN relkind = 'r' THEN pg_table_size(oid) END, 0) AS bytes,
			coalesce(CASE WHEN relkind = 'r' THEN pg_relation_size(oid) END, 0) / current_setting('block_size')::int
		FROM relations r ORDER BY bytes DESC, label`)
}

func only(relations []sourceRelation, test func(sourceRelation) bool) []sourceRelation {
	return slices.DeleteFunc(slices.Clone(relations), func(r sourceRelation) bool { return !test(r) })
}

func (r sourceRelation) isTable() bool { return r.Kind == kindTable }

// isPublished is false for an extension's tables, which the role at the source does not own. They are copied again at the end.
func (r sourceRelation) isPublished() bool { return r.isTable() && !r.OfExtension }

func (r sourceRelation) identifier() string { return pgx.Identifier{r.Schema, r.Name}.Sanitize() }

// columnList quotes every name, since the versions differ in their keywords.
func (r sourceRelation) columnList() string {
	var quoted []string
	for _, column := range r.Columns {
		quoted = append(quoted, pgsession.Identifier(column))
	}
	return strings.Join(quoted, ", ")
}

func sumBytes(relations []sourceRelation) (bytes int64) {
	for _, r := range relations {
		bytes += r.Bytes
	}
	return bytes
}
