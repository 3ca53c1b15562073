//go:build slow

package agent

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

func TestRestoreToJustBeforeEachEventOfTheHistory(t *testing.T) {
	config := testConfig(2)
	config.MajorVersion = 17
	source, b := newCluster(t, config), newBucket(t)
	repository := b.repository(true)
	source.setBackup(agentapi.Backup{Repository: &repository, RetentionDays: 1}, b.credentials())
	source.start()
	p := source.settled()
	admin := p.superuser()
	source.sql(admin, "CREATE DATABASE orders")
	source.sql(p.superuserIn("orders"), "CREATE TABLE invoices AS SELECT 7 AS n")
	source.sql(admin, "CREATE TABLE prices AS SELECT generate_series(1, 200) AS n; CREATE TABLE too_early ()")
	source.sql(admin, "DROP TABLE too_early")
	p.backUp("first", agentapi.BackupFull)

	source.write(admin)
	source.sql(admin, "UPDATE prices SET n = 0")
	source.write(admin)
	term := source.record().Term
	eventually(t, func() error {
		_, err := p.client().Switchover(t.Context(), agentapi.SwitchoverRequest{Term: term})
		return err
	})
	source.awaitTerm(term + 1)
	p = source.settled()
	admin = p.superuser()
	source.sql(admin, "DROP TABLE prices")
	source.write(admin)
	source.sql(admin, "DROP DATABASE orders WITH (FORCE)")
	source.write(admin)
	p.flush()

	archive, standby := archiveID(source.record()), source.others(p)[0]
	query := agentapi.HistoryQuery{Archive: archive, Current: true, Since: time.Now().Add(-time.Hour), Limit: 50}
	answers := standby.askArchive(agentapi.ArchiveQuery{History: &query})
	history := answers[len(answers)-1].History
	var found []string
	for _, e := range history.Events {
		found = append(found, fmt.Sprint(e.Database, e.Changes, e.Partial))
	}
	want := []string{"app[{Update public prices  200}] false", "app[{DropTable public prices  0}] false", "orders[{DropDatabase    0}] false"}
	if !slices.Equal(found, want) || len(history.Warnings) > 0 || len(history.Periods) != 1 || history.Periods[0].To.Before(history.Events[2].Time) {
		t.Fatalf("got %q in %+v", found, history)
	}

	// The operator gets the same for a tenant.
	ofOrders := query
	ofOrders.Database = "orders"
	excerpt, err := standby.client().ReadArchive(t.Context(), agentapi.ArchiveQuery{History: &ofOrders})
	if err != nil || len(excerpt.History.Events) != 1 || excerpt.History.Events[0].ID != history.Events[2].ID {
		t.Errorf("the agent answers %+v, and %v", excerpt.History, err)
	}
	ofOrders.Database = "Orders"
	_, err = standby.readArchive(agentapi.ArchiveQuery{History: &ofOrders})
	wantError(t, err, `no database "Orders", now or in this period. These exist, or did: app, orders, postgres`)
	_, err = standby.client().ReadArchive(t.Context(), agentapi.ArchiveQuery{Download: "any"})
	wantError(t, err, "must have history or dumps")

	for _, key := range b.keys("/" + archive + "/") {
		b.with(func() { b.objects[strings.Replace(key, archive, "1-earlier", 1)] = b.objects[key] })
	}
	answers = standby.askArchive(agentapi.ArchiveQuery{History: &query})
	if others := answers[len(answers)-1].History.OtherArchives; !slices.Equal(others, []string{"1-earlier"}) {
		t.Errorf("the other archives are %q", others)
	}
	b.with(func() {
		maps.DeleteFunc(b.objects, func(key string, _ object) bool { return strings.Contains(key, "1-earlier") })
	})

	intact := b.copyFor(t, "", "")
	segment := b.keys("/archive/", "/0000000200000000/", ".zst")[0]
	b.damage(segment)
	_, err = standby.readArchive(agentapi.ArchiveQuery{History: &query})
	wantError(t, err, "WAL segment "+filepath.Base(segment)[:24])
	query.Archive = "1-other"
	_, err = standby.readArchive(agentapi.ArchiveQuery{History: &query})
	wantError(t, err, "no backup in an archive 1-other")

	before := func(event int) agentapi.RestoreTarget {
		lsn, err := agentapi.EventLSN(history.Events[event].ID)
		must(t, err)
		return agentapi.RestoreTarget{LSN: lsn}
	}
	for name, tc := range map[string]struct {
		target                    agentapi.RestoreTarget
		rows, database, sql, want string
	}{
		"the update": {before(0), "1", "app", "SELECT sum(n) FROM prices", "20100"},
		"the table":  {before(1), "1 2", "app", "SELECT count(*) FROM prices", "200"},
		// The files of a database are removed before the commit of its DROP.
		"the database": {before(2), "1 2 3", "orders", "SELECT n FROM invoices", "7"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, restoreConfig())
			c.setBackup(agentapi.Backup{Restore: &agentapi.Restore{
				Repository: intact.repository(true), Namespace: source.namespace, Cluster: clusterName, Target: tc.target,
			}}, intact.credentials())
			c.start()
			restored := c.settled()
			c.acknowledged = strings.Fields(tc.rows)
			c.awaitRows()
			if got := c.sql(restored.superuserIn(tc.database), tc.sql); got != tc.want {
				t.Errorf("%s gives %s, want %s", tc.sql, got, tc.want)
			}
		})
	}
}
