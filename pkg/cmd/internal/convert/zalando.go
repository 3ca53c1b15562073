package convert

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const zalandoGroup = "acid.zalan.do"

func zalandoReasons() map[string]string {
	const (
		logical  = "Howdah's backups are physical. Set spec.backup"
		rotation = "only a PGDatabase's passwords rotate"
		ids      = "members run as user 999. spec.pod.securityContext sets another"
		election = "elections go by quorum, and lose no commit. spec.failover.detectionTimeoutSeconds is their one setting"
	)
	return map[string]string{
		"spec.teamId":              "Howdah has no teams. List their roles in spec.roles",
		"spec.clone":               "the new cluster starts empty, or follows the old one with --follow",
		"spec.standby":             "it describes the old cluster's own source. To follow that, set spec.standby",
		"spec.enableShmVolume":     "/dev/shm is always a memory volume",
		"spec.enableLogicalBackup": logical, "spec.logicalBackupSchedule": logical, "spec.logicalBackupRetention": logical,
		"spec.usersWithSecretRotation": rotation, "spec.usersWithInPlaceSecretRotation": rotation, "spec.usersIgnoringSecretRotation": rotation,
		"spec.spiloRunAsUser": ids, "spec.spiloRunAsGroup": ids, "spec.spiloFSGroup": ids,
		"spec.patroni.ttl": election, "spec.patroni.loop_wait": election, "spec.patroni.retry_timeout": election,
		"spec.patroni.maximum_lag_on_failover": election, "spec.patroni.failsafe_mode": election,
		"spec.patroni.synchronous_node_count": "it follows from the number of members",
		"spec.patroni.slots":                  "a consumer creates its own slot",
		"spec.connectionPooler":               "Howdah's poolers have no such setting, or are not enabled",
		"spec.allowedSourceRanges":            "the manifest enables no load balancer",
		"spec.tls":                            "the Secret must hold tls.crt, tls.key and ca.crt",
	}
}

func (c *conversion) zalando() error {
	old, spec := c.old, c.spec
	version, image := old.at("postgresql.version"), old.at("dockerImage")
	if err := c.version("spec.postgresql.version", version, image); err != nil {
		return err
	}
	image.leave("Howdah runs the official image of the same major version, without Spilo's extensions. spec.image sets another")
	c.warnOfTimeZones(image)
	members := c.members(old.at("numberOfInstances"))
	synchronous, strict := old.at("patroni.synchronous_mode"), old.at("patroni.synchronous_mode_strict")
	switch on, isStrict := synchronous.isOn(), strict.isOn(); {
	case on && isStrict:
		c.durability(v1alpha1.DurabilityRequired, strict, members)
	case on:
		c.durability(v1alpha1.DurabilityPreferred, synchronous, members)
	case isStrict:
		strict.leave("it has no effect without synchronous_mode")
		fallthrough
	default:
		c.durability("", nil, members)
	}
	c.storage("spec.volume.size", old.at("volume.size"), nil, old.at("volume.storageClass"))
	c.resources(old.at("resources"))
	c.parameters(old.at("postgresql.parameters"))
	c.accessRules(old.at("patroni.pg_hba"))
	if len(old.at("patroni.pg_hba").items()) > 0 {
		old.at("patroni.pg_hba").change("a client that matches no rule can log in, with TLS and its password. To refuse it, end spec.hba with: %s", postgres.RejectAll)
	}
	c.zalandoRoles()
	c.zalandoInitdb(old.at("patroni.initdb"))
	c.zalandoPod()
	c.zalandoServices()
	c.zalandoPoolers()
	c.zalandoWindows(old.at("maintenanceWindows"))
	spec.at("tls.secretName").setText(old.at("tls.secretName"))
	if c.Follow {
		spec.at("standby.server.host").set(c.host(c.document.GetName()), nil)
		spec.at("standby.server.secretName").set(c.zalandoSecret("standby"), nil)
		if old.at("postgresql.parameters.password_encryption").peek() != "scram-sha-256" {
			spec.at("standby.server.minimumSecurity").set("Encrypted", nil)
			c.document.note("", Changed, "the old cluster is not verified, which a password that is hashed with MD5 cannot do. "+
				"If that of the role standby is stored with SCRAM, remove spec.standby.server.minimumSecurity")
		}
		if old.at("patroni.pg_hba") == nil {
			spec.at("hba").add().set("hostssl all all all md5", nil)
			c.document.note("", Changed, "spec.hba admits passwords that are hashed with MD5, as that operator's are by default, and those with SCRAM")
		}
		c.document.note("", ToDo, "Spilo's locale is en_US.utf8, whose sort order depends on the C library. "+
			"Set spec.image to an image with the same one, or reindex after the move")
	}
	return nil
}

// zalandoSecret follows that operator's default template.
func (c *conversion) zalandoSecret(user string) string {
	return strings.ReplaceAll(user, "_", "-") + "." + c.document.GetName() + ".credentials.postgresql." + zalandoGroup
}

func (c *conversion) zalandoLogin(role *node, user string, from *field) {
	if c.Follow && role.at("login").scalar != false {
		c.password(role, c.zalandoSecret(user), from)
		c.keepsPasswords("the Secrets " + c.zalandoSecret("USER"))
	}
}

func (c *conversion) zalandoRoles() {
	attributes := map[string]string{
		"superuser": "superuser", "createdb": "createDatabase", "createrole": "createRole", "replication": "replication",
		"bypassrls": "bypassRowSecurity", "inherit": "inherit", "login": "login",
	}
	for _, user := range c.old.at("users").entries() {
		role := c.role(user.key, user)
		for _, flag := range user.items() {
			word, negated := strings.CutPrefix(strings.ToLower(flag.peek()), "no")
			if attribute, known := attributes[word]; known {
				flag.take()
				if onByDefault := word == "inherit" || word == "login"; negated == onByDefault {
					role.at(attribute).set(!negated, flag)
				}
			}
		}
		c.zalandoLogin(role, user.key, user)
	}
	for _, database := range c.old.at("databases").entries() {
		owner := database.text()
		c.database(database.key, owner, database, database)
		if owner == postgres.Superuser {
			c.zalandoLogin(c.role(owner, database), owner, database)
		}
	}
	prepared := c.old.at("preparedDatabases")
	if prepared != nil && prepared.empty() {
		c.zalandoPrepared(strings.ReplaceAll(c.document.GetName(), "-", "_"), prepared)
	}
	for _, database := range prepared.entries() {
		c.zalandoPrepared(database.key, database)
	}
}

// zalandoPrepared lists all the roles that the old operator made. Howdah takes away a membership that is not listed.
func (c *conversion) zalandoPrepared(name string, from *field) {
	join := func(member *node, group string) { member.at("memberOf").add().set(group, from) }
	trio := func(prefix string, users bool) (owner *node) {
		groups := map[string]*node{}
		for _, kind := range []string{"_owner", "_reader", "_writer"} {
			groups[kind] = c.role(prefix+kind, from)
			groups[kind].at("login").set(false, from)
			if users {
				user := c.role(prefix+kind+"_user", from)
				join(user, prefix+kind)
				c.zalandoLogin(user, nameOf(user), from)
			}
		}
		join(groups["_writer"], prefix+"_reader")
		join(groups["_owner"], prefix+"_reader")
		join(groups["_owner"], prefix+"_writer")
		return groups["_owner"]
	}
	owner := trio(name, from.at("defaultUsers").isOn())
	database := c.database(name, nameOf(owner), from, from)
	database.at("readers").add().set(name+"_reader", from)
	database.at("writers").add().set(name+"_writer", from)
	schemas := from.at("schemas").entries()
	if len(schemas) == 0 {
		schemas = []*field{{key: "data"}}
	}
	var withRoles []string
	for _, schema := range schemas {
		schemaOwner := owner
		if on, set := schema.at("defaultRoles").flag(); on || !set {
			schemaOwner, withRoles = trio(name+"_"+schema.key, schema.at("defaultUsers").isOn()), append(withRoles, schema.key)
			join(owner, nameOf(schemaOwner))
		}
		c.schema(database, schema.key, nameOf(schemaOwner), from)
	}
	for _, extension := range from.at("extensions").entries() {
		if schema := extension.text(); c.extension(database, extension.key, extension) && schema != "public" && !c.Follow {
			extension.change("it is created in the schema public")
		}
	}
	if !c.Follow && len(withRoles) > 0 {
		from.document.note(from.path+".schemas", NotCarried, "the readers and writers of a single schema ("+strings.Join(withRoles, ", ")+
			") get no privileges, since Howdah grants those for a whole database. Grant them with SQL")
	}
}

func (c *conversion) zalandoInitdb(options *field) {
	if !c.Follow && options.at("locale") == nil {
		c.document.note("", Changed, "text sorts by code point, and no longer as in en_US. To keep that order, set spec.bootstrap.initdb.locale to en_US.utf8")
	}
	if !c.initdb(options) {
		return
	}
	c.spec.at("bootstrap.initdb.encoding").setText(options.at("encoding"))
	c.locale(options.at("locale"))
	if checksums := options.at("data-checksums"); checksums != nil && !checksums.isOn() {
		checksums.leave("checksums are always on")
	}
}

func (c *conversion) zalandoPod() {
	old, pod := c.old, c.spec.at("pod")
	pod.at("annotations").setEntries(old.at("podAnnotations"))
	pod.at("affinity.nodeAffinity").copy(old.at("nodeAffinity"))
	pod.at("tolerations").copy(old.at("tolerations"))
	c.spread(old.at("topologySpreadConstraints"))
	pod.at("priorityClassName").setText(cmp.Or(old.at("podPriorityClassName"), old.at("pod_priority_class_name")))
	forSpilo := regexp.MustCompile(`^(WAL[EG]?|USE_WALG?|BACKUP|CLONE|STANDBY|PATRONI|SPILO|AWS|AZURE|KUBERNETES|ALLOW_NOSSL|CRONTAB)(_|$)`)
	for _, variable := range old.at("env").items() {
		if name := variable.at("name").peek(); forSpilo.MatchString(name) {
			variable.leave("%s configures Spilo. For backups, set spec.backup", name)
		}
	}
	c.environment(old.at("env"), old.at("envFrom"))
	pod.at("initContainers").copy(cmp.Or(old.at("initContainers"), old.at("init_containers")))
	pod.at("containers").copy(old.at("sidecars"))
	for _, sidecar := range old.at("sidecars").items() {
		sidecar.change("it gets no POSTGRES_USER or POSTGRES_PASSWORD, and does not run as root")
	}
	containers := slices.Concat(pod.at("initContainers").children, pod.at("containers").children)
	for _, container := range containers {
		for _, mount := range container.at("volumeMounts").present() {
			if nameOf(mount) == "pgdata" {
				mount.remove("a member's volume is named data, and is laid out differently")
			}
		}
	}
	for _, given := range old.at("additionalVolumes").items() {
		name := given.at("name")
		volume := pod.at("volumes").named(name.text(), given)
		volume.copy(given.at("volumeSource"))
		var targets []string
		for _, target := range given.at("targetContainers").items() {
			targets = append(targets, target.text())
		}
		mount := func(into *node) {
			m := into.at("volumeMounts").add()
			m.at("name").setText(name)
			m.at("mountPath").setText(given.at("mountPath"))
			m.at(map[bool]string{false: "subPath", true: "subPathExpr"}[given.at("isSubPathExpr").isOn()]).setText(given.at("subPath"))
		}
		all := slices.Contains(targets, "all")
		if all || len(targets) == 0 || slices.Contains(targets, "postgres") {
			mount(pod)
		}
		for _, sidecar := range pod.at("containers").present() {
			if all || slices.Contains(targets, nameOf(sidecar)) {
				mount(sidecar)
			}
		}
	}
}

func (c *conversion) zalandoServices() {
	old := c.old
	for _, s := range []struct {
		name                 string
		enabled, annotations *field
	}{
		{"primary", cmp.Or(old.at("enableMasterLoadBalancer"), old.at("useLoadBalancer")), old.at("masterServiceAnnotations")},
		{"standbys", cmp.Or(old.at("enableReplicaLoadBalancer"), old.at("replicaLoadBalancer")), old.at("replicaServiceAnnotations")},
	} {
		service := c.spec.at("expose").child(s.name)
		if s.enabled.isOn() {
			service.at("type").set("LoadBalancer", s.enabled)
			ranges := service.at("loadBalancerSourceRanges")
			for _, network := range old.at("allowedSourceRanges").items() {
				ranges.add().setText(network)
			}
			if ranges.absent() {
				ranges.add().set("127.0.0.1/32", s.enabled)
				s.enabled.change("with no allowedSourceRanges it admits nobody, as before. List your networks in loadBalancerSourceRanges")
			}
		}
		service.at("annotations").setEntries(old.at("serviceAnnotations"))
		service.at("annotations").setEntries(s.annotations)
	}
}

func (c *conversion) zalandoPoolers() {
	given := c.old.at("connectionPooler")
	if on, set := c.old.at("enableConnectionPooler").flag(); on || !set && given != nil {
		zalandoPooler(c.spec.at("pooler"), given)
	}
	if enabled := c.old.at("enableReplicaConnectionPooler"); enabled.isOn() {
		pooler := c.namedPooler("repl", true, enabled)
		zalandoPooler(pooler, given)
		enabled.change("the poolers' Service is %s", naming.NamedPoolerService(c.name, nameOf(pooler)))
	}
}

func zalandoPooler(pooler *node, given *field) {
	pooler.at("replicas").setNumber(given.at("numberOfInstances"))
	setPoolMode(pooler, given.at("mode"), "transaction")
	// In Zalando's operator, the limit is for all pods together.
	if total, ok := given.at("maxDBConnections").number(); ok {
		replicas, _ := pooler.at("replicas").scalar.(int64)
		pooler.at("serverConnections").set(max(total/max(cmp.Or(replicas, 2), 1), 1), given.at("maxDBConnections"))
	}
	for _, kind := range given.at("resources").entries() {
		pooler.at("resources").child(kind.key).setEntries(kind)
	}
}

// zalandoWindows reads windows such as Sat:00:00-04:00 and 01:00-06:00, in UTC. Windows at the same hours become one.
func (c *conversion) zalandoWindows(windows *field) {
	pattern := regexp.MustCompile(`^\s*(?:(Sun|Mon|Tue|Wed|Thu|Fri|Sat):)?(\d\d?:\d\d)-(\d\d?:\d\d)\s*$`)
	var start, end time.Time
	var days []string
	for _, window := range windows.items() {
		match := pattern.FindStringSubmatch(window.peek())
		if match == nil {
			continue
		}
		from, errFrom := time.Parse("15:04", match[2])
		until, errUntil := time.Parse("15:04", match[3])
		switch {
		case errFrom != nil || errUntil != nil || !until.After(from):
		case days != nil && (!from.Equal(start) || !until.Equal(end)):
			window.leave("a cluster has one window, at the same hours on each of its days")
		default:
			window.take()
			start, end, days = from, until, append(days, cmp.Or(strings.ToLower(match[1]), "*"))
		}
	}
	if slices.Contains(days, "*") {
		days = []string{"*"}
	}
	if days != nil {
		c.spec.at("maintenanceWindow.schedule").set(fmt.Sprintf("%d %d * * %s", start.Minute(), start.Hour(), strings.Join(days, ",")), windows)
		c.spec.at("maintenanceWindow.durationMinutes").set(int64(end.Sub(start).Minutes()), windows)
	}
}
