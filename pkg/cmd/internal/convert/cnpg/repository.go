package cnpg

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/build"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

// repository reads an object store, and reports whether it is one that Howdah can use.
func (c cluster) repository(into *draft.Node, s *store) bool {
	given := s.configuration
	destination := given.At("destinationPath")
	text := strings.TrimSpace(destination.Peek())
	if source.IsVariable(text) {
		text = source.Defaults(text)
		noteDefault(destination)
	}
	scheme, rest, _ := source.Cut(text, "://")
	host, path, _ := source.Cut(rest, "/")
	path = strings.Trim(path, "/")
	switch account, suffix, isAzure := source.Cut(host, ".blob."); {
	case scheme == "s3":
		s3 := into.At("s3")
		if !c.endpoint(s3, s) {
			return false
		}
		s3.At("bucket").Set(host, destination)
		s3.At("path").Set(path, destination)
		c.region(s3, s)
		c.s3Access(s3, given)
		encryption(s3, given)
	case scheme == "gs":
		gcs := into.At("gcs")
		gcs.At("bucket").Set(host, destination)
		gcs.At("path").Set(path, destination)
		build.SecretKey(gcs, "serviceAccountKey", "key.json", given.At("googleCredentials.applicationCredentials"))
		given.At("googleCredentials.gkeEnvironment").Take()
		c.CloudIdentity(gcs, given)
	case isAzure:
		azure := into.At("azure")
		container, path, _ := source.Cut(path, "/")
		azure.At("account").Set(account, destination)
		azure.At("container").Set(container, destination)
		azure.At("path").Set(path, destination)
		if suffix != "core.windows.net" {
			azure.At("endpoint").Set("blob."+suffix, destination)
		}
		c.azureAccess(azure, given)
	default:
		given.Leave(report.Lost(report.Backups, "its destinationPath is no address in S3, Google Cloud Storage or Azure"))
		return false
	}
	destination.Take()
	if scheme != "s3" {
		for _, path := range []string{"wal.encryption", "data.encryption"} {
			given.At(path).Leave(report.Trivial("it applies only to S3, and this store encrypts every object"))
		}
	}
	ownKey := regexp.MustCompile(`^--(kms-key-name|encryption-scope|sse-customer-key)`)
	for _, argument := range slices.Concat(given.At("data.additionalCommandArgs").Items(), given.At("wal.archiveAdditionalCommandArgs").Items()) {
		if option := ownKey.FindString(argument.Peek()); option != "" {
			argument.Note(report.Lost(report.Backups, "the new backups are not encrypted with the key of %s. "+
				"Make that the bucket's default, or set encryption in the repository", option))
		}
	}
	given.At("serverName").Leave(report.Trivial("each cluster has a directory of its own in a repository"))
	for _, path := range strings.Fields("wal.compression wal.maxParallel data.compression data.jobs data.immediateCheckpoint " +
		"wal.archiveAdditionalCommandArgs wal.restoreAdditionalCommandArgs data.additionalCommandArgs data.restoreAdditionalCommandArgs") {
		given.At(path).Leave(report.Trivial("it tunes Barman, and Howdah chooses compression and parallelism itself"))
	}
	return true
}

// variable returns the first of some variables that Barman had, or nil.
func (c cluster) variable(s *store, names ...string) *source.Field {
	for _, variables := range []*source.Field{s.sidecar.At("env"), c.Old.At("env")} {
		for _, name := range names {
			if variable := variables.Named(name); variable != nil {
				return variable
			}
		}
	}
	return nil
}

// endpoint reports whether the server is known. Without it, the bucket would be somebody else's at Amazon.
func (c cluster) endpoint(s3 *draft.Node, s *store) bool {
	stated, variable := s.configuration.At("endpointURL"), c.variable(s, "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
	if stated.Text() == "" && variable.At("valueFrom") != nil {
		s.configuration.Leave(report.Lost(report.Backups, "the manifest does not spell out its endpoint, which is in %s",
			variable.At("name").Peek()))
		return false
	}
	s3.At("endpoint").Set(cmp.Or(stated.Peek(), variable.At("value").Peek()), cmp.Or(stated, variable))
	return true
}

// region looks where Barman did: in the Secret, and then in the environment.
func (c cluster) region(s3 *draft.Node, s *store) {
	region, reference := s3.At("region"), s.configuration.At("s3Credentials.region")
	reference.Take()
	inSecret := func() string { return c.secretValue(reference.At("name").Peek(), reference.At("key").Peek()) }
	region.Set(inSecret(), reference)
	if variable := c.variable(s, "AWS_DEFAULT_REGION", "AWS_REGION"); variable != nil && reference == nil {
		reference = cmp.Or(variable.At("valueFrom.secretKeyRef"), variable)
		region.Set(cmp.Or(variable.At("value").Peek(), inSecret()), variable)
	}
	switch {
	case !region.Absent():
	case reference != nil:
		reference.Note(report.Before("set s3.region in the repository to this value, unless it is us-east-1"))
	case s3.At("endpoint").Absent():
		s.configuration.Note(report.Before("set s3.region in the repository, unless the bucket is in us-east-1"))
	}
}

// secretValue is empty unless the Secret is in the input. Only a value that is no secret may be written anywhere.
func (c cluster) secretValue(name, key string) string {
	for _, d := range c.Find("", "Secret", "metadata.name", name) {
		decoded, err := base64.StdEncoding.DecodeString(d.Root.At("data").Child(key).Peek())
		if err == nil && d.Root.At("sops") == nil {
			return strings.TrimSpace(cmp.Or(d.Root.At("stringData").Child(key).Peek(), string(decoded)))
		}
	}
	return ""
}

// leaveForBarman leaves a variable that only works around a quirk of Barman's library.
func leaveForBarman(variable *source.Field) {
	if regexp.MustCompile(`^AWS_(REQUEST|RESPONSE)_CHECKSUM_`).MatchString(variable.At("name").Peek()) {
		variable.Leave(report.Trivial("only Barman reads it"))
	}
}

func (c cluster) s3Access(s3 *draft.Node, store *source.Field) {
	given := store.At("s3Credentials")
	build.SecretKey(s3, "accessKeyID", "accessKeyID", given.At("accessKeyId"))
	build.SecretKey(s3, "secretAccessKey", "secretAccessKey", given.At("secretAccessKey"))
	build.SecretKey(s3, "sessionToken", "sessionToken", given.At("sessionToken"))
	given.At("inheritFromIAMRole").Take()
	endpointCA(s3, store.At("endpointCA"))
	c.CloudIdentity(s3, store)
}

func (c cluster) azureAccess(azure *draft.Node, store *source.Field) {
	given := store.At("azureCredentials")
	build.SecretKey(azure, "accountKey", "accountKey", given.At("storageKey"))
	build.SecretKey(azure, "sasToken", "sasToken", given.At("storageSasToken"))
	if connection := given.At("connectionString"); connection != nil && azure.At("secretName").Absent() {
		azure.At("secretName").SetText(connection.At("name"))
		connection.Leave(report.Before("Howdah reads no connection string. " +
			"Copy its AccountKey to the key accountKey of that Secret, or its SharedAccessSignature to sasToken"))
	}
	given.At("storageAccount").Leave(report.Trivial("the account is the one in destinationPath"))
	given.At("inheritFromAzureAD").Take()
	given.At("useDefaultAzureCredentials").Take()
	endpointCA(azure, store.At("endpointCA"))
	c.CloudIdentity(azure, store)
}

// endpointCA must follow the credentials. A Secret with only a CA would take the place of the pods' identity.
func endpointCA(store *draft.Node, reference *source.Field) {
	if store.At("secretName").Absent() {
		reference.Leave(report.Lost(report.Backups, "Howdah reads a CA only from the Secret of the credentials, and there is none"))
		return
	}
	build.SecretKey(store, "caCertificate", "ca.crt", reference)
}

// encryption carries over server-side encryption, which Barman has once for base backups and once for WAL.
func encryption(s3 *draft.Node, store *source.Field) {
	keyID, isAmazon := s3.At("kmsKeyID"), s3.At("endpoint").Absent()
	for _, part := range []struct{ kind, arguments *source.Field }{
		{store.At("data.encryption"), store.At("data.additionalCommandArgs")},
		{store.At("wal.encryption"), store.At("wal.archiveAdditionalCommandArgs")},
	} {
		key := kmsKeyIn(part.arguments)
		if key == "" && isAmazon {
			key = "alias/aws/s3" // what Amazon uses if a request names no key
		}
		switch kind := part.kind.Text(); {
		case kind == "":
		case kind == "AES256" && isAmazon:
			part.kind.Note(report.Trivial("Amazon S3 encrypts every object"))
		case kind == "AES256":
			store.Note(report.Before("turn on the bucket's default encryption, since Howdah does not ask for AES256 with each object"))
		case kind != "aws:kms" || key == "":
			part.kind.Note(report.Dropped("it names no key. Set s3.kmsKeyID in the repository"))
		case !keyID.Absent() && keyID.Text() != key:
			part.kind.Note(report.Dropped("a repository has one key, which is %s", keyID.Text()))
		default:
			keyID.Set(key, part.kind)
		}
	}
}

// kmsKeyIn finds the key among Barman's arguments.
func kmsKeyIn(arguments *source.Field) string {
	const option = "--sse-kms-key-id"
	items := arguments.Items()
	for i, item := range items {
		if key, ok := strings.CutPrefix(item.Peek(), option+"="); ok {
			return key
		}
		if item.Peek() == option && i+1 < len(items) {
			return items[i+1].Peek()
		}
	}
	return ""
}
