package postgres

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// loginCode returns the SQLSTATE with which the server refuses a client that reaches it by a host name, or "".
func (n *node) loginCode(host, more string) string {
	n.t.Helper()
	config, err := pgconn.ParseConfig(fmt.Sprintf("host=%s port=%d user=app password=secret dbname=app sslmode=require %s",
		host, n.Port, more))
	must(n.t, err)
	config.LookupFunc = func(context.Context, string) ([]string, error) { return []string{n.host}, nil }
	conn, err := pgconn.ConnectConfig(n.t.Context(), config)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	must(n.t, err)
	must(n.t, conn.Close(n.t.Context()))
	return ""
}

func TestLibraryTellsClientsToTryAgain(t *testing.T) {
	eachSupportedRelease(t, func(t *testing.T, r release) {
		const primary, admitted, again, refused = "shop.ns.svc", "", "57P03", "28000"
		n := newNode(t, r)
		n.fixed["shared_preload_libraries"] = WithLibrary("", r.LibraryIn(libraries(t)))
		n.config.Settings[PrimaryHostSetting], n.config.Admit = primary, false
		n.start(true)
		expect := func(when, host, more, want string) {
			t.Helper()
			if got := n.loginCode(host, more); got != want {
				t.Errorf("%s, a login at %s with %q got %q, want %q", when, host, more, got, want)
			}
		}

		for _, more := range []string{"", "sslmode=disable", "replication=true"} {
			expect("shut out", "shop-ro", more, again)
		}
		expect("shut out", "shop-ro", "user=postgres", refused)

		n.config.Admit, n.config.Rules = true, []string{"host all banned all reject"}
		n.set(nil)
		expect("admitting", "shop-ro", "user=banned", refused)
		expect("admitting", "shop-ro", "sslmode=disable", refused)
		expect("on a standby", primary, "password=wrong", "28P01")
		for _, host := range []string{primary, "shop", "Shop.NS", "shop.ns.svc.cluster.local"} {
			expect("on a standby", host, "options='-c "+PrimaryHostSetting+"='", again)
		}
		for _, host := range []string{n.host, "shop-ro.ns.svc", "shop-pods-ro", "sho", "shop.example.com", "shop.ns.svcs"} {
			expect("on a standby", host, "", admitted)
		}
		_, err := n.run(t.Context(), 0, "psql", "-XAtwc", "SELECT", fmt.Sprintf(
			"host=%s hostaddr=%s port=%d user=app password=secret dbname=app sslmode=require", primary, n.host, n.Port))
		wantError(t, err, "this server is a standby")

		delete(n.config.Settings, PrimaryHostSetting)
		n.config.Rules = nil
		n.set(nil)
		expect("on the leader of a standby cluster", primary, "", admitted)

		n.set(Settings{PrimaryHostSetting: primary + ",shop-rw.ns.svc", StandbyHostSetting: "shop-ro.ns.svc,shop-repl.ns.svc"})
		for host, want := range map[string]string{"shop": again, "shop-rw": again, "shop-rw.ns": again, "shop-r": admitted, "shop-ro": admitted} {
			expect("on a standby", host, "", want)
		}
		n.promote(2)
		expect("on a primary", "shop-ro", "", again)
		expect("on a primary", "shop-repl.ns.svc.cluster.local", "", again)
		expect("on a primary", "shop-rw", "", admitted)
		expect("on a primary", "shop-pods-ro", "", admitted)
		expect("on a primary", primary, "", admitted)
	})
}
