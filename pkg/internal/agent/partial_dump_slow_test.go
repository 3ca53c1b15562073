//go:build slow

package agent

import (
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

func TestRestoringFromDumpsOfAnEarlierVersion(t *testing.T) {
	old, b := newCluster(t, testConfig(1)), newBucket(t)
	repository := b.repository(true)
	old.setBackup(agentapi.Backup{Repository: &repository}, b.credentials())
	old.start()
	source := archived{old, old.settled()}
	source.in("postgres", "CREATE ROLE reporting", "CREATE ROLE leaver", "CREATE DATABASE orders OWNER app",
		"ALTER DATABASE orders SET work_mem = '7MB'")
	source.in("orders", ordersSchema, "INSERT INTO cache VALUES (5)")
	source.as(source.ensureTenant("cart", 1, tenantExtensions...), tenantSchema, "SET ROLE NONE", "SELECT lo_from_bytea(4711, 'large')")
	old.setBackup(agentapi.Backup{Repository: &repository, Dumps: &agentapi.Dumps{
		Databases: []string{"orders", "team_cart"}, Schedule: "0 0 29 2 *", RetentionDays: 1,
	}}, b.credentials())
	source.primary.awaitBackupReport("the dumps", func(r agentapi.BackupReport) bool { return !r.Dumps.Last.IsZero() })
	source.primary.stop()

	config := testConfig(1)
	config.MajorVersion = 18
	c := makeCluster(t, config)
	b = b.copyFor(t, old.namespace, c.namespace)
	repository = b.repository(true)
	c.setBackup(agentapi.Backup{Repository: &repository, Existing: agentapi.ExistingIgnore}, b.credentials())
	c.start()
	a := archived{c, c.settled()}
	a.in("postgres", "CREATE ROLE reporting")

	orders := agentapi.PartialRestore{Database: "orders", Dump: agentapi.LatestDump, CopyName: "orders"}
	orders.Dump = a.restored(orders).Source
	a.want("orders", "SELECT sum + n FROM totals, cache", "35")
	a.want("orders", "SHOW work_mem", "7MB")
	a.want("orders", "SELECT has_table_privilege('reporting', 'invoices', 'SELECT')", "t")
	orders.Schema, orders.Table, orders.CopyName = "public", "invoices", "dumped"
	a.restored(orders)
	a.want("orders", "SELECT sum(total) FROM dumped", "30")

	login := a.ensureTenant("cart", 2)
	cart := agentapi.PartialRestore{Database: "team_cart", Tenant: "team/cart", Dump: agentapi.LatestDump, CopyName: "team_cart_old", Replace: true}
	a.refused(cart, "an earlier PGDatabase")
	cart.Tenant = ""
	a.restored(cart) // by the cluster's owner
	const read = "SELECT sum(n) || encode(lo_get(4711), 'escape') FROM items"
	if got := a.as(login, read); got != "3large" {
		t.Errorf("the tenant reads %q", got)
	}

	// A dump that is its own, a tenant restores by itself.
	login = a.ensureTenant("mail", 1, tenantExtensions...)
	a.as(login, tenantSchema, "SET ROLE NONE", "SELECT lo_from_bytea(4711, 'large')")
	c.setBackup(agentapi.Backup{Repository: &repository, Existing: agentapi.ExistingIgnore, Dumps: &agentapi.Dumps{
		Databases: []string{"team_mail"}, Schedule: "0 0 29 2 *", RetentionDays: 1,
	}}, b.credentials())
	a.primary.awaitBackupReport("a dump", func(r agentapi.BackupReport) bool { return !r.Dumps.Last.IsZero() })
	a.in("team_mail", "DROP EXTENSION pg_buffercache", "DELETE FROM items")
	mail := agentapi.PartialRestore{Database: "team_mail", Tenant: "team/mail", Dump: agentapi.LatestDump, CopyName: "team_mail_old", Replace: true}
	a.refused(mail, "pg_buffercache, which the cluster does not allow")
	mail.AllowedExtensions = tenantExtensions
	a.restored(mail)
	if got := a.as(login, read); got != "3large" {
		t.Errorf("from its own dump, the tenant reads %q", got)
	}
	mail.Dump, mail.CopyName = orders.Dump, "team_mail_x"
	a.refused(mail, "no such dump")
}
