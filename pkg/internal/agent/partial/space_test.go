package partial

import (
	"errors"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

func TestScratchSize(t *testing.T) {
	for name, tc := range map[string]struct{ data, wal, files, want int64 }{
		"a small database":             {30 * mebibyte, 32 * mebibyte, 1500, gibibyte},
		"a large one":                  {10 * gibibyte, 0, 1500, 26 * gibibyte},
		"much WAL":                     {0, 2 * gibibyte, 1500, 6 * gibibyte},
		"many files of other tenants'": {30 * mebibyte, 0, 300_000, 10 * gibibyte},
	} {
		if got := scratchBytes(tc.data, tc.wal, tc.files); got != tc.want {
			t.Errorf("%s: got %d MiB, want %d", name, got/mebibyte, tc.want/mebibyte)
		}
	}
}

func TestALoadLeavesRoomForWALAndClients(t *testing.T) {
	space := agentapi.VolumeSpace{SizeBytes: 100 * gibibyte, FreeBytes: 50 * gibibyte}
	if err := checkRoom(space, 32*gibibyte); err != nil {
		t.Error(err)
	}
	if err := checkRoom(space, 33*gibibyte); err == nil || failureOf(err).Kind != agentapi.PartialNoSpace {
		t.Errorf("got %v", err)
	}
	space.WAL = &agentapi.VolumeSpace{SizeBytes: 10 * gibibyte, FreeBytes: gibibyte}
	if err := errors.Join(checkRoom(space, 48*gibibyte), checkReserve(space)); err != nil {
		t.Errorf("with a volume for WAL: %v", err)
	}
	if space.WAL.FreeBytes = 500 * mebibyte; checkReserve(space) == nil {
		t.Error("a load goes on into the reserve of the volume for WAL")
	}
}
