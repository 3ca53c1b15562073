package pgpartial

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// extractedTable is what a table loses when it is taken out of its database.
type extractedTable struct {
	// schemas has the schema of each namedPart, by its key.
	schemas     map[string]string
	owner       string
	foreignKeys []foreignKey
	views       []dependentView
	grants      []relationGrant
}

func (a Attempt) tableLabel() string { return a.Schema + "." + a.Table }

// takesOriginalName reports whether the table is to be used in the original's place.
func (a Attempt) takesOriginalName() bool { return a.Replace || a.CopyName == a.Table }

// isolateTable moves the table into the staging schema of the scratch database, so that it can be loaded beside the
// original. It cuts the foreign keys, which would lock other tables during the load, and then cascade into the copy.
func (a Attempt) isolateTable(ctx context.Context, s *session, e *Extract) error {
	oid, isTable, err := s.findTable(ctx, a.Schema, a.Table)
	switch {
	case err != nil:
		return err
	case oid == 0:
		return a.refuseAbsentTable(ctx, s)
	case !isTable:
		return refuse("%s is not a table, or belongs to PostgreSQL or an extension. Restore the whole database", a.tableLabel())
	}
	t := &extractedTable{schemas: map[string]string{}}
	var parents, children, publications []string
	var foreign bool
	err = s.Conn.QueryRow(ctx, withParts+`SELECT pg_get_userbyid(relowner)::text,
			ARRAY(SELECT inhparent::regclass::text FROM pg_inherits WHERE inhrelid = $1),
			ARRAY(SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = $1 AND inhrelid NOT IN (TABLE tables) ORDER BY 1),
			ARRAY(SELECT DISTINCT pubname::text FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid WHERE prrelid IN (TABLE tables)),
			EXISTS (SELECT FROM pg_class WHERE oid IN (TABLE tables) AND pg_get_userbyid(relowner) <> $2)
		FROM pg_class WHERE oid = $1`, oid, e.database.Owner).Scan(&t.owner, &parents, &children, &publications, &foreign)
	if err != nil {
		return err
	}
	if foreign && e.database.tenant != "" {
		return refuse("table %s was not the tenant's", a.tableLabel())
	}
	e.warnOf(parents, "The restored table is no longer a partition or a child of")
	e.warnOf(children, "Tables that inherited from it are not restored with it, nor are their rows")
	if a.takesOriginalName() {
		e.warnOf(publications, "The restored table is not in the publications that it was in")
	}
	// Keys that lead to an ancestor go first, since detaching would check them.
	err = s.ExecGenerated(ctx, `SELECT statement FROM (
			SELECT 1, format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) FROM pg_constraint
			WHERE contype = 'f' AND conparentid = 0 AND confrelid <> $1::oid AND confrelid IN (SELECT pg_partition_ancestors($1::oid::regclass))
			UNION ALL
			SELECT 2, format(CASE WHEN relispartition THEN 'ALTER TABLE %s DETACH PARTITION %s' ELSE 'ALTER TABLE %2$s NO INHERIT %1$s' END,
				inhparent::regclass, inhrelid::regclass) FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid WHERE inhrelid = $1::oid
		) AS steps (n, statement) ORDER BY n`, oid)
	if err != nil {
		return err
	}
	if t.views, err = s.viewsOf(ctx, oid); err != nil {
		return err
	}
	if t.foreignKeys, err = s.foreignKeysOf(ctx, oid); err != nil {
		return err
	}
	if err := s.dropForeignKeys(ctx, t.foreignKeys); err != nil {
		return err
	}
	parts, err := s.partsOf(ctx, oid)
	if err != nil {
		return err
	}
	if err := s.ExecFormat(ctx, `CREATE SCHEMA %I`, a.Staging); err != nil {
		return err
	}
	for _, part := range parts {
		t.schemas[part.key()] = part.Schema
		if !part.movesItself() {
			continue
		}
		if err := s.ExecFormat(ctx, `ALTER %s %I.%I SET SCHEMA %I`, part.Kind, part.Schema, part.Name, a.Staging); err != nil {
			return err
		}
	}
	e.table = t
	return nil
}

// refuseAbsentTable suggests the tables whose names differ only in their schema or their capitals.
func (a Attempt) refuseAbsentTable(ctx context.Context, s *session) error {
	alike, err := s.Texts(ctx, `SELECT oid::regclass::text FROM pg_class
		WHERE relkind IN ('r', 'p') AND relpersistence <> 't' AND lower(relname) = lower($1) ORDER BY 1`, a.Table)
	switch {
	case err != nil:
		return err
	case len(alike) > 0:
		return refuse("table %s did not exist at the target, but %s did. Write it like that, and in a shell within single quotes",
			a.tableLabel(), postgres.NameSome(alike))
	}
	return refuse("table %s did not exist at the target. Check its name, or choose an earlier target", a.tableLabel())
}

// checkTableNames runs in the live database.
func (a Attempt) checkTableNames(ctx context.Context, s *session) error {
	taken, _, errCopy := s.findTable(ctx, a.Schema, a.CopyName)
	original, isTable, err := s.findTable(ctx, a.Schema, a.Table)
	if err = errors.Join(errCopy, err); err != nil {
		return err
	}
	var forAll, publications, subscriptions []string
	var inherits bool
	err = s.Conn.QueryRow(ctx, withParts+`SELECT ARRAY(SELECT pubname::text FROM pg_publication p WHERE puballtables
				OR p.oid IN (SELECT pnpubid FROM pg_publication_namespace JOIN pg_namespace n ON n.oid = pnnspid WHERE nspname = $2)),
			ARRAY(SELECT DISTINCT pubname::text FROM pg_publication_tables
				WHERE format('%I.%I', schemaname, tablename) IN (SELECT oid::regclass::text FROM tables)),
			ARRAY(SELECT DISTINCT subname::text FROM pg_subscription_rel JOIN pg_subscription s ON s.oid = srsubid
				WHERE srrelid IN (TABLE tables)),
			EXISTS (SELECT FROM pg_inherits WHERE (inhrelid IN (TABLE tables)) <> (inhparent IN (TABLE tables)))`,
		original, a.Schema).Scan(&forAll, &publications, &subscriptions, &inherits)
	switch {
	case err != nil:
		return err
	case taken != 0 && a.CopyName == a.Table:
		return refuse("table %s exists. Choose another name, or replace it", a.tableLabel())
	case taken != 0:
		return refuse("%s.%s exists. Choose another name", a.Schema, a.CopyName)
	case len(forAll) > 0:
		return refuse("publication %s is for all tables in schema %s, and its subscribers would miss the restored rows, or fail on a "+
			"table that they lack. Restore the database beside the original instead", postgres.NameSome(forAll), a.Schema)
	case !a.Replace || original == 0:
	case !isTable:
		return refuse("%s is not a table now, and cannot be replaced", a.tableLabel())
	case inherits:
		return refuse("%s is a partition, or takes part in inheritance. Restore it beside the original", a.tableLabel())
	case len(publications) > 0:
		return refuse("%s is in publication %s, whose subscribers would not get the restored rows. Restore it beside the original, "+
			"and copy the rows that you need", a.tableLabel(), postgres.NameSome(publications))
	case len(subscriptions) > 0:
		return refuse("subscription %s writes to %s, and would skip the changes for a table that took its place. "+
			"Restore it beside the original, and copy the rows that you need", postgres.NameSome(subscriptions), a.tableLabel())
	}
	if a.Replace && original != 0 {
		if err := s.checkDependents(ctx, original, true); err != nil {
			return err
		}
	}
	if a.FromCopy == "" {
		return nil
	}
	from, isTable, err := s.findTable(ctx, a.Schema, a.FromCopy)
	if err != nil {
		return err
	}
	if !isTable {
		return refuse("there is no copy %s.%s to swap in", a.Schema, a.FromCopy)
	}
	_, err = a.keysOfCopy(ctx, s, from)
	return err
}

const (
	// While the renaming waits for a lock, the table's other users queue behind it. So it waits briefly, and often.
	renameLockTimeout, renamePause = "2s", 3 * time.Second
	renameTimeout                  = 10 * time.Minute
)

// placeTable outlasts a long transaction that uses the table, since another attempt would have to restore it again.
func (a Attempt) placeTable(ctx context.Context, d Destination, schema, name string, t *extractedTable) (warnings []string, _ error) {
	err := a.withSession(ctx, a.Live, a.Database, a.loaderOf(d.database), func(s *session) error {
		if err := s.ExecFormat(ctx, `SET lock_timeout = %L`, renameLockTimeout); err != nil {
			return err
		}
		for began := time.Now(); ; {
			err := pgx.BeginFunc(ctx, s.Conn, func(pgx.Tx) (err error) {
				warnings, err = a.renameTables(ctx, s, schema, name, t)
				return err
			})
			if !isLockConflict(err) {
				return err
			}
			if time.Since(began) > renameTimeout {
				return refuse("for %.0f minutes, other transactions held locks on %s, on a view of it, or on a table that shares a "+
					"foreign key with it. Find them with howdah top", renameTimeout.Minutes(), a.tableLabel())
			}
			if err := s.Exec(ctx, `SELECT pg_sleep($1)`, renamePause.Seconds()); err != nil {
				return err
			}
		}
	})
	return warnings, refusalOr(err, "putting the table in place, which changed nothing")
}

func isLockConflict(err error) bool {
	const lockNotAvailable, deadlockDetected = "55P03", "40P01"
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (failure.Code == lockNotAvailable || failure.Code == deadlockDetected)
}

// renameTables is the transaction that gives the table schema.name its final name.
func (a Attempt) renameTables(ctx context.Context, s *session, schema, name string, t *extractedTable) (warnings []string, _ error) {
	incoming, isTable, err := s.findTable(ctx, schema, name)
	if err != nil {
		return nil, err
	}
	if !isTable {
		return nil, errors.New("table " + schema + "." + name + " is gone")
	}
	if a.FromCopy != "" {
		if t.foreignKeys, err = a.keysOfCopy(ctx, s, incoming); err != nil {
			return nil, err
		}
	}
	if err := s.forgetTableCopy(ctx, incoming); err != nil {
		return nil, err
	}
	for _, schema := range t.schemas {
		err := s.ExecGenerated(ctx, `SELECT format('CREATE SCHEMA %I AUTHORIZATION %I', $1::text, $2::text)
			WHERE NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1::name)`, schema, t.owner)
		if err != nil {
			return nil, err
		}
	}
	original, _, err := s.findTable(ctx, a.Schema, a.Table)
	switch {
	case err != nil:
	case original != 0 && a.Replace:
		warnings, err = a.swapTables(ctx, s, original, incoming, name, t)
	case a.takesOriginalName():
		warnings, err = a.bringBackTable(ctx, s, incoming, name, t)
	default:
		err = a.setAside(ctx, s, incoming, name, t.schemas, t.foreignKeys)
	}
	if err != nil {
		return nil, err
	}
	return warnings, s.addMark(ctx, a.Database, a.Mark)
}

// setAside makes a table the copy. keys are those that it has been cut from.
func (a Attempt) setAside(ctx context.Context, s *session, table uint32, name string, schemas map[string]string, keys []foreignKey) error {
	if err := s.moveTable(ctx, table, name, a.CopyName, schemas); err != nil {
		return err
	}
	return s.recordTableCopy(ctx, table, a.Table, keys)
}

// bringBackTable gives the incoming table the name of an original that is gone.
func (a Attempt) bringBackTable(ctx context.Context, s *session, incoming uint32, name string, t *extractedTable) ([]string, error) {
	if err := s.moveTable(ctx, incoming, name, a.Table, t.schemas); err != nil {
		return nil, err
	}
	ofViews, err := s.missingViews(ctx, t.views)
	if err != nil {
		return nil, err
	}
	ofKeys, err := s.addForeignKeys(ctx, t.foreignKeys)
	return slices.Concat(ofViews, ofKeys), err
}

// swapTables gives the incoming table the original's name. Views and foreign keys follow a table when it is renamed, so
// they are made again.
func (a Attempt) swapTables(ctx context.Context, s *session, original, incoming uint32, name string, t *extractedTable) ([]string, error) {
	if err := s.ExecFormat(ctx, `LOCK TABLE %I.%I`, a.Schema, a.Table); err != nil {
		return nil, err
	}
	views, err := s.viewsOf(ctx, original)
	if err != nil {
		return nil, err
	}
	keys, err := s.foreignKeysOf(ctx, original)
	if err != nil {
		return nil, err
	}
	if err := s.dropForeignKeys(ctx, keys); err != nil {
		return nil, err
	}
	if err := a.setAside(ctx, s, original, a.Table, nil, keys); err != nil {
		return nil, err
	}
	if err := s.moveTable(ctx, incoming, name, a.Table, t.schemas); err != nil {
		return nil, err
	}
	for _, view := range views {
		if err := s.Exec(ctx, view.Replace); err != nil {
			return nil, refusalOr(err, "view "+view.Name+" does not fit the restored table, so nothing was changed")
		}
	}
	if err := s.checkDependents(ctx, original, false); err != nil {
		return nil, err
	}
	keys, lost := keysAfterSwap(keys, t.foreignKeys)
	warnings, err := s.addForeignKeys(ctx, keys)
	if err != nil {
		return nil, err
	}
	if len(lost) > 0 {
		warnings = append(warnings, "The table lacks foreign keys that the replaced one had: "+postgres.NameSome(lost))
	}
	return warnings, s.Exec(ctx, advanceSequences, incoming, original)
}

// keysAfterSwap gives the incoming table the keys that it had, while other tables keep those that they have now. lost names
// the keys that only the original had.
func keysAfterSwap(ofOriginal, ofIncoming []foreignKey) (keys []foreignKey, lost []string) {
	keys = slices.DeleteFunc(slices.Clone(ofIncoming), func(key foreignKey) bool { return !key.Outgoing })
	for _, key := range ofOriginal {
		if !key.Outgoing {
			keys = append(keys, key)
		} else if !slices.ContainsFunc(ofIncoming, func(k foreignKey) bool { return k.Outgoing && k.Name == key.Name }) {
			lost = append(lost, key.Name)
		}
	}
	return keys, lost
}

// advanceSequences keeps the table $1 from giving out a value again that the table $2 has given out since.
const advanceSequences = `WITH owned AS MATERIALIZED (
		SELECT refobjid, attname, seqrelid, seqmin, seqmax, sign(seqincrement) AS direction,
			coalesce(pg_sequence_last_value(seqrelid), seqstart::numeric - seqincrement) AS used
		FROM pg_sequence JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = seqrelid AND deptype IN ('a', 'i')
			JOIN pg_attribute ON refclassid = 'pg_class'::regclass AND attrelid = refobjid AND attnum = refobjsubid
		WHERE refobjid IN ($1::oid, $2::oid))
	SELECT setval(incoming.seqrelid, original.used::int8) FROM owned incoming JOIN owned original USING (attname, direction)
	WHERE incoming.refobjid = $1::oid AND original.refobjid = $2::oid AND sign(original.used - incoming.used) = direction
		AND original.used BETWEEN incoming.seqmin AND incoming.seqmax`

func (s *session) missingViews(ctx context.Context, views []dependentView) (warnings []string, _ error) {
	var names []string
	for _, view := range views {
		names = append(names, view.Name)
	}
	missing, err := s.Texts(ctx, `SELECT name FROM unnest($1::text[]) AS name WHERE to_regclass(name) IS NULL`, names)
	if len(missing) > 0 {
		warnings = []string{"Views that read the table are gone, and are not restored with it: " + postgres.NameSome(missing)}
	}
	return warnings, err
}
