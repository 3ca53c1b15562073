package integration

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

// podWithWAL waits for a pod that has both volumes, and is not that one.
func (s *site) podWithWAL(name string, not types.UID) (pod *corev1.Pod) {
	s.Helper()
	s.eventually("a new pod "+name+" with a volume for WAL", func() bool {
		var err error
		pod, err = kube.CoreV1().Pods(s.namespace).Get(s.Context(), name, metav1.GetOptions{})
		return err == nil && pod.UID != not && len(pod.OwnerReferences) == 1 && pod.Status.Phase == corev1.PodRunning &&
			strings.Contains(fmt.Sprint(pod.Spec.Volumes), "wal-"+name) && strings.Contains(fmt.Sprint(pod.Spec.Containers[0].Command), "--wal-dir")
	})
	return pod
}

// The StatefulSet controller gets stuck at the primary, whose pod is the first and lacks the volume. The simulated agents
// never hand over, so it stays there.
func TestWALVolumesAreAdded(t *testing.T) {
	s, _, _ := running(t)
	primary := s.podUIDs()["shop-main-0"]
	s.edit(`{"storage": {"wal": {"size": "512Mi"}}}`)
	s.podWithWAL("shop-main-1", "")
	moved := s.podWithWAL("shop-main-2", "")

	s.setPod(moved.Name, `{"status": {"phase": "Failed"}}`)
	s.podWithWAL(moved.Name, moved.UID)
	s.edit(`{"members": 4}`)
	s.podWithWAL("shop-main-3", "")
	s.edit(`{"members": 3}`)
	s.eventually("the fourth pod gone", func() bool { return len(s.podUIDs()) == 3 })
	if s.podUIDs()["shop-main-0"] != primary {
		t.Error("the primary was restarted")
	}

	s.kubectl("", "delete", "pod", "shop-main-0")
	s.podWithWAL("shop-main-0", primary)
	s.awaitPhase(v1alpha1.PhaseRunning)
	ours := s.podWithWAL(moved.Name, "")
	s.kubectl("", "delete", "pod", moved.Name)
	theirs := s.podWithWAL(moved.Name, ours.UID)
	for _, pod := range []*corev1.Pod{ours, theirs} {
		delete(pod.Labels, "controller-revision-hash")
	}
	if !equality.Semantic.DeepEqual(ours.Spec, theirs.Spec) || !equality.Semantic.DeepEqual(ours.Labels, theirs.Labels) {
		t.Errorf("the operator's pod differs from the StatefulSet's:\n%+v\n%+v", ours, theirs)
	}
}

func TestWALVolumeIsRebuiltAndKept(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.play()
	s.create(func(spec *v1alpha1.PGClusterSpec) {
		spec.Storage.WAL = &v1alpha1.WALStorage{Size: resource.MustParse("512Mi")}
	})
	s.awaitPhase(v1alpha1.PhaseRunning)
	uid := func(claim string) string {
		return s.kubectl("", "get", "pvc", claim, "--ignore-not-found", "-o", "jsonpath={.metadata.uid}")
	}
	pod, data, wal := s.podWithWAL("shop-main-2", ""), uid("data-shop-main-2"), uid("wal-shop-main-2")
	s.kubectl("", "annotate", "pvc", "data-shop-main-2", "howdah.dev/rebuild="+data)
	s.podWithWAL(pod.Name, pod.UID)
	s.eventually("two new claims", func() bool {
		newData, newWAL := uid("data-shop-main-2"), uid("wal-shop-main-2")
		return newData != "" && newData != data && newWAL != "" && newWAL != wal
	})

	s.kubectl("", "patch", "pvc", "wal-shop-main-0", "--subresource=status", "--type=merge", `--patch={"status": {"capacity": {"storage": "512Mi"}}}`)
	s.await("the size in status", func(status v1alpha1.PGClusterStatus) bool { return status.Members[0].WALVolumeSize != nil })
	_, err := s.clusters.Patch(t.Context(), "shop", types.MergePatchType, []byte(`{"spec": {"storage": {"wal": null}}}`), metav1.PatchOptions{})
	if err == nil || !strings.Contains(err.Error(), "spec.storage.wal") || !strings.Contains(err.Error(), "cannot be removed") {
		t.Errorf("removing it ended with %v", err)
	}

	owners := func() string {
		return s.kubectl("", "get", "pvc", "wal-shop-main-0", "-o", "jsonpath={.metadata.ownerReferences[*].name}")
	}
	if got := owners(); got != "" {
		t.Errorf("the claim would be deleted with %s", got)
	}
	s.edit(`{"deletionPolicy": "Delete"}`)
	s.eventually("the claim owned", func() bool { return owners() == "shop" })
}

func TestWALSchema(t *testing.T) {
	s := newSite(t)
	for wal, complaint := range map[string]string{
		"{size: 256Mi}": "", "{size: 1Gi, maxSize: 2Gi, storageClassName: fast}": "", "{}": "spec.storage.wal.size",
		"{size: 128Mi}": "256Mi or more", "{size: 1Gi, maxSize: 1G}": "must not be less than size",
	} {
		s.expect(manifest("shop", "version: 17, storage: {size: 1Gi, wal: "+wal+"}"), "", complaint)
	}
}
