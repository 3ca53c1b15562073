package v1alpha1

// Dumps says which databases get logical dumps, which can be restored into any later major version.
type Dumps struct {
	// Databases names the databases in PostgreSQL. Each gets its first dump at once.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=63
	Databases []string `json:"databases"`

	// Schedule says when dumps start, as five cron fields in spec.timeZone.
	// +optional
	// +kubebuilder:default="0 1 * * *"
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.matches('^ *[^ ]+( +[^ ]+){4} *$')",message="must have five fields: minute, hour, day of month, month and day of week"
	Schedule string `json:"schedule,omitempty"`

	// RetentionDays is how long a dump is kept. The latest dump of a listed database is kept however old it is.
	// +optional
	// +kubebuilder:default=30
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=36500
	RetentionDays int32 `json:"retentionDays,omitempty"`
}
