package build

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	assumedVersion = 17
	// oldestImported is the oldest PostgreSQL that spec.bootstrap.import copies.
	oldestImported = 12
	// DefaultDistribution is that of the official images that a major version resolves to.
	DefaultDistribution = "trixie"
)

// MajorIn finds the major version in a version, or in an image's name. It is 0 if there is none.
func MajorIn(text string) int64 {
	text, _, _ = strings.Cut(source.Mask(source.Defaults(text)), "@")
	name, tag, tagged := strings.Cut(text[strings.LastIndex(text, "/")+1:], ":")
	if !tagged {
		tag = name
	}
	for _, try := range [][2]string{
		{`spilo(?:-\w+)?-(\d\d)$`, name}, {`\bpg(\d\d)\b`, tag}, {`^(?:ubi|centos)\d+-(\d\d)\.`, tag}, {`^\s*v?(9|[12]\d)(?:$|\D)`, tag},
	} {
		if match := regexp.MustCompile(try[0]).FindStringSubmatch(try[1]); match != nil {
			major, _ := strconv.ParseInt(match[1], 10, 64) // they are digits
			return major
		}
	}
	return 0
}

// SetVersion takes the old cluster's major version from the first of the fields that has one. stated is the field that
// holds only the version, and path is where to report that none does. It returns whether the new cluster has that version.
func (c *Cluster) SetVersion(path string, stated *source.Field, others ...*source.Field) (same bool, _ error) {
	var old int64
	candidates := append([]*source.Field{stated}, others...)
	if i := slices.IndexFunc(candidates, func(f *source.Field) bool { return MajorIn(f.Peek()) > 0 }); i >= 0 {
		old, path = MajorIn(candidates[i].Text()), candidates[i].Path
	}
	if source.IsVariable(stated.Peek()) && !c.Import {
		c.major = cmp.Or(old, c.Version, assumedVersion)
		c.oldMajor = c.major
		c.Spec.At("version").SetText(stated)
		return true, nil
	}
	if MajorIn(stated.Peek()) == 0 && old != 0 {
		stated.Leave(report.Changed("it is no version, so that of %s is used", path))
	}
	stated.Take()
	if c.major = cmp.Or(old, c.Version); c.major == 0 {
		c.major = assumedVersion
		c.Document.Note(path, report.Before("nothing tells the version of PostgreSQL, so %d is assumed. If it is another, give --version", c.major))
	}
	old = cmp.Or(old, c.major)
	c.oldMajor = old
	_, unknown := v1alpha1.DefaultImage(fmt.Sprint(old))
	switch {
	case c.Follow && old > v1alpha1.NewestMajorVersion:
		return false, fmt.Errorf("%s: this release of Howdah cannot run PostgreSQL %d. "+
			"Use a later release, or leave out --follow and copy the data with pg_dump", path, old)
	case c.Follow && old < oldestImported:
		return false, fmt.Errorf("%s: Howdah can follow PostgreSQL %d or later. Leave out --follow and --import, and copy the data with pg_dump",
			path, oldestImported)
	case c.Import && c.Version != 0 && c.Version < old:
		return false, fmt.Errorf("--version must not be lower than the old cluster's, which is %d", old)
	case c.Import && c.Version != 0:
		c.major = c.Version
	case unknown == nil:
	case c.Follow && !c.Import:
		return false, fmt.Errorf("%s: a standby must have its source's major version, and Howdah cannot run PostgreSQL %d. "+
			"Use --import, which follows by logical replication", path, old)
	default:
		c.major = min(max(old, assumedVersion), v1alpha1.NewestMajorVersion)
		finding := report.Dropped("Howdah cannot run PostgreSQL %d, so the version is %d", old, c.major)
		if c.Import {
			finding.Kind = report.KindChanged
		}
		c.Document.Note(path, finding)
	}
	c.Spec.At("version").Set(c.major, nil)
	return c.major == old, nil
}

// Major is the new cluster's major version.
func (c *Cluster) Major() int64 { return c.major }

// OldMajor is the old cluster's.
func (c *Cluster) OldMajor() int64 { return c.oldMajor }

// SetImage sets the image, unless the user has chosen another. An empty name leaves the official image.
func (c *Cluster) SetImage(name string, from *source.Field) {
	from.Take()
	if c.Image != "" {
		name, from = c.Image, nil
	}
	c.Spec.At("image").Set(name, from)
	if name == "" {
		// Debian 13 has the old names of time zones in a package that the official image lacks.
		c.Note(report.Before("the official image lacks old names of time zones, such as Asia/Calcutta and US/Eastern, and a JVM " +
			"that runs in one cannot log in. Give clients and spec.parameters the current name, as in -Duser.timezone=Asia/Kolkata"))
	}
}

// HasOwnImage reports whether the new cluster has another image than the official one.
func (c *Cluster) HasOwnImage() bool { return !c.Spec.At("image").Absent() }

// Has reports whether the new cluster can be taken to have a library or an extension. Nothing here can see into an image,
// but one that is carried over has whatever the old cluster had.
func (c *Cluster) Has(module string) bool {
	stock, name := postgres.StockModules(int(c.major)), moduleName(module)
	_, isExtension := stock.Extensions[name]
	return c.HasOwnImage() || isExtension || slices.Contains(stock.Libraries, name) || !c.Spec.At("extensionImages").Absent()
}

func moduleName(module string) string {
	return strings.TrimSuffix(strings.TrimPrefix(module, "$libdir/"), ".so")
}

// Requires is Has, and reports the loss of a module that is missing.
func (c *Cluster) Requires(module string, from *source.Field) bool {
	if c.Has(module) {
		return true
	}
	c.lacked = append(c.lacked, moduleName(module))
	from.Leave(report.Lost(report.Extensions, "the official image has no %s. Give --image an image that has it", module))
	return false
}

// Locale carries over the locale of a new database. The official image has only a few.
func (c *Cluster) Locale(locale string, from *source.Field) {
	if !regexp.MustCompile(`(?i)^(C|POSIX|(C|en_US)\.utf-?8)$`).MatchString(locale) && !c.HasOwnImage() {
		from.Leave(report.Dropped("the official image has no locale %s. Give --image an image that has it", locale))
		return
	}
	from.Take()
	c.Spec.At("bootstrap.initdb.locale").Set(locale, from)
}
