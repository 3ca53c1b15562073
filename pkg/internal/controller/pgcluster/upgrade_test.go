package pgcluster

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func (f *fixture) setVersion(major int32) {
	f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Version = intstr.FromInt32(major) })
}

func (f *fixture) expectUpgrade(want v1alpha1.UpgradePhase) v1alpha1.UpgradeStatus {
	f.Helper()
	status := f.settle()
	if status.Upgrade == nil || status.Upgrade.Phase != want {
		f.Fatalf("want the phase %s, and the upgrade is %+v: %v", want, status.Upgrade, status.Conditions)
	}
	return *status.Upgrade
}

// endCheck has the one pod that checks end with that result.
func (f *fixture) endCheck(result agentapi.UpgradeCheckResult) {
	f.Helper()
	f.settle()
	pods, err := f.pods().List(f.Context(), metav1.ListOptions{LabelSelector: naming.LabelComponent + "=" + naming.ComponentUpgrade})
	if f.check(err); len(pods.Items) != 1 {
		f.Fatalf("%d pods check: %v", len(pods.Items), f.cluster().Status.Conditions)
	}
	pod, u := &pods.Items[0], f.cluster().Status.Upgrade
	if resources.OldImageIn(pod, int(u.FromVersion)) != u.FromImage || pod.Spec.Containers[0].Image != u.ToImage {
		f.Fatalf("the check runs in %+v", pod.Spec)
	}
	text, err := json.Marshal(result)
	f.check(err)
	edit(f, f.pods(), pods.Items[0].Name, func(pod *corev1.Pod) {
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: naming.ContainerPostgres, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: string(text)}},
		}}
	})
}

// upgrading returns a cluster of one that has just been told to go from 17 to 18.
func upgrading(t *testing.T) *fixture {
	f := healthy(t, 1)
	f.setVersion(18)
	f.expectUpgrade(v1alpha1.UpgradeChecking)
	f.endCheck(agentapi.UpgradeCheckResult{Passed: true})
	u := f.expectUpgrade(v1alpha1.UpgradePreparing)
	f.expectUpgrade(v1alpha1.UpgradePreparing)
	f.comeBack(m0)
	if spec := read(f, f.pods(), m0).Spec; spec.InitContainers[1].Image != u.FromImage || spec.Containers[0].Image != u.ToImage || f.config().Upgrade.ID != "" {
		t.Fatalf("the pod is %+v, and agents are told %+v", spec, f.config().Upgrade)
	}
	f.expectUpgrade(v1alpha1.UpgradeUpgrading)
	f.perCluster.Forget(shopKey)
	f.expectUpgrade(v1alpha1.UpgradeUpgrading)
	if config := f.config(); config.Upgrade != (consensus.Attempt{ID: u.Attempt, Major: 18}) || config.MajorVersion != 17 {
		t.Fatalf("agents are told %+v", config)
	}
	return f
}

func TestUpgradeEndsWithNoFurtherRestart(t *testing.T) {
	f := upgrading(t)
	f.setRecord(func(r *consensus.Record) { r.SystemID, r.Major, r.Attempt = "8", 18, f.config().Upgrade.ID })
	u := f.expectUpgrade(v1alpha1.UpgradeFinishing)
	f.allUp()
	f.editReport(m0, func(r *agentapi.Report) { r.Upgrade.Analyzed = true })
	f.expectDeleted()
	f.expectUpgrade(v1alpha1.UpgradeCompleted)
	if status, next := f.cluster().Status, f.mainSet().Spec.Template.Spec; status.MajorVersion != 18 || status.Image != u.ToImage ||
		status.Phase != v1alpha1.PhaseRunning || next.Containers[0].Image != u.ToImage {
		t.Errorf("status is %+v, and the next pod %+v", status, next)
	}
}

func TestNextPodNeedsNoOldImage(t *testing.T) {
	f := upgrading(t)
	f.setRecord(func(r *consensus.Record) { r.SystemID, r.Major = "8", 18 })
	if f.settle(); len(f.mainSet().Spec.Template.Spec.InitContainers) != 1 {
		t.Errorf("the template has %+v", f.mainSet().Spec.Template.Spec.InitContainers)
	}
}

func TestFailedUpgradeWaitsForAnEdit(t *testing.T) {
	f := upgrading(t)
	attempt := f.config().Upgrade.ID
	f.editReport(m0, func(r *agentapi.Report) {
		r.Upgrade = agentapi.UpgradeReport{Attempt: attempt, Failure: "pg_upgrade: no"}
	})
	u := f.expectUpgrade(v1alpha1.UpgradeFailed)
	f.expectDeleted(m0)
	f.comeBack(m0)
	f.advance(time.Hour)
	if again := f.expectUpgrade(v1alpha1.UpgradeFailed); !strings.Contains(again.Problem.Message, "pg_upgrade: no") || f.nextImage() != u.FromImage || f.config().Upgrade.ID != "" {
		t.Errorf("the upgrade is %+v, and the next image %s", again, f.nextImage())
	}
	f.editCluster(func(*v1alpha1.PGCluster) {})
	f.expectUpgrade(v1alpha1.UpgradeChecking)
}

func TestBlockedUpgradeTouchesNoMember(t *testing.T) {
	f := healthy(t, 3)
	image, pod := f.cluster().Status.Image, read(f, f.pods(), m1).UID
	f.closeWindow()
	f.setVersion(18)
	f.expectUpgrade(v1alpha1.UpgradeChecking)
	f.endCheck(agentapi.UpgradeCheckResult{Blocker: &consensus.Problem{Reason: agentapi.ReasonExtensionMissing, Message: "it lacks postgis"}})
	f.expectUpgrade(v1alpha1.UpgradeBlocked)
	f.expectStatus("UpdateFailed ExtensionMissing + +", "it lacks postgis")
	f.advance(state.UpgradeCheckInterval)
	f.endCheck(agentapi.UpgradeCheckResult{Passed: true})
	f.expectUpgrade(v1alpha1.UpgradeWaiting)
	f.expectStatus("Updating WaitingForWindow + +", "has passed its check")

	f.advance(2 * time.Hour)
	f.endCheck(agentapi.UpgradeCheckResult{Blocker: &consensus.Problem{Reason: agentapi.ReasonNotEnoughSpace, Message: "it has filled up since"}})
	f.expectUpgrade(v1alpha1.UpgradeBlocked)
	f.setVersion(17)
	f.settle()
	if status := f.settle(); status.Upgrade != nil || status.Image != image || f.nextImage() != image || read(f, f.pods(), m1).UID != pod {
		t.Errorf("after it was called off, status is %+v", status)
	}
}

func TestVersionBelowTheDataIsInvalid(t *testing.T) {
	f := healthy(t, 1)
	f.setRecord(func(r *consensus.Record) { r.Major = 18 })
	f.expectDeleted()
	if status := f.settle(); status.Phase != v1alpha1.PhaseInvalid {
		t.Errorf("status is %+v", status)
	}
}

func TestUpgradeWarningsReachStatusAndStay(t *testing.T) {
	warning := func(message string) []consensus.Problem {
		return []consensus.Problem{{Reason: agentapi.ReasonUnicodeChanged, Message: message}}
	}
	expect := func(u v1alpha1.UpgradeStatus, message string) {
		t.Helper()
		if len(u.Warnings) != 1 || u.Warnings[0] != (v1alpha1.Problem{Reason: "UnicodeChanged", Message: message}) {
			t.Errorf("in phase %s the warnings are %+v, want %q", u.Phase, u.Warnings, message)
		}
	}
	f := healthy(t, 1)
	expectEvents := func(want ...string) {
		t.Helper()
		var got []string
		for _, event := range f.takeEvents() {
			if message, ok := strings.CutPrefix(event, "Warning UnicodeChanged "); ok {
				got = append(got, message)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("the events warn of %q, want %q", got, want)
		}
	}
	f.setVersion(18)
	f.expectUpgrade(v1alpha1.UpgradeChecking)
	f.endCheck(agentapi.UpgradeCheckResult{Passed: true, Warnings: warning("from the check")})
	expect(f.expectUpgrade(v1alpha1.UpgradePreparing), "from the check")
	expectEvents("from the check")
	f.settle()
	f.comeBack(m0)
	attempt := f.expectUpgrade(v1alpha1.UpgradeUpgrading).Attempt
	f.setRecord(func(r *consensus.Record) { r.SystemID, r.Major, r.Attempt = "8", 18, attempt })
	f.allUp()
	f.editReport(m0, func(r *agentapi.Report) { r.Upgrade.Warned, r.Upgrade.Warnings = attempt, warning("from the upgrade") })
	expect(f.expectUpgrade(v1alpha1.UpgradeFinishing), "from the upgrade")
	expectEvents("from the upgrade")
	f.editReport(m0, func(r *agentapi.Report) { r.Upgrade = agentapi.UpgradeReport{Analyzed: true} })
	expect(f.expectUpgrade(v1alpha1.UpgradeCompleted), "from the upgrade")
	expectEvents("from the upgrade") // again, since now is the time to reindex
	f.settle()
	expectEvents()
}

func TestLogicalSlotLostInAnUpgradeIsWarnedOf(t *testing.T) {
	for name, tc := range map[string]struct {
		record func(*consensus.Record)
		end    v1alpha1.UpgradePhase
	}{
		"upgraded":    {func(r *consensus.Record) { r.SystemID, r.Major = "8", 18 }, v1alpha1.UpgradeCompleted},
		"rolled back": {func(*consensus.Record) {}, v1alpha1.UpgradeFailed},
	} {
		t.Run(name, func(t *testing.T) {
			f := upgrading(t)
			attempt := f.config().Upgrade.ID
			reportSlots := func(names []string) {
				f.editReport(m0, func(r *agentapi.Report) {
					r.Upgrade = agentapi.UpgradeReport{LogicalSlots: names, Analyzed: true, Warned: attempt}
				})
				f.settle()
			}
			reportSlots([]string{"dropped_before", "dropped_after", "lost"})
			reportSlots([]string{"dropped_after", "lost"})
			reportSlots(nil) // an agent that does not say has lost nothing
			f.setRecord(func(r *consensus.Record) { tc.record(r); r.Attempt = attempt })
			reportSlots([]string{"dropped_after"})
			if tc.end == v1alpha1.UpgradeFailed {
				f.expectDeleted(m0)
				f.comeBack(m0)
			}
			reportSlots([]string{})

			u := f.expectUpgrade(tc.end)
			if len(u.Warnings) != 1 || !strings.Contains(u.Warnings[0].Message, "slot lost existed") || u.LogicalSlots != nil {
				t.Errorf("the upgrade is %+v", u)
			}
			if !slices.ContainsFunc(f.takeEvents(), func(e string) bool { return strings.HasPrefix(e, "Warning LogicalSlotLost ") }) {
				t.Error("no event warns of it")
			}
		})
	}
}

func TestUnknownMajorVersionTouchesNoMember(t *testing.T) {
	f := healthy(t, 1)
	image := f.cluster().Status.Image
	f.editCluster(func(c *v1alpha1.PGCluster) {
		c.Spec.Version, c.Spec.Image = intstr.FromInt32(v1alpha1.NewestMajorVersion+1), "example.com/postgres:next"
	})
	if status := f.settle(); status.Phase != v1alpha1.PhaseInvalid || status.Upgrade != nil || f.nextImage() != image {
		t.Errorf("status is %+v, and the next image %s", status, f.nextImage())
	}
	f.expectDeleted()
}
