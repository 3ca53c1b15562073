package pgimport

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
)

// importSchema, in the database postgres, holds an import's state. So that is replicated together with the data.
const importSchema = "howdah_import"

// State is what any primary needs to carry an import on. Its JSON keys are stored, and are never renamed.
type State struct {
	Databases []Database `json:"databases"`
	// AllDatabases is set if the spec chose none, so that a new database at the source would be missed.
	AllDatabases bool `json:"allDatabases,omitempty"`
	// Complete is final. Summary then says how the import ended.
	Complete bool   `json:"complete,omitempty"`
	Summary  string `json:"summary,omitempty"`
	// RoleWarnings are as of the last time that the source was read.
	RoleWarnings []string `json:"roleWarnings,omitempty"`
	Warnings     []string `json:"warnings,omitempty"`
}

// Database is one database of an import.
type Database struct {
	Name string `json:"name"`
	// Slot also names the publication and the subscription. It is empty if the import does not follow.
	Slot   string          `json:"slot,omitempty"`
	Schema SchemaChecksums `json:"schema,omitempty"`
}

// Names lists the databases.
func (s State) Names() (names []string) {
	for _, database := range s.Databases {
		names = append(names, database.Name)
	}
	return names
}

// Slots lists the slots that the import has had.
func (s State) Slots() (slots []string) {
	for _, database := range s.Databases {
		if database.Slot != "" {
			slots = append(slots, database.Slot)
		}
	}
	return slots
}

// Completed is the final state, which needs no checksums.
func (s State) Completed(summary string) State {
	s.Complete, s.Summary, s.Databases = true, summary, slices.Clone(s.Databases)
	for i := range s.Databases {
		s.Databases[i].Schema = nil
	}
	return s
}

// ErrNotImported means that the data did not come from an import.
var ErrNotImported = errors.New("the data did not come from an import")

// LoadState reads the state from a running server.
func (im Import) LoadState(ctx context.Context) (state State, _ error) {
	var text []byte
	err := im.withLocal(ctx, adminDatabase, func(s *session) error {
		return s.Conn.QueryRow(ctx, `SELECT value FROM `+importSchema+`.state`).Scan(&text)
	})
	const undefinedTable = "42P01"
	if hasCode(err, undefinedTable) {
		return state, ErrNotImported
	} else if err != nil {
		return state, err
	}
	err = json.Unmarshal(text, &state)
	return state, err
}

// SaveState returns once the synchronous quorum has the state, and so all that was written before it.
func (im Import) SaveState(ctx context.Context, state State) error {
	text, _ := json.Marshal(state) // plain fields cannot fail
	return im.withLocal(ctx, adminDatabase, func(s *session) error {
		err := s.Exec(ctx, `BEGIN; SET LOCAL synchronous_commit = on; CREATE SCHEMA IF NOT EXISTS `+importSchema+`;
			CREATE TABLE IF NOT EXISTS `+importSchema+`.state (value bytea NOT NULL);
			ALTER TABLE `+importSchema+`.state REPLICA IDENTITY FULL; DELETE FROM `+importSchema+`.state`)
		if err != nil {
			return err
		}
		if err := s.Exec(ctx, `INSERT INTO `+importSchema+`.state VALUES ($1)`, text); err != nil {
			return err
		}
		return s.Exec(ctx, `COMMIT`)
	})
}
