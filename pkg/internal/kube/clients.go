// Package kube holds the clients, the informers and the watches of users' objects that all controllers share.
package kube

import (
	"context"
	"errors"
	"net"
	"net/http"

	"k8s.io/client-go/dynamic"
	appsv1client "k8s.io/client-go/kubernetes/typed/apps/v1"
	authorizationv1client "k8s.io/client-go/kubernetes/typed/authorization/v1"
	coordinationv1client "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	networkingv1client "k8s.io/client-go/kubernetes/typed/networking/v1"
	policyv1client "k8s.io/client-go/kubernetes/typed/policy/v1"
	rbacv1client "k8s.io/client-go/kubernetes/typed/rbac/v1"
	storagev1client "k8s.io/client-go/kubernetes/typed/storage/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/howdah-operator/howdah/pkg/client/clientset/versioned"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/podmonitor"
	"github.com/howdah-operator/howdah/pkg/internal/version"
)

// Clients are the API groups that the controllers use.
type Clients struct {
	Core         corev1client.CoreV1Interface
	Apps         appsv1client.AppsV1Interface
	RBAC         rbacv1client.RbacV1Interface
	Policy       policyv1client.PolicyV1Interface
	Coordination coordinationv1client.CoordinationV1Interface
	Storage      storagev1client.StorageV1Interface
	Networking   networkingv1client.NetworkingV1Interface
	Howdah       versioned.Interface
	PodMonitors  podmonitor.Client
	// Dynamic is for VolumeSnapshots.
	Dynamic dynamic.Interface
	// Metadata reads only the metadata of objects, of any kind.
	Metadata metadata.Interface
	// Reviews ask about the operator's own permissions.
	Reviews authorizationv1client.AuthorizationV1Interface
	// Dialer, if set, replaces the network on the way to agents and remote clusters.
	Dialer agentapi.Dialer
}

// Dial connects to an agent or a remote cluster.
func (c Clients) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if c.Dialer != nil {
		return c.Dialer(ctx, network, address)
	}
	return (&net.Dialer{}).DialContext(ctx, network, address)
}

// NewClients returns clients that share one connection.
func NewClients(config *rest.Config) (Clients, error) {
	config = rest.CopyConfig(config)
	// The workers bound the requests in flight, and the server's own flow control does the rest.
	config.QPS, config.UserAgent = -1, "howdah-operator/"+version.Version
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return measured{next} })
	shared, err := rest.HTTPClientFor(config)
	if err != nil {
		return Clients{}, err
	}
	var c Clients
	var errs [12]error
	c.Core, errs[0] = corev1client.NewForConfigAndClient(config, shared)
	c.Apps, errs[1] = appsv1client.NewForConfigAndClient(config, shared)
	c.RBAC, errs[2] = rbacv1client.NewForConfigAndClient(config, shared)
	c.Policy, errs[3] = policyv1client.NewForConfigAndClient(config, shared)
	c.Coordination, errs[4] = coordinationv1client.NewForConfigAndClient(config, shared)
	c.Storage, errs[5] = storagev1client.NewForConfigAndClient(config, shared)
	c.Howdah, errs[6] = versioned.NewForConfigAndClient(config, shared)
	c.Networking, errs[7] = networkingv1client.NewForConfigAndClient(config, shared)
	c.Metadata, errs[8] = metadata.NewForConfigAndClient(config, shared)
	c.Reviews, errs[9] = authorizationv1client.NewForConfigAndClient(config, shared)
	c.PodMonitors, errs[10] = podmonitor.NewClient(config, shared)
	c.Dynamic, errs[11] = dynamic.NewForConfigAndClient(config, shared)
	return c, errors.Join(errs[:]...)
}
