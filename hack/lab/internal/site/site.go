// Package site fixes the lab's paths, addresses and nodes.
package site

import (
	"fmt"
	"net"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Name marks all that the lab makes outside its namespaces: its directory, its cgroups and its loop devices' files.
const Name = "howdah-lab"

// The lab's files. There is one lab per machine, so that any clone can take down what another left.
const (
	Dir        = "/var/local/" + Name
	Binary     = Dir + "/lab"  // a copy, so that rebuilding bin/lab does not change a running lab
	Deps       = Dir + "/deps" // a link to what hack/deps.sh installed
	Logs       = Dir + "/log"
	Kubeconfig = Dir + "/admin.conf"
	CACert     = Dir + "/ca.crt"
	ResolvConf = Dir + "/resolv.conf"
	HubSocket  = Dir + "/hub.sock"
	Cgroups    = Dir + "/cgroups" // the directories that hold the nodes' cgroups, one a line
	Pool       = Dir + "/pool"    // a file system with reflinks, for the volumes that can be cloned
	PoolFile   = Pool + ".xfs"
	Path       = Deps + "/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// The lab's addresses. They exist only in its own network namespaces.
const (
	HubIP            = "10.240.0.1"
	ServiceCIDR      = "10.96.0.0/16"
	APIServiceIP     = "10.96.0.1"
	LoadBalancerCIDR = "10.242.0.0/24"
)

// Node is the number of a node, from 1.
type Node int

// Nodes lists every node.
var Nodes = []Node{1, 2, 3}

// ParseNode returns the node of that name.
func ParseNode(name string) (Node, error) {
	for _, n := range Nodes {
		if n.String() == name {
			return n, nil
		}
	}
	return 0, fmt.Errorf("there is no node %q: choose from %v", name, Nodes)
}

func (n Node) String() string  { return fmt.Sprintf("node%d", int(n)) }
func (n Node) Zone() string    { return fmt.Sprintf("zone-%c", 'a'+rune(n)-1) }
func (n Node) IP() string      { return fmt.Sprintf("10.240.0.%d", 10+int(n)) }
func (n Node) PodCIDR() string { return fmt.Sprintf("10.241.%d.0/24", int(n)) }
func (n Node) Cgroup() string  { return Name + "-" + n.String() }
func (n Node) Dir() string     { return filepath.Join(Dir, n.String()) }
func (n Node) Socket() string  { return filepath.Join(n.Dir(), "node.sock") }

// Disks is the directory of the files behind the node's volumes.
func (n Node) Disks() string { return filepath.Join(n.Dir(), "disks") }

// PooledDisks is where the Pool has those of them that can be cloned. Disks has a link to each. The path repeats the
// lab's name, so that it can be recognized without the Pool's mount point.
func (n Node) PooledDisks() string { return filepath.Join(Pool, Name, n.String(), "disks") }

// VolumePath is where a volume is mounted inside its node.
func VolumePath(volume string) string { return filepath.Join("/var/lib/volumes", volume) }

// Listener returns the process that listens on a socket. Unlike a PID file, the answer is never stale, and is right
// in the caller's PID namespace.
func Listener(socket string) (pid int, err error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket, Net: "unix"})
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	var peerErr error
	err = raw.Control(func(fd uintptr) { peer, peerErr = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err != nil {
		return 0, err
	}
	if peerErr != nil {
		return 0, peerErr
	}
	if peer.Pid == 0 {
		return 0, fmt.Errorf("the process behind %s is outside this PID namespace", socket)
	}
	return int(peer.Pid), nil
}

// HubPID returns the first process of the lab's outer namespaces.
func HubPID() (int, error) {
	pid, err := Listener(HubSocket)
	if err != nil {
		return 0, fmt.Errorf("the lab is not up (as root, run: lab up): %w", err)
	}
	return pid, nil
}

// PID returns a process that is in all of the node's namespaces.
func (n Node) PID() (int, error) {
	if _, err := HubPID(); err != nil {
		return 0, err
	}
	pid, err := Listener(n.Socket())
	if err != nil {
		return 0, fmt.Errorf("%s is not running (run: lab node start %[1]s): %w", n, err)
	}
	return pid, nil
}

// Enter returns the start of a command line that runs a host program in all of the node's namespaces.
func (n Node) Enter() ([]string, error) {
	pid, err := n.PID()
	if err != nil {
		return nil, err
	}
	return []string{"nsenter", "--target", fmt.Sprint(pid), "--mount", "--uts", "--ipc", "--net", "--pid", "--cgroup", "--"}, nil
}
