package pgpartial

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pgsession"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// withParts begins a query about the table with the OID $1, its partitions, and all of theirs that has a name in a schema.
const withParts = `WITH tables (oid) AS (SELECT $1::oid UNION SELECT relid::oid FROM pg_partition_tree($1::oid::regclass)),
	relations (kind, oid) AS (SELECT 'TABLE', oid FROM tables
		UNION SELECT 'INDEX', indexrelid FROM pg_index WHERE indrelid IN (TABLE tables)
		UNION SELECT 'SEQUENCE', objid FROM pg_depend JOIN pg_sequence ON seqrelid = objid
			WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND refobjid IN (TABLE tables) AND deptype IN ('a', 'i'))
`

// namedPart is a table, or one of its partitions, indexes, sequences or statistics objects.
type namedPart struct {
	// Kind is its keyword in ALTER.
	Kind, Schema, Name string
	IsRoot             bool
}

func (n namedPart) key() string { return n.Kind + " " + n.Name }

// movesItself is false for what follows its table into another schema.
func (n namedPart) movesItself() bool { return n.Kind == "TABLE" || n.Kind == "STATISTICS" }

func (s *session) partsOf(ctx context.Context, table uint32) ([]namedPart, error) {
	return pgsession.Collect[namedPart](ctx, s.Conn, withParts+`SELECT kind, nspname::text, name::text, is_root FROM (
			SELECT kind, relnamespace, relname, oid = $1 FROM relations JOIN pg_class USING (oid)
			UNION ALL SELECT 'STATISTICS', stxnamespace, stxname, false FROM pg_statistic_ext WHERE stxrelid IN (TABLE tables)
		) AS parts (kind, namespace, name, is_root) JOIN pg_namespace n ON n.oid = namespace ORDER BY is_root DESC, name`, table)
}

// findTable is zero if there is no relation of that name.
func (s *session) findTable(ctx context.Context, schema, name string) (oid uint32, isTable bool, err error) {
	err = s.Conn.QueryRow(ctx, `SELECT coalesce(max(c.oid), 0), coalesce(bool_or(relkind IN ('r', 'p') AND c.oid >= 16384
			AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')), false)
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1 AND relname = $2`, schema, name).Scan(&oid, &isTable)
	return oid, isTable, err
}

// partName is the name of a table's part once the table is renamed. Renaming the table back restores it, unless it had to
// be shortened.
func partName(part, from, to string) string {
	if rest, found := strings.CutPrefix(part, from); found && (rest == "" || rest[0] == '_') {
		return to + rest
	}
	// A part that is not named after its table has a suffix for as long as the table has another name.
	if stem, found := strings.CutSuffix(part, "__"+from); found && stem != "" {
		return stem
	}
	return part + "__" + to
}

// moveTable renames a table and its parts, and moves each to the schema that schemas has for it, if any.
func (s *session) moveTable(ctx context.Context, table uint32, from, to string, schemas map[string]string) error {
	parts, err := s.partsOf(ctx, table)
	if err != nil {
		return err
	}
	var moves [][]string
	for _, part := range parts {
		name, schema := to, part.Schema
		if moved, found := schemas[part.key()]; found {
			schema = moved
		}
		if !part.IsRoot {
			if name, err = s.freeName(ctx, part, schema, from, to); err != nil {
				return err
			}
		}
		if name != part.Name {
			if err := s.ExecFormat(ctx, `ALTER %s %I.%I RENAME TO %I`, part.Kind, part.Schema, part.Name, name); err != nil {
				return err
			}
		}
		if schema != part.Schema && part.movesItself() {
			moves = append(moves, []string{part.Kind, part.Schema, name, schema})
		}
	}
	for _, move := range moves {
		if err := s.ExecFormat(ctx, `ALTER %s %I.%I SET SCHEMA %I`, move...); err != nil {
			return err
		}
	}
	return nil
}

// freeName finds a part's new name, which must be free both where it is and where it goes.
func (s *session) freeName(ctx context.Context, part namedPart, schema, from, to string) (string, error) {
	wanted := part.Name
	if from != to {
		wanted = partName(part.Name, from, to)
	}
	for name, n := naming.WithSuffix(wanted, ""), 1; ; name, n = naming.WithSuffix(wanted, strconv.Itoa(n)), n+1 {
		schemas := []string{schema}
		if name != part.Name {
			schemas = append(schemas, part.Schema)
		}
		var taken bool
		err := s.Conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_namespace n WHERE nspname = ANY($1::name[]) AND (
			EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = $2)
			OR EXISTS (SELECT FROM pg_statistic_ext WHERE stxnamespace = n.oid AND stxname = $2)))`, schemas, name).Scan(&taken)
		if err != nil || !taken {
			return name, err
		}
	}
}

// foreignKey leads from a table or its partitions to another table, or the other way. It is stored in the record of a copy.
type foreignKey struct {
	// Table is the referencing table. It and Referenced are as SQL writes them.
	Table      string `json:"table"`
	Referenced string `json:"referenced"`
	Name       string `json:"name"`
	Definition string `json:"definition"`
	Comment    string `json:"comment,omitempty"`
	Outgoing   bool   `json:"outgoing,omitempty"`
}

func (s *session) foreignKeysOf(ctx context.Context, table uint32) ([]foreignKey, error) {
	return pgsession.Collect[foreignKey](ctx, s.Conn, withParts+`SELECT conrelid::regclass::text, confrelid::regclass::text, conname::text,
			pg_get_constraintdef(oid), coalesce(obj_description(oid, 'pg_constraint'), ''), conrelid IN (TABLE tables)
		FROM pg_constraint WHERE contype = 'f' AND conparentid = 0 AND (conrelid IN (TABLE tables)) <> (confrelid IN (TABLE tables))
		ORDER BY 1, 3`, table)
}

func (s *session) dropForeignKeys(ctx context.Context, keys []foreignKey) error {
	for _, key := range keys {
		if err := s.ExecFormat(ctx, `ALTER TABLE %s DROP CONSTRAINT %I`, key.Table, key.Name); err != nil {
			return err
		}
	}
	return nil
}

// addForeignKeys passes over a key whose table has a constraint of that name. It warns of one whose other table is gone.
func (s *session) addForeignKeys(ctx context.Context, keys []foreignKey) (warnings []string, _ error) {
	var omitted []string
	for _, key := range keys {
		var gone, taken bool
		err := s.Conn.QueryRow(ctx, `SELECT to_regclass($1) IS NULL OR to_regclass($2) IS NULL,
			EXISTS (SELECT FROM pg_constraint WHERE conrelid = to_regclass($1) AND conname = $3)`,
			key.Table, key.Referenced, key.Name).Scan(&gone, &taken)
		switch {
		case err != nil:
			return nil, err
		case gone:
			omitted = append(omitted, key.Name)
		case !taken:
			if err := s.addForeignKey(ctx, key); err != nil {
				return nil, refusalOr(err, "foreign key "+key.Name+" would not hold, so nothing was changed. "+
					"Take the rows that you need from a copy beside the original")
			}
		}
	}
	if len(omitted) > 0 {
		warnings = []string{"Foreign keys are left out until their other table is restored too: " + postgres.NameSome(omitted)}
	}
	return warnings, nil
}

// addForeignKey is for a transaction. The key is checked with a query, from which forced row security would hide rows.
func (s *session) addForeignKey(ctx context.Context, key foreignKey) error {
	forced, err := s.Texts(ctx, `SELECT oid::regclass::text FROM pg_class WHERE relforcerowsecurity AND oid IN (
			SELECT root FROM unnest($1::text[]::regclass[]) AS root
			UNION SELECT relid FROM unnest($1::text[]::regclass[]) AS root, pg_partition_tree(root))
		AND row_security_active(oid)`, []string{key.Table, key.Referenced})
	if err != nil {
		return err
	}
	var lift, restore strings.Builder
	for _, table := range forced {
		lift.WriteString("ALTER TABLE " + table + " NO FORCE ROW LEVEL SECURITY; ")
		restore.WriteString("; ALTER TABLE " + table + " FORCE ROW LEVEL SECURITY")
	}
	return s.ExecFormat(ctx, `%5$s ALTER TABLE %1$s ADD CONSTRAINT %2$I %3$s; COMMENT ON CONSTRAINT %2$I ON %1$s IS %4$L %6$s`,
		key.Table, key.Name, key.Definition, key.Comment, lift.String(), restore.String())
}

// dependentView reads a table or one of its partitions.
type dependentView struct {
	Name string
	// Replace is the statement that makes it read whichever tables have the same names.
	Replace string
}

func (s *session) viewsOf(ctx context.Context, table uint32) ([]dependentView, error) {
	return pgsession.Collect[dependentView](ctx, s.Conn, withParts+`SELECT oid::regclass::text, format('CREATE OR REPLACE VIEW %s %s AS %s', oid::regclass,
			(SELECT 'WITH (' || string_agg(format('%I = %L', option_name, option_value), ', ') || ')' FROM pg_options_to_table(reloptions)),
			pg_get_viewdef(oid))
		FROM pg_class WHERE relkind = 'v' AND oid IN (SELECT ev_class FROM pg_rewrite r JOIN pg_depend
			ON classid = 'pg_rewrite'::regclass AND objid = r.oid AND refclassid = 'pg_class'::regclass AND refobjid IN (TABLE tables))
		ORDER BY oid`, table)
}

// checkDependents refuses to replace a table if objects outside it refer to it, to its row type or to its sequences. Before
// the swap, it passes over the views and foreign keys that the swap will make again.
func (s *session) checkDependents(ctx context.Context, table uint32, beforeSwap bool) error {
	dependents, err := s.Texts(ctx, withParts+`SELECT DISTINCT
			coalesce(pg_describe_object('pg_class'::regclass, reader.oid, 0), pg_describe_object(classid, objid, 0))
		FROM pg_depend d LEFT JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND r.oid = objid AND rulename = '_RETURN'
			LEFT JOIN pg_class reader ON reader.oid = ev_class
		WHERE deptype = 'n' AND (refclassid = 'pg_class'::regclass AND refobjid IN (SELECT oid FROM relations)
				OR refclassid = 'pg_type'::regclass AND refobjid IN (
					SELECT unnest(ARRAY[oid, typarray]) FROM pg_type WHERE typrelid IN (TABLE tables)))
			AND NOT (classid = 'pg_class'::regclass AND objid IN (SELECT oid FROM relations))
			AND NOT EXISTS (SELECT FROM pg_depend own WHERE (own.classid, own.objid) = (d.classid, d.objid) AND own.deptype IN ('a', 'i')
				AND own.refclassid = 'pg_class'::regclass AND own.refobjid IN (TABLE tables))
			AND NOT ($2 AND (reader.relkind IS NOT DISTINCT FROM 'v'
				OR classid = 'pg_constraint'::regclass AND objid IN (SELECT oid FROM pg_constraint WHERE contype = 'f')))
		ORDER BY 1`, table, beforeSwap)
	if err != nil || len(dependents) == 0 {
		return err
	}
	return refuse("%s would go on using the replaced table, so nothing was changed. Drop that first, "+
		"or restore the table beside the original", postgres.NameSome(dependents))
}

// relationGrant is one privilege on a table or sequence. Role is empty for PUBLIC.
type relationGrant struct{ Relation, Role, Privilege string }

func (s *session) relationGrants(ctx context.Context, schema string) ([]relationGrant, error) {
	return pgsession.Collect[relationGrant](ctx, s.Conn, `SELECT relname::text, coalesce(rolname::text, ''), privilege_type
		FROM pg_class, aclexplode(relacl) LEFT JOIN pg_roles r ON r.oid = grantee
		WHERE relnamespace = to_regnamespace($1) AND grantee <> relowner`, schema)
}

// revokeAddedGrants takes back what default privileges have granted as the tables were created. Someone may have revoked
// just that, to hide a table.
func (s *session) revokeAddedGrants(ctx context.Context, schema string, original []relationGrant) error {
	grants, err := s.relationGrants(ctx, schema)
	if err != nil {
		return err
	}
	for _, grant := range grants {
		if slices.Contains(original, grant) {
			continue
		}
		// Revoking a privilege on a table also revokes it on each column.
		relation := pgx.Identifier{schema, grant.Relation}.Sanitize()
		onColumns, err := s.Texts(ctx, `SELECT format('GRANT %s (%I) ON %s TO %s%s', privilege_type, attname, $1::text, $2::text,
				CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
			FROM pg_attribute, aclexplode(attacl) LEFT JOIN pg_roles r ON r.oid = grantee
			WHERE attrelid = to_regclass($1) AND coalesce(rolname::text, '') = $3 AND privilege_type = $4`,
			relation, grantee(grant.Role), grant.Role, grant.Privilege)
		if err != nil {
			return err
		}
		err = s.ExecFormat(ctx, `REVOKE %s ON %s FROM %s; %s`, grant.Privilege, relation, grantee(grant.Role), strings.Join(onColumns, "; "))
		if err != nil {
			return err
		}
	}
	return nil
}
