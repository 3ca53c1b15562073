package naming

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Labels that the operator sets.
const (
	// LabelManagedBy, with the value ManagedBy, is on every object that the operator caches.
	LabelManagedBy = "app.kubernetes.io/managed-by"
	ManagedBy      = "howdah"
	// LabelComponent tells members from the other pods of a cluster.
	LabelComponent  = "howdah.dev/component"
	ComponentMember = "member"
	LabelRack       = "howdah.dev/rack"
)

// Annotations that the operator sets.
const (
	// AnnotationHash is the hash of what the operator last applied to an object.
	AnnotationHash = "howdah.dev/hash"
	// AnnotationManagedFor holds kind/name of the resource that an object was made for. It identifies a retained
	// object, which has no owner, after its labels are gone.
	AnnotationManagedFor = "howdah.dev/managed-for"
	// AnnotationPodRevision, on a pod, is the hash of the parts of the spec that need a restart.
	AnnotationPodRevision = "howdah.dev/pod-revision"
	// AnnotationAgentImage, on a pod, is Howdah's image before any webhook rewrote it.
	AnnotationAgentImage = "howdah.dev/agent-image"
	// AnnotationStorage, on a StatefulSet or a claim, is the hash of the spec.storage that it was made for.
	AnnotationStorage = "howdah.dev/storage"
	// AnnotationResolvedImage, on a StatefulSet, holds version=image, in case the cluster's status is lost.
	AnnotationResolvedImage = "howdah.dev/resolved-image"
)

// Names inside a cluster.
const (
	DefaultRack       = "main"
	DefaultRole       = "app"
	DefaultDatabase   = "app"
	ContainerPostgres = "postgres"
	ContainerInstall  = "install"
	VolumeData        = "data"
	VolumeWAL         = "wal"
)

// Keys of the operator's Secrets.
const (
	KeyCACertificate = "ca.crt"
	KeyCAKey         = "ca.key"
	KeyPassword      = "password"
	// KeyChecksum covers KeyToken and KeyPasswords, and so shows whether a copy of them has been edited.
	KeyChecksum = "checksum"
)

// ServiceHost names a Service in the form that resolves from every namespace, whatever the cluster's domain.
func ServiceHost(service, namespace string) string { return service + "." + namespace + ".svc" }

// PrimaryService names the Service that leads to the primary.
func PrimaryService(cluster string) string { return cluster }

// StandbyService names the Service that leads to the standbys.
func StandbyService(cluster string) string { return cluster + "-ro" }

// ReadService names the Service that leads to the standbys that serve, and to the primary while none does. No cluster's
// name ends in -pods or -ro, so this is neither the PrimaryService nor the StandbyService of another cluster.
func ReadService(cluster string) string { return cluster + "-pods-ro" }

// PodsService names the headless Service of all members.
func PodsService(cluster string) string { return cluster + "-pods" }

// Account names the agents' ServiceAccount, Role and RoleBinding.
func Account(cluster string) string { return cluster + ".agent" }

// CASecret names the Secret with a cluster's certificate authority.
func CASecret(cluster string) string { return cluster + ".ca" }

// RecoverySecret names the Secret with a second copy of a cluster's token, passwords and certificate authority.
func RecoverySecret(cluster string) string { return cluster + ".recovery" }

// Budget names the members' PodDisruptionBudget.
func Budget(cluster string) string { return cluster + ".members" }

// StatefulSet names a rack's StatefulSet.
func StatefulSet(cluster, rack string) string { return cluster + "-" + rack }

// Member names a member, and its pod.
func Member(cluster, rack string, ordinal int32) string {
	return StatefulSet(cluster, rack) + "-" + strconv.Itoa(int(ordinal))
}

// ParseMember is the inverse of Member. A rack has at most nine members, so an ordinal is one digit.
func ParseMember(cluster, member string) (rack string, ordinal int32, ok bool) {
	rest, ok := strings.CutPrefix(member, cluster+"-")
	rack, digit, _ := strings.Cut(rest, "-")
	if !ok || !isRack(rack) || len(digit) != 1 || digit[0] < '0' || digit[0] > '9' {
		return "", 0, false
	}
	return rack, int32(digit[0] - '0'), true
}

func isRack(name string) bool {
	return name != "" && len(name) <= 32 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

// Claim names a member's volume claim, as its StatefulSet does.
func Claim(member string) string { return VolumeData + "-" + member }

// WALClaim names the claim of its volume for WAL.
func WALClaim(member string) string { return VolumeWAL + "-" + member }

// CredentialsSecret names the Secret with a role's credentials. A role name that is not valid in a Secret's name gets a
// hash, after a dot, which no plain name has.
func CredentialsSecret(cluster, role string) string {
	plain := strings.Trim(regexp.MustCompile(`[^a-z0-9-]`).ReplaceAllString(strings.ToLower(role), "-"), "-")
	if plain == role && role != "" {
		return cluster + "-" + role
	}
	sum := sha256.Sum256([]byte(role))
	return fmt.Sprintf("%s.%x", strings.TrimSuffix(cluster+"-"+plain, "-"), sum[:5])
}

// ClusterLabels are on every object of a cluster.
func ClusterLabels(cluster string) map[string]string {
	return map[string]string{LabelManagedBy: ManagedBy, LabelCluster: cluster}
}

// MemberSelector selects a cluster's members, and none of its other pods.
func MemberSelector(cluster string) map[string]string {
	return map[string]string{LabelCluster: cluster, LabelComponent: ComponentMember}
}

// RackLabels are on a rack's pods and claims.
func RackLabels(cluster, rack string) map[string]string {
	labels := MemberSelector(cluster)
	labels[LabelManagedBy], labels[LabelRack] = ManagedBy, rack
	return labels
}
