// Package zalando reads a postgresql of Zalando's operator.
package zalando

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/build"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const group = "acid.zalan.do"

// Peer describes Zalando's operator.
func Peer() build.Peer {
	return build.Peer{
		Group: group, Kind: "postgresql", Domain: group, Read: read, Rules: rules(), Unused: operatorConfiguration,
		LabelMarks: []string{"application:spilo", "application:db-connection-pooler", "spilo-role:", "connection-pooler:"}, ClusterLabel: "cluster-name",
	}
}

func rules() source.Rules {
	return source.Rules{}.
		Add(report.Lost(report.Access, "Howdah cannot read it"), "spec.patroni.pg_hba").
		Add(report.Lost(report.Passwords, "Howdah cannot read it"), "spec.users").
		Add(report.Dropped("only a PGDatabase's passwords rotate"), "spec.usersWithSecretRotation spec.usersWithInPlaceSecretRotation").
		Add(report.Dropped("a consumer creates its own slot"), "spec.patroni.slots").
		Add(report.Dropped("the Secret must hold tls.crt, tls.key and ca.crt"), "spec.tls").
		Add(report.Dropped("set it in a StorageClass"), "spec.volume.iops spec.volume.throughput spec.volume.type").
		Add(report.Trivial("Howdah has no teams"), "spec.teamId").
		Add(report.Trivial("a role's password never rotates"), "spec.usersIgnoringSecretRotation").
		Add(report.Trivial("Howdah lays out the pod and its volume itself"), `spec.enableShmVolume spec.livenessProbe spec.volume.subPath
			spec.volume.isSubPathExpr spec.spiloRunAsUser spec.spiloRunAsGroup spec.spiloFSGroup`).
		Add(report.Trivial("elections go by quorum, and lose no commit"), `spec.patroni.ttl spec.patroni.loop_wait spec.patroni.retry_timeout
			spec.patroni.maximum_lag_on_failover spec.patroni.failsafe_mode spec.patroni.synchronous_node_count`).
		Add(report.Trivial("it is for poolers that are not enabled, or that Howdah sets up itself"), "spec.connectionPooler").
		Add(report.Trivial("it is for a Service that is not enabled"), `spec.allowedSourceRanges spec.enableMasterPoolerLoadBalancer
			spec.enableReplicaPoolerLoadBalancer spec.enableMasterPoolerNodePort spec.enableReplicaPoolerNodePort`).
		Add(report.Trivial("logical backups are off"), "spec.logicalBackupSchedule spec.logicalBackupRetention")
}

// cluster adds the methods that know Zalando's operator.
type cluster struct {
	*build.Cluster
	// operator has the old operator's settings, and spilo the variables that configure Spilo.
	operator []*source.Field
	spilo    environment
}

func read(given *build.Cluster) error {
	c := cluster{Cluster: given}
	c.operator = c.configurations()
	c.spilo = c.environment()
	if err := c.image(); err != nil {
		return err
	}
	c.SetMembers(c.Old.At("numberOfInstances"))
	c.SetPatroniDurability(c.Old.At("patroni"))
	c.SetStorage("spec.volume.size", c.Old.At("volume.size"), c.Old.At("volume.storageClass"))
	build.SetResources(c.Spec, c.Old.At("resources"))
	c.parameters()
	c.roles()
	c.access()
	c.services()
	c.poolers()
	c.Spec.At("tls.secretName").SetText(c.Old.At("tls.secretName"))
	for _, file := range [][2]string{{"certificateFile", "tls.crt"}, {"privateKeyFile", "tls.key"}, {"caFile", "ca.crt"}} {
		if name := c.Old.At("tls").Child(file[0]); name.Peek() == file[1] {
			name.Take()
		}
	}
	c.backup()
	c.pod()
	c.spiloPath()
	c.initdb(c.Old.At("patroni.initdb"))
	c.windows(c.Old.At("maintenanceWindows"))
	c.Origin(c.Old.At("clone"))
	c.Old.At("standby").Leave(report.Dropped("the old cluster follows another. To follow that one's server, set spec.standby"))
	if c.Follow {
		c.follow()
	}
	return nil
}

func (c cluster) parameters() {
	c.SetParameters(c.Old.At("postgresql.parameters"))
	defaults := map[string]string{
		"autovacuum_max_workers": "5", "autovacuum_vacuum_scale_factor": "0.05", "autovacuum_analyze_scale_factor": "0.02",
		"log_lock_waits": "on", "log_min_duration_statement": "500", "track_functions": "all", "wal_compression": "on",
	}
	// Spilo allows a connection for each 30 MiB, within these bounds.
	const least, most = 100, 1000
	if text := c.Old.At("resources.limits.memory").Peek(); regexp.MustCompile(`^\d{1,6}(\.\d{1,3})?[MG]i?$`).MatchString(text) {
		memory := resource.MustParse(text)
		if n := min(memory.Value()>>20/30, most); n > least {
			defaults["max_connections"] = fmt.Sprint(n)
		}
	}
	c.DefaultParameters(defaults)
	c.spiloLibraries()
}

// access keeps Spilo's rules. The manifest's replace those, so nothing admits a client that matches none.
func (c cluster) access() {
	rules := c.Old.At("patroni.pg_hba")
	c.AccessRules(rules, "standby", "+zalandos", "pooler")
	if len(rules.Items()) == 0 && len(c.Old.At("sidecars").Items()) > 0 {
		c.LastAccessRule("host all all 127.0.0.1/32 md5")
		c.LastAccessRule("host all all ::1/128 md5")
	}
	switch {
	case len(rules.Items()) > 0:
		c.LastAccessRule(postgres.RejectAll)
	case c.spilo.variables["ALLOW_NOSSL"].isSet():
		c.LastAccessRule("host all all all md5")
	case c.Follow:
		c.LastAccessRule("hostssl all all all md5") // it also admits passwords that are stored with SCRAM
	}
}

func (c cluster) follow() {
	user := "standby"
	if c.Import {
		user = postgres.Superuser
		c.Note(report.Before("set wal_level to logical in the old cluster"))
	}
	server := c.Source(c.OldName(), c.secret(user))
	if c.Old.At("postgresql.parameters.password_encryption").Peek() != "scram-sha-256" {
		server.At("minimumSecurity").Set(string(v1alpha1.ConnectionSecurityEncrypted), nil)
		c.Note(report.Changed("the old cluster is not verified, which a password that is hashed with MD5 cannot do. "+
			"If that of the role %s is stored with SCRAM, remove minimumSecurity", user))
		if !c.Spec.At("pooler").Absent() || !c.Spec.At("poolers").Absent() {
			c.Note(report.Before("poolers refuse a role whose password is hashed with MD5. Set that of each role which spec.roles " +
				"does not list again, with password_encryption set to scram-sha-256"))
		}
	}
}

func (c cluster) initdb(options *source.Field) {
	if c.ForEmptyDatabase(options); c.Follow {
		return
	}
	options.At("data-checksums").Leave(report.Trivial("checksums are always on"))
	if encoding := options.At("encoding"); !strings.EqualFold(encoding.Text(), "UTF8") {
		c.Spec.At("bootstrap.initdb.encoding").SetText(encoding)
	}
	c.Locale(cmp.Or(options.At("locale").Peek(), "en_US.utf8"), options.At("locale"))
}

// windows reads windows such as Sat:00:00-04:00 and 01:00-06:00, in UTC. Windows at the same hours become one.
func (c cluster) windows(windows *source.Field) {
	pattern := regexp.MustCompile(`^\s*(?:(Sun|Mon|Tue|Wed|Thu|Fri|Sat):)?(\d\d?:\d\d)-(\d\d?:\d\d)\s*$`)
	var start, end time.Time
	var days []string
	for _, window := range windows.Items() {
		match := pattern.FindStringSubmatch(window.Peek())
		if match == nil {
			continue
		}
		from, errFrom := time.Parse("15:04", match[2])
		until, errUntil := time.Parse("15:04", match[3])
		switch {
		case errFrom != nil || errUntil != nil || !until.After(from):
		case days != nil && (!from.Equal(start) || !until.Equal(end)):
			window.Leave(report.Dropped("a cluster has one window, at the same hours on each of its days"))
		default:
			window.Take()
			start, end, days = from, until, append(days, cmp.Or(strings.ToLower(match[1]), "*"))
		}
	}
	if slices.Contains(days, "*") {
		days = []string{"*"}
	}
	if days != nil {
		window := c.Spec.At("maintenanceWindow")
		window.At("schedule").Set(fmt.Sprintf("%d %d * * %s", start.Minute(), start.Hour(), strings.Join(days, ",")), windows)
		window.At("durationMinutes").Set(int64(end.Sub(start).Minutes()), windows)
	}
}
