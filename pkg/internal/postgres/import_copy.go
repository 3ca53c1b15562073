package postgres

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// ImportStep is what the copy of one database is doing.
type ImportStep string

// The steps, in order. Each begins a sentence that ends with a database.
const (
	ImportAwaitingSnapshot ImportStep = "Waiting for the source's open transactions to end, before copying"
	ImportCopyingSchema    ImportStep = "Copying the schema of"
	ImportCopyingRows      ImportStep = "Copying the rows of"
	ImportBuildingIndexes  ImportStep = "Building the indexes and constraints of"
)

// ImportProgress says how far Copy is.
type ImportProgress struct {
	Database string
	Step     ImportStep
	// Percent is of the rows of all databases.
	Percent int32
}

// Imported is the new database system.
type Imported struct {
	SystemID string
	// Disabled are the source's scheduled jobs, which must not run twice.
	Disabled []Task
}

// copier is one run of Copy.
type copier struct {
	Import
	plan ImportPlan
	// show may be called from several goroutines at once.
	show   func(ImportProgress)
	copied atomic.Int64
}

func (c *copier) begin(database string, step ImportStep) {
	c.show(ImportProgress{Database: database, Step: step, Percent: percentOf(c.copied.Load(), c.plan.bytes)})
}

func percentOf(part, whole int64) int32 { return int32(min(part*100/max(whole, 1), 100)) }

// Copy erases the data directory, and makes a database system there with the plan's databases. If the plan follows the
// source, slots has a new name for each database, and the caller must drop those slots if Copy fails.
func (im Import) Copy(ctx context.Context, plan ImportPlan, slots []string, show func(ImportProgress)) (imported Imported, err error) {
	// The spec's roles and databases come last, so that they adjust the source's.
	empty := plan.Initdb
	empty.Catalog = Catalog{ReplicationPassword: plan.Initdb.Catalog.ReplicationPassword}
	if imported.SystemID, err = im.DB.Initialize(ctx, empty); err != nil {
		return imported, err
	}
	state := ImportState{Complete: !plan.Follow, AllDatabases: len(plan.Databases) == 0, Warnings: plan.warnings}
	if state.Complete {
		state.Summary = "Each database was copied as it was at one moment. The source's later changes are not here"
	}
	// A failed copy is begun anew, so it needs no WAL.
	unlogged := Settings{"wal_level": "minimal", "max_wal_senders": "0", "full_page_writes": "off"}
	err = im.withPrivateServer(ctx, plan.Settings, unlogged, func() error {
		return (&copier{Import: im, plan: plan, show: show}).copyAll(ctx, slots, &state)
	})
	if err != nil {
		return imported, err
	}
	err = im.withPrivateServer(ctx, plan.Settings, Settings{"wal_level": "logical"}, func() (err error) {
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

// withPrivateServer runs a server for as long as work takes. It has no network, and no background worker.
func (im Import) withPrivateServer(ctx context.Context, settings, logging Settings, work func() error) error {
	fixed := Settings{
		"listen_addresses": "", "huge_pages": "off", "fsync": "off", "autovacuum": "off", "archive_mode": "off",
		"max_worker_processes": "0", "max_logical_replication_workers": "0",
	}
	if im.DB.Version.Major >= 17 {
		fixed["summarize_wal"] = "off"
	}
	maps.Copy(fixed, logging)
	server, err := im.DB.Start(ctx, false, fixed, Config{Settings: im.DB.Version.WithOriginLimit(settings)})
	if err != nil {
		return err
	}
	if err = server.await(ctx, func(context.Context) (bool, error) { return server.Accepting(), nil }); err == nil {
		err = work()
	}
	if err != nil {
		return errors.Join(err, server.Abort(context.WithoutCancel(ctx)))
	}
	// With fsync and WAL off, only a clean shutdown leaves a system that can be trusted.
	defer context.AfterFunc(ctx, func() { _ = im.DB.Kill(context.WithoutCancel(ctx)) })() // the control file then shows it
	if err := server.ShutDown(context.WithoutCancel(ctx), time.Hour); err != nil {
		return err
	}
	control, err := im.DB.Control(ctx, im.DB.Data)
	if err == nil && !control.ShutDown {
		return fmt.Errorf("PostgreSQL did not shut down cleanly: %s", server.ExitMessage())
	}
	return err
}

func (c *copier) copyAll(ctx context.Context, slots []string, state *ImportState) error {
	names := c.plan.Names()
	var listed []string
	for _, role := range c.plan.Initdb.Catalog.Roles {
		listed = append(listed, role.Name)
	}
	var err error
	if state.RoleWarnings, err = c.CopyRoles(ctx, names[0], listed); err != nil {
		return err
	}
	err = c.withLocal(ctx, "template1", func(local *Session) error {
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
		database := ImportedDatabase{Name: name}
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
		state.Warnings = append(state.Warnings, warnings...)
		return err
	})
}

// copyDatabase returns the checksums of the schema that it has copied, if there is a slot to follow.
func (c *copier) copyDatabase(ctx context.Context, database sourceDatabase, slot string) (schema SchemaChecksums, _ error) {
	name, archive := database.Name, c.DB.Data.path("howdah.import.dump")
	defer os.Remove(archive)
	source, err := c.connectSource(ctx, name)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	c.begin(name, ImportAwaitingSnapshot)
	if slot == "" {
		err = source.exec(ctx, beginSnapshot)
	} else {
		schema, err = c.publish(ctx, source, name, slot)
	}
	if err != nil {
		return nil, err
	}
	var snapshot string
	if err := source.conn.QueryRow(ctx, `SELECT pg_export_snapshot()`).Scan(&snapshot); err != nil {
		return nil, err
	}
	relations, err := source.listRelations(ctx)
	if err != nil {
		return nil, err
	}

	c.begin(name, ImportCopyingSchema)
	if err := c.dumpSchema(ctx, name, snapshot, archive); err != nil {
		return nil, err
	}
	demote, err := c.promoteOwners(ctx, source)
	if err != nil {
		return nil, err
	}
	// The section "data" holds only large objects.
	if err := c.restore(ctx, name, archive, "--section=pre-data", "--section=data"); err != nil {
		return nil, err
	}

	c.begin(name, ImportCopyingRows)
	major, err := source.major(ctx)
	if err != nil {
		return nil, err
	}
	err = inParallel(ctx, c.Import, name, splitTables(relations, major), func(ctx context.Context, pair sessionPair, part tablePart) error {
		if err := part.copyInSnapshot(ctx, pair, snapshot, slot != ""); err != nil {
			return fmt.Errorf("table %s: %w", part.Label, err)
		}
		c.copied.Add(part.bytes)
		c.begin(name, ImportCopyingRows)
		return nil
	})
	if err != nil {
		return nil, err
	}
	source.Close() // its snapshot holds back the source's vacuum

	c.begin(name, ImportBuildingIndexes)
	if err := c.restore(ctx, name, archive, "--section=post-data", "--jobs="+strconv.Itoa(max(c.Jobs, 1))); err != nil {
		return nil, err
	}
	return schema, c.withPair(ctx, name, func(pair sessionPair) error {
		if err := pair.local.execGenerated(ctx, `SELECT format('ALTER ROLE %I NOSUPERUSER', unnest($1::text[]))`, demote); err != nil {
			return err
		}
		if err := pair.local.dropPublications(ctx, naming.ImportPrefix); err != nil {
			return err
		}
		if err := copySequences(ctx, pair, relations); err != nil {
			return err
		}
		if err := pair.local.exec(ctx, `ANALYZE`); err != nil {
			return err
		}
		return pair.local.refreshViews(ctx, relations)
	})
}

const beginSnapshot = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`

func (s *Session) enterSnapshot(ctx context.Context, snapshot string) error {
	return s.exec(ctx, beginSnapshot+`; SET TRANSACTION SNAPSHOT '`+strings.ReplaceAll(snapshot, `'`, `''`)+`'`)
}

func (c *copier) dumpSchema(ctx context.Context, database, snapshot, archive string) error {
	conninfo, err := c.sourceConninfo(database)
	if err != nil {
		return err
	}
	_, err = c.DB.run(ctx, 0, "pg_dump", "--dbname", conninfo, "--no-password", "--snapshot", snapshot, "--format=custom", "--file", archive,
		"--no-sync", "--exclude-table-data=*.*", "--exclude-schema="+importSchema, "--no-subscriptions", "--quote-all-identifiers")
	return err
}

func (c *copier) restore(ctx context.Context, database, archive string, args ...string) error {
	args = slices.Concat(c.DB.clientArguments(), args, []string{
		"--dbname", Settings{"dbname": database}.conninfo(), "--exit-on-error", "--no-tablespaces", archive,
	})
	out, err := c.DB.client().run(ctx, 0, "pg_restore", args...)
	// The first line names the object. The options of a user mapping, which may hold a password, are on later ones.
	if _, command, found := strings.Cut(out, "Command was: "); err != nil && found {
		first, _, _ := strings.Cut(strings.TrimSpace(command), "\n")
		return fmt.Errorf("%w, in: %.120s", err, first)
	}
	return err
}

// promoteOwners makes superusers of the owners of what only a superuser may own, and returns those that were none. A
// cloud provider lets other roles create such objects.
func (c *copier) promoteOwners(ctx context.Context, source *Session) (promoted []string, _ error) {
	owners, err := source.texts(ctx, `SELECT pg_get_userbyid(evtowner)::text FROM pg_event_trigger
		UNION SELECT pg_get_userbyid(fdwowner)::text FROM pg_foreign_data_wrapper`)
	if err != nil {
		return nil, err
	}
	err = c.withLocal(ctx, adminDatabase, func(local *Session) (err error) {
		promoted, err = local.texts(ctx, `SELECT rolname::text FROM pg_roles WHERE rolname = ANY($1::text[]) AND NOT rolsuper`, owners)
		if err != nil {
			return err
		}
		return local.execGenerated(ctx, `SELECT format('ALTER ROLE %I SUPERUSER', unnest($1::text[]))`, promoted)
	})
	return promoted, err
}

// tablePart is the rows of a table that one COPY takes.
type tablePart struct {
	sourceRelation
	// pages is a WHERE clause on ctid, or empty for the whole table.
	pages string
	bytes int64
}

// partPages is 256 MiB of the usual pages.
var partPages int64 = 32 << 10

// splitTables lets several sessions copy one large table. Before version 14, each would have to read all of it.
func splitTables(relations []sourceRelation, sourceMajor int) (parts []tablePart) {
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
	if err := pair.source.exec(ctx, "LOCK TABLE ONLY "+p.identifier()+" IN ACCESS SHARE MODE"); err != nil {
		return err
	}
	var sameTable, sameFile bool
	err := pair.source.conn.QueryRow(ctx, `SELECT oid = $2::text::regclass, relfilenode IS NOT DISTINCT FROM pg_relation_filenode(oid)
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
	return pair.source.exec(ctx, `COMMIT`)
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
	if err := pair.local.exec(ctx, begin); err != nil {
		return err
	}
	options := " (ENCODING " + identifier(pair.source.conn.PgConn().ParameterStatus("server_encoding")) + ")"
	from := "COPY (SELECT " + columns + " FROM ONLY " + table + " " + p.Condition + p.pages + ") TO STDOUT" + options
	if columns != "" {
		table += " (" + columns + ")"
	}
	reader, writer := io.Pipe()
	var readErr error
	var reading errgroup.Group
	reading.Go(func() error {
		buffered := bufio.NewWriterSize(writer, 64<<10)
		if _, readErr = pair.source.conn.PgConn().CopyTo(ctx, buffered, from); readErr == nil {
			readErr = buffered.Flush()
		}
		return writer.CloseWithError(readErr)
	})
	_, writeErr := pair.local.conn.PgConn().CopyFrom(ctx, reader, "COPY "+table+" FROM STDIN"+options)
	_ = errors.Join(reader.Close(), reading.Wait()) // closing a pipe cannot fail
	switch {
	case readErr != nil && !errors.Is(readErr, io.ErrClosedPipe):
		return readErr
	case writeErr != nil:
		return writeErr
	}
	return pair.local.exec(ctx, `COMMIT`)
}
