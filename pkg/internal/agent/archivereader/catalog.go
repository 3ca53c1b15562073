package archivereader

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	// queryTimeout keeps a lock on a catalog from holding up the whole answer.
	queryTimeout = 10 * time.Second
	maxWarnings  = 5
	// defaultCheckpointTimeout is PostgreSQL's.
	defaultCheckpointTimeout = 5 * time.Minute
)

// catalog is the history.Catalog of the local server. A failure costs only names, so it becomes a warning.
type catalog struct {
	ctx context.Context
	db  postgres.Instance
	// databases is nil if the server's OIDs say nothing about the archive, or it does not answer.
	databases         map[uint32]string
	checkpointTimeout time.Duration
	warnings          []string
}

func openCatalog(ctx context.Context, db postgres.Instance, current bool) *catalog {
	c := &catalog{ctx: ctx, db: db, checkpointTimeout: defaultCheckpointTimeout}
	if !current {
		c.warnings = []string{"This is the archive of an earlier cluster, so only the names in its WAL are known"}
		return c
	}
	c.ask("the databases", db.Connect, func(ctx context.Context, session *postgres.Session) error {
		timeout, err := session.CheckpointTimeout(ctx)
		if err == nil {
			c.checkpointTimeout = timeout
			c.databases, err = session.DatabaseNames(ctx)
		}
		return err
	})
	return c
}

func (c *catalog) Relations(database uint32, oids, files []uint32) (found []postgres.Relation) {
	c.askIn(database, func(ctx context.Context, session *postgres.Session) (err error) {
		found, err = session.FindRelations(ctx, oids, files)
		return err
	})
	return found
}

func (c *catalog) Names(database uint32) (names map[uint32]string) {
	if database == 0 {
		return c.databases
	}
	c.askIn(database, func(ctx context.Context, session *postgres.Session) (err error) {
		names, err = session.SchemaNames(ctx)
		return err
	})
	return names
}

// askIn does nothing for a database that has been dropped. The shared catalogs, of database zero, are in any.
func (c *catalog) askIn(database uint32, query func(context.Context, *postgres.Session) error) {
	if database == 0 && c.databases != nil {
		c.ask("the shared catalogs", c.db.Connect, query)
	} else if name, exists := c.databases[database]; exists && name != "template0" {
		connect := func(ctx context.Context) (*postgres.Session, error) { return c.db.ConnectTo(ctx, name) }
		c.ask(fmt.Sprintf("database %q", name), connect, query)
	}
}

func (c *catalog) ask(what string, connect func(context.Context) (*postgres.Session, error), query func(context.Context, *postgres.Session) error) {
	ctx, cancel := context.WithTimeout(c.ctx, queryTimeout)
	defer cancel()
	session, err := connect(ctx)
	if err == nil {
		err = query(ctx, session)
		session.Close()
	}
	if err == nil {
		return
	}
	warning := fmt.Sprintf("Names may be missing, because PostgreSQL could not be asked about %s: %s", what, diag.Brief(err.Error()))
	if len(c.warnings) < maxWarnings && !slices.Contains(c.warnings, warning) {
		c.warnings = append(c.warnings, warning)
	}
}
