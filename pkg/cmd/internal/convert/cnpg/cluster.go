// Package cnpg reads a Cluster of CloudNativePG, and the documents that go with it.
package cnpg

import (
	"cmp"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/build"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	group       = "postgresql.cnpg.io"
	barmanGroup = "barmancloud.cnpg.io"
	// firstWithSCRAM is the oldest PostgreSQL that does not hash passwords with MD5 by default.
	firstWithSCRAM = 14
)

// Peer describes CloudNativePG.
func Peer() build.Peer {
	return build.Peer{
		Group: group, Kind: "Cluster", Domain: "cnpg.io", Read: read, Rules: clusterRules(), Unused: unused,
		LabelMarks: []string{"cnpg.io/"}, ClusterLabel: "cnpg.io/cluster", MetricPrefix: "cnpg_", SQLPrecedesDatabases: true,
	}
}

// cluster adds the methods that know CloudNativePG.
type cluster struct{ *build.Cluster }

func read(given *build.Cluster) error {
	c := cluster{given}
	if err := c.image(); err != nil {
		return err
	}
	c.SetMembers(c.Old.At("instances"))
	c.durability()
	c.storage()
	build.SetResources(c.Spec, c.Old.At("resources"))
	c.parameters()
	c.roles()
	c.databases()
	c.access()
	c.services()
	c.tls()
	c.poolers()
	c.pod()
	c.backup()
	c.bootstrap()
	c.monitoring()
	hibernation := c.Document.Root.At("metadata.annotations").Child("cnpg.io/hibernation")
	if hibernation.Text() == "on" || hibernation.Value() == true {
		c.Hibernate(hibernation)
	}
	if c.Follow {
		c.follow()
	}
	return nil
}

// companions are the documents of a kind that name this cluster.
func (c cluster) companions(kind string, rules source.Rules) []*source.Document {
	return c.Companions(group, kind, "spec.cluster.name", c.OldName(), rules)
}

func (c cluster) serverCA() string {
	return cmp.Or(c.Old.At("certificates.serverCASecret").Text(), c.OldName()+"-ca")
}

func (c cluster) follow() {
	// Its client certificate logs in as streaming_replica, which that operator's access rules always admit.
	secret := cmp.Or(c.Old.At("certificates.replicationTLSSecret").Text(), c.OldName()+"-replication")
	if c.Import {
		if secret = c.Spec.At("superuser.passwordSecretName").Text(); secret == "" {
			secret = cmp.Or(c.Old.At("superuserSecret.name").Text(), c.OldName()+"-superuser")
			c.Note(report.Before("the import logs in as postgres, so set spec.enableSuperuserAccess in the old cluster"))
		}
	}
	c.Source(c.OldName()+"-rw", secret).At("caSecretName").Set(c.serverCA(), nil)
}

func (c cluster) durability() {
	synchronous := c.Old.At("postgresql.synchronous")
	least, _ := c.Old.At("minSyncReplicas").Number()
	most, _ := c.Old.At("maxSyncReplicas").Number()
	switch mode := synchronous.At("dataDurability"); {
	case source.Defaults(mode.Peek()) == "preferred":
		mode.Take()
		c.SetDurability(v1alpha1.DurabilityPreferred, mode)
	case source.HasVariable(source.Defaults(mode.Peek())):
		mode.Leave(report.Before("Howdah writes it with a capital, so set spec.durability to Required or Preferred"))
	case synchronous != nil:
		mode.Take()
		c.SetDurability(v1alpha1.DurabilityRequired, cmp.Or(mode, synchronous))
	case max(least, most) == 0:
		c.SetDurability("", nil)
	// That minimum gives way when no standby is ready. With two members, Required would block commits in each rollout.
	case c.Members() == 2:
		c.SetDurability(v1alpha1.DurabilityPreferred, cmp.Or(c.Old.At("minSyncReplicas"), c.Old.At("maxSyncReplicas")))
	case c.Members() > 2:
		c.Old.At("maxSyncReplicas").Note(report.Changed("commits also wait while no standby is left. To go on then, set spec.durability to Preferred"))
	}
	if number, _ := synchronous.At("number").Number(); c.Members() > 1 && max(number, least) > c.Members()/2 {
		cmp.Or(synchronous.At("number"), c.Old.At("minSyncReplicas")).Note(
			report.Changed("a commit waits for a majority of the members, which with the primary takes %d of the standbys", c.Members()/2))
	}
	if delay, _ := c.Old.At("failoverDelay").Number(); delay > 3 { // Howdah's default
		c.Spec.At("failover.detectionTimeoutSeconds").Set(min(delay, 3600), c.Old.At("failoverDelay"))
	} else if source.IsVariable(c.Old.At("failoverDelay").Peek()) {
		c.Spec.At("failover.detectionTimeoutSeconds").SetNumber(c.Old.At("failoverDelay"))
	}
}

func (c cluster) storage() {
	volume := func(given *source.Field) (size, class *source.Field) {
		for _, path := range []string{"resizeInUseVolumes", "pvcTemplate.accessModes", "pvcTemplate.volumeMode"} {
			given.At(path).Leave(report.Trivial("each member has a file system of its own, which grows in use"))
		}
		build.LeaveVolumeName(given.At("pvcTemplate.volumeName"))
		return first(given.At("size"), given.At("pvcTemplate.resources.requests.storage")),
			first(given.At("storageClass"), given.At("pvcTemplate.storageClassName"))
	}
	size, class := volume(c.Old.At("storage"))
	c.SetStorage("spec.storage.size", size, class)
	c.SetWALStorage(volume(c.Old.At("walStorage")))
}

// first returns a field, or if that is absent, the one that it overrides.
func first(field, overridden *source.Field) *source.Field {
	if field == nil {
		return overridden
	}
	overridden.Leave(report.Trivial("%s overrides it", field.Path))
	return field
}

func (c cluster) parameters() {
	given := c.Old.At("postgresql")
	c.SetParameters(given.At("parameters"))
	for _, library := range given.At(build.PreloadParameter).Items() {
		c.Preload(library.Text(), library)
	}
	c.PreloadFor("pg_stat_statements", "auto_explain", "pgaudit", "pg_failover_slots")
	c.DefaultParameters(map[string]string{"max_worker_processes": "32", "max_parallel_workers": "32", "ssl_min_protocol_version": "TLSv1.3"})
	if alter := given.At("enableAlterSystem"); alter.IsOn() {
		alter.Note(report.Before("ALTER SYSTEM is disabled. Copy what the old cluster's postgresql.auto.conf sets to spec.parameters"))
	}
}

func (c cluster) access() {
	c.AccessRules(c.Old.At("postgresql.pg_hba"), "streaming_replica", "cnpg_pooler_pgbouncer")
	method := "scram-sha-256"
	if c.Follow && c.OldMajor() < firstWithSCRAM {
		method = "md5" // it also admits passwords that are stored with SCRAM
	}
	c.LastAccessRule("host all all all " + method)
	c.Note(report.Changed("the last rule in spec.hba admits clients without TLS, as the old cluster did. Remove it to require TLS"))
}

func (c cluster) tls() {
	given, tls := c.Old.At("certificates"), c.Spec.At("tls")
	tls.At("extraNames").Copy(given.At("serverAltDNSNames"))
	if own := given.At("serverTLSSecret"); own.Text() != "" {
		tls.At("secretName").SetText(own)
		given.At("serverCASecret").Take()
		return
	}
	if c.Follow || given.At("serverCASecret") != nil {
		tls.At("caSecretName").Set(c.serverCA(), given.At("serverCASecret"))
	}
	if given.At("serverCASecret") == nil {
		tls.At("caSecretAliases").Add().Set(c.serverCA(), nil)
	}
}

func (c cluster) monitoring() {
	given := c.Old.At("monitoring")
	c.podMonitor(given.At("enablePodMonitor"))
	for _, configMap := range given.At("customQueriesConfigMap").Items() {
		if configMap.At("name").Peek() == "cnpg-default-monitoring" {
			configMap.Leave(report.Trivial("it has the old operator's own queries"))
			continue
		}
		query := c.Spec.At("monitoring.queries").Add()
		query.From = configMap
		query.At("configMapName").SetText(configMap.At("name"))
		query.At("key").SetText(configMap.At("key"))
	}
	if c.Follow && !c.Import && !c.Spec.At("monitoring.queries").Absent() {
		c.Note(report.Before("a standby cluster cannot create the role that runs spec.monitoring.queries. "+
			"Run this on the old cluster: CREATE ROLE %s LOGIN IN ROLE pg_monitor", postgres.QueryRole))
	}
}

func (c cluster) podMonitor(enabled *source.Field) {
	if enabled.IsOn() || source.Defaults(enabled.Peek()) == "true" {
		enabled.Take()
		c.Spec.At("monitoring.podMonitor").Enable(enabled)
		c.NoteMetrics()
	}
}
