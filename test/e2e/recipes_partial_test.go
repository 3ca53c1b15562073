//go:build lab

package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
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
	u.run(0, "ID="+regexp.MustCompile(drop).FindStringSubmatch(out)[1]+"\n"+steps[1], "Table public.invoices of database app is restored")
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

func TestRecipeOneTenant(t *testing.T) {
	t.Parallel()
	steps := recipeSteps(t, "One tenant", 2)
	lab := harness.Open(t)
	c := lab.Prepare(harness.Members(2), harness.WithBackups, harness.AdmitAll)
	c.GrantRepository()
	c.Apply()
	tenant := lab.NewSpace("team").ApplyTenant("checkout", v1alpha1.PGDatabaseSpec{
		ClusterRef: c.Reference(), Pooler: &v1alpha1.Pooler{Replicas: 1},
	})
	awaitBackedUp(c)
	tenant.AwaitReady()
	// From here on the user is the team, with permissions in its own namespace alone.
	u := newUser(t, c)
	u.run(0, "kubectl config set-context --current --namespace "+tenant.Namespace+` &&
		kubectl create role team --verb=get,create --resource=pgdatabases,pgrestores && kubectl create rolebinding team --role=team --user=team`)
	const asTeam = `howdah() { command howdah "$@" --as-user=team; }` + "\n"

	uri := tenant.Credentials("uri")
	awaitCarts := func(want string) {
		c.Await("the pooler to connect again", func() error {
			got, err := tenantQuery(c.Context(), uri, "SELECT count(*) FROM carts")
			return harness.Expect(got == want, "there are %q carts, and the error is %v", got, err)
		})
	}
	wantAnswer(t, uri, "CREATE TABLE carts AS SELECT generate_series(1, 10)", "")
	before := c.SQL(c.Primary().Name, "SELECT clock_timestamp()")
	wantAnswer(t, uri, "DELETE FROM carts", "")

	u.run(0, fmt.Sprintf("%sTIME=%q\n%s", asTeam, before, steps[0]), `is kept as \S+_checkout_damaged`, "^To undo this")
	awaitCarts("10")
	u.run(0, asTeam+steps[1], "is replaced")
	awaitCarts("0")
	tenant.AwaitReady()
}
