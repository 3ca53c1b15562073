package process

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/howdah-operator/howdah/test/framework/check"
)

var (
	must       = check.NoError
	eventually = check.Eventually
)

// idle starts a program that reads its input, and so ends with the test.
func idle(t *testing.T, dir, program string) *Child {
	t.Helper()
	cmd := exec.Command(program)
	cmd.Dir = dir
	_, err := cmd.StdinPipe()
	must(t, err)
	child, err := Start(cmd)
	must(t, err)
	t.Cleanup(func() {
		child.Signal(syscall.SIGKILL)
		<-child.Done()
	})
	return child
}

func TestKillInSparesBystanders(t *testing.T) {
	cat, err := exec.LookPath("cat")
	must(t, err)
	dir := t.TempDir()
	running, frozen := idle(t, dir, cat), idle(t, dir, cat)
	elsewhere, another := idle(t, t.TempDir(), cat), idle(t, dir, "sh")
	frozen.Signal(syscall.SIGSTOP)
	eventually(t, "the child to be suspended", frozen.Suspended)
	if running.Suspended() {
		t.Error("a running child is taken for suspended")
	}

	must(t, KillIn(t.Context(), cat, dir))
	eventually(t, "the children to die", func() bool { return running.Exited() && frozen.Exited() })
	for _, bystander := range []*Child{elsewhere, another} {
		bystander.Signal(syscall.SIGTERM)
		if err := bystander.Wait(); err == nil || err.Error() != "signal: terminated" {
			t.Errorf("a bystander ended with %v", err)
		}
	}
}

func TestReapTakesOrphansOnly(t *testing.T) {
	// Orphans now fall to this process, as they do to PID 1.
	must(t, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	go Reap(t.Context())

	output, input, err := os.Pipe()
	must(t, err)
	defer output.Close()
	defer input.Close()
	run := func(script string) {
		cmd := exec.Command("sh", "-c", script+"\nexit 7")
		cmd.Stdout = input
		child, err := Start(cmd)
		must(t, err)
		if err, exit := child.Wait(), new(exec.ExitError); !errors.As(err, &exit) || exit.ExitCode() != 7 {
			t.Fatalf("a child's exit status was lost: %v", err)
		}
	}
	pids := bufio.NewReader(output)
	for range 10 {
		run("sleep 0.01 & echo $!")
		var orphan int
		_, err := fmt.Fscanln(pids, &orphan)
		must(t, err)
		eventually(t, "the orphan to be reaped", func() bool {
			run("") // Reap may not have been listening yet
			return stat(orphan) == status{}
		})
	}
}
