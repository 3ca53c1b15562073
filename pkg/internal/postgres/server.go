package postgres

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/process"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// Instance is a server's directories and port on this machine, whether or not it runs.
type Instance struct {
	Installation
	Data DataDir
	// WALDir is where the volume for WAL is mounted. It is empty if WAL is kept inside the data directory.
	WALDir string
	// RunDir holds the socket, the configuration and the keys. It is not on the volume, which may be full.
	RunDir string
	Port   int
	Log    *slog.Logger
	// restoreUser is set by RestoringAs.
	restoreUser string
}

// Config is the part of a server's configuration that can change while it runs.
type Config struct {
	Settings Settings
	// Admit lets clients in.
	Admit bool
	// AdmitSuperuser counts the Superuser among those clients, except for physical replication.
	AdmitSuperuser bool
	// RefuseMembers keeps other members from streaming.
	RefuseMembers bool
	// Rules are the user's lines of pg_hba.conf. They apply to clients that are let in.
	Rules []string
	// Certificate and Key are in PEM.
	Certificate, Key string
	// ClientCertificates applies to clients that are let in.
	ClientCertificates agentapi.ClientCertificates
}

func (c Config) equal(d Config) bool {
	return maps.Equal(c.Settings, d.Settings) && c.Admit == d.Admit && c.RefuseMembers == d.RefuseMembers &&
		c.AdmitSuperuser == d.AdmitSuperuser &&
		slices.Equal(c.Rules, d.Rules) && c.Certificate == d.Certificate && c.Key == d.Key &&
		reflect.DeepEqual(c.ClientCertificates, d.ClientCertificates)
}

// Server is a running server. Its methods are for one goroutine, except for those of the Child.
type Server struct {
	*process.Child
	in   Instance
	logs *logReader
	// logged is closed when all of the server's processes are gone and their output has been read.
	logged chan struct{}

	config Config
	// revision counts the configurations written. signalled is the last that the server was told to load, and confirmed
	// the last that it is known to have loaded.
	revision, signalled, confirmed int
}

// revisionSetting lets a session show which configuration the postmaster has loaded.
const revisionSetting = "howdah.revision"

// killTimeout is how long processes get to die. One that is stuck on a hung disk never does.
const killTimeout = 2 * time.Second

func (in Instance) runFile(name string) string { return filepath.Join(in.RunDir, name) }

// Start starts the server, with fixed settings that nothing can override. It does not wait for it to answer.
// The caller must be the only one that starts servers on this data directory.
func (in Instance) Start(ctx context.Context, standby bool, fixed Settings, config Config) (*Server, error) {
	if err := in.Kill(ctx); err != nil {
		return nil, err
	}
	if err := in.unparkTablespaces(); err != nil {
		return nil, err
	}
	s := &Server{in: in, logs: newLogReader(in.Log), logged: make(chan struct{})}
	socketLock := in.runFile(fmt.Sprintf(".s.PGSQL.%d.lock", in.Port))
	if err := errors.Join(in.Data.prepare(standby), remove(socketLock), s.write(config)); err != nil {
		return nil, err
	}
	s.signalled, s.confirmed = s.revision, s.revision

	pipes, err := in.openLogPipes()
	if err != nil {
		return nil, fmt.Errorf("making the pipes for PostgreSQL's log: %w", err)
	}
	settings := in.commandLine(fixed)
	maps.Copy(settings, in.collectorSettings())
	cmd := in.command("postgres", append([]string{"-D", string(in.Data)}, settings.arguments()...)...)
	cmd.Stdout, cmd.Stderr = pipes.stderr.writer, pipes.stderr.writer
	if s.Child, err = process.Start(cmd); err != nil {
		pipes.close()
		return nil, err
	}
	go func() {
		defer close(s.logged)
		pipes.readInto(s.logs, s.Done())
	}()
	return s, nil
}

// commandLine holds the settings that nothing can override.
func (in Instance) commandLine(fixed Settings) Settings {
	all := Settings{
		"config_file":             in.runFile("postgresql.conf"),
		"hba_file":                in.runFile("pg_hba.conf"),
		"port":                    strconv.Itoa(in.Port),
		"unix_socket_directories": in.RunDir,
		"unix_socket_permissions": "0700",
		"ssl_cert_file":           in.runFile("server.pem"),
		"ssl_key_file":            in.runFile("server.pem"),
		// The log is parsed. A trial reads it in this form, and Start adds the collector.
		"log_destination": "stderr", "logging_collector": "off", "log_line_prefix": logPrefix,
		"lc_messages": "C", "log_error_verbosity": "default",
	}
	if in.Version.Major >= 17 {
		all["allow_alter_system"] = "off" // for its clear message; see prepare
	}
	maps.Copy(all, fixed)
	return all
}

// Kill ends every server process that uses the data directory.
func (in Instance) Kill(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, killTimeout)
	defer cancel()
	return process.KillIn(ctx, in.program("postgres"), string(in.Data))
}

func (s *Server) write(config Config) error {
	settings := maps.Clone(config.Settings)
	settings[revisionSetting] = strconv.Itoa(s.revision + 1)
	s.in.addControlPath(settings)
	settings["ssl"] = strconv.FormatBool(config.Certificate != "")
	if config.trustsClientCA() {
		settings["ssl_ca_file"] = s.in.runFile(clientCAFile)
		if err := s.in.writeRunFile(clientCAFile, config.ClientCertificates.CA); err != nil {
			return err
		}
	}
	// The revision goes last, so that a reload which shows it has seen the other files too.
	for _, file := range [][2]string{
		{"server.pem", config.Certificate + "\n" + config.Key},
		{"pg_hba.conf", config.accessRules()},
		{"postgresql.conf", settings.render()},
	} {
		if err := s.in.writeRunFile(file[0], file[1]); err != nil {
			return err
		}
	}
	s.config = config
	s.revision++
	return nil
}

func (in Instance) writeRunFile(name, content string) error {
	return system.WritePrivate(in.runFile(name), []byte(content))
}

// Configure writes the configuration and asks the server to load it, if it has changed. See Confirm.
func (s *Server) Configure(ctx context.Context, config Config) error {
	if !config.equal(s.config) {
		if err := s.write(config); err != nil {
			return err
		}
	}
	if s.signalled == s.revision {
		return nil
	}
	// SIGHUP would kill a postmaster that has not yet set up its handlers, which it does before it takes its lock.
	if err := s.await(ctx, func(context.Context) (bool, error) { return len(s.lockLines()) > 0, nil }); err != nil {
		return err
	}
	s.Signal(syscall.SIGHUP)
	s.signalled = s.revision
	return nil
}

// Confirm waits until a new session shows the last configuration. By then the postmaster has signalled all of its
// older children, though they may not have acted yet.
func (s *Server) Confirm(ctx context.Context) error {
	return s.await(ctx, func(ctx context.Context) (bool, error) {
		if s.confirmed == s.revision {
			return true, nil
		}
		session, err := s.in.Connect(ctx)
		if err != nil {
			return false, err
		}
		defer session.Close()
		var loaded int
		err = session.conn.QueryRow(ctx, `SELECT current_setting('`+revisionSetting+`')::int`).Scan(&loaded)
		s.confirmed = max(s.confirmed, loaded)
		return s.confirmed == s.revision, err
	})
}

// await polls until done, for as long as the server runs.
func (s *Server) await(ctx context.Context, done func(context.Context) (bool, error)) error {
	_, err := poll(ctx, forever, func(ctx context.Context) (bool, error) {
		if s.Exited() {
			return false, fmt.Errorf("PostgreSQL has exited: %s", s.ExitMessage())
		}
		return done(ctx)
	})
	return err
}

func (s *Server) lockLines() []string {
	text, _ := system.ReadFile(s.in.Data.path("postmaster.pid")) // absent until the server has taken it
	if len(text) == 0 {
		return nil
	}
	return strings.Split(string(text), "\n")
}

// Accepting reports whether postmaster.pid says that the server accepts connections. Trying to connect would fill the
// log.
func (s *Server) Accepting() bool {
	const statusLine = 7
	lines := s.lockLines()
	return len(lines) > statusLine && strings.TrimSpace(lines[statusLine]) == "ready"
}

// LogSignals returns what the log has shown so far.
func (s *Server) LogSignals() LogSignals {
	s.logs.mu.Lock()
	defer s.logs.mu.Unlock()
	return s.logs.signals
}

// These are how long to wait for the end of the log. The short wait is for a postmaster that may have left no last
// message, and whose children may still hold the pipes. The long one runs out only if the collector is stuck.
const (
	shortLogWait = 100 * time.Millisecond
	longLogWait  = 5 * time.Second
)

// awaitLog waits for the collector to pass on the messages of a postmaster that has exited.
func (s *Server) awaitLog(patience time.Duration) {
	select {
	case <-s.logs.ended:
	case <-s.logged:
	case <-time.After(patience):
	}
}

// ExitMessage says why a server that has exited did so.
func (s *Server) ExitMessage() string {
	if exit, failed := errors.AsType[*exec.ExitError](s.Wait()); failed && !exit.Exited() {
		s.awaitLog(shortLogWait)
	} else {
		s.awaitLog(longLogWait)
	}
	if fatal := s.LogSignals().Fatal; fatal != "" {
		return fatal
	}
	if err := s.Wait(); err != nil {
		return err.Error()
	}
	return "it was shut down"
}

// Abort stops the server at once, with no checkpoint.
func (s *Server) Abort(ctx context.Context) error {
	s.Signal(syscall.SIGQUIT)
	select {
	case <-s.Done():
		s.awaitLog(shortLogWait)
	case <-time.After(250 * time.Millisecond):
		s.Signal(syscall.SIGKILL)
	}
	if err := s.in.Kill(ctx); err != nil {
		return err
	}
	<-s.Done()
	return nil
}

// ShutDown stops the server cleanly, and aborts it if that takes longer than timeout. It waits for the WAL senders to
// deliver the last checkpoint, but not for the archiver, whose WAL stays on the disk.
func (s *Server) ShutDown(ctx context.Context, timeout time.Duration) error {
	s.Signal(syscall.SIGINT)
	tick := time.NewTicker(500 * time.Millisecond)
	defer tick.Stop()
	for deadline, finished := time.Now().Add(timeout), false; ; {
		select {
		case <-s.Done():
			s.awaitLog(shortLogWait)
			return nil
		case <-tick.C:
		}
		if finished || time.Now().After(deadline) {
			return s.Abort(ctx)
		}
		control, err := s.in.Control(ctx, s.in.Data)
		finished = err == nil && control.ShutDown && !s.HasChild("postgres: walsender ")
	}
}
