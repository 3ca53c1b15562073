package disk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/howdah-operator/howdah/hack/lab/internal/process"
	"github.com/howdah-operator/howdah/hack/lab/internal/site"
)

// Devices lists the machine's loop devices by name, attached or not.
func Devices() ([]string, error) {
	paths, err := filepath.Glob("/sys/block/loop*")
	for i, path := range paths {
		paths[i] = filepath.Base(path)
	}
	return paths, err
}

// RemoveDevicesExcept removes the idle loop devices that the kernel added when it ran out of those in keep.
func RemoveDevicesExcept(keep []string) error {
	names, err := Devices()
	if err != nil {
		return err
	}
	control, err := os.OpenFile("/dev/loop-control", os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer control.Close()
	for _, name := range names {
		number, err := strconv.Atoi(strings.TrimPrefix(name, "loop"))
		if err != nil || slices.Contains(keep, name) {
			continue
		}
		// The kernel refuses to remove a device that someone else is using.
		err = unix.IoctlSetInt(int(control.Fd()), unix.LOOP_CTL_REMOVE, number)
		if err != nil && !errors.Is(err, unix.EBUSY) {
			return fmt.Errorf("removing %s: %w", name, err)
		}
	}
	return nil
}

// attached returns the loop devices whose file is path, or is below it.
func attached(path string) ([]string, error) {
	names, err := Devices()
	if err != nil {
		return nil, err
	}
	var devices []string
	for _, name := range names {
		backing, err := os.ReadFile(filepath.Join("/sys/block", name, "loop/backing_file"))
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENODEV) {
			continue
		} else if err != nil {
			return nil, err
		}
		if backedBy(string(backing), path) {
			devices = append(devices, "/dev/"+name)
		}
	}
	return devices, nil
}

// backedBy accepts any tail of the path that still names the lab's directory, because the kernel shows a file of a
// vanished mount namespace without the path of its mount point. A file in the pool counts under the name of its link.
func backedBy(backingFile, path string) bool {
	backingFile = strings.TrimSuffix(strings.TrimSpace(backingFile), " (deleted)")
	if inPool, ok := strings.CutPrefix(backingFile, site.Pool+"/"); ok {
		backingFile = "/" + inPool
	}
	before, after, found := strings.Cut(backingFile, "/"+site.Name+"/")
	return found && strings.HasSuffix(filepath.Dir(site.Dir), before) && strings.HasPrefix(site.Dir+"/"+after+"/", path+"/")
}

// AwaitDetached waits until no loop device has a file below dir. Mounting such a file again any sooner would reuse
// the device, and with it a filesystem that has been shut down.
func AwaitDetached(ctx context.Context, dir string) error {
	return process.Await(ctx, "loop devices to detach", func(context.Context) error {
		devices, err := attached(dir)
		if len(devices) > 0 {
			return fmt.Errorf("%v are still in use", devices)
		}
		return err
	})
}
