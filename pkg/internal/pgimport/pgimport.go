// Package pgimport makes a logical copy of a remote server's roles and databases, with no superuser there. It knows
// nothing of Kubernetes or of elections.
//
// Check finds what would not arrive, and Copy makes the database system. If that follows the source, a Watch tells how
// far it is, and SchemaChanges notices DDL. At the end, Compare proves that the tables are equal, and CopyRoles,
// CopyUnpublished and CopySequences bring what logical replication does not.
package pgimport

import (
	"github.com/howdah-operator/howdah/pkg/internal/pgsession"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// adminDatabase is the database that every cluster has.
const adminDatabase = "postgres"

// session is a connection to either server.
type session struct{ pgsession.Session }

// Import is the two servers of a copy.
type Import struct {
	DB     postgres.Instance
	Source postgres.Remote
	// Jobs is how many tables are copied or compared at a time.
	Jobs int
	// Isolated keeps the new system from using dblink and foreign tables, so that it gets no rows but the source's own. A
	// materialized view that needs them stays unpopulated. Tenants stay tenants, and their code never runs as a superuser.
	Isolated bool
	// user, unless it is empty, logs in here in the place of the superuser.
	user string
	// partPages is the most that one COPY takes of a table. It is zero for defaultPartPages.
	partPages int64
}
