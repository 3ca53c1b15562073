// Package inspect finds out how Howdah's resources are, from outside the operator.
package inspect

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
)

// nodeTimeout is how long to wait for an answer from a node. A dead node never answers.
const nodeTimeout = 3 * time.Second

// Source is a Kubernetes cluster, and the ways into its pods.
type Source struct {
	kube.Clients
	Namespace string
	Now       func() time.Time
	// Ask calls a member's agent.
	Ask func(ctx context.Context, member *corev1.Pod, token string) (agentapi.Status, error)
	// Run runs a program beside a member's PostgreSQL, and returns all that it printed.
	Run func(ctx context.Context, member *corev1.Pod, argv ...string) (string, error)
	// Output is Run for a program whose output is data. If the program fails, the error is a collect.ExitError.
	Output func(ctx context.Context, member *corev1.Pod, stdin string, argv ...string) ([]byte, error)
	// Forward returns an address that leads to a pod's port until ctx ends.
	Forward func(ctx context.Context, pod *corev1.Pod, port int) (address string, _ error)
	// Dial connects from this workstation.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// Log opens a container's log.
	Log func(ctx context.Context, pod *corev1.Pod, options *corev1.PodLogOptions) (io.ReadCloser, error)
}

// In returns the source for another namespace.
func (s Source) In(namespace string) Source {
	s.Namespace = namespace
	return s
}

// Get reads a resource of one of Howdah's kinds.
func (s Source) Get(ctx context.Context, kind, name string) (metav1.Object, error) {
	client, options := s.Howdah.HowdahV1alpha1(), metav1.GetOptions{}
	switch kind {
	case "PGCluster":
		return client.PGClusters(s.Namespace).Get(ctx, name, options)
	case "PGDatabase":
		return client.PGDatabases(s.Namespace).Get(ctx, name, options)
	case "PGBackup":
		return client.PGBackups(s.Namespace).Get(ctx, name, options)
	case "PGRestore":
		return client.PGRestores(s.Namespace).Get(ctx, name, options)
	case "RemotePGCluster":
		return client.RemotePGClusters(s.Namespace).Get(ctx, name, options)
	case "OperatorStatus":
		return client.OperatorStatuses().Get(ctx, name, options)
	}
	return nil, fmt.Errorf("%s is not one of Howdah's kinds", kind)
}

// OperatorState says whether an operator is at work.
type OperatorState string

// The states of the operator.
const (
	OperatorRunning OperatorState = "Running"
	OperatorDown    OperatorState = "Down"
	// OperatorNotWatching is for an operator that runs, and whose list of namespaces lacks this one.
	OperatorNotWatching OperatorState = "NotWatching"
	// OperatorUnknown is for a user who may not read its Lease.
	OperatorUnknown OperatorState = "Unknown"
)

// Operator tells from the leader Lease whether an operator runs. Statuses cannot show that, since a dead operator
// leaves them as they were. It also returns the namespace of that Lease, if there is one.
func (s Source) Operator(ctx context.Context) (state OperatorState, namespace string) {
	state = OperatorDown
	for _, name := range []string{v1alpha1.OperatorStatusName, v1alpha1.OperatorStatusName + "-" + s.Namespace} {
		named := metav1.ListOptions{FieldSelector: fields.Set{"metadata.name": name}.String()}
		leases, err := s.Coordination.Leases(metav1.NamespaceAll).List(ctx, named)
		if err != nil { // a user who is confined to one namespace can still see an operator that runs in it
			state = OperatorUnknown
			if leases, err = s.Coordination.Leases(s.Namespace).List(ctx, named); err != nil {
				break
			}
		}
		for _, lease := range leases.Items {
			if lease.Name != name {
				continue
			}
			// Allow twice the Lease's duration, in case this workstation's clock is ahead.
			term := 2 * time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
			namespace = lease.Namespace
			switch renewed := lease.Spec.RenewTime; {
			case ptr.Deref(lease.Spec.HolderIdentity, "") == "" || renewed == nil || s.Now().Sub(renewed.Time) >= term:
			case name == v1alpha1.OperatorStatusName && !s.operatorList(ctx).covers(s.Namespace):
				state = OperatorNotWatching // unless the namespace has an operator of its own
			default:
				return OperatorRunning, namespace
			}
		}
	}
	return state, namespace
}

// namespaceList is an operator's --namespaces. An empty one stands for all.
type namespaceList []string

func (l namespaceList) covers(namespace string) bool {
	return len(l) == 0 || slices.Contains(l, namespace)
}

// operatorList is empty too if the operator's status cannot be read.
func (s Source) operatorList(ctx context.Context) namespaceList {
	status, err := s.Howdah.HowdahV1alpha1().OperatorStatuses().Get(ctx, v1alpha1.OperatorStatusName, metav1.GetOptions{})
	if err != nil {
		return nil
	}
	return status.Status.Namespaces
}
