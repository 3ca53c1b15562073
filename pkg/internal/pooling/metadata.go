package pooling

import (
	"context"
	"errors"

	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
)

// UpdatePodMetadata brings the common metadata and the platforms' annotations to the running pods of one set. spec may
// be nil.
func (o Objects) UpdatePodMetadata(ctx context.Context, client coreclient.PodsGetter, spec *v1alpha1.Pooler,
	common v1alpha1.CommonMetadata,
) error {
	if spec == nil {
		return nil
	}
	var errs []error
	for _, pod := range o.Pods.Items {
		want := resources.PoolerMetadata(common, &spec.Pod)
		want.Annotations = resources.WithPoolerPlatformAnnotations(pod, want.Annotations)
		if patch := resources.MetadataPatch(pod, want); patch != nil && pod.DeletionTimestamp == nil {
			errs = append(errs, kube.PatchPodMetadata(ctx, client, pod, patch))
		}
	}
	return errors.Join(errs...)
}
