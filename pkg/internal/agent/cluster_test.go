package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi/agentmeta"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pki"
)

const (
	clusterName = "shop"
	appPassword = "password-of-app"
	// detection is the clusters' detection timeout.
	detection = 3 * time.Second
)

// cluster is real agents and servers. The test plays the operator and the kubelet.
type cluster struct {
	// pgBackRest replaces the bundled one. The agents get args and env beside the usual.
	pgBackRest string
	args, env  []string

	t         *testing.T
	kube      kubernetes.Interface
	namespace string
	proxy     *apiProxy
	token     string
	config    agentapi.Config
	members   []*pod
	// former is the directory of another version, in pods that hold two.
	former string
	// program, if it is set, runs in place of the shared one.
	program string
	// acknowledged lists the rows whose commits a client saw succeed.
	acknowledged []string
}

// pod is one member.
type pod struct {
	c                  *cluster
	name, uid, ip, dir string
	// walDir is empty unless it has a volume for WAL.
	walDir string
	agent  *exec.Cmd
}

func testConfig(members int) agentapi.Config {
	config := agentapi.Config{
		Revision: "1", Required: members > 2, DetectionTimeoutSeconds: int32(detection / time.Second), MajorVersion: 15, MayInitialize: true,
		Roles: []agentapi.Role{{Name: "app"}}, Databases: []agentapi.Database{{Name: "app", Owner: "app"}},
		Initdb: agentapi.Initdb{SQL: []string{"CREATE TABLE rows (n int); ALTER TABLE rows OWNER TO app"}},
	}
	for i := range members {
		config.Members = append(config.Members, agentapi.Member{Name: fmt.Sprintf("%s-main-%d", clusterName, i)})
	}
	return config
}

func certificateData(t *testing.T, issued time.Time) map[string][]byte {
	t.Helper()
	ca, err := pki.NewCA("test", issued)
	must(t, err)
	pair, err := ca.Issue([]string{clusterName}, issued)
	must(t, err)
	return map[string][]byte{corev1.TLSCertKey: pair.CertificatePEM, corev1.TLSPrivateKeyKey: pair.KeyPEM}
}

func secretsData(token string) map[string][]byte {
	return map[string][]byte{naming.KeyToken: []byte(token), naming.KeyPasswords: []byte(`{"app":"` + appPassword + `"}`)}
}

func configData(t *testing.T, config agentapi.Config) map[string][]byte {
	t.Helper()
	text, err := json.Marshal(config)
	must(t, err)
	return map[string][]byte{naming.KeyConfig: text}
}

func writeFiles(t *testing.T, dir string, sets ...map[string][]byte) {
	t.Helper()
	for _, files := range sets {
		for name, content := range files {
			path := filepath.Join(dir, name)
			must(t, errors.Join(os.WriteFile(path, content, 0o600), chownToAgent(path)))
		}
	}
}

// newCluster makes the objects and the files, and starts nothing.
func newCluster(t *testing.T, config agentapi.Config) *cluster {
	t.Parallel()
	return makeCluster(t, config)
}

// makeCluster is for a test's second cluster.
func makeCluster(t *testing.T, config agentapi.Config) *cluster {
	shared.once.Do(func() { shared.err = setUpShared() })
	must(t, shared.err)
	c := &cluster{
		t: t, kube: kubernetes.NewForConfigOrDie(shared.plane.Config), namespace: strings.ToLower(rand.Text()),
		proxy: newAPIProxy(t, shared.plane.Config), token: rand.Text(), config: config,
	}
	scratch, err := newScratch()
	must(t, err)
	t.Cleanup(func() {
		for _, p := range c.members {
			text := p.logged()
			leaked := func(secret string) bool { return strings.Contains(text, secret) }
			if t.Failed() || slices.ContainsFunc([]string{appPassword, c.token, bucketSecret, bucketPassphrase}, leaked) {
				t.Errorf("the test failed, or %s logged a secret. Its log ends:\n%s", p.name, text[max(0, len(text)-12<<10):])
			}
		}
		must(t, scratch.close())
		for _, p := range c.members {
			if p.agent != nil {
				_ = p.agent.Wait() // it was killed
			}
		}
	})

	ctx, core, create := t.Context(), c.kube.CoreV1(), metav1.CreateOptions{}
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }
	secrets, certificate := secretsData(c.token), certificateData(t, time.Now())
	_, err1 := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: named(c.namespace)}, create)
	_, err2 := c.kube.CoordinationV1().Leases(c.namespace).Create(ctx, &coordinationv1.Lease{ObjectMeta: named(naming.Lease(clusterName))}, create)
	_, err3 := core.ConfigMaps(c.namespace).Create(ctx, c.configMap(), create)
	_, err4 := core.Secrets(c.namespace).Create(ctx, &corev1.Secret{ObjectMeta: named(naming.AgentSecret(clusterName)), Data: secrets}, create)
	_, err5 := core.Secrets(c.namespace).Create(ctx, &corev1.Secret{ObjectMeta: named(naming.ServerSecret(clusterName)), Data: certificate}, create)
	kubeconfig, err6 := c.proxy.kubeconfig()
	must(t, errors.Join(err1, err2, err3, err4, err5, err6))

	network := fmt.Sprintf("127.%d.%d.", 1+mathrand.N(254), mathrand.N(256))
	for i, member := range config.Members {
		p := &pod{c: c, name: member.Name, ip: network + strconv.Itoa(i+1), dir: filepath.Join(scratch.dir, strconv.Itoa(i))}
		object, err := core.Pods(c.namespace).Create(ctx, &corev1.Pod{
			ObjectMeta: named(p.name), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "postgres", Image: "postgres"}}},
		}, create)
		must(t, err)
		p.uid, object.Status.PodIP = string(object.UID), p.ip
		_, err = core.Pods(c.namespace).UpdateStatus(ctx, object, metav1.UpdateOptions{})
		must(t, err)
		for _, dir := range []string{p.dir, p.path("volume"), p.path("volume/lost+found"), p.path("inputs"), p.path("run")} {
			must(t, errors.Join(os.Mkdir(dir, 0o700), chownToAgent(dir)))
		}
		writeFiles(t, p.path("inputs"), configData(t, config), secrets, certificate)
		writeFiles(t, p.dir, map[string][]byte{"kubeconfig": kubeconfig, "log": nil})
		c.members = append(c.members, p)
	}
	return c
}

func (c *cluster) configMap() *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: naming.Config(clusterName)},
		Data:       map[string]string{naming.KeyConfig: string(configData(c.t, c.config)[naming.KeyConfig])},
	}
}

func (c *cluster) applyConfig() {
	c.t.Helper()
	c.config.Revision = rand.Text()
	_, err := c.kube.CoreV1().ConfigMaps(c.namespace).Update(c.t.Context(), c.configMap(), metav1.UpdateOptions{})
	must(c.t, err)
}

func (c *cluster) start() {
	for _, p := range c.members {
		p.start(c.config.MajorVersion)
	}
}

func (c *cluster) record() consensus.Record {
	c.t.Helper()
	lease, err := c.kube.CoordinationV1().Leases(c.namespace).Get(c.t.Context(), naming.Lease(clusterName), metav1.GetOptions{})
	must(c.t, err)
	record, err := agentmeta.RecordOf(lease)
	must(c.t, err)
	return record
}

func (c *cluster) others(p *pod) []*pod {
	return slices.DeleteFunc(slices.Clone(c.members), func(q *pod) bool { return q == p })
}

// settled waits until all members are voters with the right labels, and the running ones serve. It returns the primary.
func (c *cluster) settled() (primary *pod) {
	c.t.Helper()
	eventually(c.t, func() error {
		record := c.record()
		if record.Open || len(record.Voters) != len(c.members) || record.RequiredStandbys != len(c.members)/2 {
			return fmt.Errorf("the record is %+v", record)
		}
		for _, p := range c.members {
			state, role := consensus.StateStreaming, naming.RoleStandby
			leads := p.name == record.Primary.Member
			if leads {
				primary, state, role = p, consensus.StatePrimary, naming.RolePrimary
			} else if p.agent == nil {
				continue
			}
			status, err := p.client().Status(c.t.Context())
			if err != nil {
				return err
			}
			report, label := status.Report, p.object().Labels[naming.LabelRole]
			// A former primary keeps clients out for some seconds more.
			excused := p.name == record.Former && !leads && label == ""
			if report.Term != record.Term || report.State != state || report.Problem != nil || report.Writable != leads ||
				!excused && (label != role || !report.Serving) {
				return fmt.Errorf("%s has the label %q and reports %+v (problem: %v) under %+v", p.name, label, report, report.Problem, record)
			}
		}
		return nil
	})
	return primary
}

// write commits a new row.
func (c *cluster) write(conn *pgconn.PgConn) {
	c.t.Helper()
	row := strconv.Itoa(len(c.acknowledged) + 1)
	c.sql(conn, "INSERT INTO rows VALUES ("+row+")")
	c.acknowledged = append(c.acknowledged, row)
}

// awaitRows waits until each running member has the acknowledged rows, and no others.
func (c *cluster) awaitRows() {
	c.t.Helper()
	for _, p := range c.members {
		if p.agent != nil {
			conn := p.superuser()
			eventually(c.t, func() error {
				got, want := c.sql(conn, "SELECT string_agg(n::text, ' ' ORDER BY n) FROM rows"), strings.Join(c.acknowledged, " ")
				if got != want {
					return fmt.Errorf("%s has the rows %q, want %q", p.name, got, want)
				}
				return nil
			})
			must(c.t, conn.Close(c.t.Context()))
		}
	}
}

// try returns the first column of the last result, joined by spaces.
func (c *cluster) try(conn *pgconn.PgConn, sql string) (string, error) {
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		return "", fmt.Errorf("%s: %w", sql, err)
	}
	var values []string
	for _, row := range results[len(results)-1].Rows {
		values = append(values, string(row[0]))
	}
	return strings.Join(values, " "), nil
}

func (c *cluster) sql(conn *pgconn.PgConn, sql string) string {
	c.t.Helper()
	value, err := c.try(conn, sql)
	must(c.t, err)
	return value
}

func (p *pod) path(name string) string { return filepath.Join(p.dir, name) }

func (p *pod) read(name string) string {
	p.c.t.Helper()
	text, err := os.ReadFile(p.path(name))
	must(p.c.t, err)
	return string(text)
}

func (p *pod) logged() string { return p.read("log") }

// times counts how often the agent has begun an action.
func (p *pod) times(action consensus.Action) int {
	name, _ := describe(action)
	return strings.Count(p.logged(), `"msg":"`+name+`"`)
}

func programs(t *testing.T, major int) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(fmt.Sprintf("../../../.deps/postgresql-%d/bin", major))
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		t.Fatalf("PostgreSQL %d is missing: run hack/deps.sh test: %v", major, err)
	}
	return dir
}

// start runs the agent as in an image of the given major version.
func (p *pod) start(major int) {
	t := p.c.t
	output, err := os.OpenFile(p.path("log"), os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer output.Close()
	cmd := unprivileged(exec.Command(cmp.Or(p.c.program, shared.program), "agent", "--cluster", clusterName, "--bind-address", p.ip, "--kubeconfig", p.path("kubeconfig"),
		"--pgbackrest", cmp.Or(p.c.pgBackRest, pgBackRestProgram(t)), "--volume-dir", p.path("volume"), "--inputs-dir", p.path("inputs"), "--run-dir", p.path("run"),
		"--former-dir", p.c.former, "--cgroup-dir", p.dir))
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.dir, output, output
	cmd.Env = []string{
		"PATH=" + programs(t, major) + ":/usr/bin:/bin", naming.EnvPodName + "=" + p.name, naming.EnvPodNamespace + "=" + p.c.namespace,
		naming.EnvPodUID + "=" + p.uid, naming.EnvPodIP + "=" + p.ip,
	}
	cmd.Args, cmd.Env = append(cmd.Args, p.c.args...), append(cmd.Env, p.c.env...)
	if p.walDir != "" {
		cmd.Args = append(cmd.Args, "--wal-dir", p.walDir)
	}
	must(t, cmd.Start())
	p.agent = cmd
}

// stop asks the agent to stop, as the kubelet does.
func (p *pod) stop() {
	p.c.t.Helper()
	must(p.c.t, errors.Join(p.agent.Process.Signal(syscall.SIGTERM), p.agent.Wait()))
	p.agent = nil
}

// kill kills the agent and the postmaster.
func (p *pod) kill() {
	p.c.t.Helper()
	postmaster, _, _ := strings.Cut(p.read("volume/pgdata/postmaster.pid"), "\n")
	must(p.c.t, p.agent.Process.Kill())
	_ = p.agent.Wait() // it was killed
	p.agent = nil
	p.signal(postmaster, syscall.SIGKILL)
}

// signal signals processes of this member's server.
func (p *pod) signal(pids string, sig syscall.Signal) {
	p.c.t.Helper()
	for text := range strings.FieldsSeq(pids) {
		pid, err := strconv.Atoi(text)
		must(p.c.t, err)
		must(p.c.t, syscall.Kill(pid, sig))
	}
}

func (p *pod) client() *agentapi.Client {
	return agentapi.NewClient(net.JoinHostPort(p.ip, strconv.Itoa(naming.PortAgent)), p.c.token, (&net.Dialer{}).DialContext)
}

func (p *pod) object() *corev1.Pod {
	p.c.t.Helper()
	object, err := p.c.kube.CoreV1().Pods(p.c.namespace).Get(p.c.t.Context(), p.name, metav1.GetOptions{})
	must(p.c.t, err)
	return object
}

// awaitProblem waits for a problem in the report on the pod.
func (p *pod) awaitProblem(reason consensus.Reason, text string) {
	p.c.t.Helper()
	eventually(p.c.t, func() error {
		object := p.object()
		report, err := agentmeta.ReportOf(object)
		if report == nil || report.Problem == nil || report.Problem.Reason != reason || !strings.Contains(report.Problem.Message, text) {
			return errors.Join(err, fmt.Errorf("want %s with %q, and %s reports %s", reason, text, p.name, object.Annotations[naming.AnnotationReport]))
		}
		return nil
	})
}

func (p *pod) dial(conninfo string) (*pgconn.PgConn, error) {
	conn, err := pgconn.Connect(p.c.t.Context(), fmt.Sprintf("%s port=%d dbname=app connect_timeout=30", conninfo, naming.PortPostgres))
	if err == nil {
		p.c.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	}
	return conn, err
}

func (p *pod) dialSuperuser() (*pgconn.PgConn, error) {
	return p.dial("user=postgres host=" + p.path("run"))
}

func (p *pod) superuser() *pgconn.PgConn {
	p.c.t.Helper()
	conn, err := p.dialSuperuser()
	must(p.c.t, err)
	return conn
}

// app connects as a client does.
func (p *pod) app() *pgconn.PgConn {
	p.c.t.Helper()
	conn, err := p.dial("user=app sslmode=require password=" + appPassword + " host=" + p.ip)
	must(p.c.t, err)
	return conn
}
