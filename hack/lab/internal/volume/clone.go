package volume

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/hack/lab/internal/site"
)

// ParameterClones, with the value true in a StorageClass, makes volumes that can be cloned.
const ParameterClones = "clones"

func pooledFile(node site.Node, name string) string { return filepath.Join(node.PooledDisks(), name) }

// originalOf returns the file to clone for a claim, or nothing if it has no data source. As with any storage that is local
// to a node, the original must be on this one.
func (p provisioner) originalOf(claim *corev1.PersistentVolumeClaim, pooled bool) (string, error) {
	source := claim.Spec.DataSource
	switch {
	case source == nil:
		return "", nil
	case source.Kind != "PersistentVolumeClaim":
		return "", fmt.Errorf("the lab does not support a data source of kind %s", source.Kind)
	case !pooled:
		return "", errors.New("the StorageClass does not support clone operations")
	}
	original, err := p.claims.PersistentVolumeClaims(claim.Namespace).Get(source.Name)
	if err != nil {
		return "", err
	}
	path := pooledFile(p.node, original.Spec.VolumeName)
	switch info, err := os.Stat(path); {
	case original.Spec.VolumeName == "":
		return "", fmt.Errorf("claim %s is not bound", source.Name)
	case err != nil:
		return "", fmt.Errorf("%s does not support cloning claim %s, which is on another node or of another class", p.node, source.Name)
	case info.Size() > size(claim):
		return "", fmt.Errorf("claim %s is larger than its clone", source.Name)
	}
	return path, nil
}

// refuse says in an event why a claim gets no volume, as a CSI driver's provisioner does.
func (p provisioner) refuse(ctx context.Context, claim *corev1.PersistentVolumeClaim, cause error) error {
	now := metav1.Now()
	_, err := p.client.CoreV1().Events(claim.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: volumeName(claim)},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
		},
		Type: corev1.EventTypeWarning, Reason: "ProvisioningFailed", Message: cause.Error(),
		Source: corev1.EventSource{Component: Provisioner}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
