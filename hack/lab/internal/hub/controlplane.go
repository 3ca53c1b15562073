package hub

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/hack/lab/internal/process"
	"github.com/howdah-operator/howdah/hack/lab/internal/site"
	"github.com/howdah-operator/howdah/hack/lab/internal/volume"
)

func daemon(program string, args ...string) (*process.Daemon, error) {
	return process.Start(exec.Command(program, args...), filepath.Join(site.Logs, program+".log"))
}

const corefile = `cluster.local in-addr.arpa {
	bind ` + site.HubIP + `
	kubernetes cluster.local in-addr.arpa {
		kubeconfig ` + site.Kubeconfig + ` ` + contextName + `
	}
}
. {
	bind ` + site.HubIP + `
	template ANY ANY {
		rcode NXDOMAIN
	}
}
`

func (h *hub) startControlPlane(ctx context.Context) error {
	// In memory, so that a test that saturates the disk does not also take down the API server.
	etcdDir := site.Dir + "/etcd"
	if err := errors.Join(os.Mkdir(etcdDir, 0o700), unix.Mount("tmpfs", etcdDir, "tmpfs", 0, "mode=700")); err != nil {
		return fmt.Errorf("preparing %s: %w", etcdDir, err)
	}
	if _, err := daemon("etcd", "--data-dir", etcdDir); err != nil {
		return err
	}
	if err := h.apiServer.start(ctx); err != nil {
		return err
	}
	common := []string{
		"--kubeconfig", site.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=200", "--kube-api-burst=400",
	}
	// The node controller's timings are the defaults, because the benchmarks depend on them.
	_, err := daemon("kube-controller-manager", slices.Concat(common, []string{
		"--root-ca-file", site.CACert, "--service-account-private-key-file", serviceAccountKey,
		"--flex-volume-plugin-dir", site.Dir + "/volume-plugins",
	})...)
	if err != nil {
		return err
	}
	if _, err := daemon("kube-scheduler", common...); err != nil {
		return err
	}
	if err := os.WriteFile(site.Dir+"/Corefile", []byte(corefile), 0o644); err != nil {
		return err
	}
	_, err = daemon("coredns", "-conf", site.Dir+"/Corefile")
	return err
}

type apiServer struct {
	client kubernetes.Interface

	mu      sync.Mutex
	running *process.Daemon
}

func (a *apiServer) start(ctx context.Context) (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.running.Running() {
		a.running, err = daemon("kube-apiserver",
			"--etcd-servers=http://127.0.0.1:2379",
			"--advertise-address="+site.HubIP,
			"--service-cluster-ip-range="+site.ServiceCIDR,
			"--authorization-mode=RBAC",
			"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
			"--client-ca-file="+site.CACert,
			"--tls-cert-file="+serverCert, "--tls-private-key-file="+serverKey,
			"--kubelet-client-certificate="+adminCert, "--kubelet-client-key="+adminKey,
			"--kubelet-preferred-address-types=InternalIP",
			"--service-account-key-file="+serviceAccountKey, "--service-account-signing-key-file="+serviceAccountKey,
			"--service-account-issuer=https://kubernetes.default.svc",
		)
		if err != nil {
			return err
		}
	}
	return a.running.AwaitReady(ctx, "the API server", func(ctx context.Context) error {
		return a.client.CoreV1().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

func (a *apiServer) stop(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.running.Kill()
	return a.running.AwaitExit(ctx)
}

func createStorageClasses(ctx context.Context, client kubernetes.Interface) error {
	for _, class := range []*storagev1.StorageClass{
		{ObjectMeta: metav1.ObjectMeta{
			Name: "standard", Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		}},
		{ObjectMeta: metav1.ObjectMeta{Name: "cloning"}, Parameters: map[string]string{volume.ParameterClones: "true"}},
	} {
		class.Provisioner, class.AllowVolumeExpansion = volume.Provisioner, ptr.To(true)
		class.VolumeBindingMode = ptr.To(storagev1.VolumeBindingWaitForFirstConsumer)
		if _, err := client.StorageV1().StorageClasses().Create(ctx, class, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// awaitReady waits until a pod could start on any node, and a client could reach a Service by name.
func (h *hub) awaitReady(ctx context.Context) error {
	resolver := net.Resolver{PreferGo: true, Dial: func(_ context.Context, network, _ string) (net.Conn, error) {
		return net.Dial(network, site.HubIP+":53")
	}}
	return process.Await(ctx, "Kubernetes (its logs are in "+site.Logs+")", func(ctx context.Context) error {
		for _, n := range site.Nodes {
			node, err := h.client.CoreV1().Nodes().Get(ctx, n.String(), metav1.GetOptions{})
			if err != nil {
				return err
			}
			if !schedulable(node) {
				return fmt.Errorf("%s is not ready", n)
			}
		}
		if _, err := h.client.CoreV1().ServiceAccounts("default").Get(ctx, "default", metav1.GetOptions{}); err != nil {
			return err
		}
		if _, err := resolver.LookupHost(ctx, "kubernetes.default.svc.cluster.local."); err != nil {
			return err
		}
		conn, err := net.DialTimeout("tcp", site.APIServiceIP+":443", 200*time.Millisecond)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func schedulable(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}) && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable
	})
}
