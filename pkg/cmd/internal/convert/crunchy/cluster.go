// Package crunchy reads a PostgresCluster of Crunchy Data's operator, PGO.
package crunchy

import (
	"cmp"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/build"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const group = "postgres-operator.crunchydata.com"

// Peer describes PGO.
func Peer() build.Peer {
	return build.Peer{
		Group: group, Kind: "PostgresCluster", Domain: group, Read: read, Rules: rules(),
		Unused:     func(*source.Document) report.Finding { return report.Dropped("Howdah has no counterpart") },
		LabelMarks: []string{group + "/"}, ClusterLabel: group + "/cluster", MetricPrefix: "ccp_",
	}
}

func rules() source.Rules {
	return source.Rules{}.
		Add(report.Lost(report.Access, "Howdah cannot read it"), "spec.authentication spec.patroni.dynamicConfiguration.postgresql.pg_hba").
		Add(report.Lost(report.Access, "a member has no pg_ident.conf"), "spec.patroni.dynamicConfiguration.postgresql.pg_ident").
		Add(report.Lost(report.Passwords, "Howdah cannot read it"), "spec.users").
		Add(report.Lost(report.Backups, "Howdah cannot read it"), "spec.backups.pgbackrest.repos").
		Add(report.Dropped("move the tables to the default tablespace first, or to one on the volume for data"), "spec.instances[].tablespaceVolumes").
		Add(report.Dropped("a consumer creates its own slot"), "spec.patroni.dynamicConfiguration.slots").
		Add(report.Dropped("put the queries in a ConfigMap, and name that in spec.monitoring.queries"), "spec.monitoring.pgmonitor.exporter.configuration").
		Add(report.Trivial("Howdah runs no Patroni, which takes parameters only from postgresql.parameters"), "spec.patroni").
		Add(report.Trivial("Howdah generates a password of letters and digits, if the role has none"), "spec.users[].password").
		Add(report.Trivial("every member exports metrics"), "spec.monitoring").
		Add(report.Trivial("Howdah lays out its pods, and authenticates its own connections"), `spec.openshift spec.imagePullPolicy spec.paused
			spec.disableDefaultPodScheduling spec.customReplicationTLSSecret spec.instances[].name spec.instances[].minAvailable
			spec.instances[].sidecars spec.proxy.pgBouncer.image spec.proxy.pgBouncer.minAvailable spec.proxy.pgBouncer.sidecars`).
		Add(report.Trivial("backups run in the members' own containers, and Howdah tunes pgBackRest itself"), "spec.backups.pgbackrest").
		Add(report.Trivial("a member is copied from another, and not from a snapshot"), "spec.backups.snapshots")
}

// cluster adds the methods that know PGO.
type cluster struct{ *build.Cluster }

func read(given *build.Cluster) error {
	c := cluster{given}
	if err := c.image(); err != nil {
		return err
	}
	c.mapLabels()
	c.instances()
	patroni := c.Old.At("patroni.dynamicConfiguration")
	c.SetPatroniDurability(patroni)
	c.parameters(patroni)
	c.users()
	c.postGIS()
	c.access(patroni)
	c.services()
	c.tls()
	c.pooler(c.Old.At("proxy.pgBouncer"))
	c.CommonMetadata(c.Old.At("metadata"))
	c.backup()
	c.bootstrap()
	if c.Old.At("monitoring.pgmonitor.exporter") != nil {
		c.NoteMetrics()
	}
	if shutdown := c.Old.At("shutdown"); shutdown.IsOn() {
		c.Hibernate(shutdown)
	}
	if c.Follow {
		c.follow()
	}
	return nil
}

func (c cluster) image() error {
	image, gis := c.Old.At("image"), c.Old.At("postGISVersion")
	same, err := c.SetVersion("spec.postgresVersion", c.Old.At("postgresVersion"), image)
	if err != nil {
		return err
	}
	if c.Image != "" || same && image.Peek() != "" {
		c.SetImage(image.Peek(), image)
		gis.Take()
		return nil
	}
	c.SetImage("", nil)
	image.Leave(report.Lost(report.Extensions, "it holds another version. Give --image its counterpart for PostgreSQL %d", c.Major()))
	gis.Leave(report.Lost(report.Extensions, "the official image has no PostGIS. Give --image the image that the old pods run"))
	switch {
	case c.Import:
		c.Note(report.Before("drop the extension pgaudit in each database of the old cluster, or give --image an image that has it"))
	case c.Follow:
		// Its event triggers would make every CREATE TABLE fail.
		c.Document.Note("spec.image", report.Lost(report.Extensions, "the old operator creates pgaudit in every database, and the official "+
			"image has none. Give --image the old pods' image, which this shows: kubectl get statefulsets -o wide -l %s/cluster=%s", group, c.OldName()))
	default:
		c.Document.Note("spec.image", report.Before(`the official image has only the contrib extensions. If \dx shows another that you use, `+
			"convert with --image and the image that the old pods run"))
	}
	return nil
}

// postGIS lists the extensions that the old operator created in every database. A copy has them.
func (c cluster) postGIS() {
	version := c.Old.At("postGISVersion")
	if version.Peek() == "" || c.Follow || !c.HasOwnImage() {
		return
	}
	for _, database := range c.Spec.At("databases").Present() {
		for _, name := range []string{"postgis", "postgis_topology", "fuzzystrmatch", "postgis_tiger_geocoder"} {
			c.Extension(database.Name(), name, "", nil, version)
		}
	}
}

func (c cluster) parameters(patroni *source.Field) {
	c.SetParameters(patroni.At("postgresql.parameters"))
	c.SetParameters(c.Old.At("config.parameters"))
	if c.HasOwnImage() && (c.Follow || c.Image == "") {
		c.Preload("pgaudit", nil)
	}
	c.PreloadFor("pgaudit")
	c.DefaultParameters(map[string]string{"jit": "off"})
}

// access refuses a client that matches none of the manifest's rules, which replace that operator's default.
func (c cluster) access(patroni *source.Field) {
	own := []string{"_crunchyrepl", "_crunchypgbouncer", "ccp_monitoring"}
	rules, lines := c.Old.At("authentication.rules"), patroni.At("postgresql.pg_hba")
	for _, rule := range rules.Items() {
		c.AccessRule(cmp.Or(rule.At("hba").Peek(), accessRule(rule)), rule, own...)
	}
	c.AccessRules(lines, own...)
	if len(rules.Items())+len(lines.Items()) > 0 {
		c.LastAccessRule(postgres.RejectAll)
	}
}

// accessRule writes a rule that is given field by field.
func accessRule(rule *source.Field) string {
	names := func(list *source.Field) string {
		var quoted []string
		for _, name := range list.Items() {
			quoted = append(quoted, build.Identifier(name.Peek()))
		}
		return cmp.Or(strings.Join(quoted, ","), "all")
	}
	method := rule.At("method").Peek()
	if method == "password" {
		method = "scram-sha-256"
	}
	words := []string{rule.At("connection").Peek(), names(rule.At("databases")), names(rule.At("users")), "all", method}
	for _, option := range rule.At("options").Entries() {
		words = append(words, option.Key+"="+build.Identifier(option.Peek()))
	}
	return strings.Join(words, " ")
}

func (c cluster) tls() {
	own, tls := c.Old.At("customTLSSecret"), c.Spec.At("tls")
	if own == nil {
		if c.Follow {
			tls.At("caSecretName").Set("pgo-root-cacert", nil)
		}
		tls.At("caSecretAliases").Add().Set(c.OldName()+"-cluster-cert", nil)
		return
	}
	tls.At("secretName").SetText(own.At("name"))
	for _, item := range own.At("items").Items() {
		if item.At("key").Peek() == item.At("path").Peek() {
			item.Take()
		} else {
			item.Leave(report.Before("copy key %s of that Secret to key %s", item.At("key").Peek(), item.At("path").Peek()))
		}
	}
}

func (c cluster) bootstrap() {
	origin := c.Old.At("dataSource")
	if c.isOwnRepository(origin.At("pgbackrest")) {
		c.RestoreOwnBackups(origin)
	} else {
		c.Origin(origin)
	}
	if standby := c.Old.At("standby"); standby.At("enabled").IsOff() {
		standby.Leave(report.Trivial("the old cluster follows no other"))
	} else {
		standby.Leave(report.Dropped("the old cluster follows another. To follow that one's server, set spec.standby"))
	}
	if !c.Follow {
		c.Locale("en_US.utf8", nil)
	}
	reference := c.Old.At("databaseInitSQL")
	name := reference.At("name").Peek()
	if sql := c.ConfigMapData(name).Child(reference.At("key").Peek()); sql != nil {
		c.RunWithPsql(sql.Peek(), reference)
	} else if c.ForEmptyDatabase(reference) {
		reference.Leave(report.Dropped("its SQL is not in the input. Add ConfigMap %s with another -f", name))
	}
}

func (c cluster) follow() {
	// Its client certificate logs in as _crunchyrepl, which that operator's access rules always admit.
	secret := cmp.Or(c.Old.At("customReplicationTLSSecret.name").Text(), c.OldName()+"-replication-cert")
	if c.Import {
		if secret = c.Spec.At("superuser.passwordSecretName").Text(); secret == "" {
			secret = c.OldName() + "-pguser-" + postgres.Superuser
			c.Note(report.Before("the import logs in as postgres, so add it to spec.users in the old cluster"))
		}
		c.Note(report.Before("add the key username, with the value postgres, to Secret %s", secret))
	}
	server := c.Source(c.OldName()+"-primary", secret)
	server.At("caSecretName").Set(cmp.Or(c.Old.At("customTLSSecret.name").Peek(), c.OldName()+"-cluster-cert"), nil)
	if port := c.Old.At("port"); port.Peek() != "5432" {
		server.At("port").SetNumber(port)
	}
}
