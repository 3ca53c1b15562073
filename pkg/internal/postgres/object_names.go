package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Relation is a row of pg_class.
type Relation struct {
	OID uint32
	// File is the number of its file, or zero if it has none.
	File   uint32
	Schema uint32
	Name   string
	// Kind is relkind.
	Kind      string
	Temporary bool
}

// DatabaseNames has the name of each database, by its OID.
func (s *Session) DatabaseNames(ctx context.Context) (map[uint32]string, error) {
	return s.namesByOID(ctx, `SELECT oid, datname FROM pg_database`)
}

// InvalidDatabases is like DatabaseNames, for those that a DROP DATABASE has begun to remove.
func (s *Session) InvalidDatabases(ctx context.Context) (map[uint32]string, error) {
	return s.namesByOID(ctx, `SELECT oid, datname FROM pg_database WHERE datconnlimit = -2`)
}

// SchemaNames has the name of each schema in the session's database, by its OID.
func (s *Session) SchemaNames(ctx context.Context) (map[uint32]string, error) {
	return s.namesByOID(ctx, `SELECT oid, nspname FROM pg_namespace`)
}

func (s *Session) namesByOID(ctx context.Context, sql string) (map[uint32]string, error) {
	var oid uint32
	var name string
	names := map[uint32]string{}
	rows, _ := s.conn.Query(ctx, sql)
	_, err := pgx.ForEachRow(rows, []any{&oid, &name}, func() error {
		names[oid] = name
		return nil
	})
	return names, err
}

// FindRelations returns the relations of the session's database that have one of these OIDs or files.
func (s *Session) FindRelations(ctx context.Context, oids, files []uint32) ([]Relation, error) {
	// pg_class does not name the files of the basic catalogs.
	rows, _ := s.conn.Query(ctx, `SELECT oid, file, relnamespace, relname, relkind::text, relpersistence = 't'
		FROM pg_class, coalesce(nullif(relfilenode, 0), pg_relation_filenode(oid), 0) AS file
		WHERE oid = ANY ($1::oid[]) OR file = ANY ($2::oid[])`, oids, files)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Relation])
}

// CheckpointTimeout is the longest time between two checkpoints of a server that keeps up.
func (s *Session) CheckpointTimeout(ctx context.Context) (time.Duration, error) {
	var seconds int64
	err := s.conn.QueryRow(ctx, `SELECT setting::int8 FROM pg_settings WHERE name = 'checkpoint_timeout'`).Scan(&seconds)
	return time.Duration(seconds) * time.Second, err
}
