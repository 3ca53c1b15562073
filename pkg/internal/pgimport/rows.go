package pgimport

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-operator/howdah/pkg/internal/pgsession"
)

// tablePart is the rows of a table that one COPY takes.
type tablePart struct {
	sourceRelation
	// pages is a WHERE clause on ctid, or empty for the whole table.
	pages string
	bytes int64
}

// defaultPartPages is 256 MiB of the usual pages.
const defaultPartPages = 32 << 10

// splitTables lets several sessions copy one large table. Before version 14, each would have to read all of it.
func splitTables(relations []sourceRelation, sourceMajor int, partPages int64) (parts []tablePart) {
	for _, table := range only(relations, sourceRelation.isTable) {
		count := (table.Pages + partPages - 1) / partPages
		if count < 2 || sourceMajor < 14 || table.OfExtension {
			parts = append(parts, tablePart{sourceRelation: table, bytes: table.Bytes})
			continue
		}
		for i := range count {
			pages := fmt.Sprintf("WHERE ctid >= '(%d,0)'", i*partPages)
			if i < count-1 {
				pages += fmt.Sprintf(" AND ctid < '(%d,0)'", (i+1)*partPages)
			}
			parts = append(parts, tablePart{sourceRelation: table, pages: pages, bytes: table.Bytes / count})
		}
	}
	return parts
}

var errRewritten = errors.New("it was truncated or rewritten at the source during the copy")

// copyInSnapshot holds its lock no longer than it must, since the source's application would queue behind any DDL that
// waits for it. So the table may have been rewritten since the snapshot, which moves its rows or hides them. That does
// no harm only to a whole table that is followed: a TRUNCATE is then replicated, and an ALTER TABLE is noticed.
func (p tablePart) copyInSnapshot(ctx context.Context, pair sessionPair, snapshot string, followed bool) error {
	if err := pair.source.enterSnapshot(ctx, snapshot); err != nil {
		return err
	}
	if err := pair.source.Exec(ctx, "LOCK TABLE ONLY "+p.identifier()+" IN ACCESS SHARE MODE"); err != nil {
		return err
	}
	var sameTable, sameFile bool
	err := pair.source.Conn.QueryRow(ctx, `SELECT oid = $2::text::regclass, relfilenode IS NOT DISTINCT FROM pg_relation_filenode(oid)
		FROM pg_class WHERE oid = $1`, p.OID, p.identifier()).Scan(&sameTable, &sameFile)
	if err != nil {
		return err
	}
	if !sameTable || !sameFile && (p.pages != "" || !followed) {
		return errRewritten
	}
	if err := p.copy(ctx, pair); err != nil {
		return err
	}
	return pair.source.Exec(ctx, `COMMIT`)
}

// copy streams the rows in the database's own encoding, so that nothing is converted. A whole table replaces what is here.
func (p tablePart) copy(ctx context.Context, pair sessionPair) error {
	table, columns := p.identifier(), p.columnList()
	begin := "BEGIN"
	switch {
	case p.OfExtension:
		begin += "; DELETE FROM ONLY " + table + " " + p.Condition
	case p.pages == "":
		begin += "; TRUNCATE ONLY " + table // with this, the rows skip the WAL
	}
	if err := pair.local.Exec(ctx, begin); err != nil {
		return err
	}
	options := " (ENCODING " + pgsession.Identifier(pair.source.Conn.PgConn().ParameterStatus("server_encoding")) + ")"
	from := "COPY (SELECT " + columns + " FROM ONLY " + table + " " + p.Condition + p.pages + ") TO STDOUT" + options
	if columns != "" {
		table += " (" + columns + ")"
	}
	reader, writer := io.Pipe()
	var readErr error
	var reading errgroup.Group
	reading.Go(func() error {
		buffered := bufio.NewWriterSize(writer, 64<<10)
		if _, readErr = pair.source.Conn.PgConn().CopyTo(ctx, buffered, from); readErr == nil {
			readErr = buffered.Flush()
		}
		return writer.CloseWithError(readErr)
	})
	_, writeErr := pair.local.Conn.PgConn().CopyFrom(ctx, reader, "COPY "+table+" FROM STDIN"+options)
	_ = errors.Join(reader.Close(), reading.Wait()) // closing a pipe cannot fail
	switch {
	case readErr != nil && !errors.Is(readErr, io.ErrClosedPipe):
		return readErr
	case writeErr != nil:
		return writeErr
	}
	return pair.local.Exec(ctx, `COMMIT`)
}
