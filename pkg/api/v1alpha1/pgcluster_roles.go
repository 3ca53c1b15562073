package v1alpha1

// ConditionRolesManaged is listed, as false, while the operator runs with --database-access=false.
const ConditionRolesManaged = "RolesManaged"

// Reasons that concern roles and databases.
const (
	ReasonDatabaseAccessOff = "DatabaseAccessOff"
	ReasonPasswordMissing   = "PasswordMissing"
	ReasonPasswordInvalid   = "PasswordInvalid"
	ReasonRoleFailed        = "RoleFailed"
	ReasonDatabaseFailed    = "DatabaseFailed"
	// ReasonRolesUnsupported means that the primary's agent is too old to manage the listed roles and databases.
	ReasonRolesUnsupported = "RolesUnsupported"
)

// RoleName is the exact name of a PostgreSQL role, without quotes.
//
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[^\x00]*$`
// +kubebuilder:validation:XValidation:rule="size(bytes(self)) <= 63",message="must have 63 bytes at most"
// +kubebuilder:validation:XValidation:rule="self != 'postgres' && !self.startsWith('howdah_')",message="postgres and names that start with howdah_ are Howdah's own"
// +kubebuilder:validation:XValidation:rule="self != 'public' && self != 'none'",message="PostgreSQL reserves this name"
type RoleName string

// Role is a PostgreSQL role. Attributes and memberships that it is given in any other way, such as with SQL, are
// revoked.
//
// +kubebuilder:validation:XValidation:rule="!self.name.startsWith('pg_')",fieldPath=".name",message="PostgreSQL reserves names that start with pg_"
// +kubebuilder:validation:XValidation:rule="!has(self.login) || self.login || !(has(self.passwordSecretName) || has(self.secretName) || has(self.secretMetadata) || has(self.secretAliases))",fieldPath=".login",message="a role that cannot log in has no password and no Secret"
type Role struct {
	// Name of the role.
	Name RoleName `json:"name"`

	// Login lets the role log in, with a password. The default is true.
	// +optional
	Login *bool `json:"login,omitempty"`
	// Superuser lets the role bypass all permission checks.
	// +optional
	Superuser bool `json:"superuser,omitempty"`
	// CreateDatabase lets the role create databases.
	// +optional
	CreateDatabase bool `json:"createDatabase,omitempty"`
	// CreateRole lets the role create and change other roles.
	// +optional
	CreateRole bool `json:"createRole,omitempty"`
	// Replication lets the role use replication slots, as tools for change data capture do.
	// +optional
	Replication bool `json:"replication,omitempty"`
	// BypassRowSecurity exempts the role from row security policies.
	// +optional
	BypassRowSecurity bool `json:"bypassRowSecurity,omitempty"`
	// Inherit gives the role the privileges of those in memberOf without SET ROLE. The default is true.
	// +optional
	Inherit *bool `json:"inherit,omitempty"`
	// ConnectionLimit is the most sessions that the role may have on one member. The default, -1, is no limit.
	// +optional
	// +kubebuilder:validation:Minimum=-1
	ConnectionLimit *int32 `json:"connectionLimit,omitempty"`

	// MemberOf lists the roles that this one is a member of, such as pg_monitor.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	MemberOf []RoleName `json:"memberOf,omitempty"`

	// Parameters apply to every new session of the role. A parameter that is removed from the list is reset.
	// +optional
	Parameters Parameters `json:"parameters,omitempty"`

	// Authentication says how the role proves who it is. With Certificate, its Secret holds a client certificate, and no
	// password logs it in. The default is Password.
	// +optional
	Authentication Authentication `json:"authentication,omitempty"`

	// PasswordSecretName names a Secret in this namespace whose key password holds the role's password. Without it
	// a password is generated.
	// +optional
	PasswordSecretName SecretName `json:"passwordSecretName,omitempty"`
	// SecretName names the Secret that Howdah creates with the role's credentials. The default is CLUSTER-ROLE.
	// +optional
	SecretName SecretName `json:"secretName,omitempty"`
	// SecretMetadata is added to that Secret, and to its aliases.
	// +optional
	SecretMetadata SecretMetadata `json:"secretMetadata,omitzero"`
	// SecretTemplates add keys to that Secret.
	// +optional
	SecretTemplates SecretTemplates `json:"secretTemplates,omitempty"`
	// SecretAliases are further Secrets with the role's credentials. While another Secret has such a name, Howdah waits
	// for it. If passwordSecretName is one of them, the password outlasts that other Secret.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=4
	SecretAliases []SecretAlias `json:"secretAliases,omitempty"`
}

// Authentication is how a role proves who it is.
//
// +kubebuilder:validation:Enum=Password;Certificate
type Authentication string

// The ways for a role to prove who it is.
const (
	AuthenticationPassword    Authentication = "Password"
	AuthenticationCertificate Authentication = "Certificate"
)

// SecretName names a Secret.
//
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$`
type SecretName string

// SecretMetadata is added to a Secret that Howdah creates.
type SecretMetadata struct {
	// Labels of the Secret.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations of the Secret.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Database is a PostgreSQL database.
type Database struct {
	// Name is the exact name of the database, without quotes.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[^\x00]*$`
	// +kubebuilder:validation:XValidation:rule="size(bytes(self)) <= 63",message="must have 63 bytes at most"
	// +kubebuilder:validation:XValidation:rule="!(self in ['postgres', 'template0', 'template1']) && !self.startsWith('howdah_')",message="postgres, template0, template1 and names that start with howdah_ are Howdah's own"
	Name string `json:"name"`

	// Owner is the role that owns the database. Without it, a new database belongs to the superuser, and an existing
	// one keeps its owner.
	// +optional
	Owner RoleName `json:"owner,omitempty"`

	// Readers are the roles that can read the database's present and future tables. A role that is removed from the
	// list loses that access.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	Readers []RoleName `json:"readers,omitempty"`

	// Writers are the roles that can also insert, update and delete rows there. A role that is removed from the list
	// loses that access.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	Writers []RoleName `json:"writers,omitempty"`

	// Schemas are created in the database. A schema that is removed from the list is not dropped.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Schemas []Schema `json:"schemas,omitempty"`

	// Extensions are created in the database, together with those that they require. An extension that is removed from
	// the list is not dropped.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	Extensions []Extension `json:"extensions,omitempty"`
}

// Schema is a schema in a PostgreSQL database.
type Schema struct {
	// Name is the exact name of the schema, without quotes.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[^\x00]*$`
	Name string `json:"name"`

	// Owner is the role that owns the schema. Without it, a new schema belongs to the database's owner, and an existing
	// one keeps its owner.
	// +optional
	Owner RoleName `json:"owner,omitempty"`
}

// Extension is a PostgreSQL extension.
type Extension struct {
	// Name of the extension.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[^\x00]*$`
	Name string `json:"name"`

	// Version is the version to create, or to update to. Without it, the image's default version is created, and is
	// never updated.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[^\x00]*$`
	Version string `json:"version,omitempty"`
}

// RoleStatus says where a PostgreSQL role's credentials are.
type RoleStatus struct {
	// Name of the role.
	Name string `json:"name"`
	// SecretName names the Secret with its credentials.
	SecretName string `json:"secretName"`
}
