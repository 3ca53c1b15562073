package cli

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"

	howdahclient "github.com/howdah-operator/howdah/pkg/client/clientset/versioned/typed/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi/agentmeta"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// target is a cluster, as reached from a workstation. It needs no operator.
type target struct {
	cluster, namespace string
	config             *rest.Config
	core               *coreclient.CoreV1Client
	leases             coordinationclient.LeaseInterface
	clusters           howdahclient.PGClusterInterface
	backups            howdahclient.PGBackupInterface
	howdah             howdahclient.HowdahV1alpha1Interface
	token              string
}

// connect builds the clients, without making a request.
func (o *targetOptions) connect(cluster string) (*target, error) {
	t := &target{cluster: cluster}
	var err error
	if t.config, t.namespace, err = o.load(); err != nil {
		return nil, err
	}
	if t.core, err = coreclient.NewForConfig(t.config); err != nil {
		return nil, err
	}
	coordination, err := coordinationclient.NewForConfig(t.config)
	if err != nil {
		return nil, err
	}
	t.leases = coordination.Leases(t.namespace)
	howdah, err := howdahclient.NewForConfig(t.config)
	if err != nil {
		return nil, err
	}
	t.howdah, t.clusters, t.backups = howdah, howdah.PGClusters(t.namespace), howdah.PGBackups(t.namespace)
	return t, nil
}

// open also makes sure that the cluster exists, and that its agents may be called.
func (o *targetOptions) open(ctx context.Context, cluster string) (*target, error) {
	t, err := o.connect(cluster)
	if err != nil {
		return nil, err
	}
	return t, t.readToken(ctx)
}

func (t *target) readToken(ctx context.Context) error {
	secret, err := t.core.Secrets(t.namespace).Get(ctx, naming.AgentSecret(t.cluster), metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("finding cluster %s in namespace %s: %w", t.cluster, t.namespace, err)
	}
	t.token = string(secret.Data[naming.KeyToken])
	return nil
}

func (t *target) record(ctx context.Context) (consensus.Record, error) {
	lease, err := t.leases.Get(ctx, naming.Lease(t.cluster), metav1.GetOptions{})
	if err != nil {
		return consensus.Record{}, err
	}
	return agentmeta.RecordOf(lease)
}

// agent returns a client for a member's agent, through a port forward that lasts until ctx ends.
func (t *target) agent(ctx context.Context, member string) (*agentapi.Client, error) {
	if t.token == "" {
		if err := t.readToken(ctx); err != nil {
			return nil, err
		}
	}
	address, err := t.forward(ctx, member, naming.PortAgent)
	if err != nil {
		return nil, err
	}
	return agentapi.NewClient(address, t.token, (&net.Dialer{}).DialContext), nil
}

// forward returns a local address that leads to a pod's port until ctx ends.
func (t *target) forward(ctx context.Context, pod string, port int) (address string, _ error) {
	transport, err := newSPDYTransport(t.config)
	if err != nil {
		return "", err
	}
	url := t.core.RESTClient().Post().Namespace(t.namespace).Resource("pods").Name(pod).SubResource("portforward").URL()
	ready, failed := make(chan struct{}), make(chan error, 1)
	dialer := spdy.NewDialerForStreaming(transport.upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	forward, err := portforward.NewOnAddressesForStreaming(dialer,
		[]string{"127.0.0.1"}, []string{fmt.Sprintf("0:%d", port)}, ctx.Done(), ready, io.Discard, io.Discard)
	if err != nil {
		return "", err
	}
	go func() { failed <- forward.ForwardPorts() }()
	select {
	case <-ready:
	case err := <-failed:
		return "", fmt.Errorf("reaching %s: %w", pod, transport.typed(err))
	case <-ctx.Done():
		return "", fmt.Errorf("reaching %s: %w", pod, ctx.Err())
	}
	ports, err := forward.GetPorts()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("127.0.0.1:%d", ports[0].Local), nil
}

// askTimeout is how long a member gets to report its position. Some members are expected to be down.
const askTimeout = 5 * time.Second

func (t *target) status(ctx context.Context, member string) (agentapi.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	agent, err := t.agent(ctx, member)
	if err != nil {
		return agentapi.Status{}, err
	}
	status, err := agent.Status(ctx)
	if err != nil {
		return agentapi.Status{}, fmt.Errorf("asking %s: %w", member, err)
	}
	return status, nil
}
