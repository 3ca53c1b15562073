package volume

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/test/framework/check"
)

const owner = "shop-main-0"

func openVolume(t *testing.T, dir string) (consensus.Saved, *consensus.Problem) {
	t.Helper()
	v := Volume{Dir: dir}
	lock, err := v.Lock()
	must(t, err)
	defer lock.Close()
	saved, refusal, err := lock.Load(t.Context(), owner, postgres.Instance{Data: v.Data()})
	must(t, err)
	return saved, refusal
}

func TestFreshVolume(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "lost+found", "#12"), 0o700))
	first, refusal := openVolume(t, dir)
	if refusal != nil || first.Data != consensus.DataEmpty || first.Self.Member != owner || !first.Self.ID.Valid() {
		t.Fatalf("got %+v, refusal %v", first, refusal)
	}
	if again, _ := openVolume(t, dir); again.Self != first.Self {
		t.Errorf("a restart changed %v to %v", first.Self, again.Self)
	}
	if other, _ := openVolume(t, t.TempDir()); other.Self.ID == first.Self.ID {
		t.Error("two volumes have one identity")
	}
}

func TestRefusedVolumeIsLeftAlone(t *testing.T) {
	state := func(member string) []byte {
		block, err := StateBlock{State: newState(member)}.encode()
		must(t, err)
		return block
	}
	for want, stateText := range map[string][]byte{
		"belongs to shop-main-1":    state("shop-main-1"),
		`no file "state" that says`: nil,
		"is damaged":                state(owner)[1:],
	} {
		t.Run(want, func(t *testing.T) {
			dir := t.TempDir()
			must(t, os.Mkdir(filepath.Join(dir, DataName), 0o700))
			files := map[string][]byte{DataName + "/PG_VERSION": []byte("15\n")}
			if stateText != nil {
				files[StateName] = stateText
			}
			writeFiles(t, dir, files)
			for range 2 {
				if _, refusal := openVolume(t, dir); refusal == nil || refusal.Reason != consensus.ReasonForeignVolume || !strings.Contains(refusal.Message, want) {
					t.Fatalf("got the refusal %v", refusal)
				}
			}
			for name, content := range files {
				if got, err := os.ReadFile(filepath.Join(dir, name)); string(got) != string(content) {
					t.Errorf("%s was changed (%v)", name, err)
				}
			}
		})
	}
}

func TestErasedDataMakesANewVoter(t *testing.T) {
	for data, renewed := range map[consensus.Data]bool{consensus.DataConsistent: true, consensus.DataCopied: true, consensus.DataPartial: false} {
		t.Run(string(data), func(t *testing.T) {
			dir, before := t.TempDir(), newState(owner)
			before.Data, before.Led, before.Record = data, 4, consensus.Record{Revision: 9, Term: 4, Primary: before.Self}
			must(t, createStateFile(filepath.Join(dir, StateName), before))
			got, refusal := openVolume(t, dir)
			if refusal != nil || (got.Self.ID != before.Self.ID) != renewed {
				t.Fatalf("%v became %v, refusal %v", before.Self, got.Self, refusal)
			}
			want := before
			if renewed {
				want = consensus.Saved{Self: got.Self, Data: consensus.DataEmpty, Record: before.Record}
			}
			reopened, _ := openVolume(t, dir)
			if diff := cmp.Diff([]consensus.Saved{want, want}, []consensus.Saved{got, reopened}); diff != "" {
				t.Errorf("state, and state after a restart (-want +got):\n%s", diff)
			}
		})
	}
}

func TestOneAgentToAVolume(t *testing.T) {
	v := Volume{Dir: t.TempDir()}
	first, err := v.Lock()
	must(t, err)
	defer first.Close()
	_, err = v.Lock()
	wantError(t, err, "another agent still uses the volume")
}

func TestDiskReportIgnoresSmallChanges(t *testing.T) {
	var report agentapi.DiskReport
	for _, step := range []struct {
		size, reported int64
		used, want     int32
	}{{1000, 1000, 79, 75}, {1000, 1000, 80, 80}, {1001, 1000, 78, 80}, {1000, 1000, 81, 80}, {1000, 1000, 76, 75}, {1100, 1100, 73, 70}} {
		if report = roundUsage(report, step.size, step.used); report.UsedPercent != step.want || report.SizeBytes != step.reported {
			t.Errorf("%+v: got %+v", step, report)
		}
	}
}

// depguard works on imports, so it cannot keep the other packages from these two methods of postgres.Instance.
func TestOnlyThisPackageErasesOrMovesData(t *testing.T) {
	call := regexp.MustCompile(`\.(Erase|Move)\b`)
	must(t, filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || filepath.Dir(path) == "../volume" {
			return err
		}
		text, err := os.ReadFile(path)
		if found := call.Find(text); found != nil {
			t.Errorf("%s uses %s: add a function to datadirs.go instead", path, found)
		}
		return err
	}))
}

func writeFiles(t *testing.T, dir string, files map[string][]byte) {
	t.Helper()
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
}

var (
	must      = check.NoError
	wantError = check.ErrorContains
)
