// Package kubeclient is the agent's only link to the API server. It watches the operator's objects and the members'
// pods, reads and updates the leader record in the Lease, and writes role labels and this member's report.
package kubeclient

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// A request's timeout is twice as long as the last one of its kind took, within these bounds. So a dead API server
// costs little time, and a slow one can still answer.
const (
	MinTimeout     = time.Second
	MaxReadTimeout = 4 * time.Second
	// maxWriteTimeout allows for admission webhooks, which the API server gives up on after 34 s.
	maxWriteTimeout = 40 * time.Second
)

// retryInterval spaces out requests that the API server did not answer.
const retryInterval = 500 * time.Millisecond

// Client is safe for concurrent use, except for WatchPods.
type Client struct {
	cluster, namespace, pod, podUID string
	log                             *slog.Logger
	now                             func() consensus.Time
	wake                            syncutil.Signal
	onAddress                       func(member, address string)

	// Watches share one HTTP/2 connection. Requests use HTTP/1.1, where a timeout closes the connection: the node
	// that just died may also have held the API server at its other end.
	watchCore, watchCoordination rest.Interface
	requests                     *http.Client
	podClient                    coreclient.PodInterface
	claimClient                  coreclient.PersistentVolumeClaimInterface
	leaseClient                  coordinationclient.LeaseInterface
	// Each kind has its own timeout, or the quick read before an update would keep resetting that of the update.
	readTimeout, updateTimeout, patchTimeout atomic.Int64

	reread syncutil.Signal
	record syncutil.Value[recordRead]
	pods   syncutil.Value[map[string]podState]
	claims atomic.Pointer[Claims]

	serviceChanges syncutil.Value[serviceChanges]

	podWatches map[string]context.CancelFunc
}

// New sends no request yet. The client raises wake when it learns something that the loop observes, and calls onAddress
// with each new address of a member's pod.
func New(restConfig *rest.Config, options config.Options, now func() consensus.Time, wake syncutil.Signal,
	onAddress func(member, address string),
) (*Client, error) {
	watching := rest.CopyConfig(restConfig)
	watching.QPS, watching.ContentType, watching.UserAgent = -1, runtime.ContentTypeProtobuf, "howdah-agent"
	requesting := rest.CopyConfig(watching)
	requesting.NextProtos = []string{"http/1.1"}
	watches, errWatches := rest.HTTPClientFor(watching)
	requests, errRequests := rest.HTTPClientFor(requesting)
	if err := errors.Join(errWatches, errRequests); err != nil {
		return nil, err
	}
	watchCore, err1 := coreclient.NewForConfigAndClient(watching, watches)
	watchCoordination, err2 := coordinationclient.NewForConfigAndClient(watching, watches)
	core, err3 := coreclient.NewForConfigAndClient(requesting, requests)
	coordination, err4 := coordinationclient.NewForConfigAndClient(requesting, requests)
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return nil, err
	}
	return &Client{
		cluster: options.Cluster, namespace: options.Namespace, pod: options.Pod, podUID: options.PodUID,
		log: options.Log, now: now, wake: wake, onAddress: onAddress,
		watchCore: watchCore.RESTClient(), watchCoordination: watchCoordination.RESTClient(), requests: requests,
		podClient: core.Pods(options.Namespace), claimClient: core.PersistentVolumeClaims(options.Namespace),
		leaseClient: coordination.Leases(options.Namespace),
		reread:      syncutil.NewSignal(), podWatches: map[string]context.CancelFunc{},
	}, nil
}

// Claims are the UIDs of a pod's claims. One is empty if the claim is missing, or may not be read.
type Claims struct {
	Data, WAL string
	// WALAccepted is set if that claim had naming.AnnotationAcceptWAL when the agent started.
	WALAccepted bool
}

// FindClaims retries until the API server says which claims this pod has. That cannot change while the pod runs.
func (c *Client) FindClaims(ctx context.Context, hasWAL bool) {
	claims := Claims{Data: string(c.findClaim(ctx, naming.Claim(c.pod)).UID)}
	if hasWAL {
		wal := c.findClaim(ctx, naming.WALClaim(c.pod))
		claims.WAL = string(wal.UID)
		claims.WALAccepted = wal.UID != "" && wal.Annotations[naming.AnnotationAcceptWAL] == claims.WAL
	}
	if ctx.Err() == nil {
		c.claims.Store(&claims)
		c.wake.Raise()
	}
}

func (c *Client) findClaim(ctx context.Context, name string) metav1.ObjectMeta {
	var timeout atomic.Int64
	for going := true; going; going = syncutil.Sleep(ctx, retryInterval) {
		claim, err := request(ctx, c, &timeout, MaxReadTimeout, func(ctx context.Context) (*corev1.PersistentVolumeClaim, error) {
			return c.claimClient.Get(ctx, name, metav1.GetOptions{})
		})
		if err == nil || apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			return claim.ObjectMeta
		}
	}
	return metav1.ObjectMeta{}
}

// Claims is nil until FindClaims has an answer.
func (c *Client) Claims() *Claims { return c.claims.Load() }

// write makes a request that changes an object. It gets a long timeout only while reads succeed.
func write[T any](ctx context.Context, c *Client, next *atomic.Int64, do func(context.Context) (T, error)) (T, error) {
	limit := maxWriteTimeout
	if c.ReadError() != nil {
		limit = MaxReadTimeout
	}
	answer, err := request(ctx, c, next, limit, do)
	if err != nil {
		c.Reread() // the write may have succeeded all the same
	}
	return answer, err
}

// request makes one attempt with the timeout in next, and adjusts that for the following one.
func request[T any](ctx context.Context, c *Client, next *atomic.Int64, limit time.Duration, do func(context.Context) (T, error)) (T, error) {
	timeout := min(max(MinTimeout, time.Duration(next.Load())), limit)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	began := time.Now()
	answer, err := do(ctx)
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded) && err != nil:
		if timeout *= 2; timeout > MaxReadTimeout {
			timeout = limit
		}
		next.Store(int64(timeout))
		utilnet.CloseIdleConnectionsFor(c.requests.Transport)
	case err == nil || apierrors.ReasonForError(err) != "":
		next.Store(int64(2 * time.Since(began)))
	}
	return answer, err
}
