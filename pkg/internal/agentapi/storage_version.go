package agentapi

import "strings"

// StorageVersion is the Report.StorageVersion of this release. Agents of v0.1.0 report none.
const StorageVersion = 1

// LaterSetting names a setting of the repository that an agent of that Report.StorageVersion cannot follow, if any.
func (r Repository) LaterSetting(version int) string {
	switch {
	case version >= StorageVersion:
		return ""
	case r.Claim != "":
		return "a volume"
	case r.S3 != nil && r.S3.KMSKeyID != "":
		return "s3.kmsKeyID"
	case r.S3 != nil && strings.HasPrefix(strings.ToLower(r.S3.Endpoint), "http://"):
		return "an s3.endpoint with http://"
	case r.S3 != nil && strings.Contains(r.S3.Bucket, "."):
		return "an s3.bucket with a dot"
	case r.GCS != nil && r.GCS.Endpoint != "":
		return "gcs.endpoint"
	case r.Azure != nil && r.Azure.WorkloadIdentity:
		return "azure without a secretName"
	}
	return ""
}

// LaterSetting is the same for a source, which is only read. Reading needs no KMS key.
func (r Restore) LaterSetting(version int) string {
	if r.Second != nil && version < StorageVersion {
		return "a second repository"
	}
	if s3 := r.Repository.S3; s3 != nil {
		r.Repository.S3 = new(*s3)
		r.Repository.S3.KMSKeyID = ""
	}
	return r.Repository.LaterSetting(version)
}
