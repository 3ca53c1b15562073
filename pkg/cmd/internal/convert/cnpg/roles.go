package cnpg

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/build"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// application is the part of spec.bootstrap that names the application's database, its owner and its Secret.
func (c cluster) application() *source.Field {
	return cmp.Or(c.Old.At("bootstrap.initdb"), c.Old.At("bootstrap.recovery"), c.Old.At("bootstrap.pg_basebackup"))
}

func (c cluster) applicationDatabase() string {
	return cmp.Or(c.application().At("database").Text(), naming.DefaultDatabase)
}

func (c cluster) roles() {
	if access := c.Old.At("enableSuperuserAccess"); access.IsOn() {
		c.login(c.Role(postgres.Superuser, access), c.Old.At("superuserSecret.name"), "-superuser", "*")
	}
	given, database := c.application(), c.applicationDatabase()
	// An import of a whole server has no database or Secret for an application, unless it names one.
	if given.At("import.type").Peek() != "monolith" || given.At("database").Peek() != "" {
		from := cmp.Or(given.At("owner"), given.At("database"))
		owner := cmp.Or(given.At("owner").Text(), database)
		c.SetOwner(c.Database(database, given.At("database")), owner, from)
		c.login(c.Role(owner, from), given.At("secret.name"), "-app", database)
	}
	for _, role := range c.Old.At("managed.roles").Items() {
		c.role(role)
	}
	rules := source.Rules{}.
		Add(report.Lost(report.Access, "a listed role's password does not expire. Set login: false when it is due"), "spec.validUntil").
		Add(report.Lost(report.Passwords, "Howdah cannot read it"), "spec.passwordSecret").
		Add(report.Trivial("it is only a description"), "spec.comment").
		Add(report.Trivial("Howdah drops no role"), "spec.databaseRoleReclaimPolicy")
	for _, d := range c.companions("DatabaseRole", rules) {
		c.role(d.Root.At("spec"))
	}
}

// login keeps a role's password, and the Secret that the old operator makes if the manifest names none.
func (c cluster) login(role *draft.Node, secret *source.Field, suffix, database string) {
	name := secret.Text()
	if name != "" && !c.ownsSecret(name) {
		c.usePassword(role, secret)
		return
	}
	host := c.OldName() + "-rw"
	short, full := host+".$(namespace)", host+".$(namespace).svc.$(cluster-domain)"
	c.TakeOverSecret(role, cmp.Or(name, c.OldName()+suffix), secret,
		"username", "$(user)", "user", "$(user)", "password", "$(password)", "dbname", build.Literal(database), "host", host, "port", "5432",
		"pgpass", host+":5432:"+build.Literal(database)+":$(user|pgpass):$(password|pgpass)\n",
		"uri", build.URI(short, database), "jdbc-uri", build.JDBCURI(short, database),
		"fqdn-uri", build.URI(full, database), "fqdn-jdbc-uri", build.JDBCURI(full, database))
}

// usePassword takes the name of a Secret of the user's. The old operator also accepts a hash there.
func (c cluster) usePassword(role *draft.Node, secret *source.Field) {
	c.UsePassword(role, secret.Text(), secret)
	hash := regexp.MustCompile(`^(SCRAM-SHA-256\$\d+:|md5[0-9a-f]{32}$)`)
	if build.CanLogIn(role) && hash.MatchString(c.secretValue(secret.Peek(), naming.KeyPassword)) {
		secret.Note(report.Lost(report.Passwords, "that Secret holds a hash, which Howdah would take for the password. Put the password there"))
	}
}

// ownsSecret reports whether the input shows that a Secret is deleted with the old cluster.
func (c cluster) ownsSecret(name string) bool {
	return slices.ContainsFunc(c.Find("", "Secret", "metadata.name", name), func(d *source.Document) bool {
		return d.Root.At("metadata.ownerReferences").Named(c.OldName()).At("kind").Peek() == "Cluster"
	})
}

// isAbsent reports whether an entry asks for something to be dropped, and leaves it if so.
func isAbsent(entry *source.Field) bool {
	switch ensure := entry.At("ensure"); ensure.Peek() {
	case "present":
		ensure.Take()
	case "absent":
		entry.Leave(report.Trivial("the old operator has dropped it, and Howdah does not create it"))
		return true
	}
	return false
}

// hasName reports whether an entry has a name, and leaves it if not.
func hasName(entry *source.Field) bool {
	if entry.At("name").Text() == "" {
		entry.Leave(report.Dropped("it has no name"))
		return false
	}
	return true
}

func (c cluster) role(given *source.Field) {
	if isAbsent(given) || !hasName(given) {
		return
	}
	name, secret, login := given.At("name").Peek(), given.At("passwordSecret.name"), given.At("login")
	isOwner := c.Spec.At("roles").Lookup(name) != nil
	canLogIn := login.IsOn() || login == nil && isOwner
	certificate := given.At("clientCertificate")
	hasCertificate := certificate != nil && !certificate.At("enabled").IsOff()
	hasPassword := !given.At("disablePassword").IsOn()
	if c.Follow && canLogIn && hasPassword && secret == nil && !isOwner && !hasCertificate {
		given.Leave(report.Changed("it names no Secret, so it is not listed, and stays as it is. If listed, it would get a new password"))
		return
	}
	role := c.StrictRole(name, given)
	if !canLogIn {
		c.SetAttribute(role, "nologin", given)
		secret.Leave(report.Trivial("the role cannot log in"))
	}
	for _, attribute := range []string{"superuser", "createdb", "createrole", "replication", "bypassrls"} {
		if flag := given.At(attribute); flag.IsOn() {
			c.SetAttribute(role, attribute, flag)
		}
	}
	if inherit := given.At("inherit"); inherit.IsOff() {
		c.SetAttribute(role, "noinherit", inherit)
	}
	if limit := given.At("connectionLimit"); limit.Text() != "-1" {
		role.At("connectionLimit").Copy(limit)
	}
	for _, group := range given.At("inRoles").Items() {
		role.At("memberOf").Include(group.Text(), group)
	}
	if c.ownsSecret(secret.Peek()) && !c.isTakenOver(secret.Peek()) {
		c.login(role, secret, "", c.applicationDatabase())
	} else {
		c.usePassword(role, secret)
	}
	switch {
	case !hasCertificate || !canLogIn:
	case !role.At("passwordSecretName").Absent():
		certificate.Note(report.Lost(report.Access, "a role has a password or a client certificate, and this one keeps its password"))
	default:
		role.At("authentication").Set(string(v1alpha1.AuthenticationCertificate), given)
		certificate.Note(report.Lost(report.Passwords, "its clients need the new certificate, in Secret %s", naming.CredentialsSecret(c.NewName, name)))
	}
	certificate.Take()
}

// isTakenOver reports whether Howdah publishes a Secret for some role.
func (c cluster) isTakenOver(secret string) bool {
	return slices.ContainsFunc(append(c.Spec.At("roles").Present(), c.Spec.At("superuser")), func(role *draft.Node) bool {
		return role.At("secretAliases").Lookup(secret) != nil
	})
}
