// Package controlplane runs a real etcd and kube-apiserver on loopback, for tests. There is no kubelet and no
// scheduler. The programs come from .deps/bin, which hack/deps.sh fills.
package controlplane

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Options choose what runs beside etcd and the API server.
type Options struct {
	// Controllers are run by kube-controller-manager, such as "statefulset" and "garbagecollector". With none,
	// it is not started.
	Controllers []string
	// CRDs are paths of manifests to install before the controllers start. The garbage collector would take up
	// to 30 seconds to notice kinds that come later.
	CRDs []string
	// ServerFlags are added to the API server's.
	ServerFlags []string
	// OperatorEnv is the environment of each operator that is started later.
	OperatorEnv []string
	// Oldest runs the lowest version of Kubernetes that Howdah supports.
	Oldest bool
}

// ControlPlane is a running API server. It authorizes by RBAC, and enforces permissions on owner references.
// Pods need no ServiceAccount.
type ControlPlane struct {
	// Config and Kubeconfig, a path, are an administrator's.
	Config     *rest.Config
	Kubeconfig string

	dir       string
	processes []*Process
	// server is the API server, which was started with serverArgs.
	server     *Process
	serverArgs []string

	operatorEnv []string
	// suffix ends the names of Kubernetes' servers in .deps/bin.
	suffix string
}

// Start returns once the API server is ready. The caller must call Stop; if it dies first, so do the programs.
func Start(ctx context.Context, options Options) (_ *ControlPlane, err error) {
	dir, err := os.MkdirTemp("", "howdah-controlplane-")
	if err != nil {
		return nil, err
	}
	c := &ControlPlane{dir: dir, serverArgs: options.ServerFlags, operatorEnv: options.OperatorEnv}
	if options.Oldest {
		c.suffix = "-oldest"
	}
	defer func() {
		if err != nil {
			c.Stop()
		}
	}()
	if err := c.startServers(ctx); err != nil {
		return nil, err
	}
	if err := c.InstallCRDs(ctx, options.CRDs...); err != nil {
		return nil, err
	}
	if len(options.Controllers) > 0 {
		_, err = c.start("kube-controller-manager"+c.suffix, "--kubeconfig="+c.Kubeconfig, "--leader-elect=false",
			"--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500",
			"--controllers="+strings.Join(options.Controllers, ","))
	}
	return c, err
}

// Stop kills the programs and removes their files.
func (c *ControlPlane) Stop() {
	for _, p := range slices.Backward(c.processes) {
		p.Kill()
	}
	_ = os.RemoveAll(c.dir) // only temporary files are left behind
}

func (c *ControlPlane) start(name string, args ...string) (*Process, error) {
	path, err := Program(name)
	if err != nil {
		return nil, err
	}
	p, err := StartProcess(filepath.Join(c.dir, name+".log"), path, args...)
	if err == nil {
		c.processes = append(c.processes, p)
	}
	return p, err
}

func (c *ControlPlane) startServers(ctx context.Context) error {
	ports, err := reservePorts(3)
	if err != nil {
		return err
	}
	url := func(scheme string, port int) string { return scheme + "://127.0.0.1:" + strconv.Itoa(port) }
	etcdURL, peerURL := url("http", ports[0]), url("http", ports[1])
	_, err = c.start("etcd", "--data-dir="+filepath.Join(c.dir, "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL, "--listen-peer-urls="+peerURL,
		"--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL)
	if err != nil {
		return err
	}

	servingCert, servingKey, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return err
	}
	accountKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	token := rand.Text()
	file := func(name string, content []byte) string {
		path := filepath.Join(c.dir, name)
		err = errors.Join(err, os.WriteFile(path, content, 0o600))
		return path
	}
	accountKeyFile := file("accounts.key", accountKey)
	c.serverArgs = append([]string{
		"--etcd-servers=" + etcdURL, "--bind-address=127.0.0.1", "--secure-port=" + strconv.Itoa(ports[2]),
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
		"--tls-cert-file=" + file("serving.crt", servingCert), "--tls-private-key-file=" + file("serving.key", servingKey),
		"--token-auth-file=" + file("tokens.csv", []byte(token+",admin,admin,system:masters\n")),
		"--service-account-key-file=" + accountKeyFile, "--service-account-signing-key-file=" + accountKeyFile,
		"--service-account-issuer=https://kubernetes.default.svc", "--authorization-mode=RBAC",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement", "--disable-admission-plugins=ServiceAccount",
	}, c.serverArgs...)
	if err != nil {
		return err
	}

	c.Config = &rest.Config{
		Host: url("https", ports[2]), BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: servingCert}, QPS: -1,
	}
	if c.Kubeconfig, err = c.KubeconfigFor(token); err != nil {
		return err
	}
	return c.StartAPIServer(ctx)
}

// StartAPIServer undoes StopAPIServer, and returns once the server is ready.
func (c *ControlPlane) StartAPIServer(ctx context.Context) error {
	client, err := discovery.NewDiscoveryClientForConfig(c.Config)
	if err != nil {
		return err
	}
	if c.server, err = c.start("kube-apiserver"+c.suffix, c.serverArgs...); err != nil {
		return err
	}
	etcd := c.processes[0]
	return WaitFor(ctx, func(ctx context.Context) error {
		return client.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	}, etcd, c.server)
}

// StopAPIServer kills the API server, and leaves its data.
func (c *ControlPlane) StopAPIServer() { c.server.Kill() }

// Freeze makes the API server hang: its sockets stay open, and it answers nothing.
func (c *ControlPlane) Freeze() error { return c.server.Signal(syscall.SIGSTOP) }

// Thaw undoes Freeze.
func (c *ControlPlane) Thaw() error { return c.server.Signal(syscall.SIGCONT) }

// KubeconfigFor writes a kubeconfig that presents a bearer token, and returns its path.
func (c *ControlPlane) KubeconfigFor(token string) (string, error) {
	path := filepath.Join(c.dir, "kubeconfig-"+rand.Text())
	if err := clientcmd.WriteToFile(c.kubeconfig(c.Config.Host, token), path); err != nil {
		return "", fmt.Errorf("writing a kubeconfig: %w", err)
	}
	return path, nil
}

func (c *ControlPlane) kubeconfig(server, token string) clientcmdapi.Config {
	return clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: server, CertificateAuthorityData: c.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	}
}
