//go:build lab && slow

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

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
		kubectl create role team --verb=get,list,create --resource=pgdatabases,pgrestores && kubectl create rolebinding team --role=team --user=team`)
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

	u.run(0, fmt.Sprintf("%sTIME=%q\n%s", asTeam, before, steps[0]), `is kept as \S+_checkout_damaged`, "^To undo this.* --as-user team ")
	awaitCarts("10")
	u.run(1, fmt.Sprintf("%sTIME=%q\n%s", asTeam, before, steps[0]), "^To undo this", "nothing was changed now")
	u.run(2, asTeam+"howdah restore checkout --database app", "is a tenant")
	u.run(0, asTeam+steps[1], "is replaced")
	awaitCarts("0")
	tenant.AwaitReady()
}

// gatedTable cannot be loaded by a restore for as long as there is a role named gate.
const gatedTable = `SET ROLE app;
	CREATE FUNCTION passes() RETURNS bool LANGUAGE plpgsql AS $$BEGIN
		WHILE current_setting('application_name') ~ '^howdah_restore' AND EXISTS (SELECT FROM pg_roles WHERE rolname = 'gate') LOOP
			PERFORM pg_sleep(0.2);
		END LOOP;
		RETURN true; END$$;
	CREATE TABLE gated (n int CHECK (passes())) TABLESPACE cold; INSERT INTO gated VALUES (7)`

// TestPartialRestoreThatIsDisturbed stops the operator, so it runs alone.
func TestPartialRestoreThatIsDisturbed(t *testing.T) {
	c := harness.Open(t).Prepare(harness.Members(2), harness.WithBackups, func(spec *v1alpha1.PGClusterSpec) {
		spec.Storage.WAL = &v1alpha1.WALStorage{Size: resource.MustParse("1Gi")}
	})
	c.GrantRepository()
	c.Apply()
	awaitBackedUp(c)
	u := newUser(t, c)
	sql := func(statement string) string { return c.SQL(c.Primary().Name, statement) }
	shell(c, c.Primary().Name, "mkdir /var/lib/howdah/cold")
	sql("CREATE TABLESPACE cold OWNER app LOCATION '/var/lib/howdah/cold'")
	sql("CREATE ROLE gate; " + gatedTable)
	u.run(0, "howdah backup shop")
	before := sql("SELECT clock_timestamp()")
	sql("DELETE FROM gated")

	start := func(name string) {
		u.run(0, fmt.Sprintf("howdah restore shop --database app --time %q --replace --as old --name %s --dry-run | kubectl apply -f -", before, name))
		u.await(0, "kubectl get pgrestore "+name, "Running +Loading")
		c.Await("the load to reach the gate", func() error {
			return harness.Expect(sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == "1", "it has not")
		})
	}
	awaitNothingLeft := func() {
		c.Await("the restore's pod, volume, database and role to go", func() error {
			left := kubectl(c, "get", "pods,persistentvolumeclaims", "-o", "name") +
				sql("SELECT datname FROM pg_database UNION SELECT rolname FROM pg_roles")
			return harness.Expect(!strings.Contains(left, "-restore-") && !strings.Contains(left, "howdah_restore_"), "there are:\n%s", left)
		})
	}

	t.Log("cancelled while it loads")
	start("cancelled")
	u.run(0, "kubectl delete pgrestore cancelled")
	awaitNothingLeft()
	wantAnswer(t, c.URI(), "SELECT count(*) FROM gated", "0")

	t.Log("a switchover while it loads")
	start("undo")
	u.run(0, fmt.Sprintf("howdah restore shop --database app --time %q --replace --as old --no-wait", before), "^PGRestore undo is doing this already")
	c.Switchover()
	sql("DROP ROLE gate")
	u.await(0, "kubectl get pgrestore undo -o jsonpath='{.status.phase} {.status.attempts} {.status.copyName}'", "^Completed 2 old$")
	awaitNothingLeft()
	wantAnswer(t, c.URI(), "TABLE gated", "7")
	c.AwaitHealthy()

	t.Log("no operator from the load until the end")
	sql("CREATE ROLE gate; DELETE FROM gated")
	sql("DROP DATABASE old")
	start("unattended")
	resume := c.Inject(c.StopOperator())
	sql("DROP ROLE gate")
	c.Await("the replacement", func() error {
		got, err := tenantQuery(c.Context(), c.URI(), "TABLE gated")
		return harness.Expect(got == "7", "the table has %q, and the error is %v", got, err)
	})
	resume()
	u.await(0, "kubectl get pgrestore unattended -o jsonpath='{.status.phase} {.status.attempts} {.status.copyName}'", "^Completed 1 old$")
	awaitNothingLeft()

	t.Log("too little space")
	sql("CREATE TABLE ballast AS SELECT repeat('x', 1000) FROM generate_series(1, 150000)")
	shell(c, c.Primary().Name, `cd /var/lib/howdah; fallocate -l $(($(df -B1M --output=avail . | tail -1) - 200))M filler`)
	u.run(1, "howdah restore shop --database app --name large", "Nothing was restored: it takes about 1.. MiB", "raise the cluster's spec.storage.size")
	u.run(0, "kubectl get pgrestore large -o jsonpath='{.status.phase} [{.status.attempts}]'", `^Failed \[\]$`)
}
