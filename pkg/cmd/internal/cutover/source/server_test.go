package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/jackc/pgx/v5/pgconn"
	"k8s.io/apimachinery/pkg/types"

	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/test/framework/controlplane"
)

// nobody runs the servers in place of root, which they refuse.
const nobody = 65534

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// pods are real servers. Each has a directory of its pod's name, which also holds its socket.
type pods struct {
	*testing.T
	bin, dir string
}

func newPods(t *testing.T, major string) pods {
	bin := must(filepath.EvalSymlinks(filepath.Join(must(controlplane.Root()), ".deps", "postgresql-"+major, "bin")))
	p := pods{t, bin, must(os.MkdirTemp("", "howdah-cutover-"))}
	t.Cleanup(func() { _ = os.RemoveAll(p.dir) })
	if os.Getuid() == 0 {
		if err := os.Chown(p.dir, nobody, nobody); err != nil {
			t.Fatal(err)
		}
	}
	return p
}

func (p pods) command(pod string, argv ...string) *exec.Cmd {
	cmd := exec.Command("/usr/bin/env", argv...)
	cmd.Dir, cmd.Env = p.dir, []string{"PATH=" + p.bin + ":/usr/bin:/bin", "PGHOST=" + filepath.Join(p.dir, pod)}
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func (p pods) exec(_ context.Context, server Server, argv ...string) (string, error) {
	cmd, stderr := p.command(server.Pod, argv...), bytes.Buffer{}
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w", &stderr, err)
	}
	return string(out), err
}

func (p pods) run(pod string, argv ...string) string {
	p.Helper()
	out, err := p.exec(p.Context(), Server{Pod: pod}, argv...)
	if err != nil {
		p.Fatal(argv, err)
	}
	return strings.TrimSpace(out)
}

func (p pods) sql(pod, sql string) string {
	p.Helper()
	return p.run(pod, "psql", "-XAtq", "--username=postgres", "--command="+sql)
}

func (p pods) start(pod string) {
	cmd := p.command(pod, "postgres", "-D", pod, "-k", filepath.Join(p.dir, pod), "-h", "", "--fsync=off", "--wal_level=logical",
		"--shared_buffers=16MB", "--archive_mode=on", "--archive_command=true")
	if err := cmd.Start(); err != nil {
		p.Fatal(err)
	}
	p.Cleanup(func() { _ = errors.Join(cmd.Process.Signal(syscall.SIGQUIT), cmd.Wait()) }) // it may have ended already
	p.eventually(func(ctx context.Context) error {
		_, err := p.exec(ctx, Server{Pod: pod}, "pg_isready")
		return err
	})
}

func (p pods) eventually(check func(context.Context) error) {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.Context(), 2*time.Minute)
	defer cancel()
	if err := Await(ctx, 50*time.Millisecond, func(ctx context.Context) (bool, error) { return false, check(ctx) }); err != nil {
		p.Fatal(err)
	}
}

func TestRealServerIsDescribedAndShutDown(t *testing.T) {
	for _, major := range []string{"15", "18"} {
		t.Run(major, func(t *testing.T) {
			p := newPods(t, major)
			clients, old, ctx := Clients{Exec: p.exec}, Server{Pod: "old"}, t.Context()
			p.run("old", "initdb", "--pgdata=old", "--username=postgres", "--no-sync", "--encoding=UTF8", "--locale=C")
			p.start("old")
			p.sql("old", `CREATE ROLE "an app" LOGIN PASSWORD 'x'; CREATE TABLE rows (n int); CREATE UNLOGGED TABLE cache ()`)
			p.sql("old", `SELECT pg_create_logical_replication_slot('feed', 'pgoutput')`)
			p.run("old", "pg_basebackup", "--pgdata=new", "--no-sync", "--checkpoint=fast", "--write-recovery-conf",
				"--dbname=user=postgres application_name=follower host="+filepath.Join(p.dir, "old"))
			p.run("new", "find", "new", "-name", ".s.PGSQL.*", "-delete")
			p.start("new")

			follower := Follower{SystemID: p.sql("old", "SELECT system_identifier FROM pg_control_system()"), ApplicationName: "follower"}
			var facts Facts
			p.eventually(func(ctx context.Context) (err error) {
				facts, err = clients.Describe(ctx, old)
				return errors.Join(err, facts.CheckStreamsTo(follower))
			})
			want := Facts{
				SystemID: follower.SystemID, BinDir: p.bin, DataDir: filepath.Join(p.dir, "old"), Standbys: []string{"follower"},
				LogicalSlots: []string{"feed"}, PasswordRoles: []string{"an app"},
			}
			if diff := cmp.Diff(want, facts, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if err := must(clients.Describe(ctx, Server{Pod: "new"})).CheckStreamsTo(follower); err == nil {
				t.Error("a standby passes for the source")
			}
			unlogged := []postgres.Unlogged{{Database: "postgres", Relations: []string{"public.cache"}}}
			if diff := cmp.Diff(unlogged, must(clients.Unlogged(ctx, Server{Pod: "new"}))); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}

			// The shutdown does not wait for this session.
			session := must(pgconn.Connect(ctx, "user=postgres dbname=postgres port=5432 host="+filepath.Join(p.dir, "old")))
			must(session.Exec(ctx, "INSERT INTO rows VALUES (1); COMMIT; BEGIN; INSERT INTO rows VALUES (2)").ReadAll())
			primary := Primary{Server: old, BinDir: facts.BinDir, DataDir: facts.DataDir}
			if err := clients.Checkpoint(ctx, old); err != nil || must(clients.Control(ctx, primary)).ShutDown {
				t.Fatalf("it has shut down too soon: %v", err)
			}
			if err := clients.shutDown(ctx, old); err != nil {
				t.Fatal(err)
			}
			p.eventually(func(ctx context.Context) error {
				replayed := must(postgres.ParseLSN(p.sql("new", "SELECT pg_last_wal_replay_lsn()")))
				control, err := clients.Control(ctx, primary)
				if !control.ShutDown || control.Recovering || replayed <= control.Checkpoint || replayed > control.Checkpoint+512 {
					return errors.Join(err, fmt.Errorf("%X is replayed, and the control file has %+v", replayed, control))
				}
				return nil
			})
			if got := p.sql("new", "SELECT array_agg(n) FROM rows"); got != "{1}" {
				t.Errorf("the standby has %s", got)
			}
			if clients.shutDown(ctx, old) == nil {
				t.Error("a process was signalled although the server is down")
			}
		})
	}
}

func TestControlRunsNoOtherProgram(t *testing.T) {
	clients := Clients{Exec: func(_ context.Context, _ Server, argv ...string) (string, error) {
		t.Errorf("it runs %q", argv)
		return "", nil
	}}
	for _, dir := range []string{"", "bin", "--unset", "/a=b"} {
		if _, err := clients.Control(t.Context(), Primary{BinDir: dir}); err == nil {
			t.Errorf("%q passes for a directory of programs", dir)
		}
	}
}

func TestServiceOf(t *testing.T) {
	for host, want := range map[string]struct {
		namespace, name string
		certain         bool
	}{
		"shop-rw":                        {"ns", "shop-rw", true},
		"shop-rw.old":                    {"old", "shop-rw", false},
		"shop-rw.old.svc":                {"old", "shop-rw", true},
		"Shop-RW.old.svc.cluster.local.": {"old", "shop-rw", true},
		"db.example.com":                 {},
		"10.0.0.1":                       {},
		"::1":                            {},
	} {
		got, certain := ServiceOf("ns", host)
		if got != (types.NamespacedName{Namespace: want.namespace, Name: want.name}) || certain != want.certain {
			t.Errorf("%s: got %s, certain: %t", host, got, certain)
		}
	}
}
