package validation

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
)

// Metadata checks spec.commonMetadata and the labels of the PodMonitor, if any, of a cluster or a tenant.
func Metadata(common v1alpha1.CommonMetadata, monitor *v1alpha1.PodMonitor) field.ErrorList {
	path := specPath.Child("commonMetadata")
	errs := slices.Concat(
		checkEntries(path.Child("labels"), common.Labels, resources.CheckCommonLabel),
		checkEntries(path.Child("annotations"), common.Annotations, resources.CheckCommonAnnotation),
	)
	if monitor != nil {
		path := specPath.Child("monitoring", "podMonitor", "labels")
		errs = append(errs, checkEntries(path, monitor.Labels, resources.CheckLabel)...)
	}
	return errs
}
