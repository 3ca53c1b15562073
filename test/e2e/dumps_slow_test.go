//go:build lab && slow

package e2e

import (
	"testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

func TestDumpsAndADroppedDatabase(t *testing.T) {
	t.Parallel()
	c := harness.Open(t).Prepare(harness.Members(2), harness.WithBackups)
	c.GrantRepository()
	c.Apply()
	awaitBackedUp(c)
	writeNumbers(c, 1, 100)
	u := newUser(t, c)
	u.run(0, `howdah dumps shop`, `Found no dump`)

	mergeIntoSpec(c, `{"backup": {"dumps": {"databases": ["app"], "schedule": "0 0 29 2 *"}}}`)
	c.AwaitStatus("a dump", func(s v1alpha1.PGClusterStatus) error {
		return harness.Expect(s.Backup.LastDumpTime != nil, "status.backup is %+v", s.Backup)
	})
	c.Switchover()
	c.AwaitHealthy()
	u.run(0, `howdah status shop`, `The last dumps were taken`)
	u.run(0, `howdah dumps shop | awk '$3 == "app" {print $1}' | tee id | wc -l`, `^1$`)
	u.run(0, `howdah dumps shop --download "$(cat id)" > app.dump && head -c 5 app.dump`, `^PGDMP`)
	primary := c.Primary().Name
	u.run(0, `howdah psql shop -- -d postgres -c 'CREATE DATABASE copy' &&
		kubectl exec -i `+primary+` -c postgres -- pg_restore -U postgres -d copy --exit-on-error < app.dump &&
		howdah psql shop -- -d copy -Atc 'SELECT count(*) FROM numbers'`, `^100$`)

	u.run(0, `date --iso-8601=ns | tr , . > time && howdah psql shop -- -d postgres -c 'DROP DATABASE copy'`)
	u.run(0, `howdah history shop --database copy | tee history.txt`, ` copy +DROP DATABASE$`)
	u.run(1, `howdah restore shop --before "$(awk '/DROP DATABASE/ {print $1}' history.txt | sed 's/-/0-/')"`, `is no event of archive`)
	u.run(0, `howdah restore shop --before "$(awk '/DROP DATABASE/ {print $1}' history.txt)" | kubectl apply -f -`)
	u.await(0, `howdah psql shop-restored -- -d copy -Atc 'SELECT count(*) FROM numbers'`, `^100$`)
	u.run(0, `howdah restore shop --database copy --time "$(cat time)" --replace &&
		howdah psql shop -- -d copy -Atc 'SELECT count(*) FROM numbers'`, `^100$`)
	u.run(0, `howdah restore shop --database app --dump latest --as dumped &&
		howdah psql shop -- -d dumped -Atc 'SELECT count(*) FROM numbers'`, `^100$`)
}
