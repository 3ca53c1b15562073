package state

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/rollout"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Upgrade is the state of the major version. Pods and agents follow the phase that is already in status, and never
// one that has yet to be written, so that a restarted operator carries on from the same phase.
type Upgrade struct {
	// Major is the major version of the data. It stays the old one for as long as the upgrade can be rolled back.
	Major int
	// Target is the image of a later major version that the spec asks for. It is empty if there is none.
	Target string
	// PodImage is the image that members' pods should run.
	PodImage string
	// ExtensionImages are those for the major version of the data.
	ExtensionImages []v1alpha1.ExtensionImage
}

func (s *State) wantedMajor() int { return rollout.MajorOf(s.Cluster.Spec.Version.String()) }

func (s *State) dataMajor() int {
	switch status, wanted := &s.Cluster.Status, s.wantedMajor(); {
	case s.Record.Fallback != nil:
		return s.Record.Fallback.Major
	case s.SystemID == "":
		return wanted
	default:
		return cmp.Or(s.Record.Major, int(status.MajorVersion), min(wanted, rollout.MajorOf(status.PostgresVersion)), wanted)
	}
}

// pendingUpgrade returns the last written status of an upgrade that the data has yet to go through, or nil.
func (s *State) pendingUpgrade() *v1alpha1.UpgradeStatus {
	if u := s.Cluster.Status.Upgrade; u != nil && int(u.FromVersion) == s.Upgrade.Major {
		return u
	}
	return nil
}

// chooseVersion keeps the cluster on the image of its data until an upgrade has passed its check.
func (b *builder) chooseVersion() {
	status, u, wanted := &b.Cluster.Status, &b.Upgrade, b.wantedMajor()
	u.Major = b.dataMajor()
	if errs := validation.VersionForData(wanted, u.Major, b.Record.Standby); len(errs) > 0 {
		b.Invalid.Image = errs
	}
	switch {
	case wanted < u.Major:
		b.Image = validation.Image{Name: status.Image, Version: status.ImageResolvedFrom}
	case wanted > u.Major:
		if len(b.Invalid.Image) == 0 {
			u.Target = b.Image.Name
		}
		b.Image = validation.Image{Name: b.imageOfData()}
		if b.Image.Name == status.Image {
			b.Image.Version = status.ImageResolvedFrom
		}
	}
	u.PodImage = b.Image.Name
	if last := b.pendingUpgrade(); last != nil &&
		(last.Phase == v1alpha1.UpgradeUpgrading || last.Phase == v1alpha1.UpgradePreparing && last.ToImage == u.Target) {
		u.PodImage = last.ToImage
	}
	b.chooseExtensionImages()
}

// imageOfData prefers the primary's pod to the status, which may name an image that was tried and never worked.
func (b *builder) imageOfData() string {
	if last := b.pendingUpgrade(); last != nil {
		return last.FromImage
	}
	if pod := b.pods[b.Record.Primary.Member]; pod != nil {
		set := b.sets[naming.StatefulSet(b.Cluster.Name, pod.Labels[naming.LabelRack])]
		if inputs, ok := resources.PodHistoryOf(set).Lookup(pod.Annotations); ok {
			return cmp.Or(resources.OldImageIn(pod, b.Upgrade.Major), inputs.Image)
		}
	}
	if status := &b.Cluster.Status; status.MajorVersion != 0 && status.Image != "" {
		return status.Image
	}
	image, _ := v1alpha1.DefaultImage(strconv.Itoa(b.Upgrade.Major)) // without one, Kubernetes refuses the pod
	return image
}

// oldVersionFor returns the version that a pod with these inputs needs besides its own. It is not one of the inputs,
// so that a pod is not outdated by still having it after the upgrade.
func (s *State) oldVersionFor(inputs resources.PodInputs) resources.OldVersion {
	major := s.Upgrade.Major
	if last := s.pendingUpgrade(); last != nil && inputs.Image == last.ToImage && inputs.Image != s.Image.Name {
		return resources.OldVersion{Major: major, Image: last.FromImage, ExtensionImages: last.FromExtensionImages}
	}
	for _, m := range s.Where(func(m *Member) bool { return m.Pod != nil }) {
		image := resources.OldImageIn(m.Pod, major)
		if image != "" && m.Pod.Annotations[naming.AnnotationPodRevision] == inputs.Revision() {
			return resources.OldVersion{Major: major, Image: image, ExtensionImages: resources.OldExtensionImagesIn(m.Pod, major)}
		}
	}
	return resources.OldVersion{}
}

// NeedsBothVersions reports whether members' pods should have the old and the new version of PostgreSQL.
func (s *State) NeedsBothVersions() bool { return s.Upgrade.PodImage != s.Image.Name }

// upgradeOrder tells the primary to run pg_upgrade. It is zero until then.
func (s *State) upgradeOrder() consensus.Attempt {
	if last := s.pendingUpgrade(); last != nil && last.Phase == v1alpha1.UpgradeUpgrading &&
		s.wantedMajor() == int(last.ToVersion) {
		return consensus.Attempt{ID: last.Attempt, Major: int(last.ToVersion)}
	}
	return consensus.Attempt{}
}

// NextUpgradeStatus moves an upgrade to its next phase, except for the outcome of a check, which is AfterCheck's.
func (p *Plan) NextUpgradeStatus() *v1alpha1.UpgradeStatus {
	u := p.advanceUpgrade()
	p.trackLogicalSlots(u)
	return u
}

func (p *Plan) advanceUpgrade() *v1alpha1.UpgradeStatus {
	u, last, primary := p.Cluster.Status.Upgrade.DeepCopy(), p.pendingUpgrade(), p.Primary
	p.takeUpgradeWarnings(u)
	upgrading := last != nil && last.Phase == v1alpha1.UpgradeUpgrading
	primaryUpgrades := primary != nil && primary.Live() && primary.Report.State == consensus.StateUpgrading
	switch {
	case last != nil && (p.Record.Fallback != nil || last.Phase == v1alpha1.UpgradePreparing && primaryUpgrades):
		u.Phase = v1alpha1.UpgradeUpgrading // the order may have been withdrawn a moment too late
		return u
	case p.Record.Fallback != nil, len(p.Invalid.Image) > 0 && last != nil:
		return u
	case p.Upgrade.Target == "" && (u == nil || last != nil):
		return nil // there is none, or it was cancelled
	case p.Upgrade.Target == "":
		if u.Phase == v1alpha1.UpgradeCompleted || p.allUp() && primary.Report.Upgrade.Analyzed {
			u.Phase = v1alpha1.UpgradeCompleted
		} else {
			u.Phase = v1alpha1.UpgradeFinishing
		}
		return u
	}

	// Any edit, or a request for a restart, is a new attempt.
	cluster := p.Cluster
	attempt := naming.Hash([]string{string(cluster.UID), fmt.Sprint(cluster.Generation), cluster.Annotations[naming.AnnotationRestart]})
	if last == nil || !upgrading && (int(u.ToVersion) != p.wantedMajor() || u.ToImage != p.Upgrade.Target ||
		u.Phase != v1alpha1.UpgradePreparing && u.Attempt != attempt) {
		u = &v1alpha1.UpgradeStatus{
			Phase: v1alpha1.UpgradeChecking, FromVersion: int32(p.Upgrade.Major), ToVersion: int32(p.wantedMajor()),
			FromImage: p.Image.Name, FromExtensionImages: p.Upgrade.ExtensionImages, ToImage: p.Upgrade.Target, Attempt: attempt,
		}
	}
	if backup := cluster.Status.Backup; backup != nil && !upgrading {
		u.FromArchive = backup.Archive
	}
	switch failure := p.upgradeFailure(u); {
	case failure != nil:
		u.Phase, u.Problem = v1alpha1.UpgradeFailed, failure
	case u.Phase == v1alpha1.UpgradePreparing && p.NeedsBothVersions() && p.UpgradeBlocker() == "":
		u.Phase = v1alpha1.UpgradeUpgrading
	case upgrading && primary != nil && p.Leads(primary) && primary.Report.Writable && p.UpgradeBlocker() != "":
		u.Phase = v1alpha1.UpgradePreparing // pg_upgrade is not running, and must not start while there is a blocker
	}
	return u
}

// takeUpgradeWarnings replaces the check's warnings with those of the upgrade itself, since the schema may have changed
// in between. u may be nil. Status then keeps them, for an agent forgets them when it restarts.
func (s *State) takeUpgradeWarnings(u *v1alpha1.UpgradeStatus) {
	for _, m := range s.Members {
		if u != nil && m.Report != nil && m.Report.Upgrade.Warned == u.Attempt {
			lostSlots := slices.DeleteFunc(u.Warnings, func(w v1alpha1.Problem) bool {
				return w.Reason != string(consensus.ReasonLogicalSlotLost)
			})
			u.Warnings = append(upgradeWarnings(m.Report.Upgrade.Warnings), lostSlots...)
		}
	}
}

func upgradeWarnings(reported []consensus.Problem) (warnings []v1alpha1.Problem) {
	for _, warning := range reported[:min(len(reported), maxWarnings)] {
		warnings = append(warnings, Sanitize(warning))
	}
	return warnings
}

func (s *State) allUp() bool {
	return s.Primary != nil && !s.Any(func(m *Member) bool { return !m.Wanted || m.health != rollout.Up })
}

// UpgradeBlocker says what must be true before the primary stops for pg_upgrade. It is "" once nothing is missing.
func (p *Plan) UpgradeBlocker() string {
	if p.Cluster.Spec.Hibernated || !p.allUp() || p.Any(func(m *Member) bool { return m.Outdated }) {
		return "every member is ready in a pod that holds both versions"
	}
	switch report := p.Primary.Report; {
	case p.Rollout.Invalid || p.SettingsRefuser() != nil:
		return "the spec is valid"
	case p.AwaitsImport(): // pg_upgrade can lose the position of its subscriptions
		return "the import is complete"
	case p.Window.Closed():
		return "the maintenance window opens, at " + p.Window.Opening()
	case report.ArchivingBehind() || report.BackingUp():
		return "archiving works, and no backup runs"
	case len(report.Slots.AtRisk)+len(report.Slots.Uncopied) > 0:
		return "every logical slot is a failover slot, of which each standby has a copy"
	}
	return ""
}

// upgradeFailure is nil unless the attempt has ended on the old version.
func (s *State) upgradeFailure(u *v1alpha1.UpgradeStatus) *v1alpha1.Problem {
	for _, m := range s.Members {
		if m.Report != nil && m.Report.Upgrade.Attempt == u.Attempt {
			message := "on " + m.Name + ": " + health.Clip(m.Report.Upgrade.Failure, 1024)
			return &v1alpha1.Problem{Reason: v1alpha1.ReasonUpgradeFailed, Message: message}
		}
	}
	if s.Record.Attempt != u.Attempt {
		return nil
	}
	return cmp.Or(u.Problem, &v1alpha1.Problem{
		Reason: v1alpha1.ReasonUpgradeFailed, Message: "the upgraded primary never accepted connections. The members' logs say why",
	})
}
