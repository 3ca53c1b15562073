package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/collect"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// opener connects a command to Kubernetes, or a test to a fake.
type opener func(*targetOptions) (inspect.Source, error)

// source builds the clients, without making a request.
func (o *targetOptions) source() (inspect.Source, error) {
	t, err := o.connect("")
	if err != nil {
		return inspect.Source{}, err
	}
	clients, err := kube.NewClients(t.config)
	return inspect.Source{
		Clients: clients, Namespace: t.namespace, Now: time.Now,
		Ask: func(ctx context.Context, member *corev1.Pod, token string) (agentapi.Status, error) {
			own := *t
			own.namespace, own.token = member.Namespace, token
			return own.status(ctx, member.Name)
		},
		Run: func(ctx context.Context, member *corev1.Pod, argv ...string) (string, error) {
			var out sharedBuffer
			err := t.exec(ctx, member, argv, remotecommand.StreamOptions{Stdout: &out, Stderr: &out})
			return out.String(), err
		},
		Output: t.output,
		Dial: func(ctx context.Context, address string) (net.Conn, error) {
			return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
		},
		Forward: func(ctx context.Context, pod *corev1.Pod, port int) (string, error) {
			own := *t
			own.namespace = pod.Namespace
			return own.forward(ctx, pod.Name, port)
		},
		Log: func(ctx context.Context, pod *corev1.Pod, options *corev1.PodLogOptions) (io.ReadCloser, error) {
			return t.core.Pods(pod.Namespace).GetLogs(pod.Name, options).Stream(ctx)
		},
	}, err
}

// exec runs a program beside a member's PostgreSQL.
func (t *target) exec(ctx context.Context, member *corev1.Pod, argv []string, streams remotecommand.StreamOptions) error {
	return t.execIn(ctx, member, naming.ContainerPostgres, argv, streams)
}

// execIn runs a program in a container. Like kubectl, it tries WebSocket before SPDY.
func (t *target) execIn(ctx context.Context, pod *corev1.Pod, container string, argv []string, streams remotecommand.StreamOptions) error {
	url := t.core.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("exec").
		VersionedParams(&corev1.PodExecOptions{
			Container: container, Command: argv,
			Stdin: streams.Stdin != nil, Stdout: true, Stderr: streams.Stderr != nil, TTY: streams.Tty,
		}, scheme.ParameterCodec).URL()
	transport, err := newSPDYTransport(t.config)
	if err != nil {
		return err
	}
	socket, errSocket := remotecommand.NewWebSocketExecutor(t.config, http.MethodGet, url.String())
	spdy, errSPDY := remotecommand.NewSPDYExecutorForTransports(transport, transport.upgrader, http.MethodPost, url)
	executor, err := remotecommand.NewFallbackExecutor(socket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err := errors.Join(errSocket, errSPDY, err); err != nil {
		return err
	}
	// SPDY's handshake ignores ctx, and the API server answers it only once it has reached the node or given up.
	ended := make(chan error, 1)
	go func() { ended <- transport.typed(executor.StreamWithContext(ctx, streams)) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// output is exec for a program whose output is data.
func (t *target) output(ctx context.Context, member *corev1.Pod, stdin string, argv ...string) ([]byte, error) {
	var stdout, stderr sharedBuffer
	err := t.exec(ctx, member, argv, remotecommand.StreamOptions{Stdin: strings.NewReader(stdin), Stdout: &stdout, Stderr: &stderr})
	if exit, ran := errors.AsType[exec.CodeExitError](err); ran {
		err = collect.ExitError{Code: exit.Code, Stderr: stderr.String()}
	}
	return []byte(stdout.String()), err
}

const (
	maxOutputBytes = 8 << 20
	// dialTimeout is short, because a Service's address leads nowhere from most workstations.
	dialTimeout = 2 * time.Second
)

// sharedBuffer collects stdout and stderr at once, and keeps only the start of their output.
type sharedBuffer struct {
	mutex  sync.Mutex
	buffer bytes.Buffer
}

func (b *sharedBuffer) Write(p []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.buffer.Write(p[:min(len(p), maxOutputBytes-b.buffer.Len())])
	return len(p), nil
}

func (b *sharedBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.String()
}

// findCluster takes the name of a cluster, or of one of its members.
func findCluster(ctx context.Context, source inspect.Source, name string) (_ *v1alpha1.PGCluster, member string, _ error) {
	name = bareName(name)
	found, err := source.Get(ctx, "PGCluster", name)
	if cluster, errMember := clusterOf(name); apierrors.IsNotFound(err) && errMember == nil {
		if owner, errOwner := source.Get(ctx, "PGCluster", cluster); errOwner == nil {
			found, member, err = owner, name, nil
		}
	}
	if err != nil {
		return nil, "", noCluster(ctx, err, source, name)
	}
	return found.(*v1alpha1.PGCluster), member, nil
}

// noCluster is notFound for a cluster, whose name may be a tenant's.
func noCluster(ctx context.Context, err error, source inspect.Source, name string) error {
	if apierrors.IsNotFound(err) {
		if _, errTenant := source.Get(ctx, "PGDatabase", name); errTenant == nil {
			return fmt.Errorf("%s is a PGDatabase, and this command takes a PGCluster. For a tenant, run "+
				"howdah why %[1]s -n %[2]s, or howdah top %[1]s -n %[2]s", name, source.Namespace)
		}
	}
	return notFound(err, source, "PGCluster", name)
}

// isPooler reports whether a pod is a pooler of a cluster or of a tenant.
func isPooler(pod *corev1.Pod) bool {
	component := pod.Labels[naming.LabelComponent]
	return component == naming.ComponentPooler || component == naming.ComponentNamedPooler
}

// bareName strips the kind from a name as kubectl get -o name prints it.
func bareName(name string) string {
	if kind, rest, ok := strings.Cut(name, "/"); ok && (kindOf(kind) == "PGCluster" || kind == "pod") {
		return rest
	}
	return name
}

// notFound names the namespace in its error, since a wrong namespace is the usual cause.
func notFound(err error, source inspect.Source, kind, name string) error {
	if !apierrors.IsNotFound(err) || lacksCRD(err) {
		return err
	}
	return fmt.Errorf("namespace %s has no %s %s. howdah status lists the clusters", source.Namespace, kind, name)
}
