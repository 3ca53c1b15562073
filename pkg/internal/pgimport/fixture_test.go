package pgimport

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/pki"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/test/framework/check"
	"github.com/howdah-operator/howdah/test/framework/pgtest"
)

const (
	// testPort can be shared, because each server has a loopback address of its own.
	testPort            = 25432
	replicationPassword = "replicate"
)

// A release is an installation, and a database system of it with the role and the database app, which tests copy.
type release struct {
	postgres.Installation
	template func() (postgres.DataDir, error)
}

var releases = map[string]release{}

func TestMain(m *testing.M) { pgtest.Main(m, nil, findReleases) }

func findReleases(root string) error {
	for _, major := range pgtest.Majors {
		if err := pgtest.PutOnPath(major); err != nil {
			return err
		}
		installation, err := postgres.FindOnPath(context.Background())
		if err != nil {
			return err
		}
		releases[major] = release{installation, sync.OnceValues(func() (postgres.DataDir, error) {
			in := instanceIn(filepath.Join(root, major), installation, slog.DiscardHandler)
			if err := os.Mkdir(in.RunDir, 0o700); err != nil {
				return "", err
			}
			_, err := in.Initialize(context.Background(), postgres.InitdbOptions{Catalog: postgres.Catalog{
				ReplicationPassword: replicationPassword,
				Roles:               []postgres.Role{{Name: "app", Password: "secret"}},
				Databases:           []agentapi.Database{{Name: "app", Owner: "app"}},
			}})
			return in.Data, err
		})}
	}
	return nil
}

func instanceIn(dir string, installation postgres.Installation, log slog.Handler) postgres.Instance {
	return postgres.Instance{
		Installation: installation, Data: postgres.DataDir(filepath.Join(dir, "pgdata")), RunDir: dir, Port: testPort, Log: slog.New(log),
	}
}

var (
	must       = check.NoError
	wantError  = check.ErrorContains
	eventually = check.Eventually
)

// node is a real server.
type node struct {
	postgres.Instance
	t      *testing.T
	host   string
	server *postgres.Server
}

// emptyNode has no data yet.
func emptyNode(t *testing.T, r release) *node {
	t.Helper()
	dir, err := os.MkdirTemp("", "") // t.TempDir is too long for a socket
	must(t, err)
	output, err := os.Create(filepath.Join(dir, "log"))
	must(t, err)
	n := &node{
		Instance: instanceIn(dir, r.Installation, slog.NewTextHandler(output, nil)),
		t:        t, host: fmt.Sprintf("127.%d.%d.%d", 1+rand.N(254), rand.N(256), 1+rand.N(254)),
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
	return n
}

// newNode runs on a copy of the release's template.
func newNode(t *testing.T, r release) *node {
	t.Helper()
	template, err := r.template()
	must(t, err)
	n := emptyNode(t, r)
	must(t, os.CopyFS(string(n.Data), os.DirFS(string(template))))
	n.start()
	return n
}

func (n *node) start() {
	n.t.Helper()
	pair, err := pki.NewCA("test", time.Now())
	must(n.t, err)
	n.server, err = n.Start(n.t.Context(), false, postgres.Settings{"listen_addresses": n.host}, postgres.Config{
		Settings: postgres.Settings{
			"fsync": "off", "shared_buffers": "16MB", "wal_retrieve_retry_interval": "100ms", "wal_level": "logical",
			"max_prepared_transactions": "2",
		},
		Admit: true, Certificate: string(pair.CertificatePEM), Key: string(pair.KeyPEM),
	})
	must(n.t, err)
	eventually(n.t, "the server to start", n.server.Accepting)
}

func (n *node) logged() string {
	text, err := os.ReadFile(filepath.Join(n.RunDir, "log"))
	must(n.t, err)
	return string(text)
}

func (n *node) connect(database string) *session {
	n.t.Helper()
	s, err := Import{DB: n.Instance}.connectLocal(n.t.Context(), database)
	must(n.t, err)
	return s
}

// sql runs statements as the superuser in the database postgres, and returns the last value that they gave.
func (n *node) sql(sql string) (value string) {
	n.t.Helper()
	s := n.connect(adminDatabase)
	defer s.Close()
	results, err := s.Conn.PgConn().Exec(n.t.Context(), sql).ReadAll()
	must(n.t, err)
	for _, result := range results {
		for _, row := range result.Rows {
			value = string(row[0])
		}
	}
	return value
}

func (n *node) want(sql, want string) {
	n.t.Helper()
	if got := n.sql(sql); got != want {
		n.t.Errorf("%s gave %q, want %q", sql, got, want)
	}
}

// logIn tries a client's password over the network.
func (n *node) logIn(role, password string) error {
	conn, err := pgconn.Connect(n.t.Context(),
		fmt.Sprintf("host=%s port=%d dbname=app sslmode=require user=%s password=%s", n.host, n.Port, role, password))
	if err != nil {
		return err
	}
	return conn.Close(n.t.Context())
}
