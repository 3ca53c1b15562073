package pgimport

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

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
func (im Import) Compare(ctx context.Context, state State, contents bool, show func(percent int32)) (c Comparison, _ error) {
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
func (s *session) digest(ctx context.Context, table sourceRelation, contents bool, d *tableDigest) error {
	sum := "0"
	if contents {
		sum = `sum(('x' || encode(substr(sha256(convert_to(ROW(` + table.columnList() + `)::text, getdatabaseencoding())), 1, 8), 'hex'))::bit(64)::int8)`
	}
	return s.Conn.QueryRow(ctx, `SELECT count(*), coalesce(`+sum+`, 0)::text FROM ONLY `+table.identifier()).Scan(&d.rows, &d.sum)
}
