package build

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/parameters"
)

// PreloadParameter lists the libraries that PostgreSQL loads at its start.
const PreloadParameter = "shared_preload_libraries"

// SetParameters lays a mapping of PostgreSQL's parameters over those that are there.
func (c *Cluster) SetParameters(given *source.Field) {
	for _, entry := range given.Entries() {
		if entry.IsScalar() && !entry.Taken() {
			c.setParameter(entry.Key, Setting(entry), entry)
		}
	}
}

// Setting reads the value of a parameter, for which YAML takes on and off to be booleans.
func Setting(entry *source.Field) string {
	text := entry.Text()
	if on, isBoolean := entry.Value().(bool); isBoolean {
		return map[bool]string{true: "on", false: "off"}[on]
	}
	return text
}

func (c *Cluster) setParameter(name, value string, from *source.Field) {
	lower := strings.ToLower(name)
	number, err := strconv.ParseInt(value, 10, 32)
	switch {
	case lower == PreloadParameter:
		c.Preload(value, from)
	case parameters.Owned(lower) != "":
		from.Note(ownedParameter(lower, value))
	case slices.Contains([]string{"log_directory", "log_filename", "log_file_mode", "log_truncate_on_rotation"}, lower),
		strings.HasPrefix(lower, "log_rotation_"):
		from.Note(report.Trivial("the log goes to the container's output"))
	case (lower == "max_wal_senders" || lower == "max_replication_slots") && err == nil && number < 2*c.members+2:
		from.Note(report.Trivial("the members need more, and the default is 32"))
	default:
		parameter := c.Spec.At("parameters").Child(name)
		parameter.Value, parameter.From = value, from
	}
}

// ownedParameter says what it means to leave out a parameter that Howdah manages.
func ownedParameter(name, value string) report.Finding {
	why := parameters.Owned(name)
	isOn := slices.Contains([]string{"on", "true", "yes", "1"}, strings.ToLower(value))
	switch name {
	case "archive_command", "archive_library":
		if value != "" && !strings.HasSuffix(value, "true") {
			return report.Lost(report.Backups, "Howdah archives WAL only to the repositories in spec.backup")
		}
	case "synchronous_commit", "fsync", "full_page_writes", "ssl":
		if !isOn {
			return report.Changed("it is always on: %s", why)
		}
	case "recovery_min_apply_delay", "local_preload_libraries", "data_sync_retry", "ignore_invalid_pages", "zero_damaged_pages",
		"include", "include_dir", "include_if_exists", "port", "role", "session_authorization":
		if !slices.Contains([]string{"", "0", "off", "5432"}, value) {
			return report.Dropped("Howdah manages it: %s", why)
		}
	}
	return report.Trivial("Howdah manages it: %s", why)
}

// DefaultParameters sets the old operator's defaults, for parameters that the manifest has not set.
func (c *Cluster) DefaultParameters(defaults map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(defaults)) {
		set := c.Spec.At("parameters").Present()
		if !slices.ContainsFunc(set, func(parameter *draft.Node) bool { return strings.EqualFold(parameter.Key(), name) }) {
			c.Spec.At("parameters").Child(name).Set(defaults[name], nil)
		}
	}
}

// Preload adds a list of libraries. One that the image lacks would keep PostgreSQL from starting.
func (c *Cluster) Preload(list string, from *source.Field) {
	parameter := c.Spec.At("parameters").Child(PreloadParameter)
	for library := range strings.SplitSeq(list, ",") {
		loaded := parameter.Text()
		switch library = strings.Trim(library, ` "'`); {
		case library == "", slices.Contains(strings.Split(loaded, ","), library):
		case !c.Has(library) && slices.Contains([]string{"bg_mon", "pg_auth_mon", "pg_mon", "pgnodemx"}, library):
			from.Note(report.Trivial("%s serves the old operator's monitoring", library))
		case c.Requires(library, from):
			parameter.Set(strings.TrimPrefix(loaded+","+library, ","), from)
		}
	}
}

// PreloadFor loads each of some libraries if one of its parameters is set.
func (c *Cluster) PreloadFor(libraries ...string) {
	for _, parameter := range c.Spec.At("parameters").Present() {
		library, _, qualified := strings.Cut(parameter.Key(), ".")
		if !qualified || !slices.Contains(libraries, library) {
			continue
		}
		c.Preload(library, parameter.From)
		if !c.Has(library) {
			parameter.Clear()
		}
	}
}
