package build

import (
	"cmp"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// foreverDays is the longest retention that a spec allows.
const foreverDays = 36500

// NextBackup returns the place for another repository with its schedule and retention: spec.backup, and then
// spec.backup.second. If both are taken, it reports the loss and returns nil.
func (c *Cluster) NextBackup(from *source.Field) *draft.Node {
	for _, path := range []string{"backup", "backup.second"} {
		backup := c.Spec.At(path)
		backup.Order("schedule retentionDays repository")
		if backup.At("repository").Absent() {
			return backup
		}
	}
	from.Leave(report.Lost(report.Backups, "a cluster has two repositories at most"))
	return nil
}

// AddedBackup follows NextBackup, once the repository is filled in.
func (c *Cluster) AddedBackup(backup *draft.Node, from *source.Field) {
	backup.From = from
	c.Note(report.After("keep the old backups until Howdah's own reach back far enough. Howdah neither restores nor expires them"))
}

// KeepForever is for backups that the old operator never expired.
func KeepForever(backup *draft.Node, from *source.Field) {
	backup.At("retentionDays").Set(int64(foreverDays), from)
	from.Note(report.Changed("no retention is set, so backups are kept for 100 years. Lower retentionDays to have them expire"))
}

// Retain sets the retention, within what a spec allows.
func Retain(backup *draft.Node, days int64, from *source.Field) {
	backup.At("retentionDays").Set(min(max(days, 1), foreverDays), from)
}

// Cron returns the five fields for a schedule such as @daily. Any other is returned as it is.
func Cron(schedule string) string {
	schedule = strings.TrimSpace(schedule)
	return cmp.Or(map[string]string{
		"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0",
		"@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *",
	}[schedule], schedule)
}

// SecretKey carries over a reference to a key of a Secret, as the entry name of a store's secretKeys, whose default is
// usual. A store has one Secret, which is the first that is named.
func SecretKey(store *draft.Node, name, usual string, reference *source.Field) {
	holder, key := reference.At("name").Text(), reference.At("key").Text()
	if holder == "" {
		reference.Leave(report.Lost(report.Backups, "it names no Secret"))
		return
	}
	secret := store.At("secretName")
	secret.SetDefault(holder, reference)
	switch {
	case holder != secret.Text():
		reference.Note(report.Before("copy key %s of Secret %s to key %s of Secret %s", key, holder, usual, secret.Text()))
	case key != usual:
		store.At("secretKeys").Child(name).Set(key, reference)
	}
}

// CloudIdentity says what a store without a Secret needs. The other operators fall back to the node's identity, so a
// manifest does not tell which was used. Only the user may choose the node's.
func (c *Cluster) CloudIdentity(store *draft.Node, from *source.Field) {
	if !store.At("secretName").Absent() {
		return
	}
	account := cmp.Or(c.Spec.At("serviceAccount").Name(), naming.Account(c.NewName))
	step := "backups use the cloud identity of the ServiceAccount " + account + ", so bind one to it that may use the bucket"
	if store.Key() != "gcs" {
		step += ". If the old cluster used the node's identity, set " + store.Key() + ".identity to Node in the repository"
	}
	from.Note(report.Before("%s", step))
}

// AddClaim adds a PersistentVolumeClaim to the result.
func (c *Cluster) AddClaim(name string, spec map[string]any) {
	c.addObject("v1", "PersistentVolumeClaim", name, spec)
}

// RetainCount sets a retention that is no shorter than a number of backups on a schedule.
func RetainCount(backup *draft.Node, count int64, schedule string, from *source.Field) {
	days := int64(1)
	switch fields := source.Words(Cron(schedule)); {
	case len(fields) != 5:
		KeepForever(backup, from)
		return
	case fields[3] != "*":
		days = 366
	case fields[2] != "*":
		days = 31
	case fields[4] != "*":
		days = 7
	}
	Retain(backup, count*days, from)
	from.Note(report.Changed("retention goes by days, and not by a number of backups, so it is %d", backup.At("retentionDays").Value))
}
