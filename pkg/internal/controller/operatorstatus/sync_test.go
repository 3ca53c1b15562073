package operatorstatus

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubefake "k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/cache"
	eventrecord "k8s.io/client-go/tools/record"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	howdahfake "github.com/howdah-operator/howdah/pkg/client/clientset/versioned/fake"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/operator"
)

const resync = 10 * time.Minute

// fixture is an API server that outlives the operators which run against it.
type fixture struct {
	*testing.T
	*Controller
	server *howdahfake.Clientset
	time   *clocktesting.FakePassiveClock

	replica                operator.State
	permissionsErr, crdErr error
	checks                 int
}

func newFixture(t *testing.T) *fixture {
	return &fixture{T: t, server: howdahfake.NewSimpleClientset(), time: clocktesting.NewFakePassiveClock(time.Unix(1e9, 0))}
}

// start replaces the operator with one of that version, which has a resource to sync.
func (f *fixture) start(version string) {
	if f.Controller != nil {
		f.stopQueue()
	} else {
		f.Cleanup(f.stopQueue)
	}
	caches := kube.NewCaches(kube.Clients{Howdah: f.server, Core: kubefake.NewSimpleClientset().CoreV1()}, "")
	f.Controller = newController(f.server, caches, &eventrecord.FakeRecorder{},
		func() operator.State { return f.replica }, Options{ResyncPeriod: resync})
	f.version, f.clock = version, f.time
	f.permissions.run = func(context.Context) error { f.checks++; return f.permissionsErr }
	f.definitions.run = func(context.Context) error { return f.crdErr }
	f.replica = operator.State{Leading: true, Controllers: []operator.ControllerState{{Name: "pgcluster", Started: true, Unsynced: 1}}}
}

func (f *fixture) stopQueue() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	f.queue.Run(ended, 0, nil)
}

func (f *fixture) finishResources() { f.replica.Controllers[0].Unsynced = 0 }

func (f *fixture) wait(d time.Duration) { f.time.SetTime(f.time.Now().Add(d)) }

// run syncs, and returns what it wrote.
func (f *fixture) run() (writes []string) {
	f.server.ClearActions()
	_, _ = f.sync(f.Context(), f.key) // the status holds the errors
	for _, action := range f.server.Actions() {
		if action.GetVerb() != "get" {
			writes = append(writes, action.GetVerb())
		}
	}
	return writes
}

func (f *fixture) status() v1alpha1.OperatorStatusStatus {
	f.Helper()
	object, err := f.client.Get(f.Context(), "howdah", metav1.GetOptions{})
	if err != nil {
		f.Fatal(err)
	}
	return object.Status
}

func (f *fixture) remove() {
	if err := f.client.Delete(f.Context(), "howdah", metav1.DeleteOptions{}); err != nil {
		f.Fatal(err)
	}
}

type row struct{ Version, Available, Progressing, Degraded string }

func (f *fixture) expect(situation string, want row) {
	f.Helper()
	f.run()
	status := f.status()
	cell := func(conditionType string) string {
		c := meta.FindStatusCondition(status.Conditions, conditionType)
		return strings.TrimSpace(fmt.Sprintf("%s %s %s", c.Status, c.Reason, c.Message))
	}
	if diff := cmp.Diff(want, row{status.Version, cell("Available"), cell("Progressing"), cell("Degraded")}); diff != "" {
		f.Errorf("%s (-want +got):\n%s", situation, diff)
	}
	if writes := f.run(); len(writes) > 0 {
		f.Errorf("%s: a second sync wrote %q", situation, writes)
	}
}

func settled(version string) row {
	return row{version, "True AsExpected Cluster has deployed " + version, "False AsExpected Cluster version is " + version, "False AsExpected"}
}

func TestConditionsFromBringUpToUpgrade(t *testing.T) {
	f := newFixture(t)
	broken := health.Blocked(v1alpha1.ReasonCRDsFailed, "cause")
	setCRDs := func(err error) { f.crdErr = err; f.time.SetTime(f.definitions.due) }

	f.start("W")
	f.expect("bring-up", row{"", "False WorkingTowardsVersion No version has been deployed yet", "True WorkingTowardsVersion Working towards W", "False AsExpected"})
	f.finishResources()
	setCRDs(broken)
	f.expect("bring-up fails", row{"", "False CRDsFailed No version has been deployed yet", "True CRDsFailed Unable to apply W", "True CRDsFailed Unable to apply W: cause"})
	setCRDs(nil)
	f.expect("settled", settled("W"))

	f.wait(resync)
	if writes := f.run(); len(writes) > 0 {
		t.Errorf("a resync wrote %q", writes)
	}
	f.start("W")
	if writes := f.run(); len(writes) > 0 {
		t.Errorf("a restart wrote %q", writes)
	}

	f.start("X")
	stillW := "True AsExpected Cluster has deployed W"
	f.expect("upgrading", row{"W", stillW, "True WorkingTowardsVersion Working towards X", "False AsExpected"})
	f.remove()
	f.expect("deleted in mid-upgrade", row{"W", stillW, "True WorkingTowardsVersion Working towards X", "False AsExpected"})
	f.finishResources()
	setCRDs(broken)
	f.expect("the upgrade fails", row{"W", stillW, "True CRDsFailed Unable to apply X", "True CRDsFailed Unable to apply X: cause"})
	setCRDs(nil)
	f.expect("upgraded", settled("X"))

	setCRDs(broken)
	f.expect("a resync fails", row{"X", "False CRDsFailed Cluster not available for X", "False CRDsFailed Error while reconciling X", "True CRDsFailed Failed to resync X: cause"})
	setCRDs(nil)
	f.remove()
	f.expect("deleted", settled("X"))
}

func TestAllSubsystemsRunAndTheFirstFailureGivesTheReason(t *testing.T) {
	f := newFixture(t)
	f.start("X")
	f.permissionsErr, f.crdErr = errors.New("no permission"), errors.New("no CRD")
	f.replica.Controllers[0] = operator.ControllerState{Name: "pgcluster", Err: errors.New("no list")}
	f.expect("all fail", row{"", "False PermissionsFailed No version has been deployed yet", "True PermissionsFailed Unable to apply X",
		"True PermissionsFailed Unable to apply X: No permission • No CRD • The pgcluster controller cannot start: no list"})
}

func TestUpgradeThatNeverEndsFails(t *testing.T) {
	f := newFixture(t)
	f.start("X")
	f.run()
	f.wait(health.ProgressDeadline)
	f.expect("overdue", row{"", "False ResourcesFailed No version has been deployed yet", "True ResourcesFailed Unable to apply X",
		"True ResourcesFailed Unable to apply X: The pgcluster controller has yet to sync 1 of its resources"})
}

func TestOnlyTheLeaderWritesUnlessNobodyCanLead(t *testing.T) {
	f := newFixture(t)
	f.start("X")
	f.replica.Leading = false
	if writes := f.run(); len(writes) > 0 {
		t.Errorf("a follower wrote %q", writes)
	}
	f.replica.LeaseErr = errors.New("forbidden")
	f.run()
	if c := meta.FindStatusCondition(f.status().Conditions, "Degraded"); c.Reason != v1alpha1.ReasonPermissionsFailed || !strings.Contains(c.Message, "No replica can lead") {
		t.Errorf("Degraded is %+v", c)
	}
}

func TestUnansweredCheckFailsOnlyIfItLasts(t *testing.T) {
	f := newFixture(t)
	f.start("X")
	f.finishResources()
	f.permissionsErr = unanswered{errors.New("timeout")}
	if writes := f.run(); len(writes) > 0 {
		t.Errorf("with no result it wrote %q", writes)
	}
	f.permissionsErr = nil
	f.wait(recheckUnanswered)
	f.expect("answered", settled("X"))
	if f.checks != 2 {
		t.Errorf("it asked %d times", f.checks)
	}

	f.permissionsErr = unanswered{errors.New("timeout")}
	f.wait(resync)
	f.expect("a short outage", settled("X"))
	f.wait(maxUnanswered)
	f.expect("a long one", row{"X", "False PermissionsFailed Cluster not available for X", "False PermissionsFailed Error while reconciling X",
		"True PermissionsFailed Failed to resync X: Timeout"})
}

func TestTriggeredCheckIsRepeated(t *testing.T) {
	f := newFixture(t)
	f.start("X")
	f.finishResources()
	role := cache.NewSharedIndexInformer(&cache.ListWatch{}, &metav1.PartialObjectMetadata{}, 0, nil)
	f.permissions.triggers = append(f.permissions.triggers, role)
	f.run()
	if err := role.GetStore().Add(&metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: roleName, ResourceVersion: "2"}}); err != nil {
		t.Fatal(err)
	}
	f.expect("the authorizer is behind", settled("X"))
	f.permissionsErr = errors.New("no permission")
	f.wait(recheckTriggered)
	f.expect("it has caught up", row{"X", "False PermissionsFailed Cluster not available for X", "False PermissionsFailed Error while reconciling X",
		"True PermissionsFailed Failed to resync X: No permission"})
	f.wait(recheckTriggered)
	if f.run(); f.checks != 3 {
		t.Errorf("it asked %d times", f.checks)
	}
}

// The histories mix upgrades, rollbacks, restarts, failures and deletions of the object.
func TestAllThreeAreNeverTrueForOneVersion(t *testing.T) {
	allThree := 0
	for seed := range uint64(40) {
		random, f := rand.New(rand.NewPCG(seed, 0)), newFixture(t)
		maybe := func() error {
			if random.IntN(4) == 0 {
				return errors.New("cause")
			}
			return nil
		}
		f.start("v0")
		f.run()
		for step := range 40 {
			before := f.status().Version
			switch random.IntN(6) {
			case 0:
				f.start(fmt.Sprint("v", random.IntN(3)))
			case 1:
				f.remove()
			case 2, 3:
				f.finishResources()
			}
			f.permissionsErr, f.crdErr, f.replica.Controllers[0].Err = maybe(), maybe(), maybe()
			f.wait(resync)
			f.run()

			status := f.status()
			is := func(conditionType string) bool { return meta.IsStatusConditionTrue(status.Conditions, conditionType) }
			available := meta.FindStatusCondition(status.Conditions, "Available")
			failed := errors.Join(f.permissionsErr, f.crdErr, f.replica.Controllers[0].Err) != nil
			check := func(holds bool, property string) {
				if !holds {
					t.Fatalf("seed %d, step %d, operator %s: it is not so that %s:\n%+v", seed, step, f.version, property, status)
				}
			}
			if is("Available") && is("Progressing") && is("Degraded") {
				allThree++
				check(!strings.HasSuffix(available.Message, f.version), "all three are true only across two versions")
			}
			check(!is("Available") || strings.HasSuffix(available.Message, " "+status.Version), "Available names the reported version")
			check(is("Progressing") == (status.Version != f.version), "Progressing means that the versions differ")
			check(is("Degraded") || !failed, "a failed subsystem degrades")
			check(is("Ready") == (is("Available") && !is("Progressing") && !is("Degraded")), "Ready sums up the others")
			if status.Version != before && status.Version != "" {
				check(status.Version == f.version && !failed && f.replica.Controllers[0].Unsynced == 0, "the version changes only after a whole sync with no error")
			}
		}
	}
	if allThree == 0 {
		t.Error("no history had a failed upgrade")
	}
}

// syncedTrigger is one whose watch works.
type syncedTrigger struct{ cache.SharedIndexInformer }

func (syncedTrigger) HasSynced() bool { return true }

func TestWhenIdleOnlyAForbiddenRequestCausesANewCheck(t *testing.T) {
	f := newFixture(t)
	f.start("X")
	f.finishResources()
	var forbidden uint64
	f.forbidden = func() uint64 { return forbidden }
	f.permissions.triggers = append(f.permissions.triggers, syncedTrigger{cache.NewSharedIndexInformer(&cache.ListWatch{}, &metav1.PartialObjectMetadata{}, 0, nil)})
	for range 3 {
		f.expect("when idle", settled("X"))
		f.wait(resync)
	}
	if f.run(); f.checks != 1 {
		t.Errorf("it asked %d times", f.checks)
	}
	forbidden, f.permissionsErr = 1, errors.New("no permission")
	f.wait(recheckFailed)
	f.expect("refused", row{"X", "False PermissionsFailed Cluster not available for X", "False PermissionsFailed Error while reconciling X",
		"True PermissionsFailed Failed to resync X: No permission"})
	f.permissionsErr = nil
	f.wait(recheckFailed)
	f.expect("granted again", settled("X"))
}
