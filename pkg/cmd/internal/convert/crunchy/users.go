package crunchy

import (
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/build"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

func (c cluster) users() {
	users := c.Old.At("users")
	if users == nil {
		c.user(c.OldName(), []string{c.OldName()}, nil)
	}
	for _, user := range users.Items() {
		var databases []string
		for _, database := range user.At("databases").Items() {
			databases = append(databases, database.Text())
		}
		if name := user.At("name").Text(); name != "" {
			c.user(name, databases, user)
		}
	}
}

func (c cluster) user(name string, databases []string, from *source.Field) {
	role, options := c.Role(name, from), from.At("options")
	if rest := c.SetOptions(role, options.Text(), options); len(rest) > 0 && name != postgres.Superuser {
		options.Note(report.Lost(report.Access, "a spec has no field for the option %s, or for what follows it", rest[0]))
	}
	c.TakeOverSecret(role, c.OldName()+"-pguser-"+name, from, c.secretTemplates(databases)...)
	ownSchemas := c.Document.Root.At("metadata.annotations").Child(group + "/autoCreateUserSchema").IsOn()
	for _, database := range databases {
		listed := c.Database(database, from)
		if name == postgres.Superuser {
			continue
		}
		// The old operator granted all privileges, and changed no owner. In a copy, both stay as they are.
		isOwner := listed != nil && listed.At("owner").Absent() && !c.Follow
		if isOwner {
			c.SetOwner(listed, name, from)
		}
		// A script for a listed database also has those that follow wait until the databases exist.
		if !isOwner || c.Old.At("databaseInitSQL") != nil {
			c.Prepare(database, "GRANT ALL ON DATABASE "+build.Identifier(database)+" TO "+build.Identifier(name), from)
		}
		if ownSchemas {
			c.Schema(database, name, name, from)
		}
	}
}

// secretTemplates has all keys of the old Secret but verifier, which only the old operator reads.
func (c cluster) secretTemplates(databases []string) []string {
	host, poolerHost := c.OldName()+"-primary.$(namespace).svc", c.OldName()+"-pgbouncer.$(namespace).svc"
	hasPooler := c.Old.At("proxy.pgBouncer") != nil
	templates := []string{"host", host, "port", "5432", "user", "$(user)", "password", "$(password)"}
	if hasPooler {
		templates = append(templates, "pgbouncer-host", poolerHost, "pgbouncer-port", "5432")
	}
	if len(databases) == 0 {
		return templates
	}
	database := databases[0]
	templates = append(templates, "dbname", build.Literal(database), "uri", build.URI(host, database), "jdbc-uri", build.JDBCURI(host, database))
	if hasPooler {
		templates = append(templates, "pgbouncer-uri", build.URI(poolerHost, database),
			"pgbouncer-jdbc-uri", build.JDBCURI(poolerHost, database)+"&prepareThreshold=0")
	}
	return templates
}
