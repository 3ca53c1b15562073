package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"time"
)

// RenewSystemID gives a database system that was shut down cleanly another identifier, so that neither PostgreSQL, pgBackRest
// nor an agent can take it for the one that it was copied from. Its WAL, which has the old one, begins anew. An interrupted
// call leaves a directory that cannot be used. The caller must flush the result.
func (in Instance) RenewSystemID(ctx context.Context) (Control, error) {
	switch control, err := in.Control(ctx, in.Data); {
	case err != nil:
		return Control{}, err
	case !control.ShutDown || control.Recovering:
		return Control{}, errors.New("the server was not shut down cleanly, and still needs its WAL")
	}
	content, err := in.Data.readControlFile()
	if err != nil {
		return Control{}, err
	}
	// As in PostgreSQL's own, the upper half is the time of creation.
	if err := setSystemID(content, uint64(time.Now().Unix())<<32|uint64(rand.Uint32())); err != nil {
		return Control{}, err
	}
	if err := os.WriteFile(in.Data.path(controlPath), content, 0o600); err != nil {
		return Control{}, err
	}
	if _, err := in.run(ctx, 0, "pg_resetwal", "--pgdata", string(in.Data)); err != nil {
		return Control{}, err
	}
	// pg_resetwal records wal_level=minimal, with which a member that is interrupted before it leads could not start as a standby.
	settings := in.Version.WithRoomForOrigins(Settings{"max_replication_slots": "10", "shared_buffers": "16MB"}, in.Data.Origins())
	if err := in.WithPrivateServer(ctx, settings, Settings{"wal_level": "logical"}, func() error { return nil }); err != nil {
		return Control{}, err
	}
	return in.Control(ctx, in.Data)
}

// setSystemID changes the first field of a control file. The checksum is the last, at an offset that depends on the version.
func setSystemID(control []byte, id uint64) error {
	const idBytes, checksumBytes = 8, 4
	order, table := binary.NativeEndian, crc32.MakeTable(crc32.Castagnoli)
	for end := idBytes; end+checksumBytes <= len(control); end += checksumBytes {
		if order.Uint32(control[end:]) == crc32.Checksum(control[:end], table) {
			order.PutUint64(control, id)
			order.PutUint32(control[end:], crc32.Checksum(control[:end], table))
			return nil
		}
	}
	return errors.New("the control file fails its checksum")
}
