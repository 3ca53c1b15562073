package cnpg

import (
	"cmp"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

func (c cluster) bootstrap() {
	given := c.Old.At("bootstrap")
	c.initdb(given.At("initdb"))
	isReplica := c.replica(c.Old.At("replica"))
	recovery := given.At("recovery")
	if c.isOwnArchive(c.external(recovery.At("source"))) && !isReplica {
		c.RestoreOwnBackups(recovery)
	} else if !isReplica {
		c.Origin(recovery)
		c.Origin(given.At("pg_basebackup"))
	}
	recovery.Take()
	given.At("pg_basebackup").Take()
}

// external returns the entry of spec.externalClusters that a field names.
func (c cluster) external(name *source.Field) *source.Field {
	return c.Old.At("externalClusters").Named(name.Peek())
}

// replica reports whether the old cluster follows another.
func (c cluster) replica(given *source.Field) bool {
	primary := given.At("primary").Peek()
	if !given.At("enabled").IsOn() && (primary == "" || primary == cmp.Or(given.At("self").Peek(), c.OldName())) {
		given.Leave(report.Trivial("the old cluster follows no other"))
		return false
	}
	external := c.external(given.At("source"))
	if c.Follow || external.At("connectionParameters.host") == nil {
		given.Leave(report.Dropped("the old cluster follows another. Howdah can follow that one's server, with spec.standby, but not its archive"))
		return true
	}
	c.server(c.Spec.At("standby.server"), external)
	given.At("minApplyDelay").Leave(report.Dropped("a standby cluster has no delay"))
	given.Take()
	return true
}

// server carries over how to reach an external cluster.
func (c cluster) server(into *draft.Node, external *source.Field) {
	connection, secret := external.At("connectionParameters"), cmp.Or(external.At("sslCert.name"), external.At("password.name"))
	into.At("host").SetText(connection.At("host"))
	into.At("port").SetNumber(connection.At("port"))
	into.At("secretName").Set(cmp.Or(secret.Text(), c.NewName+"-source"), external)
	into.At("caSecretName").SetText(external.At("sslRootCert.name"))
	if external.At("sslCert") == nil {
		external.Note(report.Before("see that Secret %s has the keys password and username, which is %s",
			into.At("secretName").Text(), cmp.Or(connection.At("user").Peek(), postgres.Superuser)))
	}
	if connection.At("sslmode").Peek() == "disable" {
		into.At("minimumSecurity").Set(string(v1alpha1.ConnectionSecurityPlaintext), connection.At("sslmode"))
	}
	external.Take()
}

func (c cluster) initdb(given *source.Field) {
	given.At("dataChecksums").Leave(report.Trivial("checksums are always on"))
	c.sql(given)
	if c.Follow {
		for _, entry := range given.Entries() {
			if !entry.Taken() && !slices.Contains([]string{"database", "owner", "secret"}, entry.Key) {
				c.ForEmptyDatabase(entry)
			}
		}
		return
	}
	if copied := given.At("import"); copied != nil {
		c.logicalImport(copied)
		return
	}
	if encoding := given.At("encoding"); !strings.EqualFold(encoding.Text(), "UTF8") {
		c.Spec.At("bootstrap.initdb.encoding").SetText(encoding)
	}
	if given.At("localeProvider").Peek() == "libc" {
		given.At("localeProvider").Take()
	}
	whole, collate, ctype := given.At("locale"), given.At("localeCollate"), given.At("localeCType")
	order, classes := cmp.Or(collate, whole), cmp.Or(ctype, whole)
	whole.Take()
	sorting, classing := cmp.Or(order.Text(), "C"), cmp.Or(classes.Text(), "C")
	switch {
	case given.At("localeProvider").Peek() == "builtin" && strings.EqualFold(given.At("builtinLocale").Peek(), "C.UTF-8"):
		given.At("localeProvider").Take() // Howdah's default
		given.At("builtinLocale").Take()
	case sorting != classing:
		c.Locale(sorting, order)
		cmp.Or(classes, order).Note(report.Dropped("a cluster has one locale for the sort order and the character classes, which is %s", sorting))
	default:
		c.Locale(sorting, order)
	}
}

func (c cluster) logicalImport(given *source.Field) {
	external := c.external(given.At("source.externalCluster"))
	if external == nil || given.At("schemaOnly").IsOn() {
		given.Leave(report.Dropped("an import copies schemas and data from a server in spec.externalClusters"))
		return
	}
	c.server(c.Spec.At("bootstrap.import.server"), external)
	for _, database := range given.At("databases").Items() {
		if database.Text() != "*" {
			c.Spec.At("bootstrap.import.databases").Add().SetText(database)
		}
	}
	given.At("source").Take()
	given.At("roles").Take()
	given.At("type").Leave(report.Changed("all roles are imported, and each database keeps its name and its owner"))
}

// sql keeps the old operator's order, in which each database's references follow its statements.
func (c cluster) sql(initdb *source.Field) {
	if initdb.At("import") != nil && !c.Follow {
		return // nothing runs before an import, so the rules report it
	}
	for _, list := range [][2]string{
		{"postInitSQL", "postgres"}, {"postInitTemplateSQL", "template1"}, {"postInitApplicationSQL", c.applicationDatabase()},
	} {
		for _, statement := range initdb.At(list[0]).Items() {
			if statement.IsScalar() {
				c.Run(list[1], statement.Peek(), statement)
			}
		}
		references := initdb.At(list[0] + "Refs")
		if secrets := references.At("secretRefs"); c.ForEmptyDatabase(secrets) {
			secrets.Leave(report.Dropped("a spec is no place for what a Secret holds. Run that SQL with howdah psql"))
		}
		for _, reference := range references.At("configMapRefs").Items() {
			name := reference.At("name").Peek()
			if sql := c.ConfigMapData(name).Child(reference.At("key").Peek()); sql != nil {
				c.Run(list[1], sql.Peek(), reference)
			} else if c.ForEmptyDatabase(reference) {
				reference.Leave(report.Dropped("its SQL is not in the input. Add ConfigMap %s with another -f", name))
			}
		}
	}
}
