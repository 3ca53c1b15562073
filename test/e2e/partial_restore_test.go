//go:build lab

package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

// TestRecipesForPartOfACluster runs the recipes for a dropped table and for one tenant, while a client writes.
func TestRecipesForPartOfACluster(t *testing.T) {
	t.Parallel()
	lab := harness.Open(t)
	c := lab.Prepare(harness.Members(2), harness.WithBackups, harness.AdmitAll)
	c.GrantRepository()
	c.Apply()
	tenant := lab.NewSpace("team").ApplyTenant("checkout", v1alpha1.PGDatabaseSpec{ClusterRef: c.Reference()})
	for _, line := range []string{
		"create role team --verb=get,create --resource=pgdatabases,pgrestores", "create rolebinding team --role=team --user=team",
	} {
		_, err := tenant.Kubectl(c.Context(), "", strings.Fields(line)...)
		c.Must(err)
	}
	awaitBackedUp(c)
	tenant.AwaitReady()
	writer := c.StartWriter(c.URI())
	now := func() string { return c.SQL(c.Primary().Name, "SELECT clock_timestamp()") }

	t.Log("A dropped table")
	writeNumbers(c, 1, 100)
	before := now()
	c.SQL(c.Primary().Name, "DROP TABLE numbers")
	_, err := c.Howdah(c.Context(), "restore", "--database", "app", "--table", "public.numbers", "--time", before, "--replace")
	c.Must(err)
	expectNumbers(c, 100)

	t.Log("One tenant, with permissions in its own namespace alone")
	uri := tenant.Credentials("uri")
	wantAnswer(t, uri, "CREATE TABLE carts AS SELECT generate_series(1, 10); SELECT count(*) FROM carts", "10")
	before = now()
	wantAnswer(t, uri, "DELETE FROM carts; SELECT count(*) FROM carts", "0")
	asTeam := func(args ...string) string {
		out, err := harness.Run(c.Context(), "", slices.Concat([]string{c.Program()}, args, []string{"--as-user=team", "--kubeconfig", lab.Kubeconfig()})...)
		c.Must(err)
		return out
	}
	out := asTeam("restore", "checkout", "-n", tenant.Namespace, "--time", before, "--replace")
	wantAnswer(t, uri, "SELECT count(*) FROM carts", "10")
	undo := regexp.MustCompile(`To undo this: howdah (.*)`).FindStringSubmatch(out)
	c.Must(harness.Expect(undo != nil, "the command printed:\n%s", out))
	asTeam(strings.Fields(undo[1])...)
	wantAnswer(t, uri, "SELECT count(*) FROM carts", "0")
	tenant.AwaitReady()

	c.Await("the scratch pods and volumes to go", func() error {
		left := kubectl(c, "get", "pods,persistentvolumeclaims", "-o", "name")
		return harness.Expect(!strings.Contains(left, "-restore-"), "there are:\n%s", left)
	})
	writer.AwaitCommit()
	writer.Stop()
	writer.Verify()
	c.AwaitHealthy()
}
