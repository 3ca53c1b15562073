package pgcluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

var importSlots = []string{naming.ImportSlotPrefix("shop-uid") + "a_1"}

// copying returns a cluster of one member, which waits to create an import's slot.
func copying(t *testing.T) *fixture {
	f := newFixture(t, 1)
	f.editCluster(func(c *v1alpha1.PGCluster) {
		c.Spec.Bootstrap.Import = &v1alpha1.Import{Server: v1alpha1.ImportServer{Host: "old", SecretName: "old"}, Follow: true}
	})
	f.expectCondition(v1alpha1.ConditionDegraded, v1alpha1.ReasonSourceCredentials, "spec.bootstrap.import.server.secretName")
	if told := f.config().Import; told == nil || told.Server != nil {
		t.Fatalf("without the Secret, agents must wait rather than run initdb, and are told %+v", told)
	}
	_, err := f.secrets().Create(f.Context(), &corev1.Secret{
		ObjectMeta: named("old"), Data: map[string][]byte{"username": []byte("mover"), "password": []byte("secret")},
	}, metav1.CreateOptions{})
	f.check(err)
	f.perCluster.Forget(shopKey)
	f.addPod(m0)
	edit(f, f.pods(), m0, func(pod *corev1.Pod) { pod.Status = runningStatus })
	f.editReport(m0, func(r *agentapi.Report) { r.State = consensus.StateInitializing })
	f.sayOfImport(agentapi.ImportReport{Phase: agentapi.ImportCopying, Message: "Copying", Percent: 40, PlannedSlots: importSlots})
	return f
}

// following returns that cluster once it keeps up.
func following(t *testing.T) *fixture {
	f := copying(t)
	f.setRecord(func(r *consensus.Record) {
		voter := consensus.Voter{Member: m0, ID: "id0"}
		*r = consensus.Record{Term: 1, SystemID: "7", Cause: consensus.CauseCreated, Primary: voter}
		r.Voters = []consensus.Voter{voter}
	})
	f.sayOfImport(agentapi.ImportReport{Phase: agentapi.ImportFollowing, Message: "Keeping up", CaughtUp: true})
	return f
}

// sayOfImport syncs until agents have been told what follows from the report.
func (f *fixture) sayOfImport(report agentapi.ImportReport) {
	for range 3 {
		if f.record().SystemID != "" {
			f.allUp()
		}
		f.editReport(m0, func(r *agentapi.Report) { r.Import = &report })
		f.settle()
	}
}

func (f *fixture) expectCondition(conditionType, reason, says string) {
	f.Helper()
	conditions := f.settle().Conditions
	if c := meta.FindStatusCondition(conditions, conditionType); c == nil || c.Reason != reason || !strings.Contains(c.Message, says) {
		f.Errorf("want %s with %s, saying %q: %+v", conditionType, reason, says, conditions)
	}
}

func (f *fixture) holdsFinalizer() bool {
	return slices.Contains(f.cluster().Finalizers, naming.FinalizerImport)
}

func TestImportFromCopyToComplete(t *testing.T) {
	f := copying(t)
	f.expectCondition(v1alpha1.ConditionProgressing, v1alpha1.ReasonImporting, "Copying: 40%")
	if told := f.config().Import; !f.holdsFinalizer() || !told.MayCreateSlots || !slices.Equal(told.Slots, importSlots) || told.Server.Port != 5432 {
		t.Errorf("agents are told %+v, and the finalizers are %q", told, f.cluster().Finalizers)
	}

	f = following(t)
	f.expectCondition(v1alpha1.ConditionAvailable, v1alpha1.ReasonImporting, "admits no clients")
	f.expectCondition(v1alpha1.ConditionReady, v1alpha1.ReasonImporting, "howdah cutover shop -n ns")
	f.expectSameStatusAfterRestart()
	if got := f.cluster().Status.Bootstrap; got.Method != v1alpha1.BootstrapImport || !slices.Equal(got.Import.Slots, importSlots) {
		t.Errorf("a primary that does not name the slots has not dropped them, and status is %+v", got.Import)
	}
	f.sayOfImport(agentapi.ImportReport{
		Phase: agentapi.ImportFollowing, Problem: &consensus.Problem{Reason: agentapi.ReasonSourceSchemaChanged, Message: "new table t"},
	})
	f.expectCondition(v1alpha1.ConditionDegraded, string(agentapi.ReasonSourceSchemaChanged), "new table t")

	f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Bootstrap.Import.Follow = false })
	unreachable := &consensus.Problem{Reason: agentapi.ReasonSourceUnreachable, Message: "it is down"}
	f.sayOfImport(agentapi.ImportReport{Phase: agentapi.ImportComplete, Message: "Equal", Problem: unreachable})
	f.expectCondition(v1alpha1.ConditionAvailable, v1alpha1.ReasonPrimaryWritable, "")
	f.expectCondition(v1alpha1.ConditionDegraded, v1alpha1.ReasonImportSlotsLeft, naming.ImportSlotPrefix("shop-uid"))
	if told := f.config().Import; !told.Complete || told.Follow || !f.holdsFinalizer() {
		t.Errorf("with a slot left, agents are told %+v", told)
	}

	f.takeEvents()
	f.sayOfImport(agentapi.ImportReport{Phase: agentapi.ImportComplete, DroppedSlots: importSlots})
	f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Bootstrap.Import.Follow = true }) // as a GitOps tool would
	f.remove(f.secrets(), "old")
	f.expectCondition(v1alpha1.ConditionReady, v1alpha1.ReasonAsExpected, "")
	status := f.cluster().Status
	if got := status.Bootstrap.Import; f.config().Import != nil || f.holdsFinalizer() || got.Message != "Equal" || status.Phase != v1alpha1.PhaseRunning {
		t.Errorf("at the end, status is %+v, and agents are told %+v", got, f.config().Import)
	}
}

func TestNoEditLetsClientsIntoAnUnfinishedImport(t *testing.T) {
	for name, change := range map[string]func(*v1alpha1.PGCluster){
		"removed": func(c *v1alpha1.PGCluster) { c.Spec.Bootstrap.Import = nil },
		"restore": func(c *v1alpha1.PGCluster) {
			c.Spec.Bootstrap.Restore = &v1alpha1.Restore{Source: v1alpha1.RestoreSource{ClusterRef: &v1alpha1.LocalReference{Name: "other"}}}
		},
	} {
		f := following(t)
		f.editCluster(change)
		f.settle()
		if told := f.config().Import; told == nil || told.Complete || !told.Follow || told.Server == nil || !f.holdsFinalizer() {
			t.Errorf("%s: agents are told %+v", name, told)
		}
	}
}

func TestDeletionWaitsForAnImportsSlots(t *testing.T) {
	for name, start := range map[string]func(*testing.T) *fixture{"copying": copying, "following": following} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			f.editCluster(func(c *v1alpha1.PGCluster) { c.DeletionTimestamp = new(metav1.NewTime(f.time.Now())) })
			f.expectCondition(v1alpha1.ConditionProgressing, v1alpha1.ReasonImportSlotsLeft, "The deletion waits")
			if told := f.config().Import; !told.Abandon || told.MayCreateSlots || told.Server == nil {
				t.Errorf("agents are told %+v", told)
			}
			f.sayOfImport(agentapi.ImportReport{Problem: &consensus.Problem{Reason: agentapi.ReasonSourceUnreachable, Message: "it is down"}})
			f.expectCondition(v1alpha1.ConditionDegraded, v1alpha1.ReasonImportSlotsLeft, "pg_drop_replication_slot")
			if events := fmt.Sprint(f.takeEvents()); !f.holdsFinalizer() || !strings.Contains(events, "Warning "+v1alpha1.ReasonImportSlotsLeft) {
				t.Errorf("the finalizers are %q, and the events %s", f.cluster().Finalizers, events)
			}
			if f.sayOfImport(agentapi.ImportReport{DroppedSlots: importSlots}); f.holdsFinalizer() {
				t.Error("the slots are gone, and the finalizer is not")
			}
		})
	}
}

func TestDeletionPassesOnACorrectedSecret(t *testing.T) {
	f := following(t)
	f.editCluster(func(c *v1alpha1.PGCluster) { c.DeletionTimestamp = new(metav1.NewTime(f.time.Now())) })
	f.settle()
	expect := func(when string) {
		t.Helper()
		f.perCluster.Forget(shopKey)
		f.settle()
		if given := string(read(f, f.secrets(), "shop.backup").Data[naming.KeyRepositories]); !strings.Contains(given, `"password":"corrected"`) {
			t.Errorf("%s, agents are given %s", when, given)
		}
	}
	edit(f, f.secrets(), "old", func(s *corev1.Secret) { s.Data["password"] = []byte("corrected") })
	expect("after an edit")
	f.remove(f.secrets(), "old")
	expect("once the Secret is gone")
}

func TestHibernationOfAnImportIsAProblem(t *testing.T) {
	f := following(t)
	f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Hibernated = true })
	f.expectCondition(v1alpha1.ConditionDegraded, v1alpha1.ReasonImporting, importSlots[0])
}

func TestMajorUpgradeWaitsForAnImport(t *testing.T) {
	f := following(t)
	f.setVersion(18)
	f.expectUpgrade(v1alpha1.UpgradeChecking)
	f.endCheck(agentapi.UpgradeCheckResult{Passed: true})
	f.expectUpgrade(v1alpha1.UpgradePreparing)
	f.expectUpgrade(v1alpha1.UpgradePreparing)
	f.comeBack(m0)
	f.sayOfImport(agentapi.ImportReport{Phase: agentapi.ImportFollowing, CaughtUp: true})
	f.expectUpgrade(v1alpha1.UpgradePreparing)
	f.sayOfImport(agentapi.ImportReport{Phase: agentapi.ImportComplete, DroppedSlots: importSlots})
	f.expectUpgrade(v1alpha1.UpgradeUpgrading)
}
