package naming

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

const (
	// ComponentRestore is the LabelComponent of a PGRestore's pod.
	ComponentRestore = "restore"
	// AnnotationRestore, on that pod, holds the namespace/name of the PGRestore.
	AnnotationRestore = "howdah.dev/restore"
	// AnnotationRestorePrimary, on that pod, holds the UID of the member's pod that it loads into.
	AnnotationRestorePrimary = "howdah.dev/restore-primary"
	// RestoreStagingPrefix begins the names of what a restore has in PostgreSQL only while it runs.
	RestoreStagingPrefix = "howdah_restore_"
)

// LabelVeleroRestore is on every object that Velero has restored.
const LabelVeleroRestore = "velero.io/restore-name"

// MaxPostgresName is the length, in bytes, at which PostgreSQL cuts a name.
const MaxPostgresName = 63

// RestorePod names the pod of one attempt of the PGRestore with that UID.
func RestorePod(cluster, uid string, attempt int32) string {
	return fmt.Sprintf("%s-restore-%.4x%d", cluster, sha256.Sum256([]byte(uid)), attempt)
}

// RestoreStaging names the role of the restore's pod with that UID, and the database or schema that it loads.
func RestoreStaging(podUID string) string {
	return fmt.Sprintf("%s%.8x", RestoreStagingPrefix, sha256.Sum256([]byte(podUID)))
}

// DefaultCopy names the database or table that stands beside the original after the restore with that mark.
func DefaultCopy(original, mark string, replace bool) string {
	suffix := fmt.Sprintf("_copy_%.6s", mark)
	if replace {
		suffix = fmt.Sprintf("_old_%.6s", mark)
	}
	return WithSuffix(original, suffix)
}

// WithSuffix shortens a name in PostgreSQL as far as is needed to add a suffix.
func WithSuffix(name, suffix string) string {
	return strings.ToValidUTF8(name[:min(len(name), MaxPostgresName-len(suffix))], "") + suffix
}

// Copy names a copy of the tenant's database. No other tenant's database or role has such a name.
func (t Tenant) Copy(name string) string {
	return string(t) + "_" + strings.TrimPrefix(name, string(t)+"_")
}
