package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
)

// eachDatabase calls work with the relations that each database has at the source now.
func (im Import) eachDatabase(ctx context.Context, state ImportState, work func(sessionPair, []sourceRelation) error) error {
	for _, database := range state.Names() {
		err := im.withPair(ctx, database, func(pair sessionPair) error {
			relations, err := pair.source.listRelations(ctx)
			if err != nil {
				return err
			}
			return work(pair, relations)
		})
		if err != nil {
			return inDatabase(database, err)
		}
	}
	return nil
}

// CopySequences gives each sequence the source's value, which logical replication does not carry.
func (im Import) CopySequences(ctx context.Context, state ImportState) error {
	return im.eachDatabase(ctx, state, func(pair sessionPair, relations []sourceRelation) error { return copySequences(ctx, pair, relations) })
}

// copySequences writes only where a value differs, so that an idle cluster stays idle.
func copySequences(ctx context.Context, pair sessionPair, relations []sourceRelation) error {
	type value struct {
		Last   int64
		Called bool
	}
	const perQuery = 200 // each takes a lock
	for batch := range slices.Chunk(only(relations, func(r sourceRelation) bool { return r.Kind == kindSequence }), perQuery) {
		var selects []string
		for i, sequence := range batch {
			selects = append(selects, fmt.Sprintf("SELECT %d, last_value, is_called FROM %s", i, sequence.identifier()))
		}
		query := "SELECT last_value, is_called FROM (" + strings.Join(selects, " UNION ALL ") + ") AS s (n) ORDER BY n"
		wanted, err := collect[value](ctx, pair.source, query)
		if err != nil {
			return fmt.Errorf("reading the source's sequences: %w", err)
		}
		have, err := collect[value](ctx, pair.local, query)
		if err != nil {
			return fmt.Errorf("reading the sequences: %w", err)
		}
		for i, v := range wanted {
			if v == have[i] {
				continue
			}
			if err := pair.local.exec(ctx, `SELECT setval($1::text::regclass, $2, $3)`, batch[i].identifier(), v.Last, v.Called); err != nil {
				return fmt.Errorf("sequence %s: %w", batch[i].Label, err)
			}
		}
	}
	return nil
}

// AdvanceSequences moves each serial or identity column's sequence past the column's values, for when the source cannot
// be asked.
func (im Import) AdvanceSequences(ctx context.Context, state ImportState) error {
	for _, database := range state.Names() {
		err := im.withLocal(ctx, database, func(s *Session) error {
			return s.execGenerated(ctx, `SELECT format('SELECT setval(%L, used) FROM (SELECT %s(%I)::int8 FROM %s) AS t (used), %s
						WHERE used %s last_value AND used BETWEEN %s AND %s',
					seqrelid::regclass, CASE WHEN seqincrement > 0 THEN 'max' ELSE 'min' END, attname, attrelid::regclass, seqrelid::regclass,
					CASE WHEN seqincrement > 0 THEN '>=' ELSE '<=' END, seqmin, seqmax)
				FROM pg_sequence JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = seqrelid AND deptype IN ('a', 'i')
					JOIN pg_attribute ON refclassid = 'pg_class'::regclass AND attrelid = refobjid AND attnum = refobjsubid
				WHERE atttypid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)`)
		})
		if err != nil {
			return inDatabase(database, err)
		}
	}
	return nil
}

// CopyUnpublished brings what logical replication does not, besides sequences: it copies extensions' tables again, and
// refreshes the materialized views.
func (im Import) CopyUnpublished(ctx context.Context, state ImportState) error {
	return im.eachDatabase(ctx, state, func(pair sessionPair, relations []sourceRelation) error {
		for _, table := range only(relations, func(r sourceRelation) bool { return r.isTable() && r.OfExtension }) {
			// Scheduled jobs were disabled at the first copy, and stay so.
			isTask := slices.ContainsFunc(extensionTasks(), func(t taskTable) bool { return t.table == table.Label })
			if isTask {
				continue
			}
			if err := (tablePart{sourceRelation: table}).copy(ctx, pair); err != nil {
				return fmt.Errorf("table %s: %w", table.Label, err)
			}
		}
		return pair.local.refreshViews(ctx, relations)
	})
}

// refreshViews refreshes the materialized views that the source has populated. One that reads another reads more
// relations than that does, directly or not, and so comes later.
func (s *Session) refreshViews(ctx context.Context, relations []sourceRelation) error {
	var views []string
	for _, view := range only(relations, func(r sourceRelation) bool { return r.Kind == kindMaterializedView && r.Populated }) {
		views = append(views, view.identifier())
	}
	ordered, err := s.texts(ctx, `WITH RECURSIVE reads (view, used) AS (SELECT name, name::regclass::oid FROM unnest($1::text[]) AS name
			UNION SELECT view, refobjid FROM reads JOIN pg_rewrite r ON ev_class = used
				JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid AND refclassid = 'pg_class'::regclass)
		SELECT view FROM reads GROUP BY view ORDER BY count(*), view`, views)
	if err != nil {
		return err
	}
	for _, view := range ordered {
		// The view's owner must see what it sees at the source.
		if err := s.exec(ctx, "SET LOCAL row_security = on; REFRESH MATERIALIZED VIEW "+view+"; ANALYZE "+view); err != nil {
			return fmt.Errorf("materialized view %s: %w", view, err)
		}
	}
	return nil
}

// Comparison is the outcome of Compare.
type Comparison struct {
	Tables int
	Rows   int64
	// Differences describes each table that differs.
	Differences []string
}

// tableDigest does not depend on the order of the rows, which differs between the servers.
type tableDigest struct {
	rows int64
	sum  string
}

// Compare compares every published table with the source's: its number of rows and, with contents, the sum of their
// hashes. The outcome means something only if the source took no writes meanwhile.
func (im Import) Compare(ctx context.Context, state ImportState, contents bool, show func(percent int32)) (c Comparison, _ error) {
	var tables [][]sourceRelation
	var total, done int64
	err := im.eachDatabase(ctx, state, func(_ sessionPair, relations []sourceRelation) error {
		published := only(relations, sourceRelation.isPublished)
		tables, total = append(tables, published), total+sumBytes(published)
		return nil
	})
	if err != nil {
		return c, err
	}
	var mu sync.Mutex
	for i, database := range state.Names() {
		err := inParallel(ctx, im, database, tables[i], func(ctx context.Context, pair sessionPair, table sourceRelation) error {
			var there, here tableDigest
			group, ctx := errgroup.WithContext(ctx)
			group.Go(func() error { return pair.source.digest(ctx, table, contents, &there) })
			group.Go(func() error { return pair.local.digest(ctx, table, contents, &here) })
			if err := group.Wait(); err != nil {
				return fmt.Errorf("table %s: %w", table.Label, err)
			}
			mu.Lock()
			defer mu.Unlock()
			c.Tables, c.Rows, done = c.Tables+1, c.Rows+here.rows, done+table.Bytes
			if there.rows != here.rows {
				c.Differences = append(c.Differences, fmt.Sprintf("%s in %s (%d rows here, %d there)", table.Label, database, here.rows, there.rows))
			} else if there != here {
				c.Differences = append(c.Differences, fmt.Sprintf("%s in %s (other values)", table.Label, database))
			}
			show(percentOf(done, total))
			return nil
		})
		if err != nil {
			return c, inDatabase(database, err)
		}
	}
	slices.Sort(c.Differences)
	return c, nil
}

// digest uses SHA-256, since PostgreSQL's own hashes differ between architectures, and a FIPS build lacks MD5.
func (s *Session) digest(ctx context.Context, table sourceRelation, contents bool, d *tableDigest) error {
	sum := "0"
	if contents {
		sum = `sum(('x' || encode(substr(sha256(convert_to(ROW(` + table.columnList() + `)::text, getdatabaseencoding())), 1, 8), 'hex'))::bit(64)::int8)`
	}
	return s.conn.QueryRow(ctx, `SELECT count(*), coalesce(`+sum+`, 0)::text FROM ONLY `+table.identifier()).Scan(&d.rows, &d.sum)
}
