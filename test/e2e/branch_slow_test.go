//go:build lab && slow

package e2e

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

func TestBranchWithoutCloningStorage(t *testing.T) {
	t.Parallel()
	lab := harness.Open(t)
	source, branch := lab.Prepare(harness.Members(1), harness.WithBackups, harness.AdmitBranches), lab.Prepare()
	source.GrantRepository()
	source.Apply()
	awaitBackedUp(source)
	writeNumbers(source, 1, 100)
	u := newUser(t, source)

	u.run(0, "howdah branch shop --name pr-1", "by a restore of its backups", "does not support clone")
	equal(source, "the branch's rows", source.SQL("pr-1-main-0", "SELECT count(*) FROM numbers"), "100")
	kubectl(source, "delete", "pgcluster", "pr-1")

	u.run(0, "echo 'DELETE FROM numbers WHERE n > 20' > trim.sql; howdah restore shop --sql trim.sql | kubectl apply -f -")
	u.await(0, "kubectl wait --for=condition=Ready pgcluster/shop-restored")
	rows := source.SQL("shop-restored-main-0", "SELECT count(*) FILTER (WHERE n > 20) FROM numbers")
	equal(source, "the restored rows that the SQL deletes", rows, "0")
	kubectl(source, "delete", "pgcluster", "shop-restored")

	command := "howdah branch shop --name shop --to-namespace " + branch.Namespace
	u.run(1, "echo 'TRUNCATE numbrs' > mask.sql; "+command+" --sql mask.sql", `spec.branch: sql\[0\] fails`, `sql\[0\] is mask.sql`)
	u.run(0, "howdah logs shop --level error -n "+branch.Namespace, `"numbrs" does not exist`)
	branch.AwaitCondition(v1alpha1.ConditionAvailable, metav1.ConditionFalse)
	mergeSpec(branch, "branch: {sql: ['DELETE FROM numbers WHERE n > 10']}")
	expectBranch(branch, source, v1alpha1.BranchBaseBackup, "has no VolumeSnapshots")
	expectNumbers(branch, 10)
	awaitOnlyItsOwn(source)
}

func TestBranchInAnotherNamespaceOutgrowsItsClone(t *testing.T) {
	t.Parallel()
	lab := harness.Open(t)
	source, branch := lab.Create(harness.Members(1), harness.OnCloningStorage, harness.AdmitBranches), lab.Prepare()
	writeNumbers(source, 1, 100)
	u := newUser(t, source)
	u.run(0, "howdah branch shop --name shop --to-namespace "+branch.Namespace+" --dry-run | sed 's/ size: .*/ size: 3Gi/' | kubectl apply -f -")
	expectBranch(branch, source, v1alpha1.BranchVolumeClone, "")
	expectNumbers(branch, 100)
	u.await(0, "kubectl get pvc data-shop-main-0 --output=jsonpath={.status.capacity.storage} -n "+branch.Namespace, "^3Gi$")
	awaitOnlyItsOwn(source)
}

func TestBranchesTakeTurnsAtMasking(t *testing.T) {
	t.Parallel()
	lab := harness.Open(t)
	source, staging := lab.Create(harness.Members(1), harness.OnCloningStorage, harness.AdmitBranches), lab.Prepare()
	addCustomer(source)
	mergeSpec(source, "branching: {masking: [{database: app, sql: [UPDATE customers SET email = id]}]}")
	u := newUser(t, source)
	u.run(0, "for name in a b c; do howdah branch shop --name $name --wait=false --to-namespace "+staging.Namespace+" || exit; done")
	source.AwaitWithin(3*harness.Patience, "three branches", func() error {
		masked := kubectl(source, "get", "pgclusters", "--selector=howdah.dev/interim-copy-of=shop", "--output=name")
		source.Must(harness.Expect(len(strings.Fields(masked)) <= 2, "there are:\n%s", masked))
		phases := kubectl(staging, "get", "pgclusters", "--output=jsonpath={.items[*].status.branch.phase}")
		return harness.Expect(phases == "Complete Complete Complete", "their phases are %s", phases)
	})
	equal(staging, "the email", staging.SQL("c-main-0", "SELECT email FROM customers"), "1")
	awaitOnlyItsOwn(source)
}
