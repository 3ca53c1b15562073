package pgpartial

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/howdah-operator/howdah/pkg/internal/pgsession"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// A copy is the database or table that a restore leaves beside the original. It carries a record that says so, and that
// goes wherever it goes, also through pg_dump. A database has that in copySetting. A table has it in the comment of
// copyConstraint, followed by the foreign keys that it was cut from.
//
// The record begins with the copy's own name. So it does not count for one that a user has renamed, perhaps to put it in
// the original's place, nor for a table that was created LIKE it.
const (
	copySetting    = "howdah.copy"
	copyConstraint = "howdah_copy"
	// copyRecord is a format for the names of the copy and of its original.
	copyRecord = `%L is a copy of %L. `
)

// These select the copies with their records. A table that has been attached is a part of another.
const (
	copiedDatabases = `SELECT datname AS name, option_value AS record
		FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase, pg_options_to_table(setconfig)
		WHERE setrole = 0 AND option_name = '` + copySetting + `' AND starts_with(option_value, format('%L ', datname))`
	copiedTables = `SELECT c.oid, relname AS name, record
		FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid, obj_description(k.oid, 'pg_constraint') AS record
		WHERE conname = '` + copyConstraint + `' AND NOT relispartition AND starts_with(record, format('%L ', relname))`
)

func (s *session) recordDatabaseCopy(ctx context.Context, name, original string) error {
	return s.ExecGenerated(ctx, `SELECT format('ALTER DATABASE %I SET %I = %L', $1::text, $3::text, format($4, $1::text, $2::text))`,
		name, original, copySetting, copyRecord)
}

func (s *session) isDatabaseCopy(ctx context.Context, name, original string) (is bool, _ error) {
	err := s.Conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM (`+copiedDatabases+`) AS copies
		WHERE name = $1 AND record = format($3, name, $2::text))`, name, original, copyRecord).Scan(&is)
	return is, err
}

func (s *session) recordTableCopy(ctx context.Context, table uint32, original string, keys []foreignKey) error {
	if err := s.forgetTableCopy(ctx, table); err != nil {
		return err
	}
	text, _ := json.Marshal(append([]foreignKey{}, keys...)) // plain fields cannot fail
	return s.ExecGenerated(ctx, `SELECT format('ALTER TABLE %1$s ADD CONSTRAINT %2$I CHECK (true) NOT VALID; COMMENT ON CONSTRAINT %2$I ON %1$s IS %3$L',
			oid::regclass, $2::text, format($3, relname, $4::text) || $5::text)
		FROM pg_class WHERE oid = $1`, table, copyConstraint, copyRecord, original, string(text))
}

func (s *session) forgetTableCopy(ctx context.Context, table uint32) error {
	return s.ExecGenerated(ctx, `SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) FROM pg_constraint
		WHERE conrelid = $1 AND conname = $2`, table, copyConstraint)
}

// keysOfCopy returns the foreign keys in a table's record. It refuses a table that is no copy of this attempt's.
func (a Attempt) keysOfCopy(ctx context.Context, s *session, table uint32) (keys []foreignKey, _ error) {
	records, err := s.Texts(ctx, `SELECT substr(record, length(head) + 1) FROM (`+copiedTables+`) AS copies, format($3, name, $2::text) AS head
		WHERE oid = $1 AND starts_with(record, head)`, table, a.Table, copyRecord)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, refuse("%s.%s is not a copy of %s that a restore has left under that name", a.Schema, a.FromCopy, a.tableLabel())
	}
	if json.Unmarshal([]byte(records[0]), &keys) != nil || slices.ContainsFunc(keys, func(key foreignKey) bool { return !key.isWellFormed() }) {
		return nil, refuse("the comment on constraint %s of %s.%s has been changed, so its foreign keys are not known",
			copyConstraint, a.Schema, a.FromCopy)
	}
	return keys, nil
}

// These match what PostgreSQL writes for a name, a list of columns, and a table.
const (
	namePattern    = `(?:[a-z_][a-z0-9_]*|"(?:[^"]|"")+")`
	columnsPattern = `\(` + namePattern + `(?:, (?:PERIOD )?` + namePattern + `)*\)`
	tablePattern   = namePattern + `(?:\.` + namePattern + `)?`
)

var (
	wellFormedTable = regexp.MustCompile(`^` + tablePattern + `$`)
	wellFormedKey   = regexp.MustCompile(`^FOREIGN KEY ` + columnsPattern + ` REFERENCES ` + tablePattern + columnsPattern +
		`(?: [A-Z]+| ` + columnsPattern + `)*$`)
)

// isWellFormed keeps other SQL out of the statement that adds the key. A table's owner can rewrite its record.
func (key foreignKey) isWellFormed() bool {
	return wellFormedTable.MatchString(key.Table) && wellFormedTable.MatchString(key.Referenced) && wellFormedKey.MatchString(key.Definition)
}

// DropCopies drops every copy, and all that restores have staged. It is for a private server that was cloned from another,
// and has no prepared transactions. A script that masks a table knows nothing of its copies.
func DropCopies(ctx context.Context, in postgres.Instance) error {
	type database struct {
		Name           string
		Admits, IsCopy bool
	}
	var databases []database
	admin := func(work func(*session) error) error {
		return Attempt{}.withSession(ctx, in, adminDatabase, asSuperuser, work)
	}
	err := admin(func(s *session) (err error) {
		databases, err = pgsession.Collect[database](ctx, s.Conn, `SELECT datname::text, datallowconn,
				datname IN (SELECT name FROM (`+copiedDatabases+`) AS copies)
			FROM pg_database WHERE datname <> 'template0' AND datconnlimit <> -2`)
		return err
	})
	if err != nil {
		return err
	}
	for _, d := range databases {
		err := admin(func(s *session) error {
			if !d.Admits {
				if err := s.ExecFormat(ctx, `ALTER DATABASE %I ALLOW_CONNECTIONS true`, d.Name); err != nil {
					return err
				}
			}
			switch err := dropCopiesIn(ctx, in, d.Name, d.IsCopy); {
			case err != nil:
				return err
			case d.IsCopy:
				return s.ExecGenerated(ctx, postgres.DropDatabase, d.Name)
			case !d.Admits:
				return s.ExecFormat(ctx, `ALTER DATABASE %I ALLOW_CONNECTIONS false`, d.Name)
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("dropping the copies that restores have left, in database %s: %w", d.Name, err)
		}
	}
	failures, err := DropLeftovers(ctx, in, nil)
	return errors.Join(append(slices.Collect(maps.Values(failures)), err)...)
}

// dropCopiesIn drops the copies of tables. In a database that is itself a copy, it drops what would keep that from being dropped.
func dropCopiesIn(ctx context.Context, in postgres.Instance, database string, isCopy bool) error {
	return Attempt{}.withSession(ctx, in, database, asSuperuser, func(s *session) error {
		if err := s.Exec(ctx, `SET session_replication_role = replica`); err != nil { // no event trigger fires
			return err
		}
		if !isCopy {
			return s.ExecGenerated(ctx, `SELECT format('DROP TABLE IF EXISTS %s CASCADE', oid::regclass) FROM (`+copiedTables+`) AS copies`)
		}
		// Without its slot's name, dropping a subscription does not touch the publisher.
		return s.ExecGenerated(ctx, `SELECT format(statement, subname) FROM pg_subscription JOIN pg_database d ON d.oid = subdbid,
				unnest(ARRAY['ALTER SUBSCRIPTION %I DISABLE', 'ALTER SUBSCRIPTION %I SET (slot_name = NONE)', 'DROP SUBSCRIPTION %I'])
					WITH ORDINALITY AS steps (statement, n)
			WHERE datname = current_database() ORDER BY n`)
	})
}
