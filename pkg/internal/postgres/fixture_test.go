package postgres

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/pki"
	"github.com/howdah-operator/howdah/test/framework/check"
)

const (
	// testPort can be shared, because each server has a loopback address of its own.
	testPort = 25432
	testSlot = "howdah_test"
	// testPassword has what a password file must escape.
	testPassword = `re:pli\cate`
)

var testInitdb = InitdbOptions{
	Catalog: Catalog{
		ReplicationPassword: testPassword,
		Roles:               []Role{{Name: "app", Password: "secret"}},
		Databases:           []agentapi.Database{{Name: "app", Owner: "app"}},
	},
	SQL: []string{"CREATE TABLE seeded (n int)", "INSERT INTO seeded VALUES (1); INSERT INTO seeded VALUES (2)"},
}

var (
	must       = check.NoError
	wantError  = check.ErrorContains
	eventually = check.Eventually
)

func eachRelease(t *testing.T, test func(*testing.T, release)) {
	t.Parallel()
	for _, major := range majors {
		t.Run(major, func(t *testing.T) { test(t, releases[major]) })
	}
}

// node is a real server, and its log.
type node struct {
	Instance
	t      *testing.T
	host   string
	fixed  Settings
	config Config
	server *Server
}

// emptyNode has no data yet.
func emptyNode(t *testing.T, r release) *node {
	t.Helper()
	dir, err := os.MkdirTemp("", "") // t.TempDir is too long for a socket
	must(t, err)
	output, err := os.Create(filepath.Join(dir, "log"))
	must(t, err)
	certificate, key := selfSigned(t)
	n := &node{
		Instance: Instance{
			Installation: r.Installation, Data: DataDir(filepath.Join(dir, "pgdata")), RunDir: dir, Port: testPort,
			Log: slog.New(slog.NewTextHandler(output, nil)),
		},
		t: t, host: fmt.Sprintf("127.%d.%d.%d", 1+rand.N(254), rand.N(256), 1+rand.N(254)),
		fixed:  Settings{"fsync": "off", "shared_buffers": "16MB", "wal_retrieve_retry_interval": "100ms", "wal_keep_size": "128MB"},
		config: Config{Settings: Settings{}, Admit: true, Certificate: certificate, Key: key},
	}
	t.Cleanup(func() {
		if n.server != nil {
			must(t, n.server.Abort(context.Background()))
		}
		if text := n.logged(); t.Failed() {
			t.Logf("the log of %s ends:\n%s", n.host, text[max(0, len(text)-8<<10):])
		}
		must(t, output.Close())
		must(t, os.RemoveAll(dir))
	})
	must(t, n.SetReplicationPassword(testPassword))
	return n
}

// newNode holds a copy of the release's template, and is stopped.
func newNode(t *testing.T, r release) *node {
	t.Helper()
	template, err := r.template()
	must(t, err)
	n := emptyNode(t, r)
	must(t, os.CopyFS(string(n.Data), os.DirFS(string(template))))
	return n
}

func (n *node) start(standby bool) *node {
	n.t.Helper()
	n.fixed["listen_addresses"] = n.host
	var err error
	n.server, err = n.Start(n.t.Context(), standby, n.fixed, n.config)
	must(n.t, err)
	eventually(n.t, "the server to accept connections", func() bool {
		if n.server.Exited() {
			n.t.Fatalf("PostgreSQL has exited: %s", n.server.ExitMessage())
		}
		return n.server.Accepting()
	})
	return n
}

func (n *node) shutDown() {
	n.t.Helper()
	must(n.t, n.server.ShutDown(n.t.Context(), time.Minute))
}

func (n *node) set(settings Settings) {
	n.t.Helper()
	n.config.Settings = maps.Clone(n.config.Settings)
	maps.Copy(n.config.Settings, settings)
	must(n.t, n.server.Configure(n.t.Context(), n.config))
	must(n.t, n.server.Confirm(n.t.Context()))
}

func (n *node) logged() string {
	text, err := os.ReadFile(n.runFile("log"))
	must(n.t, err)
	return string(text)
}

func (n *node) session() *Session {
	n.t.Helper()
	session, err := n.Connect(n.t.Context())
	must(n.t, err)
	n.t.Cleanup(session.Close)
	return session
}

// try runs statements as Howdah, and returns the last value that they gave.
func (n *node) try(sql string) (value string, err error) {
	session, err := n.Connect(n.t.Context())
	if err != nil {
		return "", err
	}
	defer session.Close()
	results, err := session.conn.PgConn().Exec(n.t.Context(), sql).ReadAll()
	for _, result := range results {
		for _, row := range result.Rows {
			value = string(row[0])
		}
	}
	return value, err
}

func (n *node) sql(sql string) string {
	n.t.Helper()
	value, err := n.try(sql)
	must(n.t, err)
	return value
}

func (n *node) want(sql, want string) {
	n.t.Helper()
	if got := n.sql(sql); got != want {
		n.t.Errorf("%s gave %q, want %q", sql, got, want)
	}
}

func (n *node) await(sql, want string) {
	n.t.Helper()
	eventually(n.t, sql+" to give "+want, func() bool {
		got, err := n.try(sql)
		return err == nil && got == want
	})
}

// psql is a client's session over the network, through libpq.
func (n *node) psql(role Role, sql string) (string, error) {
	out, err := n.run(n.t.Context(), 0, "psql", "-XAtc", sql, Settings{
		"host": n.host, "port": strconv.Itoa(n.Port), "user": role.Name, "password": role.Password, "dbname": "app", "sslmode": "require",
	}.conninfo())
	return strings.TrimSpace(out), err
}

// source offers a primary to others, under one slot.
func (n *node) source() Source {
	n.t.Helper()
	identity, err := n.Identify(n.t.Context())
	must(n.t, err)
	must(n.t, n.session().CreateSlot(n.t.Context(), testSlot))
	return Source{Host: n.host, Identity: identity, Slot: testSlot, Timeout: time.Minute}
}

func (n *node) clone(source Source) *node {
	n.t.Helper()
	must(n.t, n.Prepare(n.t.Context(), source))
	must(n.t, n.Clone(n.t.Context(), source))
	return n
}

func (n *node) follow(primary *node) {
	n.t.Helper()
	n.set(Settings{"primary_conninfo": n.Conninfo(primary.host, "follower")})
}

func (n *node) promote(timeline uint32) {
	n.t.Helper()
	must(n.t, n.Data.SkipTo(timeline))
	must(n.t, n.session().Promote(n.t.Context()))
	n.await("SELECT pg_is_in_recovery()", "f")
}

func selfSigned(t *testing.T) (certificate, key string) {
	t.Helper()
	pair, err := pki.NewCA("test", time.Now())
	must(t, err)
	return string(pair.CertificatePEM), string(pair.KeyPEM)
}
