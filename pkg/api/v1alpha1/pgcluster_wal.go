package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// WALStorage describes each member's volume for WAL.
//
// +kubebuilder:validation:XValidation:rule="!has(self.maxSize) || !isQuantity(string(self.maxSize)) || !isQuantity(string(self.size)) || !quantity(string(self.maxSize)).isLessThan(quantity(string(self.size)))",fieldPath=".maxSize",message="must not be less than size"
type WALStorage struct {
	// Size of the volume, with a unit, such as 2Gi. Raising it grows the volumes. They never shrink.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:XValidation:rule="type(self) == string && self.matches('^[0-9]+([.][0-9]+)?([KMGTPE]i|[kmMGTPE])?$') && !quantity(self).isLessThan(quantity('256Mi'))",message="must be 256Mi or more, with a unit, such as 2Gi"
	Size resource.Quantity `json:"size"`

	// MaxSize lets all volumes for WAL grow automatically, up to this size, whenever one of them is 80% full.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:XValidation:rule="type(self) == string && self.matches('^[0-9]+([.][0-9]+)?([KMGTPE]i|[kmMGTPE])?$')",message="must have a unit, such as 20Gi"
	MaxSize *resource.Quantity `json:"maxSize,omitempty"`

	// StorageClassName is the StorageClass of the volume. The default is that of the volume for data.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$`
	StorageClassName *string `json:"storageClassName,omitempty"`
}
