package cnpg

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/build"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

const barmanPlugin = "barman-cloud.cloudnative-pg.io"

// store is an object store that the old cluster writes to.
type store struct {
	// name is that of the plugin's ObjectStore, and is empty for spec.backup.barmanObjectStore.
	name                              string
	configuration, retention, sidecar *source.Field
	schedules                         []*source.Field
}

// backup makes a repository of the store that has the WAL, and of one that only a ScheduledBackup names.
func (c cluster) backup() {
	var stores []*store
	if own := c.Old.At("backup.barmanObjectStore"); own != nil {
		stores = append(stores, &store{configuration: own, retention: c.Old.At("backup.retentionPolicy")})
	}
	var pluginStore string
	for _, plugin := range c.Old.At("plugins").Items() {
		name := plugin.At("parameters.barmanObjectName")
		switch {
		case plugin.At("enabled").IsOff():
			plugin.Leave(report.Trivial("it is disabled"))
		case name != nil:
			plugin.Take()
			pluginStore = name.Peek()
			stores = c.withObjectStore(stores, name)
		case plugin.At("isWALArchiver").IsOn(), regexp.MustCompile(`barman|backrest|backup|wal|klio`).MatchString(plugin.At("name").Peek()):
			plugin.Leave(report.Lost(report.Backups, "Howdah cannot read this plugin's settings"))
		}
	}
	rules := source.Rules{}.Add(report.Trivial("Howdah takes a first backup at once, chooses the member, and keeps a record of each backup"),
		"spec.immediate spec.backupOwnerReference spec.target spec.online spec.onlineConfiguration spec.pluginConfiguration")
	for _, d := range c.companions("ScheduledBackup", rules) {
		stores = c.schedule(stores, d.Root.At("spec"), pluginStore)
	}
	for _, s := range stores {
		c.addRepository(s)
	}
	switch given := c.Old.At("backup"); {
	case !c.Spec.At("backup").Absent():
		given.At("volumeSnapshot").Leave(report.Changed("backups go to the object store, and not to volume snapshots"))
	case given.IsScalar():
		given.Leave(report.Lost(report.Backups, "Howdah cannot read it"))
	default:
		given.At("volumeSnapshot").Leave(report.Lost(report.Backups, "Howdah backs up to an object store or a shared volume, and takes no snapshots"))
	}
}

// withObjectStore adds the ObjectStore that a field names, unless it is there.
func (c cluster) withObjectStore(stores []*store, name *source.Field) []*store {
	if slices.ContainsFunc(stores, func(s *store) bool { return s.name == name.Peek() }) {
		return stores
	}
	rules := source.Rules{}.Add(report.Trivial("backups run in the member's own container"), "spec.instanceSidecarConfiguration")
	for _, d := range c.Companions(barmanGroup, "ObjectStore", "metadata.name", name.Peek(), rules) {
		given := d.Root.At("spec")
		return append(stores, &store{
			name: name.Peek(), configuration: cmp.Or(given.At("configuration"), d.Root), sidecar: given.At("instanceSidecarConfiguration"),
			retention: cmp.Or(given.At("retentionPolicy"), c.Old.At("backup.retentionPolicy")),
		})
	}
	name.Note(report.Lost(report.Backups, "ObjectStore %s is not in the input. Add it with another -f", name.Peek()))
	return stores
}

// schedule gives a ScheduledBackup to its store.
func (c cluster) schedule(stores []*store, given *source.Field, pluginStore string) []*store {
	if given.At("suspend").IsOn() {
		given.Leave(report.Changed("it is suspended, but Howdah always has a schedule"))
		return stores
	}
	wanted, method, plugin := "", given.At("method").Text(), given.At("pluginConfiguration")
	if method == "plugin" {
		if cmp.Or(plugin.At("name").Peek(), barmanPlugin) != barmanPlugin {
			given.Leave(report.Lost(report.Backups, "Howdah cannot read this plugin's settings"))
			return stores
		}
		wanted = pluginStore
		if name := plugin.At("parameters.barmanObjectName"); name != nil {
			wanted, stores = name.Peek(), c.withObjectStore(stores, name)
		}
	}
	i := slices.IndexFunc(stores, func(s *store) bool { return s.name == wanted })
	if i < 0 && wanted == "" && len(stores) > 0 {
		i = 0
	}
	if i < 0 {
		given.Leave(report.Lost(report.Backups, "the input has no object store for these backups"))
		return stores
	}
	stores[i].schedules = append(stores[i].schedules, given.At("schedule"))
	return stores
}

func (c cluster) addRepository(s *store) {
	defer func() { // what is left has been reported with the store
		s.retention.Take()
		for _, schedule := range s.schedules {
			schedule.Take()
		}
	}()
	backup := c.NextBackup(s.configuration)
	if backup == nil || !c.repository(backup.At("repository"), s) {
		return
	}
	c.AddedBackup(backup, s.configuration)
	for _, schedule := range s.schedules {
		if backup.At("schedule").Absent() {
			backup.At("schedule").Set(fiveFields(schedule), schedule)
		} else {
			schedule.Note(report.Dropped("a repository has one schedule"))
		}
	}
	if len(s.schedules) == 0 {
		s.configuration.Note(report.Changed("no ScheduledBackup gives a schedule, so backups are taken daily"))
	}
	text := strings.TrimSpace(s.retention.Peek())
	switch match := regexp.MustCompile(`^(\d{1,5})([dwm])$`).FindStringSubmatch(source.Defaults(text)); {
	case strings.HasSuffix(text, "d") && source.IsVariable(text[:len(text)-1]):
		backup.At("retentionDays").Set(text[:len(text)-1], s.retention)
	case match != nil:
		count, _ := strconv.ParseInt(match[1], 10, 64) // they are digits
		build.Retain(backup, count*map[string]int64{"d": 1, "w": 7, "m": 31}[match[2]], s.retention)
		noteDefault(s.retention)
	default:
		s.retention.Note(report.Dropped("retentionDays is a number of days, and this is no period such as 30d"))
		build.KeepForever(backup, s.configuration)
	}
}

// noteDefault is for a value whose form differs, so that its variable cannot pass through.
func noteDefault(f *source.Field) {
	if source.HasVariable(f.Peek()) {
		f.Note(report.Changed("Howdah writes it in another form, so the variable's default takes its place"))
	}
}

// fiveFields drops the seconds, with which CloudNativePG's schedules begin.
func fiveFields(schedule *source.Field) string {
	text := strings.TrimSpace(schedule.Text())
	if source.IsVariable(text) {
		if text = source.Defaults(text); source.IsVariable(text) {
			schedule.Note(report.Dropped("a schedule has five fields here, and the variable holds six. Backups are taken daily"))
			return ""
		}
		noteDefault(schedule)
	}
	switch fields := source.Words(text); len(fields) {
	case 6:
		return strings.Join(fields[1:], " ")
	case 5:
		// With five fields, CloudNativePG takes the day of the week to be missing. If that would mean hourly or more often,
		// the user meant an ordinary cron schedule.
		if _, err := strconv.Atoi(fields[2]); err == nil {
			text = strings.Join(append(fields[1:], "*"), " ")
			schedule.Note(report.Changed("CloudNativePG takes the first of five fields for seconds, so it is %q", text))
		} else {
			schedule.Note(report.Changed("it is read as in cron. CloudNativePG took the first field for seconds, and so ran it every hour or more often"))
		}
	}
	return build.Cron(text)
}

// isOwnArchive reports whether an external cluster is in a place that this cluster is backed up to. The server's name is
// not compared, since users raise that whenever they create their cluster again.
func (c cluster) isOwnArchive(external *source.Field) bool {
	place := func(holder, plugin *source.Field) string {
		for _, d := range c.Find(barmanGroup, "ObjectStore", "metadata.name", plugin.At("parameters.barmanObjectName").Peek()) {
			holder = d.Root.At("spec.configuration")
		}
		return holder.At("endpointURL").Peek() + strings.TrimRight(holder.At("destinationPath").Peek(), "/")
	}
	own := []string{place(c.Old.At("backup.barmanObjectStore"), nil)}
	for _, plugin := range c.Old.At("plugins").Items() {
		own = append(own, place(nil, plugin))
	}
	from := place(external.At("barmanObjectStore"), external.At("plugin"))
	return from != "" && slices.Contains(own, from) && !c.Spec.At("backup").Absent()
}
