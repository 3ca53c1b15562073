// Package naming holds every name, label and annotation that Howdah gives to something.
package naming

// Labels on a member's pod.
const (
	// LabelCluster holds the name of the cluster that an object belongs to.
	LabelCluster = "howdah.dev/cluster"
	// LabelRole is what the primary's Service selects by. Agents set it; a pod that should get no traffic has none.
	LabelRole = "howdah.dev/role"

	RolePrimary = "primary"
	RoleStandby = "standby"

	// LabelStandby, with the value Standby, is what StandbyService selects by. It goes with RoleStandby, and is a label of
	// its own so that a pod can join the primary's Service without changing another Service in the same write.
	LabelStandby = "howdah.dev/standby"
	Standby      = "true"

	// LabelReads, with the value Reads, is what ReadService selects by. The primary's agent sets it on all members.
	LabelReads = "howdah.dev/reads"
	Reads      = "true"
)

// AnnotationAcceptWAL, on a claim for WAL, vouches that its volume is of the same moment as the member's data. Its value
// is the claim's UID, so that it does not hold for a later copy of the claim.
const AnnotationAcceptWAL = "howdah.dev/accept-wal"

// Annotations that agents write.
const (
	// AnnotationRecord, on the cluster's Lease, holds the leader record.
	AnnotationRecord = "howdah.dev/record"
	// AnnotationReport, on a member's pod, holds its agent's last report.
	AnnotationReport = "howdah.dev/report"
)

// SlotPrefix begins the name of each member's replication slot. The identity of the member's volume follows.
const SlotPrefix = "howdah_"

// Ports of a member.
const (
	PortPostgres = 5432
	// PortAgent serves the agent's HTTPS API, to peers too.
	PortAgent = 7432
	// PortProbe serves PathReady in plain HTTP, with no token.
	PortProbe = 7433

	PathReady = "/readyz"
)

// Paths in a member's pod.
const (
	// DirVolume is where the member's claim is mounted.
	DirVolume = "/var/lib/howdah"
	// DirWAL is where its claim for WAL is mounted, if it has one.
	DirWAL = "/var/lib/howdah-wal"
	// DirPrograms is filled by the init container, with FileProgram and FilePasswd.
	DirPrograms = "/opt/howdah"
	// DirInputs has one file for each key of the Config, AgentSecret and ServerSecret objects. It lets a
	// restarted container start while the API server is down.
	DirInputs = "/etc/howdah"
	// DirRun holds PostgreSQL's socket and configuration, which must stay writable when the volume is full.
	DirRun = "/run/howdah"

	FileProgram = "howdah"
	// FilePasswd is mounted over /etc/passwd, because initdb refuses a UID that has no entry there.
	FilePasswd = "passwd"
)

// Environment of the agent, from the downward API.
const (
	EnvPodName      = "POD_NAME"
	EnvPodNamespace = "POD_NAMESPACE"
	EnvPodUID       = "POD_UID"
	EnvPodIP        = "POD_IP"
	// EnvMemoryLimit is in bytes, and set only in a pod that has a limit.
	EnvMemoryLimit = "MEMORY_LIMIT"
)

// Keys of the objects that an agent reads. ServerSecret has the standard tls.crt and tls.key.
const (
	// KeyConfig, in Config, is an agentapi.Config as JSON.
	KeyConfig = "config.json"
	// KeyToken, in AgentSecret, is the bearer token for the agents' API.
	KeyToken = "token"
	// KeyNextToken and KeyPreviousToken are accepted too, before and after a rotation changes KeyToken.
	KeyNextToken     = "nextToken"
	KeyPreviousToken = "previousToken"
	// KeyRotation is the value of AnnotationRotateToken for which the last rotation began.
	KeyRotation = "rotation"
	// KeyPasswords, in AgentSecret, is a JSON object from role name to password.
	KeyPasswords = "passwords.json"
)

// No cluster's name has a dot, so these never collide with another cluster's objects.

// Lease names the Lease that holds a cluster's leader record.
func Lease(cluster string) string { return cluster + ".primary" }

// Config names the ConfigMap that a cluster's agents watch.
func Config(cluster string) string { return cluster + ".config" }

// AgentSecret names the Secret with a cluster's agent token and its roles' passwords.
func AgentSecret(cluster string) string { return cluster + ".agent" }

// ServerSecret names the Secret with the certificate that PostgreSQL presents.
func ServerSecret(cluster string) string { return cluster + ".tls" }
