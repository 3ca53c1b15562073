package state

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
)

// hasWALVolumes reports whether the rack's StatefulSet gives each new pod a volume for WAL.
func (r *Rack) hasWALVolumes() bool {
	return r.Set != nil && resources.MountsWAL(&r.Set.Spec.Template.Spec)
}

// AwaitsWALVolumes reports whether the spec asks for volumes for WAL that the rack's StatefulSet does not make yet.
func (r *Rack) AwaitsWALVolumes() bool {
	return r.Inputs.WALVolume && r.Set != nil && !r.hasWALVolumes()
}

// observeVolumes leaves out a volume for WAL that the member has yet to get.
func (b *builder) observeVolumes(m *Member) {
	for i := range b.Volumes {
		v := Volume{&b.Volumes[i], b.claims[b.Volumes[i].Role.ClaimName(m.Name)]}
		if v.Role == resources.DataVolume || m.Pod == nil && v.Claim != nil || m.Pod != nil && resources.MountsWAL(&m.Pod.Spec) {
			m.Volumes = append(m.Volumes, v)
		}
	}
}

// BlocksStatefulSet reports whether the rack has a pod that stops its StatefulSet's controller. That tries to add the
// volume for WAL to a pod which lacks it. Kubernetes refuses this, and the controller never gets to the later pods.
func (s *State) BlocksStatefulSet(r *Rack) bool {
	return r.hasWALVolumes() && s.Any(func(m *Member) bool {
		return m.Rack.Name == r.Name && m.Pod != nil && !resources.MountsWAL(&m.Pod.Spec)
	})
}

// LacksPod reports whether the member's StatefulSet should create its pod.
func (m *Member) LacksPod(set *appsv1.StatefulSet) bool {
	return m.Pod == nil && resources.HasOrdinal(set, m.Ordinal())
}

// HasSurplusPod reports whether the member's StatefulSet should delete its pod: that has ended, or is not wanted.
func (m *Member) HasSurplusPod(set *appsv1.StatefulSet) bool {
	if m.Pod == nil || m.Terminating() {
		return false
	}
	phase := m.Pod.Status.Phase
	return phase == corev1.PodFailed || phase == corev1.PodSucceeded || !resources.HasOrdinal(set, m.Ordinal())
}
