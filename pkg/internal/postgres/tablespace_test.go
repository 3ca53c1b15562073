package postgres

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func (n *node) volumePath(name string) string {
	return filepath.Join(filepath.Dir(string(n.Data)), name)
}

// addTablespace makes one on the volume, with a table of one row.
func (n *node) addTablespace() (location string) {
	n.t.Helper()
	location = n.volumePath("fast")
	must(n.t, os.Mkdir(location, 0o700))
	n.runAs(Superuser, adminDatabase, "CREATE TABLESPACE fast LOCATION '"+location+"'",
		"CREATE TABLE public.kept TABLESPACE fast AS SELECT 1 AS n")
	return location
}

// A location that cannot be opened shows whether Sync goes there.
func TestSyncReachesATablespaceOffTheVolume(t *testing.T) {
	data, location := DataDir(filepath.Join(t.TempDir(), "pgdata")), filepath.Join(t.TempDir(), "elsewhere")
	must(t, os.MkdirAll(data.path("pg_tblspc"), 0o700))
	must(t, os.Symlink(location, data.path("pg_tblspc", "16384")))
	must(t, data.Sync()) // nothing has been written where there is no directory
	must(t, os.Symlink(location, location))
	if data.Sync() == nil {
		t.Error("the tablespace was left out")
	}
}

func TestTablespaceGoesWithItsDataDirectory(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		n := newNode(t, r).start(false)
		location := n.addTablespace()
		n.shutDown()
		isEmpty := func() bool { return len(subdirectories(location, "")) == 0 }

		aside := DataDir(n.volumePath("aside"))
		must(t, n.Move(t.Context(), aside))
		if !isEmpty() {
			t.Fatal("the location is not free for a clone")
		}
		leftover := filepath.Join(location, "PG_1_1")
		must(t, os.Mkdir(leftover, 0o700))
		if !n.Data.clearLocation(errors.New(`directory "`+location+`" exists but is not empty`)) || !isEmpty() {
			t.Error("what a clone has left is not cleared")
		}

		must(t, n.At(aside).Move(t.Context(), n.Data))
		n.start(false).want("SELECT n::text || pg_tablespace_location(oid) FROM public.kept, pg_tablespace WHERE spcname = 'fast'", "1"+location)
		if n.Data.clearLocation(errors.New(`directory "` + location + `" exists but is not empty`)) {
			t.Error("a tablespace in use was cleared")
		}
		n.shutDown()
		if must(t, n.Erase(t.Context())); !isEmpty() {
			t.Error("the tablespace outlives its data directory")
		}
	})
}

func TestUpgradeKeepsATablespaceForBothVersions(t *testing.T) {
	t.Parallel()
	n := newNode(t, releases["15"]).start(false)
	n.addTablespace()
	n.shutDown()
	u := Upgrade{Old: n.Instance, StallTimeout: time.Minute}
	u.Old.RunDir = filepath.Join(n.RunDir, "upgrade")
	u.New = u.Old
	u.New.Installation, u.New.Data = releases["17"].Installation, DataDir(n.volumePath("upgraded"))
	upgrade := func() {
		must(t, u.Prepare(t.Context()))
		_, err := u.Run(t.Context())
		must(t, err)
	}

	upgrade()
	must(t, u.Undo(t.Context()))
	n.start(false).want("SELECT n FROM public.kept", "1")
	n.shutDown()

	upgrade()
	superseded := DataDir(n.volumePath("superseded"))
	must(t, n.Move(t.Context(), superseded))
	must(t, n.At(u.New.Data).Move(t.Context(), n.Data))
	must(t, n.At(superseded).Erase(t.Context()))
	n.Installation = u.New.Installation
	n.start(false).want("SELECT n FROM public.kept", "1")
}

func TestOnlyALocationOnTheVolumeIsProvided(t *testing.T) {
	volume := t.TempDir()
	data := DataDir(filepath.Join(volume, "pgdata"))
	for location, want := range map[string]bool{volume + "/a/b": true, volume + "/../beside": false, volume + "-other": false, volume: false} {
		if got := data.ProvideLocation(`directory "` + location + `" does not exist`); got != want {
			t.Errorf("%s: got %t", location, got)
		}
	}
}
