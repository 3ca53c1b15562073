package convert

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// cnpgRepository reads an object store, and reports whether it is one that Howdah can use.
func (c *conversion) cnpgRepository(repository *node, store *field) bool {
	destination := store.at("destinationPath")
	address, err := url.Parse(destination.peek())
	if err != nil {
		address = &url.URL{}
	}
	path := strings.Trim(address.Path, "/")
	switch account, suffix, isAzure := strings.Cut(address.Host, ".blob."); {
	case address.Scheme == "s3":
		s3 := repository.at("s3")
		s3.at("endpoint").setText(store.at("endpointURL"))
		s3.at("bucket").set(address.Host, destination)
		s3.at("path").set(path, destination)
		c.cnpgS3Access(s3, store)
		cnpgKMS(s3, store)
		if s3.at("endpoint").absent() {
			destination.document.note(destination.path, ToDo, "set spec.backup.repository.s3.region, unless the bucket is in us-east-1")
		}
	case address.Scheme == "gs":
		gcs := repository.at("gcs")
		gcs.at("bucket").set(address.Host, destination)
		gcs.at("path").set(path, destination)
		secretKey(gcs, "serviceAccountKey", "key.json", store.at("googleCredentials.applicationCredentials"))
		store.at("googleCredentials.gkeEnvironment").take()
		c.cloudIdentity(gcs, store)
	case isAzure:
		azure := repository.at("azure")
		container, path, _ := strings.Cut(path, "/")
		azure.at("account").set(account, destination)
		azure.at("container").set(container, destination)
		azure.at("path").set(path, destination)
		if suffix != "core.windows.net" {
			azure.at("endpoint").set("blob."+suffix, destination)
		}
		c.cnpgAzureAccess(azure, store)
	default:
		store.leave("its destinationPath is no address in S3, Google Cloud Storage or Azure, so the new cluster has no backups")
		return false
	}
	destination.take()
	destination.change("new backups go beside the old ones, which Howdah cannot restore")
	return true
}

func (c *conversion) cnpgS3Access(s3 *node, store *field) {
	given := store.at("s3Credentials")
	secretKey(s3, "accessKeyID", "accessKeyID", given.at("accessKeyId"))
	secretKey(s3, "secretAccessKey", "secretAccessKey", given.at("secretAccessKey"))
	secretKey(s3, "sessionToken", "sessionToken", given.at("sessionToken"))
	given.at("inheritFromIAMRole").take()
	given.at("region").leave("the region is not read from a Secret. Set spec.backup.repository.s3.region")
	endpointCA(s3, store.at("endpointCA"))
	c.cloudIdentity(s3, store)
}

func (c *conversion) cnpgAzureAccess(azure *node, store *field) {
	given := store.at("azureCredentials")
	secretKey(azure, "accountKey", "accountKey", given.at("storageKey"))
	secretKey(azure, "sasToken", "sasToken", given.at("storageSasToken"))
	if connection := given.at("connectionString"); connection != nil && azure.at("secretName").absent() {
		azure.at("secretName").setText(connection.at("name"))
		connection.take()
		connection.document.note(connection.path, ToDo, "Howdah reads no connection string. "+
			"Copy its AccountKey to the key accountKey of that Secret, or its SharedAccessSignature to sasToken")
	}
	given.at("storageAccount").leave("the account is the one in destinationPath")
	given.at("inheritFromAzureAD").take()
	given.at("useDefaultAzureCredentials").take()
	endpointCA(azure, store.at("endpointCA"))
	c.cloudIdentity(azure, store)
}

// secretKey carries over a reference to a key of a Secret, as the entry name of secretKeys, whose default is usual.
// A repository has one Secret, which is the first that is named.
func secretKey(repository *node, name, usual string, reference *field) {
	holder, key := reference.at("name").text(), reference.at("key").text()
	if holder == "" {
		reference.leave("it names no Secret")
		return
	}
	secret := repository.at("secretName")
	if secret.absent() {
		secret.set(holder, reference)
	}
	switch {
	case holder != secret.scalar:
		reference.document.note(reference.path, ToDo,
			fmt.Sprintf("copy key %s of Secret %s to key %s of Secret %s", key, holder, usual, secret.scalar))
	case key != usual:
		repository.at("secretKeys").child(name).set(key, reference)
	}
}

// endpointCA must follow the credentials. A Secret with only a CA would take the place of the pods' identity.
func endpointCA(repository *node, reference *field) {
	if repository.at("secretName").absent() {
		reference.leave("Howdah reads a CA only from the Secret of the credentials, and there is none")
		return
	}
	secretKey(repository, "caCertificate", "ca.crt", reference)
}

// cloudIdentity says what a repository without a Secret needs. Barman falls back to the node's identity, so a manifest
// does not tell which was used. Only the user may choose the node's.
func (c *conversion) cloudIdentity(repository *node, store *field) {
	if !repository.at("secretName").absent() {
		return
	}
	account := cmp.Or(nameOf(c.spec.at("serviceAccount")), naming.Account(c.name))
	step := "backups use the cloud identity of the ServiceAccount " + account + ", so bind one to it that may use the bucket"
	if repository.key != "gcs" {
		step += ". If the old cluster used the node's identity, set spec.backup.repository." + repository.key + ".identity to Node"
	}
	store.document.note(store.path, ToDo, step)
}

// cnpgKMS carries over SSE-KMS, which Barman has once for base backups and once for WAL.
func cnpgKMS(s3 *node, store *field) {
	keyID := s3.at("kmsKeyID")
	for _, part := range []struct{ encryption, arguments *field }{
		{store.at("data.encryption"), store.at("data.additionalCommandArgs")},
		{store.at("wal.encryption"), store.at("wal.archiveAdditionalCommandArgs")},
	} {
		if part.encryption.peek() != "aws:kms" {
			continue
		}
		key, from := kmsKeyIn(part.arguments)
		if key == "" && s3.at("endpoint").absent() {
			key = "alias/aws/s3" // what Amazon uses if a request names no key
		}
		switch {
		case key == "":
			part.encryption.leave("it names no key. Set spec.backup.repository.s3.kmsKeyID")
		case !keyID.absent() && keyID.scalar != key:
			part.encryption.leave("a repository has one key, which is %s", keyID.scalar)
		default:
			keyID.set(key, part.encryption)
			part.encryption.take()
			for _, argument := range from {
				argument.take()
			}
		}
	}
}

// kmsKeyIn finds the key among Barman's arguments, and returns those that give it.
func kmsKeyIn(arguments *field) (key string, from []*field) {
	const option = "--sse-kms-key-id"
	items := arguments.items()
	for i, item := range items {
		if key, ok := strings.CutPrefix(item.peek(), option+"="); ok {
			return key, items[i : i+1]
		}
		if item.peek() == option && i+1 < len(items) {
			return items[i+1].peek(), items[i : i+2]
		}
	}
	return "", nil
}
