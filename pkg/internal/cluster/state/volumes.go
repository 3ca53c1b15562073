package state

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

const (
	// GrowAtPercent is how full a volume is when it grows automatically. It grows by half, to a multiple of growthUnit.
	GrowAtPercent = 80
	growthUnit    = 256 << 20

	// RemountAfter is how long the kubelet gets to grow a mounted file system, which it does when it next syncs the
	// pod, up to a minute and a half later. After that, the pod is replaced so that the volume is mounted again.
	RemountAfter = 2 * time.Minute
	// RemountFullAfter applies instead to a member that is down because its disk is full.
	RemountFullAfter = 30 * time.Second
)

// Volume is one of a member's persistent volumes.
type Volume struct {
	// Volume is what the claim should be. All members share it.
	*resources.Volume
	// Claim is nil if there is none.
	Claim *corev1.PersistentVolumeClaim
}

// Data returns the member's data volume.
func (m *Member) Data() Volume { return m.Volumes[0] }

// Disk returns what the member's agent last reported of a volume's file system.
func (m *Member) Disk(v Volume) agentapi.DiskReport {
	switch {
	case m.Report == nil:
		return agentapi.DiskReport{}
	case v.Role == resources.WALVolume:
		return m.Report.WALDisk
	}
	return m.Report.Disk
}

// NearlyFull reports whether a volume is full enough to grow.
func (m *Member) NearlyFull(v Volume) bool {
	return m.Disk(v).Full || m.Disk(v).UsedPercent >= GrowAtPercent
}

// PendingClaim returns the first of the member's claims that waits for a volume, or nil.
func (m *Member) PendingClaim() *corev1.PersistentVolumeClaim { return m.pendingVolume().Claim }

func (m *Member) pendingVolume() Volume {
	for _, v := range m.Volumes {
		if v.Claim != nil && v.Claim.Status.Phase == corev1.ClaimPending {
			return v
		}
	}
	return Volume{Volume: m.Data().Volume}
}

// NeverBound reports whether the claim exists, and is sure to hold no data.
func (v Volume) NeverBound() bool { return v.Claim != nil && neverBound(v.Claim) }

func neverBound(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Status.Phase == corev1.ClaimPending && claim.Spec.VolumeName == "" &&
		claim.Spec.DataSource == nil && claim.Spec.DataSourceRef == nil && claim.Spec.Selector == nil
}

// SelectedNode returns the node on which the scheduler wants a volume that has yet to be provisioned, or "".
func (v Volume) SelectedNode() string {
	if !v.NeverBound() {
		return ""
	}
	return v.Claim.Annotations[resources.AnnotationSelectedNode]
}

// FromOtherSpec reports whether the claim was made for another size or class. Only its annotation shows that a class
// was removed from the spec. A claim that was made for this spec and still differs was changed by a webhook, and so
// would its replacement be.
func (v Volume) FromOtherSpec() bool {
	if madeFor := v.Claim.Annotations[naming.AnnotationStorage]; madeFor != "" {
		return madeFor != v.Revision()
	}
	return !v.MatchesClass(v.Claim) || !v.Claim.Spec.Resources.Requests.Storage().Equal(v.Size)
}

// Condition returns the claim's condition of that type if it is true, and otherwise nil.
func (v Volume) Condition(conditionType corev1.PersistentVolumeClaimConditionType) *corev1.PersistentVolumeClaimCondition {
	for i, c := range v.Claim.Status.Conditions {
		if c.Type == conditionType && c.Status == corev1.ConditionTrue {
			return &v.Claim.Status.Conditions[i]
		}
	}
	return nil
}

// ClaimUpdates are the claims that a sync has read from the API server or written since its State was built, by name.
// A nil entry is a claim that the server confirms is gone.
type ClaimUpdates map[string]*corev1.PersistentVolumeClaim

// Volumes returns a member's volumes with their latest claims.
func (u ClaimUpdates) Volumes(m *Member) []Volume {
	volumes := slices.Clone(m.Volumes)
	for i, v := range volumes {
		if claim, ok := u[v.Role.ClaimName(m.Name)]; ok {
			volumes[i].Claim = claim
		}
	}
	return volumes
}

// Gone reports whether the server has confirmed that the member lacks one of its claims.
func (u ClaimUpdates) Gone(m *Member) bool {
	return slices.ContainsFunc(m.Volumes, func(v Volume) bool {
		claim, ok := u[v.Role.ClaimName(m.Name)]
		return ok && claim == nil
	})
}

// sizeVolumes grows the volumes of every member, up to their maxSize, if any member has needed more than the spec's size.
func (b *builder) sizeVolumes() {
	for _, m := range b.Members {
		for _, v := range m.Volumes {
			limit := v.Spec.MaxSize
			if limit == nil || v.Claim == nil {
				continue
			}
			if grown, ok := parseSize(v.Claim.Annotations[naming.AnnotationGrownSize]); ok {
				v.Size = growTo(v.Size, grown, *limit)
			}
			// This starts from the size of the file system, and not of the claim, so a stale report cannot grow it twice.
			if m.NearlyFull(v) {
				size := min(m.Disk(v).SizeBytes, limit.Value())
				larger := resource.NewQuantity((size+size/2+growthUnit-1)/growthUnit*growthUnit, resource.BinarySI)
				v.Size = growTo(v.Size, *larger, *limit)
			}
		}
	}
}

// GrownSize is the size of a cluster's volumes according to its status: that of the spec, or what they have grown to
// automatically.
func GrownSize(cluster *v1alpha1.PGCluster) resource.Quantity {
	size, limit := cluster.Spec.Storage.Size, cluster.Spec.Storage.MaxSize
	for _, m := range cluster.Status.Members {
		if limit != nil && m.VolumeSize != nil {
			size = growTo(size, *m.VolumeSize, *limit)
		}
	}
	return size
}

// growTo raises size to wanted, or to the limit if that is less. It never lowers it.
func growTo(size, wanted, limit resource.Quantity) resource.Quantity {
	if wanted.Cmp(limit) > 0 {
		wanted = limit
	}
	if wanted.Cmp(size) > 0 {
		return wanted
	}
	return size
}

// parseSize accepts no exponent, because parsing a quantity such as 1e999999999 would hold a worker for minutes.
func parseSize(text string) (_ resource.Quantity, ok bool) {
	if text == "" || len(text) > 32 || strings.ContainsAny(strings.TrimRight(text, "Ei"), "eE") {
		return resource.Quantity{}, false
	}
	size, err := resource.ParseQuantity(text)
	return size, err == nil
}

// needsRemount is never true of a pod that was created after its volume grew, so a broken driver costs only one restart.
func (b *builder) needsRemount(m *Member) (needs bool) {
	for _, v := range m.Volumes {
		if v.Claim == nil {
			continue
		}
		pending := v.Condition(corev1.PersistentVolumeClaimFileSystemResizePending)
		if pending == nil || !m.Pod.CreationTimestamp.Before(&pending.LastTransitionTime) {
			continue
		}
		delay := RemountAfter
		if m.Disk(v).Full {
			delay = RemountFullAfter
		}
		if b.reached(pending.LastTransitionTime.Add(delay)) {
			needs = true
		}
	}
	return needs
}
