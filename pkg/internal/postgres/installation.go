// Package postgres runs and queries one PostgreSQL server. It knows nothing of Kubernetes or of elections.
package postgres

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/process"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// Roles that Howdah itself uses.
const (
	// Superuser is the role that the agent uses, through the socket. See Config.AdmitSuperuser for the network.
	Superuser = "postgres"
	// Replicator is how members stream and copy from each other.
	Replicator = "howdah_replication"
	// adminDatabase is the database of Howdah's own sessions.
	adminDatabase = "postgres"
)

// Version is a release of PostgreSQL.
type Version struct{ Major, Minor int }

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

// SyncsSlots reports whether logical slots can be kept on standbys.
func (v Version) SyncsSlots() bool { return v.Major >= 17 }

// MaySkipSyncWait reports whether this release predates the May 2025 fix for commits that did not wait for a
// standby just after the server started.
func (v Version) MaySkipSyncWait() bool { return v.Minor < map[int]int{15: 13, 16: 9, 17: 5}[v.Major] }

// Installation is a set of PostgreSQL's programs.
type Installation struct {
	Version Version
	dir     string
	// copyDir is the directory that CopyTo copied it to, if it came from another image.
	copyDir string
	// extensionsDir is the directory that LinkExtensions filled, if it runs from there.
	extensionsDir string
	// workDir and options, in the form of PGOPTIONS, are for the programs that need them.
	workDir, options string
	// watch, unless it is nil, is shown a program's output as it comes.
	watch *outputWatcher
}

var versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)(?:\.(\d+))?`)

// Find finds the installation that a pod runs: the image's, with the pod's extension images if it has any.
func Find(ctx context.Context) (Installation, error) {
	return FindWithExtensions(ctx, naming.DirLinkedExtensions)
}

// FindOnPath finds the installation whose postgres is on the path.
func FindOnPath(ctx context.Context) (Installation, error) {
	server, err := exec.LookPath("postgres")
	if err == nil {
		server, err = filepath.EvalSymlinks(server)
	}
	if err != nil {
		return Installation{}, fmt.Errorf("the image must have PostgreSQL's programs on its PATH: %w", err)
	}
	return Installation{dir: filepath.Dir(server)}.versioned(ctx)
}

func (in Installation) versioned(ctx context.Context) (Installation, error) {
	out, err := in.run(ctx, 0, "postgres", "--version")
	if err != nil {
		return Installation{}, err
	}
	match := versionPattern.FindStringSubmatch(out)
	if match == nil {
		return Installation{}, fmt.Errorf("postgres --version printed no version: %q", out)
	}
	in.Version.Major, _ = strconv.Atoi(match[1])
	in.Version.Minor, _ = strconv.Atoi(match[2]) // a beta has none
	return in, nil
}

func (in Installation) program(name string) string { return filepath.Join(in.dir, name) }

// IgnoresVariable reports whether the environment variable of that name is kept from PostgreSQL's programs.
func IgnoresVariable(name string) bool {
	return strings.HasPrefix(name, "PG") || strings.HasPrefix(name, "LC_") || strings.HasPrefix(name, "LANG")
}

// command prepares a program that prints in English, and takes no connection setting from the image's environment.
func (in Installation) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(in.program(name), args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), IgnoresVariable)
	cmd.Env = append(cmd.Env, in.extensionEnvironment()...)
	if in.copyDir != "" {
		cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+filepath.Join(in.copyDir, "lib"))
		cmd.Env = append(cmd.Env, dataEnvironment(in.copyDir)...)
	}
	if in.options != "" {
		cmd.Env = append(cmd.Env, "PGOPTIONS="+in.options)
	}
	cmd.Dir = cmp.Or(in.workDir, "/")
	system.OwnGroup(cmd)
	return cmd
}

// run runs a program to its end and returns what it printed, even if it failed. If timeout is not zero, a program that
// neither prints nor touches a file for that long is killed.
func (in Installation) run(ctx context.Context, timeout time.Duration, name string, args ...string) (string, error) {
	out := tail{watch: in.watch}
	cmd := in.command(name, args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &out, &out, time.Second
	child, err := process.Start(cmd)
	if err != nil {
		return "", err
	}
	// Kill the whole process group, even after the program has ended: pg_basebackup's WAL streamer outlives a killed
	// parent.
	defer func() {
		_ = system.Kill(-child.PID())
		_ = child.Wait()
	}()
	tick := time.NewTicker(250 * time.Millisecond)
	defer tick.Stop()
	for last, lastAt := "", time.Now(); ; {
		select {
		case <-child.Done():
			if err := child.Wait(); err != nil {
				return out.String(), fmt.Errorf("%s: %s (%w)", name, errorLine(out.String()), err)
			}
			return out.String(), nil
		case <-ctx.Done():
			return "", fmt.Errorf("%s: %w", name, context.Cause(ctx))
		case <-tick.C:
			if now := child.Traffic() + out.String(); now != last {
				last, lastAt = now, time.Now()
			} else if timeout > 0 && time.Since(lastAt) > timeout {
				return "", fmt.Errorf("%s made no progress for %s", name, timeout)
			}
		}
	}
}

// errorLine picks the line of a program's output that says what went wrong.
func errorLine(output string) string {
	lines := strings.FieldsFunc(output, func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range lines {
		for _, mark := range []string{"error: ", "FATAL: ", "PANIC: "} {
			if _, cause, ok := strings.Cut(line, mark); ok {
				return strings.TrimSpace(cause)
			}
		}
	}
	return strings.Join(lines[max(0, len(lines)-1):], "")
}

// tail keeps the end of what is written to it.
type tail struct {
	mu    sync.Mutex
	text  []byte
	watch *outputWatcher
}

type outputWatcher struct{ saw func([]byte) }

const tailBytes = 8 << 10

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.watch != nil {
		t.watch.saw(p)
	}
	t.text = append(t.text, p...)
	if extra := len(t.text) - tailBytes; extra > 0 {
		t.text = bytes.Clone(t.text[extra:])
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}
