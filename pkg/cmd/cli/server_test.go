package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/collect"
	"github.com/howdah-operator/howdah/pkg/internal/pki"
	"github.com/howdah-operator/howdah/test/framework/loopback"
)

// output runs a program beside a member's real server. A member without one has no standbys, sessions or slots.
func (w *world) output(ctx context.Context, pod *corev1.Pod, stdin string, argv ...string) ([]byte, error) {
	_, up := w.lag[pod.Name]
	switch s := w.servers[pod.Name]; {
	case slices.Contains(w.forbidden, "pods/exec"):
		return nil, apierrors.NewForbidden(corev1.Resource("pods/exec"), pod.Name, errors.New("not for you"))
	case !up:
		return nil, errors.New("no route to host")
	case s != nil:
		return s.exec(ctx, stdin, argv...)
	case strings.Contains(stdin, "pg_stat_activity"):
		return []byte(`{"connections": {"limit": 97}}`), nil
	}
	return []byte(`[]`), nil
}

// dial reaches the tests' own servers, and no Service, like a workstation outside Kubernetes.
func (w *world) dial(ctx context.Context, address string) (net.Conn, error) {
	if !strings.HasPrefix(address, "127.0.0.1:") {
		return nil, errors.New("no such host")
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (w *world) forward(context.Context, *corev1.Pod, int) (string, error) { return w.pooler, nil }

// server is a real PostgreSQL, which lasts as long as the test.
type server struct {
	t             *testing.T
	bin, dir      string
	port          int
	postmasterPID int
}

// nobody runs the servers in place of root, which they refuse.
const nobody = 65534

func dependency(name string) string {
	return must(filepath.Abs(must(filepath.EvalSymlinks("../../../.deps/" + name))))
}

func emptyServer(t *testing.T, major string) *server {
	s := &server{t: t, bin: dependency("postgresql-" + major + "/bin"), dir: must(os.MkdirTemp("", "howdah-top-")), port: must(loopback.Reserve()).Port}
	t.Cleanup(func() { _ = os.RemoveAll(s.dir) })
	pair := must(pki.NewCA("test", time.Now()))
	s.write("", "")
	s.write("tls.crt", string(pair.CertificatePEM))
	s.write("tls.key", string(pair.KeyPEM))
	s.write("hba", "local all all trust\nlocal replication all trust\nhost all all 127.0.0.1/32 scram-sha-256\n")
	return s
}

// write gives a file, or with no name the directory, to the servers' user.
func (s *server) write(name, content string) {
	path := filepath.Join(s.dir, name)
	var err error
	if name != "" {
		err = os.WriteFile(path, []byte(content), 0o600)
	}
	if os.Getuid() == 0 {
		err = errors.Join(err, os.Chown(path, nobody, nobody))
	}
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.dir, []string{"PATH=/usr/bin:/bin"}, &syscall.SysProcAttr{}
	if os.Getuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

func (s *server) run(program string, args ...string) {
	s.t.Helper()
	if out, err := s.command(filepath.Join(s.bin, program), args...).CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v: %s", program, err, out)
	}
}

// daemon runs a program until the test ends.
func (s *server) daemon(program string, args ...string) (pid int) {
	cmd := s.command(program, args...)
	var log bytes.Buffer
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() {
		_ = errors.Join(cmd.Process.Signal(syscall.SIGCONT), cmd.Process.Signal(syscall.SIGQUIT), cmd.Wait()) // it ends by that signal
		if text := log.String(); s.t.Failed() {
			s.t.Logf("the log of %s ends:\n%s", program, text[max(0, len(text)-2000):])
		}
	})
	return cmd.Process.Pid
}

func (s *server) start(settings ...string) *server {
	args := []string{"-D", "data", "-k", s.dir, "-h", "127.0.0.1", "-p", fmt.Sprint(s.port)}
	for _, setting := range append([]string{
		"fsync=off", "shared_buffers=16MB", "max_connections=30", "max_prepared_transactions=5", "wal_level=logical", "autovacuum=off",
		"deadlock_timeout=1h", "max_standby_streaming_delay=-1", "wal_receiver_status_interval=1s", "hba_file=" + s.dir + "/hba",
		"ssl=on", "ssl_cert_file=../tls.crt", "ssl_key_file=../tls.key", "shared_preload_libraries=pg_stat_statements",
	}, settings...) {
		args = append(args, "-c", setting)
	}
	s.postmasterPID = s.daemon(filepath.Join(s.bin, "postgres"), args...)
	s.await("SELECT true")
	return s
}

func newServer(t *testing.T, major string, settings ...string) *server {
	s := emptyServer(t, major)
	s.run("initdb", "--pgdata=data", "--username=postgres", "--no-sync", "--encoding=UTF8", "--locale=C")
	return s.start(settings...)
}

// standby streams from a slot of that name.
func (s *server) standby(major, slot string) *server {
	standby := emptyServer(s.t, major)
	standby.run("pg_basebackup", "--pgdata=data", "--host="+s.dir, fmt.Sprint("--port=", s.port), "--username=postgres", "--no-sync",
		"--checkpoint=fast", "--write-recovery-conf", "--create-slot", "--slot="+slot)
	return standby.start()
}

// pooler starts PgBouncer in transaction mode, with one server connection, and returns its address.
func (s *server) pooler(user, password string) string {
	port := must(loopback.Reserve()).Port
	s.write("users", fmt.Sprintf("%q %q\n", user, password))
	s.write("pgbouncer.ini", fmt.Sprintf("[databases]\n* = host=127.0.0.1 port=%d\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"+
		"listen_port = %d\nunix_socket_dir =\npool_mode = transaction\ndefault_pool_size = 1\nauth_type = scram-sha-256\n"+
		"auth_file = users\nclient_tls_sslmode = require\nclient_tls_cert_file = tls.crt\nclient_tls_key_file = tls.key\n", s.port, port))
	s.daemon(dependency("bin/pgbouncer"), "pgbouncer.ini")
	address := fmt.Sprint("127.0.0.1:", port)
	eventually(s.t, func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return address
}

// exec runs a program with the environment of a member's container.
func (s *server) exec(ctx context.Context, stdin string, argv ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "env", argv...)
	cmd.Env = []string{"PATH=" + s.bin + ":/usr/bin:/bin", "PGHOST=" + s.dir, fmt.Sprint("PGPORT=", s.port), "PGUSER=postgres"}
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.Output()
	if exit, ran := errors.AsType[*exec.ExitError](err); ran {
		err = collect.ExitError{Code: exit.ExitCode(), Stderr: string(exit.Stderr)}
	}
	return out, err
}

// paste runs a command that howdah has printed in a real shell, in which howdah psql stands for psql on this server.
func (s *server) paste(command string) {
	s.t.Helper()
	const howdah = `howdah() { PGDATABASE=$6 psql -X -c "$8" ${10}; }` + "\n"
	if out, err := s.exec(s.t.Context(), howdah+command, "sh", "-e"); err != nil {
		s.t.Fatalf("%s: %v: %s", command, err, out)
	}
}

type session struct {
	*pgconn.PgConn
	t *testing.T
}

// connect uses the socket, unless the options name a host.
func (s *server) connect(options string) (session, error) {
	conn, err := pgconn.Connect(s.t.Context(), fmt.Sprintf("host=%s port=%d user=postgres dbname=postgres sslmode=disable %s", s.dir, s.port, options))
	if err == nil {
		s.t.Cleanup(func() { _ = conn.Conn().Close() })
	}
	return session{conn, s.t}, err
}

// session runs statements, and stays open.
func (s *server) session(options string, statements ...string) session {
	s.t.Helper()
	conn, err := s.connect(options)
	if err != nil {
		s.t.Fatal(err)
	}
	for _, sql := range statements {
		if _, err := conn.Exec(s.t.Context(), sql).ReadAll(); err != nil {
			s.t.Fatalf("%s: %v", sql, err)
		}
	}
	return conn
}

func (s *server) sql(options string, statements ...string) {
	s.t.Helper()
	_ = s.session(options, statements...).Close(s.t.Context())
}

// block starts a statement, and returns once that waits for a lock.
func (s *server) block(conn session, sql string) int32 {
	s.t.Helper()
	conn.Exec(context.Background(), sql)
	s.await(fmt.Sprintf("SELECT count(*) > 0 FROM pg_locks WHERE NOT granted AND pid = %d", conn.PID()))
	return int32(conn.PID())
}

func (s *server) await(condition string) {
	s.t.Helper()
	eventually(s.t, func() error {
		conn, err := s.connect("")
		if err != nil {
			return err
		}
		defer conn.Close(s.t.Context())
		result := conn.ExecParams(s.t.Context(), condition, nil, nil, nil, nil).Read()
		if result.Err == nil && (len(result.Rows) == 0 || string(result.Rows[0][0]) != "t") {
			return errors.New("not true: " + condition)
		}
		return result.Err
	})
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}
