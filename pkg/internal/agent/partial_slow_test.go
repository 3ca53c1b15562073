//go:build slow

package agent

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

func TestRestoringADatabaseThatTheBackupLacksOrNamesOtherwise(t *testing.T) {
	a, orders := withDamagedOrders(t, 1)
	a.in("postgres", "ALTER DATABASE orders RENAME TO sales", "CREATE DATABASE young")
	a.in("young", "CREATE TABLE t AS SELECT 7")
	a.in("postgres", "CREATE DATABASE twin TEMPLATE sales STRATEGY FILE_COPY")
	target := a.now()
	a.in("postgres", "DROP DATABASE young WITH (FORCE)")
	a.restored(agentapi.PartialRestore{Database: "sales", Target: target, CopyName: "sales_before"})
	a.want("sales_before", querySum, "0")
	a.restored(agentapi.PartialRestore{Database: "twin", Target: target, CopyName: "twin_before"})
	a.want("twin_before", querySum, "0")
	if result := a.restored(agentapi.PartialRestore{Database: "young", Target: target, CopyName: "unused", Replace: true}); result.CopyName != "" {
		t.Errorf("nothing was replaced, and the result is %+v", result)
	}
	a.want("young", "TABLE t", "7")
	a.refused(agentapi.PartialRestore{Database: "young", Target: orders.Target, CopyName: "x"}, "did not exist at the target")
}

func TestRestoringDroppedTables(t *testing.T) {
	a, request := withDamagedInvoices(t)
	a.in("app", "DROP TABLE invoices CASCADE", `DROP SCHEMA "Log $1" CASCADE`)
	request.CopyName, request.Replace = "unused", true
	if result := a.restored(request); result.CopyName != "" || !strings.Contains(fmt.Sprint(result.Warnings), "public.totals") {
		t.Errorf("the result is %+v", result)
	}
	a.want("app", "SELECT sum(total) FROM invoices", "30")
	a.want("app", queryKeys, wholeKeys)
	a.want("app", queryParts, wholeParts)

	a.in("app", "DROP TABLE invoices, customers CASCADE")
	if result := a.restored(request); !strings.Contains(fmt.Sprint(result.Warnings), "invoices_customer_fkey") {
		t.Errorf("without the table that it refers to, the result is %+v", result)
	}
	request.Table = "customers"
	a.restored(request)
	a.want("app", queryKeys, wholeKeys)

	request.Schema, request.Table = "Log $1", "Events.x"
	a.restored(request)
	a.want("app", `INSERT INTO "Log $1"."Events.x" (day) VALUES (1) RETURNING tableoid::regclass || ' ' || (n > 1)`, "events_1 true")
	request.Schema, request.Table, request.Replace = "public", "totals", false
	a.refused(request, "is not a table")
	request.Table = "events.x"
	a.refused(request, `but "Log $1"."Events.x" did`)
}

func TestRestoringWithoutPrivileges(t *testing.T) {
	a, request := withDamagedTenant(t)
	login := a.ensureTenant("cart", 2, tenantExtensions...)
	request.Schema = "public"
	request.Table, request.CopyName = "part", "part_before"
	if result := a.restored(request); !strings.Contains(fmt.Sprint(result.Warnings), "public.parted") {
		t.Errorf("the result is %+v", result)
	}
	a.wantAs(login, "TABLE part_before", "1")
	request.Table, request.CopyName, request.Replace = "hidden", "unused", true
	a.restored(request)
	a.wantAs(login, "SELECT has_table_privilege('team_cart_reader', t, 'SELECT') FROM unnest('{part_before,hidden}'::text[]) t", "t f")
	request.Schema, request.Table, request.Replace = "pg_catalog", "pg_authid", false
	a.refused(request, "belongs to PostgreSQL")
	a.in("team_mail", "CREATE TABLE of_the_superuser (n int)")
	a.refused(agentapi.PartialRestore{Database: "team_mail", Tenant: "team/mail", CopyName: "team_mail_x"}, "loaded without privileges")
}

func TestRestoringPodThatDiesLeavesNothing(t *testing.T) {
	a, _ := withDamagedTenant(t)
	login := a.ensureTenant("cart", 2, tenantExtensions...)
	a.as(login, `CREATE FUNCTION slow() RETURNS bool LANGUAGE sql
		AS $$SELECT pg_sleep(CASE WHEN session_user ~ '^howdah' THEN 600 ELSE 0 END) IS NOT NULL$$;
		CREATE TABLE endless (n int CHECK (slow())); INSERT INTO endless VALUES (1)`)
	a.primary.flush()
	request := agentapi.PartialRestore{Mark: "lost", Database: "team_cart", Tenant: "team/cart", CopyName: "team_cart_x", Replace: true}
	p := a.startRestore(request)
	eventually(t, func() error {
		progress := a.admit(agentapi.PartialAdmission{Tickets: []string{p.uid}, CleanUp: true}).Progress[p.uid]
		if progress.Step != agentapi.PartialLoading || a.in("postgres", "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") != "1" {
			time.Sleep(200 * time.Millisecond)
			return fmt.Errorf("the restore stands at %+v", progress)
		}
		return nil
	})
	for _, key := range []string{"", a.token} {
		_, err := a.primary.client().PartialTunnel(t.Context(), p.uid, key)
		wantError(t, err, "403")
	}
	must(t, p.cmd.Process.Signal(syscall.SIGKILL))
	_ = p.cmd.Wait() // it was killed
	if state := a.admit(agentapi.PartialAdmission{CleanUp: true, Ended: []agentapi.PartialRestore{request}}); len(state.Done)+len(state.Leftovers) > 0 {
		t.Errorf("the primary says %+v", state)
	}
	a.expectNoStaging("team_cart")
	_, err := a.primary.client().PartialTunnel(t.Context(), p.uid, restoreKey)
	wantError(t, err, "403")
}

func TestRestoringNothingOfAnEarlierTenantOfTheSameName(t *testing.T) {
	a, request := withDamagedTenant(t)
	must(t, a.primary.client().DropTenant(t.Context(), tenantIdentity("cart")))
	request.CopyName = "team_cart_x"
	login := a.ensureTenant("cart", 1, tenantExtensions...)
	a.refused(request, "an earlier PGDatabase")
	request.Tenant = ""
	a.restored(request) // by the cluster's owner
	a.wantAs(login+" dbname=team_cart_x", "SELECT sum(n) FROM items", "3")

	// Roles that cannot be dropped pass to the next tenant.
	a.in("app", "GRANT USAGE ON SCHEMA public TO team_mail, team_mail_owner, team_mail_reader")
	must(t, a.primary.client().DropTenant(t.Context(), tenantIdentity("mail")))
	a.ensureTenant("mail", 1)
	a.refused(agentapi.PartialRestore{Database: "team_mail", Tenant: "team/mail", Target: request.Target, CopyName: "team_mail_x"}, "an earlier PGDatabase")
}

func TestRestoringSaysWhatATableLacks(t *testing.T) {
	a := newArchived(t, 1, 16)
	a.in("app", `CREATE TABLE parent (n int); CREATE TABLE child () INHERITS (parent); INSERT INTO child VALUES (1);
		CREATE PUBLICATION feed FOR TABLE ONLY parent`)
	a.primary.backUp("first", agentapi.BackupFull)
	request := agentapi.PartialRestore{Database: "app", Schema: "public", Table: "parent", Target: a.now(), CopyName: "parent"}
	a.in("app", "DROP TABLE parent CASCADE")
	if warnings := fmt.Sprint(a.restored(request).Warnings); !strings.Contains(warnings, "public.child") || !strings.Contains(warnings, "feed") {
		t.Errorf("the warnings are %s", warnings)
	}
}

func TestRestoringDatabasesWithUnusualNames(t *testing.T) {
	a := newArchived(t, 1, 17)
	const name, quoted = `a=b 'ü' "%s"\`, `"a=b 'ü' ""%s""\"`
	a.in("postgres", "CREATE DATABASE "+quoted+" TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'de'", "CREATE TABLE mine AS SELECT 7")
	a.primary.backUp("first", agentapi.BackupFull)
	a.restored(agentapi.PartialRestore{Database: name, CopyName: "--old", Replace: true})
	a.want("postgres", "SELECT count(*) FROM pg_database WHERE datlocale = 'de'", "2")
	a.restored(agentapi.PartialRestore{Database: "postgres", CopyName: "admin"})
	a.want("admin", "TABLE mine", "7")
}
