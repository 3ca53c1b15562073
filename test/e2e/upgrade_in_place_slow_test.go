//go:build lab && slow

package e2e

import (
	"fmt"
	"testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

// TestUpgradeInPlace checks that no standby is cloned, and that one which was linked can take over.
func TestUpgradeInPlace(t *testing.T) {
	harness.Open(t).LoadImage("postgres-15")
	for _, members := range []int32{2, 3} {
		t.Run(fmt.Sprint(members), func(t *testing.T) {
			t.Parallel()
			c := harness.Open(t).Create(harness.Version15, harness.Members(members))
			c.Edit(`{"durability": "Required"}`)
			c.AwaitHealthy()
			const location = "/var/lib/howdah/fast"
			for _, pod := range c.Pods() {
				_, err := c.Kubectl(c.Context(), "", "exec", pod.Name, "--container="+harness.Container, "--", "mkdir", location)
				c.Must(err)
			}
			c.SQL(c.Primary().Name, `CREATE TABLESPACE fast LOCATION '`+location+`';
				CREATE TABLE kept TABLESPACE fast AS SELECT generate_series(1, 10000) n;
				CREATE UNLOGGED TABLE scratch AS SELECT 1 n`)
			c.AwaitSameData("kept")
			before, w := c.Inodes("kept"), c.StartWriter(c.URI())

			c.RaiseVersion()
			c.AwaitUpgrade(v1alpha1.UpgradeCompleted)
			for pod, inode := range c.Inodes("kept") {
				equal(c, "the table's file on "+pod, inode, before[pod])
			}
			c.Switchover()
			c.AwaitHealthy()
			equal(c, "rows", c.SQL(c.Primary().Name, `INSERT INTO scratch VALUES (2); INSERT INTO kept SELECT n FROM scratch;
				SELECT count(*) FROM kept`), "10001")
			w.AwaitCommit()
			w.Stop()
			w.Verify()
			c.AwaitSameData("kept", harness.Ledger)
		})
	}
}
