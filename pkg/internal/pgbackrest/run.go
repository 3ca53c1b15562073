package pgbackrest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/process"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// A short command gives up on its connection after ioTimeout, and then says why. It is killed after answerTimeout.
const (
	ioTimeout     = "--io-timeout=10"
	answerTimeout = 20 * time.Second
)

var errNoAnswer = errors.New("the repository does not answer")

// commandLine is the program with its arguments. Nothing in it is secret.
func (c *Client) commandLine(args ...string) []string {
	// The include path is named so that the image's /etc/pgbackrest is never read.
	return append([]string{c.host.Program, "--config=" + c.file(configName), "--config-path=" + c.dir}, args...)
}

// on returns the arguments of a command that works on an archive and the local data directory.
func (c *Client) on(archive string, args ...string) []string {
	return append([]string{"--stanza=" + archive, "--pg1-path=" + c.host.Data}, args...)
}

// online also lets the command reach the local server.
func (c *Client) online(archive string, args ...string) []string {
	socket := []string{"--pg1-socket-path=" + c.host.RunDir, "--pg1-port=" + strconv.Itoa(c.host.Port), "--pg1-user=" + c.host.User}
	return c.on(archive, append(socket, args...)...)
}

// startingWith returns a client whose processes are started by start.
func (c *Client) startingWith(start func(*exec.Cmd) (*process.Child, error)) *Client {
	changed := *c
	changed.start = start
	return &changed
}

// run runs pgBackRest to its end. read, unless it is nil, is given the output as it comes.
func (c *Client) run(ctx context.Context, read func(io.Reader) error, args ...string) error {
	if stuck.tooMany(c.dir) {
		return errStuck
	}
	if err := c.renewSAS(ctx); err != nil {
		return err
	}
	line := c.commandLine(args...)
	cmd := exec.Command(line[0], line[1:]...)
	// The image's libraries and its OpenSSL configuration were not made for this program.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "PG") || strings.HasPrefix(v, "LD_") || strings.HasPrefix(v, "LC_") || strings.HasPrefix(v, "LANG")
	})
	cmd.Env = append(cmd.Env, "OPENSSL_CONF=/dev/null", "TZ=UTC", "PGOPTIONS="+c.host.SessionOptions)
	var stdout, stderr head
	output, input := io.Pipe()
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = "/", io.MultiWriter(&stdout, input), &stderr, time.Second
	system.OwnGroup(cmd)
	child, err := c.start(cmd)
	if err != nil {
		return err
	}
	go func() {
		select {
		case <-child.Done():
		case <-ctx.Done():
			_ = system.Kill(-child.PID()) // with its workers
			stuck.await(c.dir, child.Done())
		}
		_ = input.Close() // it cannot fail
	}()
	var errRead error
	if read != nil {
		errRead = read(output)
	}
	_, _ = io.Copy(io.Discard, output) // the program must not block on output that nobody reads
	select {
	case <-child.Done():
	default:
		return context.Cause(ctx) // it was killed, and is stuck
	}
	switch err := child.Wait(); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return errRead
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case len(stderr) > 0:
		return c.explain(string(stderr))
	case bytes.Contains(stdout, []byte("ERROR: ")): // an error in the options goes to stdout, since logging is not set up yet
		return c.explain(string(stdout))
	default:
		return fmt.Errorf("pgBackRest: %w", err)
	}
}

// head keeps the start of what is written to it.
type head []byte

const (
	headBytes = 64 << 10
	// maxAnswerBytes has room for the list of some 50,000 backups.
	maxAnswerBytes = 64 << 20
)

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), headBytes-len(*h))]...)
	return len(p), nil
}

// ask runs a command that has little to do, and returns what it printed.
func (c *Client) ask(ctx context.Context, args ...string) (out []byte, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, errNoAnswer)
	defer cancel()
	err = c.run(ctx, func(r io.Reader) (err error) {
		out, err = system.ReadAll("pgBackRest's answer", r, maxAnswerBytes)
		return err
	}, append([]string{ioTimeout}, args...)...)
	return out, err
}

// explain reduces an error of pgBackRest to one line that is the same each time, and holds no secret. The rest quotes
// requests and answers.
func (c *Client) explain(output string) error {
	if _, after, found := strings.Cut(output, "ERROR: "); found {
		output = after
	}
	line, _, _ := strings.Cut(strings.TrimSpace(output), "\n")
	line = regexp.MustCompile(`^\[\w+\]:? |raised from [\w-]+ protocol: |:$`).ReplaceAllString(line, "")
	if refused := certificateError(output); refused != nil {
		return refused
	}
	if code := regexp.MustCompile(`<Code>(\w+)</Code>`).FindStringSubmatch(output); code != nil {
		line += ": " + code[1]
	} else if regexp.MustCompile(`(?m)cipher header (missing|invalid)|unable to process cipher|unable to flush\s*$`).MatchString(output) {
		return errors.New("the archive cannot be decrypted: it was written with another passphrase, or encryption has been turned on or off")
	} else if strings.Contains(output, "unable to load info file") && regexp.MustCompile(`(Format|Checksum)Error`).MatchString(output) {
		return errors.New("it was written with another passphrase, or encryption has been turned on or off, or its list is damaged")
	} else if cause := regexp.MustCompile(`(?m)^\s*\w+Error: (.*?):?$`).FindStringSubmatch(output); cause != nil {
		line = cause[1] // the first line only says which file it was loading
	}
	for _, secret := range configLines(c.credentials) {
		if secret != "" {
			line = strings.ReplaceAll(line, secret, "***")
		}
	}
	return errors.New(line)
}

// script is a command line for PostgreSQL's shell. tail is added as it is. What the command prints goes to a file, since
// it may quote the repository's answers.
func (c *Client) script(tail string, args ...string) string {
	script := "unset LD_PRELOAD LD_LIBRARY_PATH; OPENSSL_CONF=/dev/null"
	for _, word := range c.commandLine(args...) {
		script += " " + quote(word)
	}
	return script + " " + tail + " >" + quote(c.file(outputName)) + " 2>&1"
}

const (
	outputName  = "output"
	failureName = "failure"
)

// keepFailure is the shell's command that keeps a script's output for ScriptFailure.
func (c *Client) keepFailure() string {
	return "mv " + quote(c.file(outputName)) + " " + quote(c.file(failureName))
}

// ScriptFailure says why one of the commands made for PostgreSQL last failed, if that was after since.
func (c *Client) ScriptFailure(since time.Time) error {
	if info, err := os.Stat(c.file(failureName)); err != nil || info.ModTime().Before(since) {
		return nil
	}
	output, err := system.ReadPart(c.file(failureName), headBytes)
	if err != nil || len(output) == 0 {
		return err
	}
	return c.explain(string(output))
}

// quote protects a word from both the shell and PostgreSQL's placeholders.
func quote(word string) string {
	return "'" + strings.NewReplacer("'", `'\''`, "%", "%%").Replace(word) + "'"
}
