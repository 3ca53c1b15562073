package convert

import (
	"regexp"
	"strconv"
	"strings"
)

const barmanGroup = "barmancloud.cnpg.io"

// cnpgBackup reads the object store from the cluster or from the plugin's ObjectStore, and the schedule from a
// ScheduledBackup.
func (c *conversion) cnpgBackup() {
	backup := c.spec.at("backup")
	store, retention := c.old.at("backup.barmanObjectStore"), c.old.at("backup.retentionPolicy")
	for _, plugin := range c.old.at("plugins").items() {
		name := plugin.at("parameters.barmanObjectName").peek()
		if store != nil || name == "" || plugin.at("enabled").peek() == "false" {
			continue
		}
		for _, d := range c.companions(barmanGroup, "ObjectStore", "metadata.name", name) {
			store, retention = d.root.at("spec.configuration"), d.root.at("spec.retentionPolicy")
			for _, path := range []string{"name", "enabled", "isWALArchiver", "parameters.barmanObjectName"} {
				plugin.at(path).take()
			}
		}
		if store == nil {
			plugin.leave("its ObjectStore %s is not in the input, so the new cluster has no backups. Add that with another -f", name)
		}
	}
	backup.child("schedule")
	backup.child("retentionDays")
	stored := store != nil && c.cnpgRepository(backup.at("repository"), store)
	for _, d := range c.companions(cnpgGroup, "ScheduledBackup", "spec.cluster.name", c.document.GetName()) {
		switch schedule := d.root.at("spec.schedule"); {
		case !stored:
			schedule.leave("the cluster has no object store to back up to. Set spec.backup")
		case d.root.at("spec.suspend").isOn():
			schedule.leave("it is suspended")
		case !backup.at("schedule").absent():
			schedule.leave("a cluster has one schedule")
		default:
			backup.at("schedule").set(fiveFields(schedule), schedule)
		}
	}
	if !stored {
		return
	}
	if backup.at("schedule").absent() {
		store.at("destinationPath").change("no ScheduledBackup gives a schedule, so backups start daily at 03:00 UTC")
	}
	if match := regexp.MustCompile(`^(\d{1,5})([dwm])$`).FindStringSubmatch(retention.peek()); match != nil {
		count, _ := strconv.ParseInt(match[1], 10, 64) // they are digits
		retention.take()
		backup.at("retentionDays").set(count*map[string]int64{"d": 1, "w": 7, "m": 31}[match[2]], retention)
	} else {
		store.at("destinationPath").change("with no retentionPolicy, backups were kept for ever. They now expire after 14 days: set spec.backup.retentionDays")
	}
}

// fiveFields drops the seconds, with which CloudNativePG's schedules begin.
func fiveFields(schedule *field) string {
	text := strings.TrimSpace(schedule.text())
	if standard, ok := map[string]string{
		"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0",
		"@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *",
	}[text]; ok {
		return standard
	}
	switch fields := strings.Fields(text); len(fields) {
	case 6:
		if strings.Trim(fields[0], "0") != "" {
			schedule.change("its seconds are dropped")
		}
		return strings.Join(fields[1:], " ")
	case 5:
		// With five fields, CloudNativePG takes the day of the week to be missing. If that would mean hourly or more often,
		// the user meant an ordinary cron schedule.
		if _, err := strconv.Atoi(fields[2]); err == nil {
			text = strings.Join(append(fields[1:], "*"), " ")
			schedule.change("CloudNativePG takes the first of five fields for seconds, so it is %q", text)
		} else {
			schedule.change("it is read as in cron. CloudNativePG took the first field for seconds, and so ran it every hour or more often")
		}
	}
	return text
}
