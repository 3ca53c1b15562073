package agent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pgbouncer"
	"github.com/howdah-operator/howdah/pkg/internal/pki"
	"github.com/howdah-operator/howdah/pkg/internal/pooler"
)

// pooled is a running cluster with real poolers before it. Each is a pod whose agent is `howdah pooler`.
type pooled struct {
	*cluster
	ca      *pki.Pair
	given   pooler.Config
	poolers []*pod
}

const poolerSecret = "shop-pooler.config"

func newPooled(t *testing.T, members, poolers int) *pooled {
	return newPooledWith(t, testConfig(members), poolers, startSettled)
}

func startSettled(c *cluster) {
	c.start()
	c.settled()
}

func newPooledWith(t *testing.T, config agentapi.Config, poolers int, start func(*cluster)) *pooled {
	c := &pooled{cluster: newCluster(t, config)}
	ctx, core := t.Context(), c.kube.CoreV1()
	var err error
	c.ca, err = pki.NewCA("test", time.Now())
	must(t, err)
	server, err := c.ca.Issue([]string{clusterName}, time.Now())
	must(t, err)
	certificate := map[string][]byte{corev1.TLSCertKey: server.CertificatePEM, corev1.TLSPrivateKeyKey: server.KeyPEM}
	_, err = core.Secrets(c.namespace).Update(ctx,
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: naming.ServerSecret(clusterName)}, Data: certificate}, metav1.UpdateOptions{})
	must(t, err)
	for _, p := range c.members {
		writeFiles(t, p.path("inputs"), certificate)
	}
	start(c.cluster)

	first := c.members[0]
	c.given = pooler.Config{
		Revision: "1", Primary: first.ip, Members: first.ip, AgentKey: agentapi.NewPoolerKey(c.token, "ns/shop-pooler"),
		Pools: pgbouncer.Config{
			ServerConnections: 4, ClientConnections: 1000, Logins: []pgbouncer.Login{{Name: "app", Password: appPassword}},
			Certificate: string(server.CertificatePEM), Key: string(server.KeyPEM), ServerCA: string(c.ca.CertificatePEM),
		},
	}
	for range poolers {
		c.addPooler()
	}
	_, err = core.Secrets(c.namespace).Create(ctx, c.secret(), metav1.CreateOptions{})
	must(t, err)
	for _, p := range c.poolers {
		c.run(p)
	}
	for _, p := range c.poolers {
		eventually(t, func() error {
			if !strings.Contains(p.logged(), `"msg":"Serving"`) {
				return errors.New(p.name + " has not found the primary")
			}
			response, err := http.Get(fmt.Sprintf("http://%s:%d%s", p.ip, naming.PortProbe, naming.PathReady))
			if err == nil && errors.Join(response.Body.Close()) == nil && response.StatusCode != http.StatusOK {
				return errors.New(response.Status)
			}
			return err
		})
	}
	return c
}

// addPooler adds a pooler that does not run yet.
func (c *pooled) addPooler() *pod {
	first, i := c.members[0], len(c.poolers)
	p := &pod{
		c: c.cluster, name: fmt.Sprint("shop-pooler-", i), dir: filepath.Join(filepath.Dir(first.dir), fmt.Sprint("p", i)),
		ip: fmt.Sprint(strings.TrimSuffix(first.ip, "1"), 110+i),
	}
	c.poolers, c.given.Pools.Peers = append(c.poolers, p), append(c.given.Pools.Peers, p.ip)
	return p
}

func (c *pooled) secret() *corev1.Secret {
	text, err := json.Marshal(c.given)
	must(c.t, err)
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: poolerSecret}, Data: map[string][]byte{naming.KeyPoolerConfig: text}}
}

func (c *pooled) run(p *pod, env ...string) {
	t := c.t
	object, err := c.kube.CoreV1().Pods(c.namespace).Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: p.name}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "pooler", Image: "howdah"}}},
	}, metav1.CreateOptions{})
	must(t, err)
	must(t, errors.Join(os.Mkdir(p.dir, 0o700), chownToAgent(p.dir)))
	writeFiles(t, p.dir, c.secret().Data, map[string][]byte{"log": nil})
	program, err := filepath.EvalSymlinks("../../../.deps/bin/pgbouncer")
	if err != nil {
		t.Fatalf("PgBouncer is missing: run hack/deps.sh test: %v", err)
	}
	output, err := os.OpenFile(p.path("log"), os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer output.Close()
	cmd := unprivileged(exec.Command(shared.program, "pooler", "--secret", poolerSecret, "--bind-address", p.ip, "--pgbouncer", program,
		"--kubeconfig", c.members[0].path("kubeconfig"), "--config", p.path(naming.KeyPoolerConfig), "--run-dir", p.dir))
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.dir, output, output
	cmd.Env = []string{naming.EnvPodName + "=" + p.name, naming.EnvPodNamespace + "=" + c.namespace, naming.EnvPodUID + "=" + string(object.UID)}
	cmd.Env = append(cmd.Env, env...)
	must(t, cmd.Start())
	p.agent = cmd
	t.Cleanup(func() {
		if p.agent != nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // its own process group
			_ = cmd.Wait()                                      // it was killed
		}
		if text := p.logged(); t.Failed() || strings.Contains(text, appPassword) || strings.Contains(text, c.given.AgentKey.Secret) {
			t.Errorf("the test failed, or %s logged a secret. Its log ends:\n%s", p.name, text[max(0, len(text)-6<<10):])
		}
	})
}

// change edits the poolers' Secret, and waits until they report that it is in force.
func (c *pooled) change(edit func(*pgbouncer.Config)) {
	c.t.Helper()
	edit(&c.given.Pools)
	c.given.Revision = rand.Text()
	_, err := c.kube.CoreV1().Secrets(c.namespace).Update(c.t.Context(), c.secret(), metav1.UpdateOptions{})
	must(c.t, err)
	for _, p := range c.poolers {
		eventually(c.t, func() error {
			if report := pooler.ReportOf(p.object()); report.Revision != c.given.Revision {
				return fmt.Errorf("%s reports %+v", p.name, report)
			}
			return nil
		})
	}
}

// pgbench starts writers through a pooler. The function that it returns ends them, and fails unless none saw an error.
func (c *pooled) pgbench(through *pod, flags ...string) (finish func()) {
	return c.pgbenchAs("app", through, flags...)
}

func (c *pooled) pgbenchAs(user string, through *pod, flags ...string) (finish func()) {
	t := c.t
	script := filepath.Join(t.TempDir(), "script")
	must(t, os.WriteFile(script, []byte("BEGIN;\nINSERT INTO load VALUES (:client_id);\nSELECT pg_sleep(0.02);\nCOMMIT;\n"), 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	cmd := exec.CommandContext(ctx, filepath.Join(programs(t, 17), "pgbench"), append(flags, "-n", "-T", "600", "-f", script,
		fmt.Sprintf("host=%s user=%s password=%s dbname=app sslmode=require", through.ip, user, appPassword))...)
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	must(t, cmd.Start())
	return func() {
		t.Helper()
		defer cancel()
		_ = cmd.Process.Signal(syscall.SIGALRM) // as if its time were up; if it has ended, Wait says why
		if err := cmd.Wait(); err != nil || !strings.Contains(output.String(), "number of failed transactions: 0 ") {
			t.Fatalf("pgbench %s: %v\n%s", flags, err, output.String())
		}
	}
}

// awaitValue waits until a query gives want.
func (c *pooled) awaitValue(conn *pgconn.PgConn, sql, want string) {
	c.t.Helper()
	eventually(c.t, func() error {
		if got := c.sql(conn, sql); got != want {
			return fmt.Errorf("%s gives %q, want %q", sql, got, want)
		}
		return nil
	})
}

// background starts a query, and returns its outcome.
func (c *pooled) background(conn *pgconn.PgConn, sql string) <-chan error {
	outcome := make(chan error, 1)
	go func() {
		_, err := c.try(conn, sql)
		outcome <- err
	}()
	return outcome
}

const countSleepers = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
