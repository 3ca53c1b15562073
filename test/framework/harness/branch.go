//go:build lab

package harness

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

// OnCloningStorage puts a cluster on the lab's volumes that can be cloned.
func OnCloningStorage(spec *v1alpha1.PGClusterSpec) { spec.Storage.StorageClassName = new("cloning") }

// AdmitBranches lets every namespace branch a cluster.
func AdmitBranches(spec *v1alpha1.PGClusterSpec) {
	spec.Branching.NamespaceSelector = &metav1.LabelSelector{}
}
