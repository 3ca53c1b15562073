package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	cnpgGroup             = "postgresql.cnpg.io"
	hibernationAnnotation = "cnpg.io/hibernation"
)

func cnpgReasons() map[string]string {
	const (
		update     = "a rollout always restarts the standbys, and then switches over"
		probes     = "a member has only a readiness probe, and nothing cuts a recovery short"
		source     = "the new cluster starts empty, or follows the old one with --follow"
		ids        = "members run as user 999. spec.pod.securityContext sets another"
		refs       = "put the SQL itself in spec.bootstrap.initdb.sql"
		encryption = "set the bucket's default encryption, or encryption or s3.kmsKeyID in spec.backup.repository"
	)
	return map[string]string{
		"spec.backup.barmanObjectStore.wal.encryption": encryption, "spec.backup.barmanObjectStore.data.encryption": encryption,
		"spec.configuration.wal.encryption": encryption, "spec.configuration.data.encryption": encryption,
		"spec.primaryUpdateStrategy": update, "spec.primaryUpdateMethod": update,
		"spec.startDelay": probes, "spec.livenessProbeTimeout": probes, "spec.probes": probes,
		"spec.bootstrap.recovery": source, "spec.bootstrap.pg_basebackup": source, "spec.bootstrap.initdb.import": source,
		"spec.externalClusters": source, "spec.replica": "it describes the old cluster's own source. To follow that, set spec.standby",
		"spec.postgresUID": ids, "spec.postgresGID": ids,
		"spec.bootstrap.initdb.postInitApplicationSQLRefs": refs, "spec.bootstrap.initdb.postInitTemplateSQLRefs": refs,
		"spec.bootstrap.initdb.postInitSQLRefs": refs,
		"spec.monitoring":                       "every member exports metrics, and spec.monitoring has no such setting",
		"spec.monitoring.customQueriesSecret":   "put the queries in a ConfigMap, and name that in spec.monitoring.queries",
		"spec.replicationSlots":                 "members always keep slots for each other",
		"spec.failoverDelay":                    "spec.failover.detectionTimeoutSeconds is the one setting of elections",
		"spec.enablePDB":                        "a cluster of two or more always has a disruption budget",
		"spec.tablespaces":                      "a member has one volume. Move the tables to the default tablespace first",
		"spec.walStorage":                       "WAL shares the member's volume",
		"spec.postgresql.synchronous":           "it follows from the number of members",
		"spec.postgresql.ldap":                  "write it as a rule in spec.hba",
		"spec.superuserSecret":                  "enableSuperuserAccess is off",
		"spec.backup":                           "Howdah backs up to an object store, and chooses compression and parallelism itself",
	}
}

func (c *conversion) cloudNativePG() error {
	old, spec := c.old, c.spec
	image := old.at("imageName")
	// CloudNativePG's own images hold little but PostgreSQL. Any other image was chosen for what it adds.
	if regexp.MustCompile(`(^|/)(cloudnative-pg/postgresql|postgres)([:@]|$)`).MatchString(image.peek()) {
		image.leave("Howdah runs the official image of the same major version. spec.image sets another")
	} else {
		spec.at("image").setText(image)
	}
	status := c.document.root.at("status")
	extensions := old.at("postgresql.extensions")
	if len(extensions.items()) > 0 {
		c.Version = cmp.Or(c.Version, firstWithExtensionImages)
	}
	c.cnpgExtensionImages(extensions)
	err := c.version("spec.imageName", old.at("imageCatalogRef.major"), image, status.at("pgDataImageInfo.majorVersion"), status.at("image"))
	if err != nil {
		return err
	}
	c.warnOfTimeZones(cmp.Or(image, status.at("image")))
	c.cnpgDurability(c.members(old.at("instances")))
	sizeOf := func(storage *field) *field {
		return cmp.Or(storage.at("size"), storage.at("pvcTemplate.resources.requests.storage"))
	}
	c.storage("spec.storage.size", sizeOf(old.at("storage")), sizeOf(old.at("walStorage")),
		cmp.Or(old.at("storage.storageClass"), old.at("storage.pvcTemplate.storageClassName")))
	c.resources(old.at("resources"))
	c.cnpgParameters(old.at("postgresql"))
	c.cnpgRoles()
	c.cnpgInitdb(old.at("bootstrap.initdb"))
	c.cnpgInheritedMetadata(old.at("inheritedMetadata"))
	c.cnpgPod()
	c.cnpgServiceAccount()
	c.cnpgServices()
	c.cnpgBackup()
	c.cnpgPoolers()
	c.cnpgQueries(old.at("monitoring.customQueriesConfigMap"))
	c.cnpgPodMonitor(old.at("monitoring.enablePodMonitor"))
	spec.at("tls.secretName").setText(old.at("certificates.serverTLSSecret"))
	spec.at("tls.extraNames").copy(old.at("certificates.serverAltDNSNames"))
	if hibernation := c.document.root.at("metadata.annotations").child(hibernationAnnotation); hibernation.text() == "on" || hibernation.value() == true {
		spec.at("hibernated").set(true, hibernation)
	}
	if c.Follow {
		c.cnpgFollow()
	}
	return nil
}

func (c *conversion) cnpgFollow() {
	name := c.document.GetName()
	// Its client certificate logs in as streaming_replica, which that operator's access rules always admit.
	secret := cmp.Or(c.old.at("certificates.replicationTLSSecret").text(), name+"-replication")
	c.spec.at("standby.server.host").set(c.host(name+"-rw"), nil)
	c.spec.at("standby.server.secretName").set(secret, nil)
	c.spec.at("standby.server.caSecretName").set(cmp.Or(c.old.at("certificates.serverCASecret").text(), name+"-ca"), nil)
}

func (c *conversion) cnpgDurability(members int64) {
	synchronous := c.old.at("postgresql.synchronous")
	least, _ := c.old.at("minSyncReplicas").number()
	most, _ := c.old.at("maxSyncReplicas").number()
	switch mode := synchronous.at("dataDurability"); {
	case mode.text() == "preferred":
		c.durability(v1alpha1.DurabilityPreferred, mode, members)
	case synchronous != nil:
		c.durability(v1alpha1.DurabilityRequired, cmp.Or(mode, synchronous), members)
	case least > 0:
		c.durability(v1alpha1.DurabilityRequired, c.old.at("minSyncReplicas"), members)
	case most > 0:
		c.durability(v1alpha1.DurabilityPreferred, c.old.at("maxSyncReplicas"), members)
	default:
		c.durability("", nil, members)
	}
	if max(least, most) > 1 {
		cmp.Or(c.old.at("maxSyncReplicas"), c.old.at("minSyncReplicas")).change("how many standbys a commit waits for follows from the number of members")
	}
}

func (c *conversion) cnpgParameters(given *field) {
	c.parameters(given.at("parameters"))
	for _, library := range given.at(preloadParameter).items() {
		c.preload(library.text(), library)
	}
	// CloudNativePG preloads these libraries as soon as one of their parameters is set.
	for _, parameter := range given.at("parameters").entries() {
		if library, _, ok := strings.Cut(parameter.key, "."); ok && parameter.raw != nil &&
			slices.Contains([]string{"pg_stat_statements", "auto_explain", "pgaudit", "pg_failover_slots"}, library) {
			if c.preload(library, parameter); !c.has(library) {
				c.spec.at("parameters").child(parameter.key).scalar = nil
			}
		}
	}
	c.accessRules(given.at("pg_hba"))
	c.document.note("", Changed, "clients must use TLS, unless a rule in spec.hba admits them without")
}

func (c *conversion) cnpgRoles() {
	old, oldName := c.old, c.document.GetName()
	bootstrap := cmp.Or(old.at("bootstrap.initdb"), old.at("bootstrap.recovery"), old.at("bootstrap.pg_basebackup"))
	database, owner, secret := bootstrap.at("database"), bootstrap.at("owner"), bootstrap.at("secret.name")
	name := cmp.Or(database.text(), naming.DefaultDatabase)
	ownerName := cmp.Or(owner.text(), name)
	c.database(name, ownerName, database, cmp.Or(owner, database))
	// A Secret that the manifest does not name is one that the old operator made.
	keep := func(role *node, secret *field, suffix string) {
		if secret.text() != "" {
			c.password(role, secret.text(), secret)
		} else if c.Follow {
			c.password(role, oldName+suffix, nil)
			c.keepsPasswords("Secret " + oldName + suffix)
		}
	}
	keep(c.role(ownerName, cmp.Or(owner, database)), secret, "-app")
	if access := old.at("enableSuperuserAccess"); access.isOn() {
		keep(c.role(postgres.Superuser, access), old.at("superuserSecret.name"), "-superuser")
	}
	for _, given := range old.at("managed.roles").items() {
		if isAbsent(given) {
			given.leave("Howdah drops no role")
		} else if name := given.at("name").text(); name != "" {
			c.cnpgRole(c.role(name, given), given, name == ownerName)
		}
	}
	for _, d := range c.companions(cnpgGroup, "Database", "spec.cluster.name", oldName) {
		given := d.root.at("spec")
		if isAbsent(given) {
			given.leave("Howdah drops no database")
			continue
		}
		database := c.database(given.at("name").text(), given.at("owner").text(), given.at("name"), given.at("owner"))
		for _, extension := range given.at("extensions").items() {
			if isAbsent(extension) {
				extension.leave("Howdah drops no extension")
			} else if name := extension.at("name"); c.extension(database, name.text(), name) {
				database.at("extensions").named(name.text(), name).at("version").setText(extension.at("version"))
			}
		}
		for _, schema := range given.at("schemas").items() {
			if isAbsent(schema) {
				schema.leave("Howdah drops no schema")
			} else {
				c.schema(database, schema.at("name").text(), schema.at("owner").text(), schema)
			}
		}
	}
}

// isAbsent reports whether an entry asks for something to be dropped.
func isAbsent(entry *field) bool {
	ensure := entry.at("ensure")
	if ensure.peek() == "present" {
		ensure.take()
	}
	return ensure.peek() == "absent"
}

func (c *conversion) cnpgRole(role *node, given *field, isOwner bool) {
	// In CloudNativePG, a role cannot log in by default.
	if on, set := given.at("login").flag(); !on && (set || !isOwner) {
		role.at("login").set(false, given)
		role.at("passwordSecretName").remove("the role cannot log in")
		role.at("secretName").remove("the role cannot log in")
	}
	for _, names := range [][2]string{
		{"superuser", "superuser"}, {"createdb", "createDatabase"}, {"createrole", "createRole"},
		{"replication", "replication"}, {"bypassrls", "bypassRowSecurity"},
	} {
		if flag := given.at(names[0]); flag.isOn() {
			role.at(names[1]).set(true, flag)
		}
	}
	if on, set := given.at("inherit").flag(); set && !on {
		role.at("inherit").set(false, given.at("inherit"))
	}
	if limit, ok := given.at("connectionLimit").number(); ok && limit != -1 {
		role.at("connectionLimit").set(limit, given.at("connectionLimit"))
	}
	role.at("memberOf").copy(given.at("inRoles"))
	if secret := given.at("passwordSecret.name"); role.at("login").scalar != false {
		c.password(role, secret.text(), secret)
		if role.at("passwordSecretName").absent() && c.Follow {
			given.change("it names no Secret, so it gets a new password at promotion")
		}
	}
}

func (c *conversion) cnpgInitdb(given *field) {
	initdb := c.spec.at("bootstrap.initdb")
	if encoding := given.at("encoding"); c.initdb(encoding) {
		initdb.at("encoding").setText(encoding)
	}
	whole, collate, ctype := given.at("locale"), given.at("localeCollate"), given.at("localeCType")
	for _, locale := range []*field{collate, whole, ctype} {
		switch chosen := initdb.at("locale"); {
		case !c.initdb(locale):
		case !chosen.absent() && chosen.scalar != locale.peek():
			locale.leave("a database has one locale, which is %s", chosen.scalar)
		case c.locale(locale) && whole == nil && (collate == nil || ctype == nil) && locale.peek() != "C":
			locale.change("it sets both the sort order and the character classes, of which one was C")
		}
	}
	if checksums := given.at("dataChecksums"); checksums != nil && !checksums.isOn() {
		checksums.leave("checksums are always on")
	}
	for _, list := range [][2]string{{"postInitSQL", "postgres"}, {"postInitTemplateSQL", "template1"}, {"postInitApplicationSQL", ""}} {
		if !c.initdb(given.at(list[0])) {
			continue
		}
		for _, statement := range given.at(list[0]).items() {
			if c.statement(statement) && list[1] != "" {
				statement.change("it runs in the application's database, and not in %s", list[1])
			}
		}
	}
}

// statement carries over SQL to run at creation, and reports whether it did. SQL that fails would keep the cluster from
// starting.
func (c *conversion) statement(sql *field) bool {
	creates := regexp.MustCompile(`(?i)\bcreate\s+(extension|role|user|database)\s+(?:if\s+not\s+exists\s+)?"?([-\w]+)`)
	for _, match := range creates.FindAllStringSubmatch(sql.peek(), -1) {
		kind, name := strings.ToLower(match[1]), strings.ToLower(match[2])
		list := map[string]string{"role": "roles", "user": "roles", "database": "databases"}[kind]
		switch {
		case kind == "extension" && !c.has(name):
			sql.leave(lackedByImage, name)
			return false
		case kind != "extension" && slices.ContainsFunc(c.spec.at(list).children, func(item *node) bool { return nameOf(item) == name }):
			sql.leave("it creates %s, which spec.%s has made by then", name, list)
			return false
		}
	}
	c.spec.at("bootstrap.initdb.sql").add().setText(sql)
	if regexp.MustCompile(`(?i)\balter\s+(role|user)\b|\bgrant\s+[\w"]+(\s*,\s*[\w"]+)*\s+to\b`).MatchString(sql.peek()) {
		sql.change("Howdah puts a listed role's attributes, memberships and password back. Set those in spec.roles")
	}
	return true
}

func (c *conversion) cnpgPod() {
	old, pod, affinity := c.old, c.spec.at("pod"), c.old.at("affinity")
	pod.at("nodeSelector").setEntries(affinity.at("nodeSelector"))
	pod.at("tolerations").copy(affinity.at("tolerations"))
	pod.at("affinity.nodeAffinity").copy(affinity.at("nodeAffinity"))
	pod.at("affinity.podAffinity").copy(affinity.at("additionalPodAffinity"))
	pod.at("affinity.podAntiAffinity").copy(affinity.at("additionalPodAntiAffinity"))
	affinity.at("additionalPodAntiAffinity").change("it replaces the default, which prefers separate nodes and zones")
	kind, key := affinity.at("podAntiAffinityType"), affinity.at("topologyKey")
	switch on, set := affinity.at("enablePodAntiAffinity").flag(); {
	case set && !on:
		affinity.at("enablePodAntiAffinity").leave("members prefer separate nodes and zones, and share one where they must")
	case kind.text() == "required":
		term := pod.at("affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution").add()
		term.at("topologyKey").set(cmp.Or(key.text(), "kubernetes.io/hostname"), kind)
		term.at("labelSelector.matchLabels").child(naming.LabelCluster).set(c.name, kind)
		term.at("labelSelector.matchLabels").child(naming.LabelComponent).set(naming.ComponentMember, kind)
	case key.peek() == "kubernetes.io/hostname", key.peek() == "topology.kubernetes.io/zone":
		key.take() // the default prefers both
	}
	c.spread(old.at("topologySpreadConstraints"))
	pod.at("priorityClassName").setText(old.at("priorityClassName"))
	pod.at("imagePullSecrets").copy(old.at("imagePullSecrets"))
	pod.at("securityContext").copy(old.at("podSecurityContext"))
	c.environment(old.at("env"), old.at("envFrom"))
	if projected := old.at("projectedVolumeTemplate"); projected != nil && !projected.empty() {
		pod.at("volumes").named("projected", projected).at("projected").copy(projected)
		pod.at("volumeMounts").named("projected", projected).at("mountPath").set("/projected", projected)
	}
}

// cnpgInheritedMetadata gives the entries to all objects. Those that spec.commonMetadata refuses go to the members' pods.
func (c *conversion) cnpgInheritedMetadata(given *field) {
	carry := func(kind string, whyNotCommon func(key, value string) string) {
		for _, entry := range ownEntries(given.at(kind)) {
			into := "commonMetadata"
			if whyNotCommon(entry.key, entry.peek()) != "" {
				into = "pod"
				entry.change("only the members' pods get it, because spec.commonMetadata does not allow it")
			}
			c.spec.at(into).child(kind).setEntry(entry)
		}
	}
	carry("labels", resources.CheckCommonLabel)
	carry("annotations", resources.CheckCommonAnnotation)
}

func (c *conversion) cnpgServiceAccount() {
	account, name := c.spec.at("serviceAccount"), c.old.at("serviceAccountName")
	account.at("name").setText(name)
	account.at("annotations").setEntries(c.old.at("serviceAccountTemplate.metadata.annotations"))
	if name.peek() != "" {
		c.document.note(name.path, ToDo, "add PGCluster/"+c.name+" to that ServiceAccount's annotation "+naming.AnnotationUsableBy+
			". Every pod that runs under it can then act as this cluster's superuser")
	}
}

func (c *conversion) cnpgPodMonitor(enabled *field) {
	if enabled.isOn() {
		monitor := c.spec.at("monitoring.podMonitor")
		monitor.literal, monitor.from = true, enabled
		enabled.change("one PodMonitor covers the members and the poolers, and no metric's name starts with cnpg_")
	}
}

func (c *conversion) cnpgServices() {
	for _, given := range c.old.at("managed.services.additional").items() {
		name := map[string]string{"rw": "primary", "ro": "standbys"}[given.at("selectorType").text()]
		service, template := c.spec.at("expose").child(name), given.at("serviceTemplate")
		if name == "" || !service.absent() {
			given.leave("spec.expose has one Service for the primary, and one for the standbys")
			continue
		}
		service.at("type").setText(template.at("spec.type"))
		service.at("loadBalancerSourceRanges").copy(template.at("spec.loadBalancerSourceRanges"))
		service.at("annotations").setEntries(template.at("metadata.annotations"))
	}
}

func (c *conversion) cnpgPoolers() {
	for _, d := range c.companions(cnpgGroup, "Pooler", "spec.cluster.name", c.document.GetName()) {
		given := d.root.at("spec")
		kind := cmp.Or(given.at("type").text(), "rw")
		if kind != "rw" && kind != "ro" {
			given.leave("poolers lead either to the primary or to the standbys")
			continue
		}
		pooler, service := c.spec.at("pooler"), naming.PoolerService(c.name)
		if kind == "ro" || !pooler.absent() {
			pooler = c.namedPooler(kind, kind == "ro", given)
			service = naming.NamedPoolerService(c.name, nameOf(pooler))
		}
		d.root.at("metadata.name").change("the poolers' Service is %s", service)
		pooler.at("replicas").set(int64(1), nil)
		pooler.at("replicas").setNumber(given.at("instances"))
		setPoolMode(pooler, given.at("pgbouncer.poolMode"), "session")
		c.cnpgPodMonitor(given.at("monitoring.enablePodMonitor"))
		given.at("serviceAccountName").leave("poolers get an account of their own, so that they do not share the members' permissions")
		for _, parameter := range given.at("pgbouncer.parameters").entries() {
			switch parameter.key {
			case "default_pool_size":
				pooler.at("serverConnections").setNumber(parameter)
			case "max_client_conn":
				pooler.at("clientConnections").setNumber(parameter)
			default:
				pooler.at("parameters").child(parameter.key).setText(parameter)
			}
		}
	}
}

func (c *conversion) cnpgQueries(configMaps *field) {
	for _, given := range configMaps.items() {
		query := c.spec.at("monitoring.queries").add()
		query.from = given
		query.at("configMapName").setText(given.at("name"))
		query.at("key").setText(given.at("key"))
	}
	if c.Follow && len(configMaps.items()) > 0 {
		c.document.note("", ToDo, "a standby cluster cannot create the role that runs spec.monitoring.queries. "+
			"Run this on the old cluster: CREATE ROLE "+postgres.QueryRole+" LOGIN IN ROLE pg_monitor")
	}
}
