package history

import (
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

	"github.com/jackc/pgx/v5"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/pkg/internal/walrecord"
	"github.com/howdah-operator/howdah/test/framework/check"
)

var must = check.NoError

// server is a real PostgreSQL that keeps its WAL.
type server struct {
	t     testing.TB
	major int
	dir   string
	// programs is its directory of those, and settings are its arguments.
	programs string
	settings []string
	process  *exec.Cmd
	conns    map[string]*pgx.Conn
}

// nobody runs PostgreSQL in place of root, which it refuses.
const nobody = 65534

func newServer(t testing.TB, major int, settings ...string) *server {
	programs, err := filepath.EvalSymlinks(fmt.Sprintf("../../../.deps/postgresql-%d/bin", major))
	if err != nil {
		t.Fatalf("PostgreSQL %d is missing: run hack/deps.sh test: %v", major, err)
	}
	s := &server{t: t, major: major}
	s.programs, err = filepath.Abs(programs)
	must(t, err)
	s.dir, err = os.MkdirTemp("", "") // t.TempDir is too long for a socket
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(s.dir)) })
	if os.Getuid() == 0 {
		must(t, os.Chown(s.dir, nobody, nobody))
	}
	if out, err := s.command("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v: %s", err, out)
	}
	for _, setting := range append(settings, "listen_addresses=", "fsync=off", "wal_level=logical", "wal_log_hints=on",
		"wal_keep_size=1GB", "wal_init_zero=off", "max_prepared_transactions=2", "shared_buffers=16MB", "autovacuum=off", "log_min_messages=fatal") {
		s.settings = append(s.settings, "-c", setting)
	}
	s.start()
	t.Cleanup(s.crash)
	return s
}

func (s *server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.programs, name), args...)
	cmd.Dir, cmd.Env = s.dir, []string{}
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func (s *server) instance() postgres.Instance { return postgres.Instance{RunDir: s.dir, Port: 5432} }

func (s *server) start() {
	s.process, s.conns = s.command("postgres", append([]string{"-D", "data", "-k", s.dir}, s.settings...)...), map[string]*pgx.Conn{}
	s.process.Stderr = s.t.Output()
	must(s.t, s.process.Start())
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		session, err := s.instance().ConnectTo(s.t.Context(), "postgres")
		if err == nil {
			session.Close()
			return
		} else if time.Now().After(deadline) {
			s.t.Fatal(err)
		}
	}
}

func (s *server) crash() {
	must(s.t, errors.Join(s.process.Process.Signal(syscall.SIGQUIT), s.process.Wait()))
	s.disconnect()
}

func (s *server) disconnect() {
	for name, conn := range s.conns {
		_ = conn.Close(context.Background())
		delete(s.conns, name)
	}
}

// in runs each statement in turn. session is a database's name, with a suffix such as "/2" for another connection.
func (s *server) in(session string, statements ...string) {
	s.t.Helper()
	if s.conns[session] == nil {
		database, _, _ := strings.Cut(session, "/")
		conn, err := pgx.Connect(s.t.Context(), fmt.Sprintf("host=%s port=5432 user=postgres sslmode=disable dbname=%s", s.dir, database))
		must(s.t, err)
		s.conns[session] = conn
	}
	for _, sql := range statements {
		if _, err := s.conns[session].Exec(s.t.Context(), sql); err != nil {
			s.t.Fatalf("%s: %v", sql, err)
		}
	}
}

// nextSegment ends a segment, and returns the number of the one that follows.
func (s *server) nextSegment() (number uint64) {
	s.in("postgres", "SELECT pg_logical_emit_message(false, '', '')")
	must(s.t, s.conns["postgres"].QueryRow(s.t.Context(), `SELECT ((pg_switch_wal() - '0/1')::int8 >> 24) + 1`).Scan(&number))
	return number
}

// begin returns the number of a segment that begins with a checkpoint.
func (s *server) begin() uint64 {
	first := s.nextSegment()
	s.in("postgres", "CHECKPOINT")
	return first
}

// scan reads the WAL from a segment on.
func (s *server) scan(first uint64, query agentapi.HistoryQuery, live Catalog) agentapi.History {
	s.t.Helper()
	if query.Limit == 0 {
		query.Limit = 1000
	}
	scanner := NewScanner(query, s.major, live)
	scanner.Begin(0)
	s.read(first, scanner.Add)
	return scanner.Finish()
}

func (s *server) read(first uint64, each func(*walrecord.Record) error) {
	s.t.Helper()
	s.readUntil(first, s.nextSegment(), each)
}

func (s *server) readUntil(first, end uint64, each func(*walrecord.Record) error) {
	s.t.Helper()
	reader, err := walrecord.NewReader(s.major)
	must(s.t, err)
	for number := first; number < end; number++ {
		file, err := os.Open(filepath.Join(s.dir, "data", "pg_wal", postgres.Segment{Timeline: 1, Number: number}.Name()))
		must(s.t, err)
		err = reader.ReadSegment(file, number, each)
		if must(s.t, file.Close()); errors.Is(err, ErrPastEnd) {
			return
		}
		must(s.t, err)
	}
}

// session is nil for a database that has been dropped.
func (s *server) session(database uint32) *postgres.Session {
	name := "postgres"
	if database != 0 {
		if name = s.Names(0)[database]; name == "" {
			return nil
		}
	}
	session, err := s.instance().ConnectTo(s.t.Context(), name)
	must(s.t, err)
	return session
}

func (s *server) Relations(database uint32, oids, files []uint32) []postgres.Relation {
	session := s.session(database)
	if session == nil {
		return nil
	}
	defer session.Close()
	found, err := session.FindRelations(s.t.Context(), oids, files)
	must(s.t, err)
	return found
}

func (s *server) Names(database uint32) map[uint32]string {
	session := s.session(database)
	if session == nil {
		return nil
	}
	defer session.Close()
	list := session.SchemaNames
	if database == 0 {
		list = session.DatabaseNames
	}
	names, err := list(s.t.Context())
	must(s.t, err)
	return names
}

// noCatalog is all that the reader of an earlier cluster's archive has.
type noCatalog struct{}

func (noCatalog) Relations(uint32, []uint32, []uint32) []postgres.Relation { return nil }
func (noCatalog) Names(uint32) map[uint32]string                           { return nil }

// lines has one for each event, as in "shop: Update public.orders 100".
func lines(history agentapi.History) (all []string) {
	for _, e := range history.Events {
		var changes []string
		for _, c := range e.Changes {
			line := fmt.Sprintf("%s %s.%s.%s", c.Action, c.Schema, c.Table, c.Column)
			if line = strings.TrimRight(line, ". "); c.Count != 0 {
				line += fmt.Sprint(" ", c.Count)
			}
			changes = append(changes, line)
		}
		line := e.Database + ": " + strings.Join(changes, ", ")
		if e.Partial {
			line += " (partial)"
		}
		all = append(all, line)
	}
	return all
}
