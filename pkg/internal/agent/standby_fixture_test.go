package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	sourceUser     = "old replicator"
	sourcePassword = `pass:word\ of the source`
)

// plainServer is a PostgreSQL that Howdah has never touched, for a standby cluster to follow.
type plainServer struct {
	c       *cluster
	major   int
	ip, dir string
	conn    *pgconn.PgConn
}

func newPlainServer(c *cluster, major int) *plainServer {
	first := c.members[0]
	s := &plainServer{c: c, major: major, ip: first.ip + "00", dir: filepath.Join(filepath.Dir(first.dir), "plain")}
	must(c.t, errors.Join(os.Mkdir(s.dir, 0o700), chownToAgent(s.dir)))
	s.run("initdb", "--pgdata=data", "--username=postgres", "--no-sync", "--encoding=UTF8", "--locale=C")
	writeFiles(c.t, filepath.Join(s.dir, "data"), map[string][]byte{
		"pg_hba.conf":          []byte("local all all trust\nlocal replication all trust\nhost replication,postgres all all scram-sha-256\n"),
		"postgresql.auto.conf": fmt.Appendf(nil, "listen_addresses='%s'\nunix_socket_directories='%s'\nfsync=off\nssl=on\nautovacuum=off\nmax_connections=120\n", s.ip, s.dir),
	})
	certificate := certificateData(c.t, time.Now())
	writeFiles(c.t, filepath.Join(s.dir, "data"), map[string][]byte{"server.crt": certificate[corev1.TLSCertKey], "server.key": certificate[corev1.TLSPrivateKeyKey]})
	s.run("pg_ctl", "--pgdata=data", "--log=log", "start")
	s.connect("postgres")
	s.sql(fmt.Sprintf(`CREATE ROLE app LOGIN; CREATE ROLE %q LOGIN REPLICATION PASSWORD '%s'`, sourceUser, sourcePassword))
	s.sql("CREATE DATABASE app OWNER app")
	s.connect("app")
	s.sql("CREATE TABLE rows (n int); ALTER TABLE rows OWNER TO app")
	c.t.Cleanup(func() {
		for _, p := range c.members {
			if strings.Contains(p.logged(), "pass:word") {
				c.t.Errorf("%s logged the source's password", p.name)
			}
		}
	})
	return s
}

func (s *plainServer) run(program string, args ...string) string {
	s.c.t.Helper()
	cmd := unprivileged(exec.Command(filepath.Join(programs(s.c.t, s.major), program), args...))
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=/usr/bin:/bin"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.c.t.Fatalf("%s: %v\n%s", program, err, out)
	}
	return string(out)
}

// lastCheckpoint is where the record of the last checkpoint begins.
func (s *plainServer) lastCheckpoint() consensus.Position {
	s.c.t.Helper()
	control, err := postgres.ParseControl(s.run("pg_controldata", "data"))
	must(s.c.t, err)
	return consensus.Position{Timeline: consensus.Term(control.Timeline), LSN: consensus.LSN(control.Checkpoint)}
}

func (s *plainServer) connect(database string) {
	s.c.t.Helper()
	s.disconnect()
	conn, err := pgconn.Connect(s.c.t.Context(), "user=postgres port=5432 dbname="+database+" host="+s.dir)
	must(s.c.t, err)
	s.conn = conn
}

func (s *plainServer) disconnect() {
	if s.conn != nil {
		_ = s.conn.Close(s.c.t.Context()) // the server may be gone
	}
}

// makeReadOnly is one half of what a promotion asks of a source that runs. The other is to disconnect.
func (s *plainServer) makeReadOnly() {
	s.c.t.Helper()
	s.sql("ALTER SYSTEM SET default_transaction_read_only = on")
	s.sql("SELECT pg_reload_conf()")
}

func (s *plainServer) sql(sql string) string {
	s.c.t.Helper()
	return s.c.sql(s.conn, sql)
}

func (s *plainServer) await(sql, want string) {
	s.c.t.Helper()
	eventually(s.c.t, func() error {
		if got := s.sql(sql); got != want {
			return fmt.Errorf("%s: got %q, want %q", sql, got, want)
		}
		return nil
	})
}

// failOver promotes a data directory at the source's address. Like a real successor, it has none of the slots.
func (s *plainServer) failOver(from, to string) {
	s.c.t.Helper()
	s.run("pg_ctl", "--pgdata="+from, "--mode=fast", "stop")
	slots, _ := filepath.Glob(filepath.Join(s.dir, to, "pg_replslot/*"))
	for _, slot := range slots {
		must(s.c.t, os.RemoveAll(slot))
	}
	writeFiles(s.c.t, filepath.Join(s.dir, to), map[string][]byte{"standby.signal": nil})
	s.run("pg_ctl", "--pgdata="+to, "--log=log", "start")
	s.connect("app")
	s.sql("SELECT pg_promote()")
}

// setStandby tells the agents, through the API server and through their files.
func (c *cluster) setStandby(standby *agentapi.Standby, credentials agentapi.RepositoryCredentials) {
	c.t.Helper()
	text, err := json.Marshal(credentials)
	must(c.t, err)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: naming.BackupSecret(clusterName)}, Data: map[string][]byte{naming.KeyRepositories: text}}
	secrets := c.kube.CoreV1().Secrets(c.namespace)
	if _, err = secrets.Create(c.t.Context(), secret, metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
		_, err = secrets.Update(c.t.Context(), secret, metav1.UpdateOptions{})
	}
	must(c.t, err)
	c.config.Standby = standby
	c.applyConfig()
	for _, p := range c.members {
		writeFiles(c.t, p.path("inputs"), configData(c.t, c.config), secret.Data)
	}
}

func (c *cluster) follow(s *plainServer, slot, password string) {
	c.t.Helper()
	c.setStandby(&agentapi.Standby{Server: &agentapi.Server{Host: s.ip, Port: naming.PortPostgres, Slot: slot}},
		agentapi.RepositoryCredentials{Server: agentapi.ServerCredentials{User: sourceUser, Password: password}})
}

// followingSource waits until the running members of a standby cluster serve reads and keep up. It returns their leader.
func (c *cluster) followingSource() (leader *pod) {
	c.t.Helper()
	eventually(c.t, func() error {
		record := c.record()
		if leader = nil; !record.Standby || len(record.Voters) != len(c.members) {
			return fmt.Errorf("the record is %+v", record)
		}
		for _, p := range c.members {
			if p.agent == nil {
				continue
			}
			status, err := p.client().Status(c.t.Context())
			if err != nil {
				return err
			}
			report, label := status.Report, p.object().Labels[naming.LabelRole]
			fine := report.State == consensus.StateStreaming && (label == naming.RoleStandby || p.name == record.Former && label == "")
			if p.name == record.Primary.Member {
				leader = p
				fine = report.State == consensus.StateFollowing && label == naming.RolePrimary && report.Serving && report.Standby.CaughtUp && status.Lag.Connected
			}
			if !fine || report.Term != record.Term || report.Problem != nil || report.Writable {
				return fmt.Errorf("%s has the label %q and reports %+v (problems: %v, %v) under %+v", p.name, label, report, report.Problem, report.Standby.Problem, record)
			}
		}
		if leader == nil {
			return errors.New("the leader is down")
		}
		return nil
	})
	return leader
}

// promoted ends a standby cluster, and returns its primary.
func (c *cluster) promoted(cause consensus.Cause) *pod {
	c.t.Helper()
	c.config.Standby.Promote = true
	c.applyConfig()
	primary := c.settled()
	if record := c.record(); record.Standby || record.Cause != cause {
		c.t.Fatalf("after the promotion, the record is %+v", record)
	}
	return primary
}

// awaitRemedy asks for a promotion, and waits until the leader says what that takes at the source.
func (c *cluster) awaitRemedy(leader *pod, want string) {
	c.t.Helper()
	c.config.Standby.Promote = true
	c.applyConfig()
	eventually(c.t, func() error {
		status, err := leader.client().Status(c.t.Context())
		if got := status.Report.Standby.DescribeBlocker(); !strings.Contains(got, want) {
			return errors.Join(err, fmt.Errorf("the promotion waits, since %q, want %q", got, want))
		}
		return nil
	})
}

// awaitPromotionBlocked asks for a promotion, and waits until the leader says that it is held up.
func (c *cluster) awaitPromotionBlocked(leader *pod, want consensus.PromotionBlocker) {
	c.t.Helper()
	c.config.Standby.Promote = true
	c.applyConfig()
	eventually(c.t, func() error {
		status, err := leader.client().Status(c.t.Context())
		if got := status.Report.Standby.Promotion; got != (consensus.PromotionWait{Blocker: want, Overdue: true}) {
			return errors.Join(err, fmt.Errorf("the promotion waits for %+v, want %s", got, want))
		}
		return nil
	})
}
