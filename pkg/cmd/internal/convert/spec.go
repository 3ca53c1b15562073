package convert

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// The defaults for what a manifest does not say.
const (
	assumedVersion = 17
	assumedSize    = "10Gi"
)

// majorIn finds the major version in a version, or in an image's name. It is 0 if there is none.
func majorIn(text string) int64 {
	text, _, _ = strings.Cut(text, "@")
	name, tag, tagged := strings.Cut(text[strings.LastIndex(text, "/")+1:], ":")
	if !tagged {
		tag = name
	}
	for _, try := range [][2]string{{`spilo(?:-\w+)?-(\d\d)$`, name}, {`\bpg(\d\d)\b`, tag}, {`^\s*v?(9|[12]\d)(?:$|\D)`, tag}} {
		if match := regexp.MustCompile(try[0]).FindStringSubmatch(try[1]); match != nil {
			major, _ := strconv.ParseInt(match[1], 10, 64) // they are digits
			return major
		}
	}
	return 0
}

// version takes the major version from the first of the fields that has one. path is where it should have been.
func (c *conversion) version(path string, candidates ...*field) error {
	major := c.Version
	if i := slices.IndexFunc(candidates, func(f *field) bool { return majorIn(f.peek()) > 0 }); i >= 0 {
		major, path = majorIn(candidates[i].text()), candidates[i].path
	}
	_, unknown := v1alpha1.DefaultImage(fmt.Sprint(major))
	switch {
	case major == 0:
		c.document.note(path, Changed, fmt.Sprintf("nothing tells the version of PostgreSQL, so %d is assumed. If it is another, give --version", assumedVersion))
		major = assumedVersion
	case unknown == nil:
	case c.Follow && major > v1alpha1.NewestMajorVersion:
		return fmt.Errorf("%s: a standby must have its source's major version, and this release of Howdah cannot run PostgreSQL %d. "+
			"Use a later release, or leave out --follow and copy the data with pg_dump", path, major)
	case c.Follow:
		return fmt.Errorf("%s: a standby must have its source's major version, and Howdah has no image of PostgreSQL %d. "+
			"Bring the old cluster to a version from 15 to 18 first, or leave out --follow and copy the data with pg_dump", path, major)
	default:
		instead := min(max(major, assumedVersion), v1alpha1.NewestMajorVersion)
		c.spec.at("image").remove("it holds another version")
		for _, image := range c.spec.at("extensionImages").present() {
			image.remove("it is built for another version")
		}
		c.document.note(path, Changed, fmt.Sprintf("Howdah cannot run PostgreSQL %d, so the version is %d. Copy the data with pg_dump", major, instead))
		major = instead
	}
	c.spec.at("version").set(major, nil)
	return nil
}

// defaultDistribution is that of the official images that a major version resolves to.
const defaultDistribution = "trixie"

// warnOfTimeZones warns of a move to Debian 13, which has the old names of time zones in a package that the official
// image lacks.
func (c *conversion) warnOfTimeZones(oldImage *field) {
	if c.spec.at("image").absent() && !strings.Contains(oldImage.peek(), defaultDistribution) {
		c.document.note("", ToDo, "the official image lacks old names of time zones, such as Asia/Calcutta and US/Eastern, and a JVM "+
			"that runs in one cannot log in. Give clients and spec.parameters the current name, as in -Duser.timezone=Asia/Kolkata")
	}
}

func (c *conversion) members(count *field) int64 {
	const most = 9
	members, ok := count.number()
	switch {
	case !ok:
		count.leave("it is no whole number, so the cluster has 1 member")
		members = 1
	case members < 1:
		count.change("a cluster cannot have no members, so it has 1, and is hibernated")
		members = 1
		c.spec.at("hibernated").set(true, count)
	case members > most:
		count.change("it is %d, the most that Howdah allows", most)
		members = most
	}
	c.spec.at("members").set(members, nil)
	return members
}

// durability is empty for a cluster that replicated asynchronously.
func (c *conversion) durability(mode v1alpha1.Durability, from *field, members int64) {
	c.spec.at("durability").set(string(mode), from)
	if mode == "" && members > 1 {
		mode = map[bool]v1alpha1.Durability{true: v1alpha1.DurabilityRequired, false: v1alpha1.DurabilityPreferred}[members > 2]
		c.document.note("", Changed, "replication was asynchronous. Commits now wait for a standby, with the default durability, "+string(mode))
	}
}

// size reads a volume's size, rounded up to whole mebibytes.
func size(f *field) (_ resource.Quantity, ok bool) {
	// The parser takes minutes over a long exponent.
	if !regexp.MustCompile(`^\d{1,15}(\.\d{1,9})?([KMGT]i?|k|e\d|e1[0-5])?$`).MatchString(f.peek()) {
		return resource.Quantity{}, false
	}
	parsed, err := resource.ParseQuantity(strings.Replace(f.peek()+"$", "K$", "k$", 1)[:len(f.peek())])
	if err != nil || parsed.CmpInt64(1<<60) > 0 {
		return parsed, false
	}
	f.take()
	const unit = 1 << 20
	return *resource.NewQuantity((parsed.Value()+unit-1)/unit*unit, resource.BinarySI), true
}

// storage adds the size of a separate volume for WAL, if there is one. path is where the size should have been.
func (c *conversion) storage(path string, given, wal, class *field) {
	total, ok := size(given)
	text := total.String()
	switch least := resource.MustParse("64Mi"); {
	case !ok:
		given.take()
		total, text = resource.MustParse(assumedSize), assumedSize
		c.document.note(path, Changed, "it is absent or is no size, so "+assumedSize+" is assumed. Set spec.storage.size")
	case total.Cmp(least) < 0:
		total, text = least, least.String()
		given.change("it is %s, the least that Howdah allows", text)
	case strings.ContainsAny(given.peek(), "MGT"):
		text = given.peek()
	}
	if more, ok := size(wal); ok {
		total.Add(more)
		text = total.String()
		wal.change("WAL shares the volume, whose size is therefore %s", text)
	}
	c.spec.at("storage.size").set(text, nil)
	c.spec.at("storage.storageClassName").setText(class)
}

func (c *conversion) resources(given *field) {
	for _, limit := range given.at("limits").entries() {
		if regexp.MustCompile(`^0+[A-Za-z]*$`).MatchString(limit.peek()) {
			limit.leave("zero means no limit")
		}
	}
	c.spec.at("resources").copy(given)
}

// locale carries over a locale, and reports whether it did. The official image has only a few.
func (c *conversion) locale(given *field) bool {
	if !regexp.MustCompile(`(?i)^(C|POSIX|(C|en_US)\.utf-?8)$`).MatchString(given.peek()) && c.spec.at("image").absent() {
		given.leave("the official image has no locale %s. If you need it, set spec.image to one that has, and add it back", given.peek())
		return false
	}
	c.spec.at("bootstrap.initdb.locale").setText(given)
	return true
}

// has reports whether the new cluster's image can be taken to hold a library or an extension.
func (c *conversion) has(module string) bool {
	major, _ := c.spec.at("version").scalar.(int64)
	stock, name := postgres.StockModules(int(major)), strings.TrimPrefix(module, "$libdir/")
	_, isExtension := stock.Extensions[name]
	return !c.spec.at("image").absent() || isExtension || slices.Contains(stock.Libraries, name) || c.inExtensionImages(name)
}

const lackedByImage = "the official image has no %s. If you need it, set spec.extensionImages or spec.image, and add it back"

const preloadParameter = "shared_preload_libraries"

func (c *conversion) parameters(given *field) {
	for _, entry := range given.entries() {
		switch value := c.spec.at("parameters").child(entry.key); {
		case entry.raw == nil || len(entry.children) > 0:
		case entry.key == preloadParameter:
			c.preload(entry.text(), entry)
		case entry.raw == true, entry.raw == false: // as YAML reads on and off
			value.set(map[bool]string{true: "on", false: "off"}[entry.isOn()], entry)
		default:
			value.scalar, value.from = entry.text(), entry
		}
	}
}

// preload adds a list of libraries. One that the image lacks would keep PostgreSQL from starting.
func (c *conversion) preload(list string, from *field) {
	parameter := c.spec.at("parameters").child(preloadParameter)
	for library := range strings.SplitSeq(list, ",") {
		loaded, _ := parameter.scalar.(string)
		switch library = strings.Trim(library, ` "'`); {
		case library == "", slices.Contains(strings.Split(loaded, ","), library):
		case c.has(library):
			parameter.set(strings.TrimPrefix(loaded+","+library, ","), from)
		default:
			from.document.note(from.path, NotCarried, fmt.Sprintf(lackedByImage, library))
		}
	}
}

func (c *conversion) extension(database *node, name string, from *field) bool {
	if !c.has(name) {
		from.take()
		from.document.note(from.path, NotCarried, fmt.Sprintf(lackedByImage, name))
		return false
	}
	if database.parent == nil {
		from.leave("Howdah manages no extension in the database postgres")
		return false
	}
	database.at("extensions").named(name, from)
	return true
}

func (c *conversion) schema(database *node, name, owner string, from *field) {
	if database.parent == nil {
		from.leave("Howdah manages no schema in the database postgres")
		return
	}
	if schema := database.at("schemas").named(name, from); owner != "" {
		schema.at("owner").set(nameOf(c.role(owner, from)), from)
	}
}

func (c *conversion) accessRules(rules *field) {
	needsCertificate := regexp.MustCompile(`^\s*host\S*(\s+\S+){3,4}\s+cert\b|\sclientcert=`)
	// PostgreSQL would refuse the whole file, or every login, for these.
	needsFiles := regexp.MustCompile(`^\s*host\S*(\s+\S+){3,4}\s+(pam|ident|gss)\b|\smap=`)
	for _, rule := range rules.items() {
		switch {
		case needsCertificate.MatchString(rule.peek()):
			rule.leave("Howdah issues client certificates itself. Give the role authentication: Certificate in spec.roles")
		case needsFiles.MatchString(rule.peek()):
			rule.leave("its method needs files that a member does not have")
		default:
			c.spec.at("hba").add().setText(rule)
		}
	}
}

// role finds or adds a role. No client can log in as postgres, so another superuser stands in for it.
func (c *conversion) role(name string, from *field) *node {
	if name != postgres.Superuser {
		return c.spec.at("roles").named(name, from)
	}
	const standIn = "postgres_admin"
	from.change("postgres never logs in over the network here. The superuser %s takes its place: change the user name in your applications", standIn)
	role := c.spec.at("roles").named(standIn, from)
	role.at("superuser").set(true, from)
	return role
}

func nameOf(item *node) string {
	name, _ := item.at("name").scalar.(string)
	return name
}

// database finds or adds a database, and its owner.
func (c *conversion) database(name, owner string, from, ownerFrom *field) *node {
	database := &node{}
	if name == "postgres" {
		from.change("every cluster has the database postgres, and Howdah manages neither its owner nor its extensions")
	} else {
		database = c.spec.at("databases").named(name, from)
	}
	if owner != "" {
		database.at("owner").set(nameOf(c.role(owner, ownerFrom)), ownerFrom)
	}
	return database
}

// password keeps a role's password, which is in that Secret.
func (c *conversion) password(role *node, secret string, from *field) {
	if secret == "" || role.at("login").scalar == false {
		return
	}
	role.at("passwordSecretName").set(secret, from)
	if secret == naming.CredentialsSecret(c.name, nameOf(role)) {
		role.at("secretName").set(secret+"-credentials", from)
	}
}

// keepsPasswords notes a pattern of Secrets that the old operator owns, and whose passwords are kept.
func (c *conversion) keepsPasswords(secrets string) {
	c.document.note("", ToDo, "applications keep their passwords, which are read from "+secrets+". Deleting the old cluster may delete "+
		"what it owns: first copy each, and point passwordSecretName at the copy")
}

// environment carries over the variables, except those that PostgreSQL would not get.
func (c *conversion) environment(variables, sources *field) {
	const ignored = "PostgreSQL gets no variable that starts with PG, LC_ or LANG, such as %s. " +
		"Use spec.parameters, or spec.bootstrap.initdb.locale"
	for _, variable := range variables.items() {
		if name := variable.at("name").peek(); postgres.IgnoresVariable(name) {
			variable.leave(ignored, name)
		}
	}
	// Without its prefix alone, a source would set other variables than before.
	for _, source := range sources.items() {
		if prefix := source.at("prefix").peek(); postgres.IgnoresVariable(prefix) {
			source.leave(ignored, prefix+"*")
		}
	}
	c.spec.at("pod.env").copy(variables)
	c.spec.at("pod.envFrom").copy(sources)
}

// spread drops the selectors, which match the old pods. Without one, a constraint counts the members.
func (c *conversion) spread(constraints *field) {
	for _, constraint := range constraints.items() {
		constraint.at("labelSelector").leave("the constraint counts the new cluster's members")
		constraint.at("matchLabelKeys").leave("the constraint counts the new cluster's members")
	}
	c.spec.at("pod.topologySpreadConstraints").copy(constraints)
}

// initdb reports whether a setting for initdb would have any effect.
func (c *conversion) initdb(f *field) bool {
	if c.Follow {
		f.leave("a standby is a copy of the old database, which has had this")
	}
	return f != nil && !c.Follow
}

// namedPooler adds an entry to spec.poolers. Its name gets a number if another has it.
func (c *conversion) namedPooler(stem string, forStandbys bool, from *field) *node {
	poolers, name := c.spec.at("poolers"), stem
	for n := 2; slices.ContainsFunc(poolers.children, func(other *node) bool { return nameOf(other) == name }); n++ {
		name = stem + strconv.Itoa(n)
	}
	pooler := poolers.named(name, from)
	if forStandbys {
		pooler.at("target").set(string(v1alpha1.PoolerTargetStandbys), from)
	}
	return pooler
}

func setPoolMode(pooler *node, mode *field, otherwise string) {
	name := strings.ToLower(cmp.Or(mode.text(), otherwise))
	pooler.at("mode").set(strings.ToUpper(name[:1])+name[1:], mode)
}
