//go:build lab && slow

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

// This replaces the operator and the CRDs, so it does not run in parallel with others.
func TestUpgradeFromEachRelease(t *testing.T) {
	releases, err := os.ReadFile("../../hack/releases.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(releases)) {
		version, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		t.Run(version, func(t *testing.T) { upgradeFromRelease(t, version, commit) })
	}
}

func upgradeFromRelease(t *testing.T, old, commit string) {
	lab := harness.Open(t)
	current := awaitOperator(lab, "")
	upgrade := lab.Inject(lab.InstallRelease(lab.BuildRelease(old, commit)))
	awaitOperator(lab, old)

	c := lab.Prepare(harness.WithBackups, harness.AdmitAll)
	c.Manifest.Spec.Pooler = &v1alpha1.Pooler{Replicas: 1}
	c.GrantRepository()
	c.Apply()
	tenant := lab.NewSpace("team").ApplyTenant("checkout", v1alpha1.PGDatabaseSpec{ClusterRef: c.Reference()})
	awaitBackedUp(c)
	tenant.AwaitReady()
	pooled, tenants := c.Credentials("pooler-uri"), tenant.Credentials("uri")
	wantAnswer(t, tenants, "CREATE TABLE carts AS SELECT 'kept' AS item; TABLE carts", "kept")
	writeNumbers(c, 1, 100)
	beforeUpgrade := c.SQL(c.Primary().Name, "SELECT clock_timestamp()")
	writeNumbers(c, 101, 110)
	awaitArchived(c)
	stored, err := c.Get()
	c.Must(err)
	writer, record := c.StartWriter(c.URI()), c.Record()
	serves := func(agents map[string]int) {
		t.Helper()
		awaitAgents(c, agents)
		c.AwaitHealthy()
		tenant.AwaitReady()
		writer.AwaitCommit()
		equal(c, "rows through the pooler", c.AwaitQuery(c.Config(pooled), "SELECT count(*) FROM numbers")[0][0], "110")
		equal(c, "the tenant's row", c.AwaitQuery(c.Config(tenants), "TABLE carts")[0][0], "kept")
	}

	t.Log("the new operator, with old agents")
	upgrade()
	awaitOperator(lab, current)
	serves(map[string]int{old: 3})
	c.HoldTerm(record, longEnough)
	upgraded, err := c.Get()
	c.Must(err)
	equal(c, "the pooler's mode", upgraded.Spec.Pooler.Mode, stored.Spec.Pooler.Mode)

	t.Log("failovers with agents of both versions, and a primary of each")
	c.Inject(c.DeletePod(c.Standbys()[0]))
	mixed := map[string]int{old: 2, current: 1}
	serves(mixed)
	for _, version := range []string{old, current} {
		for _, m := range c.AwaitHealthy().Members {
			if m.AgentVersion == version && c.Primary().Name != m.Name {
				c.Switchover("--to", m.Name)
				c.AwaitHealthy()
				break
			}
		}
		record = c.Record()
		thaw := c.Inject(c.Freeze(c.Primary(), harness.All))
		c.AwaitSuccessor(record)
		writer.AwaitCommit()
		thaw()
		serves(mixed)
	}

	t.Log("every member restarts")
	_, err = c.Howdah(t.Context(), "restart", "--wait=false")
	c.Must(err)
	serves(map[string]int{current: 3})
	writer.Stop()
	writer.Verify()
	c.AwaitSameData(harness.Ledger, "numbers")

	t.Log("the release's backup is restored")
	restored := prepareRestore(c, v1alpha1.RestoreTarget{Time: beforeUpgrade})
	restored.Apply()
	restored.AwaitHealthy()
	expectNumbers(restored, 100)
}
