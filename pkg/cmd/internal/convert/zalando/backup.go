package zalando

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/build"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

func (c cluster) backup() {
	places := []string{"WALG_S3_PREFIX", "WALE_S3_PREFIX", "WAL_S3_BUCKET", "WALG_GS_PREFIX", "WALE_GS_PREFIX", "WAL_GS_BUCKET"}
	if i := slices.IndexFunc(places, func(name string) bool { return c.spilo.variables[name].isSet() }); i >= 0 {
		c.repository(places[i], c.spilo.variables[places[i]])
	} else {
		c.unknownRepository()
	}
	for _, name := range c.spilo.missingConfigMaps {
		name.Note(report.Lost(report.Backups, "ConfigMap %s may set up backups, and is not in the input. Add it with another -f", name.Peek()))
	}
	hasBackups := !c.Spec.At("backup").Absent()
	for _, name := range c.spilo.missingSecrets {
		if hasBackups {
			name.Note(report.Before("if Secret %s has the bucket's endpoint or a key for encryption, set that in the repository", name.Peek()))
		} else {
			name.Note(report.Lost(report.Backups, "Secret %s may set up backups, and is not in the input. Add it with another -f", name.Peek()))
		}
	}
	switch logical := c.Old.At("enableLogicalBackup"); {
	case logical.IsOn() && hasBackups:
		logical.Note(report.Dropped("Howdah's backups are physical"))
	case logical.IsOn():
		logical.Note(report.Lost(report.Backups, "Howdah's backups are physical, and need a repository in spec.backup"))
	case !hasBackups && len(c.operator) == 0:
		c.Note(report.Before("the old operator's own configuration may set up backups. If it does, add its OperatorConfiguration or " +
			"ConfigMap, and its pod_environment_configmap, with another -f, or set spec.backup"))
	}
}

// unknownRepository reports the first sign of backups that go to no bucket that the input names.
func (c cluster) unknownRepository() {
	signs := regexp.MustCompile(`^(WAL[EG]?_|BACKUP_|USE_WAL[EG](_BACKUP)?$|AZURE_STORAGE_ACCOUNT$)`)
	for _, name := range slices.Sorted(maps.Keys(c.spilo.variables)) {
		if v := c.spilo.variables[name]; signs.MatchString(name) && v.isSet() && !strings.EqualFold(v.text, "false") {
			v.from.Note(report.Lost(report.Backups, "%s is for backups, but the input names no bucket in S3 or Google Cloud Storage. "+
				"If the old operator's configuration does, add that with another -f", name))
			return
		}
	}
}

func (c cluster) repository(name string, place variable) {
	_, address, hasScheme := source.Cut(place.text, "://")
	if !hasScheme {
		address = place.text
	}
	bucket, path, _ := source.Cut(address, "/")
	kind := map[string]string{"S3": "s3", "GS": "gcs"}[strings.Split(name, "_")[1]]
	if bucket == "" || strings.Contains(address, "$(") {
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
	for _, name := range []string{"WALG_LIBSODIUM_KEY", "WALG_LIBSODIUM_KEY_PATH", "WALG_PGP_KEY", "WALG_PGP_KEY_PATH"} {
		c.spilo.variables[name].from.Note(report.Lost(report.Backups, "the new backups are not encrypted. Set encryption in the repository"))
	}
	c.CloudIdentity(store, place.from)
	c.AddedBackup(backup, place.from)
	schedule, count := c.spilo.variables["BACKUP_SCHEDULE"], c.spilo.variables["BACKUP_NUM_TO_RETAIN"]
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
	endpoint, region := c.spilo.variables["AWS_ENDPOINT"], c.spilo.variables["AWS_REGION"]
	if other := c.spilo.variables["WALE_S3_ENDPOINT"]; endpoint.from == nil {
		endpoint, endpoint.text = other, strings.Replace(other.text, "+path://", "://", 1)
	}
	if endpoint.hidden {
		endpoint.from.Note(report.Lost(report.Backups, "the manifest does not spell out the endpoint"))
		return false
	}
	store.At("endpoint").Set(endpoint.text, endpoint.from)
	store.At("region").Set(region.text, region.from)
	if region.hidden {
		region.from.Note(report.Before("set s3.region in the repository to this value, unless it is us-east-1"))
	}
	for _, key := range [][2]string{{"AWS_ACCESS_KEY_ID", "accessKeyID"}, {"AWS_SECRET_ACCESS_KEY", "secretAccessKey"}} {
		build.SecretKey(store, key[1], key[1], c.spilo.variables[key[0]].secret)
	}
	for _, key := range [][2]string{{"AWS_ACCESS_KEY_ID", "accessKeyID"}, {"AWS_SECRET_ACCESS_KEY", "secretAccessKey"}} {
		if given := c.spilo.variables[key[0]]; given.text != "" {
			store.At("secretName").SetDefault(c.NewName+"-s3", given.from)
			given.from.Note(report.Before("put its value in key %s of Secret %s", key[1], store.At("secretName").Text()))
		}
	}
	return true
}
