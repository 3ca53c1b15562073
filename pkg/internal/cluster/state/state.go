// Package state works out what is true of a PGCluster, and what should happen to it next. It has no client and reads
// no clock.
//
// A sync uses it in two steps:
//
//	s, nextTimers := state.Build(input, timers) // the facts
//	plan := state.NewPlan(s, evidence)          // the decisions
//
// Between them, the controller looks up the Evidence that no watch shows, for the members that need it. Both values
// are read-only once they are built. Timers run only inside Build, so asking a State a question changes nothing.
//
// The last written status is read only for what the objects cannot show: what must outlast a pod or the Lease (the
// system identifier, the image, the archive), the phase of a major upgrade, and which timeouts had already passed
// when the operator restarted.
package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi/agentmeta"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Objects are a cluster's objects. One that does not exist is nil, or absent from its map.
type Objects struct {
	Lease        *coordinationv1.Lease
	Account      *corev1.ServiceAccount
	StatefulSets map[string]*appsv1.StatefulSet
	Pods         map[string]*corev1.Pod
	Claims       map[string]*corev1.PersistentVolumeClaim
	// NamedAccounts are the accounts other than the default that FindAccounts has looked up. One that does not exist is nil.
	NamedAccounts map[string]*corev1.ServiceAccount
}

// Input is everything that a State is built from, besides the timers.
type Input struct {
	Cluster *v1alpha1.PGCluster
	Now     time.Time
	Objects
	// Backups are the cluster's PGBackups, oldest first.
	Backups []*v1alpha1.PGBackup
	// NodeZones has the zones of the nodes that members run on, as far as they are known.
	NodeZones map[string]string
	Probes    Probes
	// RolesOff is set while the operator runs with --database-access=false.
	RolesOff bool
	// PlatformAssignsIDs is set on OpenShift.
	PlatformAssignsIDs bool
}

// State is what is true of a cluster at one moment.
type State struct {
	Cluster *v1alpha1.PGCluster
	Now     time.Time
	// Wake is when the passing of time alone may next change the state. It is zero if that never happens.
	Wake time.Time

	// Record is the leader record. It is the zero record unless the Lease holds a valid one.
	Record    consensus.Record
	RecordErr error
	// RecordCopied is set if the record was written for another Lease, as after a restore of the namespace.
	RecordCopied bool
	// LeaseInherited is set if the Lease is older than the PGCluster.
	LeaseInherited bool
	// SystemID is PostgreSQL's system identifier. It is set once anything shows that the cluster has held data.
	SystemID string
	// LeaderlessTooLong is set once the record has been lost, or too few voters have been up, for longer than a
	// restart would explain.
	LeaderlessTooLong bool

	Racks []*Rack
	// Members start with those that the spec asks for, in the order that they are assigned to the racks.
	Members []*Member
	// Primary is nil unless the record names one.
	Primary  *Member
	Accounts Accounts
	// Volumes are the volumes that every member should have.
	Volumes []resources.Volume

	// Image is the image for the major version that the data has.
	Image   validation.Image
	Upgrade Upgrade
	Window  Window
	Backup  Backup
	// SecondBackup is the same for spec.backup.second.
	SecondBackup Backup
	// Catalog is empty if RolesOff is set.
	Catalog  resources.Catalog
	RolesOff bool
	// Settings are the spec's parameters and access rules. They are zero if those are invalid.
	Settings agentapi.Settings
	Invalid  SpecErrors

	// AwaitingArchive is set while hibernation waits for the primary to archive its WAL.
	AwaitingArchive bool

	// assignedIDs is set if new pods leave their user and group IDs to the platform.
	assignedIDs bool
	// revokedWithoutPrimary is set once pods with revoked tokens have been without a working primary for a while.
	revokedWithoutPrimary bool
	claims                map[string]*corev1.PersistentVolumeClaim
}

// SpecErrors are the validation errors that stop a rollout, by the part of the spec that they are in.
type SpecErrors struct {
	Image, Pod, Settings, TimeZone, Window field.ErrorList
}

// Any reports whether there is any such error.
func (e SpecErrors) Any() bool {
	return len(e.Image)+len(e.Pod)+len(e.Settings)+len(e.TimeZone)+len(e.Window) > 0
}

// OfPods lists the errors in what pods are built from.
func (e SpecErrors) OfPods() field.ErrorList { return slices.Concat(e.Image, e.Pod) }

// builder fills in a State. It alone holds the timers.
type builder struct {
	*State
	timers, nextTimers Timers
	// sets and pods leave out those of poolers and one-off tasks, whose names can look like a member's.
	sets map[string]*appsv1.StatefulSet
	pods map[string]*corev1.Pod
}

// Build returns the state of a cluster, and the timers to pass to the next call.
func Build(in Input, timers Timers) (*State, Timers) {
	b := &builder{
		State:  &State{Cluster: in.Cluster, Now: in.Now, RolesOff: in.RolesOff, claims: in.Claims},
		timers: timers, nextTimers: Timers{started: map[timer]time.Time{}},
		sets: maps.Clone(in.StatefulSets), pods: maps.Clone(in.Pods),
	}
	maps.DeleteFunc(b.sets, func(_ string, set *appsv1.StatefulSet) bool { return IsOtherComponent(set.Spec.Template.Labels) })
	maps.DeleteFunc(b.pods, func(_ string, pod *corev1.Pod) bool { return IsOtherComponent(pod.Labels) })

	// Each step reads what the steps before it have filled in.
	b.readRecord(in.Lease)
	b.readSpec(&in.Objects)
	b.assignedIDs = in.PlatformAssignsIDs && !b.keepsDefaultUser(&in.Objects)
	b.chooseVersion()
	b.layOut()
	for _, m := range b.Members {
		b.observeMember(m, in.Account)
		b.applyProbe(m, in.Probes)
	}
	b.findUnreachable()
	b.locateMembers(in.NodeZones)
	b.sizeVolumes()
	b.scaleRacks()
	for _, m := range b.Members {
		b.timeStartup(m)
		b.assessHealth(m)
	}
	b.timeLeadership()
	b.observeBackups(in.Backups)
	return b.State, b.nextTimers
}

func (b *builder) readRecord(lease *coordinationv1.Lease) {
	if lease != nil {
		b.Record, b.RecordErr = agentmeta.RecordOf(lease)
		b.RecordCopied = b.Record.Exists() && b.Record.Lease != string(lease.UID)
		b.LeaseInherited = lease.CreationTimestamp.Before(&b.Cluster.CreationTimestamp)
	}
	b.SystemID = cmp.Or(b.Record.SystemID, b.Cluster.Status.SystemID)
}

func (b *builder) readSpec(o *Objects) {
	spec := &b.Cluster.Spec
	b.Image, b.Invalid.Image = validation.ResolveImage(b.Cluster, b.sets)
	b.Settings, b.Invalid.Settings = validation.Settings(spec)
	b.Window, b.Invalid.Window = windowAt(spec, b.Now)
	templates, pods := o.memberSpecs()
	b.Invalid.Pod = append(validation.Pod(b.Cluster), validation.PodCanRun(b.Cluster, templates)...)
	b.Invalid.Pod = slices.Concat(b.Invalid.Pod, validation.Environment(b.Cluster, slices.Concat(templates, pods)),
		b.readAccounts(o))
	b.Invalid.TimeZone = validation.TimeZone(spec)
	b.Volumes = resources.Volumes(spec)
	if !b.RolesOff && !resources.IsMaskedCopy(b.Cluster) { // that must pass on the source's roles and databases as they are
		b.Catalog = resources.CatalogOf(b.Cluster)
	}
}

// IsOtherComponent reports whether a pod with these labels is something other than a member.
func IsOtherComponent(labels map[string]string) bool {
	component := labels[naming.LabelComponent]
	return component != "" && component != naming.ComponentMember
}

// Member returns the member of that name, or nil.
func (s *State) Member(name string) *Member {
	for _, m := range s.Members {
		if m.Name == name {
			return m
		}
	}
	return nil
}

// Where lists the members that pass the test.
func (s *State) Where(test func(*Member) bool) []*Member {
	return slices.DeleteFunc(slices.Clone(s.Members), func(m *Member) bool { return !test(m) })
}

// Any reports whether any member passes the test.
func (s *State) Any(test func(*Member) bool) bool { return slices.ContainsFunc(s.Members, test) }

func Names(members []*Member) []string {
	names := make([]string, len(members))
	for i, m := range members {
		names[i] = m.Name
	}
	return names
}

// JoinNames lists the members' names for a message.
func JoinNames(members []*Member) string { return strings.Join(Names(members), ", ") }

// AnnotationList reads an annotation of the cluster that lists names, separated by commas or spaces.
func (s *State) AnnotationList(key string) []string {
	return strings.Fields(strings.ReplaceAll(s.Cluster.Annotations[key], ",", " "))
}

// lastCondition returns a condition of the last written status, or the zero condition.
func (s *State) lastCondition(conditionType string) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(s.Cluster.Status.Conditions, conditionType), metav1.Condition{})
}
