package postgres

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/test/framework/pgtest"
)

// A release is an installation, and a new database system of it that tests copy.
type release struct {
	Installation
	template func() (DataDir, error)
}

var (
	// Most tests run on majors only.
	majors          = []string{"15", "17"}
	supportedMajors = pgtest.Majors
	releases        = map[string]release{}
)

// libraryBuilds holds the builds of Howdah's library.
const libraryBuilds = "library/image" + naming.DirBundle + "/" + naming.DirNameLibraries

func TestMain(m *testing.M) { pgtest.Main(m, []string{libraryBuilds}, findReleases) }

func libraries(t *testing.T) string {
	t.Helper()
	dir, err := pgtest.Dependency(libraryBuilds)
	must(t, err)
	return dir
}

func findReleases(root string) error {
	for _, major := range supportedMajors {
		if err := pgtest.PutOnPath(major); err != nil {
			return err
		}
		installation, err := Find(context.Background())
		if err != nil {
			return err
		}
		releases[major] = release{Installation: installation, template: sync.OnceValues(func() (DataDir, error) {
			dir := filepath.Join(root, major)
			in := Instance{Installation: installation, Data: DataDir(dir + "/pgdata"), RunDir: dir, Port: testPort, Log: slog.New(slog.DiscardHandler)}
			if err := os.Mkdir(dir, 0o700); err != nil {
				return "", err
			}
			_, err := in.Initialize(context.Background(), testInitdb)
			return in.Data, err
		})}
	}
	return nil
}
