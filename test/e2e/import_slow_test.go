//go:build lab && slow

package e2e

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

const leftAtSource = "SELECT (SELECT count(*) FROM pg_publication) + count(*) FROM pg_replication_slots WHERE slot_type = 'logical'"

// startImport applies a cluster of PostgreSQL 18 that follows another, as a role that is no superuser there.
func startImport(lab *harness.Lab, source *harness.Cluster, options ...harness.Option) *harness.Cluster {
	lab.Helper()
	password := rand.Text()
	source.SQL(source.Primary().Name, "CREATE ROLE mover LOGIN REPLICATION IN ROLE app PASSWORD '"+password+"'")
	c := lab.Prepare(append(options, harness.Version(18))...)
	c.Manifest.Spec.Bootstrap.Import = &v1alpha1.Import{
		Server: v1alpha1.ImportServer{Host: harness.Name + "." + source.Namespace + ".svc", SecretName: "old"}, Follow: true,
	}
	kubectl(c, "create", "secret", "generic", "old", "--from-literal=username=mover", "--from-literal=password="+password)
	c.Apply()
	return c
}

// awaitImport waits until the cluster is whole, and keeps up with its source.
func awaitImport(c *harness.Cluster, afterTerm int64) {
	c.Helper()
	c.AwaitStatus("an import that keeps up", func(s v1alpha1.PGClusterStatus) error {
		if s.Bootstrap == nil || s.Bootstrap.Import == nil {
			return fmt.Errorf("status.bootstrap is %+v", s.Bootstrap)
		}
		i := s.Bootstrap.Import
		return harness.Expect(i.Phase == v1alpha1.ImportFollowing && i.CaughtUp && len(i.Slots) == 1 && s.Term > afterTerm &&
			s.ReadyMembers == c.Manifest.Spec.Members, "%d members are ready in term %d, and the import is %+v", s.ReadyMembers, s.Term, i)
	})
}

func TestImportFrom15To18UnderLoad(t *testing.T) {
	t.Parallel()
	lab := harness.Open(t)
	lab.LoadImage("postgres-15")
	source := lab.Create(harness.Version15, harness.Members(1))
	old := source.Primary().Name
	w := lab.StartWriter(source.URI())
	source.SQL(old, "SET ROLE app; CREATE TABLE keyless (n serial); INSERT INTO keyless DEFAULT VALUES")

	c := startImport(lab, source)
	awaitSaid(c, "ImportRefused", "public.keyless in app")
	equal(c, "slots and publications after a refusal", source.SQL(old, leftAtSource), "0")
	source.SQL(old, "ALTER TABLE keyless ADD PRIMARY KEY (n)")
	awaitImport(c, 0)
	_, err := harness.Query(c.Context(), c.Config(c.URI()), "SELECT")
	c.Must(harness.Expect(err != nil && strings.Contains(err.Error(), "57P03"), "a client of the primary is told %v", err))

	t.Log("Losing the primary, with its volume")
	before := c.Record()
	c.Inject(c.WipeVolume(c.Primary()))
	awaitImport(c, before.Term)

	t.Log("DDL at the source")
	source.SQL(old, "CREATE TABLE late (n int)")
	awaitSaid(c, "SourceSchemaChanged", "public.late")
	source.SQL(old, "DROP TABLE late; INSERT INTO keyless DEFAULT VALUES")
	awaitImport(c, 0)

	t.Log("The end")
	c.Edit(`{"bootstrap": {"import": {"follow": false}}}`)
	awaitSaid(c, v1alpha1.ReasonImporting, "Make it read-only")
	w.Stop()
	source.SQL(old, databaseReadOnly)
	stopped := time.Now()
	next := c.AwaitQuery(c.Config(c.URI()), "INSERT INTO keyless DEFAULT VALUES RETURNING n")
	t.Logf("From the source's last write to the first commit: %v", time.Since(stopped).Round(100*time.Millisecond))
	equal(c, "the sequence's next value", next[0][0], "3")
	stored := map[int64]bool{}
	for _, row := range c.AwaitQuery(c.Config(c.URI()), "SELECT n FROM ledger") {
		n, err := strconv.ParseInt(row[0], 10, 64)
		c.Must(err)
		stored[n] = true
	}
	equal(c, fmt.Sprint("rows lost, of ", len(stored)), len(harness.Missing(w.Attempts(), stored)), 0)
	const everyRow = "SELECT count(*) || ' ' || md5(string_agg(l::text, ' ' ORDER BY writer, n)) FROM ledger l"
	equal(c, "the rows", c.SQL(c.Primary().Name, everyRow), source.SQL(old, everyRow))

	status := c.AwaitHealthy()
	equal(c, "the phase", status.Bootstrap.Import.Phase, v1alpha1.ImportComplete)
	equal(c, "slots and publications at the end", source.SQL(old, leftAtSource), "0")
	source.Remove()
	c.Edit(`{"bootstrap": null}`)
	c.Switchover()
	c.AwaitHealthy()
	c.AwaitSameData(harness.Ledger)
}

func TestDeletingAnImportDropsItsSlots(t *testing.T) {
	t.Parallel()
	lab := harness.Open(t)
	source := lab.Create(harness.Members(1))
	c := startImport(lab, source, harness.Members(1))
	awaitImport(c, 0)
	equal(c, "slots and publications", source.SQL(source.Primary().Name, leftAtSource), "2")
	kubectl(c, "delete", "pgcluster", harness.Name, "--timeout=2m")
	equal(c, "slots and publications after the deletion", source.SQL(source.Primary().Name, leftAtSource), "0")
}
