package pgimport

import (
	"context"
	"fmt"
	"math/bits"
)

// estimateBytes is what a database's tables, materialized views and indexes will take once they are written anew. A copy
// has none of the source's bloat, so each table counts only with the share of its pages that its rows fill, by the
// planner's statistics. Without those it counts in full. A row has a header of 24 bytes, and a pointer of 4.
func (s *session) estimateBytes(ctx context.Context) (bytes int64, err error) {
	err = s.Conn.QueryRow(ctx, userRelations+`, widths AS MATERIALIZED (
			SELECT schemaname, tablename, 28 + sum(avg_width * (1 - null_frac)) AS width FROM pg_stats WHERE NOT inherited GROUP BY 1, 2)
		SELECT coalesce(sum(pg_total_relation_size(oid) * least(1,
			CASE WHEN relpages > 0 AND reltuples >= 0 THEN reltuples * width / relpages / current_setting('block_size')::int END)), 0)::int8
		FROM relations LEFT JOIN widths ON (schemaname, tablename) = (nspname, relname) WHERE relkind IN ('r', 'm')`).Scan(&bytes)
	return bytes, err
}

func (p Plan) checkRoom(refusal *Refusal) {
	if p.RoomBytes == 0 || p.leastBytes <= p.RoomBytes {
		return
	}
	// Only the leading bits are shown, so that status does not change with each check of a source that grows.
	dropped := max(bits.Len64(uint64(p.leastBytes))-6, 0)
	shown := max(p.leastBytes>>dropped<<dropped, p.RoomBytes)
	refusal.add(fmt.Sprintf("its tables and indexes take more than %d MiB, and this cluster's volume has room for %d MiB", shown>>20, p.RoomBytes>>20),
		"raise spec.storage.size, with room for WAL and for sorting")
}
