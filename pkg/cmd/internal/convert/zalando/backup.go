package zalando

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/build"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

// variable is a setting of Spilo's.
type variable struct {
	// text is empty if the value is in a Secret, to which secret then refers.
	text         string
	secret, from *source.Field
}

// spiloVariables gathers the environment of the old pods, as far as the input shows it. A later source overrides an earlier.
func (c cluster) spiloVariables() map[string]variable {
	variables := map[string]variable{}
	fromConfigMap := func(name string) {
		for _, entry := range c.ConfigMapData(name).Entries() {
			variables[entry.Key] = variable{text: entry.Peek(), from: entry}
		}
	}
	for _, d := range c.All(group, "OperatorConfiguration") {
		given := d.Root.At("configuration")
		for key, name := range map[string]string{"wal_s3_bucket": "WAL_S3_BUCKET", "wal_gs_bucket": "WAL_GS_BUCKET", "aws_region": "AWS_REGION"} {
			if setting := given.At("aws_or_gcp").Child(key); setting != nil {
				variables[name] = variable{text: setting.Peek(), from: setting}
			}
		}
		name := given.At("kubernetes.pod_environment_configmap").Peek()
		fromConfigMap(name[strings.LastIndex(name, "/")+1:])
	}
	for _, given := range c.Old.At("envFrom").Items() {
		fromConfigMap(given.At("configMapRef.name").Peek())
	}
	for _, given := range c.Old.At("env").Items() {
		variables[given.At("name").Peek()] = variable{given.At("value").Peek(), given.At("valueFrom.secretKeyRef"), given}
	}
	return variables
}

func (c cluster) backup() {
	for _, name := range []string{
		"WALG_S3_PREFIX", "WALE_S3_PREFIX", "WAL_S3_BUCKET", "WALG_GS_PREFIX", "WALE_GS_PREFIX", "WAL_GS_BUCKET",
		"WALG_AZ_PREFIX", "WALG_SSH_PREFIX", "WAL_SWIFT_BUCKET",
	} {
		if place := c.spilo[name]; place.text != "" || place.from.At("valueFrom") != nil {
			c.repository(name, place)
			break
		}
	}
	hasBackups := !c.Spec.At("backup").Absent()
	switch logical := c.Old.At("enableLogicalBackup"); {
	case logical.IsOn() && hasBackups:
		logical.Note(report.Dropped("Howdah's backups are physical"))
	case logical.IsOn():
		logical.Note(report.Lost(report.Backups, "Howdah's backups are physical, and need a repository in spec.backup"))
	case !hasBackups && len(c.All(group, "OperatorConfiguration")) == 0:
		c.Note(report.Before("the old operator's own configuration may set up backups. If it does, add its OperatorConfiguration " +
			"and its pod_environment_configmap with another -f, or set spec.backup"))
	}
}

func (c cluster) repository(name string, place variable) {
	_, address, hasScheme := source.Cut(place.text, "://")
	if !hasScheme {
		address = place.text
	}
	bucket, path, _ := source.Cut(address, "/")
	kind := map[string]string{"S3": "s3", "GS": "gcs"}[strings.Split(name, "_")[1]]
	if kind == "" || bucket == "" || strings.Contains(address, "$(") {
		place.from.Note(report.Lost(report.Backups, "%s does not spell out a bucket in S3 or Google Cloud Storage", name))
		return
	}
	backup := c.NextBackup(place.from)
	store := backup.At("repository").Child(kind)
	store.At("bucket").Set(bucket, place.from)
	store.At("path").Set(strings.Trim(path, "/"), place.from)
	if kind == "s3" && !c.s3(store) {
		backup.Clear()
		return
	}
	if store.At("secretName").Absent() {
		place.from.Note(report.Before("if the old pods had keys for the bucket, put them in a Secret, and set secretName in the repository"))
	}
	c.CloudIdentity(store, place.from)
	c.AddedBackup(backup, place.from)
	schedule, count := c.spilo["BACKUP_SCHEDULE"], c.spilo["BACKUP_NUM_TO_RETAIN"]
	backup.At("schedule").Set(build.Cron(cmp.Or(schedule.text, "0 1 * * *")), schedule.from)
	n, err := strconv.ParseInt(cmp.Or(source.Defaults(count.text), "5"), 10, 32)
	if err != nil {
		count.from.Note(report.Dropped("it is no whole number"))
		build.KeepForever(backup, place.from)
		return
	}
	build.RetainCount(backup, n, backup.At("schedule").Text(), cmp.Or(count.from, place.from))
}

// s3 reports whether the server is known.
func (c cluster) s3(store *draft.Node) bool {
	endpoint, region := c.spilo["AWS_ENDPOINT"], c.spilo["AWS_REGION"]
	if other := c.spilo["WALE_S3_ENDPOINT"]; endpoint.from == nil {
		endpoint, endpoint.text = other, strings.Replace(other.text, "+path://", "://", 1)
	}
	if endpoint.from.At("valueFrom") != nil {
		endpoint.from.Note(report.Lost(report.Backups, "the manifest does not spell out the endpoint"))
		return false
	}
	store.At("endpoint").Set(endpoint.text, endpoint.from)
	store.At("region").Set(region.text, region.from)
	for _, key := range [][2]string{{"AWS_ACCESS_KEY_ID", "accessKeyID"}, {"AWS_SECRET_ACCESS_KEY", "secretAccessKey"}} {
		build.SecretKey(store, key[1], key[1], c.spilo[key[0]].secret)
	}
	for _, key := range [][2]string{{"AWS_ACCESS_KEY_ID", "accessKeyID"}, {"AWS_SECRET_ACCESS_KEY", "secretAccessKey"}} {
		if given := c.spilo[key[0]]; given.text != "" {
			store.At("secretName").SetDefault(c.NewName+"-s3", given.from)
			given.from.Note(report.Before("put its value in key %s of Secret %s", key[1], store.At("secretName").Text()))
		}
	}
	for _, name := range []string{"WALG_LIBSODIUM_KEY", "WALG_LIBSODIUM_KEY_PATH", "WALG_PGP_KEY", "WALG_PGP_KEY_PATH"} {
		c.spilo[name].from.Note(report.Lost(report.Backups, "the new backups are not encrypted. Set encryption in the repository"))
	}
	return true
}
