package v1alpha1

// CommonMetadata is given to all of a resource's objects. An edit restarts nothing. Where another field sets the same key
// on an object, that field wins.
type CommonMetadata struct {
	// Labels for every object.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations for every object. A value has at most 1024 bytes.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	Annotations map[string]string `json:"annotations,omitempty"`
}
