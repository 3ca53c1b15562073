//go:build lab

package e2e

import (
	"testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

func TestATeamReadsItsHistoryAndItsDumps(t *testing.T) {
	t.Parallel()
	lab := harness.Open(t)
	c := lab.Prepare(harness.Members(2), harness.WithBackups, harness.AdmitAll)
	c.GrantRepository()
	c.Apply()
	tenant := lab.NewSpace("team").ApplyTenant("checkout", v1alpha1.PGDatabaseSpec{ClusterRef: c.Reference()})
	awaitBackedUp(c)
	tenant.AwaitReady()
	mergeIntoSpec(c, `{"backup": {"dumps": {"databases": ["app", "`+tenant.Credentials("dbname")+`"]}}}`)
	c.SQL(c.Primary().Name, "CREATE TABLE of_another (); COMMIT; DROP TABLE of_another")
	wantAnswer(t, tenant.Credentials("uri"), "CREATE TABLE carts AS SELECT 7 AS n", "")
	wantAnswer(t, tenant.Credentials("uri"), "DROP TABLE carts", "")
	c.AwaitStatus("both dumps", func(s v1alpha1.PGClusterStatus) error {
		return harness.Expect(s.Backup.LastDumpTime != nil, "status.backup is %+v", s.Backup)
	})

	u := newUser(t, c)
	u.run(0, "kubectl config set-context --current --namespace "+tenant.Namespace+` &&
		kubectl create role team --verb=get,patch --resource=pgdatabases && kubectl create rolebinding team --role=team --user=team`)
	u.run(0, `howdah history checkout --as=team | tee history.txt && ! grep of_another history.txt`, `DROP TABLE public.carts$`)
	u.run(0, `howdah dumps checkout --as=team | tee dumps.txt && ! grep ' app ' dumps.txt`, `_checkout"? `)
	u.run(3, `howdah history checkout --as=team -n default`, `give its namespace with -n`)
	const id = `"$(awk '/DROP TABLE/ {print $1}' history.txt)"`
	u.run(1, `howdah restore checkout --table carts --replace --as-user=team --before 1`+id, `^Error: --before \S+ The ID is no event of PGCluster`)
	u.run(0, `kubectl create role restores --verb=create,get --resource=pgrestores && kubectl create rolebinding restores --role=restores --user=team`)
	u.run(0, `howdah restore checkout --table carts --replace --as-user=team --before `+id)
	wantAnswer(t, tenant.Credentials("uri"), "SELECT n::text FROM carts", "7")
	u.await(0, `kubectl get pgdatabase checkout -o yaml > tenant.yaml && ! grep howdah.dev/archive- tenant.yaml`)
}
