package cli

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	howdahclient "github.com/howdah-operator/howdah/pkg/client/clientset/versioned/typed/api/v1alpha1"
)

// findRepeated returns the PGRestore of an earlier run of the same command, if this run should follow that one. Replacing
// twice would keep the first result as the copy, and the undo that is printed would not lead to the original.
func findRepeated(ctx context.Context, restores howdahclient.PGRestoreInterface, spec v1alpha1.PGRestoreSpec) (*v1alpha1.PGRestore, error) {
	list, err := restores.List(ctx, metav1.ListOptions{})
	if apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("looking for an earlier run of this command: %w", err)
	}
	return repeatedAmong(list.Items, spec), nil
}

// repeatedAmong finds one with that spec that has not ended, or a replacement after which nothing else was replaced there.
func repeatedAmong(restores []v1alpha1.PGRestore, spec v1alpha1.PGRestoreSpec) *v1alpha1.PGRestore {
	same := equality.Semantic.DeepEqual
	slices.SortStableFunc(restores, func(a, b v1alpha1.PGRestore) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	// The latest dump, or a copy of that name, may be another by now.
	stillInPlace := spec.Replace && spec.Dump != v1alpha1.LatestDump && spec.FromCopy == ""
	for _, earlier := range restores {
		other, phase := earlier.Spec, earlier.Status.Phase
		switch {
		case phase == v1alpha1.RestoreFailed:
		case same(other, spec) && (phase != v1alpha1.RestoreCompleted || stillInPlace):
			return &earlier
		case other.Replace && same(other.ClusterRef, spec.ClusterRef) && same(other.DatabaseRef, spec.DatabaseRef) && other.Database == spec.Database:
			stillInPlace = false
		}
	}
	return nil
}
