package v1alpha1

// Import copies roles, schemas and data from a running server, with no physical replication and no superuser there.
type Import struct {
	// Server is PostgreSQL 12 or later, and of no later major version than this cluster.
	Server ImportServer `json:"server"`

	// Databases names the databases to copy. The default is all but template0, template1, those of a cloud provider,
	// and postgres if it has no tables.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=63
	Databases []string `json:"databases,omitempty"`

	// Follow applies the source's later changes by logical replication, and keeps clients out of the primary meanwhile.
	// Setting it to false ends the import, once the source takes no writes. After that it has no effect.
	// +optional
	Follow bool `json:"follow,omitempty"`

	// Comparison says how each table is compared with the source's when following ends. Contents, the default, compares
	// a checksum of all rows. RowCounts is quicker. Neither side takes writes meanwhile.
	// +optional
	Comparison ImportComparison `json:"comparison,omitempty"`
}

// ImportServer is a server to import from.
type ImportServer struct {
	// Host is a name or an address of the server itself, and not of a pooler.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9:]([-A-Za-z0-9_.:]*)$`
	Host string `json:"host"`

	// Port of the server. The default is 5432.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`

	// SecretName names a Secret in this namespace with the username and password of a role that may read every table.
	// To follow, the role must also be allowed to replicate, and be a member of the tables' owners. The keys ca.crt,
	// tls.crt and tls.key are used as in spec.standby.server.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	SecretName string `json:"secretName"`

	// CASecretName names a Secret in this namespace whose ca.crt is used instead of the one in SecretName.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	CASecretName string `json:"caSecretName,omitempty"`

	// MinimumSecurity is what the server must offer if there is no ca.crt, as in spec.standby.server. The default is
	// Verified.
	// +optional
	MinimumSecurity ConnectionSecurity `json:"minimumSecurity,omitempty"`
}

// ImportComparison says how an import compares a table with the source's.
// +kubebuilder:validation:Enum=Contents;RowCounts
type ImportComparison string

// The choices of spec.bootstrap.import.comparison.
const (
	ImportComparisonContents  ImportComparison = "Contents"
	ImportComparisonRowCounts ImportComparison = "RowCounts"
)

// ImportStatus says how far an import is.
type ImportStatus struct {
	// Phase is Checking, Copying, Following, Finishing or Complete. The primary admits clients only once it is Complete.
	Phase ImportPhase `json:"phase"`
	// Message says what the import is doing or waiting for, or how it ended.
	// +optional
	Message string `json:"message,omitempty"`
	// Databases are those that are imported.
	// +optional
	// +listType=atomic
	Databases []string `json:"databases,omitempty"`
	// Percent is how much of the data has been copied in the phase Copying, or compared in the phase Finishing.
	// +optional
	Percent int32 `json:"percent,omitempty"`
	// CaughtUp is true while the cluster is less than 10 seconds behind the source.
	// +optional
	CaughtUp bool `json:"caughtUp,omitempty"`
	// LagBytes is the source's WAL that has yet to be applied, rounded down to a power of two. It is 0 while CaughtUp.
	// +optional
	LagBytes int64 `json:"lagBytes,omitempty"`
	// Slots are the import's replication slots at the source, each with a publication of the same name. A slot is listed
	// before it is created, and until it is known to be gone.
	// +optional
	// +listType=atomic
	Slots []string `json:"slots,omitempty"`
	// Problem is what keeps the import from going on.
	// +optional
	Problem *Problem `json:"problem,omitempty"`
	// Warnings say what differs from the source, such as roles whose passwords could not be read.
	// +optional
	// +listType=atomic
	Warnings []string `json:"warnings,omitempty"`
}

// ImportPhase is a step of an import.
type ImportPhase string

// The phases of an import, in order. One that does not follow goes from Copying to Complete.
const (
	// ImportChecking looks for whatever would not arrive. It changes nothing at the source.
	ImportChecking ImportPhase = "Checking"
	// ImportCopying copies a snapshot of each database, and builds its indexes.
	ImportCopying ImportPhase = "Copying"
	// ImportFollowing applies the source's changes.
	ImportFollowing ImportPhase = "Following"
	// ImportFinishing waits until the source takes no writes, copies the sequences and compares the tables. Setting
	// follow back to true returns to Following.
	ImportFinishing ImportPhase = "Finishing"
	// ImportComplete is final. The primary admits clients.
	ImportComplete ImportPhase = "Complete"
)

// Reasons that concern imports. A problem that an agent reports keeps the agent's own reason.
const (
	// ReasonImporting is the reason of Progressing, and of Available being false, until an import is complete.
	ReasonImporting = "Importing"
	// ReasonImportSlotsLeft means that an import has ended or is being deleted, and still has slots at the source.
	ReasonImportSlotsLeft = "ImportSlotsLeft"
)
