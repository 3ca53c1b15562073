//go:build lab

package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/test/framework/harness"
)

func TestRecipeADroppedTable(t *testing.T) {
	t.Parallel()
	steps := recipeSteps(t, "A dropped table", 2)
	c := harness.Open(t).Prepare(harness.Members(2), harness.WithBackups)
	c.GrantRepository()
	c.Apply()
	awaitBackedUp(c)
	u, primary, writer := newUser(t, c), c.Primary().Name, c.StartWriter(c.URI())
	c.SQL(primary, "SET ROLE app; CREATE TABLE invoices (id serial PRIMARY KEY); INSERT INTO invoices SELECT FROM generate_series(1, 100)")
	c.SQL(primary, "DROP TABLE invoices")

	const drop = `(?m)^(\S+) .*DROP TABLE public.invoices`
	out, err := u.try(0, steps[0], drop)
	c.Must(err)
	id := regexp.MustCompile(drop).FindStringSubmatch(out)[1]
	u.run(1, "howdah restore shop --replace --before "+id, "all of its databases", "nothing was changed")
	u.run(0, "howdah restore shop --replace --dry-run --before "+id, "^kind: PGCluster", "^Nothing was changed")
	u.run(0, "ID="+id+"\n"+steps[1], "Table public.invoices of database app is restored")
	wantAnswer(t, c.URI(), "INSERT INTO invoices DEFAULT VALUES; SELECT count(*) FROM invoices", "101")

	c.Await("the scratch pod and volume to go", func() error {
		left := kubectl(c, "get", "pods,persistentvolumeclaims", "-o", "name")
		return harness.Expect(!strings.Contains(left, "-restore-"), "there are:\n%s", left)
	})
	writer.AwaitCommit()
	writer.Stop()
	writer.Verify()
	c.AwaitHealthy()
}
