package volume

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// run is one agent's use of a member's two volumes.
type run struct {
	*Lock
	db      postgres.Instance
	saved   consensus.Saved
	refusal *consensus.Problem
}

func begin(t *testing.T, v Volume, member string) run {
	t.Helper()
	lock, err := v.Lock()
	must(t, err)
	r := run{Lock: lock, db: postgres.Instance{Data: v.Data(), WALDir: v.WALDir, Log: slog.New(slog.DiscardHandler)}}
	r.saved, r.refusal, err = lock.Load(t.Context(), member, r.db)
	must(t, err)
	return r
}

func load(t *testing.T, v Volume) run {
	t.Helper()
	r := begin(t, v, owner)
	r.Close()
	return r
}

// adopt leaves it to the test to renew the stamps.
func (r run) adopt(t *testing.T, discard bool) {
	t.Helper()
	ended, end := context.WithCancel(t.Context())
	end()
	must(t, r.AdoptWAL(ended, r.db, consensus.AdoptWAL{DiscardUnused: discard}))
}

// voterBeforeMove makes the volumes of a member that has just got the one for WAL.
func voterBeforeMove(t *testing.T, member string) (Volume, run) {
	t.Helper()
	v := Volume{Dir: t.TempDir(), WALDir: t.TempDir()}
	r := begin(t, v, member)
	r.saved.Data, r.saved.SystemID, r.saved.Record.SystemID = consensus.DataConsistent, "7", "7"
	must(t, errors.Join(r.Save(r.saved), os.MkdirAll(v.Path("pgdata/pg_wal"), 0o700), os.WriteFile(v.Path("pgdata/pg_wal/segment"), nil, 0o600)))
	r.adopt(t, false)
	if !r.ObserveWAL(consensus.Down).MoveDue {
		t.Fatal("the WAL is not to be moved")
	}
	return v, r
}

// voter makes the volumes of a member that runs, and has moved its WAL.
func voter(t *testing.T, member string) (Volume, run) {
	t.Helper()
	v, r := voterBeforeMove(t, member)
	must(t, r.MoveWAL(t.Context(), r.db))
	if seen := r.ObserveWAL(consensus.Down); seen.MoveDue || !seen.Adopted || r.UnmovedWAL() > 0 {
		t.Fatalf("after the move: %+v", seen)
	}
	return v, r
}

func walLocation(t *testing.T, v Volume) string {
	t.Helper()
	location, err := os.Readlink(v.Path("pgdata/pg_wal"))
	must(t, err)
	return location
}

// keep returns the function that puts a file back as it is now.
func keep(t *testing.T, path string) (putBack func()) {
	content, err := os.ReadFile(path)
	must(t, err)
	return func() { must(t, os.WriteFile(path, content, 0o600)) }
}

func TestWALVolumeMustBeOfTheSameMoment(t *testing.T) {
	for name, tc := range map[string]struct {
		happen            func(t *testing.T, v Volume, r run)
		lost, interrupted bool
	}{
		"a crash":    {interrupted: true, happen: func(*testing.T, Volume, run) {}},
		"a shutdown": {happen: func(t *testing.T, _ Volume, r run) { must(t, errors.Join(r.MarkStopped(), r.Probe())) }},
		"a crash between the two stamps": {interrupted: true, happen: func(t *testing.T, v Volume, r run) {
			defer keep(t, v.Path(StampName))()
			must(t, r.Probe())
		}},
		"a data volume that refused writes": {interrupted: true, happen: func(t *testing.T, v Volume, r run) {
			defer keep(t, v.Path(StampName))()
			must(t, os.Remove(v.Path(StampName)))
			for range 3 {
				wantError(t, r.Probe(), "no such file")
			}
		}},
		"older WAL": {lost: true, happen: func(t *testing.T, v Volume, r run) {
			defer keep(t, v.ForWAL().Path(StampName))()
			must(t, r.Probe())
		}},
		"WAL from just before the shutdown": {lost: true, happen: func(t *testing.T, v Volume, r run) {
			defer keep(t, v.ForWAL().Path(StampName))()
			must(t, r.MarkStopped())
		}},
		"older data": {lost: true, happen: func(t *testing.T, v Volume, r run) {
			defer keep(t, v.Path(StampName))()
			must(t, errors.Join(r.Probe(), r.Probe()))
		}},
		"an empty volume": {lost: true, happen: func(t *testing.T, v Volume, _ run) {
			must(t, errors.Join(os.RemoveAll(v.WALDir), os.Mkdir(v.WALDir, 0o700)))
		}},
		"erased WAL": {lost: true, happen: func(t *testing.T, v Volume, _ run) { must(t, os.RemoveAll(walLocation(t, v))) }},
		"no stamps": {lost: true, happen: func(t *testing.T, v Volume, _ run) {
			must(t, errors.Join(os.Remove(v.Path(StampName)), os.Remove(v.ForWAL().Path(StampName))))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			v, before := voter(t, owner)
			tc.happen(t, v, before)
			before.Close()
			after := load(t, v)
			if after.refusal != nil || (after.saved.Self != before.saved.Self) != tc.lost || (after.saved.Data == consensus.DataWithoutWAL) != tc.lost {
				t.Fatalf("%+v became %+v, refusal %v", before.saved, after.saved, after.refusal)
			}
			if got := after.ObserveWAL(consensus.Down).Interrupted; !tc.lost && got != tc.interrupted {
				t.Errorf("Interrupted is %t", got)
			}
			if diff := cmp.Diff(after.saved, load(t, v).saved); diff != "" {
				t.Errorf("a restart changed the state:\n%s", diff)
			}
		})
	}
}

func TestWrongWALVolumeChangesNothing(t *testing.T) {
	v, before := voter(t, owner)
	other, peer := voter(t, "shop-main-1")
	before.Close()
	peer.Close()
	for walDir, want := range map[string]string{other.WALDir: "volume for WAL belongs to shop-main-1", "": "Set spec.storage.wal"} {
		if refusal := load(t, Volume{Dir: v.Dir, WALDir: walDir}).refusal; refusal == nil || !strings.Contains(refusal.Message, want) {
			t.Errorf("got the refusal %v, want %q", refusal, want)
		}
	}
	if lost := load(t, Volume{Dir: v.Dir, WALDir: t.TempDir()}); lost.saved.Self == before.saved.Self {
		t.Error("it votes with an empty volume")
	}
	if diff := cmp.Diff(before.saved, load(t, v).saved); diff != "" {
		t.Errorf("with its own volume again, the state differs:\n%s", diff)
	}
	if again := begin(t, other, "shop-main-1"); again.saved.Self != peer.saved.Self {
		t.Error("the other member has lost its vote")
	}
}

func TestVolumesTheWrongWayRoundAreRefused(t *testing.T) {
	v, before := voter(t, owner)
	before.Close()
	for wrong, want := range map[Volume]string{
		{Dir: v.WALDir, WALDir: v.Dir}:       "bound to a volume for data",
		{Dir: t.TempDir(), WALDir: v.Dir}:    "bound to a volume for data",
		{Dir: v.WALDir, WALDir: t.TempDir()}: "bound to a volume for WAL",
		{Dir: v.WALDir}:                      "bound to a volume for WAL",
	} {
		if refusal := load(t, wrong).refusal; refusal == nil || !strings.Contains(refusal.Message, want) {
			t.Errorf("%+v got the refusal %v, want %q", wrong, refusal, want)
		}
	}
	if after := load(t, v); after.refusal != nil || !cmp.Equal(before.saved, after.saved) {
		t.Errorf("the right way round, %+v became %+v, refusal %v", before.saved, after.saved, after.refusal)
	}
}

func TestWALVolumeIsLostDuringTheMove(t *testing.T) {
	copying := func(v Volume) error { return os.Symlink(v.ForWAL().Path("pg_wal-copy"), v.Path("pgdata/pg_wal.new")) }
	for name, tc := range map[string]struct {
		reach func(Volume) error
		lost  bool
	}{
		"before it":       {reach: func(Volume) error { return nil }},
		"during the copy": {reach: copying},
		"once it is decided": {lost: true, reach: func(v Volume) error {
			return errors.Join(copying(v), os.Rename(v.Path("pgdata/pg_wal"), v.Path("pgdata/pg_wal.old")))
		}},
		"with another directory's WAL on it": {lost: true, reach: func(v Volume) error {
			return errors.Join(os.Mkdir(v.Path(OldName), 0o700), os.Symlink(v.ForWAL().Path("pg_wal-old"), v.Path("old/pg_wal")))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			v, before := voterBeforeMove(t, owner)
			must(t, tc.reach(v))
			before.Close()
			must(t, errors.Join(os.RemoveAll(v.WALDir), os.Mkdir(v.WALDir, 0o700)))
			after := begin(t, v, owner)
			defer after.Close()
			if after.refusal != nil || (after.saved.Self != before.saved.Self) != tc.lost {
				t.Fatalf("%+v became %+v, refusal %v", before.saved, after.saved, after.refusal)
			}
			if tc.lost {
				return
			}
			if after.ObserveWAL(consensus.Down).Interrupted {
				t.Error("the new claim would cost it its vote")
			}
			after.adopt(t, false)
			must(t, after.MoveWAL(t.Context(), after.db))
			if _, err := os.Stat(filepath.Join(walLocation(t, v), "segment")); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestMemberThatHasNotMovedItsWALStartsWithoutTheVolume(t *testing.T) {
	v, before := voterBeforeMove(t, owner)
	before.Close()
	if after := load(t, Volume{Dir: v.Dir}); after.refusal != nil || !cmp.Equal(before.saved, after.saved) {
		t.Errorf("%+v became %+v, refusal %v", before.saved, after.saved, after.refusal)
	}
}

func TestWALThatOutlivesItsData(t *testing.T) {
	for _, discard := range []bool{false, true} {
		v, before := voter(t, owner)
		before.Close()
		v.Dir = t.TempDir()
		begin(t, v, owner).adopt(t, discard)
		kept, _ := filepath.Glob(v.ForWAL().Path("*/segment"))
		listed := (&Monitor{Volume: v}).SetAsideDirs(false)
		if discard && len(kept)+len(listed) > 0 || !discard && (len(kept) != 1 || !cmp.Equal(listed, []string{filepath.Dir(kept[0])})) {
			t.Errorf("discard %t: kept %v, and listed %v", discard, kept, listed)
		}
	}
}

func TestDataThatIsSetAsideKeepsItsWAL(t *testing.T) {
	v, r := voter(t, owner)
	location := walLocation(t, v)
	must(t, v.SetAside(t.Context(), r.db))
	r.adopt(t, true)
	listed := v.listSetAside(nil)
	if len(listed) != 2 || listed[1] != location {
		t.Fatalf("listed %v, want a data directory and %s", listed, location)
	}
	must(t, os.RemoveAll(listed[0]))
	if left := v.listSetAside(listed); !cmp.Equal(left, []string{location}) {
		t.Errorf("without the data directory, listed %v", left)
	}
}

func TestWALThatDoesNotFitStays(t *testing.T) {
	v := Volume{Dir: t.TempDir(), WALDir: t.TempDir()}
	r := begin(t, v, owner)
	_, available, err := v.ForWAL().Measure()
	segment := v.Path("pgdata/pg_wal/segment")
	must(t, errors.Join(err, os.MkdirAll(filepath.Dir(segment), 0o700), os.WriteFile(segment, nil, 0o600)))
	must(t, os.Truncate(segment, int64(2*available))) // it is sparse
	must(t, r.MoveWAL(t.Context(), r.db))
	if r.UnmovedWAL() < available || r.ObserveWAL(consensus.Down).MoveDue {
		t.Fatal("the member does not warn, or cannot start")
	}

	r.ObserveWAL(consensus.Standby)
	must(t, os.Truncate(segment, 1))
	if !r.ObserveWAL(consensus.Down).MoveDue {
		t.Fatal("the next start does not try again")
	}
	must(t, r.MoveWAL(t.Context(), r.db))
	if r.UnmovedWAL() > 0 || v.Data().HoldsWAL() {
		t.Error("it has not been moved")
	}
}
