// Package pgtest runs the tests of a package that starts PostgreSQL in its own process tree: as a user that PostgreSQL
// accepts, and so that no server outlives them.
package pgtest

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// nobody runs the tests in place of root, which PostgreSQL refuses.
const nobody = 65534

// Majors are the supported versions of PostgreSQL.
var Majors = []string{"15", "16", "17", "18"}

// Main is a TestMain. dependencies are the paths that the tests pass to Dependency. setUp gets a directory, which is
// also TMPDIR, and is removed however the tests end.
func Main(m *testing.M, dependencies []string, setUp func(root string) error) {
	run := func() (int, error) { return runTests(m, setUp) }
	if os.Getuid() == 0 {
		run = func() (int, error) { return rerunAsNobody(dependencies) }
	}
	code, err := run()
	if err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

func programs(major string) string { return "postgresql-" + major + "/bin" }

// PutOnPath makes a version's programs the first on PATH.
func PutOnPath(major string) error {
	dir, err := Dependency(programs(major))
	if err != nil {
		return err
	}
	return os.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func variable(dependency string) string { return "HOWDAH_TEST_DEPENDENCY:" + dependency }

// Dependency resolves a path in .deps, for a package in pkg/internal. Root passes the answer on, since nobody may be
// unable to enter the repository.
func Dependency(path string) (string, error) {
	if dir := os.Getenv(variable(path)); dir != "" {
		return dir, nil
	}
	dir, err := filepath.EvalSymlinks(filepath.Join("../../../.deps", path))
	if err != nil {
		return "", fmt.Errorf(".deps/%s is missing: run hack/deps.sh test: %w", path, err)
	}
	return filepath.Abs(dir)
}

func rerunAsNobody(dependencies []string) (int, error) {
	// These flags name files in a directory that only root can enter. The binary is there too, hence /proc.
	args := slices.DeleteFunc(slices.Clone(os.Args[1:]), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains([]string{"-test.testlogfile", "-test.gocoverdir", "-test.coverprofile"}, name)
	})
	cmd := exec.Command("/proc/self/exe", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.Env = "/", os.Stdout, os.Stderr, []string{"PATH=/usr/bin:/bin"}
	for _, major := range Majors {
		dependencies = append(dependencies, programs(major))
	}
	for _, path := range dependencies {
		dir, err := Dependency(path)
		if err != nil {
			return 0, err
		}
		cmd.Env = append(cmd.Env, variable(path)+"="+dir)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}, Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // Pdeathsig goes by the thread
	err := cmd.Run()
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		return 1, nil
	}
	return 0, err
}

// sweep waits for its input to close, which happens however the tests end. It then kills what still works in their
// directory, as every process of a server does, and removes it.
const sweep = `read _
for p in /proc/[0-9]*; do case $(readlink $p/cwd) in "$0"/*) kill -9 ${p#/proc/};; esac; done
rm -rf "$0"`

func runTests(m *testing.M, setUp func(root string) error) (int, error) {
	root, err := os.MkdirTemp("", "howdah-pg-")
	if err != nil {
		return 0, err
	}
	sweeper := exec.Command("sh", "-c", sweep, root)
	sweeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	alive, err := sweeper.StdinPipe()
	if err := errors.Join(err, sweeper.Start(), os.Setenv("TMPDIR", root)); err != nil {
		return 0, err
	}
	if err := setUp(root); err != nil {
		return 0, err
	}
	code := m.Run()
	return code, errors.Join(alive.Close(), sweeper.Wait())
}
