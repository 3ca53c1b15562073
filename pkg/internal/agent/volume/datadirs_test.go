package volume

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

func TestKeepOldLeavesAnUnfinishedCloneToResume(t *testing.T) {
	v := Volume{Dir: t.TempDir()}
	db := postgres.Instance{Data: v.Data()}
	for _, content := range []string{"old", "unfinished"} {
		must(t, os.Mkdir(string(db.Data), 0o700))
		writeFiles(t, string(db.Data), map[string][]byte{"file": []byte(content)})
		must(t, v.KeepOld(t.Context(), db))
	}
	for name, want := range map[string]string{OldName: "old", DataName: "unfinished"} {
		if got, err := os.ReadFile(filepath.Join(v.Path(name), "file")); string(got) != want {
			t.Errorf("%s holds %q, want %q: %v", name, got, want, err)
		}
	}

	// Once the old copy is too large to fit twice, the unfinished one only wastes room.
	must(t, os.Truncate(filepath.Join(v.Path(OldName), "file"), int64(v.Size())))
	wantError(t, v.KeepOld(t.Context(), db), ErrNoRoomForBoth.Error())
	if v.Has(DataName) || !v.Has(OldName) {
		t.Error("want only the old copy")
	}
}

func TestRebuildDataLeavesNoLinksAfterAFailure(t *testing.T) {
	v := Volume{Dir: t.TempDir()}
	db := postgres.Instance{Data: v.Data()}
	writeFiles(t, v.Dir, map[string][]byte{"table": []byte("rows")})
	link := func() error {
		must(t, os.Mkdir(string(db.Data), 0o700)) // this fails if an earlier try has left anything
		return os.Link(v.Path("table"), filepath.Join(string(db.Data), "table"))
	}
	must(t, v.RebuildData(t.Context(), db, link))
	if !v.Has(DataName) {
		t.Fatal("the new data directory is gone")
	}
	wantError(t, v.RebuildData(t.Context(), db, func() error { return errors.Join(link(), errors.New("cut short")) }), "cut short")
	if rows, err := os.ReadFile(v.Path("table")); v.Has(DataName) || string(rows) != "rows" {
		t.Errorf("want only the file that was linked from, which holds %q: %v", rows, err)
	}
}
