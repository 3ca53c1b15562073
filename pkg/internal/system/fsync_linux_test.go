package system

import (
	"os"
	"os/exec"
	"sync"
	"testing"
)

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
