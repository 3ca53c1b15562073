package pgimport

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Step is what the copy of one database is doing.
type Step string

// The steps, in order. Each begins a sentence that ends with a database.
const (
	AwaitingSnapshot Step = "Waiting for the source's open transactions to end, before copying"
	CopyingSchema    Step = "Copying the schema of"
	CopyingRows      Step = "Copying the rows of"
	BuildingIndexes  Step = "Building the indexes and constraints of"
)

// Progress says how far Copy is.
type Progress struct {
	Database string
	Step     Step
	// Percent is of the rows of all databases.
	Percent int32
}

// Result is the new database system.
type Result struct {
	SystemID string
	// Disabled are the source's scheduled jobs, which must not run twice.
	Disabled []postgres.Task
}

// copier is one run of Copy.
type copier struct {
	Import
	plan Plan
	// show may be called from several goroutines at once.
	show   func(Progress)
	copied atomic.Int64
	// warnings are those of the databases that have been copied.
	warnings []string
}

func (c *copier) begin(database string, step Step) {
	c.show(Progress{Database: database, Step: step, Percent: percentOf(c.copied.Load(), c.plan.bytes)})
}

func percentOf(part, whole int64) int32 { return int32(min(part*100/max(whole, 1), 100)) }

// Copy erases the data directory, and makes a database system there with the plan's databases. If the plan follows the
// source, slots has a new name for each database, and the caller must drop those slots if Copy fails.
func (im Import) Copy(ctx context.Context, plan Plan, slots []string, show func(Progress)) (imported Result, err error) {
	// The spec's roles and databases come last, so that they adjust the source's.
	empty := plan.Initdb
	empty.Catalog = postgres.Catalog{ReplicationPassword: plan.Initdb.Catalog.ReplicationPassword}
	if imported.SystemID, err = im.DB.Initialize(ctx, empty); err != nil {
		return imported, err
	}
	state := State{Complete: !plan.Follow, AllDatabases: len(plan.Databases) == 0, Warnings: plan.warnings}
	if state.Complete {
		state.Summary = "Each database was copied as it was at one moment. The source's later changes are not here"
	}
	// A failed copy is begun anew, so it needs no WAL.
	unlogged := postgres.Settings{"wal_level": "minimal", "max_wal_senders": "0", "full_page_writes": "off"}
	err = im.DB.WithPrivateServer(ctx, plan.Settings, unlogged, func() error {
		return (&copier{Import: im, plan: plan, show: show}).copyAll(ctx, slots, &state)
	})
	if err != nil {
		return imported, err
	}
	err = im.DB.WithPrivateServer(ctx, plan.Settings, postgres.Settings{"wal_level": "logical"}, func() (err error) {
		if imported.Disabled, err = im.DB.DisableTasks(ctx, plan.Settings["shared_preload_libraries"]); err != nil {
			return err
		}
		if err := im.subscribe(ctx, state); err != nil {
			return err
		}
		if err := im.DB.Ensure(ctx, plan.Initdb.Catalog); err != nil {
			return err
		}
		return im.SaveState(ctx, state)
	})
	if err != nil {
		return imported, err
	}
	return imported, im.DB.Data.Sync()
}

func (c *copier) copyAll(ctx context.Context, slots []string, state *State) error {
	names := c.plan.Names()
	listed := c.plan.Initdb.Catalog.Roles
	err := c.CopyRoles(ctx, names[0], listed)
	if err != nil {
		return err
	}
	if state.RoleWarnings, err = c.RoleWarnings(ctx, names[0], listed); err != nil {
		return err
	}
	err = c.withLocal(ctx, "template1", func(local *session) error {
		for _, database := range c.plan.databases {
			if err := local.createDatabase(ctx, database, c.plan.Initdb.Locale); err != nil {
				return inDatabase(database.Name, err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i, name := range names {
		database := Database{Name: name}
		if c.plan.Follow {
			database.Slot = slots[i]
		}
		if database.Schema, err = c.copyDatabase(ctx, c.plan.databases[i], database.Slot); err != nil {
			return inDatabase(name, err)
		}
		state.Databases = append(state.Databases, database)
	}
	return c.withPair(ctx, names[0], func(pair sessionPair) error {
		warnings, err := copyStoredSettings(ctx, pair, names)
		state.Warnings = slices.Concat(state.Warnings, c.warnings, warnings)
		return err
	})
}

// copyDatabase returns the checksums of the schema that it has copied, if there is a slot to follow.
func (c *copier) copyDatabase(ctx context.Context, database sourceDatabase, slot string) (schema SchemaChecksums, _ error) {
	name, archive := database.Name, filepath.Join(string(c.DB.Data), "howdah.import.dump")
	defer os.Remove(archive)
	source, err := c.connectSource(ctx, name)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	c.begin(name, AwaitingSnapshot)
	if slot == "" {
		err = source.Exec(ctx, beginSnapshot)
	} else {
		schema, err = c.publish(ctx, source, name, slot)
	}
	if err != nil {
		return nil, err
	}
	var snapshot string
	if err := source.Conn.QueryRow(ctx, `SELECT pg_export_snapshot()`).Scan(&snapshot); err != nil {
		return nil, err
	}
	relations, err := source.listRelations(ctx)
	if err != nil {
		return nil, err
	}

	c.begin(name, CopyingSchema)
	err = c.DB.Dump(ctx, c.Source, name, archive,
		"--snapshot", snapshot, "--exclude-table-data=*.*", "--exclude-schema="+importSchema, "--no-subscriptions")
	if err != nil {
		return nil, err
	}
	demote, err := c.promoteOwners(ctx, source)
	if err != nil {
		return nil, err
	}
	err = c.withLoader(ctx, source, name, func(loader Import) error {
		if err := c.restoreSchema(ctx, loader.DB, name, archive); err != nil {
			return err
		}
		c.begin(name, CopyingRows)
		if err := c.copyRows(ctx, loader, source, name, relations, snapshot, slot != ""); err != nil {
			return err
		}
		source.Close() // its snapshot holds back the source's vacuum

		c.begin(name, BuildingIndexes)
		return loader.DB.RestoreDump(ctx, name, archive, "--section=post-data", "--jobs="+strconv.Itoa(max(c.Jobs, 1)))
	})
	if err != nil {
		return nil, err
	}
	return schema, c.withPair(ctx, name, func(pair sessionPair) error {
		if err := pair.local.ExecGenerated(ctx, `SELECT format('ALTER ROLE %I NOSUPERUSER', unnest($1::text[]))`, demote); err != nil {
			return err
		}
		if err := pair.local.dropPublications(ctx, naming.ImportPrefix); err != nil {
			return err
		}
		if err := copySequences(ctx, pair, relations); err != nil {
			return err
		}
		if err := c.analyze(ctx, pair.local); err != nil {
			return err
		}
		return c.refreshViews(ctx, pair.local, relations)
	})
}

func (c *copier) copyRows(ctx context.Context, loader Import, source *session, database string, relations []sourceRelation,
	snapshot string, followed bool,
) error {
	major, err := source.major(ctx)
	if err != nil {
		return err
	}
	copyTables := func(as Import, tables []sourceRelation) error {
		parts := splitTables(tables, major, cmp.Or(c.partPages, defaultPartPages))
		return inParallel(ctx, as, database, parts, func(ctx context.Context, pair sessionPair, part tablePart) error {
			if err := part.copyInSnapshot(ctx, pair, snapshot, followed); err != nil {
				return fmt.Errorf("table %s: %w", part.Label, err)
			}
			c.copied.Add(part.bytes)
			c.begin(database, CopyingRows)
			return nil
		})
	}
	// An extension's tables are a superuser's.
	if err := copyTables(c.Import, only(relations, func(r sourceRelation) bool { return r.OfExtension })); err != nil {
		return err
	}
	return copyTables(loader, only(relations, func(r sourceRelation) bool { return !r.OfExtension }))
}

// restoreSchema restores what comes before the rows.
func (c *copier) restoreSchema(ctx context.Context, db postgres.Instance, database, archive string) error {
	sections := []string{"--section=pre-data", "--section=data"} // the second holds only large objects
	if err := db.RestoreDump(ctx, database, archive, append(sections, "--no-privileges")...); err != nil {
		return err
	}
	missing, err := db.RestorePrivileges(ctx, database, archive, sections...)
	if len(missing) > 0 {
		c.warnings = append(c.warnings, fmt.Sprintf("Privileges in %s were not copied for objects that this version of PostgreSQL, "+
			"or of an extension, does not have: %s", database, postgres.NameSome(missing)))
	}
	if err != nil || !c.Isolated {
		return err
	}
	// The extensions' objects are as their scripts make them. The user's constraints, indexes and views are about to run.
	return c.DB.DisableRemoteAccess(ctx, database)
}

const beginSnapshot = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`

func (s *session) enterSnapshot(ctx context.Context, snapshot string) error {
	return s.Exec(ctx, beginSnapshot+`; SET TRANSACTION SNAPSHOT '`+strings.ReplaceAll(snapshot, `'`, `''`)+`'`)
}

// promoteOwners makes superusers of the owners of what only a superuser may own, and returns those that were none. A
// cloud provider lets other roles create such objects.
func (c *copier) promoteOwners(ctx context.Context, source *session) (promoted []string, _ error) {
	owners, err := source.Texts(ctx, `SELECT pg_get_userbyid(evtowner)::text FROM pg_event_trigger
		UNION SELECT pg_get_userbyid(fdwowner)::text FROM pg_foreign_data_wrapper`)
	if err != nil {
		return nil, err
	}
	err = c.withLocal(ctx, adminDatabase, func(local *session) (err error) {
		promoted, err = local.Texts(ctx, `SELECT rolname::text FROM pg_roles WHERE rolname = ANY($1::text[]) AND NOT rolsuper`, owners)
		if err != nil {
			return err
		}
		return local.ExecGenerated(ctx, `SELECT format('ALTER ROLE %I SUPERUSER', unnest($1::text[]))`, promoted)
	})
	return promoted, err
}
