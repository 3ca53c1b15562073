package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
)

// PatchPodMetadata applies a merge patch of labels and annotations. It goes through the status, so that the operator
// needs no permission to change a pod's spec.
func PatchPodMetadata(ctx context.Context, client coreclient.PodsGetter, pod *corev1.Pod, patch []byte) error {
	_, err := client.Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("setting the labels and annotations of pod %s: %w", pod.Name, err)
	}
	return nil
}
