package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

// editExtensionImages reports whether an edit keeps the extension images. If not, the primary cannot say what its next
// pod will have.
func (p *Plan) editExtensionImages(was, next []v1alpha1.ExtensionImage, newImage, upgrades bool) (same bool) {
	gains := newImage || slices.ContainsFunc(next, func(image v1alpha1.ExtensionImage) bool {
		return !slices.ContainsFunc(was, func(old v1alpha1.ExtensionImage) bool { return equality.Semantic.DeepEqual(old, image) })
	})
	for _, old := range was {
		switch {
		case slices.ContainsFunc(next, func(image v1alpha1.ExtensionImage) bool { return image.Name == old.Name }):
		case upgrades:
			p.warn("spec.extensionImages: without %s, the new image must have those of its extensions that are in use. "+
				"The upgrade's check confirms that, and otherwise stops with ExtensionMissing before anything changes.", old.Name)
		case gains:
			p.warn("spec.extensionImages: without %s, a new image must have those of its extensions that are in use, or their queries fail. "+
				"The rollout does not check that. To check it first, read pg_available_extensions in a new cluster with these images.", old.Name)
		default:
			p.warn("spec.extensionImages: without %s, queries that use its extensions fail, unless another image has them. "+
				"If none has, drop those extensions first.", old.Name)
		}
	}
	return equality.Semantic.DeepEqual(was, next)
}
