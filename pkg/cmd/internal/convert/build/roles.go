package build

import (
	"net/url"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Role finds or adds a role. For postgres it is spec.superuser, which has the same fields for passwords and Secrets.
func (c *Cluster) Role(name string, from *source.Field) *draft.Node {
	if name != postgres.Superuser {
		return c.Spec.At("roles").Named(name, from)
	}
	superuser := c.Spec.At("superuser")
	if superuser.Absent() {
		superuser.Enable(from)
	}
	return superuser
}

// StrictRole is Role for one whose attributes and memberships the old operator kept as they are listed.
func (c *Cluster) StrictRole(name string, from *source.Field) *draft.Node {
	c.strictRoles = append(c.strictRoles, name)
	return c.Role(name, from)
}

// CanLogIn reports whether a role may log in.
func CanLogIn(role *draft.Node) bool { return role.At("login").Value != false }

// attributeFields are the fields of a role, by their keywords in CREATE ROLE.
func attributeFields() map[string]string {
	return map[string]string{
		"superuser": "superuser", "createdb": "createDatabase", "createrole": "createRole", "replication": "replication",
		"bypassrls": "bypassRowSecurity", "inherit": "inherit", "login": "login",
	}
}

// IsAttribute reports whether a word is one such as CREATEDB or NOLOGIN.
func IsAttribute(keyword string) bool {
	return attributeFields()[strings.TrimPrefix(strings.ToLower(keyword), "no")] != ""
}

// SetAttribute takes a word for which IsAttribute is true. It leaves postgres as it is.
func (c *Cluster) SetAttribute(role *draft.Node, keyword string, from *source.Field) {
	if role == c.Spec.At("superuser") {
		return
	}
	word, negated := strings.CutPrefix(strings.ToLower(keyword), "no")
	attribute := role.At(attributeFields()[word])
	attribute.Clear()
	if onByDefault := word == "inherit" || word == "login"; negated == onByDefault {
		attribute.Set(!negated, from)
	}
	if !CanLogIn(role) {
		for _, key := range []string{"passwordSecretName", "secretName", "secretAliases"} {
			role.At(key).Clear()
		}
	}
}

// SetOptions takes the options of CREATE ROLE, and returns the words from the first that a spec cannot express.
func (c *Cluster) SetOptions(role *draft.Node, options string, from *source.Field) (rest []string) {
	for words := strings.Fields(options); len(words) > 0; words = words[1:] {
		switch limit, isLimit := connectionLimit(words); {
		case strings.EqualFold(words[0], "with"):
		case IsAttribute(words[0]):
			c.SetAttribute(role, words[0], from)
		case isLimit:
			role.At("connectionLimit").Set(limit, from)
			words = words[2:]
		default:
			return words
		}
	}
	return nil
}

// UsePassword has a role take its password from a Secret that is the user's own.
func (c *Cluster) UsePassword(role *draft.Node, secret string, from *source.Field) {
	if secret == "" || !CanLogIn(role) {
		return
	}
	role.At("passwordSecretName").Set(secret, from)
	c.avoidSecretName(role, secret)
}

// avoidSecretName keeps Howdah's own Secret for a role from having the name of the user's.
func (c *Cluster) avoidSecretName(role *draft.Node, secret string) {
	name := postgres.Superuser
	if role != c.Spec.At("superuser") {
		name = role.Name()
	}
	own := naming.CredentialsSecret(source.Example(c.NewName), source.Example(name))
	if source.Example(secret) == own && role.At("secretAliases").Lookup(secret) == nil {
		role.At("secretName").Set(secret+"-credentials", nil)
	}
}

// TakeOverSecret has Howdah publish a Secret that the old operator made, and deletes with its cluster. The role keeps the
// password in it, unless it has one of the user's. templates are its keys and their values, in turn.
func (c *Cluster) TakeOverSecret(role *draft.Node, secret string, from *source.Field, templates ...string) {
	if !CanLogIn(role) {
		return
	}
	role.At("passwordSecretName").SetDefault(secret, from)
	alias := role.At("secretAliases").Named(secret, from)
	for pair := range slices.Chunk(templates, 2) {
		alias.At("templates").Child(pair[0]).Set(pair[1], from)
	}
}

// Literal makes a text stand for itself in a Secret's template.
func Literal(text string) string {
	return source.MapLiteral(text, func(part string) string { return strings.ReplaceAll(part, "$", "$$") })
}

// URI is the template of a URI for libpq.
func URI(host, database string) string {
	return "postgresql://$(user|uri):$(password|uri)@" + host + ":5432/" + inPath(database)
}

// JDBCURI is the template of a URI for the JDBC driver.
func JDBCURI(host, database string) string {
	return "jdbc:postgresql://" + host + ":5432/" + inPath(database) + "?password=$(password|uri)&user=$(user|uri)"
}

func inPath(database string) string { return Literal(source.MapLiteral(database, url.PathEscape)) }

// owner is a role that owns something, and that the manifest need not declare.
type owner struct {
	name string
	from *source.Field
}

// Database finds or adds a database. It is nil for postgres, which every cluster has, and which a spec cannot list.
func (c *Cluster) Database(name string, from *source.Field) *draft.Node {
	if name == "postgres" || name == "template1" {
		return nil
	}
	return c.Spec.At("databases").Named(name, from)
}

// SetOwner gives a database or a schema its owner. The object may be nil.
func (c *Cluster) SetOwner(object *draft.Node, name string, from *source.Field) {
	if object != nil && name != "" && name != postgres.Superuser {
		object.At("owner").Set(name, from)
		c.owners = append(c.owners, owner{name, from})
	}
}

// listOwners adds the owners that nothing else creates. In a copy they exist, and listing one would reset its password.
func (c *Cluster) listOwners() {
	for _, o := range c.owners {
		if !c.Follow && !slices.Contains(c.scripts.roles, o.name) {
			c.Role(o.name, o.from)
		}
	}
}

// Schema adds a schema to a database.
func (c *Cluster) Schema(database, name, owner string, from *source.Field) {
	if listed := c.Database(database, from); listed != nil {
		c.SetOwner(listed.At("schemas").Named(name, from), owner, from)
		return
	}
	sql := "CREATE SCHEMA IF NOT EXISTS " + Identifier(name)
	if owner != "" {
		sql += " AUTHORIZATION " + Identifier(owner)
	}
	c.Prepare(database, sql, from)
}

// Extension adds an extension to a database. schema and version may be empty.
func (c *Cluster) Extension(database, name, schema string, version, from *source.Field) {
	if !c.Requires(name, from) {
		version.Take()
		return
	}
	// A spec cannot name the schema, but a copy has the extension where it was.
	if listed := c.Database(database, from); listed != nil && (c.Follow || schema == "" || schema == "public") {
		listed.At("extensions").Named(name, from).At("version").SetText(version)
		return
	}
	sql := "CREATE EXTENSION IF NOT EXISTS " + Identifier(name)
	if schema != "" {
		if !strings.HasPrefix(schema, "pg_") {
			c.Prepare(database, "CREATE SCHEMA IF NOT EXISTS "+Identifier(schema), from)
		}
		sql += " SCHEMA " + Identifier(schema)
	}
	if version.Text() != "" {
		sql += " VERSION " + String(version.Peek())
	}
	c.Prepare(database, sql+" CASCADE", from)
}
