package crunchy

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/build"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

func (c cluster) backup() {
	for _, repo := range c.Old.At("backups.pgbackrest.repos").Items() {
		backup := c.NextBackup(repo)
		if backup == nil {
			continue
		}
		if !c.repository(backup.At("repository"), repo) {
			backup.At("repository").Clear()
			continue
		}
		repo.Take()
		c.AddedBackup(backup, repo)
		schedule(backup, repo.At("schedules"))
		c.retention(backup, repo)
	}
}

// option returns one of pgBackRest's options for a repository, such as path.
func (c cluster) option(repo *source.Field, name string) *source.Field {
	return c.Old.At("backups.pgbackrest.global").Child(repo.At("name").Peek() + "-" + name)
}

// repository reports whether the repository is one that Howdah can use.
func (c cluster) repository(into *draft.Node, repo *source.Field) bool {
	// Without these, the same names would stand for somebody else's bucket.
	for _, name := range []string{"storage-host", "s3-host", "azure-host", "gcs-endpoint", "sftp-host"} {
		if option := c.option(repo, name); option != nil && option.Peek() != "storage.googleapis.com" {
			option.Leave(report.Lost(report.Backups, "it sends the backups to another server than the repository names"))
			repo.Take()
			return false
		}
	}
	var store *draft.Node
	switch s3 := repo.At("s3"); {
	case s3 != nil:
		store = into.At("s3")
		c.s3(store, repo)
	case repo.At("gcs") != nil:
		store = into.At("gcs")
		store.At("bucket").SetText(repo.At("gcs.bucket"))
		c.credentials(store, repo, "gcs-key-type", "the file that %s-gcs-key names to key key.json")
	case repo.At("azure") != nil && c.option(repo, "azure-account") != nil:
		store = into.At("azure")
		store.At("account").SetText(c.option(repo, "azure-account"))
		store.At("container").SetText(repo.At("azure.container"))
		store.At("endpoint").SetText(c.option(repo, "azure-endpoint"))
		c.credentials(store, repo, "azure-key-type", "%s-azure-key to key accountKey or sasToken")
	case repo.At("azure") != nil:
		repo.Leave(report.Lost(report.Backups, "the manifest does not name the storage account. Add %s-azure-account to global", repo.At("name").Peek()))
		return false
	case repo.At("volume") != nil:
		if !c.volume(into.At("volume"), repo) {
			return false
		}
	default:
		repo.Leave(report.Lost(report.Backups, "it has none of s3, gcs, azure and volume"))
		return false
	}
	if store != nil {
		store.At("path").Set(strings.Trim(c.option(repo, "path").Text(), "/"), c.option(repo, "path"))
	}
	if cipher := c.option(repo, "cipher-type"); cipher.Text() != "" && cipher.Peek() != "none" {
		secret := c.secretFor(repo)
		into.At("encryption.secretName").Set(secret, cipher)
		cipher.Note(report.Before("copy %s-cipher-pass to key passphrase of Secret %s", repo.At("name").Peek(), secret))
	}
	return true
}

func (c cluster) s3(store *draft.Node, repo *source.Field) {
	given := repo.At("s3")
	endpoint := given.At("endpoint").Text()
	if port := cmp.Or(c.option(repo, "storage-port"), c.option(repo, "s3-port")).Text(); port != "" && !strings.Contains(source.Mask(endpoint), ":") {
		endpoint += ":" + port
	}
	store.At("endpoint").Set(endpoint, given.At("endpoint"))
	store.At("bucket").SetText(given.At("bucket"))
	store.At("region").SetText(given.At("region"))
	// pgBackRest's default is the host name.
	if c.option(repo, "s3-uri-style").Text() != "path" && !strings.Contains(source.Mask(given.At("bucket").Peek()), ".") {
		store.At("addressingStyle").Set(string(v1alpha1.AddressingStyleVirtualHost), given)
	}
	store.At("kmsKeyID").SetText(c.option(repo, "s3-kms-key-id"))
	c.credentials(store, repo, "s3-key-type", "%[1]s-s3-key to key accessKeyID, and %[1]s-s3-key-secret to key secretAccessKey")
	for _, name := range []string{"storage-ca-file", "storage-verify-tls", "s3-ca-file", "s3-verify-tls"} {
		if option := c.option(repo, name); option.Peek() != "y" && option.Value() != true {
			option.Leave(report.Before("Howdah always verifies the server. Put its CA in key ca.crt of Secret %s", c.secretFor(repo)))
		}
	}
}

// secretFor names the Secret that the user has to make. The old ones hold pgBackRest's configuration files.
func (c cluster) secretFor(repo *source.Field) string {
	return c.NewName + "-" + repo.At("name").Peek()
}

// credentials takes the option that chooses the kind of key, and what to copy, as a format for the repository's name.
func (c cluster) credentials(store *draft.Node, repo *source.Field, keyType, what string) {
	switch option := c.option(repo, keyType); option.Text() {
	case "auto":
		if store.Key() != "gcs" {
			store.At("identity").Set(string(v1alpha1.CloudIdentityNode), option)
			return
		}
		fallthrough
	case "web-id", "pod-id":
		c.CloudIdentity(store, repo)
	default:
		store.At("secretName").Set(c.secretFor(repo), repo)
		repo.Note(report.Before("create Secret %s. From the old cluster's configuration of pgBackRest, copy %s",
			c.secretFor(repo), fmt.Sprintf(what, repo.At("name").Peek())))
	}
}

// volume adds a claim like the old one, which only the old operator's repository host had to mount.
func (c cluster) volume(store *draft.Node, repo *source.Field) bool {
	given := repo.At("volume.volumeClaimSpec")
	spec, _ := runtime.DeepCopyJSONValue(given.Value()).(map[string]any)
	shared := slices.ContainsFunc(given.At("accessModes").Items(), func(mode *source.Field) bool { return mode.Peek() == "ReadWriteMany" })
	if spec == nil || !shared && c.Members() != 1 {
		repo.Leave(report.Lost(report.Backups, "all members mount a repository's volume, and this one is not ReadWriteMany. "+
			"Give it that mode and a class that offers it, or use a bucket"))
		return false
	}
	name := c.secretFor(repo) + "-backups"
	if given.At("volumeName") != nil {
		given.At("volumeName").Note(report.Before("the old claim holds that volume, so provide another for claim %s", name))
	}
	delete(spec, "volumeName")
	delete(spec, "autoGrow")
	c.AddClaim(name, spec)
	store.At("claimName").Set(name, repo)
	return true
}

// schedule takes the schedule that is likely to be the most frequent. Howdah chooses each backup's type.
func schedule(backup *draft.Node, given *source.Field) {
	chosen := cmp.Or(given.At("incremental"), given.At("differential"), given.At("full"))
	if chosen == nil {
		backup.From.Note(report.Changed("it has no schedule, so backups are taken daily"))
		return
	}
	text := build.Cron(chosen.Peek())
	if fields := source.Words(text); len(fields) == 5 && len(given.Entries()) > 1 {
		text = strings.Join(fields[:2], " ") + " * * *" // the other schedules have the days that it leaves out
		given.Note(report.Changed("a repository has one schedule, which is %q, and a full backup is taken each week", text))
	}
	backup.At("schedule").Set(text, chosen)
}

func (c cluster) retention(backup *draft.Node, repo *source.Field) {
	amount := c.option(repo, "retention-full")
	n, err := strconv.ParseInt(source.Defaults(amount.Text()), 10, 32)
	switch inDays := c.option(repo, "retention-full-type").Text() == "time"; {
	case inDays && source.IsVariable(amount.Peek()):
		backup.At("retentionDays").SetNumber(amount)
	case err != nil:
		amount.Note(report.Dropped("it is no whole number"))
		build.KeepForever(backup, repo)
	case inDays:
		build.Retain(backup, n, amount)
	default:
		build.RetainCount(backup, n, repo.At("schedules.full").Peek(), amount)
	}
}

// isOwnRepository reports whether a data source is a repository that this cluster is backed up to.
func (c cluster) isOwnRepository(origin *source.Field) bool {
	from := origin.At("repo")
	path := origin.At("global").Child(from.At("name").Peek() + "-path").Peek()
	return from != nil && !c.Spec.At("backup").Absent() &&
		slices.ContainsFunc(c.Old.At("backups.pgbackrest.repos").Items(), func(repo *source.Field) bool {
			return path == c.option(repo, "path").Peek() && !slices.ContainsFunc([]string{"s3", "gcs", "azure", "volume"}, func(kind string) bool {
				return !reflect.DeepEqual(repo.At(kind).Value(), from.At(kind).Value())
			})
		})
}
