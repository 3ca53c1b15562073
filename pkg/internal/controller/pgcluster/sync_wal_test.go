package pgcluster

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func (f *fixture) askForWAL(change func(*v1alpha1.WALStorage)) {
	f.editCluster(func(c *v1alpha1.PGCluster) {
		c.Spec.Storage.WAL = &v1alpha1.WALStorage{Size: resource.MustParse("512Mi")}
		change(c.Spec.Storage.WAL)
	})
}

func TestWALVolumeWaitsForItsClassAndTheWindow(t *testing.T) {
	f := healthy(t, 3)
	untouched := func() {
		t.Helper()
		f.expectDeleted()
		if set := f.mainSet(); len(set.Spec.VolumeClaimTemplates) != 1 || resources.MountsWAL(&set.Spec.Template.Spec) {
			t.Fatal("an evicted pod would come back with a volume for WAL")
		}
	}
	f.askForWAL(func(wal *v1alpha1.WALStorage) { wal.StorageClassName = new("fsat") })
	untouched()
	f.expectStatus("UpdateFailed StorageClassMissing + +", "change spec.storage.wal.storageClassName")

	f.closeWindow()
	f.askForWAL(func(*v1alpha1.WALStorage) {})
	untouched()
}

func TestWALVolumesGrowByThemselves(t *testing.T) {
	f := healthy(t, 1)
	f.askForWAL(func(wal *v1alpha1.WALStorage) { wal.MaxSize = new(resource.MustParse("768Mi")) })
	f.replaceStatefulSet("delete pods " + m0)
	_, claims := resources.StatefulSetPod(f.mainSet(), 0)
	claims[1].Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: claims[1].Spec.Resources.Requests}
	_, err := f.claims().Create(f.Context(), claims[1], metav1.CreateOptions{})
	f.check(err)
	f.comeBack(m0)
	if size := f.settle().Members[0].WALVolumeSize; size == nil || size.String() != "512Mi" {
		t.Errorf("status gives the size %v", size)
	}
	role := read(f, f.clients.RBAC.Roles("ns"), naming.Account(f.cluster().Name))
	if names := role.Rules[len(role.Rules)-1].ResourceNames; !slices.Contains(names, naming.WALClaim(m0)) {
		t.Errorf("the agent may read only %s", strings.Join(names, ", "))
	}

	f.editReport(m0, func(r *agentapi.Report) { r.WALDisk = agentapi.DiskReport{SizeBytes: 480 << 20, UsedPercent: 80} })
	f.expectRequested(m0, "1Gi")
	if got := read(f, f.claims(), naming.WALClaim(m0)).Spec.Resources.Requests.Storage().String(); got != "768Mi" || f.config().WALVolumeBytes != 768<<20 {
		t.Errorf("the claim asks for %s, and the agents are told %d", got, f.config().WALVolumeBytes)
	}
	edit(f, f.claims(), naming.WALClaim(m0), func(c *corev1.PersistentVolumeClaim) { c.Status.Capacity = c.Spec.Resources.Requests })
	f.expectWarning("its volume for WAL of 768Mi is 80% full or more. Raise spec.storage.wal.maxSize")
}
