package build

import (
	"slices"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Source returns the server that the new cluster follows, which is one of the old cluster's Services.
func (c *Cluster) Source(service, secret string) *draft.Node {
	server := c.Spec.At("standby.server")
	if c.Import {
		server = c.Spec.At("bootstrap.import.server")
		c.Spec.At("bootstrap.import.follow").Set(true, nil)
	}
	if namespace := c.Document.GetNamespace(); namespace != "" {
		service = naming.ServiceHost(service, namespace)
	}
	server.At("host").Set(service, nil)
	server.At("secretName").Set(secret, nil)
	return server
}

// ForEmptyDatabase reports whether a field that applies to a new, empty database is there, and has any effect.
func (c *Cluster) ForEmptyDatabase(f *source.Field) bool {
	if c.Follow {
		f.Leave(report.Trivial("the new cluster is a copy of the old database, which has had this"))
	}
	return f != nil && !c.Follow
}

// Origin reports a field that says where the old cluster's data first came from.
func (c *Cluster) Origin(f *source.Field) {
	if c.ForEmptyDatabase(f) {
		f.Leave(report.Dropped("Howdah cannot restore another operator's backups, so the new cluster starts empty. " +
			"To copy the running cluster, use --follow"))
	}
}

// RestoreOwnBackups is for a cluster that restores its own backups when it is created again.
func (c *Cluster) RestoreOwnBackups(from *source.Field) {
	from.Take()
	c.Spec.At("bootstrap.existingBackups").Set("Restore", from)
	from.Note(report.Changed("a cluster that is created again restores the latest state of Howdah's own backups"))
}

// planMove gives the steps that every move has.
func (c *Cluster) planMove() {
	if !c.Follow {
		if c.readsOldSecrets() {
			c.Note(report.Before("keep the old cluster until the new one is ready, since that reads the passwords from its Secrets. " +
				"Where there is no old cluster, remove each passwordSecretName that is also in secretAliases, and Howdah generates a password"))
		}
		if c.Spec.At("standby").Absent() && c.Spec.At("bootstrap.import").Absent() {
			c.Note(report.Move("apply the manifest. The new cluster starts without the old one's data: to copy that, convert with --follow"))
		} else {
			c.Note(report.Move("apply the manifest"))
		}
		c.Note(report.After("delete the old cluster when you no longer need its data. Howdah then takes the names of its Services and Secrets"))
		return
	}
	if !c.Spec.At("roles").Absent() {
		c.Note(report.Before(`compare spec.roles with \du and \drg in the old cluster: ` +
			"a listed role loses every attribute and membership that the spec does not give it"))
	} else if c.Spec.At("databases").Absent() {
		c.Note(report.Before("list a role or a database of the old cluster in the spec. With none, Howdah adds a database app, " +
			"and gives a role app a new password"))
	}
	c.Note(report.Move("apply the manifest, and wait until the new cluster has caught up"))
	c.Note(report.Move("run: howdah cutover %s%s", c.NewName, c.namespaceFlag()))
	for _, step := range c.atCutover {
		c.Note(step)
	}
	c.Note(report.After("when you no longer need a way back, delete the old cluster as the cutover says. Howdah then takes the names of its Secrets"))
}

// readsOldSecrets reports whether a password comes from a Secret that the old operator made.
func (c *Cluster) readsOldSecrets() bool {
	return slices.ContainsFunc(append(c.Spec.At("roles").Present(), c.Spec.At("superuser")), func(role *draft.Node) bool {
		return role.At("secretAliases").Lookup(role.At("passwordSecretName").Text()) != nil
	})
}

func (c *Cluster) namespaceFlag() string {
	if namespace := c.Document.GetNamespace(); namespace != "" {
		return " -n " + namespace
	}
	return ""
}
