//go:build lab && slow

package e2e

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"text/template"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

// These make a source read-only, as the end of a standby cluster and that of an import ask.
const (
	serverReadOnly   = "ALTER SYSTEM SET default_transaction_read_only = on; SELECT pg_reload_conf()"
	databaseReadOnly = "ALTER DATABASE app SET default_transaction_read_only = on"
)

// move is a new cluster in the namespace of an old one. The application knows only the Service db and its password.
type move struct {
	*harness.Cluster
	old      *harness.Space
	password string
	app      *harness.Writer
	// address is that of the Service before the move.
	address string
}

func prepareMove(t *testing.T, options ...harness.Option) *move {
	c := harness.Open(t).Prepare(options...)
	c.Manifest.Spec.Expose.Aliases = []v1alpha1.ServiceAlias{{Name: "db"}}
	c.Manifest.Spec.Roles = []v1alpha1.Role{{Name: "app", PasswordSecretName: "db"}}
	return &move{Cluster: c, old: &harness.Space{Lab: c.Lab, Namespace: c.Namespace, Database: "postgres"}, password: rand.Text()}
}

// begin starts the application and the new cluster, and waits until the cutover's checks pass.
func (m *move) begin(flags ...string) {
	m.Helper()
	m.app = m.StartWriter("postgresql://app:" + m.password + "@db." + m.Namespace + ".svc/app?sslmode=prefer")
	m.address = m.serviceAddress()
	kubectl(m.Cluster, "create", "secret", "generic", "old", "--from-literal=username=replicator", "--from-literal=password="+m.password)
	m.Apply()
	m.AwaitWithin(2*harness.Patience, "the checks to pass", func() error {
		out, err := m.Howdah(m.Context(), "cutover", append(flags, "--dry-run")...)
		return harness.Expect(err == nil, "%s\n%v", out, err)
	})
}

func (m *move) serviceAddress() string {
	return kubectl(m.Cluster, "get", "service", "db", "--output=jsonpath={.spec.clusterIP}")
}

// Neither of the old servers has TLS.
func (m *move) followAsStandby() {
	m.Manifest.Spec.Standby = &v1alpha1.Standby{Server: &v1alpha1.StandbyServer{
		Host: "db", SecretName: "old", MinimumSecurity: v1alpha1.ConnectionSecurityPlaintext,
	}}
}

// startPlain runs a server with the roles app and replicator, neither of which is a superuser.
func (m *move) startPlain(image string) {
	m.Helper()
	var manifest strings.Builder
	m.Must(template.Must(template.ParseFiles("testdata/plain.yaml")).Execute(&manifest, map[string]any{"Image": image, "Password": m.password}))
	_, err := m.Kubectl(m.Context(), manifest.String(), "create", "--filename=-")
	m.Must(err)
	m.old.AwaitSQL("db", "SELECT 1", "1")
	m.old.SQL("db", fmt.Sprintf(`CREATE ROLE app LOGIN PASSWORD '%s'; CREATE DATABASE app OWNER app;
		CREATE ROLE replicator LOGIN REPLICATION IN ROLE app PASSWORD '%[1]s'`, m.password))
}

func (m *move) cutover(flags ...string) string {
	m.Helper()
	out, err := m.Howdah(m.Context(), "cutover", append(flags, "--yes")...)
	m.Logf("howdah cutover %s\n%s", strings.Join(flags, " "), out)
	m.Must(err)
	return out
}

// cutoverUntil starts a cutover, and returns once it has printed those words. wait reads the rest, and waits for its end.
func (m *move) cutoverUntil(words string, flags ...string) (command *exec.Cmd, wait func() error) {
	m.Helper()
	args := append([]string{"cutover", harness.Name, "--yes", "--timeout=5m", "-n", m.Namespace}, flags...)
	command = exec.CommandContext(m.Context(), m.Program(), args...)
	out, err := command.StdoutPipe()
	m.Must(err)
	command.Stderr = command.Stdout
	m.Must(command.Start())
	lines := bufio.NewScanner(out)
	readUntil := func(found func(string) bool) bool {
		for lines.Scan() {
			if m.Logf("%s", lines.Text()); found(lines.Text()) {
				return true
			}
		}
		return false
	}
	if !readUntil(func(line string) bool { return strings.Contains(line, words) }) {
		m.Fatalf("howdah cutover has ended without saying %q: %v", words, command.Wait())
	}
	return command, func() error {
		readUntil(func(string) bool { return false })
		return command.Wait()
	}
}

func (m *move) killCutoverAt(words string) {
	m.Helper()
	command, wait := m.cutoverUntil(words)
	m.Must(command.Process.Kill())
	m.Must(harness.Expect(wait() != nil, "howdah cutover has ended before it was killed"))
}

// expectServedBy checks which cluster the application's Service leads to, at the address that it always had.
func (m *move) expectServedBy(pod *corev1.Pod) {
	m.Helper()
	config := m.Config("postgresql://app:" + m.password + "@" + m.address + "/app?sslmode=prefer&target_session_attrs=read-write")
	server := m.AwaitQuery(config, "SELECT host(inet_server_addr())")[0][0]
	equal(m.Cluster, "the server behind the Service", server, pod.Status.PodIP)
	equal(m.Cluster, "the Service's address", m.serviceAddress(), m.address)
}

func TestCutoverFromPatroniAndBack(t *testing.T) {
	t.Parallel()
	m := prepareMove(t)
	startPatroni(m.old, m.password)
	m.followAsStandby()
	m.begin()
	_, err := m.Howdah(m.Context(), "cutover")
	m.Must(harness.Expect(err != nil && strings.Contains(err.Error(), "--yes"), "without --yes: %v", err))

	t.Log("A run that is killed before the shutdown, and resumed")
	m.killCutoverAt("Pausing the Patroni")
	m.app.AwaitCommit()
	start, before := time.Now(), m.app.Attempts()
	said := m.cutover()
	m.app.AwaitCommit()
	t.Logf("The gap in writes: %v", harness.Gap(m.app.Attempts(), start, time.Now()).Round(10*time.Millisecond))
	equal(m.Cluster, "it says that it resumes", strings.Contains(said, "Resuming"), true)
	equal(m.Cluster, "it says what to do in Git", strings.Contains(said, "remove spec.standby"), true)
	// AwaitHealthy would count Patroni's pods too.
	m.AwaitStatus("a whole, promoted cluster", func(s v1alpha1.PGClusterStatus) error {
		return harness.Expect(s.TermCause == "StandbyPromoted" && s.ReadyMembers == m.Manifest.Spec.Members,
			"%d members are ready, and the cause of the term is %s", s.ReadyMembers, s.TermCause)
	})
	m.expectServedBy(m.Primary())
	m.Hold(longEnough, "the old servers to stay down", func() error {
		for _, pod := range []string{"db-0", "db-1", "db-2"} {
			if _, err := m.old.TrySQL(pod, "SELECT 1"); err == nil {
				return fmt.Errorf("%s answers", pod)
			}
		}
		return nil
	})
	m.app.Stop()
	m.app.Verify()

	t.Log("Going back")
	_, err = m.Howdah(m.Context(), "cutover", "--revert", "--yes")
	m.Must(harness.Expect(err != nil, "it goes back without --accept-data-loss"))
	m.cutover("--revert", "--accept-data-loss")
	m.expectServedBy(awaitPatroni(m.old, ""))
	lost := m.app.Lost()
	for _, attempt := range before {
		m.Must(harness.Expect(!slices.Contains(lost, attempt.Row), "Patroni lacks row %d, from before the cutover", attempt.Row))
	}
}

func TestCutoverFromPlainPostgreSQL(t *testing.T) {
	t.Parallel()
	// Each row, in a form that is the same in every version.
	const rows = `SELECT count(*), md5(string_agg(t::text, ',' ORDER BY writer COLLATE "C", n)) FROM ledger t`
	finish := func(m *move, makeReadOnly string) {
		m.Helper()
		m.begin("--stop-source=false")
		source := m.Config("postgresql://app:" + m.password + "@" + m.address + "/app?sslmode=prefer&application_name=forgotten")
		idle, err := harness.Connect(m.Context(), source)
		m.Must(err)
		defer idle.Close()
		_, wait := m.cutoverUntil("Waiting", "--stop-source=false")
		keepsService := func() error {
			selector := kubectl(m.Cluster, "get", "service", "db", "--output=jsonpath={.spec.selector.app}")
			return harness.Expect(selector == "db", "it selects %q", selector)
		}
		m.Hold(longEnough, "the source to keep its Service while it takes writes", keepsService)
		m.app.Stop()
		m.old.SQL("db", makeReadOnly)
		awaitSaid(m.Cluster, `writes\. Stop the clients`, "forgotten")
		m.Hold(30*time.Second, "the source to keep its Service while it has an idle session", keepsService)
		_, err = idle.Query(m.Context(), harness.ClientTimeout, "BEGIN READ WRITE; INSERT INTO ledger VALUES ('forgotten', 0); COMMIT")
		m.Must(err)
		idle.Close()
		stopped := time.Now()
		m.Must(wait())
		m.Logf("From the last write to the end of the command: %v", time.Since(stopped).Round(100*time.Millisecond))
		_, err = m.TrySQL("db", "INSERT INTO ledger VALUES ('late', 0)")
		m.Must(harness.Expect(err != nil, "the source takes a write after the cutover"))
		m.expectServedBy(m.Primary())
		m.app.Verify()
		equal(m.Cluster, "the rows", m.SQL(m.Primary().Name, rows), m.SQL("db", rows))
		equal(m.Cluster, "slots at the source", m.old.SQL("db", "SELECT count(*) FROM pg_replication_slots"), "0")
	}
	t.Run("standby", func(t *testing.T) {
		m := prepareMove(t, harness.Members(2))
		m.startPlain("postgres:17")
		m.followAsStandby()
		m.Manifest.Spec.Standby.Server.SlotName = "moving"
		finish(m, serverReadOnly)
	})
	t.Run("import from 15 to 18", func(t *testing.T) {
		m := prepareMove(t, harness.Members(2), harness.Version(18))
		m.LoadImage("postgres-15")
		m.startPlain("lab.local/postgres:15")
		m.Manifest.Spec.Bootstrap.Import = &v1alpha1.Import{Follow: true, Server: v1alpha1.ImportServer{
			Host: "db", SecretName: "old", MinimumSecurity: v1alpha1.ConnectionSecurityPlaintext,
		}}
		finish(m, databaseReadOnly)
	})
}
