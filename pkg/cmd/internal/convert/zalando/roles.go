package zalando

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/build"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// secret follows that operator's template.
func (c cluster) secret(user string) string {
	name := source.MapLiteral(user, func(text string) string { return strings.ReplaceAll(text, "_", "-") })
	template := cmp.Or(c.setting("kubernetes.secret_name_template").Peek(), "{username}.{cluster}.credentials.{tprkind}.{tprgroup}")
	return strings.NewReplacer("{username}", name, "{cluster}", c.OldName(), "{tprkind}", "postgresql", "{tprgroup}", group).Replace(template)
}

func (c cluster) login(role *draft.Node, user string, from *source.Field) {
	c.TakeOverSecret(role, c.secret(user), from, "username", "$(user)", "password", "$(password)")
}

func (c cluster) roles() {
	c.login(c.Role(postgres.Superuser, nil), postgres.Superuser, nil)
	c.Note(report.Changed("postgres logs in over the network, as it did in the old cluster. If no client needs that, remove spec.superuser"))
	for _, user := range c.Old.At("users").Entries() {
		if user.Key == "standby" || user.Key == "pooler" {
			user.Take()
			user.Note(report.Trivial("it is the old operator's own role"))
			continue
		}
		role := c.Role(user.Key, user)
		for _, flag := range user.Items() {
			if build.IsAttribute(flag.Peek()) {
				c.SetAttribute(role, flag.Text(), flag)
			} else {
				flag.Leave(report.Dropped("it is no attribute of a role"))
			}
		}
		c.login(role, user.Key, user)
		if namespace, _, ok := source.Cut(user.Key, "."); ok && build.CanLogIn(role) {
			user.Note(report.Lost(report.Passwords, "its Secret may be in the namespace %s, and Howdah's are in the cluster's", namespace))
		}
	}
	for _, database := range c.Old.At("databases").Entries() {
		c.SetOwner(c.Database(database.Key, database), database.Text(), database)
	}
	prepared := c.Old.At("preparedDatabases")
	if prepared != nil && prepared.Empty() {
		c.prepared(source.MapLiteral(c.OldName(), func(text string) string { return strings.ReplaceAll(text, "-", "_") }), prepared)
	}
	for _, database := range prepared.Entries() {
		c.prepared(database.Key, database)
	}
}

// prepared lists all the roles that the old operator made. Howdah takes away a membership that is not listed.
func (c cluster) prepared(name string, from *source.Field) {
	schemas := from.At("schemas").Entries()
	if len(schemas) == 0 {
		schemas = []*source.Field{{Key: "data"}}
	}
	searchPath := `"$user"`
	for _, schema := range schemas {
		searchPath += ", " + build.Identifier(schema.Key)
	}
	owner := c.defaultRoles(name, searchPath, from.At("defaultUsers").IsOn(), from)
	if database := c.Database(name, from); database != nil {
		c.SetOwner(database, cmp.Or(database.At("owner").Text(), owner.Name()), from)
		database.At("readers").Include(name+"_reader", from)
		database.At("writers").Include(name+"_writer", from)
	}
	for _, schema := range schemas {
		if schema.Empty() {
			schema.Take()
		}
		if schema.At("defaultRoles").IsOff() {
			c.Schema(name, schema.Key, owner.Name(), from)
			continue
		}
		prefix := name + "_" + schema.Key
		schemaOwner := c.defaultRoles(prefix, searchPath, schema.At("defaultUsers").IsOn(), from)
		owner.At("memberOf").Include(schemaOwner.Name(), from)
		c.Schema(name, schema.Key, schemaOwner.Name(), from)
		c.grantSchema(name, schema.Key, prefix, from)
	}
	for _, extension := range from.At("extensions").Entries() {
		c.Extension(name, extension.Key, extension.Text(), nil, extension)
	}
	if elsewhere := from.At("secretNamespace"); elsewhere.Text() != "" && elsewhere.Peek() != c.Document.GetNamespace() {
		elsewhere.Note(report.Lost(report.Passwords, "Howdah's Secrets are in the cluster's namespace"))
	}
}

// defaultRoles lists an owner, a reader and a writer, and if asked a user in each. It returns the owner.
func (c cluster) defaultRoles(prefix, searchPath string, withUsers bool, from *source.Field) *draft.Node {
	for _, kind := range []string{"_owner", "_reader", "_writer"} {
		if c.Spec.At("roles").Lookup(prefix+kind) == nil { // otherwise spec.users has it
			c.SetAttribute(c.Role(prefix+kind, from), "nologin", from)
		}
		if withUsers {
			user := c.Role(prefix+kind+"_user", from)
			user.At("memberOf").Include(prefix+kind, from)
			user.At("parameters.search_path").Set(searchPath, from)
			c.login(user, user.Name(), from)
		}
	}
	owner := c.Role(prefix+"_owner", from)
	c.Role(prefix+"_writer", from).At("memberOf").Include(prefix+"_reader", from)
	owner.At("memberOf").Include(prefix+"_reader", from)
	owner.At("memberOf").Include(prefix+"_writer", from)
	return owner
}

// grantSchema gives a schema's own reader and writer their privileges. A spec has those only for a whole database.
func (c cluster) grantSchema(database, schema, prefix string, from *source.Field) {
	schema = build.Identifier(schema)
	reader, writer := build.Identifier(prefix+"_reader"), build.Identifier(prefix+"_writer")
	c.Prepare(database, fmt.Sprintf("GRANT USAGE ON SCHEMA %s TO %s, %s", schema, reader, writer), from)
	creators := build.Identifier(prefix+"_owner") + ", " + build.Identifier(database+"_owner")
	for _, creator := range []string{prefix + "_owner_user", database + "_owner_user"} {
		if c.Spec.At("roles").Lookup(creator) != nil {
			creators += ", " + build.Identifier(creator)
		}
	}
	for _, grant := range []string{
		"SELECT ON TABLES TO " + reader, "SELECT ON SEQUENCES TO " + reader,
		"INSERT, UPDATE, DELETE ON TABLES TO " + writer, "USAGE, UPDATE ON SEQUENCES TO " + writer,
	} {
		c.Prepare(database, fmt.Sprintf("ALTER DEFAULT PRIVILEGES FOR ROLE %s IN SCHEMA %s GRANT %s", creators, schema, grant), from)
	}
}
