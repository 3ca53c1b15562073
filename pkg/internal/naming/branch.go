package naming

import "strings"

const (
	// AnnotationRefresh, on a branch, makes it copy its source again whenever the value changes.
	AnnotationRefresh = "howdah.dev/refresh"

	// LabelInterimCopyOf names the source, on the claim or the cluster that the operator makes in its namespace for a branch in
	// another, and on that cluster's pod. AnnotationForBranch has the branch's namespace/name.
	LabelInterimCopyOf  = "howdah.dev/interim-copy-of"
	AnnotationForBranch = "howdah.dev/for-branch"

	// AnnotationBranchMethod, on a claim that is to be a copy of the source's, says how. AnnotationBranchBackup is member/ID
	// of the base backup during which it is copied.
	AnnotationBranchMethod = "howdah.dev/branch-method"
	AnnotationBranchBackup = "howdah.dev/branch-backup"
	// AnnotationVolumeHandedOver, on the claim of a branch in another namespace, is when its volume was last seen to refer to it.
	AnnotationVolumeHandedOver = "howdah.dev/volume-handed-over"
)

// TransferClaim names the claim in the source's namespace that gets the volume for a branch in another.
func TransferClaim(request string) string { return transferPrefix + request }

// IsTransferClaim is true of no member's claim.
func IsTransferClaim(name string) bool { return strings.HasPrefix(name, transferPrefix) }

const transferPrefix = "branch."

// MaskedCopy names the PGCluster in which the masking for a branch in another namespace runs.
func MaskedCopy(digest string) string { return maskedPrefix + digest }

// IsMaskedCopy reports whether a name has the form of those from MaskedCopy.
func IsMaskedCopy(name string) bool { return strings.HasPrefix(name, maskedPrefix) }

const maskedPrefix = "masked-"
