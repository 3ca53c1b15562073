package system

import (
	"os"
	"os/exec"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

func TestSyncFSReplacesFsync(t *testing.T) {
	for _, tc := range []struct {
		kernel     string
		filesystem uint32
		want       bool
	}{
		{"5.8.0-generic", unix.EXT4_SUPER_MAGIC, true},
		{"6.1.0", unix.XFS_SUPER_MAGIC, true},
		{"5.7.19", unix.EXT4_SUPER_MAGIC, false},
		{"4.18.0", unix.XFS_SUPER_MAGIC, false},
		{"6.1.0", unix.FUSE_SUPER_MAGIC, false},
		{"unknown", unix.EXT4_SUPER_MAGIC, false},
	} {
		if got := syncFSReplacesFsync(tc.kernel, tc.filesystem); got != tc.want {
			t.Errorf("%+v: got %t", tc, got)
		}
	}
}

// fsync fails on a device, which shows whether the call was made.
func TestWithoutFsyncAffectsOnlyItsPrograms(t *testing.T) {
	device, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer device.Close()
	var all sync.WaitGroup
	for range 16 {
		all.Go(func() {
			WithoutFsync(func() {
				if out, err := exec.Command("sync", os.DevNull).CombinedOutput(); err != nil {
					t.Errorf("the program called fsync: %v: %s", err, out)
				}
				if exec.Command("sync", "--data", os.DevNull).Run() == nil {
					t.Error("the program no longer calls fdatasync")
				}
				// This thread is taken, so the goroutine runs on another one, which may have to be made now.
				synced := make(chan error)
				go func() { synced <- device.Sync() }()
				if <-synced == nil {
					t.Error("another thread does not call fsync meanwhile")
				}
			})
			if device.Sync() == nil {
				t.Error("this process no longer calls fsync")
			}
			if exec.Command("sync", os.DevNull).Run() == nil {
				t.Error("a later program does not call fsync")
			}
		})
	}
	all.Wait()
}
