package postgres

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// withWALVolume gives the node a volume for WAL.
func (n *node) withWALVolume() *node {
	n.WALDir = n.t.TempDir()
	return n
}

// wantWALOnItsVolume checks that the volume holds the data directory's WAL, and no other.
func (n *node) wantWALOnItsVolume() {
	n.t.Helper()
	wantOnlyWAL(n.t, n.Instance)
}

func walLocations(t *testing.T, data DataDir) []string {
	t.Helper()
	locations, err := data.WALLocations()
	must(t, err)
	return locations
}

func wantOnlyWAL(t *testing.T, in Instance) {
	t.Helper()
	all, err := filepath.Glob(filepath.Join(in.WALDir, "*"))
	must(t, err)
	if linked := walLocations(t, in.Data); len(all) != 1 || len(linked) != 1 || all[0] != linked[0] || in.Data.HoldsWAL() {
		t.Fatalf("the volume holds %v, and the data directory links to %v (WAL inside it: %t)", all, linked, in.Data.HoldsWAL())
	}
}

func readTree(t *testing.T, dir string) map[string]string {
	t.Helper()
	files, tree := map[string]string{}, os.DirFS(dir)
	must(t, fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, errRead := fs.ReadFile(tree, path)
		info, errInfo := entry.Info()
		if err := errors.Join(errRead, errInfo); err != nil {
			return err
		}
		files[path] = string(content) + info.ModTime().String()
		return nil
	}))
	return files
}

func TestMoveWALResumesAfterEveryStep(t *testing.T) {
	steps := []struct {
		name string
		do   func(Instance) error
	}{
		{"nothing", func(Instance) error { return nil }},
		{"the link", func(in Instance) error { return os.Symlink(in.newWALLocation(), in.Data.path(newWALName)) }},
		{"part of the copy", func(in Instance) error {
			location := walLocations(t, in.Data)[0]
			return errors.Join(os.Mkdir(location, 0o700), os.WriteFile(filepath.Join(location, "segment"), []byte("rec"), 0o600))
		}},
		{"the copy", func(in Instance) error { return errors.Join(in.eraseWAL(newWALName), in.copyWAL(t.Context())) }},
		{"the first rename", func(in Instance) error { return os.Rename(in.Data.path(walName), in.Data.path(oldWALName)) }},
		{"the second rename", func(in Instance) error { return os.Rename(in.Data.path(newWALName), in.Data.path(walName)) }},
		{"part of the erasure", func(in Instance) error { return os.Remove(in.Data.path(oldWALName, "segment")) }},
	}
	for last, step := range steps {
		crash := func(t *testing.T) (Instance, map[string]string) {
			in := Instance{Data: DataDir(filepath.Join(t.TempDir(), "pgdata")), WALDir: t.TempDir()}
			ready, long := in.Data.path(walName, "archive_status", "segment.ready"), time.Now().Add(-time.Hour)
			must(t, errors.Join(os.MkdirAll(filepath.Dir(ready), 0o700), os.WriteFile(ready, nil, 0o600), os.Chtimes(ready, long, long),
				os.WriteFile(in.Data.path(walName, "segment"), []byte("records"), 0o600)))
			files := readTree(t, in.Data.path(walName))
			for _, step := range steps[:last+1] {
				must(t, step.do(in))
			}
			return in, files
		}
		t.Run(step.name, func(t *testing.T) {
			in, want := crash(t)
			if !in.Data.HoldsWAL() || in.Data.WALMissing() {
				t.Fatal("the move seems to be over, or the WAL to be lost")
			}
			must(t, in.MoveWAL(t.Context()))
			wantOnlyWAL(t, in)
			if got := readTree(t, in.Data.path(walName)); !maps.Equal(got, want) {
				t.Errorf("pg_wal holds %q, want %q", got, want)
			}

			in, _ = crash(t)
			must(t, in.Erase(t.Context()))
			if left, err := os.ReadDir(in.WALDir); len(left) > 0 || err != nil {
				t.Errorf("erasing the data leaves %v (%v)", left, err)
			}
		})
	}
}

func TestMoveWALKeepsTheOriginalUnlessTheCopyIsThere(t *testing.T) {
	in := Instance{Data: DataDir(t.TempDir()), WALDir: t.TempDir()}
	must(t, errors.Join(os.Mkdir(in.Data.path(walName), 0o700), os.WriteFile(in.Data.path(walName, "segment"), []byte("records"), 0o600)))
	want := readTree(t, in.Data.path(walName))

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, in.copyWAL(cancelled), "canceled")
	must(t, in.SettleWALMove(t.Context()))
	if left, _ := os.ReadDir(in.WALDir); len(left) > 0 || !maps.Equal(readTree(t, in.Data.path(walName)), want) {
		t.Fatalf("a move that was undone has changed the WAL, or left %v", left)
	}

	must(t, errors.Join(in.copyWAL(t.Context()), os.Rename(in.Data.path(walName), in.Data.path(oldWALName))))
	must(t, os.RemoveAll(walLocations(t, in.Data)[0]))
	wantError(t, in.MoveWAL(t.Context()), "its copy is not in place")
	if !maps.Equal(readTree(t, in.Data.path(oldWALName)), want) {
		t.Error("the original was changed")
	}
}

func TestSizeGoesOnAfterLinkedWAL(t *testing.T) {
	in := Instance{Data: DataDir(t.TempDir()), WALDir: t.TempDir()}
	must(t, errors.Join(in.resetWAL(), os.WriteFile(in.Data.path("pg_xact"), make([]byte, 1<<20), 0o600),
		os.WriteFile(in.Data.path(walName, "segment"), make([]byte, 4<<20), 0o600)))
	if size, err := in.Data.Size(); size>>20 != 1 || err != nil {
		t.Errorf("the size is %d (%v), want that of pg_xact", size, err)
	}
}

func TestWALVolumeThroughCrashCloneAndRewind(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		first := newNode(t, r).start(false)
		first.sql("CREATE TABLE public.t AS SELECT 1 AS n")
		must(t, first.server.Abort(t.Context())) // so the table is only in the WAL
		must(t, first.withWALVolume().MoveWAL(t.Context()))
		first.start(false).want("SELECT sum(n) FROM public.t", "1")
		first.wantWALOnItsVolume()

		second, source := emptyNode(t, r).withWALVolume(), first.source()
		second.clone(source).clone(source).start(true).follow(first)
		second.wantWALOnItsVolume()
		second.await("SELECT sum(n) FROM public.t", "1")
		second.set(Settings{"primary_conninfo": ""})
		second.promote(2)
		second.sql("INSERT INTO public.t VALUES (10)")
		first.sql("INSERT INTO public.t VALUES (100)")
		first.shutDown()

		source = second.source()
		must(t, first.Prepare(t.Context(), source))
		_, err := first.Rewind(t.Context(), source)
		must(t, err)
		// It is consistent only with the WAL that the source had not yet flushed, so it needs its upstream from the start.
		first.config.Settings = Settings{"primary_conninfo": first.Conninfo(second.host, "first")}
		first.start(true).await("SELECT sum(n) FROM public.t", "11")
		first.wantWALOnItsVolume()
	})
}

func TestCloneFilesBetweenLayouts(t *testing.T) {
	t.Parallel()
	r := releases["17"]
	primary, standby, n := newNode(t, r).withWALVolume(), emptyNode(t, r), emptyNode(t, r).withWALVolume()
	must(t, primary.MoveWAL(t.Context()))
	primary.start(false).sql("CREATE TABLE public.t AS SELECT generate_series(1, 1000) AS n")
	source := primary.source()

	standby.cloneFiles(source, localFiles{node: primary})
	if !standby.Data.WALInside() {
		t.Error("a member with one volume got the source's link")
	}
	standby.start(true).follow(primary)
	n.cloneFiles(source, localFiles{node: standby})
	n.start(true).want(cloneQuery, primary.sql(cloneQuery))
	n.wantWALOnItsVolume()

	// No segment of the replaced copy is left for PostgreSQL to replay, even if that was in the middle of its move.
	standby.shutDown()
	must(t, standby.withWALVolume().copyWAL(t.Context()))
	for _, n := range []*node{n, standby} {
		must(t, os.WriteFile(n.Data.path(walName, "stale"), nil, 0o600))
		n.cloneFiles(source, localFiles{node: primary})
		if !n.Data.lacks("pg_wal/stale") {
			t.Error("the old WAL was kept")
		}
		n.start(true).want(cloneQuery, primary.sql(cloneQuery))
		n.wantWALOnItsVolume()
	}
}
