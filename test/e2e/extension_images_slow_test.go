//go:build lab && slow

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

func withExtensionImage(name string, major int) harness.Option {
	return func(spec *v1alpha1.PGClusterSpec) {
		spec.ExtensionImages = []v1alpha1.ExtensionImage{{Name: name, Image: fmt.Sprintf("lab.local/%s:%d", name, major)}}
	}
}

func pgvectorFor(major int) string {
	return fmt.Sprintf(`"extensionImages": [{"name": "pgvector", "image": "lab.local/pgvector:%d"}]`, major)
}

// nearest returns what the HNSW index finds on the primary, and how often it was scanned for that.
func nearest(c *harness.Cluster) string {
	c.Helper()
	return c.SQL(c.Primary().Name, `SET enable_seqscan = off; BEGIN;
		SELECT string_agg(id::text, ' ') FROM (SELECT id FROM items ORDER BY v <-> '[0.3,0.2,0.1]' LIMIT 10) found;
		SELECT pg_stat_get_xact_numscans('items_v'::regclass); COMMIT`)
}

// TestPgvectorFromAnExtensionImage runs on images that lack pgvector themselves.
func TestPgvectorFromAnExtensionImage(t *testing.T) {
	t.Parallel()
	lab := harness.Open(t)
	for _, image := range []string{"postgres-15", "pgvector-15", "pgvector-17"} {
		lab.LoadImage(image)
	}
	c := lab.Prepare(harness.Version15, harness.WithBackups)
	c.GrantRepository()
	c.Apply()
	awaitBackedUp(c)
	const available = "SELECT count(*) FROM pg_available_extensions WHERE name = 'vector'"
	equal(c, "pgvectors in the image itself", c.SQL(c.Primary().Name, available), "0")

	t.Log("An image for another major version stops the rollout at the first standby")
	before, pods := c.Record(), c.Pods()
	c.Edit(`{` + pgvectorFor(17) + `}`)
	awaitSaid(c, v1alpha1.ReasonExtensionImageUnusable, "vector.so is built for PostgreSQL 17")
	c.HoldTerm(before, harness.Patience/10)
	replaced := 0
	for _, pod := range pods {
		if c.Pod(pod.Name).UID != pod.UID {
			replaced++
		}
	}
	equal(c, "pods that were replaced", replaced, 1)

	c.Edit(`{` + pgvectorFor(15) + `}`)
	for _, pod := range pods {
		c.AwaitWithin(3*harness.Patience, "pgvector on "+pod.Name, func() error {
			count, err := c.TrySQL(pod.Name, available)
			return harness.Expect(count == "1", "it has %q: %v", count, err)
		})
	}
	c.AwaitHealthy()
	c.SQL(c.Primary().Name, `CREATE EXTENSION vector;
		CREATE TABLE items AS SELECT id, ARRAY[sin(id), cos(id * 3), sin(id * 7)]::vector(3) v FROM generate_series(1, 2000) id;
		CREATE INDEX items_v ON items USING hnsw (v vector_l2_ops)`)
	want := nearest(c)
	equal(c, "scans of the index", want[len(want)-2:], "\n1")

	before = c.Record()
	c.Inject(c.Kill(c.Primary(), harness.Postgres))
	c.AwaitSuccessor(before)
	c.AwaitHealthy()
	equal(c, "the neighbours after a failover", nearest(c), want)

	awaitArchived(c)
	restored := prepareRestore(c, v1alpha1.RestoreTarget{}, harness.Version15, withExtensionImage("pgvector", 15))
	restored.Apply()
	restored.AwaitHealthy()
	equal(c, "the neighbours after a restore", nearest(restored), want)
	restored.Remove()
	mergeIntoSpec(c, `{"backup": {"verifySchedule": "* * * * *"}}`)
	awaitDrill(c, v1alpha1.DrillPassed)
	mergeIntoSpec(c, `{"backup": {"verifySchedule": null}}`)

	t.Log("An upgrade needs an image for the new version")
	c.RaiseVersion()
	awaitSaid(c, v1alpha1.ReasonExtensionImageUnusable, "vector.so is built for PostgreSQL 15")
	c.Edit(`{` + pgvectorFor(17) + `}`)
	c.AwaitUpgrade(v1alpha1.UpgradeCompleted)
	c.AwaitHealthy()
	equal(c, "the neighbours after an upgrade", nearest(c), want)
	c.Switchover()
	equal(c, "the neighbours on a cloned member", nearest(c), want)
}

func TestPgCronRunsOnThePrimaryOnly(t *testing.T) {
	t.Parallel()
	lab := harness.Open(t)
	lab.LoadImage("pg-cron-18")
	c := lab.Create(harness.Version(18), withExtensionImage("pg-cron", 18), func(spec *v1alpha1.PGClusterSpec) {
		spec.Parameters = v1alpha1.Parameters{
			"shared_preload_libraries":    {JSON: []byte(`"pg_cron"`)},
			"cron.database_name":          {JSON: []byte(`"app"`)},
			"cron.use_background_workers": {JSON: []byte(`"on"`)},
		}
	})
	c.AwaitHealthy()
	c.SQL(c.Primary().Name, `CREATE EXTENSION pg_cron; CREATE TABLE runs (server timestamptz);
		SELECT cron.schedule('1 seconds', 'INSERT INTO runs VALUES (pg_postmaster_start_time())')`)
	expectOnThePrimaryOnly := func() {
		c.Helper()
		c.AwaitSQL(c.Primary().Name, "SELECT count(*) > 1 FROM runs WHERE server = pg_postmaster_start_time()", "t")
		primary := c.Primary().Name
		for _, pod := range c.Pods() {
			processes, err := c.Processes(pod)
			c.Must(err)
			equal(c, "pg_cron runs on "+pod.Name, slices.ContainsFunc(processes, isPgCron), pod.Name == primary)
		}
	}
	expectOnThePrimaryOnly()
	before := c.Record()
	c.Inject(c.Kill(c.Primary(), harness.Postgres))
	c.AwaitSuccessor(before)
	c.AwaitHealthy()
	expectOnThePrimaryOnly()
	equal(c, "servers that ran the job", c.SQL(c.Primary().Name, "SELECT count(DISTINCT server) FROM runs"), "2")
}

func isPgCron(p harness.Process) bool { return strings.Contains(p.Command, "pg_cron launcher") }
