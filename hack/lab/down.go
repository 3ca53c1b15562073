package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/howdah-operator/howdah/hack/lab/internal/disk"
	"github.com/howdah-operator/howdah/hack/lab/internal/hub"
	"github.com/howdah-operator/howdah/hack/lab/internal/process"
	"github.com/howdah-operator/howdah/hack/lab/internal/site"
)

func downCommand() *cobra.Command {
	return &cobra.Command{
		Use: "down", Short: "Stop the lab, and delete all that is in it", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return exclusively(func() error { return down(cmd.Context()) })
		},
	}
}

func down(ctx context.Context) error {
	if isClient("self") {
		return errors.New("this command runs under `lab exec`, which would be stopped too; run it outside")
	}
	if err := stop(ctx); err != nil {
		return err
	}
	if before, err := os.ReadFile(loopDevices); err == nil {
		if err := disk.RemoveDevicesExcept(strings.Fields(string(before))); err != nil {
			return err
		}
	}
	return os.RemoveAll(site.Dir)
}

// stop ends the lab, but keeps its files. It asks nothing of the hub, which may have crashed or hung.
func stop(ctx context.Context) error {
	victims, err := clients()
	if err != nil {
		return err
	}
	if pid, err := site.HubPID(); err == nil {
		victims = append(victims, pid)
	}
	var handles []int
	err = disk.CutPower(site.Dir, func() {
		for _, pid := range victims {
			// Either call fails only if the process has ended.
			if handle, err := unix.PidfdOpen(pid, 0); err == nil {
				_ = unix.PidfdSendSignal(handle, unix.SIGKILL, nil, 0)
				handles = append(handles, handle)
			}
		}
	})
	for _, n := range site.Nodes {
		err = errors.Join(err, hub.ClearNode(ctx, n))
	}
	// The first process of a PID namespace is the last to end.
	for _, handle := range handles {
		err = errors.Join(err, process.Await(ctx, "the lab's processes to end", func(context.Context) error {
			if ended, err := unix.Poll([]unix.PollFd{{Fd: int32(handle), Events: unix.POLLIN}}, 0); ended != 1 {
				return errors.Join(err, errors.New("one is still there"))
			}
			return nil
		}), unix.Close(handle))
	}
	return errors.Join(err, disk.AwaitDetached(ctx, site.PoolFile))
}

// clients returns the processes that run under `lab exec`, each of which keeps a network of the lab alive.
func clients() ([]int, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, fmt.Errorf("listing processes: %w", err)
	}
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && isClient(entry.Name()) {
			pids = append(pids, pid)
		}
	}
	return pids, nil
}

// isClient recognizes a process by the mount that `lab exec` made for it.
func isClient(pid string) bool {
	mounts, _ := os.ReadFile(filepath.Join("/proc", pid, "mountinfo"))
	return strings.Contains(string(mounts), "/"+site.Name+"/"+filepath.Base(site.ResolvConf)+" ")
}
