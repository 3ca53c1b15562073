package build

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pgbouncer"
)

// Pooler is a set of poolers.
type Pooler struct {
	Spec *draft.Node
	// Alias is its Service under the old name.
	Alias *draft.Node
	// Labels select its pods.
	Labels map[string]string
}

// AddPooler adds a set of poolers that has the old one's Service. The first for the primary is spec.pooler, and any other
// is an entry of spec.poolers whose name begins with stem.
func (c *Cluster) AddPooler(service, stem string, target v1alpha1.PoolerTarget, from *source.Field) Pooler {
	p := Pooler{
		Spec: c.Spec.At("pooler"), Alias: c.Alias(service, v1alpha1.AliasTargetPooler, from),
		Labels: map[string]string{naming.LabelCluster: c.NewName, naming.LabelComponent: naming.ComponentPooler},
	}
	// If Howdah would give the old name to an entry of spec.poolers, it has to be this one.
	name, isOwn := strings.CutPrefix(service, naming.NamedPoolerService(c.NewName, ""))
	switch {
	case isOwn && regexp.MustCompile(`^[a-z][a-z0-9]{0,15}$`).MatchString(name):
		c.namePooler(&p, name, from)
	case target == v1alpha1.PoolerTargetPrimary && p.Spec.Absent():
		p.Spec.Enable(from)
		c.pooler = p
	default:
		c.namePooler(&p, stem, from)
	}
	if target != v1alpha1.PoolerTargetPrimary {
		p.Spec.At("target").Set(string(target), from)
	}
	return p
}

// namePooler makes a set an entry of spec.poolers. Its name gets a number if another has it.
func (c *Cluster) namePooler(p *Pooler, stem string, from *source.Field) {
	poolers, name := c.Spec.At("poolers"), stem
	for n := 2; poolers.Lookup(name) != nil; n++ {
		name = stem + strconv.Itoa(n)
	}
	p.Spec = poolers.Named(name, from)
	p.Alias.At("poolerName").Set(name, from)
	p.Labels[naming.LabelComponent], p.Labels[naming.LabelPooler] = naming.ComponentNamedPooler, name
}

// AnyPoolerLabels select the poolers that have been added. Two sets share no label but the cluster's.
func (c *Cluster) AnyPoolerLabels() map[string]string {
	switch {
	case c.Spec.At("poolers").Absent():
		return map[string]string{naming.LabelComponent: naming.ComponentPooler}
	case c.Spec.At("pooler").Absent():
		return map[string]string{naming.LabelComponent: naming.ComponentNamedPooler}
	}
	return nil
}

// LeavePoolerCertificate takes a reference to the Secret with a pooler's own certificate. spec.tls must be filled in.
func (c *Cluster) LeavePoolerCertificate(secret *source.Field) {
	if secret.At("name").Peek() == c.Spec.At("tls.secretName").Text() {
		secret.Take()
		return
	}
	secret.Leave(report.Lost(report.Access, "poolers present the cluster's certificate. If clients verify it, "+
		"give spec.tls.secretName one that they trust, with the poolers' names too"))
}

// SetReplicas takes the old operator's default too.
func (p Pooler) SetReplicas(count *source.Field, otherwise int64) {
	p.Spec.At("replicas").SetNumber(count)
	p.Spec.At("replicas").SetDefault(otherwise, nil)
}

// SetMode takes the old operator's default too.
func (p Pooler) SetMode(mode *source.Field, otherwise string) {
	name := strings.ToLower(cmp.Or(source.Defaults(mode.Text()), otherwise))
	if name != "session" && name != "transaction" {
		mode.Note(report.Dropped("a pooler's mode is Session or Transaction, and this one is Session"))
		name = "session"
	}
	p.Spec.At("mode").Set(strings.ToUpper(name[:1])+name[1:], mode)
}

// SetParameters carries over PgBouncer's settings.
func (p Pooler) SetParameters(given *source.Field) {
	p.setPoolSize(given)
	p.Spec.At("clientConnections").SetNumber(given.At("max_client_conn"))
	for _, entry := range given.Entries() {
		if entry.Taken() || !entry.IsScalar() {
			continue
		}
		value := Setting(entry)
		if finding, managed := managedSetting(entry.Key, value); managed {
			entry.Leave(finding)
			continue
		}
		if nearest := pgbouncer.NearestAllowed(entry.Key, value); nearest != "" {
			entry.Note(report.Changed("it is %s, because it %v", nearest, pgbouncer.CheckParameter(entry.Key, value)))
			value = nearest
		}
		p.Spec.At("parameters").Child(entry.Key).Set(value, entry)
	}
}

// setPoolSize gives a database as many connections as one role could have there, with the reserve.
func (p Pooler) setPoolSize(given *source.Field) {
	const standard = 20 // PgBouncer's, and Howdah's
	size, usual := p.Spec.At("serverConnections"), given.At("default_pool_size")
	if size.SetNumber(usual); size.Text() != "" {
		return // a variable
	}
	n, set := usual.Number()
	if !set {
		n = standard
	}
	reserve, limit := given.At("reserve_pool_size"), given.At("max_db_connections")
	var from *source.Field
	if more, _ := reserve.Number(); more > 0 {
		n, from = n+more, reserve
	}
	if most, _ := limit.Number(); most > 0 {
		n, from = min(n, most), limit
	}
	if from != nil {
		size.Set(n, from)
		from.Note(report.Changed("a pool has no reserve, and a database's roles share its connections, so serverConnections is %d", n))
	}
}

// managedSetting says what it means to leave out a setting of PgBouncer's, if Howdah has its own way for it.
func managedSetting(name, value string) (_ report.Finding, managed bool) {
	is := func(names string) bool { return slices.Contains(strings.Fields(names), name) }
	switch {
	case name == "client_tls_sslmode" && slices.Contains([]string{"disable", "allow", "prefer"}, value):
		return report.Lost(report.Access, "poolers admit only clients that use TLS"), true
	case name == "client_tls_sslmode" && value != "require", name == "auth_hba_file", name == "auth_file",
		name == "auth_type" && !slices.Contains([]string{"hba", "md5", "scram-sha-256"}, value):
		return report.Lost(report.Access, "poolers admit any client that uses TLS and has a role's password, and no other"), true
	case name == "auth_type":
		return report.Trivial("poolers check passwords with SCRAM"), true
	case name == "client_tls_sslmode", is("server_tls_sslmode"):
		return report.Trivial("poolers use TLS on both sides"), true
	case strings.HasPrefix(name, "log_"), is("stats_period verbose stats_users admin_users application_name_add_host"):
		return report.Trivial("Howdah reads the poolers' log and statistics itself"), true
	case is("server_reset_query server_reset_query_always server_check_query server_login_retry"), strings.HasPrefix(name, "tcp_keep"):
		return report.Trivial("Howdah resets, checks and replaces the poolers' connections itself"), true
	case is("max_user_connections max_prepared_statements") && value == "0", is("reserve_pool_timeout"):
		return report.Trivial("it sets no limit, and adds no connection"), true
	case name == "ignore_startup_parameters" && !slices.ContainsFunc(strings.Split(value, ","), func(parameter string) bool {
		return !slices.Contains([]string{"extra_float_digits", "search_path", "tcp_user_timeout"}, strings.TrimSpace(parameter))
	}):
		return report.Trivial("poolers accept these"), true
	case name == "ignore_startup_parameters":
		return report.Dropped("poolers refuse a client that sends a parameter which they cannot keep, such as statement_timeout, " +
			"also within options. Set it in the role's parameters instead"), true
	}
	return report.Finding{}, false
}

// SetPod carries over what a pod's spec says of scheduling, and the pod's labels and annotations.
func (p Pooler) SetPod(metadata, spec *source.Field) {
	pod := p.Spec.At("pod")
	pod.At("labels").SetEntries(metadata.At("labels"))
	pod.At("annotations").SetEntries(metadata.At("annotations"))
	pod.At("nodeSelector").SetEntries(spec.At("nodeSelector"))
	pod.At("tolerations").Copy(spec.At("tolerations"))
	pod.At("priorityClassName").SetText(spec.At("priorityClassName"))
	pod.At("imagePullSecrets").Copy(spec.At("imagePullSecrets"))
	for _, path := range []string{"affinity.podAntiAffinity", "topologySpreadConstraints"} {
		spec.At(path).Leave(report.Changed("poolers prefer separate nodes and zones, and share one where they must"))
	}
}
