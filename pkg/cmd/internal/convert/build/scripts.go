package build

import (
	"regexp"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

// scripts is the SQL that runs when the cluster is created.
type scripts struct {
	// given is the user's. creations and preparations say in SQL what the manifest declares, and a spec cannot.
	given, creations, preparations []sqlItem
	// roles are those that the user's SQL creates.
	roles []string
	// broken is set once SQL is left out that the rest may depend on.
	broken bool
}

// sqlItem is what runs in one call.
type sqlItem struct {
	database, sql string
	from          *source.Field
}

// isEarly reports whether an item runs before the spec's databases are created, if only such items precede it.
func (i sqlItem) isEarly() bool { return i.database == "postgres" || i.database == "template1" }

// Run adds SQL of the user's.
func (c *Cluster) Run(database, sql string, from *source.Field) {
	from.Take()
	c.scripts.given = append(c.scripts.given, sqlItem{database, sql, from})
}

// RunWithPsql adds a file for psql, which begins in the database postgres.
func (c *Cluster) RunWithPsql(file string, from *source.Field) {
	database := "postgres"
	for _, s := range split(file) {
		connect := s.match(`\\c(?:onnect)? (?:'([^']+)'|"([^"]+)"|([^\s;=]+))\s*;?$`)
		switch {
		case s.code == "", s.match(`\\(echo|set ON_ERROR_STOP)\b`) != nil:
		case connect != nil:
			database = strings.Join(connect[1:], "")
		case strings.Contains(s.code, `\`) && s.match(`(?:[^'"$\\]|'[^']*'|"[^"]*")*\\`) != nil:
			from.Leave(report.Dropped(`of psql's commands, only \connect is carried over. Nothing runs from the first other one on`))
			return
		default:
			c.Run(database, strings.TrimSpace(s.raw), from)
		}
	}
	from.Take()
}

// CreateDatabase creates a listed database with options of CREATE DATABASE.
func (c *Cluster) CreateDatabase(name, options string, from *source.Field) {
	c.scripts.creations = append(c.scripts.creations, sqlItem{"postgres", "CREATE DATABASE " + Identifier(name) + " " + options, from})
}

// Prepare adds SQL that runs once the databases exist, and before the user's SQL for them.
func (c *Cluster) Prepare(database, sql string, from *source.Field) {
	item := sqlItem{database, sql, from}
	if !slices.Contains(c.scripts.preparations, item) {
		c.scripts.preparations = append(c.scripts.preparations, item)
	}
}

// writeScripts fills in spec.bootstrap.initdb.scripts. A copy runs none, but the spec must still say what they did to its
// roles and parameters.
func (c *Cluster) writeScripts() {
	var early, late []sqlItem
	isEarly := c.peer.SQLPrecedesDatabases
	for _, item := range c.scripts.given {
		isEarly = isEarly && item.isEarly()
		switch item.sql = c.adapt(item, isEarly); {
		case item.sql == "":
		case isEarly:
			early = append(early, item)
		default:
			late = append(late, item)
		}
	}
	if c.Follow {
		return
	}
	items := slices.Concat(early, c.scripts.creations, c.scripts.preparations, late)
	if !c.Spec.At("bootstrap.import").Absent() {
		for _, item := range items {
			item.from.Note(report.Dropped("no SQL runs at the creation of a cluster that imports. What the source has is copied"))
		}
		return
	}
	const mostItems = 64
	var script *draft.Node
	for _, item := range items {
		if script == nil || script.At("database").Text() != item.database || len(script.At("sql").Present()) == mostItems {
			script = c.Spec.At("bootstrap.initdb.scripts").Add()
			script.At("database").Set(item.database, item.from)
		}
		script.At("sql").Add().Set(item.sql, item.from)
	}
}

// adapt returns an item's SQL without what would fail, which would keep the cluster from starting.
func (c *Cluster) adapt(item sqlItem, isEarly bool) string {
	var kept strings.Builder
	for _, s := range split(item.sql) {
		if s.code == "" {
			continue
		}
		if c.needsLackedModule(s, item.from) {
			c.scripts.broken = true
			continue
		}
		if c.intoSpec(s, item.from, isEarly) {
			continue
		}
		if c.scripts.broken && !c.Follow {
			item.from.Note(report.Dropped("it may depend on an extension that is lost"))
			continue
		}
		kept.WriteString(c.tolerateListed(s, item.database))
	}
	return strings.TrimSpace(kept.String())
}

func (c *Cluster) needsLackedModule(s statement, from *source.Field) bool {
	creates := regexp.MustCompile(`(?i)\bcreate\s+extension\s+(?:if\s+not\s+exists\s+)?(` + namePattern + `)`)
	for _, match := range creates.FindAllStringSubmatch(s.code, -1) {
		if !c.Requires(unquote(match[1]), from) {
			return true
		}
	}
	for _, module := range c.lacked {
		if !c.Follow && regexp.MustCompile(`(?i)\b`+regexp.QuoteMeta(module)+`\b`).MatchString(s.code) {
			from.Note(report.Lost(report.Extensions, "it uses %s, which the official image does not have", module))
			return true
		}
	}
	return false
}

// intoSpec puts into the spec what a statement does to something that Howdah manages, and would otherwise undo. It reports
// whether the statement must not run.
func (c *Cluster) intoSpec(s statement, from *source.Field, isEarly bool) (replaced bool) {
	if match := s.match(`alter system set NAME(?:\s*=| to\b)\s*(.*)`); match != nil {
		if !strings.EqualFold(match[2], "default") {
			c.setParameter(unquote(match[1]), settingIn(match[2]), from)
		}
		return true
	}
	if s.match(`alter system\b`) != nil {
		from.Note(report.Dropped("ALTER SYSTEM is disabled. Use spec.parameters"))
		return true
	}
	if match := s.match(`(create|alter) (?:role|user|group) NAME(.*)`); match != nil {
		return c.roleIntoSpec(strings.EqualFold(match[1], "create"), unquote(match[2]), match[3], from)
	}
	const names = `((?:` + namePattern + `)(?:\s*,\s*(?:` + namePattern + `))*)`
	if match := s.match(`grant ` + names + ` to ` + names); match != nil {
		c.membershipsIntoSpec(match[1], match[2], from)
	}
	if match := s.match(`alter database NAME owner to NAME`); match != nil {
		c.SetOwner(c.Spec.At("databases").Lookup(unquote(match[1])), unquote(match[2]), from)
	}
	if match := s.match(`create database NAME`); match != nil && !isEarly && c.Spec.At("databases").Lookup(unquote(match[1])) != nil {
		from.Note(report.Changed("spec.databases creates %s", unquote(match[1])))
		return true
	}
	return false
}

func (c *Cluster) roleIntoSpec(creates bool, name, options string, from *source.Field) (replaced bool) {
	role := c.Spec.At("roles").Lookup(name)
	if role == nil {
		if creates {
			c.scripts.roles = append(c.scripts.roles, name)
		}
		return false
	}
	if slices.Contains(c.strictRoles, name) {
		role = &draft.Node{} // the old operator undid it too
	}
	rest := strings.ToLower(strings.Join(c.SetOptions(role, options, from), " "))
	switch setsPassword := regexp.MustCompile(`^(encrypted )?password\b| password '`).MatchString(rest); {
	case setsPassword && c.Spec.At("roles").Lookup(name).At("passwordSecretName").Absent():
		from.Note(report.Lost(report.Passwords, "Howdah generates the password of %s. Put yours in a Secret, and set passwordSecretName", name))
	case creates && rest != "" && !setsPassword:
		from.Note(report.Dropped("spec.roles creates %s, without the options that it has no field for", name))
	}
	return creates || rest == ""
}

func (c *Cluster) membershipsIntoSpec(groups, members string, from *source.Field) {
	names := regexp.MustCompile(namePattern)
	for _, member := range names.FindAllString(members, -1) {
		role := c.Spec.At("roles").Lookup(unquote(member))
		if role == nil || slices.Contains(c.strictRoles, role.Name()) {
			continue
		}
		for _, group := range names.FindAllString(groups, -1) {
			role.At("memberOf").Include(unquote(group), from)
		}
	}
}

// tolerateListed returns a statement as it was written, with IF NOT EXISTS if Howdah creates the same thing.
func (c *Cluster) tolerateListed(s statement, database string) string {
	match := s.match(`create (extension|schema) NAME`)
	if match == nil {
		return s.raw
	}
	name, listed := unquote(match[2]), c.Spec.At("databases").Lookup(database)
	if name != "pg_stat_statements" && (listed == nil || listed.At(strings.ToLower(match[1])+"s").Lookup(name) == nil) {
		return s.raw
	}
	return "\nCREATE " + strings.ToUpper(match[1]) + " IF NOT EXISTS " + match[2] + s.code[len(match[0]):] + ";"
}
