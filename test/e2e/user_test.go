//go:build lab

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/test/framework/harness"
)

// user types commands into a shell that has howdah, and its links for kubectl, on the path.
type user struct {
	*harness.Cluster
	dir string
}

func newUser(t *testing.T, c *harness.Cluster) user {
	u := user{c, t.TempDir()}
	for _, name := range []string{"howdah", "kubectl-howdah", "kubectl_complete-howdah"} {
		c.Must(os.Symlink(c.Program(), filepath.Join(u.dir, name)))
	}
	u.run(0, `kubectl config view --raw > config && kubectl --kubeconfig config config set-context --current --namespace `+c.Namespace+` && mv config kubeconfig`)
	return u
}

func (u user) command(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "bash", "-o", "pipefail", "-c", line)
	cmd.Dir, cmd.WaitDelay, cmd.Env = u.dir, time.Second, append(os.Environ(), "PATH="+u.dir+":"+os.Getenv("PATH"))
	if config := filepath.Join(u.dir, "kubeconfig"); u.read("kubeconfig") != "" {
		cmd.Env = append(cmd.Env, "KUBECONFIG="+config)
	}
	return cmd
}

func (u user) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(u.dir, name)) // it may not be there yet
	return string(text)
}

func matchAll(text string, patterns ...string) error {
	i := slices.IndexFunc(patterns, func(p string) bool { return !regexp.MustCompile("(?m)" + p).MatchString(text) })
	if i >= 0 {
		return fmt.Errorf("nothing matches %q in:\n%s", patterns[i], text)
	}
	return nil
}

func (u user) try(code int, line string, patterns ...string) (string, error) {
	ctx, cancel := context.WithTimeout(u.Context(), harness.Patience)
	defer cancel()
	cmd := u.command(ctx, line)
	out, _ := cmd.CombinedOutput() // the code tells
	got := cmd.ProcessState.ExitCode()
	return string(out), errors.Join(harness.Expect(got == code, "%s: exit %d, not %d:\n%s", line, got, code, out), matchAll(string(out), patterns...))
}

// run requires an exit code, and output that matches every pattern.
func (u user) run(code int, line string, patterns ...string) {
	u.Helper()
	start := time.Now()
	out, err := u.try(code, line, patterns...)
	u.Logf("$ %s  # %.1f s\n%s", line, time.Since(start).Seconds(), strings.TrimSpace(out))
	if err != nil {
		u.Errorf("%v", err)
	}
}

// await is run for what takes a while to become true.
func (u user) await(code int, line string, patterns ...string) {
	u.Helper()
	var out string
	u.Await(line, func() (err error) {
		out, err = u.try(code, line, patterns...)
		return err
	})
	u.Logf("$ %s\n%s", line, out)
}

// background starts a command that goes on until the test ends.
func (u user) background(line string) {
	cmd := u.command(u.Context(), "exec "+line)
	u.Must(cmd.Start())
	u.Cleanup(func() { _ = cmd.Wait() }) // it has been killed
}
