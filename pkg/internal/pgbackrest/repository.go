// Package pgbackrest archives, backs up and restores with pgBackRest. It knows nothing of Kubernetes or of elections.
//
// A repository has a folder for each namespace and cluster name, and in that an archive, to pgBackRest a stanza, for
// each database that has had the name:
//
//	<path>/<namespace>/<cluster>/archive/<id>/    WAL, and the Mark that says how far it is complete
//	<path>/<namespace>/<cluster>/backup/<id>/     backups
//	<path>/<namespace>/<cluster>/logical_dumps/   a folder of the same form, for Dumps
//
// Only an archive's own cluster writes to it. Any number of others may read it.
package pgbackrest

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// ValidateRepository refuses a repository that cannot work. The error is a FieldError, or joins several.
func ValidateRepository(r agentapi.Repository) error {
	fields := map[string]string{"path": r.Path}
	var endpoint error
	switch {
	case r.S3 != nil:
		fields["s3.bucket"], fields["s3.region"] = r.S3.Bucket, r.S3.Region
		fields["s3.kmsKeyID"] = r.S3.KMSKeyID
		_, endpoint = parseEndpoint("s3.endpoint", r.S3.Endpoint)
	case r.GCS != nil:
		fields["gcs.bucket"] = r.GCS.Bucket
		endpoint = checkTLSEndpoint("gcs.endpoint", r.GCS.Endpoint)
	case r.Azure != nil:
		fields["azure.account"], fields["azure.container"] = r.Azure.Account, r.Azure.Container
		endpoint = checkTLSEndpoint("azure.endpoint", r.Azure.Endpoint)
	case r.Claim != "":
		fields["volume.claimName"] = r.Claim
	default:
		return FieldError{Detail: "s3, gcs, azure or volume must be set"}
	}
	if slices.ContainsFunc(strings.Split(r.Path, "/"), func(part string) bool { return part == "." || part == ".." }) {
		return FieldError{"path", "must not have . or .. as a part"}
	}
	return errors.Join(endpoint, oneLineEach(fields))
}

// ValidateCredentials refuses credentials that cannot open r. The error names keys as users write them, and quotes no value.
func ValidateCredentials(r agentapi.Repository, c agentapi.StorageCredentials) error {
	c = trimmed(c)
	switch {
	case r.S3 != nil && !r.S3.WorkloadIdentity && (c.AccessKeyID == "" || c.SecretAccessKey == ""):
		return errors.New("accessKeyID and secretAccessKey are needed")
	case r.GCS != nil && !r.GCS.WorkloadIdentity && c.GCSKey == "":
		return errors.New("key.json is needed")
	case r.Azure != nil && !r.Azure.WorkloadIdentity && c.AccountKey == "" && c.SASToken == "":
		return errors.New("accountKey or sasToken is needed")
	case r.Encrypted && c.Passphrase == "":
		return errors.New("passphrase is needed")
	}
	return oneLineEach(configLines(c))
}

// configLines are the credentials that go into the configuration file.
func configLines(c agentapi.StorageCredentials) map[string]string {
	return map[string]string{
		"accessKeyID": c.AccessKeyID, "secretAccessKey": c.SecretAccessKey, "sessionToken": c.SessionToken,
		"accountKey": c.AccountKey, "sasToken": c.SASToken, "passphrase": c.Passphrase,
	}
}

func trimmed(c agentapi.StorageCredentials) agentapi.StorageCredentials {
	for _, value := range []*string{&c.AccessKeyID, &c.SecretAccessKey, &c.SessionToken, &c.GCSKey, &c.AccountKey, &c.SASToken, &c.CA, &c.Passphrase} {
		*value = strings.TrimSpace(*value)
	}
	return c
}

// FieldError is the type of ValidateRepository's errors. Field is a path within the repository, such as s3.endpoint.
type FieldError struct{ Field, Detail string }

func (e FieldError) Error() string { return strings.TrimSpace(e.Field + " " + e.Detail) }

// oneLineEach guards pgBackRest's configuration file, which has no quoting.
func oneLineEach(fields map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if strings.ContainsFunc(fields[name], unicode.IsControl) {
			return FieldError{name, "must be one line, with no control characters"}
		}
	}
	return nil
}

func parseEndpoint(field, text string) (*url.URL, error) {
	if text == "" {
		return &url.URL{}, nil
	}
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	endpoint, err := url.Parse(text)
	switch {
	case err != nil || endpoint.Hostname() == "" || endpoint.User != nil || endpoint.RawQuery != "" || strings.Trim(endpoint.Path, "/") != "":
		return nil, FieldError{field, "must be a host and perhaps a port, as in https://storage.example.com:9000"}
	case endpoint.Scheme != "https" && endpoint.Scheme != "http":
		return nil, FieldError{field, "must begin with https:// or http://"}
	}
	return endpoint, nil
}

// checkTLSEndpoint is for a service whose requests carry a token, and not just a signature as S3's do.
func checkTLSEndpoint(field, text string) error {
	endpoint, err := parseEndpoint(field, text)
	if err == nil && endpoint.Scheme == "http" {
		return FieldError{field, "must begin with https://, because anyone who saw a request could use its token"}
	}
	return err
}

// hostOption is an endpoint without its port, as pgBackRest takes it.
func hostOption(endpoint *url.URL) string {
	host := strings.TrimSuffix(endpoint.Host, ":"+endpoint.Port()) // unlike Hostname, this keeps IPv6's brackets
	if endpoint.Scheme == "http" {
		return "http://" + host
	}
	return host
}
