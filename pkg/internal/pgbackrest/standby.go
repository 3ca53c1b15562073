package pgbackrest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/howdah-operator/howdah/pkg/internal/process"
)

// pgBackRest copies tables from a standby, but starts and stops the backup on the primary, and takes the list of files,
// pg_control and a few small files from there. For that it runs a process of its own on the primary, through ssh. Howdah
// gives it TunnelCommand in the place of ssh, and the two agents carry that process's input and output.

// TunnelCommand is the subcommand of this program that calls Tunnel.
const TunnelCommand = "backup-tunnel"

// Primary is how a standby's backup reaches the primary.
type Primary struct {
	// Data is its data directory.
	Data string
	// Dial returns a connection whose other end is passed to ServeStandby, with the command.
	Dial func(ctx context.Context, command string) (io.ReadWriteCloser, error)
}

// backUpStandby runs the backup command with these further arguments.
func (c *Client) backUpStandby(ctx context.Context, id string, primary Primary, args []string, progress func(percent int32)) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(c.host.RunDir, "tunnel")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }() // it goes with the pod anyway
	ssh, socket := filepath.Join(dir, "ssh"), filepath.Join(dir, "socket")
	word := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	// The last of ssh's arguments is the command.
	script := fmt.Sprintf("#!/bin/sh\nfor last; do :; done\nexec %s %s %s \"$last\"\n", word(self), TunnelCommand, word(socket))
	if err := os.WriteFile(ssh, []byte(script), 0o700); err != nil {
		return err
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	// pgBackRest would say only that it found no primary, so a failure to reach that ends the backup with its cause.
	ctx, cancel := context.WithCancelCause(ctx)
	var tunnels sync.WaitGroup
	defer func() { cancel(nil); _ = listener.Close(); tunnels.Wait() }()
	tunnels.Go(func() {
		for {
			local, err := listener.Accept()
			if err != nil {
				cancel(err)
				return
			}
			tunnels.Go(func() {
				if err := primary.forward(ctx, local); err != nil {
					cancel(fmt.Errorf("reaching the primary: %w", err))
				}
			})
		}
	})
	return c.run(ctx, readProgress(progress), append([]string{
		"--stanza=" + id, "--backup-standby=y", "--cmd-ssh=" + ssh, "--pg1-host=primary", "--pg1-path=" + primary.Data,
		"--pg2-path=" + c.host.Data, "--pg2-socket-path=" + c.host.RunDir, "--pg2-port=" + strconv.Itoa(c.host.Port),
		"--pg2-user=" + c.host.User,
	}, args...)...)
}

// forward serves one call of Tunnel.
func (p Primary) forward(ctx context.Context, local net.Conn) error {
	defer func() { _ = local.Close() }()
	defer context.AfterFunc(ctx, func() { _ = local.Close() })()
	input := bufio.NewReader(local)
	command, err := input.ReadString('\n')
	if err != nil {
		return err
	}
	remote, err := p.Dial(ctx, strings.TrimSpace(command))
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = remote.Close() })()
	go func() {
		_, _ = io.Copy(local, remote) // pgBackRest reports a connection that ends too soon
		_ = local.Close()
	}()
	_, _ = io.Copy(remote, input)
	_ = remote.Close()
	return nil
}

// Tunnel has the agent at the socket run a command on the primary, and returns when its input or its output ends.
func Tunnel(socket, command string, input io.Reader, output io.Writer) error {
	agent, err := net.Dial("unix", socket)
	if err != nil {
		return err
	}
	defer func() { _ = agent.Close() }()
	ended := make(chan error, 2)
	pass := func(to io.Writer, from io.Reader) {
		_, err := io.Copy(to, from)
		ended <- err
	}
	go pass(agent, io.MultiReader(strings.NewReader(command+"\n"), input))
	go pass(output, agent)
	return <-ended
}

// ServeStandby runs the primary's side of a standby's backup, until that or ctx ends. Whoever holds the other end of conn
// can act as the superuser. The process takes the lock that a backup on this member would take.
func (c *Client) ServeStandby(ctx context.Context, id, command string, conn io.ReadWriter) error {
	// The rest of the command describes this member, which knows better.
	args := slices.DeleteFunc(strings.Fields(command), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return name != "--exec-id" && name != "--process" && name != "--lock"
	})
	// With any reader but a file, the end of the process would not be seen until conn is closed.
	stdin, feed, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = stdin.Close() }()
	go func() {
		_, _ = io.Copy(feed, conn) // either way the process sees its input end
		_ = feed.Close()
	}()
	remote := c.startingWith(func(cmd *exec.Cmd) (*process.Child, error) {
		cmd.Stdin = stdin
		return process.Start(cmd)
	})
	return remote.run(ctx, func(output io.Reader) error {
		_, err := io.Copy(conn, output)
		return err
	}, c.online(id, append(args, "--remote-type=pg", "backup:remote")...)...)
}

// Expire removes the backups and WAL that a restore of the last so many days does not need. With 0 nothing expires.
func (c *Client) Expire(ctx context.Context, id string, retentionDays int32) error {
	if retentionDays == 0 {
		return nil
	}
	return c.run(ctx, nil, append(retention(retentionDays), "--stanza="+id, "expire")...)
}
