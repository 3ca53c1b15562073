package pgimport

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/internal/pgsession"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// eachDatabase calls work with the relations that each database has at the source now.
func (im Import) eachDatabase(ctx context.Context, state State, work func(sessionPair, []sourceRelation) error) error {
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
func (im Import) CopySequences(ctx context.Context, state State) error {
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
		wanted, err := pgsession.Collect[value](ctx, pair.source.Conn, query)
		if err != nil {
			return fmt.Errorf("reading the source's sequences: %w", err)
		}
		have, err := pgsession.Collect[value](ctx, pair.local.Conn, query)
		if err != nil {
			return fmt.Errorf("reading the sequences: %w", err)
		}
		for i, v := range wanted {
			if v == have[i] {
				continue
			}
			if err := pair.local.Exec(ctx, `SELECT setval($1::text::regclass, $2, $3)`, batch[i].identifier(), v.Last, v.Called); err != nil {
				return fmt.Errorf("sequence %s: %w", batch[i].Label, err)
			}
		}
	}
	return nil
}

// AdvanceSequences moves each serial or identity column's sequence past the column's values, for when the source cannot
// be asked.
func (im Import) AdvanceSequences(ctx context.Context, state State) error {
	for _, database := range state.Names() {
		err := im.withLocal(ctx, database, func(s *session) error {
			return s.ExecGenerated(ctx, `SELECT format('SELECT setval(%L, used) FROM (SELECT %s(%I)::int8 FROM %s) AS t (used), %s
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
func (im Import) CopyUnpublished(ctx context.Context, state State) error {
	return im.eachDatabase(ctx, state, func(pair sessionPair, relations []sourceRelation) error {
		for _, table := range only(relations, func(r sourceRelation) bool { return r.isTable() && r.OfExtension }) {
			// Scheduled jobs were disabled at the first copy, and stay so.
			if postgres.HoldsTasks(table.Label) {
				continue
			}
			if err := (tablePart{sourceRelation: table}).copy(ctx, pair); err != nil {
				return fmt.Errorf("table %s: %w", table.Label, err)
			}
		}
		return im.refreshViews(ctx, pair.local, relations)
	})
}

// refreshViews refreshes the materialized views that the source has populated. One that reads another reads more
// relations than that does, directly or not, and so comes later.
func (im Import) refreshViews(ctx context.Context, local *session, relations []sourceRelation) error {
	var views []string
	for _, view := range only(relations, func(r sourceRelation) bool { return r.Kind == kindMaterializedView && r.Populated }) {
		views = append(views, view.identifier())
	}
	ordered, err := local.Texts(ctx, `WITH RECURSIVE reads (view, used) AS (SELECT name, name::regclass::oid FROM unnest($1::text[]) AS name
			UNION SELECT view, refobjid FROM reads JOIN pg_rewrite r ON ev_class = used
				JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid AND refclassid = 'pg_class'::regclass)
		SELECT view FROM reads GROUP BY view ORDER BY count(*), view`, views)
	if err != nil {
		return err
	}
	for _, view := range ordered {
		// The view's owner must see what it sees at the source.
		err := local.Exec(ctx, "SET LOCAL row_security = on; REFRESH MATERIALIZED VIEW "+view+"; ANALYZE "+view)
		if im.Isolated && postgres.LacksRemoteAccess(err) {
			im.DB.Log.Warn("A materialized view stays unpopulated", "view", view, "cause", Cause(err))
		} else if err != nil {
			return fmt.Errorf("materialized view %s: %w", view, err)
		}
	}
	return nil
}
