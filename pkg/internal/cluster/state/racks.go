package state

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

const maxMembers = 9

// Rack is one StatefulSet, whether or not it exists.
type Rack struct {
	Name, Zone string
	InSpec     bool
	// Wanted is the number of members that the spec places here. Replicas is higher while members that are leaving
	// cannot go yet.
	Wanted, Replicas int32
	// FirstOrdinal is above 0 only while a primary runs without the standbys that have lower ordinals.
	FirstOrdinal int32
	Set          *appsv1.StatefulSet

	// Inputs are what the spec asks of its pods, and history what its pods and template were built from.
	Inputs  resources.PodInputs
	history resources.PodHistory
}

// WithSet returns a copy of the rack for a StatefulSet that the cache did not show, because its labels were removed.
// The layout has not counted that StatefulSet's members, so all of them stay.
func (r *Rack) WithSet(set *appsv1.StatefulSet) *Rack {
	found := *r
	found.Set, found.history = set, resources.PodHistoryOf(set)
	found.Replicas = max(r.Replicas, ptr.Deref(set.Spec.Replicas, 1))
	return &found
}

// Shrinks reports whether the rack's StatefulSet has more replicas than it should.
func (r *Rack) Shrinks() bool { return r.Set != nil && ptr.Deref(r.Set.Spec.Replicas, 1) > r.Replicas }

// setReplicas is the number of replicas that the rack's StatefulSet has now.
func (r *Rack) setReplicas() int32 {
	if r.Set == nil {
		return 0
	}
	return min(ptr.Deref(r.Set.Spec.Replicas, 1), maxMembers)
}

// layOut lists the racks and members. A member that the spec no longer asks for leaves in three steps: it is removed
// from the agents' configuration, they remove it from the leader record, and only then is its pod deleted.
func (b *builder) layOut() {
	cluster, spec := b.Cluster.Name, &b.Cluster.Spec
	for _, r := range spec.Racks {
		inputs := b.podInputs(r)
		b.Racks = append(b.Racks, &Rack{Name: r.Name, Zone: r.Zone, InSpec: true, Inputs: inputs})
	}
	if len(b.Racks) == 0 {
		b.rackNamed(naming.DefaultRack).InSpec = true
	}
	for i := range int(spec.Members) {
		r := b.Racks[i%len(b.Racks)]
		b.Members = append(b.Members, &Member{Name: naming.Member(cluster, r.Name, r.Wanted), Rack: r, Wanted: true, configured: true})
		r.Wanted++
		r.Replicas++
	}

	// While the record is lost or an election is open, any member may turn out to be needed.
	noRecord := !b.Record.Exists() && (b.SystemID != "" || b.RecordErr != nil)
	b.attachStatefulSets(noRecord || b.Record.Exists() && !b.Decided())

	needed := slices.Clone(b.Record.Voters)
	if fallback := b.Record.Fallback; fallback != nil {
		needed = append(needed, fallback.RollbackStandby)
	}
	for _, voter := range needed {
		if rack, ordinal, ok := naming.ParseMember(cluster, voter.Member); ok {
			r := b.rackNamed(rack)
			r.Replicas = max(r.Replicas, ordinal+1)
		}
	}

	others := slices.Collect(maps.Keys(b.pods))
	for _, r := range b.Racks {
		for ordinal := range max(r.Replicas, r.setReplicas()) {
			others = append(others, naming.Member(cluster, r.Name, ordinal))
		}
	}
	slices.Sort(others)
	for _, name := range others {
		if rack, _, ok := naming.ParseMember(cluster, name); ok && b.Member(name) == nil {
			// A voter stays in the configuration until the rollout removes it.
			b.Members = append(b.Members, &Member{Name: name, Rack: b.rackNamed(rack), configured: b.lists(name) || noRecord})
		}
	}
	if b.Decided() {
		b.Primary = b.Member(b.Record.Primary.Member)
	}
}

func (b *builder) attachStatefulSets(keepAllReplicas bool) {
	for _, name := range slices.Sorted(maps.Keys(b.sets)) {
		rack, _, ok := naming.ParseMember(b.Cluster.Name, name+"-0")
		if !ok {
			continue
		}
		r := b.rackNamed(rack)
		r.Set, r.history = b.sets[name], resources.PodHistoryOf(b.sets[name])
		if template := &r.Set.Spec.Template; !r.InSpec {
			// The spec no longer says where this rack's pods go, so they stay where they are.
			r.Zone = resources.ZoneOf(&template.Spec)
			r.Inputs.Zone = r.Zone
			if last, ok := r.history.Lookup(template.Annotations); ok {
				r.Inputs.Zone, r.Inputs.Scheduling = last.Zone, last.Scheduling
			}
		}
		if keepAllReplicas {
			r.Replicas = max(r.Replicas, r.setReplicas())
		}
	}
}

// rackNamed finds a rack, or adds it as one that the spec does not have.
func (b *builder) rackNamed(name string) *Rack {
	if i := slices.IndexFunc(b.Racks, func(r *Rack) bool { return r.Name == name }); i >= 0 {
		return b.Racks[i]
	}
	r := &Rack{Name: name, Inputs: b.podInputs(v1alpha1.Rack{})}
	b.Racks = append(b.Racks, r)
	return r
}

// scaleRacks adjusts the replicas that the layout gave each rack, so that members stop and start in a safe order.
func (b *builder) scaleRacks() {
	if b.Cluster.Spec.Hibernated {
		b.hibernate()
		return
	}
	b.shrinkOneAtATime()
	b.resumePrimaryFirst()
}

// shrinkOneAtATime lets only one running pod go. Several become free to go at once when the primary, which leaves
// last, has the highest ordinal.
func (b *builder) shrinkOneAtATime() {
	oneIsGoing := b.Any(func(m *Member) bool {
		return !m.Wanted && m.MayStillRun && (m.Terminating() || m.Ordinal() >= m.Rack.setReplicas())
	})
	for _, r := range b.Racks {
		for ordinal := r.setReplicas() - 1; ordinal >= r.Replicas; ordinal-- {
			if m := b.Member(naming.Member(b.Cluster.Name, r.Name, ordinal)); m.Running && !m.Terminating() {
				if oneIsGoing {
					r.Replicas = ordinal + 1
				}
				oneIsGoing = true
			}
		}
	}
}

// MaxUnavailable is the number of members that may be evicted at once. There is no budget for a single member, where
// it would block every drain.
func (s *State) MaxUnavailable() (count int32, hasBudget bool) {
	// Kubernetes counts a member that is leaving as healthy until it is told to stop, though it may no longer vote. So
	// it uses up the budget.
	if s.Any(func(m *Member) bool { return !m.Wanted && (m.Listed || m.Pod != nil && !m.Terminating()) }) {
		return 0, true
	}
	return 1, s.Cluster.Spec.Members != 1
}
