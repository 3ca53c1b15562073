package naming

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
)

const (
	// LabelDatabase holds the name of the PGDatabase that an object belongs to.
	LabelDatabase = "howdah.dev/database"
	// AnnotationRotate, on a PGDatabase, asks for a new password whenever it gets a new value.
	AnnotationRotate = "howdah.dev/rotate"
	// AnnotationArchiveRequest, on a PGDatabase, holds an agentapi.TenantArchiveRequest while howdah history or howdah
	// dumps runs.
	AnnotationArchiveRequest = "howdah.dev/archive-request"
	// AnnotationArchiveReply, on a PGDatabase, holds the operator's agentapi.TenantArchiveReply for as long as the request is there.
	AnnotationArchiveReply = "howdah.dev/archive-reply"
	// FinalizerDatabase holds a PGDatabase until its database has been dropped.
	FinalizerDatabase = "howdah.dev/drop-database"
	// KeyLogins, in DatabaseLoginsSecret, is JSON.
	KeyLogins = "logins.json"
)

// DatabaseLabels are on every object of a PGDatabase.
func DatabaseLabels(database string) map[string]string {
	return map[string]string{LabelManagedBy: ManagedBy, LabelDatabase: database}
}

// DatabaseSecret names the Secret that a tenant connects with.
func DatabaseSecret(database string) string { return database + "-credentials" }

// DatabaseReadOnlySecret names the Secret with a tenant's read-only login.
func DatabaseReadOnlySecret(database string) string { return database + "-credentials-ro" }

// DatabaseLoginsSecret names the Secret with all of a tenant's logins: the next, the present and those in their grace period.
func DatabaseLoginsSecret(database string) string { return database + ".logins" }

// DatabasePoolerService names the Service that leads to a tenant's poolers.
func DatabasePoolerService(database string) string { return database + "-dbpool" }

// Tenant is the name of a PGDatabase's database in PostgreSQL, and the stem of its roles' names.
type Tenant string

// maxTenant leaves room, in PostgreSQL's 63 bytes, for the longest suffix of a role.
const maxTenant = 63 - len("_ro_2147483647")

// TenantOf gives no two resources the same name, because neither a namespace nor a name has an underscore.
func TenantOf(namespace, database string) Tenant {
	name := namespace + "_" + database
	if namespace == "pg" || namespace == "howdah" {
		name = "_" + name // both prefixes are reserved
	}
	if len(name) > maxTenant {
		sum := sha256.Sum256([]byte(name))
		name = fmt.Sprintf("%s__%x", name[:maxTenant-2-24], sum[:12])
	}
	return Tenant(name)
}

// Owner names the role that owns the database and all in it.
func (t Tenant) Owner() string { return string(t) + "_owner" }

// Reader names the role that can read all that the owner has.
func (t Tenant) Reader() string { return string(t) + "_reader" }

// Login names a role that logs in as the owner. Each rotation makes the next.
func (t Tenant) Login(serial int32) string { return fmt.Sprintf("%s_%d", t, serial) }

// ReadOnlyLogin names a role that logs in as the reader.
func (t Tenant) ReadOnlyLogin(serial int32) string { return fmt.Sprintf("%s_ro_%d", t, serial) }

// ParseLogin is the inverse of Login.
func (t Tenant) ParseLogin(login string) (serial int32, ok bool) {
	number, _ := strconv.ParseInt(strings.TrimPrefix(login, string(t)+"_"), 10, 32) // 0 if it is none
	return int32(number), number > 0 && t.Login(int32(number)) == login
}
