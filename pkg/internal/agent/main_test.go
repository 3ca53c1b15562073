package agent

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/test/framework/check"
	"github.com/howdah-operator/howdah/test/framework/controlplane"
)

// shared is what all clusters use. It is made by the first that needs it.
var shared struct {
	once    sync.Once
	err     error
	scratch *scratch
	program string
	plane   *controlplane.ControlPlane
}

func TestMain(m *testing.M) {
	code := m.Run()
	if shared.plane != nil {
		shared.plane.Stop()
	}
	if shared.scratch != nil {
		if err := errors.Join(controlplane.Races(shared.program), shared.scratch.close()); err != nil {
			log.Fatal(err)
		}
	}
	os.Exit(code)
}

func setUpShared() (err error) {
	if shared.scratch, err = newScratch(); err != nil {
		return err
	}
	shared.program = filepath.Join(shared.scratch.dir, "howdah")
	if err := controlplane.Build(shared.program, "../../../cmd/howdah"); err != nil {
		return err
	}
	if err := os.Chmod(shared.program, 0o755); err != nil {
		return err
	}
	if err := installLibrary(shared.program); err != nil {
		return err
	}
	shared.plane, err = controlplane.Start(context.Background(), controlplane.Options{})
	return err
}

// nobody runs the agents in place of root, which PostgreSQL refuses.
const nobody = 65534

func unprivileged(cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Getuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

func chownToAgent(path string) error {
	if os.Getuid() != 0 {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}

// scratch is a directory that ends with the tests, however they end, and with it every process that works in it.
type scratch struct {
	dir   string
	close func() error
}

// sweep waits for its input to close, and then kills the processes in its directory. It repeats that for new children.
const sweep = `read _
for round in 1 2 3; do
	for p in $(find /proc/[0-9]*/cwd -maxdepth 0 -lname "$0/*" | cut -d/ -f3); do kill -9 $p; done
done
rm -rf "$0"`

func newScratch() (*scratch, error) {
	dir, err := os.MkdirTemp("", "howdah-agent-")
	if err != nil {
		return nil, err
	}
	sweeper := unprivileged(exec.Command("sh", "-c", sweep, dir))
	sweeper.Dir = "/"
	alive, err := sweeper.StdinPipe()
	if err := errors.Join(err, chownToAgent(dir), sweeper.Start()); err != nil {
		return nil, err
	}
	return &scratch{dir: dir, close: func() error { return errors.Join(alive.Close(), sweeper.Wait()) }}, nil
}

var (
	must      = check.NoError
	wantError = check.ErrorContains
)

func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			must(t, err)
			return
		}
	}
}
