package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pgpartial"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// archived is a running cluster with a repository. The test plays the controller of PGRestores.
type archived struct {
	*cluster
	primary *pod
}

func newArchived(t *testing.T, members, major int) archived {
	config := testConfig(members)
	config.MajorVersion = major
	c, b := newCluster(t, config), newBucket(t)
	repository := b.repository(true)
	c.setBackup(agentapi.Backup{Repository: &repository}, b.credentials())
	c.start()
	return archived{c, c.settled()}
}

// on is the same cluster, for a subtest.
func (a archived) on(t *testing.T) archived {
	c, p := *a.cluster, *a.primary
	c.t, p.c = t, &c
	return archived{&c, &p}
}

func (p *pod) connect(conninfo string) (*pgconn.PgConn, error) {
	return pgconn.Connect(p.c.t.Context(), fmt.Sprintf("port=%d connect_timeout=30 %s", naming.PortPostgres, conninfo))
}

// in runs statements as the superuser, each in a transaction of its own, and returns the last one's answer.
func (a archived) in(database string, statements ...string) string {
	a.t.Helper()
	return a.as("user=postgres host="+a.primary.path("run")+" dbname="+database, statements...)
}

func (a archived) as(conninfo string, statements ...string) (answer string) {
	a.t.Helper()
	conn, err := a.primary.connect(conninfo)
	must(a.t, err)
	defer conn.Close(context.Background())
	for _, statement := range statements {
		answer = a.sql(conn, statement)
	}
	return answer
}

func (a archived) want(database, query, want string) {
	a.t.Helper()
	if got := a.in(database, query); got != want {
		a.t.Errorf("in %s, %s gave %q, want %q", database, query, got, want)
	}
}

func (a archived) wantAs(conninfo, query, want string) {
	a.t.Helper()
	if got := a.as(conninfo, query); got != want {
		a.t.Errorf("%s gave %q, want %q", query, got, want)
	}
}

// now is a target after all that has been committed so far.
func (a archived) now() agentapi.RestoreTarget {
	a.t.Helper()
	moment, err := time.Parse(time.RFC3339Nano, a.in("postgres", `SELECT to_json(clock_timestamp()) #>> '{}'`))
	must(a.t, err)
	a.in("postgres", `SELECT pg_logical_emit_message(true, 'test', '')`) // replay stops only at a later commit
	return agentapi.RestoreTarget{Time: moment}
}

// restorePod is the program of a PGRestore's pod, which has been started.
type restorePod struct {
	*pod
	cmd *exec.Cmd
}

func (a archived) startRestore(request agentapi.PartialRestore) restorePod {
	t := a.t
	t.Helper()
	uid := rand.Text()
	p := &pod{c: a.cluster, uid: uid, dir: a.primary.path(uid[:6])}
	for _, dir := range []string{p.dir, p.path("volume"), p.path("run")} {
		must(t, errors.Join(os.Mkdir(dir, 0o700), chownToAgent(dir)))
	}
	text, err := json.Marshal(request)
	must(t, err)
	output, err := os.Create(p.path("log"))
	must(t, err)
	defer output.Close()
	cmd := unprivileged(exec.CommandContext(t.Context(), shared.program, "restore-part", "--cluster", clusterName, "--namespace", a.namespace,
		"--primary", a.primary.ip, "--request", string(text), "--pgbackrest", pgBackRestProgram(t), "--result-file", p.path("result"),
		"--volume-dir", p.path("volume"), "--inputs-dir", a.primary.path("inputs"), "--run-dir", p.path("run")))
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.dir, output, output
	cmd.Env = []string{"PATH=" + programs(t, a.config.MajorVersion) + ":/usr/bin:/bin", naming.EnvPodUID + "=" + uid}
	a.admit(agentapi.PartialAdmission{Tickets: []string{uid}})
	must(t, cmd.Start())
	return restorePod{p, cmd}
}

func (a archived) admit(admission agentapi.PartialAdmission) agentapi.PartialState {
	a.t.Helper()
	state, err := a.primary.client().AdmitPartial(a.t.Context(), admission)
	must(a.t, err)
	return state
}

// restoreOutcome is what the pod and the primary say of a restore.
type restoreOutcome struct {
	agentapi.PartialResult
	agentapi.PartialEffect
}

// restore plans and runs a request, and checks that nothing is left of it but its result.
func (a archived) restore(request agentapi.PartialRestore) (result restoreOutcome) {
	t := a.t
	t.Helper()
	request.Mark = cmp.Or(request.Mark, rand.Text())
	var plan agentapi.PartialPlan
	eventually(t, func() (err error) {
		plan, err = a.primary.client().PlanPartial(t.Context(), request)
		return err
	})
	if plan.Failure != nil {
		result.Failure = plan.Failure
		return result
	}
	if plan.Done != nil || (plan.ScratchBytes == 0) != (request.FromCopy != "") {
		t.Fatalf("the plan is %+v", plan)
	}
	p := a.startRestore(request)
	err := p.cmd.Wait()
	must(t, json.Unmarshal([]byte(p.read("result")), &result.PartialResult))
	log := p.logged()
	if (err == nil) != (result.Failure == nil) || result.ScratchBytes > plan.ScratchBytes ||
		strings.Contains(log, bucketSecret) || strings.Contains(log, a.token) || strings.Contains(log, restoreKey) {
		t.Errorf("the pod ended with %v and %+v, under the plan %+v, or it logged a secret", err, result, plan)
	}
	if result.Failure != nil && result.Failure.Kind == agentapi.PartialInterrupted {
		t.Logf("the pod's log ends:\n%s", log[max(0, len(log)-6<<10):])
	}
	a.expectNoStaging(request.Database)
	state := a.admit(agentapi.PartialAdmission{CleanUp: true, Ended: []agentapi.PartialRestore{request}})
	if (len(state.Done) == 1) != (result.Failure == nil) || len(state.Leftovers)+len(state.Busy) > 0 {
		t.Errorf("after %+v the primary says %+v", result, state)
	}
	result.PartialEffect = state.Done[request.Mark]
	// No container ends pgBackRest's background fetchers here, so they may still write.
	eventually(t, func() error { return os.RemoveAll(p.dir) })
	return result
}

func (a archived) expectNoStaging(database string) {
	a.t.Helper()
	a.want("postgres", `SELECT datname FROM pg_database WHERE datname ~ '^howdah_restore'
		UNION ALL SELECT rolname FROM pg_roles WHERE rolname ~ '^howdah_restore'`, "")
	if a.in("postgres", "SELECT count(*) FROM pg_database WHERE datname = $name$"+database+"$name$") == "1" {
		a.want("'"+strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(database)+"'", `SELECT nspname FROM pg_namespace WHERE nspname ~ '^howdah_restore'`, "")
	}
}

func (a archived) dropCopies() {
	a.t.Helper()
	db := postgres.Instance{RunDir: a.primary.path("run"), Port: naming.PortPostgres}
	db.Version.Major = a.config.MajorVersion
	must(a.t, pgpartial.DropCopies(a.t.Context(), db))
}

func (a archived) restored(request agentapi.PartialRestore) restoreOutcome {
	a.t.Helper()
	result := a.restore(request)
	if result.Failure != nil {
		a.t.Fatalf("restoring %+v: %+v", request, *result.Failure)
	}
	return result
}

func (a archived) refused(request agentapi.PartialRestore, cause string) {
	a.t.Helper()
	if f := a.restore(request).Failure; f == nil || f.Kind != agentapi.PartialRefused || !strings.Contains(f.Message, cause) {
		a.t.Errorf("restoring %+v ended with %#v, want a refusal with %q", request, f, cause)
	}
}

// ensureTenant gives the tenant team/NAME the login with that serial and no other, and returns how to log in with it.
func (a archived) ensureTenant(name string, serial int32, extensions ...string) (login string) {
	a.t.Helper()
	names := naming.TenantOf("team", name)
	response, err := a.primary.client().EnsureTenant(a.t.Context(), agentapi.TenantRequest{Create: true, Tenant: agentapi.Tenant{
		TenantIdentity: tenantIdentity(name), Extensions: extensions, AllowedExtensions: extensions,
		Logins: []agentapi.TenantLogin{
			{Name: names.Login(serial), Password: "of-the-tenant"}, {Name: names.ReadOnlyLogin(serial), Password: "of-the-reader", ReadOnly: true},
		},
	}})
	if must(a.t, err); len(response.Problems) > 0 {
		a.t.Fatalf("tenant %s has the problems %+v", name, response.Problems)
	}
	return fmt.Sprintf("host=%s sslmode=require user=%s password=of-the-tenant dbname=%s", a.primary.ip, names.Login(serial), names)
}

func tenantIdentity(name string) agentapi.TenantIdentity {
	names := naming.TenantOf("team", name)
	return agentapi.TenantIdentity{ID: "team/" + name, Database: string(names), Owner: names.Owner(), Reader: names.Reader()}
}
