package agentapi

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"strings"
	"unicode/utf8"
)

// Role is a PostgreSQL role.
type Role struct {
	Name string `json:"name"`
	// PasswordDigest lets an agent tell whether the password in its Secret is the one that this configuration means.
	// The Secret can arrive later than the ConfigMap.
	PasswordDigest string `json:"passwordDigest,omitempty"`
	// Attributes is nil for a role that is only created, able to log in, and given its password.
	Attributes *RoleAttributes `json:"attributes,omitempty"`
}

// CatalogVersion is that of an agent which knows roles' parameters, client certificates, writers, schemas, pinned
// extensions and Config.Superuser. The agents of v0.1.0 report none, and ignore all of those.
const CatalogVersion = 1

// ClientCertificates says which roles log in with a certificate. The zero value is for none.
type ClientCertificates struct {
	// CA is in PEM. While it is empty, the roles cannot log in.
	CA    string            `json:"ca,omitempty"`
	Roles []CertificateRole `json:"roles,omitempty"`
}

// CertificateRole is a role that logs in with a certificate.
type CertificateRole struct {
	Name string `json:"name"`
	// Groups are all the roles that it is a member of, for the access rules that name one.
	Groups []string `json:"groups,omitempty"`
}

// RoleAttributes are all that a role may have.
type RoleAttributes struct {
	Login             bool `json:"login,omitempty"`
	Superuser         bool `json:"superuser,omitempty"`
	CreateDatabase    bool `json:"createDatabase,omitempty"`
	CreateRole        bool `json:"createRole,omitempty"`
	Replication       bool `json:"replication,omitempty"`
	BypassRowSecurity bool `json:"bypassRowSecurity,omitempty"`
	Inherit           bool `json:"inherit,omitempty"`
	// ConnectionLimit is -1 for none.
	ConnectionLimit int32    `json:"connectionLimit"`
	MemberOf        []string `json:"memberOf,omitempty"`
	// NoPassword removes the role's password.
	NoPassword bool `json:"noPassword,omitempty"`
	// Parameters have their names in lower case. None is one that Howdah owns.
	Parameters map[string]string `json:"parameters,omitempty"`
	// KeepParameters leaves in place those that Parameters lacks, because some of the spec's could not be read.
	KeepParameters bool `json:"keepParameters,omitempty"`
}

// Database is a PostgreSQL database.
type Database struct {
	Name string `json:"name"`
	// Owner is empty to leave it as it is.
	Owner string `json:"owner"`
	// Listed is set if the database is kept as described. Otherwise it is only created.
	Listed           bool             `json:"listed,omitempty"`
	Readers          []string         `json:"readers,omitempty"`
	Writers          []string         `json:"writers,omitempty"`
	Schemas          []Schema         `json:"schemas,omitempty"`
	Extensions       []string         `json:"extensions,omitempty"`
	PinnedExtensions PinnedExtensions `json:"pinnedExtensions,omitempty"`
}

// Schema is a schema in a database.
type Schema struct {
	Name string `json:"name"`
	// Owner is empty to give a new schema to the database's owner, and to leave an existing one as it is.
	Owner string `json:"owner,omitempty"`
}

// PinnedExtensions maps extensions to their versions. They are not repeated among the other extensions, because an agent
// that ignores versions would create the default one, from which there may be no way back.
type PinnedExtensions map[string]string

// CatalogReport is what a primary says of its roles and databases.
type CatalogReport struct {
	// Revision is the last Config.Revision that it has applied, with or without failures.
	Revision string `json:"revision,omitempty"`
	// Failures are the first few roles and databases that could not be applied.
	Failures []CatalogFailure `json:"failures,omitempty"`
}

// CatalogFailure says why a role, or else a database, is not as configured.
type CatalogFailure struct {
	Role     string `json:"role,omitempty"`
	Database string `json:"database,omitempty"`
	Cause    string `json:"cause"`
	// Dropped is set for a database that has existed, and is gone.
	Dropped bool `json:"dropped,omitempty"`
	// NotPreloaded is set for a database with an extension whose library is not preloaded.
	NotPreloaded bool `json:"notPreloaded,omitempty"`
}

// PasswordDigest identifies a password. Without the token it is of no help in guessing the password.
func PasswordDigest(token, password string) string {
	return hex.EncodeToString(derive(token, "password "+password)[:8])
}

// binaryMark is the prefix of a password in base64. No real password begins with it, since clients pass C strings.
const binaryMark = "\x00"

// EncodePassword makes a password safe for JSON, which would replace bytes that are not UTF-8.
func EncodePassword(password []byte) string {
	if utf8.Valid(password) && !bytes.HasPrefix(password, []byte(binaryMark)) {
		return string(password)
	}
	return binaryMark + base64.StdEncoding.EncodeToString(password)
}

// DecodePassword is the inverse of EncodePassword.
func DecodePassword(encoded string) string {
	text, binary := strings.CutPrefix(encoded, binaryMark)
	if !binary {
		return encoded
	}
	password, _ := base64.StdEncoding.DecodeString(text) // a damaged password does not match its digest
	return string(password)
}
