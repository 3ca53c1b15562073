// Package hub is the first process of the lab's outer namespaces, and the parent of all else in the lab. When it dies
// the kernel kills the rest, and their mounts and links go with them.
package hub

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
	"k8s.io/client-go/kubernetes"

	"github.com/howdah-operator/howdah/hack/lab/internal/disk"
	"github.com/howdah-operator/howdah/hack/lab/internal/node"
	"github.com/howdah-operator/howdah/hack/lab/internal/process"
	"github.com/howdah-operator/howdah/hack/lab/internal/site"
)

type hub struct {
	client    kubernetes.Interface
	machines  map[site.Node]*machine
	apiServer apiServer
}

// Run sets up the outer namespaces, and then serves the lab's commands for ever.
func Run(ctx context.Context) error {
	if os.Getpid() != 1 {
		return errors.New("only the lab may start its hub; run: lab up")
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", 0, ""); err != nil {
		return fmt.Errorf("mounting /proc: %w", err)
	}
	if err := errors.Join(network(), writeCredentials()); err != nil {
		return err
	}
	// Nodes inherit the mount. Like the machine's own disk, it outlasts their power cuts.
	if err := disk.MountPool(site.PoolFile, site.Pool); err != nil {
		return fmt.Errorf("making the pool for volumes that can be cloned: %w", err)
	}
	client, err := site.Client()
	if err != nil {
		return err
	}
	h := &hub{client: client, machines: map[site.Node]*machine{}, apiServer: apiServer{client: client}}
	for _, n := range site.Nodes {
		h.machines[n] = &machine{node: n}
	}
	listener, err := net.Listen("unix", site.HubSocket)
	if err != nil {
		return err
	}
	return http.Serve(listener, h.routes(ctx))
}

// routes ignores each request's own context: a command that is interrupted must not leave its work half done.
func (h *hub) routes(ctx context.Context) http.Handler {
	mux := http.NewServeMux()
	route := func(path string, do func(context.Context) error) {
		mux.HandleFunc("POST /"+path, func(w http.ResponseWriter, _ *http.Request) {
			log.Print(path)
			if err := do(ctx); err != nil {
				log.Printf("%s: %v", path, err)
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})
	}
	start := sync.OnceValue(func() error { return h.start(ctx) })
	route("start", func(context.Context) error { return start() })
	route("ready", h.awaitReady)
	route("apiserver/start", h.apiServer.start)
	route("apiserver/stop", h.apiServer.stop)
	for n, m := range h.machines {
		route(n.String()+"/start", m.start)
		route(n.String()+"/kill", m.kill)
		route(n.String()+"/isolate", m.isolate)
		route(n.String()+"/heal", m.heal)
	}
	return mux
}

func (h *hub) start(ctx context.Context) error {
	if err := h.startControlPlane(ctx); err != nil {
		return err
	}
	var group errgroup.Group
	for _, m := range h.machines {
		group.Go(func() error { return m.start(ctx) })
	}
	group.Go(func() error { return createStorageClasses(ctx, h.client) })
	group.Go(func() error { return serveS3(ctx, h.client) })
	if err := group.Wait(); err != nil {
		return err
	}
	// A kube-proxy must be some node's. This one, for the lab's clients, borrows a name.
	if _, err := daemon("kube-proxy", node.KubeProxy(site.Nodes[0]).Args[1:]...); err != nil {
		return err
	}
	return assignLoadBalancers(ctx, h.client)
}

// network makes the bridge that joins the nodes. It has no uplink and no default route, so nothing can leave the lab.
func network() error {
	commands := []string{
		"link set lo up",
		// Without an address of its own, a bridge takes a port's, and changes it when that node is killed.
		"link add " + bridge + " address 02:00:00:00:00:01 type bridge",
		"address add " + site.HubIP + "/24 dev " + bridge,
		"link set " + bridge + " up",
		"route add " + site.ServiceCIDR + " dev " + bridge,
		"route add " + site.LoadBalancerCIDR + " dev " + bridge,
	}
	for _, n := range site.Nodes {
		commands = append(commands, "route add "+n.PodCIDR()+" via "+n.IP())
	}
	if err := process.IP(commands...); err != nil {
		return err
	}
	// The bridge is a switch: this namespace's kube-proxy must not see what passes between nodes.
	err := os.WriteFile("/proc/sys/net/bridge/bridge-nf-call-iptables", []byte("0"), 0o644)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}

const bridge = "br0"
