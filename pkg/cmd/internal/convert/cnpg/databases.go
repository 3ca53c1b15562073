package cnpg

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/build"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

func (c cluster) databases() {
	rules := source.Rules{}.Add(report.Trivial("Howdah drops no database"), "spec.databaseReclaimPolicy")
	for _, d := range c.companions("Database", rules) {
		if given := d.Root.At("spec"); !isAbsent(given) && hasName(given) {
			c.database(given)
		}
	}
	for _, kind := range []string{"Publication", "Subscription"} {
		for _, d := range c.companions(kind, source.Rules{}) {
			switch given := d.Root.At("spec"); {
			case !c.Follow || c.Import:
				given.Leave(report.Dropped("create it with SQL"))
			case kind == "Subscription":
				given.Leave(report.After("enable it, since it starts disabled. From then on, change it with SQL"))
			default:
				given.Leave(report.Changed("the copy has it. From now on, change it with SQL"))
			}
		}
	}
}

func (c cluster) database(given *source.Field) {
	name := given.At("name").Peek()
	database := c.Database(name, given.At("name"))
	c.SetOwner(database, given.At("owner").Text(), given.At("owner"))
	if database != nil {
		c.databaseOptions(name, given)
	}
	for _, schema := range given.At("schemas").Items() {
		if !isAbsent(schema) {
			c.Schema(name, schema.At("name").Text(), schema.At("owner").Text(), schema)
		}
	}
	for _, extension := range given.At("extensions").Items() {
		if !isAbsent(extension) {
			c.Extension(name, cmp.Or(extension.At("name"), extension).Text(), extension.At("schema").Text(), extension.At("version"), extension)
		}
	}
	c.ForEmptyDatabase(given.At("fdws"))
	c.ForEmptyDatabase(given.At("servers"))
}

// databaseOptions creates a database with SQL if it has options that a spec cannot give it.
func (c cluster) databaseOptions(name string, given *source.Field) {
	var options []string
	for _, option := range [][2]string{
		{"encoding", "ENCODING"}, {"locale", "LOCALE"}, {"localeProvider", "LOCALE_PROVIDER"}, {"localeCollate", "LC_COLLATE"},
		{"localeCType", "LC_CTYPE"}, {"icuLocale", "ICU_LOCALE"}, {"icuRules", "ICU_RULES"}, {"builtinLocale", "BUILTIN_LOCALE"},
	} {
		value := given.At(option[0])
		isDefault := option[0] == "encoding" && strings.EqualFold(value.Text(), cmp.Or(c.application().At("encoding").Peek(), "UTF8"))
		if c.ForEmptyDatabase(value) && !isDefault {
			options = append(options, option[1]+" "+build.String(value.Text()))
		}
	}
	if template := given.At("template"); c.ForEmptyDatabase(template) || len(options) > 0 {
		options = append(options, "TEMPLATE "+build.Identifier(cmp.Or(template.Text(), "template0")))
	}
	if limit := given.At("connectionLimit"); c.ForEmptyDatabase(limit) {
		if n, ok := limit.Number(); ok && n >= 0 {
			options = append(options, fmt.Sprint("CONNECTION LIMIT ", n))
		}
	}
	if template := given.At("isTemplate"); c.ForEmptyDatabase(template) && template.IsOn() {
		options = append(options, "IS_TEMPLATE true")
	}
	if allowed := given.At("allowConnections"); allowed.IsOff() {
		allowed.Note(report.Lost(report.Access, "a listed database takes connections. Reject them with a rule in spec.hba"))
	}
	if len(options) > 0 {
		c.CreateDatabase(name, strings.Join(options, " "), given)
	}
}
