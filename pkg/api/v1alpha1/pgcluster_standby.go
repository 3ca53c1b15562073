package v1alpha1

// Standby names the source that a standby cluster replicates from.
//
// +kubebuilder:validation:XValidation:rule="has(self.server) != has(self.archive)",message="must have exactly one of server and archive"
type Standby struct {
	// Server is any running PostgreSQL server of the same major version.
	// +optional
	Server *StandbyServer `json:"server,omitempty"`

	// Archive is the WAL archive of another PGCluster.
	// +optional
	Archive *ArchiveSource `json:"archive,omitempty"`
}

// StandbyServer is a server to stream from.
type StandbyServer struct {
	// Host is a name or an address that leads to the source's primary, also after a failover there.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9:]([-A-Za-z0-9_.:]*)$`
	Host string `json:"host"`

	// Port of the server. The default is 5432.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`

	// SecretName names a Secret in this namespace with the username and password of a role that may replicate. If it
	// has ca.crt, the server must have a certificate for Host from that CA. A client certificate in tls.crt and tls.key
	// can replace the password, and its common name can replace the username.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	SecretName string `json:"secretName"`

	// CASecretName names a Secret in this namespace whose ca.crt is used instead of the one in SecretName.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	CASecretName string `json:"caSecretName,omitempty"`

	// MinimumSecurity is what the server must offer if there is no ca.crt. Verified, the default, requires TLS and
	// proof that the server knows the password, by SCRAM with channel binding. Encrypted requires TLS, but does not
	// verify the server. Plaintext uses TLS only if the server offers it.
	// +optional
	MinimumSecurity ConnectionSecurity `json:"minimumSecurity,omitempty"`

	// SlotName names a replication slot at the source, which keeps WAL there until this cluster has received it. The
	// slot is created if it is missing, and is dropped at promotion.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9_]*$`
	// +kubebuilder:validation:XValidation:rule="!self.startsWith('howdah_')",message="names that start with howdah_ are Howdah's own"
	SlotName string `json:"slotName,omitempty"`
}

// ConnectionSecurity is how well a connection to a server is protected.
//
// +kubebuilder:validation:Enum=Verified;Encrypted;Plaintext
type ConnectionSecurity string

// The levels of protection, from the highest.
const (
	ConnectionSecurityVerified  ConnectionSecurity = "Verified"
	ConnectionSecurityEncrypted ConnectionSecurity = "Encrypted"
	ConnectionSecurityPlaintext ConnectionSecurity = "Plaintext"
)

// Conditions that are listed only in a standby cluster.
const (
	// ConditionStandby is true until the cluster has been promoted.
	ConditionStandby = "Standby"
	// ConditionCaughtUp is true while the cluster keeps up with its source.
	ConditionCaughtUp = "CaughtUp"
)

// Reasons that concern standby clusters. A problem that an agent reports keeps the agent's own reason.
const (
	ReasonFollowingServer  = "FollowingServer"
	ReasonFollowingArchive = "FollowingArchive"
	ReasonPromoting        = "Promoting"
	// ReasonPromotionBlocked means that the cluster has no proof that it holds all of the source's commits, so its
	// promotion waits for an administrator.
	ReasonPromotionBlocked = "PromotionBlocked"
	// ReasonCutoverUnfinished means that howdah cutover has begun and not ended. It still runs, or was killed.
	ReasonCutoverUnfinished = "CutoverUnfinished"
	// ReasonServingReads is the reason of a standby cluster's Available condition.
	ReasonServingReads = "ServingReads"
	ReasonKeepingUp    = "KeepingUp"
	ReasonBehindSource = "BehindSource"
	// ReasonSourceCredentials means that a Secret for the source is missing, or lacks a key.
	ReasonSourceCredentials = "SourceCredentials"
)
