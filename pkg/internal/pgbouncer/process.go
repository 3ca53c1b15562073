package pgbouncer

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/howdah-operator/howdah/pkg/internal/process"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// fillTime spans several rounds of PgBouncer's maintenance, which runs three times a second.
const fillTime = 2 * time.Second

// Process is a running PgBouncer. Its methods are for one goroutine, except for those of the Child.
type Process struct {
	*process.Child
	options StartOptions
	console *pgconn.PgConn

	config Config
	host   string
	// Until fillUntil, every pool with clients is made to open a connection. That is the only way to have one log in whose
	// password is not known here.
	fillUntil time.Time
	// loaded is the content of its files, if that is known to be in force.
	loaded map[string]string
	// loadedTLS is zero unless it is known to be in force. reloads counts the calls of reloadKeepingTLS.
	loadedTLS tlsFiles
	reloads   int
	// paused is set from the first step of a pause until a resume has wholly worked.
	paused bool
}

// Start starts PgBouncer for a server at host, and waits until it answers.
func Start(ctx context.Context, options StartOptions, config Config, host string, log *slog.Logger) (*Process, error) {
	p := &Process{options: options, config: config, host: host, loaded: options.files(config, host), loadedTLS: config.tls()}
	if err := errors.Join(p.write(p.loaded), system.RaiseFileLimit()); err != nil {
		return nil, err
	}
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(options.Program, options.path(fileSettings))
	cmd.Stdout, cmd.Stderr = input, input
	p.Child, err = process.Start(cmd)
	if err = errors.Join(err, input.Close()); err != nil {
		return nil, errors.Join(err, output.Close())
	}
	logged := make(chan struct{})
	go func() {
		defer close(logged)
		relay(output, log)
		_ = output.Close()
	}()
	if err := p.await(ctx, func() (bool, error) { return p.Ping(ctx) == nil, nil }); err != nil {
		p.Kill()
		<-logged
		return nil, fmt.Errorf("starting PgBouncer: %w", err)
	}
	return p, nil
}

// relay logs lines such as "2026-01-02 03:04:05.678 UTC [9] WARNING text".
func relay(output io.Reader, log *slog.Logger) {
	levels := map[string]slog.Level{"LOG": slog.LevelInfo, "WARNING": slog.LevelWarn, "ERROR": slog.LevelError, "FATAL": slog.LevelError}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		_, rest, _ := strings.Cut(lines.Text(), "] ")
		severity, text, _ := strings.Cut(rest, " ")
		level, known := levels[severity]
		if !known {
			text = lines.Text()
		}
		if !isAboutKeptTLS(text) {
			log.Log(context.Background(), level, text, "logger", "pgbouncer")
		}
	}
}

func (p *Process) write(files map[string]string) error {
	for name, content := range files {
		if err := system.WritePrivate(p.options.path(name), []byte(content)); err != nil {
			return err
		}
	}
	return nil
}

// Configure puts a configuration in force, and drops no client. Change the host only while paused: a change ends the logins
// under way, and PgBouncer would answer the next clients with their errors.
func (p *Process) Configure(ctx context.Context, config Config, host string) error {
	p.config, p.host = config, host
	if time.Now().Before(p.fillUntil) && cmp.Or(config.Parameters["min_pool_size"], "0") == "0" {
		config.Parameters = map[string]string{}
		maps.Copy(config.Parameters, p.config.Parameters)
		config.Parameters["min_pool_size"] = "1"
	}
	files := p.options.files(config, host)
	if maps.Equal(files, p.loaded) {
		return nil
	}
	p.loaded = nil
	if err := p.write(files); err != nil {
		return err
	}
	var err error
	if config.tls() == p.loadedTLS {
		err = p.reloadKeepingTLS(ctx, files[fileSettings])
	} else {
		p.loadedTLS = tlsFiles{}
		err = p.reloadWithTLS(ctx)
	}
	if err != nil {
		return err
	}
	p.loaded, p.loadedTLS = files, config.tls()
	return nil
}

// ShutDown stops listening, and turns each client away once its transaction has ended, or in session mode once it
// leaves. The process then exits.
func (p *Process) ShutDown() { p.Signal(syscall.SIGINT) }

// Kill ends the process at once.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.Done()
	p.hangUp()
}

// await polls until done, for as long as the process runs.
func (p *Process) await(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-p.Done():
			return fmt.Errorf("it has exited (%v); its log has the cause", p.Wait()) //nolint:errorlint // it may be nil
		case <-time.After(5 * time.Millisecond):
		}
	}
}
