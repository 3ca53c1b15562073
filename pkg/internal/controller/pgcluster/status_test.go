package pgcluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// summary gives the phase, and the reasons of Ready, Available and FailoverReady, with + for true.
func summary(status v1alpha1.PGClusterStatus) string {
	words := []string{string(status.Phase)}
	for _, conditionType := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionAvailable, v1alpha1.ConditionFailoverReady} {
		if c := meta.FindStatusCondition(status.Conditions, conditionType); c.Status == metav1.ConditionTrue {
			words = append(words, "+")
		} else {
			words = append(words, c.Reason)
		}
	}
	return strings.Join(words, " ")
}

func TestStatus(t *testing.T) {
	open := func(f *fixture, cause consensus.Cause, fenced ...string) {
		f.setRecord(func(r *consensus.Record) { r.Term, r.Open, r.Cause, r.Former = 2, true, cause, m0 })
		for i, name := range fenced {
			f.editReport(name, func(r *agentapi.Report) {
				r.Term, r.State, r.Position = 2, consensus.StateFenced, &consensus.Position{Timeline: 1, LSN: consensus.LSN(16 + i)}
			})
		}
	}
	for name, tc := range map[string]struct {
		members       int32
		change        func(*fixture)
		summary, says string
	}{
		"healthy":    {3, func(*fixture) {}, "Running + + +", m0 + " is the primary"},
		"two":        {2, func(*fixture) {}, "Running + + +", ""},
		"one member": {1, func(*fixture) {}, "Running + + NoStandby", "Raise spec.members"},

		"primary's node dies": {3, func(f *fixture) { f.hears(m1, m2); f.hears(m2, m1) },
			"Unavailable MemberUnreachable PrimaryUnreachable NoPrimary", m0 + " has stopped sending heartbeats"},
		"a standby's node dies": {3, func(f *fixture) { f.hears(m0, m1); f.hears(m1, m0) },
			"SyncFailed MemberUnreachable + NoQuorum", "These are not streaming: " + m2},
		"both standbys' nodes die, and the primary has yet to notice that it cannot commit": {3, func(f *fixture) { f.hears(m0) },
			"SyncFailed MemberUnreachable + NoQuorum", ""},
		"the primary's and a standby's die at once": {3, func(f *fixture) { f.hears(m2) },
			"Unavailable PrimaryUnreachable PrimaryUnreachable NoPrimary", "howdah promote shop " + m2 + " --accept-data-loss"},
		"a standby dies, and later the primary": {3, func(f *fixture) { f.hears(m0, m2); f.hears(m2) },
			"Unavailable PrimaryUnreachable PrimaryUnreachable NoPrimary", "waits for " + m0 + ", " + m1},
		"every node dies": {3, func(f *fixture) {
			for _, name := range []string{m0, m1, m2} {
				edit(f, f.pods(), name, func(p *corev1.Pod) { p.Status.Conditions = nil })
			}
		}, "Unavailable PrimaryUnreachable PrimaryUnreachable NoPrimary", ""},
		"one standby alone stops hearing the primary": {3, func(f *fixture) { f.hears(m2, m1) },
			"SyncFailed PeerUnreachable + NoQuorum", m2 + " does not hear " + m0},
		"standbys cannot hear each other": {3, func(f *fixture) { f.hears(m1, m0); f.hears(m2, m0) },
			"SyncFailed PeerUnreachable + PeerUnreachable", "from peer to peer"},
		"one of four standbys is down": {5, func(f *fixture) { f.remove(f.pods(), m2) }, "Running PodMissing + +", ""},

		"primary's container is down": {3, func(f *fixture) {
			edit(f, f.pods(), m0, func(p *corev1.Pod) { p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "postgres"}} })
		}, "Unavailable PodStarting PrimaryDown NoPrimary", ""},
		"primary's report is of an earlier term": {3, func(f *fixture) { f.setRecord(func(r *consensus.Record) { r.Term++ }) },
			"Unavailable MemberNotReady PrimaryNotWritable NoPrimary", ""},
		"reports were restored with their pods": {3, func(f *fixture) { edit(f, f.pods(), m0, func(p *corev1.Pod) { p.UID = "new" }) },
			"Unavailable PodStarting PrimaryDown NoPrimary", ""},
		"the Lease was restored": {3, func(f *fixture) {
			edit(f, f.clients.Coordination.Leases("ns"), "shop.primary", func(l *coordinationv1.Lease) { l.UID = "new" })
		}, "Unavailable RecordLost RecordLost NoPrimary", ""},
		"the record is garbled": {3, func(f *fixture) {
			edit(f, f.clients.Coordination.Leases("ns"), "shop.primary", func(l *coordinationv1.Lease) { l.Annotations[naming.AnnotationRecord] = "{" })
		}, "Unavailable RecordInvalid RecordInvalid NoPrimary", "Delete the Lease"},
		"a standby has a new volume": {3, func(f *fixture) { f.editReport(m2, func(r *agentapi.Report) { r.ID = "new" }) },
			"Running MemberNotReady + NoQuorum", ""},
		"every claim is gone": {1, func(f *fixture) { f.remove(f.pods(), m0); f.remove(f.claims(), naming.Claim(m0)) },
			"Unavailable DataLost DataLost NoPrimary", "start empty"},
		"the primary commits alone": {2, func(f *fixture) { f.setRecord(func(r *consensus.Record) { r.RequiredStandbys = 0 }) },
			"Running PromiseWeakened + NoStandby", ""},
		"the primary has an old configuration": {3, func(f *fixture) { f.editReport(m0, func(r *agentapi.Report) { r.Revision = "old" }) },
			"Running ConfigurationPending + +", ""},
		"an agent has a problem": {3, func(f *fixture) {
			f.editReport(m0, func(r *agentapi.Report) {
				r.Writable, r.Problem = false, &consensus.Problem{Reason: consensus.ReasonDiskFull, Message: "grow the volume"}
			})
		}, "Unavailable DiskFull PrimaryNotWritable NoPrimary", "grow the volume"},
		"its reason is not one that a condition can have": {3, func(f *fixture) {
			f.editReport(m1, func(r *agentapi.Report) { r.Problem = &consensus.Problem{Reason: "no good"} })
		}, "SyncFailed MemberNotReady + +", ""},

		"an election is about to end": {3, func(f *fixture) { open(f, consensus.CauseSwitchover, m1, m2) },
			"Unavailable MemberNotReady ElectionOpen NoPrimary", m0 + " was asked to switch over"},
		"an election lacks a voter": {3, func(f *fixture) { open(f, consensus.CauseSilent, m1); f.remove(f.pods(), m0, m2) },
			"Unavailable ElectionWaiting ElectionWaiting NoPrimary", "has " + m1 + " at 0/10 on timeline 1. It waits for " + m0 + ", " + m2},
		"restored volumes must all report": {3, func(f *fixture) { open(f, consensus.CauseRestored, m0, m1); f.remove(f.pods(), m2) },
			"Unavailable ElectionWaiting ElectionWaiting NoPrimary", "howdah promote shop " + m1},

		"a container cannot start": {3, func(f *fixture) {
			f.restart(m2, corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{
				Name: "postgres", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
				LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, Message: "starting\nno PostgreSQL\n"}},
			}}})
		}, "SyncFailed ContainerFailing + NoQuorum", "ended with code 1: no PostgreSQL"},
		"a version without a default image": {1, func(f *fixture) {
			f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Version = intstr.FromInt32(99) })
		}, "Invalid InvalidSpec + NoStandby", "PostgreSQL 99 is unknown"},
		"being deleted": {1, func(f *fixture) {
			f.editCluster(func(c *v1alpha1.PGCluster) { c.DeletionTimestamp = ptr.To(metav1.Now()) })
		}, "Deleting Deleting + NoStandby", ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := healthy(t, tc.members)
			tc.change(f)
			status := f.settle()
			if !strings.Contains(name, "restored with") { // which would go on to be probed
				for range 2 {
					f.advance(state.SettleTimeout)
					status = f.settle()
				}
			}
			text := fmt.Sprint(status.Conditions)
			if got := summary(status); got != tc.summary || !strings.Contains(text, tc.says) {
				t.Errorf("got %q, want %q, saying %q: %s", got, tc.summary, tc.says, text)
			}
			f.perCluster.Forget(shopKey)
			if diff := gocmp.Diff(status, f.settle()); diff != "" {
				t.Errorf("a restart of the operator changes status:\n%s", diff)
			}
		})
	}
}

func TestNewcomerDoesNotUnseatThePrimary(t *testing.T) {
	f := healthy(t, 3)
	f.hears(m2) // its peers have reported hearing it, and it has yet to report hearing them
	if status := f.settle(); !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionAvailable) {
		t.Errorf("got %s", summary(status))
	}
}

func TestEventsComeOnce(t *testing.T) {
	f := healthy(t, 3)
	expect := func(want ...string) {
		t.Helper()
		f.settle()
		f.perCluster.Forget(shopKey)
		f.settle()
		if got := f.takeEvents(); !slices.EqualFunc(got, want, strings.HasPrefix) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	warn := func(r *agentapi.Report) {
		r.Warnings = []consensus.Problem{{Reason: consensus.ReasonUnsafeRelease, Message: "upgrade"}}
	}
	expect()

	f.setRecord(func(r *consensus.Record) {
		r.Term, r.Primary, r.Former, r.Cause = 2, r.Voters[1], m0, consensus.CauseCrashed
	})
	for _, voter := range f.record().Voters {
		f.comeUp(voter)
	}
	expect("Warning PrimaryChanged shop-main-1 is the primary of term 2, because PostgreSQL stopped on shop-main-0")

	f.editReport(m2, warn)
	expect("Warning UnsafePostgresRelease Member shop-main-2: upgrade")
	f.restart(m2, corev1.PodStatus{})
	expect()
	f.comeUp(f.record().Voters[2])
	f.editReport(m2, warn)
	expect()

	f.scale(2)
	expect("Warning DurabilityWeakened", "Normal Updating")
	f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Durability = v1alpha1.DurabilityPreferred })
	if meta.FindStatusCondition(f.settle().Conditions, v1alpha1.ConditionDurabilityWeakened) != nil {
		t.Error("the warning outlasts an explicit choice")
	}
}

func TestDurabilityIsThatInForce(t *testing.T) {
	f := healthy(t, 1)
	expect := func(want v1alpha1.Durability, weakened bool) {
		t.Helper()
		f.settle()
		status := f.settle()
		if status.Durability != want || meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionDurabilityWeakened) != weakened {
			t.Errorf("got %s, want %s, weakened %t: %v", status.Durability, want, weakened, status.Conditions)
		}
	}
	alone := func(r *consensus.Record) { r.Voters, r.RequiredStandbys = r.Voters[:1], 0 }
	joined := func(r *consensus.Record) {
		r.Voters, r.RequiredStandbys = append(r.Voters, consensus.Voter{Member: m1, ID: "id1"}), 1
	}
	f.scale(3)
	expect(v1alpha1.DurabilityPreferred, false)
	f.setRecord(joined)
	expect(v1alpha1.DurabilityRequired, false)
	f.scale(1)
	f.setRecord(alone)
	expect(v1alpha1.DurabilityPreferred, true)
	f.scale(3)
	expect(v1alpha1.DurabilityPreferred, true)
	f.setRecord(joined)
	expect(v1alpha1.DurabilityRequired, false)
}
